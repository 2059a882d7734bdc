//! What was read from an application's source.

use std::collections::BTreeSet;

use serde_json::{Value as Json, json};

use super::{Line, Tone};
use crate::audit::ShapeFinding;
use crate::formats::workload;
use crate::model::text::{counted, printable};
use crate::model::{Direction, unique};
use crate::query::{Certainty, Excerpt, Filter, Op, Query, Reach, Sort, Workload};
use crate::scan::{Codebase, Site, Skipped};

const HOW_TO_RESOLVE: &str = "A comment beside a site can give its GQL (`dslens: SELECT …`) or \
                              silence it (`dslens: ignore`).";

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
    let workload = &codebase.workload;
    let mut lines: Vec<_> = skipped(&codebase.skipped).collect();

    // A blind spot with no line is a whole file, which is among the skipped ones.
    let unresolved: Vec<_> = workload.unresolved.iter().filter(|site| site.line > 0).collect();
    for site in &unresolved {
        lines.push(Tone::Warn.line(format!("unresolved {}: {}", site.label(), site.reason)));
    }
    if !unresolved.is_empty() {
        lines.push(Tone::Dim.line(HOW_TO_RESOLVE));
    }

    if codebase.sites_in_tests > 0 {
        let queries = counted(codebase.sites_in_tests as u64, "query");
        let note =
            format!("Left out: {queries} in tests. Name a test's file or folder to take it.");
        lines.push(Tone::Dim.line(note));
    }
    if let Some(files) = codebase.source_files
        && workload.statements.is_empty()
        && unresolved.is_empty()
    {
        let files = counted(files as u64, "source file");
        lines.push(Tone::Warn.line(format!("found no Datastore query in {files}")));
    }
    lines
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
pub fn reach_notes(finding: &ShapeFinding<'_>) -> Vec<String> {
    let Some(Reach { standing, caller }) = &finding.shape.reach else { return Vec::new() };
    let mut notes = Vec::new();
    if let Some((file, line)) = caller {
        notes.push(format!("It comes to this shape from {file}:{line}."));
    }
    if finding.shape.may_fail() {
        let why = match standing {
            Certainty::Partial => "More may be added to this query before it runs.",
            _ => "This shape needs a combination of branches, which the code may never take.",
        };
        let rest = match finding.others_like_it {
            0 => String::new(),
            others => format!(", and shows {} like it", counted(others as u64, "other")),
        };
        notes.push(format!("{why} --strict makes this an error{rest}."));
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
