//! The rows, fetched as they are scrolled to, beside a key column that stays put.

mod columns;
mod search;

use ratatui::layout::Rect;
use ratatui::text::{Line as Spans, Span};

use super::tab::Tab;
use crate::engine::Report;
use crate::exec::{Run, Window};
use crate::formats::cell_text;
use crate::model::text::{counted, printable};
use crate::model::{Direction, Entity, KEY, Value};
use crate::present::Tone;
use crate::query::{Cmp, Filter, Op, Sort};
use crate::tui::action::{Action, Picker};
use crate::tui::draft::FilterPlace;
use crate::tui::found_rows::FoundRows;
use crate::tui::jobs::Lane;
use crate::tui::links;
use crate::tui::paint::{self, BOLD, DIM, ListCursor, SELECTED, Theme};
use crate::tui::picker::Item;
use crate::tui::session::{PAGE, Session};
use crate::tui::surface::{ClickTarget, Surface};
use columns::ResultColumn;
pub use search::ask as search;

const GAP: usize = 2;
/// The last column in view is left out if it would be cut to fewer cells than this.
const LEAST_CUT_WIDTH: usize = 5;
const MOST_PAGES_AT_ONCE: u64 = 50;

#[derive(Default)]
pub struct Results {
    /// The first is the key's.
    columns: Vec<ResultColumn>,
    /// The columns that the user has hidden, each with the position that it had. They stay hidden
    /// for as long as the results have them.
    hidden: Vec<(usize, ResultColumn)>,
    /// The rows that a search has found, which are shown in place of the results.
    found: Option<FoundRows>,
    rows: ListCursor,
    selected_column: usize,
    /// The first column that is drawn after the key.
    first_scrolled: usize,
    /// Whether it shows the entities that the residual filter discarded, in place of the results.
    shows_discards: bool,
    /// The row and the column to select once the next run has its rows.
    awaited: Option<(usize, usize)>,
}

/// A column in view, and the cells that it gets.
#[derive(Clone, Copy)]
struct VisibleColumn {
    at: usize,
    width: usize,
}

impl Results {
    /// Lays out the columns for a new report. With `in_use`, the selection stays on its property.
    pub fn start_over(&mut self, report: &Report, in_use: bool) {
        let Some(query) = report.judged().query() else { return };
        let all = columns::of(report, query).into_iter().enumerate();
        let (hidden, shown): (Vec<_>, Vec<_>) = all.partition(|(_, column)| {
            self.hidden.iter().any(|(_, hidden)| hidden.name == column.name)
        });
        let columns: Vec<_> = shown.into_iter().map(|(_, column)| column).collect();
        self.hidden = hidden;
        self.found = None;

        let same_property = match self.columns.get(self.selected_column) {
            Some(selected) if in_use => columns.iter().position(|new| new.name == selected.name),
            _ => None,
        };
        // Column 0 is the key, so the selection starts on the first property if there is one.
        self.selected_column = same_property.unwrap_or(1).min(columns.len() - 1);
        self.columns = columns;
        self.rows = ListCursor::default();
        self.first_scrolled = 1;
        self.shows_discards = false;

        if let Some(cell) = self.awaited.take() {
            self.select(cell, false);
        }
    }

    fn entities<'a>(&'a self, session: &'a Session) -> &'a [Entity] {
        if let Some(found) = &self.found {
            return &found.rows;
        }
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
        let entity = self.entities(session).get(self.rows.at)?;
        let name = self.columns.get(self.selected_column).map(|column| column.name.as_str());
        Some((entity, name.filter(|name| *name != KEY)))
    }

    /// The selected row and column.
    pub fn cell(&self) -> (usize, usize) {
        (self.rows.at, self.selected_column)
    }

    /// With `after_next_run`, the cell is selected again when the next run's rows come.
    pub fn select(&mut self, (row, column): (usize, usize), after_next_run: bool) {
        self.rows.at = row;
        self.selected_column = column.min(self.last_column());
        self.awaited = if after_next_run { Some((row, column)) } else { None };
    }

    fn last_column(&self) -> usize {
        self.columns.len().saturating_sub(1)
    }

    /// Fetches more rows once the selection is within half a page of the last. Each fetch is as long
    /// as all before it, since it walks the index from the start.
    fn fetch_more(&self, session: &Session) -> Action {
        let Some(answered) = session.answered() else { return Action::Nothing };
        let run = &answered.run;
        let after = self.entities(session).len();
        let fetched = after as u64;
        let has_more = run.aggregates.is_empty() && (run.rows > fetched || !run.complete);
        let is_near_the_end = self.rows.at as u64 + PAGE / 2 >= fetched;
        if !has_more || !is_near_the_end || self.shows_discards || self.found.is_some() {
            return Action::Nothing;
        }

        let routed = answered.routed().clone();
        let wanted = fetched.clamp(PAGE, MOST_PAGES_AT_ONCE * PAGE);
        let window = Window { rows: fetched..fetched + wanted, finish: false, ..Window::ALL };
        Action::work(Lane::Page, move |progress| {
            let mut rows = Vec::new();
            routed.run(&window, progress, &mut |entity| {
                rows.push(entity);
                Ok(())
            })?;
            Ok(Action::MoreRows { after, rows })
        })
    }
}

/// The commands that choose which rows and columns are in view.
impl Results {
    pub fn show_found(&mut self, found: FoundRows) -> Action {
        for column in &mut self.columns {
            column.search = Some(found.sought.clone());
        }
        self.found = Some(found);
        self.shows_discards = false;
        self.rows = ListCursor::default();
        Action::Nothing
    }

    /// Shows all the results again, and returns whether a search had narrowed them.
    pub fn forget_found(&mut self) -> bool {
        for column in &mut self.columns {
            column.search = None;
        }
        self.found.take().is_some()
    }

    pub fn hide_column(&mut self) -> Action {
        if self.selected_column == 0 || self.columns.is_empty() {
            return Action::say(Tone::Dim, "the key cannot be hidden");
        }
        let column = self.columns.remove(self.selected_column);
        let note = format!("{} is hidden; | shows it again", column.name);
        self.hidden.push((self.selected_column, column));
        self.selected_column = self.selected_column.min(self.last_column());
        Action::say(Tone::Dim, note)
    }

    pub fn choose_column(&self) -> Action {
        let shown = self.columns.iter().map(|column| (column.name.clone(), ""));
        let hidden = self.hidden.iter().map(|(_, column)| (column.name.clone(), "hidden"));
        let columns: Vec<_> = shown.chain(hidden).collect();
        let items = columns.iter().map(|(name, detail)| Item::new(name, detail)).collect();
        let picker = Picker::list("Go to the column", items, move |_, chosen| {
            let (name, _) = columns[chosen].clone();
            Action::GoToColumn(name)
        });
        picker.into()
    }

    pub fn go_to_column(&mut self, name: &str) -> Action {
        if let Some(listed) = self.hidden.iter().position(|(_, column)| column.name == name) {
            let (position, column) = self.hidden.remove(listed);
            self.columns.insert(position.min(self.columns.len()), column);
        }
        if let Some(position) = self.columns.iter().position(|column| column.name == name) {
            self.selected_column = position;
        }
        Action::Nothing
    }

    /// What is shown in place of the results, if anything is.
    fn banner(&self, run: &Run) -> Option<String> {
        if let Some(FoundRows { sought, rows, matches }) = &self.found {
            let mut banner = format!("{} with \"{}\"", counted(*matches, "row"), printable(sought));
            if rows.len() as u64 != *matches {
                banner += &format!(", of which these are the first {}", rows.len());
            }
            return Some(banner + ". Esc shows them all again.");
        }
        if !self.shows_discards {
            return None;
        }
        let discarded = counted(run.discarded, "entity");
        Some(format!("{discarded} read and then discarded by the residual filter. D goes back."))
    }
}

/// The commands that act on the selected cell.
impl Results {
    pub fn open_cell(&self, session: &Session) -> Action {
        match self.selected_cell(session) {
            Some((entity, column)) => links::open_cell(session, entity, column),
            None => Action::Nothing,
        }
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
        self.forget_found();
        self.shows_discards = !self.shows_discards;
        self.rows = ListCursor::default();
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
        let name = column.unwrap_or(KEY);
        let values = values_to_filter_by(session, entity, name);
        match &values[..] {
            [] if entity.properties.has(name) => Action::say(
                Tone::Warn,
                format!("{name} has no index row here: it is unindexed, or an embedded entity"),
            ),
            [] if cmp == Cmp::Eq => add_filter(session, Filter::test(name, Op::Missing)),
            [] => add_filter(session, Filter::test(name, Op::Missing).negated()),
            [only] => add_filter(session, comparison(session, name, cmp, only)),
            several => {
                let items = several.iter().map(|value| Item::new(&cell_text(value), "")).collect();
                let filters: Vec<Filter> =
                    several.iter().map(|value| comparison(session, name, cmp, value)).collect();
                let title = format!("Which of its {name}?");
                Picker::list(title, items, move |session, at| {
                    add_filter(session, filters[at].clone())
                })
                .into()
            }
        }
    }

    /// Sorts upwards, or turns the sort round if it is by this column already.
    pub fn sort_by_cell(&self, session: &Session) -> Action {
        let Some(column) = self.columns.get(self.selected_column) else { return Action::Nothing };
        let direction = match session.tree().order.first() {
            Some(sort) if sort.property == column.name => sort.direction.reversed(),
            _ => Direction::Asc,
        };
        session.draft.revised(|query| query.order = vec![Sort::new(&column.name, direction)]).into()
    }

    pub fn copy_cell(&self, session: &Session) -> Action {
        let Some((entity, column)) = self.selected_cell(session) else { return Action::Nothing };
        let Some(name) = column else { return Action::copy(entity.key.to_string()) };
        match entity.properties.get(name) {
            Some(field) => Action::copy(cell_text(&field.value)),
            None => Action::Nothing,
        }
    }
}

/// The entity's indexed values. If no entity indexes the property, its unindexed ones are offered,
/// and the verdict then says why that filter finds nothing.
fn values_to_filter_by(session: &Session, entity: &Entity, property: &str) -> Vec<Value> {
    let mut entity = entity.clone();
    if session.stats().properties.get(property).is_some_and(|stats| stats.indexed == 0) {
        entity.properties.index_everything();
    }
    entity.indexed_values(property)
}

fn comparison(session: &Session, property: &str, cmp: Cmp, value: &Value) -> Filter {
    // On a list, != would ask only for some other element.
    if cmp == Cmp::Ne && session.stats().is_list(property) {
        return Filter::compare(property, Cmp::Eq, value.clone()).negated();
    }
    Filter::compare(property, cmp, value.clone())
}

fn add_filter(session: &Session, filter: Filter) -> Action {
    session.draft.with_filter(FilterPlace::End, filter).into()
}

impl Tab for Results {
    fn step(&mut self, session: &Session, down: isize, across: isize) -> Action {
        self.rows.step(down, self.entities(session).len());
        self.selected_column =
            self.selected_column.saturating_add_signed(across).min(self.last_column());
        self.fetch_more(session)
    }

    fn click(&mut self, session: &Session, row: usize, column: usize) -> Action {
        if self.cell() == (row, column) {
            return self.open_cell(session);
        }
        self.rows.at = row;
        self.selected_column = column;
        Action::Nothing
    }

    fn draw(&mut self, session: &Session, mut surface: Surface<'_>) {
        let Some(answered) = session.answered() else {
            return super::say_why_empty(&mut surface, session, &session.why_no_run());
        };
        let area = surface.area;
        let run = &answered.run;
        if !run.aggregates.is_empty() {
            let lines = run.aggregates.iter().map(|(alias, value)| aggregate_line(alias, value));
            return paint::put(surface.buffer, area, lines);
        }

        if let Some(banner) = self.banner(run) {
            paint::put(
                surface.buffer,
                area,
                [Spans::styled(banner, session.theme.tone(Tone::Warn))],
            );
            surface.area = Rect { y: area.y.saturating_add(1), ..area }.intersection(area);
        } else if self.entities(session).is_empty() {
            return paint::put(surface.buffer, area, [Spans::styled(why_no_rows(session), DIM)]);
        }
        self.draw_table(session, &answered.routed().route.query.order, surface);
    }
}

fn aggregate_line(alias: &str, value: &Value) -> Spans<'static> {
    Spans::from(vec![
        Span::styled(format!("{}  ", printable(alias)), DIM),
        Span::styled(cell_text(value), BOLD),
    ])
}

fn why_no_rows(session: &Session) -> &'static str {
    if session.data().kinds().next().is_none() {
        "No rows, since there is no data. The verdict needs none; O opens some."
    } else {
        "No rows. If you expected an entity here, n asks why it is not."
    }
}

/// Drawing the table.
impl Results {
    fn draw_table(&mut self, session: &Session, order: &[Sort], mut surface: Surface<'_>) {
        let theme = session.theme;
        let area = surface.area;
        let visible = self.visible_columns(area.width.into());
        paint::put(surface.buffer, area, [self.headings(&visible, order, theme)]);

        let window = self.rows.window(self.entities(session).len(), area.height.saturating_sub(1));
        let entities = self.entities(session);
        for (offset, row) in window.enumerate() {
            let line = surface.part(paint::row(area, offset + 1), surface.focused);
            self.draw_row(&entities[row], row, &visible, theme, line);
        }

        if visible.last().is_some_and(|last| last.at < self.last_column()) {
            let more = Spans::from(Span::styled("›", theme.key())).right_aligned();
            paint::put(surface.buffer, area, [more]);
        }
    }

    /// The key and the columns that fit beside it, scrolled so that the selected one is whole.
    fn visible_columns(&mut self, width: usize) -> Vec<VisibleColumn> {
        let key_width = self.columns[0].width.min(width / 3);
        // The last cell is kept for the `›` that says there are more columns.
        let mut room = width.saturating_sub(key_width + GAP + 1);
        self.scroll_to_selection(room);

        let mut visible = vec![VisibleColumn { at: 0, width: key_width }];
        for (at, column) in self.columns.iter().enumerate().skip(self.first_scrolled) {
            let width = column.width.min(room);
            if width < column.width.min(LEAST_CUT_WIDTH) {
                break;
            }
            visible.push(VisibleColumn { at, width });
            room = room.saturating_sub(width + GAP);
        }
        visible
    }

    /// Scrolls sideways as little as it takes to show the selected column in the room beside the key.
    fn scroll_to_selection(&mut self, room: usize) {
        // Scroll left if the selection is off that edge. Column 0 is the key, which never scrolls.
        self.first_scrolled = self.first_scrolled.min(self.selected_column).max(1);
        while self.first_scrolled < self.selected_column {
            let up_to_selection = &self.columns[self.first_scrolled..=self.selected_column];
            let with_gaps: usize = up_to_selection.iter().map(|column| column.width + GAP).sum();
            // The last column needs no gap after it.
            if with_gaps - GAP <= room {
                break;
            }
            self.first_scrolled += 1;
        }
    }

    fn headings(&self, visible: &[VisibleColumn], order: &[Sort], theme: Theme) -> Spans<'static> {
        let mut line = Spans::default();
        for &VisibleColumn { at, width } in visible {
            let column = &self.columns[at];
            line.extend(column.spans(&column.heading(order), width, BOLD, BOLD));

            let hides_columns = at == 0 && self.first_scrolled > 1;
            line.push_span(Span::styled(if hides_columns { "‹ " } else { "  " }, theme.key()));
        }
        line
    }

    fn draw_row(
        &self,
        entity: &Entity,
        row: usize,
        visible: &[VisibleColumn],
        theme: Theme,
        surface: Surface<'_>,
    ) {
        let Surface { buffer, area, targets, focused } = surface;
        let is_selected_row = focused && row == self.rows.at;
        let mut line = Spans::default();
        for &VisibleColumn { at, width } in visible {
            let x = area.x.saturating_add(line.width() as u16);
            let place = Rect { x, width: width as u16, ..area }.intersection(area);
            targets.push((place, ClickTarget::Cell(row, at)));

            let column = &self.columns[at];
            let (text, mut style) = column.content(entity);
            if is_selected_row && at == self.selected_column {
                style = SELECTED;
            } else if is_selected_row {
                style = style.not_dim().patch(theme.key());
            }
            line.extend(column.spans(&text, width, style, theme.matched()));
            line.push_span(Span::styled("  ", theme.key()));
        }
        paint::put(buffer, area, [line]);
    }
}
