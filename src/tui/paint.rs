//! Styles, and the few drawing steps that every pane shares.
//!
//! Text sits on the terminal's own background, in mid-tones that read on both light and dark; the
//! 16 named colours do not, since their cyan and yellow vanish on white. Every colour is paired
//! with a mark or a modifier.

use std::ops::Range;

use ratatui::buffer::Buffer;
use ratatui::layout::{Alignment, Margin, Rect};
use ratatui::style::{Color, Modifier, Style};
use ratatui::text::{Line as Spans, Span};
use ratatui::widgets::{Block, BorderType, Clear, Widget};
use unicode_segmentation::UnicodeSegmentation;

pub use crate::model::text::width;
use crate::model::text::{clipped, printable};
use crate::present::{Line, Tone};

pub const BLUE: Color = Color::Indexed(32);
pub const GREEN: Color = Color::Indexed(34);
pub const AMBER: Color = Color::Indexed(172);
pub const RED: Color = Color::Indexed(203);
pub const VIOLET: Color = Color::Indexed(134);
pub const TEAL: Color = Color::Indexed(37);

pub const DIM: Style = Style::new().add_modifier(Modifier::DIM);
pub const BOLD: Style = Style::new().add_modifier(Modifier::BOLD);
pub const SELECTED: Style = Style::new().add_modifier(Modifier::REVERSED);

#[derive(Clone, Copy)]
pub struct Theme {
    pub colour: bool,
}

impl Theme {
    /// Text in a colour, or plain text if colours are off.
    pub fn ink(self, colour: Color) -> Style {
        if self.colour { Style::new().fg(colour) } else { Style::new() }
    }

    pub fn tone(self, tone: Tone) -> Style {
        match tone {
            Tone::Plain => Style::new(),
            Tone::Heading => BOLD,
            Tone::Dim => DIM,
            Tone::Accent => self.ink(BLUE),
            Tone::Good => self.ink(GREEN),
            Tone::Warn => self.ink(AMBER),
            Tone::Bad => self.ink(RED),
        }
    }

    /// The style of keys, and of whatever has the focus.
    pub fn key(self) -> Style {
        self.tone(Tone::Accent).patch(BOLD)
    }

    /// The style of the part of a text that was searched for.
    pub fn matched(self) -> Style {
        self.ink(VIOLET).add_modifier(Modifier::BOLD | Modifier::UNDERLINED)
    }

    /// Draws a frame, and returns the room inside it.
    pub fn pane<'a>(
        self,
        buffer: &mut Buffer,
        area: Rect,
        title: impl Into<Spans<'a>>,
        focused: bool,
    ) -> Rect {
        let (border, style) = if focused {
            (BorderType::Thick, self.tone(Tone::Accent))
        } else {
            (BorderType::Rounded, DIM)
        };
        let block = Block::bordered()
            .border_type(border)
            .border_style(style)
            .title(title)
            .title_style(Style::reset());
        let inner = block.inner(area);
        block.render(area, buffer);
        inner.inner(Margin::new(1, 0))
    }

    /// Lists keys, each with what it does, on the right of a frame's lower edge.
    pub fn put_keys(self, buffer: &mut Buffer, frame: Rect, keys: &[(&str, &str)]) {
        let mut line = Spans::default();
        for (key, name) in keys {
            line.push_span(Span::styled(format!(" {key} "), self.key().not_dim()));
            line.push_span(Span::styled(format!("{name} "), Style::reset().patch(DIM)));
        }

        let lower_edge = row(frame, usize::from(frame.height.saturating_sub(1)));
        put(buffer, lower_edge.inner(Margin::new(2, 0)), [line.right_aligned()]);
    }

    /// Wraps each line as [`wrapped`] does, in the style of its tone.
    pub fn wrap(self, lines: &[Line], width: u16) -> Vec<Spans<'static>> {
        let mut styled = Vec::new();
        for line in lines {
            for text in wrapped(&line.text, width.into()) {
                styled.push(Spans::styled(text, self.tone(line.tone)));
            }
        }
        styled
    }
}

/// A frame's title.
pub fn title(text: &str) -> Span<'static> {
    Span::styled(format!(" {} ", printable(text)), BOLD)
}

/// Makes a user's text safe, and cuts or pads it to exactly `cells`.
pub fn fitted(text: &str, cells: usize) -> String {
    let text = clipped(&printable(text), cells).into_owned();
    let padding = cells.saturating_sub(width(&text));
    text + &" ".repeat(padding)
}

/// Wraps at spaces, and inside a word only if it is too long for any line.
pub fn wrapped(text: &str, cells: usize) -> Vec<String> {
    let indent = " ".repeat(hanging_indent(text).min(cells / 2));
    let mut lines = Vec::new();
    let mut line = String::new();
    let mut used = 0;

    for word in text.split_inclusive(' ') {
        let fits_alone = width(word.trim_end()) + indent.len() <= cells;
        let pieces = if fits_alone { vec![word] } else { word.graphemes(true).collect() };
        for piece in pieces {
            let overflows = used + width(piece.trim_end()) > cells;
            if overflows && used > indent.len() {
                lines.push(line);
                line = indent.clone();
                used = indent.len();
            }
            line.push_str(piece);
            used += width(piece);
        }
    }
    lines.push(line);
    lines
}

/// Later lines keep the first one's indent, and hang under its text if it has a mark such as `✗ `.
fn hanging_indent(text: &str) -> usize {
    let body = text.trim_start_matches(' ');
    let indent = text.len() - body.len();
    let has_mark =
        body.starts_with(|c: char| !c.is_alphabetic()) && body.chars().nth(1) == Some(' ');
    if has_mark { indent + 2 } else { indent }
}

/// Draws `value` out of `most` in eighths of a cell, padded to `cells`. Anything above zero shows.
pub fn bar(value: u64, most: u64, cells: usize) -> String {
    let eighths = steps_filled(value, most, 8 * cells);
    let tip = ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"][eighths % 8];
    format!("{:cells$}", "█".repeat(eighths / 8) + tip)
}

/// Draws the same in half cells, and thin enough for bars on neighbouring lines to stay apart.
pub fn thin_bar(value: u64, most: u64, cells: usize) -> String {
    let halves = steps_filled(value, most, 2 * cells);
    let tip = ["", "╸"][halves % 2];
    format!("{:cells$}", "━".repeat(halves / 2) + tip)
}

/// How many of the steps `value` out of `most` fills, rounded up.
fn steps_filled(value: u64, most: u64, steps: usize) -> usize {
    let scaled = u128::from(value.min(most)) * steps as u128;
    scaled.div_ceil(u128::from(most.max(1))) as usize
}

/// Row `at` of an area, or an empty one past its end.
pub fn row(area: Rect, at: usize) -> Rect {
    let offset = at.min(area.height.into()) as u16;
    Rect { y: area.y.saturating_add(offset), height: 1, ..area }.intersection(area)
}

/// Draws as many of the lines as fit, from the top of the area.
pub fn put<'a>(buffer: &mut Buffer, area: Rect, lines: impl IntoIterator<Item = Spans<'a>>) {
    for (at, line) in lines.into_iter().take(area.height.into()).enumerate() {
        put_line(buffer, row(area, at), &line);
    }
}

/// Draws span by span, because a `Line` measures half-width kana short and would shift what follows.
fn put_line(buffer: &mut Buffer, place: Rect, line: &Spans<'_>) {
    if place.is_empty() {
        return;
    }

    let mut x = place.x;
    if line.alignment == Some(Alignment::Right) {
        let used: usize = line.spans.iter().map(|span| width(&span.content)).sum();
        x += usize::from(place.width).saturating_sub(used) as u16;
    }
    for span in &line.spans {
        let room = usize::from(place.right() - x);
        (x, _) = buffer.set_stringn(x, place.y, &span.content, room, line.style.patch(span.style));
    }
}

/// Draws from line `scroll`, which it keeps in range. If there is more, the last line says so.
pub fn put_scrolled(buffer: &mut Buffer, area: Rect, lines: Vec<Spans<'_>>, scroll: &mut usize) {
    let height = usize::from(area.height);
    let furthest = lines.len().saturating_sub(height);
    *scroll = furthest.min(*scroll);

    let rest = lines.into_iter().skip(*scroll);
    if *scroll < furthest && height > 1 {
        let more = Spans::styled("↓ more", DIM).right_aligned();
        put(buffer, area, rest.take(height - 1).chain([more]));
    } else {
        put(buffer, area, rest);
    }
}

/// A selection in a list, and the window that follows it.
#[derive(Clone, Copy, Debug, Default)]
pub struct ListCursor {
    pub at: usize,
    /// The first item in the window.
    top: usize,
}

impl ListCursor {
    /// Moves the selection within a list of `len` items.
    pub fn step(&mut self, by: isize, len: usize) {
        self.at = self.at.saturating_add_signed(by).min(len.saturating_sub(1));
    }

    /// The items to draw. The window moves as little as it must to hold the selection.
    pub fn window(&mut self, len: usize, height: u16) -> Range<usize> {
        // The list may have become shorter since the selection was made.
        self.step(0, len);

        let height = usize::from(height).max(1);
        let without_empty_lines = self.top.min(len.saturating_sub(height));
        let with_selection_last = (self.at + 1).saturating_sub(height);
        self.top = without_empty_lines.clamp(with_selection_last, self.at);
        self.top..len.min(self.top + height)
    }
}

/// The place for an overlay: in the middle, and a little high.
pub fn centred(area: Rect, width: u16, height: u16) -> Rect {
    let width = width.min(area.width);
    let height = height.min(area.height);
    let x = area.x + (area.width - width) / 2;
    let y = area.y + (area.height - height) / 3;
    Rect::new(x, y, width, height)
}

/// Blanks an overlay's place, and any wide character that reaches into it from the left.
pub fn clear(buffer: &mut Buffer, area: Rect) {
    Clear.render(area, buffer);

    let Some(x) = area.x.checked_sub(1) else { return };
    for y in area.top()..area.bottom() {
        if let Some(cell) = buffer.cell_mut((x, y))
            && width(cell.symbol()) > 1
        {
            cell.set_symbol(" ");
        }
    }
}
