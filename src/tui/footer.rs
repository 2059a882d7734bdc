//! The bottom line: a message, else the progress of slow work, else the keys.

use ratatui::layout::Rect;
use ratatui::text::{Line as Spans, Span};

use super::commands::{self, Scope};
use super::paint::{self, DIM, Theme};
use super::panes::Panes;
use super::surface::{Focus, Surface, Target};
use crate::model::Progress;
use crate::model::text::{printable, thousands};
use crate::present::{Line, Tone};

/// A quick job comes and goes between frames, and is not worth showing.
const SLOW_AFTER: u64 = 20_000;
/// These last hints lead to all the others, so they are never dropped.
const KEPT_HINTS: usize = 3;

pub struct Footer<'a> {
    pub status: Option<&'a Line>,
    pub progress: Option<&'a Progress>,
}

struct Hint {
    key: &'static str,
    text: &'static str,
    /// Its row in the command table.
    command: Option<usize>,
}

impl Hint {
    fn cells(&self) -> usize {
        paint::width(self.key) + paint::width(self.text) + 3
    }
}

impl Footer<'_> {
    pub fn draw(
        &self,
        panes: &Panes,
        theme: Theme,
        Surface { buffer, area, targets, .. }: Surface<'_>,
    ) {
        if let Some(status) = self.status {
            let text = paint::fitted(&status.text, usize::from(area.width).saturating_sub(1));
            return paint::put(
                buffer,
                area,
                [Spans::styled(format!(" {text}"), theme.tone(status.tone))],
            );
        }
        // A dialog has its keys on its own frame.
        if panes.overlay.is_some() {
            return;
        }
        if let Some(line) = self.slow_work(theme)
            && panes.focus != Focus::Gql
        {
            return paint::put(buffer, area, [line]);
        }
        let mut hints = hints(panes);
        while hints.len() > KEPT_HINTS
            && hints.iter().map(Hint::cells).sum::<usize>() > usize::from(area.width)
        {
            hints.remove(hints.len() - KEPT_HINTS - 1);
        }
        let mut x = area.x;
        for hint in &hints {
            let place = Rect { x, width: hint.cells() as u16, ..area }.intersection(area);
            let spans = vec![
                Span::styled(format!(" {} ", hint.key), theme.key()),
                Span::styled(hint.text, DIM),
            ];
            paint::put(buffer, place, [spans.into()]);
            targets.extend(hint.command.map(|row| (place, Target::Command(row))));
            x = place.right();
        }
    }

    fn slow_work(&self, theme: Theme) -> Option<Spans<'static>> {
        let (stage, done, total) = self.progress?.read();
        let amount = match total {
            _ if stage.is_empty() || done <= SLOW_AFTER => return None,
            0 => thousands(done),
            _ => format!("{} {}%", paint::bar(done, total, 20), done.min(total) * 100 / total),
        };
        let stage =
            Span::styled(format!(" {} {amount}  ", printable(&stage)), theme.tone(Tone::Accent));
        Some(vec![stage, Span::styled("esc", theme.key()), Span::styled(" cancels", DIM)].into())
    }
}

fn hints(panes: &Panes) -> Vec<Hint> {
    let mut hinted: Vec<_> =
        commands::available(panes).filter(|(_, it)| !it.hint.is_empty()).collect();
    // A view's own command hides a general one with the same key.
    let mut keys = foldhash::HashSet::default();
    hinted.retain(|(_, command)| keys.insert(command.keys));
    // On the kind's line there is nothing to remove yet, so adding comes first.
    if panes.focus == Focus::Filters
        && panes.builder.is_on_kind()
        && let Some(kept) = hinted.len().checked_sub(KEPT_HINTS)
    {
        hinted[..kept].sort_by_key(|(_, command)| command.scope == Scope::Filters);
    }
    let own = if panes.focus == Focus::Gql { panes.editor.hints() } else { Vec::new() };
    let hinted = hinted.into_iter().map(|(row, it)| Hint {
        key: it.shown_key(),
        text: it.hint,
        command: Some(row),
    });
    hinted.chain(own.into_iter().map(|(key, text)| Hint { key, text, command: None })).collect()
}
