//! Facts into words and JSON, for every front end.
//!
//! A report is a list of [`Section`]s. The terminal, the explorer and Markdown differ only in how
//! they render those, and in how they paint a [`Tone`]. Every line and every cell has its control
//! characters spelt out as it is made, so no renderer needs to think about users' text.

pub mod advice;
pub mod audit;
pub mod blind_spots;
pub mod check;
pub mod cost;
pub mod design;
pub mod diagnosis;
pub mod entity;
pub mod explanation;
pub mod facets;
pub mod fix;
pub mod github;
pub mod glossary;
pub mod index_faults;
pub mod json;
pub mod key;
mod layout;
pub mod live;
pub mod markdown;
pub mod overview;
pub mod plan;
pub mod pull;
pub mod query_explain;
pub mod route;
pub mod rules;
pub mod run;
pub mod sharing;
pub mod source;
pub mod stand_in;
pub mod traffic;
pub mod why_not;
pub mod workspace;
pub mod writes;

pub use layout::{Alignment, COLUMN_GAP, Element, Section, Table, lines_of};

use std::path::PathBuf;

use crate::engine::Verdict;
use crate::model::text::{nearest, printable};
use crate::rules::{Diagnostic, MISSING_INDEX, Severity};

/// A list in a sentence names this many, and counts the rest.
const SHOWN_NAMES: usize = 6;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tone {
    Plain,
    Heading,
    Dim,
    Accent,
    Good,
    Warn,
    Bad,
}

/// How much of a long list a report gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ReportDetail {
    Folded,
    Everything,
}

impl ReportDetail {
    /// How many items of a list to show, if a folded one has room for so many.
    fn shown(self, items: usize, room: usize) -> usize {
        match self {
            Self::Folded => items.min(room),
            Self::Everything => items,
        }
    }
}

/// One line, with control characters already spelt out.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Line {
    pub tone: Tone,
    pub text: String,
}

impl Line {
    pub const BLANK: Self = Self { tone: Tone::Plain, text: String::new() };

    pub fn indented(self, cells: usize) -> Self {
        if self.text.is_empty() {
            return self;
        }
        Self { text: format!("{:cells$}{}", "", self.text), ..self }
    }
}

impl Tone {
    pub fn line(self, text: impl AsRef<str>) -> Line {
        Line { tone: self, text: printable(text.as_ref()).into_owned() }
    }

    /// A line for each line of `text`.
    pub fn lines(self, text: &str) -> Vec<Line> {
        text.lines().map(|line| self.line(line)).collect()
    }

    pub fn of_verdict(verdict: Verdict) -> Self {
        match verdict {
            Verdict::Ok => Self::Good,
            Verdict::NeedsIndex => Self::Warn,
            Verdict::Rejected => Self::Bad,
        }
    }

    /// A missing index is an error of a milder sort, with its verdict's mark.
    pub fn of_diagnostic(diagnostic: &Diagnostic) -> (Self, &'static str) {
        if diagnostic.rule.id == MISSING_INDEX.id {
            (Self::Warn, Verdict::NeedsIndex.mark())
        } else {
            Self::of(diagnostic.rule.severity)
        }
    }

    /// With the mark that says the same without colour.
    pub fn of(severity: Severity) -> (Self, &'static str) {
        match severity {
            Severity::Error => (Self::Bad, "✗"),
            Severity::Warning => (Self::Warn, "!"),
            Severity::Note => (Self::Dim, "·"),
        }
    }
}

/// A diagnostic in one line, behind its mark.
pub fn diagnostic_line(diagnostic: &Diagnostic) -> Line {
    let (tone, mark) = Tone::of_diagnostic(diagnostic);
    tone.line(format!("{mark} {}", diagnostic.message))
}

/// The first few names with commas between, and how many more there are.
fn some_of(names: &[String]) -> String {
    first_of(names, SHOWN_NAMES)
}

fn first_of(names: &[String], shown: usize) -> String {
    if names.len() <= shown {
        return names.join(", ");
    }
    format!("{} and {} more", names[..shown].join(", "), names.len() - shown)
}

/// The end of a sentence that says a name is unknown. It is empty if no known name is near.
pub fn did_you_mean<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    match nearest(typed, known) {
        Some(near) => format!("; did you mean {near}?"),
        None => String::new(),
    }
}

pub fn written(paths: &[PathBuf]) -> Vec<Line> {
    paths.iter().map(|path| Tone::Good.line(format!("wrote {}", path.display()))).collect()
}

impl Verdict {
    pub fn mark(self) -> &'static str {
        match self {
            Self::Ok => "✓",
            Self::NeedsIndex => "△",
            Self::Rejected => "✗",
        }
    }
}
