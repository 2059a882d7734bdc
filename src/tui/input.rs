//! From keys, pastes and clicks to actions.

use crossterm::event::{
    Event, KeyCode, KeyEvent, KeyEventKind, KeyModifiers, MouseButton, MouseEvent, MouseEventKind,
};
use ratatui::layout::Position;

use super::action::Action;
use super::panes::{Overlay, Panes};
use super::session::Session;
use super::surface::{Focus, Target, Targets};
use super::{commands, paste, why};
use crate::present::Tone;

/// As the command table writes it: `a`, `ctrl-r`, `enter`.
fn key_name(key: KeyEvent) -> String {
    let name = match key.code {
        KeyCode::Char(' ') => "space".to_owned(),
        KeyCode::Char(c) => c.to_string(),
        other => format!("{other:?}").to_lowercase(),
    };
    if key.modifiers.contains(KeyModifiers::CONTROL) { format!("ctrl-{name}") } else { name }
}

pub fn interpret(event: Event, panes: &mut Panes, session: &Session, targets: &Targets) -> Action {
    match event {
        Event::Key(key) if key.kind != KeyEventKind::Release => press(key, panes, session),
        Event::Paste(text) => paste::receive(&text, panes, session),
        Event::Mouse(mouse) => point(mouse, panes, session, targets),
        _ => Action::Nothing,
    }
}

fn press(key: KeyEvent, panes: &mut Panes, session: &Session) -> Action {
    let name = key_name(key);
    if name == "ctrl-c" {
        return Action::Interrupt;
    }
    if let Some((row, _)) =
        commands::available(panes).find(|(_, it)| it.keys.split(' ').any(|own| own == name))
    {
        return Action::Run(row);
    }
    match (&mut panes.overlay, name.as_str()) {
        (Some(_), "enter") => return confirm(panes, session),
        (Some(_), "esc") | (Some(Overlay::Sheet(_)), "q" | "?") => panes.overlay = None,
        (Some(Overlay::Picker(picker)), _) => match picker.take_shortcut(session, &name) {
            Some(action) => {
                panes.overlay = None;
                return action;
            }
            None => picker.press(&name, key),
        },
        (Some(Overlay::Sheet(sheet)), _) => sheet.press(&name),
        (None, _) if panes.focus == Focus::Gql => return panes.editor.press(session, &name, key),
        (None, _) => {
            if let Ok(number @ 1..=9) = name.parse::<usize>() {
                return match panes.learning {
                    Some(_) => Action::say(
                        Tone::Dim,
                        "in a lesson the fix is yours to choose: w lists them, H gives a hint",
                    ),
                    None => why::apply_fix(session, number - 1),
                };
            }
        }
    }
    Action::Nothing
}

/// The overlay closes, unless it finds fault with the answer.
fn confirm(panes: &mut Panes, session: &Session) -> Action {
    let action = match &mut panes.overlay {
        Some(Overlay::Picker(picker)) => picker.accept(session),
        Some(Overlay::Sheet(sheet)) => {
            Some(sheet.next.take().map_or(Action::Nothing, |(_, next)| next))
        }
        None => None,
    };
    if action.is_some() {
        panes.overlay = None;
    }
    action.unwrap_or(Action::Nothing)
}

fn point(mouse: MouseEvent, panes: &mut Panes, session: &Session, targets: &Targets) -> Action {
    let here = Position::new(mouse.column, mouse.row);
    let mut under =
        targets.iter().filter(|(area, _)| area.contains(here)).map(|(_, target)| *target);
    let (down, across) = match mouse.kind {
        MouseEventKind::Down(MouseButton::Left) => {
            return Action::All(under.map(|it| click(it, panes, session)).collect());
        }
        MouseEventKind::ScrollDown => (1, 0),
        MouseEventKind::ScrollUp => (-1, 0),
        MouseEventKind::ScrollRight => (0, 1),
        MouseEventKind::ScrollLeft => (0, -1),
        _ => return Action::Nothing,
    };
    let focus = match under.next() {
        Some(Target::Pane(pane @ (Focus::Filters | Focus::View))) => panes.set_focus(session, pane),
        _ => Action::Nothing,
    };
    focus.and(panes.step(session, down, across))
}

fn click(target: Target, panes: &mut Panes, session: &Session) -> Action {
    match target {
        Target::Pane(pane) => Action::Focus(pane),
        Target::Tab(view) => Action::Open(view),
        Target::Profile(profile) => why::switch_profile(session, profile),
        Target::Fix(number) => why::apply_fix(session, number),
        Target::Command(row) => Action::Run(row),
        Target::Filter(row) => panes.builder.click(session, row),
        Target::Cell(row, column) => panes.views.current().click(session, row, column),
        Target::Choice(row) => {
            let Some(Overlay::Picker(picker)) = &mut panes.overlay else { return Action::Nothing };
            picker.select(row);
            confirm(panes, session)
        }
    }
}
