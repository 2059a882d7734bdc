//! Where each pane goes, and the line at the top.

use ratatui::layout::Constraint::{Fill, Length, Percentage};
use ratatui::layout::{Layout, Position, Rect};
use ratatui::text::Span;

use super::footer::Footer;
use super::paint::{self, BOLD, DIM, SELECTED};
use super::panes::{Overlay, Panes};
use super::session::Session;
use super::surface::{Focus, Surface, Target, View};
use super::views::plan;
use super::{builder, commands, source, welcome, why};
use crate::engine::Verdict;
use crate::model::text::{counted, printable};
use crate::present::{Tone, glossary};

/// From this width the plan has a pane of its own.
const ROOMY_WIDTH: u16 = 100;
/// A frame's two lines.
const FRAME: u16 = 2;
/// The view keeps this much, unless the verdict and its best fix need it.
const LEAST_VIEW: u16 = 8;

/// Returns where the caret is, if anything takes text. `is_running` is about the query.
pub fn draw(
    panes: &mut Panes,
    session: &Session,
    footer: &Footer<'_>,
    is_running: bool,
    mut screen: Surface<'_>,
) -> Option<Position> {
    let [header, body, bottom] =
        Layout::vertical([Length(1), Fill(1), Length(1)]).areas(screen.area);
    let mut caret = None;
    if let Some(learning) = &mut panes.learning {
        // Closing the lesson without predicting shows the answer, so there is no asking after that.
        learning.has_predicted |= panes.overlay.is_none();
    }
    if panes.learning.as_ref().is_none_or(|learning| learning.has_predicted) {
        draw_header(session, screen.part(header, false));
        caret = draw_body(panes, session, is_running, screen.part(body, panes.overlay.is_none()));
    }
    if panes.overlay.is_none() {
        let text: String = screen.buffer.content.iter().map(|cell| cell.symbol()).collect();
        panes.terms = glossary::terms_in(&text);
    }
    let commands = commands::available(panes).map(|(_, it)| (it.shown_key(), it.hint));
    let mut keys: Vec<_> = commands.filter(|(_, hint)| !hint.is_empty()).collect();
    if let Some(overlay) = &mut panes.overlay {
        screen.targets.clear();
        match overlay {
            Overlay::Picker(picker) => {
                caret = Some(picker.draw(session.theme, screen.part(body, true)))
            }
            Overlay::Sheet(sheet) => {
                keys.extend(sheet.hints());
                sheet.draw(screen.buffer, body, session.theme, &keys);
            }
        }
    }
    footer.draw(panes, session.theme, screen.part(bottom, false));
    caret
}

fn draw_body(
    panes: &mut Panes,
    session: &Session,
    is_running: bool,
    mut surface: Surface<'_>,
) -> Option<Position> {
    let mut body = surface.area;
    if let Some(learning) = &panes.learning {
        let task;
        [task, body] =
            Layout::vertical([Length(learning.height(session.theme, body.width)), Fill(1)])
                .areas(body);
        learning.draw(session.theme, surface.part(task, false));
    }
    if panes.is_welcoming {
        let lines;
        [lines, body] = Layout::vertical([Length(welcome::HEIGHT), Fill(1)]).areas(body);
        welcome::draw(session.theme, surface.part(lines, false));
    }
    let (takes_keys, focus, view) = (surface.focused, panes.focus, panes.views.open);
    let has_focus = |pane| takes_keys && focus == pane;
    let gql = panes.editor.height(session, body.width);
    let above = Rect { height: body.height.saturating_sub(gql), ..body };
    let top = if panes.is_zoomed() {
        0
    } else {
        draw_top(panes, session, surface.part(above, has_focus(Focus::Filters)))
    };
    let [_, gql, lower] = Layout::vertical([Length(top), Length(gql), Fill(1)]).areas(body);
    let code = if view == View::Results && !panes.is_zoomed() {
        source::height(session, lower.height)
    } else {
        0
    };
    let [code, lower] = Layout::vertical([Length(code), Fill(1)]).areas(lower);
    source::draw(session, surface.part(code, false));
    panes.views.draw(session, surface.part(lower, has_focus(Focus::View)), is_running);
    panes.editor.draw(session, surface.part(gql, has_focus(Focus::Gql)))
}

/// The filters, the verdict and the plan, each as tall as its content, within about half of the
/// surface. Returns the height that they took.
fn draw_top(panes: &mut Panes, session: &Session, mut surface: Surface<'_>) -> u16 {
    let (area, view, shows_fixes) = (surface.area, panes.views.open, panes.learning.is_none());
    let is_roomy = area.width >= ROOMY_WIDTH && area.height >= 24;
    // The Cost view has the plan in full, and the others have no use for it.
    let shows_plan = view == View::Results;
    let most = (area.height * 11 / 20).min(area.height.saturating_sub(LEAST_VIEW));
    let most =
        if shows_plan || panes.focus != Focus::View { most } else { most.min(area.height / 3) };
    let filters = builder::rows(&session.draft).len().min(100) as u16 + FRAME;
    let [left, right] = Layout::horizontal([Percentage(45), Fill(1)]).areas(area);
    let (needed, wanted) = why::heights(session, right.width, shows_fixes);
    let (needed, wanted) = (needed + FRAME, wanted + FRAME);
    let pinned = panes.views.cost.pinned_lines(session);

    let plan_lines =
        || plan::pane_lines(session, &pinned, right.width.saturating_sub(4), usize::MAX).len();
    let plan = if shows_plan && is_roomy { plan_lines().min(100) as u16 + FRAME } else { 0 };
    let height = filters.max(wanted + plan).min(most).max(needed).min(area.height);
    // The plan gives way to the verdict and its best fix, and keeps a few lines against the rest.
    let why = height.saturating_sub(plan).max(wanted.min(height / 2)).max(needed).min(height);
    let why = if plan == 0 || height - why <= FRAME + 2 { height } else { why.min(wanted) };
    panes.builder.draw(session, surface.part(Rect { height, ..left }, surface.focused));
    why::draw(session, surface.part(Rect { height: why, ..right }, false), shows_fixes);
    if why < height {
        plan::draw_pane(
            session,
            &pinned,
            surface.part(Rect { y: right.y + why, height: height - why, ..right }, false),
        );
        return height;
    }
    if shows_plan && session.answered().is_some() {
        plan::draw_line(session, surface.part(paint::row(area, height.into()), false));
        return height + 1;
    }
    height
}

fn draw_header(session: &Session, Surface { buffer, area, targets, .. }: Surface<'_>) {
    let mut right = area.right();
    for (profile, verdict) in session.verdicts.into_iter().rev() {
        // A refusal that a rewrite has overcome is no alarm.
        let is_overcome = session.rescue().is_some() && verdict != Verdict::Ok;
        let style =
            session.theme.tone(if is_overcome { Tone::Dim } else { Tone::of_verdict(verdict) });
        let label = Span::styled(
            format!(" {} {} ", profile.name, verdict.mark()),
            if profile == session.settings.profile {
                style.patch(SELECTED).patch(BOLD)
            } else {
                style
            },
        );
        let left = right.saturating_sub(label.width() as u16);
        let place = Rect { x: left, width: right - left, ..area };
        paint::put(buffer, place, [label.into()]);
        targets.push((place, Target::Profile(profile)));
        right = left;
    }
    let partition = match session.partition() {
        usual if usual.is_default() => String::new(),
        name => format!(" in {name}"),
    };
    let mut kept = match session.workspace.path().and_then(|path| path.file_name()) {
        Some(name) if session.is_kept() => name.to_string_lossy(),
        _ if session.has_unsaved_work => "temporary, unsaved".into(),
        _ => "temporary".into(),
    };
    if let Some(server) = &session.server {
        kept = format!("serving on {}", server.address).into();
    }
    let entities = match session.tree().kind {
        Some(_) => format!(" · {}", counted(session.stats().entities, "entity")),
        None => String::new(),
    };
    let mut spans = vec![
        Span::styled(" dslens ", session.theme.key()),
        Span::styled(printable(&format!(" {}{partition}", session.kind())).into_owned(), BOLD),
        Span::styled(entities, DIM),
        Span::styled(format!(" · {}", printable(&kept)), DIM),
    ];
    let room = right.saturating_sub(area.x + 1);
    while spans.len() > 2 && spans.iter().map(Span::width).sum::<usize>() > usize::from(room) {
        spans.pop();
    }
    paint::put(buffer, Rect { width: room, ..area }, [spans.into()]);
}
