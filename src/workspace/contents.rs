//! What some paths hold for a workspace: data, definitions and an application's queries.

use std::path::PathBuf;

use crate::error::Result;
use crate::formats::{Found, Input};
use crate::model::Progress;
use crate::query::Defaults;
use crate::scan::{self, Codebase};

#[derive(Default)]
pub struct Contents {
    pub found: Found,
    pub application: Codebase,
}

impl From<Found> for Contents {
    fn from(found: Found) -> Self {
        Self { found, application: Codebase::default() }
    }
}

impl Contents {
    /// A folder is one of data.
    pub fn to_import(paths: &[PathBuf], progress: &Progress) -> Result<Self> {
        let (source, others): (Vec<_>, Vec<_>) =
            paths.iter().cloned().partition(|it| it.is_file() && scan::takes(it));
        let application = scan::read_paths(&source, &Defaults::default(), progress)?;
        Ok(Self { found: Found::at(&others)?, application })
    }

    /// Folders whose source has queries are an application, and its JSON files are not its data.
    pub fn to_explore(paths: &[PathBuf], progress: &Progress) -> Result<Self> {
        let (source, others): (Vec<_>, Vec<_>) =
            paths.iter().cloned().partition(|it| scan::takes(it));
        let application = scan::read_paths(&source, &Defaults::default(), progress)?;
        if application.workload.statements.iter().all(|it| it.source.is_none()) {
            return Self::to_import(paths, progress);
        }
        let mut found = Found::at(&others)?;
        for folder in source.into_iter().filter(|it| it.is_dir()) {
            let beside = Found::at(&[folder]).unwrap_or_default();
            found.data.extend(
                beside.data.into_iter().filter(|it| it.input.stem_and_extension().1 != "json"),
            );
            found.recipes.extend(beside.recipes);
        }
        if let ([], [only]) = (&found.indexes[..], &application.index_files[..]) {
            found.indexes.push(Input::at(only)?);
        }
        Ok(Self { found, application })
    }
}
