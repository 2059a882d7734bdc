//! An overlay of text to read: help, an entity, a rule, a lesson.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use super::paint::{self, Theme};
use crate::model::Key;
use crate::present::Line;

/// Text to read, which may lead on to an action of type `A`.
pub struct Sheet<A> {
    title: String,
    lines: Vec<Line>,
    scroll: usize,
    /// The entity that is inspected.
    pub entity: Option<Key>,
    /// What Enter does, with its name for the footer.
    pub next: Option<(&'static str, A)>,
}

impl<A> Sheet<A> {
    pub fn new(title: impl Into<String>, lines: Vec<Line>) -> Self {
        Self { title: title.into(), lines, scroll: 0, entity: None, next: None }
    }

    pub fn leading_to(self, name: &'static str, next: A) -> Self {
        Self { next: Some((name, next)), ..self }
    }

    pub fn about(self, entity: Key) -> Self {
        Self { entity: Some(entity), ..self }
    }

    pub fn step(&mut self, by: isize) {
        self.scroll = self.scroll.saturating_add_signed(by);
    }

    pub fn press(&mut self, key: &str) {
        match key {
            "down" | "j" => self.step(1),
            "up" | "k" => self.step(-1),
            "pagedown" | "space" => self.step(10),
            "pageup" => self.step(-10),
            "g" | "home" => self.step(isize::MIN),
            "G" | "end" => self.step(isize::MAX),
            _ => {}
        }
    }

    pub fn hints(&self) -> Vec<(&'static str, &'static str)> {
        let mut hints = Vec::new();
        if let Some((name, _)) = &self.next {
            hints.push(("⏎", *name));
        }
        hints.extend([("↑↓", "scroll"), ("esc", "close")]);
        hints
    }

    pub fn draw(&mut self, buffer: &mut Buffer, screen: Rect, theme: Theme, keys: &[(&str, &str)]) {
        // The frame takes four columns with its padding, and two lines. The cap of 1,000 lines only
        // keeps the height within a `u16`, since longer text scrolls.
        let width = 100.min(screen.width);
        let lines = theme.wrap(&self.lines, width.saturating_sub(4));
        let area = paint::centred(screen, width, lines.len().min(1000) as u16 + 2);
        paint::clear(buffer, area);
        let inner = theme.pane(buffer, area, paint::title(&self.title), true);
        paint::put_scrolled(buffer, inner, lines, &mut self.scroll);
        theme.put_keys(buffer, area, keys);
    }
}
