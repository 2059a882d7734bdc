//! Reading a `shard` recipe's copy in place of its source, with a query for each shard.
//!
//! ```text
//! WHERE level = 3 AND at >= t ORDER BY at DESC
//!
//! WHERE level = 3 AND at_sharded >= '00|t' AND at_sharded < '00}' ORDER BY at_sharded DESC
//! WHERE level = 3 AND at_sharded >= '01|t' AND at_sharded < '01}' ORDER BY at_sharded DESC
//! …
//! ```
//!
//! Each query has a range on the copy, so the copy is the first column of their order. A query that
//! sorts by something else first can use shards only if the client sorts.

use super::Planner;
use crate::derive::{Recipe, Shard};
use crate::model::Value;
use crate::query::{Filter, Interval, Query, Sort, ValueSet};

/// What is sent to one shard.
pub(super) struct ShardSearch {
    pub shard: u8,
    pub filter: Filter,
    pub sorts: Vec<Sort>,
}

impl<'a> Planner<'a> {
    /// The `shard` recipes whose sources the query names, and whose copies can stand for those.
    pub fn shard_recipes_for(&self, query: &Query) -> Vec<&'a Recipe> {
        let mut recipes = Vec::new();
        for recipe in self.recipes {
            let Some(Shard { source, .. }) = recipe.shard() else { continue };
            let is_named = query.mentions().any(|(name, _)| name == source);
            if is_named && self.stats_of(source).is_none_or(Shard::can_stand_for) {
                recipes.push(recipe);
            }
        }
        recipes
    }
}

/// A search of each shard that together give the rows of `filter` in the order of `sorts`. It is
/// `None` if they would still need the source's index, or if they have no use for the copy.
pub(super) fn searches(
    recipe: &Recipe,
    filter: &Filter,
    sorts: &[Sort],
) -> Option<Vec<ShardSearch>> {
    let Shard { source, shards } = recipe.shard()?;
    let mut on_source = Vec::new();
    let mut others = Vec::new();
    for conjunct in filter.conjuncts() {
        match ValueSet::of(conjunct) {
            Some((property, values)) if property == source => on_source.push(values),
            _ if conjunct.tests().any(|test| test.property == *source) => return None,
            _ => others.push(conjunct.clone()),
        }
    }

    let mut sorts = sorts.to_vec();
    match sorts.first_mut() {
        Some(first) if first.property == *source => first.property.clone_from(&recipe.name),
        None if !on_source.is_empty() => {}
        _ => return None,
    }

    on_source.push(Interval::ALL.into());
    let wanted = ValueSet::intersection(on_source);
    let nothing = Interval::half_open(Value::Null, Value::Null);
    let wanted = match wanted.intervals() {
        [] => &nothing,
        [only] => only,
        // Several ranges would multiply the queries.
        _ => return None,
    };

    let mut searches = Vec::new();
    for shard in 0..*shards {
        let in_shard = Shard::interval_in(shard, wanted)?.to_filter(&recipe.name);
        let filter = Filter::all(others.iter().cloned().chain([in_shard]));
        searches.push(ShardSearch { shard, filter, sorts: sorts.clone() });
    }
    Some(searches)
}
