//! Choosing a set of indexes for a workload.
//!
//! Finding the fewest is the set-basis problem, which is NP-hard. Queries that can share no index
//! are solved apart, each group by an exact search within a budget. The planner is the only judge
//! of whether a set serves a query.

use std::collections::{BTreeMap, BTreeSet};

use super::Demand;
use crate::model::{Index, KEY};
use crate::plan::{Branch, Need, Plan, Planner};
use crate::query::Query;
use crate::rules::Profile;

/// Plans tried for one group before settling for the best set so far.
const SEARCH_BUDGET: usize = 100_000;
/// Of the equalities that a kind's queries have, the sets that each is intersected with.
const MAX_COMPARED: usize = 200;
const MAX_SHARED_PREFIXES: usize = 256;
/// A merge earns an exact index if it scans this many entries for each row, and not just a few.
const WASTE_RATIO: u64 = 10;
const WASTE_ENTRIES: f64 = 200.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Goal {
    Fewest,
    Balanced,
    Fastest,
}

/// Runs a query on the data with some indexes, giving the entries scanned and the rows returned.
pub type Measure<'a, E> = &'a dyn Fn(&Query, &[Index]) -> Result<(u64, u64), E>;

pub struct IndexSet {
    pub indexes: Vec<Index>,
    /// False if a search ran out of budget. No index can be removed even so.
    pub is_minimum: bool,
}

/// `existing` indexes are preferred to equivalent new ones, which would have to be built.
pub fn choose<E>(
    workload: &[Demand],
    profile: &Profile,
    goal: Goal,
    existing: &[Index],
    measure: Option<Measure<'_, E>>,
) -> Result<IndexSet, E> {
    let plan = |query: &Query, indexes: &[Index]| Planner::new(profile, indexes).plan(query);
    let mut set = IndexSet { indexes: Vec::new(), is_minimum: true };
    let add_perfect = |indexes: &mut Vec<Index>, query: &Query| {
        let is_perfect = |plan: &Plan| {
            plan.is_served()
                && plan.branches.iter().all(|branch| {
                    branch.scans.iter().all(|scan| scan.index == branch.scans[0].index)
                })
        };
        let current = plan(query, indexes);
        if !is_perfect(&current) {
            let kept = Some(plan(query, existing)).filter(is_perfect).map(|plan| plan.indexes());
            let perfect = kept.unwrap_or_else(|| {
                current.branches.iter().map(|branch| branch.need.perfect_index(profile)).collect()
            });
            indexes.extend(perfect.into_iter().filter(|index| !index.is_built_in()));
        }
    };
    if goal == Goal::Fastest {
        workload.iter().for_each(|demand| add_perfect(&mut set.indexes, &demand.query));
    } else {
        let (candidates, groups) = groups(workload, profile, existing, &mut set.is_minimum);
        for queries in groups {
            let (indexes, is_minimum) =
                Group { profile, candidates: &candidates, queries }.fewest();
            set.indexes.extend(indexes);
            set.is_minimum &= is_minimum;
        }
    }
    if let Some(measure) = measure.filter(|_| goal == Goal::Balanced) {
        for Demand { query, weight, .. } in workload.iter().filter(|demand| demand.has_values) {
            let (entries, rows) = measure(query, &set.indexes)?;
            if entries > WASTE_RATIO * rows && entries as f64 * weight > WASTE_ENTRIES {
                add_perfect(&mut set.indexes, query);
            }
        }
    }
    let used: BTreeSet<_> =
        workload.iter().flat_map(|demand| plan(&demand.query, &set.indexes).indexes()).collect();
    set.indexes = used.into_iter().filter(|index| set.indexes.contains(index)).collect();
    Ok(set)
}

/// Queries that need a composite index, and the indexes that might serve more than one of them.
struct Group<'a> {
    profile: &'a Profile,
    candidates: &'a [Index],
    queries: Members<'a>,
}

/// Queries, each with the candidates that could take part in serving it.
type Members<'a> = Vec<(&'a Query, Vec<usize>)>;

/// The candidates, and the queries in groups that share none.
fn groups<'a>(
    workload: &'a [Demand],
    profile: &Profile,
    existing: &[Index],
    is_exhaustive: &mut bool,
) -> (Vec<Index>, Vec<Members<'a>>) {
    let plans = workload
        .iter()
        .map(|demand| (&demand.query, Planner::new(profile, &[]).plan(&demand.query)));
    let wanting: Vec<_> = plans.filter(|(_, plan)| !plan.is_served()).collect();
    let needs: Vec<_> = wanting
        .iter()
        .flat_map(|(_, plan)| &plan.branches)
        .filter(|branch| branch.completion.is_some())
        .map(|branch| &branch.need)
        .collect();
    let mut candidates: Vec<_> = existing
        .iter()
        .map(Index::normalized)
        .chain(candidates(&needs, profile, is_exhaustive))
        .collect();
    let mut seen = BTreeSet::new();
    candidates.retain(|index| !index.is_built_in() && seen.insert(index.clone()));

    let marks: Vec<_> =
        candidates.iter().map(|it| mark(&it.kind, it.columns.iter().map(|it| &it.name))).collect();
    let mut groups: Vec<(BTreeSet<usize>, Members<'_>)> = Vec::new();
    for (query, plan) in &wanting {
        let is_free = plan.order.len()
            > query.effective_order().iter().filter(|column| !column.is_ascending_key()).count();
        let mut options = BTreeSet::new();
        for Branch { need, .. } in &plan.branches {
            let names = need
                .equalities
                .iter()
                .map(|(name, _)| name)
                .chain(need.suffix.iter().map(|it| &it.name));
            let own = mark(&need.kind, names);
            let plausible = (0..candidates.len()).filter(|at| marks[*at] & !own == 0);
            options.extend(plausible.filter(|at| may_use(need, &candidates[*at], is_free)));
        }
        let mut joined = (BTreeSet::new(), Members::new());
        for mut group in groups.extract_if(.., |(theirs, _)| !theirs.is_disjoint(&options)) {
            joined.0.append(&mut group.0);
            joined.1 = if joined.1.is_empty() { group.1 } else { [joined.1, group.1].concat() };
        }
        joined.0.extend(&options);
        joined.1.push((query, options.into_iter().collect()));
        groups.push(joined);
    }
    (candidates, groups.into_iter().map(|(_, members)| members).collect())
}

/// A bit for each name, so that most indexes are ruled out for a query at a glance.
fn mark<'a>(kind: &'a String, names: impl Iterator<Item = &'a String>) -> u128 {
    let names = names.filter(|name| *name != KEY).chain([kind]);
    names.fold(0, |bits, name| bits | 1 << (crc32c::crc32c(name.as_bytes()) % 127))
}

/// With `is_free`, the suffix's order and directions are the planner's to choose.
fn may_use(need: &Need, index: &Index, is_free: bool) -> bool {
    let ending = index
        .columns
        .get(index.columns.len().saturating_sub(need.suffix.len())..)
        .unwrap_or_default();
    let rearranged = is_free
        && index.kind == need.kind
        && need.suffix.iter().all(|column| ending.iter().any(|own| own.name == column.name));
    need.prefix_in(index).is_some()
        || (rearranged
            && Need { suffix: ending.to_vec(), ..need.clone() }.prefix_in(index).is_some())
}

/// An index's prefix can always grow to the equalities that all its users share, so only
/// intersections are worth trying. `None` stands for the ancestor.
fn candidates(needs: &[&Need], profile: &Profile, is_exhaustive: &mut bool) -> Vec<Index> {
    let held = |need: &Need| -> BTreeSet<Option<String>> {
        need.equalities
            .iter()
            .map(|(name, _)| Some(name.clone()))
            .chain(std::iter::repeat_n(None, need.has_ancestor_column().into()))
            .collect()
    };
    let mut by_kind = BTreeMap::<_, BTreeSet<_>>::new();
    for need in needs {
        by_kind.entry(&need.kind).or_default().insert(held(need));
    }
    let mut indexes = Vec::new();
    for need in needs {
        let own = held(need);
        let mut prefixes: BTreeSet<_> =
            own.iter().map(|one| BTreeSet::from([one.clone()])).chain([own.clone()]).collect();
        let others = &by_kind[&need.kind];
        *is_exhaustive &= others.len() <= MAX_COMPARED;
        let shared: BTreeSet<_> =
            others.iter().take(MAX_COMPARED).map(|other| &own & other).collect();
        for other in &shared {
            let narrowed: Vec<_> = prefixes
                .iter()
                .map(|prefix| prefix & other)
                .filter(|prefix| !prefix.is_empty())
                .collect();
            prefixes.extend(
                narrowed.into_iter().take(MAX_SHARED_PREFIXES.saturating_sub(prefixes.len())),
            );
        }
        indexes.push(need.perfect_index(profile));
        indexes.extend(prefixes.iter().map(|prefix| {
            need.index_on(prefix.iter().flatten().map(String::as_str), prefix.contains(&None))
        }));
    }
    indexes
}

impl Group<'_> {
    fn indexes(&self, chosen: &[usize]) -> Vec<Index> {
        chosen.iter().map(|at| self.candidates[*at].clone()).collect()
    }

    /// The options of the first query that `chosen` does not serve.
    fn unserved(&self, chosen: &[usize], budget: &mut usize) -> Option<&[usize]> {
        let indexes = self.indexes(chosen);
        let unserved = self.queries.iter().find(|(query, _)| {
            *budget = budget.saturating_sub(1);
            !Planner::new(self.profile, &indexes).plan(query).is_served()
        });
        unserved.map(|(_, options)| &options[..])
    }

    /// Removes, in the order given, each index that the others can do without.
    fn pruned(&self, order: Vec<usize>) -> Vec<usize> {
        let mut kept: foldhash::HashSet<_> = order.iter().copied().collect();
        let mut users = foldhash::HashMap::<usize, Vec<usize>>::default();
        // `None` if the query is not served.
        let used = |member: usize, kept: &foldhash::HashSet<usize>| {
            let (query, options) = &self.queries[member];
            let mut usable: Vec<_> =
                options.iter().copied().filter(|at| kept.contains(at)).collect();
            let plan = Planner::new(self.profile, &self.indexes(&usable)).plan(query);
            let indexes: Vec<_> = plan.indexes().iter().map(Index::normalized).collect();
            usable.retain(|at| indexes.contains(&self.candidates[*at].normalized()));
            plan.is_served().then_some((member, usable))
        };
        // A query is planned again only when it loses an index that its plan has had.
        let mut plans: Vec<_> =
            (0..self.queries.len()).filter_map(|member| used(member, &kept)).collect();
        for at in &order {
            for (member, indexes) in plans.drain(..) {
                indexes.into_iter().for_each(|index| users.entry(index).or_default().push(member));
            }
            kept.remove(at);
            let members = crate::model::unique(users.remove(at).unwrap_or_default());
            match members.into_iter().map(|member| used(member, &kept)).collect() {
                Some(new) => plans = new,
                None => kept.extend([at]),
            }
        }
        order.into_iter().filter(|at| kept.contains(at)).collect()
    }

    fn fewest(mut self) -> (Vec<Index>, bool) {
        self.queries.sort_by_key(|(_, options)| options.len());
        let all: BTreeSet<_> =
            self.queries.iter().flat_map(|(_, options)| options).copied().collect();
        // Later candidates go first, so that existing indexes win ties.
        let mut wide_first: Vec<_> = all.iter().rev().copied().collect();
        let mut narrow_first = wide_first.clone();
        wide_first.sort_by_key(|at| std::cmp::Reverse(self.candidates[*at].columns.len()));
        narrow_first.sort_by_key(|at| self.candidates[*at].columns.len());
        let mut best =
            std::cmp::min_by_key(self.pruned(wide_first), self.pruned(narrow_first), Vec::len);
        let mut budget = SEARCH_BUDGET;
        self.search(&mut Vec::new(), &mut Vec::new(), &mut best, &mut budget);
        (self.indexes(&self.pruned(best)), budget > 0)
    }

    /// Some option of an unserved query must join the set. Those tried already are `banned` from
    /// the later branches, so that no set is visited twice.
    fn search(
        &self,
        chosen: &mut Vec<usize>,
        banned: &mut Vec<usize>,
        best: &mut Vec<usize>,
        budget: &mut usize,
    ) {
        let Some(options) = self.unserved(chosen, budget) else { return best.clone_from(chosen) };
        let banned_before = banned.len();
        for at in options {
            if chosen.len() + 1 < best.len()
                && *budget > 0
                && !chosen.contains(at)
                && !banned.contains(at)
            {
                chosen.push(*at);
                self.search(chosen, banned, best, budget);
                banned.extend(chosen.pop());
            }
        }
        banned.truncate(banned_before);
    }
}
