//! A store, wherever it is kept: taking snapshots of it, and committing changes to it.

use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;

use super::catalog::Catalog;
use super::disk::{self, DiskStore};
use super::file::PageCheck;
use super::memory::InMemory;
use super::rows::BlockSource;
use super::{Result, Snapshot, StoreError, Writer, copy, file, turn};
use crate::model::{Progress, WriteLimits};

pub struct Store(Backing);

enum Backing {
    Memory(MemoryBacking),
    Disk(DiskStore),
}

#[derive(Default)]
struct MemoryBacking {
    latest: Mutex<MemoryCommit>,
    /// A writer holds this for the whole of its change, while readers take only `latest`.
    turn: Mutex<()>,
}

#[derive(Clone, Default)]
struct MemoryCommit {
    entries: Arc<InMemory>,
    catalog: Catalog,
}

impl MemoryBacking {
    fn latest(&self) -> MemoryCommit {
        self.latest.lock().clone()
    }

    fn write<T, E: From<StoreError>>(
        &self,
        limits: WriteLimits,
        progress: &Progress,
        change: impl FnOnce(&mut Writer<'_>) -> Result<T, E>,
    ) -> Result<T, E> {
        let _turn = self.turn.lock();
        let MemoryCommit { entries, catalog } = self.latest();
        let draft = Arc::new(entries.fork());
        let scratch = std::env::temp_dir();
        let mut writer = Writer::begin(draft.clone(), catalog, scratch, limits, progress)?;
        let outcome = change(&mut writer)?;
        let catalog = writer.finish()?;
        *self.latest.lock() = MemoryCommit { entries: draft, catalog };
        Ok(outcome)
    }
}

impl Store {
    pub fn in_memory() -> Self {
        Self(Backing::Memory(MemoryBacking::default()))
    }

    /// Makes a store in an unnamed temporary file, which goes when the process does.
    pub fn temporary() -> Result<Self> {
        Ok(Self(Backing::Disk(DiskStore::temporary()?)))
    }

    #[cfg(test)]
    pub fn on_backend(backend: impl redb::StorageBackend + Clone) -> Result<Self> {
        Ok(Self(Backing::Disk(DiskStore::on_backend(backend)?)))
    }

    /// Opens a workspace file, which is made first unless it has content.
    pub fn create(path: &Path) -> Result<Self> {
        file::create(path)?;
        Self::open(path)
    }

    pub fn open(path: &Path) -> Result<Self> {
        Ok(Self(Backing::Disk(DiskStore::open(path, PageCheck::IfSmall)?)))
    }

    /// Checks every page of the file, before anything trusts its content.
    pub fn open_checked(path: &Path) -> Result<Self> {
        Ok(Self(Backing::Disk(DiskStore::open(path, PageCheck::Always)?)))
    }

    /// Whether the file is a redb database, whole or not.
    pub fn is_database(path: &Path) -> bool {
        file::is_database(path)
    }

    /// The file's path, unless the store is in memory or temporary.
    pub fn path(&self) -> Option<&Path> {
        match &self.0 {
            Backing::Memory(_) => None,
            Backing::Disk(disk) => disk.path(),
        }
    }

    pub fn snapshot(&self) -> Result<Snapshot> {
        match &self.0 {
            Backing::Memory(memory) => {
                let MemoryCommit { entries, catalog } = memory.latest();
                Ok(Snapshot::new(BlockSource::uncached(entries), catalog))
            }
            Backing::Disk(disk) => disk.snapshot(),
        }
    }

    /// Whether there has been a commit since `snapshot`.
    pub fn has_moved_on(&self, snapshot: &Snapshot) -> Result<bool> {
        let latest = match &self.0 {
            Backing::Memory(memory) => Some(memory.latest.lock().catalog.head),
            Backing::Disk(disk) => disk.head()?,
        };
        // Only format 1 has no head, and any commit would have upgraded the file from it.
        let Some(head) = latest else { return Ok(false) };
        Ok(head.commit != snapshot.commit_number() || head.time != snapshot.commit_time())
    }

    /// Lets writers use the space of what snapshots hold. One that is read again after a commit
    /// then fails with [`StoreError::Outdated`].
    pub fn release_snapshots(&self) {
        if let Backing::Disk(disk) = &self.0 {
            disk.release_views();
        }
    }

    /// Prepares for many small commits: the file stays open for writing, and snapshots are never
    /// released. Other processes can still read it and take turns at writing.
    pub fn keep_open(&self) -> Result<()> {
        match &self.0 {
            Backing::Memory(_) => Ok(()),
            Backing::Disk(disk) => disk.keep_open(),
        }
    }

    /// Runs `change` in one transaction, which is kept only if it succeeds.
    pub fn write<T, E: From<StoreError>>(
        &self,
        limits: WriteLimits,
        progress: &Progress,
        change: impl FnOnce(&mut Writer<'_>) -> Result<T, E>,
    ) -> Result<T, E> {
        match &self.0 {
            Backing::Memory(memory) => memory.write(limits, progress, change),
            Backing::Disk(disk) => disk.write(limits, progress, change),
        }
    }

    /// Makes a private store with the same content, for trying a change on.
    pub fn copy(&self) -> Result<Self> {
        let backing = match &self.0 {
            Backing::Memory(memory) => Backing::Memory(MemoryBacking {
                latest: Mutex::new(memory.latest()),
                turn: Mutex::default(),
            }),
            Backing::Disk(disk) => Backing::Disk(disk.copy()?),
        };
        Ok(Self(backing))
    }

    /// Writes the latest commit, whole, as a workspace in today's format. `path` must be an empty
    /// file, which the caller renames into place afterwards, or deletes if this fails.
    pub fn save_as(&self, path: &Path, progress: &Progress) -> Result<()> {
        progress.begin("saving the workspace", 0);
        let database = file::start_database_in(path)?;
        let target = Arc::new(turn::begin_write(&database, progress)?);
        let catalog = match &self.0 {
            Backing::Memory(memory) => {
                let MemoryCommit { entries, catalog } = memory.latest();
                copy::copy_rows(&*entries, &target, progress)?;
                catalog
            }
            Backing::Disk(disk) => disk.copy_rows_to(&target, progress)?,
        };
        copy::commit(target, catalog, file::folder_of(path).to_owned(), progress)?;
        disk::compact_and_close(database)
    }

    /// Returns the file's free space to the disk. No other process may be reading it.
    pub fn compact(&self, progress: &Progress) -> Result<()> {
        match &self.0 {
            Backing::Memory(_) => Ok(()),
            Backing::Disk(disk) => disk.compact(progress),
        }
    }
}
