//! What a route would cost, without running it. Estimates choose between routes, and rank fixes.
//!
//! The share of a kind that meets a comparison is counted in the property's built-in index. Clauses
//! are taken to be independent of each other and of the sort. So if 1 entity in 10 has `a = 1`, and
//! half have `b > 5`, then 1 in 20 has both. A route that sends only `a = 1`, for a page of 20, must
//! then hand the client 40 rows, and the tariff says what fetching those would cost.

use std::cell::RefCell;
use std::ops::{AddAssign, Range};

use foldhash::HashMap;

use super::tariff::billed_reads;
use super::{Branch, Planner, Route, RowFlow, Scan, Sent, Slot, Statistics, rows_needed};
use crate::model::{Direction, KEY};
use crate::query::{Filter, Interval, Op, Paging, Test, ValueSet};
use crate::rules::Tariff;

/// The size that a kind is taken to have when there is no data.
const GUESSED_ENTITIES: f64 = 1e6;

/// The share of a kind that is taken to have one value, or to pass a test, where nothing counts it.
const GUESSED_MATCH: f64 = 0.1;

/// The share of a kind that is taken to lie in a range, where nothing counts it.
const GUESSED_RANGE: f64 = 0.3;

/// What one run is expected to cost.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Estimate {
    /// The reads that are billed.
    pub reads: f64,
    /// The index entries that are scanned.
    pub entries: f64,
}

impl AddAssign for Estimate {
    fn add_assign(&mut self, other: Self) {
        self.reads += other.reads;
        self.entries += other.entries;
    }
}

impl Planner<'_> {
    /// A rewrite was estimated when it was made. A query as written is estimated only here, when
    /// someone asks, since the time to count a range grows with the data.
    pub fn estimate(&self, route: &Route) -> Estimate {
        if route.rewrite.is_some() {
            return route.estimate;
        }

        // Rows that an offset skips are billed like the others.
        let query = &route.query;
        let mut sent = route.sent.clone();
        for sent in &mut sent {
            sent.query.paging = Paging::limited(rows_needed(query));
        }

        // The one request fetches up to its limit, and no client asks for more.
        let estimator = Estimator::new(self);
        let available = estimator.entities * estimator.share(&query.filter);
        estimator.of_queries(&sent, &query.filter, RowFlow { available, taken: 0.0 })
    }
}

/// A property, and ranges of rows in its built-in index.
type IndexRanges = (String, Vec<Range<Vec<u8>>>);

/// Estimates shares and costs for one query, and counts each set of values only once.
pub(super) struct Estimator<'a> {
    planner: &'a Planner<'a>,
    /// How many entities the kind has.
    pub entities: f64,
    counted: RefCell<HashMap<IndexRanges, u64>>,
}

impl<'a> Estimator<'a> {
    pub fn new(planner: &'a Planner<'a>) -> Self {
        let entities = match planner.statistics {
            Some(statistics) => statistics.stats().entities as f64,
            None => GUESSED_ENTITIES,
        };
        Self { planner, entities, counted: RefCell::default() }
    }

    /// Whether [`Self::share`] would count this filter, and not guess.
    pub fn can_count(&self, filter: &Filter) -> bool {
        filter.tests().all(|test| {
            let shows_in_index =
                test.op.is_equality() || test.op.is_inequality() || test.op == Op::Missing;
            shows_in_index && self.statistics_for(&test.property).is_some()
        })
    }

    /// The statistics, if the property has a built-in index to count in. The key has none, and nor
    /// has a recipe that is only being considered.
    fn statistics_for(&self, property: &str) -> Option<&'a dyn Statistics> {
        let is_unbuilt_recipe = self.planner.recipe_named(property).is_some()
            && self.planner.stats_of(property).is_none();
        if property == KEY || is_unbuilt_recipe { None } else { self.planner.statistics }
    }

    /// The share of the kind's entities that meet the filter, from 0 to 1.
    pub fn share(&self, filter: &Filter) -> f64 {
        if let Some((property, values)) = ValueSet::of(filter) {
            return self.share_with(property, &values);
        }
        match filter {
            Filter::And(parts) => {
                // Ranges on one property stay together if they can, since they are counted as one.
                let clauses = filter.clauses();
                let factors = if clauses.len() == 1 { parts } else { &clauses };
                factors.iter().map(|factor| self.share(factor)).product()
            }
            Filter::Or(parts) => {
                let meets_none: f64 = parts.iter().map(|part| 1.0 - self.share(part)).product();
                1.0 - meets_none
            }
            Filter::Not(inner, _) => 1.0 - self.share(inner),
            Filter::Test(test) => self.share_passing(test),
        }
    }

    /// The share that passes a test which is not of a set of values.
    fn share_passing(&self, test: &Test) -> f64 {
        if test.op != Op::Missing || self.statistics_for(&test.property).is_none() {
            return GUESSED_MATCH;
        }
        let holders = self.planner.stats_of(&test.property).map_or(0, |stats| stats.entities);
        1.0 - holders as f64 / self.entities
    }

    /// The share that has all the terms which look up one clause. The grams of a word go together,
    /// so each after the rarest counts for half as much as the one before. Shares of 1%, 4% and 16%
    /// give 1% × √4% × ∜16%, or about 0.13%.
    pub fn share_of_related(&self, terms: &Filter) -> f64 {
        let mut shares: Vec<_> = terms.clauses().iter().map(|term| self.share(term)).collect();
        shares.sort_by(f64::total_cmp);

        let mut joint_share = 1.0;
        let mut exponent = 1.0;
        for share in shares {
            joint_share *= share.powf(exponent);
            exponent /= 2.0;
        }
        joint_share
    }

    /// The share of the kind's entities whose property has one of the values.
    fn share_with(&self, property: &str, values: &ValueSet) -> f64 {
        let entries = match self.statistics_for(property) {
            Some(statistics) => self.count_entries(statistics, property, values) as f64,
            None => self.guess_entries(property, values),
        };
        (entries / self.entities).min(1.0)
    }

    fn count_entries(&self, statistics: &dyn Statistics, property: &str, values: &ValueSet) -> u64 {
        let intervals = values.intervals().iter();
        let ranges = intervals.map(|interval| interval.rows(Direction::Asc)).collect();
        let mut counted = self.counted.borrow_mut();
        let entry = counted.entry((property.to_owned(), ranges));
        *entry.or_insert_with(|| statistics.entries(property, values))
    }

    fn guess_entries(&self, property: &str, values: &ValueSet) -> f64 {
        match values.points() {
            // A key belongs to one entity at most.
            Some(keys) if property == KEY => keys.len() as f64,
            Some(points) => self.entities * GUESSED_MATCH * points.len() as f64,
            None => self.entities * GUESSED_RANGE,
        }
    }

    /// The cost of running the queries `sent`, which together stand for the filter `whole` and have
    /// the rows of `flow` between them.
    pub fn of_queries(&self, sent: &[Sent], whole: &Filter, flow: RowFlow) -> Estimate {
        let mut total = Estimate::default();
        // The share is a divisor below, so it must not be zero.
        let whole_share = self.share(whole).max(f64::MIN_POSITIVE);
        for Sent { query, plan } in sent {
            let share_of_rows =
                if sent.len() == 1 { 1.0 } else { self.share(&query.filter) / whole_share };
            let entries_to_end = plan.branches.iter().map(|each| self.entries_to_end(each)).sum();

            let work = flow.part(share_of_rows).work(query.paging.limit, entries_to_end);
            total.reads += billed_reads(self.planner.profile, Tariff::of(query), work).reads;
            total.entries += work.entries;
        }
        total
    }

    /// The entries that it takes to read a branch to its end. A merge lands in every scan about once
    /// for each row of the shortest.
    fn entries_to_end(&self, branch: &Branch) -> f64 {
        // Nothing counts an ancestor's descendants, so their share is a guess.
        let under_ancestor = if branch.need.ancestor.is_some() { GUESSED_MATCH } else { 1.0 };
        let in_range = self.share_in_range(branch);
        let in_shortest_scan =
            branch.scans.iter().map(|scan| self.share_in_scan(scan)).fold(1.0, f64::min);
        self.entities * under_ancestor * in_range * in_shortest_scan * branch.scans.len() as f64
    }

    /// The share that lies in a branch's range. Only a range on the first column after the
    /// equalities narrows a scan, and with no such column that is the key.
    fn share_in_range(&self, branch: &Branch) -> f64 {
        let Some(first_column) = branch.need.suffix.first() else {
            return branch.keys.as_ref().map_or(1.0, |keys| self.share_with(KEY, keys));
        };
        match branch.slots.iter().find(|slot| slot.is_stored()) {
            Some(Slot::Stored(Some(values))) => self.share_with(&first_column.name, values),
            _ => 1.0,
        }
    }

    /// The share that has every value which the scan holds equal.
    fn share_in_scan(&self, scan: &Scan) -> f64 {
        // The ancestor comes first in a prefix, and is not among the index's columns.
        let values = if scan.index.ancestor { &scan.prefix[1..] } else { &scan.prefix[..] };
        let mut share = 1.0;
        for (column, value) in scan.index.columns.iter().zip(values) {
            share *= self.share_with(&column.name, &Interval::point(value.clone()).into());
        }
        share
    }
}
