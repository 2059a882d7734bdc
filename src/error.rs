//! The one error that the layers from the workspace up return.

use std::fmt;
use std::path::PathBuf;

use crate::formats::FormatError;
use crate::formats::config::CONFIG_FILE;
use crate::formats::output::{OutputError, RefusedFiles};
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
    /// The entity, kind or file is there already.
    AlreadyExists,
    /// Going ahead would destroy something that was saved or edited meanwhile.
    Conflict,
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
    #[error("{0}{advice}", advice = force_advice(.0))]
    RefusedFiles(RefusedFiles),
    #[error("{0} has been changed since, so this cannot be taken back")]
    ChangedSince(String),
    #[error("{0} was changed elsewhere while you were editing it, so nothing was saved")]
    ChangedMeanwhile(String),
    #[error(
        "{0} was edited after this file was last imported, so nothing was imported; --force puts the file's version in its place"
    )]
    EditedSinceImport(Key),
    #[error("to serve a workspace, write --db {}", .0.display())]
    WorkspaceAsData(PathBuf),
    #[error("this server does not list its kinds; name those to sample with --kind")]
    KindsNotListed,
    #[error("this workspace has no recipe called {0}")]
    NoRecipe(String),
    #[error(
        "there are {} index files here; choose one with --indexes or in dslens.toml, or name one application's folder:\n  {}",
        .0.len(),
        joined(.0.iter().map(|file| file.display()), "\n  ")
    )]
    SeveralIndexFiles(Vec<PathBuf>),
    #[error("{CONFIG_FILE} states these shares for {kind}, {shares}: {why}")]
    Shares { kind: String, shares: String, why: &'static str },
    #[error("{0} has no data. Its rows here are made up, so they cannot be exported or edited")]
    MadeUpRows(String),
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
    #[error(
        "a design takes 1 to {limit} shapes, and this workload has {shapes}; write the page to design in a .gql file, and name that beside the application's folder"
    )]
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
            | Cause::Shares { .. }
            | Cause::Syntax(_) => ErrorKind::Input,
            Cause::Store(_) => ErrorKind::Storage,
            Cause::Remote(_) | Cause::KindsNotListed => ErrorKind::Remote,
            Cause::Io(_) => ErrorKind::Io,
            Cause::NoEntity(_) | Cause::NoData | Cause::NoRows(_) | Cause::NoSample(_) => {
                ErrorKind::NotFound
            }
            Cause::RefusedFiles(_) => ErrorKind::AlreadyExists,
            Cause::ChangedSince(_) | Cause::ChangedMeanwhile(_) | Cause::EditedSinceImport(_) => {
                ErrorKind::Conflict
            }
            Cause::WorkspaceAsData(_) | Cause::SeveralIndexFiles(_) => ErrorKind::Usage,
            Cause::NoRecipe(_) | Cause::MadeUpRows(_) => ErrorKind::NotFound,
            Cause::Worded(kind, _) => *kind,
        }
    }

    pub(crate) fn cause(&self) -> &Cause {
        &self.0
    }

    /// Whether one entity is at fault, so that its place in a file is worth giving.
    pub(crate) fn is_about_an_entity(&self) -> bool {
        matches!(
            self.cause(),
            Cause::Store(
                StoreError::Limit { .. } | StoreError::Entity { .. } | StoreError::Invalid { .. }
            ) | Cause::EditedSinceImport(_)
        )
    }
}

fn force_advice(refused: &RefusedFiles) -> &'static str {
    if refused.can_be_forced() { "; name another place, or pass --force to replace" } else { "" }
}

#[doc(hidden)]
impl From<OutputError> for Error {
    fn from(error: OutputError) -> Self {
        match error {
            OutputError::Refused(refused) => Cause::RefusedFiles(refused).into(),
            OutputError::Failed(fault) => fault.into(),
        }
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
