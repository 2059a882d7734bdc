//! Format 1 had its catalog as one JSON value in `meta`, and a table `rows/N` for each set. Blocks
//! and records read the same today, so converting it is copying.

use redb::{ReadTransaction, ReadableTable, TableDefinition, TableError};
use serde_json::{Value, json};

use super::catalog::{Catalog, UNREADABLE};
use super::guard::guarded;
use super::rows::{LAST, SetId};
use super::table::{Bytes, META, Transaction};
use super::{Kind, Result};

/// Makes `draft` a copy of `old`, which may be the same file as it was before.
pub fn convert(old: &ReadTransaction, draft: &Transaction) -> Result<()> {
    draft.start_afresh()?;
    let mut catalog = Catalog::default();
    for (name, json) in guarded(|| meta(old))? {
        if let Some(name) = name.strip_prefix("note/") {
            catalog.save_note(draft, name, &json)?;
        } else if name == "catalog" {
            let json = serde_json::from_slice(&json).map_err(|_| UNREADABLE)?;
            copy_kinds(json, old, draft, &mut catalog)?;
        }
    }
    // Its entities have no stamps, and count as saved by this commit.
    catalog.head.commit = 1;
    catalog.save(draft, None)
}

fn meta(old: &ReadTransaction) -> Result<Vec<(String, Vec<u8>)>> {
    let table = old.open_table(META)?;
    let owned =
        table.iter()?.map(|it| it.map(|(name, json)| (name.value().into(), json.value().into())));
    Ok(owned.collect::<Result<_, _>>()?)
}

fn parse<T: serde::de::DeserializeOwned>(json: &Value) -> Result<T> {
    T::deserialize(json).map_err(|_| UNREADABLE)
}

fn copy_kinds(
    json: Value,
    old: &ReadTransaction,
    draft: &Transaction,
    catalog: &mut Catalog,
) -> Result<()> {
    catalog.definitions = parse(&json)?;
    catalog.head.last_set = parse(&json["last_set"])?;
    for mut fields in parse::<Vec<serde_json::Map<_, _>>>(&json["kinds"])? {
        let partition = json!({ "namespace": fields.remove("namespace") });
        fields.insert("partition".to_owned(), partition);
        let kind: Kind = parse(&fields.into())?;
        let indexes = kind.built_in.values().chain(kind.composites.iter().map(|built| &built.set));
        for set in indexes.chain([&kind.entities]) {
            guarded(|| copy_set(*set, old, draft))?;
        }
        catalog.save_kind(draft, kind)?;
    }
    Ok(())
}

fn copy_set(set: SetId, old: &ReadTransaction, draft: &Transaction) -> Result<()> {
    let table =
        match old.open_table(TableDefinition::<Bytes, Bytes>::new(&format!("rows/{}", set.0))) {
            Err(TableError::TableDoesNotExist(_)) => return Ok(()),
            opened => opened?,
        };
    let (mut low, mut blocks) = (Vec::new(), table.iter()?.peekable());
    while let Some((bound, block)) = blocks.next().transpose()? {
        let bound = if blocks.peek().is_some() { bound.value() } else { LAST };
        set.put(draft, &low, bound, &[block.value()])?;
        bound.clone_into(&mut low);
    }
    Ok(())
}
