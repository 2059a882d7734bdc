//! Reports as JSON: the contract in `docs/cli.md`. Each stage fills in its own fields.

use serde_json::{Value as Json, json};

use super::{fix, plan, route};
use crate::engine::{Alternative, Answered, Fix, Judged, Missing, Obstacle, Report};
use crate::exec::{Node, Operator, Run};
use crate::formats::{index_file, rest};
use crate::model::Value;
use crate::plan::{Route, Step};
use crate::rules::{Diagnostic, Profile};

impl Report {
    /// The object that `dslens query --format json` prints; see `docs/cli.md`.
    pub fn to_json(&self) -> Json {
        let mut json = without_results(self);
        json["results"] = self.results.iter().map(rest::entity_to_json).collect();
        json
    }
}

/// JSON on one line. The characters that a terminal would act on are escaped, as JSON allows.
pub fn text(json: &Json) -> String {
    index_file::escape_json(&json.to_string()).into_owned()
}

pub fn without_results(report: &Report) -> Json {
    let (judged, answered) = (report.judged(), report.answered());
    let mut json = before_running(judged, answered.map(|it| &it.routed().route), &report.fixes());
    if let Some(answered) = answered {
        add_run(&mut json, answered);
        json["alternatives"] =
            report.alternatives().iter().map(|it| alternative(it, judged.profile())).collect();
    }
    json
}

pub fn before_running(judged: &Judged, route: Option<&Route>, fixes: &[Fix]) -> Json {
    let fix =
        |it: &Fix| json!({"title": fix::title(it), "price": fix::price(it), "effect": it.effect});
    json!({
        "verdict": judged.verdict(),
        "profile": judged.profile().name,
        "verdicts": judged.verdicts().iter().map(|(profile, verdict)| (profile.name, json!(verdict))).collect::<Json>(),
        "gql": judged.query().map(ToString::to_string),
        "diagnostics": judged.diagnostics.iter().map(diagnostic).collect::<Json>(),
        "missing_indexes": judged.missing_indexes(),
        "missing_index_details": judged.missing().iter().map(missing).collect::<Json>(),
        "fixes": fixes.iter().map(fix).collect::<Json>(),
        "rewrite": route.and_then(rewrite),
        "plan": judged.plan().map_or(json!({}), |plan| json!({"indexes": plan.indexes()})),
        "stats": stats(None, judged.profile()),
        "cost": null,
        "alternatives": [],
        "storage": judged.view().map(|view| view.storage()),
        "more_results": false,
        "end_cursor": null,
        "aggregates": {},
    })
}

fn add_run(json: &mut Json, answered: &Answered) {
    let run = &answered.run;
    let prices = &answered.routed().judged.settings().prices;
    let cost = |profile: &Profile| {
        json!({
            "read_operations": run.reads(profile),
            "usd_per_million_runs": run.usd_per_million(profile, prices),
            "tier": prices.tier_name(),
        })
    };
    json["plan"] = node(&run.tree, None);
    json["stats"] = stats(Some(run), answered.routed().judged.profile());
    json["cost"] = Profile::ALL.iter().map(|profile| (profile.name, cost(profile))).collect();
    json["more_results"] = run.more.into();
    json["end_cursor"] = run.end_cursor.as_ref().map(ToString::to_string).into();
    json["aggregates"] = aggregates(&run.aggregates);
}

pub fn aggregates(values: &[(String, Value)]) -> Json {
    values.iter().map(|(alias, value)| (alias, rest::value_to_json(value))).collect()
}

fn missing(missing: &Missing) -> Json {
    let origins = missing.columns.iter().map(fix::origin);
    json!({
        "yaml": index_file::yaml_item(&missing.index),
        "columns": origins.map(|(column, clause)| json!({"column": column, "clause": clause})).collect::<Json>(),
        "nearest": missing.nearest.as_ref().map(|(index, why)| json!({"index": index, "why": fix::mismatches(why)})),
        "completion": missing.completion,
    })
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
    let step = |step: &Step| {
        json!({
            "clause": step.clause.to_string(),
            "technique": route::technique(step, rewrite),
            "recipe": step.recipe().map(|recipe| &recipe.name),
            "filters": step.filter.as_ref().map(ToString::to_string),
            "exact": step.exact,
        })
    };
    Some(json!({
        "queries": route.sent.iter().map(|sent| sent.query.to_string()).collect::<Json>(),
        "residual": rewrite.residual.as_ref().map(ToString::to_string),
        "strategy": rewrite.strategy,
        "client_sort": rewrite.client_sort,
        "looks_up": rewrite.looks_up,
        "indexes": route.composites(),
        "steps": rewrite.steps.iter().map(step).collect::<Json>(),
    }))
}

fn node(own: &Node, parent: Option<&Node>) -> Json {
    let operator = match own.operator {
        Operator::Scan(_) => "scan",
        Operator::ZigZag => "zig-zag",
        Operator::Sieve(_) => "sieve",
        Operator::Union => "union",
        Operator::Subqueries(_) => "subqueries",
        Operator::LookUp => "look-up",
        Operator::Residual(_) => "residual",
        Operator::ClientSort(_) => "client-sort",
    };
    let mut json = json!({"operator": operator, "label": plan::label(own, parent)});
    if let Some(reach) = own.reach() {
        json["index"] = json!(reach.scan.index);
    }
    (json["entries"], json["seeks"], json["rows"]) =
        (own.entries.into(), own.seeks.into(), own.rows.into());
    if !own.children.is_empty() {
        json["children"] = own.children.iter().map(|child| node(child, Some(own))).collect();
    }
    json
}

fn stats(run: Option<&Run>, profile: &Profile) -> Json {
    let count = |of: &dyn Fn(&Run) -> u64| run.map_or(0, of);
    json!({
        "index_entries_scanned": count(&|run| run.tree.entries),
        "seeks": count(&|run| run.tree.seeks),
        "entities_read": count(&Run::entities_fetched),
        "discarded": count(&|run| run.discarded),
        "read_operations": count(&|run| run.reads(profile)),
        "requests": count(&|run| run.requests().count() as u64),
        "rows": count(&|run| run.rows),
        "elapsed_us": count(&|run| run.elapsed.as_micros() as u64),
    })
}

fn alternative(Alternative { strategy, outcome }: &Alternative, profile: &Profile) -> Json {
    let trial = outcome.as_ref().ok();
    let refused = outcome.as_ref().err().map(|obstacle| match obstacle {
        Obstacle::Rejected => "rejected",
        Obstacle::IndexLimit => "its index would pass a limit on one entity",
        Obstacle::OtherOrder => "the cursor is not a place in its order",
    });
    json!({
        "strategy": strategy,
        "stats": trial.map(|it| stats(Some(&it.run), profile)),
        "refused": refused,
        "queries": trial.map_or(0, |it| it.route.sent.len()),
        "composite_indexes": trial.map(|it| it.route.composites()).unwrap_or_default(),
        "missing_indexes": trial.map(|it| it.route.missing()).unwrap_or_default(),
        "added_entries_per_entity": trial.map_or(0.0, |it| it.added_entries),
    })
}
