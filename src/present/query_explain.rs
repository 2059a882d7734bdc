//! A run's counts in the shape of Datastore's Query Explain.

use serde_json::{Value as Json, json};

use crate::engine::{Answered, Routed};
use crate::exec::Node;
use crate::model::text::joined;
use crate::model::{Column, Direction, Index, KEY};
use crate::plan::Route;

/// `explainMetrics` as `runQuery` returns it with `analyze`, summed over the requests sent.
pub fn metrics(answered: &Answered) -> Json {
    let (run, Routed { judged, route, .. }) = (&answered.run, answered.routed());
    let profile = judged.profile();
    let charges = || run.requests().map(|usage| usage.charge(profile));
    let billable: u64 = charges().map(|charge| charge.billable_entries as u64).sum();
    let at_minimum = charges().filter(|charge| charge.is_minimum).count();
    let mut stats = json!({});
    let results = if run.aggregates.is_empty() { run.rows } else { 1 };
    if results > 0 {
        stats["resultsReturned"] = results.to_string().into();
    }
    stats["executionDuration"] = format!("{:.6}s", run.elapsed.as_secs_f64()).into();
    stats["readOperations"] = answered.reads().to_string().into();
    stats["debugStats"] = json!({
        "index_entries_scanned": run.tree.entries.to_string(),
        "documents_scanned": run.entities_fetched().to_string(),
        "billing_details": {
            "documents_billable": run.entities_fetched().to_string(),
            "index_entries_billable": billable.to_string(),
            "small_ops": "0",
            "min_query_cost": at_minimum.to_string(),
        },
    });
    let nodes = if route.query.paging.limit == Some(0) { Vec::new() } else { run.tree.nodes() };
    let used: Json =
        nodes.into_iter().filter_map(Node::reach).map(|it| index_used(&it.scan.index)).collect();
    json!({"explainMetrics": {"planSummary": {"indexesUsed": used}, "executionStats": stats}})
}

/// `explainMetrics` as it is without `analyze`.
pub fn plan(route: &Route) -> Json {
    let scans =
        route.sent.iter().flat_map(|sent| &sent.plan.branches).flat_map(|branch| &branch.scans);
    let used: Json = scans.map(|scan| index_used(&scan.index)).collect();
    json!({"explainMetrics": {"planSummary": {"indexesUsed": used}}})
}

fn index_used(index: &Index) -> Json {
    let mut columns = index.columns.clone();
    if !index.mentions(KEY) {
        columns.push(Column::asc(KEY));
    }
    let spelt = |Column { name, direction }: &Column| {
        let name = if name == KEY { "__name__" } else { name };
        format!("{name} {}", if *direction == Direction::Asc { "ASC" } else { "DESC" })
    };
    json!({
        "query_scope": if index.ancestor { "Includes ancestors" } else { "Collection group" },
        "properties": format!("({})", joined(columns.iter().map(spelt), ", ")),
    })
}
