//! The rows, fetched as they are scrolled to, beside a key column that stays put.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::{Modifier, Style};
use ratatui::text::{Line as Spans, Span};

use crate::exec::Window;
use crate::explore::{Report, Tone, key_label};
use crate::formats::cell_text;
use crate::model::text::{clipped, counted, printable};
use crate::model::{Direction, Entity, KEY, Value};
use crate::query::pattern::{self, Pattern};
use crate::query::{Cmp, Filter, Op, Sort};
use crate::tui::app::{App, Focus, PAGE};
use crate::tui::compose::Place;
use crate::tui::input::Target;
use crate::tui::jobs::Lane;
use crate::tui::paint::{self, BOLD, Cursor, DIM, SELECTED};
use crate::tui::picker::{Item, Picker};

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
pub struct State {
    /// The key and the first text, which say what a row is; then what the query searches or sorts by.
    columns: Vec<Column>,
    rows: Cursor,
    column: usize,
    /// The first column drawn after the key.
    first: usize,
    shows_discards: bool,
}

/// Null, missing and empty each look different, because Datastore treats them differently.
fn cell(entity: &Entity, name: &str) -> (String, Style) {
    let marker = DIM.add_modifier(Modifier::ITALIC);
    let plain = |value: &Value| match value {
        Value::Timestamp(_) => cell_text(value).replace("T00:00:00Z", ""),
        _ => cell_text(value),
    };
    match entity.properties.get(name).map(|field| &field.value) {
        _ if name == KEY => (key_label(&entity.key), DIM),
        None => ("–".to_owned(), DIM),
        Some(Value::Null) => ("null".to_owned(), marker),
        Some(Value::Text(text)) if text.is_empty() => ("\"\"".to_owned(), marker),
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

impl State {
    /// With `in_use`, the selection stays on its property.
    pub fn start_over(&mut self, report: &Report, in_use: bool) {
        let selected =
            self.columns.get(self.column).filter(|_| in_use).map(|column| column.name.clone());
        let Some(query) = &report.query else { return };
        let mut names = report.columns();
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
            (width >= self.columns[at].width.min(5)).then_some((at, width))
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

impl App {
    fn rows(&self) -> &[Entity] {
        match &self.shown {
            Some(Report { run: Some(run), .. }) if self.views.results.shows_discards => {
                &run.discards
            }
            shown => shown.as_ref().map_or(&[], |report| &report.results),
        }
    }

    /// The entity, and the property unless the cell is its key.
    pub fn selected_cell(&self) -> Option<(&Entity, Option<&str>)> {
        let state = &self.views.results;
        Some((
            self.rows().get(state.rows.at)?,
            state.columns.get(state.column).map(|column| &*column.name).filter(|name| *name != KEY),
        ))
    }

    pub fn step_in_results(&mut self, down: isize, across: isize) {
        let len = self.rows().len();
        let state = &mut self.views.results;
        state.rows.step(down, len);
        state.column =
            state.column.saturating_add_signed(across).min(state.columns.len().saturating_sub(1));
        self.fetch_more();
    }

    pub fn click_in_results(&mut self, row: usize, column: usize) {
        let state = &mut self.views.results;
        if (state.rows.at, state.column) == (row, column) {
            return self.inspect();
        }
        (state.rows.at, state.column) = (row, column);
    }

    /// Each page is as long as all before it, since fetching one walks the index from the start.
    fn fetch_more(&mut self) {
        let Some(report) = self.shown.as_mut().filter(|_| !self.jobs.is_running(Lane::Page)) else {
            return;
        };
        let (have, state) = (report.results.len() as u64, &self.views.results);
        let has_more = report
            .run
            .as_ref()
            .is_some_and(|run| run.aggregates.is_empty() && (run.rows > have || !run.complete));
        if !has_more || state.shows_discards || state.rows.at as u64 + PAGE / 2 < have {
            return;
        }
        let rows = std::mem::take(&mut report.results);
        let mut next = report.clone();
        report.results = rows;
        self.jobs.start(Lane::Page, move |job| {
            next.execute(
                &Window {
                    rows: have..have + have.clamp(PAGE, 50 * PAGE),
                    finish: false,
                    trace: false,
                },
                &job.progress,
            )?;
            job.send(move |app| {
                app.shown
                    .iter_mut()
                    .filter(|shown| shown.results.len() as u64 == have)
                    .for_each(|shown| shown.results.append(&mut next.results))
            });
            Ok(())
        });
    }

    pub fn toggle_discards(&mut self) {
        let state = &mut self.views.results;
        (state.shows_discards, state.rows) = (!state.shows_discards, Cursor::default());
    }

    pub fn filter_by_cell(&mut self, wanted: bool) {
        let Some((entity, column)) = self.selected_cell() else { return };
        let name = column.unwrap_or(KEY).to_owned();
        let filter = {
            let name = name.clone();
            move |value: &Value, in_list: bool| match (wanted, in_list) {
                (false, true) => Filter::compare(&name, Cmp::Eq, value.clone()).negated(),
                _ => Filter::compare(&name, if wanted { Cmp::Eq } else { Cmp::Ne }, value.clone()),
            }
        };
        let values = entity.indexed_values(&name);
        match &values[..] {
            [] if entity.properties.has(&name) => self.say(
                Tone::Warn,
                format!("{name} has no index row here: it is unindexed, or an embedded entity"),
            ),
            [] if wanted => self.put_filter(Place::End, Filter::test(&name, Op::Missing)),
            [] => self.put_filter(Place::End, Filter::test(&name, Op::Missing).negated()),
            [only] => self.put_filter(Place::End, filter(only, self.stats().is_list(&name))),
            several => {
                let items = several.iter().map(|value| Item::new(&cell_text(value), "")).collect();
                self.pick(Picker::list(format!("Which of its {name}?"), items, move |app, at| {
                    app.put_filter(Place::End, filter(&values[at], true))
                }));
            }
        }
    }

    pub fn sort_by_cell(&mut self) {
        let Some(name) = self
            .views
            .results
            .columns
            .get(self.views.results.column)
            .map(|column| column.name.clone())
        else {
            return;
        };
        self.edit(|query, _| {
            let current = query.order.first().filter(|sort| sort.property == name);
            query.order = vec![Sort::new(
                &name,
                current.map_or(Direction::Asc, |sort| sort.direction.reversed()),
            )];
        });
    }

    pub fn copy_cell(&mut self) {
        let text = self.selected_cell().and_then(|(entity, column)| match column {
            Some(name) => entity.properties.get(name).map(|field| cell_text(&field.value)),
            None => Some(entity.key.to_string()),
        });
        text.into_iter().for_each(|text| self.copy(text));
    }

    pub fn draw_results(&mut self, buffer: &mut Buffer, mut area: Rect) {
        let theme = self.theme;
        let Some(run) = self.shown.as_ref().and_then(|report| report.run.as_ref()) else { return };
        if !run.aggregates.is_empty() {
            let line = |(alias, value): &(String, Value)| {
                Spans::from(vec![
                    Span::styled(format!("{}  ", printable(alias)), DIM),
                    Span::styled(cell_text(value), BOLD),
                ])
            };
            return paint::put(buffer, area, run.aggregates.iter().map(line));
        }
        if self.views.results.shows_discards {
            let banner = format!(
                "{} read and then discarded by the residual filter. D goes back.",
                counted(run.discarded, "entity")
            );
            paint::put(buffer, area, [Spans::styled(banner, theme.tone(Tone::Warn))]);
            area = Rect { y: area.y.saturating_add(1), ..area }.intersection(area);
        }
        let len = self.rows().len();
        if len == 0 && !self.views.results.shows_discards {
            return paint::put(
                buffer,
                area,
                [Spans::styled(
                    "No rows. If you expected an entity here, n asks why it is not.",
                    DIM,
                )],
            );
        }
        let state = &mut self.views.results;
        let (visible, window) = (
            state.visible(area.width.into()),
            state.rows.window(len, area.height.saturating_sub(1)),
        );
        let (state, focused) = (&self.views.results, self.focus == Focus::View);
        let mut targets = Vec::new();
        for (offset, row) in [None].into_iter().chain(window.map(Some)).enumerate() {
            let (place, mut line) = (paint::row(area, offset), Spans::default());
            for (at, width) in visible.iter().copied() {
                let column = &state.columns[at];
                let x = place.x.saturating_add(line.width() as u16);
                targets.extend(row.map(|row| {
                    (
                        Rect { x, width: width as u16, ..place }.intersection(place),
                        Target::Cell(row, at),
                    )
                }));
                let (text, style) = row.map_or_else(
                    || (self.sorted_heading(&column.name), BOLD),
                    |row| cell(&self.rows()[row], &column.name),
                );
                let style = match (focused && row == Some(state.rows.at), at == state.column) {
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
                    if at == 0 && state.first > 1 && row.is_none() { "‹ " } else { "  " },
                    theme.key(),
                ));
            }
            paint::put(buffer, place, [line]);
        }
        if visible.last().is_some_and(|(at, _)| at + 1 < state.columns.len()) {
            paint::put(buffer, area, [Spans::from(Span::styled("›", theme.key())).right_aligned()]);
        }
        self.targets.extend(targets);
    }

    fn sorted_heading(&self, name: &str) -> String {
        let sort = self
            .shown
            .iter()
            .flat_map(|report| &report.query)
            .flat_map(|query| &query.order)
            .find(|sort| sort.property == name);
        format!(
            "{}{}",
            heading(name),
            sort.map_or("", |sort| if sort.direction == Direction::Asc { " ↑" } else { " ↓" })
        )
    }
}
