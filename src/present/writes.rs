//! The write side of a run: what collided, and the patterns that limit the rate of writes.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde_json::{Value as Json, json};

use super::{Line, ReportDetail, Section, Tone, some_of};
use crate::model::text::{counted, joined, thousands};
use crate::rules::habits::CONTENTION;
use crate::traffic::{Contention, KindContention, TransactionShape, WriteHabit};

const SHOWN_KINDS: usize = 2;
const SHOWN_KEYS: usize = 3;
const SHOWN_PAIRS: usize = 1;

/// What in the commits shows the habit.
pub fn evidence(habit: &WriteHabit<'_>) -> String {
    match habit {
        WriteHabit::KeysCountUp { kind, commits } => {
            format!("{kind}: the application's own keys ran in order over {commits} commits")
        }
        WriteHabit::RisingIndex { kind, properties, commits } => {
            format!("{kind}: {} moved one way over {commits} commits", names(properties))
        }
        WriteHabit::HotEntity { key, commits } => {
            format!("{key} was changed by {commits} commits, at over one a second")
        }
        WriteHabit::HotGroup { root, commits } => {
            format!("the entity group of {root} took {commits} commits, at over one a second")
        }
        WriteHabit::UnqueriedEntries { kind, properties, wasted, all } => format!(
            "{kind}: {wasted} of the {all} indexed values in a save serve no query, in {}",
            names(properties)
        ),
    }
}

fn names(properties: &[&str]) -> String {
    some_of(&properties.iter().map(|name| (*name).to_owned()).collect::<Vec<_>>())
}

pub fn contention(contention: &Contention, detail: ReportDetail) -> Section {
    let mut section = Section::new("Contention");
    let kinds = worst_first(contention);
    if kinds.is_empty() {
        return section;
    }
    if contention.aborted_transactions > 0 {
        let aborted = thousands(contention.aborted_transactions);
        let all = counted(contention.transactions, "transaction");
        section.push(Tone::Warn.line(format!("! aborted: {aborted} of {all} that wrote")));
    }

    let shown = detail.shown(kinds.len(), SHOWN_KINDS);
    for (kind, collided) in &kinds[..shown] {
        section.extend(kind_lines(kind, collided, detail));
    }
    if shown < kinds.len() {
        let rest = counted((kinds.len() - shown) as u64, "more kind");
        section.push(Tone::Dim.line(format!("and {rest}")));
    }
    section.push(Tone::Accent.line(format!("→ {}", CONTENTION.remedy)));
    section
}

fn worst_first(contention: &Contention) -> Vec<(&String, &KindContention)> {
    let mut kinds: Vec<_> = contention.kinds.iter().collect();
    kinds.sort_by_key(|(_, collided)| Reverse((collided.aborts, collided.waited)));
    kinds
}

fn commonest_first<T>(counts: &BTreeMap<T, u64>) -> Vec<(&T, u64)> {
    let mut sorted: Vec<_> = counts.iter().map(|(item, count)| (item, *count)).collect();
    sorted.sort_by_key(|(_, count)| Reverse(*count));
    sorted
}

fn kind_lines(kind: &str, collided: &KindContention, detail: ReportDetail) -> Vec<Line> {
    let mut heading = format!("{kind}: {}", counted(collided.aborts, "abort"));
    if collided.waits > 0 {
        let seconds = collided.waited.as_secs_f64();
        heading += &format!(", {} of {seconds:.2} s in all", counted(collided.waits, "wait"));
    }

    let keys = commonest_first(&collided.keys);
    let shown = detail.shown(keys.len(), SHOWN_KEYS);
    let mut places: Vec<_> =
        keys[..shown].iter().map(|(key, count)| format!("{key} ×{count}")).collect();
    if shown < keys.len() {
        places.push(format!("{} more", keys.len() - shown));
    }
    if places.is_empty() {
        places.push("the rows of a query".to_owned());
    }
    let mut lines = vec![Tone::Plain.line(format!("{heading}, on {}", places.join(", ")))];

    let pairs = commonest_first(&collided.pairs);
    for ((commit, rival), count) in &pairs[..detail.shown(pairs.len(), SHOWN_PAIRS)] {
        let rival = match rival {
            Some(rival) if rival == commit => "another like it".to_owned(),
            Some(rival) => transaction(rival),
            None => "a change to what it had read".to_owned(),
        };
        let pair = format!("{} gave way to {rival}  ×{count}", transaction(commit));
        lines.push(Tone::Dim.line(pair).indented(2));
    }
    lines
}

fn transaction(shape: &TransactionShape) -> String {
    let writes = joined(&shape.writes, ", ");
    let Some(reads) = &shape.reads else { return format!("a plain commit of {writes}") };
    let mut deeds = Vec::new();
    if !reads.is_empty() {
        deeds.push(format!("reads {}", joined(reads, ", ")));
    }
    if !writes.is_empty() {
        deeds.push(format!("writes {writes}"));
    }
    if deeds.is_empty() {
        return "a transaction".to_owned();
    }
    format!("a transaction that {}", deeds.join(" and "))
}

pub fn contention_json(contention: &Contention) -> Json {
    let mut kinds = Vec::new();
    for (kind, collided) in worst_first(contention) {
        let mut keys = Vec::new();
        for (key, count) in commonest_first(&collided.keys) {
            keys.push(json!({"key": key.to_string(), "commits": count}));
        }
        let mut pairs = Vec::new();
        for ((commit, rival), count) in commonest_first(&collided.pairs) {
            pairs.push(json!({"commit": commit, "rival": rival, "commits": count}));
        }
        kinds.push(json!({
            "kind": kind,
            "aborts": collided.aborts,
            "waits": collided.waits,
            "waited_seconds": collided.waited.as_secs_f64(),
            "keys": keys,
            "collisions": pairs,
        }));
    }
    json!({
        "transactions": contention.transactions,
        "aborted": contention.aborted_transactions,
        "kinds": kinds,
    })
}
