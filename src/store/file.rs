//! Opening and creating workspace files, and sharing them between processes.
//!
//! Every handle uses redb's multi-writer mode, and nothing is written to a file unless it is a whole
//! workspace that this version can read.

use std::io::ErrorKind;
use std::path::Path;

use redb::{ConcurrencyMode, Database, DatabaseError, ReadOnlyDatabase, ReadableDatabase};

use super::backend::{SharedFile, wait_for_turn};
use super::catalog::Catalog;
use super::guard::guarded;
use super::table::{self, Transaction};
use super::{FORMAT, Result, StoreError};
use crate::model::Progress;

/// For the upper pages of redb's tree: a snapshot keeps the blocks.
const READ_CACHE_BYTES: usize = 8 << 20;
pub const WRITE_CACHE_BYTES: usize = 32 << 20;
/// Up to this size, checking every page takes too little time to leave out.
const ALWAYS_CHECKED_BYTES: u64 = 16 << 20;
/// A header and 256 pages. redb doubles a full file, and fills one in order only if its pages number
/// a power of two. So a first import leaves nothing to compact.
const FIRST_BYTES: u64 = 257 * 4096;

const NOT_A_WORKSPACE: &str = "this is not a dslens workspace";

fn builder(cache_bytes: usize) -> redb::Builder {
    let mut builder = Database::builder();
    builder.set_concurrency_mode(ConcurrencyMode::MultiWriter).set_cache_size(cache_bytes);
    builder
}

pub fn initialize(database: &Database) -> Result<()> {
    if table::format_of(database)?.is_some() {
        return Ok(());
    }
    let txn = Transaction::new(database.begin_write()?);
    txn.start_afresh()?;
    Catalog::default().save(&txn, None)?;
    txn.commit()
}

pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Makes an empty workspace unless the file has content. It appears whole or not at all.
pub fn create(path: &Path) -> Result<()> {
    let existing = std::fs::metadata(path).ok().map(|metadata| metadata.len());
    if existing.unwrap_or(0) > 0 {
        return Ok(());
    }
    let make = |draft: &Path| std::fs::File::create_new(draft);
    let draft = tempfile::Builder::new().prefix(".dslens").make_in(folder_of(path), make);
    let draft = draft.map_err(|error| refuse(path, error))?;
    initialize(&builder(WRITE_CACHE_BYTES).create(draft.path())?)?;
    draft.as_file().set_len(draft.as_file().metadata()?.len().max(FIRST_BYTES))?;
    match if existing.is_some() { draft.persist(path) } else { draft.persist_noclobber(path) } {
        Err(lost) if lost.error.kind() != ErrorKind::AlreadyExists => Err(refuse(path, lost.error)),
        _ => Ok(()),
    }
}

/// Whether redb takes it for one of its files, whole or not.
pub fn is_database(path: &Path) -> bool {
    let is_other_file = || match builder(0).open_read_only(path) {
        Err(DatabaseError::Storage(redb::StorageError::Io(io))) => {
            Ok(io.kind() != ErrorKind::UnexpectedEof)
        }
        _ => Ok(false),
    };
    path.is_file() && !guarded(is_other_file).unwrap_or(false)
}

/// `thorough` checks every page against redb's checksums, however large the file.
pub fn open_for_reading(path: &Path, thorough: bool) -> Result<ReadOnlyDatabase> {
    if path.exists() && !path.is_file() {
        return Err(refuse(path, NOT_A_WORKSPACE));
    }
    let thorough = thorough || path.metadata().is_ok_and(|it| it.len() <= ALWAYS_CHECKED_BYTES);
    let reader = wait_for_turn(&Progress::default(), || {
        let mut builder = builder(READ_CACHE_BYTES);
        builder.set_check_integrity_on_open(thorough);
        match guarded(|| Ok(builder.open_read_only(path)))? {
            Err(DatabaseError::RepairAborted) => repair(path).map(|()| None),
            opened => opened.map(Some).map_err(|error| explain(path, error)),
        }
    })?;
    match check_format(path, &reader)? {
        // It has no checksums of its own.
        1 if !thorough => open_for_reading(path, true),
        _ => Ok(reader),
    }
}

pub fn open_for_writing(path: &Path, progress: &Progress) -> Result<Database> {
    open_through(path, SharedFile::open(path, progress))
}

fn open_through(path: &Path, file: std::io::Result<SharedFile>) -> Result<Database> {
    let file = file.map_err(|error| explain(path, error.into()))?;
    guarded(|| {
        builder(WRITE_CACHE_BYTES).create_with_backend(file).map_err(|error| explain(path, error))
    })
}

/// A writer was killed, and only another writer can close the file. If one is at work, it will.
fn repair(path: &Path) -> Result<()> {
    let impatient = Progress::default();
    impatient.cancel();
    let attempt = || {
        let rehearsal =
            open_through(path, SharedFile::open(path, &impatient).map(SharedFile::untouched))?;
        check_format(path, &rehearsal)?;
        drop(rehearsal);
        open_for_writing(path, &impatient)?.close().map_err(|error| explain(path, error))
    };
    match guarded(attempt) {
        Err(StoreError::Cancelled(_)) => Ok(()),
        outcome => outcome,
    }
}

fn refuse(path: &Path, cause: impl ToString) -> StoreError {
    StoreError::Open { path: path.to_owned(), cause: cause.to_string() }
}

fn explain(path: &Path, error: DatabaseError) -> StoreError {
    let broken = |how| StoreError::Broken { path: path.to_owned(), how };
    match error {
        DatabaseError::Storage(redb::StorageError::Io(io)) => match io.kind() {
            ErrorKind::NotFound => {
                refuse(path, "no such workspace; `dslens import` or `dslens samples` makes one")
            }
            ErrorKind::InvalidData => refuse(path, NOT_A_WORKSPACE),
            ErrorKind::UnexpectedEof => broken("it ends too soon".to_owned()),
            _ => io.downcast().unwrap_or_else(|io| refuse(path, io)),
        },
        DatabaseError::Storage(redb::StorageError::Corrupted(how)) => broken(how),
        other => refuse(path, other),
    }
}

fn check_format(path: &Path, reader: &dyn ReadableDatabase) -> Result<u32> {
    match table::format_of(reader)? {
        Some(known @ 1..=FORMAT) => Ok(known),
        Some(newer) if newer > FORMAT => Err(refuse(
            path,
            format!(
                "a newer dslens wrote this in format {newer}, and this one reads up to {FORMAT}; upgrade dslens"
            ),
        )),
        _ => Err(refuse(path, NOT_A_WORKSPACE)),
    }
}
