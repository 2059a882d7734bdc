//! The sample application. It ships inside the binary, and is written to a folder when it is opened,
//! so that its files can be edited and written as any application's are.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{OpenedFiles, Setup};
use crate::error::{ErrorKind, Result};
use crate::formats::ImportOptions;
use crate::formats::config::Config;
use crate::formats::output::{Outputs, make_folder};
use crate::model::Progress;
use crate::rules::Profile;
use crate::workspace::Workspace;

const FILES: [(&str, &str); 4] = [
    ("models.py", include_str!("../../sample-data/helpdesk/models.py")),
    ("views.py", include_str!("../../sample-data/helpdesk/views.py")),
    ("index.yaml", include_str!("../../sample-data/helpdesk/index.yaml")),
    ("dslens.toml", include_str!("../../sample-data/helpdesk/dslens.toml")),
];

/// Writes the files into a folder that is new or empty, and returns their paths.
pub fn write_sample_application(folder: &Path) -> Result<Vec<PathBuf>> {
    if folder.read_dir().is_ok_and(|mut entries| entries.next().is_some()) {
        let cause = format!("{} has files already; name a new folder", folder.display());
        return Err(ErrorKind::AlreadyExists.because(cause));
    }
    make_folder(folder)?;

    let mut outputs = Outputs::default();
    for (name, text) in FILES {
        // They are the user's to edit from now on, so they get no stamp.
        outputs.edit(&folder.join(name), |_| Ok(text.to_owned()))?;
    }
    Ok(outputs.commit()?)
}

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
        write_sample_application(&folder)?;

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
