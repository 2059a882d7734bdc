//! What the catalog knows of one kind in one partition, and reading its rows with that.
//!
//! A clone shares the tables of properties and names, so it is cheap however many there are.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::record::{self, NameTable};
use super::rows::{BlockSource, RowSet, SetId};
use super::sequences::Numbering;
use super::{Result, SetCursor, StoreError};
use crate::derive::SequenceState;
use crate::model::encoding::Decoder;
use crate::model::{Entity, Index, IndexLoad, Key, KindStats, Partition, SharedMap, Stamp};

const UNREADABLE_ENTITY: StoreError = StoreError::Damaged("an entity is unreadable");

pub type SlotTable = SharedMap<PropertySlot>;

#[derive(Clone, Debug, Default)]
pub struct Kind {
    pub partition: Partition,
    pub name: String,
    pub stats: KindStats,
    /// The highest id that an entity has had, for numbering rows that come without keys.
    pub highest_id: i64,
    /// The set that holds the entities. Its id also identifies the kind in a file.
    pub(super) entities: SetId,
    pub(super) names: Arc<NameTable>,
    /// One slot for each path that has statistics, and for each top-level name.
    pub(super) slots: SlotTable,
    /// The highest [`PropertySlot::column_rank`] that has been given.
    pub(super) last_column_rank: u64,
    /// How many values the statistics leave out. See `open_properties`.
    pub(super) omitted_values: u64,
    pub(super) composites: Vec<Composite>,
    pub(super) sequences: BTreeMap<String, Numbering>,
    /// No entity has more index entries than this.
    pub(super) entries_ceiling: u64,
}

/// What the store knows of a name beside its statistics. A name can be a path with values, a
/// top-level property, or both: in `{size: {pages: 880}}`, `size` is only a top-level property,
/// and `size.pages` is only a path.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct PropertySlot {
    /// The set of the path's built-in index. A path has one exactly when it has statistics.
    pub set: Option<SetId>,
    /// Whether the path's statistics leave out its unindexed values.
    pub omits_unindexed: bool,
    /// The number of entities that have the name at their top level.
    pub column_entities: u64,
    /// The name's place among the top-level names, in the order first seen. Zero is none.
    pub column_rank: u64,
}

impl PropertySlot {
    pub fn is_unused(&self) -> bool {
        self.set.is_none() && self.column_rank == 0
    }
}

/// A composite index that is built.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Composite {
    pub index: Index,
    pub set: SetId,
    pub load: IndexLoad,
}

impl Composite {
    pub fn rows(&self, source: &Arc<BlockSource>) -> Option<RowSet> {
        RowSet::unless_empty(source, self.set, self.load.entries)
    }
}

impl Kind {
    pub(super) fn composite(&self, index: &Index) -> Option<&Composite> {
        self.composites.iter().find(|built| {
            built.index.ancestor == index.ancestor
                && built.index.columns == index.significant_columns()
        })
    }

    /// The size of a composite index, or `None` unless it is built.
    pub fn index_load(&self, index: &Index) -> Option<IndexLoad> {
        self.composite(index).map(|composite| composite.load)
    }

    pub fn composite_loads(&self) -> impl Iterator<Item = IndexLoad> {
        self.composites.iter().map(|composite| composite.load)
    }

    /// The top-level properties that entities store, in the order first seen.
    pub fn columns(&self) -> impl Iterator<Item = String> {
        let mut ranked = Vec::new();
        for (name, slot) in &self.slots {
            let is_derived = self.stats.properties.get(name).is_some_and(|stats| stats.derived);
            if slot.column_rank > 0 && !is_derived {
                ranked.push((slot.column_rank, name));
            }
        }
        ranked.sort_unstable();
        ranked.into_iter().map(|(_, name)| name.clone())
    }

    pub fn sequence(&self, property: &str) -> Option<&SequenceState> {
        self.sequences.get(property)?.state.as_ref()
    }

    /// The sets of all its indexes, built-in and composite.
    pub(super) fn index_sets(&self) -> impl Iterator<Item = SetId> {
        let built_in = self.slots.values().filter_map(|slot| slot.set);
        built_in.chain(self.composites.iter().map(|composite| composite.set))
    }

    /// Sets a name's slot, or removes it if it says nothing.
    pub(super) fn set_slot(&mut self, name: &str, slot: PropertySlot) {
        if slot.is_unused() {
            self.slots.remove(name);
        } else {
            self.slots.insert(name.to_owned(), slot);
        }
    }

    /// Forgets a path's statistics, and returns the set of its index for the caller to delete.
    pub(super) fn forget_path(&mut self, path: &str) -> Option<SetId> {
        self.stats.properties.remove(path);
        let slot = *self.slots.get(path)?;
        self.set_slot(path, PropertySlot { set: None, omits_unindexed: false, ..slot });
        slot.set
    }

    pub(super) fn entity_set(&self, source: &Arc<BlockSource>) -> Option<RowSet> {
        RowSet::unless_empty(source, self.entities, self.stats.entities)
    }

    pub(super) fn entity_rows(&self, source: &Arc<BlockSource>) -> SetCursor {
        SetCursor::new(self.entity_set(source))
    }

    /// The rows of a property's built-in index, if it has any.
    pub(super) fn property_rows(&self, source: &Arc<BlockSource>, path: &str) -> Option<RowSet> {
        let count = self.stats.properties.get(path)?.load.entries;
        let set = self.slots.get(path)?.set?;
        RowSet::unless_empty(source, set, count)
    }

    pub(super) fn decode(&self, key: Key, record: &[u8]) -> Result<(Entity, Stamp)> {
        let (properties, stamp) = record::decode(record, &self.names).ok_or(UNREADABLE_ENTITY)?;
        Ok((Entity { key, properties }, stamp))
    }

    /// Decodes an entity's whole row, which is its path and then its record.
    pub(super) fn decode_row(&self, row: &[u8]) -> Result<(Entity, Stamp)> {
        let mut decoder = Decoder::new(row);
        let key = decoder.key(&self.partition).ok_or(UNREADABLE_ENTITY)?;
        self.decode(key, decoder.rest())
    }
}
