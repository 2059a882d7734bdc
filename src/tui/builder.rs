//! The Filters pane: the query tree as lines to select, change, switch off and remove.

use ratatui::style::{Modifier, Style};
use ratatui::text::{Line as Spans, Span};

use super::action::Action;
use super::draft::{Draft, Place, Revision, Row, splice};
use super::paint::{self, Cursor, DIM, SELECTED};
use super::session::Session;
use super::surface::{Focus, Surface, Target};
use super::{clauses, compose, page};
use crate::model::text::joined;
use crate::present::Tone;
use crate::query::{self, Filter, Keyword, Paging, Select};

#[derive(Default)]
pub struct Builder {
    cursor: Cursor,
}

pub fn rows(draft: &Draft) -> Vec<Row> {
    let (query, mut rows) = (draft.tree(), vec![Row::Kind]);
    if query.selection() != "*" || !query.aggregates.is_empty() {
        rows.push(Row::Selection);
    }
    for (at, clause) in query.filter.conjuncts().iter().enumerate() {
        match clause {
            Filter::Or(sides) => {
                rows.extend((0..sides.len()).map(|side| Row::Clause(at, Some(side))))
            }
            _ => rows.push(Row::Clause(at, None)),
        }
    }
    rows.extend((0..draft.disabled().len()).map(Row::Disabled));
    rows.extend((0..query.order.len()).map(Row::Sort));
    rows.extend((0..draft.form().other_orders.len()).map(Row::OtherOrder));
    if !query.paging.is_empty() {
        rows.push(Row::Limit);
    }
    rows.push(Row::Add);
    rows
}

fn clause(draft: &Draft, at: usize, side: Option<usize>) -> &Filter {
    let clause = &draft.tree().filter.conjuncts()[at];
    side.map_or(clause, |side| &clause.children()[side])
}

impl Builder {
    fn selected(&self, draft: &Draft) -> Row {
        rows(draft).get(self.cursor.at).copied().unwrap_or(Row::Add)
    }

    pub fn is_on_kind(&self) -> bool {
        self.cursor.at == 0
    }

    pub fn step(&mut self, session: &Session, by: isize) {
        self.cursor.step(by, rows(&session.draft).len());
    }

    pub fn click(&mut self, session: &Session, row: usize) -> Action {
        if std::mem::replace(&mut self.cursor.at, row) == row {
            self.change(session)
        } else {
            Action::Nothing
        }
    }

    /// A whole conjunct is selected by its last side.
    pub fn select(&mut self, draft: &Draft, wanted: Row) {
        let is_it = |row: &Row| match (*row, wanted) {
            (Row::Clause(at, _), Row::Clause(other, None)) => at == other,
            _ => *row == wanted,
        };
        self.cursor.at = rows(draft).iter().rposition(is_it).unwrap_or(self.cursor.at);
    }

    pub fn change(&self, session: &Session) -> Action {
        let draft = &session.draft;
        match self.selected(draft) {
            Row::Kind => clauses::choose_kind(session),
            Row::Selection => clauses::choose_selection(session),
            Row::Clause(at, side) => match clause(draft, at, side).as_test() {
                Some(test) => compose::change(session, Place::Instead(at, side), test),
                None => compose::choose_filter(session, Place::Instead(at, side)),
            },
            Row::Disabled(_) => self.toggle(session),
            Row::Sort(at) => draft
                .revised(|it| it.order[at].direction = it.order[at].direction.reversed())
                .into(),
            Row::OtherOrder(at) => {
                let mut revision = draft.revised(|_| {});
                std::mem::swap(&mut revision.query.order, &mut revision.form.other_orders[at]);
                revision.into()
            }
            Row::Limit => clauses::set_limit(session),
            Row::Add => compose::choose_filter(session, Place::End),
        }
    }

    pub fn remove(&self, session: &Session) -> Action {
        let mut revision = session.draft.revised(|_| {});
        let Revision { query, form, disabled, .. } = &mut revision;
        match self.selected(&session.draft) {
            Row::Selection => {
                (query.select, query.distinct_on, query.aggregates) =
                    (Select::Entities, Vec::new(), Vec::new())
            }
            Row::Clause(at, side) => drop(splice(query, at, side, None)),
            Row::Disabled(at) => drop(disabled.remove(at)),
            Row::Sort(_) if query.order.len() == 1 && !form.other_orders.is_empty() => {
                query.order = form.other_orders.remove(0)
            }
            Row::Sort(at) => drop(query.order.remove(at)),
            Row::OtherOrder(at) => drop(form.other_orders.remove(at)),
            Row::Limit => query.paging = Paging::default(),
            Row::Kind | Row::Add => return Action::Nothing,
        }
        revision.into()
    }

    /// The selection follows the filter to its new line.
    pub fn toggle(&self, session: &Session) -> Action {
        let draft = &session.draft;
        let mut revision;
        match self.selected(draft) {
            Row::Clause(at, _) => {
                revision = draft.revised(|_| {});
                revision.select = Some(Row::Disabled(revision.disabled.len()));
                revision.disabled.extend(splice(&mut revision.query, at, None, None));
            }
            Row::Disabled(at) => {
                revision = draft.with_filter(Place::End, draft.disabled()[at].clone());
                revision.disabled.remove(at);
            }
            _ => return Action::say(Tone::Dim, "select a filter first"),
        }
        revision.into()
    }

    pub fn toggle_optional(&self, session: &Session) -> Action {
        let mut revision = session.draft.revised(|_| {});
        let Revision { query, form, .. } = &mut revision;
        match self.selected(&session.draft) {
            Row::Clause(at, _) => form.toggle(&query.filter.conjuncts()[at], &query.filter),
            Row::Sort(at) if query.order.len() > 1 => {
                form.other_orders.push(vec![query.order.remove(at)])
            }
            Row::Sort(_) => {
                return Action::say(
                    Tone::Dim,
                    "add a second sort with S, and then [ offers it as another order",
                );
            }
            Row::OtherOrder(at) => query.order.extend(form.other_orders.remove(at)),
            _ => return Action::say(Tone::Dim, "select a filter or a sort first"),
        }
        revision.into()
    }

    pub fn make_parameter(&self, session: &Session) -> Action {
        let made = match self.selected(&session.draft) {
            Row::Clause(at, side) => {
                let test = clause(&session.draft, at, side).as_test();
                test.and_then(|test| page::make_parameter(session, Place::Instead(at, side), test))
            }
            _ => None,
        };
        made.unwrap_or(Action::say(Tone::Dim, "select a filter that has a value first"))
    }

    pub fn add_alternative(&self, session: &Session) -> Action {
        let last = session.tree().filter.conjuncts().len().checked_sub(1);
        match (self.selected(&session.draft), last) {
            (Row::Clause(at, _), _) | (_, Some(at)) => {
                compose::choose_filter(session, Place::Or(at))
            }
            _ => compose::choose_filter(session, Place::End),
        }
    }

    pub fn draw(&mut self, session: &Session, surface: Surface<'_>) {
        let Surface { buffer, area, targets, focused } = surface;
        let (judged, rows) = (session.judged(), rows(&session.draft));
        let inner = session.theme.pane(buffer, area, paint::title("Filters"), focused);
        targets.push((area, Target::Pane(Focus::Filters)));
        let window = self.cursor.window(rows.len(), inner.height);
        let hidden = [("↑", window.start), ("↓", rows.len() - window.end)]
            .map(|(way, count)| (way, count, format!("{count} more")));
        let marks: Vec<_> = hidden
            .iter()
            .filter(|(_, count, _)| *count > 0)
            .map(|(way, _, text)| (*way, text.as_str()))
            .collect();
        session.theme.put_keys(buffer, area, &marks);
        for (offset, at) in window.enumerate() {
            let (lead, text, span) = describe_row(&session.draft, rows[at]);
            let faults = judged.diagnostics.iter().filter(|_| judged.query().is_some());
            let fault = faults
                .filter(|it| {
                    it.spans.iter().any(|own| span.is_some_and(|span| span.overlaps(*own)))
                })
                .min_by_key(|it| it.rule.severity);
            let (tone, mark) = match fault {
                None => (Tone::Plain, " "),
                Some(fault) if fault.is_error() && session.rescue().is_some() => (Tone::Plain, "→"),
                Some(fault) => Tone::of_diagnostic(fault),
            };
            let style = match rows[at] {
                Row::Disabled(_) => DIM.add_modifier(Modifier::CROSSED_OUT),
                Row::Add => DIM,
                _ => session.theme.tone(if tone == Tone::Dim { Tone::Plain } else { tone }),
            };
            let is_selected = focused && at == self.cursor.at;
            let styled =
                |text, style| Span::styled(text, if is_selected { Style::new() } else { style });
            let text = paint::fitted(&text, usize::from(inner.width).saturating_sub(9));
            let line = Spans::from(vec![
                styled(format!("{lead:<7}"), DIM),
                styled(text, style),
                styled(format!(" {mark}"), session.theme.tone(tone)),
            ]);
            paint::put(
                buffer,
                paint::row(inner, offset),
                [if is_selected { line.style(SELECTED) } else { line }],
            );
            targets.push((paint::row(inner, offset), Target::Filter(at)));
        }
    }
}

/// The line's lead, its text, and where it is in the GQL.
fn describe_row(draft: &Draft, row: Row) -> (&'static str, String, Option<query::Span>) {
    let query = draft.tree();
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
            } else if draft.form().is_optional(clause(draft, at, None)) {
                "maybe"
            } else if at == 0 {
                "where"
            } else {
                "and"
            };
            (lead, clause(draft, at, side).to_string(), Some(clause(draft, at, side).span()))
        }
        Row::Disabled(at) => ("off", draft.disabled()[at].to_string(), None),
        Row::Sort(at) => (
            if at == 0 { "sort" } else { "then" },
            query.order[at].to_string(),
            Some(query.order[at].span),
        ),
        Row::OtherOrder(at) => ("    or", joined(&draft.form().other_orders[at], ", "), None),
        Row::Limit => {
            let mut text = query.paging.terms(Keyword::Limit).join(", ");
            let offset = query.paging.terms(Keyword::Offset);
            if !offset.is_empty() {
                text += &format!(" offset {}", offset.join(" + "));
            }
            ("limit", text, Some(query.paging.offset_span))
        }
        Row::Add => ("+", "add a filter".to_owned(), None),
    }
}
