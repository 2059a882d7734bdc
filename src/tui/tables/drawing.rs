//! Where each part of the application's screen goes.
//!
//! ```text
//! ✗ 1 will fail   9 indexes unused              The verdict, and under it the trial, if there is one.
//! ┏ queries ━ indexes ━ kinds ━━━━ / search ┓
//! ┗━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━┛
//! ╭ its code ───────╮╭ what is said of it ──╮   On a narrow screen these are one pane.
//! ╰─────────────────╯╰──────────────────────╯
//! ```

use ratatui::layout::Constraint::{Fill, Length, Percentage};
use ratatui::layout::{Layout, Margin, Position, Rect};
use ratatui::style::Style;
use ratatui::text::{Line as Spans, Span};

use super::Tables;
use crate::model::Direction;
use crate::model::text::{clipped, printable};
use crate::present::overview::{ListedRow, RowDetail, RowSubject, Topic};
use crate::present::{Alignment, COLUMN_GAP, Line, Section, Tone, traffic};
use crate::tui::paint::{self, BOLD, DIM, SELECTED, Theme};
use crate::tui::session::Session;
use crate::tui::surface::{ClickTarget, Surface};
use crate::tui::views::{say_why_empty, sections};

/// From this width the code has a pane of its own.
const ROOMY_WIDTH: u16 = 100;
/// The table's frame takes two lines, and its heading one.
const TABLE_CHROME: u16 = 3;
/// The table keeps room for this many rows, so that its pane does not jump while one is searched for.
const LEAST_ROWS: usize = 10;
const MOST_DETAIL: u16 = 17;
const PHRASE_GAP: &str = "   ";

impl Tables {
    /// Returns where the caret is, if the search is being typed.
    pub fn draw(&mut self, session: &Session, mut surface: Surface<'_>) -> Option<Position> {
        let summary = summary_lines(session, surface.area.width);
        let [top, rest] =
            Layout::vertical([Length(summary.len() as u16), Fill(1)]).areas(surface.area);
        paint::put(surface.buffer, top, summary);

        let rows = self.listed(session).listing.rows.len();
        let wanted = rows.clamp(LEAST_ROWS, 1000) as u16 + TABLE_CHROME;
        let least_detail = (rest.height * 2 / 5).min(MOST_DETAIL);
        let table_height =
            if rows == 0 { rest.height } else { wanted.min(rest.height - least_detail) };
        let [table, detail] = Layout::vertical([Length(table_height), Fill(1)]).areas(rest);

        let inner = session.theme.pane(surface.buffer, table, "", surface.focused);
        let top_edge = paint::row(table, 0).inner(Margin::new(1, 0));
        self.draw_tabs(session.theme, surface.part(top_edge, false));
        let caret = self.draw_search(session.theme, surface.part(top_edge, false));
        if rows == 0 {
            say_why_empty(&mut surface.part(inner, false), session, &self.why_empty(session));
            return caret;
        }

        self.draw_rows(session, surface.part(inner, surface.focused));
        let position = format!("{} of {rows}", self.state().cursor.at + 1);
        session.theme.put_keys(surface.buffer, table, &[("", &position)]);
        if let Some(selected) = self.detail(session) {
            draw_detail(selected, session.theme, surface.part(detail, false));
        }
        caret
    }

    fn draw_tabs(&self, theme: Theme, Surface { buffer, area, targets, .. }: Surface<'_>) {
        let mut x = area.x;
        for topic in Topic::ALL {
            let mut title = format!(" {} ", topic.title().to_lowercase());
            let mut style = Style::reset();
            if topic == self.topic {
                style = theme.key().patch(SELECTED).not_dim();
                match self.drilled.as_ref().map(|drilled| &drilled.subject) {
                    Some(RowSubject::Index(index)) => title += &format!("› queries of {index} "),
                    Some(RowSubject::Kind(kind)) => title += &format!("› queries of {kind} "),
                    _ => {}
                }
            }

            let tab = Span::styled(printable(&title).into_owned(), style);
            let place = Rect { x, width: tab.width().min(500) as u16, ..area }.intersection(area);
            paint::put(buffer, place, [tab.into()]);
            targets.push((place, ClickTarget::Topic(topic)));
            x = place.right().saturating_add(1);
        }
    }

    fn draw_search(&mut self, theme: Theme, surface: Surface<'_>) -> Option<Position> {
        let is_typing = self.is_typing;
        let search = printable(self.state().search.value()).into_owned();
        if search.is_empty() && !is_typing {
            return None;
        }
        let line = Spans::from(vec![
            Span::styled(" / ", Style::reset().patch(theme.key())),
            Span::styled(format!("{search}  "), Style::reset()),
        ]);
        paint::put(surface.buffer, surface.area, [line.right_aligned()]);
        // The caret goes in the first of the two spaces after the text.
        let caret = Position::new(surface.area.right().saturating_sub(2), surface.area.y);
        if is_typing { Some(caret) } else { None }
    }

    fn why_empty(&mut self, session: &Session) -> String {
        if session.overview.is_none() || session.is_reading {
            return "Reading the application…".to_owned();
        }
        if !self.state().search.value().is_empty() {
            return "Nothing matches. Esc clears the search.".to_owned();
        }
        match (self.topic(), &session.server) {
            _ if self.drilled.is_some() => "No query uses it. Esc goes back.".to_owned(),
            (Topic::Queries, Some(server)) => format!(
                "No request has come yet. Run your application with\n\n  DATASTORE_EMULATOR_HOST={}",
                server.address
            ),
            (Topic::Queries, None) => {
                "There are no queries yet. O opens source or a file of queries, and ctrl-s in the builder saves one.".to_owned()
            }
            (Topic::Indexes, _) => "No composite index is declared, and none is needed.".to_owned(),
            (Topic::Kinds, _) => "There are no kinds yet. O opens data or source.".to_owned(),
        }
    }

    fn draw_rows(&mut self, session: &Session, surface: Surface<'_>) {
        let Surface { buffer, area, targets, focused } = surface;
        let count = self.listed(session).listing.rows.len();
        let state = self.state();
        let window = state.cursor.window(count, area.height.saturating_sub(1));
        let selected = state.cursor.at;
        let order = state.order;

        let listed = self.listed(session);
        if listed.widths.as_ref().is_none_or(|(fitted_to, _)| *fitted_to != area.width) {
            listed.widths = Some((area.width, listed.listing.widths_within(area.width.into())));
        }
        let Some((_, widths)) = &listed.widths else { return };
        let alignments = listed.listing.columns.iter().map(|(_, alignment)| *alignment);
        let columns: Vec<(usize, Alignment)> = widths.iter().copied().zip(alignments).collect();

        let mut headings = Spans::default();
        for (position, (name, _)) in listed.listing.columns.iter().enumerate() {
            let (width, alignment) = columns[position];
            let x = area.x.saturating_add(headings.width() as u16);
            let place = Rect { x, width: width as u16, height: 1, ..area }.intersection(area);
            targets.push((place, ClickTarget::Heading(position)));

            let (arrow, style) = match order {
                Some((sorted, Direction::Asc)) if sorted == position => ("↑ ", BOLD),
                Some((sorted, Direction::Desc)) if sorted == position => ("↓ ", BOLD),
                _ => (COLUMN_GAP, DIM),
            };
            let heading = alignment.pad(&clipped(name, width), width);
            headings.push_span(Span::styled(heading + arrow, style));
        }

        let mut lines = vec![headings];
        for position in window {
            targets.push((paint::row(area, lines.len()), ClickTarget::Row(position)));
            let is_selected = focused && position == selected;
            lines.push(row_line(
                &listed.listing.rows[position],
                &columns,
                is_selected,
                session.theme,
            ));
        }
        paint::put(buffer, area, lines);
    }

    pub(super) fn detail(&mut self, session: &Session) -> Option<&RowDetail> {
        let subject = self.selected(session)?;
        let selected = self.state().cursor.at;
        let listed = self.listed(session);
        if listed.detail.as_ref().is_none_or(|(position, _)| *position != selected) {
            listed.detail = Some((selected, session.with_facts(|facts| facts.detail(&subject))?));
        }
        listed.detail.as_ref().map(|(_, detail)| detail)
    }
}

fn row_line(
    row: &ListedRow,
    columns: &[(usize, Alignment)],
    is_selected: bool,
    theme: Theme,
) -> Spans<'static> {
    let mut line = Spans::default();
    for (position, (cell, (width, alignment))) in row.cells.iter().zip(columns).enumerate() {
        // The first cell has the row's mark, which keeps its colour when the row is selected.
        let style = match (is_selected, position) {
            (true, 0) if cell.tone != Tone::Dim => theme.tone(cell.tone).patch(SELECTED),
            (true, _) => SELECTED,
            (false, _) => theme.tone(cell.tone),
        };
        let text = alignment.pad(&clipped(&cell.text, *width), *width);
        line.push_span(Span::styled(text + COLUMN_GAP, style));
    }
    line
}

/// The verdict, the server's totals if there is a server, and the trial if there is one.
fn summary_lines(session: &Session, width: u16) -> Vec<Spans<'static>> {
    let paragraphs = session.with_facts(|facts| {
        let prices = session.settings.price_list();
        let totals = facts.traffic.map(|seen| Tone::Dim.line(traffic::summary(seen, &prices)));
        vec![facts.verdict(), totals.into_iter().collect(), facts.trial()]
    });

    let mut lines = Vec::new();
    for phrases in paragraphs.unwrap_or_default().iter().filter(|phrases| !phrases.is_empty()) {
        let mut line = Spans::from(" ");
        for Line { tone, text } in phrases {
            // A phrase that does not fit begins another line, since each of them matters.
            if line.spans.len() > 1 && line.width() + paint::width(text) > usize::from(width) {
                lines.push(std::mem::replace(&mut line, Spans::from(" ")));
            }
            line.push_span(Span::styled(format!("{text}{PHRASE_GAP}"), session.theme.tone(*tone)));
        }
        lines.push(line);
    }
    lines
}

fn draw_detail(detail: &RowDetail, theme: Theme, Surface { buffer, mut area, .. }: Surface<'_>) {
    let mut title = paint::title(&detail.title);
    let mut written = detail.written.lines();
    if area.width >= ROOMY_WIDTH && !written.is_empty() {
        let [left, right] = Layout::horizontal([Percentage(45), Fill(1)]).areas(area);
        let inner = theme.pane(buffer, left, title, false);
        paint::put(buffer, inner, code_lines(std::mem::take(&mut written), inner, theme));
        title = paint::title("Why");
        area = right;
    }

    let inner = theme.pane(buffer, area, title, false);
    let about: &[Section] = &detail.about;
    let mut lines = sections::lines(about, inner.width, theme);
    let is_cut = lines.len() + written.len() > usize::from(inner.height);
    // With no pane of its own, the code gets what room is left, from its most telling line on.
    let spare = Rect { height: inner.height.saturating_sub(lines.len() as u16), ..inner };
    lines.extend(code_lines(written, spare, theme));
    paint::put(buffer, inner, lines);
    if is_cut {
        theme.put_keys(buffer, area, &[("w", "more")]);
    }
}

/// Code is cut and never wrapped. Where there is little room, the lines before the marked one go.
fn code_lines(lines: Vec<Line>, room: Rect, theme: Theme) -> Vec<Spans<'static>> {
    let marked = lines.iter().position(|line| line.text.starts_with('▸')).unwrap_or(0);
    let hidden = marked.saturating_sub(usize::from(room.height) / 4);
    let shown = lines.into_iter().skip(hidden);
    shown
        .map(|it| Spans::styled(paint::fitted(&it.text, room.width.into()), theme.tone(it.tone)))
        .collect()
}
