//! Findings as workflow commands, which GitHub Actions shows on the lines of a pull request.

use super::{audit, fix, source};
use crate::audit::{Finding, ShapeFinding, Strictness};
use crate::formats::Place;
use crate::model::text::{joined, printable};
use crate::query::{BlindSpot, Statement};
use crate::rules::index_faults::UNRESOLVED;
use crate::rules::{Diagnostic, Rule, Severity};

pub fn of_finding(finding: &Finding<'_>) -> String {
    let place = finding.line.map_or(Place::File, Place::Line);
    annotation(finding.severity, finding.rule, &finding.file, place, &audit::message(finding))
}

/// An annotation for each of the shape's diagnostics, with all that is needed to act on it.
pub fn of_shape(finding: &ShapeFinding<'_>, statement: &Statement) -> Vec<String> {
    let judged = &finding.shape.judged;
    let gql = &judged.request.written.text;
    let mut annotations = Vec::new();
    for diagnostic in &finding.diagnostics {
        let mut message = vec![diagnostic.message.clone()];
        if statement.source.is_some() {
            message.push(gql.to_string());
            message.extend(source::reach_notes(finding));
        }
        if diagnostic.is_error() {
            let missing = judged.missing().iter().flat_map(fix::missing_lines);
            message.extend(missing.map(|line| line.text));
        }
        annotations.push(annotation(
            finding.shape.severity_of(diagnostic),
            diagnostic.rule,
            &statement.file,
            place_of(diagnostic, gql, statement),
            &message.join("\n"),
        ));
    }
    annotations
}

pub fn of_blind_spot(blind_spot: &BlindSpot, strictness: Strictness) -> String {
    let severity = match strictness {
        Strictness::Strict => Severity::Error,
        Strictness::Lenient => UNRESOLVED.severity,
    };
    let place = match blind_spot.line {
        0 => Place::File,
        line => Place::Line(line.into()),
    };
    annotation(severity, &UNRESOLVED, &blind_spot.file, place, &blind_spot.reason)
}

/// The call's line in source, or the faulty clause's own place in a file of queries.
fn place_of(diagnostic: &Diagnostic, gql: &str, statement: &Statement) -> Place {
    if statement.source.is_some() {
        return Place::Line(statement.line);
    }
    let offset = diagnostic.spans.first().map_or(0, |span| span.start);
    match Place::in_text(gql, offset) {
        Place::At(line, column) if statement.line > 0 => {
            Place::At(statement.line + line - 1, column)
        }
        _ => Place::File,
    }
}

fn annotation(severity: Severity, rule: &Rule, file: &str, place: Place, message: &str) -> String {
    let level = if severity == Severity::Note { "notice" } else { severity.name() };
    // A property has two more characters to escape than the message has.
    let file = escaped(file).replace(':', "%3A").replace(',', "%2C");
    let position = match place {
        Place::At(line, column) => format!(",line={line},col={column}"),
        Place::Line(line) => format!(",line={line}"),
        Place::File | Place::Offset(_) => String::new(),
    };
    format!("::{level} file={file}{position},title={}::{}", rule.id, escaped(message))
}

fn escaped(text: &str) -> String {
    joined(text.replace('%', "%25").lines().map(printable), "%0A")
}
