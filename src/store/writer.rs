//! One transaction's changes to entities.
//!
//! Changes gather in a sorter and reach the tables at [`Writer::flush`], so one edit and a million
//! imported rows take the same path.

use std::borrow::Cow;
use std::path::PathBuf;

use super::catalog::{self, CATALOG_KEY, Catalog, Kind, META};
use super::indexer::{Indexer, RowSink, Scope};
use super::runs::Runs;
use super::sorter::{Change, Sorter};
use super::{Result, StoreError, rows};
use crate::derive::{self, Recipe};
use crate::model::encoding::{self, Decoder};
use crate::model::{Entity, Id, Index, Key, PathElement, Progress, Value, WriteLimits};

/// A kind with changes under way.
pub(super) struct OpenKind {
    pub indexer: Indexer,
    /// Every row that an entity of the kind has.
    pub scope: Scope,
    sequences: Vec<String>,
    /// Then no key can be there already, and none is looked up.
    was_empty: bool,
}

pub struct Writer<'a> {
    pub(super) txn: &'a redb::WriteTransaction,
    /// Without the kinds that are open.
    pub(super) catalog: Catalog,
    pub(super) open: Vec<OpenKind>,
    pub(super) sorter: Sorter,
    pub(super) limits: WriteLimits,
    pub(super) progress: &'a Progress,
    scratch: PathBuf,
    keep: bool,
}

impl<'a> Writer<'a> {
    pub(super) fn new(
        txn: &'a redb::WriteTransaction,
        scratch: PathBuf,
        limits: WriteLimits,
        progress: &'a Progress,
    ) -> Result<Self> {
        let catalog = catalog::read(&txn.open_table(META)?, CATALOG_KEY)?;
        let sorter = Sorter::new(&scratch);
        let mut writer =
            Self { txn, catalog, open: Vec::new(), sorter, limits, progress, scratch, keep: true };
        if writer.catalog.derive_version != derive::VERSION {
            writer.catalog.derive_version = derive::VERSION;
            writer.rebuild()?;
        }
        Ok(writer)
    }

    pub fn indexes(&self) -> &[Index] {
        &self.catalog.indexes
    }

    pub fn recipes(&self) -> &[Recipe] {
        &self.catalog.recipes
    }

    pub fn highest_id(&self, namespace: &str, name: &str) -> i64 {
        let mut kinds =
            self.catalog.kinds.iter().chain(self.open.iter().map(|open| &open.indexer.kind));
        kinds
            .find(|kind| kind.namespace == namespace && kind.name == name)
            .map_or(0, |kind| kind.highest_id)
    }

    pub fn set_note(&mut self, name: &str, value: &impl serde::Serialize) -> Result<()> {
        catalog::write(self.txn, &format!("note/{name}"), value)
    }

    pub fn note<T: serde::de::DeserializeOwned + Default>(&self, name: &str) -> Result<T> {
        catalog::read(&self.txn.open_table(META)?, &format!("note/{name}"))
    }

    /// Throws the transaction away at its end, for a trial run.
    pub fn discard(&mut self) {
        self.keep = false;
    }

    pub(super) fn recipes_of(&self, kind: &str) -> Vec<Recipe> {
        self.catalog.recipes.iter().filter(|recipe| recipe.kind == kind).cloned().collect()
    }

    pub(super) fn composites_of(&self, kind: &str) -> Vec<Index> {
        let own =
            self.catalog.indexes.iter().filter(|index| index.kind == kind && !index.is_built_in());
        let mut composites: Vec<_> = own.map(Index::normalized).collect();
        composites.sort();
        composites.dedup();
        composites
    }

    /// Its place in `open`. The kind is made if it is new.
    pub(super) fn open_kind(&mut self, namespace: &str, name: &str) -> usize {
        let is_it = |kind: &Kind| kind.name == name && kind.namespace == namespace;
        if let Some(at) = self.open.iter().rposition(|open| is_it(&open.indexer.kind)) {
            return at;
        }
        let kind = match self.catalog.kinds.iter().position(is_it) {
            Some(at) => self.catalog.kinds.remove(at),
            None => Kind {
                namespace: namespace.into(),
                name: name.into(),
                entities: self.catalog.last_set.allocate(),
                ..Kind::default()
            },
        };
        let recipes = self.recipes_of(name);
        self.open.push(OpenKind {
            scope: Scope::new(true, recipes.clone(), self.composites_of(name), &recipes),
            sequences: recipes
                .into_iter()
                .filter(Recipe::is_sequence)
                .map(|recipe| recipe.name)
                .collect(),
            was_empty: kind.stats.entities == 0,
            indexer: Indexer::open(kind),
        });
        self.open.len() - 1
    }

    /// Removes the entity as of the last flush, and returns it.
    pub fn delete(&mut self, key: &Key) -> Result<Option<Entity>> {
        let at = self.open_kind(&key.namespace, key.kind());
        let OpenKind { indexer, was_empty: false, .. } = &self.open[at] else { return Ok(None) };
        let Some(record) =
            rows::get(&indexer.kind.entities.open(self.txn)?, &encoding::encode_path(key))?
        else {
            return Ok(None);
        };
        let old = catalog::decode_entity(key.clone(), &record, &indexer.encoder.names)?;
        self.change(at, &old, Change::Remove).map(|()| Some(old))
    }

    /// Saves the entity, and says whether it replaced one. A key may be put once between flushes.
    pub fn put(&mut self, entity: &Entity) -> Result<bool> {
        if let Some(cause) = entity.key.fault() {
            return Err(StoreError::Entity { key: entity.key.clone(), cause: cause.to_owned() });
        }
        let old = self.delete(&entity.key)?;
        self.add(entity, old.as_ref()).map(|()| old.is_some())
    }

    pub(super) fn add(&mut self, entity: &Entity, old: Option<&Entity>) -> Result<()> {
        let at = self.open_kind(&entity.key.namespace, entity.key.kind());
        let OpenKind { indexer, scope, sequences, .. } = &mut self.open[at];
        let mut entity = Cow::Borrowed(entity);
        for recipe in &scope.recipes {
            if entity.properties.get(&recipe.name).is_some() {
                drop_derived(entity.to_mut(), recipe)?;
            }
        }
        for name in sequences.iter() {
            let highest = &mut indexer.kind.sequences.entry(name.clone()).or_default().highest;
            match entity.properties.get(name) {
                Some(field) => *highest = field.value.as_int().unwrap_or(0).max(*highest),
                None => {
                    let kept = old.and_then(|old| old.properties.get(name)).cloned();
                    let next = || {
                        *highest = highest.saturating_add(1);
                        Value::Int(*highest).into()
                    };
                    entity.to_mut().properties.set(name, kept.unwrap_or_else(next));
                }
            }
        }
        if let [PathElement { id: Id::Int(id), .. }] = entity.key.path[..] {
            indexer.kind.highest_id = indexer.kind.highest_id.max(id);
        }
        self.change(at, &entity, Change::Add)
    }

    pub(super) fn change(&mut self, at: usize, entity: &Entity, change: Change) -> Result<()> {
        let OpenKind { indexer, scope, .. } = &mut self.open[at];
        let mut out = RowSink {
            sorter: &mut self.sorter,
            last_set: &mut self.catalog.last_set,
            limits: &self.limits,
        };
        let entries = indexer.apply(entity, change, scope, &mut out)?.entries();
        indexer.kind.entries_ceiling = indexer.kind.entries_ceiling.max(entries);
        indexer.record(entity, change, &mut self.sorter);
        Ok(())
    }

    /// Writes the gathered rows to their tables.
    pub fn flush(&mut self) -> Result<()> {
        if self.open.is_empty() {
            return Ok(());
        }
        let runs = std::mem::replace(&mut self.sorter, Sorter::new(&self.scratch)).finish()?;
        let mut kinds: Vec<_> = self.open.drain(..).map(|open| open.indexer.close()).collect();
        self.progress.begin("checking keys", kinds.iter().map(|kind| kind.stats.entities).sum());
        kinds.iter().try_for_each(|kind| self.refuse_duplicates(&runs, kind))?;
        self.progress.begin("writing index rows", runs.rows());
        rows::apply(self.txn, &runs, self.progress)?;
        kinds.iter_mut().try_for_each(|kind| self.check_sequences(kind))?;
        self.catalog.kinds.extend(kinds);
        self.catalog.kinds.sort_by(|a, b| (&a.namespace, &a.name).cmp(&(&b.namespace, &b.name)));
        Ok(())
    }

    fn refuse_duplicates(&self, runs: &Runs, kind: &Kind) -> Result<()> {
        let mut last_path = vec![encoding::AFTER];
        runs.merge(kind.entities, Change::Add)?.drain_below(
            &[encoding::AFTER],
            self.progress,
            &mut |row: &[u8]| {
                if row.starts_with(&last_path) {
                    return Err(StoreError::DuplicateKey(
                        catalog::decode_row(row, &kind.namespace, &kind.names)?.key,
                    ));
                }
                Decoder::new(row).raw_path().unwrap_or(row).clone_into(&mut last_path);
                Ok(())
            },
        )
    }

    /// Whether the transaction is to be committed.
    pub(super) fn finish(mut self) -> Result<bool> {
        self.flush()?;
        self.progress.begin("saving", 0);
        self.progress.check()?;
        catalog::write(self.txn, CATALOG_KEY, &self.catalog)?;
        Ok(self.keep)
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
