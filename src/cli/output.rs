//! Reports as text: diagnostics, toned lines, the plan and a table of rows.

use std::io::{self, IsTerminal, Write};

use annotate_snippets::{Annotation, AnnotationKind, Group, Level, Renderer, Snippet};
use crossterm::style::Stylize;

use crate::engine::Judged;
use crate::exec::Node;
use crate::formats::cell_text;
use crate::model::text::{self, clipped, printable, thousands};
use crate::model::{Entity, KEY, Value};
use crate::present::{Line, Tone, plan};
use crate::query::Excerpt;
use crate::rules::{Diagnostic, Severity};

/// Rows that are held back to fit the columns to.
const FITTED_ROWS: usize = 200;
const MAX_CELL_WIDTH: usize = 48;

#[derive(Clone, Copy)]
pub struct Painter {
    colour: bool,
}

/// Where a query comes from.
pub enum Origin<'a> {
    Typed,
    /// With the line that it starts on.
    File(&'a str, u64),
    /// With notes on how the code comes to run it.
    Source(&'a Excerpt, Vec<String>),
}

impl Painter {
    fn on(stream: &impl IsTerminal) -> Self {
        Self {
            colour: stream.is_terminal()
                && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty()),
        }
    }

    pub fn stdout() -> Self {
        Self::on(&io::stdout())
    }

    pub fn stderr() -> Self {
        Self::on(&io::stderr())
    }

    pub fn write(
        self,
        out: &mut dyn Write,
        indent: usize,
        lines: impl IntoIterator<Item = Line>,
    ) -> io::Result<()> {
        for Line { tone, text } in lines {
            let text = if text.is_empty() { text } else { format!("{:indent$}{text}", "") };
            match tone {
                _ if !self.colour => writeln!(out, "{text}"),
                Tone::Plain => writeln!(out, "{text}"),
                Tone::Heading => writeln!(out, "{}", text.bold()),
                Tone::Dim => writeln!(out, "{}", text.dim()),
                Tone::Accent => writeln!(out, "{}", text.dark_cyan()),
                Tone::Good => writeln!(out, "{}", text.dark_green()),
                Tone::Warn => writeln!(out, "{}", text.dark_yellow()),
                Tone::Bad => writeln!(out, "{}", text.dark_red()),
            }?;
        }
        Ok(())
    }

    /// Nothing if there are no lines.
    pub fn section(self, out: &mut dyn Write, title: &str, lines: Vec<Line>) -> io::Result<()> {
        if lines.is_empty() {
            return Ok(());
        }
        self.write(out, 0, [Line::BLANK, Tone::Heading.line(title)])?;
        self.write(out, 2, lines)
    }

    pub fn diagnostics(self, out: &mut dyn Write, all: &[Diagnostic], gql: &str) -> io::Result<()> {
        for one in all {
            writeln!(out, "{}", self.diagnostic(one, one.rule.severity, gql, &Origin::Typed))?;
        }
        Ok(())
    }

    /// In a compiler's style.
    pub fn diagnostic(
        self,
        diagnostic: &Diagnostic,
        severity: Severity,
        gql: &str,
        origin: &Origin<'_>,
    ) -> String {
        let Diagnostic { rule, message, spans, .. } = diagnostic;
        let level = match severity {
            Severity::Error => Level::ERROR,
            Severity::Warning => Level::WARNING,
            Severity::Note => Level::NOTE,
        };
        let source = without_c1(gql);
        let marks = spans
            .iter()
            .take(20)
            .filter(|span| span.end > 0)
            .map(|span| AnnotationKind::Primary.span(span.range()));
        let mut snippet = Snippet::source(&source).annotations(marks);
        let (mut code, mut remarks) = (None, &[][..]);
        match origin {
            Origin::Typed => {}
            Origin::File(file, line) => {
                snippet = snippet.path(printable(file)).line_start(*line as usize)
            }
            Origin::Source(excerpt, own) => (code, remarks) = (Some(code_snippet(excerpt)), own),
        }
        let shown = Some(snippet).filter(|_| spans.iter().any(|span| span.end > 0));
        let remarks = remarks.iter().map(|remark| Level::NOTE.message(printable(remark)));
        let notes = [
            Level::NOTE.message(rule.reason),
            Level::HELP.message(format!("{} Lesson: dslens learn {}", rule.remedy, rule.lesson)),
        ];
        let notes = notes.into_iter().filter(|_| rule.id != crate::rules::SYNTAX.id);
        let title = Group::with_title(level.primary_title(printable(message)).id(rule.id));
        let (first, last) = match code {
            Some(code) => (
                Some(title.element(code)),
                Group::with_title(Level::NOTE.secondary_title("as GQL")),
            ),
            None => (None, title),
        };
        let groups: Vec<_> = first
            .into_iter()
            .chain([last.elements(shown).elements(remarks).elements(notes)])
            .collect();
        if self.colour { Renderer::styled() } else { Renderer::plain() }.render(&groups)
    }
}

/// The renderer spells out C0 controls itself. C1 controls keep their two bytes as `¿`.
fn without_c1(text: &str) -> String {
    text.replace(|c| ('\u{80}'..='\u{9f}').contains(&c), "¿")
}

fn code_snippet(excerpt: &Excerpt) -> Snippet<'_, Annotation<'_>> {
    let line = excerpt
        .lines()
        .find(|(number, _)| *number == excerpt.line)
        .map_or("", |it| it.1.trim_end());
    let start = AnnotationKind::Primary.span(line.len() - line.trim_start().len()..line.len());
    Snippet::source(without_c1(line))
        .path(printable(&excerpt.file))
        .line_start(excerpt.line as usize)
        .annotation(start)
}

/// Standard error, where a failure to write has nowhere to be reported.
pub fn tell(lines: impl IntoIterator<Item = Line>) {
    let _ = Painter::stderr().write(&mut io::stderr(), 0, lines);
}

pub fn tell_diagnostics(judged: &Judged) {
    let _ = Painter::stderr().diagnostics(
        &mut io::stderr(),
        &judged.diagnostics,
        &judged.request.written.text,
    );
}

pub fn plan_lines(tree: &Node) -> Vec<Line> {
    let outline = plan::outline(tree);
    let label = |it: &plan::Branch<'_>| {
        clipped(&printable(&format!("{}{}", it.lead, it.label)), 72).into_owned()
    };
    let width = outline.iter().map(|branch| text::width(&label(branch))).max().unwrap_or(0);
    let costliest = tree.costliest().filter(|_| outline.len() > 1);
    let mut lines = vec![
        Tone::Dim.line(format!("{:width$}  {:>9} {:>7} {:>9}", "", "entries", "seeks", "rows")),
    ];
    for branch in &outline {
        let label = label(branch);
        let padding = " ".repeat(width - text::width(&label));
        let [entries, seeks, rows] =
            [branch.node.entries, branch.node.seeks, branch.node.rows].map(thousands);
        let mark = if costliest.is_some_and(|worst| std::ptr::eq(worst, branch.node)) {
            "  ◂"
        } else {
            ""
        };
        lines.push(
            Tone::Plain.line(format!("{label}{padding}  {entries:>9} {seeks:>7} {rows:>9}{mark}")),
        );
    }
    lines.extend(costliest.map(|node| Tone::Dim.line(format!("◂ {}", plan::advice(node)))));
    lines
}

/// Streams rows as aligned text.
pub struct Table<'a> {
    out: &'a mut dyn Write,
    columns: Vec<String>,
    /// Each cell with whether it is a number.
    held: Vec<Vec<(String, bool)>>,
    widths: Option<Vec<usize>>,
}

impl<'a> Table<'a> {
    pub fn new(out: &'a mut dyn Write, columns: Vec<String>) -> Self {
        let heading = [KEY]
            .into_iter()
            .chain(columns.iter().map(String::as_str))
            .map(|name| (printable(name).into_owned(), false));
        Self { out, held: vec![heading.collect()], columns, widths: None }
    }

    pub fn push(&mut self, entity: &Entity) -> io::Result<()> {
        let cell = |name: &String| match entity.properties.get(name).map(|field| &field.value) {
            None => (String::new(), false),
            Some(Value::Text(text)) if text.is_empty() => ("\"\"".to_owned(), false),
            Some(value) => (
                clipped(&printable(&cell_text(value)), MAX_CELL_WIDTH).into_owned(),
                matches!(value, Value::Int(_) | Value::Double(_)),
            ),
        };
        self.held.push(
            [(printable(&entity.key.label()).into_owned(), false)]
                .into_iter()
                .chain(self.columns.iter().map(cell))
                .collect(),
        );
        if self.widths.is_some() || self.held.len() > FITTED_ROWS { self.flush() } else { Ok(()) }
    }

    pub fn flush(&mut self) -> io::Result<()> {
        let fit =
            |at: usize| self.held.iter().map(|row| text::width(&row[at].0)).max().unwrap_or(0);
        let widths = self.widths.get_or_insert_with(|| (0..=self.columns.len()).map(fit).collect());
        for row in self.held.drain(..) {
            let cells = row.iter().zip(widths.iter()).map(|((text, is_number), width)| {
                let padding = " ".repeat(width.saturating_sub(text::width(text)));
                if *is_number { padding + text } else { format!("{text}{padding}") }
            });
            writeln!(self.out, "{}", cells.collect::<Vec<_>>().join("  ").trim_end())?;
        }
        Ok(())
    }
}

/// Goes on unheard once the pipe has closed, so that `check | head` still comes to its failure.
pub struct IgnoreBrokenPipe<'a>(pub &'a mut dyn Write);

fn unless_closed<T>(outcome: std::io::Result<T>, unheard: T) -> std::io::Result<T> {
    match outcome {
        Err(error) if error.kind() == std::io::ErrorKind::BrokenPipe => Ok(unheard),
        outcome => outcome,
    }
}

impl Write for IgnoreBrokenPipe<'_> {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        unless_closed(self.0.write(bytes), bytes.len())
    }

    fn flush(&mut self) -> std::io::Result<()> {
        unless_closed(self.0.flush(), ())
    }
}
