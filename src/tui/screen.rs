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
use super::{builder, source, why};
use crate::model::text::{counted, printable};
use crate::present::Tone;

/// From this width and height the plan has a pane of its own.
const ROOMY: (u16, u16) = (100, 30);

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
    if let Some(overlay) = &mut panes.overlay {
        screen.targets.clear();
        match overlay {
            Overlay::Picker(picker) => {
                caret = Some(picker.draw(session.theme, screen.part(body, true)))
            }
            Overlay::Sheet(sheet) => sheet.draw(screen.buffer, body, session.theme),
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
    let (takes_keys, focus, view) = (surface.focused, panes.focus, panes.views.open);
    let has_focus = |pane| takes_keys && focus == pane;
    let is_roomy = body.width >= ROOMY.0 && body.height + 2 >= ROOMY.1;
    let is_cramped = !is_roomy && view != View::Results && focus == Focus::View;
    let filters = builder::rows(&session.draft).len().min(100) as u16 + 2;
    let top = match is_roomy {
        _ if panes.is_zoomed() || (is_cramped && view != View::Indexes) => 0,
        true => (body.height / 2).min(20.max(filters + 12)),
        false => (body.height / 2).min(filters.max(if is_cramped { 7 } else { 11 })),
    };
    let heights = [top, panes.editor.height(session, body.width), u16::from(!is_roomy && top > 0)]
        .map(Length);
    let [top, gql, summary, lower] =
        Layout::vertical(heights.into_iter().chain([Fill(1)])).areas(body);
    let [left, right] = Layout::horizontal([Percentage(45), Fill(1)]).areas(top);
    if is_roomy {
        let [filters, why] =
            Layout::vertical([Length(filters.min(top.height / 2)), Fill(1)]).areas(left);
        panes.builder.draw(session, surface.part(filters, has_focus(Focus::Filters)));
        why::draw(session, surface.part(why, false), false);
        plan::draw_pane(
            session,
            panes.views.cost.pinned_lines(session),
            surface.part(right, false),
        );
    } else {
        panes.builder.draw(session, surface.part(left, has_focus(Focus::Filters)));
        why::draw(session, surface.part(right, false), true);
        plan::draw_line(session, surface.part(summary, false));
    }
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

fn draw_header(session: &Session, Surface { buffer, area, targets, .. }: Surface<'_>) {
    let mut right = area.right();
    for (profile, verdict) in session.verdicts.into_iter().rev() {
        let style = session.theme.tone(Tone::of_verdict(verdict));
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
    let file = session.workspace.path().and_then(|path| path.file_name());
    let kept = file.map_or("temporary".into(), |name| name.to_string_lossy());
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
