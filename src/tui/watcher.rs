//! Noticing that the application's files have been saved.
//!
//! The files are looked at in turn, on a thread of their own. Unlike the operating system's
//! notifications, that works on mounted and network folders too, and has no limit on their number.

use std::path::PathBuf;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

use super::action::Action;
use super::jobs::Message;
use crate::scan;

const LEAST_REST: Duration = Duration::from_millis(500);
/// After each look it rests this many times as long, so that a huge tree takes little of a core.
const REST_FOR_A_LOOK: u32 = 30;

/// The folders of source, and the other files that belong to the application.
#[derive(Clone, Default, PartialEq)]
pub struct WatchedPaths {
    pub roots: Vec<PathBuf>,
    pub files: Vec<PathBuf>,
}

/// The watching ends when this is dropped.
pub struct Watcher {
    pub paths: WatchedPaths,
    _alive: Sender<()>,
}

impl Watcher {
    pub fn start(paths: WatchedPaths, explorer: Sender<Message<Action>>) -> Self {
        let (alive, stopped) = mpsc::channel();
        let WatchedPaths { roots, files } = paths.clone();
        std::thread::spawn(move || {
            let mut last = None;
            loop {
                let started = Instant::now();
                let now = scan::fingerprint(&roots, &files);
                if last.replace(now).is_some_and(|last| last != now) {
                    // Sending fails only if the explorer has quit, which also ends this loop.
                    let _ = explorer.send(Message::FilesChanged);
                }

                let rest = LEAST_REST.max(started.elapsed() * REST_FOR_A_LOOK);
                if stopped.recv_timeout(rest) != Err(RecvTimeoutError::Timeout) {
                    return;
                }
            }
        });
        Self { paths, _alive: alive }
    }
}
