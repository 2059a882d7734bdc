//! One transaction's changes to entities.
//!
//! Changes gather in a sorter and reach the blocks at [`Writer::flush`], so one edit and a million
//! imported rows take the same path. Until then, reads see the entities as of the last flush.

use std::borrow::Cow;
use std::path::PathBuf;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::apply::apply;
use super::catalog::{self, Catalog, CatalogDefinitions};
use super::entries::EntriesMut;
use super::indexer::{IndexScope, IndexSink, Indexer};
use super::rows::BlockSource;
use super::sorter::{RowOp, SortedRows, Sorter};
use super::{Kind, Result, SetCursor, StoreError, sequences};
use crate::derive::{self, Recipe};
use crate::model::encoding::{self, Decoder};
use crate::model::{
    Databases, Entity, Id, Index, Key, Partition, PathElement, Progress, Stamp, Value, WriteLimits,
    time,
};

/// The most paths that a kind's entities may have at one time. Every process that opens the
/// workspace keeps the statistics of each in memory.
const MAX_PATHS: usize = 50_000;

/// A kind with changes under way. The catalog has it as it was at the last flush.
pub(super) struct OpenKind {
    pub indexer: Indexer,
    /// Every row that an entity of the kind has.
    pub scope: IndexScope,
    entities: SetCursor,
}

/// An entity as of the last flush, with the row that it was read from.
pub(super) struct StoredEntity {
    pub entity: Entity,
    pub stamp: Stamp,
    pub row: Vec<u8>,
}

impl StoredEntity {
    pub fn from_row(kind: &Kind, row: Vec<u8>) -> Result<Self> {
        let (entity, stamp) = kind.decode_row(&row)?;
        Ok(Self { entity, stamp, row })
    }
}

pub struct Writer<'a> {
    pub(super) draft: Arc<dyn EntriesMut>,
    /// Reads blocks from the draft.
    pub(super) source: Arc<BlockSource>,
    pub(super) catalog: Catalog,
    pub(super) open_kinds: Vec<OpenKind>,
    pub(super) sorter: Sorter,
    pub(super) limits: WriteLimits,
    pub(super) progress: &'a Progress,
    /// The keys that mutations have changed since the last flush.
    pub(super) mutated: HashSet<Key>,
    /// Each open kind's place in `open_kinds`, by its partition and name.
    places: HashMap<(Partition, String), usize>,
    /// The definitions that the draft began with.
    saved_definitions: Arc<CatalogDefinitions>,
    /// The folder in which a large change sorts its rows.
    scratch: PathBuf,
}

impl<'a> Writer<'a> {
    /// Begins the commit that follows the one in `catalog`.
    pub(super) fn begin(
        draft: Arc<dyn EntriesMut>,
        mut catalog: Catalog,
        scratch: PathBuf,
        limits: WriteLimits,
        progress: &'a Progress,
    ) -> Result<Self> {
        catalog.head.commit += 1;
        catalog.head.time = time::now().max(catalog.head.time.saturating_add(1));
        catalog.unshared_properties = 0;
        let mut writer = Self::upgrading(draft, catalog, scratch, progress)?;
        writer.limits = limits;
        Ok(writer)
    }

    /// Makes a writer that has brought an older version's kinds and derived rows up to date. What
    /// is stored already is held to today's limits, whichever profile the next change is under.
    pub(super) fn upgrading(
        draft: Arc<dyn EntriesMut>,
        catalog: Catalog,
        scratch: PathBuf,
        progress: &'a Progress,
    ) -> Result<Self> {
        let mut writer = Self {
            source: BlockSource::uncached(draft.clone()),
            draft,
            saved_definitions: catalog.definitions.clone(),
            catalog,
            open_kinds: Vec::new(),
            sorter: Sorter::new(&scratch),
            limits: WriteLimits::TODAY,
            progress,
            mutated: HashSet::default(),
            places: HashMap::default(),
            scratch,
        };
        if writer.catalog.has_old_kinds {
            writer.upgrade_kinds()?;
        }
        if writer.catalog.definitions.derive_version != derive::VERSION {
            writer.catalog.definitions_mut().derive_version = derive::VERSION;
            writer.rebuild_derived()?;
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

    /// The stamp of an entity that this commit creates.
    pub fn stamp(&self) -> Stamp {
        let head = self.catalog.head;
        Stamp { version: head.commit, created: head.time, updated: head.time }
    }

    /// A kind, whose totals and highest id include what this change has put so far.
    pub fn kind(&self, partition: &Partition, name: &str) -> Option<&Kind> {
        let mut partition = partition.clone();
        self.databases().resolve(&mut partition);
        match self.places.get(&(partition.clone(), name.to_owned())) {
            Some(place) => Some(&self.open_kinds[*place].indexer.kind),
            None => self.catalog.kind(&partition, name),
        }
    }

    pub fn set_note(&mut self, name: &str, value: &impl serde::Serialize) -> Result<()> {
        self.catalog.save_note(&*self.draft, name, &catalog::to_json(value)?)
    }

    pub fn note<T: serde::de::DeserializeOwned + Default>(&self, name: &str) -> Result<T> {
        self.catalog.note(&*self.draft, name)
    }

    pub(super) fn recipes_of(&self, kind: &str) -> Vec<Recipe> {
        self.recipes().iter().filter(|recipe| recipe.kind == kind).cloned().collect()
    }

    /// The different composite indexes that are declared for a kind.
    pub(super) fn composites_of(&self, kind: &str) -> Vec<Index> {
        let mut composites = Vec::new();
        for index in self.indexes() {
            if index.kind == kind && !index.is_built_in() {
                composites.push(index.normalized());
            }
        }
        composites.sort();
        composites.dedup();
        composites
    }

    /// Opens a kind for changes, making it if it is new, and returns its place in `open_kinds`.
    pub(super) fn open_kind(&mut self, partition: &Partition, name: &str) -> usize {
        // An import saves one kind after another, so the last one opened is the likeliest.
        if let Some(last) = self.open_kinds.last()
            && last.indexer.kind.name == name
            && last.indexer.kind.partition == *partition
        {
            return self.open_kinds.len() - 1;
        }

        let next_place = self.open_kinds.len();
        let place = *self.places.entry((partition.clone(), name.to_owned())).or_insert(next_place);
        if place == next_place {
            let opened = self.load_kind(partition, name);
            self.open_kinds.push(opened);
        }
        place
    }

    fn load_kind(&mut self, partition: &Partition, name: &str) -> OpenKind {
        let mut kind = match self.catalog.kind(partition, name) {
            Some(kind) => kind.clone(),
            None => Kind {
                partition: partition.clone(),
                name: name.to_owned(),
                entities: self.catalog.head.last_set.allocate(),
                ..Kind::default()
            },
        };
        let recipes = self.recipes_of(name);
        for recipe in &recipes {
            if recipe.is_sequence() {
                kind.sequences.entry(recipe.name.clone()).or_default();
            }
        }
        OpenKind {
            scope: IndexScope::whole(&recipes, self.composites_of(name)),
            entities: kind.entity_rows(&self.source),
            indexer: Indexer::open(kind),
        }
    }

    /// Gives an open kind together with the sink that its rows go to.
    pub(super) fn kind_and_sink(&mut self, place: usize) -> (&mut OpenKind, IndexSink<'_>) {
        let sink = IndexSink {
            sorter: &mut self.sorter,
            last_set: &mut self.catalog.head.last_set,
            limits: &self.limits,
        };
        (&mut self.open_kinds[place], sink)
    }

    /// Reads an entity as of the last flush.
    pub(super) fn stored(&mut self, key: &Key) -> Result<Option<StoredEntity>> {
        if self.catalog.kind(&key.partition, key.kind()).is_none() {
            return Ok(None);
        }
        let place = self.open_kind(&key.partition, key.kind());
        let open = &mut self.open_kinds[place];
        let mut row = encoding::encode_path(key);
        let Some(record) = open.entities.record(&row)? else { return Ok(None) };
        let (entity, stamp) = open.indexer.kind.decode(key.clone(), &record)?;
        row.extend_from_slice(&record);
        Ok(Some(StoredEntity { entity, stamp, row }))
    }

    /// Saves the entity, and says whether it replaced one. A key may be put once between flushes.
    pub fn put(&mut self, entity: &Entity) -> Result<bool> {
        let entity = self.admit(entity)?;
        let old = self.stored(&entity.key)?;
        self.save(&entity, old.as_ref())?;
        Ok(old.is_some())
    }

    /// Checks the entity, and gives its keys the form that they are stored in.
    pub(super) fn admit<'e>(&mut self, entity: &'e Entity) -> Result<Cow<'e, Entity>> {
        entity.check().map_err(|cause| StoreError::Invalid { key: entity.key.clone(), cause })?;
        if !entity.names_a_database() {
            return Ok(Cow::Borrowed(entity));
        }

        let mut entity = entity.clone();
        let mut databases = self.databases().clone();
        databases.adopt(&entity.key.partition, || self.has_entities_at_home());
        databases.admit(&mut entity);
        if databases != *self.databases() {
            self.catalog.definitions_mut().databases = databases;
        }
        Ok(Cow::Owned(entity))
    }

    fn has_entities_at_home(&self) -> bool {
        let open = self.open_kinds.iter().map(|open| &open.indexer.kind);
        let mut kinds = self.catalog.kinds().chain(open);
        kinds.any(|kind| kind.partition.database.is_none() && kind.stats.entities > 0)
    }

    /// Puts `entity` in the place of `old`.
    pub(super) fn save(&mut self, entity: &Entity, old: Option<&StoredEntity>) -> Result<Stamp> {
        let place = self.open_kind(&entity.key.partition, entity.key.kind());
        let paths_before = self.open_kinds[place].indexer.live_paths();
        let mut stamp = self.stamp();
        if let Some(old) = old {
            self.remove(old)?;
            stamp.created = old.stamp.created;
        }

        let entity = self.open_kinds[place].as_stored(entity, old)?;
        self.index(place, &entity, RowOp::Add)?;

        let indexer = &mut self.open_kinds[place].indexer;
        // A kind that is over the limit already may still be changed, if it gains no paths.
        if indexer.live_paths() > MAX_PATHS.max(paths_before) {
            let cause = format!("its kind would have over {MAX_PATHS} different properties");
            return Err(StoreError::Entity { key: entity.key.clone(), cause });
        }
        if let Some(PathElement { id: Id::Int(id), .. }) = entity.key.path.last() {
            indexer.kind.highest_id = indexer.kind.highest_id.max(*id);
        }
        indexer.add_record(&entity, stamp, &mut self.sorter);
        Ok(stamp)
    }

    pub(super) fn remove(&mut self, old: &StoredEntity) -> Result<()> {
        let key = &old.entity.key;
        let place = self.open_kind(&key.partition, key.kind());
        self.index(place, &old.entity, RowOp::Remove)?;
        let entities = self.open_kinds[place].indexer.kind.entities;
        self.sorter.add_whole(entities, RowOp::Remove, &old.row);
        Ok(())
    }

    /// Adds or removes all of an entity's index rows.
    fn index(&mut self, place: usize, entity: &Entity, op: RowOp) -> Result<()> {
        let (open, mut sink) = self.kind_and_sink(place);
        let footprint = open.indexer.apply(entity, op, &open.scope, &mut sink)?;

        let kind = &mut open.indexer.kind;
        kind.entries_ceiling = kind.entries_ceiling.max(footprint.entries());
        for (name, numbering) in &mut kind.sequences {
            numbering.doubt(name, entity);
        }
        Ok(())
    }

    /// Writes the gathered rows to their blocks, and the open kinds to the catalog.
    pub fn flush(&mut self) -> Result<()> {
        if self.open_kinds.is_empty() {
            return Ok(());
        }
        let open_kinds = std::mem::take(&mut self.open_kinds);
        let sorter = std::mem::replace(&mut self.sorter, Sorter::new(&self.scratch));
        self.places.clear();
        self.mutated.clear();

        let sorted = sorter.finish()?;
        for open in &open_kinds {
            if open.indexer.may_have_duplicates() {
                self.refuse_duplicates(&sorted, &open.indexer.kind)?;
            }
        }
        self.progress.begin("writing index rows", sorted.rows());
        apply(&*self.draft, sorted, self.progress)?;
        for open in open_kinds {
            self.close_kind(open.indexer)?;
        }
        Ok(())
    }

    /// Saves a kind whose rows have been written, and drops whatever no entity uses any more.
    fn close_kind(&mut self, indexer: Indexer) -> Result<()> {
        let (mut kind, changes) = indexer.close();
        for set in changes.emptied_sets {
            set.delete(&*self.draft)?;
        }
        if kind.stats.entities == 0 {
            return self.catalog.remove_kind(&*self.draft, &kind);
        }
        sequences::check(&mut kind, self.recipes(), &self.source)?;
        self.catalog.update_kind(&*self.draft, kind, &changes.names)
    }

    /// Fails if two of the entities added to the kind have one key. Sorting has made them adjacent.
    fn refuse_duplicates(&self, sorted: &SortedRows, kind: &Kind) -> Result<()> {
        self.progress.begin("checking keys", kind.stats.entities);
        // No row starts with this byte, so the first is not taken for a duplicate.
        let mut last_path = vec![encoding::AFTER];
        sorted.each_added(kind.entities, self.progress, |row| {
            if row.starts_with(&last_path) {
                let (entity, _) = kind.decode_row(row)?;
                return Err(StoreError::DuplicateKey(entity.key));
            }
            let path = Decoder::new(row).raw_path().unwrap_or(row);
            path.clone_into(&mut last_path);
            Ok(())
        })
    }

    /// Leaves the draft ready to be committed, and returns its catalog.
    pub(super) fn finish(mut self) -> Result<Catalog> {
        self.flush()?;
        self.progress.begin("saving", 0);
        self.progress.check()?;
        self.catalog.save(&*self.draft, &self.saved_definitions)?;
        Ok(self.catalog)
    }
}

impl OpenKind {
    /// The entity as its record will have it: with its sequence numbers, and nothing derived.
    fn as_stored<'e>(
        &mut self,
        entity: &'e Entity,
        old: Option<&StoredEntity>,
    ) -> Result<Cow<'e, Entity>> {
        let mut entity = Cow::Borrowed(entity);
        for recipe in &self.scope.recipes {
            if entity.properties.get(&recipe.name).is_some() {
                drop_derived(entity.to_mut(), recipe)?;
            }
        }
        for (name, numbering) in &mut self.indexer.kind.sequences {
            numbering.number(name, &mut entity, old.map(|old| &old.entity));
        }
        Ok(entity)
    }
}

/// An export carries derived properties. They are dropped on the way back in if the recipe gives
/// the same values. Anything else under that name would be lost, so it is refused.
fn drop_derived(entity: &mut Entity, recipe: &Recipe) -> Result<()> {
    let given = entity.indexed_values(&recipe.name);
    entity.properties.0.retain(|(name, _)| **name != *recipe.name);

    // A flag that follows the clock may have been exported at another time.
    let is_clock_flag = recipe.moves_with_clock() && matches!(given[..], [Value::Bool(_)]);
    if is_clock_flag || given == recipe.values(entity) {
        return Ok(());
    }
    let cause = format!(
        "{} is derived by a recipe here, and has another value in this entity",
        recipe.name
    );
    Err(StoreError::Entity { key: entity.key.clone(), cause })
}
