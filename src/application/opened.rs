//! The application that the explorer has open: its files as they were last read, and the workspace.
//!
//! The index file says what the application declares. The workspace starts with a copy of that, and
//! the user then builds and drops indexes in it, while the file may be edited too. What is in force
//! is the file, with the user's own changes on top:
//!
//! | In the file | In the workspace | Was in both | In force |
//! |---|---|---|---|
//! | yes | no | yes | No: the user dropped it |
//! | yes | no | no | Yes: it is new in the file |
//! | no | yes | yes | No: it has left the file |
//! | no | yes | no | Yes: the user built it |

use std::path::{Path, PathBuf};
use std::sync::Arc;

use tempfile::TempDir;

use super::{
    AcceptedFindings, Application, ApplicationIndexes, ApplicationParts, IndexOrigin, Setup,
};
use crate::error::Result;
use crate::model::{Index, Progress, lacking};
use crate::query::Workload;
use crate::scan::Codebase;
use crate::workspace::{Imported, Workspace, declared_indexes};

#[derive(Clone, Default)]
pub struct OpenedFiles {
    /// The folders and files that the source is read from.
    pub roots: Vec<PathBuf>,
    pub codebase: Arc<Codebase>,
    /// The index file with its content, if there is exactly one.
    index_file: Option<Arc<ApplicationIndexes>>,
    /// The indexes that have been in both the file and the workspace.
    shared: Vec<Index>,
    /// The folder that the files are in, if it is a temporary one that must last as long as this.
    pub(super) scratch: Option<Arc<TempDir>>,
}

impl OpenedFiles {
    /// Files that are to be read by [`Self::read_again`], and were never imported.
    pub fn unread(roots: Vec<PathBuf>, index_file: Option<PathBuf>) -> Self {
        let origin = index_file.map(IndexOrigin::Named);
        let indexes = origin.map(|origin| ApplicationIndexes { origin, file: Default::default() });
        Self { roots, index_file: indexes.map(Arc::new), ..Self::default() }
    }

    /// Adds the source and the index file that an import has read.
    pub fn note_import(&mut self, imported: &Imported, setup: &Setup) -> Result<()> {
        if !imported.source_roots.is_empty() {
            self.roots.clone_from(&imported.source_roots);
            self.codebase = Arc::new(imported.codebase.clone());
        }
        if let Some(path) = &imported.index_file {
            let parts = ApplicationParts { index_file: Some(path), ..Default::default() };
            let indexes = ApplicationIndexes::read(parts, &[], setup)?;
            self.shared.clone_from(&indexes.file.indexes);
            self.index_file = Some(Arc::new(indexes));
        } else if self.index_file.is_none()
            && let Some(outermost) = self.services().iter().min_by_key(|it| it.components().count())
        {
            let parts = ApplicationParts { index_file: Some(outermost), ..Default::default() };
            self.index_file = Some(Arc::new(ApplicationIndexes::read(parts, &[], setup)?));
        }
        Ok(())
    }

    /// Reads the source and the index file as they are now.
    pub fn read_again(
        &self,
        workspace: &Workspace,
        setup: &Setup,
        progress: &Progress,
    ) -> Result<Self> {
        let parts = ApplicationParts {
            paths: &self.roots,
            index_file: self.index_file(),
            ..Default::default()
        };
        let codebase = Application::read_codebase(parts, setup, progress)?;
        let indexes = ApplicationIndexes::read(parts, &codebase.index_files, setup)?;
        Self { codebase: Arc::new(codebase), ..self.clone() }.with_indexes(indexes, workspace)
    }

    /// Reads only the index file at `path`, which is the application's from now on.
    pub fn with_index_file(
        &self,
        path: &Path,
        workspace: &Workspace,
        setup: &Setup,
    ) -> Result<Self> {
        let parts = ApplicationParts { index_file: Some(path), ..Default::default() };
        self.clone().with_indexes(ApplicationIndexes::read(parts, &[], setup)?, workspace)
    }

    /// Opens another service's index file. What the workspace has declared so far is not that one's.
    pub fn for_service(&self, path: &Path, workspace: &Workspace, setup: &Setup) -> Result<Self> {
        let mut opened = self.with_index_file(path, workspace, setup)?;
        opened.shared = declared_indexes(&workspace.snapshot())?;
        Ok(opened)
    }

    /// Notes that the user is building these indexes, which puts back any that has left the file.
    pub fn building(&self, indexes: &[Index]) -> Self {
        let mut opened = self.clone();
        opened
            .shared
            .retain(|index| !index.is_among(indexes) || index.is_among(self.in_index_file()));
        opened
    }

    fn with_indexes(mut self, indexes: ApplicationIndexes, workspace: &Workspace) -> Result<Self> {
        let in_workspace = declared_indexes(&workspace.snapshot())?;
        let in_file = &indexes.file.indexes;
        // An index that is in neither place any more is forgotten, so that it can come back as new.
        self.shared.retain(|index| index.is_among(in_file) || index.is_among(&in_workspace));
        let in_both = in_workspace.iter().filter(|index| index.is_among(in_file));
        self.shared.extend(lacking(&self.shared, &in_both.cloned().collect::<Vec<_>>()));

        if indexes.path().is_some() {
            self.index_file = Some(Arc::new(indexes));
        }
        Ok(self)
    }

    pub fn index_file(&self) -> Option<&Path> {
        self.index_file.as_ref()?.path()
    }

    /// The index files of a repository that has several, one for each service. One is open at a time.
    pub fn services(&self) -> &[PathBuf] {
        let found = &self.codebase.index_files;
        if found.len() > 1 { found } else { &[] }
    }

    /// What the index file declared when it was last read.
    pub fn in_index_file(&self) -> &[Index] {
        self.index_file.as_ref().map_or(&[], |indexes| &indexes.file.indexes)
    }

    /// Whether source or an index file is open, and not only data.
    pub fn is_application(&self) -> bool {
        !self.roots.is_empty() || self.index_file.is_some()
    }

    /// The application's folder, where a new index file or new settings belong.
    pub fn folder(&self) -> Option<&Path> {
        let file = match self.roots.first() {
            Some(root) if root.is_dir() => return Some(root),
            Some(file) => file,
            None => self.index_file()?,
        };
        // A bare name has an empty parent, which is the working folder.
        Some(file.parent().filter(|it| !it.as_os_str().is_empty()).unwrap_or(Path::new(".")))
    }

    /// Applies the table at the top of this module.
    pub fn indexes_in_force(&self, workspace: &Workspace) -> Result<Vec<Index>> {
        let in_workspace = declared_indexes(&workspace.snapshot())?;
        let dropped = lacking(&in_workspace, &self.shared);
        let mut in_force = lacking(&dropped, self.in_index_file());
        in_force.extend(lacking(&in_force, &lacking(&self.shared, &in_workspace)));
        Ok(in_force)
    }

    /// The statements of the files, after those that only the workspace has.
    pub fn workload(&self, workspace: &Workspace, setup: &Setup) -> Result<Workload> {
        let read = &self.codebase.workload;
        let mut workload = workspace.workload_beside(read, &self.roots, &setup.defaults)?;
        workload.extend(read.clone());
        Ok(workload)
    }

    /// The application as its files have it. With no index file, its indexes are the workspace's.
    pub fn application(&self, workspace: &Workspace, setup: Setup) -> Result<Application> {
        let snapshot = workspace.snapshot();
        let indexes = match &self.index_file {
            Some(indexes) => ApplicationIndexes::clone(indexes),
            None => {
                let parts = ApplicationParts { workspace: Some(workspace), ..Default::default() };
                let without_file = Setup { config: Default::default(), ..setup.clone() };
                ApplicationIndexes::read(parts, &[], &without_file)?
            }
        };
        let workload = self.workload(workspace, &setup)?;
        let codebase = Codebase { workload, ..Codebase::clone(&self.codebase) };
        let whole = Application {
            accepted: AcceptedFindings::read(&setup.config, &self.roots)?,
            is_from_folder: self.roots.iter().any(|root| root.is_dir()),
            ..Application::new(codebase, indexes, setup, Some(snapshot))
        };
        Ok(self.open_service_of(&whole).unwrap_or(whole))
    }

    /// The part of a repository that the open index file is for. This is `None` if the settings
    /// name that file, or if nothing tells one service's code from another's.
    fn open_service_of(&self, whole: &Application) -> Option<Application> {
        let open = self.index_file()?;
        if whole.setup.config.indexes.is_some() || !self.services().iter().any(|it| it == open) {
            return None;
        }
        let mut undivided = whole.clone();
        undivided.indexes.origin = IndexOrigin::Several(self.services().to_vec());
        undivided.services().ok()?.into_iter().find(|service| service.indexes.path() == Some(open))
    }
}
