//! What was read from an application's source.

use std::collections::BTreeSet;

use serde_json::{Value as Json, json};

use super::{Line, Tone};
use crate::audit::ShapeFinding;
use crate::formats::workload;
use crate::model::text::{counted, printable};
use crate::model::{Direction, unique};
use crate::query::{Certainty, Excerpt, Filter, Op, Query, Reach, Workload};
use crate::scan::{Codebase, Site, Skipped};

const HOW_TO_RESOLVE: &str = "A comment beside a site can give its GQL (`dslens: SELECT …`) or silence it (`dslens: ignore`).";

pub fn site_json(site: &Site) -> Json {
    json!({
        "file": site.excerpt.file,
        "line": site.excerpt.line,
        "library": site.library,
        "kind": site.kind(),
        "queries": site.statements(),
        "shapes": unique(site.shapes.iter().flat_map(|it| shapes_json(&it.query))),
        "unresolved": site.unresolved(),
        "test": site.is_test,
    })
}

/// An OR has a shape for each branch.
fn shapes_json(query: &Query) -> Vec<Json> {
    let signed = |sort: &crate::query::Sort| match sort.direction {
        Direction::Asc => sort.property.clone(),
        Direction::Desc => format!("-{}", sort.property),
    };
    let shape = |filter: &Filter| {
        let names = |wanted: fn(&Op) -> bool| {
            let mut names =
                unique(filter.tests().filter(|it| wanted(&it.op)).map(|it| &it.property));
            names.sort();
            names
        };
        json!({
            "equal": names(Op::is_equality),
            "range": names(Op::is_inequality),
            "order": query.order.iter().map(signed).collect::<Vec<_>>(),
            "ancestor": filter.tests().any(|it| matches!(it.op, Op::HasAncestor(_))),
            "projection": query.projection().map(|it| &it.name).collect::<BTreeSet<_>>(),
        })
    };
    query
        .filter
        .branches()
        .unwrap_or_else(|| vec![query.filter.clone()])
        .iter()
        .map(shape)
        .collect()
}

/// A part of a query file. What production does not run, or is of an unknown kind, is a comment.
pub fn site_gql(site: &Site) -> String {
    let place = format!("-- {}:{}", site.excerpt.file, site.excerpt.line);
    let mut lines: Vec<_> =
        site.unresolved().iter().map(|why| format!("{place} is unresolved: {why}")).collect();
    let (run, others) = site.statements_by_use();
    lines.extend(others.iter().map(|gql| {
        format!("{place}{}: {gql}", if site.is_test { " (a test)" } else { " (left out)" })
    }));
    let split = if site.is_split { format!("-- {}\n", workload::SPLIT) } else { String::new() };
    let mut lines: Vec<_> = lines.iter().map(|line| printable(line).into_owned()).collect();
    lines.extend(run.iter().map(|gql| format!("{split}{}\n{gql};", printable(&place))));
    lines.join("\n")
}

pub fn skipped(all: &[Skipped]) -> impl Iterator<Item = Line> {
    all.iter().map(|it| Tone::Dim.line(format!("skipped {}: {}", it.file, it.why)))
}

/// What a workload from source may lack.
pub fn notes(application: &Codebase) -> Vec<Line> {
    let Codebase { workload, sites_in_tests, .. } = application;
    let mut lines: Vec<_> = skipped(&application.skipped).collect();
    let sites: Vec<_> = workload.unresolved.iter().filter(|it| it.line > 0).collect();
    lines.extend(
        sites.iter().map(|it| Tone::Warn.line(format!("unresolved {}: {}", it.label(), it.reason))),
    );
    lines.extend(sites.first().map(|_| Tone::Dim.line(HOW_TO_RESOLVE)));
    if *sites_in_tests > 0 {
        let sites = counted(*sites_in_tests as u64, "query");
        lines.push(
            Tone::Dim.line(format!(
                "Left out: {sites} in tests. Name a test's file or folder to take it."
            )),
        );
    }
    if let Some(files) =
        application.source_files.filter(|_| workload.statements.is_empty() && sites.is_empty())
    {
        lines.push(
            Tone::Warn.line(format!(
                "found no Datastore query in {}",
                counted(files as u64, "source file")
            )),
        );
    }
    lines
}

/// For what was pasted in place of GQL. Its first statement is the one taken.
pub fn read_as(workload: &Workload) -> Vec<Line> {
    let statements = workload
        .statements
        .iter()
        .zip(std::iter::once("read as").chain(std::iter::repeat("left out")));
    let lines = statements.map(|(it, how)| Tone::Dim.line(format!("{how}: {}", it.text())));
    lines
        .chain(
            workload
                .unresolved
                .iter()
                .map(|it| Tone::Warn.line(format!("a part may be missing: {}", it.reason))),
        )
        .collect()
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

pub fn excerpt(excerpt: &Excerpt) -> Vec<Line> {
    let line = |(number, text): (u32, &str)| {
        let (tone, mark) =
            if number == excerpt.line { (Tone::Accent, '▸') } else { (Tone::Plain, ' ') };
        tone.line(format!("{mark}{number:>5}  {}", text.replace('\t', "    ")))
    };
    excerpt.lines().map(line).collect()
}
