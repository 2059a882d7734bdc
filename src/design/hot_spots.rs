//! Properties that rise with every save, in a kind that is saved faster than one index can take.
//!
//! Such a property's own built-in index is a hot spot, whatever composite indexes there are. The only
//! cure is to exclude it from indexes, so every shape that names it must read a `shard` recipe's copy.

use super::DesignInputs;
use super::sample::Sample;
use super::selection::Selection;
use crate::derive::{Shard, Technique};
use crate::model::{KindStats, Type};
use crate::plan::{Pick, Tactic};
use crate::query::{Query, Workload};

/// About this many saves a second can go to the end of one index. The rule `rising-index` has the
/// source.
pub const SAVES_AN_INDEX_TAKES: f64 = 500.0;

const SECONDS_A_DAY: f64 = 86_400.0;

/// A property that cannot stay indexed at its kind's rate of saves, and how a design stands with it.
#[derive(Clone, Debug, serde::Serialize)]
pub struct HotSpot {
    pub kind: String,
    pub property: String,
    pub saves_a_second: f64,
    /// The positions of the cases that need it to be indexed all the same.
    pub needed_by: Vec<usize>,
    /// The name of the copy that the design reads in its place, if it has one.
    pub copy: Option<String>,
}

/// Data does not show the order of its saves. So unless the workload says which properties rise,
/// every timestamp is taken to.
pub fn hot_properties(workload: &Workload, kind: &str, stats: &KindStats) -> Vec<String> {
    let saves_a_day = workload.saves_a_day.get(kind).copied().unwrap_or(0.0);
    if saves_a_day / SECONDS_A_DAY <= SAVES_AN_INDEX_TAKES {
        return Vec::new();
    }

    let mut hot = Vec::new();
    for (name, own) in &stats.properties {
        let rises = match workload.rising.get(kind) {
            Some(stated) => stated.contains(name),
            None => stats.main_type(name) == Some(Type::Timestamp),
        };
        if rises && own.unindexed < own.entities {
            hot.push(name.clone());
        }
    }
    hot
}

/// A copy of each hot property that the workload names, with enough shards for the kind's saves.
/// One that would need more shards than a recipe may have is refused later, as invalid.
pub fn shard_techniques(sample: &Sample) -> Vec<Technique> {
    let shards = shards_needed(sample);
    let named =
        sample.hot_properties.iter().filter(|name| sample.queried_properties.contains(*name));
    named.map(|name| Shard::technique(name, shards)).collect()
}

fn shards_needed(sample: &Sample) -> u8 {
    (sample.saves_a_day / SECONDS_A_DAY / SAVES_AN_INDEX_TAKES).ceil() as u8
}

/// The positions of the sample's hot properties that must be indexed for a tactic to answer a shape.
///
/// The client and the recipes compare only indexed values, as Datastore does. So a property is free
/// only if its copy serves every clause and sort that names it.
pub fn still_indexed(sample: &Sample, shape: &Query, tactic: &Tactic) -> Vec<usize> {
    let mut positions = Vec::new();
    for (position, property) in sample.hot_properties.iter().enumerate() {
        let is_named = shape.mentions().any(|(name, _)| name == property);
        if is_named && !is_served_by_copy(sample, property, shape, tactic) {
            positions.push(position);
        }
    }
    positions
}

fn is_served_by_copy(sample: &Sample, property: &str, shape: &Query, tactic: &Tactic) -> bool {
    let through = sample.candidates.iter().find(|it| tactic.through.as_ref() == Some(&it.name));
    let Some(shard) = through.and_then(|recipe| recipe.shard()) else { return false };
    if shard.source != property || shard.shards < shards_needed(sample) {
        return false;
    }

    for (clause, pick) in shape.filter.clauses().iter().zip(&tactic.picks) {
        if *pick != Pick::Native && clause.tests().any(|test| test.property == property) {
            return false;
        }
    }
    let is_sorted_by = shape.order.iter().any(|sort| sort.property == property);
    let is_sorted_in_client = is_sorted_by && tactic.client_sort;
    let is_projected = shape.output_properties().contains(&property);
    !is_sorted_in_client && !is_projected
}

impl HotSpot {
    /// One for each hot property of each kind.
    pub(super) fn all(inputs: DesignInputs<'_>, selection: &Selection) -> Vec<Self> {
        let mut spots = Vec::new();
        for (kind, sample) in inputs.samples.iter().enumerate() {
            for (position, property) in sample.hot_properties.iter().enumerate() {
                let mut needed_by = Vec::new();
                for (number, (case, offer)) in
                    inputs.cases.iter().zip(&selection.offers).enumerate()
                {
                    if case.kind == kind && offer.hot_properties.contains(&position) {
                        needed_by.push(number);
                    }
                }

                let mut recipes = selection.recipes_of(&sample.name);
                recipes.retain(|recipe| recipe.shard().is_some_and(|it| it.source == *property));
                spots.push(Self {
                    kind: sample.name.clone(),
                    property: property.clone(),
                    saves_a_second: sample.saves_a_day / SECONDS_A_DAY,
                    needed_by,
                    copy: recipes.pop().map(|recipe| recipe.name),
                });
            }
        }
        spots
    }

    /// Whether the design lets the property be excluded from indexes.
    pub fn is_avoided(&self) -> bool {
        self.needed_by.is_empty()
    }
}
