//! The tabs of the lower pane.

mod advice;
mod indexes;
mod plan;
mod replay;
mod results;
mod schema;
mod trace;

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::{Line as Spans, Span};

use super::app::{App, Focus};
use super::input::Target;
use super::paint::{self, BOLD, Cursor, DIM, SELECTED};
use crate::explore::{Report, Tone};
use crate::model::text::thousands;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum View {
    Results,
    Plan,
    Trace,
    Indexes,
    Schema,
    Advice,
}

impl View {
    pub const ALL: [Self; 6] =
        [Self::Results, Self::Plan, Self::Trace, Self::Indexes, Self::Schema, Self::Advice];

    pub fn title(self) -> &'static str {
        match self {
            Self::Results => "Results",
            Self::Plan => "Cost",
            Self::Trace => "Trace",
            Self::Indexes => "Indexes",
            Self::Schema => "Schema",
            Self::Advice => "Advice",
        }
    }

    /// The letter of the title that is its key.
    fn key_at(self) -> usize {
        if self == Self::Advice { 2 } else { 0 }
    }
}

#[derive(Default)]
pub struct States {
    pub results: results::State,
    pub plan: plan::State,
    pub trace: trace::State,
    pub indexes: Cursor,
    pub schema: schema::State,
    pub advice: advice::State,
}

impl States {
    /// For a new result.
    pub fn start_over(&mut self, report: &Report, in_use: bool) {
        self.results.start_over(report, in_use);
        self.trace = trace::State::for_report(report);
    }
}

impl App {
    pub fn open_view(&mut self, view: View) {
        self.zoomed &= view != View::Trace && self.view != View::Trace;
        self.view = view;
        self.set_focus(Focus::View);
        self.load_view();
    }

    /// Starts any work that the open view needs.
    pub fn load_view(&mut self) {
        match self.view {
            View::Schema => self.load_schema(),
            View::Advice => self.load_advice(),
            _ => {}
        }
    }

    pub fn step_in_view(&mut self, down: isize, across: isize) {
        match self.view {
            View::Results => self.step_in_results(down, across),
            View::Plan => {
                self.views.plan.scroll = self.views.plan.scroll.saturating_add_signed(down)
            }
            View::Trace => self.step_trace(down + across),
            View::Indexes => self.views.indexes.step(down, usize::MAX),
            View::Schema => self.step_in_schema(down, across),
            View::Advice => {
                self.views.advice.scroll = self.views.advice.scroll.saturating_add_signed(down)
            }
        }
    }

    pub fn click_in_view(&mut self, row: usize, column: usize) {
        match self.view {
            View::Results => self.click_in_results(row, column),
            View::Indexes => self.views.indexes.at = row,
            View::Schema => self.click_in_schema(row, column),
            _ => {}
        }
    }

    pub fn draw_view(&mut self, buffer: &mut Buffer, area: Rect) {
        let inner =
            self.theme.pane(buffer, area, "", self.focus == Focus::View && self.overlay.is_none());
        self.targets.push((area, Target::Pane(Focus::View)));
        let edge = paint::row(area, 0).inner(ratatui::layout::Margin::new(1, 0));
        let mut x = edge.x;
        for view in View::ALL {
            let run = self
                .shown
                .as_ref()
                .and_then(|report| report.run.as_ref())
                .filter(|run| view == View::Results && run.aggregates.is_empty());
            let count = run
                .map(|run| {
                    format!(" {}{}", thousands(run.rows), if run.complete { "" } else { "+" })
                })
                .unwrap_or_default();
            let (before, rest) = view.title().split_at(view.key_at());
            let style = if view == self.view {
                self.theme.key().patch(SELECTED).not_dim()
            } else {
                ratatui::style::Style::reset()
            };
            let tab = Spans::from(vec![
                Span::raw(format!(" {before}")),
                Span::styled(&rest[..1], BOLD.underlined()),
                Span::raw(format!("{}{count} ", &rest[1..])),
            ])
            .style(style);
            let place = Rect { x, width: tab.width() as u16, ..edge }.intersection(edge);
            paint::put(buffer, place, [tab]);
            self.targets.push((place, Target::Tab(view)));
            x = place.right().saturating_add(1);
        }
        match self.view {
            View::Results => self.draw_results(buffer, inner),
            View::Plan => self.draw_cost(buffer, inner),
            View::Trace => self.draw_trace(buffer, inner),
            View::Indexes => self.draw_indexes(buffer, inner),
            View::Schema => self.draw_schema(buffer, inner),
            View::Advice => self.draw_advice(buffer, inner),
        }
        // A result that is about to be replaced is not worth a flicker.
        let is_left_behind =
            self.stale && self.shown.is_some() && !self.jobs.is_running(super::jobs::Lane::Query);
        if is_left_behind && matches!(self.view, View::Results | View::Plan | View::Trace) {
            buffer.set_style(inner, DIM);
            paint::put(
                buffer,
                edge,
                [Spans::from(Span::styled(
                    " stale ",
                    self.theme.tone(Tone::Warn).patch(SELECTED).not_dim(),
                ))
                .right_aligned()],
            );
        }
    }
}
