//! The rows, fetched as they are scrolled to, beside a key column that stays put.

use ratatui::layout::Rect;
use ratatui::style::{Modifier, Style};
use ratatui::text::{Line as Spans, Span};

use super::tab::Tab;
use crate::engine::Report;
use crate::exec::Window;
use crate::formats::cell_text;
use crate::model::text::{clipped, counted, printable};
use crate::model::{Direction, Entity, KEY, Value};
use crate::present::Tone;
use crate::query::pattern::{self, Pattern};
use crate::query::{Cmp, Filter, Op, Sort};
use crate::tui::action::{Action, Picker};
use crate::tui::draft::Place;
use crate::tui::jobs::Lane;
use crate::tui::links;
use crate::tui::paint::{self, BOLD, Cursor, DIM, SELECTED};
use crate::tui::picker::Item;
use crate::tui::session::{PAGE, Session};
use crate::tui::surface::{Surface, Target};

const MAX_COLUMN_WIDTH: usize = 42;
const GAP: usize = 2;

struct Column {
    name: String,
    width: usize,
    is_numeric: bool,
    /// Lower-cased texts that the query searches this column for.
    sought: Vec<String>,
}

#[derive(Default)]
pub struct Results {
    /// The key and the first text, which say what a row is; then what the query searches or sorts by.
    columns: Vec<Column>,
    rows: Cursor,
    column: usize,
    /// The first column drawn after the key.
    first: usize,
    shows_discards: bool,
    /// To select once the next run has its rows.
    awaited: Option<(usize, usize)>,
}

/// Null, missing and empty each look different, because Datastore treats them differently.
fn cell(entity: &Entity, name: &str) -> (String, Style) {
    let marker = DIM.add_modifier(Modifier::ITALIC);
    let plain = |value: &Value| match value {
        Value::Timestamp(_) => cell_text(value).replace("T00:00:00Z", ""),
        _ => cell_text(value),
    };
    match entity.properties.get(name).map(|field| &field.value) {
        _ if name == KEY => (entity.key.label(), DIM),
        None => ("–".to_owned(), DIM),
        Some(Value::Null) => ("null".to_owned(), marker),
        Some(Value::Text(text)) if text.is_empty() => ("\"\"".to_owned(), marker),
        Some(key @ Value::Key(_)) => (plain(key), Style::new().underlined()),
        Some(Value::List(elements)) => (
            format!(
                "[{}]",
                crate::model::text::joined(elements.iter().map(|it| plain(&it.value)), ", ")
            ),
            Style::new(),
        ),
        Some(value) => (plain(value), Style::new()),
    }
}

impl Results {
    /// With `in_use`, the selection stays on its property.
    pub fn start_over(&mut self, report: &Report, in_use: bool) {
        let selected =
            self.columns.get(self.column).filter(|_| in_use).map(|column| column.name.clone());
        let Some(query) = report.judged().query() else { return };
        let mut names = report.judged().columns();
        let is_text = |name: &&String| {
            report
                .results
                .first()
                .and_then(|row| row.properties.get(name))
                .is_some_and(|field| field.value.as_text().is_some())
        };
        let label = names.iter().find(is_text).cloned();
        let varying =
            query.filter.tests().filter(|test| !test.op.is_equality()).map(|test| &test.property);
        let wanted: Vec<_> = varying
            .chain(query.order.iter().map(|sort| &sort.property))
            .filter_map(|path| path.split('.').next())
            .collect();
        names.sort_by_key(|name| {
            (wanted.is_empty() || Some(name) != label.as_ref(), !wanted.contains(&name.as_str()))
        });
        let column = |name: String| {
            let tests = query.filter.tests().filter(|test| test.property == name);
            let sought = tests.flat_map(|test| match (&test.op, Pattern::of(&test.op)) {
                (Op::Match(text), _) => {
                    text.values().filter_map(Value::as_text).flat_map(pattern::words).collect()
                }
                (_, like) => like
                    .iter()
                    .flat_map(Pattern::texts)
                    .map(str::to_ascii_lowercase)
                    .collect::<Vec<_>>(),
            });
            let widest = report
                .results
                .iter()
                .map(|entity| {
                    paint::width(&clipped(&printable(&cell(entity, &name).0), MAX_COLUMN_WIDTH))
                })
                .max();
            let mut values = report
                .results
                .iter()
                .filter_map(|entity| entity.properties.get(&name))
                .filter(|field| field.value != Value::Null)
                .peekable();
            Column {
                width: widest
                    .unwrap_or(0)
                    .max(paint::width(heading(&name)) + 2)
                    .min(MAX_COLUMN_WIDTH),
                is_numeric: values.peek().is_some()
                    && values.all(|field| matches!(field.value, Value::Int(_) | Value::Double(_))),
                sought: sought.collect(),
                name,
            }
        };
        self.columns = [KEY.to_owned()].into_iter().chain(names).map(column).collect();
        self.column = self
            .columns
            .iter()
            .position(|column| Some(&column.name) == selected.as_ref())
            .unwrap_or(1)
            .min(self.columns.len() - 1);
        (self.rows, self.first, self.shows_discards) = (Cursor::default(), 1, false);
        if let Some(cell) = self.awaited.take() {
            self.select(cell, false);
        }
    }

    /// The columns that fit, with their widths, scrolled so that the selected one is whole.
    fn visible(&mut self, width: usize) -> Vec<(usize, usize)> {
        let key = self.columns[0].width.min(width / 3);
        let room = width.saturating_sub(key + GAP + 1);
        self.first = self.first.min(self.column).max(1);
        while self.first < self.column
            && self.columns[self.first..=self.column].iter().map(|it| it.width + GAP).sum::<usize>()
                > room + GAP
        {
            self.first += 1;
        }
        let mut left = room;
        let fitting = (self.first..self.columns.len()).map_while(|at| {
            let width = self.columns[at].width.min(left);
            left = left.saturating_sub(width + GAP);
            if width >= self.columns[at].width.min(5) { Some((at, width)) } else { None }
        });
        [(0, key)].into_iter().chain(fitting).collect()
    }
}

fn heading(name: &str) -> &str {
    if name == KEY { "key" } else { name }
}

/// The text fitted to its column, starting late enough to show the first match, with matches marked.
fn marked(
    text: &str,
    column: &Column,
    width: usize,
    style: Style,
    matched: Style,
) -> Vec<Span<'static>> {
    let find = |text: &str| {
        let lower = text.to_ascii_lowercase();
        column
            .sought
            .iter()
            .filter_map(|sought| lower.find(sought).map(|at| at..at + sought.len()))
            .min_by_key(|found| found.start)
    };
    let mut text = printable(text).into_owned();
    if let Some(found) = find(&text)
        .filter(|found| paint::width(&text[..found.end]) >= width && paint::width(&text) > width)
    {
        let lead = text[..found.start]
            .char_indices()
            .rev()
            .take(width / 5)
            .last()
            .map_or(found.start, |(at, _)| at);
        text = format!("…{}", &text[lead..]);
    }
    let text = if column.is_numeric {
        format!("{:>width$}", clipped(&text, width))
    } else {
        paint::fitted(&text, width)
    };
    let (mut spans, mut rest) = (Vec::new(), text.as_str());
    while let Some(found) = find(rest).filter(|found| !found.is_empty()) {
        spans.extend([
            Span::styled(rest[..found.start].to_owned(), style),
            Span::styled(rest[found.clone()].to_owned(), style.patch(matched)),
        ]);
        rest = &rest[found.end..];
    }
    spans.push(Span::styled(rest.to_owned(), style));
    spans
}

impl Results {
    fn entities<'a>(&self, session: &'a Session) -> &'a [Entity] {
        match (session.answered(), &session.shown) {
            (Some(answered), _) if self.shows_discards => &answered.run.discards,
            (_, Some(report)) => &report.results,
            (_, None) => &[],
        }
    }

    /// The entity, and the property unless the cell is its key.
    pub fn selected_cell<'a>(
        &'a self,
        session: &'a Session,
    ) -> Option<(&'a Entity, Option<&'a str>)> {
        let column = self.columns.get(self.column).map(|column| &*column.name);
        Some((self.entities(session).get(self.rows.at)?, column.filter(|name| *name != KEY)))
    }

    /// Each page is as long as all before it, since fetching one walks the index from the start.
    fn fetch_more(&self, session: &Session) -> Action {
        let Some(answered) = session.answered() else { return Action::Nothing };
        let (after, run) = (self.entities(session).len(), &answered.run);
        let have = after as u64;
        let has_more = run.aggregates.is_empty() && (run.rows > have || !run.complete);
        if !has_more || self.shows_discards || self.rows.at as u64 + PAGE / 2 < have {
            return Action::Nothing;
        }
        let routed = answered.routed().clone();
        let window =
            Window { rows: have..have + have.clamp(PAGE, 50 * PAGE), finish: false, ..Window::ALL };
        Action::work(Lane::Page, move |progress| {
            let mut rows = Vec::new();
            routed.run(&window, progress, &mut |entity| {
                rows.push(entity);
                Ok(())
            })?;
            Ok(Action::MoreRows { after, rows })
        })
    }

    pub fn cell(&self) -> (usize, usize) {
        (self.rows.at, self.column)
    }

    pub fn select(&mut self, (row, column): (usize, usize), after_next_run: bool) {
        (self.rows.at, self.column) = (row, column.min(self.columns.len().saturating_sub(1)));
        self.awaited = after_next_run.then_some((row, column));
    }

    pub fn open_cell(&self, session: &Session) -> Action {
        self.selected_cell(session)
            .map_or(Action::Nothing, |(entity, column)| links::open_cell(session, entity, column))
    }

    pub fn count_by_cell(&self, session: &Session) -> Action {
        match self.selected_cell(session) {
            Some((_, Some(name))) if session.stats().properties.contains_key(name) => {
                Action::Facet(name.to_owned())
            }
            _ => super::schema::choose_facet(session),
        }
    }

    pub fn toggle_discards(&mut self) -> Action {
        (self.shows_discards, self.rows) = (!self.shows_discards, Cursor::default());
        Action::Nothing
    }

    pub fn filter_by_cell(&self, session: &Session) -> Action {
        self.filter_by(session, Cmp::Eq)
    }

    pub fn exclude_cell(&self, session: &Session) -> Action {
        self.filter_by(session, Cmp::Ne)
    }

    fn filter_by(&self, session: &Session, cmp: Cmp) -> Action {
        let Some((entity, column)) = self.selected_cell(session) else { return Action::Nothing };
        let name = column.unwrap_or(KEY).to_owned();
        let mut seen = entity.clone();
        if session.stats().properties.get(&name).is_some_and(|it| it.indexed == 0) {
            seen.properties.index_everything();
        }
        let (values, is_list) = (seen.indexed_values(&name), session.stats().is_list(&name));
        // On a list, != would ask only for some other element.
        let filter_for = |value: &Value| match cmp {
            Cmp::Ne if is_list => Filter::compare(&name, Cmp::Eq, value.clone()).negated(),
            _ => Filter::compare(&name, cmp, value.clone()),
        };
        let add = |session: &Session, filter| session.draft.with_filter(Place::End, filter).into();
        match &values[..] {
            [] if entity.properties.has(&name) => Action::say(
                Tone::Warn,
                format!("{name} has no index row here: it is unindexed, or an embedded entity"),
            ),
            [] if cmp == Cmp::Eq => add(session, Filter::test(&name, Op::Missing)),
            [] => add(session, Filter::test(&name, Op::Missing).negated()),
            [only] => add(session, filter_for(only)),
            several => {
                let items = several.iter().map(|value| Item::new(&cell_text(value), "")).collect();
                let filters: Vec<_> = several.iter().map(filter_for).collect();
                Picker::list(format!("Which of its {name}?"), items, move |session, at| {
                    add(session, filters[at].clone())
                })
                .into()
            }
        }
    }

    pub fn sort_by_cell(&self, session: &Session) -> Action {
        let Some(Column { name, .. }) = self.columns.get(self.column) else {
            return Action::Nothing;
        };
        let direction = match session.tree().order.first() {
            Some(sort) if sort.property == *name => sort.direction.reversed(),
            _ => Direction::Asc,
        };
        session.draft.revised(|query| query.order = vec![Sort::new(name, direction)]).into()
    }

    pub fn copy_cell(&self, session: &Session) -> Action {
        let text = match self.selected_cell(session) {
            Some((entity, Some(name))) => {
                entity.properties.get(name).map(|field| cell_text(&field.value))
            }
            Some((entity, None)) => Some(entity.key.to_string()),
            None => None,
        };
        text.map_or(Action::Nothing, Action::copy)
    }
}

impl Tab for Results {
    fn step(&mut self, session: &Session, down: isize, across: isize) -> Action {
        self.rows.step(down, self.entities(session).len());
        self.column =
            self.column.saturating_add_signed(across).min(self.columns.len().saturating_sub(1));
        self.fetch_more(session)
    }

    fn click(&mut self, session: &Session, row: usize, column: usize) -> Action {
        if self.cell() == (row, column) {
            return self.open_cell(session);
        }
        (self.rows.at, self.column) = (row, column);
        Action::Nothing
    }

    fn draw(&mut self, session: &Session, mut surface: Surface<'_>) {
        let (theme, Some(answered)) = (session.theme, session.answered()) else {
            return super::say_why_empty(&mut surface, session, &session.why_no_run());
        };
        let Surface { buffer, mut area, targets, focused } = surface;
        let run = &answered.run;
        if !run.aggregates.is_empty() {
            let line = |(alias, value): &(String, Value)| {
                Spans::from(vec![
                    Span::styled(format!("{}  ", printable(alias)), DIM),
                    Span::styled(cell_text(value), BOLD),
                ])
            };
            return paint::put(buffer, area, run.aggregates.iter().map(line));
        }
        if self.shows_discards {
            let banner = format!(
                "{} read and then discarded by the residual filter. D goes back.",
                counted(run.discarded, "entity")
            );
            paint::put(buffer, area, [Spans::styled(banner, theme.tone(Tone::Warn))]);
            area = Rect { y: area.y.saturating_add(1), ..area }.intersection(area);
        }
        let len = self.entities(session).len();
        if len == 0 && !self.shows_discards {
            return paint::put(
                buffer,
                area,
                [Spans::styled(
                    if session.workspace.snapshot().kinds().next().is_none() {
                        "No rows, since there is no data. The verdict needs none; O opens some."
                    } else {
                        "No rows. If you expected an entity here, n asks why it is not."
                    },
                    DIM,
                )],
            );
        }
        let (visible, window) =
            (self.visible(area.width.into()), self.rows.window(len, area.height.saturating_sub(1)));
        for (offset, row) in [None].into_iter().chain(window.map(Some)).enumerate() {
            let (place, mut line) = (paint::row(area, offset), Spans::default());
            for (at, width) in visible.iter().copied() {
                let column = &self.columns[at];
                let x = place.x.saturating_add(line.width() as u16);
                targets.extend(row.map(|row| {
                    (
                        Rect { x, width: width as u16, ..place }.intersection(place),
                        Target::Cell(row, at),
                    )
                }));
                let (text, style) = row.map_or_else(
                    || (sorted_heading(&answered.routed().route.query.order, &column.name), BOLD),
                    |row| cell(&self.entities(session)[row], &column.name),
                );
                let style = match (focused && row == Some(self.rows.at), at == self.column) {
                    (true, true) => SELECTED,
                    (true, false) => style.not_dim().patch(theme.key()),
                    _ => style,
                };
                line.extend(marked(
                    &text,
                    column,
                    width,
                    style,
                    if row.is_some() { theme.matched() } else { style },
                ));
                line.push_span(Span::styled(
                    if at == 0 && self.first > 1 && row.is_none() { "‹ " } else { "  " },
                    theme.key(),
                ));
            }
            paint::put(buffer, place, [line]);
        }
        if visible.last().is_some_and(|(at, _)| at + 1 < self.columns.len()) {
            paint::put(buffer, area, [Spans::from(Span::styled("›", theme.key())).right_aligned()]);
        }
    }
}

fn sorted_heading(order: &[Sort], name: &str) -> String {
    let arrow = match order.iter().find(|sort| sort.property == name).map(|sort| sort.direction) {
        Some(Direction::Asc) => " ↑",
        Some(Direction::Desc) => " ↓",
        None => "",
    };
    format!("{}{arrow}", heading(name))
}
