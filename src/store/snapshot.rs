//! A consistent view of a workspace, which later writes do not change.

use std::sync::Arc;

use foldhash::HashMap;
use parking_lot::Mutex;

use super::catalog::Catalog;
use super::error::UNREADABLE_ROW;
use super::rows::BlockSource;
use super::trial::TrialIndex;
use super::{Kind, Result, RowCursor, SetCursor, StoreError};
use crate::derive::{self, Recipe};
use crate::model::encoding::{self, Decoder};
use crate::model::{
    Databases, Direction, Entity, Index, IndexLoad, Key, Name, Partition, Progress, Stamp, StandIn,
};
use crate::query::ValueSet;

/// About what one property takes in memory: its statistics, its slot and a small block of rows.
const BYTES_FOR_A_PROPERTY: u64 = 512;

pub struct Snapshot {
    source: Arc<BlockSource>,
    catalog: Catalog,
    trials: Arc<Mutex<HashMap<(Partition, Index), TrialIndex>>>,
    stand_in: Option<StandIn>,
}

/// A file of an older format may have kinds whose last entity has gone.
fn has_entities(kind: &&Kind) -> bool {
    kind.stats.entities > 0
}

/// The kind without its derived properties, or the composite indexes that use them.
fn without_derived(kind: &Kind) -> Kind {
    let mut stripped = kind.clone();
    for (name, stats) in &kind.stats.properties {
        if stats.derived {
            stripped.stats.properties.remove(name);
            stripped.composites.retain(|built| !built.index.mentions(name));
        }
    }
    stripped
}

impl Snapshot {
    pub(super) fn new(source: Arc<BlockSource>, mut catalog: Catalog) -> Self {
        if catalog.definitions.derive_version != derive::VERSION {
            // Until the next write derives them again, these rows must serve nothing.
            for kind in catalog.clone().kinds() {
                catalog.insert(without_derived(kind));
            }
        }
        Self { source, catalog, trials: Arc::default(), stand_in: None }
    }

    /// The same entities, marked as made up, and with these indexes as the declared ones. Each index
    /// is built when a query first scans it, and once for all the snapshots that are made from this.
    pub fn standing_in(&self, mark: StandIn, indexes: &[Index]) -> Self {
        let mut catalog = self.catalog.clone();
        catalog.definitions_mut().indexes = indexes.to_vec();
        Self {
            source: self.source.clone(),
            catalog,
            trials: self.trials.clone(),
            stand_in: Some(mark),
        }
    }

    /// This is `None` for the user's own data.
    pub fn stand_in(&self) -> Option<&StandIn> {
        self.stand_in.as_ref()
    }

    /// The number of the last commit that it has. The first commit is number 1.
    pub fn commit_number(&self) -> u64 {
        self.catalog.head.commit
    }

    pub fn commit_time(&self) -> i64 {
        self.catalog.head.time
    }

    /// About how much memory its commit took for properties that it added, changed or dropped.
    /// That is what keeping the snapshot before it costs, beside the entities.
    pub fn unshared_bytes(&self) -> u64 {
        self.catalog.unshared_properties * BYTES_FOR_A_PROPERTY
    }

    /// Frees the memory of a snapshot that is kept but seldom read.
    pub fn forget_caches(&self) {
        self.source.forget_blocks();
        self.trials.lock().clear();
    }

    /// The kinds that have entities, in the order of their partitions and names.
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

    /// Gives a key that someone has written the form that it would be stored in.
    pub fn resolve(&self, key: &Key) -> Key {
        let mut key = key.clone();
        self.databases().resolve(&mut key.partition);
        key
    }

    /// This is false if another version of dslens built the derived rows.
    pub fn recipes_are_current(&self) -> bool {
        self.catalog.definitions.derive_version == derive::VERSION
    }

    /// Reads a note. One that was never saved has its type's default value.
    pub fn note<T: serde::de::DeserializeOwned + Default>(&self, name: &str) -> Result<T> {
        self.catalog.note(&*self.source.entries, name)
    }

    /// A cursor over a property's ascending index.
    pub fn property_cursor(&self, kind: &Kind, property: &str) -> SetCursor {
        SetCursor::new(kind.property_rows(&self.source, property))
    }

    /// A cursor over the entities, whose rows are their paths and then their records.
    pub fn key_cursor(&self, kind: &Kind) -> SetCursor {
        kind.entity_rows(&self.source)
    }

    /// A cursor over a composite index. One that is not built is built for this snapshot alone.
    pub fn composite_cursor(
        &self,
        kind: &Kind,
        index: &Index,
        progress: &Progress,
    ) -> Result<SetCursor> {
        let rows = match kind.composite(index) {
            Some(built) => built.rows(&self.source),
            None => self.trial(kind, index, progress)?.rows,
        };
        Ok(SetCursor::new(rows))
    }

    /// The size of a composite index. One that is not built is built for this snapshot alone.
    pub fn index_load(&self, kind: &Kind, index: &Index, progress: &Progress) -> Result<IndexLoad> {
        match kind.index_load(index) {
            Some(load) => Ok(load),
            None => Ok(self.trial(kind, index, progress)?.load),
        }
    }

    fn trial(&self, kind: &Kind, index: &Index, progress: &Progress) -> Result<TrialIndex> {
        let index = index.normalized();
        let cache_key = (kind.partition.clone(), index.clone());
        if let Some(built) = self.trials.lock().get(&cache_key) {
            return Ok(built.clone());
        }
        // The lock is not held meanwhile, so a long build keeps no other query waiting.
        let built = TrialIndex::build(self, kind, &index, progress)?;
        Ok(self.trials.lock().entry(cache_key).or_insert(built).clone())
    }

    /// Visits a kind's entities in key order, without derived properties. It advances `progress`
    /// by one for each.
    pub fn each_entity<E: From<StoreError>>(
        &self,
        kind: &Kind,
        progress: &Progress,
        mut visit: impl FnMut(Entity) -> Result<(), E>,
    ) -> Result<(), E> {
        // Each block is read once, so caching it would only push others out.
        let source = BlockSource::uncached(self.source.entries.clone());
        kind.entity_rows(&source).each(|row| {
            let (entity, _) = kind.decode_row(row)?;
            visit(entity)?;
            Ok(progress.advance(1).map_err(StoreError::from)?)
        })
    }

    pub fn reader<'a>(&'a self, partition: &'a Partition) -> EntityReader<'a> {
        EntityReader { snapshot: self, partition, current: None }
    }

    pub fn entity(&self, key: &Key) -> Result<Option<Entity>> {
        Ok(self.stamped(key)?.map(|(entity, _)| entity))
    }

    pub fn stamped(&self, key: &Key) -> Result<Option<(Entity, Stamp)>> {
        self.reader(&key.partition).find(key.clone(), &encoding::encode_path(key))
    }

    /// Counts the rows of a property's index that hold one of `values`.
    pub fn count(&self, kind: &Kind, property: &str, values: &ValueSet) -> Result<u64> {
        let Some(rows) = kind.property_rows(&self.source, property) else { return Ok(0) };
        let mut total = 0;
        for interval in values.intervals() {
            let range = interval.rows(Direction::Asc);
            total += rows.count(&range.start, &range.end)?;
        }
        Ok(total)
    }

    /// Counts the entities whose encoded paths are from `low` up to `high`.
    pub fn count_keys(&self, kind: &Kind, low: &[u8], high: &[u8]) -> Result<u64> {
        match kind.entity_set(&self.source) {
            Some(rows) => rows.count(low, high),
            None => Ok(0),
        }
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
            let column = Decoder::new(row).raw_column(Direction::Asc).ok_or(UNREADABLE_ROW)?;
            column.clone_into(&mut value);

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
}

impl std::fmt::Debug for Snapshot {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Snapshot").finish_non_exhaustive()
    }
}

/// Fetches entities by encoded path. Keys often come in order, so it keeps its place.
pub struct EntityReader<'a> {
    snapshot: &'a Snapshot,
    partition: &'a Partition,
    current: Option<KindBeingRead<'a>>,
}

struct KindBeingRead<'a> {
    kind: &'a Kind,
    /// The kind's name in the form that keys share.
    name: Name,
    entities: SetCursor,
}

impl EntityReader<'_> {
    pub fn key(&self, path: &[u8]) -> Result<Key> {
        let likely_kind = self.current.as_ref().map(|current| &current.name);
        Decoder::new(path).key_of(self.partition, likely_kind).ok_or(UNREADABLE_ROW)
    }

    /// `path` comes from an index row, so the entity must exist.
    pub fn read(&mut self, path: &[u8]) -> Result<Entity> {
        let (entity, _) = self.stamped(path)?;
        Ok(entity)
    }

    pub fn stamped(&mut self, path: &[u8]) -> Result<(Entity, Stamp)> {
        let key = self.key(path)?;
        self.find(key, path)?.ok_or(StoreError::Damaged("an index row has no entity"))
    }

    fn find(&mut self, key: Key, path: &[u8]) -> Result<Option<(Entity, Stamp)>> {
        if self.current.as_ref().is_none_or(|current| current.kind.name != key.kind()) {
            self.current = self.snapshot.kind(self.partition, key.kind()).map(|kind| {
                let entities = self.snapshot.key_cursor(kind);
                KindBeingRead { kind, name: key.kind().into(), entities }
            });
        }
        let Some(current) = &mut self.current else { return Ok(None) };
        let Some(record) = current.entities.record(path)? else { return Ok(None) };
        current.kind.decode(key, &record).map(Some)
    }
}
