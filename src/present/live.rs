//! A run on Datastore itself, with the server's figures beside the workspace's.

use serde_json::{Value as Json, json};

use super::{Line, Section, Table, Tone};
use crate::engine::{Answered, Live};
use crate::error::{Cause, Error};
use crate::formats::index_file::yaml_item;
use crate::model::text::{counted, joined, thousands};
use crate::remote::{Execution, RemoteError};

pub fn section(live: &Live, local: &Answered) -> Section {
    let queries = counted(live.replies.len() as u64, "query");
    let mut lines = vec![format!("ran {queries} on {}", live.server)];
    for reply in &live.replies {
        let indexes = reply.explain.iter().flat_map(|explain| &explain.indexes_used);
        let by_indexes = joined(indexes.map(|index| format!(", by {index}")), "");
        lines.push(format!("  {}", reply.gql));
        lines.push(format!("    {}{by_indexes}", counted(reply.results, "result")));
    }
    if live.looked_up > 0 {
        let entities = counted(live.looked_up, "entity");
        lines.push(format!("the client looked up {entities} by key, at a read each"));
    }
    if live.discarded > 0 {
        lines.push(format!("the client discarded {}", counted(live.discarded, "entity")));
    }

    let mut section = Section::new("Live").with(lines.iter().map(|line| Tone::Plain.line(line)));
    match live.execution() {
        Some(execution) => section.push(figures(&execution, live.looked_up, local)),
        None => section.push(Tone::Plain.line("the server gave no Query Explain figures")),
    }
    section.with(warnings(live))
}

fn figures(theirs: &Execution, looked_up: u64, ours: &Answered) -> Table {
    let fetched = theirs.documents_scanned.map(|scanned| scanned.saturating_add(looked_up));
    let reads = theirs.read_operations.saturating_add(looked_up);
    let mut table = Table::of_figures(["", "Datastore", "workspace"]);
    for (name, their_count, our_count) in [
        ("index entries scanned", theirs.index_entries_scanned, ours.run.tree.entries),
        ("entities fetched", fetched, ours.run.entities_fetched()),
        ("reads", Some(reads), ours.reads()),
    ] {
        let their_count = their_count.map_or("-".to_owned(), thousands);
        let our_count = if ours.run.complete { thousands(our_count) } else { "-".to_owned() };
        table.push([name, &their_count, &our_count]);
    }
    table.push(["milliseconds", &format!("{:.1}", theirs.elapsed_us as f64 / 1000.0)]);
    table
}

/// Why the answer may lack rows.
pub fn warnings(live: &Live) -> Option<Line> {
    let cap = counted(live.capped_at?, "entity");
    Some(
        Tone::Warn
            .line(format!("stopped at the cap of {cap} read, so the answer may be incomplete")),
    )
}

/// Says why a run on Datastore does without these recipes, which the workspace's own route uses.
pub fn not_deployed(recipes: &[String]) -> Option<Line> {
    let first = recipes.first()?;
    Some(Tone::Warn.line(format!(
        "not using {}, which production may not have saved; if it has, pass --deployed {first}",
        recipes.join(", ")
    )))
}

/// The report's `live` field.
pub fn json(live: &Live) -> Json {
    let queries = live
        .replies
        .iter()
        .map(|it| json!({"gql": it.gql, "results": it.results, "explain": it.explain}));
    json!({
        "server": live.server,
        "queries": queries.collect::<Json>(),
        "looked_up": live.looked_up,
        "execution": live.execution(),
        "discarded": live.discarded,
        "relies_on": live.relies_on,
        "capped": live.capped_at.is_some(),
    })
}

/// `None` unless Datastore refused the query itself.
pub fn refusal(error: &Error) -> Option<Vec<Line>> {
    let Cause::Remote(error) = error.cause() else { return None };
    if !error.is_rejection() {
        return None;
    }
    let mut lines = vec![Tone::Bad.line(error.to_string())];
    if let RemoteError::MissingIndex { recommended: Some(index) } = error {
        lines.extend(Tone::Bad.lines(&yaml_item(index)));
    }
    Some(lines)
}
