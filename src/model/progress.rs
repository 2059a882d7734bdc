//! How long work reports its progress and learns that it is no longer wanted.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use parking_lot::Mutex;

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("cancelled; nothing was changed")]
pub struct Cancelled;

/// Clones share one state: the worker writes it, and a front end reads it from another thread.
#[derive(Clone, Debug, Default)]
pub struct Progress(Arc<ProgressState>);

#[derive(Debug, Default)]
struct ProgressState {
    stage: Mutex<String>,
    done: AtomicU64,
    total: AtomicU64,
    is_cancelled: AtomicBool,
}

impl Progress {
    /// Starts a stage of `total` steps. A total of zero means that it is not known.
    pub fn begin(&self, stage: impl Into<String>, total: u64) {
        *self.0.stage.lock() = stage.into();
        self.0.done.store(0, Relaxed);
        self.0.total.store(total, Relaxed);
    }

    /// Counts steps as done, and fails if the work has been cancelled.
    pub fn advance(&self, steps: u64) -> Result<(), Cancelled> {
        self.0.done.fetch_add(steps, Relaxed);
        self.check()
    }

    /// Fails if the work has been cancelled.
    pub fn check(&self) -> Result<(), Cancelled> {
        if self.0.is_cancelled.load(Relaxed) { Err(Cancelled) } else { Ok(()) }
    }

    pub fn cancel(&self) {
        self.0.is_cancelled.store(true, Relaxed);
    }

    /// Gives the stage, the steps done and the total.
    pub fn read(&self) -> (String, u64, u64) {
        let stage = self.0.stage.lock().clone();
        (stage, self.0.done.load(Relaxed), self.0.total.load(Relaxed))
    }
}
