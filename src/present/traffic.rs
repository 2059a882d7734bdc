//! What a run of an application came to.

use super::{Line, Tone};
use crate::formats::index_file::yaml_item;
use crate::model::text::{counted, joined, thousands};
use crate::rules::Profile;
use crate::traffic::{Call, Counts, Habit, MAX_SHAPES, Shape, Traffic};

const DEAREST: usize = 5;
const SHAPES_FOR_EACH_HABIT: usize = 5;

pub fn call(call: &Call) -> String {
    match call {
        Call::Query(gql) => gql.clone(),
        Call::Lookup(kinds) => format!("lookup of {}", joined(kinds, ", ")),
        Call::Commit(kinds) => format!("commit of {}", joined(kinds, ", ")),
    }
}

/// For a million runs like those counted.
pub fn price(counts: &Counts, profile: &Profile) -> String {
    format!("${:.2}", counts.usd(profile) * 1e6 / counts.runs.max(1) as f64)
}

pub fn summary(traffic: &Traffic) -> String {
    let total = traffic.total();
    format!(
        "{} of {}: {}, {}, {}; ${:.4} under {}",
        counted(total.runs, "call"),
        counted(traffic.shapes.len() as u64, "shape"),
        counted(total.reads, "read"),
        counted(total.writes, "write"),
        counted(total.deletes, "delete"),
        total.usd(traffic.profile),
        traffic.profile.name
    )
}

pub fn evidence(habit: &Habit<'_>, Shape { counts, .. }: &Shape) -> String {
    let each = |count: u64| count / counts.runs.max(1);
    match habit {
        Habit::CallPerRow { of, calls } => {
            format!("{calls} calls, one for each row of {}", call(&of.call))
        }
        Habit::OffsetPaging { deepest } => {
            format!(
                "offsets up to {} skipped {}",
                thousands(*deepest),
                counted(counts.skipped, "row")
            )
        }
        Habit::FetchToCount => {
            format!(
                "{} a run, and no later call used them",
                counted(each(counts.rows + counts.skipped), "row")
            )
        }
        Habit::NoLimit => format!("{} a run here", counted(each(counts.rows), "row")),
        Habit::WastefulMerge => {
            format!(
                "{} for {} a run",
                counted(each(counts.entries), "entry"),
                counted(each(counts.rows), "row")
            )
        }
    }
}

/// Titled sections, without those that have nothing to say.
pub fn report(traffic: &Traffic) -> Vec<(&'static str, Vec<Line>)> {
    let unused =
        traffic.unused_indexes().into_iter().map(|index| Tone::Plain.line(index.to_string()));
    let missing = traffic.missing.iter().flat_map(|index| Tone::Plain.lines(&yaml_item(index)));
    let sections = [
        ("Refused", traffic.refusals().flat_map(refusal).collect()),
        ("Missing indexes", missing.collect()),
        ("Declared indexes that this run did not use", unused.collect()),
        ("Habits that hurt at scale", habits(traffic)),
        ("Dearest shapes", dearest(traffic)),
    ];
    sections.into_iter().filter(|(_, lines)| !lines.is_empty()).collect()
}

fn refusal(shape: &Shape) -> [Line; 2] {
    let head = format!(
        "{} {}  ×{}",
        shape.verdict.mark(),
        call(&shape.call),
        thousands(shape.counts.runs)
    );
    [
        Tone::of_verdict(shape.verdict).line(head),
        Tone::Plain.line(shape.refusal.as_deref().unwrap_or_default()).indented(2),
    ]
}

fn habits(traffic: &Traffic) -> Vec<Line> {
    let mut found: Vec<_> = traffic
        .shapes
        .iter()
        .flat_map(|shape| traffic.habits(shape).into_iter().map(move |it| (it, shape)))
        .collect();
    found.sort_by_key(|(habit, shape)| (habit.rule().id, std::cmp::Reverse(shape.counts.reads)));
    let mut lines = Vec::new();
    for alike in found.chunk_by(|(a, _), (b, _)| a.rule().id == b.rule().id) {
        let rule = alike[0].0.rule();
        lines.push(Tone::Warn.line(format!("! {}: {}", rule.id, rule.reason)));
        for (habit, shape) in alike.iter().take(SHAPES_FOR_EACH_HABIT) {
            lines.push(Tone::Plain.line(call(&shape.call)).indented(2));
            lines.push(Tone::Dim.line(evidence(habit, shape)).indented(4));
        }
        if let Some(more @ 1..) = alike.len().checked_sub(SHAPES_FOR_EACH_HABIT) {
            lines.push(Tone::Dim.line(format!("and {more} more")).indented(2));
        }
        lines.push(Tone::Accent.line(format!("→ {}", rule.remedy)).indented(2));
    }
    lines
}

pub const HEADING: &str = "   runs     reads   entries   writes  $/million  shape";

pub fn row(Shape { counts, call: asked, .. }: &Shape, profile: &Profile) -> String {
    let [runs, reads, entries, writes] =
        [counts.runs, counts.reads, counts.entries, counts.writes + counts.deletes].map(thousands);
    format!(
        "{runs:>7} {reads:>9} {entries:>9} {writes:>8} {:>10}  {}",
        price(counts, profile),
        call(asked)
    )
}

fn dearest(traffic: &Traffic) -> Vec<Line> {
    let usd = |shape: &Shape| shape.counts.usd(traffic.profile);
    let mut shapes: Vec<_> = traffic.shapes.iter().filter(|shape| usd(shape) > 0.0).collect();
    shapes.sort_by(|a, b| usd(b).total_cmp(&usd(a)));
    let mut lines: Vec<_> =
        shapes.iter().take(DEAREST).map(|it| Tone::Plain.line(row(it, traffic.profile))).collect();
    if !lines.is_empty() {
        lines.insert(0, Tone::Dim.line(HEADING));
    }
    if traffic.uncounted > 0 {
        let left_out = counted(traffic.uncounted, "call");
        lines.push(
            Tone::Warn
                .line(format!("{left_out} of shapes past the first {MAX_SHAPES} are not counted")),
        );
    }
    lines
}

/// A query file. It has no values, so it can be shared.
pub fn recording(traffic: &Traffic) -> String {
    let statements = traffic.workload().statements.into_iter();
    joined(statements.map(|it| format!("-- weight: {}\n{};\n", it.weight, it.text())), "\n")
}
