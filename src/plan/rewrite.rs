//! Rewriting: the cheapest queries that the profile accepts and that, with the client's work, give
//! exactly the rows asked for.
//!
//! ```text
//! WHERE status != 'gone' AND category IN ('a', 'b') AND title LIKE '%pie%' ORDER BY price LIMIT 20
//!
//! clause        its covers, or else it is left to the client
//! status != …   visible = TRUE                        status < 'gone' OR status > 'gone'
//! category IN   masks = 3                             category = 'a' OR category = 'b'
//! title LIKE    grams = 'pi' AND grams = 'ie' (inexact)
//! ```
//!
//! An [`Attempt`] picks a cover or none for each clause, and says who sorts. Suppose it picks the
//! flag, the two categories and the grams, and the era has no OR. That is two queries, and the
//! client still tests the LIKE. Fetching 20 entities from each would bill 42 reads. Fetching 20
//! prices from each, merging them and looking up the page bills 22 and one for each false positive.
//!
//! Attempts are tried in the order of the entities that they must read, which bounds their cost, so
//! the search stops early.

use super::attempt::{Attempt, PickedCover, client_sort_options, pick_combinations};
use super::clause::Clause;
use super::estimate::Estimator;
use super::rewriter::Rewriter;
use super::{Answer, Planner, Rewrite, Route, Step, Strategy};
use crate::derive::Recipe;
use crate::query::Query;

/// The most combinations of covers that are tried for one way of cutting a filter into clauses.
const MAX_COMBINATIONS: usize = 256;

/// What a rewrite must be, beside cheap.
#[derive(Clone, Copy)]
pub struct RewriteConstraints<'a> {
    /// The strategy that it must have, if that matters.
    pub strategy: Option<Strategy>,
    /// Whether it must make do with the declared indexes. Otherwise it may name any index, where
    /// that saves reads.
    pub declared_only: bool,
    /// The caller's own test of a route. It is asked only of one that would be the best so far.
    pub admits: &'a dyn Fn(&Route) -> bool,
}

impl Planner<'_> {
    /// The cheapest rewrite that meets the constraints. If they ask for nothing there is always one,
    /// which is a scan. `query` needs a value for every operand.
    pub fn rewrite(&self, query: &Query, constraints: RewriteConstraints<'_>) -> Option<Route> {
        let estimator = Estimator::new(self);
        let rewriter = Rewriter {
            planner: self,
            query,
            estimator: &estimator,
            declared_only: constraints.declared_only,
            fans_out: false,
        };

        let groupings = self.groupings(&query.filter, &estimator);
        let shard_recipes = self.shard_recipes_for(query);
        let mut attempts = Vec::new();
        for clauses in &groupings {
            attempts.extend(attempts_for(clauses, query, &shard_recipes));
        }
        if let Some(strategy) = constraints.strategy {
            attempts.retain(|attempt| attempt.strategy() == strategy);
        }
        attempts.sort_by_cached_key(|attempt| rewriter.least_reads(attempt) as u64);

        let mut best: Option<Route> = None;
        for attempt in &attempts {
            // The attempts are sorted by whole reads, so no later one can cost less than this
            // floor.
            if let Some(best) = &best
                && best.estimate.reads < rewriter.least_reads(attempt).floor()
            {
                break;
            }
            for route in rewriter.routes(attempt) {
                let is_better = best.as_ref().is_none_or(|best| route.rank() < best.rank());
                if is_better && (constraints.admits)(&route) {
                    best = Some(route);
                }
            }
        }
        best
    }

    /// The route that sends the query unchanged. The profile must accept it, and every operand
    /// needs a value.
    pub fn as_written(&self, query: &Query) -> Route {
        Route::as_written(query, self.plan(query))
    }

    /// Reads the whole kind and leaves the rest to the client, which sees unindexed values too.
    pub fn in_client(&self, query: &Query) -> Route {
        let whole_kind = Query {
            partition: query.partition.clone(),
            kind: query.kind.clone(),
            ..Query::default()
        };
        let scan = self.as_written(&whole_kind);
        let estimate = self.estimate(&scan);

        let steps = query.filter.clauses().into_iter().map(Step::in_client).collect();
        let rewrite = Rewrite {
            residual: if query.filter.is_empty() { None } else { Some(query.filter.clone()) },
            client_sort: !query.order.is_empty(),
            regroups: !query.output_properties().is_empty(),
            sees_unindexed: true,
            ..Rewrite::with_no_client_work(Strategy::Scan, steps, Answer::Rows)
        };
        Route { query: query.clone(), sent: scan.sent, rewrite: Some(rewrite), estimate }
    }
}

/// Each combination of covers with Datastore sorting, and then each with the client sorting. After
/// those come the same again through each of the `shard_recipes`.
fn attempts_for<'a>(
    clauses: &'a [Clause],
    query: &Query,
    shard_recipes: &[&'a Recipe],
) -> Vec<Attempt<'a>> {
    let combinations = cover_combinations(clauses);
    let mut attempts = Vec::new();
    for shards in std::iter::once(None).chain(shard_recipes.iter().copied().map(Some)) {
        for &client_sort in client_sort_options(query) {
            for picks in &combinations {
                attempts.push(Attempt { picks: picks.clone(), client_sort, shards });
            }
        }
    }
    attempts
}

/// Every combination of covers for the clauses that are varied. Each other clause takes a plain
/// cover or none, since that cannot be what makes the profile refuse an attempt.
fn cover_combinations(clauses: &[Clause]) -> Vec<Vec<PickedCover<'_>>> {
    let varied = clauses_to_vary(clauses);
    let cover_counts: Vec<_> = varied.iter().map(|index| clauses[*index].covers.len()).collect();
    let mut all_ranks = pick_combinations(&cover_counts, MAX_COMBINATIONS);
    // Where costs tie the earlier attempt wins, so put the most selective clause's best cover first.
    all_ranks.sort();

    let plain_picks: Vec<_> = clauses.iter().map(PickedCover::plain_of).collect();
    let mut combinations = Vec::new();
    for ranks in all_ranks {
        let mut picks = plain_picks.clone();
        for (index, rank) in varied.iter().zip(ranks) {
            // The rank after the last cover gives `None`, which leaves the clause to the client.
            picks[*index].rated = clauses[*index].covers.get(rank);
        }
        combinations.push(picks);
    }

    // If some clauses were not varied, still try sending them all, and sending none.
    let coverable = clauses.iter().filter(|clause| !clause.covers.is_empty()).count();
    if varied.len() < coverable {
        combinations.push(clauses.iter().map(PickedCover::first_of).collect());
        combinations
            .push(clauses.iter().map(|clause| PickedCover { clause, rated: None }).collect());
    }
    combinations
}

/// The positions of as many clauses as [`MAX_COMBINATIONS`] allows, the most selective first.
fn clauses_to_vary(clauses: &[Clause]) -> Vec<usize> {
    let mut by_share: Vec<_> = (0..clauses.len()).collect();
    by_share.sort_by(|a, b| clauses[*a].share.total_cmp(&clauses[*b].share));

    let mut varied = Vec::new();
    let mut combinations = 1;
    for index in by_share {
        // The client is an option too.
        let options = clauses[index].covers.len() + 1;
        if options > 1 && combinations * options <= MAX_COMBINATIONS {
            varied.push(index);
            combinations *= options;
        }
    }
    varied
}
