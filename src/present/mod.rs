//! Facts into words and JSON, for both front ends. They differ only in how they paint a [`Tone`].

pub mod advice;
pub mod cost;
pub mod design;
pub mod entity;
pub mod facets;
pub mod fix;
pub mod glossary;
pub mod json;
pub mod key;
pub mod live;
pub mod plan;
pub mod query_explain;
pub mod route;
pub mod rules;
pub mod source;
pub mod traffic;
pub mod why_not;
pub mod workspace;

use crate::engine::Verdict;
use crate::model::text::{self, joined, printable};
use crate::rules::{Diagnostic, MISSING_INDEX, Severity};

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

/// One line, with control characters already spelt out.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Line {
    pub tone: Tone,
    pub text: String,
}

impl Line {
    pub const BLANK: Self = Self { tone: Tone::Plain, text: String::new() };

    pub fn indented(self, cells: usize) -> Self {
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

/// The first row is the heading. The first column is set left and the others right.
fn table(rows: &[Vec<String>]) -> Vec<Line> {
    let width = |column: usize| {
        rows.iter()
            .filter_map(|row| row.get(column))
            .map(|cell| text::width(&printable(cell)))
            .max()
            .unwrap_or(0)
    };
    let widths: Vec<_> = (0..rows.first().map_or(0, Vec::len)).map(width).collect();
    let line = |(number, row): (usize, &Vec<String>)| {
        let cells = row.iter().zip(&widths).enumerate().map(|(at, (cell, width))| {
            let padding = " ".repeat(width - text::width(&printable(cell)));
            if at == 0 { format!("{cell}{padding}") } else { format!("{padding}{cell}") }
        });
        if number == 0 { Tone::Dim } else { Tone::Plain }.line(joined(cells, "  ").trim_end())
    };
    rows.iter().enumerate().map(line).collect()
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
