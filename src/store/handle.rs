//! A store, wherever it is kept: taking snapshots of it, and committing changes to it.

use std::path::Path;
use std::sync::{Arc, Mutex};

use super::catalog::Catalog;
use super::disk::{Disk, lock};
use super::memory::InMemory;
use super::rows::Source;
use super::{Result, Snapshot, StoreError, Writer, file};
use crate::model::{Progress, WriteLimits};

pub struct Store(Backing);

enum Backing {
    Memory { latest: Mutex<(Arc<InMemory>, Catalog)>, turn: Mutex<()> },
    Disk(Disk),
}

impl Store {
    pub fn in_memory() -> Self {
        Self(Backing::Memory { latest: Mutex::default(), turn: Mutex::default() })
    }

    /// In an unnamed temporary file, which goes when the process does.
    pub fn temporary() -> Result<Self> {
        Ok(Self(Backing::Disk(Disk::temporary()?)))
    }

    #[cfg(test)]
    pub fn on_backend(backend: impl redb::StorageBackend) -> Result<Self> {
        Ok(Self(Backing::Disk(Disk::on_backend(backend)?)))
    }

    /// Makes an empty workspace unless the file has content.
    pub fn create(path: &Path) -> Result<Self> {
        file::create(path)?;
        Self::open(path)
    }

    pub fn open(path: &Path) -> Result<Self> {
        Self::open_file(path, false)
    }

    /// Checks every page of the file, before anything trusts its content.
    pub fn open_checked(path: &Path) -> Result<Self> {
        Self::open_file(path, true)
    }

    fn open_file(path: &Path, thorough: bool) -> Result<Self> {
        Ok(Self(Backing::Disk(Disk::open(path, thorough)?)))
    }

    pub fn is_database(path: &Path) -> bool {
        file::is_database(path)
    }

    pub fn path(&self) -> Option<&Path> {
        match &self.0 {
            Backing::Memory { .. } => None,
            Backing::Disk(disk) => disk.path.as_deref(),
        }
    }

    pub fn snapshot(&self) -> Result<Snapshot> {
        match &self.0 {
            Backing::Memory { latest, .. } => {
                let (entries, catalog) = lock(latest).clone();
                Ok(Snapshot::new(Source::new(entries), catalog))
            }
            Backing::Disk(disk) => disk.snapshot(),
        }
    }

    /// Whether there has been a commit since `snapshot`.
    pub fn has_moved_on(&self, snapshot: &Snapshot) -> Result<bool> {
        Ok(match &self.0 {
            Backing::Memory { latest, .. } => lock(latest).1.head != snapshot.catalog.head,
            Backing::Disk(disk) => disk.head()?.is_some_and(|head| head != snapshot.catalog.head),
        })
    }

    /// Lets writers use the space of what snapshots hold. One that is read again after a commit
    /// then fails with [`StoreError::Outdated`].
    pub fn release_snapshots(&self) {
        if let Backing::Disk(disk) = &self.0 {
            disk.release_views();
        }
    }

    /// For many small commits: the file stays open for writing, and snapshots are never released.
    /// Other processes can still read it and take turns at writing.
    pub fn keep_open(&self) -> Result<()> {
        if let Backing::Disk(disk) = &self.0 { disk.keep_open() } else { Ok(()) }
    }

    /// Runs `change` in one transaction, which is kept only if it succeeds.
    pub fn write<T, E: From<StoreError>>(
        &self,
        limits: WriteLimits,
        progress: &Progress,
        change: impl FnOnce(&mut Writer<'_>) -> Result<T, E>,
    ) -> Result<T, E> {
        match &self.0 {
            Backing::Disk(disk) => disk.write(limits, progress, change),
            Backing::Memory { latest, turn } => {
                let _turn = lock(turn);
                let (entries, catalog) = lock(latest).clone();
                let draft = Arc::new(entries.fork());
                let mut writer =
                    Writer::new(draft.clone(), catalog, std::env::temp_dir(), limits, progress)?;
                let outcome = change(&mut writer)?;
                let catalog = writer.finish()?;
                *lock(latest) = (draft, catalog);
                Ok(outcome)
            }
        }
    }

    /// A private store with the same content, for trying a change on.
    pub fn copy(&self) -> Result<Self> {
        Ok(Self(match &self.0 {
            Backing::Memory { latest, .. } => {
                Backing::Memory { latest: Mutex::new(lock(latest).clone()), turn: Mutex::default() }
            }
            Backing::Disk(disk) => Backing::Disk(disk.copy()?),
        }))
    }

    /// Returns the file's free space to the disk. No other process may be reading it.
    pub fn compact(&self, progress: &Progress) -> Result<()> {
        match &self.0 {
            Backing::Memory { .. } => Ok(()),
            Backing::Disk(disk) => disk.compact(progress),
        }
    }
}
