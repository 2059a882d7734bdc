//! What searches took in a trial, scaled to the real size and summed up.

use crate::exec::Run;
use crate::plan::{Estimate, Route};
use crate::rules::Profile;

/// The mean of a figure over some searches, and its 95th percentile.
#[derive(Clone, Copy, Debug, Default, serde::Serialize)]
pub struct Spread {
    pub mean: f64,
    pub p95: f64,
}

/// What one search takes. The rows, reads and entries are counted on the sample, and the scaled
/// figures are estimates for the real size.
#[derive(Clone, Copy, Debug, Default, serde::Serialize)]
pub struct Effort {
    /// How many searches were counted.
    pub searches: usize,
    /// The mean number of rows in an answer.
    pub rows: f64,
    pub reads: Spread,
    pub entries: Spread,
    pub scaled_reads: Spread,
    pub scaled_entries: Spread,
}

/// What one search took on the sample.
#[derive(Clone, Copy)]
pub struct SearchCount {
    rows: f64,
    reads: f64,
    entries: f64,
    pub at_real_size: Estimate,
}

/// A search, with the runs a day that it stands for.
pub struct WeightedCount {
    count: SearchCount,
    weight: f64,
}

impl SearchCount {
    /// A search that has not been run.
    pub fn estimated(at_real_size: Estimate) -> Self {
        Self { rows: 0.0, reads: 0.0, entries: 0.0, at_real_size }
    }

    /// `scale` is how many real entities each sampled one stands for.
    pub fn of(run: &Run, route: &Route, profile: &Profile, scale: f64) -> Self {
        let rows = run.rows as f64;
        let reads = run.reads(profile) as f64;
        let entries = run.tree.entries as f64;
        let growth = run.growth(route, scale);

        // The read that each request costs in itself does not grow with the kind.
        let reads_beyond_entities = reads - run.entities_fetched() as f64;
        let fixed_reads = reads_beyond_entities.min(run.requests().count() as f64);
        let at_real_size = Estimate {
            reads: fixed_reads + (reads - fixed_reads) * growth,
            entries: entries * growth,
        };
        Self { rows, reads, entries, at_real_size }
    }
}

impl WeightedCount {
    /// Shares a shape's traffic evenly among its searches. Those of a shape that never runs get a
    /// tiny weight, so that they still have a mean of their own.
    pub fn sharing(runs_a_day: f64, counts: Vec<SearchCount>) -> Vec<Self> {
        let weight = runs_a_day.max(f64::EPSILON) / counts.len() as f64;
        counts.into_iter().map(|count| Self { count, weight }).collect()
    }
}

impl Effort {
    pub(super) fn of(searches: &[WeightedCount]) -> Self {
        Self {
            searches: searches.len(),
            rows: Spread::of(searches, |count| count.rows).mean,
            reads: Spread::of(searches, |count| count.reads),
            entries: Spread::of(searches, |count| count.entries),
            scaled_reads: Spread::of(searches, |count| count.at_real_size.reads),
            scaled_entries: Spread::of(searches, |count| count.at_real_size.entries),
        }
    }
}

impl Spread {
    fn of(searches: &[WeightedCount], figure_of: fn(&SearchCount) -> f64) -> Self {
        let total_weight: f64 = searches.iter().map(|search| search.weight).sum();
        let total_weight = total_weight.max(f64::MIN_POSITIVE);

        let mut rising: Vec<_> = searches.iter().collect();
        rising.sort_by(|a, b| figure_of(&a.count).total_cmp(&figure_of(&b.count)));

        let mut mean = 0.0;
        let mut p95 = None;
        let mut share_so_far = 0.0;
        for search in rising {
            let figure = figure_of(&search.count);
            let share = search.weight / total_weight;
            mean += figure * share;
            share_so_far += share;
            if p95.is_none() && share_so_far >= 0.95 {
                p95 = Some(figure);
            }
        }
        Self { mean, p95: p95.unwrap_or(0.0) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn reading(reads: f64) -> SearchCount {
        SearchCount { rows: 1.0, reads, entries: 0.0, at_real_size: Estimate::default() }
    }

    #[test]
    fn a_rare_shape_moves_the_mean_and_not_the_percentile() {
        let mut searches = WeightedCount::sharing(31.0, vec![reading(10.0), reading(20.0)]);
        searches.extend(WeightedCount::sharing(1.0, vec![reading(335.0)]));

        let effort = Effort::of(&searches);
        assert_eq!(effort.searches, 3);
        assert_eq!(effort.reads.mean, 25.0);
        assert_eq!(effort.reads.p95, 20.0);
    }
}
