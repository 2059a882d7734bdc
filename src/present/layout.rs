//! What a report is made of: titled sections of lines, tables and code.
//!
//! Each report is laid out once, in these terms. The terminal, the explorer and Markdown then
//! render them, and none of those knows what a report says.

use super::{Line, Tone, plan};
use crate::exec::Node;
use crate::model::text::{self, clipped, printable};
use crate::rules::Diagnostic;

pub const COLUMN_GAP: &str = "  ";

#[derive(Clone, Default)]
pub struct Section {
    pub title: Option<String>,
    pub elements: Vec<Element>,
}

#[derive(Clone)]
pub enum Element {
    /// A sentence or a remark, which may be wrapped.
    Line(Line),
    Table(Table),
    /// Text that is meant to be copied as it is, such as GQL or YAML.
    Code {
        language: &'static str,
        text: String,
    },
    /// What is wrong with a query. A terminal marks each fault under its clause of `gql`.
    Diagnostics {
        all: Vec<Diagnostic>,
        gql: String,
    },
    /// The operators that ran. The explorer draws bars beside them.
    Plan(Node),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Alignment {
    Left,
    Right,
}

#[derive(Clone)]
pub struct Table {
    pub alignments: Vec<Alignment>,
    pub heading: Option<Vec<String>>,
    pub rows: Vec<TableRow>,
}

/// A row may have fewer cells than the table has columns.
#[derive(Clone)]
pub struct TableRow {
    pub tone: Tone,
    pub cells: Vec<String>,
}

impl Section {
    pub fn new(title: impl Into<String>) -> Self {
        Self { title: Some(title.into()), elements: Vec::new() }
    }

    pub fn with<E: Into<Element>>(mut self, elements: impl IntoIterator<Item = E>) -> Self {
        self.extend(elements);
        self
    }

    pub fn untitled(self) -> Self {
        Self { title: None, ..self }
    }

    pub fn push(&mut self, element: impl Into<Element>) {
        self.elements.push(element.into());
    }

    pub fn extend<E: Into<Element>>(&mut self, elements: impl IntoIterator<Item = E>) {
        self.elements.extend(elements.into_iter().map(Into::into));
    }

    pub fn is_empty(&self) -> bool {
        self.elements.iter().all(Element::is_empty)
    }

    /// The section as plain lines, with its title first.
    pub fn lines(&self) -> Vec<Line> {
        let mut lines: Vec<_> = self.title.iter().map(|title| Tone::Heading.line(title)).collect();
        lines.extend(self.elements.iter().flat_map(Element::lines));
        lines
    }
}

/// The sections as plain lines, with a blank one between each two. An empty section is left out.
pub fn lines_of(sections: &[Section]) -> Vec<Line> {
    let mut lines = Vec::new();
    for section in sections.iter().filter(|section| !section.is_empty()) {
        if !lines.is_empty() {
            lines.push(Line::BLANK);
        }
        lines.extend(section.lines());
    }
    lines
}

impl Element {
    pub fn code(language: &'static str, text: impl Into<String>) -> Self {
        Self::Code { language, text: text.into() }
    }

    fn is_empty(&self) -> bool {
        match self {
            Self::Line(_) | Self::Plan(_) => false,
            Self::Table(table) => table.rows.is_empty(),
            Self::Code { text, .. } => text.is_empty(),
            Self::Diagnostics { all, .. } => all.is_empty(),
        }
    }

    /// The element as plain lines, for a front end that has no better way to show it.
    pub fn lines(&self) -> Vec<Line> {
        match self {
            Self::Line(line) => vec![line.clone()],
            Self::Table(table) => table.lines(),
            Self::Code { text, .. } => Tone::Accent.lines(text),
            Self::Diagnostics { all, .. } => all.iter().map(super::diagnostic_line).collect(),
            Self::Plan(tree) => plan::table(tree).lines(),
        }
    }
}

impl From<Line> for Element {
    fn from(line: Line) -> Self {
        Self::Line(line)
    }
}

impl From<Table> for Element {
    fn from(table: Table) -> Self {
        Self::Table(table)
    }
}

impl Alignment {
    /// Pads text to so many cells of a terminal. Text that is wider is left as it is.
    pub fn pad(self, text: &str, width: usize) -> String {
        let padding = " ".repeat(width.saturating_sub(text::width(text)));
        match self {
            Self::Left => format!("{text}{padding}"),
            Self::Right => format!("{padding}{text}"),
        }
    }
}

impl Table {
    /// A table with these columns, each given by its heading and its alignment.
    pub fn new<T: AsRef<str>>(columns: impl IntoIterator<Item = (T, Alignment)>) -> Self {
        let (heading, alignments): (Vec<_>, _) = columns.into_iter().unzip();
        Self { alignments, heading: Some(printable_cells(heading)), rows: Vec::new() }
    }

    /// A table whose first column names each row, and whose other columns are figures.
    pub fn of_figures<T: AsRef<str>>(heading: impl IntoIterator<Item = T>) -> Self {
        let alignments = [Alignment::Left].into_iter().chain(std::iter::repeat(Alignment::Right));
        Self::new(heading.into_iter().zip(alignments))
    }

    pub fn unheaded(alignments: impl IntoIterator<Item = Alignment>) -> Self {
        Self { alignments: alignments.into_iter().collect(), heading: None, rows: Vec::new() }
    }

    pub fn push<T: AsRef<str>>(&mut self, cells: impl IntoIterator<Item = T>) {
        self.push_toned(Tone::Plain, cells);
    }

    pub fn push_toned<T: AsRef<str>>(&mut self, tone: Tone, cells: impl IntoIterator<Item = T>) {
        self.rows.push(TableRow { tone, cells: printable_cells(cells) });
    }

    /// The heading, and then a line for each row, with every cell whole.
    pub fn lines(&self) -> Vec<Line> {
        self.laid_out(&self.widths())
    }

    /// The same within so many cells.
    pub fn lines_within(&self, available: usize) -> Vec<Line> {
        self.laid_out(&self.widths_within(available))
    }

    /// The cells that each column gets. The widest column of text is cut until the table fits.
    pub fn widths_within(&self, available: usize) -> Vec<usize> {
        let mut widths = self.widths();
        let gaps = COLUMN_GAP.len() * widths.len().saturating_sub(1);
        let excess = (widths.iter().sum::<usize>() + gaps).saturating_sub(available);
        for _ in 0..excess {
            let columns = widths.iter_mut().zip(&self.alignments);
            let of_text = columns.filter(|(_, alignment)| **alignment == Alignment::Left);
            match of_text.map(|(width, _)| width).max() {
                Some(widest) if *widest > 1 => *widest -= 1,
                _ => break,
            }
        }
        widths
    }

    fn widths(&self) -> Vec<usize> {
        let mut widths = vec![0; self.alignments.len()];
        for cells in self.heading.iter().chain(self.rows.iter().map(|row| &row.cells)) {
            for (width, cell) in widths.iter_mut().zip(cells) {
                *width = text::width(cell).max(*width);
            }
        }
        widths
    }

    fn laid_out(&self, widths: &[usize]) -> Vec<Line> {
        let mut lines = Vec::new();
        if let Some(heading) = &self.heading {
            lines.push(self.line(Tone::Dim, heading, widths));
        }
        lines.extend(self.rows.iter().map(|row| self.line(row.tone, &row.cells, widths)));
        lines
    }

    fn line(&self, tone: Tone, cells: &[String], widths: &[usize]) -> Line {
        let mut padded = Vec::new();
        for ((cell, width), alignment) in cells.iter().zip(widths).zip(&self.alignments) {
            padded.push(alignment.pad(&clipped(cell, *width), *width));
        }
        Line { tone, text: padded.join(COLUMN_GAP).trim_end().to_owned() }
    }
}

fn printable_cells<T: AsRef<str>>(cells: impl IntoIterator<Item = T>) -> Vec<String> {
    cells.into_iter().map(|cell| printable(cell.as_ref()).into_owned()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn texts(lines: Vec<Line>) -> Vec<String> {
        lines.into_iter().map(|line| line.text).collect()
    }

    #[test]
    fn columns_are_aligned_in_cells_and_only_text_is_cut() {
        let mut table = Table::of_figures(["place", "rows"]);
        table.push(["京都大学", "12"]);
        table.push(["a", "12,345"]);
        assert_eq!(
            texts(table.lines()),
            ["place       rows", "京都大学      12", "a         12,345"]
        );
        assert_eq!(
            texts(table.lines_within(13)),
            ["place    rows", "京都…      12", "a      12,345"]
        );
    }
}
