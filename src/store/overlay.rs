//! A file whose changes stay in memory, for looking into one that was not closed.
//!
//! redb reads such a file only after repairing it, and a file that turns out to be another
//! program's, or of a newer format, must not be changed. Repairing a copy would do as well, but a
//! copy needs free space, and a full disk is a usual reason for a file not being closed.

use std::fs::File;
use std::io;
use std::path::Path;

use parking_lot::Mutex;
use redb::backends::FileBackend;
use redb::{BackendError, StorageBackend};

/// Reads see the file with the writes laid over it. It takes no locks.
#[derive(Debug)]
pub struct OverlaidFile {
    file: FileBackend,
    file_len: u64,
    changes: Mutex<UnsavedChanges>,
}

#[derive(Debug)]
struct UnsavedChanges {
    len: u64,
    /// Each write's offset and bytes. A repair writes little, so a read can go through them all.
    writes: Vec<(u64, Vec<u8>)>,
}

impl OverlaidFile {
    pub fn open(path: &Path) -> io::Result<Self> {
        let file = File::open(path)?;
        let file_len = file.metadata()?.len();
        let changes = UnsavedChanges { len: file_len, writes: Vec::new() };
        Ok(Self { file: FileBackend::new(file), file_len, changes: Mutex::new(changes) })
    }
}

impl StorageBackend for OverlaidFile {
    fn len(&self) -> Result<u64, BackendError> {
        Ok(self.changes.lock().len)
    }

    fn read(&self, offset: u64, out: &mut [u8]) -> Result<(), BackendError> {
        let changes = self.changes.lock();
        let end = offset.saturating_add(out.len() as u64);
        if end > changes.len {
            return Err(io::Error::from(io::ErrorKind::UnexpectedEof).into());
        }

        let len_in_file = end.min(self.file_len).saturating_sub(offset);
        let (in_file, past_file) = out.split_at_mut(len_in_file as usize);
        self.file.read(offset, in_file)?;
        past_file.fill(0);

        for (start, written) in &changes.writes {
            let from = offset.max(*start);
            let to = end.min(start + written.len() as u64);
            if from < to {
                let overlap = &written[(from - start) as usize..(to - start) as usize];
                out[(from - offset) as usize..(to - offset) as usize].copy_from_slice(overlap);
            }
        }
        Ok(())
    }

    fn set_len(&self, len: u64) -> Result<(), BackendError> {
        self.changes.lock().len = len;
        Ok(())
    }

    fn sync_data(&self) -> Result<(), BackendError> {
        Ok(())
    }

    fn write(&self, offset: u64, data: &[u8]) -> Result<(), BackendError> {
        self.changes.lock().writes.push((offset, data.to_vec()));
        Ok(())
    }
}
