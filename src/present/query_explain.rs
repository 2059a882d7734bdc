//! A run's counts in the shape of Datastore's Query Explain.

use serde_json::{Value as Json, json};

use crate::engine::{Answered, Routed};
use crate::exec::Node;
use crate::model::text::joined;
use crate::model::{Column, Direction, Index, KEY};
use crate::plan::Route;

/// `explainMetrics` as `runQuery` returns it with `analyze`, summed over the requests sent.
pub fn metrics(answered: &Answered) -> Json {
    let Routed { route, .. } = answered.routed();
    let mut used = Vec::new();
    // With a limit of zero, Datastore reads no index.
    if route.query.paging.limit != Some(0) {
        for reach in answered.run.tree.nodes().into_iter().filter_map(Node::reach) {
            used.push(index_used(&reach.scan.index));
        }
    }
    json!({
        "explainMetrics": {
            "planSummary": {"indexesUsed": used},
            "executionStats": execution_stats(answered),
        },
    })
}

/// The API's JSON writes each 64-bit count as a string.
fn execution_stats(answered: &Answered) -> Json {
    let run = &answered.run;
    let mut billable_entries = 0;
    let mut requests_at_minimum = 0;
    for usage in run.requests() {
        let charge = usage.charge(answered.routed().judged.profile());
        billable_entries += charge.billable_entries as u64;
        if charge.is_minimum {
            requests_at_minimum += 1;
        }
    }

    let mut stats = json!({});
    // An aggregation returns one result, and the API leaves out a count of zero.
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
            "index_entries_billable": billable_entries.to_string(),
            "small_ops": "0",
            "min_query_cost": requests_at_minimum.to_string(),
        },
    });
    stats
}

/// `explainMetrics` as it is without `analyze`.
pub fn plan(route: &Route) -> Json {
    let mut used = Vec::new();
    for branch in route.sent.iter().flat_map(|sent| &sent.plan.branches) {
        used.extend(branch.scans.iter().map(|scan| index_used(&scan.index)));
    }
    json!({"explainMetrics": {"planSummary": {"indexesUsed": used}}})
}

/// Query Explain uses Firestore's words, and shows the key column that ends every index.
fn index_used(index: &Index) -> Json {
    let mut columns = index.columns.clone();
    if !index.mentions(KEY) {
        columns.push(Column::asc(KEY));
    }
    json!({
        "query_scope": if index.ancestor { "Includes ancestors" } else { "Collection group" },
        "properties": format!("({})", joined(columns.iter().map(column_used), ", ")),
    })
}

fn column_used(Column { name, direction }: &Column) -> String {
    let name = if name == KEY { "__name__" } else { name };
    match direction {
        Direction::Asc => format!("{name} ASC"),
        Direction::Desc => format!("{name} DESC"),
    }
}
