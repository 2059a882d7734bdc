//! What some paths hold for a workspace: data, definitions and an application's queries.

use std::path::{Path, PathBuf};

use super::ImportMode;
use crate::error::Result;
use crate::formats::config::{Config, Exclusions};
use crate::formats::{Found, Input};
use crate::model::Progress;
use crate::query::Defaults;
use crate::scan::{self, Codebase};

#[derive(Default)]
pub struct Contents {
    pub found: Found,
    pub codebase: Codebase,
    /// The files and folders that the codebase was read from.
    pub source_roots: Vec<PathBuf>,
    /// The paths as the user gave them.
    pub named: Vec<PathBuf>,
    pub mode: ImportMode,
}

impl From<Found> for Contents {
    fn from(found: Found) -> Self {
        Self { found, ..Self::default() }
    }
}

impl Contents {
    /// Reads what an import names. Every folder is taken to hold data, and never source code.
    pub fn to_import(paths: &[PathBuf], progress: &Progress) -> Result<Self> {
        let (source_roots, others): (Vec<_>, Vec<_>) =
            paths.iter().cloned().partition(|path| path.is_file() && scan::takes(path));
        // Only files are read as source here, and a file that is named is never excluded.
        let exclusions = Exclusions::default();
        Ok(Self {
            codebase: scan::read_paths(&source_roots, &exclusions, &Defaults::default(), progress)?,
            found: Found::at(&others)?,
            source_roots,
            named: paths.to_vec(),
            mode: ImportMode::Import,
        })
    }

    /// Takes the folders for an application or for data, by what is in them.
    pub fn to_explore(paths: &[PathBuf], config: &Config, progress: &Progress) -> Result<Self> {
        let (source_roots, others): (Vec<_>, Vec<_>) =
            paths.iter().cloned().partition(|path| scan::takes(path));
        let exclusions = config.exclusions();
        let codebase =
            scan::read_paths(&source_roots, &exclusions, &Defaults::default(), progress)?;

        let mut contents = if is_application(&codebase, &source_roots) {
            let found = found_beside(&source_roots, &others)?;
            Self { found, codebase, source_roots, named: paths.to_vec(), ..Self::default() }
        } else {
            Self::to_import(paths, progress)?
        };
        contents.mode = ImportMode::Open;

        // With no index file named, take the settings' one, or else the only one in the source.
        if contents.found.indexes.is_empty() {
            let index_file = match (&config.indexes, &contents.codebase.index_files[..]) {
                (Some(file), _) | (None, [file]) => Some(Input::at(file)?),
                (None, _) => None,
            };
            contents.found.indexes.extend(index_file);
        }
        Ok(contents)
    }

    /// The files of data and definitions.
    pub fn files(&self) -> Vec<PathBuf> {
        let Found { data, indexes, recipes, queries, .. } = &self.found;
        let data = data.iter().map(|dataset| &dataset.input);
        let inputs = data.chain(indexes).chain(recipes).chain(queries);
        inputs.filter_map(Input::path).map(Path::to_owned).collect()
    }

    /// The index file, if there is exactly one.
    pub fn index_file(&self) -> Option<PathBuf> {
        let [only] = &self.found.indexes[..] else { return None };
        only.path().map(Path::to_owned)
    }
}

/// Folders are an application if their source may send queries, or if they have queries or an index
/// file and no data.
fn is_application(codebase: &Codebase, roots: &[PathBuf]) -> bool {
    let workload = &codebase.workload;
    if workload.statements.iter().any(|it| it.source.is_some()) || !workload.unresolved.is_empty() {
        return true;
    }
    let declares_something = !workload.statements.is_empty() || !codebase.index_files.is_empty();
    declares_something && Found::at(roots).unwrap_or_default().data.is_empty()
}

/// The files that are named, with the data and the recipes in an application's folders.
fn found_beside(source_roots: &[PathBuf], named: &[PathBuf]) -> Result<Found> {
    let mut found = Found::at(named)?;
    for folder in source_roots.iter().filter(|path| path.is_dir()) {
        // An application need not have any data beside it.
        let mut beside = Found::at(std::slice::from_ref(folder)).unwrap_or_default();
        // Its JSON files are package.json and the like, and not its data.
        beside.data.retain(|dataset| dataset.input.stem_and_extension().1 != "json");
        found.data.extend(beside.data);
        found.recipes.extend(beside.recipes);
    }
    Ok(found)
}
