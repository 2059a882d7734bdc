//! The workspace file as redb sees it, with what sharing it between processes needs on top.

use std::fs::File;
use std::io::{self, Read};
use std::ops::Bound;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use redb::backends::FileBackend;
use redb::{BackendError, StorageBackend};

use super::{Result, StoreError};
use crate::model::Progress;

const WAIT_FOR_WRITER: Duration = Duration::from_secs(5);

// From redb's file format, version 3, which it declares stable.
const MAGIC: &[u8] = b"redb\x1a\x0a\xa9\x0d\x0a";
const FLAGS_OFFSET: usize = 9;
const LEFT_OPEN: u8 = 2;
const PAGE_BYTES: u64 = 4096;
const REGION_PAGES: u64 = 1 << 20;

fn header(path: &Path) -> Option<[u8; 32]> {
    let mut header = [0; 32];
    File::open(path).ok()?.read_exact(&mut header).ok()?;
    header.starts_with(MAGIC).then_some(header)
}

pub fn is_database(path: &Path) -> bool {
    path.is_file() && header(path).is_some()
}

/// Whether a closed file is shorter than its header says. redb's shared readers do not look, and
/// would fail only on reaching a missing page.
pub fn is_cut_short(path: &Path) -> bool {
    let len = || path.metadata().map_or(u64::MAX, |metadata| metadata.len());
    // Another process may resize the file meanwhile, so both lengths must fall short.
    let (before, Some(header), after) = (len(), header(path), len()) else { return false };
    let [.., regions, trailing] = header.as_chunks().0 else { return false };
    let [regions, trailing] =
        [regions, trailing].map(|count| u64::from(u32::from_le_bytes(*count)));
    header[FLAGS_OFFSET] & LEFT_OPEN == 0
        && before.max(after) / PAGE_BYTES < 1 + regions * REGION_PAGES + trailing
}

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
    role: Role,
}

#[derive(Debug)]
enum Role {
    /// redb starts an open by waiting for the writers' lock, without limit. This gives up in time.
    Writer { progress: Progress, opened: AtomicBool },
    /// Shows a file that a killed writer left open as if it were closed, so that its last commit can
    /// be examined before anything is repaired.
    Inspector,
}

impl SharedFile {
    pub fn for_writing(path: &Path, progress: &Progress) -> io::Result<Self> {
        let file = FileBackend::new(File::options().read(true).write(true).open(path)?);
        Ok(Self { file, role: Role::Writer { progress: progress.clone(), opened: false.into() } })
    }

    pub fn for_inspecting(path: &Path) -> io::Result<Self> {
        Ok(Self { file: FileBackend::new(File::open(path)?), role: Role::Inspector })
    }

    /// redb doubles a full file and uses its smallest free stretch first. Unless the pages number a
    /// power of two, that stretch is at the very end, and closing cannot trim the unused half.
    fn round_up(&self) -> Result<(), BackendError> {
        let pages = self.file.len()?.div_ceil(PAGE_BYTES).saturating_sub(1);
        let rounded = pages.next_power_of_two().min(pages.next_multiple_of(REGION_PAGES));
        if rounded > pages { self.file.set_len((1 + rounded) * PAGE_BYTES) } else { Ok(()) }
    }
}

type Edge = Bound<u64>;

impl StorageBackend for SharedFile {
    fn lock_range(&self, start: Edge, end: Edge) -> Result<(), BackendError> {
        match &self.role {
            Role::Writer { progress, opened } if !opened.swap(true, Relaxed) => {
                let attempt = || {
                    Ok(self
                        .file
                        .try_lock_range(start, end)
                        .map(|got| got.then_some(()))
                        .transpose())
                };
                wait_for_turn(progress, attempt).map_err(io::Error::other)??;
                // Only a saving of space, so a disk that refuses it stops nothing.
                self.round_up().or(Ok(()))
            }
            _ => self.file.lock_range(start, end),
        }
    }

    fn read(&self, offset: u64, out: &mut [u8]) -> Result<(), BackendError> {
        self.file.read(offset, out)?;
        if let (Role::Inspector, 0, Some(flags)) = (&self.role, offset, out.get_mut(FLAGS_OFFSET)) {
            *flags &= !LEFT_OPEN;
        }
        Ok(())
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

    fn len(&self) -> Result<u64, BackendError> {
        self.file.len()
    }

    fn set_len(&self, len: u64) -> Result<(), BackendError> {
        self.file.set_len(len)
    }

    fn sync_data(&self) -> Result<(), BackendError> {
        self.file.sync_data()
    }

    fn write(&self, offset: u64, data: &[u8]) -> Result<(), BackendError> {
        self.file.write(offset, data)
    }

    fn close(&self) -> Result<(), BackendError> {
        self.file.close()
    }
}
