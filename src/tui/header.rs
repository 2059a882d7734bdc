//! The line at the top: what is open, and in the builder the verdict of the query as written.

use std::path::PathBuf;

use ratatui::layout::Rect;
use ratatui::text::{Line as Spans, Span};

use super::paint::{self, BOLD, DIM, SELECTED, Theme};
use super::panes::Panes;
use super::session::Session;
use super::surface::{ClickTarget, Screen, Surface};
use crate::model::StandIn;
use crate::model::text::{counted, printable};
use crate::present::{self, Line, Tone};
use crate::rules::Profile;

/// The program's name and the kind are shown however narrow the screen is.
const KEPT_SPANS: usize = 2;

pub fn draw(panes: &Panes, session: &Session, mut surface: Surface<'_>) {
    let area = surface.area;
    let (name, details, right_part_start) = match panes.screen {
        Screen::Query => {
            let verdicts_start = draw_verdicts(panes, session, &mut surface);
            (kind_and_namespace(session), of_the_query(session), verdicts_start)
        }
        Screen::Application => {
            let profile = Spans::styled(format!(" {} ", session.settings.profile.name), DIM);
            let profile_start = area.right().saturating_sub(profile.width() as u16);
            paint::put(surface.buffer, area, [profile.right_aligned()]);
            (application_name(session), of_the_application(session), profile_start)
        }
    };
    let room = right_part_start.saturating_sub(area.x + 1);

    let mut spans = vec![
        Span::styled(" dslens ", session.theme.key()),
        Span::styled(format!(" {}", printable(&name)), BOLD),
    ];
    if panes.has_work_to_offer {
        spans.push(Span::styled(" · J opens unsaved work", session.theme.tone(Tone::Warn)));
    }
    for Line { tone, text } in details {
        spans.push(Span::styled(format!(" · {text}"), session.theme.tone(tone)));
    }

    while spans.len() > KEPT_SPANS && spans.iter().map(Span::width).sum::<usize>() > room.into() {
        spans.pop();
    }
    paint::put(surface.buffer, Rect { width: room, ..area }, [spans.into()]);
}

fn of_the_query(session: &Session) -> Vec<Line> {
    let mut details = Vec::new();
    if session.stand_in().is_some() {
        details.push(Tone::Warn.line("stand-in data"));
    } else if session.tree().kind.is_some() {
        details.push(Tone::Dim.line(counted(session.stats().entities, "entity")));
    }
    details.push(Tone::Dim.line(whereabouts(session)));
    details
}

fn of_the_application(session: &Session) -> Vec<Line> {
    let totals = session.with_facts(|facts| facts.totals()).into_iter().flatten();
    let mut details: Vec<Line> = totals.map(|total| Tone::Dim.line(total)).collect();
    if !session.workspace.stand_ins().is_empty() {
        details.push(Tone::Warn.line("stand-in data"));
    }
    if let (Some(file), services @ 2..) =
        (session.opened.index_file(), session.opened.services().len())
    {
        details.insert(0, Tone::Accent.line(format!("1 of {services} services (V)")));
        details.push(Tone::Dim.line(file.display().to_string()));
    }
    if session.server.is_some() || session.is_kept() {
        details.push(Tone::Dim.line(whereabouts(session)));
    }
    details
}

/// The name of the folder or the file that is open.
fn application_name(session: &Session) -> String {
    let root = session.opened.roots.first().map(PathBuf::as_path).or(session.opened.index_file());
    let whole = root.and_then(|path| path.canonicalize().ok()).unwrap_or_default();
    whole.file_name().map_or("workspace".to_owned(), |name| name.display().to_string())
}

/// The line under the header that says what the builder's figures rest on.
pub fn draw_assumptions(stand_in: &StandIn, theme: Theme, surface: Surface<'_>) {
    const KEY_HINT: &str = "changes this ";
    let room = usize::from(surface.area.width).saturating_sub(KEY_HINT.len() + " % ".len());
    let text = format!(" Made up: {}", present::stand_in::assumptions(stand_in));
    let line = Spans::from(vec![
        Span::styled(paint::fitted(&text, room), theme.tone(Tone::Warn)),
        Span::styled(" % ", theme.key()),
        Span::styled(KEY_HINT, DIM),
    ]);
    paint::put(surface.buffer, surface.area, [line]);
}

/// Draws the verdicts against the right edge, and returns the column where they start.
fn draw_verdicts(panes: &Panes, session: &Session, surface: &mut Surface<'_>) -> u16 {
    // The older eras are shown in a lesson, and to someone who has switched to one.
    let shows_every_era =
        panes.learning.is_some() || session.settings.profile != &Profile::FIRESTORE;

    let mut right = surface.area.right();
    for (profile, verdict) in session.verdicts.into_iter().rev() {
        let name = profile.name;
        let label = if profile == session.settings.profile {
            let Line { tone, text } = present::explanation::short_verdict(session.judged());
            let style = session.theme.tone(tone).patch(SELECTED).patch(BOLD);
            Span::styled(format!(" {name} {text} "), style)
        } else if shows_every_era {
            let style = session.theme.tone(Tone::of_verdict(verdict));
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
        session.kind().to_owned()
    } else {
        format!("{} in {}", session.kind(), session.partition())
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
