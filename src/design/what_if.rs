//! What a tactic would cost at the real size, with no index built.
//!
//! How many rows the client takes is counted in the sample, in the search's order. So false
//! positives are seen, and so are clauses that tend to hold together.
//!
//! The entries scanned are worked out from how common each scanned value is. Suppose that a merge
//! scans two indexes of 1,000,000 entities, for a value that 1 in 10 has and one that 1 in 100 has.
//! A scan passes 9 entities between its rows in the first, and 99 in the second. One round of the
//! merge lands once in each scan, and moves on by both gaps and one entity: 109 in all. Reading to
//! the end thus takes about 9,200 rounds, or 18,400 entries. A search whose page is full after a
//! tenth of its rows scans a tenth of those.

use super::clause::{Equality, Narrowing};
use super::picks::PickCombination;
use super::sample::Sample;
use crate::exec::UNSEEN_ROWS;
use crate::model::{Index, KEY};
use crate::plan::tariff::billed_reads;
use crate::plan::{Estimate, Route, RowFlow, Tactic, rows_needed};
use crate::query::Query;
use crate::rules::{Profile, Tariff};

/// One search's counts in the sample, for one combination of picks.
pub struct SampleCounts {
    /// The entities that meet every clause.
    pub matching: usize,
    /// The entities that Datastore would hand to the client.
    pub let_through: usize,
    /// How many of those the client takes before its page is full, or `None` if it never is.
    pub until_full: Option<usize>,
}

impl SampleCounts {
    /// The rows at the real size, where each sampled entity stands for `scale` real ones. The client
    /// stops when it has found `page` matches, if that is given.
    fn flow(&self, page: Option<u64>, scale: f64) -> RowFlow {
        let available = at_real_size(self.let_through, scale);
        let taken = match (page, self.until_full) {
            (None, _) => available,
            // A page that fills in the sample fills just as soon in a larger kind.
            (Some(_), Some(until_full)) => until_full as f64,
            // Otherwise the real kind's matches are taken to be spread evenly among its rows.
            (Some(page), None) => {
                let matching = at_real_size(self.matching, scale).max(f64::MIN_POSITIVE);
                available * page as f64 / matching
            }
        };
        RowFlow { available, taken: taken.min(available) }
    }
}

/// Scales up a count in the sample. Zero stays zero only if the real kind is no larger than that.
fn at_real_size(count: usize, scale: f64) -> f64 {
    if count == 0 && scale > 1.0 { UNSEEN_ROWS * scale } else { count as f64 * scale }
}

/// How one tactic runs on one layout of indexes, whatever the values.
pub struct CostModel<'a> {
    profile: &'a Profile,
    tactic: &'a Tactic,
    /// The tactic's route for one of the searches.
    example: &'a Route,
    /// The indexes that it scans, the built-in ones too.
    indexes: &'a [Index],
    /// What Datastore charges the tactic's queries for.
    tariff: Tariff,
    real_entities: f64,
    /// How many real entities each sampled one stands for.
    scale: f64,
}

/// One branch of the filter that is sent: one branch from each clause's narrowing, together.
struct WeightedBranch<'a> {
    /// Its share of the rows that all the branches have.
    weight: f64,
    equalities: Vec<&'a Equality>,
}

impl<'a> CostModel<'a> {
    pub fn new(
        profile: &'a Profile,
        sample: &Sample,
        tactic: &'a Tactic,
        example: &'a Route,
        indexes: &'a [Index],
    ) -> Self {
        Self {
            profile,
            tactic,
            example,
            indexes,
            tariff: Tariff::of(&example.sent[0].query),
            real_entities: sample.real as f64,
            scale: sample.scale(),
        }
    }

    /// The mean cost of the searches. `counts` has those of each search under the combination.
    pub fn mean_cost(
        &self,
        searches: &[Query],
        combination: &PickCombination<'_>,
        counts: &[SampleCounts],
    ) -> Estimate {
        let mut total = Estimate::default();
        for (position, (search, counts)) in searches.iter().zip(counts).enumerate() {
            total += self.cost(search, &combination.narrowings(position), counts);
        }
        let searches = searches.len() as f64;
        Estimate { reads: total.reads / searches, entries: total.entries / searches }
    }

    fn cost(&self, search: &Query, narrowings: &[&Narrowing], counts: &SampleCounts) -> Estimate {
        // A client that sorts must see every row before it can fill a page.
        let page = if self.example.sorts_in_client() { None } else { rows_needed(search) };
        let flow = counts.flow(page, self.scale);
        let branches = weighted_branches(narrowings);
        let in_range = self.entities_in_range(narrowings);

        let mut cost = Estimate::default();
        // A tactic that fans out sends a query for each branch. Any other sends them all in one.
        let branches_a_query = if self.tactic.fans_out { 1 } else { branches.len().max(1) };
        for query_branches in branches.chunks(branches_a_query) {
            let mut weight = 0.0;
            let mut entries_to_end = 0.0;
            for branch in query_branches {
                weight += branch.weight;
                entries_to_end += self.entries_to_end(branch, in_range, flow.available);
            }

            let work = flow.part(weight).work(page, entries_to_end);
            cost.reads += billed_reads(self.profile, self.tariff, work).reads;
            cost.entries += work.entries;
        }

        cost.reads += self.look_ups(search, narrowings, flow);
        cost
    }

    /// How many entities the client fetches by key.
    fn look_ups(&self, search: &Query, narrowings: &[&Narrowing], flow: RowFlow) -> f64 {
        if !self.example.rewrite.as_ref().is_some_and(|rewrite| rewrite.looks_up) {
            return 0.0;
        }

        // With nothing left to test, the client skips the rows of an offset without seeing them.
        let is_exact = narrowings.iter().all(|narrowing| narrowing.is_exact)
            && narrowings.len() == search.filter.clauses().len();
        let skipped = if is_exact { search.paging.offset.unwrap_or(0) } else { 0 };
        (flow.taken - skipped as f64).max(0.0)
    }

    /// How many entities lie within one branch's range. Only a range on the first column after the
    /// equalities narrows a scan.
    fn entities_in_range(&self, narrowings: &[&Narrowing]) -> f64 {
        let branch = self.example.sent[0].plan.branches.first();
        let Some(first_column) = branch.and_then(|branch| branch.need.suffix.first()) else {
            return self.real_entities;
        };

        for narrowing in narrowings {
            if narrowing.ranged_properties.contains(&first_column.name) {
                let share_a_branch = narrowing.share / narrowing.branches.len().max(1) as f64;
                return self.real_entities * share_a_branch;
            }
        }
        self.real_entities
    }

    /// The entries that it takes to read a branch to its end. `available` is how many rows all the
    /// branches have together.
    fn entries_to_end(&self, branch: &WeightedBranch<'_>, in_range: f64, available: f64) -> f64 {
        let mut scans = 0;
        let mut gaps = 0.0;
        for index in self.indexes {
            let shares = scan_shares(index, &branch.equalities);
            scans += shares.len();
            gaps += shares.iter().map(|share| self.gap_between_rows(*share)).sum::<f64>();
        }

        // Clauses that hold together give more rows than chance would, and each row takes a round.
        let rounds = f64::max(in_range / (gaps + 1.0), available * branch.weight);
        scans.max(1) as f64 * rounds
    }

    /// How many entities a scan passes between its rows, if `share` of the kind is in it.
    fn gap_between_rows(&self, share: f64) -> f64 {
        1.0 / share.max(1.0 / self.real_entities) - 1.0
    }
}

/// For each scan that a branch makes of the index, the share of the kind that is in the scan. A list
/// that is held equal to several values is scanned once for each of them.
fn scan_shares(index: &Index, equalities: &[&Equality]) -> Vec<f64> {
    let held = equalities.iter().filter(|equality| has_column(index, &equality.property));

    let mut holds_any = false;
    let mut share_of_single_values = 1.0;
    let mut shares = Vec::new();
    for equality in held.clone() {
        holds_any = true;
        let values = held.clone().filter(|other| other.property == equality.property).count();
        if values == 1 {
            share_of_single_values *= equality.share;
        } else {
            shares.push(equality.share);
        }
    }

    // With no list held to several values, there is one scan, which the single values narrow.
    if holds_any && shares.is_empty() {
        shares.push(1.0);
    }
    for share in &mut shares {
        *share *= share_of_single_values;
    }
    shares
}

/// An ancestor filter is a test of the key, which an ancestor index has a column for.
fn has_column(index: &Index, property: &str) -> bool {
    index.mentions(property) || (index.ancestor && property == KEY)
}

/// Multiplies the narrowings out: `a IN (1, 2) AND b IN (3, 4)` has four branches.
fn weighted_branches<'a>(narrowings: &[&'a Narrowing]) -> Vec<WeightedBranch<'a>> {
    let mut branches = vec![WeightedBranch { weight: 1.0, equalities: Vec::new() }];
    for narrowing in narrowings {
        let total_share: f64 = narrowing.branches.iter().map(|own| joint_share(own)).sum();

        let mut extended = Vec::new();
        for earlier in &branches {
            for equalities in &narrowing.branches {
                extended.push(WeightedBranch {
                    weight: earlier.weight * joint_share(equalities) / total_share,
                    equalities: earlier.equalities.iter().copied().chain(equalities).collect(),
                });
            }
        }
        branches = extended;
    }
    branches
}

/// The share of the kind that meets all the equalities, if they are independent. It is never quite
/// zero, so that branches which the sample has no rows for can still share out a weight.
fn joint_share(equalities: &[Equality]) -> f64 {
    equalities.iter().map(|equality| equality.share).product::<f64>().max(1e-12)
}
