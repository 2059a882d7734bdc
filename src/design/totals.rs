//! The ways to show how many entities a page's search matches, each with its price.

use super::DesignInputs;
use super::selection::Selection;
use crate::plan::tariff::{Consumption, DAYS_A_MONTH, QueryWork, billed_reads};
use crate::query::{Function, Query};
use crate::rules::Tariff;

/// A capped total stops here, and is then shown as "1,000+". That many entries are billed as one read.
pub const TOTAL_CAP: u64 = 1000;

/// A sequence's counter is one entity, which can be written about once a second.
const COUNTER_WRITES_A_DAY: f64 = 86_400.0;

/// What a month of one statement's counts would cost. All the figures are estimates.
#[derive(Clone, Debug, serde::Serialize)]
pub struct TotalPrices {
    /// The position of the statement in the workload.
    pub statement: usize,
    pub exact_usd: f64,
    pub capped_usd: f64,
    /// This is `None` if the count has a filter, or if the kind is saved too often for a counter.
    pub by_sequence_usd: Option<f64>,
}

/// Whether the query counts all its matches, and does nothing else.
pub fn is_exact_count(query: &Query) -> bool {
    let is_one_count = matches!(&query.aggregates[..], [only] if only.function == Function::Count);
    is_one_count && query.paging.is_empty() && query.output_properties().is_empty()
}

impl TotalPrices {
    /// One for each statement whose shapes are all exact counts.
    pub(super) fn all(inputs: DesignInputs<'_>, selection: &Selection) -> Vec<Self> {
        let priced: Vec<_> = inputs.cases.iter().zip(&selection.offers).collect();
        let mut totals = Vec::new();
        for shapes in priced.chunk_by(|(a, _), (b, _)| a.statement == b.statement) {
            if !shapes.iter().all(|(case, _)| is_exact_count(&case.shape)) {
                continue;
            }

            let mut runs = 0.0;
            let mut exact_reads = 0.0;
            let mut capped_reads = 0.0;
            for (case, offer) in shapes {
                let own_runs = case.runs_a_day * DAYS_A_MONTH;
                runs += own_runs;
                exact_reads += own_runs * offer.estimate.reads;
                capped_reads += own_runs * offer.capped.unwrap_or(offer.estimate).reads;
            }

            let (first, _) = shapes[0];
            let saves_a_day = inputs.samples[first.kind].saves_a_day;
            let has_no_filter = shapes.iter().all(|(case, _)| case.shape.filter.is_empty());
            let suits_a_sequence = has_no_filter && saves_a_day <= COUNTER_WRITES_A_DAY;
            totals.push(Self {
                statement: first.statement,
                exact_usd: inputs.prices.usd(Consumption::of_reads(exact_reads)),
                capped_usd: inputs.prices.usd(Consumption::of_reads(capped_reads)),
                by_sequence_usd: suits_a_sequence.then(|| by_sequence(inputs, runs, saves_a_day)),
            });
        }
        totals
    }
}

/// The reads of fetching the one entity that has the highest id.
pub fn reads_by_sequence(inputs: DesignInputs<'_>) -> f64 {
    let work = QueryWork { requests: 1.0, rows: 1.0, entries: 1.0 };
    billed_reads(inputs.profile, Tariff::of(&Query::default()), work).reads
}

/// Each count fetches one entity, and each save also reads and writes the counter.
fn by_sequence(inputs: DesignInputs<'_>, runs_a_month: f64, saves_a_day: f64) -> f64 {
    let saves = saves_a_day * DAYS_A_MONTH;
    let reads = runs_a_month * reads_by_sequence(inputs) + saves;
    inputs.prices.usd(Consumption { reads, writes: saves, ..Consumption::default() })
}
