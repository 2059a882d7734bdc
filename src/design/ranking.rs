//! A sample in the order that a shape sorts by.
//!
//! A search stops when its page is full, so its cost depends on where its matches come in the order.
//! With sets of entities renumbered by rank, "how many come before the twentieth match" is just a
//! count of bits.

use std::sync::Arc;

use fixedbitset::FixedBitSet;
use foldhash::HashMap;
use parking_lot::RwLock;

use super::clause::EntitySet;
use crate::model::{Column, Entity, encoding};

pub struct Ranking {
    /// Each entity's rank. One that lacks a sorted property has none, and is in no answer.
    ranks: Vec<Option<u32>>,
    /// Every rank that an entity has.
    all_ranks: FixedBitSet,
    /// The sets that have been renumbered, by the address of the original.
    renumbered: RwLock<HashMap<usize, RenumberedSet>>,
}

struct RenumberedSet {
    /// Holding the original stops another set from being given its address.
    _original: EntitySet,
    by_rank: EntitySet,
}

impl Ranking {
    pub fn new(entities: &[Entity], order: &[Column]) -> Self {
        let mut sorted = Vec::new();
        for (position, entity) in entities.iter().enumerate() {
            if let Some(key) = sort_key(entity, order) {
                sorted.push((key, position));
            }
        }
        sorted.sort_unstable();

        let mut ranks = vec![None; entities.len()];
        for (rank, (_, position)) in sorted.iter().enumerate() {
            ranks[*position] = Some(rank as u32);
        }

        let mut all_ranks = FixedBitSet::with_capacity(entities.len());
        all_ranks.insert_range(..sorted.len());
        Self { ranks, all_ranks, renumbered: RwLock::default() }
    }

    /// The ranks of the entities that are in every one of the sets.
    pub fn common_to<'a>(&self, sets: impl IntoIterator<Item = &'a EntitySet>) -> FixedBitSet {
        let mut common = self.all_ranks.clone();
        for set in sets {
            common.intersect_with(&self.by_rank(set));
        }
        common
    }

    fn by_rank(&self, set: &EntitySet) -> EntitySet {
        let address = Arc::as_ptr(set).addr();
        if let Some(known) = self.renumbered.read().get(&address) {
            return known.by_rank.clone();
        }

        let mut by_rank = FixedBitSet::with_capacity(self.ranks.len());
        by_rank.extend(set.ones().filter_map(|position| Some(self.ranks[position]? as usize)));
        let by_rank = Arc::new(by_rank);
        let renumbered = RenumberedSet { _original: set.clone(), by_rank: by_rank.clone() };
        self.renumbered.write().insert(address, renumbered);
        by_rank
    }
}

/// Bytes that sort as the entity does. A list sorts by the element that comes first.
fn sort_key(entity: &Entity, order: &[Column]) -> Option<Vec<u8>> {
    let mut key = Vec::new();
    for column in order {
        let values = entity.indexed_values(&column.name);
        let first = values.iter().map(|value| encoding::encode(value, column.direction)).min()?;
        key.extend(first);
    }
    Some(key)
}
