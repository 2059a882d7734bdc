//! A store in a redb database, which other processes may be reading and changing.
//!
//! Reading has a handle of its own, so a write that fails never stops reads. A handle for writing
//! is opened for each change, or kept if there will be many, and replaced once it has failed.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use redb::{CompactionError, CompactionMode, Database, ReadTransaction};

use super::catalog::{Catalog, CommitHead};
use super::entries::Entries;
use super::file::{self, NamedFile, PageCheck, UnnamedFile};
use super::guard::guarded;
use super::rows::BlockSource;
use super::table::{self, CommitView, FileTransaction, ReadHandle};
use super::{FORMAT, Result, Snapshot, StoreError, Writer, copy, format_1, format_2, turn};
use crate::model::{Progress, WriteLimits};

/// A file of up to this size is never compacted unasked.
const SMALL_FILE_BYTES: u64 = 1 << 20;

enum FileLocation {
    Named(NamedFile),
    /// No other process can see the database. The function opens it for writing.
    Private(Box<dyn Fn() -> Result<Database> + Send + Sync>),
}

pub struct DiskStore {
    location: FileLocation,
    reader: ReadHandle,
    /// Without this, the file is open for writing only for the length of a change.
    kept_writer: Mutex<Option<Arc<Database>>>,
    /// The catalog that was last read or written, which is often still the latest.
    catalog: Mutex<Option<Catalog>>,
    /// The number of the latest commit that this process has seen.
    newest_commit: AtomicU64,
    views: Mutex<Vec<Weak<CommitView>>>,
}

impl DiskStore {
    fn new(location: FileLocation, reader: ReadHandle) -> Self {
        Self {
            location,
            reader,
            kept_writer: Mutex::default(),
            catalog: Mutex::default(),
            newest_commit: AtomicU64::default(),
            views: Mutex::default(),
        }
    }

    pub fn open(path: &Path, check: PageCheck) -> Result<Self> {
        let (file, reader) = NamedFile::open(path, check)?;
        Ok(Self::new(FileLocation::Named(file), Arc::new(reader)))
    }

    pub fn temporary() -> Result<Self> {
        let (file, reader) = UnnamedFile::create()?;
        let location = FileLocation::Private(Box::new(move || file.open_for_writing()));
        Ok(Self::new(location, Arc::new(reader)))
    }

    /// A backend has no locks to share it by, so one handle both reads and writes.
    #[cfg(test)]
    pub fn on_backend(backend: impl redb::StorageBackend + Clone) -> Result<Self> {
        let open = move || Ok(Database::builder().create_with_backend(backend.clone())?);
        let database = Arc::new(open()?);
        file::initialize(&database)?;
        let store = Self::new(FileLocation::Private(Box::new(open)), database.clone());
        *store.kept_writer.lock() = Some(database);
        Ok(store)
    }

    fn named_file(&self) -> Option<&NamedFile> {
        match &self.location {
            FileLocation::Named(file) => Some(file),
            FileLocation::Private(_) => None,
        }
    }

    pub fn path(&self) -> Option<&Path> {
        self.named_file().map(|file| file.path.as_path())
    }

    fn is_format_1(&self) -> Result<bool> {
        // Only later formats have a catalog to remember, and a file never goes back.
        if self.catalog.lock().is_some() {
            return Ok(false);
        }
        Ok(table::format_of(&*self.reader)? == Some(1))
    }

    fn begin_read(&self) -> Result<ReadTransaction> {
        guarded(|| Ok(self.reader.begin_read()?))
    }

    /// The catalog of the commit that `entries` and `head` belong to.
    fn catalog_at(&self, entries: &dyn Entries, head: CommitHead) -> Result<Catalog> {
        let known = self.catalog.lock().clone();
        match known {
            Some(known) if known.head == head => Ok(known),
            _ => Catalog::read(entries),
        }
    }

    fn remember(&self, catalog: Catalog) {
        self.newest_commit.fetch_max(catalog.head.commit, Relaxed);
        *self.catalog.lock() = Some(catalog);
    }

    /// The head of the latest commit. Format 1 has none.
    pub fn head(&self) -> Result<Option<CommitHead>> {
        if self.is_format_1()? {
            return Ok(None);
        }
        Ok(Some(CommitView::latest(&self.reader)?.head))
    }

    /// An old file whose rows would give wrong answers is read through an upgraded copy.
    pub fn snapshot(&self) -> Result<Snapshot> {
        if self.is_format_1()? {
            return self.copy()?.snapshot();
        }
        let view = Arc::new(CommitView::latest(&self.reader)?);
        let catalog = self.catalog_at(&*view, view.head)?;
        self.remember(catalog.clone());
        if format_2::has_outdated_rows(&catalog) {
            return self.copy()?.snapshot();
        }

        let mut views = self.views.lock();
        views.retain(|view| view.strong_count() > 0);
        views.push(Arc::downgrade(&view));
        Ok(Snapshot::new(BlockSource::cached(view), catalog))
    }

    /// Lets writers use the pages that this store's snapshots hold.
    pub fn release_views(&self) {
        // A store that is kept open, or is private, keeps its snapshots readable.
        if self.keeps_writer() {
            return;
        }
        for view in self.views.lock().iter().filter_map(Weak::upgrade) {
            view.release();
        }
    }

    /// Makes a private copy, in today's format.
    pub fn copy(&self) -> Result<Self> {
        let progress = Progress::default();
        let copy = Self::temporary()?;
        let (_database, transaction) = copy.begin(&progress)?;
        let catalog = self.copy_rows_to(&transaction, &progress)?;
        copy::commit(transaction, catalog, copy.scratch_folder(), &progress)?;
        Ok(copy)
    }

    /// Gives `target` the rows and notes of the latest commit, and returns that commit's catalog.
    pub fn copy_rows_to(&self, target: &FileTransaction, progress: &Progress) -> Result<Catalog> {
        // The format is asked for after the read begins, since a file only goes on from format 1.
        let old = self.begin_read()?;
        if self.is_format_1()? {
            return format_1::convert(&old, target);
        }
        let view = CommitView::latest(&self.reader)?;
        copy::copy_rows(&view, target, progress)?;
        self.catalog_at(&view, view.head)
    }

    /// Where a large change sorts its rows.
    fn scratch_folder(&self) -> PathBuf {
        match self.named_file() {
            Some(file) => file.folder().to_owned(),
            None => std::env::temp_dir(),
        }
    }

    /// Whether the handle for writing stays open between changes, as a private file's always does.
    fn keeps_writer(&self) -> bool {
        self.named_file().is_none() || self.kept_writer.lock().is_some()
    }

    pub fn keep_open(&self) -> Result<()> {
        let writer = self.writer(&Progress::default())?;
        *self.kept_writer.lock() = Some(writer);
        Ok(())
    }

    /// The kept handle for writing, or else a new one.
    fn writer(&self, progress: &Progress) -> Result<Arc<Database>> {
        let mut kept = self.kept_writer.lock();
        if let Some(writer) = &*kept {
            return Ok(writer.clone());
        }
        match &self.location {
            FileLocation::Private(open) => Ok(kept.insert(Arc::new(open()?)).clone()),
            FileLocation::Named(file) => {
                // Opening may wait for another process, so the lock is not held meanwhile.
                drop(kept);
                Ok(Arc::new(file.open_for_writing(progress)?))
            }
        }
    }

    /// Replaces a handle that has met an I/O error, after which redb refuses all its work.
    fn replace_writer(&self, failed: Arc<Database>, progress: &Progress) -> Result<Arc<Database>> {
        // No other process can see a database with no name, so its failed handle can close first.
        // The kept handle stays if it has already been replaced.
        let Some(file) = self.named_file() else {
            self.kept_writer.lock().take_if(|kept| Arc::ptr_eq(kept, &failed));
            close(failed);
            return self.writer(progress);
        };

        // The failed handle stays open until there is a new one. Otherwise other processes would
        // have to repair the file before reading it, and the disk may still be full.
        let fresh = Arc::new(file.open_for_writing(progress)?);
        if let Some(kept) = &mut *self.kept_writer.lock() {
            *kept = fresh.clone();
        }
        close(failed);
        Ok(fresh)
    }

    /// The transaction must be dropped before its database.
    fn begin(&self, progress: &Progress) -> Result<(Arc<Database>, Arc<FileTransaction>)> {
        progress.begin("waiting for another writer", 0);
        let mut database = self.writer(progress)?;
        let mut begun = turn::begin_write(&database, progress);
        // A kept handle may have failed in an earlier change, so a new one gets one more try.
        if matches!(begun, Err(StoreError::Storage(_))) {
            database = self.replace_writer(database, progress)?;
            begun = turn::begin_write(&database, progress);
        }
        Ok((database, Arc::new(begun?)))
    }

    fn check_in_place(&self) -> Result<()> {
        match self.named_file() {
            Some(file) => file.check_in_place(),
            None => Ok(()),
        }
    }

    pub fn write<T, E: From<StoreError>>(
        &self,
        limits: WriteLimits,
        progress: &Progress,
        change: impl FnOnce(&mut Writer<'_>) -> Result<T, E>,
    ) -> Result<T, E> {
        self.check_in_place()?;
        let (database, transaction) = self.begin(progress)?;
        let bytes_before = self.named_file().map_or(0, NamedFile::len);

        let committed = self.commit(&transaction, limits, progress, change);
        let bytes_written = transaction.written_bytes();
        drop(transaction);
        close(database);
        let outcome = committed?;

        // The file may have gone while the change was being made.
        self.check_in_place()?;
        self.trim(bytes_before, bytes_written, progress);
        Ok(outcome)
    }

    fn commit<T, E: From<StoreError>>(
        &self,
        transaction: &Arc<FileTransaction>,
        limits: WriteLimits,
        progress: &Progress,
        change: impl FnOnce(&mut Writer<'_>) -> Result<T, E>,
    ) -> Result<T, E> {
        let catalog = self.catalog_to_change(transaction, progress)?;
        let scratch = self.scratch_folder();
        let mut writer = Writer::begin(transaction.clone(), catalog, scratch, limits, progress)?;
        let outcome = change(&mut writer)?;
        let catalog = writer.finish()?;
        transaction.commit()?;
        self.remember(catalog);
        Ok(outcome)
    }

    /// Reads the catalog that a change starts from. An old file is marked as being in today's
    /// format here, and the [`Writer`] upgrades its kinds in the same transaction.
    fn catalog_to_change(
        &self,
        transaction: &FileTransaction,
        progress: &Progress,
    ) -> Result<Catalog> {
        let path = self.path().unwrap_or(Path::new(""));
        let format = file::check_format(path, transaction.format()?)?;
        if format == 1 {
            progress.begin("upgrading the workspace", 0);
            let catalog = format_1::convert(&self.begin_read()?, transaction)?;
            catalog.save_whole(transaction)?;
            return Ok(catalog);
        }
        if format < FORMAT {
            transaction.set_format()?;
        }

        let head = CommitHead::read(transaction)?;
        if let Some(file) = self.named_file()
            && head.commit < self.newest_commit.load(Relaxed)
        {
            // Commits never go backwards, so another file has been copied over this one.
            return Err(file.displaced());
        }
        self.catalog_at(transaction, head)
    }

    pub fn compact(&self, progress: &Progress) -> Result<()> {
        let Some(file) = self.named_file() else { return Ok(()) };
        self.release_views();
        let database = file.open_for_writing(progress)?;
        progress.begin("compacting", 0);
        compact_and_close(database)
    }

    /// redb doubles a full file, and may put a few pages at its very end. Moving them reads the
    /// whole file, so it is done only after a change that wrote a good part of it.
    fn trim(&self, bytes_before: u64, bytes_written: u64, progress: &Progress) {
        let Some(file) = self.named_file() else { return };
        // The file may exceed its old size by what was written, and an eighth of that as slack.
        let bytes_needed = bytes_before + bytes_written + bytes_written / 8;
        let was_large_change = bytes_written > bytes_before / 8;
        let is_too_long = file.len() > bytes_needed.max(SMALL_FILE_BYTES);
        if was_large_change && is_too_long && !self.keeps_writer() {
            // This only saves space, and a reader in another process rules it out.
            let _ = self.compact(progress);
        }
    }
}

/// Closes the database unless it is kept or shared. A failure is not reported, because the change
/// is saved or lost by now, and a file that fails to close is repaired at its next use.
fn close(database: Arc<Database>) {
    if let Some(database) = Arc::into_inner(database) {
        let _ = guarded(|| Ok(database.close()?));
    }
}

pub fn compact_and_close(mut database: Database) -> Result<()> {
    guarded(move || match database.compact(CompactionMode::Balanced) {
        Ok(_) => Ok(database.close()?),
        Err(CompactionError::Storage(cause)) => Err(cause.into()),
        Err(_) => Err(StoreError::InUse),
    })
}
