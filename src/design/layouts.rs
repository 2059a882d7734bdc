//! The sets of indexes that could serve one route: from one index that has every equality, which
//! scans least, to one for each equality, which other shapes can share in their merges.

use std::collections::BTreeSet;

use super::sample::Sample;
use crate::model::{Index, unique};
use crate::plan::{Need, Planner, Route};
use crate::rules::Profile;

/// Each is every index that the route would then scan, built-in ones too.
pub fn of(route: &Route, profile: &Profile, sample: &Sample) -> BTreeSet<Vec<Index>> {
    // Branches that differ only in their values need the same indexes.
    let mut seen = BTreeSet::new();
    let sent: Vec<_> = route.sent.iter().filter(|it| seen.insert(it.plan.indexes())).collect();
    let needs: Vec<_> =
        sent.iter().flat_map(|it| &it.plan.branches).map(|branch| &branch.need).collect();
    let scalars = unique(
        needs.iter().flat_map(|need| names(need)).filter(|name| !sample.stats.is_list(name)),
    );

    let mut sets = vec![
        sample.indexes.clone(),
        needs.iter().map(|need| need.perfect_index(profile)).collect(),
    ];
    let shared = [&[][..], &scalars].into_iter().chain(scalars.chunks(1));
    sets.extend(
        shared.map(|shared| needs.iter().flat_map(|need| each_with(shared, need)).collect()),
    );
    sets.push(needs.iter().flat_map(|need| lists_apart(&scalars, need)).collect());

    let scanned = |declared: Vec<Index>| {
        let plans: Vec<_> =
            sent.iter().map(|it| Planner::new(profile, &declared).plan(&it.query)).collect();
        let scanned: BTreeSet<_> = plans.iter().flat_map(|plan| plan.indexes()).collect();
        if plans.iter().all(|plan| plan.is_served()) { Some(Vec::from_iter(scanned)) } else { None }
    };
    unique(sets).into_iter().filter_map(scanned).collect()
}

fn names(need: &Need) -> BTreeSet<&str> {
    need.equalities.iter().map(|(name, _)| name.as_str()).collect()
}

fn index_on(need: &Need, names: BTreeSet<&str>) -> Index {
    need.index_on(names, need.has_ancestor_column())
}

/// An index for each equality, with the `shared` ones in every index.
fn each_with(shared: &[&str], need: &Need) -> Vec<Index> {
    let (shared, others): (BTreeSet<_>, BTreeSet<_>) =
        names(need).into_iter().partition(|it| shared.contains(it));
    if others.is_empty() {
        return vec![index_on(need, shared)];
    }
    others.into_iter().map(|other| index_on(need, &shared | &BTreeSet::from([other]))).collect()
}

/// One index for the single values together, and one for each list.
fn lists_apart(scalars: &[&str], need: &Need) -> Vec<Index> {
    let (together, lists): (BTreeSet<_>, BTreeSet<_>) =
        names(need).into_iter().partition(|it| scalars.contains(it));
    lists
        .into_iter()
        .map(|list| BTreeSet::from([list]))
        .chain([together])
        .map(|it| index_on(need, it))
        .collect()
}
