//! The move from what the workspace has now to a design: what is new, what is left over, and what
//! the backfill costs.

use super::DesignInputs;
use super::limits::footprint_with;
use super::others::OtherQueries;
use super::sample::Sample;
use super::selection::Selection;
use crate::derive::Recipe;
use crate::model::Index;
use crate::plan::tariff::{Consumption, update_writes};
use crate::rules::Profile;

#[derive(Clone, Debug, Default)]
pub struct Migration {
    pub new_indexes: Vec<Index>,
    pub new_recipes: Vec<Recipe>,
    /// How many entities must be saved again, so that they gain their derived values.
    pub saves: u64,
    /// What it costs, once, to read and save those entities.
    pub usd: f64,
    /// Indexes of the same kinds that neither this workload nor any other query would use.
    pub spare_indexes: Vec<Index>,
    /// Recipes of the same kinds that this workload would no longer use.
    pub spare_recipes: Vec<Recipe>,
    /// The application's composite indexes while it moves: the declared ones, those that its other
    /// queries lack, and the new ones.
    pub indexes_in_quota: usize,
}

impl Migration {
    pub(super) fn to(selection: &Selection, inputs: DesignInputs<'_>) -> Self {
        let mut migration = Self::default();
        for sample in inputs.samples {
            let recipes = selection.recipes_of(&sample.name);
            let indexes = selection.indexes_of(&sample.name);

            let new_recipes = without(&recipes, &sample.recipes);
            if !new_recipes.is_empty() {
                migration.saves += sample.real;
                migration.usd += inputs.prices.usd(backfill(sample, selection, inputs.profile));
            }

            migration.new_recipes.extend(new_recipes);
            migration.new_indexes.extend(without(&indexes, &sample.indexes));
            migration.spare_recipes.extend(without(&sample.recipes, &recipes));
            let unused = without(&sample.indexes, &indexes);
            migration.spare_indexes.extend(without(&unused, &inputs.others.kept));
        }

        let OtherQueries { declared, missing, .. } = inputs.others;
        migration.indexes_in_quota =
            declared.len() + missing.len() + without(&migration.new_indexes, missing).len();
        migration
    }
}

/// The items of `all` that are not among `excluded`.
fn without<T: Clone + PartialEq>(all: &[T], excluded: &[T]) -> Vec<T> {
    all.iter().filter(|item| !excluded.contains(item)).cloned().collect()
}

/// Reading each entity of a kind and saving it again. That is an update, which writes only the
/// index rows of the new derived values.
fn backfill(sample: &Sample, selection: &Selection, profile: &Profile) -> Consumption {
    let mut kept_recipes = selection.recipes_of(&sample.name);
    kept_recipes.retain(|recipe| sample.recipes.contains(recipe));

    // Measuring the rows means deriving every value again, so do it only where they are billed.
    let mut added_rows = 0.0;
    if profile.billing.bills_index_writes {
        for entity in &sample.typical {
            let before = footprint_with(entity, &kept_recipes, &selection.indexes);
            let after = selection.footprint(entity);
            added_rows +=
                after.insert_operations().saturating_sub(before.insert_operations()) as f64;
        }
    }

    let entities = sample.real as f64;
    let writes_each = update_writes(profile, added_rows / sample.typical.len() as f64);
    Consumption { reads: entities, writes: writes_each * entities, ..Consumption::default() }
}
