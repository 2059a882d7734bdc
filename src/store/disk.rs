//! A store in a redb database, which other processes may be reading and changing.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError, Weak};

use redb::{CompactionError, CompactionMode, Database, StorageBackend};

use super::backend::wait_for_turn;
use super::catalog::{Catalog, Head};
use super::entries::{Draft, Entries};
use super::guard::guarded;
use super::rows::Source;
use super::table::{self, Reader, Transaction, View};
use super::{Result, Snapshot, StoreError, Writer, file, format_1};
use crate::model::{Progress, WriteLimits};

pub struct Disk {
    /// `None` if no other process can see it.
    pub path: Option<PathBuf>,
    reader: Reader,
    /// Without one, the file is open for writing only for the length of a change.
    writer: OnceLock<Arc<Database>>,
    /// The last that was read or written, which is often still the latest.
    catalog: Mutex<Option<Catalog>>,
    views: Mutex<Vec<Weak<View>>>,
}

pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Earlier formats kept blobs apart from strings in their index rows.
fn rebuild_rows(txn: &Arc<Transaction>, progress: &Progress) -> Result<()> {
    let catalog = Catalog::read(&**txn)?;
    let scratch = std::env::temp_dir();
    let mut writer = Writer::new(txn.clone(), catalog, scratch, WriteLimits::TODAY, progress)?;
    writer.rebuild()?;
    writer.finish()?;
    txn.raise_format()
}

impl Disk {
    fn new(path: Option<PathBuf>, reader: Reader, writer: Option<Arc<Database>>) -> Self {
        Self {
            path,
            reader,
            writer: writer.map(OnceLock::from).unwrap_or_default(),
            catalog: Mutex::default(),
            views: Mutex::default(),
        }
    }

    pub fn open(path: &Path, thorough: bool) -> Result<Self> {
        let reader = Arc::new(file::open_for_reading(path, thorough)?);
        Ok(Self::new(Some(path.to_owned()), reader, None))
    }

    pub fn temporary() -> Result<Self> {
        Self::on_backend(redb::backends::FileBackend::new(tempfile::tempfile()?))
    }

    pub fn on_backend(backend: impl StorageBackend) -> Result<Self> {
        let mut builder = Database::builder();
        let database =
            Arc::new(builder.set_cache_size(file::WRITE_CACHE_BYTES).create_with_backend(backend)?);
        file::initialize(&database)?;
        Ok(Self::new(None, database.clone(), Some(database)))
    }

    fn is_format_1(&self) -> Result<bool> {
        Ok(lock(&self.catalog).is_none() && table::format_of(&*self.reader)? == Some(1))
    }

    fn is_outdated(&self) -> Result<bool> {
        Ok(lock(&self.catalog).is_none() && table::format_of(&*self.reader)? < Some(super::FORMAT))
    }

    fn catalog(&self, entries: &dyn Entries, head: Head) -> Result<Catalog> {
        let known = lock(&self.catalog).clone().filter(|known| known.head == head);
        known.map_or_else(|| Catalog::read(entries), Ok)
    }

    /// Of the latest commit. Format 1 has none.
    pub fn head(&self) -> Result<Option<Head>> {
        Ok(if self.is_outdated()? { None } else { Some(View::latest(&self.reader)?.head) })
    }

    pub fn keep_open(&self) -> Result<()> {
        if let Some(path) = self.path.as_ref().filter(|_| self.writer.get().is_none()) {
            let _ = self.writer.set(Arc::new(file::open_for_writing(path, &Progress::default())?));
        }
        Ok(())
    }

    pub fn release_views(&self) {
        if self.writer.get().is_none() {
            lock(&self.views).iter().filter_map(Weak::upgrade).for_each(|view| view.release());
        }
    }

    pub fn compact(&self, progress: &Progress) -> Result<()> {
        let Some(path) = &self.path else { return Ok(()) };
        self.release_views();
        let mut database = file::open_for_writing(path, progress)?;
        progress.begin("compacting", 0);
        guarded(move || match database.compact(CompactionMode::Balanced) {
            Ok(_) => Ok(database.close()?),
            Err(CompactionError::Storage(cause)) => Err(cause.into()),
            Err(_) => Err(StoreError::InUse),
        })
    }

    fn file_bytes(&self) -> u64 {
        self.path.as_ref().and_then(|path| path.metadata().ok()).map_or(0, |it| it.len())
    }

    /// redb doubles a full file, and may put a few pages at its very end. Moving them reads the whole
    /// file, so it is done only after a change that wrote a good part of it.
    fn trim(&self, before: u64, written: u64, progress: &Progress) {
        let needed = before + written + written / 8;
        if self.writer.get().is_none()
            && written > before / 8
            && self.file_bytes() > needed.max(1 << 20)
        {
            // Only a saving of space, which a reader in another process rules out.
            let _ = self.compact(progress);
        }
    }

    pub fn snapshot(&self) -> Result<Snapshot> {
        if self.is_outdated()? {
            return self.copy()?.snapshot();
        }
        let view = Arc::new(View::latest(&self.reader)?);
        let catalog = self.catalog(&*view, view.head)?;
        *lock(&self.catalog) = Some(catalog.clone());
        let mut views = lock(&self.views);
        views.retain(|view| view.strong_count() > 0);
        views.push(Arc::downgrade(&view));
        Ok(Snapshot::new(Source::cached(view), catalog))
    }

    /// In today's format.
    pub fn copy(&self) -> Result<Self> {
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
        if self.is_outdated()? {
            rebuild_rows(&txn, &Progress::default())?;
        }
        txn.commit().map(|()| copy)
    }

    /// The transaction must be dropped before its database.
    fn begin(&self, progress: &Progress) -> Result<(Arc<Transaction>, Arc<Database>)> {
        progress.begin("waiting for another writer", 0);
        let database = match (self.writer.get(), &self.path) {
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

    pub fn write<T, E: From<StoreError>>(
        &self,
        limits: WriteLimits,
        progress: &Progress,
        change: impl FnOnce(&mut Writer<'_>) -> Result<T, E>,
    ) -> Result<T, E> {
        let (txn, database) = self.begin(progress)?;
        let before = self.file_bytes();
        let commit = move || {
            if self.is_format_1()? {
                progress.begin("upgrading the workspace", 0);
                format_1::convert(&guarded(|| Ok(self.reader.begin_read()?))?, &txn)?;
            }
            if self.is_outdated()? {
                rebuild_rows(&txn, progress)?;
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
            Ok((outcome, txn.written_bytes()))
        };
        let committed: Result<_, E> = commit();
        // The change is kept or lost by now. A file that fails to close is repaired at its next use.
        let _ = guarded(|| Ok(Arc::into_inner(database).map(Database::close)));
        let (outcome, written) = committed?;
        self.trim(before, written, progress);
        Ok(outcome)
    }
}
