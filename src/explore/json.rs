//! A report as JSON: dslens's own contract, and the shape of Datastore's Query Explain.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde_json::{Value as Json, json};

use super::{Alternative, Report};
use crate::exec::{Node, Operator, Route, Run};
use crate::formats::{index_file, rest};
use crate::model::text::joined;
use crate::model::{Column, Direction, Index, KEY};
use crate::plan::Step;
use crate::rules::{Diagnostic, Profile};

impl Report {
    /// The object that `dslens query --format json` prints; see `docs/cli.md`.
    pub fn to_json(&self) -> Json {
        let mut json = self.json_without_results();
        json["results"] = self.results.iter().map(rest::entity_to_json).collect();
        json
    }

    pub(crate) fn json_without_results(&self) -> Json {
        let run = self.run.as_ref();
        let planned = |plan: &crate::plan::Plan| json!({"indexes": plan.indexes()});
        let fix = |fix: &super::Fix| json!({"title": fix.title, "price": fix.price});
        let missing = |missing: &crate::advise::Missing| {
            let nearest =
                missing.nearest.as_ref().map(|(index, why)| json!({"index": index, "why": why}));
            let columns: Json = missing
                .columns
                .iter()
                .map(|(column, clause)| json!({"column": column, "clause": clause}))
                .collect();
            json!({"yaml": index_file::yaml_item(&missing.index), "columns": columns, "nearest": nearest, "completion": missing.completion})
        };
        json!({
            "verdict": self.verdict,
            "profile": self.profile().name,
            "verdicts": self.verdicts().iter().map(|(profile, verdict)| (profile.name.to_owned(), json!(verdict))).collect::<Json>(),
            "gql": self.query.as_ref().map(ToString::to_string),
            "diagnostics": self.diagnostics.iter().map(diagnostic).collect::<Json>(),
            "missing_indexes": self.missing.iter().map(|missing| &missing.index).collect::<Vec<_>>(),
            "missing_index_details": self.missing.iter().map(missing).collect::<Json>(),
            "fixes": self.fixes.iter().map(fix).collect::<Json>(),
            "rewrite": self.route.as_ref().and_then(rewrite),
            "plan": run.map(|run| json!(run.tree)).or(self.plan.as_ref().map(planned)).unwrap_or(json!({})),
            "stats": stats(run, self.profile()),
            "cost": run.map(|run| Profile::ALL.iter().map(|profile| {
                (profile.name.to_owned(), json!({"read_operations": run.reads(profile), "usd_per_million_runs": run.usd_per_million(profile)}))
            }).collect::<Json>()),
            "alternatives": self.alternatives.iter().map(|it| alternative(it, self.profile())).collect::<Json>(),
            "storage": self.storage(),
            "more_results": run.is_some_and(|run| run.more),
            "end_cursor": self.end_cursor(),
            "aggregates": run.iter().flat_map(|run| &run.aggregates).map(|(alias, value)| (alias.clone(), rest::value_to_json(value))).collect::<serde_json::Map<_, _>>(),
        })
    }

    pub(crate) fn end_cursor(&self) -> Option<String> {
        Some(URL_SAFE_NO_PAD.encode(self.run.as_ref()?.end_cursor.as_ref()?))
    }

    /// `explainMetrics` as `runQuery` returns it with `analyze`, summed over the queries sent.
    pub(crate) fn explain_metrics(&self) -> Option<Json> {
        let (run, query, profile) =
            (self.run.as_ref()?, &self.route.as_ref()?.query, self.profile());
        let scans = run
            .tree
            .nodes()
            .filter(|node| node.operator == Operator::Scan && query.limit.count() != Some(0));
        let billable: u64 = run.usage.iter().map(|usage| usage.billable_entries(profile)).sum();
        let at_minimum = run.usage.iter().filter(|usage| usage.metered_reads(profile) == 0).count();
        let mut stats = json!({
            "resultsReturned": if run.aggregates.is_empty() { run.rows } else { 1 }.to_string(),
            "executionDuration": format!("{:.6}s", run.elapsed.as_secs_f64()),
            "readOperations": run.reads(profile).to_string(),
            "debugStats": {
                "index_entries_scanned": run.tree.entries.to_string(),
                "documents_scanned": run.entities_read().to_string(),
                "billing_details": {
                    "documents_billable": run.entities_read().to_string(),
                    "index_entries_billable": billable.to_string(),
                    "small_ops": "0",
                    "min_query_cost": at_minimum.to_string(),
                },
            },
        });
        if let Some(fields) =
            stats.as_object_mut().filter(|fields| fields["resultsReturned"] == "0")
        {
            fields.shift_remove("resultsReturned");
        }
        let used: Json =
            scans.filter_map(|Node { index, .. }| index.as_ref().map(index_used)).collect();
        Some(
            json!({"explainMetrics": {"planSummary": {"indexesUsed": used}, "executionStats": stats}}),
        )
    }
}

fn index_used(index: &Index) -> Json {
    let key = (!index.mentions(KEY)).then(|| Column::asc(KEY));
    let columns = index.columns.iter().chain(&key).map(|Column { name, direction }| {
        format!(
            "{} {}",
            if name == KEY { "__name__" } else { name },
            if *direction == Direction::Asc { "ASC" } else { "DESC" }
        )
    });
    json!({"query_scope": if index.ancestor { "Includes ancestors" } else { "Collection group" }, "properties": format!("({})", joined(columns, ", "))})
}

fn diagnostic(diagnostic: &Diagnostic) -> Json {
    let spans: Vec<_> = diagnostic.spans.iter().map(|span| [span.start, span.end]).collect();
    let rule = diagnostic.rule;
    json!({
        "rule": rule.id,
        "severity": rule.severity,
        "message": diagnostic.message,
        "span": spans.first().unwrap_or(&[0, 0]),
        "spans": spans,
        "reason": rule.reason,
        "datastore_says": rule.datastore_says,
        "lesson": rule.lesson,
    })
}

fn rewrite(route: &Route) -> Option<Json> {
    let rewrite = route.rewrite.as_ref()?;
    let step = |Step { clause, technique, recipe, filter, exact }: &Step| json!({"clause": clause.to_string(), "technique": technique, "recipe": recipe, "filters": filter.as_ref().map(ToString::to_string), "exact": exact});
    Some(json!({
        "queries": rewrite.queries.iter().map(ToString::to_string).collect::<Json>(),
        "residual": rewrite.residual.as_ref().map(ToString::to_string),
        "strategy": rewrite.strategy,
        "client_sort": rewrite.client_sort,
        "indexes": route.indexes().into_iter().filter(|index| !index.is_built_in()).collect::<Vec<_>>(),
        "steps": rewrite.steps.iter().map(step).collect::<Json>(),
    }))
}

fn stats(run: Option<&Run>, profile: &Profile) -> Json {
    let count = |of: &dyn Fn(&Run) -> u64| run.map_or(0, of);
    json!({
        "index_entries_scanned": count(&|run| run.tree.entries),
        "seeks": count(&|run| run.tree.seeks),
        "entities_read": count(&Run::entities_read),
        "discarded": count(&|run| run.discarded),
        "read_operations": count(&|run| run.reads(profile)),
        "rows": count(&|run| run.rows),
        "elapsed_us": count(&|run| run.elapsed.as_micros() as u64),
    })
}

fn alternative(alternative: &Alternative, profile: &Profile) -> Json {
    json!({
        "strategy": alternative.strategy,
        "stats": alternative.run.as_ref().ok().map(|run| stats(Some(run), profile)),
        "refused": alternative.run.as_ref().err(),
        "queries": alternative.queries,
        "composite_indexes": alternative.composites,
        "missing_indexes": alternative.missing,
        "added_entries_per_entity": alternative.added_entries,
    })
}
