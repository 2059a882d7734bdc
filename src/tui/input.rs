//! From keys, pastes and clicks to commands.

use crossterm::event::{
    Event, KeyCode, KeyEvent, KeyEventKind, KeyModifiers, MouseButton, MouseEvent, MouseEventKind,
};
use ratatui::layout::Position;

use super::app::{App, Focus, Overlay};
use super::views::View;
use crate::explore::Tone;
use crate::rules::Profile;

/// Something on the screen that can be clicked.
#[derive(Clone, Copy)]
pub enum Target {
    Pane(Focus),
    Tab(View),
    Profile(&'static Profile),
    Fix(usize),
    Command(fn(&mut App)),
    /// A line of the builder.
    Filter(usize),
    /// A row and a column of the current view.
    Cell(usize, usize),
    Choice(usize),
}

/// As the command table writes it: `a`, `ctrl-r`, `enter`.
pub fn key_name(key: KeyEvent) -> String {
    let name = match key.code {
        KeyCode::Char(' ') => "space".to_owned(),
        KeyCode::Char(c) => c.to_string(),
        other => format!("{other:?}").to_lowercase(),
    };
    if key.modifiers.contains(KeyModifiers::CONTROL) { format!("ctrl-{name}") } else { name }
}

impl App {
    pub fn handle(&mut self, event: Event) {
        match event {
            Event::Key(key) if key.kind != KeyEventKind::Release => self.press(key),
            Event::Paste(text) => match &mut self.overlay {
                Some(Overlay::Picker(picker)) => picker.paste(&text),
                Some(Overlay::Sheet(_)) => {}
                None => self.paste(&text),
            },
            Event::Mouse(mouse) => self.point(mouse),
            _ => {}
        }
    }

    fn press(&mut self, key: KeyEvent) {
        let name = key_name(key);
        self.status = None;
        if name == "ctrl-c" {
            self.quitting = !self.jobs.cancel();
            return self.say(Tone::Warn, "cancelled; press Ctrl+C again to quit");
        }
        let command =
            self.available().find(|command| command.keys.split(' ').any(|own| own == name));
        match (&self.overlay, command) {
            (Some(Overlay::Picker(_)), _) => self.press_in_picker(&name, key),
            (None, _) if self.focus == Focus::Gql => self.press_in_editor(&name, key),
            (_, Some(command)) => (command.run)(self),
            (Some(Overlay::Sheet(_)), None) => self.press_in_sheet(&name),
            (None, None) => name
                .parse()
                .into_iter()
                .filter(|number| (1..=9).contains(number))
                .for_each(|number: usize| self.apply_fix(number - 1)),
        }
    }

    fn point(&mut self, mouse: MouseEvent) {
        let here = Position::new(mouse.column, mouse.row);
        let under: Vec<_> = self
            .targets
            .iter()
            .filter(|(area, _)| area.contains(here))
            .map(|(_, target)| *target)
            .collect();
        let (down, across) = match mouse.kind {
            MouseEventKind::Down(MouseButton::Left) => {
                return under.into_iter().for_each(|target| self.click(target));
            }
            MouseEventKind::ScrollDown => (1, 0),
            MouseEventKind::ScrollUp => (-1, 0),
            MouseEventKind::ScrollRight => (0, 1),
            MouseEventKind::ScrollLeft => (0, -1),
            _ => return,
        };
        if let Some(Target::Pane(pane @ (Focus::Filters | Focus::View))) = under.first() {
            self.set_focus(*pane);
        }
        self.step(down, across);
    }

    fn click(&mut self, target: Target) {
        match target {
            Target::Pane(pane) => self.set_focus(pane),
            Target::Tab(view) => self.open_view(view),
            Target::Profile(profile) => self.set_profile(profile),
            Target::Fix(number) => self.apply_fix(number),
            Target::Command(run) => run(self),
            Target::Filter(row) if row == self.builder_row => self.change_row(),
            Target::Filter(row) => self.builder_row = row,
            Target::Cell(row, column) => self.click_in_view(row, column),
            Target::Choice(row) => self.click_in_picker(row),
        }
    }

    /// Moves the selection in whatever has the focus.
    pub fn step(&mut self, down: isize, across: isize) {
        match &mut self.overlay {
            Some(Overlay::Picker(picker)) => picker.step(down),
            Some(Overlay::Sheet(sheet)) => sheet.scroll = sheet.scroll.saturating_add_signed(down),
            None if self.focus == Focus::View => self.step_in_view(down, across),
            None => {
                self.builder_row =
                    self.builder_row.saturating_add_signed(down).min(self.builder_rows().len() - 1)
            }
        }
    }

    pub fn set_focus(&mut self, focus: Focus) {
        match (self.focus, focus) {
            (Focus::Gql, Focus::Gql) => {}
            (_, Focus::Gql) => self.checkpoint(),
            (Focus::Gql, _) => self.leave_editor(),
            _ => {}
        }
        if focus == Focus::Filters && self.is_zoomed() {
            (self.zoomed, self.view) = (false, View::Results);
        }
        self.focus = focus;
    }

    /// The GQL line is left out, so that Tab never lands where letters stop being commands.
    pub fn cycle_focus(&mut self) {
        self.set_focus(if self.focus == Focus::View { Focus::Filters } else { Focus::View });
    }
}
