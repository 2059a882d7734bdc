//! A consistent view of a workspace, which later writes do not change.

use std::ops::Bound;
use std::sync::{Arc, Mutex, PoisonError};

use foldhash::{HashMap, HashSet};
use redb::{ReadableDatabase, ReadableTable};

use super::block::Block;
use super::catalog::{self, CATALOG_KEY, Catalog, Kind, META};
use super::indexer::{Indexer, RowSink, Scope};
use super::rows::{self, ReadTable, SetId};
use super::sorter::{Change, Sorter};
use super::{Cursor, Result, RowCursor, StoreError};
use crate::derive::{self, Recipe};
use crate::model::encoding::{self, Decoder};
use crate::model::{Direction, Entity, Index, IndexLoad, Key, Progress, WriteLimits};
use crate::query::ValueSet;

type Rows = Option<Arc<ReadTable>>;

pub struct Snapshot {
    txn: redb::ReadTransaction,
    catalog: Catalog,
    /// Undeclared indexes that were built for a trial, by namespace.
    trials: Mutex<HashMap<(String, Index), Arc<Trial>>>,
    /// Dropping a writable database ends its reads, and a report may outlive its workspace.
    _database: Option<Arc<redb::Database>>,
}

struct Trial {
    rows: Rows,
    load: IndexLoad,
    /// A table can be read only while its database is open.
    _database: redb::Database,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Staleness {
    /// Entities in the range that the clock has crossed.
    pub visited: u64,
    pub stale: u64,
}

impl Snapshot {
    pub(super) fn new(
        txn: redb::ReadTransaction,
        database: Option<Arc<redb::Database>>,
    ) -> Result<Self> {
        let mut catalog: Catalog = catalog::read(&txn.open_table(META)?, CATALOG_KEY)?;
        if catalog.derive_version != derive::VERSION {
            // Until the next write derives them again, these rows must serve nothing.
            for kind in &mut catalog.kinds {
                let derived: Vec<_> =
                    kind.stats.properties.extract_if(.., |_, stats| stats.derived).collect();
                kind.built_in.retain(|path, _| derived.iter().all(|(name, _)| name != path));
                kind.composites
                    .retain(|built| derived.iter().all(|(name, _)| !built.index.mentions(name)));
            }
        }
        Ok(Self { txn, catalog, trials: Mutex::default(), _database: database })
    }

    /// Those with entities, by namespace and name.
    pub fn kinds(&self) -> impl Iterator<Item = &Kind> {
        self.catalog.kinds.iter().filter(|kind| kind.stats.entities > 0)
    }

    pub fn kind(&self, namespace: &str, name: &str) -> Option<&Kind> {
        self.kinds().find(|kind| kind.name == name && kind.namespace == namespace)
    }

    pub fn indexes(&self) -> &[Index] {
        &self.catalog.indexes
    }

    pub fn recipes(&self) -> &[Recipe] {
        &self.catalog.recipes
    }

    /// False if another version of dslens built the derived rows.
    pub fn recipes_are_current(&self) -> bool {
        self.catalog.derive_version == derive::VERSION
    }

    pub fn note<T: serde::de::DeserializeOwned + Default>(&self, name: &str) -> Result<T> {
        catalog::read(&self.txn.open_table(META)?, &format!("note/{name}"))
    }

    fn rows(&self, set: Option<SetId>) -> Result<Rows> {
        Ok(set.map(|set| set.read(&self.txn)).transpose()?.flatten().map(Arc::new))
    }

    /// Over a property's ascending index.
    pub fn property_cursor(&self, kind: &Kind, property: &str) -> Result<Cursor> {
        Ok(Cursor::new(self.rows(kind.built_in.get(property).copied())?))
    }

    /// Over the entities, whose rows are their paths and then their records.
    pub fn key_cursor(&self, kind: &Kind) -> Result<Cursor> {
        Ok(Cursor::new(self.rows(Some(kind.entities))?))
    }

    /// Over a composite index. One that is not built is built in memory, for this snapshot only.
    pub fn composite_cursor(
        &self,
        kind: &Kind,
        index: &Index,
        progress: &Progress,
    ) -> Result<Cursor> {
        Ok(Cursor::new(match kind.composite(index) {
            Some(built) => self.rows(Some(built.set))?,
            None => self.trial(kind, index, progress)?.rows.clone(),
        }))
    }

    pub fn index_load(&self, kind: &Kind, index: &Index, progress: &Progress) -> Result<IndexLoad> {
        kind.index_load(index).map_or_else(|| Ok(self.trial(kind, index, progress)?.load), Ok)
    }

    fn trial(&self, kind: &Kind, index: &Index, progress: &Progress) -> Result<Arc<Trial>> {
        let name = (kind.namespace.clone(), index.normalized());
        let trials = || self.trials.lock().unwrap_or_else(PoisonError::into_inner);
        let known = trials().get(&name).cloned();
        let trial =
            known.map_or_else(|| self.build_trial(kind, &name.1, progress).map(Arc::new), Ok)?;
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

        let runs = sorter.finish()?;
        let database =
            redb::Database::builder().create_with_backend(redb::backends::InMemoryBackend::new())?;
        let txn = database.begin_write()?;
        progress.begin(format!("trying index {index}"), runs.rows());
        rows::apply(&txn, &runs, progress)?;
        txn.commit()?;
        let rows = set.read(&database.begin_read()?)?.map(Arc::new);
        Ok(Trial {
            rows,
            load: indexer.kind.index_load(index).unwrap_or_default(),
            _database: database,
        })
    }

    /// In key order, without derived properties. Advances `progress` by one for each.
    pub fn each_entity<E: From<StoreError>>(
        &self,
        kind: &Kind,
        progress: &Progress,
        mut visit: impl FnMut(Entity) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut cursor = self.key_cursor(kind)?;
        cursor.seek(&[])?;
        while let Some(row) = cursor.row() {
            visit(catalog::decode_row(row, &kind.namespace, &kind.names)?)?;
            progress.advance(1).map_err(StoreError::from)?;
            cursor.advance()?;
        }
        Ok(())
    }

    pub fn reader<'a>(&'a self, namespace: &'a str) -> EntityReader<'a> {
        EntityReader {
            snapshot: self,
            namespace,
            open: None,
            last_bound: Vec::new(),
            kept: Vec::new(),
        }
    }

    pub fn entity(&self, key: &Key) -> Result<Option<Entity>> {
        self.reader(&key.namespace).find(key.clone(), &encoding::encode_path(key))
    }

    /// Rows of a property's index that hold one of `values`.
    pub fn count(&self, kind: &Kind, property: &str, values: &ValueSet) -> Result<u64> {
        let Some(table) = self.rows(kind.built_in.get(property).copied())? else { return Ok(0) };
        let ranges = values.intervals().iter().map(|interval| interval.rows(Direction::Asc));
        ranges.map(|range| rows::count(&table, &range.start, &range.end)).sum()
    }

    /// Calls `visit` with each distinct value of a property, encoded, and its number of entities,
    /// for as long as it returns true.
    pub fn each_value(
        &self,
        kind: &Kind,
        property: &str,
        mut visit: impl FnMut(&[u8], u64) -> bool,
    ) -> Result<()> {
        let mut cursor = self.property_cursor(kind, property)?;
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
        let mut reader = self.reader(&kind.namespace);
        for (before, after) in old.saved().tests().zip(new.saved().tests()).filter(|(a, b)| a != b)
        {
            let accepted = |op| ValueSet::of_op(op).unwrap_or_else(|| ValueSet::union([]));
            let (was, is) = (accepted(&before.op), accepted(&after.op));
            for interval in
                [was.without(&is), is.without(&was)].iter().flat_map(ValueSet::intervals)
            {
                let (range, mut cursor) =
                    (interval.rows(Direction::Asc), self.property_cursor(kind, &before.property)?);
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

/// Fetches entities by encoded path. Keys often come in order, so it keeps a block that is met twice
/// running.
pub struct EntityReader<'a> {
    snapshot: &'a Snapshot,
    namespace: &'a str,
    open: Option<(&'a Kind, ReadTable)>,
    last_bound: Vec<u8>,
    kept: Vec<u8>,
}

impl EntityReader<'_> {
    pub fn key(&self, path: &[u8]) -> Result<Key> {
        Decoder::new(path)
            .key(self.namespace)
            .ok_or(StoreError::Damaged("an index row is unreadable"))
    }

    /// `path` comes from an index row, so the entity must exist.
    pub fn read(&mut self, path: &[u8]) -> Result<Entity> {
        self.find(self.key(path)?, path)?.ok_or(StoreError::Damaged("an index row has no entity"))
    }

    fn find(&mut self, key: Key, path: &[u8]) -> Result<Option<Entity>> {
        if self.open.as_ref().is_none_or(|(kind, _)| kind.name != key.kind()) {
            let Some(kind) = self.snapshot.kind(self.namespace, key.kind()) else {
                return Ok(None);
            };
            self.open = kind.entities.read(&self.snapshot.txn)?.map(|table| (kind, table));
        }
        let Some((kind, table)) = &self.open else { return Ok(None) };
        if !self.kept.is_empty()
            && let Some(record) = Block::new(&self.kept)?.find(path)
        {
            return catalog::decode_entity(key, &record, &kind.names).map(Some);
        }
        let mut blocks = table.lower_bound(Bound::Excluded(path))?;
        let Some((bound, block)) = blocks.next()? else { return Ok(None) };
        if bound.value() == self.last_bound {
            block.value().clone_into(&mut self.kept);
        }
        bound.value().clone_into(&mut self.last_bound);
        let record = Block::new(block.value())?.find(path);
        record.map(|record| catalog::decode_entity(key, &record, &kind.names)).transpose()
    }
}

impl std::fmt::Debug for Snapshot {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Snapshot").finish_non_exhaustive()
    }
}
