//! What a route would cost, without running it. It chooses between routes and ranks fixes.
//!
//! The share of a kind that meets a comparison is counted in the property's built-in index. Clauses
//! are taken to be independent of each other and of the sort.

use std::cell::RefCell;
use std::ops::Range;

use foldhash::HashMap;

use super::tariff::{QueryWork, billed_reads};
use super::{Branch, MAX_BATCH, Planner, Sent, Slot, next_batch};
use crate::model::{Direction, KEY};
use crate::query::{Filter, Interval, Op, Test, ValueSet};
use crate::rules::Tariff;

/// For where there is nothing to count.
const GUESSED_ENTITIES: f64 = 1e6;
const GUESSED_MATCH: f64 = 0.1;
const GUESSED_RANGE: f64 = 0.3;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Estimate {
    /// Billed.
    pub reads: f64,
    pub entries: f64,
}

/// The rows that the queries of one route have between them.
#[derive(Clone, Copy)]
pub(super) struct Flow {
    pub available: f64,
    /// Before the client has enough.
    pub taken: f64,
}

type EncodedSet = (String, Vec<Range<Vec<u8>>>);

pub(super) struct Estimator<'a> {
    planner: &'a Planner<'a>,
    pub entities: f64,
    counted: RefCell<HashMap<EncodedSet, u64>>,
}

impl<'a> Estimator<'a> {
    pub fn new(planner: &'a Planner<'a>) -> Self {
        let entities = planner.statistics.map_or(GUESSED_ENTITIES, |it| it.stats().entities as f64);
        Self { planner, entities, counted: RefCell::default() }
    }

    /// Whether [`Self::share`] counts, and does not guess.
    pub fn can_count(&self, filter: &Filter) -> bool {
        filter.tests().all(|test| {
            let is_visible =
                test.op.is_equality() || test.op.is_inequality() || test.op == Op::Missing;
            is_visible && self.is_counted(&test.property)
        })
    }

    /// A recipe that is only being considered has no index yet.
    fn is_counted(&self, property: &str) -> bool {
        let Some(statistics) = self.planner.statistics else { return false };
        let is_recipe = self.planner.recipes.iter().any(|recipe| recipe.name == property);
        property != KEY && (!is_recipe || statistics.stats().properties.contains_key(property))
    }

    /// Of the kind's entities, from 0 to 1.
    pub fn share(&self, filter: &Filter) -> f64 {
        if let Some((property, values)) = ValueSet::of(filter) {
            return self.share_with(property, &values);
        }
        match filter {
            Filter::And(parts) => match &filter.clauses()[..] {
                [_] => parts.iter().map(|part| self.share(part)).product(),
                clauses => clauses.iter().map(|clause| self.share(clause)).product(),
            },
            Filter::Or(parts) => 1.0 - parts.iter().map(|it| 1.0 - self.share(it)).product::<f64>(),
            Filter::Not(inner, _) => 1.0 - self.share(inner),
            Filter::Test(Test { property, op: Op::Missing, .. }) if self.is_counted(property) => {
                let stats =
                    self.planner.statistics.and_then(|it| it.stats().properties.get(property));
                1.0 - stats.map_or(0.0, |stats| stats.entities as f64) / self.entities
            }
            Filter::Test(_) => GUESSED_MATCH,
        }
    }

    /// For the terms that look up one clause. The grams of a word go together, so each after the
    /// rarest counts for half as much as the one before.
    pub fn share_of_related(&self, terms: &Filter) -> f64 {
        let mut shares: Vec<_> = terms.clauses().iter().map(|term| self.share(term)).collect();
        shares.sort_by(f64::total_cmp);
        shares.iter().zip(0..).map(|(share, rank)| share.powf(0.5f64.powi(rank))).product()
    }

    fn share_with(&self, property: &str, values: &ValueSet) -> f64 {
        let entries = match (self.planner.statistics, values.points()) {
            (Some(statistics), _) if self.is_counted(property) => {
                let ranges = values.intervals().iter().map(|it| it.rows(Direction::Asc)).collect();
                let mut counted = self.counted.borrow_mut();
                let entry = counted.entry((property.to_owned(), ranges));
                *entry.or_insert_with(|| statistics.entries(property, values)) as f64
            }
            (_, Some(keys)) if property == KEY => keys.len() as f64,
            (_, Some(points)) => self.entities * GUESSED_MATCH * points.len() as f64,
            (_, None) => self.entities * GUESSED_RANGE,
        };
        (entries / self.entities).min(1.0)
    }

    /// Of running `sent`, which together stand for the filter `whole`.
    pub fn of_queries(&self, sent: &[Sent], whole: &Filter, flow: Flow) -> Estimate {
        let whole_share = self.share(whole).max(f64::MIN_POSITIVE);
        let mut total = Estimate::default();
        for Sent { query, plan } in sent {
            let part = if sent.len() == 1 { 1.0 } else { self.share(&query.filter) / whole_share };
            let available = flow.available * part;
            let (fetched, requests) = batches(query.paging.limit, flow.taken * part, available);
            let progress = if fetched < available { fetched / available } else { 1.0 };
            let entries = progress * plan.branches.iter().map(|it| self.entries(it)).sum::<f64>();

            let work = QueryWork { requests, rows: fetched, entries };
            total.reads += billed_reads(self.planner.profile, Tariff::of(query), work).reads;
            total.entries += entries;
        }
        total
    }

    /// To read a branch to its end. A merge lands in every scan about once for each row of the shortest.
    fn entries(&self, branch: &Branch) -> f64 {
        let first_stored = branch.slots.iter().find(|slot| matches!(slot, Slot::Stored(_)));
        let in_range = match (branch.need.suffix.first(), first_stored, &branch.keys) {
            (Some(column), Some(Slot::Stored(Some(values))), _) => {
                self.share_with(&column.name, values)
            }
            (None, _, Some(keys)) => self.share_with(KEY, keys),
            _ => 1.0,
        };
        let mut shortest = 1.0f64;
        for scan in &branch.scans {
            let held =
                scan.index.columns.iter().zip(&scan.prefix[usize::from(scan.index.ancestor)..]);
            let shares = held.map(|(column, value)| {
                self.share_with(&column.name, &Interval::point(value.clone()).into())
            });
            shortest = shortest.min(shares.product());
        }
        let in_family = if branch.need.ancestor.is_some() { GUESSED_MATCH } else { 1.0 };
        self.entities * in_family * in_range * shortest * branch.scans.len() as f64
    }
}

/// The rows fetched and the requests made, for a client to take so many of those available.
pub fn batches(first: Option<u64>, taken: f64, available: f64) -> (f64, f64) {
    let Some(first) = first else { return (available, 1.0) };
    let (mut asked, mut requests) = (first.max(1), 1.0);
    // A hair over a batch is a chance of needing another, and not a need.
    let needed = (taken - 0.05).min(available);
    while (asked as f64) < needed && asked < MAX_BATCH {
        asked += next_batch(first, asked);
        requests += 1.0;
    }
    let size = next_batch(first, asked) as f64;
    let more = ((needed - asked as f64) / size).ceil().max(0.0);
    (available.min(asked as f64 + more * size), requests + more)
}
