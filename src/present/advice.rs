//! Advice on an application's indexes, beside those that it has.

use super::{Line, Section, Table, Tone, some_of};
use crate::advise::{Advice, Comparison, IndexGoal, IndexLoads, QueryEffort};
use crate::audit::{Audit, Demands, Rejection};
use crate::model::text::{bytes, counted, joined, thousands};
use crate::model::{IndexLoad, unique};

pub fn summary(audit: &Audit, demands: &Demands, advice: &Advice) -> Section {
    let mut section = Section::default().with([before_and_after(advice)]);
    section.extend(rewritten(demands));
    for (why, labels) in by_reason(demands, |rejection| !rejection.is_rewritten) {
        section.push(Tone::Bad.line(format!("✗ {labels} is left out: {why}")));
    }

    if advice.goal == IndexGoal::Balanced && advice.loads.is_none() {
        let note = "With no data to measure (--db), balanced is the same as fewest.";
        section.push(Tone::Dim.line(note));
    }
    if !advice.is_minimum {
        let note = "No index can be removed from this set, but the search for a smaller set was cut short.";
        section.push(Tone::Dim.line(note));
    }
    let quota = audit.settings.profile.composite_indexes;
    if advice.indexes.len() > quota {
        let quota = thousands(quota as u64);
        section
            .push(Tone::Bad.line(format!("✗ this is over the quota of {quota} composite indexes")));
    }

    if !advice.kept_unjudged.is_empty() {
        let why = if audit.application.has_no_queries() {
            "there is no query to judge them by"
        } else {
            "queries that were not read could be using them"
        };
        let names: Vec<_> = advice.kept_unjudged.iter().map(ToString::to_string).collect();
        section.push(Tone::Plain.line(format!("Kept, as {why}: {}", some_of(&names))));
    }
    let mut left_out = advice.existing.clone();
    left_out.retain(|index| !advice.indexes.contains(&index.normalized()));
    if !left_out.is_empty() {
        let indexes = joined(left_out, ", ");
        section
            .push(Tone::Warn.line(format!("Left out, as not needed by these queries: {indexes}")));
    }
    for unqueried in &advice.unqueried {
        section.push(Tone::Plain.line(format!(
            "These queries need no index on {}: {} ({} of built-in entries)",
            unqueried.kind,
            unqueried.properties.join(", "),
            bytes(unqueried.bytes)
        )));
    }
    section
}

/// Names the rejected shapes whose rewrites count in their place.
pub fn rewritten(demands: &Demands) -> Vec<Line> {
    let mut lines = Vec::new();
    for (why, labels) in by_reason(demands, |rejection| rejection.is_rewritten) {
        let text = format!("△ {labels}: {why}, so the queries of its rewrite count in its place");
        lines.push(Tone::Warn.line(text));
    }
    lines
}

/// Each reason once, with the labels of its shapes, since a page's shapes tend to share theirs.
fn by_reason(demands: &Demands, is_wanted: fn(&Rejection) -> bool) -> Vec<(&str, String)> {
    let wanted: Vec<_> = demands.rejected.iter().filter(|it| is_wanted(it)).collect();
    let mut groups = Vec::new();
    for why in unique(wanted.iter().map(|rejection| rejection.why.message.as_str())) {
        let alike = wanted.iter().filter(|rejection| rejection.why.message == why);
        let labels: Vec<_> = alike.map(|rejection| rejection.label.clone()).collect();
        groups.push((why, some_of(&labels)));
    }
    groups
}

fn before_and_after(advice: &Advice) -> Table {
    let mut table = Table::of_figures(["", "before", "after"]);
    table.push([
        "composite indexes",
        &advice.existing.len().to_string(),
        &advice.indexes.len().to_string(),
    ]);
    if let Some(IndexLoads { entities, before, after }) = advice.loads {
        let each = |load: IndexLoad| format!("{:.1}", load.entries as f64 / entities.max(1) as f64);
        table.push(["composite entries for each entity", &each(before), &each(after)]);
        table.push(["composite bytes", &bytes(before.bytes), &bytes(after.bytes)]);
    }
    for Comparison { label, before, after } in &advice.comparisons {
        let before = before.map_or("needs an index".to_owned(), effort);
        table.push([label, &before, &effort(*after)]);
    }
    table
}

fn effort(effort: QueryEffort) -> String {
    let scans = counted(effort.scans, "scan");
    match effort.entries {
        Some(entries) => format!("{} in {scans}", counted(entries, "entry")),
        None => scans,
    }
}
