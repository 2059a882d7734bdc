//! What recipes would add to a kind, counted by deriving them for every entity.

use super::{KindView, Saving};
use crate::derive::{self, Recipe};
use crate::error::{Error, Result};
use crate::model::{Entity, Footprint, IndexLoad, Key, LimitError, Progress, Value};

#[derive(Clone, Debug)]
pub struct RecipePrice {
    pub entities: u64,
    pub added: IndexLoad,
    /// Entities that gain a value, and so must be saved again.
    pub changed: u64,
    /// The entity that gains most, with all its entries then, or the limit that it passes.
    pub worst: Option<(Key, Result<u64, LimitError>)>,
    pub entry_limit: u64,
    /// The entries of each recipe that doubles with every option.
    pub runaways: Vec<u64>,
}

impl KindView<'_> {
    pub fn price(
        &self,
        recipes: &[Recipe],
        saving: Saving,
        progress: &Progress,
    ) -> Result<RecipePrice> {
        let recipes: Vec<_> = recipes.iter().map(|recipe| recipe.as_of(Some(saving.now))).collect();
        let mut price = RecipePrice {
            entities: self.kind.stats.entities,
            added: IndexLoad::default(),
            changed: 0,
            worst: None,
            entry_limit: saving.limits.entries,
            runaways: recipes.iter().filter_map(Recipe::runaway_entries).collect(),
        };
        let mut worst: Option<(u64, Entity)> = None;
        progress.begin("sizing recipes", price.entities);
        self.snapshot.each_entity::<Error>(self.kind, progress, |entity| {
            let added = load_of(&recipes, &entity);
            price.added += added;
            price.changed += u64::from(added.entries > 0);
            if worst.as_ref().is_none_or(|(most, _)| added.entries > *most) {
                worst = Some((added.entries, entity));
            }
            Ok(())
        })?;
        if let Some((_, mut entity)) = worst {
            let is_kept = |old: &&Recipe| recipes.iter().all(|new| new.name != old.name);
            derive::attach(
                &mut entity,
                self.snapshot.recipes().iter().filter(is_kept).chain(&recipes),
            );
            let footprint = Footprint::of(&entity, self.snapshot.indexes());
            let entries = saving.limits.check(&entity, &footprint).map(|()| footprint.entries());
            price.worst = Some((entity.key, entries));
        }
        Ok(price)
    }
}

fn load_of(recipes: &[Recipe], entity: &Entity) -> IndexLoad {
    let mut load = IndexLoad::default();
    for recipe in recipes {
        let values = if recipe.is_sequence() { vec![Value::Int(1)] } else { recipe.values(entity) };
        for value in values {
            load += IndexLoad::built_in(entity, &recipe.name, value.size());
        }
    }
    load
}
