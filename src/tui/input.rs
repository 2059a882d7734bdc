//! From keys, pastes and clicks to actions.
//!
//! A key goes to the first of these that wants it: a command that is available, the overlay, the
//! GQL line, and then the numbered fixes.

use crossterm::event::{
    Event, KeyCode, KeyEvent, KeyEventKind, KeyModifiers, MouseButton, MouseEvent, MouseEventKind,
};
use ratatui::layout::Position;

use super::action::Action;
use super::panes::{Overlay, Panes};
use super::session::Session;
use super::surface::{ClickTarget, ClickTargets, Focus, Screen};
use super::{commands, paste, why};
use crate::present::Tone;

pub fn interpret(
    event: Event,
    panes: &mut Panes,
    session: &Session,
    targets: &ClickTargets,
) -> Action {
    match event {
        Event::Key(key) if key.kind != KeyEventKind::Release => press(key, panes, session),
        Event::Paste(text) => paste::receive(&text, panes, session),
        Event::Mouse(mouse) => use_mouse(mouse, panes, session, targets),
        _ => Action::Nothing,
    }
}

/// Names a key as the command table does: `a`, `ctrl-r`, `enter`.
fn key_name(key: KeyEvent) -> String {
    let name = match key.code {
        KeyCode::Char(' ') => "space".to_owned(),
        KeyCode::Char(c) => c.to_string(),
        other => format!("{other:?}").to_lowercase(),
    };
    if key.modifiers.contains(KeyModifiers::CONTROL) { format!("ctrl-{name}") } else { name }
}

fn press(key: KeyEvent, panes: &mut Panes, session: &Session) -> Action {
    let name = key_name(key);
    if name == "ctrl-c" {
        return Action::Interrupt;
    }
    for (row, command) in commands::available(panes) {
        if command.keys.split(' ').any(|own| own == name) {
            return Action::Run(row);
        }
    }

    if panes.overlay.is_some() {
        return press_in_overlay(&name, key, panes, session);
    }
    if panes.screen == Screen::Application {
        if !panes.tables.is_typing {
            return Action::Nothing;
        }
        return panes.tables.press(session, &name, key);
    }
    if panes.focus == Focus::Gql {
        return panes.editor.press(session, &name, key);
    }
    match name.parse::<usize>() {
        Ok(1..=9) if panes.learning.is_some() => Action::say(
            Tone::Dim,
            "in a lesson the fix is yours to choose: w lists them, H gives a hint",
        ),
        // The screen numbers the fixes from 1, and `apply_fix` counts from 0.
        Ok(number @ 1..=9) => why::apply_fix(session, number - 1),
        _ => Action::Nothing,
    }
}

fn press_in_overlay(name: &str, key: KeyEvent, panes: &mut Panes, session: &Session) -> Action {
    match (&mut panes.overlay, name) {
        (_, "enter") => return confirm(panes, session),
        (_, "esc") | (Some(Overlay::Sheet(_)), "q" | "?") => panes.overlay = None,
        (Some(Overlay::Picker(picker)), _) => {
            if let Some(action) = picker.take_shortcut(session, name) {
                panes.overlay = None;
                return action;
            }
            picker.press(name, key);
        }
        (Some(Overlay::Sheet(sheet)), _) => sheet.press(name),
        (None, _) => {}
    }
    Action::Nothing
}

/// Takes the overlay's answer and closes it. A picker that finds fault with the answer stays open.
fn confirm(panes: &mut Panes, session: &Session) -> Action {
    let action = match &mut panes.overlay {
        Some(Overlay::Picker(picker)) => match picker.accept(session) {
            Some(action) => action,
            None => return Action::Nothing,
        },
        Some(Overlay::Sheet(sheet)) => sheet.next.take().map_or(Action::Nothing, |(_, next)| next),
        None => Action::Nothing,
    };
    panes.overlay = None;
    action
}

fn use_mouse(
    mouse: MouseEvent,
    panes: &mut Panes,
    session: &Session,
    targets: &ClickTargets,
) -> Action {
    // Targets overlap. A pane comes before the things in it.
    let pointer = Position::new(mouse.column, mouse.row);
    let mut under_pointer =
        targets.iter().filter(|(area, _)| area.contains(pointer)).map(|(_, target)| *target);

    let (down, across) = match mouse.kind {
        MouseEventKind::Down(MouseButton::Left) => {
            let actions = under_pointer.map(|target| click(target, panes, session));
            return Action::All(actions.collect());
        }
        MouseEventKind::ScrollDown => (1, 0),
        MouseEventKind::ScrollUp => (-1, 0),
        MouseEventKind::ScrollRight => (0, 1),
        MouseEventKind::ScrollLeft => (0, -1),
        _ => return Action::Nothing,
    };

    // The wheel scrolls the pane that it is over, which takes the focus first.
    let focusing = match under_pointer.next() {
        Some(ClickTarget::Pane(pane @ (Focus::Filters | Focus::View))) => {
            panes.set_focus(session, pane)
        }
        _ => Action::Nothing,
    };
    focusing.and(panes.step(session, down, across))
}

fn click(target: ClickTarget, panes: &mut Panes, session: &Session) -> Action {
    match target {
        ClickTarget::Pane(pane) => Action::Focus(pane),
        ClickTarget::Tab(view) => Action::Open(view),
        ClickTarget::Profile(profile) => why::switch_profile(session, profile),
        ClickTarget::Fix(number) => why::apply_fix(session, number),
        ClickTarget::Command(row) => Action::Run(row),
        ClickTarget::Filter(row) => panes.builder.click(session, row),
        ClickTarget::Cell(row, column) => panes.views.current().click(session, row, column),
        ClickTarget::Topic(topic) => panes.tables.show(topic),
        ClickTarget::Heading(column) => panes.tables.sort_by(session, column),
        ClickTarget::Row(row) => panes.tables.click(session, row),
        ClickTarget::Choice(row) => {
            let Some(Overlay::Picker(picker)) = &mut panes.overlay else { return Action::Nothing };
            picker.select(row);
            confirm(panes, session)
        }
    }
}
