//! The indexes that are worth trying for some queries, and the groups that those queries fall into.
//!
//! Take three queries that all sort by `price`, and hold `{a, b}`, `{a, c}` and `{a, b, c}` equal.
//! An index's prefix can always grow to the equalities that all its users share, so only the
//! intersections of those sets are worth trying, beside each property alone. That gives
//! `(a, b, price)`, `(a, c, price)`, `(a, b, c, price)`, `(a, price)`, `(b, price)` and `(c, price)`.
//! The first two serve all three queries, the third by a merge.

use std::collections::{BTreeMap, BTreeSet};

use crate::audit::Demand;
use crate::model::{Index, KEY};
use crate::plan::{Need, Plan, Planner};
use crate::query::Query;
use crate::rules::Profile;

/// Each set of equalities is intersected with at most this many of its kind's others.
const MAX_COMPARED: usize = 200;
/// One query gives at most this many prefixes.
const MAX_SHARED_PREFIXES: usize = 256;

pub(super) struct Candidates<'a> {
    /// The existing indexes come first.
    pub indexes: Vec<Index>,
    /// The queries that need a composite index. No candidate serves queries of two groups.
    pub groups: Vec<Vec<GroupMember<'a>>>,
    /// False if there were too many sets of equalities to intersect them all.
    pub is_exhaustive: bool,
}

pub(super) struct GroupMember<'a> {
    pub query: &'a Query,
    /// The positions of the candidates that could take part in serving it, in rising order.
    pub options: Vec<usize>,
}

/// What a query holds equal. `None` stands for its ancestor.
type HeldEqual = BTreeSet<Option<String>>;

impl<'a> Candidates<'a> {
    pub fn of(demands: &'a [Demand], profile: &Profile, existing: &[Index]) -> Self {
        let on_built_ins = Planner::new(profile, &[]);
        let mut unserved = Vec::new();
        for demand in demands {
            let plan = on_built_ins.plan(&demand.query);
            if !plan.is_served() {
                unserved.push((&demand.query, plan));
            }
        }
        // Only a branch that lacks an index has a completion, and only those give candidates.
        let branches = unserved.iter().flat_map(|(_, plan)| &plan.branches);
        let needs: Vec<_> =
            branches.filter(|branch| branch.completion.is_some()).map(|it| &it.need).collect();

        let mut candidates = Self {
            indexes: existing.iter().map(Index::normalized).collect(),
            groups: Vec::new(),
            is_exhaustive: true,
        };
        candidates.add_for(&needs, profile);
        let mut seen = BTreeSet::new();
        candidates.indexes.retain(|index| !index.is_built_in() && seen.insert(index.clone()));
        candidates.groups = grouped(&unserved, &candidates.indexes);
        candidates
    }

    /// Adds each need's perfect index, and an index for each prefix that it could share.
    fn add_for(&mut self, needs: &[&Need], profile: &Profile) {
        let mut by_kind = BTreeMap::<_, BTreeSet<_>>::new();
        for need in needs {
            by_kind.entry(&need.kind).or_default().insert(held_equal(need));
        }
        for need in needs {
            let of_kind = &by_kind[&need.kind];
            self.is_exhaustive &= of_kind.len() <= MAX_COMPARED;
            self.indexes.push(need.perfect_index(profile));
            for prefix in shared_prefixes(&held_equal(need), of_kind) {
                let properties = prefix.iter().flatten().map(String::as_str);
                let has_ancestor = prefix.contains(&None);
                self.indexes.push(need.index_on(properties, has_ancestor));
            }
        }
    }
}

fn held_equal(need: &Need) -> HeldEqual {
    let mut held: HeldEqual = need.equalities.iter().map(|(name, _)| Some(name.clone())).collect();
    if need.has_ancestor_column() {
        held.insert(None);
    }
    held
}

/// `own` itself, each of its members alone, and its intersections with any number of `others`.
fn shared_prefixes(own: &HeldEqual, others: &BTreeSet<HeldEqual>) -> BTreeSet<HeldEqual> {
    let mut prefixes: BTreeSet<_> = own.iter().map(|one| HeldEqual::from([one.clone()])).collect();
    prefixes.insert(own.clone());
    let overlaps: BTreeSet<_> = others.iter().take(MAX_COMPARED).map(|other| own & other).collect();
    for overlap in &overlaps {
        let room = MAX_SHARED_PREFIXES.saturating_sub(prefixes.len());
        let narrowed = prefixes.iter().map(|prefix| prefix & overlap);
        let narrowed: Vec<_> = narrowed.filter(|prefix| !prefix.is_empty()).take(room).collect();
        prefixes.extend(narrowed);
    }
    prefixes
}

/// Queries that could share an index, with every candidate that any of them could use.
#[derive(Default)]
struct QueryGroup<'a> {
    options: BTreeSet<usize>,
    members: Vec<GroupMember<'a>>,
}

fn grouped<'a>(unserved: &[(&'a Query, Plan)], candidates: &[Index]) -> Vec<Vec<GroupMember<'a>>> {
    let signatures: Vec<_> = candidates
        .iter()
        .map(|index| signature(&index.kind, index.columns.iter().map(|column| &column.name)))
        .collect();
    let mut groups: Vec<QueryGroup<'_>> = Vec::new();
    for (query, plan) in unserved {
        let options = options_of(query, plan, candidates, &signatures);
        // The query joins together every group that it shares a candidate with.
        let mut joined = QueryGroup::default();
        for mut group in groups.extract_if(.., |group| !group.options.is_disjoint(&options)) {
            joined.options.append(&mut group.options);
            if joined.members.is_empty() {
                joined.members = group.members;
            } else {
                joined.members.append(&mut group.members);
            }
        }
        joined.options.extend(&options);
        joined.members.push(GroupMember { query, options: options.into_iter().collect() });
        groups.push(joined);
    }
    groups.into_iter().map(|group| group.members).collect()
}

/// The positions of the candidates that could take part in serving some branch of the plan.
fn options_of(
    query: &Query,
    plan: &Plan,
    candidates: &[Index],
    signatures: &[u128],
) -> BTreeSet<usize> {
    // Where the plan sorts by more than the query asks for, the planner chose those columns' order.
    let order = query.effective_order();
    let sorts_asked_for = order.iter().filter(|column| !column.is_ascending_key()).count();
    let is_order_free = plan.order.len() > sorts_asked_for;

    let mut options = BTreeSet::new();
    for need in plan.branches.iter().map(|branch| &branch.need) {
        let equalities = need.equalities.iter().map(|(name, _)| name);
        let suffix = need.suffix.iter().map(|column| &column.name);
        let named = signature(&need.kind, equalities.chain(suffix));
        for (position, candidate) in candidates.iter().enumerate() {
            let has_other_names = signatures[position] & !named != 0;
            if !has_other_names && may_serve(candidate, need, is_order_free) {
                options.insert(position);
            }
        }
    }
    options
}

/// Sets a bit for each name, as a Bloom filter does. An index with a bit that a query lacks names
/// something that the query does not, so most indexes are ruled out at a glance.
fn signature<'a>(kind: &'a String, properties: impl Iterator<Item = &'a String>) -> u128 {
    let mut bits = 0;
    for name in properties.filter(|name| *name != KEY).chain([kind]) {
        bits |= 1 << (crc32c::crc32c(name.as_bytes()) % 127);
    }
    bits
}

fn may_serve(index: &Index, need: &Need, is_order_free: bool) -> bool {
    if need.prefix_in(index).is_some() {
        return true;
    }
    if !is_order_free || index.kind != need.kind {
        return false;
    }
    // The index may end in the same columns, in another order or direction.
    let ending = &index.columns[index.columns.len().saturating_sub(need.suffix.len())..];
    let has_same_names =
        need.suffix.iter().all(|wanted| ending.iter().any(|own| own.name == wanted.name));
    has_same_names && Need { suffix: ending.to_vec(), ..need.clone() }.prefix_in(index).is_some()
}
