//! The code that a saved query was read from.

use super::action::{Action, Effect};
use super::paint;
use super::picker::Item;
use super::session::Session;
use super::surface::Surface;
use crate::engine::Verdict;
use crate::model::text::{clipped, printable};
use crate::present::{self, Tone};
use crate::query::{Excerpt, Span};
use crate::rules::LateDiagnostic;
use crate::workspace::SavedQuery;

/// With the verdict of its worst shape.
pub fn item(session: &Session, saved: &SavedQuery) -> Item {
    let (statement, snapshot) =
        (saved.statement("", session.draft.defaults()), session.workspace.snapshot());
    let sent = statement.template.shapes.iter().flat_map(|it| statement.sent(&it.written));
    let verdicts =
        sent.map(|it| session.settings.request(it).judge(Some(snapshot.clone())).verdict());
    let worst = verdicts.max().filter(|_| saved.unindexed.is_empty()).unwrap_or(Verdict::Rejected);
    let name = saved.name.rsplit(['/', std::path::MAIN_SEPARATOR]).next().unwrap_or_default();
    let from_kind = saved.gql.split_once(" FROM ").map_or(&*saved.gql, |(_, rest)| rest);
    Item::new(&format!("{} {name}  {}", worst.mark(), clipped(from_kind, 200)), "")
        .toned(Tone::of_verdict(worst))
}

pub fn open_in_editor(session: &Session) -> Action {
    match &session.opened.source {
        Some(Excerpt { file, line, .. }) => Action::Terminal(Effect::Visit(file.into(), *line)),
        None => Action::say(
            Tone::Dim,
            "this query was not read from source; O opens a source file or a folder",
        ),
    }
}

/// Of the `room` that it shares with the results, which need little when there is no data.
pub fn height(session: &Session, room: u16) -> u16 {
    let Some(excerpt) = &session.opened.source else { return 0 };
    let most = if session.stats().entities == 0 { room.saturating_sub(3) } else { room / 2 };
    Some(most.min((excerpt.lines().count() + session.opened.unindexed.len()).min(100) as u16 + 2))
        .filter(|height| *height > 2)
        .unwrap_or(0)
}

pub fn draw(session: &Session, Surface { buffer, area, .. }: Surface<'_>) {
    let Some(excerpt) = session.opened.source.as_ref().filter(|_| area.height > 0) else { return };
    let title = format!("{}:{}", printable(&excerpt.file), excerpt.line);
    let spare = title.chars().count().saturating_sub(usize::from(area.width).saturating_sub(20));
    let title: String = title.chars().skip(spare).collect();
    let title = format!("{}{title} · F opens it", if spare > 0 { "…" } else { "" });
    let inner = session.theme.pane(buffer, area, paint::title(&title), false);
    // The lines before the query are the first to go.
    let before = (excerpt.line - excerpt.first_line).saturating_sub(u32::from(inner.height) / 4);
    let faults = session
        .opened
        .unindexed
        .iter()
        .map(|it| LateDiagnostic::Unindexed(it).at(Span::default()).message);
    let faults = faults.map(|message| Tone::Bad.line(format!("✗ {message}")));
    let lines = faults.chain(present::source::excerpt(excerpt).into_iter().skip(before as usize));
    paint::put(
        buffer,
        inner,
        lines.map(|line| ratatui::text::Line::styled(line.text, session.theme.tone(line.tone))),
    );
}
