//! The recipes and pinned tactics that may serve one request.
//!
//! A flag that uses NOW() was true of the moment that it was saved. If the clock has since crossed
//! no entity's value, it is also the flag for now, and serves as that. Otherwise it answers only the
//! condition that it was saved under, so a stale flag can narrow a search but never lose a row.

use super::Judged;
use crate::derive::Recipe;
use crate::error::Result;
use crate::model::Progress;
use crate::plan::Pin;
use crate::query::Query;
use crate::workspace::{KindView, pins_for};

#[derive(Clone, Debug, Default)]
pub(super) struct Usable {
    /// The queried kind's recipes, but for those that the request switches off.
    pub recipes: Vec<Recipe>,
    pub stale: Vec<StaleFlag>,
    /// The tactics that applied designs have fixed.
    pub pins: Vec<Pin>,
}

/// A flag that the clock has left behind.
#[derive(Clone, Debug)]
pub(super) struct StaleFlag {
    pub name: String,
    /// How many entities have the wrong value.
    pub entities: u64,
}

impl Usable {
    pub fn for_query(judged: &Judged, progress: &Progress) -> Result<Self> {
        let mut usable = Self::default();
        let (Some(query), Some(KindView { snapshot, kind })) = (judged.query(), judged.view())
        else {
            return Ok(usable);
        };
        // Values that another version derived may differ from those that a lookup would ask for.
        if !snapshot.recipes_are_current() {
            return Ok(usable);
        }
        let settings = judged.settings();
        if settings.rewrite {
            usable.pins = pins_for(query, snapshot)?;
        }

        let now = settings.clock();
        for recipe in snapshot.recipes() {
            let id = (recipe.kind.clone(), recipe.name.clone());
            if recipe.kind != kind.name || settings.switched_off_recipes.contains(&id) {
                continue;
            }
            // Counting stale entities reads an index, so it is done only where it matters.
            if !recipe.moves_with_clock() || !bears_on(recipe, query) {
                usable.recipes.push(recipe.clone());
                continue;
            }
            let staleness =
                snapshot.stale_entities(kind, recipe, now, progress, &mut |_| Ok(()))?;
            if staleness.stale == 0 {
                usable.recipes.push(recipe.as_of(Some(now)));
            } else {
                usable.recipes.push(recipe.clone());
                usable
                    .stale
                    .push(StaleFlag { name: recipe.name.clone(), entities: staleness.stale });
            }
        }
        Ok(usable)
    }
}

/// Whether the query names the derived property, or one that it is derived from.
fn bears_on(recipe: &Recipe, query: &Query) -> bool {
    let sources = recipe.technique.sources();
    query.mentions().any(|(name, _)| name == recipe.name || sources.contains(&name))
}
