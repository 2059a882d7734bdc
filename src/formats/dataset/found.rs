//! From the paths that a user names to the files that they lead to.

use std::path::{Path, PathBuf};

use super::{Dataset, JSON_EXTENSIONS, TABLE_EXTENSIONS};
use crate::formats::index_file::IndexFile;
use crate::formats::{Input, Place, Result, managed};

/// A folder's other YAML, XML and TOML files are not for dslens.
const KNOWN_NAMES: [&str; 3] = ["index.yaml", "datastore-indexes.xml", "recipes.toml"];

/// Everything that some paths lead to, sorted by what it is.
#[derive(Default)]
pub struct Found {
    pub data: Vec<Dataset>,
    pub indexes: Vec<Input>,
    pub recipes: Vec<Input>,
    pub queries: Vec<Input>,
    pub promises: Vec<managed::Promise>,
    /// For each export whose entities no metadata counts, the name of its first shard.
    pub uncounted: Vec<String>,
}

impl Found {
    pub fn at(paths: &[PathBuf]) -> Result<Self> {
        let mut found = Self::default();
        for path in paths {
            found.search(path).map_err(|error| error.in_file(path.display()))?;
        }
        Ok(found)
    }

    fn search(&mut self, path: &Path) -> Result<()> {
        let leads_to_others = path.is_dir() || (managed::is_metadata(path) && path.exists());
        if !leads_to_others {
            self.add(Input::at(path)?);
            return Ok(());
        }

        let managed::Shards { mut files, promises } = managed::Shards::at(path)?;
        if promises.is_empty()
            && let Some(first_shard) = files.first()
        {
            self.uncounted.push(first_shard.display().to_string());
        }
        self.promises.extend(promises);

        if path.is_dir() {
            let entries = managed::sorted_entries(path)?;
            files.extend(entries.into_iter().filter(|entry| is_known_file(entry)));
        }
        if files.is_empty() {
            return Err(Place::File.fault("found no CSV, JSON or managed export here"));
        }
        for file in files {
            self.add(Input::at(&file)?);
        }
        Ok(())
    }

    pub fn add(&mut self, input: Input) {
        let (stem, extension) = input.stem_and_extension();
        match extension.as_str() {
            "json" if stem == "firestore.indexes" => self.indexes.push(input),
            "yaml" | "yml" | "xml" | "tf" => self.indexes.push(input),
            "toml" => self.recipes.push(input),
            "gql" => self.queries.push(input),
            _ if is_index_listing(&input) => self.indexes.push(input),
            _ => self.data.push(Dataset { input }),
        }
    }
}

/// What gcloud or the Admin API lists is saved under any name, or piped, and looks like rows.
fn is_index_listing(input: &Input) -> bool {
    const FIELDS_OF_EITHER_API: [&[&str]; 2] =
        [&["indexId", "kind", "properties"], &["queryScope", "fieldPath"]];

    let (_, extension) = input.stem_and_extension();
    if TABLE_EXTENSIONS.contains(&extension.as_str()) {
        return false;
    }
    // A file that cannot be read is reported by the reader of data.
    let start = input.start().unwrap_or_default();
    let has_all = |fields: &&[&str]| fields.iter().all(|field| start.contains(field));
    let looks_like_one = start.starts_with("indexes:") || FIELDS_OF_EITHER_API.iter().any(has_all);
    looks_like_one && IndexFile::read(input).is_ok()
}

/// Whether a file that was only found in a folder is one to read.
fn is_known_file(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_ascii_lowercase();
    if !path.is_file() || name.starts_with('.') {
        return false;
    }
    let extension = name.trim_end_matches(".gz").rsplit('.').next().unwrap_or_default();
    TABLE_EXTENSIONS.contains(&extension)
        || JSON_EXTENSIONS.contains(&extension)
        || extension == "gql"
        || KNOWN_NAMES.contains(&name.as_str())
}
