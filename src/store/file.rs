//! Opening and creating workspaces, and sharing them between processes.
//!
//! Every handle uses redb's multi-writer mode. A process holds a read-only handle, and opens the
//! file for writing only for the length of a change, so an open explorer never blocks a command.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use redb::{
    ConcurrencyMode, Database, DatabaseError, ReadOnlyDatabase, ReadableDatabase, StorageBackend,
};

use super::catalog::{self, FORMAT_KEY, META};
use super::shared::{self, SharedFile, wait_for_turn};
use super::{FORMAT, Result, Snapshot, StoreError, Writer};
use crate::model::{Progress, WriteLimits};

const READ_CACHE_BYTES: usize = 64 << 20;
const WRITE_CACHE_BYTES: usize = 32 << 20;

const NOT_A_WORKSPACE: &str = "this is not a dslens workspace";
const CUT_SHORT: &str = "the file is cut short";

pub struct Store(Backing);

enum Backing {
    File {
        path: PathBuf,
        reader: ReadOnlyDatabase,
    },
    /// Seen by this process alone.
    Private(Arc<Database>),
}

fn builder(cache_bytes: usize) -> redb::Builder {
    let mut builder = Database::builder();
    builder.set_concurrency_mode(ConcurrencyMode::MultiWriter).set_cache_size(cache_bytes);
    builder
}

fn initialize(database: &Database) -> Result<()> {
    let txn = database.begin_write()?;
    if txn.list_tables()?.next().is_none() {
        catalog::write(&txn, FORMAT_KEY, &FORMAT)?;
    }
    Ok(txn.commit()?)
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

impl Store {
    /// In an unnamed temporary file, which goes when the process does.
    pub fn temporary() -> Result<Self> {
        Self::on_backend(redb::backends::FileBackend::new(tempfile::tempfile()?))
    }

    pub fn in_memory() -> Result<Self> {
        Self::on_backend(redb::backends::InMemoryBackend::new())
    }

    pub fn on_backend(backend: impl StorageBackend) -> Result<Self> {
        let database =
            Database::builder().set_cache_size(READ_CACHE_BYTES).create_with_backend(backend)?;
        initialize(&database).map(|()| Self(Backing::Private(Arc::new(database))))
    }

    /// Makes an empty workspace unless the file has content. It appears whole or not at all.
    pub fn create(path: &Path) -> Result<Self> {
        let existing = std::fs::metadata(path).ok().map(|metadata| metadata.len());
        if existing.unwrap_or(0) == 0 {
            let failed = |error: std::io::Error| refuse(path, error);
            let make = |draft: &Path| std::fs::File::create_new(draft);
            let draft = tempfile::Builder::new()
                .prefix(".dslens")
                .make_in(folder_of(path), make)
                .map_err(failed)?;
            initialize(&builder(WRITE_CACHE_BYTES).create(draft.path())?)?;
            match if existing.is_some() {
                draft.persist(path)
            } else {
                draft.persist_noclobber(path)
            } {
                Err(lost) if lost.error.kind() != std::io::ErrorKind::AlreadyExists => {
                    return Err(failed(lost.error));
                }
                _ => {}
            }
        }
        Self::open(path)
    }

    /// Nothing is written to a file unless it is a whole workspace that this version can read.
    pub fn open(path: &Path) -> Result<Self> {
        if path.exists() && !path.is_file() {
            return Err(refuse(path, NOT_A_WORKSPACE));
        }
        if shared::is_cut_short(path) {
            return Err(refuse(path, CUT_SHORT));
        }
        let reader = wait_for_turn(&Progress::default(), || {
            match builder(READ_CACHE_BYTES).open_read_only(path) {
                Err(DatabaseError::RepairAborted) => repair(path).map(|()| None),
                opened => opened.map(Some).map_err(|error| explain(path, error)),
            }
        })?;
        check_format(path, &reader)?;
        Ok(Self(Backing::File { path: path.to_owned(), reader }))
    }

    /// Whether the file starts as every redb database does.
    pub fn is_database(path: &Path) -> bool {
        shared::is_database(path)
    }

    pub fn path(&self) -> Option<&Path> {
        match &self.0 {
            Backing::File { path, .. } => Some(path),
            Backing::Private(_) => None,
        }
    }

    pub fn snapshot(&self) -> Result<Snapshot> {
        match &self.0 {
            Backing::File { reader, .. } => Snapshot::new(reader.begin_read()?, None),
            Backing::Private(database) => {
                Snapshot::new(database.begin_read()?, Some(database.clone()))
            }
        }
    }

    /// Runs `change` in one transaction, which is kept only if it succeeds.
    pub fn write<T, E: From<StoreError>>(
        &self,
        limits: WriteLimits,
        progress: &Progress,
        change: impl FnOnce(&mut Writer<'_>) -> Result<T, E>,
    ) -> Result<T, E> {
        let opened;
        let (database, scratch) = match &self.0 {
            Backing::Private(database) => (&**database, std::env::temp_dir()),
            Backing::File { path, .. } => {
                progress.begin("waiting for another writer", 0);
                opened = open_for_writing(path, progress)?;
                (&opened, folder_of(path).to_owned())
            }
        };
        let txn = wait_for_turn(progress, || match database.try_begin_write() {
            Err(redb::TransactionError::WouldBlock) => Ok(None),
            begun => Ok(Some(begun?)),
        })?;
        let mut writer = Writer::new(&txn, scratch, limits, progress)?;
        let outcome = change(&mut writer)?;
        if writer.finish()? {
            txn.commit().map_err(StoreError::from)?;
        }
        Ok(outcome)
    }

    /// Checks every page of the file against its checksum, before anything trusts its content.
    pub fn check_pages(path: &Path) -> Result<()> {
        // Opening it properly explains whatever is not a whole database.
        if shared::is_database(path) && !shared::is_cut_short(path) {
            inspect(path).map(drop)
        } else {
            Ok(())
        }
    }
}

fn refuse(path: &Path, cause: impl ToString) -> StoreError {
    StoreError::Open { path: path.to_owned(), cause: cause.to_string() }
}

fn explain(path: &Path, error: DatabaseError) -> StoreError {
    match error {
        DatabaseError::Storage(redb::StorageError::Io(io)) => match io.kind() {
            ErrorKind::NotFound => {
                refuse(path, "no such workspace; `dslens import` or `dslens samples` makes one")
            }
            ErrorKind::InvalidData => refuse(path, NOT_A_WORKSPACE),
            ErrorKind::UnexpectedEof => refuse(path, CUT_SHORT),
            _ => io.downcast().unwrap_or_else(|io| refuse(path, io)),
        },
        DatabaseError::Storage(redb::StorageError::Corrupted(how)) => {
            refuse(path, format!("{CUT_SHORT} or damaged ({how})"))
        }
        other => refuse(path, other),
    }
}

fn check_format(path: &Path, reader: &ReadOnlyDatabase) -> Result<()> {
    let meta = reader.begin_read()?.open_table(META).ok();
    match meta.and_then(|meta| catalog::read(&meta, FORMAT_KEY).ok()) {
        Some(FORMAT) => Ok(()),
        Some(newer) if newer > FORMAT => Err(refuse(
            path,
            format!(
                "a newer dslens wrote this in format {newer}, and this one reads up to {FORMAT}; upgrade dslens"
            ),
        )),
        _ => Err(refuse(path, NOT_A_WORKSPACE)),
    }
}

/// The last commit, with every page checked, even of a file that was never closed.
fn inspect(path: &Path) -> Result<ReadOnlyDatabase> {
    let file = SharedFile::for_inspecting(path).map_err(|error| explain(path, error.into()))?;
    let opened = builder(WRITE_CACHE_BYTES)
        .set_check_integrity_on_open(true)
        .open_read_only_with_backend(file);
    opened.map_err(|error| explain(path, error))
}

/// A writer was killed, and only another writer can close the file. If one is at work, it will.
fn repair(path: &Path) -> Result<()> {
    check_format(path, &inspect(path)?)?;
    let impatient = Progress::default();
    impatient.cancel();
    match open_for_writing(path, &impatient) {
        Err(StoreError::Cancelled(_)) => Ok(()),
        opened => opened?.close().map_err(|error| explain(path, error)),
    }
}

fn open_for_writing(path: &Path, progress: &Progress) -> Result<Database> {
    let file = SharedFile::for_writing(path, progress).map_err(DatabaseError::from);
    file.and_then(|file| builder(WRITE_CACHE_BYTES).create_with_backend(file))
        .map_err(|error| explain(path, error))
}
