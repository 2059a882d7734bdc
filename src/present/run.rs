//! The report after a run of an application: folded to fit a screen, or whole for a file.

use std::cmp::Reverse;

use serde_json::{Value as Json, json};

use super::traffic::{call, evidence, refused_page, shape_cells, shape_table, summary};
use super::{Element, Line, ReportDetail, Section, Tone, audit, markdown, some_of, writes};
use crate::audit::{Finding, RunFailure, RunFault, RunReview};
use crate::engine::Verdict;
use crate::formats::index_file::yaml_item;
use crate::model::text::{counted, thousands};
use crate::rules::{Rule, Severity};
use crate::traffic::{Call, CallShape, MAX_SHAPES};

const SHOWN_FAULTS: usize = 3;
/// The missing indexes are written out if that takes no more lines than this.
const MAX_YAML_LINES: usize = 12;
const SHOWN_FINDINGS: usize = 5;
const SHOWN_HABITS: usize = 4;
const SHOWN_FOR_EACH_HABIT: usize = 2;
const SHOWN_DEAREST: usize = 3;

/// How a run ended, which is the last line of its report.
pub struct RunVerdict {
    /// How the command failed, if it did.
    pub command_failure: Option<String>,
    pub failures: Vec<RunFailure>,
}

impl RunVerdict {
    pub fn passes(&self) -> bool {
        self.command_failure.is_none() && self.failures.is_empty()
    }

    fn reasons(&self) -> Vec<String> {
        let mut reasons: Vec<_> = self.command_failure.iter().cloned().collect();
        for failure in &self.failures {
            reasons.push(match *failure {
                RunFailure::Faults(shapes) => {
                    format!("production would refuse {}", counted(shapes as u64, "query"))
                }
                RunFailure::TooManyReads { reads, most } => {
                    format!("{} is over --max-reads {most}", counted(reads, "read"))
                }
                RunFailure::ReadsUnknown => {
                    "--max-reads cannot be checked, since not every call was counted".to_owned()
                }
            });
        }
        reasons
    }

    fn line(&self, review: &RunReview<'_>) -> Line {
        let accepted = match review.accepted {
            0 => String::new(),
            count => format!(" ({count} accepted)"),
        };
        if !self.passes() {
            return Tone::Bad.line(format!("✗ failed: {}{accepted}", self.reasons().join("; ")));
        }
        if review.faults.is_empty() {
            return Tone::Good.line(format!("✓ passed: no new fault in what was sent{accepted}"));
        }
        let needy = counted(review.faults.len() as u64, "query");
        Tone::Warn.line(format!(
            "△ passed, with no index file to check {needy} against; dslens.toml can name one{accepted}"
        ))
    }
}

/// One habit, at one shape or kind.
struct NamedHabit {
    rule: &'static Rule,
    places: Vec<String>,
    /// The shape that shows it. A habit of writing has none.
    shape: Option<String>,
    evidence: String,
}

pub fn sections(
    review: &RunReview<'_>,
    verdict: &RunVerdict,
    detail: ReportDetail,
) -> Vec<Section> {
    let mut sections = vec![
        overview(review),
        faults(review, detail),
        missing_indexes(review, detail),
        writes::contention(&review.traffic.contention, detail),
        habits(review, detail),
        dearest(review, detail),
        elsewhere(review, detail),
    ];
    sections.push(Section::default().with([Line::BLANK, verdict.line(review)]));
    sections
}

pub fn markdown(review: &RunReview<'_>, verdict: &RunVerdict) -> String {
    let title = if verdict.passes() { "dslens serve passes" } else { "dslens serve fails" };
    markdown::document(title, &sections(review, verdict, ReportDetail::Everything))
}

fn overview(review: &RunReview<'_>) -> Section {
    let traffic = review.traffic;
    let heading = format!("dslens: {}", summary(traffic, &review.audit.settings.price_list()));
    let mut section = Section::default().with([Line::BLANK, Tone::Heading.line(heading)]);
    if review.sites > 0 {
        let sites = counted(review.sites as u64, "query site");
        let exercised = review.exercised_sites;
        section.push(Tone::Plain.line(format!("it exercised {exercised} of the source's {sites}")));
    }
    if traffic.uncounted > 0 {
        let calls = counted(traffic.uncounted, "call");
        let note =
            format!("{calls} of shapes past the first {MAX_SHAPES} are not counted or checked");
        section.push(Tone::Warn.line(note));
    }
    section.extend(traffic.refused_pages.iter().map(|origin| refused_page(origin)));
    section
}

/// Says how many of a list are left out, if any are.
fn rest_of(all: usize, shown: usize) -> Option<Line> {
    if shown == all {
        return None;
    }
    Some(Tone::Dim.line(format!("and {} more, which --report FILE has", all - shown)))
}

fn faults(review: &RunReview<'_>, detail: ReportDetail) -> Section {
    let is_certain = review.faults.iter().any(|fault| fault.fails_run);
    let mut section =
        Section::new(if is_certain { "Refused in production" } else { "In need of an index" });
    let shown = detail.shown(review.faults.len(), SHOWN_FAULTS);
    for fault in &review.faults[..shown] {
        section.extend(fault_lines(fault, review));
    }
    section.extend(rest_of(review.faults.len(), shown));
    if is_certain {
        section.push(Tone::Dim.line("If a test means to send these, run once with --accept."));
    }
    section
}

fn fault_lines(fault: &RunFault<'_>, review: &RunReview<'_>) -> [Line; 2] {
    let verdict = match fault.shape.verdict {
        Verdict::Ok if fault.missing_indexes.is_empty() => Verdict::Rejected,
        Verdict::Ok => Verdict::NeedsIndex,
        refused => refused,
    };
    let runs = thousands(fault.shape.counts.runs);
    let heading = format!("{} {}  ×{runs}", verdict.mark(), call(&fault.shape.call));

    let places = review.places_of(fault.shape);
    let suspects = if places.is_empty() { review.suspected_places_of(fault) } else { Vec::new() };
    let why = if !places.is_empty() {
        format!("{}: {}", some_of(&places), fault.message)
    } else if !suspects.is_empty() {
        format!("{}; perhaps sent from {}", fault.message, some_of(&suspects))
    } else {
        fault.message.to_owned()
    };
    [Tone::of_verdict(verdict).line(heading), Tone::Plain.line(why).indented(2)]
}

fn missing_indexes(review: &RunReview<'_>, detail: ReportDetail) -> Section {
    let mut section = Section::new(match review.audit.application.indexes.path() {
        Some(path) => format!("Missing indexes, to add to {}", path.display()),
        None => "The indexes that they need".to_owned(),
    });
    let missing = review.missing_indexes();
    let mut yaml = String::new();
    let mut shown = 0;
    for item in missing.iter().map(yaml_item) {
        let is_full = yaml.lines().count() + item.lines().count() > MAX_YAML_LINES;
        if detail == ReportDetail::Folded && is_full && shown > 0 {
            break;
        }
        yaml += &item;
        shown += 1;
    }
    section.push(Element::code("yaml", yaml));
    section.extend(rest_of(missing.len(), shown));
    section
}

/// The habits of writing come first, and then those of the shapes that read most.
fn named_habits(review: &RunReview<'_>) -> Vec<NamedHabit> {
    let mut named = Vec::new();
    for habit in &review.write_habits {
        let evidence = writes::evidence(habit);
        named.push(NamedHabit { rule: habit.rule(), places: Vec::new(), shape: None, evidence });
    }

    let config = &review.audit.application.setup.config;
    let mut shapes: Vec<_> = review.traffic.shapes.iter().collect();
    shapes.retain(|shape| !shape.is_ignored_by(config));
    shapes.sort_by_key(|shape| Reverse(shape.counts.reads));
    for shape in shapes {
        for habit in review.traffic.habits(shape) {
            named.push(NamedHabit {
                rule: habit.rule(),
                places: review.places_of(shape),
                shape: Some(call(&shape.call)),
                evidence: evidence(&habit, shape),
            });
        }
    }
    named
}

fn habits(review: &RunReview<'_>, detail: ReportDetail) -> Section {
    let mut by_rule: Vec<Vec<NamedHabit>> = Vec::new();
    for habit in named_habits(review) {
        match by_rule.iter_mut().find(|alike| alike[0].rule.id == habit.rule.id) {
            Some(alike) => alike.push(habit),
            None => by_rule.push(vec![habit]),
        }
    }

    let mut section = Section::new("Habits that hurt at scale");
    let shown_rules = detail.shown(by_rule.len(), SHOWN_HABITS);
    for alike in &by_rule[..shown_rules] {
        let rule = alike[0].rule;
        section.push(Tone::Warn.line(format!("! {}: {}", rule.id, rule.reason)));
        let shown = detail.shown(alike.len(), SHOWN_FOR_EACH_HABIT);
        section.extend(alike[..shown].iter().map(|habit| habit_line(habit).indented(2)));
        section.extend(rest_of(alike.len(), shown).map(|line| line.indented(2)));
        section.push(Tone::Accent.line(format!("→ {}", rule.remedy)).indented(2));
    }
    let rest: Vec<_> = by_rule[shown_rules..].iter().map(|it| it[0].rule.id.to_owned()).collect();
    if !rest.is_empty() {
        section.push(Tone::Dim.line(format!("and {}, which --report FILE has", some_of(&rest))));
    }
    section
}

fn habit_line(habit: &NamedHabit) -> Line {
    let mut parts = Vec::new();
    if !habit.places.is_empty() {
        parts.push(some_of(&habit.places));
    }
    parts.extend(habit.shape.clone());
    parts.push(habit.evidence.clone());
    Tone::Plain.line(parts.join(": "))
}

/// Most of a test suite's commits save its fixtures, so the folded report has only the reads.
fn dearest(review: &RunReview<'_>, detail: ReportDetail) -> Section {
    let prices = review.audit.settings.price_list();
    let mut shapes: Vec<(&CallShape, f64)> = Vec::new();
    for shape in &review.traffic.shapes {
        let is_read = !matches!(shape.call, Call::Commit(_)) && shape.counts.reads > 0;
        if is_read || detail == ReportDetail::Everything {
            shapes.push((shape, prices.usd(shape.counts.consumption())));
        }
    }
    shapes.sort_by(|(_, first), (_, second)| second.total_cmp(first));

    let mut table = shape_table();
    for (shape, _) in &shapes[..detail.shown(shapes.len(), SHOWN_DEAREST)] {
        table.push(shape_cells(shape, &prices));
    }
    let title = if detail == ReportDetail::Folded { "Dearest reads" } else { "Every shape" };
    Section::new(title).with([table])
}

/// The audit's errors and warnings that have a line, apart from those among the run's own faults.
fn other_findings<'a>(review: &RunReview<'a>) -> Vec<Finding<'a>> {
    let mut reported = Vec::new();
    for fault in &review.faults {
        let rule = fault.rule.map(|rule| rule.id);
        reported.extend(review.places_of(fault.shape).into_iter().map(|place| (place, rule)));
    }
    let mut findings = review.audit.findings();
    findings.retain(|finding| {
        let Some(line) = finding.line else { return false };
        let own = (format!("{}:{line}", finding.file), Some(finding.rule.id));
        finding.severity != Severity::Note && !reported.contains(&own)
    });
    findings
}

fn elsewhere(review: &RunReview<'_>, detail: ReportDetail) -> Section {
    let mut section = Section::new("Elsewhere in the application");
    let findings = other_findings(review);
    let shown = detail.shown(findings.len(), SHOWN_FINDINGS);
    section.extend(findings[..shown].iter().map(audit::finding_line));
    if shown < findings.len() {
        let rest = findings.len() - shown;
        section.push(Tone::Dim.line(format!("and {rest} more, which `dslens check .` shows")));
    }

    let unused = &review.unused_indexes;
    if !unused.is_empty() {
        let count = counted(unused.len() as u64, "index");
        let text = format!("neither this run nor the source uses {count}");
        if detail == ReportDetail::Folded {
            section.push(Tone::Plain.line(format!("{text}; --report FILE names them")));
        } else {
            section.push(Tone::Plain.line(format!("{text}:")));
            section.extend(unused.iter().map(|it| Tone::Plain.line(it.to_string()).indented(2)));
        }
    }
    section
}

pub fn json(review: &RunReview<'_>, verdict: &RunVerdict) -> Json {
    let traffic = review.traffic;
    let total = traffic.total();
    let mut habits = Vec::new();
    for NamedHabit { rule, places, shape, evidence } in named_habits(review) {
        habits.push(json!({
            "rule": rule.id,
            "shape": shape,
            "places": places,
            "evidence": evidence,
            "remedy": rule.remedy,
        }));
    }
    json!({
        "passed": verdict.passes(),
        "failures": verdict.reasons(),
        "profile": traffic.profile.name,
        "calls": total.runs,
        "uncounted_calls": traffic.uncounted,
        "reads": total.reads,
        "writes": total.writes,
        "deletes": total.deletes,
        "usd": review.audit.settings.price_list().usd(total.consumption()),
        "sites": review.sites,
        "exercised_sites": review.exercised_sites,
        "faults": review.faults.iter().map(|fault| fault_json(fault, review)).collect::<Json>(),
        "accepted": review.accepted,
        "missing_indexes": review.missing_indexes(),
        "unused_indexes": review.unused_indexes,
        "contention": writes::contention_json(&traffic.contention),
        "habits": habits,
        "shapes": traffic.shapes.iter().map(|shape| shape_json(shape, review)).collect::<Json>(),
        "other_findings": other_findings(review).iter().map(audit::finding_json).collect::<Json>(),
        "refused_pages": traffic.refused_pages,
    })
}

fn fault_json(fault: &RunFault<'_>, review: &RunReview<'_>) -> Json {
    json!({
        "shape": call(&fault.shape.call),
        "rule": fault.rule.map(|rule| rule.id),
        "message": fault.message,
        "fails_run": fault.fails_run,
        "places": review.places_of(fault.shape),
        "suspected_places": review.suspected_places_of(fault),
    })
}

fn shape_json(shape: &CallShape, review: &RunReview<'_>) -> Json {
    json!({
        "shape": call(&shape.call),
        "places": review.places_of(shape),
        "runs": shape.counts.runs,
        "rows": shape.counts.rows,
        "entries": shape.counts.entries,
        "reads": shape.counts.reads,
        "writes": shape.counts.writes,
        "deletes": shape.counts.deletes,
    })
}
