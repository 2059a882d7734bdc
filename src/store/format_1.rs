//! Format 1 had its catalog as one JSON value in `meta`, and a table `rows/N` for each set.
//!
//! Its blocks, records and kinds read as those of format 2 do. So converting it is copying, after
//! which its kinds are upgraded as that format's are.

use redb::{ReadTransaction, ReadableTable, TableDefinition, TableError};
use serde::de::DeserializeOwned;
use serde_json::{Value as Json, json};

use super::catalog::Catalog;
use super::error::UNREADABLE_CATALOG;
use super::format_2::{self, Format2Kind};
use super::guard::guarded;
use super::rows::{LAST_BOUND, SetId};
use super::table::{Bytes, FileTransaction, META};
use super::{Kind, Result};

/// Gives `draft` the rows and notes of `old`, and returns their catalog for the caller to save.
/// `old` may be the same file as it was before the draft began.
pub fn convert(old: &ReadTransaction, draft: &FileTransaction) -> Result<Catalog> {
    draft.start_afresh()?;
    let meta = guarded(|| read_meta(old))?;
    let mut catalog = match meta.iter().find(|(name, _)| name == "catalog") {
        Some((_, json)) => read_catalog(json)?,
        None => Catalog::default(),
    };
    // Its entities have no stamps, and count as saved by the first commit.
    catalog.head.commit = 1;

    for (name, json) in &meta {
        if let Some(note) = name.strip_prefix("note/") {
            catalog.save_note(draft, note, json)?;
        }
    }
    for kind in catalog.kinds() {
        for set in kind.index_sets().chain([kind.entities]) {
            guarded(|| copy_set(set, old, draft))?;
        }
    }
    Ok(catalog)
}

/// Each name in the table `meta`, with its JSON.
fn read_meta(old: &ReadTransaction) -> Result<Vec<(String, Vec<u8>)>> {
    let table = old.open_table(META)?;
    let mut entries = Vec::new();
    for entry in table.iter()? {
        let (name, json) = entry?;
        entries.push((name.value().to_owned(), json.value().to_vec()));
    }
    Ok(entries)
}

fn parse<T: DeserializeOwned>(json: &Json) -> Result<T> {
    T::deserialize(json).map_err(|_| UNREADABLE_CATALOG)
}

fn read_catalog(text: &[u8]) -> Result<Catalog> {
    let json: Json = serde_json::from_slice(text).map_err(|_| UNREADABLE_CATALOG)?;
    let mut catalog = Catalog::default();
    catalog.definitions = parse(&json)?;
    catalog.head.last_set = parse(&json["last_set"])?;
    format_2::mark_as_old(&mut catalog);

    let kinds: Vec<serde_json::Map<String, Json>> = parse(&json["kinds"])?;
    for mut fields in kinds {
        // There were no projects or databases yet, so a kind had only a namespace.
        let partition = json!({ "namespace": fields.remove("namespace") });
        fields.insert("partition".to_owned(), partition);
        let kind: Format2Kind = parse(&fields.into())?;
        catalog.insert(Kind::from(kind));
    }
    Ok(catalog)
}

fn copy_set(set: SetId, old: &ReadTransaction, draft: &FileTransaction) -> Result<()> {
    let name = format!("rows/{}", set.0);
    let table = match old.open_table(TableDefinition::<Bytes, Bytes>::new(&name)) {
        Err(TableError::TableDoesNotExist(_)) => return Ok(()),
        opened => opened?,
    };

    let mut low = Vec::new();
    let mut blocks = table.iter()?.peekable();
    while let Some((bound, block)) = blocks.next().transpose()? {
        // A set's last block must have `LAST_BOUND`, whatever key format 1 gave it.
        let bound = if blocks.peek().is_some() { bound.value() } else { LAST_BOUND };
        set.put(draft, &low, bound, &[block.value()])?;
        bound.clone_into(&mut low);
    }
    Ok(())
}
