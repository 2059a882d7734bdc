//! Opening and creating workspaces, and sharing them between processes.
//!
//! Every handle uses redb's multi-writer mode. A process holds a read-only handle, and opens the
//! file for writing only for the length of a change, so an open explorer never blocks a command.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use redb::{
    ConcurrencyMode, Database, DatabaseError, ReadOnlyDatabase, ReadableDatabase, StorageBackend,
};

use super::catalog::{self, FORMAT_KEY, META};
use super::{FORMAT, Result, Snapshot, StoreError, Writer};
use crate::model::{Progress, WriteLimits};

const READ_CACHE_BYTES: usize = 192 << 20;
const WRITE_CACHE_BYTES: usize = 32 << 20;
const WAIT_FOR_WRITER: Duration = Duration::from_secs(5);

pub struct Store(Backing);

enum Backing {
    File {
        path: PathBuf,
        reader: ReadOnlyDatabase,
    },
    /// Seen by this process alone.
    Private(Database),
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
        initialize(&database).map(|()| Self(Backing::Private(database)))
    }

    /// Makes an empty workspace unless the file has content. It appears whole or not at all.
    pub fn create(path: &Path) -> Result<Self> {
        let existing = std::fs::metadata(path).ok().map(|metadata| metadata.len());
        if existing.unwrap_or(0) == 0 {
            let failed = |error: std::io::Error| StoreError::Open {
                path: path.to_owned(),
                cause: error.to_string(),
            };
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

    pub fn open(path: &Path) -> Result<Self> {
        let refuse = |cause: String| StoreError::Open { path: path.to_owned(), cause };
        let explain = |error: DatabaseError| match error {
            DatabaseError::Storage(redb::StorageError::Io(io)) => match io.kind() {
                std::io::ErrorKind::NotFound => refuse(
                    "no such workspace; `dslens import` or `dslens samples` makes one".into(),
                ),
                std::io::ErrorKind::InvalidData => refuse("this is not a dslens workspace".into()),
                std::io::ErrorKind::UnexpectedEof => refuse("the file is cut short".into()),
                _ => refuse(io.to_string()),
            },
            DatabaseError::Storage(redb::StorageError::Corrupted(how)) => {
                refuse(format!("the file is cut short or damaged ({how})"))
            }
            other => refuse(other.to_string()),
        };
        let reader = match builder(READ_CACHE_BYTES).open_read_only(path) {
            // A writer was killed, and only another writer can roll the file back.
            Err(DatabaseError::RepairAborted) => builder(WRITE_CACHE_BYTES)
                .open(path)
                .and_then(Database::close)
                .and_then(|()| builder(READ_CACHE_BYTES).open_read_only(path)),
            opened => opened,
        }
        .map_err(explain)?;
        let meta = reader.begin_read()?.open_table(META).ok();
        match meta.and_then(|meta| catalog::read(&meta, FORMAT_KEY).ok()) {
            Some(FORMAT) => Ok(Self(Backing::File { path: path.to_owned(), reader })),
            Some(newer) if newer > FORMAT => Err(refuse(format!(
                "a newer dslens wrote this in format {newer}, and this one reads up to {FORMAT}; upgrade dslens"
            ))),
            _ => Err(refuse("this is not a dslens workspace".into())),
        }
    }

    /// Whether the file starts as every redb database does.
    pub fn is_database(path: &Path) -> bool {
        let mut magic = [0; 5];
        let read = |mut file: std::fs::File| std::io::Read::read_exact(&mut file, &mut magic);
        path.is_file() && std::fs::File::open(path).and_then(read).is_ok() && magic == *b"redb\x1a"
    }

    pub fn path(&self) -> Option<&Path> {
        match &self.0 {
            Backing::File { path, .. } => Some(path),
            Backing::Private(_) => None,
        }
    }

    pub fn snapshot(&self) -> Result<Snapshot> {
        Snapshot::new(match &self.0 {
            Backing::File { reader, .. } => reader.begin_read()?,
            Backing::Private(database) => database.begin_read()?,
        })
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
            Backing::Private(database) => (database, std::env::temp_dir()),
            Backing::File { path, .. } => {
                opened = Self::open_for_writing(path, progress)?;
                (&opened, folder_of(path).to_owned())
            }
        };
        let txn = wait_for_turn(database, progress)?;
        let mut writer = Writer::new(&txn, scratch, limits, progress)?;
        let outcome = change(&mut writer)?;
        if writer.finish()? {
            txn.commit().map_err(StoreError::from)?;
        }
        Ok(outcome)
    }

    fn open_for_writing(path: &Path, progress: &Progress) -> Result<Database> {
        progress.begin("waiting for another writer", 0);
        let refuse = |error: DatabaseError| StoreError::Open {
            path: path.to_owned(),
            cause: error.to_string(),
        };
        builder(WRITE_CACHE_BYTES).open(path).map_err(refuse)
    }

    /// Checks every page of the file against its checksum, before anything trusts its content.
    pub fn check_pages(path: &Path) -> Result<()> {
        match builder(WRITE_CACHE_BYTES).set_check_integrity_on_open(true).open_read_only(path) {
            Err(DatabaseError::Storage(redb::StorageError::Corrupted(how))) => {
                Err(StoreError::Open {
                    path: path.to_owned(),
                    cause: format!("the file is cut short or damaged ({how})"),
                })
            }
            // Opening it properly explains or repairs anything else.
            _ => Ok(()),
        }
    }
}

fn wait_for_turn(database: &Database, progress: &Progress) -> Result<redb::WriteTransaction> {
    let started = Instant::now();
    loop {
        match database.try_begin_write() {
            Err(redb::TransactionError::WouldBlock) if started.elapsed() > WAIT_FOR_WRITER => {
                return Err(StoreError::Busy);
            }
            Err(redb::TransactionError::WouldBlock) => {
                std::thread::sleep(Duration::from_millis(20))
            }
            begun => return Ok(begun?),
        }
        progress.check()?;
    }
}
