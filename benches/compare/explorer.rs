//! The explorer in a pseudo-terminal: how soon it draws, and how soon it answers a key.

use std::io::{Read, Write};
use std::path::Path;
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use portable_pty::{Child, CommandBuilder, PtyPair, PtySize, native_pty_system};

use crate::binary::{self, DSLENS};
use crate::books::Shelf;
use crate::table::{Table, median};

const SIZE: PtySize = PtySize { rows: 40, cols: 120, pixel_width: 0, pixel_height: 0 };
const LAUNCHES: usize = 15;
/// No recipe serves it and nothing matches, so it reads every book.
const SLOW_QUERY: &str = "SELECT * FROM Book WHERE title ILIKE '%qqq%'";

/// The explorer, running in a pseudo-terminal.
pub struct Launched {
    pub started: Instant,
    child: Box<dyn Child + Send + Sync>,
    keyboard: Box<dyn Write + Send>,
    output: Receiver<Vec<u8>>,
    screen: vt100::Parser,
    _terminal: PtyPair,
}

impl Launched {
    pub fn in_folder(folder: &Path, arguments: &[&str]) -> Self {
        let terminal = native_pty_system().openpty(SIZE).unwrap();
        let mut reader = terminal.master.try_clone_reader().unwrap();
        let (sender, output) = mpsc::channel();
        std::thread::spawn(move || {
            let mut buffer = vec![0; 1 << 16];
            while let Ok(len @ 1..) = reader.read(&mut buffer) {
                let _ = sender.send(buffer[..len].to_vec());
            }
        });

        let mut command = CommandBuilder::new(DSLENS);
        command.env("TERM", "xterm-256color");
        command.cwd(folder);
        command.args(arguments);
        Self {
            keyboard: terminal.master.take_writer().unwrap(),
            screen: vt100::Parser::new(
                SIZE.rows.try_into().unwrap(),
                SIZE.cols.try_into().unwrap(),
                0,
            ),
            output,
            started: Instant::now(),
            child: terminal.slave.spawn_command(command).unwrap(),
            _terminal: terminal,
        }
    }

    /// Returns the time since the launch.
    pub fn wait_for(&mut self, text: &str) -> Duration {
        while !self.screen.screen().contents().contains(text) {
            let Ok(bytes) = self.output.recv_timeout(Duration::from_secs(20)) else {
                panic!("no {text:?} in:\n{}", self.screen.screen().contents())
            };
            self.screen.process(&bytes);
        }
        self.started.elapsed()
    }

    /// Takes output until there is a pause in it.
    pub fn let_rest(&mut self) {
        while let Ok(bytes) = self.output.recv_timeout(Duration::from_millis(500)) {
            self.screen.process(&bytes);
        }
    }

    /// The time from a key to the frame that has `text`.
    pub fn press(&mut self, key: &str, text: &str) -> Duration {
        let pressed = self.started.elapsed();
        self.keyboard.write_all(key.as_bytes()).unwrap();
        self.wait_for(text) - pressed
    }
}

impl Drop for Launched {
    fn drop(&mut self) {
        self.child.kill().unwrap();
        self.child.wait().unwrap();
    }
}

/// The time to the first frame, and then from `?` to the frame that shows the keys.
fn launch(folder: &Path, workspace: &Path) -> (Duration, Duration) {
    let arguments = ["--query", SLOW_QUERY, "--db", workspace.to_str().unwrap()];
    let mut explorer = Launched::in_folder(folder, &arguments);
    let opening = explorer.wait_for("Filters");
    // By now the first frame is whole and the query has begun.
    std::thread::sleep(Duration::from_millis(100));
    (opening, explorer.press("?", "Help"))
}

pub fn compare(table: &mut Table, folder: &Path, shelf: &Shelf) {
    binary::run(folder, &["samples", "--db", "samples.redb"]);
    let workspaces = [shelf.workspace(), folder.join("samples.redb")];
    let mut openings = [Vec::new(), Vec::new()];
    let mut keystrokes = [Vec::new(), Vec::new()];
    // The two take turns, so that a busy moment slows both alike.
    for _ in 0..LAUNCHES {
        for (side, workspace) in workspaces.iter().enumerate() {
            let (opening, keystroke) = launch(folder, workspace);
            openings[side].push(opening);
            keystrokes[side].push(keystroke);
        }
    }

    let [ours, base] = openings.map(median);
    table.row("Open the workspace and draw", ours, ("the samples", base), 2.0);
    let [ours, base] = keystrokes.map(median);
    table.row("Keystroke to frame while a query runs", ours, ("the samples", base), 2.0);
}
