//! `kill -9` and Ctrl+C at random moments. `DSLENS_KILLS` and `DSLENS_KILL_BOOKS` ask for more.

use std::os::unix::process::ExitStatusExt;
use std::process::Command;
use std::time::{Duration, Instant};

use crate::{BUILD, DB, DERIVE, IMPORT, Sandbox, formats, setting, text};

/// Everything that the user has put in, as read-only commands show it.
fn state(sandbox: &Sandbox) -> [String; 3] {
    [&["export", "--format", "csv", "--no-derived"][..], &["indexes"], &["recipes"]]
        .map(|args| sandbox.ok(args))
}

/// Whether a child of this process dies of Ctrl+C. A script's background job ignores it, and its
/// children inherit that.
fn children_hear_interrupts() -> bool {
    let status = Command::new("sh").args(["-c", "kill -s INT $$"]).status().unwrap();
    status.signal().is_some()
}

/// Signals a command after a delay. Returns false if it had finished first.
fn interrupt(sandbox: &Sandbox, args: &[&str], signal: &str, delay: Duration) -> bool {
    let child = sandbox.command(args).spawn().unwrap();
    std::thread::sleep(delay);
    // The child has not been waited for, so its id cannot have passed to another process.
    Command::new("sh").args(["-c", &format!("kill -s {signal} {}", child.id())]).status().unwrap();
    let output = child.wait_with_output().unwrap();
    let killed = output.status.signal().is_some();
    assert!(killed || output.status.success(), "{args:?}: {}", text(&output.stderr));
    killed
}

/// A command, and what it does to a workspace when it is left to finish.
struct TimedChange {
    start: Vec<u8>,
    args: &'static [&'static str],
    duration: Duration,
    before: [String; 3],
    after: [String; 3],
}

impl TimedChange {
    fn measure(sandbox: &Sandbox, start: &[u8], args: &'static [&'static str]) -> Self {
        sandbox.set_bytes(start);
        let before = state(sandbox);
        let started = Instant::now();
        sandbox.ok(args);
        let duration = started.elapsed();
        let after = state(sandbox);
        assert_eq!(before == after, args == ["compact"]);
        Self { start: start.to_vec(), args, duration, before, after }
    }
}

#[test]
fn a_killed_change_leaves_the_workspace_as_before_or_as_after() {
    let sandbox = Sandbox::with_books(setting("DSLENS_KILL_BOOKS", 2000));
    let today = sandbox.bytes();
    let mut changes = [
        TimedChange::measure(&sandbox, &today, IMPORT),
        TimedChange::measure(&sandbox, &today, DERIVE),
        TimedChange::measure(&sandbox, &today, BUILD),
        TimedChange::measure(&sandbox, &formats::unpacked("format-1"), IMPORT),
        TimedChange::measure(&sandbox, &today, &["compact"]),
        TimedChange::measure(&sandbox, &formats::unpacked("format-2"), IMPORT),
        TimedChange::measure(&sandbox, &formats::unpacked("format-2-blobs"), IMPORT),
    ];

    let wanted = setting("DSLENS_KILLS", 21);
    let signals = ["KILL", if children_hear_interrupts() { "INT" } else { "TERM" }];
    let mut rng = fastrand::Rng::with_seed(9);
    let mut kills = 0;
    let mut kept = 0;
    let mut misses = 0;
    while kills < wanted {
        let turn = kills as usize % changes.len();
        let change = &mut changes[turn];
        let args = change.args;
        let signal = signals[kills as usize % signals.len()];
        // The commit is at the end, so the moments lean that way.
        let delay = change.duration.mul_f64(rng.f64().sqrt());
        sandbox.set_bytes(&change.start);
        if !interrupt(&sandbox, args, signal, delay) {
            change.duration = change.duration.mul_f64(0.95);
            misses += 1;
            assert!(misses < 200 + wanted, "{signal} never reaches {args:?} in time");
            continue;
        }

        let found = state(&sandbox);
        if found != change.before {
            assert!(found == change.after, "{args:?} after {signal} at {delay:?}");
            kept += 1;
        }
        sandbox.ok(&["verify"]);
        kills += 1;
    }
    println!("{kills} kills: {} as before, {kept} as after", kills - kept);
}

#[test]
fn a_killed_first_import_leaves_no_file_or_one_that_opens() {
    let sandbox = Sandbox::with_books(2000);
    for millis in [0, 2, 4, 8, 16, 32, 64] {
        std::fs::remove_file(sandbox.path(DB)).unwrap();
        interrupt(&sandbox, IMPORT, "KILL", Duration::from_millis(millis));
        let count = if sandbox.path(DB).exists() { sandbox.count() } else { 0 };
        assert!(count == 0 || count == 2000, "{count}");
        sandbox.ok(IMPORT);
        assert_eq!(sandbox.count(), count + 2000);
    }
}
