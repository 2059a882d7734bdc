//! Opening a workspace, what is in it, and every change to it. Nothing here knows reports.

mod change;
mod codegen;
mod contents;
mod entity;
mod explosion;
mod export;
mod import;
mod links;
mod pins;
mod price;
mod pull;
mod recipes;
mod samples;
mod survey;
mod undo;

pub use change::{Applied, Change, SavedQuery, Saving};
pub use contents::Contents;
pub use entity::{IndexRows, Inspection, RowChange, with_derived};
pub use explosion::Explosion;
pub use import::Imported;
pub use links::Link;
pub use pins::pins_for;
pub use price::RecipePrice;
pub use pull::{IndexesMissed, Pull, Pulled, index_stats};
pub use recipes::BuiltRecipe;
pub use survey::{Distribution, KindView, Storage};
pub use undo::Before;

use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use crate::error::{Error, Result};
use crate::model::{Progress, WriteLimits};
use crate::store::{Snapshot, Store, Writer};

/// Entities, indexes, recipes and saved queries: one redb file, or the same in memory.
pub struct Workspace {
    store: Store,
    view: Mutex<Arc<Snapshot>>,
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
        Self::over(Store::open_checked(path)?)
    }

    pub(crate) fn over(store: Store) -> Result<Self> {
        Ok(Self { view: Mutex::new(Arc::new(store.snapshot()?)), store })
    }

    pub(crate) fn path(&self) -> Option<&Path> {
        self.store.path()
    }

    pub(crate) fn snapshot(&self) -> Arc<Snapshot> {
        self.view.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    fn reload(&self) -> Result<()> {
        // Held meanwhile, so that a later view is never replaced by an earlier one.
        let mut view = self.view.lock().unwrap_or_else(PoisonError::into_inner);
        *view = Arc::new(self.store.snapshot()?);
        Ok(())
    }

    /// Picks up what other processes have written, and says whether there was anything.
    pub(crate) fn catch_up(&self) -> Result<bool> {
        let is_behind = self.store.has_moved_on(&self.snapshot())?;
        if is_behind {
            self.reload()?;
        }
        Ok(is_behind)
    }

    pub(crate) fn keep_open(&self) -> Result<()> {
        Ok(self.store.keep_open()?)
    }

    /// For a process with nothing running: its snapshots then cost writers no space. One that is
    /// read after another process's change fails.
    pub(crate) fn rest(&self) {
        self.store.release_snapshots();
    }

    /// Returns the file's free space to the disk, and upgrades its format.
    pub(crate) fn compact(&self, progress: &Progress) -> Result<()> {
        self.write(WriteLimits::TODAY, progress, |_| Ok(()))?;
        self.store.compact(progress)?;
        self.reload()
    }

    /// Tries a change on a private copy.
    fn rehearse<T>(
        &self,
        progress: &Progress,
        change: impl FnOnce(&mut Writer<'_>) -> Result<T>,
    ) -> Result<T> {
        progress.begin("copying the workspace", 0);
        self.store.copy()?.write(WriteLimits::TODAY, progress, change)
    }
}
