//! Which shards a folder has, and what its metadata says that they hold.
//!
//! A managed export is laid out like this:
//!
//! ```text
//! NAME.overall_export_metadata      lists each kind's metadata, and counts its entities
//! all_namespaces/kind_Book/
//!     NAME.export_metadata          lists the shards
//!     output-0
//! ```
//!
//! A Datastore Admin backup has `.backup_info` files instead, which list shards by their paths in a
//! bucket.

use std::io::Read;
use std::path::{Path, PathBuf};

use prost::Message;

use super::log::{MAX_RECORD_BYTES, each_record, is_log};
use super::{is_shard_name, proto};
use crate::formats::{FormatError, Place, Result, Summary};
use crate::model::text::{counted, thousands};
use crate::model::unique;

pub(super) const KIND_METADATA: &str = "export_metadata";
pub(super) const OVERALL_METADATA: &str = "overall_export_metadata";
const BACKUP_INFO: &str = "backup_info";
/// How many levels of folders are searched.
const MAX_DEPTH: usize = 6;

#[derive(Default)]
pub struct Shards {
    pub files: Vec<PathBuf>,
    pub promises: Vec<Promise>,
}

impl Shards {
    /// Finds the shards that a folder or a metadata file leads to.
    pub fn at(path: &Path) -> Result<Self> {
        let mut shards = Self::default();
        if has_extension(path, BACKUP_INFO) {
            shards.add_backup(path)?;
        } else if path.is_dir() {
            shards.search(path, MAX_DEPTH)?;
        } else {
            shards.search(folder_of(path), MAX_DEPTH)?;
        }
        shards.files = unique(shards.files);
        Ok(shards)
    }

    fn search(&mut self, folder: &Path, levels_left: usize) -> Result<()> {
        let entries = sorted_entries(folder)?;

        // A backup's folders also hold the shards of attempts that failed, which it does not list.
        let backups: Vec<_> =
            entries.iter().filter(|entry| has_extension(entry, BACKUP_INFO)).collect();
        if !backups.is_empty() {
            for backup in backups {
                self.add_backup(backup)?;
            }
            return Ok(());
        }

        for entry in entries {
            let name = entry.file_name().unwrap_or_default().to_string_lossy();
            if name.starts_with('.') {
                continue;
            }
            if entry.is_dir() && levels_left > 0 {
                self.search(&entry, levels_left - 1)?;
            } else if entry.is_file() && is_shard_name(&name) {
                self.files.push(entry);
            } else if is_metadata(&entry) {
                check_listed_files_exist(&entry).map_err(|error| error.in_file(entry.display()))?;
                self.promises.extend(Promise::find(&entry, folder));
            }
        }
        Ok(())
    }

    fn add_backup(&mut self, backup: &Path) -> Result<()> {
        let listed = files_in_backup(backup).map_err(|error| error.in_file(backup.display()))?;
        for file in listed {
            let Some(shard) = downloaded_copy(&file, folder_of(backup)) else {
                return Err(missing(&file).in_file(backup.display()));
            };
            self.files.push(shard);
        }
        Ok(())
    }
}

/// How many entities an export's overall metadata counts in the shards of one folder.
pub struct Promise {
    metadata: PathBuf,
    folder: PathBuf,
    entities: u64,
}

impl Promise {
    /// The overall metadata is two folders above a kind's, whichever of them was named.
    fn find(kind_metadata: &Path, folder: &Path) -> Option<Self> {
        let kind_metadata = kind_metadata.canonicalize().ok()?;
        // The ancestors are the file itself, its kind's folder, the namespace's and the export's.
        let top = kind_metadata.ancestors().nth(3)?;
        for metadata in sorted_entries(top).ok()? {
            if !has_extension(&metadata, OVERALL_METADATA) {
                continue;
            }
            let exports = read_metadata(&metadata).and_then(|log| exports_in(&log));
            for export in exports.unwrap_or_default() {
                if top.join(&export.path) == kind_metadata {
                    let folder = folder.to_owned();
                    return Some(Self { metadata, folder, entities: export.entities });
                }
            }
        }
        None
    }

    /// Refuses an export that held too few entities. A shard that is cut between two records looks
    /// whole, so only the count can tell.
    pub fn check(&self, read: &[Summary]) -> Result<()> {
        let mut found = 0;
        for summary in read {
            if Path::new(&summary.file).parent() == Some(&self.folder) {
                found += summary.entities;
            }
        }
        if found >= self.entities {
            return Ok(());
        }

        let cause = format!(
            "it counts {} in {}, but the shards there hold {}; the export is cut short",
            counted(self.entities, "entity"),
            self.folder.display(),
            thousands(found)
        );
        Err(Place::File.fault(cause).in_file(self.metadata.display()))
    }
}

pub fn is_metadata(path: &Path) -> bool {
    let extensions = [KIND_METADATA, OVERALL_METADATA, BACKUP_INFO];
    extensions.iter().any(|extension| has_extension(path, extension))
}

pub fn sorted_entries(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut entries = Vec::new();
    for entry in std::fs::read_dir(folder)? {
        entries.push(entry?.path());
    }
    entries.sort();
    Ok(entries)
}

fn has_extension(path: &Path, wanted: &str) -> bool {
    path.extension().is_some_and(|extension| extension == wanted)
}

fn folder_of(file: &Path) -> &Path {
    match file.parent() {
        Some(parent) if !parent.as_os_str().is_empty() => parent,
        _ => Path::new("."),
    }
}

fn read_metadata(path: &Path) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    std::fs::File::open(path)?.take(MAX_RECORD_BYTES as u64).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// The kinds that an export's overall metadata lists.
fn exports_in(log: &[u8]) -> Result<Vec<proto::KindExport>> {
    let mut exports = Vec::new();
    // The first record is a version marker, which is no message and lists nothing.
    each_record(log, &mut |record, _| {
        exports.extend(proto::OverallMetadata::decode(record).unwrap_or_default().exports);
        Ok(())
    })?;
    Ok(exports)
}

/// The shards that one kind's metadata lists.
fn files_of_kind(bytes: &[u8]) -> Result<Vec<String>> {
    match proto::KindMetadata::decode(bytes) {
        Ok(metadata) => Ok(metadata.kinds.into_iter().flat_map(|kind| kind.files).collect()),
        Err(_) => Err(Place::File.fault("the metadata is damaged")),
    }
}

fn check_listed_files_exist(metadata: &Path) -> Result<()> {
    let bytes = read_metadata(metadata)?;
    // The overall metadata is a log, and a kind's is a single message.
    let listed = if is_log(&bytes) {
        exports_in(&bytes)?.into_iter().map(|export| export.path).collect()
    } else {
        files_of_kind(&bytes)?
    };
    for file in listed {
        if !folder_of(metadata).join(&file).exists() {
            return Err(missing(&file));
        }
    }
    Ok(())
}

fn missing(file: &str) -> FormatError {
    Place::File.fault(format!("it lists {file}, which is not there; the export is incomplete"))
}

/// One kind's `backup_info` is a single message. The whole backup's is a log of entities, in which
/// each kind has its `files`.
fn files_in_backup(backup: &Path) -> Result<Vec<String>> {
    let bytes = read_metadata(backup)?;
    if !is_log(&bytes) {
        return files_of_kind(&bytes);
    }

    let mut files = Vec::new();
    each_record(&bytes[..], &mut |record, _| {
        if let Ok(entity) = proto::decode_entity(record) {
            entity.properties.visit_path("files", &mut |value, _| {
                files.extend(value.as_text().map(str::to_owned));
            });
        }
        Ok(())
    })?;
    Ok(files)
}

/// A shard that is listed as `/gs/bucket/a/b` was downloaded from somewhere along that path, so it
/// is looked for in `folder` as `gs/bucket/a/b`, then `bucket/a/b`, and so on.
fn downloaded_copy(listed: &str, folder: &Path) -> Option<PathBuf> {
    let tails = listed.match_indices('/').map(|(slash, _)| &listed[slash + 1..]);
    for tail in tails.chain([listed]) {
        let stays_inside = !tail.starts_with('/') && !tail.contains("..");
        let path = folder.join(tail);
        if stays_inside && path.is_file() {
            return Some(path);
        }
    }
    None
}
