//! The Filters pane: the query tree as lines to select, change, switch off and remove.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::{Modifier, Style};
use ratatui::text::{Line as Spans, Span};

use super::app::{App, Focus};
use super::compose::Place;
use super::input::Target;
use super::paint::{self, Cursor, DIM, SELECTED};
use crate::explore::Tone;
use crate::model::text::joined;
use crate::query::{self, Filter, Position, Query, Select};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Row {
    Kind,
    Selection,
    /// A conjunct, or one side of it if it is an OR.
    Clause(usize, Option<usize>),
    Disabled(usize),
    Sort(usize),
    Limit,
    Add,
}

/// Replaces or removes a conjunct, or one side of it. Returns what was there.
pub fn splice(
    query: &mut Query,
    at: usize,
    side: Option<usize>,
    new: Option<Filter>,
) -> Option<Filter> {
    let mut parts = query.filter.conjuncts().to_vec();
    let mut sides = if side.is_some() {
        parts.get(at)?.children().to_vec()
    } else {
        vec![parts.get(at)?.clone()]
    };
    let side = Some(side.unwrap_or(0)).filter(|side| *side < sides.len())?;
    let old = sides.splice(side..=side, new).next();
    parts.splice(at..=at, (!sides.is_empty()).then(|| Filter::any(sides)));
    query.filter = Filter::all(parts);
    old
}

impl App {
    pub fn builder_rows(&self) -> Vec<Row> {
        let query = &self.tree;
        let mut rows = vec![Row::Kind];
        rows.extend(
            (query.selection() != "*" || !query.aggregates.is_empty()).then_some(Row::Selection),
        );
        for (at, clause) in query.filter.conjuncts().iter().enumerate() {
            match clause {
                Filter::Or(sides) => {
                    rows.extend((0..sides.len()).map(|side| Row::Clause(at, Some(side))))
                }
                _ => rows.push(Row::Clause(at, None)),
            }
        }
        rows.extend(
            (0..self.disabled.len())
                .map(Row::Disabled)
                .chain((0..query.order.len()).map(Row::Sort)),
        );
        rows.extend((query.limit.terms.len() + query.offset.terms.len() > 0).then_some(Row::Limit));
        rows.push(Row::Add);
        rows
    }

    fn selected_row(&self) -> Row {
        self.builder_rows().get(self.builder_row).copied().unwrap_or(Row::Add)
    }

    fn clause(&self, at: usize, side: Option<usize>) -> &Filter {
        let clause = &self.tree.filter.conjuncts()[at];
        side.map_or(clause, |side| &clause.children()[side])
    }

    pub fn change_row(&mut self) {
        match self.selected_row() {
            Row::Kind => self.choose_kind(),
            Row::Selection => self.choose_selection(),
            Row::Clause(at, side) => {
                match self.clause(at, side).as_test().map(|test| test.property.clone()) {
                    Some(property) => self.choose_operator(Place::Instead(at, side), property),
                    None => self.choose_filter_property(Place::Instead(at, side)),
                }
            }
            Row::Disabled(_) => self.toggle_row(),
            Row::Sort(at) => self
                .edit(|query, _| query.order[at].direction = query.order[at].direction.reversed()),
            Row::Limit => self.set_limit(),
            Row::Add => self.add_filter(),
        }
    }

    pub fn remove_row(&mut self) {
        let row = self.selected_row();
        self.edit(|query, disabled| match row {
            Row::Selection => {
                (query.select, query.distinct_on, query.aggregates) =
                    (Select::Entities, Vec::new(), Vec::new())
            }
            Row::Clause(at, side) => drop(splice(query, at, side, None)),
            Row::Disabled(at) => drop(disabled.remove(at)),
            Row::Sort(at) => drop(query.order.remove(at)),
            Row::Limit => (query.limit, query.offset) = (Position::default(), Position::default()),
            Row::Kind | Row::Add => {}
        });
    }

    /// The selection follows the filter to its new line.
    pub fn toggle_row(&mut self) {
        let moved_to = match self.selected_row() {
            Row::Clause(at, _) => {
                self.edit(|query, disabled| disabled.extend(splice(query, at, None, None)));
                Row::Disabled(self.disabled.len().saturating_sub(1))
            }
            Row::Disabled(at) => {
                self.edit(|query, disabled| {
                    query.filter = Filter::all([query.filter.clone(), disabled.remove(at)])
                });
                Row::Clause(self.tree.filter.conjuncts().len().saturating_sub(1), None)
            }
            _ => return self.say(Tone::Dim, "select a filter first"),
        };
        self.select_row(moved_to);
    }

    pub fn select_row(&mut self, wanted: Row) {
        let is_it = |row: &Row| {
            *row == wanted
                || matches!((row, wanted), (Row::Clause(at, _), Row::Clause(other, None)) if *at == other)
        };
        self.builder_row = self.builder_rows().iter().rposition(is_it).unwrap_or(self.builder_row);
    }

    pub fn add_alternative(&mut self) {
        match (self.selected_row(), self.tree.filter.conjuncts().len().checked_sub(1)) {
            (Row::Clause(at, _), _) | (_, Some(at)) => self.choose_filter_property(Place::Or(at)),
            _ => self.add_filter(),
        }
    }

    /// The line's lead, its text, and where it is in the GQL.
    fn describe_row(&self, row: Row) -> (&'static str, String, Option<query::Span>) {
        let query = &self.tree;
        match row {
            Row::Kind => (
                "kind",
                query.kind_name().unwrap_or("(every kind)").to_owned(),
                query.kind.as_ref().map(|kind| kind.span),
            ),
            Row::Selection if query.aggregates.is_empty() => (
                "select",
                query.selection(),
                query.projection().map(|it| it.span).reduce(query::Span::to),
            ),
            Row::Selection => (
                "select",
                joined(&query.aggregates, ", "),
                query.aggregates.iter().map(|it| it.span).reduce(query::Span::to),
            ),
            Row::Clause(at, side) => {
                let lead = if side > Some(0) {
                    "    or"
                } else if at == 0 {
                    "where"
                } else {
                    "and"
                };
                (lead, self.clause(at, side).to_string(), Some(self.clause(at, side).span()))
            }
            Row::Disabled(at) => ("off", self.disabled[at].to_string(), None),
            Row::Sort(at) => (
                if at == 0 { "sort" } else { "then" },
                query.order[at].to_string(),
                Some(query.order[at].span),
            ),
            Row::Limit => {
                let offset = (!query.offset.terms.is_empty())
                    .then(|| format!(" offset {}", joined(&query.offset.terms, " + ")));
                (
                    "limit",
                    joined(&query.limit.terms, ", ") + &offset.unwrap_or_default(),
                    Some(query.offset.span),
                )
            }
            Row::Add => ("+", "add a filter".to_owned(), None),
        }
    }

    pub fn draw_builder(&mut self, buffer: &mut Buffer, area: Rect) {
        let focused = self.focus == Focus::Filters && self.overlay.is_none();
        let inner = self.theme.pane(buffer, area, paint::title("Filters"), focused);
        self.targets.push((area, Target::Pane(Focus::Filters)));
        let rows = self.builder_rows();
        let mut cursor = Cursor::default();
        cursor.at = self.builder_row;
        let window = cursor.window(rows.len(), inner.height);
        self.builder_row = cursor.at;
        for (offset, at) in window.enumerate() {
            let (lead, text, span) = self.describe_row(rows[at]);
            let faults = self.current.diagnostics.iter().filter(|_| self.current.query.is_some());
            let fault = faults
                .filter(|it| {
                    it.spans.iter().any(|own| span.is_some_and(|span| span.overlaps(*own)))
                })
                .min_by_key(|it| it.rule.severity);
            let (tone, mark) = fault.map_or((Tone::Plain, " "), Tone::of_diagnostic);
            let style = match rows[at] {
                Row::Disabled(_) => DIM.add_modifier(Modifier::CROSSED_OUT),
                Row::Add => DIM,
                _ => self.theme.tone(if tone == Tone::Dim { Tone::Plain } else { tone }),
            };
            let is_selected = focused && at == self.builder_row;
            let styled =
                |text, style| Span::styled(text, if is_selected { Style::new() } else { style });
            let text = paint::fitted(&text, usize::from(inner.width).saturating_sub(9));
            let line = Spans::from(vec![
                styled(format!("{lead:<7}"), DIM),
                styled(text, style),
                styled(format!(" {mark}"), self.theme.tone(tone)),
            ]);
            paint::put(
                buffer,
                paint::row(inner, offset),
                [if is_selected { line.style(SELECTED) } else { line }],
            );
            self.targets.push((paint::row(inner, offset), Target::Filter(at)));
        }
    }
}
