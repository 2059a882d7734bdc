//! How a query is answered: its rewrite, what the client does, and the indexes.

use super::{Line, Tone};
use crate::derive::Technique;
use crate::engine::{Judged, Verdict};
use crate::model::text::{counted, joined, thousands};
use crate::plan::{Answer, Means, Merge, Rewrite, Route, Step, Strategy};
use crate::query::Select;

/// For where there is no route to be more exact about.
pub fn strategy(strategy: Strategy) -> &'static str {
    match strategy {
        Strategy::AsWritten => "as written",
        Strategy::Equalities => "equalities",
        Strategy::Subqueries => "subqueries",
        Strategy::SequenceId => "sequence id",
        Strategy::Scan => "scan",
    }
}

/// For a table.
pub fn name(route: &Route) -> &'static str {
    match &route.rewrite {
        Some(Rewrite { strategy: Strategy::Subqueries, .. }) if route.sent.len() == 1 => {
            "one query"
        }
        _ => strategy(route.strategy()),
    }
}

pub fn title(route: &Route) -> String {
    if route.rewrite.as_ref().is_some_and(|it| it.sees_unindexed) {
        return "unindexed values, read in the client".to_owned();
    }
    let Some(rewrite) = &route.rewrite else { return "as written".to_owned() };
    let title = match (rewrite.strategy, route.sent.len()) {
        (Strategy::Equalities, _) => "rewritten to equalities",
        (Strategy::SequenceId, _) => "rewritten to use the sequence id",
        (Strategy::Scan, _) if rewrite.residual.is_some() => "a scan, filtered in the client",
        (_, 1) if rewrite.residual.is_some() => "one query, filtered in the client",
        (_, 1) if rewrite.client_sort => "one query, sorted in the client",
        (_, 1) => "rewritten to one query",
        (_, count) => return format!("rewritten to {count} subqueries"),
    };
    title.to_owned()
}

/// What to paste into the Cloud console: the query in its spelling or, if that would be rejected,
/// the rewrite's queries.
pub fn console_gql(judged: &Judged, route: Option<&Route>) -> Vec<String> {
    match judged.query() {
        Some(query) if judged.verdict() != Verdict::Rejected => vec![query.to_string()],
        _ => {
            route.iter().flat_map(|route| &route.sent).map(|sent| sent.query.to_string()).collect()
        }
    }
}

pub fn technique(step: &Step, rewrite: &Rewrite) -> String {
    let words = match &step.means {
        Means::AsWritten => "as written",
        Means::Range => "range",
        Means::RangeOnEachSide => "a range on each side",
        Means::ScanForEachValue => "a scan for each value",
        Means::Equality => "equality",
        Means::PrefixRange => "prefix range",
        Means::ClientFilter => "client filter",
        Means::Recipe(recipe) => match (&recipe.technique, &rewrite.answer) {
            (Technique::Sequence(_), Answer::HighestId(_)) => "count by the highest id",
            (Technique::Sequence(_), _) => "page by a range of ids",
            (technique, _) => return technique.describe(),
        },
    };
    words.to_owned()
}

/// The rewrite, clause by clause, and then what is sent and what the client does.
pub fn rewrite_lines(route: &Route) -> Vec<Line> {
    let Some(rewrite) = &route.rewrite else { return Vec::new() };
    let mut lines = Vec::new();
    for step in &rewrite.steps {
        if step.filter.as_ref() == Some(&step.clause) && step.recipe().is_none() {
            continue;
        }
        let clause =
            if step.clause.is_empty() { String::new() } else { format!("{}  →  ", step.clause) };
        let exactness =
            if step.exact || step.filter.is_none() { "" } else { ", with false positives" };
        lines.push(Tone::Plain.line(format!("{clause}{}{exactness}", technique(step, rewrite))));
        if let Some(filter) = &step.filter
            && !filter.is_empty()
        {
            lines.push(Tone::Accent.line(format!("    {filter}")));
        }
    }
    lines.push(Tone::Dim.line("Datastore runs"));
    lines.extend(route.sent.iter().map(|sent| Tone::Accent.line(format!("    {}", sent.query))));
    let work = client_work(route, rewrite);
    if !work.is_empty() {
        lines.push(Tone::Dim.line("and the client"));
        lines.extend(work.iter().map(|task| Tone::Plain.line(format!("    {task}"))));
    }
    lines
}

fn client_work(route: &Route, rewrite: &Rewrite) -> Vec<String> {
    let (query, mut work) = (&route.query, Vec::new());
    if let Answer::HighestId(id) = &rewrite.answer {
        return vec![format!("takes that entity's {id} as the count")];
    }
    let is_batched = route.sent.iter().any(|sent| sent.query.paging.limit.is_some());
    if is_batched && (rewrite.residual.is_some() || rewrite.may_repeat || rewrite.regroups) {
        work.push("asks for more when a batch runs out, doubling the total each time".to_owned());
    }
    match (route.sent.len(), rewrite.merge) {
        (1, _) => {}
        (_, Merge::InOrder) => work.push("merges them in order and drops duplicates".to_owned()),
        (_, Merge::InTurn) => work.push("runs them in turn and drops duplicates".to_owned()),
    }
    if rewrite.looks_up {
        work.push("looks up by key only the entities that it needs".to_owned());
    }
    if let Some(residual) = &rewrite.residual {
        work.push(format!("keeps the entities with {residual}"));
    }
    if rewrite.client_sort {
        work.push(format!("sorts by {}", joined(&query.order, ", ")));
    }
    match &query.select {
        Select::Properties(lists) if !query.aggregates.is_empty() => {
            work.push(format!(
                "makes a row of each value of {}",
                joined(lists.iter().map(|it| &it.name), " and ")
            ));
        }
        _ if query.aggregates.is_empty() && !query.output_properties().is_empty() => {
            work.push(format!("selects {}", query.selection()));
        }
        _ => {}
    }
    if rewrite.answer == Answer::Rows {
        work.extend(query.paging.offset.map(|offset| format!("skips {}", thousands(offset))));
        work.extend(query.paging.limit.map(|limit| format!("stops at {}", counted(limit, "row"))));
    }
    if !query.aggregates.is_empty() {
        work.push(format!("works out {}", joined(&query.aggregates, ", ")));
    }
    work
}

pub fn index_lines(route: &Route) -> Vec<Line> {
    let missing = route.missing();
    let mut lines = Vec::new();
    for index in route.indexes() {
        lines.push(if missing.contains(&index) {
            Tone::Warn.line(format!("△ {index}  not declared; built for this run"))
        } else if index.is_built_in() {
            Tone::Plain.line(format!("✓ {index}  built in"))
        } else {
            Tone::Plain.line(format!("✓ {index}  composite"))
        });
    }
    lines
}
