//! The figures of Datastore's Query Explain.

use serde::Serialize;
use serde_json::Value as Json;

use crate::formats::rest::{integer, items};

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Explain {
    /// Such as `(a ASC, __name__ ASC)`, one for each scan.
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
    pub(super) fn in_reply(reply: &Json) -> Option<Self> {
        let metrics = &reply["explainMetrics"];
        let used = items(&metrics["planSummary"]["indexesUsed"]).iter();
        let count = |json: &Json| integer(json).and_then(|n| u64::try_from(n).ok());
        let execution = metrics.get("executionStats").map(|stats| {
            let duration = stats["executionDuration"].as_str().unwrap_or_default();
            let seconds: f64 = duration.trim_end_matches('s').parse().unwrap_or(0.0);
            Execution {
                // Protobuf's JSON leaves a zero out.
                results_returned: count(&stats["resultsReturned"]).unwrap_or(0),
                read_operations: count(&stats["readOperations"]).unwrap_or(0),
                index_entries_scanned: count(&stats["debugStats"]["index_entries_scanned"]),
                documents_scanned: count(&stats["debugStats"]["documents_scanned"]),
                elapsed_us: (seconds * 1e6).round() as u64,
            }
        });
        let indexes_used =
            used.filter_map(|it| it["properties"].as_str()).map(str::to_owned).collect();
        Some(Self { indexes_used, execution }).filter(|explain| *explain != Self::default())
    }

    /// The figures of two requests together.
    pub fn plus(mut self, other: Self) -> Self {
        let new: Vec<_> =
            other.indexes_used.into_iter().filter(|it| !self.indexes_used.contains(it)).collect();
        self.indexes_used.extend(new);
        let both = |a: Option<u64>, b: Option<u64>| Some(a?.saturating_add(b?));
        self.execution = match (self.execution, other.execution) {
            (Some(a), Some(b)) => Some(Execution {
                results_returned: a.results_returned.saturating_add(b.results_returned),
                read_operations: a.read_operations.saturating_add(b.read_operations),
                index_entries_scanned: both(a.index_entries_scanned, b.index_entries_scanned),
                documents_scanned: both(a.documents_scanned, b.documents_scanned),
                elapsed_us: a.elapsed_us.saturating_add(b.elapsed_us),
            }),
            (a, b) => a.or(b),
        };
        self
    }
}
