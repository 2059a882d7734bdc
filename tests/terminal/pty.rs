//! The real binary in a real pseudo-terminal.

use std::io::{Read, Write};
use std::path::Path;
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use portable_pty::{Child, CommandBuilder, MasterPty, PtySize, native_pty_system};

/// Only reached by a test that is going to fail.
const PATIENCE: Duration = Duration::from_secs(60);

pub struct Pty {
    pub child: Box<dyn Child + Send + Sync>,
    pub terminal: vt100::Parser,
    master: Box<dyn MasterPty + Send>,
    input: Box<dyn Write + Send>,
    output: Receiver<Vec<u8>>,
}

impl Pty {
    /// `folder` is the working folder, and also holds the lessons' progress.
    pub fn start(folder: &Path, arguments: &[&str]) -> Self {
        let pair = native_pty_system()
            .openpty(PtySize { rows: 36, cols: 120, ..PtySize::default() })
            .unwrap();
        let mut command = CommandBuilder::new(env!("CARGO_BIN_EXE_dslens"));
        command.args(arguments);
        command.cwd(folder);
        command.env("DSLENS_STATE_DIR", folder);
        command.env("VISUAL", "sh -c 'echo \"SELECT * FROM Item LIMIT 7\" > \"$0\"'");
        command.env_remove("NO_COLOR");
        let child = pair.slave.spawn_command(command).unwrap();
        let (mut reader, (sender, output)) =
            (pair.master.try_clone_reader().unwrap(), mpsc::channel());
        std::thread::spawn(move || {
            let mut chunk = [0; 8192];
            while reader
                .read(&mut chunk)
                .is_ok_and(|len| len > 0 && sender.send(chunk[..len].to_vec()).is_ok())
            {
            }
        });
        Self {
            child,
            terminal: vt100::Parser::new(36.try_into().unwrap(), 120.try_into().unwrap(), 0),
            input: pair.master.take_writer().unwrap(),
            master: pair.master,
            output,
        }
    }

    pub fn send(&mut self, keys: &str) -> &mut Self {
        self.input.write_all(keys.as_bytes()).unwrap();
        self
    }

    /// Sends a signal, by a name such as `HUP`.
    pub fn signal(&mut self, name: &str) {
        let kill = format!("kill -{name} {}", self.child.process_id().unwrap());
        assert!(std::process::Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    }

    #[track_caller]
    pub fn wait_for(&mut self, text: &str) -> &mut Self {
        self.wait_until(text, |screen| screen.contains(text))
    }

    #[track_caller]
    pub fn wait_until_gone(&mut self, text: &str) -> &mut Self {
        self.wait_until(&format!("no {text}"), |screen| !screen.contains(text))
    }

    /// Some line comes to have these words side by side.
    #[track_caller]
    pub fn assert_row(&mut self, cells: &[&str]) -> &mut Self {
        let has_cells = |line: &str| {
            let words: Vec<_> = line.split_whitespace().collect();
            words.windows(cells.len()).any(|run| run == cells)
        };
        self.wait_until(&cells.join(" "), |screen| screen.lines().any(has_cells))
    }

    #[track_caller]
    fn wait_until(&mut self, wanted: &str, holds: impl Fn(&str) -> bool) -> &mut Self {
        while !holds(&self.terminal.screen().contents()) {
            let Ok(bytes) = self.output.recv_timeout(PATIENCE) else {
                panic!("{wanted:?} never appeared:\n{}", self.terminal.screen().contents());
            };
            self.terminal.process(&bytes);
        }
        self
    }

    /// Takes output until there is a pause in it.
    pub fn let_rest(&mut self) {
        while let Ok(bytes) = self.output.recv_timeout(Duration::from_secs(1)) {
            self.terminal.process(&bytes);
        }
    }

    /// Waits for the exit, and checks that the terminal is as a shell needs it.
    pub fn assert_restored(&mut self) {
        assert!(self.child.wait().unwrap().success());
        self.let_rest();
        let screen = self.terminal.screen();
        assert!(!screen.alternate_screen() && !screen.hide_cursor() && !screen.bracketed_paste());
        assert_eq!(screen.mouse_protocol_mode(), vt100::MouseProtocolMode::None);
        assert!(format!("{:?}", self.master.get_termios().unwrap().local_flags).contains("ICANON"));
    }
}

impl Drop for Pty {
    fn drop(&mut self) {
        let _ = self.child.kill();
    }
}
