//! An overlay of text to read: help, an entity, a rule, a lesson.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use super::app::{App, Overlay};
use super::paint::{self, Theme};
use crate::explore::Line;
use crate::model::Key;

/// What Enter does, with its name for the footer.
pub type Next = (&'static str, Box<dyn FnOnce(&mut App)>);

pub struct Sheet {
    title: String,
    lines: Vec<Line>,
    pub scroll: usize,
    /// The entity that is inspected.
    pub entity: Option<Key>,
    pub next: Option<Next>,
}

impl Sheet {
    pub fn new(title: impl Into<String>, lines: Vec<Line>) -> Self {
        Self { title: title.into(), lines, scroll: 0, entity: None, next: None }
    }

    pub fn hints(&self) -> Vec<(&'static str, &'static str)> {
        self.next
            .iter()
            .map(|(name, _)| ("⏎", *name))
            .chain([("↑↓", "scroll"), ("esc", "close")])
            .collect()
    }

    pub fn draw(&mut self, buffer: &mut Buffer, screen: Rect, theme: Theme) {
        let width = 100.min(screen.width);
        let lines = theme.wrap(&self.lines, width.saturating_sub(4));
        let area = paint::centred(screen, width, lines.len().min(1000) as u16 + 2);
        paint::clear(buffer, area);
        let inner = theme.pane(buffer, area, paint::title(&self.title), true);
        paint::put_scrolled(buffer, inner, lines, &mut self.scroll);
    }
}

impl App {
    pub fn open_sheet(&mut self, title: &str, lines: Vec<Line>) {
        self.overlay = Some(Overlay::Sheet(Sheet::new(title, lines)));
    }

    /// A sheet on which Enter goes on to `then`.
    pub fn offer(
        &mut self,
        title: &str,
        lines: Vec<Line>,
        name: &'static str,
        then: impl FnOnce(&mut Self) + 'static,
    ) {
        self.overlay = Some(Overlay::Sheet(Sheet {
            next: Some((name, Box::new(then))),
            ..Sheet::new(title, lines)
        }));
    }

    pub fn press_in_sheet(&mut self, name: &str) {
        match name {
            "down" | "j" => self.step(1, 0),
            "up" | "k" => self.step(-1, 0),
            "pagedown" | "space" => self.step(10, 0),
            "pageup" => self.step(-10, 0),
            "g" | "home" => self.step(isize::MIN, 0),
            "G" | "end" => self.step(isize::MAX, 0),
            "esc" | "q" | "?" => self.overlay = None,
            "enter" => {
                if let Some(Overlay::Sheet(Sheet { next: Some((_, then)), .. })) =
                    self.overlay.take()
                {
                    then(self);
                }
            }
            _ => {}
        }
    }
}
