//! Findings as workflow commands, which GitHub Actions shows on the lines of a pull request.

use super::{audit, fix, source};
use crate::audit::{Audit, AuditedBlindSpot, AuditedSite, Finding, FoldedFinding};
use crate::formats::Place;
use crate::model::text::{joined, printable};
use crate::query::{BlindCause, Statement};
use crate::rules::{Diagnostic, Rule, Severity};

/// An annotation names this many of the other ways in which its site breaks its rule.
const SHOWN_OTHERS: usize = 5;

pub fn of_finding(finding: &Finding<'_>) -> String {
    let place = finding.line.map_or(Place::File, Place::Line);
    annotation(finding.severity, finding.rule, &finding.file, place, &audit::message(finding))
}

/// An annotation for each rule that a site breaks, with all that is needed to act on it.
pub fn of_site(site: &AuditedSite, audit: &Audit) -> Vec<String> {
    let mut annotations = Vec::new();
    for folded in site.folded() {
        let FoldedFinding { shape, diagnostic, others } = &folded;
        let statement = audit.statement_of(shape);
        let gql = &shape.judged.request.written.text;

        let mut message = vec![diagnostic.message.clone()];
        if statement.source.is_some() {
            message.push(gql.to_string());
            message.extend(source::reach_notes(shape, statement));
        }
        if diagnostic.is_error() {
            let missing = shape.judged.missing().iter().flat_map(fix::missing_lines);
            message.extend(missing.map(|line| line.text));
        }
        for (_, other) in others.iter().take(SHOWN_OTHERS) {
            message.push(format!("Also: {}", other.message));
        }
        if others.len() > SHOWN_OTHERS {
            message.push(format!("And {} more like it.", others.len() - SHOWN_OTHERS));
        }

        let place = match statement.source {
            Some(_) => Place::Line(site.line),
            None => place_in_file(diagnostic, gql, statement),
        };
        let message = message.join("\n");
        annotations.push(annotation(
            folded.severity(),
            diagnostic.rule,
            &site.file,
            place,
            &message,
        ));
    }
    annotations
}

pub fn of_blind_spot(audited: &AuditedBlindSpot) -> String {
    let spot = &audited.spot;
    let place = match spot.line {
        0 => Place::File,
        line => Place::Line(line.into()),
    };
    let mut message = spot.reason.clone();
    if audited.fails() && spot.cause != BlindCause::Unresolved {
        message += &format!("\n{}", audited.rule().remedy);
    }
    annotation(audited.severity(), audited.rule(), &spot.file, place, &message)
}

/// The faulty clause's own place in a file of queries.
fn place_in_file(diagnostic: &Diagnostic, gql: &str, statement: &Statement) -> Place {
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
