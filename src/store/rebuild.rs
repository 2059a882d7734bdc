//! Building index rows and statistics again from the entities, and seeing what had differed.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{DefaultHasher, Hasher};

use super::indexer::IndexScope;
use super::kind::{PropertySlot, SlotTable};
use super::rows::RowSet;
use super::{Kind, Result, SetCursor, StoreError, Writer};
use crate::model::{KindStats, Partition};

/// A hash of each index's rows, by the index's name. It is `None` if the rows are unreadable.
type IndexHashes = BTreeMap<String, Option<u64>>;

impl Writer<'_> {
    /// Rebuilds everything, and returns the names of the indexes and statistics that had differed.
    pub fn rebuild(&mut self) -> Result<Vec<String>> {
        self.flush()?;
        let mut differing = BTreeSet::new();
        for old in self.catalog.clone().kinds() {
            let hashes_before = self.hash_indexes(old);
            self.rebuild_kind(old)?;
            let gone = Kind::default();
            let new = self.catalog.kind(&old.partition, &old.name).unwrap_or(&gone);
            let hashes_after = self.hash_indexes(new);

            let place = describe_place(&old.partition);
            for index in hashes_before.keys().chain(hashes_after.keys()) {
                if hashes_before.get(index) != hashes_after.get(index) {
                    differing.insert(format!("index {index}{place}"));
                }
            }
            if !have_same_statistics(old, new) {
                differing.insert(format!("statistics of {}{place}", old.name));
            }
        }
        Ok(differing.into_iter().collect())
    }

    /// Rebuilds the kinds that have recipes, whose rows another version of dslens derived.
    pub(super) fn rebuild_derived(&mut self) -> Result<()> {
        for kind in self.catalog.clone().kinds() {
            if self.recipes().iter().any(|recipe| recipe.kind == kind.name) {
                self.rebuild_kind(kind)?;
            }
        }
        Ok(())
    }

    pub(super) fn rebuild_kind(&mut self, old: &Kind) -> Result<()> {
        for set in old.index_sets() {
            set.delete(&*self.draft)?;
        }
        let mut bare = Kind {
            stats: KindStats::default(),
            slots: SlotTable::default(),
            omitted_values: 0,
            composites: Vec::new(),
            entries_ceiling: 0,
            ..old.clone()
        };
        for numbering in bare.sequences.values_mut() {
            numbering.forget();
        }
        self.catalog.replace_kind(&*self.draft, bare)?;

        let scope = IndexScope::whole(&self.recipes_of(&old.name), self.composites_of(&old.name));
        self.build(old, &scope)?;
        self.restore_column_order(old)
    }

    /// A rebuild meets the columns in key order, which may not be the order that they came in.
    fn restore_column_order(&mut self, old: &Kind) -> Result<()> {
        let Some(rebuilt) = self.catalog.kind(&old.partition, &old.name) else { return Ok(()) };
        let mut kind = rebuilt.clone();
        for (name, old_slot) in &old.slots {
            if old_slot.column_rank > 0
                && let Some(slot) = rebuilt.slots.get(name)
                && slot.column_rank > 0
            {
                kind.set_slot(name, PropertySlot { column_rank: old_slot.column_rank, ..*slot });
            }
        }
        self.catalog.replace_kind(&*self.draft, kind)
    }

    fn hash_indexes(&self, kind: &Kind) -> IndexHashes {
        let mut hashes = IndexHashes::new();
        for path in kind.stats.properties.keys() {
            if let Some(rows) = kind.property_rows(&self.source, path) {
                hashes.insert(format!("{}({path})", kind.name), hash_rows(rows).ok());
            }
        }
        for composite in &kind.composites {
            if let Some(rows) = composite.rows(&self.source) {
                hashes.insert(composite.index.to_string(), hash_rows(rows).ok());
            }
        }
        hashes
    }
}

fn hash_rows(rows: RowSet) -> Result<u64> {
    let mut hasher = DefaultHasher::new();
    SetCursor::new(Some(rows)).each::<StoreError>(|row| {
        hasher.write(row);
        Ok(())
    })?;
    Ok(hasher.finish())
}

/// For example ` in project shop in namespace north`, or nothing for the default partition.
fn describe_place(partition: &Partition) -> String {
    let mut place = String::new();
    for (word, name) in partition.parts() {
        place += &format!(" in {} {name}", word.to_lowercase());
    }
    place
}

fn have_same_statistics(old: &Kind, new: &Kind) -> bool {
    if old.stats.entities != new.stats.entities || old.stats.bytes != new.stats.bytes {
        return false;
    }
    let has_same_columns = column_counts(old).eq(column_counts(new));
    let has_same_sequences =
        new.sequences.keys().all(|name| old.sequence(name) == new.sequence(name));
    // Which values a crowded kind leaves out depends on the order that they came in.
    let is_crowded = old.omitted_values > 0 || new.omitted_values > 0;
    let has_same_properties = is_crowded || old.stats.properties == new.stats.properties;
    has_same_columns && has_same_sequences && has_same_properties
}

/// Each top-level name, with the number of entities that have it.
fn column_counts(kind: &Kind) -> impl Iterator<Item = (&String, u64)> {
    let counts = kind.slots.iter().map(|(name, slot)| (name, slot.column_entities));
    counts.filter(|(_, entities)| *entities > 0)
}
