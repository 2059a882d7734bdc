//! The two things that redb's builder cannot be asked for: to give up waiting for another writer,
//! and to repair a file without writing to it.
//!
//! The first relies on the writers' lock being the first that an open waits for. redb does not
//! promise that, which is why its version is pinned.

use std::fs::File;
use std::io;
use std::ops::Bound;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use redb::backends::FileBackend;
use redb::{BackendError, StorageBackend};

use super::{Result, StoreError};
use crate::model::Progress;

const WAIT_FOR_WRITER: Duration = Duration::from_secs(5);

/// Tries `attempt` until it gives something, for as long as a writer is worth waiting for.
pub fn wait_for_turn<T>(
    progress: &Progress,
    mut attempt: impl FnMut() -> Result<Option<T>>,
) -> Result<T> {
    let started = Instant::now();
    loop {
        if let Some(outcome) = attempt()? {
            return Ok(outcome);
        }
        progress.check()?;
        if started.elapsed() > WAIT_FOR_WRITER {
            return Err(StoreError::Busy);
        }
        std::thread::sleep(Duration::from_millis(20));
    }
}

#[derive(Debug)]
pub struct SharedFile {
    file: FileBackend,
    progress: Progress,
    has_waited: AtomicBool,
    /// If there is one, it takes the writes in place of the file.
    overlay: Option<Mutex<Overlay>>,
}

#[derive(Debug, Default)]
struct Overlay {
    len: Option<u64>,
    /// With their offsets. A repair writes little, so a read can go through them all.
    writes: Vec<(u64, Vec<u8>)>,
}

impl SharedFile {
    pub fn open(path: &Path, progress: &Progress) -> io::Result<Self> {
        let file = FileBackend::new(File::options().read(true).write(true).open(path)?);
        Ok(Self { file, progress: progress.clone(), has_waited: false.into(), overlay: None })
    }

    /// Takes locks as a writer does, and changes no byte.
    pub fn untouched(self) -> Self {
        Self { overlay: Some(Mutex::default()), ..self }
    }

    fn overlay(&self) -> Option<MutexGuard<'_, Overlay>> {
        Some(self.overlay.as_ref()?.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

type Edge = Bound<u64>;

impl StorageBackend for SharedFile {
    fn lock_range(&self, start: Edge, end: Edge) -> Result<(), BackendError> {
        if self.has_waited.swap(true, Relaxed) {
            return self.file.lock_range(start, end);
        }
        let attempt =
            || Ok(self.file.try_lock_range(start, end).map(|got| got.then_some(())).transpose());
        wait_for_turn(&self.progress, attempt).map_err(io::Error::other)?
    }

    fn read(&self, offset: u64, out: &mut [u8]) -> Result<(), BackendError> {
        let Some(overlay) = self.overlay() else { return self.file.read(offset, out) };
        let end = offset.saturating_add(out.len() as u64);
        if overlay.len.is_some_and(|len| end <= len) && end > self.file.len()? {
            out.fill(0);
        } else {
            self.file.read(offset, out)?;
        }
        for (start, data) in &overlay.writes {
            let (from, to) = (offset.max(*start), end.min(start + data.len() as u64));
            if from < to {
                let (own, theirs, len) =
                    ((from - offset) as usize, (from - start) as usize, (to - from) as usize);
                out[own..own + len].copy_from_slice(&data[theirs..theirs + len]);
            }
        }
        Ok(())
    }

    fn write(&self, offset: u64, data: &[u8]) -> Result<(), BackendError> {
        let Some(mut overlay) = self.overlay() else { return self.file.write(offset, data) };
        overlay.writes.push((offset, data.to_vec()));
        Ok(())
    }

    fn len(&self) -> Result<u64, BackendError> {
        self.overlay().and_then(|overlay| overlay.len).map_or_else(|| self.file.len(), Ok)
    }

    fn set_len(&self, len: u64) -> Result<(), BackendError> {
        let Some(mut overlay) = self.overlay() else { return self.file.set_len(len) };
        overlay.len = Some(len);
        Ok(())
    }

    fn sync_data(&self) -> Result<(), BackendError> {
        if self.overlay.is_some() { Ok(()) } else { self.file.sync_data() }
    }

    fn query_lock_range(&self, start: Edge, end: Edge) -> Result<bool, BackendError> {
        self.file.query_lock_range(start, end)
    }

    fn try_lock_range(&self, start: Edge, end: Edge) -> Result<bool, BackendError> {
        self.file.try_lock_range(start, end)
    }

    fn try_lock_shared_range(&self, start: Edge, end: Edge) -> Result<bool, BackendError> {
        self.file.try_lock_shared_range(start, end)
    }

    fn lock_shared_range(&self, start: Edge, end: Edge) -> Result<(), BackendError> {
        self.file.lock_shared_range(start, end)
    }

    fn unlock_range(&self, start: Edge, end: Edge) -> Result<(), BackendError> {
        self.file.unlock_range(start, end)
    }

    fn close(&self) -> Result<(), BackendError> {
        self.file.close()
    }
}
