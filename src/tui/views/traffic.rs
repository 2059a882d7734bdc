//! The shapes that an application has sent to the server, as they arrive.

use ratatui::text::Line as Spans;

use super::say_why_empty;
use super::tab::Tab;
use crate::engine::Verdict;
use crate::present::{Line, Tone, traffic};
use crate::tui::action::Action;
use crate::tui::draft::Revision;
use crate::tui::paint::{self, BOLD, Cursor, DIM, SELECTED};
use crate::tui::session::Session;
use crate::tui::surface::{Surface, Target, View};

#[derive(Default)]
pub struct Traffic {
    cursor: Cursor,
}

impl Traffic {
    pub fn open_shape(&self, session: &Session) -> Action {
        let last = session
            .server
            .as_ref()
            .and_then(|it| it.service.traffic().shapes.get(self.cursor.at)?.last.clone());
        let Some(query) = last else { return Action::say(Tone::Dim, "only a query can be opened") };
        let note = Action::say(
            Tone::Dim,
            "with its last values: c shows its cost, t its trace, T goes back",
        );
        Action::Follow(Box::new(
            Action::from(Revision::from(query)).and(Action::Open(View::Results)).and(note),
        ))
    }
}

impl Tab for Traffic {
    fn step(&mut self, session: &Session, down: isize, _: isize) -> Action {
        self.cursor
            .step(down, session.server.as_ref().map_or(0, |it| it.service.traffic().shapes.len()));
        Action::Nothing
    }

    fn click(&mut self, session: &Session, row: usize, _: usize) -> Action {
        if std::mem::replace(&mut self.cursor.at, row) == row {
            self.open_shape(session)
        } else {
            Action::Nothing
        }
    }

    fn draw(&mut self, session: &Session, mut surface: Surface<'_>) {
        let Some(server) = &session.server else {
            return say_why_empty(
                &mut surface,
                session,
                "No server is running. `dslens --serve` starts one beside the explorer.",
            );
        };
        let (seen, theme, area) = (server.service.traffic(), session.theme, surface.area);
        let Some(selected) = seen.shapes.get(self.cursor.at) else {
            let why = format!(
                "No request has come yet. Run your application with\n\n  DATASTORE_EMULATOR_HOST={}",
                server.address
            );
            return say_why_empty(&mut surface, session, &why);
        };
        let mut detail = vec![Line::BLANK, Tone::Accent.line(traffic::call(&selected.call))];
        detail.extend(selected.refusal.iter().map(|why| Tone::Bad.line(format!("✗ {why}"))));
        for habit in seen.habits(selected) {
            let (rule, evidence) = (habit.rule(), traffic::evidence(&habit, selected));
            detail.push(Tone::Warn.line(format!("! {}: {evidence}. {}", rule.id, rule.remedy)));
        }
        let detail = theme.wrap(&detail, area.width);
        let room =
            area.height.saturating_sub(2 + (detail.len() as u16).max(4).min(area.height / 2));
        let mut lines = vec![
            Spans::styled(traffic::summary(&seen), BOLD),
            Spans::styled(format!(" {}", traffic::HEADING), DIM),
        ];
        for at in self.cursor.window(seen.shapes.len(), room) {
            let shape = &seen.shapes[at];
            let (tone, mark) = match shape.verdict {
                Verdict::Ok if seen.habits(shape).is_empty() => (Tone::Plain, " "),
                Verdict::Ok => (Tone::Warn, "!"),
                refused => (Tone::of_verdict(refused), refused.mark()),
            };
            let text = paint::fitted(
                &format!("{mark}{}", traffic::row(shape, seen.profile)),
                area.width.into(),
            );
            surface.targets.push((paint::row(area, lines.len()), Target::Cell(at, 0)));
            lines.push(Spans::styled(
                text,
                if surface.focused && at == self.cursor.at { SELECTED } else { theme.tone(tone) },
            ));
        }
        paint::put(surface.buffer, area, lines.into_iter().chain(detail));
    }
}
