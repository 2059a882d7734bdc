//! What a tactic would cost at the real size, with no index built.
//!
//! How many rows the client takes is counted in the sample, in the search's order, so false
//! positives and clauses that go together are seen. Entries are worked out from how common each
//! scanned value is: a round of the merge lands once in each scan, and passes the gaps of them all.

use super::clause::Narrowing;
use crate::model::Index;
use crate::plan::tariff::{QueryWork, billed_reads};
use crate::plan::{Route, batches, rows_needed};
use crate::query::Query;
use crate::rules::{Profile, Tariff};

/// What a count of none in a sample is taken to stand for.
const UNSEEN: f64 = 0.3;

/// Rows of one search at the real size: all that the queries have, and those that the client takes.
#[derive(Clone, Copy)]
pub struct Flow {
    pub available: f64,
    pub taken: f64,
}

/// One search's counts in the sample.
pub struct Counts {
    pub matching: usize,
    pub let_through: usize,
    /// Of those let through, how many come before the page is full. `None` if it never is.
    pub until_full: Option<usize>,
}

impl Counts {
    pub fn flow(&self, needed: Option<u64>, scale: f64) -> Flow {
        let scaled = |count: usize| {
            if count == 0 && scale > 1.0 { UNSEEN * scale } else { count as f64 * scale }
        };
        let available = scaled(self.let_through);
        let taken = match (self.until_full, needed) {
            (_, None) => available,
            (Some(taken), _) => taken as f64,
            (None, Some(needed)) => {
                available * needed as f64 / scaled(self.matching).max(f64::MIN_POSITIVE)
            }
        };
        Flow { available, taken: taken.min(available) }
    }
}

/// How a tactic runs, whatever the values.
pub struct Model<'a> {
    pub profile: &'a Profile,
    /// An example of it.
    pub route: &'a Route,
    pub fans_out: bool,
    /// The indexes scanned, built-in ones too.
    pub indexes: &'a [Index],
    pub entities: f64,
}

struct Branch<'a> {
    /// Of all the branches' rows.
    weight: f64,
    equalities: Vec<(&'a str, f64)>,
}

impl Model<'_> {
    /// Reads and entries. `narrowings` has one for each clause that Datastore is asked about.
    pub fn cost(&self, search: &Query, narrowings: &[&Narrowing], flow: Flow) -> (f64, f64) {
        let tariff = Tariff::of(&self.route.sent[0].query);
        let batch = rows_needed(search).filter(|_| !self.route.sorts_in_client());
        let (branches, window) = (branches(narrowings), self.window(narrowings));
        let (mut reads, mut entries) = (0.0, 0.0);
        for query in branches.chunks(if self.fans_out { 1 } else { branches.len().max(1) }) {
            let weight: f64 = query.iter().map(|branch| branch.weight).sum();
            let available = flow.available * weight;
            let (fetched, requests) = batches(batch, flow.taken * weight, available);
            let progress = if fetched < available { fetched / available } else { 1.0 };
            let scanned = progress
                * query.iter().map(|it| self.entries(it, window, flow.available)).sum::<f64>();
            let work = QueryWork { requests, rows: fetched, entries: scanned };
            reads += billed_reads(self.profile, tariff, work).reads;
            entries += scanned;
        }
        if self.route.rewrite.as_ref().is_some_and(|rewrite| rewrite.looks_up) {
            let is_exact = narrowings.iter().all(|it| it.is_exact)
                && narrowings.len() == search.filter.clauses().len();
            let unseen = if is_exact { search.paging.offset.unwrap_or(0) as f64 } else { 0.0 };
            reads += (flow.taken - unseen).max(0.0);
        }
        (reads, entries)
    }

    /// The entities within one branch's range on the first column after the equalities.
    fn window(&self, narrowings: &[&Narrowing]) -> f64 {
        let branch = self.route.sent[0].plan.branches.first();
        let first = branch.and_then(|it| it.need.suffix.first()).map(|column| &column.name);
        let narrowing =
            narrowings.iter().find(|it| first.is_some_and(|name| it.ranged.contains(name)));
        self.entities * narrowing.map_or(1.0, |it| it.share / it.branches.len().max(1) as f64)
    }

    fn entries(&self, branch: &Branch<'_>, window: f64, available: f64) -> f64 {
        let (mut scans, mut gaps) = (0.0, 0.0);
        for index in self.indexes {
            let is_held =
                |name: &str| index.mentions(name) || (index.ancestor && name == crate::model::KEY);
            let held = || branch.equalities.iter().filter(|(name, _)| is_held(name));
            // A list that is held equal to several values is scanned once for each.
            let values_of = |name: &str| held().filter(|(own, _)| *own == name).count();
            let single: f64 =
                held().filter(|(name, _)| values_of(name) == 1).map(|(_, share)| share).product();
            let mut shares: Vec<_> =
                held().filter(|(name, _)| values_of(name) > 1).map(|(_, it)| it * single).collect();
            if shares.is_empty() && held().next().is_some() {
                shares.push(single);
            }
            scans += shares.len() as f64;
            gaps +=
                shares.iter().map(|share| 1.0 / share.max(1.0 / self.entities) - 1.0).sum::<f64>();
        }
        f64::max(scans, 1.0) * f64::max(window / (gaps + 1.0), available * branch.weight)
    }
}

fn branches<'a>(narrowings: &[&'a Narrowing]) -> Vec<Branch<'a>> {
    let mut all = vec![Branch { weight: 1.0, equalities: Vec::new() }];
    for narrowing in narrowings {
        let share_of =
            |own: &[(String, f64)]| own.iter().map(|(_, share)| share).product::<f64>().max(1e-12);
        let total: f64 = narrowing.branches.iter().map(|own| share_of(own)).sum();
        let mut longer = Vec::new();
        for earlier in &all {
            for own in &narrowing.branches {
                let equalities = earlier
                    .equalities
                    .iter()
                    .copied()
                    .chain(own.iter().map(|(name, it)| (&**name, *it)));
                longer.push(Branch {
                    weight: earlier.weight * share_of(own) / total,
                    equalities: equalities.collect(),
                });
            }
        }
        all = longer;
    }
    all
}
