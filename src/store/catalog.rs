//! The `meta` table: the format version, the catalog of what is stored, and the user's notes.

use std::collections::BTreeMap;

use redb::{ReadableTable, TableDefinition};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::rows::SetId;
use super::{Result, StoreError, record};
use crate::derive::{Recipe, SequenceState};
use crate::model::encoding::Decoder;
use crate::model::{Entity, Index, IndexLoad, Key, KindStats, Name};

/// Each value is JSON.
pub const META: TableDefinition<'_, &str, &[u8]> = TableDefinition::new("meta");
pub const FORMAT_KEY: &str = "format";
pub const CATALOG_KEY: &str = "catalog";

pub fn read<T: DeserializeOwned + Default>(
    meta: &impl ReadableTable<&'static str, &'static [u8]>,
    key: &str,
) -> Result<T> {
    let Some(json) = meta.get(key)? else { return Ok(T::default()) };
    serde_json::from_slice(json.value())
        .map_err(|_| StoreError::Damaged("its catalog is unreadable"))
}

pub fn write(txn: &redb::WriteTransaction, key: &str, value: &impl Serialize) -> Result<()> {
    let json = serde_json::to_vec(value).map_err(std::io::Error::from)?;
    txn.open_table(META)?.insert(key, &json[..])?;
    Ok(())
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Catalog {
    pub last_set: SetId,
    pub indexes: Vec<Index>,
    pub recipes: Vec<Recipe>,
    /// The [`crate::derive::VERSION`] that the derived rows were built under.
    pub derive_version: u32,
    /// Sorted by namespace and name.
    pub kinds: Vec<Kind>,
}

/// One kind in one namespace.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Kind {
    pub namespace: String,
    pub name: String,
    pub stats: KindStats,
    /// The highest id that a root entity has had, for numbering rows that come without keys.
    pub highest_id: i64,
    pub(super) entities: SetId,
    /// Records refer to property names by their place here, so it only ever grows.
    pub(super) names: Vec<Name>,
    /// The top-level names among them.
    pub(super) columns: Vec<String>,
    pub(super) built_in: BTreeMap<String, SetId>,
    pub(super) composites: Vec<Composite>,
    pub(super) sequences: BTreeMap<String, Numbering>,
    /// No entity has more index entries than this.
    pub(super) entries_ceiling: u64,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Composite {
    pub index: Index,
    pub set: SetId,
    pub load: IndexLoad,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Numbering {
    pub highest: i64,
    pub state: Option<SequenceState>,
}

impl Kind {
    pub(super) fn composite(&self, index: &Index) -> Option<&Composite> {
        let wanted = index.normalized();
        self.composites.iter().find(|composite| composite.index == wanted)
    }

    /// `None` unless the composite index is built.
    pub fn index_load(&self, index: &Index) -> Option<IndexLoad> {
        self.composite(index).map(|composite| composite.load)
    }

    pub fn composite_loads(&self) -> impl Iterator<Item = IndexLoad> {
        self.composites.iter().map(|composite| composite.load)
    }

    /// The stored top-level properties, in the order first seen.
    pub fn columns(&self) -> impl Iterator<Item = String> {
        let stored =
            |name: &&String| self.stats.properties.get(*name).is_none_or(|stats| !stats.derived);
        self.columns.iter().filter(stored).cloned()
    }

    pub fn sequence(&self, property: &str) -> Option<&SequenceState> {
        self.sequences.get(property)?.state.as_ref()
    }
}

const UNREADABLE: StoreError = StoreError::Damaged("an entity is unreadable");

pub fn decode_entity(key: Key, record: &[u8], names: &[Name]) -> Result<Entity> {
    Ok(Entity { key, properties: record::decode(record, names).ok_or(UNREADABLE)? })
}

pub fn decode_row(row: &[u8], namespace: &str, names: &[Name]) -> Result<Entity> {
    let mut decoder = Decoder::new(row);
    decode_entity(decoder.key(namespace).ok_or(UNREADABLE)?, decoder.rest(), names)
}
