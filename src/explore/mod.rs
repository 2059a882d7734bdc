//! The one entry for both front ends: a [`Request`] in, a [`Report`] out, and every change to a
//! [`Workspace`]. Nothing here knows ratatui or clap.
//!
//! A report is made in stages, so that the explorer can show each as it comes: [`Report::judge`]
//! needs no data, [`Workspace::prepare`] chooses a route and fixes, [`Workspace::execute`] runs it.

mod change;
mod codegen;
mod compare;
mod design;
mod fix;
mod import;
mod inspect;
mod json;
mod lesson;
mod live;
mod prose;
mod pull;
mod recipes;
mod report;
mod request;
mod route;
mod samples;
mod survey;

pub use change::SavedQuery;
pub use compare::Alternative;
pub use design::Workload;
pub use fix::{Action, Fix};
pub use import::Imported;
pub use inspect::{key_label, parse_key};
pub use lesson::{Course, Lesson};
pub use live::{Live, READ_CAP};
pub use prose::{Line, Tone, rule_lines, rules_markdown};
pub use pull::Pull;
pub use report::{Report, Verdict};
pub use request::Request;
pub use survey::Distribution;

use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::SystemTime;

use crate::exec::ExecError;
use crate::formats::FormatError;
use crate::model::Cancelled;
use crate::remote::RemoteError;
use crate::store::{Snapshot, Store, StoreError};

/// Why something could not be done. A query that Datastore would refuse is a report, not an error.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub struct Error(Box<Cause>);

#[derive(Debug, thiserror::Error)]
pub(crate) enum Cause {
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Exec(#[from] ExecError),
    #[error(transparent)]
    Format(#[from] FormatError),
    #[error(transparent)]
    Remote(#[from] RemoteError),
    #[error(transparent)]
    Io(#[from] std::io::Error),
    #[error(transparent)]
    Cancelled(#[from] Cancelled),
    #[error("{0}")]
    Request(String),
}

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

causes!(StoreError, ExecError, FormatError, RemoteError, std::io::Error, Cancelled);

impl Error {
    pub(crate) fn request(message: impl Into<String>) -> Self {
        Self(Box::new(Cause::Request(message.into())))
    }

    pub(crate) fn is_closed_pipe(&self) -> bool {
        matches!(&*self.0, Cause::Io(error) if error.kind() == std::io::ErrorKind::BrokenPipe)
    }
}

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// Entities, indexes, recipes and saved queries: one redb file, or the same in memory.
pub struct Workspace {
    store: Store,
    /// With the file's modification time when it was taken.
    view: Mutex<(Arc<Snapshot>, Option<SystemTime>)>,
}

impl Workspace {
    /// Opens a workspace file. It sees the file as it was at this moment, and after its own changes.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        Self::over(Store::open(path.as_ref())?)
    }

    pub(crate) fn is_file(path: &Path) -> bool {
        Store::is_database(path)
    }

    /// Slower than [`Self::open`], and safe on a file that has been altered.
    pub(crate) fn open_checked(path: &Path) -> Result<Self> {
        Store::check_pages(path)?;
        Self::open(path)
    }

    pub(crate) fn over(store: Store) -> Result<Self> {
        let modified = modified(&store);
        Ok(Self { view: Mutex::new((Arc::new(store.snapshot()?), modified)), store })
    }

    pub(crate) fn path(&self) -> Option<&Path> {
        self.store.path()
    }

    pub(crate) fn snapshot(&self) -> Arc<Snapshot> {
        self.view.lock().unwrap_or_else(PoisonError::into_inner).0.clone()
    }

    fn reload(&self) -> Result<()> {
        let modified = modified(&self.store);
        *self.view.lock().unwrap_or_else(PoisonError::into_inner) =
            (Arc::new(self.store.snapshot()?), modified);
        Ok(())
    }

    /// Picks up what other processes have written.
    pub(crate) fn catch_up(&self) -> Result<()> {
        let seen = self.view.lock().unwrap_or_else(PoisonError::into_inner).1;
        if seen == modified(&self.store) { Ok(()) } else { self.reload() }
    }
}

fn modified(store: &Store) -> Option<SystemTime> {
    store.path()?.metadata().ok()?.modified().ok()
}
