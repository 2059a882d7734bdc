//! The tabs of the lower pane.

pub mod cost;
pub mod design;
mod facets;
pub mod indexes;
pub mod plan;
mod replay;
pub mod results;
pub mod schema;
pub mod sections;
mod tab;
pub mod trace;

use ratatui::layout::{Margin, Rect};
use ratatui::style::Style;
use ratatui::text::{Line as Spans, Span};

use super::paint::{self, BOLD, DIM, ListCursor, SELECTED, Theme};
use super::session::Session;
use super::surface::{ClickTarget, Focus, Surface, View};
use crate::model::text::thousands;
use crate::present::{Table, Tone};
use tab::Tab;

#[derive(Default)]
pub struct Views {
    pub open: View,
    pub results: results::Results,
    pub cost: cost::Cost,
    pub trace: trace::Player,
    pub indexes: indexes::Indexes,
    pub schema: schema::SchemaTab,
    pub design: design::Designer,
}

impl Views {
    pub fn current(&mut self) -> &mut dyn Tab {
        match self.open {
            View::Results => &mut self.results,
            View::Plan => &mut self.cost,
            View::Trace => &mut self.trace,
            View::Indexes => &mut self.indexes,
            View::Schema => &mut self.schema,
            View::Design => &mut self.design,
        }
    }

    /// Draws the tabs and the open view. `is_running` says whether the query is.
    pub fn draw(&mut self, session: &Session, mut surface: Surface<'_>, is_running: bool) {
        let theme = session.theme;
        let inner = theme.pane(surface.buffer, surface.area, "", surface.focused);
        surface.targets.push((surface.area, ClickTarget::Pane(Focus::View)));

        let top_edge = paint::row(surface.area, 0).inner(Margin::new(1, 0));
        self.draw_tabs(session, surface.part(top_edge, false));
        self.current().draw(session, surface.part(inner, surface.focused));

        let is_about_a_run = matches!(self.open, View::Results | View::Plan | View::Trace);
        let is_stale = is_about_a_run && session.shown.is_some() && session.stale;
        // A result that is about to be replaced is not worth a flicker.
        if is_stale && !is_running {
            surface.buffer.set_style(inner, DIM);
            let badge = Span::styled(" stale ", theme.tone(Tone::Warn).patch(SELECTED).not_dim());
            paint::put(surface.buffer, top_edge, [Spans::from(badge).right_aligned()]);
        }
    }

    fn draw_tabs(&self, session: &Session, Surface { buffer, area, targets, .. }: Surface<'_>) {
        let mut x = area.x;
        for view in View::ALL {
            let style = if view == self.open {
                session.theme.key().patch(SELECTED).not_dim()
            } else {
                Style::reset()
            };
            let tab = title(session, view).style(style);
            let place = Rect { x, width: tab.width() as u16, ..area }.intersection(area);
            paint::put(buffer, place, [tab]);
            targets.push((place, ClickTarget::Tab(view)));
            x = place.right().saturating_add(1);
        }
    }
}

/// A tab's name, with the key that opens it underlined. It is in lower case, as the keys are.
fn title(session: &Session, view: View) -> Spans<'static> {
    let name = view.title().to_lowercase();
    let count = if view == View::Results { row_count(session) } else { String::new() };
    let key = Span::styled(view.key(), BOLD.underlined());
    match name.strip_prefix(view.key()) {
        Some(rest) => Spans::from(vec![" ".into(), key, format!("{rest}{count} ").into()]),
        None => Spans::from(vec![format!(" {name} (").into(), key, ") ".into()]),
    }
}

/// How many rows there are, with a plus sign while they are still being counted.
fn row_count(session: &Session) -> String {
    match session.answered().map(|answered| &answered.run) {
        Some(run) if run.aggregates.is_empty() => {
            let more = if run.complete { "" } else { "+" };
            format!(" {}{}{more}", session.about(), thousands(run.rows))
        }
        _ => String::new(),
    }
}

/// What a view shows when it has nothing else.
pub fn say_why_empty(surface: &mut Surface<'_>, session: &Session, why: &str) {
    let lines = session.theme.wrap(&Tone::Dim.lines(why), surface.area.width);
    paint::put(surface.buffer, surface.area, lines);
}

/// Draws a table's heading and the rows around the cursor. A click on a row reaches [`Tab::click`].
fn draw_table(table: &Table, cursor: &mut ListCursor, theme: Theme, surface: Surface<'_>) {
    let Surface { buffer, area, targets, focused } = surface;
    let laid_out = table.lines_within(area.width.into());
    let Some((heading, rows)) = laid_out.split_first() else { return };

    let mut lines = vec![Spans::styled(&*heading.text, DIM)];
    for position in cursor.window(rows.len(), area.height.saturating_sub(1)) {
        let row = &rows[position];
        let is_selected = focused && position == cursor.at;
        let style = if is_selected { SELECTED } else { theme.tone(row.tone) };
        targets.push((paint::row(area, lines.len()), ClickTarget::Cell(position, 0)));
        lines.push(Spans::styled(paint::fitted(&row.text, area.width.into()), style));
    }
    paint::put(buffer, area, lines);
}
