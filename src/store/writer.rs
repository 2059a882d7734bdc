//! One transaction's changes to entities.
//!
//! Changes gather in a sorter and reach the blocks at [`Writer::flush`], so one edit and a million
//! imported rows take the same path.

use std::borrow::Cow;
use std::path::PathBuf;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::apply::apply;
use super::catalog::{self, Catalog, Definitions};
use super::entries::Draft;
use super::indexer::{Indexer, RowSink, Scope};
use super::rows::Source;
use super::sorter::{Change, Sorted, Sorter};
use super::{Cursor, Kind, Result, StoreError, sequences};
use crate::derive::{self, Recipe};
use crate::model::encoding::{self, Decoder};
use crate::model::{
    Databases, Entity, Id, Index, Key, Partition, PathElement, Progress, Stamp, Value, WriteLimits,
    time,
};

/// A kind with changes under way. The catalog has it as it was at the last flush.
pub(super) struct OpenKind {
    pub indexer: Indexer,
    /// Every row that an entity of the kind has.
    pub scope: Scope,
    entities: Cursor,
}

/// An entity as of the last flush.
pub(super) struct Stored {
    pub entity: Entity,
    pub stamp: Stamp,
    pub row: Vec<u8>,
}

pub struct Writer<'a> {
    pub(super) draft: Arc<dyn Draft>,
    pub(super) source: Arc<Source>,
    pub(super) catalog: Catalog,
    pub(super) open: Vec<OpenKind>,
    pub(super) sorter: Sorter,
    pub(super) limits: WriteLimits,
    pub(super) progress: &'a Progress,
    /// The keys that mutations have changed since the last flush.
    pub(super) mutated: HashSet<Key>,
    /// Each open kind's place in `open`.
    places: HashMap<(Partition, String), usize>,
    earlier: Arc<Definitions>,
    scratch: PathBuf,
}

impl<'a> Writer<'a> {
    pub(super) fn new(
        draft: Arc<dyn Draft>,
        mut catalog: Catalog,
        scratch: PathBuf,
        limits: WriteLimits,
        progress: &'a Progress,
    ) -> Result<Self> {
        catalog.head.commit += 1;
        catalog.head.time = time::now().max(catalog.head.time.saturating_add(1));
        let mut writer = Self {
            source: Source::new(draft.clone()),
            draft,
            earlier: catalog.definitions.clone(),
            catalog,
            open: Vec::new(),
            sorter: Sorter::new(&scratch),
            limits,
            progress,
            mutated: HashSet::default(),
            places: HashMap::default(),
            scratch,
        };
        if writer.earlier.derive_version != derive::VERSION {
            writer.catalog.edit().derive_version = derive::VERSION;
            writer.rebuild()?;
        }
        Ok(writer)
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

    /// Of an entity that this commit creates.
    pub fn stamp(&self) -> Stamp {
        let head = self.catalog.head;
        Stamp { version: head.commit, created: head.time, updated: head.time }
    }

    /// With what this change has put so far.
    pub fn kind(&self, partition: &Partition, name: &str) -> Option<&Kind> {
        let mut partition = partition.clone();
        self.databases().resolve(&mut partition);
        let flushed = self.catalog.kind(&partition, name);
        let open =
            self.places.get(&(partition, name.to_owned())).map(|at| &self.open[*at].indexer.kind);
        open.or(flushed)
    }

    pub fn set_note(&mut self, name: &str, value: &impl serde::Serialize) -> Result<()> {
        self.catalog.save_note(&*self.draft, name, &catalog::json(value)?)
    }

    pub fn note<T: serde::de::DeserializeOwned + Default>(&self, name: &str) -> Result<T> {
        self.catalog.note(&*self.draft, name)
    }

    pub(super) fn recipes_of(&self, kind: &str) -> Vec<Recipe> {
        self.recipes().iter().filter(|recipe| recipe.kind == kind).cloned().collect()
    }

    pub(super) fn composites_of(&self, kind: &str) -> Vec<Index> {
        let own = self.indexes().iter().filter(|index| index.kind == kind && !index.is_built_in());
        let mut composites: Vec<_> = own.map(Index::normalized).collect();
        composites.sort();
        composites.dedup();
        composites
    }

    /// Its place in `open`. The kind is made if it is new.
    pub(super) fn open_kind(&mut self, partition: &Partition, name: &str) -> usize {
        let is_it = |kind: &Kind| kind.name == name && kind.partition == *partition;
        if self.open.last().is_some_and(|open| is_it(&open.indexer.kind)) {
            return self.open.len() - 1;
        }
        let at =
            *self.places.entry((partition.clone(), name.to_owned())).or_insert(self.open.len());
        if at == self.open.len() {
            let mut kind = self.catalog.kind(partition, name).cloned().unwrap_or_else(|| Kind {
                partition: partition.clone(),
                name: name.into(),
                entities: self.catalog.head.last_set.allocate(),
                ..Kind::default()
            });
            let recipes = self.recipes_of(name);
            for recipe in recipes.iter().filter(|recipe| recipe.is_sequence()) {
                kind.sequences.entry(recipe.name.clone()).or_default();
            }
            self.open.push(OpenKind {
                scope: Scope::new(true, recipes.clone(), self.composites_of(name), &recipes),
                entities: kind.entity_rows(&self.source),
                indexer: Indexer::open(kind),
            });
        }
        at
    }

    pub(super) fn stored(&mut self, key: &Key) -> Result<Option<Stored>> {
        if self.catalog.kind(&key.partition, key.kind()).is_none() {
            return Ok(None);
        }
        let (at, mut row) =
            (self.open_kind(&key.partition, key.kind()), encoding::encode_path(key));
        let (Some(record), Some(kind)) =
            (self.open[at].entities.record(&row)?, self.catalog.kind(&key.partition, key.kind()))
        else {
            return Ok(None);
        };
        let (entity, stamp) = kind.decode(key.clone(), &record)?;
        row.extend_from_slice(&record);
        Ok(Some(Stored { entity, stamp, row }))
    }

    /// Saves the entity, and says whether it replaced one. A key may be put once between flushes.
    pub fn put(&mut self, entity: &Entity) -> Result<bool> {
        let entity = self.admit(entity)?;
        let old = self.stored(&entity.key)?;
        self.save(&entity, old.as_ref()).map(|_| old.is_some())
    }

    /// Checks the entity, and gives its keys the form that they are stored in.
    pub(super) fn admit<'e>(&mut self, entity: &'e Entity) -> Result<Cow<'e, Entity>> {
        entity.check().map_err(|cause| StoreError::Invalid { key: entity.key.clone(), cause })?;
        if !entity.names_a_database() {
            return Ok(Cow::Borrowed(entity));
        }
        let (mut entity, mut databases) = (entity.clone(), self.databases().clone());
        databases.adopt(&entity.key.partition, || {
            let mut kinds = self.catalog.kinds().chain(self.open.iter().map(|it| &it.indexer.kind));
            kinds.any(|kind| kind.partition.database.is_none() && kind.stats.entities > 0)
        });
        databases.admit(&mut entity);
        if databases != *self.databases() {
            self.catalog.edit().databases = databases;
        }
        Ok(Cow::Owned(entity))
    }

    /// Puts `entity` in the place of `old`.
    pub(super) fn save(&mut self, entity: &Entity, old: Option<&Stored>) -> Result<Stamp> {
        let mut stamp = self.stamp();
        if let Some(old) = old {
            self.remove(old)?;
            stamp.created = old.stamp.created;
        }
        let at = self.open_kind(&entity.key.partition, entity.key.kind());
        let OpenKind { indexer, scope, .. } = &mut self.open[at];
        let mut entity = Cow::Borrowed(entity);
        for recipe in &scope.recipes {
            if entity.properties.get(&recipe.name).is_some() {
                drop_derived(entity.to_mut(), recipe)?;
            }
        }
        for (name, numbering) in &mut indexer.kind.sequences {
            numbering.number(name, &mut entity, old.map(|old| &old.entity));
        }
        if let Some(PathElement { id: Id::Int(id), .. }) = entity.key.path.last() {
            indexer.kind.highest_id = indexer.kind.highest_id.max(*id);
        }
        self.index(at, &entity, Change::Add)?;
        self.open[at].indexer.add_record(&entity, stamp, &mut self.sorter);
        Ok(stamp)
    }

    pub(super) fn remove(&mut self, Stored { entity, row, .. }: &Stored) -> Result<()> {
        let at = self.open_kind(&entity.key.partition, entity.key.kind());
        self.index(at, entity, Change::Remove)?;
        self.sorter.add_whole(self.open[at].indexer.kind.entities, Change::Remove, row);
        Ok(())
    }

    fn index(&mut self, at: usize, entity: &Entity, change: Change) -> Result<()> {
        let OpenKind { indexer, scope, .. } = &mut self.open[at];
        let mut out = RowSink {
            sorter: &mut self.sorter,
            last_set: &mut self.catalog.head.last_set,
            limits: &self.limits,
        };
        let entries = indexer.apply(entity, change, scope, &mut out)?.entries();
        indexer.kind.entries_ceiling = indexer.kind.entries_ceiling.max(entries);
        indexer
            .kind
            .sequences
            .iter_mut()
            .for_each(|(name, numbering)| numbering.doubt(name, entity));
        Ok(())
    }

    /// Writes the gathered rows to their blocks.
    pub fn flush(&mut self) -> Result<()> {
        if self.open.is_empty() {
            return Ok(());
        }
        self.places.clear();
        self.mutated.clear();
        let sorted = std::mem::replace(&mut self.sorter, Sorter::new(&self.scratch)).finish()?;
        let doubted: Vec<_> =
            self.open.iter().map(|open| open.indexer.may_have_duplicates()).collect();
        let kinds: Vec<_> = self.open.drain(..).map(|open| open.indexer.close()).collect();
        for (kind, _) in kinds.iter().zip(doubted).filter(|(_, is_doubted)| *is_doubted) {
            self.progress.begin("checking keys", kind.stats.entities);
            self.refuse_duplicates(&sorted, kind)?;
        }
        self.progress.begin("writing index rows", sorted.rows());
        apply(&*self.draft, sorted, self.progress)?;
        for mut kind in kinds {
            sequences::check(&mut kind, self.recipes(), &self.source)?;
            self.catalog.save_kind(&*self.draft, kind)?;
        }
        Ok(())
    }

    fn refuse_duplicates(&self, sorted: &Sorted, kind: &Kind) -> Result<()> {
        let mut last_path = vec![encoding::AFTER];
        sorted.each_added(kind.entities, self.progress, |row| {
            if row.starts_with(&last_path) {
                return Err(StoreError::DuplicateKey(kind.decode_row(row)?.0.key));
            }
            Decoder::new(row).raw_path().unwrap_or(row).clone_into(&mut last_path);
            Ok(())
        })
    }

    /// Leaves the draft ready to be committed.
    pub(super) fn finish(mut self) -> Result<Catalog> {
        self.flush()?;
        self.progress.begin("saving", 0);
        self.progress.check()?;
        self.catalog.save(&*self.draft, Some(&self.earlier))?;
        Ok(self.catalog)
    }
}

/// An export carries derived properties. They are dropped on the way back in if the recipe gives
/// the same values; anything else under that name would be lost, so it is refused.
fn drop_derived(entity: &mut Entity, recipe: &Recipe) -> Result<()> {
    let given = entity.indexed_values(&recipe.name);
    entity.properties.0.retain(|(name, _)| **name != *recipe.name);
    if given == recipe.values(entity)
        || (recipe.moves_with_clock() && matches!(given[..], [Value::Bool(_)]))
    {
        return Ok(());
    }
    let cause = format!(
        "{} is derived by a recipe here, and has another value in this entity",
        recipe.name
    );
    Err(StoreError::Entity { key: entity.key.clone(), cause })
}
