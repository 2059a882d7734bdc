//! Changes to indexes and recipes, and the rows that have to follow them.

use super::indexer::{RowSink, Scope};
use super::sorter::Change;
use super::{Kind, Result, Snapshot, Staleness, StoreError, Writer};
use crate::derive::{self, Recipe};
use crate::model::{Footprint, Index};

impl Writer<'_> {
    /// Makes these the declared indexes and recipes, building and dropping only what differs.
    /// A flag that uses the clock must have it set.
    pub fn define(&mut self, indexes: Vec<Index>, recipes: Vec<Recipe>) -> Result<()> {
        if self.indexes() == indexes && self.recipes() == recipes {
            return Ok(());
        }
        self.flush()?;
        let before = self.catalog.clone();
        let definitions = self.catalog.edit();
        (definitions.indexes, definitions.recipes) = (indexes, recipes);
        self.recipes().iter().try_for_each(|recipe| self.check_recipe(recipe))?;
        before.kinds().try_for_each(|kind| self.redefine(kind, &before.definitions.recipes))
    }

    fn redefine(&mut self, kind: &Kind, old: &[Recipe]) -> Result<()> {
        let (recipes, composites) = (self.recipes_of(&kind.name), self.composites_of(&kind.name));
        let gone: Vec<_> =
            old.iter().filter(|it| it.kind == kind.name && !recipes.contains(it)).collect();
        let new: Vec<_> = recipes.iter().filter(|it| !old.contains(it)).cloned().collect();
        let is_built = composites.len() == kind.composites.len()
            && composites.iter().all(|index| kind.composite(index).is_some());
        if gone.is_empty() && new.is_empty() && is_built {
            return Ok(());
        }

        let mut kind = kind.clone();
        for recipe in &gone {
            if kind.sequences.remove(&recipe.name).is_none() && !recipe.is_sequence() {
                kind.stats.properties.remove(&recipe.name);
                kind.built_in
                    .remove(&recipe.name)
                    .map_or(Ok(()), |set| set.delete(&*self.draft))?;
            }
        }
        let is_outdated = |index: &Index| {
            let mut changed = gone.iter().copied().chain(&new);
            !composites.contains(index) || changed.any(|recipe| index.mentions(&recipe.name))
        };
        for outdated in kind.composites.extract_if(.., |built| is_outdated(&built.index)) {
            outdated.set.delete(&*self.draft)?;
        }
        self.catalog.save_kind(&*self.draft, kind.clone())?;

        let unbuilt =
            composites.into_iter().filter(|index| kind.composite(index).is_none()).collect();
        self.build(&kind, &Scope::new(false, new.clone(), unbuilt, &recipes))?;
        new.iter().try_for_each(|recipe| self.number(&kind.partition, recipe))
    }

    fn check_recipe(&self, recipe: &Recipe) -> Result<()> {
        let siblings = self.recipes_of(&recipe.kind);
        let is_derived =
            |name: &&str| siblings.iter().any(|other| other.name == *name && !other.is_sequence());
        let mut stored = self
            .catalog
            .kinds()
            .filter(|kind| kind.name == recipe.kind)
            .flat_map(|kind| &kind.stats.properties);
        let cause = if let Err(cause) = recipe.validate() {
            cause
        } else if siblings.iter().filter(|other| other.name == recipe.name).count() > 1 {
            format!("{} has two recipes of this name", recipe.kind)
        } else if let Some(source) = recipe.technique.sources().into_iter().find(is_derived) {
            format!("its source {source} is itself derived; use a stored property")
        } else if !recipe.is_sequence()
            && stored
                .any(|(path, stats)| path.split('.').next() == Some(&recipe.name) && !stats.derived)
        {
            format!("{} already stores a property of this name", recipe.kind)
        } else {
            return Ok(());
        };
        Err(StoreError::Recipe { name: recipe.name.clone(), cause })
    }

    /// Adds the rows within `scope` for every entity of a kind.
    pub(super) fn build(&mut self, kind: &Kind, scope: &Scope) -> Result<()> {
        if scope.is_empty() {
            return Ok(());
        }
        let at = self.open_kind(&kind.partition, &kind.name);
        let open = &mut self.open[at];
        self.progress.begin(format!("indexing {}", kind.name), kind.stats.entities);
        let mut out = RowSink {
            sorter: &mut self.sorter,
            last_set: &mut self.catalog.head.last_set,
            limits: &self.limits,
        };
        let mut most_added = 0;
        kind.entity_rows(&self.source).each::<StoreError>(|row| {
            let (mut entity, _) = kind.decode_row(row)?;
            let added = open.indexer.apply(&entity, Change::Add, scope, &mut out);
            // The entity's other rows are worked out only when the total could be near a limit.
            // New rows that pass one by themselves are reported with that total too.
            let near = added.as_ref().ok().is_none_or(|added| {
                kind.entries_ceiling + added.entries() > out.limits.entries
                    || added.composite.entries > 1
                    || added.entity_bytes > out.limits.entity_bytes / 2
            });
            if near && !scope.stored {
                derive::attach(&mut entity, &open.scope.recipes);
                let total = Footprint::of(&entity, &open.scope.composites);
                out.limits
                    .check_totals(&total)
                    .map_err(|cause| StoreError::Limit { key: entity.key, cause })?;
            }
            most_added = most_added.max(added?.entries());
            Ok(self.progress.advance(1)?)
        })?;
        open.indexer.kind.entries_ceiling += most_added;
        self.flush()
    }

    /// Moves every flag that uses the clock on to `now`, saving only the entities that change.
    pub fn refresh(&mut self, now: i64) -> Result<Vec<(Recipe, Staleness)>> {
        self.flush()?;
        let mut refreshed = Vec::new();
        for number in 0..self.recipes().len() {
            let old = self.recipes()[number].clone();
            if !old.moves_with_clock() {
                continue;
            }
            let mut composites = self.composites_of(&old.kind);
            composites.retain(|index| index.mentions(&old.name));
            let scope = |writer: &Self| {
                Scope::new(
                    false,
                    vec![writer.recipes()[number].clone()],
                    composites.clone(),
                    &writer.recipes_of(&old.kind),
                )
            };
            let before = scope(self);
            self.catalog.edit().recipes[number] = old.as_of(Some(now));
            let after = scope(self);

            let current = Snapshot::new(self.source.clone(), self.catalog.clone());
            let mut total = Staleness::default();
            for kind in current.kinds().filter(|kind| kind.name == old.kind) {
                let at = self.open_kind(&kind.partition, &kind.name);
                let mut out = RowSink {
                    sorter: &mut self.sorter,
                    last_set: &mut self.catalog.head.last_set,
                    limits: &self.limits,
                };
                let found =
                    current.stale_entities(kind, &old, now, self.progress, &mut |entity| {
                        self.open[at].indexer.apply(entity, Change::Remove, &before, &mut out)?;
                        self.open[at].indexer.apply(entity, Change::Add, &after, &mut out).map(drop)
                    })?;
                total = Staleness {
                    visited: total.visited + found.visited,
                    stale: total.stale + found.stale,
                };
            }
            self.flush()?;
            refreshed.push((old, total));
        }
        Ok(refreshed)
    }
}
