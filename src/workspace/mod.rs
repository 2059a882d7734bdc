//! Opening a workspace, what is in it, and every change to it. Nothing here knows reports.

mod change;
mod codegen;
mod contents;
mod copy;
mod entity;
mod explosion;
mod export;
mod import;
mod ledger;
mod links;
mod open;
mod pins;
mod price;
mod pull;
mod recipes;
mod recovery;
mod samples;
mod stand_ins;
mod statements;
mod survey;
mod undo;

pub use change::{Applied, Change, SERVER_BUILT, Saving, declared_indexes};
pub use contents::Contents;
pub use entity::{IndexRows, Inspection, RowChange, SeenEntity, with_derived};
pub use explosion::Explosion;
pub use import::{ImportMode, Imported, PassedOver};
pub use links::Link;
pub use pins::pins_for;
pub use price::RecipePrice;
pub use pull::{IndexesMissed, Pull, Pulled, index_stats, pulled_sizes};
pub use recipes::BuiltRecipe;
pub use recovery::Recovered;
pub use survey::{Distribution, KindView, Storage, TOP_VALUES};
pub use undo::Difference;

use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::error::{Error, Result};
use crate::formats::output::{Fullness, Outputs};
use crate::model::{Progress, WriteLimits};
use crate::store::{Snapshot, Store, Writer};
use stand_ins::StandIns;
use undo::ChangeRecorder;

/// Entities, indexes, recipes and saved queries: one redb file, or the same in memory.
pub struct Workspace {
    store: Arc<Store>,
    view: Arc<Mutex<Arc<Snapshot>>>,
    /// Where the changes that are made through this handle are recorded, to be undone later.
    recorder: Option<Arc<ChangeRecorder>>,
    stand_ins: Arc<StandIns>,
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
        let view = Arc::new(Mutex::new(Arc::new(store.snapshot()?)));
        Ok(Self { store: Arc::new(store), view, recorder: None, stand_ins: Arc::default() })
    }

    /// Another handle on the same workspace. The server may be writing through the first.
    fn with_recorder(&self, recorder: Arc<ChangeRecorder>) -> Self {
        Self {
            store: self.store.clone(),
            view: self.view.clone(),
            recorder: Some(recorder),
            stand_ins: self.stand_ins.clone(),
        }
    }

    /// Adds a copy of the whole workspace to `outputs`, as the file `path`.
    pub(crate) fn save_as(
        &self,
        path: &Path,
        outputs: &mut Outputs,
        progress: &Progress,
    ) -> Result<()> {
        outputs.fill(path, |draft| {
            self.store.save_as(draft, progress)?;
            Ok(Fullness::Full)
        })
    }

    pub(crate) fn path(&self) -> Option<&Path> {
        self.store.path()
    }

    pub(crate) fn snapshot(&self) -> Arc<Snapshot> {
        self.view.lock().clone()
    }

    fn reload(&self) -> Result<()> {
        // Held meanwhile, so that a later view is never replaced by an earlier one.
        let mut view = self.view.lock();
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

    /// Releases the snapshots of an idle process, so that they keep no writer from reusing space.
    /// Reading one of them fails if another process has changed the file since.
    pub(crate) fn rest(&self) {
        self.store.release_snapshots();
    }

    /// Returns the file's free space to the disk, and upgrades its format.
    pub(crate) fn compact(&self, progress: &Progress) -> Result<()> {
        // Any write upgrades the format, so an empty one is enough.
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
