//! `kill -9` and Ctrl+C at random moments. `DSLENS_KILLS` and `DSLENS_KILL_BOOKS` ask for more.

use std::os::unix::process::ExitStatusExt;
use std::process::Command;
use std::time::{Duration, Instant};

use crate::{BUILD, DB, DERIVE, Desk, IMPORT, text};

fn setting(name: &str, usual: u64) -> u64 {
    std::env::var(name).map_or(usual, |number| number.parse().unwrap())
}

/// Everything that the user has put in, as read-only commands show it.
fn state(desk: &Desk) -> [String; 3] {
    [&["export", "--format", "csv", "--no-derived"][..], &["indexes"], &["recipes"]]
        .map(|args| desk.ok(args))
}

/// False if the command had finished first.
fn interrupt(desk: &Desk, args: &[&str], signal: &str, delay: Duration) -> bool {
    let child = desk.command(args).spawn().unwrap();
    std::thread::sleep(delay);
    // The child has not been waited for, so its id cannot have passed to another process.
    Command::new("sh").args(["-c", &format!("kill -s {signal} {}", child.id())]).status().unwrap();
    let output = child.wait_with_output().unwrap();
    let killed = output.status.signal().is_some();
    assert!(killed || output.status.success(), "{args:?}: {}", text(&output.stderr));
    killed
}

#[test]
fn a_killed_change_leaves_the_workspace_as_before_or_as_after() {
    let desk = Desk::with_books(setting("DSLENS_KILL_BOOKS", 2000));
    let (start, before) = (desk.bytes(), state(&desk));
    let mut changes = [IMPORT, DERIVE, BUILD].map(|args| {
        desk.set_bytes(&start);
        let started = Instant::now();
        desk.ok(args);
        (args, started.elapsed(), state(&desk))
    });
    assert!(changes.iter().all(|(_, _, after)| *after != before));

    let (wanted, mut rng) = (setting("DSLENS_KILLS", 12), fastrand::Rng::with_seed(9));
    let (mut kills, mut kept) = (0, 0);
    while kills < wanted {
        let (args, duration, after) = &mut changes[kills as usize % 3];
        let signal = ["KILL", "INT"][kills as usize % 2];
        // The commit is at the end, so the moments lean that way.
        let delay = duration.mul_f64(rng.f64().sqrt());
        desk.set_bytes(&start);
        if !interrupt(&desk, args, signal, delay) {
            *duration = duration.mul_f64(0.95);
            continue;
        }
        let found = state(&desk);
        assert!(found == before || found == *after, "{args:?} after {signal} at {delay:?}");
        desk.ok(&["verify"]);
        (kills, kept) = (kills + 1, kept + u64::from(found == *after));
    }
    println!("{kills} kills: {} as before, {kept} as after", kills - kept);
}

#[test]
fn a_killed_first_import_leaves_no_file_or_one_that_opens() {
    let desk = Desk::with_books(2000);
    for millis in [0, 2, 4, 8, 16, 32, 64] {
        std::fs::remove_file(desk.path(DB)).unwrap();
        interrupt(&desk, IMPORT, "KILL", Duration::from_millis(millis));
        let count = if desk.path(DB).exists() { desk.count() } else { 0 };
        assert!(count == 0 || count == 2000, "{count}");
        desk.ok(IMPORT);
        assert_eq!(desk.count(), count + 2000);
    }
}
