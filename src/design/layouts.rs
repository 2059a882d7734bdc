//! The sets of indexes that could serve one route.
//!
//! One index with every equality scans least. An index for each equality scans more, but other
//! shapes can share those indexes in their own merges. For `WHERE a = 1 AND b = 2 AND tags = 'x'
//! ORDER BY t`, where only `tags` is a list, these layouts are tried:
//!
//! ```text
//! what the kind has now
//! (a, b, tags, t)                     the perfect index
//! (a, t)  (b, t)  (tags, t)           an index for each equality
//! (a, b, t)  (a, tags, t)             the same with a in every index, and likewise with b
//! (a, b, t)  (tags, t)                the single values together, and each list apart
//! ```

use std::collections::BTreeSet;

use super::sample::Sample;
use crate::model::{Index, unique};
use crate::plan::{Need, Planner, Route, Sent};
use crate::rules::Profile;

/// The layouts that serve the route. Each has every index that the route would then scan, the
/// built-in ones too.
pub fn of(route: &Route, profile: &Profile, sample: &Sample) -> BTreeSet<Vec<Index>> {
    let queries = different_queries(route);
    let branches = queries.iter().flat_map(|sent| &sent.plan.branches);
    let needs: Vec<_> = branches.map(|branch| &branch.need).collect();

    let mut layouts = BTreeSet::new();
    for declared in unique(sets_to_try(&needs, profile, sample)) {
        layouts.extend(scanned_indexes(&queries, &Planner::new(profile, &declared)));
    }
    layouts
}

/// The layout that the planner would take among these indexes, if they serve the route.
pub fn within(route: &Route, profile: &Profile, indexes: &[Index]) -> BTreeSet<Vec<Index>> {
    scanned_indexes(&different_queries(route), &Planner::new(profile, indexes))
        .into_iter()
        .collect()
}

/// Queries that differ only in their values need the same indexes, so one stands for them all.
fn different_queries(route: &Route) -> Vec<&Sent> {
    let mut seen = BTreeSet::new();
    route.sent.iter().filter(|sent| seen.insert(sent.plan.indexes())).collect()
}

fn sets_to_try(needs: &[&Need], profile: &Profile, sample: &Sample) -> Vec<Vec<Index>> {
    let held = needs.iter().flat_map(|need| held_properties(need));
    let scalars = unique(held.filter(|name| !sample.stats.is_list(name)));

    let perfect = needs.iter().map(|need| need.perfect_index(profile)).collect();
    let mut sets = vec![sample.indexes.clone(), perfect];

    // The columns that every index shares are none, or all the single values, or any one of them.
    let mut shared_choices: Vec<&[&str]> = vec![&[], &scalars];
    shared_choices.extend(scalars.chunks(1));
    for shared in shared_choices {
        sets.push(needs.iter().flat_map(|need| index_for_each_equality(need, shared)).collect());
    }

    sets.push(needs.iter().flat_map(|need| lists_apart(need, &scalars)).collect());
    sets
}

/// The indexes that the planner would scan for the queries, or `None` if it cannot serve them all.
fn scanned_indexes(queries: &[&Sent], planner: &Planner<'_>) -> Option<Vec<Index>> {
    let mut scanned = BTreeSet::new();
    for sent in queries {
        let plan = planner.plan(&sent.query);
        if !plan.is_served() {
            return None;
        }
        scanned.extend(plan.indexes());
    }
    Some(scanned.into_iter().collect())
}

fn held_properties(need: &Need) -> BTreeSet<&str> {
    need.equalities.iter().map(|(name, _)| name.as_str()).collect()
}

fn index_on(need: &Need, equalities: BTreeSet<&str>) -> Index {
    need.index_on(equalities, need.has_ancestor_column())
}

/// An index for each equality, with the `shared` ones in every index.
fn index_for_each_equality(need: &Need, shared: &[&str]) -> Vec<Index> {
    let (in_every_index, others): (BTreeSet<_>, BTreeSet<_>) =
        held_properties(need).into_iter().partition(|name| shared.contains(name));
    if others.is_empty() {
        return vec![index_on(need, in_every_index)];
    }

    let mut indexes = Vec::new();
    for other in others {
        let mut columns = in_every_index.clone();
        columns.insert(other);
        indexes.push(index_on(need, columns));
    }
    indexes
}

/// An index for each list, and one for all the single values. No two lists then multiply their rows.
fn lists_apart(need: &Need, scalars: &[&str]) -> Vec<Index> {
    let (single_values, lists): (BTreeSet<_>, BTreeSet<_>) =
        held_properties(need).into_iter().partition(|name| scalars.contains(name));

    let mut indexes = Vec::new();
    for list in lists {
        indexes.push(index_on(need, BTreeSet::from([list])));
    }
    indexes.push(index_on(need, single_values));
    indexes
}
