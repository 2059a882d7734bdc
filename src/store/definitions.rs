//! Changes to indexes and recipes, and the rows that have to follow them.

use super::indexer::IndexScope;
use super::sorter::RowOp;
use super::{Kind, Result, StoreError, Writer};
use crate::derive::{self, Recipe};
use crate::model::{Entity, Footprint, Index, WriteLimits};

impl Writer<'_> {
    /// Makes these the declared indexes and recipes, building and dropping only what differs.
    /// A flag that uses the clock must have it set.
    pub fn define(&mut self, indexes: Vec<Index>, recipes: Vec<Recipe>) -> Result<()> {
        if self.indexes() == indexes && self.recipes() == recipes {
            return Ok(());
        }
        self.flush()?;
        let before = self.catalog.clone();
        let definitions = self.catalog.definitions_mut();
        definitions.indexes = indexes;
        definitions.recipes = recipes;

        for recipe in self.recipes() {
            self.check_recipe(recipe)
                .map_err(|cause| StoreError::Recipe { name: recipe.name.clone(), cause })?;
        }
        for kind in before.kinds() {
            self.redefine(kind, &before.definitions.recipes)?;
        }
        Ok(())
    }

    fn check_recipe(&self, recipe: &Recipe) -> Result<(), String> {
        recipe.validate()?;
        let siblings = self.recipes_of(&recipe.kind);
        if siblings.iter().filter(|other| other.name == recipe.name).count() > 1 {
            return Err(format!("{} has two recipes of this name", recipe.kind));
        }
        for source in recipe.technique.sources() {
            // A sequence may be a source, because its numbers are stored in the entities.
            if siblings.iter().any(|other| other.name == source && !other.is_sequence()) {
                return Err(format!(
                    "its source {source} is itself derived; use a stored property"
                ));
            }
        }

        let mut kinds = self.catalog.kinds().filter(|kind| kind.name == recipe.kind);
        if !recipe.is_sequence() && kinds.any(|kind| stores_under(kind, &recipe.name)) {
            return Err(format!("{} already stores a property of this name", recipe.kind));
        }
        Ok(())
    }

    /// Brings one kind's rows into line with the new definitions.
    fn redefine(&mut self, kind: &Kind, old_recipes: &[Recipe]) -> Result<()> {
        let recipes = self.recipes_of(&kind.name);
        let composites = self.composites_of(&kind.name);
        let mut dropped = old_recipes.to_vec();
        dropped.retain(|recipe| recipe.kind == kind.name && !recipes.contains(recipe));
        let mut added = recipes.clone();
        added.retain(|recipe| !old_recipes.contains(recipe));

        let has_its_composites = composites.len() == kind.composites.len()
            && composites.iter().all(|index| kind.composite(index).is_some());
        if dropped.is_empty() && added.is_empty() && has_its_composites {
            return Ok(());
        }

        let mut kind = kind.clone();
        for recipe in &dropped {
            if recipe.is_sequence() {
                // The numbers are stored in the entities, so they stay, with their index.
                kind.sequences.remove(&recipe.name);
            } else if let Some(set) = kind.forget_path(&recipe.name) {
                set.delete(&*self.draft)?;
            }
        }
        for built in std::mem::take(&mut kind.composites) {
            let has_changed_column =
                dropped.iter().chain(&added).any(|recipe| built.index.mentions(&recipe.name));
            if has_changed_column || !composites.contains(&built.index) {
                built.set.delete(&*self.draft)?;
            } else {
                kind.composites.push(built);
            }
        }
        self.catalog.replace_kind(&*self.draft, kind.clone())?;

        let mut unbuilt = composites;
        unbuilt.retain(|index| kind.composite(index).is_none());
        self.build(&kind, &IndexScope::only(&added, unbuilt, &recipes))?;
        for recipe in &added {
            self.number(&kind.partition, recipe)?;
        }
        Ok(())
    }

    /// Adds the rows within `scope` for every entity of a kind.
    pub(super) fn build(&mut self, kind: &Kind, scope: &IndexScope) -> Result<()> {
        if scope.is_empty() {
            return Ok(());
        }
        let progress = self.progress;
        progress.begin(format!("indexing {}", kind.name), kind.stats.entities);
        let entities = kind.entity_rows(&self.source);
        let place = self.open_kind(&kind.partition, &kind.name);
        let (open, mut sink) = self.kind_and_sink(place);

        let mut most_added = 0;
        entities.each::<StoreError>(|row| {
            let (entity, _) = kind.decode_row(row)?;
            let added = open.indexer.apply(&entity, RowOp::Add, scope, &mut sink);
            // The limits are on all of an entity's rows, but the others are worked out only when
            // the total could be near one. New rows that fail alone are reported with it too.
            let needs_total = match &added {
                Ok(added) => could_pass_a_limit(kind, added, sink.limits),
                Err(_) => true,
            };
            // A scope with the stored properties is the whole entity, which `apply` has checked.
            if needs_total && !scope.has_stored {
                check_whole_footprint(entity, &open.scope, sink.limits)?;
            }
            most_added = most_added.max(added?.entries());
            Ok(progress.advance(1)?)
        })?;
        open.indexer.kind.entries_ceiling += most_added;
        self.flush()
    }
}

/// Whether entities of the kind store values under a top-level name.
fn stores_under(kind: &Kind, name: &str) -> bool {
    let mut properties = kind.stats.properties.iter();
    properties.any(|(path, stats)| !stats.derived && path.split('.').next() == Some(name))
}

/// Whether an entity that gains the rows in `added` is worth measuring whole against the limits.
/// This is a cheap estimate, made without working out the rows that it has already.
fn could_pass_a_limit(kind: &Kind, added: &Footprint, limits: &WriteLimits) -> bool {
    kind.entries_ceiling + added.entries() > limits.entries
        || added.composite.entries > 1
        || added.entity_bytes > limits.entity_bytes / 2
}

fn check_whole_footprint(
    mut entity: Entity,
    whole: &IndexScope,
    limits: &WriteLimits,
) -> Result<()> {
    derive::attach(&mut entity, &whole.recipes);
    let footprint = Footprint::of(&entity, &whole.composites);
    limits.check_totals(&footprint).map_err(|cause| StoreError::Limit { key: entity.key, cause })
}
