//! `--db` and `--from`: where a command that asks about data finds it.

use std::path::PathBuf;

use clap::Args;

use super::flags::Db;
use super::import_flags::ReadingFlags;
use super::output::tell;
use super::progress::with_bar;
use crate::application::Setup;
use crate::engine::{Judged, Request};
use crate::error::Result;
use crate::formats::ImportOptions;
use crate::present;
use crate::query::{Query, Workload};
use crate::workspace::{Imported, Workspace};

#[derive(Args)]
#[command(mut_group("reading", |group| group.requires("from")))]
pub struct DataFlags {
    #[command(flatten)]
    pub db: Db,
    /// Open this in place of a workspace: a data file, an export or an application's folder; may be repeated
    #[arg(long, value_name = "PATH", conflicts_with = "path")]
    pub from: Vec<PathBuf>,
    #[command(flatten)]
    reading: ReadingFlags,
}

impl DataFlags {
    /// Whether the user has named any data. Without that, a command that needs some uses the samples.
    pub fn is_named(&self) -> bool {
        self.db.path.is_some() || !self.from.is_empty()
    }

    pub fn open(&self, setup: &Setup) -> Result<Workspace> {
        Ok(self.open_and_import(setup)?.0)
    }

    /// Opens the data for one query. Unless it is a workspace file, a kind that the application or
    /// the settings name gets a stand-in if it has no entities.
    pub fn open_for(&self, asked: Option<&Request>, setup: &Setup) -> Result<Workspace> {
        let judged = asked.map(|request| request.clone().judge(None));
        let query = judged.as_ref().and_then(Judged::query);
        // A kind that the settings describe is the user's own, even if a sample has its name.
        let is_described =
            query.and_then(Query::kind_name).is_some_and(|it| setup.config.describes(it));
        let (workspace, imported) = if is_described && !self.is_named() {
            (Workspace::temporary()?, Imported::default())
        } else {
            self.open_and_import(setup)?
        };
        if self.db.path.is_some() {
            return Ok(workspace);
        }
        let mut workload = Workload::default();
        let mut indexes = Vec::new();
        if !self.from.is_empty() {
            workload = imported.codebase.workload;
            indexes = workspace.snapshot().indexes().to_vec();
        }
        workspace.assume(setup.known_parts(&workload, &indexes, query));
        Ok(workspace)
    }

    /// Opens the workspace, or imports the paths into a temporary one as the explorer would.
    pub fn open_and_import(&self, setup: &Setup) -> Result<(Workspace, Imported)> {
        let options = ImportOptions {
            kind: setup.defaults.kind.clone(),
            ..self.reading.options(setup.defaults.partition.clone())
        };
        let db = self.db.path.as_deref();
        let (workspace, imported) = with_bar(|progress| {
            Workspace::for_paths(db, &self.from, &options, &setup.config, progress)
        })?;
        let imported = imported.unwrap_or_default();
        tell(present::workspace::import_warnings(&imported));
        Ok((workspace, imported))
    }
}
