//! The line at the top: what is open, and the verdict of the query as written.

use ratatui::layout::Rect;
use ratatui::text::Span;

use super::paint::{self, BOLD, DIM, SELECTED};
use super::panes::Panes;
use super::session::Session;
use super::surface::{ClickTarget, Surface};
use crate::model::text::{counted, printable};
use crate::present::Tone;
use crate::rules::Profile;

/// The program's name and the kind are shown however narrow the screen is.
const KEPT_SPANS: usize = 2;

pub fn draw(panes: &Panes, session: &Session, mut surface: Surface<'_>) {
    let area = surface.area;
    let verdicts_start = draw_verdicts(panes, session, &mut surface);
    let room = verdicts_start.saturating_sub(area.x + 1);

    let mut spans = vec![
        Span::styled(" dslens ", session.theme.key()),
        Span::styled(printable(&kind_and_namespace(session)).into_owned(), BOLD),
    ];
    if panes.has_work_to_offer {
        spans.push(Span::styled(" · J opens unsaved work", session.theme.tone(Tone::Warn)));
    }
    if session.tree().kind.is_some() {
        let entities = counted(session.stats().entities, "entity");
        spans.push(Span::styled(format!(" · {entities}"), DIM));
    }
    spans.push(Span::styled(format!(" · {}", printable(&whereabouts(session))), DIM));

    while spans.len() > KEPT_SPANS && spans.iter().map(Span::width).sum::<usize>() > room.into() {
        spans.pop();
    }
    paint::put(surface.buffer, Rect { width: room, ..area }, [spans.into()]);
}

/// Draws the verdicts against the right edge, and returns the column where they start.
fn draw_verdicts(panes: &Panes, session: &Session, surface: &mut Surface<'_>) -> u16 {
    // The older eras are shown in a lesson, and to someone who has switched to one.
    let shows_every_era =
        panes.learning.is_some() || session.settings.profile != &Profile::FIRESTORE;

    let mut right = surface.area.right();
    for (profile, verdict) in session.verdicts.into_iter().rev() {
        let style = session.theme.tone(Tone::of_verdict(verdict));
        let name = profile.name;
        let label = if profile == session.settings.profile {
            let text = format!(" {name} {} {} ", verdict.mark(), verdict.name());
            Span::styled(text, style.patch(SELECTED).patch(BOLD))
        } else if shows_every_era {
            Span::styled(format!(" {name} {} ", verdict.mark()), style)
        } else {
            continue;
        };

        let left = right.saturating_sub(label.width() as u16);
        let place = Rect { x: left, width: right - left, ..surface.area };
        paint::put(surface.buffer, place, [label.into()]);
        surface.targets.push((place, ClickTarget::Profile(profile)));
        right = left;
    }
    right
}

fn kind_and_namespace(session: &Session) -> String {
    if session.partition().is_default() {
        format!(" {}", session.kind())
    } else {
        format!(" {} in {}", session.kind(), session.partition())
    }
}

/// Says where the data is, so that the user knows whether a change will last.
fn whereabouts(session: &Session) -> String {
    if let Some(server) = &session.server {
        return format!("serving on {}", server.address);
    }
    match session.workspace.path().and_then(|path| path.file_name()) {
        Some(name) if session.is_kept() => name.to_string_lossy().into_owned(),
        _ if session.has_unsaved_work => "temporary, unsaved".to_owned(),
        _ => "temporary".to_owned(),
    }
}
