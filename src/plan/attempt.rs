//! The choices that make one rewrite differ from another: who answers each clause, and who sorts.
//!
//! The search for the cheapest rewrite and the designer both enumerate their choices here. They
//! differ only in how they rank a clause's options, and in how many combinations they can afford.

use super::clause::{Clause, RatedCover};
use super::cover::Cover;
use super::{Step, Strategy};
use crate::derive::Recipe;
use crate::query::{Filter, Query};

/// The ways to pick one option for each clause, those nearest to every clause's best first.
///
/// `option_counts` has the number of options that each clause has in Datastore, and a combination
/// gives the rank of each clause's pick. The rank after the last option leaves the clause to the
/// client. With counts of 1 and 2, the combinations come in this order:
///
/// ```text
/// [0, 0]   [0, 1] [1, 0]   [0, 2] [1, 1]   [1, 2]
/// ```
///
/// Only the first `limit` are kept, and no more than that are extended by each further clause.
pub fn pick_combinations(option_counts: &[usize], limit: usize) -> Vec<Vec<usize>> {
    let mut combinations = vec![Vec::new()];
    for client_rank in option_counts {
        let mut extended = Vec::new();
        for earlier in &combinations {
            for rank in 0..=*client_rank {
                extended.push([&earlier[..], &[rank]].concat());
            }
        }
        extended.sort_by_cached_key(|ranks| ranks.iter().sum::<usize>());
        extended.truncate(limit);
        combinations = extended;
    }
    combinations
}

/// The values of `client_sort` that are worth trying. A query with no order has nothing to sort.
pub(super) fn client_sort_options(query: &Query) -> &'static [bool] {
    if query.effective_order().is_empty() { &[false] } else { &[false, true] }
}

/// A cover or none for each clause, and who sorts. It may turn out that the profile refuses it.
pub(super) struct Attempt<'a> {
    pub picks: Vec<PickedCover<'a>>,
    pub client_sort: bool,
    /// The `shard` recipe whose copy is read in place of its source, if one is.
    pub shards: Option<&'a Recipe>,
}

/// A clause, and the cover that is sent for it. With no cover, it is left to the client.
#[derive(Clone, Copy)]
pub(super) struct PickedCover<'a> {
    pub clause: &'a Clause,
    pub rated: Option<&'a RatedCover>,
}

impl<'a> PickedCover<'a> {
    /// The clause's likeliest cover, if it has any.
    pub fn first_of(clause: &'a Clause) -> Self {
        Self { clause, rated: clause.covers.first() }
    }

    /// The clause's likeliest cover among those that any era can merge with others.
    pub fn plain_of(clause: &'a Clause) -> Self {
        Self { clause, rated: clause.covers.iter().find(|rated| rated.cover.is_plain()) }
    }

    fn cover(&self) -> Option<&'a Cover> {
        self.rated.map(|rated| &rated.cover)
    }
}

impl Attempt<'_> {
    pub fn covers(&self) -> impl Iterator<Item = &Cover> {
        self.picks.iter().filter_map(PickedCover::cover)
    }

    /// The clauses that the client must test, because they have no exact cover.
    pub fn residual(&self) -> impl Iterator<Item = &Filter> {
        let inexact =
            self.picks.iter().filter(|pick| pick.cover().is_none_or(|cover| !cover.exact));
        inexact.map(|pick| &pick.clause.filter)
    }

    pub fn has_residual(&self) -> bool {
        self.residual().next().is_some()
    }

    /// The kind of route that these picks make. One clause that uses a recipe decides it.
    pub fn strategy(&self) -> Strategy {
        let mut steps = self.covers().flat_map(|cover| &cover.steps);
        if self.shards.is_some() || steps.any(|step| step.recipe().is_some()) {
            return Strategy::Equalities;
        }

        // Reading all that lies under an ancestor is still a scan.
        let sends_a_filter =
            self.picks.iter().any(|pick| pick.rated.is_some() && !pick.clause.is_ancestor());
        if sends_a_filter { Strategy::Subqueries } else { Strategy::Scan }
    }

    /// What becomes of each clause.
    pub fn steps(&self) -> Vec<Step> {
        let mut steps = Vec::new();
        for pick in &self.picks {
            match pick.cover() {
                Some(cover) => steps.extend_from_slice(&cover.steps),
                None => steps.push(Step::in_client(pick.clause.filter.clone())),
            }
        }
        steps.extend(self.shards.map(Step::for_whole_query));
        steps
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn combinations_come_nearest_to_the_best_first_and_end_with_the_client() {
        let all = [[0, 0], [0, 1], [1, 0], [0, 2], [1, 1], [1, 2]];
        assert_eq!(pick_combinations(&[1, 2], 100), all);
        assert_eq!(pick_combinations(&[1, 2], 3), all[..3]);
    }

    #[test]
    fn a_filter_with_no_clauses_has_one_combination() {
        assert_eq!(pick_combinations(&[], 100), [[0usize; 0]]);
    }

    #[test]
    fn many_clauses_cost_their_number_and_not_their_product() {
        assert_eq!(pick_combinations(&[3; 100], 8).len(), 8);
    }
}
