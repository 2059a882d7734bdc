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

use super::cases::ShapeCase;
use super::clause::{Equality, Narrowing};
use super::picks::PickCombination;
use super::sample::Sample;
use super::totals::TOTAL_CAP;
use crate::exec::UNSEEN_ROWS;
use crate::model::{Index, KEY};
use crate::plan::tariff::billed_reads;
use crate::plan::{Estimate, MAX_BATCH, Route, RowFlow, Tactic, rows_needed};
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

/// How one tactic runs on one layout of indexes. It serves every case that sends the same queries.
pub struct CostModel<'a> {
    profile: &'a Profile,
    /// The tactic's route for one of the searches.
    example: &'a Route,
    /// What Datastore charges the tactic's queries for.
    tariff: Tariff,
    /// How many real entities each sampled one stands for.
    scale: f64,
    /// There is one for each search.
    searches: Vec<ModelledSearch>,
}

struct ModelledSearch {
    /// What is sent to one shard, or all that is sent if there are no shards.
    queries: Vec<ModelledQuery>,
    /// Whether every clause that is sent lets through only what meets it.
    is_exact: bool,
}

struct ModelledQuery {
    /// Its share of the rows that all the queries have.
    weight: f64,
    entries_to_end: f64,
}

/// What one combination of picks sends for one search, whatever the tactic and the indexes.
pub struct CombinedFilter<'a> {
    narrowings: Vec<&'a Narrowing>,
    branches: Vec<WeightedBranch<'a>>,
    /// The rows that it has at the real size.
    available: f64,
}

/// One branch of the filter that is sent: one branch from each clause's narrowing, together.
struct WeightedBranch<'a> {
    /// Its share of the rows that all the branches have.
    weight: f64,
    equalities: Vec<&'a Equality>,
}

/// The scans of one layout of indexes, in a kind of the real size.
struct LayoutScans<'a> {
    /// The indexes that are scanned, the built-in ones too.
    indexes: &'a [Index],
    /// The property whose ranges narrow a scan, which is that of the first column after the
    /// equalities.
    ranged_property: Option<&'a str>,
    real_entities: f64,
}

impl<'a> CombinedFilter<'a> {
    /// One for each search. `counts` are those of any case that sends the combination.
    pub fn all(
        combination: &PickCombination<'a>,
        counts: &[SampleCounts],
        sample: &Sample,
    ) -> Vec<Self> {
        let mut filters = Vec::new();
        for (search, counts) in counts.iter().enumerate() {
            let narrowings = combination.narrowings(search);
            filters.push(Self {
                branches: weighted_branches(&narrowings),
                narrowings,
                available: at_real_size(counts.let_through, sample.scale()),
            });
        }
        filters
    }
}

impl<'a> CostModel<'a> {
    pub fn new(
        profile: &'a Profile,
        sample: &Sample,
        (tactic, example): &'a (Tactic, Route),
        indexes: &[Index],
        filters: &[CombinedFilter<'_>],
    ) -> Self {
        let ranged_property = ranged_property(example, sample);
        let scans = LayoutScans { indexes, ranged_property, real_entities: sample.real as f64 };

        let mut searches = Vec::new();
        for filter in filters {
            let in_range = scans.entities_in_range(&filter.narrowings);
            // A tactic that fans out sends a query for each branch. Any other sends them all in one.
            let branches_a_query = if tactic.fans_out { 1 } else { filter.branches.len().max(1) };

            let mut queries = Vec::new();
            for branches in filter.branches.chunks(branches_a_query) {
                let mut query = ModelledQuery { weight: 0.0, entries_to_end: 0.0 };
                for branch in branches {
                    query.weight += branch.weight;
                    query.entries_to_end +=
                        scans.entries_to_end(branch, in_range, filter.available);
                }
                queries.push(query);
            }
            let is_exact = filter.narrowings.iter().all(|narrowing| narrowing.is_exact);
            searches.push(ModelledSearch { queries, is_exact });
        }

        let tariff = Tariff::of(&example.sent[0].query);
        Self { profile, example, tariff, scale: sample.scale(), searches }
    }

    /// The mean cost of a case's searches. `counts` has those of each under the tactic's picks.
    pub fn mean_cost(&self, case: &ShapeCase, counts: &[SampleCounts]) -> Estimate {
        self.mean_cost_within(None, case, counts)
    }

    /// The same for a count, if it stopped at [`TOTAL_CAP`].
    pub fn mean_capped_cost(&self, case: &ShapeCase, counts: &[SampleCounts]) -> Estimate {
        self.mean_cost_within(Some(TOTAL_CAP), case, counts)
    }

    fn mean_cost_within(
        &self,
        cap: Option<u64>,
        case: &ShapeCase,
        counts: &[SampleCounts],
    ) -> Estimate {
        let has_residual = self.example.rewrite.as_ref().is_some_and(|it| it.residual.is_some());
        let mut total = Estimate::default();
        for ((search, modelled), counts) in case.searches.iter().zip(&self.searches).zip(counts) {
            // A client that sorts must see every row before it can fill a page.
            let page =
                if self.example.sorts_in_client() { None } else { cap.or(rows_needed(search)) };
            let flow = counts.flow(page, self.scale);
            total += self.cost_of_queries(modelled, page, flow);

            if self.example.rewrite.as_ref().is_some_and(|rewrite| rewrite.looks_up) {
                // With nothing left to test, the client skips the rows of an offset unseen.
                let skips_unseen = modelled.is_exact && !has_residual;
                let skipped = if skips_unseen { search.paging.offset.unwrap_or(0) } else { 0 };
                total.reads += (flow.taken - skipped as f64).max(0.0);
            }
        }
        let searches = case.searches.len() as f64;
        Estimate { reads: total.reads / searches, entries: total.entries / searches }
    }

    fn cost_of_queries(
        &self,
        search: &ModelledSearch,
        page: Option<u64>,
        flow: RowFlow,
    ) -> Estimate {
        // With no page to fill, only a client that adds up rows fetches them in batches.
        let is_batched = self.example.client_work().is_some()
            && self.example.sent[0].query.paging.limit.is_some();
        let first_batch = if is_batched { page.or(Some(MAX_BATCH)) } else { page };
        // Every shard gets the same queries, and has an equal share of their rows.
        let shards = self.example.shards().last().map_or(1.0, |last| f64::from(last + 1));

        let mut cost = Estimate::default();
        for query in &search.queries {
            let own_flow = flow.part(query.weight / shards);
            let work = own_flow.work(first_batch, query.entries_to_end / shards);
            cost.reads += shards * billed_reads(self.profile, self.tariff, work).reads;
            cost.entries += shards * work.entries;
        }
        cost
    }
}

/// A range on a `shard` recipe's copy stands for one on its source.
fn ranged_property<'a>(example: &'a Route, sample: &'a Sample) -> Option<&'a str> {
    let column = example.sent[0].plan.branches.first()?.need.suffix.first()?;
    let recipe = sample.candidates.iter().find(|recipe| recipe.name == column.name);
    let source = recipe.and_then(|recipe| recipe.shard()).map(|shard| &shard.source);
    Some(source.unwrap_or(&column.name))
}

impl LayoutScans<'_> {
    /// How many entities lie within one branch's range.
    fn entities_in_range(&self, narrowings: &[&Narrowing]) -> f64 {
        let Some(property) = self.ranged_property else { return self.real_entities };
        for narrowing in narrowings {
            if narrowing.ranged_properties.iter().any(|ranged| ranged == property) {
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
