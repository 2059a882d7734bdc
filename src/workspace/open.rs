//! From the paths on a command line to a workspace that holds them.

use std::path::{Path, PathBuf};

use super::{Contents, ImportMode, Imported, Workspace};
use crate::error::{Cause, Result};
use crate::formats::ImportOptions;
use crate::formats::config::Config;
use crate::model::{Progress, WriteLimits};
use crate::store::Store;

impl Workspace {
    /// Runs `fill` on the workspace at `path`, making it if need be. A new one that fails is removed.
    pub(crate) fn fill<T>(path: &Path, fill: impl FnOnce(&Self) -> Result<T>) -> Result<(Self, T)> {
        let is_new = !path.exists();
        let workspace = Self::over(Store::create(path)?)?;
        let outcome = fill(&workspace);
        if is_new && outcome.is_err() {
            // The first error is the one to report.
            let _ = workspace.remove_if_empty(path);
        }
        Ok((workspace, outcome?))
    }

    /// Deletes the file if it has no entities. It holds the write lock meanwhile, because another
    /// process may be putting something in the file.
    fn remove_if_empty(&self, path: &Path) -> Result<()> {
        let progress = Progress::default();
        self.store.write(WriteLimits::TODAY, &progress, |_| {
            if self.store.snapshot()?.kinds().next().is_none() {
                std::fs::remove_file(path)?;
            }
            // A change that has been cancelled commits nothing.
            progress.cancel();
            Ok(())
        })
    }

    /// Opens what `dslens PATH… --db FILE` names: the samples, a workspace, or files imported
    /// into one.
    pub(crate) fn for_paths(
        db: Option<&Path>,
        paths: &[PathBuf],
        options: &ImportOptions,
        config: &Config,
        progress: &Progress,
    ) -> Result<(Self, Option<Imported>)> {
        // Without `--db`, a first path that is a workspace file is the one to open.
        let (db, paths) = match paths {
            [first, rest @ ..] if db.is_none() && Store::is_database(first) => {
                (Some(first.as_path()), rest)
            }
            _ => (db, paths),
        };
        if paths.is_empty() {
            let workspace = db.map_or_else(Self::samples, Self::open)?;
            return Ok((workspace, None));
        }
        let contents = Contents::to_explore(paths, config, progress)?;
        let (workspace, imported) = match db {
            Some(db) => Self::fill(db, |workspace| workspace.import(&contents, options, progress))?,
            None => {
                let workspace = Self::temporary()?;
                let imported = workspace.import(&contents, options, progress)?;
                (workspace, imported)
            }
        };
        Ok((workspace, Some(imported)))
    }

    /// A workspace with nothing in it, which lasts until it is dropped.
    pub(crate) fn temporary() -> Result<Self> {
        Self::over(Store::temporary()?)
    }

    /// Opens what a server starts with: a file or an empty workspace in memory, with `paths` imported.
    pub(crate) fn to_serve(
        db: Option<&Path>,
        paths: &[PathBuf],
        options: &ImportOptions,
        progress: &Progress,
    ) -> Result<(Self, Option<Imported>)> {
        match (db, paths) {
            (Some(db), []) => Ok((Self::over(Store::create(db)?)?, None)),
            // The settings' index file is for the server's report, and is not imported.
            (Some(_), _) => Self::for_paths(db, paths, options, &Config::default(), progress),
            (None, []) => Ok((Self::over(Store::in_memory())?, None)),
            (None, [first, ..]) if Store::is_database(first) => {
                Err(Cause::WorkspaceAsData(first.clone()).into())
            }
            (None, _) => {
                let workspace = Self::over(Store::in_memory())?;
                let contents =
                    Contents { mode: ImportMode::Open, ..Contents::to_import(paths, progress)? };
                let imported = workspace.import(&contents, options, progress)?;
                Ok((workspace, Some(imported)))
            }
        }
    }
}
