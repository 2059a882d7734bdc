//! Styles, and the few drawing steps that every pane shares.
//!
//! Text sits on the terminal's own background, in mid-tones that read on both light and dark; the
//! 16 named colours do not, since their cyan and yellow vanish on white. Every colour is paired
//! with a mark or a modifier.

use ratatui::buffer::Buffer;
use ratatui::layout::{Alignment, Rect};
use ratatui::style::{Color, Modifier, Style};
use ratatui::text::{Line as Spans, Span};
use ratatui::widgets::{Block, BorderType, Widget};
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

    /// For keys, and for whatever has the focus.
    pub fn key(self) -> Style {
        self.tone(Tone::Accent).patch(BOLD)
    }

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
        let (lines, style) = if focused {
            (BorderType::Thick, self.tone(Tone::Accent))
        } else {
            (BorderType::Rounded, DIM)
        };
        let block = Block::bordered()
            .border_type(lines)
            .border_style(style)
            .title(title)
            .title_style(Style::reset());
        let inner = block.inner(area);
        block.render(area, buffer);
        inner.inner(ratatui::layout::Margin::new(1, 0))
    }

    /// On the right of a frame's lower edge.
    pub fn put_keys(self, buffer: &mut Buffer, frame: Rect, keys: &[(&str, &str)]) {
        let spans = keys.iter().flat_map(|(key, name)| {
            [
                Span::styled(format!(" {key} "), self.key().not_dim()),
                Span::styled(format!("{name} "), Style::reset().patch(DIM)),
            ]
        });
        let edge = row(frame, usize::from(frame.height.saturating_sub(1)))
            .inner(ratatui::layout::Margin::new(2, 0));
        put(buffer, edge, [spans.collect::<Spans<'_>>().right_aligned()]);
    }

    /// Wraps at spaces where it can, keeping each line's indent and hanging under a leading mark.
    pub fn wrap(self, lines: &[Line], width: u16) -> Vec<Spans<'static>> {
        let styled = |line: &Line| {
            wrapped(&line.text, width.into())
                .into_iter()
                .map(|text| Spans::styled(text, self.tone(line.tone)))
                .collect::<Vec<_>>()
        };
        lines.iter().flat_map(styled).collect()
    }
}

pub fn title(text: &str) -> Span<'static> {
    Span::styled(format!(" {} ", printable(text)), BOLD)
}

/// Users' text, made safe and cut or padded to exactly `cells`.
pub fn fitted(text: &str, cells: usize) -> String {
    let text = clipped(&printable(text), cells).into_owned();
    let padding = cells.saturating_sub(width(&text));
    text + &" ".repeat(padding)
}

pub fn wrapped(text: &str, cells: usize) -> Vec<String> {
    let body = text.trim_start_matches(' ');
    let marked = body.chars().nth(1) == Some(' ') && body.starts_with(|c: char| !c.is_alphabetic());
    let indent = " ".repeat((text.len() - body.len() + if marked { 2 } else { 0 }).min(cells / 2));
    let (mut lines, mut line, mut used) = (Vec::new(), String::new(), 0);
    for word in text.split_inclusive(' ') {
        let fits_alone = width(word.trim_end()) + indent.len() <= cells;
        for piece in if fits_alone { vec![word] } else { word.graphemes(true).collect() } {
            if used + width(piece.trim_end()) > cells && used > indent.len() {
                lines.push(std::mem::replace(&mut line, indent.clone()));
                used = indent.len();
            }
            line.push_str(piece);
            used += width(piece);
        }
    }
    lines.push(line);
    lines
}

/// `value` out of `most` in eighths of a cell, padded to `cells`. Anything above zero shows.
pub fn bar(value: u64, most: u64, cells: usize) -> String {
    let eighths = share(value, most, 8 * cells);
    let tip = ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"][eighths % 8];
    format!("{:cells$}", "█".repeat(eighths / 8) + tip)
}

/// The same in half cells, and thin enough for bars on neighbouring lines to stay apart.
pub fn thin_bar(value: u64, most: u64, cells: usize) -> String {
    let halves = share(value, most, 2 * cells);
    format!("{:cells$}", "━".repeat(halves / 2) + ["", "╸"][halves % 2])
}

fn share(value: u64, most: u64, steps: usize) -> usize {
    (u128::from(value.min(most)) * steps as u128).div_ceil(u128::from(most.max(1))) as usize
}

/// Row `at` of an area, or an empty one past its end.
pub fn row(area: Rect, at: usize) -> Rect {
    Rect { y: area.y.saturating_add(at.min(area.height.into()) as u16), height: 1, ..area }
        .intersection(area)
}

pub fn put<'a>(buffer: &mut Buffer, area: Rect, lines: impl IntoIterator<Item = Spans<'a>>) {
    for (at, line) in lines.into_iter().take(area.height.into()).enumerate() {
        // Span by span, because a `Line` measures half-width kana short and would shift what follows.
        let place = row(area, at);
        let slack = usize::from(place.width)
            .saturating_sub(line.spans.iter().map(|span| width(&span.content)).sum());
        let mut x =
            place.x + if line.alignment == Some(Alignment::Right) { slack as u16 } else { 0 };
        for span in line.spans.iter().filter(|_| !place.is_empty()) {
            (x, _) = buffer.set_stringn(
                x,
                place.y,
                &span.content,
                (place.right() - x).into(),
                line.style.patch(span.style),
            );
        }
    }
}

/// Draws from line `scroll`, which it keeps in range, and marks that there is more.
pub fn put_scrolled(buffer: &mut Buffer, area: Rect, lines: Vec<Spans<'_>>, scroll: &mut usize) {
    let hidden = lines.len().saturating_sub(area.height.into());
    *scroll = hidden.min(*scroll);
    let more =
        (*scroll < hidden && area.height > 1).then(|| Spans::styled("↓ more", DIM).right_aligned());
    let shown = usize::from(area.height) - usize::from(more.is_some());
    put(buffer, area, lines.into_iter().skip(*scroll).take(shown).chain(more));
}

/// A selection in a list, and the window that follows it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Cursor {
    pub at: usize,
    top: usize,
}

impl Cursor {
    pub fn step(&mut self, by: isize, len: usize) {
        self.at = self.at.saturating_add_signed(by).min(len.saturating_sub(1));
    }

    pub fn window(&mut self, len: usize, height: u16) -> std::ops::Range<usize> {
        let height = usize::from(height).max(1);
        self.step(0, len);
        self.top = self
            .top
            .min(len.saturating_sub(height))
            .clamp((self.at + 1).saturating_sub(height), self.at);
        self.top..len.min(self.top + height)
    }
}

pub fn centred(area: Rect, width: u16, height: u16) -> Rect {
    let (width, height) = (width.min(area.width), height.min(area.height));
    Rect::new(area.x + (area.width - width) / 2, area.y + (area.height - height) / 3, width, height)
}

/// Blanks an overlay's place, and any wide character that reaches into it from the left.
pub fn clear(buffer: &mut Buffer, area: Rect) {
    ratatui::widgets::Clear.render(area, buffer);
    for y in area.top()..area.bottom() {
        if let Some(cell) = area
            .x
            .checked_sub(1)
            .and_then(|x| buffer.cell_mut((x, y)))
            .filter(|cell| width(cell.symbol()) > 1)
        {
            cell.set_symbol(" ");
        }
    }
}
