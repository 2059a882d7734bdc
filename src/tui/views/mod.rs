//! The tabs of the lower pane.

pub mod cost;
pub mod design;
mod facets;
pub mod indexes;
pub mod plan;
mod plot;
mod replay;
pub mod results;
pub mod schema;
mod sections;
mod tab;
pub mod trace;
pub mod traffic;

use ratatui::layout::{Margin, Rect};
use ratatui::style::Style;
use ratatui::text::{Line as Spans, Span};

use super::paint::{self, BOLD, DIM, SELECTED};
use super::session::Session;
use super::surface::{Focus, Surface, Target, View};
use crate::model::text::thousands;
use crate::present::Tone;
use tab::Tab;

#[derive(Default)]
pub struct Views {
    pub open: View,
    pub results: results::Results,
    pub cost: cost::Cost,
    pub trace: trace::Player,
    pub indexes: indexes::Indexes,
    pub schema: schema::Schema,
    pub design: design::Designer,
    pub traffic: traffic::TrafficView,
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
            View::Traffic => &mut self.traffic,
        }
    }

    /// A result that is about to be replaced is not worth a flicker, so `is_running` spares it.
    pub fn draw(&mut self, session: &Session, mut surface: Surface<'_>, is_running: bool) {
        let (theme, area, focused) = (session.theme, surface.area, surface.focused);
        let inner = theme.pane(surface.buffer, area, "", focused);
        surface.targets.push((area, Target::Pane(Focus::View)));
        let edge = paint::row(area, 0).inner(Margin::new(1, 0));
        let mut x = edge.x;
        for view in
            View::ALL.into_iter().filter(|it| *it != View::Traffic || session.server.is_some())
        {
            let style = if view == self.open {
                theme.key().patch(SELECTED).not_dim()
            } else {
                Style::reset()
            };
            let tab = title(session, view).style(style);
            let place = Rect { x, width: tab.width() as u16, ..edge }.intersection(edge);
            paint::put(surface.buffer, place, [tab]);
            surface.targets.push((place, Target::Tab(view)));
            x = place.right().saturating_add(1);
        }
        self.current().draw(session, surface.part(inner, focused));
        let shows_a_run = session.shown.is_some()
            && matches!(self.open, View::Results | View::Plan | View::Trace);
        if shows_a_run && session.stale && !is_running {
            surface.buffer.set_style(inner, DIM);
            let badge = Span::styled(" stale ", theme.tone(Tone::Warn).patch(SELECTED).not_dim());
            paint::put(surface.buffer, edge, [Spans::from(badge).right_aligned()]);
        }
    }
}

fn title(session: &Session, view: View) -> Spans<'static> {
    let count = match session.answered().map(|answered| &answered.run) {
        Some(run) if view == View::Results && run.aggregates.is_empty() => {
            format!(" {}{}", thousands(run.rows), if run.complete { "" } else { "+" })
        }
        _ => String::new(),
    };
    // In lower case, as the keys are.
    let (name, key) = (view.title().to_lowercase(), view.key());
    let lit = Span::styled(key, BOLD.underlined());
    match name.strip_prefix(key) {
        Some(rest) => Spans::from(vec![" ".into(), lit, format!("{rest}{count} ").into()]),
        None => Spans::from(vec![format!(" {name} (").into(), lit, ") ".into()]),
    }
}

/// What a view shows when it has nothing else.
fn say_why_empty(surface: &mut Surface<'_>, session: &Session, why: &str) {
    let lines = session.theme.wrap(&Tone::Dim.lines(why), surface.area.width);
    paint::put(surface.buffer, surface.area, lines);
}
