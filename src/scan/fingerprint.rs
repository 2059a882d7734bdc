//! Telling cheaply whether a scan would read anything different.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use super::files::{is_read, walk};
use crate::formats::config::Exclusions;

/// A number that changes when a file that a scan reads is added, removed or saved. The same goes
/// for each of `other_files`, which need not exist.
pub fn fingerprint(roots: &[PathBuf], other_files: &[PathBuf]) -> u64 {
    let mut hasher = DefaultHasher::new();
    let entries = roots.iter().flat_map(|root| walk(root, &Exclusions::default())).flatten();
    for entry in entries.filter(|entry| is_read(entry.path())) {
        hash_file(entry.path(), &mut hasher);
    }
    for file in other_files {
        hash_file(file, &mut hasher);
    }
    hasher.finish()
}

fn hash_file(path: &Path, hasher: &mut DefaultHasher) {
    if let Ok(metadata) = path.metadata() {
        (path, metadata.len(), metadata.modified().ok()).hash(hasher);
    }
}
