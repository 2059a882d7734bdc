//! A run on Datastore itself, with the server's figures beside the workspace's.

use serde_json::{Value as Json, json};

use super::{Line, Tone};
use crate::engine::{Answered, Live};
use crate::error::{Cause, Error};
use crate::formats::index_file::yaml_item;
use crate::model::text::{counted, joined, thousands};
use crate::remote::{Execution, RemoteError};

pub fn lines(live: &Live, local: &Answered) -> Vec<Line> {
    let mut lines =
        vec![format!("ran {} on {}", counted(live.replies.len() as u64, "query"), live.server)];
    for reply in &live.replies {
        let used =
            reply.explain.iter().flat_map(|it| &it.indexes_used).map(|it| format!(", by {it}"));
        lines.push(format!("  {}", reply.gql));
        lines.push(format!("    {}{}", counted(reply.results, "result"), joined(used, "")));
    }
    if live.looked_up > 0 {
        lines.push(format!(
            "the client looked up {} by key, at a read each",
            counted(live.looked_up, "entity")
        ));
    }
    if live.discarded > 0 {
        lines.push(format!("the client discarded {}", counted(live.discarded, "entity")));
    }
    match live.execution() {
        Some(execution) => lines.extend(figures(&execution, live.looked_up, local)),
        None => lines.push("the server gave no Query Explain figures".to_owned()),
    }
    lines.iter().map(|line| Tone::Plain.line(line)).chain(warnings(live)).collect()
}

fn figures(theirs: &Execution, looked_up: u64, ours: &Answered) -> Vec<String> {
    let rows = [
        ("index entries scanned", theirs.index_entries_scanned, ours.run.tree.entries),
        (
            "entities fetched",
            theirs.documents_scanned.map(|it| it.saturating_add(looked_up)),
            ours.run.entities_fetched(),
        ),
        ("reads", Some(theirs.read_operations.saturating_add(looked_up)), ours.reads()),
    ];
    let mut lines = vec![format!("{:22}{:>12}{:>12}", "", "Datastore", "workspace")];
    for (name, their_count, our_count) in rows {
        let our_count = if ours.run.complete { thousands(our_count) } else { "-".to_owned() };
        lines.push(format!(
            "{name:22}{:>12}{our_count:>12}",
            their_count.map_or("-".to_owned(), thousands)
        ));
    }
    lines.push(format!("{:22}{:>12.1}", "milliseconds", theirs.elapsed_us as f64 / 1000.0));
    lines
}

/// Why the answer may lack rows.
pub fn warnings(live: &Live) -> Vec<Line> {
    let mut lines = Vec::new();
    if !live.relies_on.is_empty() {
        let derived = live.relies_on.join(", ");
        lines.push(
            Tone::Warn.line(format!(
                "this finds only entities that were saved in Datastore with {derived}"
            )),
        );
    }
    if let Some(cap) = live.capped_at {
        let cap = counted(cap, "entity");
        lines
            .push(Tone::Warn.line(format!(
                "stopped at the cap of {cap} read, so the answer may be incomplete"
            )));
    }
    lines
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
