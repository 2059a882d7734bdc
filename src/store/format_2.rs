//! Reading and upgrading the kinds of format 2, which differs from today's in two ways.
//!
//! - Its index rows put blobs before strings, so a kind with indexed blobs needs new rows.
//! - A kind was one entry with every name that it had ever had, and did not count the entities
//!   that have each top-level name.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Deserialize;

use super::catalog::{Catalog, unpack};
use super::entries::{Entries, FORMAT_2_KINDS};
use super::kind::{Composite, PropertySlot, SlotTable};
use super::open_properties::OpenProperties;
use super::record::NameTable;
use super::rows::SetId;
use super::sequences::Numbering;
use super::sorter::RowOp;
use super::{Kind, Result, StoreError, Writer};
use crate::derive::Recipe;
use crate::model::{KindStats, Name, Partition, Type};

/// A kind with this many paths may have left values out of its statistics, without counting them.
const CROWDED_PATHS: usize = 1000;

#[derive(Deserialize)]
pub struct Format2Kind {
    partition: Partition,
    name: String,
    stats: KindStats,
    highest_id: i64,
    entities: SetId,
    names: Vec<Name>,
    columns: Vec<String>,
    built_in: BTreeMap<String, SetId>,
    composites: Vec<Composite>,
    sequences: BTreeMap<String, Numbering>,
    entries_ceiling: u64,
}

/// The result can be read, but it must be upgraded before it is changed.
impl From<Format2Kind> for Kind {
    fn from(old: Format2Kind) -> Self {
        let last_column_rank = old.columns.len() as u64;
        let mut slots: BTreeMap<String, PropertySlot> = BTreeMap::new();
        for (path, set) in old.built_in {
            slots.entry(path).or_default().set = Some(set);
        }
        for (column, rank) in old.columns.into_iter().zip(1..) {
            slots.entry(column).or_default().column_rank = rank;
        }
        Self {
            partition: old.partition,
            name: old.name,
            stats: old.stats,
            highest_id: old.highest_id,
            entities: old.entities,
            names: Arc::new(NameTable::new(old.names)),
            slots: SlotTable::from_iter(slots),
            last_column_rank,
            omitted_values: 0,
            composites: old.composites,
            sequences: old.sequences,
            entries_ceiling: old.entries_ceiling,
        }
    }
}

pub fn read_kinds(entries: &dyn Entries) -> Result<Vec<Kind>> {
    let mut kinds = Vec::new();
    entries.each(&[FORMAT_2_KINDS], &mut |entry| {
        let old: Format2Kind = unpack(&entry.value)?;
        kinds.push(old.into());
        Ok(())
    })?;
    Ok(kinds)
}

/// Marks a catalog whose kinds were read from an older format.
pub fn mark_as_old(catalog: &mut Catalog) {
    catalog.has_old_kinds = true;
    // Version 2 of the recipes differs from version 1 only in reading blobs, and a kind with blobs
    // is rebuilt anyway. So the derived rows of every other kind can go on serving queries.
    if catalog.definitions.derive_version == 1 {
        catalog.definitions_mut().derive_version = 2;
    }
}

/// Whether the catalog is of an old file whose index rows would give wrong answers today.
pub fn has_outdated_rows(catalog: &Catalog) -> bool {
    let recipes = &catalog.definitions.recipes;
    catalog.has_old_kinds && catalog.kinds().any(|kind| indexes_blobs(kind, recipes))
}

/// Whether a blob may be in one of the kind's indexes, or be the source of a derived value.
fn indexes_blobs(kind: &Kind, recipes: &[Recipe]) -> bool {
    kind.stats.properties.iter().any(|(path, stats)| {
        stats.types.contains_key(&Type::Blob)
            && (stats.indexed > 0 || recipes.iter().any(|recipe| reads(recipe, kind, path)))
    })
}

fn reads(recipe: &Recipe, kind: &Kind, path: &str) -> bool {
    recipe.kind == kind.name && recipe.technique.sources().contains(&path)
}

impl Writer<'_> {
    /// Rewrites the kinds of an older format in today's. It reads every entity once.
    pub(super) fn upgrade_kinds(&mut self) -> Result<()> {
        self.catalog.has_old_kinds = false;
        self.draft.remove_all(&[FORMAT_2_KINDS])?;
        // Reading the catalog may have raised the recipes' version, which has to be saved.
        self.catalog.save(&*self.draft, &Arc::default())?;
        for kind in self.catalog.clone().kinds() {
            if kind.stats.entities == 0 {
                self.catalog.remove_kind(&*self.draft, kind)?;
            } else if indexes_blobs(kind, self.recipes()) || kind.slots.len() >= CROWDED_PATHS {
                self.rebuild_kind(kind)?;
            } else {
                self.count_columns(kind)?;
            }
        }
        Ok(())
    }

    /// Counts the entities that have each top-level name, and forgets the names that none has.
    fn count_columns(&mut self, old: &Kind) -> Result<()> {
        self.progress.begin(format!("upgrading {}", old.name), old.stats.entities);
        let mut properties = OpenProperties::of(old);
        old.entity_rows(&self.source).each::<StoreError>(|row| {
            let (entity, _) = old.decode_row(row)?;
            properties.count_columns(&entity.properties, RowOp::Add);
            Ok(self.progress.advance(1)?)
        })?;

        // Closing drops the names that nothing uses, but only among those that were loaded.
        for name in old.slots.keys() {
            properties.load(name);
        }
        let mut kind = old.clone();
        for set in properties.close(&mut kind).emptied_sets {
            set.delete(&*self.draft)?;
        }
        self.catalog.replace_kind(&*self.draft, kind)
    }
}
