//! Temporary workspaces that were kept because their terminal closed before they were saved.

use std::io;
use std::path::{Path, PathBuf};

use super::Workspace;
use crate::error::Result;
use crate::formats::output::{Outputs, make_folder};
use crate::formats::{FormatError, state_folder};
use crate::model::{Progress, time};

const EXTENSION: &str = "redb";

/// A kept workspace. It stays until the user saves it under a name or discards it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Recovered {
    /// When it was kept, in microseconds.
    pub time: i64,
    pub path: PathBuf,
}

impl Recovered {
    /// All that are waiting, newest first. A folder that cannot be read has none.
    pub fn all() -> Vec<Self> {
        let Ok(entries) = recovery_folder().and_then(|folder| folder.read_dir()) else {
            return Vec::new();
        };
        let mut all: Vec<_> = entries.filter_map(|entry| Self::at(entry.ok()?.path())).collect();
        all.sort_by(|first, second| second.cmp(first));
        all
    }

    fn at(path: PathBuf) -> Option<Self> {
        if path.extension()? != EXTENSION {
            return None;
        }
        let time = path.file_stem()?.to_str()?.parse().ok()?;
        Some(Self { time, path })
    }

    pub fn keep(workspace: &Workspace) -> Result<Self> {
        let folder = recovery_folder()?;
        make_folder(&folder)?;
        close_to_others(&folder)?;
        let time = time::now();
        let path = folder.join(format!("{time}.{EXTENSION}"));
        let mut outputs = Outputs::default();
        workspace.save_as(&path, &mut outputs, &Progress::default())?;
        outputs.commit()?;
        Ok(Self { time, path })
    }

    pub fn discard(&self) -> Result<()> {
        let removed = std::fs::remove_file(&self.path);
        Ok(removed.map_err(|error| FormatError::from(error).in_file(self.path.display()))?)
    }
}

fn recovery_folder() -> io::Result<PathBuf> {
    Ok(state_folder()?.join("unsaved"))
}

/// The files that were opened may have been private, and these are copies of them.
#[cfg(unix)]
fn close_to_others(folder: &Path) -> io::Result<()> {
    use std::os::unix::fs::PermissionsExt;
    std::fs::set_permissions(folder, PermissionsExt::from_mode(0o700))
}

/// On Windows, a user's own folders are closed to others already.
#[cfg(not(unix))]
fn close_to_others(_: &Path) -> io::Result<()> {
    Ok(())
}
