//! An audit: its findings, its totals, and the standing of each index.

use std::path::Path;

use serde_json::{Value as Json, json};

use super::blind_spots::could_be_using;
use super::{Line, Section, Tone, advice, index_faults, some_of};
use crate::audit::{
    Audit, AuditTotals, AuditedBlindSpot, Finding, FindingSubject, IndexReview, IndexUse, Standing,
};
use crate::model::text::{bytes, counted};
use crate::model::{IndexStats, time};
use crate::rules::Severity;

pub fn using_indexes(path: &Path) -> Line {
    Tone::Dim.line(format!("using the indexes in {}", path.display()))
}

pub fn message(finding: &Finding<'_>) -> String {
    let first = match finding.subject {
        FindingSubject::Shape(diagnostic) => diagnostic.message.clone(),
        FindingSubject::Index(fault) => index_faults::fault(fault),
    };
    match finding.others.len() {
        0 => first,
        others => format!("{first} (and {others} more like it)"),
    }
}

/// A finding as compilers write one: `app.py:12: error[missing-index]: …`.
pub fn finding_line(finding: &Finding<'_>) -> Line {
    let place = match finding.line {
        Some(line) => format!("{}:{line}", finding.file),
        None => finding.file.clone(),
    };
    let (tone, _) = Tone::of(finding.severity);
    let severity = finding.severity.name();
    tone.line(format!("{place}: {severity}[{}]: {}", finding.rule.id, message(finding)))
}

/// A line for each error and each warning. Notes are about spelling, and only `check` gives them.
pub fn finding_lines(findings: &[Finding<'_>]) -> Vec<Line> {
    let serious = findings.iter().filter(|finding| finding.severity != Severity::Note);
    serious.map(finding_line).collect()
}

/// How many shapes have each verdict, how many will fail, and how much was checked.
pub fn summary(audit: &Audit) -> String {
    summary_of_all(std::slice::from_ref(audit))
}

/// The same for the audits of several services together.
pub fn summary_of_all(audits: &[Audit]) -> String {
    let totals = AuditTotals::of(audits);
    let AuditTotals { ok, needs_index, rejected, will_fail, may_fail, .. } = totals;
    let shapes = counted(totals.shapes as u64, "query");
    let profile = audits.first().map_or("", |audit| audit.settings.profile.name);
    let mut text = format!(
        "{shapes} under {profile}: {ok} ok, {needs_index} needs-index, {rejected} rejected"
    );
    if totals.half_read > 0 {
        text += &format!(", {} half read", totals.half_read);
    }

    // The failures are mentioned only where the verdicts alone would give the wrong number.
    if will_fail != needs_index + rejected || may_fail > 0 {
        text += &format!("; {will_fail} will fail, and {may_fail} may");
    }
    if totals.accepted > 0 {
        text += &format!("; {} accepted", totals.accepted);
    }
    for audit in audits.iter().filter(|audit| audit.stops_deploy()) {
        text += &format!("; {} would not deploy", audit.index_file_name());
    }

    let has_source = audits.iter().any(|it| it.application.codebase.source_files.is_some());
    if has_source || totals.sites > 0 {
        let sites = counted(totals.sites as u64, "site");
        text += &format!("; {} of {sites} checked", totals.checked_sites);
    }
    if totals.skipped_files > 0 {
        text += &format!("; {} skipped", counted(totals.skipped_files as u64, "file"));
    }
    if !totals.unread_libraries.is_empty() {
        text += &format!("; {} not read", totals.unread_libraries.join(" and "));
    }
    text
}

/// What `lint` prints, and the explorer's check shows.
pub fn lint(audit: &Audit, review: &IndexReview) -> Vec<Section> {
    let on_indexes = review.findings.iter().map(|finding| finding_line(&audit.placed(finding)));
    let mut on_statements = audit.findings_on_statements();
    on_statements.sort_by_key(|finding| finding.severity);

    let mut uses = Section::new("Use by the workload");
    uses.extend(review.uses.iter().map(index_use));
    uses.extend(advice::rewritten(&review.demands));
    // With a workload, each index's line has these figures already.
    let mut in_production = Section::new("Use in production");
    if review.uses.is_empty() {
        for stats in &review.production {
            in_production.push(Tone::Plain.line(format!("{}: {}", stats.index, last_use(stats))));
        }
    }

    let file = &audit.application.indexes.file;
    let indexes = counted((file.indexes.len() + file.special.len()) as u64, "index");
    let total = format!("{indexes}, {}", counted(review.findings.len() as u64, "finding"));
    vec![
        Section::new("Findings on the queries").with(finding_lines(&on_statements)),
        Section::default().with(on_indexes),
        uses,
        in_production,
        Section::default().with([Tone::Plain.line(total)]),
    ]
}

pub fn lint_json(audit: &Audit, review: &IndexReview) -> Json {
    let mut diagnostics = Vec::new();
    for finding in &review.findings {
        diagnostics.push(json!({
            "rule": finding.fault.rule().id,
            "severity": finding.fault.severity(),
            "message": index_faults::fault(&finding.fault),
            "line": finding.line,
            "index": finding.position.map(|position| &audit.indexes()[position]),
        }));
    }
    let on_statements = audit.findings_on_statements();
    json!({
        "file": audit.index_file_name(),
        "indexes": audit.indexes().len(),
        "diagnostics": diagnostics,
        "usage": review.uses,
        "query_findings": on_statements.iter().map(finding_json).collect::<Json>(),
    })
}

/// A line of `check --format json` for a blind spot.
pub fn blind_spot_json(audited: &AuditedBlindSpot) -> Json {
    json!({
        "blind_spot": audited.rule().id,
        "file": audited.spot.file,
        "line": audited.spot.line,
        "reason": audited.spot.reason,
        "library": audited.spot.library(),
        "kinds": audited.spot.kinds,
        "fails": audited.fails(),
        "accepted": audited.is_accepted,
    })
}

pub(super) fn finding_json(finding: &Finding<'_>) -> Json {
    json!({
        "rule": finding.rule.id,
        "severity": finding.severity,
        "certain": finding.is_certain,
        "message": message(finding),
        "others": finding.others.iter().map(|other| &other.message).collect::<Vec<_>>(),
        "file": finding.file,
        "line": finding.line,
    })
}

fn index_use(index_use: &IndexUse) -> Line {
    let IndexUse { index, standing, used_by, would_break, production, blind_spots } = index_use;
    let users = some_of(used_by);
    let mut text = match standing {
        Standing::Used if used_by == would_break => format!("needed by {users}"),
        Standing::Used => {
            format!("used by {users}; without it {} would break", some_of(would_break))
        }
        Standing::Replaceable => format!("used by {users}; other indexes would serve without it"),
        Standing::Unused => "unused by these queries".to_owned(),
        Standing::Unknown if used_by.is_empty() => {
            format!("unknown: {}", could_be_using(blind_spots))
        }
        Standing::Unknown => format!(
            "unknown: other indexes would serve {users}, but {}",
            could_be_using(blind_spots)
        ),
    };
    if let Some(stats) = production {
        text += &format!("; {}", last_use(stats));
    }
    let tone = if *standing == Standing::Unused { Tone::Warn } else { Tone::Plain };
    tone.line(format!("{index}: {text}"))
}

/// What Datastore's own statistics say of an index.
pub fn last_use(stats: &IndexStats) -> String {
    let last_use = match (stats.last_used, stats.tracked_since) {
        (Some(last), _) => format!("was last used on {}", day(last)),
        (None, Some(since)) => format!("has not been used since tracking began on {}", day(since)),
        (None, None) => "has no record of its use".to_owned(),
    };
    let size = bytes(stats.bytes);
    format!("in production on {} it held {size} and {last_use}", day(stats.measured))
}

fn day(micros: i64) -> String {
    time::format(micros).chars().take("2018-02-01".len()).collect()
}
