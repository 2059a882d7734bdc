//! The properties of a kind that a transaction is changing.
//!
//! Only the names that the changed entities have are loaded, so the cost of a commit does not grow
//! with the kind's other names. A name that no entity has any more is dropped at the end.
//!
//! # Values without statistics
//!
//! An unindexed map can hold millions of different keys, which are data rather than properties. So
//! once a kind has [`USUAL_PATHS`], the unindexed values of new dotted paths are omitted from the
//! statistics, and only their total is kept. Removing a value must undo exactly what adding it did,
//! so a path either counts all its unindexed values or none of them:
//!
//! - While any value is omitted, no dotted path starts to count unindexed values, since the omitted
//!   ones might be its own. A path that an indexed value starts meanwhile is marked so.
//! - When the last omitted value goes, new paths are counted again.

use foldhash::HashMap;

use super::kind::{Kind, PropertySlot, SlotTable};
use super::rows::SetId;
use super::sorter::RowOp;
use crate::model::{Leaf, Properties, PropertyStats, PropertyTable};

const USUAL_PATHS: usize = 1000;

/// One name, as the transaction has left it so far.
pub struct OpenProperty {
    name: String,
    pub stats: PropertyStats,
    slot: PropertySlot,
    /// The slot as it was when it was loaded.
    saved_slot: PropertySlot,
    /// What the current entity has under the path.
    pub current: ValueCounts,
}

#[derive(Clone, Copy, Default)]
pub struct ValueCounts {
    pub values: u64,
    pub indexed: u64,
    pub in_list: bool,
}

impl OpenProperty {
    /// The set of the built-in index. Every path that counts values has one.
    #[inline]
    pub fn set(&self) -> SetId {
        self.slot.set.unwrap_or_default()
    }

    /// Moves what the current entity has into the counts of entities.
    fn end_entity(&mut self, op: RowOp) {
        let current = std::mem::take(&mut self.current);
        op.count(&mut self.stats.entities, 1);
        if current.indexed > 0 {
            op.count(&mut self.stats.indexed, 1);
        }
        if current.indexed < current.values {
            op.count(&mut self.stats.unindexed, 1);
        }
        if current.in_list || current.values > 1 {
            op.count(&mut self.stats.lists, 1);
        }
    }
}

/// What closing the properties leaves for the caller to save.
#[derive(Default)]
pub struct PropertyChanges {
    /// The names that were added, changed or dropped.
    pub names: Vec<String>,
    /// The sets of the dropped paths. Delete them once their rows have been removed.
    pub emptied_sets: Vec<SetId>,
}

pub struct OpenProperties {
    saved_stats: PropertyTable,
    saved_slots: SlotTable,
    /// The loaded names. A name's number is its place here.
    loaded: Vec<OpenProperty>,
    numbers: HashMap<String, usize>,
    /// The number after the last one found. Entities of a kind tend to list their properties in
    /// the same order, so this usually saves a lookup.
    expected: usize,
    /// The numbers of the paths under which the current entity has values.
    touched: Vec<usize>,
    /// How many paths have values, loaded or not.
    live_paths: usize,
    omitted_values: u64,
    last_column_rank: u64,
}

impl OpenProperties {
    pub fn of(kind: &Kind) -> Self {
        Self {
            saved_stats: kind.stats.properties.clone(),
            saved_slots: kind.slots.clone(),
            loaded: Vec::new(),
            numbers: HashMap::default(),
            expected: 0,
            touched: Vec::new(),
            live_paths: kind.stats.properties.len(),
            omitted_values: kind.omitted_values,
            last_column_rank: kind.last_column_rank,
        }
    }

    pub fn live_paths(&self) -> usize {
        self.live_paths
    }

    #[inline]
    pub fn get_mut(&mut self, number: usize) -> &mut OpenProperty {
        &mut self.loaded[number]
    }

    /// The number of a name that the kind has, or that this transaction has met.
    #[inline]
    fn find(&mut self, name: &str) -> Option<usize> {
        let is_expected = self.loaded.get(self.expected).is_some_and(|next| next.name == name);
        let number = if is_expected { self.expected } else { self.look_up(name)? };
        self.expected = number + 1;
        Some(number)
    }

    fn look_up(&mut self, name: &str) -> Option<usize> {
        if let Some(number) = self.numbers.get(name) {
            return Some(*number);
        }
        let slot = *self.saved_slots.get(name)?;
        let stats = self.saved_stats.get(name).cloned().unwrap_or_default();
        Some(self.push(name, slot, stats))
    }

    fn push(&mut self, name: &str, slot: PropertySlot, stats: PropertyStats) -> usize {
        let number = self.loaded.len();
        self.numbers.insert(name.to_owned(), number);
        self.loaded.push(OpenProperty {
            name: name.to_owned(),
            stats,
            slot,
            saved_slot: slot,
            current: ValueCounts::default(),
        });
        number
    }

    /// The number of a name, which may be new to the kind.
    #[inline]
    pub fn load(&mut self, name: &str) -> usize {
        match self.find(name) {
            Some(number) => number,
            None => self.push(name, PropertySlot::default(), PropertyStats::default()),
        }
    }

    /// The number of a path that is about to count values. A new one is given a set.
    pub fn load_path(&mut self, path: &str, last_set: &mut SetId) -> usize {
        let number = self.load(path);
        let slot = &mut self.loaded[number].slot;
        if slot.set.is_none() {
            slot.set = Some(last_set.allocate());
            // Some of the omitted values may be this path's, so it must go on omitting them.
            slot.omits_unindexed = self.omitted_values > 0 && path.contains('.');
        }
        number
    }

    /// The number of the path that counts a value, or `None` if the value is omitted.
    #[inline]
    pub fn path_of(&mut self, leaf: &Leaf<'_>, op: RowOp, last_set: &mut SetId) -> Option<usize> {
        let known = self.find(leaf.path).filter(|number| self.loaded[*number].slot.set.is_some());
        let is_omitted = match known {
            _ if leaf.indexed => false,
            Some(number) => self.loaded[number].slot.omits_unindexed,
            None => leaf.path.contains('.') && self.is_crowded(),
        };
        if is_omitted {
            op.count(&mut self.omitted_values, 1);
            return None;
        }
        known.or_else(|| Some(self.load_path(leaf.path, last_set)))
    }

    /// Whether the unindexed values of a new dotted path are left out of the statistics.
    fn is_crowded(&self) -> bool {
        self.omitted_values > 0 || self.live_paths >= USUAL_PATHS
    }

    /// Gives a path under which the current entity has a value, for the caller to count that in.
    #[inline]
    pub fn touch(&mut self, number: usize) -> &mut OpenProperty {
        let property = &mut self.loaded[number];
        if property.current.values == 0 {
            self.touched.push(number);
            if property.stats.entities == 0 {
                self.live_paths += 1;
            }
        }
        property
    }

    /// Counts an entity in, or out, under each of its top-level names.
    pub fn count_columns(&mut self, properties: &Properties, op: RowOp) {
        self.expected = 0;
        for (name, _) in &properties.0 {
            let number = self.load(name);
            let slot = &mut self.loaded[number].slot;
            op.count(&mut slot.column_entities, 1);
            if slot.column_rank == 0 {
                self.last_column_rank += 1;
                slot.column_rank = self.last_column_rank;
            }
        }
    }

    /// Counts the current entity in, or out, under each path that it has touched.
    pub fn end_entity(&mut self, op: RowOp) {
        for number in self.touched.drain(..) {
            let property = &mut self.loaded[number];
            property.end_entity(op);
            if property.stats.entities == 0 {
                self.live_paths = self.live_paths.saturating_sub(1);
            }
        }
        self.expected = 0;
    }

    /// Puts the changes into the kind that these properties were opened from. What has not changed
    /// stays shared with earlier snapshots.
    pub fn close(self, kind: &mut Kind) -> PropertyChanges {
        kind.omitted_values = self.omitted_values;
        kind.last_column_rank = self.last_column_rank;

        let mut changes = PropertyChanges::default();
        for OpenProperty { name, mut stats, mut slot, saved_slot, .. } in self.loaded {
            let mut has_changed = false;
            if stats.entities == 0 {
                changes.emptied_sets.extend(slot.set.take());
                slot.omits_unindexed = false;
                kind.stats.properties.remove(&name);
            } else {
                stats.types.retain(|_, count| *count > 0);
                if self.saved_stats.get(&name) != Some(&stats) {
                    kind.stats.properties.insert(name.clone(), stats);
                    has_changed = true;
                }
            }

            if slot.column_entities == 0 {
                slot.column_rank = 0;
            }
            if slot != saved_slot {
                kind.set_slot(&name, slot);
                has_changed = true;
            }
            if has_changed {
                changes.names.push(name);
            }
        }
        changes
    }
}
