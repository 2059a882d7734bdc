//! What some recipes would add to a kind, counted by deriving them for every entity.
//!
//! The price here is in index entries and bytes. Nothing is saved, so it suits a dry run.

use super::{KindView, Saving};
use crate::derive::{self, Recipe};
use crate::error::{Error, Result};
use crate::model::{Entity, Footprint, IndexLoad, Key, LimitError, Progress, Value, WriteLimits};

#[derive(Clone, Debug)]
pub struct RecipePrice {
    /// How many entities the kind has.
    pub entities: u64,
    /// What the derived values would add to the built-in indexes, over the whole kind.
    pub added: IndexLoad,
    /// How many entities gain a value, and so must be saved again.
    pub changed: u64,
    /// The entity that gains most, with the number of entries that it would then have in all, or
    /// with the limit that it would pass.
    pub worst: Option<(Key, Result<u64, LimitError>)>,
    /// How many index entries the profile allows one entity.
    pub entry_limit: u64,
    /// For each recipe whose entries double with every option, how many it gives an entity.
    pub runaways: Vec<u64>,
}

impl KindView<'_> {
    /// What the recipes would add if they were declared now.
    pub fn price(
        &self,
        recipes: &[Recipe],
        saving: Saving,
        progress: &Progress,
    ) -> Result<RecipePrice> {
        let recipes: Vec<_> = recipes.iter().map(|recipe| recipe.as_of(Some(saving.now))).collect();
        let entities = self.kind.stats.entities;

        let mut added = IndexLoad::default();
        let mut changed = 0;
        let mut gains_most = None;
        let mut most_entries = 0;
        progress.begin("sizing recipes", entities);
        self.snapshot.each_entity::<Error>(self.kind, progress, |entity| {
            let gain = added_by(&recipes, &entity);
            added += gain;
            if gain.entries > 0 {
                changed += 1;
            }
            if gains_most.is_none() || gain.entries > most_entries {
                gains_most = Some(entity);
                most_entries = gain.entries;
            }
            Ok(())
        })?;

        let worst = gains_most.map(|entity| {
            let key = entity.key.clone();
            (key, self.entries_with(&recipes, entity, saving.limits))
        });
        let runaways = recipes.iter().filter_map(Recipe::runaway_entries).collect();
        let entry_limit = saving.limits.entries;
        Ok(RecipePrice { entities, added, changed, worst, entry_limit, runaways })
    }

    /// All the index entries that an entity would have with the new recipes, or the limit that it
    /// would pass. A new recipe replaces a declared one of the same name.
    fn entries_with(
        &self,
        new_recipes: &[Recipe],
        mut entity: Entity,
        limits: WriteLimits,
    ) -> Result<u64, LimitError> {
        let declared = self.snapshot.recipes().iter();
        let kept = declared.filter(|old| new_recipes.iter().all(|new| new.name != old.name));
        derive::attach(&mut entity, kept.chain(new_recipes));

        let footprint = Footprint::of(&entity, self.snapshot.indexes());
        limits.check(&entity, &footprint)?;
        Ok(footprint.entries())
    }
}

/// What the recipes add to the built-in indexes for one entity.
fn added_by(recipes: &[Recipe], entity: &Entity) -> IndexLoad {
    let mut load = IndexLoad::default();
    for recipe in recipes {
        // An entity's number is not known until the kind is numbered, but every integer is one size.
        let values = if recipe.is_sequence() { vec![Value::Int(1)] } else { recipe.values(entity) };
        for value in values {
            load += IndexLoad::built_in(entity, &recipe.name, value.size());
        }
    }
    load
}
