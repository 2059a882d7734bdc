//! The explorer in a pseudo-terminal: how soon it draws, and how soon it answers a key.

use std::io::{Read, Write};
use std::path::Path;
use std::sync::mpsc;
use std::time::{Duration, Instant};

use portable_pty::{CommandBuilder, PtySize, native_pty_system};

use crate::binary::{self, DSLENS};
use crate::books::Shelf;
use crate::table::{Table, median};

const SIZE: PtySize = PtySize { rows: 40, cols: 120, pixel_width: 0, pixel_height: 0 };
const LAUNCHES: usize = 15;
/// No recipe serves it and nothing matches, so it reads every book.
const SLOW_QUERY: &str = "SELECT * FROM Book WHERE title ILIKE '%qqq%'";

/// The time to the first frame, and then from `?` to the frame that shows the keys.
fn launch(workspace: &Path) -> (Duration, Duration) {
    let terminal = native_pty_system().openpty(SIZE).unwrap();
    let mut reader = terminal.master.try_clone_reader().unwrap();
    let mut keyboard = terminal.master.take_writer().unwrap();
    let (sender, output) = mpsc::channel();
    std::thread::spawn(move || {
        let mut buffer = vec![0; 1 << 16];
        while let Ok(len @ 1..) = reader.read(&mut buffer) {
            let _ = sender.send(buffer[..len].to_vec());
        }
    });
    let mut screen =
        vt100::Parser::new(SIZE.rows.try_into().unwrap(), SIZE.cols.try_into().unwrap(), 0);
    let mut wait_for = |text: &str, since: Instant| {
        while !screen.screen().contents().contains(text) {
            let Ok(bytes) = output.recv_timeout(Duration::from_secs(20)) else {
                panic!("no {text:?} in:\n{}", screen.screen().contents())
            };
            screen.process(&bytes);
        }
        since.elapsed()
    };

    let mut command = CommandBuilder::new(DSLENS);
    command.env("TERM", "xterm-256color");
    command.args(["--query", SLOW_QUERY, "--db"]);
    command.arg(workspace);
    let started = Instant::now();
    let mut child = terminal.slave.spawn_command(command).unwrap();
    let opening = wait_for("Filters", started);
    // By now the first frame is whole and the query has begun.
    std::thread::sleep(Duration::from_millis(100));
    let pressed = Instant::now();
    keyboard.write_all(b"?").unwrap();
    let keystroke = wait_for("Help", pressed);
    child.kill().unwrap();
    child.wait().unwrap();
    (opening, keystroke)
}

pub fn compare(table: &mut Table, folder: &Path, shelf: &Shelf) {
    binary::run(folder, &["samples", "--db", "samples.redb"]);
    let workspaces = [shelf.workspace(), folder.join("samples.redb")];
    let mut openings = [Vec::new(), Vec::new()];
    let mut keystrokes = [Vec::new(), Vec::new()];
    // The two take turns, so that a busy moment slows both alike.
    for _ in 0..LAUNCHES {
        for (side, workspace) in workspaces.iter().enumerate() {
            let (opening, keystroke) = launch(workspace);
            openings[side].push(opening);
            keystrokes[side].push(keystroke);
        }
    }

    let [ours, base] = openings.map(median);
    table.row("Open the workspace and draw", ours, ("the samples", base), 2.0);
    let [ours, base] = keystrokes.map(median);
    table.row("Keystroke to frame while a query runs", ours, ("the samples", base), 2.0);
}
