//! Adding indexes to a file, in the format that it has, and changing nothing else.

use std::path::Path;

use super::{Entry, IndexFile, IndexFormat, listing, terraform, xml, yaml};
use crate::formats::{FormatError, Place, Result, replace_file};
use crate::model::Index;

/// Makes the file if need be. Returns the indexes that it lacked.
pub fn append(path: &Path, wanted: &[Index]) -> Result<Vec<Index>> {
    let named = |error: FormatError| error.in_file(path.display());
    if path.to_string_lossy().ends_with(".tf.json") {
        return Err(named(
            Place::File.fault("dslens writes Terraform only in its own syntax; name a .tf file"),
        ));
    }
    let old = match std::fs::read(path) {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => String::new(),
        read => String::from_utf8(read.map_err(|error| named(error.into()))?).map_err(|_| {
            named(Place::File.fault("only a UTF-8 file can be edited; save it as UTF-8"))
        })?,
    };
    let (new, added) = appended(&old, IndexFormat::of_file(path), wanted).map_err(named)?;
    if !added.is_empty() {
        replace_file(path, |out| {
            out.write_all(new.as_bytes()).map_err(|error| named(error.into()))
        })?;
    }
    Ok(added)
}

pub(super) fn appended(
    old: &str,
    if_blank: IndexFormat,
    wanted: &[Index],
) -> Result<(String, Vec<Index>)> {
    if old.trim_start_matches('\u{feff}').trim().is_empty() {
        let added = crate::model::unique(wanted.iter().cloned());
        return Ok((if_blank.write(&added), added));
    }
    let file = IndexFile::parse_or(old, if_blank)?;
    let (mut expected, mut added) = (file.indexes, Vec::new());
    for index in wanted {
        if expected.iter().all(|other| other.normalized() != index.normalized()) {
            expected.push(index.clone());
            added.push(index.clone());
        }
    }
    if added.is_empty() {
        return Ok((old.to_owned(), added));
    }
    if file.is_from_error || listing::is_listing(old) {
        let cause = "this reports on indexes and is not deployed; name the file that declares them";
        return Err(Place::File.fault(cause));
    }
    let entries: Vec<_> = added.iter().map(Entry::from).collect();
    let (replaced, addition) = match IndexFormat::of_text(old).unwrap_or(if_blank) {
        IndexFormat::Yaml => yaml::insertion(old, &entries),
        IndexFormat::Xml => xml::insertion(old, &entries),
        IndexFormat::Terraform => terraform::insertion(old, &entries)?,
        IndexFormat::Json => listing::insertion(old, &entries),
    };
    let addition = if old.contains("\r\n") { addition.replace('\n', "\r\n") } else { addition };
    let new = [&old[..replaced.start], &addition, &old[replaced.end..]].concat();
    // The edit is textual, so read it back before trusting it.
    let mut found = IndexFile::parse_or(&new, if_blank).unwrap_or_default().indexes;
    found.sort();
    expected.sort();
    if found != expected {
        let cause = "its layout is too unusual to edit safely; add the index by hand";
        return Err(Place::File.fault(cause));
    }
    Ok((new, added))
}
