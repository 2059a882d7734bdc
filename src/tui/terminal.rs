//! Owning the terminal: the event loop, and giving it back on every way out.

use std::io::{self, IsTerminal, stdout};
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::Duration;

use crossterm::clipboard::CopyToClipboard;
use crossterm::event::{
    self, DisableBracketedPaste, DisableMouseCapture, EnableBracketedPaste, EnableMouseCapture,
};
use crossterm::terminal::{
    EnterAlternateScreen, LeaveAlternateScreen, disable_raw_mode, enable_raw_mode,
};
use crossterm::{cursor, execute};
use ratatui::DefaultTerminal;
use ratatui::backend::CrosstermBackend;

use super::action::{Action, Exit, TerminalTask};
use super::app::{App, Startup};
use super::external;
use super::jobs::{Lane, Message};
use super::paint::Theme;
use crate::error::{ErrorKind, Result};
use crate::workspace::Recovered;

/// This is how often the screen is redrawn while something runs or plays. At other times it is how
/// often the workspace is looked at for changes by other processes.
const TICK: Duration = Duration::from_millis(100);
/// A flood of messages must not keep the screen from being drawn.
const MESSAGES_BETWEEN_FRAMES: usize = 64;

pub fn require_terminal() -> Result<()> {
    if stdout().is_terminal() {
        return Ok(());
    }
    Err(ErrorKind::Usage
        .because("the explorer needs a terminal; in a script or a pipe, use `dslens query`"))
}

fn take_over(mouse: bool) -> io::Result<DefaultTerminal> {
    enable_raw_mode()?;
    execute!(stdout(), EnterAlternateScreen, EnableBracketedPaste)?;
    capture_mouse(mouse)?;
    ratatui::Terminal::new(CrosstermBackend::new(stdout()))
}

fn capture_mouse(wanted: bool) -> io::Result<()> {
    if wanted {
        execute!(stdout(), EnableMouseCapture)
    } else {
        execute!(stdout(), DisableMouseCapture)
    }
}

/// There is nowhere to report a failure here, and each step is worth trying regardless.
fn give_back() {
    let _ = execute!(
        stdout(),
        DisableMouseCapture,
        DisableBracketedPaste,
        LeaveAlternateScreen,
        cursor::Show
    );
    let _ = disable_raw_mode();
}

/// Runs the explorer. If it had to stop with unsaved work, this says where that was kept.
pub fn run(startup: Startup) -> Result<Option<Recovered>> {
    let report_panic = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        give_back();
        report_panic(panic);
        // This holds for a panic on a worker thread too, since the explorer cannot go on without its screen.
        // 101 is the status with which Rust itself exits after a panic.
        std::process::exit(101);
    }));
    crate::store::hush_caught_panics();

    let (sender, messages) = mpsc::channel();
    quit_on_signals(sender.clone())?;
    let colour = std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
    let mut app = App::new(startup, Theme { colour }, sender.clone());
    let outcome = event_loop(&mut app, sender, &messages);
    give_back();
    if app.exit == Some(Exit::Chosen) {
        return outcome.map(|()| None);
    }

    // A signal came, or the terminal has gone and can no longer be drawn on.
    while app.jobs.is_running(Lane::Change) {
        match messages.recv() {
            Ok(Message::Input(_) | Message::FilesChanged | Message::Quit) => {}
            Ok(news_of_a_job) => app.receive(news_of_a_job),
            Err(_) => break,
        }
    }
    let kept = app.keep_unsaved_work()?;
    outcome.map(|()| kept)
}

fn event_loop(
    app: &mut App,
    sender: Sender<Message<Action>>,
    messages: &Receiver<Message<Action>>,
) -> Result<()> {
    let mut terminal = take_over(app.mouse)?;
    let handled = read_input(sender);
    while app.exit.is_none() {
        terminal.draw(|frame| app.draw(frame))?;
        app.rest();

        let first = wait_for_a_change(app, messages);
        let waiting = messages.try_iter().take(MESSAGES_BETWEEN_FRAMES);
        for message in first.into_iter().chain(waiting) {
            let is_input = matches!(message, Message::Input(_));
            if is_input {
                // A key must act on the data as it is now, and not as it was last drawn.
                app.watch();
            }
            app.receive(message);
            for task in std::mem::take(&mut app.terminal_tasks) {
                perform(task, app, &mut terminal)?;
            }
            if is_input && app.exit.is_none() {
                let _ = handled.send(());
            }
        }
        app.tick();
    }
    Ok(())
}

/// Sleeps until a message comes, or until the screen is out of date for some other reason.
fn wait_for_a_change(
    app: &mut App,
    messages: &Receiver<Message<Action>>,
) -> Option<Message<Action>> {
    loop {
        if let Ok(message) = messages.recv_timeout(TICK) {
            return Some(message);
        }
        if app.is_animated() || app.watch() {
            return None;
        }
    }
}

/// Reads input on a thread of its own, and returns the channel on which to acknowledge each event.
/// The thread waits for that before it reads again, so that it is not reading while `$EDITOR` is.
fn read_input(sender: Sender<Message<Action>>) -> Sender<()> {
    let (handled, acknowledged) = mpsc::channel();
    std::thread::spawn(move || {
        while let Ok(event) = event::read() {
            let is_delivered = sender.send(Message::Input(event)).is_ok();
            if !is_delivered || acknowledged.recv().is_err() {
                break;
            }
        }
        let _ = sender.send(Message::Quit);
    });
    handled
}

#[cfg(unix)]
fn quit_on_signals(sender: Sender<Message<Action>>) -> io::Result<()> {
    use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};
    let mut signals = signal_hook::iterator::Signals::new([SIGHUP, SIGINT, SIGQUIT, SIGTERM])?;
    std::thread::spawn(move || {
        for _ in signals.forever() {
            if sender.send(Message::Quit).is_err() {
                break;
            }
        }
    });
    Ok(())
}

#[cfg(not(unix))]
fn quit_on_signals(_: Sender<Message<Action>>) -> io::Result<()> {
    Ok(())
}

fn perform(task: TerminalTask, app: &mut App, terminal: &mut DefaultTerminal) -> io::Result<()> {
    match task {
        TerminalTask::Copy(text) => execute!(stdout(), CopyToClipboard::to_clipboard_from(text)),
        TerminalTask::CaptureMouse(wanted) => capture_mouse(wanted),
        TerminalTask::Visit(file, line) => {
            give_back();
            let visited = external::visit(&file, line);
            *terminal = take_over(app.mouse)?;
            app.perform(visited.map(|()| Action::Nothing).into());
            Ok(())
        }
        TerminalTask::Edit { text, extension, then } => {
            give_back();
            let edited = external::edit(&text, extension);
            *terminal = take_over(app.mouse)?;
            app.perform(match edited {
                Ok(edited) if edited == text => Action::Nothing,
                Ok(edited) => then(edited),
                Err(error) => Action::Fail(error),
            });
            Ok(())
        }
    }
}

#[cfg(all(test, unix))]
mod tests {
    use std::io::Read;

    use portable_pty::{CommandBuilder, PtySize, native_pty_system};

    use super::*;
    use crate::store::Store;
    use crate::workspace::Workspace;

    const IS_CHILD: &str = "DSLENS_TEST_PANICS";

    /// The test starts itself again in a pseudo-terminal, and there a thread panics under the explorer.
    #[test]
    fn a_panic_gives_the_terminal_back_and_can_be_read() {
        if std::env::var_os(IS_CHILD).is_some() {
            std::thread::spawn(|| {
                while !crossterm::terminal::is_raw_mode_enabled().unwrap() {
                    std::thread::sleep(TICK);
                }
                std::thread::sleep(3 * TICK);
                panic!("a fault in a worker");
            });
            run(Startup::on(Workspace::over(Store::in_memory()).unwrap())).unwrap();
            return;
        }
        let pty = native_pty_system().openpty(PtySize::default()).unwrap();
        let mut command = CommandBuilder::new(std::env::current_exe().unwrap());
        command.args(["a_panic_gives_the_terminal_back", "--nocapture"]);
        command.env(IS_CHILD, "1");
        let mut child = pty.slave.spawn_command(command).unwrap();
        drop(pty.slave);
        let mut output = Vec::new();
        pty.master.try_clone_reader().unwrap().read_to_end(&mut output).unwrap();
        assert_eq!(child.wait().unwrap().exit_code(), 101);

        let mut terminal = vt100::Parser::default();
        let mut was_taken_over = false;
        for byte in output {
            terminal.process(&[byte]);
            was_taken_over |= terminal.screen().alternate_screen();
        }
        let screen = terminal.screen();
        assert!(was_taken_over && !screen.alternate_screen() && !screen.hide_cursor());
        assert!(screen.contents().contains("a fault in a worker"), "{}", screen.contents());
        assert!(format!("{:?}", pty.master.get_termios().unwrap().local_flags).contains("ICANON"));
    }
}
