//! The fewest candidates that serve one group of queries.
//!
//! Two greedy passes give a good set: each starts from all the candidates, and removes those that
//! the rest can do without. A branch-and-bound search then looks for a smaller one. It takes a query
//! that is not yet served, and tries each of that query's options in turn, since one of them must be
//! in any set that serves it.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};

use super::candidates::GroupMember;
use super::index_set::IndexSet;
use crate::model::{Index, unique};
use crate::plan::Planner;
use crate::rules::Profile;

/// How many plans the searches of all the groups try, before each settles for its best set so far.
const SEARCH_BUDGET: usize = 100_000;

/// However many groups there are, each may try this many plans, which solves a small one.
const LEAST_BUDGET_OF_A_GROUP: usize = 2000;

/// Every number here is a position among the candidates, or among the members.
struct GroupSolver<'a> {
    profile: &'a Profile,
    candidates: &'a [Index],
    members: Vec<GroupMember<'a>>,
}

struct SearchState {
    chosen: Vec<usize>,
    /// The options that earlier branches have tried, so that no set is visited twice.
    banned: Vec<usize>,
    best: Vec<usize>,
    budget: usize,
}

/// `groups` is how many groups share the budget.
pub(super) fn fewest<'a>(
    mut members: Vec<GroupMember<'a>>,
    groups: usize,
    candidates: &'a [Index],
    profile: &'a Profile,
) -> IndexSet {
    // The search branches least if it starts with the queries that have the fewest options.
    members.sort_by_key(|member| member.options.len());
    let solver = GroupSolver { profile, candidates, members };
    let mut state = SearchState {
        chosen: Vec::new(),
        banned: Vec::new(),
        best: solver.greedy(),
        budget: LEAST_BUDGET_OF_A_GROUP.max(SEARCH_BUDGET / groups),
    };
    solver.search(&mut state, 0);
    IndexSet { indexes: solver.indexes(&solver.pruned(state.best)), is_minimum: state.budget > 0 }
}

impl GroupSolver<'_> {
    fn indexes(&self, chosen: &[usize]) -> Vec<Index> {
        chosen.iter().map(|position| self.candidates[*position].clone()).collect()
    }

    /// The smaller of two sets: one pruned from the widest index down, one from the narrowest up.
    fn greedy(&self) -> Vec<usize> {
        let all: BTreeSet<_> = self.members.iter().flat_map(|member| &member.options).collect();
        // The later candidates are removed first, so that existing indexes win ties.
        let mut widest_first: Vec<_> = all.into_iter().rev().copied().collect();
        let mut narrowest_first = widest_first.clone();
        widest_first.sort_by_key(|position| Reverse(self.candidates[*position].columns.len()));
        narrowest_first.sort_by_key(|position| self.candidates[*position].columns.len());
        std::cmp::min_by_key(self.pruned(widest_first), self.pruned(narrowest_first), Vec::len)
    }

    /// Removes, in the order given, each index that the others can do without.
    fn pruned(&self, order: Vec<usize>) -> Vec<usize> {
        let mut kept: HashSet<_> = order.iter().copied().collect();
        // A query is planned again only when it loses an index that its plan has had.
        let mut users: HashMap<usize, Vec<usize>> = HashMap::default();
        for member in 0..self.members.len() {
            for index in self.scanned_by(member, &kept).unwrap_or_default() {
                users.entry(index).or_default().push(member);
            }
        }

        for index in &order {
            kept.remove(index);
            let affected = unique(users.remove(index).unwrap_or_default());
            let new_plans: Option<Vec<_>> =
                affected.iter().map(|member| self.scanned_by(*member, &kept)).collect();
            let Some(new_plans) = new_plans else {
                kept.insert(*index);
                continue;
            };
            for (member, scanned) in affected.into_iter().zip(new_plans) {
                for other in scanned {
                    users.entry(other).or_default().push(member);
                }
            }
        }
        order.into_iter().filter(|index| kept.contains(index)).collect()
    }

    /// Those of `kept` that a member's plan scans. `None` if they do not serve it.
    fn scanned_by(&self, member: usize, kept: &HashSet<usize>) -> Option<Vec<usize>> {
        let GroupMember { query, options } = &self.members[member];
        let mut usable: Vec<_> = options.iter().copied().filter(|it| kept.contains(it)).collect();
        let plan = Planner::new(self.profile, &self.indexes(&usable)).plan(query);
        if !plan.is_served() {
            return None;
        }
        let scanned: Vec<_> = plan.indexes().iter().map(Index::normalized).collect();
        usable.retain(|position| scanned.contains(&self.candidates[*position].normalized()));
        Some(usable)
    }

    /// Tries each way to extend `state.chosen`, and leaves the smallest full set in `state.best`.
    /// The members before `from` are served already, and a further index cannot change that.
    fn search(&self, state: &mut SearchState, from: usize) {
        let Some(unserved) = self.first_unserved(state, from) else {
            state.best.clone_from(&state.chosen);
            return;
        };
        let banned_before = state.banned.len();
        for option in &self.members[unserved].options {
            let could_be_better = state.chosen.len() + 1 < state.best.len();
            if !could_be_better || state.budget == 0 {
                break;
            }
            if state.chosen.contains(option) || state.banned.contains(option) {
                continue;
            }
            state.chosen.push(*option);
            self.search(state, unserved);
            state.chosen.pop();
            state.banned.push(*option);
        }
        state.banned.truncate(banned_before);
    }

    /// The first member that the chosen indexes do not serve. Each plan is charged to the budget.
    fn first_unserved(&self, state: &mut SearchState, from: usize) -> Option<usize> {
        (from..self.members.len()).find(|member| {
            let GroupMember { query, options } = &self.members[*member];
            let mut usable = state.chosen.clone();
            usable.retain(|position| options.binary_search(position).is_ok());

            state.budget = state.budget.saturating_sub(1);
            usable.is_empty()
                || !Planner::new(self.profile, &self.indexes(&usable)).plan(query).is_served()
        })
    }
}
