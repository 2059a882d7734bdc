//! What can go wrong in a store, and which of redb's errors mean that the file is damaged.

use std::path::PathBuf;

use super::Precondition;
use crate::model::{Cancelled, Invalid, Key, LimitError, Stamp};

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
    /// The path no longer leads to the file that this process opened.
    #[error(
        "{} was deleted, moved or replaced after this process opened it, so the change is not saved there; put the file back, or start again",
        .path.display()
    )]
    Displaced { path: PathBuf },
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
    #[error("{key} {}", why_unmet(.needed, .found))]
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

pub const UNREADABLE_CATALOG: StoreError = StoreError::Damaged("its catalog is unreadable");
pub const UNREADABLE_PAGE: StoreError = StoreError::Damaged("a page is unreadable");
pub const UNREADABLE_ROW: StoreError = StoreError::Damaged("an index row is unreadable");

fn why_unmet(needed: &Precondition, found: &Option<Stamp>) -> &'static str {
    match (needed, found) {
        (Precondition::Absent, _) => "exists already",
        (_, None) => "does not exist",
        (_, Some(_)) => "has changed since it was read",
    }
}

impl StoreError {
    /// Tells a damaged file from a failure of the disk.
    fn from_redb(error: redb::Error) -> Self {
        match error {
            redb::Error::Io(io) if io.kind() == std::io::ErrorKind::UnexpectedEof => {
                Self::Damaged("the file is cut short")
            }
            redb::Error::Corrupted(_)
            | redb::Error::TableDoesNotExist(_)
            | redb::Error::TableIsMultimap(_)
            | redb::Error::TableTypeMismatch { .. }
            | redb::Error::TypeDefinitionChanged { .. } => UNREADABLE_PAGE,
            other => Self::Storage(other),
        }
    }
}

macro_rules! storage_errors {
    ($($error:ty),*) => {$(
        impl From<$error> for StoreError {
            fn from(error: $error) -> Self {
                Self::from_redb(error.into())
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
