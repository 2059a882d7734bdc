//! Which composite indexes an application declares, and where.

use std::path::{Path, PathBuf};

use super::{ApplicationParts, Setup};
use crate::error::{Cause, Result};
use crate::formats::Input;
use crate::formats::index_file::{IndexFile, with_added};
use crate::formats::output::{Outputs, has_content};
use crate::model::{Index, Partition, unique};
use crate::workspace::declared_indexes;

#[derive(Clone)]
pub struct ApplicationIndexes {
    pub origin: IndexOrigin,
    /// The indexes. Those that a file declares come first, and have their lines in it.
    pub file: IndexFile,
}

/// Where the declared indexes were taken from. Each is tried in this order.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum IndexOrigin {
    /// A file that a flag names.
    Named(PathBuf),
    /// The file that the settings name, or else the only one in the application's folders.
    Found(PathBuf),
    /// The folders have several, so none was taken.
    Several(Vec<PathBuf>),
    Workspace,
    Nowhere,
}

/// Reads the indexes that a file declares for the database of `partition`.
pub fn read_index_file(path: &Path, partition: &Partition) -> Result<IndexFile> {
    Ok(IndexFile::read_for(&Input::at(path)?, partition.database_name())?)
}

/// Adds to `outputs` an edit of an index file, which is made if need be. The file keeps its other
/// indexes and its comments. Returns those of `wanted` that it lacked.
pub fn add_indexes(
    path: &Path,
    partition: &Partition,
    wanted: &[Index],
    outputs: &mut Outputs,
) -> Result<Vec<Index>> {
    outputs.edit(path, |old| with_added(old, path, partition.database_name(), wanted))?;
    let mut added = unique(wanted.iter().cloned());
    if has_content(path) {
        let declared = read_index_file(path, partition)?.indexes;
        added.retain(|index| !index.is_among(&declared));
    }
    Ok(added)
}

impl ApplicationIndexes {
    pub(super) fn read(
        parts: ApplicationParts<'_>,
        in_folders: &[PathBuf],
        setup: &Setup,
    ) -> Result<Self> {
        let origin = match (parts.index_file, &setup.config.indexes, in_folders) {
            (Some(named), _, _) => IndexOrigin::Named(named.to_owned()),
            (None, Some(found), _) | (None, None, [found]) => IndexOrigin::Found(found.clone()),
            (None, None, [_, _, ..]) => IndexOrigin::Several(in_folders.to_vec()),
            (None, None, []) if parts.workspace.is_some() => IndexOrigin::Workspace,
            (None, None, []) => IndexOrigin::Nowhere,
        };
        let mut indexes = Self { origin, file: IndexFile::default() };
        if let Some(path) = indexes.path() {
            if has_content(path) || !parts.index_file_may_be_new {
                indexes.file = read_index_file(path, &setup.defaults.partition)?;
            }
        } else if let Some(workspace) = parts.workspace {
            indexes.file.indexes = declared_indexes(&workspace.snapshot())?;
        }
        Ok(indexes)
    }

    /// Adds those of `declared` that it lacks.
    pub(super) fn include(&mut self, declared: &[Index]) {
        for index in declared {
            if !index.is_among(&self.file.indexes) {
                self.file.indexes.push(index.clone());
            }
        }
    }

    pub fn path(&self) -> Option<&Path> {
        match &self.origin {
            IndexOrigin::Named(path) | IndexOrigin::Found(path) => Some(path),
            IndexOrigin::Several(_) | IndexOrigin::Workspace | IndexOrigin::Nowhere => None,
        }
    }

    /// The line of the index at this position, if the file declares it.
    pub fn line_of(&self, position: usize) -> Option<u64> {
        self.file.lines.get(position).copied()
    }

    /// Fails if it is not known which index file is the application's.
    pub fn require_one_file(&self) -> Result<()> {
        match &self.origin {
            IndexOrigin::Several(files) => Err(Cause::SeveralIndexFiles(files.clone()).into()),
            _ => Ok(()),
        }
    }
}
