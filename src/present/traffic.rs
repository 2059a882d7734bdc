//! What a run of an application came to.

use super::Alignment::{Left, Right};
use super::{Element, Line, Section, Table, Tone, audit, some_of};
use crate::audit::Audit;
use crate::formats::index_file::yaml_item;
use crate::model::text::{counted, joined, thousands};
use crate::plan::tariff::PriceList;
use crate::query::Statement;
use crate::traffic::{Call, CallShape, Counts, Habit, MAX_SHAPES, Traffic};

const SHOWN_DEAREST: usize = 5;
const SHOWN_FOR_EACH_HABIT: usize = 5;
const SHOWN_FINDINGS: usize = 15;

pub fn call(call: &Call) -> String {
    match call {
        Call::Query(gql) => gql.clone(),
        Call::Lookup(kinds) => format!("lookup of {}", joined(kinds, ", ")),
        Call::Commit(kinds) => format!("commit of {}", joined(kinds, ", ")),
    }
}

pub fn summary(traffic: &Traffic, prices: &PriceList) -> String {
    let total = traffic.total();
    format!(
        "{} of {}: {}, {}, {}; ${:.4} under {}, at {} prices",
        counted(total.runs, "call"),
        counted(traffic.shapes.len() as u64, "shape"),
        counted(total.reads, "read"),
        counted(total.writes, "write"),
        counted(total.deletes, "delete"),
        prices.usd(total.consumption()),
        traffic.profile.name,
        prices.tier
    )
}

pub fn refused_page(origin: &str) -> Line {
    let flag = format!("--allow-origin {}", shlex::try_quote(origin).unwrap_or_default());
    Tone::Warn
        .line(format!("refused a call from the web page {origin}; if it is yours, pass {flag}"))
}

/// What in a shape's counts shows the habit.
pub fn evidence(habit: &Habit<'_>, shape: &CallShape) -> String {
    let Counts { runs, rows, skipped, entries, .. } = shape.counts;
    let each_run = |count: u64, noun| counted(count / runs.max(1), noun);
    match habit {
        Habit::CallPerRow { of, calls } => {
            format!("{calls} calls, one for each row of {}", call(&of.call))
        }
        Habit::OffsetPaging { deepest } => {
            format!("offsets up to {} skipped {}", thousands(*deepest), counted(skipped, "row"))
        }
        Habit::FetchToCount => {
            format!("{} a run, and no later call used them", each_run(rows + skipped, "row"))
        }
        Habit::NoLimit => format!("{} a run here", each_run(rows, "row")),
        Habit::WastefulMerge => {
            format!("{} for {} a run", each_run(entries, "entry"), each_run(rows, "row"))
        }
    }
}

/// The report after a run. `audit` is of the application, with this traffic as one of its origins.
pub fn report(traffic: &Traffic, audit: &Audit) -> Vec<Section> {
    let prices = audit.settings.price_list();
    let heading = format!("dslens: {}", summary(traffic, &prices));
    let idle = audit.idle_in_traffic().into_iter().map(|index| Tone::Plain.line(index.to_string()));
    vec![
        Section::default().with([Line::BLANK, Tone::Heading.line(heading)]),
        Section::default().with(traffic.refused_pages.iter().map(|origin| refused_page(origin))),
        refusals(traffic, audit),
        missing_indexes(audit),
        findings(audit),
        Section::new("Declared indexes that this run did not use").with(idle),
        habits(traffic),
        dearest(traffic, &prices),
    ]
}

fn refusals(traffic: &Traffic, audit: &Audit) -> Section {
    let config = &audit.application.setup.config;
    let mut section = Section::new("Refused");
    for shape in traffic.refusals().filter(|shape| !shape.is_ignored_by(config)) {
        let runs = thousands(shape.counts.runs);
        let heading = format!("{} {}  ×{runs}", shape.verdict.mark(), call(&shape.call));
        section.push(Tone::of_verdict(shape.verdict).line(heading));
        section.push(Tone::Plain.line(shape.refusal.as_deref().unwrap_or_default()).indented(2));

        let senders = shape.last.iter().flat_map(|query| audit.senders_of(query));
        let places: Vec<_> = senders.map(Statement::label).collect();
        if !places.is_empty() {
            section.push(Tone::Dim.line(format!("sent from {}", some_of(&places))).indented(2));
        }
    }
    section
}

fn missing_indexes(audit: &Audit) -> Section {
    let title = match audit.application.indexes.path() {
        Some(path) => format!("Missing indexes, to add to {}", path.display()),
        None => "Missing indexes".to_owned(),
    };
    let items: String = audit.missing_in_traffic().iter().map(yaml_item).collect();
    Section::new(title).with([Element::code("yaml", items)])
}

/// The audit's findings that have a place in a file. The others are of requests alone, and are
/// listed as refusals or as missing indexes.
fn findings(audit: &Audit) -> Section {
    let mut findings = audit.findings();
    findings.retain(|finding| finding.line.is_some());
    let mut lines = audit::finding_lines(&findings);
    if lines.len() > SHOWN_FINDINGS {
        let more = lines.len() - SHOWN_FINDINGS;
        lines.truncate(SHOWN_FINDINGS);
        lines.push(Tone::Dim.line(format!("and {more} more, which `dslens check .` shows")));
    }
    Section::new("Findings in the application").with(lines)
}

fn habits(traffic: &Traffic) -> Section {
    let mut found = Vec::new();
    for shape in &traffic.shapes {
        found.extend(traffic.habits(shape).into_iter().map(|habit| (habit, shape)));
    }
    found.sort_by_key(|(habit, shape)| (habit.rule().id, std::cmp::Reverse(shape.counts.reads)));

    let mut section = Section::new("Habits that hurt at scale");
    for alike in found.chunk_by(|(first, _), (second, _)| first.rule().id == second.rule().id) {
        let rule = alike[0].0.rule();
        section.push(Tone::Warn.line(format!("! {}: {}", rule.id, rule.reason)));
        for (habit, shape) in alike.iter().take(SHOWN_FOR_EACH_HABIT) {
            section.push(Tone::Plain.line(call(&shape.call)).indented(2));
            section.push(Tone::Dim.line(evidence(habit, shape)).indented(4));
        }
        if alike.len() > SHOWN_FOR_EACH_HABIT {
            let more = alike.len() - SHOWN_FOR_EACH_HABIT;
            section.push(Tone::Dim.line(format!("and {more} more")).indented(2));
        }
        section.push(Tone::Accent.line(format!("→ {}", rule.remedy)).indented(2));
    }
    section
}

/// An empty table, for the rows that [`shape_cells`] gives.
pub fn shape_table() -> Table {
    let figures = ["runs", "reads", "entries", "writes", "$/million"].map(|name| (name, Right));
    Table::new(figures.into_iter().chain([("shape", Left)]))
}

pub fn shape_cells(shape: &CallShape, prices: &PriceList) -> Vec<String> {
    let Counts { runs, reads, entries, writes, deletes, .. } = shape.counts;
    let usd_per_million = prices.usd(shape.counts.consumption()) * 1e6 / runs.max(1) as f64;
    let mut cells = [runs, reads, entries, writes + deletes].map(thousands).to_vec();
    cells.extend([format!("${usd_per_million:.2}"), call(&shape.call)]);
    cells
}

fn dearest(traffic: &Traffic, prices: &PriceList) -> Section {
    let usd = |shape: &CallShape| prices.usd(shape.counts.consumption());
    let mut shapes: Vec<_> = traffic.shapes.iter().filter(|shape| usd(shape) > 0.0).collect();
    shapes.sort_by(|first, second| usd(second).total_cmp(&usd(first)));
    let mut table = shape_table();
    for shape in shapes.iter().take(SHOWN_DEAREST) {
        table.push(shape_cells(shape, prices));
    }

    let mut section = Section::new("Dearest shapes").with([table]);
    if traffic.uncounted > 0 {
        let calls = counted(traffic.uncounted, "call");
        let note = format!("{calls} of shapes past the first {MAX_SHAPES} are not counted");
        section.push(Tone::Warn.line(note));
    }
    section
}

/// A file of queries, with how often each ran. It has no values, so it can be shared.
pub fn recording(statements: &[Statement]) -> String {
    let with_weight = |it: &Statement| format!("-- weight: {}\n{};\n", it.weight, it.text());
    joined(statements.iter().map(with_weight), "\n")
}
