//! The pane with the code that the current query was read from.

use ratatui::text::Line as Spans;

use super::action::{Action, TerminalTask};
use super::paint;
use super::session::Session;
use super::surface::Surface;
use crate::model::text::printable;
use crate::present::{self, Tone};
use crate::query::Excerpt;

/// The two lines of a pane's frame.
const FRAME: u16 = 2;
/// The results need only this much when there is no data.
const EMPTY_RESULTS: u16 = 3;
/// The part of the title that is not the file's name.
const TITLE_MARGIN: usize = 20;

fn excerpt(session: &Session) -> Option<&Excerpt> {
    session.source.as_ref().map(|source| &source.excerpt)
}

pub fn open_in_editor(session: &Session) -> Action {
    let Some(Excerpt { file, line, .. }) = excerpt(session) else {
        let hint = "this query was not read from source; O opens a source file or a folder";
        return Action::say(Tone::Dim, hint);
    };
    Action::Terminal(TerminalTask::Visit(file.into(), *line))
}

/// How much the pane takes of the `room` that it shares with the results.
pub fn height(session: &Session, room: u16) -> u16 {
    let Some(excerpt) = excerpt(session) else { return 0 };
    let has_data = session.stats().entities > 0;
    let available = if has_data { room / 2 } else { room.saturating_sub(EMPTY_RESULTS) };
    let wanted = u16::try_from(excerpt.lines().count()).unwrap_or(u16::MAX).saturating_add(FRAME);
    if available <= FRAME { 0 } else { wanted.min(available) }
}

pub fn draw(session: &Session, Surface { buffer, area, .. }: Surface<'_>) {
    let Some(excerpt) = excerpt(session) else { return };
    if area.height == 0 {
        return;
    }
    let title = title(excerpt, usize::from(area.width).saturating_sub(TITLE_MARGIN));
    let inner = session.theme.pane(buffer, area, paint::title(&title), false);

    // Where there is little room, the lines before the query are the first to go.
    let lines_before = excerpt.line.saturating_sub(excerpt.first_line);
    let hidden = lines_before.saturating_sub(u32::from(inner.height) / 4);
    let lines = present::source::excerpt(excerpt).into_iter().skip(hidden as usize);
    let styled = lines.map(|line| Spans::styled(line.text, session.theme.tone(line.tone)));
    paint::put(buffer, inner, styled);
}

/// A long path loses its start, because the file's name and the line matter most.
fn title(excerpt: &Excerpt, room: usize) -> String {
    let place = format!("{}:{}", printable(&excerpt.file), excerpt.line);
    let excess = place.chars().count().saturating_sub(room);
    let end: String = place.chars().skip(excess).collect();
    let ellipsis = if excess > 0 { "…" } else { "" };
    format!("{ellipsis}{end} · F opens it")
}
