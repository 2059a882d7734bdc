//! The one error that the layers from the workspace up return.

use std::fmt;
use std::path::PathBuf;

use crate::formats::FormatError;
use crate::model::text::{joined, printable};
use crate::model::{Cancelled, Key};
use crate::query::SyntaxError;
use crate::remote::RemoteError;
use crate::store::StoreError;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why something could not be done. A query that Datastore would refuse is a report, not an error.
#[derive(Debug)]
pub struct Error(Box<Cause>);

/// What sort of thing went wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The arguments make no sense, alone or together.
    Usage,
    /// A file or some text cannot be read as what it should be.
    Input,
    /// There is no such entity, kind, rule or lesson.
    NotFound,
    /// The entity or kind is there already.
    AlreadyExists,
    /// An entity would pass one of Datastore's limits.
    Limit,
    /// Another process is writing to the workspace. Trying again may succeed.
    Busy,
    /// The workspace cannot be opened, is damaged, or cannot be written.
    Storage,
    /// Datastore cannot be reached, or refused.
    Remote,
    /// The operating system reported a failure.
    Io,
    /// The user stopped it.
    Cancelled,
}

#[derive(Debug, thiserror::Error)]
pub enum Cause {
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Format(#[from] FormatError),
    #[error(transparent)]
    Syntax(#[from] SyntaxError),
    #[error(transparent)]
    Remote(#[from] RemoteError),
    #[error(transparent)]
    Io(#[from] std::io::Error),
    #[error(transparent)]
    Cancelled(#[from] Cancelled),
    #[error("there is no {0}")]
    NoEntity(Key),
    #[error(
        "{file} has the kind {kind} already; leave out the data files to use it as it is, or add to it with `dslens import`"
    )]
    KindExists { file: PathBuf, kind: String },
    #[error("this server does not list its kinds; name those to sample with --kind")]
    KindsNotListed,
    #[error("there is no data to run this on")]
    NoData,
    #[error("the query gives no rows to count: {0}")]
    NoRows(String),
    #[error("found no index set that serves {0}")]
    Unserved(String),
    #[error(
        "a design is priced on data, and there are no entities of the kind {0}; `dslens pull` copies a sample from Datastore, and `dslens advise` chooses indexes without data"
    )]
    NoSample(String),
    #[error("a design takes 1 to {limit} shapes, and this workload has {shapes}")]
    ShapeCount { shapes: usize, limit: usize },
    /// A front end's own complaint.
    #[error("{1}")]
    Worded(ErrorKind, String),
}

impl Error {
    /// For a caller to match on.
    pub fn kind(&self) -> ErrorKind {
        match &*self.0 {
            Cause::Cancelled(_)
            | Cause::Store(StoreError::Cancelled(_))
            | Cause::Remote(RemoteError::Cancelled(_)) => ErrorKind::Cancelled,
            Cause::Store(StoreError::Busy | StoreError::InUse | StoreError::Outdated) => {
                ErrorKind::Busy
            }
            Cause::Store(StoreError::Unmet { found: None, .. }) => ErrorKind::NotFound,
            Cause::Store(StoreError::Unmet { .. }) => ErrorKind::AlreadyExists,
            Cause::Store(StoreError::Limit { .. })
            | Cause::Unserved(_)
            | Cause::ShapeCount { .. } => ErrorKind::Limit,
            Cause::Store(
                StoreError::Entity { .. }
                | StoreError::Invalid { .. }
                | StoreError::DuplicateKey(_)
                | StoreError::Recipe { .. },
            )
            | Cause::Format(_)
            | Cause::Syntax(_) => ErrorKind::Input,
            Cause::Store(_) => ErrorKind::Storage,
            Cause::Remote(_) | Cause::KindsNotListed => ErrorKind::Remote,
            Cause::Io(_) => ErrorKind::Io,
            Cause::NoEntity(_) | Cause::NoData | Cause::NoRows(_) | Cause::NoSample(_) => {
                ErrorKind::NotFound
            }
            Cause::KindExists { .. } => ErrorKind::AlreadyExists,
            Cause::Worded(kind, _) => *kind,
        }
    }

    pub(crate) fn cause(&self) -> &Cause {
        &self.0
    }
}

impl ErrorKind {
    /// For the front ends. The layers below them add a [`Cause`].
    pub(crate) fn because(self, message: impl Into<String>) -> Error {
        Cause::Worded(self, message.into()).into()
    }
}

/// Messages quote users' text, so control characters are spelt out.
impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&joined(self.0.to_string().lines().map(printable), "\n"))
    }
}

impl std::error::Error for Error {}

macro_rules! causes {
    ($($cause:ty),*) => {$(
        #[doc(hidden)]
        impl From<$cause> for Error {
            fn from(cause: $cause) -> Self {
                Self(Box::new(cause.into()))
            }
        }
    )*};
}

causes!(Cause, StoreError, FormatError, SyntaxError, RemoteError, std::io::Error, Cancelled);
