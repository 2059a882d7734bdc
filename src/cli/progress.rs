//! A progress bar on standard error, for work that turns out to take a while.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread::JoinHandle;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

use crate::model::Progress;
use crate::model::text::printable;

/// Runs `work`, and shows its progress if it takes a while. Ctrl+C needs no handler: a change is
/// one transaction, so dying loses only that change.
pub fn with_bar<T>(work: impl FnOnce(&Progress) -> T) -> T {
    let progress = Progress::default();
    let (working, finished) = mpsc::channel();
    let bar = start_bar(progress.clone(), finished);
    let outcome = work(&progress);
    // Nothing is ever sent. Closing the channel is what tells the bar's thread to end.
    drop(working);
    // The bar must be gone before anything else is printed.
    let _ = bar.join();
    outcome
}

fn start_bar(progress: Progress, finished: Receiver<()>) -> JoinHandle<()> {
    std::thread::spawn(move || {
        let bar = ProgressBar::no_length();
        while finished.recv_timeout(Duration::from_millis(200)) == Err(RecvTimeoutError::Timeout) {
            let (stage, done, total) = progress.read();
            let template = if total == 0 {
                "{spinner} {wide_msg}"
            } else {
                "{bar:30} {percent:>3}% {wide_msg}"
            };
            bar.set_style(
                ProgressStyle::with_template(template)
                    .unwrap_or_else(|_| ProgressStyle::default_bar()),
            );
            bar.set_message(printable(&stage).into_owned());
            bar.set_length(total);
            bar.set_position(done);
        }
        bar.finish_and_clear();
    })
}
