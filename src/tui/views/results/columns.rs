//! The columns of the results: their order and widths, and the text of each cell.

use std::ops::Range;

use ratatui::style::{Modifier, Style};
use ratatui::text::Span;

use crate::engine::Report;
use crate::formats::cell_text;
use crate::model::text::{clipped, joined, printable};
use crate::model::{Direction, Entity, KEY, Value};
use crate::query::pattern::{self, Pattern};
use crate::query::{Op, Query, Sort};
use crate::tui::paint::{self, DIM};

const MAX_COLUMN_WIDTH: usize = 42;
/// A heading leaves room for the arrow of a sort.
const ARROW_WIDTH: usize = 2;

pub struct ResultColumn {
    pub name: String,
    pub width: usize,
    /// A column of numbers is aligned to the right.
    is_numeric: bool,
    /// The texts that the query searches this column for, in lower case.
    sought: Vec<String>,
    /// The text that the user is searching the rows for, in lower case.
    pub search: Option<String>,
}

/// The key comes first. If the query searches or sorts by anything, the first text is next, since it
/// says what a row is, and then those properties.
pub fn of(report: &Report, query: &Query) -> Vec<ResultColumn> {
    let mut names = report.judged().columns();
    let varying = varying_properties(query);
    if !varying.is_empty() {
        let label = first_text(&names, &report.results);
        names.sort_by_key(|name| {
            let is_label = Some(name) == label.as_ref();
            (!is_label, !varying.contains(&name.as_str()))
        });
    }

    names.insert(0, KEY.to_owned());
    names.into_iter().map(|name| ResultColumn::new(name, query, &report.results)).collect()
}

/// The top-level properties that the query sorts by, or tests by anything but equality.
fn varying_properties(query: &Query) -> Vec<&str> {
    let tests = query.filter.tests().filter(|test| !test.op.is_equality());
    let tested = tests.map(|test| &test.property);
    let sorted = query.order.iter().map(|sort| &sort.property);
    tested.chain(sorted).filter_map(|path| path.split('.').next()).collect()
}

/// The first of the properties that holds a text in the first row.
fn first_text(names: &[String], rows: &[Entity]) -> Option<String> {
    let properties = &rows.first()?.properties;
    for name in names {
        if properties.get(name).is_some_and(|field| field.value.as_text().is_some()) {
            return Some(name.clone());
        }
    }
    None
}

/// The words and the pieces of patterns that the query looks for in a property, to highlight them.
fn sought_in(property: &str, query: &Query) -> Vec<String> {
    let mut sought = Vec::new();
    for test in query.filter.tests().filter(|test| test.property == property) {
        if let Op::Match(phrase) = &test.op {
            sought.extend(phrase.values().filter_map(Value::as_text).flat_map(pattern::words));
        } else if let Some(pattern) = Pattern::of(&test.op) {
            sought.extend(pattern.texts().map(str::to_ascii_lowercase));
        }
    }
    sought
}

/// Whether the rows have a number there, and nothing else but nulls.
fn holds_only_numbers(property: &str, rows: &[Entity]) -> bool {
    let mut has_number = false;
    for field in rows.iter().filter_map(|entity| entity.properties.get(property)) {
        match field.value {
            Value::Int(_) | Value::Double(_) => has_number = true,
            Value::Null => {}
            _ => return false,
        }
    }
    has_number
}

/// A cell's text and style. Null, missing and empty each look different, because Datastore treats
/// them differently.
fn content(entity: &Entity, property: &str) -> (String, Style) {
    if property == KEY {
        return (entity.key.label(), DIM);
    }
    let Some(field) = entity.properties.get(property) else { return ("–".to_owned(), DIM) };

    let marker = DIM.add_modifier(Modifier::ITALIC);
    match &field.value {
        Value::Null => ("null".to_owned(), marker),
        Value::Text(text) if text.is_empty() => ("\"\"".to_owned(), marker),
        key @ Value::Key(_) => (brief(key), Style::new().underlined()),
        Value::List(elements) => {
            let elements = elements.iter().map(|element| brief(&element.value));
            (format!("[{}]", joined(elements, ", ")), Style::new())
        }
        other => (brief(other), Style::new()),
    }
}

/// A time at midnight is shown as its date.
fn brief(value: &Value) -> String {
    match value {
        Value::Timestamp(_) => cell_text(value).replace("T00:00:00Z", ""),
        _ => cell_text(value),
    }
}

fn heading_of(property: &str) -> &str {
    if property == KEY { "key" } else { property }
}

impl ResultColumn {
    fn new(name: String, query: &Query, rows: &[Entity]) -> Self {
        let mut width = paint::width(heading_of(&name)) + ARROW_WIDTH;
        for entity in rows {
            let (text, _) = content(entity, &name);
            width = width.max(paint::width(&clipped(&printable(&text), MAX_COLUMN_WIDTH)));
        }
        Self {
            width: width.min(MAX_COLUMN_WIDTH),
            is_numeric: holds_only_numbers(&name, rows),
            sought: sought_in(&name, query),
            search: None,
            name,
        }
    }

    pub fn content(&self, entity: &Entity) -> (String, Style) {
        content(entity, &self.name)
    }

    /// The name, with an arrow if the rows are sorted by it.
    pub fn heading(&self, order: &[Sort]) -> String {
        let sort = order.iter().find(|sort| sort.property == self.name);
        let arrow = match sort.map(|sort| sort.direction) {
            Some(Direction::Asc) => " ↑",
            Some(Direction::Desc) => " ↓",
            None => "",
        };
        format!("{}{arrow}", heading_of(&self.name))
    }

    /// The text in exactly `width` cells, with `matched` added to the style of what was searched for.
    pub fn spans(
        &self,
        text: &str,
        width: usize,
        style: Style,
        matched: Style,
    ) -> Vec<Span<'static>> {
        let text = self.scrolled_to_match(printable(text).into_owned(), width);
        let text = if self.is_numeric {
            format!("{:>width$}", clipped(&text, width))
        } else {
            paint::fitted(&text, width)
        };

        let mut spans = Vec::new();
        let mut rest = text.as_str();
        while let Some(found) = self.first_match(rest).filter(|found| !found.is_empty()) {
            spans.push(Span::styled(rest[..found.start].to_owned(), style));
            spans.push(Span::styled(rest[found.clone()].to_owned(), style.patch(matched)));
            rest = &rest[found.end..];
        }
        spans.push(Span::styled(rest.to_owned(), style));
        spans
    }

    /// If the first match would be cut off, the text starts a fifth of the width before it.
    fn scrolled_to_match(&self, text: String, width: usize) -> String {
        let Some(found) = self.first_match(&text) else { return text };
        let is_cut_off = paint::width(&text) > width && paint::width(&text[..found.end]) >= width;
        if !is_cut_off {
            return text;
        }

        let before = text[..found.start].char_indices().rev().take(width / 5);
        let start = before.last().map_or(found.start, |(at, _)| at);
        format!("…{}", &text[start..])
    }

    /// Only ASCII is put in lower case, which keeps every byte where it was.
    fn first_match(&self, text: &str) -> Option<Range<usize>> {
        let lower = text.to_ascii_lowercase();
        let matches = self.sought.iter().chain(&self.search).filter_map(|sought| {
            let start = lower.find(sought)?;
            Some(start..start + sought.len())
        });
        matches.min_by_key(|found| found.start)
    }
}
