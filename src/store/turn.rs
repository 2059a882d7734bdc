//! Waiting for another process's change to end, for a limited time.
//!
//! redb can begin a transaction without waiting, but opening a file for writing waits for as long
//! as another writer takes. So the open runs on a thread of its own, and the caller stops waiting
//! for that thread. If it opens the file later on, it closes it again at once.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};
use std::{io, thread};

use redb::{Database, TransactionError};

use super::guard::guarded;
use super::table::FileTransaction;
use super::{Result, StoreError};
use crate::model::Progress;

const LONGEST_WAIT: Duration = Duration::from_secs(5);
const POLL_INTERVAL: Duration = Duration::from_millis(20);

/// Fails if a wait that began at `started` has been cancelled, or has gone on for too long.
pub fn check_wait(started: Instant, progress: &Progress) -> Result<()> {
    progress.check()?;
    if started.elapsed() > LONGEST_WAIT {
        return Err(StoreError::Busy);
    }
    Ok(())
}

/// Begins a write transaction as soon as no other is under way.
pub fn begin_write(database: &Database, progress: &Progress) -> Result<FileTransaction> {
    let started = Instant::now();
    loop {
        match guarded(|| Ok(database.try_begin_write()))? {
            Err(TransactionError::WouldBlock) => check_wait(started, progress)?,
            begun => return Ok(FileTransaction::new(begun?)),
        }
        thread::sleep(POLL_INTERVAL);
    }
}

/// A file that another thread is opening for writing.
pub struct PendingOpen {
    outcome: Receiver<Result<Database>>,
    is_repairing: Arc<AtomicBool>,
}

impl PendingOpen {
    /// Calls `open` on a new thread, with a builder that `make_builder` makes there.
    pub fn start(
        make_builder: fn() -> redb::Builder,
        open: impl FnOnce(&redb::Builder) -> Result<Database> + Send + 'static,
    ) -> Result<Self> {
        let (sender, outcome) = mpsc::channel();
        let is_repairing = Arc::new(AtomicBool::new(false));
        let repair_flag = is_repairing.clone();
        thread::Builder::new().spawn(move || {
            let mut builder = make_builder();
            builder.set_repair_callback(move |_| repair_flag.store(true, Relaxed));
            let opened = guarded(|| open(&builder));
            // If the caller has given up, the database is dropped here, which closes it.
            let _ = guarded(|| Ok(sender.send(opened).is_ok()));
        })?;
        Ok(Self { outcome, is_repairing })
    }

    /// Whether it has had its turn, and is repairing what a killed writer left. That may take long.
    pub fn is_repairing(&self) -> bool {
        self.is_repairing.load(Relaxed)
    }

    /// Gives the database if it opens within `timeout`.
    pub fn poll(&self, timeout: Duration) -> Result<Option<Database>> {
        match self.outcome.recv_timeout(timeout) {
            Ok(opened) => opened.map(Some),
            Err(RecvTimeoutError::Timeout) => Ok(None),
            Err(RecvTimeoutError::Disconnected) => {
                Err(io::Error::other("opening the file failed").into())
            }
        }
    }

    /// Waits for the database, for as long as another writer is worth waiting for.
    pub fn wait(self, progress: &Progress) -> Result<Database> {
        let started = Instant::now();
        loop {
            if let Some(database) = self.poll(POLL_INTERVAL)? {
                return Ok(database);
            }
            if self.is_repairing() {
                progress.check()?;
            } else {
                check_wait(started, progress)?;
            }
        }
    }
}
