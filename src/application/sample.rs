//! The sample application. It ships inside the binary, and is opened from a temporary folder, so
//! that its files can be edited and written as any application's are.

use std::sync::Arc;

use super::{OpenedFiles, Setup};
use crate::error::Result;
use crate::formats::ImportOptions;
use crate::formats::config::Config;
use crate::model::Progress;
use crate::rules::Profile;
use crate::workspace::Workspace;

const FILES: [(&str, &str); 4] = [
    ("models.py", include_str!("../../sample-data/helpdesk/models.py")),
    ("views.py", include_str!("../../sample-data/helpdesk/views.py")),
    ("index.yaml", include_str!("../../sample-data/helpdesk/index.yaml")),
    ("dslens.toml", include_str!("../../sample-data/helpdesk/dslens.toml")),
];

/// A workspace, with the files and the settings that belong to it.
pub struct Opening {
    pub workspace: Arc<Workspace>,
    pub files: OpenedFiles,
    /// This is `None` if the settings that are in use should stay.
    pub config: Option<Config>,
}

impl From<Workspace> for Opening {
    fn from(workspace: Workspace) -> Self {
        Self { workspace: Arc::new(workspace), files: Default::default(), config: None }
    }
}

impl Opening {
    pub fn sample_application(progress: &Progress) -> Result<Self> {
        let scratch = tempfile::Builder::new().prefix("dslens").tempdir()?;
        let folder = scratch.path().join("helpdesk");
        std::fs::create_dir(&folder)?;
        for (name, text) in FILES {
            std::fs::write(folder.join(name), text)?;
        }

        let setup = Setup { config: Config::find(&folder)?, ..Setup::under(&Profile::FIRESTORE) };
        let options = ImportOptions::default();
        let (workspace, imported) =
            Workspace::for_paths(None, &[folder], &options, &setup.config, progress)?;
        let mut files = OpenedFiles::default();
        files.note_import(&imported.unwrap_or_default(), &setup)?;
        files.scratch = Some(Arc::new(scratch));
        Ok(Self { workspace: Arc::new(workspace), files, config: Some(setup.config) })
    }
}
