//! The figures of Datastore's Query Explain.

use prost_types::Struct;
use prost_types::value::Kind;
use serde::Serialize;

use crate::wire::pb;

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Explain {
    /// The index of each scan, such as `(a ASC, __name__ ASC)`.
    pub indexes_used: Vec<String>,
    /// `None` if the server only planned the query.
    pub execution: Option<Execution>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Execution {
    pub results_returned: u64,
    pub read_operations: u64,
    /// This and the next are debug figures, which Google may stop giving.
    pub index_entries_scanned: Option<u64>,
    pub documents_scanned: Option<u64>,
    pub elapsed_us: u64,
}

impl Explain {
    /// Gives `None` if the reply has no figures.
    pub(super) fn from_metrics(metrics: Option<pb::ExplainMetrics>) -> Option<Self> {
        let metrics = metrics?;
        let mut indexes_used = Vec::new();
        for index in metrics.plan_summary.unwrap_or_default().indexes_used {
            if let Some(Kind::StringValue(properties)) = field_of(&index, "properties") {
                indexes_used.push(properties.clone());
            }
        }

        let execution = metrics.execution_stats.map(Execution::from_stats);
        if indexes_used.is_empty() && execution.is_none() {
            return None;
        }
        Some(Self { indexes_used, execution })
    }

    /// The figures of two requests together.
    pub fn plus(mut self, mut other: Self) -> Self {
        other.indexes_used.retain(|index| !self.indexes_used.contains(index));
        self.indexes_used.append(&mut other.indexes_used);
        self.execution = match (self.execution, other.execution) {
            (Some(own), Some(other)) => Some(own.plus(other)),
            (own, other) => own.or(other),
        };
        self
    }
}

impl Execution {
    fn from_stats(stats: pb::ExecutionStats) -> Self {
        let debug_stats = stats.debug_stats.unwrap_or_default();
        let duration = stats.execution_duration.unwrap_or_default();
        let elapsed_us = duration.seconds as f64 * 1e6 + f64::from(duration.nanos) / 1e3;
        Self {
            results_returned: stats.results_returned.try_into().unwrap_or(0),
            read_operations: stats.read_operations.try_into().unwrap_or(0),
            index_entries_scanned: count_in(&debug_stats, "index_entries_scanned"),
            documents_scanned: count_in(&debug_stats, "documents_scanned"),
            elapsed_us: elapsed_us.round() as u64,
        }
    }

    fn plus(self, other: Self) -> Self {
        Self {
            results_returned: self.results_returned.saturating_add(other.results_returned),
            read_operations: self.read_operations.saturating_add(other.read_operations),
            index_entries_scanned: sum(self.index_entries_scanned, other.index_entries_scanned),
            documents_scanned: sum(self.documents_scanned, other.documents_scanned),
            elapsed_us: self.elapsed_us.saturating_add(other.elapsed_us),
        }
    }
}

/// A sum is known only if both its parts are.
fn sum(a: Option<u64>, b: Option<u64>) -> Option<u64> {
    Some(a?.saturating_add(b?))
}

fn field_of<'a>(fields: &'a Struct, name: &str) -> Option<&'a Kind> {
    fields.fields.get(name)?.kind.as_ref()
}

/// Datastore gives these counts as strings, though their message would allow numbers.
fn count_in(fields: &Struct, name: &str) -> Option<u64> {
    match field_of(fields, name)? {
        Kind::StringValue(digits) => digits.parse().ok(),
        Kind::NumberValue(count) if *count >= 0.0 => Some(*count as u64),
        _ => None,
    }
}
