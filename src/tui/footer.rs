//! The bottom line: a message, else the progress of slow work, else the keys.

use ratatui::layout::Rect;
use ratatui::text::{Line as Spans, Span};

use super::commands::{self, Command, Scope};
use super::paint::{self, DIM, Theme};
use super::panes::Panes;
use super::surface::{ClickTarget, Focus, Screen, Surface};
use crate::model::Progress;
use crate::model::text::{printable, thousands};
use crate::present::{Line, Tone};

/// A quick job comes and goes between frames, and is not worth showing.
/// Progress is shown only once more than this many units of work are done.
const SLOW_AFTER: u64 = 20_000;
/// These last hints lead to all the others, so they are never dropped.
const KEPT_HINTS: usize = 3;
const BAR_CELLS: usize = 20;

pub struct Footer<'a> {
    pub status: Option<&'a Line>,
    pub progress: Option<&'a Progress>,
}

struct Hint {
    key: &'static str,
    text: &'static str,
    /// The command's row in the command table, if a click can run it.
    command: Option<usize>,
}

impl Hint {
    /// The hint's width, with a space on each side of its key and one after its text.
    fn cells(&self) -> usize {
        paint::width(self.key) + paint::width(self.text) + 3
    }
}

impl Footer<'_> {
    pub fn draw(&self, panes: &Panes, theme: Theme, surface: Surface<'_>) {
        if let Some(status) = self.status {
            let room = usize::from(surface.area.width).saturating_sub(1);
            let text = format!(" {}", paint::fitted(&status.text, room));
            let line = Spans::styled(text, theme.tone(status.tone));
            return paint::put(surface.buffer, surface.area, [line]);
        }
        // A dialog has its keys on its own frame.
        if panes.overlay.is_some() {
            return;
        }
        if let Some(line) = self.slow_work(theme)
            && panes.focus != Focus::Gql
        {
            return paint::put(surface.buffer, surface.area, [line]);
        }
        draw_hints(hints(panes), theme, surface);
    }

    /// The progress of a job, once it has run long enough to be worth showing.
    fn slow_work(&self, theme: Theme) -> Option<Spans<'static>> {
        let (stage, done, total) = self.progress?.read();
        if stage.is_empty() || done <= SLOW_AFTER {
            return None;
        }

        // A total of zero means that it is not known.
        let amount = match (done.min(total) * 100).checked_div(total) {
            Some(percent) => format!("{} {percent}%", paint::bar(done, total, BAR_CELLS)),
            None => thousands(done),
        };
        let text = format!(" {} {amount}  ", printable(&stage));
        Some(Spans::from(vec![
            Span::styled(text, theme.tone(Tone::Accent)),
            Span::styled("esc", theme.key()),
            Span::styled(" cancels", DIM),
        ]))
    }
}

/// Draws as many hints as fit. The later ones give way first, except those that are always kept.
fn draw_hints(mut hints: Vec<Hint>, theme: Theme, surface: Surface<'_>) {
    let Surface { buffer, area, targets, .. } = surface;
    while hints.len() > KEPT_HINTS {
        let cells: usize = hints.iter().map(Hint::cells).sum();
        if cells <= usize::from(area.width) {
            break;
        }
        hints.remove(hints.len() - KEPT_HINTS - 1);
    }

    let mut x = area.x;
    for hint in &hints {
        let place = Rect { x, width: hint.cells() as u16, ..area }.intersection(area);
        let key = Span::styled(format!(" {} ", hint.key), theme.key());
        paint::put(buffer, place, [Spans::from(vec![key, Span::styled(hint.text, DIM)])]);
        if let Some(row) = hint.command {
            targets.push((place, ClickTarget::Command(row)));
        }
        x = place.right();
    }
}

fn hints(panes: &Panes) -> Vec<Hint> {
    let mut hinted: Vec<(usize, &Command)> = Vec::new();
    for (row, command) in commands::available(panes) {
        // A view's own command comes first, and hides a general one with the same key.
        let is_hidden = hinted.iter().any(|(_, earlier)| earlier.keys == command.keys);
        if !command.hint.is_empty() && !is_hidden {
            hinted.push((row, command));
        }
    }

    // On the kind's line there is nothing to remove yet, so adding comes first.
    if panes.screen == Screen::Query && panes.focus == Focus::Filters && panes.builder.is_on_kind()
    {
        let movable = hinted.len().saturating_sub(KEPT_HINTS);
        hinted[..movable].sort_by_key(|(_, command)| command.scope == Scope::Filters);
    }

    let mut hints = Vec::new();
    for (row, command) in hinted {
        hints.push(Hint { key: command.shown_key(), text: command.hint, command: Some(row) });
    }
    if panes.tables.is_typing {
        for (key, text) in [("type", "to search"), ("⏎", "keep"), ("esc", "clear")] {
            hints.push(Hint { key, text, command: None });
        }
    }
    if panes.focus == Focus::Gql {
        for (key, text) in panes.editor.hints() {
            hints.push(Hint { key, text, command: None });
        }
    }
    hints
}
