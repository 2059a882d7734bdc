//! The explorer on a test backend, for tests to press keys at.

use std::path::Path;
use std::sync::mpsc::{self, Receiver};

use crossterm::event::{Event, KeyCode, KeyEvent, KeyModifiers, MouseEvent, MouseEventKind};
use ratatui::Terminal;
use ratatui::backend::TestBackend;
use ratatui::buffer::Buffer;

use super::Startup;
use super::action::{Action, TerminalTask};
use super::app::App;
use super::jobs::Message;
use super::paint::{self, Theme};
use crate::formats::config::Config;
use crate::formats::{Found, ImportOptions, Input};
use crate::model::Progress;
use crate::store::Store;
use crate::workspace::Workspace;

const RECIPES: &str =
    "[[recipe]]\nkind = 'Book'\nname = 'title_grams'\ntype = 'ngrams'\nsource = 'title'";
const AWKWARD: &str = r#"{"text": "東京😀ｶﾞ", "n": null, "tags": ["a", "b"], "inner": {"x": 1.5}}
{"text": "bell\u0007\u001b[31m\nline", "n": 7, "when": "2018-02-01T00:00:00Z"}
{"text": ""}"#;

pub struct Explorer {
    pub app: App,
    messages: Receiver<Message<Action>>,
    /// Where the explorer writes its files.
    pub folder: tempfile::TempDir,
}

pub fn key(name: &str) -> Event {
    let named = [
        ("enter", KeyCode::Enter),
        ("esc", KeyCode::Esc),
        ("tab", KeyCode::Tab),
        ("backtab", KeyCode::BackTab),
        ("up", KeyCode::Up),
        ("down", KeyCode::Down),
        ("left", KeyCode::Left),
        ("right", KeyCode::Right),
        ("pageup", KeyCode::PageUp),
        ("pagedown", KeyCode::PageDown),
        ("home", KeyCode::Home),
        ("end", KeyCode::End),
        ("delete", KeyCode::Delete),
        ("backspace", KeyCode::Backspace),
        ("space", KeyCode::Char(' ')),
    ];
    let (modifiers, name) = name
        .strip_prefix("ctrl-")
        .map_or((KeyModifiers::NONE, name), |rest| (KeyModifiers::CONTROL, rest));
    let code = named
        .iter()
        .find(|(own, _)| *own == name)
        .map_or_else(|| KeyCode::Char(name.parse().unwrap()), |(_, code)| *code);
    Event::Key(KeyEvent::new(code, modifiers))
}

pub fn mouse(kind: MouseEventKind, column: u16, row: u16) -> Event {
    Event::Mouse(MouseEvent { kind, column, row, modifiers: KeyModifiers::NONE })
}

impl Explorer {
    pub fn over(inputs: Vec<Input>, gql: &str) -> Self {
        let workspace = Workspace::over(Store::in_memory()).unwrap();
        let mut found = Found::default();
        inputs.into_iter().for_each(|input| found.add(input));
        workspace.import(&found.into(), &ImportOptions::default(), &Progress::default()).unwrap();
        Self::on(workspace, gql)
    }

    pub fn library() -> Self {
        Self::application(Path::new("tests/applications/library"))
    }

    /// Opens a folder or a file as `dslens PATH` does.
    pub fn application(path: &Path) -> Self {
        let config =
            Config::find(if path.is_dir() { path } else { path.parent().unwrap() }).unwrap();
        let options = ImportOptions::default();
        let opened =
            Workspace::for_paths(None, &[path.into()], &options, &config, &Progress::default());
        let (workspace, imported) = opened.unwrap();
        let mut startup = Startup { imported, ..Startup::on(workspace) };
        startup.setup.config = config;
        Self::start(startup)
    }

    pub fn paste(&mut self, text: &str) -> &mut Self {
        self.send(Event::Paste(text.to_owned()));
        self.settle();
        self
    }

    pub fn on(workspace: Workspace, gql: &str) -> Self {
        Self::start(Startup { gql: gql.to_owned(), ..Startup::on(workspace) })
    }

    pub fn start(startup: Startup) -> Self {
        let (sender, messages) = mpsc::channel();
        let app = App::new(startup, Theme { colour: true }, sender);
        let mut explorer = Self { app, messages, folder: tempfile::tempdir().unwrap() };
        explorer.app.session.folder = explorer.folder.path().to_owned();
        explorer.settle();
        explorer
    }

    pub fn books(gql: &str) -> Self {
        let books = Input::embedded("Book.jsonl", include_bytes!("../../sample-data/Book.jsonl"));
        let indexes = Input::embedded("index.yaml", include_bytes!("../../sample-data/index.yaml"));
        Self::over(vec![books, indexes, Input::embedded("recipes.toml", RECIPES.as_bytes())], gql)
    }

    pub fn awkward() -> Self {
        Self::over(vec![Input::embedded("Odd.jsonl", AWKWARD.as_bytes())], "")
    }

    pub fn send(&mut self, event: Event) {
        self.app.receive(Message::Input(event));
    }

    pub fn settle(&mut self) {
        while !self.app.jobs.is_idle() {
            self.app.receive(self.messages.recv().unwrap());
        }
    }

    /// Space-separated key names. A word in quotes is typed.
    pub fn press(&mut self, keys: &str) -> &mut Self {
        for word in keys.split(' ') {
            match word.strip_prefix('"') {
                Some(text) => {
                    text.trim_end_matches('"').chars().for_each(|c| self.send(key(&c.to_string())))
                }
                None => self.send(key(word)),
            }
            self.settle();
        }
        self
    }

    pub fn buffer(&mut self, width: u16, height: u16) -> Buffer {
        let mut terminal = Terminal::new(TestBackend::new(width, height)).unwrap();
        terminal.draw(|frame| self.app.draw(frame)).unwrap().buffer.clone()
    }

    pub fn screen(&mut self, width: u16, height: u16) -> String {
        let mut text = String::new();
        for row in self.buffer(width, height).content.chunks(width.into()) {
            let mut line = String::new();
            for (x, cell) in row.iter().enumerate() {
                line += if paint::width(&line) > x { "" } else { cell.symbol() };
            }
            text += &format!("{}\n", line.trim_end());
        }
        text
    }

    #[track_caller]
    pub fn shows(&mut self, wanted: &str) -> &mut Self {
        let screen = self.screen(120, 36);
        assert!(screen.contains(wanted), "{wanted:?} is not on the screen:\n{screen}");
        self
    }

    #[track_caller]
    pub fn lacks(&mut self, unwanted: &str) -> &mut Self {
        let screen = self.screen(120, 36);
        assert!(!screen.contains(unwanted), "{unwanted:?} is on the screen:\n{screen}");
        self
    }

    /// The text that was last put on the clipboard.
    pub fn copied(&self) -> &str {
        match self.app.terminal_tasks.last() {
            Some(TerminalTask::Copy(text)) => text,
            _ => panic!("nothing was copied"),
        }
    }

    pub fn gql(&self) -> &str {
        self.app.session.draft.text()
    }
}
