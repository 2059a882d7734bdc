//! Choosing a set of indexes for some queries.
//!
//! Finding the fewest is the set-basis problem, which is NP-hard. So queries that can share no index
//! are solved apart, each group by an exact search within a budget. The planner is the only judge
//! of whether a set serves a query.

use std::collections::BTreeSet;

use rayon::prelude::*;

use super::candidates::Candidates;
use super::fewest::fewest;
use crate::audit::Demand;
use crate::model::Index;
use crate::plan::{Plan, Planner};
use crate::query::Query;
use crate::rules::Profile;
use crate::rules::habits::is_wasteful_merge;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IndexGoal {
    /// As few indexes as will do, leaning on merges.
    Fewest,
    /// The fewest, and an exact index wherever a merge on the data is wasteful.
    Balanced,
    /// An exact index for each query.
    Fastest,
}

/// What running a query on the data came to.
#[derive(Clone, Copy, Default)]
pub struct Measurement {
    pub entries: u64,
    pub rows: u64,
}

/// Runs a query on the data with some indexes.
pub type Measure<'a, E> = &'a dyn Fn(&Query, &[Index]) -> Result<Measurement, E>;

pub struct IndexSet {
    pub indexes: Vec<Index>,
    /// False if a search ran out of budget. No index can be removed even so.
    pub is_minimum: bool,
}

/// `existing` indexes are preferred to equivalent new ones, which would have to be built.
pub fn choose<E>(
    demands: &[Demand],
    profile: &Profile,
    goal: IndexGoal,
    existing: &[Index],
    measure: Option<Measure<'_, E>>,
) -> Result<IndexSet, E> {
    let mut set = IndexSet { indexes: Vec::new(), is_minimum: true };
    if goal == IndexGoal::Fastest {
        for demand in demands {
            set.add_exact_indexes(&demand.query, profile, existing);
        }
    } else {
        let candidates = Candidates::of(demands, profile, existing);
        set.is_minimum = candidates.is_exhaustive;
        let count = candidates.groups.len();
        let groups = candidates.groups.into_par_iter();
        let solved = groups.map(|group| fewest(group, count, &candidates.indexes, profile));
        for best in solved.collect::<Vec<_>>() {
            set.indexes.extend(best.indexes);
            set.is_minimum &= best.is_minimum;
        }
    }

    if goal == IndexGoal::Balanced
        && let Some(measure) = measure
    {
        for demand in demands.iter().filter(|demand| demand.has_values) {
            let Measurement { entries, rows } = measure(&demand.query, &set.indexes)?;
            if is_wasteful_merge(entries as f64, rows as f64, entries as f64 * demand.weight) {
                set.add_exact_indexes(&demand.query, profile, existing);
            }
        }
    }
    set.keep_only_scanned(demands, profile);
    Ok(set)
}

impl IndexSet {
    /// Makes sure that each branch of the query is served by one index, with no merge of several.
    fn add_exact_indexes(&mut self, query: &Query, profile: &Profile, existing: &[Index]) {
        let current = Planner::new(profile, &self.indexes).plan(query);
        if is_exact(&current) {
            return;
        }
        let on_existing = Planner::new(profile, existing).plan(query);
        let exact = if is_exact(&on_existing) {
            on_existing.indexes()
        } else {
            current.branches.iter().map(|branch| branch.need.perfect_index(profile)).collect()
        };
        self.indexes.extend(exact.into_iter().filter(|index| !index.is_built_in()));
    }

    /// Drops the indexes that no plan scans, since an exact index may have taken over their uses.
    fn keep_only_scanned(&mut self, demands: &[Demand], profile: &Profile) {
        let planner = Planner::new(profile, &self.indexes);
        let scanned: BTreeSet<_> =
            demands.iter().flat_map(|demand| planner.plan(&demand.query).indexes()).collect();
        self.indexes = scanned.into_iter().filter(|index| self.indexes.contains(index)).collect();
    }
}

/// Whether the plan is served, and each of its branches scans only one index.
fn is_exact(plan: &Plan) -> bool {
    let mut branches = plan.branches.iter();
    plan.is_served()
        && branches.all(|branch| branch.scans.windows(2).all(|pair| pair[0].index == pair[1].index))
}
