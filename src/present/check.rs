//! The report of `check`: what will fail, what may, and what was not looked at.
//!
//! It is laid out once, for the terminal, the explorer and a pull request. However large the
//! application is, the report stays within a hundred lines. Each place is named once, with the
//! worst first and its shapes folded together, and each rule gives its reason once, near the end.

use super::audit::{finding_line, message, summary_of_all};
use super::{
    Element, Line, ReportDetail, Section, Tone, blind_spots, first_of, fix, markdown, some_of,
    source,
};
use crate::audit::{
    Audit, AuditedBlindSpot, AuditedSite, Finding, FoldedFinding, distinct_blind_spots,
    no_longer_occurring,
};
use crate::formats::accepted::AcceptedKey;
use crate::formats::index_file::yaml_item;
use crate::model::text::counted;
use crate::model::unique;
use crate::query::{BlindCause, BlindSpot};
use crate::rules::index_faults::UNREAD_LIBRARY;
use crate::rules::{Rule, Severity};

/// The worst places are shown with their queries, up to this many.
const PLACES_IN_FULL: usize = 5;
/// This many are named in all, and the rest are counted.
const SHOWN_PLACES: usize = 20;
const SHOWN_OTHER_INDEXES: usize = 2;
const SHOWN_REASONS: usize = 4;
const SHOWN_SERVICES: usize = 6;
const SHOWN_ENTRIES: usize = 4;
/// The missing indexes are written out if that takes no more lines than this.
const MAX_YAML_LINES: usize = 10;
const DETAIL_INDENT: usize = 2;

const WHY_ONLY_POSSIBLE: &str = "The code may never run these shapes, or may add to them first. \
                                 --strict makes them errors.";

/// How bad the worst finding at a place is. The worst is first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Gravity {
    Error,
    PossibleError,
    Warning,
}

/// All that the report says of one place.
struct ReportedPlace {
    gravity: Gravity,
    rules: Vec<&'static Rule>,
    headline: Line,
    details: Vec<Element>,
}

/// The audits of an application's services as Markdown, ending with the command that gives them.
/// `more` is what the caller has to add.
pub fn markdown(audits: &[Audit], more: Vec<Section>, command: &str) -> String {
    let passes = audits.iter().all(Audit::passes);
    let title = if passes { "dslens check passes" } else { "dslens check fails" };
    let mut all = vec![totals(audits)];
    all.extend(sections(audits));
    all.extend(more);
    all.push(Section::new("To reproduce").with([Element::code("sh", command)]));
    markdown::document(title, &all)
}

/// The folded report, up to its [`totals`].
pub fn sections(audits: &[Audit]) -> Vec<Section> {
    let mut places = unchecked_places(audits);
    for audit in audits {
        places.extend(audit.findings_on_indexes().iter().map(index_place));
        let has_others = audits.len() > 1;
        places.extend(audit.sites.iter().filter_map(|site| site_place(site, audit, has_others)));
    }
    places.sort_by_key(|place| place.gravity);

    let mut sections = place_sections(&places);
    sections.push(indexes_to_add(audits));
    sections.push(reasons(&places));
    sections.push(not_read(audits, ReportDetail::Folded));
    sections.push(accepted_and_gone(audits, ReportDetail::Folded));
    sections
}

/// What follows the findings when every one of those is shown in full.
pub fn after_every_finding(audits: &[Audit]) -> Vec<Section> {
    let unchecked = unchecked_places(audits);
    let mut sections = place_sections(&unchecked);
    sections.push(reasons(&unchecked));
    sections.push(not_read(audits, ReportDetail::Everything));
    sections.push(accepted(audits));
    sections.push(accepted_and_gone(audits, ReportDetail::Everything));
    sections
}

/// A line for each service if there are several, and then the line for the whole.
pub fn totals(audits: &[Audit]) -> Section {
    let mut section = Section::default();
    if audits.len() > 1 {
        let mut services: Vec<_> = audits.iter().collect();
        services.sort_by_key(|audit| audit.passes());
        for audit in services.iter().take(SHOWN_SERVICES) {
            let tone = if audit.passes() { Tone::Plain } else { Tone::Bad };
            let summary = super::audit::summary(audit);
            section.push(tone.line(format!("{}: {summary}", service_name(audit))));
        }
        if services.len() > SHOWN_SERVICES {
            section.push(Tone::Dim.line(format!("and {} more", services.len() - SHOWN_SERVICES)));
        }
    }
    section.push(Tone::Plain.line(summary_of_all(audits)));
    section
}

/// A service goes by the name of its index file.
pub fn service_name(audit: &Audit) -> String {
    match audit.application.indexes.path() {
        Some(path) => path.display().to_string(),
        None => "shared code".to_owned(),
    }
}

fn place_sections(places: &[ReportedPlace]) -> Vec<Section> {
    let mut sections = Vec::new();
    let mut position = 0;
    for alike in places.chunk_by(|first, second| first.gravity == second.gravity) {
        let mut section = match alike[0].gravity {
            Gravity::Error => Section::new("Errors"),
            Gravity::PossibleError => {
                Section::new("Possible errors").with([Tone::Dim.line(WHY_ONLY_POSSIBLE)])
            }
            Gravity::Warning => Section::new("Warnings"),
        };
        let shown = alike.len().min(SHOWN_PLACES.saturating_sub(position));
        for place in &alike[..shown] {
            section.push(place.headline.clone());
            if position < PLACES_IN_FULL {
                section.extend(place.details.iter().cloned());
            }
            position += 1;
        }
        if shown < alike.len() {
            let rest = counted((alike.len() - shown) as u64, "more place");
            section.push(Tone::Dim.line(format!("{rest}, which `dslens check --all` shows")));
        }
        sections.push(section);
    }
    sections
}

fn gravity_of(finding: &Finding<'_>) -> Gravity {
    match finding.severity {
        Severity::Error => Gravity::Error,
        _ if !finding.is_certain => Gravity::PossibleError,
        _ => Gravity::Warning,
    }
}

fn index_place(finding: &Finding<'_>) -> ReportedPlace {
    ReportedPlace {
        gravity: gravity_of(finding),
        rules: vec![finding.rule],
        headline: finding_line(finding),
        details: Vec::new(),
    }
}

/// `None` for a site with no finding. `has_others` says that there are other services.
fn site_place(site: &AuditedSite, audit: &Audit, has_others: bool) -> Option<ReportedPlace> {
    let folded = site.folded();
    let (worst, milder) = folded.split_first()?;
    let finding = site.placed(worst);
    let mut headline = finding_line(&finding);
    if has_others && audit.application.indexes.path().is_some() {
        headline.text += &Tone::Plain.line(format!(" [{}]", service_name(audit))).text;
    }

    let mut notes = Vec::new();
    let statement = audit.statement_of(worst.shape);
    if statement.label() != site.label() {
        notes.push(Tone::Dim.line(format!("The query starts at {}.", statement.label())));
    }
    let missing = worst.shape.judged.missing().first();
    notes.extend(missing.and_then(|missing| fix::why_no_other_will_do(missing).into_iter().next()));
    notes.extend(other_faults(worst, milder, site));

    let mut details = Vec::new();
    if let Some(query) = worst.shape.judged.query() {
        details.push(Element::code("sql", format!("{:DETAIL_INDENT$}{query}", "")));
    }
    details.extend(notes.into_iter().map(|note| note.indented(DETAIL_INDENT).into()));
    Some(ReportedPlace {
        gravity: gravity_of(&finding),
        rules: folded.iter().map(|finding| finding.diagnostic.rule).collect(),
        headline,
        details,
    })
}

/// One line for all of a site's faults but the worst.
fn other_faults(
    worst: &FoldedFinding<'_>,
    milder: &[FoldedFinding<'_>],
    site: &AuditedSite,
) -> Option<Line> {
    let mut indexes = Vec::new();
    let mut faults = Vec::new();
    for (shape, diagnostic) in &worst.others {
        match shape.judged.missing() {
            [] => faults.push(diagnostic.message.clone()),
            missing => indexes.extend(missing.iter().map(|missing| missing.index.to_string())),
        }
    }
    // The headline has counted these, so a few are enough.
    faults.truncate(1);
    if !indexes.is_empty() {
        let needed = first_of(&unique(indexes), SHOWN_OTHER_INDEXES);
        faults.push(format!("other shapes need {needed}"));
    }
    for folded in milder {
        let finding = site.placed(folded);
        let severity = finding.severity.name();
        faults.push(format!("{severity}[{}]: {}", finding.rule.id, message(&finding)));
    }
    if faults.is_empty() {
        return None;
    }
    Some(Tone::Plain.line(format!("Also, {}.", faults.join("; "))))
}

/// The unread libraries and the index files without queries that fail the check.
fn unchecked_places(audits: &[Audit]) -> Vec<ReportedPlace> {
    let mut failing = distinct_blind_spots(audits);
    failing.retain(|audited| audited.fails() && audited.spot.cause != BlindCause::Unresolved);

    let mut places = Vec::new();
    for alike in blind_spots::by_library(&spots_of(&failing)) {
        let rule = &UNREAD_LIBRARY;
        places.push(unchecked_place(alike[0], rule, &blind_spots::unread_library(&alike)));
    }
    for audited in failing.iter().filter(|audited| audited.spot.library().is_none()) {
        places.push(unchecked_place(&audited.spot, audited.rule(), &audited.spot.reason));
    }
    places
}

fn unchecked_place(spot: &BlindSpot, rule: &'static Rule, message: &str) -> ReportedPlace {
    ReportedPlace {
        gravity: Gravity::Error,
        rules: vec![rule],
        headline: Tone::Bad.line(format!("{}: error[{}]: {message}", spot.label(), rule.id)),
        details: Vec::new(),
    }
}

fn spots_of<'a>(audited: &[&'a AuditedBlindSpot]) -> Vec<&'a BlindSpot> {
    audited.iter().map(|audited| &audited.spot).collect()
}

/// The indexes that would mend the errors. Many, or those of several files, are only counted.
fn indexes_to_add(audits: &[Audit]) -> Section {
    let mut wanted = Vec::new();
    for audit in audits.iter().filter(|audit| audit.application.indexes.path().is_some()) {
        wanted.extend(audit.indexes_to_add());
    }
    let mut section = Section::new("Indexes to add");
    if wanted.is_empty() {
        return section;
    }
    let yaml: String = wanted.iter().map(yaml_item).collect();
    if audits.len() == 1 && yaml.lines().count() <= MAX_YAML_LINES {
        section.push(Element::code("yaml", yaml));
    }
    let count = counted(wanted.len() as u64, "index");
    section.push(Tone::Plain.line(format!("`dslens check --fix` adds {count} for the errors.")));
    section
}

/// Each rule's reason and remedy, once.
fn reasons(places: &[ReportedPlace]) -> Section {
    let mut rules: Vec<&Rule> = Vec::new();
    for rule in places.iter().flat_map(|place| &place.rules) {
        if rules.iter().all(|known| known.id != rule.id) {
            rules.push(rule);
        }
    }

    let mut section = Section::new("Why");
    for rule in rules.iter().take(SHOWN_REASONS) {
        section.push(Tone::Plain.line(format!("{}: {}", rule.id, rule.reason)));
        section.push(Tone::Accent.line(format!("→ {}", rule.remedy)).indented(DETAIL_INDENT));
    }
    let rest: Vec<_> = rules.iter().skip(SHOWN_REASONS).map(|rule| rule.id.to_owned()).collect();
    if !rest.is_empty() {
        section.push(Tone::Dim.line(format!("`dslens rules ID` explains {}.", some_of(&rest))));
    }
    section
}

/// What was not looked at, other than what is among the errors. Accepted sites are only counted in
/// the totals, but a whole library is always named.
fn not_read(audits: &[Audit], detail: ReportDetail) -> Section {
    let mut section = Section::new("Not read");
    let all = distinct_blind_spots(audits);
    let (failing, passing): (Vec<_>, Vec<_>) = all.into_iter().partition(|it| it.fails());

    let origins = audits.iter().flat_map(|audit| audit.application.other_origins());
    let origins = unique(origins.map(str::to_owned));
    for alike in blind_spots::by_library(&spots_of(&passing)) {
        let mut text = format!("{}: {}", alike[0].label(), blind_spots::unread_library(&alike));
        if !origins.is_empty() {
            text += &format!(", but for those in {}", some_of(&origins));
        }
        section.push(Tone::Warn.line(text));
    }

    let mut new: Vec<_> = passing.into_iter().filter(|audited| !audited.is_accepted).collect();
    let errors = blind_spots::unresolved(&spots_of(&failing), Tone::Bad, detail);
    if !errors.is_empty() {
        section.push(Tone::Bad.line("error[unresolved]: these fail the check"));
        section.extend(errors.into_iter().map(|line| line.indented(DETAIL_INDENT)));
    }
    section.extend(blind_spots::unresolved(&spots_of(&new), Tone::Warn, detail));
    new.extend(failing);
    if detail == ReportDetail::Everything {
        let in_libraries = new.iter().filter(|audited| audited.spot.library().is_some());
        section
            .extend(in_libraries.map(|it| Tone::Plain.line(format!("unread {}", it.spot.name()))));
    }
    if new.iter().any(|it| it.spot.cause == BlindCause::Unresolved && it.spot.line > 0) {
        section.push(Tone::Dim.line(blind_spots::HOW_TO_RESOLVE));
    }

    // The services were scanned together, so any one of them knows what the scan left out.
    if let Some(first) = audits.first() {
        section.extend(source::left_out(&first.application.codebase, detail));
        if audits.len() == 1 {
            section.extend(source::found_nothing(&first.application.codebase));
        }
    }
    section
}

fn accepted(audits: &[Audit]) -> Section {
    let mut section = Section::new("Accepted");
    if let Some(first) = audits.first() {
        section.extend(first.application.accepted.counts.keys().map(entry_line));
    }
    section
}

/// The accepted entries that no longer occur.
pub fn accepted_and_gone(audits: &[Audit], detail: ReportDetail) -> Section {
    let gone = no_longer_occurring(audits);
    let shown = detail.shown(gone.len(), SHOWN_ENTRIES);
    let mut section = Section::new("Accepted, but no longer occurring");
    section.extend(gone[..shown].iter().map(entry_line));
    if shown < gone.len() {
        section.push(Tone::Plain.line(format!("and {} more", gone.len() - shown)));
    }
    if !gone.is_empty() {
        section.push(Tone::Dim.line("`dslens check --accept` drops them."));
    }
    section
}

fn entry_line(AcceptedKey { file, rule, subject }: &AcceptedKey) -> Line {
    Tone::Plain.line(format!("{file}: {rule}: {subject}"))
}
