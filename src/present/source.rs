//! What was read from an application's source.

use std::collections::BTreeSet;

use serde_json::{Value as Json, json};

use super::{Line, ReportDetail, Tone, blind_spots};
use crate::audit::AuditedShape;
use crate::formats::workload;
use crate::model::text::{counted, printable};
use crate::model::{Direction, unique};
use crate::query::{Certainty, Excerpt, Filter, Op, Query, Reach, Sort, Statement, Workload};
use crate::scan::{Codebase, Site, Skipped};

pub fn site_json(site: &Site) -> Json {
    json!({
        "file": site.excerpt.file,
        "line": site.excerpt.line,
        "library": site.library,
        "kind": site.kind(),
        "queries": site.statements(),
        "shapes": unique(site.shapes.iter().flat_map(|shape| shapes_json(&shape.query))),
        "unresolved": site.unresolved(),
        "test": site.is_test,
    })
}

/// An OR has a shape for each branch.
fn shapes_json(query: &Query) -> Vec<Json> {
    let order: Vec<_> = query.order.iter().map(signed).collect();
    let projection: BTreeSet<_> = query.projection().map(|property| &property.name).collect();
    let branches = query.filter.branches().unwrap_or_else(|| vec![query.filter.clone()]);

    let mut shapes = Vec::new();
    for branch in &branches {
        shapes.push(json!({
            "equal": properties_tested(branch, Op::is_equality),
            "range": properties_tested(branch, Op::is_inequality),
            "order": order,
            "ancestor": branch.tests().any(|test| matches!(test.op, Op::HasAncestor(_))),
            "projection": projection,
        }));
    }
    shapes
}

/// A sort as the client libraries write it, with a minus sign if it descends.
fn signed(sort: &Sort) -> String {
    match sort.direction {
        Direction::Asc => sort.property.clone(),
        Direction::Desc => format!("-{}", sort.property),
    }
}

fn properties_tested(filter: &Filter, is_wanted: fn(&Op) -> bool) -> BTreeSet<&String> {
    filter.tests().filter(|test| is_wanted(&test.op)).map(|test| &test.property).collect()
}

/// A site as a part of a query file. What production does not run, or is of an unknown kind, is
/// written as a comment.
pub fn site_gql(site: &Site) -> String {
    let place = format!("-- {}:{}", site.excerpt.file, site.excerpt.line);
    let (run, left_out) = site.statements_by_use();

    let mut comments = Vec::new();
    if let Some(why) = site.unresolved() {
        comments.push(format!("{place} is unresolved: {why}"));
    }
    let why_left_out = if site.is_test { "a test" } else { "left out" };
    for gql in left_out {
        comments.push(format!("{place} ({why_left_out}): {gql}"));
    }

    // A line break in a comment would turn the rest of it into GQL.
    let mut lines: Vec<_> = comments.iter().map(|text| printable(text).into_owned()).collect();
    for gql in run {
        if site.is_split {
            lines.push(format!("-- {}", workload::SPLIT));
        }
        lines.push(printable(&place).into_owned());
        lines.push(format!("{gql};"));
    }
    lines.join("\n")
}

pub fn skipped(files: &[Skipped]) -> impl Iterator<Item = Line> {
    files.iter().map(|skipped| Tone::Dim.line(format!("skipped {}: {}", skipped.file, skipped.why)))
}

/// What the statements that were read from source may lack.
pub fn notes(codebase: &Codebase) -> Vec<Line> {
    let spots: Vec<_> = codebase.workload.unresolved.iter().collect();
    let mut lines = Vec::new();
    for alike in blind_spots::by_library(&spots) {
        let message = blind_spots::unread_library(&alike);
        lines.push(Tone::Warn.line(format!("{}: {message}", alike[0].label())));
    }
    lines.extend(blind_spots::unresolved(&spots, Tone::Warn, ReportDetail::Folded));
    if spots.iter().any(|spot| spot.library().is_none() && spot.line > 0) {
        lines.push(Tone::Dim.line(blind_spots::HOW_TO_RESOLVE));
    }
    lines.extend(left_out(codebase, ReportDetail::Folded));
    lines.extend(found_nothing(codebase));
    lines
}

/// The tests, and the skipped files that are no blind spots because production runs no query there.
pub fn left_out(codebase: &Codebase, detail: ReportDetail) -> Vec<Line> {
    let mut harmless = codebase.skipped.clone();
    harmless.retain(|skipped| !skipped.may_have_queries);
    let mut lines = Vec::new();
    if detail == ReportDetail::Everything || harmless.len() == 1 {
        lines.extend(skipped(&harmless));
    } else if !harmless.is_empty() {
        let files = counted(harmless.len() as u64, "file");
        let note =
            format!("Skipped in whole or in part: {files} that are tests or start no query.");
        lines.push(Tone::Dim.line(note));
    }

    if codebase.sites_in_tests > 0 {
        let queries = counted(codebase.sites_in_tests as u64, "query");
        let note =
            format!("Left out: {queries} in tests. Name a test's file or folder to take it.");
        lines.push(Tone::Dim.line(note));
    }
    lines
}

/// A warning, if source was read and has no trace of a query.
pub fn found_nothing(codebase: &Codebase) -> Option<Line> {
    let files = counted(codebase.source_files? as u64, "source file");
    if !codebase.workload.statements.is_empty() || !codebase.workload.unresolved.is_empty() {
        return None;
    }
    Some(Tone::Warn.line(format!("found no Datastore query in {files}")))
}

/// How some code that was pasted in place of GQL was read. Its first statement is the one taken.
pub fn read_as(workload: &Workload) -> Vec<Line> {
    let mut lines = Vec::new();
    for statement in &workload.statements {
        let fate = if lines.is_empty() { "read as" } else { "left out" };
        lines.push(Tone::Dim.line(format!("{fate}: {}", statement.text())));
    }
    for site in &workload.unresolved {
        lines.push(Tone::Warn.line(format!("a part may be missing: {}", site.reason)));
    }
    lines
}

/// Where a shape is run from, and why its errors are only warnings.
pub fn reach_notes(shape: &AuditedShape, statement: &Statement) -> Vec<String> {
    let Some(Reach { standing, caller, .. }) = &shape.reach else { return Vec::new() };
    let mut notes = Vec::new();
    if let Some((file, line)) = caller {
        notes.push(format!(
            "The query starts at {}, and gets this shape from {file}:{line}.",
            statement.label()
        ));
    }
    if shape.may_fail() {
        let why = match standing {
            Certainty::Partial => "More may be added to this query before it runs.",
            Certainty::Certain => "This code is shared, and this service may never run it.",
            Certainty::Possible => "This shape rests on a guess, and the code may never make it.",
            _ => "This shape needs a combination of branches, which the code may never take.",
        };
        notes.push(format!("{why} --strict makes this an error."));
    }
    notes
}

/// Some numbered lines of source, with the query's own line marked.
pub fn excerpt(excerpt: &Excerpt) -> Vec<Line> {
    let mut lines = Vec::new();
    for (number, text) in excerpt.lines() {
        let is_own = number == excerpt.line;
        let (tone, mark) = if is_own { (Tone::Accent, '▸') } else { (Tone::Plain, ' ') };
        lines.push(tone.line(format!("{mark}{number:>5}  {}", text.replace('\t', "    "))));
    }
    lines
}
