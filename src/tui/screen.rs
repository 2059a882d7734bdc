//! Where each pane of the builder goes.
//!
//! ```text
//! header
//! ┌ Filters ──────┐┌ Why ──────────┐   The top panes are as tall as their content,
//! ├ Rewrite ──────┤├ Plan ─────────┤   within about half of the screen.
//! └───────────────┘└───────────────┘
//! GQL › …
//! ┌ results · cost · trace · … ────┐   The open view has the rest.
//! └────────────────────────────────┘
//! footer
//! ```

use ratatui::layout::Constraint::{Fill, Length, Percentage};
use ratatui::layout::{Layout, Position, Rect};

use super::footer::Footer;
use super::panes::{Overlay, Panes};
use super::session::Session;
use super::surface::{Focus, Screen, Surface, View};
use super::views::plan;
use super::why::{self, Fixes};
use super::{builder, commands, header, paint, rewrite, source, welcome};
use crate::present::glossary;

/// From this size the plan has a pane of its own.
const ROOMY_WIDTH: u16 = 100;
const ROOMY_HEIGHT: u16 = 24;
/// The lines that a pane's frame takes.
const FRAME: u16 = 2;
/// The open view keeps this many lines, unless the verdict and its best fix need them.
const LEAST_VIEW: u16 = 8;

/// Draws the whole screen, and returns where the caret is if anything takes text. `is_running`
/// says whether the query is.
pub fn draw(
    panes: &mut Panes,
    session: &Session,
    footer: &Footer<'_>,
    is_running: bool,
    mut screen: Surface<'_>,
) -> Option<Position> {
    let [top, body, bottom] = Layout::vertical([Length(1), Fill(1), Length(1)]).areas(screen.area);
    let is_uncovered = panes.overlay.is_none();

    let mut hides_the_answer = false;
    if let Some(learning) = &mut panes.learning {
        // Closing the lesson without predicting shows the answer, so there is no asking after that.
        learning.has_predicted |= is_uncovered;
        hides_the_answer = !learning.has_predicted;
    }

    let mut caret = None;
    if !hides_the_answer {
        header::draw(panes, session, screen.part(top, false));
        caret = draw_body(panes, session, is_running, screen.part(body, is_uncovered));
    }
    if is_uncovered {
        let text: String = screen.buffer.content.iter().map(|cell| cell.symbol()).collect();
        panes.terms = glossary::terms_in(&text);
    } else {
        // Only the overlay can be clicked.
        screen.targets.clear();
        caret = draw_overlay(panes, session, screen.part(body, true)).or(caret);
    }
    footer.draw(panes, session.theme, screen.part(bottom, false));
    caret
}

fn draw_overlay(panes: &mut Panes, session: &Session, surface: Surface<'_>) -> Option<Position> {
    let mut keys = Vec::new();
    for (_, command) in commands::available(panes) {
        if !command.hint.is_empty() {
            keys.push((command.shown_key(), command.hint));
        }
    }
    match panes.overlay.as_mut()? {
        Overlay::Picker(picker) => Some(picker.draw(session.theme, surface)),
        Overlay::Sheet(sheet) => {
            keys.extend(sheet.hints());
            sheet.draw(surface.buffer, surface.area, session.theme, &keys);
            None
        }
    }
}

/// Cuts some lines off the top of an area, and returns them.
fn take_lines(area: &mut Rect, lines: u16) -> Rect {
    let [taken, rest] = Layout::vertical([Length(lines), Fill(1)]).areas(*area);
    *area = rest;
    taken
}

fn draw_body(
    panes: &mut Panes,
    session: &Session,
    is_running: bool,
    mut surface: Surface<'_>,
) -> Option<Position> {
    let theme = session.theme;
    let focus = if surface.focused { Some(panes.focus) } else { None };
    let mut rest = surface.area;

    if let Some(learning) = &panes.learning {
        let height = learning.height(theme, rest.width);
        learning.draw(theme, surface.part(take_lines(&mut rest, height), false));
    }
    if panes.screen == Screen::Application {
        return panes.tables.draw(session, surface.part(rest, surface.focused));
    }
    if let Some(stand_in) = session.stand_in() {
        header::draw_assumptions(&stand_in, theme, surface.part(take_lines(&mut rest, 1), false));
    }
    if panes.is_welcoming {
        welcome::draw(theme, surface.part(take_lines(&mut rest, welcome::HEIGHT), false));
    }

    let gql_height = panes.editor.height(session, rest.width);
    if !panes.is_zoomed() {
        let room = Rect { height: rest.height.saturating_sub(gql_height), ..rest };
        let height = draw_top(panes, session, surface.part(room, focus == Some(Focus::Filters)));
        take_lines(&mut rest, height);
    }
    let gql = take_lines(&mut rest, gql_height);

    if panes.views.open == View::Results && !panes.is_zoomed() {
        let height = source::height(session, rest.height);
        source::draw(session, surface.part(take_lines(&mut rest, height), false));
    }
    panes.views.draw(session, surface.part(rest, focus == Some(Focus::View)), is_running);

    // The GQL line is drawn last, since its completions lie over the view.
    panes.editor.draw(session, surface.part(gql, focus == Some(Focus::Gql)))
}

/// The heights that the top panes ask for, frames included.
struct PaneHeights {
    filters: u16,
    /// This is zero if the query is not rewritten.
    rewrite: u16,
    /// The verdict and its best fix, which are always shown.
    why_least: u16,
    why_whole: u16,
    /// This is zero if the plan is to have no pane.
    plan: u16,
}

impl PaneHeights {
    /// The height of the whole row of panes, which keeps within `most` if it can.
    fn row_height(&self, most: u16) -> u16 {
        let tallest_column = (self.filters + self.rewrite).max(self.why_whole + self.plan);
        tallest_column.min(most).max(self.why_least)
    }

    /// How much of the row the Filters pane takes. The rewrite has what is left, if that is any use.
    fn filters_height(&self, row: u16) -> u16 {
        let is_rewrite_legible = self.rewrite > 0 && row > self.filters + FRAME;
        if is_rewrite_legible { self.filters } else { row }
    }

    /// How much of the row the Why pane takes. The plan has what is left.
    fn why_height(&self, row: u16) -> u16 {
        // The plan gives way to the verdict and its best fix, and keeps half against the rest.
        let left_by_plan = row.saturating_sub(self.plan);
        let fair_share = self.why_whole.min(row / 2);
        let why = left_by_plan.max(fair_share).max(self.why_least).min(row);

        // A plan needs three lines inside its frame: the heading, one step and the total.
        let is_plan_legible = self.plan > 0 && row - why > FRAME + 2;
        if is_plan_legible { why.min(self.why_whole) } else { row }
    }
}

/// The height of a pane with so many lines. They are capped, so that sums of heights fit a `u16`.
fn framed(lines: usize) -> u16 {
    lines.min(100) as u16 + FRAME
}

/// Draws the filters, the rewrite, the verdict and the plan. Returns the height that they took.
fn draw_top(panes: &mut Panes, session: &Session, mut surface: Surface<'_>) -> u16 {
    let area = surface.area;
    let [left, right] = Layout::horizontal([Percentage(45), Fill(1)]).areas(area);
    let fixes = Fixes::for_panes(panes);
    let pinned = panes.views.cost.pinned_lines(session);
    // The Cost view has the plan in full, and the others have no use for it.
    let shows_plan = panes.views.open == View::Results;

    let why_lines = why::line_counts(session, right.width, fixes);
    let mut heights = PaneHeights {
        filters: framed(builder::rows(&session.draft).len()),
        why_least: framed(why_lines.least),
        why_whole: framed(why_lines.whole),
        rewrite: 0,
        plan: 0,
    };
    let rewrite_lines = rewrite::lines(session, left.width.saturating_sub(4)).len();
    if rewrite_lines > 0 {
        heights.rewrite = framed(rewrite_lines);
    }
    if shows_plan && area.width >= ROOMY_WIDTH && area.height >= ROOMY_HEIGHT {
        // The frame and its padding take two columns at each side.
        let inner_width = right.width.saturating_sub(4);
        heights.plan = framed(plan::pane_lines(session, &pinned, inner_width, usize::MAX).len());
    }

    // The top panes get at most 55% of the height, or a third while another view has the focus.
    let mut most = (area.height * 11 / 20).min(area.height.saturating_sub(LEAST_VIEW));
    if !shows_plan && panes.focus == Focus::View {
        most = most.min(area.height / 3);
    }
    let height = heights.row_height(most).min(area.height);
    let why_height = heights.why_height(height);

    let mut left = Rect { height, ..left };
    let filters = take_lines(&mut left, heights.filters_height(height));
    panes.builder.draw(session, surface.part(filters, surface.focused));
    if !left.is_empty() {
        rewrite::draw(session, surface.part(left, false));
    }

    why::draw(session, surface.part(Rect { height: why_height, ..right }, false), fixes);
    if why_height < height {
        let below_why = Rect { y: right.y + why_height, height: height - why_height, ..right };
        plan::draw_pane(session, &pinned, surface.part(below_why, false));
    } else if shows_plan && session.answered().is_some() {
        plan::draw_line(session, surface.part(paint::row(area, height.into()), false));
        // The plan had no pane, and took one line under the others instead.
        return height + 1;
    }
    height
}
