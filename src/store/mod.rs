//! The workspace: one redb file of entities, index rows and statistics. It plans and runs no query.
//!
//! Entities, declared indexes, recipes and notes are the user's data, under [`FORMAT`]. Index rows
//! and statistics are a cache that [`Writer::rebuild`] makes again. Derived values are not stored
//! at all: they exist as index rows, and are computed from the entity when they are shown.
//! Every change is one redb transaction.

mod block;
mod catalog;
mod cursor;
mod definitions;
mod file;
mod indexer;
mod record;
mod rows;
mod runs;
mod shared;
mod snapshot;
mod sorter;
#[cfg(test)]
mod tests;
mod writer;

pub use block::{Tails, tail};
pub use catalog::Kind;
pub use cursor::{Cursor, Descending, RowCursor};
pub use file::Store;
pub use snapshot::{EntityReader, Snapshot, Staleness};
pub use writer::Writer;

use std::path::PathBuf;

use crate::model::{Cancelled, Key, LimitError};

/// The version of the user's data. See `docs/storage.md` before changing it.
pub const FORMAT: u32 = 1;

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error("{}: {cause}", .path.display())]
    Open { path: PathBuf, cause: String },
    #[error("another process is writing to this workspace; try again when it has finished")]
    Busy,
    #[error("the workspace is damaged ({0}); `dslens verify --rebuild` repairs its indexes")]
    Damaged(&'static str),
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

macro_rules! storage_errors {
    ($($error:ty),*) => {$(
        impl From<$error> for StoreError {
            fn from(error: $error) -> Self {
                Self::Storage(error.into())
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
