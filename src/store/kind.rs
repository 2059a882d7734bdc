//! What the catalog knows of one kind in one partition, and reading its rows with that.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::rows::{Rows, SetId, Source};
use super::sequences::Numbering;
use super::{Cursor, Result, StoreError, record};
use crate::derive::SequenceState;
use crate::model::encoding::Decoder;
use crate::model::{Entity, Index, IndexLoad, Key, KindStats, Name, Partition, Stamp};

const UNREADABLE: StoreError = StoreError::Damaged("an entity is unreadable");

/// Stored by position, so a change to its fields is a change of format.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Kind {
    pub partition: Partition,
    pub name: String,
    pub stats: KindStats,
    /// The highest id that an entity has had, for numbering rows that come without keys.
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

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Composite {
    pub index: Index,
    pub set: SetId,
    pub load: IndexLoad,
}

impl Composite {
    pub fn rows(&self, source: &Arc<Source>) -> Option<Rows> {
        Rows::of(source, self.set, self.load.entries)
    }
}

impl Kind {
    pub(super) fn composite(&self, index: &Index) -> Option<&Composite> {
        self.composites.iter().find(|built| {
            built.index.ancestor == index.ancestor
                && built.index.columns == index.significant_columns()
        })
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

    pub(super) fn entity_rows(&self, source: &Arc<Source>) -> Cursor {
        Cursor::new(Rows::of(source, self.entities, self.stats.entities))
    }

    pub(super) fn property_rows(&self, source: &Arc<Source>, property: &str) -> Option<Rows> {
        let count = self.stats.properties.get(property)?.load.entries;
        Rows::of(source, *self.built_in.get(property)?, count)
    }

    pub(super) fn decode(&self, key: Key, record: &[u8]) -> Result<(Entity, Stamp)> {
        let (properties, stamp) = record::decode(record, &self.names).ok_or(UNREADABLE)?;
        Ok((Entity { key, properties }, stamp))
    }

    pub(super) fn decode_row(&self, row: &[u8]) -> Result<(Entity, Stamp)> {
        let mut decoder = Decoder::new(row);
        self.decode(decoder.key(&self.partition).ok_or(UNREADABLE)?, decoder.rest())
    }
}
