//! A consistent view of a workspace, which later writes do not change.

use std::sync::{Arc, Mutex, PoisonError};

use foldhash::{HashMap, HashSet};

use super::apply::apply;
use super::catalog::Catalog;
use super::indexer::{Indexer, RowSink, Scope};
use super::memory::InMemory;
use super::rows::{Rows, SetId, Source};
use super::sorter::{Change, Sorter};
use super::{Cursor, Kind, Result, RowCursor, StoreError};
use crate::derive::{self, Recipe};
use crate::model::encoding::{self, Decoder};
use crate::model::{
    Databases, Direction, Entity, Index, IndexLoad, Key, Name, Partition, Progress, Stamp,
    WriteLimits,
};
use crate::query::ValueSet;

pub struct Snapshot {
    source: Arc<Source>,
    pub(super) catalog: Catalog,
    /// Undeclared indexes that were built for a trial.
    trials: Mutex<HashMap<(Partition, Index), Trial>>,
}

#[derive(Clone, Default)]
struct Trial {
    rows: Option<Rows>,
    load: IndexLoad,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Staleness {
    /// Entities in the range that the clock has crossed.
    pub visited: u64,
    pub stale: u64,
}

fn has_entities(kind: &&Kind) -> bool {
    kind.stats.entities > 0
}

fn without_derived(mut kind: Kind) -> Kind {
    let derived: Vec<_> = kind.stats.properties.extract_if(.., |_, stats| stats.derived).collect();
    kind.composites.retain(|built| derived.iter().all(|(name, _)| !built.index.mentions(name)));
    kind
}

impl Snapshot {
    pub(super) fn new(source: Arc<Source>, mut catalog: Catalog) -> Self {
        if catalog.definitions.derive_version != derive::VERSION {
            // Until the next write derives them again, these rows must serve nothing.
            catalog.clone().kinds().for_each(|kind| catalog.insert(without_derived(kind.clone())));
        }
        Self { source, catalog, trials: Mutex::default() }
    }

    /// The number of the last commit that it has, and that commit's time.
    pub fn commit(&self) -> (u64, i64) {
        (self.catalog.head.commit, self.catalog.head.time)
    }

    /// For one that is kept, but seldom read.
    pub fn forget_caches(&self) {
        self.source.forget_blocks();
        self.trials.lock().unwrap_or_else(PoisonError::into_inner).clear();
    }

    /// Those with entities, by partition and name.
    pub fn kinds(&self) -> impl Iterator<Item = &Kind> {
        self.catalog.kinds().filter(has_entities)
    }

    pub fn kinds_in(&self, partition: &Partition) -> impl Iterator<Item = &Kind> + use<'_> {
        self.catalog.kinds_in(partition).filter(has_entities)
    }

    pub fn kind(&self, partition: &Partition, name: &str) -> Option<&Kind> {
        self.catalog.kind(partition, name).filter(has_entities)
    }

    pub fn indexes(&self) -> &[Index] {
        &self.catalog.definitions.indexes
    }

    pub fn recipes(&self) -> &[Recipe] {
        &self.catalog.definitions.recipes
    }

    pub fn databases(&self) -> &Databases {
        &self.catalog.definitions.databases
    }

    /// A key that someone has written, in the form that it would be stored in.
    pub fn resolve(&self, key: &Key) -> Key {
        let mut key = key.clone();
        self.databases().resolve(&mut key.partition);
        key
    }

    /// False if another version of dslens built the derived rows.
    pub fn recipes_are_current(&self) -> bool {
        self.catalog.definitions.derive_version == derive::VERSION
    }

    pub fn note<T: serde::de::DeserializeOwned + Default>(&self, name: &str) -> Result<T> {
        self.catalog.note(&*self.source.entries, name)
    }

    /// Over a property's ascending index.
    pub fn property_cursor(&self, kind: &Kind, property: &str) -> Cursor {
        Cursor::new(kind.property_rows(&self.source, property))
    }

    /// Over the entities, whose rows are their paths and then their records.
    pub fn key_cursor(&self, kind: &Kind) -> Cursor {
        kind.entity_rows(&self.source)
    }

    /// Over a composite index. One that is not built is built in memory, for this snapshot only.
    pub fn composite_cursor(
        &self,
        kind: &Kind,
        index: &Index,
        progress: &Progress,
    ) -> Result<Cursor> {
        Ok(Cursor::new(match kind.composite(index) {
            Some(built) => built.rows(&self.source),
            None => self.trial(kind, index, progress)?.rows,
        }))
    }

    pub fn index_load(&self, kind: &Kind, index: &Index, progress: &Progress) -> Result<IndexLoad> {
        kind.index_load(index).map_or_else(|| Ok(self.trial(kind, index, progress)?.load), Ok)
    }

    fn trial(&self, kind: &Kind, index: &Index, progress: &Progress) -> Result<Trial> {
        let name = (kind.partition.clone(), index.normalized());
        let trials = || self.trials.lock().unwrap_or_else(PoisonError::into_inner);
        let known = trials().get(&name).cloned();
        let trial = known.map_or_else(|| self.build_trial(kind, &name.1, progress), Ok)?;
        Ok(trials().entry(name).or_insert(trial).clone())
    }

    fn build_trial(&self, kind: &Kind, index: &Index, progress: &Progress) -> Result<Trial> {
        let scope = Scope::new(false, Vec::new(), vec![index.clone()], self.recipes());
        let (mut indexer, mut sorter) =
            (Indexer::open(Kind::default()), Sorter::new(&std::env::temp_dir()));
        let mut set = SetId::default();
        let mut out =
            RowSink { sorter: &mut sorter, last_set: &mut set, limits: &WriteLimits::TODAY };
        progress.begin(format!("trying index {index}"), kind.stats.entities);
        self.each_entity(kind, progress, |entity| {
            indexer.apply(&entity, Change::Add, &scope, &mut out).map(drop)
        })?;

        let (sorted, blocks) = (sorter.finish()?, InMemory::default());
        progress.begin(format!("trying index {index}"), sorted.rows());
        apply(&blocks, sorted, progress)?;
        let load = indexer.kind.index_load(index).unwrap_or_default();
        Ok(Trial { rows: Rows::of(&Source::new(Arc::new(blocks)), set, load.entries), load })
    }

    /// In key order, without derived properties. Advances `progress` by one for each.
    pub fn each_entity<E: From<StoreError>>(
        &self,
        kind: &Kind,
        progress: &Progress,
        mut visit: impl FnMut(Entity) -> Result<(), E>,
    ) -> Result<(), E> {
        // Uncached, since each block is read once.
        kind.entity_rows(&Source::new(self.source.entries.clone())).each(|row| {
            visit(kind.decode_row(row)?.0)?;
            Ok(progress.advance(1).map_err(StoreError::from)?)
        })
    }

    pub fn reader<'a>(&'a self, partition: &'a Partition) -> EntityReader<'a> {
        EntityReader { snapshot: self, partition, open: None }
    }

    pub fn entity(&self, key: &Key) -> Result<Option<Entity>> {
        Ok(self.stamped(key)?.map(|(entity, _)| entity))
    }

    pub fn stamped(&self, key: &Key) -> Result<Option<(Entity, Stamp)>> {
        self.reader(&key.partition).find(key.clone(), &encoding::encode_path(key))
    }

    /// Rows of a property's index that hold one of `values`.
    pub fn count(&self, kind: &Kind, property: &str, values: &ValueSet) -> Result<u64> {
        let Some(rows) = kind.property_rows(&self.source, property) else { return Ok(0) };
        let ranges = values.intervals().iter().map(|interval| interval.rows(Direction::Asc));
        ranges.map(|range| rows.count(&range.start, &range.end)).sum()
    }

    /// Entities whose encoded paths are from `low` up to `high`.
    pub fn count_keys(&self, kind: &Kind, low: &[u8], high: &[u8]) -> Result<u64> {
        Rows::of(&self.source, kind.entities, kind.stats.entities)
            .map_or(Ok(0), |rows| rows.count(low, high))
    }

    /// Calls `visit` with each distinct value of a property, encoded, and its number of entities,
    /// for as long as it returns true.
    pub fn each_value(
        &self,
        kind: &Kind,
        property: &str,
        mut visit: impl FnMut(&[u8], u64) -> bool,
    ) -> Result<()> {
        let mut cursor = self.property_cursor(kind, property);
        cursor.seek(&[])?;
        let mut value = Vec::new();
        while let Some(row) = cursor.row() {
            let first = Decoder::new(row).raw_column(Direction::Asc);
            first.ok_or(StoreError::Damaged("an index row is unreadable"))?.clone_into(&mut value);
            let mut count = 0;
            while cursor.row().is_some_and(|row| row.starts_with(&value)) {
                count += 1;
                cursor.advance()?;
            }
            if !visit(&value, count) {
                break;
            }
        }
        Ok(())
    }

    /// Finds the entities whose flag would be different at `now`. Only those with a value that the
    /// clock has crossed are read.
    pub fn stale_entities(
        &self,
        kind: &Kind,
        recipe: &Recipe,
        now: i64,
        progress: &Progress,
        found: &mut dyn FnMut(&Entity) -> Result<()>,
    ) -> Result<Staleness> {
        let fresh = recipe.as_of(Some(now));
        let (Some(old), Some(new)) = (recipe.flag(), fresh.flag()) else {
            return Ok(Staleness::default());
        };
        let (mut visited, mut stale) = (HashSet::default(), 0);
        let mut reader = self.reader(&kind.partition);
        for (before, after) in old.saved().tests().zip(new.saved().tests()).filter(|(a, b)| a != b)
        {
            let accepted = |op| ValueSet::of_op(op).unwrap_or_else(|| ValueSet::union([]));
            let (was, is) = (accepted(&before.op), accepted(&after.op));
            for interval in
                [was.without(&is), is.without(&was)].iter().flat_map(ValueSet::intervals)
            {
                let (range, mut cursor) =
                    (interval.rows(Direction::Asc), self.property_cursor(kind, &before.property));
                cursor.seek(&range.start)?;
                while let Some(row) = cursor.row().filter(|row| **row < *range.end) {
                    let mut decoder = Decoder::new(row);
                    decoder.raw_column(Direction::Asc);
                    if visited.insert(decoder.rest().to_vec()) {
                        let entity = reader.read(decoder.rest())?;
                        if old.holds(&entity) != new.holds(&entity) {
                            stale += 1;
                            found(&entity)?;
                        }
                    }
                    progress.check()?;
                    cursor.advance()?;
                }
            }
        }
        Ok(Staleness { visited: visited.len() as u64, stale })
    }
}

/// Fetches entities by encoded path. Keys often come in order, so it keeps its place.
pub struct EntityReader<'a> {
    snapshot: &'a Snapshot,
    partition: &'a Partition,
    open: Option<(&'a Kind, Name, Cursor)>,
}

impl EntityReader<'_> {
    pub fn key(&self, path: &[u8]) -> Result<Key> {
        let likely = self.open.as_ref().map(|(_, name, _)| name);
        let key = Decoder::new(path).key_of(self.partition, likely);
        key.ok_or(StoreError::Damaged("an index row is unreadable"))
    }

    /// `path` comes from an index row, so the entity must exist.
    pub fn read(&mut self, path: &[u8]) -> Result<Entity> {
        Ok(self.stamped(path)?.0)
    }

    pub fn stamped(&mut self, path: &[u8]) -> Result<(Entity, Stamp)> {
        self.find(self.key(path)?, path)?.ok_or(StoreError::Damaged("an index row has no entity"))
    }

    fn find(&mut self, key: Key, path: &[u8]) -> Result<Option<(Entity, Stamp)>> {
        if self.open.as_ref().is_none_or(|(kind, ..)| kind.name != key.kind()) {
            let kind = self.snapshot.kind(self.partition, key.kind());
            self.open = kind.map(|kind| (kind, key.kind().into(), self.snapshot.key_cursor(kind)));
        }
        let Some((kind, _, entities)) = &mut self.open else { return Ok(None) };
        entities.record(path)?.map(|record| kind.decode(key, &record)).transpose()
    }
}

impl std::fmt::Debug for Snapshot {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Snapshot").finish_non_exhaustive()
    }
}
