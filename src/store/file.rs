//! Opening and creating workspace files.
//!
//! Every handle uses redb's multi-writer mode, so that processes can share a file. Nothing is
//! written to a file unless it is a whole workspace that this version can read.

use std::fs::File;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use redb::backends::FileBackend;
use redb::{ConcurrencyMode, Database, DatabaseError, ReadOnlyDatabase, StorageError};

use super::catalog::Catalog;
use super::guard::guarded;
use super::overlay::OverlaidFile;
use super::table::{self, FileTransaction};
use super::turn::{self, PendingOpen};
use super::{FORMAT, Result, StoreError};
use crate::model::Progress;

/// This is only for the upper pages of redb's tree, since a snapshot keeps the blocks itself.
const READ_CACHE_BYTES: usize = 8 << 20;
const WRITE_CACHE_BYTES: usize = 32 << 20;
/// Up to this size, checking every page takes too little time to leave out.
const ALWAYS_CHECKED_BYTES: u64 = 16 << 20;
/// A new file has a header and 256 pages. redb doubles a full file, and fills one in order only if
/// its pages number a power of two. So a first import leaves nothing to compact.
const NEW_FILE_BYTES: u64 = 257 * 4096;
/// How often a reader that is waiting to repair a file looks whether another process has done so.
const REPAIR_POLL_INTERVAL: Duration = Duration::from_secs(1);

const NOT_A_WORKSPACE: &str = "this is not a dslens workspace";

/// Whether to check every page against redb's checksums when a file is opened.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum PageCheck {
    Always,
    IfSmall,
}

/// A workspace file that this process has opened by its path.
pub struct NamedFile {
    /// The path as the user gave it, for messages.
    pub path: PathBuf,
    /// The same path, whatever becomes of the working folder.
    absolute: PathBuf,
    identity: same_file::Handle,
}

impl NamedFile {
    pub fn open(path: &Path, check: PageCheck) -> Result<(Self, ReadOnlyDatabase)> {
        if path.exists() && !path.is_file() {
            return Err(refuse(path, NOT_A_WORKSPACE));
        }
        let explain_io = |error: std::io::Error| explain(path, error.into());
        let file = Self {
            path: path.to_owned(),
            identity: same_file::Handle::from_path(path).map_err(explain_io)?,
            absolute: std::path::absolute(path).map_err(explain_io)?,
        };

        let is_checked = check == PageCheck::Always || file.len() <= ALWAYS_CHECKED_BYTES;
        let mut builder = read_builder();
        builder.set_check_integrity_on_open(is_checked);
        let reader = file.open_for_reading(&builder)?;

        let format = check_format(path, table::format_of(&reader)?)?;
        if format == 1 && !is_checked {
            // Format 1 has no checksums of its own.
            return Self::open(path, PageCheck::Always);
        }
        Ok((file, reader))
    }

    pub fn len(&self) -> u64 {
        self.identity.as_file().metadata().map_or(0, |metadata| metadata.len())
    }

    pub fn folder(&self) -> &Path {
        folder_of(&self.absolute)
    }

    pub fn displaced(&self) -> StoreError {
        StoreError::Displaced { path: self.path.clone() }
    }

    /// Fails unless the path still leads to the file that was opened.
    pub fn check_in_place(&self) -> Result<()> {
        // Opening something else that has taken the path, such as a pipe, could block.
        if !self.absolute.is_file()
            || same_file::Handle::from_path(&self.absolute)? != self.identity
        {
            return Err(self.displaced());
        }
        Ok(())
    }

    pub fn open_for_writing(&self, progress: &Progress) -> Result<Database> {
        self.check_in_place()?;
        self.start_opening_for_writing()?.wait(progress)
    }

    fn start_opening_for_writing(&self) -> Result<PendingOpen> {
        let path = self.path.clone();
        let absolute = self.absolute.clone();
        PendingOpen::start(write_builder, move |builder| {
            builder.open(&absolute).map_err(|error| explain(&path, error))
        })
    }

    /// A file whose writer was killed cannot be read until another writer has opened and closed it.
    /// So this repairs such a file first.
    fn open_for_reading(&self, builder: &redb::Builder) -> Result<ReadOnlyDatabase> {
        if let Some(reader) = self.open_unless_abandoned(builder)? {
            return Ok(reader);
        }

        // The repair is tried without writing first, so that a file which this version cannot read
        // is left as it is.
        if self.rehearse_repair().is_err() {
            // A rehearsal takes no locks, so another process's repair may have misled it.
            if let Some(reader) = self.open_unless_abandoned(builder)? {
                return Ok(reader);
            }
            self.rehearse_repair()?;
        }
        self.repair(builder)
    }

    /// Gives `None` if the file needs a repair.
    fn open_unless_abandoned(&self, builder: &redb::Builder) -> Result<Option<ReadOnlyDatabase>> {
        match guarded(|| Ok(builder.open_read_only(&self.absolute)))? {
            Ok(reader) => Ok(Some(reader)),
            Err(DatabaseError::RepairAborted) => Ok(None),
            Err(error) => Err(explain(&self.path, error)),
        }
    }

    /// Fails unless a repair would give a workspace that this version can read. It changes no byte.
    fn rehearse_repair(&self) -> Result<()> {
        let overlay = OverlaidFile::open(&self.absolute)?;
        let format = guarded(|| {
            let mut builder = Database::builder();
            let opened = builder.set_cache_size(READ_CACHE_BYTES).create_with_backend(overlay);
            table::format_of(&opened.map_err(|error| explain(&self.path, error))?)
        })?;
        check_format(&self.path, format)?;
        Ok(())
    }

    fn repair(&self, builder: &redb::Builder) -> Result<ReadOnlyDatabase> {
        let repair = self.start_opening_for_writing()?;
        let started = Instant::now();
        loop {
            if let Some(repaired) = repair.poll(REPAIR_POLL_INTERVAL)? {
                guarded(|| repaired.close().map_err(|error| explain(&self.path, error)))?;
                return self.open_unless_abandoned(builder)?.ok_or(StoreError::Busy);
            }
            if repair.is_repairing() {
                continue;
            }
            // Another process has the turn. Once it has repaired the file, there is no need to wait
            // for the rest of its change.
            if let Some(reader) = self.open_unless_abandoned(builder)? {
                return Ok(reader);
            }
            turn::check_wait(started, &Progress::default())?;
        }
    }
}

/// A private workspace in a temporary file, which goes when the process does.
pub struct UnnamedFile(File);

impl UnnamedFile {
    /// The reader is a handle apart from any writer, so that it outlives a write that fails.
    pub fn create() -> Result<(Self, ReadOnlyDatabase)> {
        let named = tempfile::NamedTempFile::new()?;
        let for_reading = FileBackend::new(named.reopen()?);
        let file = Self(named.into_file());

        initialize(&file.open_for_writing()?)?;
        let reader = read_builder().open_read_only_with_backend(for_reading)?;
        Ok((file, reader))
    }

    /// The last handle that this gave must have been closed, since they share their locks.
    pub fn open_for_writing(&self) -> Result<Database> {
        let backend = FileBackend::new(self.0.try_clone()?);
        guarded(|| Ok(write_builder().create_with_backend(backend)?))
    }
}

fn shared_builder(cache_bytes: usize) -> redb::Builder {
    let mut builder = Database::builder();
    builder.set_concurrency_mode(ConcurrencyMode::MultiWriter).set_cache_size(cache_bytes);
    builder
}

fn read_builder() -> redb::Builder {
    shared_builder(READ_CACHE_BYTES)
}

fn write_builder() -> redb::Builder {
    shared_builder(WRITE_CACHE_BYTES)
}

/// Makes a new database an empty workspace. One that is a workspace already is left alone.
pub fn initialize(database: &Database) -> Result<()> {
    if table::format_of(database)?.is_some() {
        return Ok(());
    }
    let transaction = FileTransaction::new(database.begin_write()?);
    transaction.start_afresh()?;
    Catalog::default().save_whole(&transaction)?;
    transaction.commit()
}

pub fn folder_of(path: &Path) -> &Path {
    match path.parent() {
        Some(folder) if !folder.as_os_str().is_empty() => folder,
        _ => Path::new("."),
    }
}

/// Makes a database with no tables, in a file that must exist and be empty.
pub fn start_database_in(path: &Path) -> Result<Database> {
    let len = path.metadata().map_err(|error| refuse(path, error))?.len();
    if len > 0 {
        return Err(refuse(path, "the file is not empty"));
    }
    write_builder().create(path).map_err(|error| explain(path, error))
}

/// Makes an empty workspace unless the file has content. It appears whole or not at all.
pub fn create(path: &Path) -> Result<()> {
    let existing = path.metadata().ok();
    if existing.as_ref().is_some_and(|metadata| metadata.len() > 0) {
        return Ok(());
    }

    // Making the file by hand gives it the usual permissions, not those of a temporary file.
    let draft = tempfile::Builder::new()
        .prefix(".dslens")
        .make_in(folder_of(path), |name| File::create_new(name))
        .map_err(|error| refuse(path, error))?;
    initialize(&start_database_in(draft.path())?)?;
    let len = draft.as_file().metadata()?.len();
    draft.as_file().set_len(len.max(NEW_FILE_BYTES))?;

    // Only an empty file that was there at the start may be replaced.
    let renamed =
        if existing.is_some() { draft.persist(path) } else { draft.persist_noclobber(path) };
    match renamed {
        Ok(_) => Ok(()),
        // Another process made it first, which is just as good.
        Err(failure) if failure.error.kind() == ErrorKind::AlreadyExists => Ok(()),
        Err(failure) => Err(refuse(path, failure.error)),
    }
}

/// Whether redb takes it for one of its files, whole or not.
pub fn is_database(path: &Path) -> bool {
    if !path.is_file() {
        return false;
    }
    match guarded(|| Ok(shared_builder(0).open_read_only(path))) {
        // Of the I/O errors, only an early end shows one of redb's files, which was cut short.
        Ok(Err(DatabaseError::Storage(StorageError::Io(io)))) => {
            io.kind() == ErrorKind::UnexpectedEof
        }
        _ => true,
    }
}

/// Fails unless this version can read the format.
pub fn check_format(path: &Path, format: Option<u32>) -> Result<u32> {
    match format {
        Some(known @ 1..=FORMAT) => Ok(known),
        Some(newer) if newer > FORMAT => {
            let cause = format!(
                "a newer dslens wrote this in format {newer}, and this one reads up to {FORMAT}; upgrade dslens"
            );
            Err(refuse(path, cause))
        }
        _ => Err(refuse(path, NOT_A_WORKSPACE)),
    }
}

fn refuse(path: &Path, cause: impl ToString) -> StoreError {
    StoreError::Open { path: path.to_owned(), cause: cause.to_string() }
}

/// Words redb's reason for not opening a file.
fn explain(path: &Path, error: DatabaseError) -> StoreError {
    match error {
        DatabaseError::Storage(StorageError::Io(io)) => match io.kind() {
            ErrorKind::NotFound => {
                refuse(path, "no such workspace; `dslens import` or `dslens samples` makes one")
            }
            ErrorKind::InvalidData => refuse(path, NOT_A_WORKSPACE),
            ErrorKind::UnexpectedEof => {
                StoreError::Broken { path: path.to_owned(), how: "it ends too soon".to_owned() }
            }
            _ => refuse(path, io),
        },
        DatabaseError::Storage(StorageError::Corrupted(how)) => {
            StoreError::Broken { path: path.to_owned(), how }
        }
        other => refuse(path, other),
    }
}
