//! Opening a workspace, what is in it, and every change to it. Nothing here knows reports.

mod change;
mod codegen;
mod contents;
mod entity;
mod explosion;
mod export;
mod import;
mod pins;
mod price;
mod pull;
mod recipes;
mod samples;
mod survey;

pub use change::{Applied, Change, SavedQuery, Saving};
pub use contents::Contents;
pub use entity::{IndexRows, Inspection, RowChange, with_derived};
pub use explosion::Explosion;
pub use import::Imported;
pub use pins::pins_for;
pub use price::RecipePrice;
pub use pull::{IndexesMissed, Pull, Pulled};
pub use recipes::BuiltRecipe;
pub use survey::{Distribution, KindView, Storage};

use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::SystemTime;

use crate::error::{Error, Result};
use crate::store::{Snapshot, Store};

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
