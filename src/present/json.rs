//! Reports as JSON: the contract in `docs/cli.md`. Each stage fills in its own fields.

use serde_json::{Value as Json, json};

use super::{fix, plan, route, stand_in};
use crate::engine::{Alternative, Answered, Fix, Judged, Missing, Obstacle, Report};
use crate::exec::{Node, Operator, Run};
use crate::formats::{escape_json, index_file, rest};
use crate::model::Value;
use crate::plan::Route;
use crate::plan::tariff::Prices;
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
    escape_json(&json.to_string()).into_owned()
}

/// The report's object without its rows, which a caller may want to stream.
pub fn without_results(report: &Report) -> Json {
    let judged = report.judged();
    let Some(answered) = report.answered() else {
        return before_running(judged, None, &report.fixes());
    };

    let mut json = before_running(judged, Some(&answered.routed().route), &report.fixes());
    add_run(&mut json, answered);
    let alternatives = report.alternatives().iter();
    json["alternatives"] = alternatives.map(|other| alternative(other, judged.profile())).collect();
    json
}

/// The object for a query that has not run. The fields that a run fills in are there, and empty.
pub fn before_running(judged: &Judged, route: Option<&Route>, fixes: &[Fix]) -> Json {
    let mut verdicts = json!({});
    for (profile, verdict) in judged.verdicts() {
        verdicts[profile.name] = json!(verdict);
    }
    let plan = match judged.plan() {
        Some(plan) => json!({"indexes": plan.indexes()}),
        None => json!({}),
    };
    let mut json = json!({
        "verdict": judged.verdict(),
        "profile": judged.profile().name,
        "verdicts": verdicts,
        "gql": judged.query().map(route::for_the_console),
        "diagnostics": judged.diagnostics.iter().map(diagnostic).collect::<Json>(),
        "missing_indexes": judged.missing_indexes(),
        "missing_index_details": judged.missing().iter().map(missing).collect::<Json>(),
        "fixes": fixes.iter().map(offered_fix).collect::<Json>(),
        "rewrite": route.and_then(rewrite),
        "plan": plan,
        "stats": stats(None, judged.profile()),
        "cost": null,
        "alternatives": [],
        "storage": judged.view().map(|view| view.storage()),
        "more_results": false,
        "end_cursor": null,
        "aggregates": {},
    });
    stand_in::mark_json(&mut json, judged.stand_in());
    json
}

fn offered_fix(offer: &Fix) -> Json {
    json!({"title": fix::title(offer), "price": fix::price(offer), "effect": offer.effect})
}

fn add_run(json: &mut Json, answered: &Answered) {
    let run = &answered.run;
    let judged = &answered.routed().judged;
    json["plan"] = node(&run.tree, None);
    json["stats"] = stats(Some(run), judged.profile());
    if judged.has_data() {
        json["cost"] = costs(run, &judged.settings().prices);
    }
    json["more_results"] = run.more.into();
    json["end_cursor"] = run.end_cursor.as_ref().map(ToString::to_string).into();
    json["aggregates"] = aggregates(&run.aggregates);
}

/// What the run costs under each profile.
fn costs(run: &Run, prices: &Prices) -> Json {
    let mut costs = json!({});
    for profile in Profile::ALL {
        costs[profile.name] = json!({
            "read_operations": run.reads(profile),
            "usd_per_million_runs": run.usd_per_million(profile, prices),
            "tier": prices.tier_name(),
        });
    }
    costs
}

pub fn aggregates(values: &[(String, Value)]) -> Json {
    values.iter().map(|(alias, value)| (alias, rest::value_to_json(value))).collect()
}

fn missing(missing: &Missing) -> Json {
    let mut columns = Vec::new();
    for (column, clause) in missing.columns.iter().map(fix::origin) {
        columns.push(json!({"column": column, "clause": clause}));
    }
    let nearest = match &missing.nearest {
        Some((index, why)) => json!({"index": index, "why": fix::mismatches(why)}),
        None => Json::Null,
    };
    json!({
        "yaml": index_file::yaml_item(&missing.index),
        "columns": columns,
        "nearest": nearest,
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
    let mut steps = Vec::new();
    for step in &rewrite.steps {
        steps.push(json!({
            "clause": step.clause.to_string(),
            "technique": route::technique(step, rewrite),
            "recipe": step.recipe().map(|recipe| &recipe.name),
            "filters": step.filter.as_ref().map(ToString::to_string),
            "exact": step.exact,
        }));
    }
    Some(json!({
        "queries": route::sent_gql(route),
        "residual": rewrite.residual.as_ref().map(ToString::to_string),
        "strategy": rewrite.strategy,
        "client_sort": rewrite.client_sort,
        "looks_up": rewrite.looks_up,
        "indexes": route.composites(),
        "steps": steps,
    }))
}

/// An operator and all those under it. The parent is needed only to word a scan's label.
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
    json["entries"] = own.entries.into();
    json["seeks"] = own.seeks.into();
    json["rows"] = own.rows.into();
    if !own.children.is_empty() {
        json["children"] = own.children.iter().map(|child| node(child, Some(own))).collect();
    }
    json
}

/// A run's counts. Each is zero if nothing ran.
fn stats(run: Option<&Run>, profile: &Profile) -> Json {
    json!({
        "index_entries_scanned": run.map_or(0, |run| run.tree.entries),
        "seeks": run.map_or(0, |run| run.tree.seeks),
        "entities_read": run.map_or(0, Run::entities_fetched),
        "discarded": run.map_or(0, |run| run.discarded),
        "read_operations": run.map_or(0, |run| run.reads(profile)),
        "requests": run.map_or(0, |run| run.requests().count()),
        "rows": run.map_or(0, |run| run.rows),
        "elapsed_us": run.map_or(0, |run| run.elapsed.as_micros() as u64),
    })
}

fn alternative(Alternative { strategy, outcome }: &Alternative, profile: &Profile) -> Json {
    match outcome {
        Ok(trial) => json!({
            "strategy": strategy,
            "stats": stats(Some(&trial.run), profile),
            "refused": null,
            "queries": trial.route.sent.len(),
            "composite_indexes": trial.route.composites(),
            "missing_indexes": trial.route.missing(),
            "added_entries_per_entity": trial.added_entries,
        }),
        Err(obstacle) => json!({
            "strategy": strategy,
            "stats": null,
            "refused": refusal(obstacle),
            "queries": 0,
            "composite_indexes": [],
            "missing_indexes": [],
            "added_entries_per_entity": 0.0,
        }),
    }
}

fn refusal(obstacle: &Obstacle) -> &'static str {
    match obstacle {
        Obstacle::Rejected => "rejected",
        Obstacle::IndexLimit => "its index would pass a limit on one entity",
        Obstacle::OtherOrder => "the cursor is not a place in its order",
    }
}
