//! How a query is answered: its rewrite, what the client does, and the indexes.

use super::{Line, Tone};
use crate::derive::Technique;
use crate::engine::{Judged, Verdict};
use crate::model::text::{counted, joined, thousands};
use crate::plan::{Answer, Means, Merge, Rewrite, Route, Step, Strategy};
use crate::query::{Query, Select, lexer};

/// A strategy's name, for where there is no route to be more exact about.
pub fn strategy(strategy: Strategy) -> &'static str {
    match strategy {
        Strategy::AsWritten => "as written",
        Strategy::Equalities => "rewritten to equalities",
        Strategy::Subqueries => "rewritten to subqueries",
        Strategy::SequenceId => "rewritten to use the sequence id",
        Strategy::Scan => "a scan, filtered in the client",
    }
}

/// A phrase that says how a route answers its query.
pub fn title(route: &Route) -> String {
    let Some(rewrite) = &route.rewrite else { return "as written".to_owned() };
    if rewrite.sees_unindexed {
        return "unindexed values, read in the client".to_owned();
    }
    if !rewrite.shards.is_empty() {
        return format!("rewritten to {} queries of shards", route.sent.len());
    }
    let title = match (rewrite.strategy, route.sent.len()) {
        (Strategy::Equalities, _) => "rewritten to equalities",
        (Strategy::SequenceId, _) => "rewritten to use the sequence id",
        (Strategy::Scan, _) if rewrite.residual.is_some() => "a scan, filtered in the client",
        (Strategy::Scan, _) if rewrite.client_sort => "a scan, sorted in the client",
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
    if let Some(query) = judged.query()
        && judged.verdict() != Verdict::Rejected
    {
        return vec![for_the_console(query)];
    }
    route.map(sent_gql).unwrap_or_default()
}

/// The queries that a route sends, as the Cloud console takes them.
pub fn sent_gql(route: &Route) -> Vec<String> {
    route.sent.iter().map(|sent| for_the_console(&sent.query)).collect()
}

/// A query in Cloud's spelling, which has no escape for most control characters.
pub fn for_the_console(query: &Query) -> String {
    lexer::without_unicode_escapes(&query.to_string())
}

/// How one clause is answered.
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
        lines.extend(step_lines(step, rewrite));
    }

    lines.push(Tone::Dim.line("Datastore runs"));
    for sent in &route.sent {
        lines.push(Tone::Accent.line(format!("    {}", sent.query)));
    }

    let work = client_work(route, rewrite);
    if !work.is_empty() {
        lines.push(Tone::Dim.line("and the client"));
        lines.extend(work.iter().map(|task| Tone::Plain.line(format!("    {task}"))));
    }
    lines
}

/// What becomes of one clause. A clause that is sent as it was written needs no line.
fn step_lines(step: &Step, rewrite: &Rewrite) -> Vec<Line> {
    let is_unchanged = step.filter.as_ref() == Some(&step.clause) && step.recipe().is_none();
    if is_unchanged {
        return Vec::new();
    }

    let mut text = technique(step, rewrite);
    if !step.clause.is_empty() {
        text = format!("{}  →  {text}", step.clause);
    }
    if !step.exact && step.filter.is_some() {
        text.push_str(", with false positives");
    }
    let mut lines = vec![Tone::Plain.line(text)];
    if let Some(filter) = &step.filter
        && !filter.is_empty()
    {
        lines.push(Tone::Accent.line(format!("    {filter}")));
    }
    lines
}

/// Each thing that the client does with Datastore's replies, in the order in which it does them.
fn client_work(route: &Route, rewrite: &Rewrite) -> Vec<String> {
    if let Answer::HighestId(id) = &rewrite.answer {
        return vec![format!("takes that entity's {id} as the count")];
    }
    if rewrite.answer == Answer::Aggregates {
        return Vec::new();
    }
    let query = &route.query;
    let mut work = Vec::new();

    let is_batched = route.sent.iter().any(|sent| sent.query.paging.limit.is_some());
    let may_drop_rows = rewrite.residual.is_some() || rewrite.may_repeat || rewrite.regroups;
    if is_batched && may_drop_rows {
        work.push("asks for more when a batch runs out, doubling the total each time".to_owned());
    }
    if route.sent.len() != 1 {
        let merging = match rewrite.merge {
            Merge::InOrder if !rewrite.shards.is_empty() => {
                "merges them by what follows the shard's number"
            }
            Merge::InOrder => "merges them in order and drops duplicates",
            Merge::InTurn => "runs them in turn and drops duplicates",
        };
        work.push(merging.to_owned());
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
    work.extend(selecting(query));

    if rewrite.answer == Answer::Rows {
        if let Some(offset) = query.paging.offset {
            work.push(format!("skips {}", thousands(offset)));
        }
        if let Some(limit) = query.paging.limit {
            work.push(format!("stops at {}", counted(limit, "row")));
        }
    }
    if !query.aggregates.is_empty() {
        work.push(format!("works out {}", joined(&query.aggregates, ", ")));
    }
    work
}

/// How the client makes rows of whole entities, if the query asks for less than those.
fn selecting(query: &Query) -> Option<String> {
    let is_aggregation = !query.aggregates.is_empty();
    if is_aggregation && let Select::Properties(lists) = &query.select {
        let names = joined(lists.iter().map(|list| &list.name), " and ");
        return Some(format!("makes a row of each value of {names}"));
    }
    if !is_aggregation && !query.output_properties().is_empty() {
        return Some(format!("selects {}", query.selection()));
    }
    None
}

/// A line for each index that the route reads.
pub fn index_lines(route: &Route) -> Vec<Line> {
    let missing = route.missing();
    let mut lines = Vec::new();
    for index in route.indexes() {
        let line = if missing.contains(&index) {
            Tone::Warn.line(format!("△ {index}  not declared; built for this run"))
        } else if index.is_built_in() {
            Tone::Plain.line(format!("✓ {index}  built in"))
        } else {
            Tone::Plain.line(format!("✓ {index}  composite"))
        };
        lines.push(line);
    }
    lines
}
