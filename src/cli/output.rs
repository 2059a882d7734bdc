//! Painting reports on a terminal or a pipe: lines, sections and diagnostics.

use std::io::{self, IsTerminal, Write};

use annotate_snippets::{Annotation, AnnotationKind, Group, Level, Renderer, Snippet};
use crossterm::style::Stylize;

use crate::engine::Judged;
use crate::model::text::printable;
use crate::present::{Element, Line, Section, Tone};
use crate::query::Excerpt;
use crate::rules::{self, Diagnostic, Severity};

/// More marks than this under one query would hide it.
const MAX_MARKS: usize = 20;
const SECTION_INDENT: usize = 2;

#[derive(Clone, Copy)]
pub struct Painter {
    colour: bool,
}

/// Where a query comes from, which decides what is quoted above its diagnostics.
pub enum QueryOrigin<'a> {
    Typed,
    /// A file of queries, with the line that the query starts on.
    File(&'a str, u64),
    /// Code, with notes on how it comes to run the query.
    Source(&'a Excerpt, Vec<String>),
}

impl Painter {
    fn on(stream: &impl IsTerminal) -> Self {
        let is_colour_wanted = std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
        Self { colour: stream.is_terminal() && is_colour_wanted }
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
        for line in lines {
            let Line { tone, text } = line.indented(indent);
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

    /// Writes each section under its title. One that has nothing in it is left out.
    pub fn sections(self, out: &mut dyn Write, sections: &[Section]) -> io::Result<()> {
        for section in sections.iter().filter(|section| !section.is_empty()) {
            let mut indent = 0;
            if let Some(title) = &section.title {
                self.write(out, 0, [Line::BLANK, Tone::Heading.line(title)])?;
                indent = SECTION_INDENT;
            }
            for element in &section.elements {
                match element {
                    Element::Diagnostics { all, gql } => self.diagnostics(out, all, gql)?,
                    other => self.write(out, indent, other.lines())?,
                }
            }
        }
        Ok(())
    }

    pub fn diagnostics(self, out: &mut dyn Write, all: &[Diagnostic], gql: &str) -> io::Result<()> {
        for diagnostic in all {
            let severity = diagnostic.rule.severity;
            writeln!(out, "{}", self.diagnostic(diagnostic, severity, gql, &QueryOrigin::Typed))?;
        }
        Ok(())
    }

    /// Renders one diagnostic in a compiler's style, with marks under the clauses at fault.
    pub fn diagnostic(
        self,
        diagnostic: &Diagnostic,
        severity: Severity,
        gql: &str,
        origin: &QueryOrigin<'_>,
    ) -> String {
        let rule = diagnostic.rule;
        let level = match severity {
            Severity::Error => Level::ERROR,
            Severity::Warning => Level::WARNING,
            Severity::Note => Level::NOTE,
        };
        let mut groups = Vec::new();
        let mut group =
            Group::with_title(level.primary_title(printable(&diagnostic.message)).id(rule.id));
        if let QueryOrigin::Source(excerpt, _) = origin {
            groups.push(group.element(code_snippet(excerpt)));
            group = Group::with_title(Level::NOTE.secondary_title("as GQL"));
        }

        group = group.elements(gql_snippet(diagnostic, gql, origin));
        if let QueryOrigin::Source(_, notes) = origin {
            group = group.elements(notes.iter().map(|note| Level::NOTE.message(printable(note))));
        }
        if rule.id != rules::SYNTAX.id {
            let help = format!("{} Lesson: dslens learn {}", rule.remedy, rule.lesson);
            group = group.elements([Level::NOTE.message(rule.reason), Level::HELP.message(help)]);
        }
        groups.push(group);

        let renderer = if self.colour { Renderer::styled() } else { Renderer::plain() };
        renderer.render(&groups)
    }
}

/// The query with its faults marked. `None` if the diagnostic points at no part of it.
fn gql_snippet<'a>(
    diagnostic: &Diagnostic,
    gql: &str,
    origin: &QueryOrigin<'a>,
) -> Option<Snippet<'a, Annotation<'a>>> {
    // A span that ends at 0 covers nothing of the text.
    let spans = diagnostic.spans.iter().filter(|span| span.end > 0).take(MAX_MARKS);
    let marks: Vec<_> = spans.map(|span| AnnotationKind::Primary.span(span.range())).collect();
    if marks.is_empty() {
        return None;
    }
    let snippet = Snippet::source(without_c1(gql)).annotations(marks);
    Some(match origin {
        QueryOrigin::File(file, line) => snippet.path(printable(file)).line_start(*line as usize),
        QueryOrigin::Typed | QueryOrigin::Source(..) => snippet,
    })
}

/// The line of code that starts the query, marked from its first character to its last.
fn code_snippet(excerpt: &Excerpt) -> Snippet<'_, Annotation<'_>> {
    let code = excerpt.own_line().trim_end();
    let indent = code.len() - code.trim_start().len();
    Snippet::source(without_c1(code))
        .path(printable(&excerpt.file))
        .line_start(excerpt.line as usize)
        .annotation(AnnotationKind::Primary.span(indent..code.len()))
}

/// The renderer spells out C0 and bidi controls itself, but not C1 controls. Each becomes `¿`, which
/// has as many bytes, so that spans stay true.
fn without_c1(text: &str) -> String {
    text.replace(|c| ('\u{80}'..='\u{9f}').contains(&c), "¿")
}

/// Writes to standard error, where a failure to write has nowhere to be reported.
pub fn tell(lines: impl IntoIterator<Item = Line>) {
    let _ = Painter::stderr().write(&mut io::stderr(), 0, lines);
}

pub fn tell_diagnostics(judged: &Judged) {
    let gql = &judged.request.written.text;
    let _ = Painter::stderr().diagnostics(&mut io::stderr(), &judged.diagnostics, gql);
}

/// A writer that goes on once its pipe has closed, so that `check | head` still comes to its failure.
pub struct IgnoreBrokenPipe<'a>(pub &'a mut dyn Write);

impl Write for IgnoreBrokenPipe<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match self.0.write(bytes) {
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(bytes.len()),
            outcome => outcome,
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        match self.0.flush() {
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
            outcome => outcome,
        }
    }
}
