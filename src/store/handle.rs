//! A store, wherever it is kept: taking snapshots of it, and committing changes to it.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use redb::{CompactionError, CompactionMode, Database, StorageBackend};

use super::backend::wait_for_turn;
use super::catalog::{Catalog, Head};
use super::entries::{Draft, Entries};
use super::guard::guarded;
use super::memory::InMemory;
use super::rows::Source;
use super::table::{self, Reader, Transaction, View};
use super::{Result, Snapshot, StoreError, Writer, file, format_1};
use crate::model::{Progress, WriteLimits};

pub struct Store(Backing);

enum Backing {
    Memory { latest: Mutex<(Arc<InMemory>, Catalog)>, turn: Mutex<()> },
    Disk(Disk),
}

struct Disk {
    /// `None` if no other process can see it.
    path: Option<PathBuf>,
    reader: Reader,
    /// Without one, the file is open for writing only for the length of a change.
    writer: Option<Arc<Database>>,
    /// The last that was read or written, which is often still the latest.
    catalog: Mutex<Option<Catalog>>,
    views: Mutex<Vec<Weak<View>>>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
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
    pub fn on_backend(backend: impl StorageBackend) -> Result<Self> {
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
        let reader = Arc::new(file::open_for_reading(path, thorough)?);
        Ok(Self(Backing::Disk(Disk::new(Some(path.to_owned()), reader, None))))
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
            Backing::Disk(disk) if disk.is_format_1()? => disk.copy()?.snapshot(),
            Backing::Disk(disk) => disk.snapshot(),
        }
    }

    /// Whether there has been a commit since `snapshot`.
    pub fn has_moved_on(&self, snapshot: &Snapshot) -> Result<bool> {
        Ok(match &self.0 {
            Backing::Memory { latest, .. } => lock(latest).1.head != snapshot.catalog.head,
            Backing::Disk(disk) => {
                !disk.is_format_1()? && View::latest(&disk.reader)?.head != snapshot.catalog.head
            }
        })
    }

    /// Lets writers use the space of what snapshots hold. One that is read again after a commit
    /// then fails with [`StoreError::Outdated`].
    pub fn release_snapshots(&self) {
        if let Backing::Disk(disk @ Disk { path: Some(_), .. }) = &self.0 {
            lock(&disk.views).iter().filter_map(Weak::upgrade).for_each(|view| view.release());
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
        let Some(path) = self.path() else { return Ok(()) };
        self.release_snapshots();
        let mut database = file::open_for_writing(path, progress)?;
        progress.begin("compacting", 0);
        guarded(move || match database.compact(CompactionMode::Balanced) {
            Ok(_) => Ok(database.close()?),
            Err(CompactionError::Storage(cause)) => Err(cause.into()),
            Err(_) => Err(StoreError::InUse),
        })
    }
}

impl Disk {
    fn new(path: Option<PathBuf>, reader: Reader, writer: Option<Arc<Database>>) -> Self {
        Self { path, reader, writer, catalog: Mutex::default(), views: Mutex::default() }
    }

    fn temporary() -> Result<Self> {
        Self::on_backend(redb::backends::FileBackend::new(tempfile::tempfile()?))
    }

    fn on_backend(backend: impl StorageBackend) -> Result<Self> {
        let mut builder = Database::builder();
        let database =
            Arc::new(builder.set_cache_size(file::WRITE_CACHE_BYTES).create_with_backend(backend)?);
        file::initialize(&database)?;
        Ok(Self::new(None, database.clone(), Some(database)))
    }

    fn is_format_1(&self) -> Result<bool> {
        Ok(lock(&self.catalog).is_none() && table::format_of(&*self.reader)? == Some(1))
    }

    fn catalog(&self, entries: &dyn Entries, head: Head) -> Result<Catalog> {
        let known = lock(&self.catalog).clone().filter(|known| known.head == head);
        known.map_or_else(|| Catalog::read(entries), Ok)
    }

    fn snapshot(&self) -> Result<Snapshot> {
        let view = Arc::new(View::latest(&self.reader)?);
        let catalog = self.catalog(&*view, view.head)?;
        *lock(&self.catalog) = Some(catalog.clone());
        let mut views = lock(&self.views);
        views.retain(|view| view.strong_count() > 0);
        views.push(Arc::downgrade(&view));
        Ok(Snapshot::new(Source::cached(view), catalog))
    }

    /// In today's format.
    fn copy(&self) -> Result<Self> {
        let copy = Self::temporary()?;
        let txn = copy.begin(&Progress::default())?.0;
        let old = guarded(|| Ok(self.reader.begin_read()?))?;
        // Asked after `old` is taken, since a file can only go from format 1 to the next.
        if self.is_format_1()? {
            format_1::convert(&old, &txn)?;
        } else {
            View::latest(&self.reader)?
                .each(&[], &mut |entry| txn.put(&entry.key, &[&entry.value]))?;
        }
        txn.commit().map(|()| copy)
    }

    /// The transaction must be dropped before its database.
    fn begin(&self, progress: &Progress) -> Result<(Arc<Transaction>, Arc<Database>)> {
        progress.begin("waiting for another writer", 0);
        let database = match (&self.writer, &self.path) {
            (Some(database), _) => database.clone(),
            (None, path) => Arc::new(file::open_for_writing(
                path.as_deref().unwrap_or(Path::new("")),
                progress,
            )?),
        };
        let txn = wait_for_turn(progress, || {
            guarded(|| match database.try_begin_write() {
                Err(redb::TransactionError::WouldBlock) => Ok(None),
                begun => Ok(Some(begun?)),
            })
        })?;
        Ok((Arc::new(Transaction::new(txn)), database))
    }

    fn write<T, E: From<StoreError>>(
        &self,
        limits: WriteLimits,
        progress: &Progress,
        change: impl FnOnce(&mut Writer<'_>) -> Result<T, E>,
    ) -> Result<T, E> {
        let (txn, database) = self.begin(progress)?;
        let commit = move || {
            if self.is_format_1()? {
                progress.begin("upgrading the workspace", 0);
                format_1::convert(&guarded(|| Ok(self.reader.begin_read()?))?, &txn)?;
            }
            let catalog = self.catalog(&*txn, Head::read(&*txn)?)?;
            let scratch = self
                .path
                .as_deref()
                .map_or_else(std::env::temp_dir, |path| file::folder_of(path).into());
            let mut writer = Writer::new(txn.clone(), catalog, scratch, limits, progress)?;
            let outcome = change(&mut writer)?;
            let catalog = writer.finish()?;
            txn.commit()?;
            *lock(&self.catalog) = Some(catalog);
            Ok(outcome)
        };
        let outcome = commit();
        // The change is kept or lost by now. A file that fails to close is repaired at its next use.
        let _ = guarded(|| Ok(Arc::into_inner(database).map(Database::close)));
        outcome
    }
}
