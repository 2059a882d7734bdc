//! What a "no matching index" error means for an application.

use super::{Line, Tone, fix};
use crate::audit::{Audit, Declaration, Diagnosis};
use crate::formats::index_file::{NATIVE_MODE, yaml_item};
use crate::model::Index;
use crate::model::text::joined;

/// For an error that recommends no index.
pub fn bare_error() -> Vec<Line> {
    let advice = "If it is in Datastore mode, `dslens check .` finds the indexes that are missing.";
    vec![
        Tone::Heading.line("The error recommends no index"),
        Tone::Warn.line(format!("{NATIVE_MODE}.")),
        Tone::Plain.line(advice),
    ]
}

/// Diagnoses each index that an error recommends.
pub fn lines(audit: &Audit, recommended: &[Index]) -> Vec<Line> {
    let mut lines = Vec::new();
    for index in recommended {
        if !lines.is_empty() {
            lines.push(Line::BLANK);
        }
        lines.extend(of_one(audit, &audit.diagnose(index)));
    }
    lines
}

fn of_one(audit: &Audit, diagnosis: &Diagnosis) -> Vec<Line> {
    let Diagnosis { index, declaration, needed_by, blind_spots } = diagnosis;
    let mut lines = vec![
        Tone::Heading.line(format!("The error asks for {index}")),
        how_it_is_declared(audit, declaration.as_ref()),
    ];
    if matches!(declaration, None | Some(Declaration::Differs(..) | Declaration::Absent)) {
        lines.extend([Line::BLANK, Tone::Plain.line("Add this, and deploy it:")]);
        lines.extend(Tone::Accent.lines(&yaml_item(index)));
    }

    let has_queries = !audit.sites.is_empty() || audit.application.codebase.source_files.is_some();
    if has_queries && !index.is_built_in() {
        let title = match needed_by.len() {
            0 => "No query that was read needs it.",
            _ => "These queries need it:",
        };
        lines.extend([Line::BLANK, Tone::Plain.line(title)]);
        for (label, query) in needed_by {
            lines.push(Tone::Plain.line(format!("  {label}  {query}")));
        }
    }
    if !blind_spots.is_empty() {
        lines.push(Tone::Warn.line(super::blind_spots::could_be_using(blind_spots)));
    }
    lines
}

fn how_it_is_declared(audit: &Audit, declaration: Option<&Declaration>) -> Line {
    match declaration {
        None => {
            Tone::Plain.line("Name the index file with --indexes, to see whether it is declared.")
        }
        Some(Declaration::BuiltIn) => {
            Tone::Warn.line(format!("That is a built-in index. {NATIVE_MODE}."))
        }
        Some(Declaration::Declared(positions)) => {
            let indexes = positions.iter().map(|position| with_its_place(audit, *position));
            Tone::Warn.line(format!(
                "It is declared: {}. So that is not deployed to this project and database, or is still building.",
                joined(indexes, " with ")
            ))
        }
        Some(Declaration::Differs(position, mismatches)) => Tone::Bad.line(format!(
            "It differs from what is declared. The nearest is {}, but {}.",
            with_its_place(audit, *position),
            fix::mismatches(mismatches)
        )),
        Some(Declaration::Absent) => {
            Tone::Bad.line(format!("It is not declared in {}.", audit.index_file_name()))
        }
    }
}

fn with_its_place(audit: &Audit, position: usize) -> String {
    let index = &audit.indexes()[position];
    let file = audit.index_file_name();
    match audit.application.indexes.line_of(position) {
        Some(line) => format!("{index} at {file}:{line}"),
        None => format!("{index} in the workspace"),
    }
}
