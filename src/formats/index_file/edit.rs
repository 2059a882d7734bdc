//! Adding indexes to a file, in the format that it has, and changing nothing else.

use std::path::Path;

use super::{
    BYTE_ORDER_MARK, Entry, IndexFile, IndexFormat, IndexInsertion, listing, terraform, xml, yaml,
};
use crate::formats::{FormatError, Place, Result};
use crate::model::{Index, lacking};

/// Returns the text of the index file at `path` with those of `indexes` that it lacks, in the
/// database that [`IndexFile::read_for`] would read. Empty text makes a new file, whose format goes
/// by its name. If the format cannot hold one of the indexes, none is added.
pub fn with_added(text: &str, path: &Path, database: &str, indexes: &[Index]) -> Result<String> {
    if path.to_string_lossy().ends_with(".tf.json") {
        let cause = "dslens writes Terraform only in its own syntax; name a .tf file";
        return Err(Place::File.fault(cause).in_file(path.display()));
    }
    edit(text, IndexFormat::of_file(path), database, indexes)
        .map_err(|error| error.in_file(path.display()))
}

/// Returns `old` with the `wanted` indexes that it lacks. `if_blank` is the format to use if the
/// text does not show one.
pub(super) fn edit(
    old: &str,
    if_blank: IndexFormat,
    database: &str,
    wanted: &[Index],
) -> Result<String> {
    let format = IndexFormat::of_text(old).unwrap_or(if_blank);
    let before = IndexFile::parse_for(old, if_blank, database)?;
    let added = lacking(&before.indexes, wanted);
    let is_blank = old.trim_start_matches(BYTE_ORDER_MARK).trim().is_empty();
    if added.is_empty() && !is_blank {
        return Ok(old.to_owned());
    }
    if before.is_from_error || (format != IndexFormat::Terraform && listing::is_listing(old)) {
        let cause = "this reports on indexes and is not deployed; name the file that declares them";
        return Err(Place::File.fault(cause));
    }

    let text = if is_blank && format != IndexFormat::Terraform {
        format.try_write(&added, &[])?
    } else {
        format.check_holds(&added)?;
        with_inserted(old, format, database, &added)?
    };

    // The edit is textual, so it is read back before it is trusted.
    let after = IndexFile::parse_for(&text, if_blank, database).map_err(|_| unusual_layout())?;
    let expected = sorted(before.indexes.iter().chain(&added));
    if sorted(after.indexes.iter()) != expected || after.special.len() != before.special.len() {
        return Err(unusual_layout());
    }
    Ok(text)
}

fn with_inserted(
    old: &str,
    format: IndexFormat,
    database: &str,
    added: &[Index],
) -> Result<String> {
    let entries: Vec<_> = added.iter().map(Entry::from).collect();
    let insertion = match format {
        IndexFormat::Yaml => Some(yaml::insertion(old, &entries)),
        IndexFormat::Xml => xml::insertion(old, &entries),
        IndexFormat::Terraform => Some(terraform::insertion(old, database, &entries)?),
        IndexFormat::Json => listing::insertion(old, &entries),
    };
    let IndexInsertion { replaced, mut text } = insertion.ok_or_else(unusual_layout)?;
    if old.contains("\r\n") {
        text = text.replace('\n', "\r\n");
    }

    let mut new = old.to_owned();
    new.replace_range(replaced, &text);
    Ok(new)
}

pub(super) fn sorted<'a>(indexes: impl Iterator<Item = &'a Index>) -> Vec<Index> {
    let mut sorted: Vec<_> = indexes.map(Index::normalized).collect();
    sorted.sort();
    sorted
}

pub(super) fn unusual_layout() -> FormatError {
    Place::File.fault("its layout is too unusual to edit safely; change it by hand")
}
