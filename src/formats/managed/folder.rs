//! Which shards a folder has, and what its metadata says that they hold.

use std::io::Read;
use std::path::{Path, PathBuf};

use prost::Message;

use super::{MAX_RECORD, each_record, is_log, is_shard_name, proto};
use crate::formats::{Place, Result, Summary};
use crate::model::text::{counted, thousands};

/// How far down a folder is searched.
const MAX_DEPTH: usize = 6;

#[derive(Default)]
pub struct Shards {
    pub files: Vec<PathBuf>,
    pub promises: Vec<Promise>,
}

/// How many entities an export's overall metadata counts in the shards of one folder.
pub struct Promise {
    metadata: PathBuf,
    folder: PathBuf,
    entities: u64,
}

impl Promise {
    /// A shard that is cut between two records looks whole, so only the count can tell.
    pub fn check(&self, read: &[Summary]) -> Result<()> {
        let own = read.iter().filter(|it| Path::new(&it.file).parent() == Some(&self.folder));
        let found: u64 = own.map(|it| it.entities).sum();
        if found >= self.entities {
            return Ok(());
        }
        let (promised, folder, found) =
            (counted(self.entities, "entity"), self.folder.display(), thousands(found));
        let cause = format!(
            "it counts {promised} in {folder}, but the shards there hold {found}; the export is cut short"
        );
        Err(Place::File.fault(cause).in_file(self.metadata.display()))
    }
}

fn has_extension(path: &Path, wanted: &str) -> bool {
    path.extension().is_some_and(|extension| extension == wanted)
}

pub fn is_metadata(path: &Path) -> bool {
    ["export_metadata", "overall_export_metadata", "backup_info"]
        .iter()
        .any(|it| has_extension(path, it))
}

pub fn sorted_entries(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut entries =
        std::fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    entries.sort();
    Ok(entries)
}

fn folder_of(file: &Path) -> &Path {
    file.parent().filter(|it| !it.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

impl Shards {
    /// `path` is a folder or a metadata file.
    pub fn at(path: &Path) -> Result<Self> {
        let mut shards = Self::default();
        if has_extension(path, "backup_info") {
            shards.files = backup_shards(path)?;
        } else {
            shards.search(if path.is_dir() { path } else { folder_of(path) }, MAX_DEPTH)?;
        }
        shards.files = crate::model::unique(shards.files);
        Ok(shards)
    }

    fn search(&mut self, folder: &Path, depth: usize) -> Result<()> {
        let entries = sorted_entries(folder)?;
        let backups: Vec<_> =
            entries.iter().filter(|it| has_extension(it, "backup_info")).collect();
        // A backup's folders also hold the shards of attempts that failed, which it does not list.
        if !backups.is_empty() {
            for backup in backups {
                self.files.extend(backup_shards(backup)?);
            }
            return Ok(());
        }
        for entry in entries {
            let name = entry.file_name().unwrap_or_default().to_string_lossy();
            if name.starts_with('.') {
                continue;
            } else if entry.is_dir() && depth > 0 {
                self.search(&entry, depth - 1)?;
            } else if entry.is_file() && is_shard_name(&name) {
                self.files.push(entry);
            } else if is_metadata(&entry) {
                check_listed(&entry).map_err(|error| error.in_file(entry.display()))?;
                self.promises.extend(promise_for(&entry, folder));
            }
        }
        Ok(())
    }
}

fn read(metadata: &Path) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    std::fs::File::open(metadata)?.take(MAX_RECORD as u64).read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn overall_exports(log: &[u8]) -> Result<Vec<proto::Export>> {
    let mut exports = Vec::new();
    // The first record is a version marker, which is no message and lists nothing.
    each_record(log, &mut |record, _| {
        exports.extend(proto::Overall::decode(record).unwrap_or_default().exports);
        Ok(())
    })?;
    Ok(exports)
}

fn kinds_files(bytes: &[u8]) -> Result<Vec<String>> {
    let parsed =
        proto::Metadata::decode(bytes).map_err(|_| Place::File.fault("the metadata is damaged"))?;
    Ok(parsed.kinds.into_iter().flat_map(|kind| kind.files).collect())
}

fn incomplete(file: &str) -> crate::formats::FormatError {
    Place::File.fault(format!("it lists {file}, which is not there; the export is incomplete"))
}

fn check_listed(metadata: &Path) -> Result<()> {
    let bytes = read(metadata)?;
    let listed = match is_log(&bytes) {
        true => overall_exports(&bytes)?.into_iter().map(|export| export.path).collect(),
        false => kinds_files(&bytes)?,
    };
    let missing = listed.iter().find(|file| !folder_of(metadata).join(file).exists());
    missing.map_or(Ok(()), |file| Err(incomplete(file)))
}

/// The overall metadata is two folders above a kind's, whichever of them was named.
fn promise_for(kinds_metadata: &Path, folder: &Path) -> Option<Promise> {
    let whole = kinds_metadata.canonicalize().ok()?;
    let top = whole.ancestors().nth(3)?;
    let mut overall = sorted_entries(top)
        .ok()?
        .into_iter()
        .filter(|it| has_extension(it, "overall_export_metadata"));
    overall.find_map(|metadata| {
        let exports = overall_exports(&read(&metadata).ok()?).ok()?;
        let entities = exports.iter().find(|export| top.join(&export.path) == whole)?.entities;
        Some(Promise { metadata, folder: folder.to_owned(), entities })
    })
}

/// A kind's file is one message. The whole backup's is a log of entities, and each kind's has its `files`.
fn backup_shards(backup: &Path) -> Result<Vec<PathBuf>> {
    let listed = || {
        let (bytes, mut listed) = (read(backup)?, Vec::new());
        if !is_log(&bytes) {
            return kinds_files(&bytes);
        }
        each_record(&bytes[..], &mut |record, _| {
            let properties =
                proto::decode_entity(record).map(|it| it.properties).unwrap_or_default();
            properties.visit_path("files", &mut |value, _| {
                listed.extend(value.as_text().map(str::to_owned))
            });
            Ok(())
        })?;
        Ok(listed)
    };
    // Each is listed with its bucket, as /gs/bucket/…, and was downloaded from somewhere below that.
    let find = |file: &String| {
        let tails = file.match_indices('/').map(|(at, _)| &file[at + 1..]).chain([file.as_str()]);
        let inside = tails.filter(|tail| !tail.starts_with('/') && !tail.contains(".."));
        inside
            .map(|tail| folder_of(backup).join(tail))
            .find(|it| it.is_file())
            .ok_or_else(|| incomplete(file))
    };
    listed()
        .and_then(|files| files.iter().map(find).collect::<Result<_>>())
        .map_err(|it| it.in_file(backup.display()))
}
