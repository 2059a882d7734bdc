//! Entities, index rows and statistics, in one redb file or in memory. It plans and runs no query.
//!
//! Entities, declared indexes, recipes and notes are the user's data, under [`FORMAT`]. Index rows
//! and statistics are a cache that [`Writer::rebuild`] makes again. Derived values are not stored
//! at all: they exist as index rows, and are computed from the entity when they are shown.

mod apply;
mod backend;
mod block;
mod catalog;
mod cursor;
mod definitions;
mod disk;
mod entries;
mod file;
mod format_1;
mod guard;
mod handle;
mod indexer;
mod kind;
mod memory;
mod metadata;
mod mutation;
mod rebuild;
mod record;
mod rows;
mod runs;
mod sequences;
mod snapshot;
mod sorter;
mod table;
#[cfg(test)]
mod tests;
mod writer;

pub use block::{Tails, compare, tail};
pub use cursor::{Cursor, Descending, RowCursor};
pub use guard::hush_caught_panics;
pub use handle::Store;
pub use kind::Kind;
pub use mutation::Precondition;
pub use snapshot::{EntityReader, Snapshot, Staleness};
pub use writer::Writer;

use std::path::PathBuf;

use crate::model::{Cancelled, Invalid, Key, LimitError, Stamp};

/// The version of the user's data. See `docs/storage.md` before changing it.
pub const FORMAT: u32 = 3;

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error("{}: {cause}", .path.display())]
    Open { path: PathBuf, cause: String },
    #[error("another process is writing to this workspace; try again when it has finished")]
    Busy,
    #[error("another process is reading or serving this workspace; try again when it has finished")]
    InUse,
    #[error("the workspace has changed since this was read; run it again")]
    Outdated,
    #[error(
        "the workspace is damaged ({0}); `dslens verify` finds what is, and with `--rebuild` it repairs indexes"
    )]
    Damaged(&'static str),
    #[error(
        "{}: the file is cut short or damaged ({how}), beyond what `dslens verify --rebuild` repairs; restore a copy, or import its sources again",
        .path.display()
    )]
    Broken { path: PathBuf, how: String },
    #[error("{key} cannot be saved: {cause}")]
    Invalid { key: Key, cause: Invalid },
    #[error("{key} {}", match (.needed, .found) {
        (Precondition::Absent, _) => "exists already",
        (_, None) => "does not exist",
        (_, Some(_)) => "has changed since it was read",
    })]
    Unmet { key: Key, needed: Precondition, found: Option<Stamp> },
    #[error("{key} cannot be saved: {cause}")]
    Limit { key: Key, cause: LimitError },
    #[error("{key} cannot be saved: {cause}")]
    Entity { key: Key, cause: String },
    #[error("{0} appears twice")]
    DuplicateKey(Key),
    #[error("recipe {name}: {cause}")]
    Recipe { name: String, cause: String },
    #[error(transparent)]
    Cancelled(#[from] Cancelled),
    #[error("storage failed, and nothing was changed: {0}")]
    Storage(redb::Error),
    #[error("saving failed, so the workspace has either none of this change or all of it: {0}")]
    Commit(#[from] redb::CommitError),
}

type Result<T, E = StoreError> = std::result::Result<T, E>;

impl StoreError {
    fn of(error: redb::Error) -> Self {
        match error {
            redb::Error::Io(io) if io.kind() == std::io::ErrorKind::UnexpectedEof => {
                Self::Damaged("the file is cut short")
            }
            redb::Error::Corrupted(_)
            | redb::Error::TableDoesNotExist(_)
            | redb::Error::TableIsMultimap(_)
            | redb::Error::TableTypeMismatch { .. }
            | redb::Error::TypeDefinitionChanged { .. } => Self::Damaged("a page is unreadable"),
            other => Self::Storage(other),
        }
    }
}

macro_rules! storage_errors {
    ($($error:ty),*) => {$(
        impl From<$error> for StoreError {
            fn from(error: $error) -> Self {
                Self::of(error.into())
            }
        }
    )*};
}

storage_errors!(
    std::io::Error,
    redb::DatabaseError,
    redb::StorageError,
    redb::TableError,
    redb::TransactionError
);
