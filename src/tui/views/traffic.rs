//! The shapes that an application has sent to the server, as they arrive.

use ratatui::text::Line as Spans;

use super::say_why_empty;
use super::tab::Tab;
use crate::engine::Verdict;
use crate::present::{Line, Tone, traffic};
use crate::query::Query;
use crate::traffic::{CallShape, Traffic};
use crate::tui::action::Action;
use crate::tui::draft::Revision;
use crate::tui::paint::{self, BOLD, DIM, ListCursor, SELECTED};
use crate::tui::session::Session;
use crate::tui::surface::{ClickTarget, Surface, View};

/// The totals and the table's heading take a line each.
const HEADING_LINES: u16 = 2;
/// The detail keeps this much room, so that the table does not jump as the selection moves.
const LEAST_DETAIL: u16 = 4;
const MARK_CELLS: usize = 2;

#[derive(Default)]
pub struct TrafficView {
    cursor: ListCursor,
}

impl TrafficView {
    /// Makes the selected shape the current query, with the values that it was last sent with.
    pub fn open_shape(&self, session: &Session) -> Action {
        let Some(query) = self.last_query(session) else {
            return Action::say(Tone::Dim, "only a query can be opened");
        };
        let note = "with its last values: c shows its cost, t its trace, T goes back";
        let open = Action::All(vec![
            Revision::from(query).into(),
            Action::Open(View::Results),
            Action::say(Tone::Dim, note),
        ]);
        Action::Follow(Box::new(open))
    }

    fn last_query(&self, session: &Session) -> Option<Query> {
        let seen = session.server.as_ref()?.service.traffic();
        seen.shapes.get(self.cursor.at)?.last.clone()
    }
}

impl Tab for TrafficView {
    fn step(&mut self, session: &Session, down: isize, _: isize) -> Action {
        if let Some(server) = &session.server {
            self.cursor.step(down, server.service.traffic().shapes.len());
        }
        Action::Nothing
    }

    /// A first click selects a shape, and a second opens it.
    fn click(&mut self, session: &Session, row: usize, _: usize) -> Action {
        if row == self.cursor.at {
            return self.open_shape(session);
        }
        self.cursor.at = row;
        Action::Nothing
    }

    fn draw(&mut self, session: &Session, mut surface: Surface<'_>) {
        let Some(server) = &session.server else {
            let why = "No server is running. `dslens --serve` starts one beside the explorer.";
            return say_why_empty(&mut surface, session, why);
        };
        let seen = server.service.traffic();
        let Some(selected) = seen.shapes.get(self.cursor.at) else {
            let variable = format!("DATASTORE_EMULATOR_HOST={}", server.address);
            let why = format!("No request has come yet. Run your application with\n\n  {variable}");
            return say_why_empty(&mut surface, session, &why);
        };

        let theme = session.theme;
        let area = surface.area;
        let prices = session.settings.prices.under(seen.profile);
        let detail = theme.wrap(&detail_of(selected, &seen), area.width);
        let detail_height = (detail.len() as u16).max(LEAST_DETAIL).min(area.height / 2);
        let room = area.height.saturating_sub(HEADING_LINES + detail_height);

        let visible = self.cursor.window(seen.shapes.len(), room);
        let mut table = traffic::shape_table();
        for shape in &seen.shapes[visible.clone()] {
            table.push(traffic::shape_cells(shape, &prices));
        }
        let width = usize::from(area.width);
        let rows = table.lines_within(width.saturating_sub(MARK_CELLS));

        let mut lines = vec![
            Spans::styled(paint::fitted(&traffic::summary(&seen, &prices), width), BOLD),
            Spans::styled(format!("  {}", rows[0].text), DIM),
        ];
        for (position, row) in visible.zip(&rows[1..]) {
            let (tone, mark) = mark_of(&seen.shapes[position], &seen);
            let is_selected = surface.focused && position == self.cursor.at;
            let style = if is_selected { SELECTED } else { theme.tone(tone) };
            surface.targets.push((paint::row(area, lines.len()), ClickTarget::Cell(position, 0)));
            lines.push(Spans::styled(paint::fitted(&format!("{mark} {}", row.text), width), style));
        }
        paint::put(surface.buffer, area, lines.into_iter().chain(detail));
    }
}

fn mark_of(shape: &CallShape, seen: &Traffic) -> (Tone, &'static str) {
    match shape.verdict {
        Verdict::Ok if seen.habits(shape).is_empty() => (Tone::Plain, " "),
        Verdict::Ok => (Tone::Warn, "!"),
        refused => (Tone::of_verdict(refused), refused.mark()),
    }
}

/// The selected shape in full, with why it was refused and the habits that it shows.
fn detail_of(shape: &CallShape, seen: &Traffic) -> Vec<Line> {
    let mut detail = vec![Line::BLANK, Tone::Accent.line(traffic::call(&shape.call))];
    if let Some(why) = &shape.refusal {
        detail.push(Tone::Bad.line(format!("✗ {why}")));
    }
    for habit in seen.habits(shape) {
        let rule = habit.rule();
        let evidence = traffic::evidence(&habit, shape);
        detail.push(Tone::Warn.line(format!("! {}: {evidence}. {}", rule.id, rule.remedy)));
    }
    detail
}
