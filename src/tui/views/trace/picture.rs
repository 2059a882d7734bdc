//! The zig-zag, drawn: a lane for each scan, index order running down, and a line that follows the
//! merge's target from lane to lane.
//!
//! ```text
//!  key    A       B
//!    3    ●───────╮              A starts at 3, and B seeks to that.
//!    5    ╭───────●              B lands on 5, and A seeks to that.
//!    8    ◉━━━━━━━◉━━ ✓ match    Both have 8.
//! ```

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::{Color, Style};
use ratatui::text::Span;

use crate::exec::Trace;
use crate::model::text::{clipped, counted, joined, printable, thousands};
use crate::present::{Tone, plan};
use crate::tui::paint::{self, BOLD, DIM, SELECTED, Theme};
use crate::tui::views::replay::{Replay, Stroke, entries_before, has_entry, label, letter};

const LANE_COLOURS: [Color; 5] =
    [paint::BLUE, paint::VIOLET, paint::AMBER, paint::TEAL, paint::RED];
const LEAST_KEY_CELLS: usize = 7;
const MOST_LANE_CELLS: u16 = 46;
/// A match's line runs this far past the last lane, and then comes its outcome.
const OVERHANG: u16 = 3;
const OUTCOME_CELLS: u16 = 13;
/// A lane of this width has room to count its seeks too.
const CELLS_FOR_SEEKS: usize = 21;
/// Only the latest strokes can be in view, so no more than this many for each line are drawn.
const STROKES_A_LINE: usize = 4;

/// A line of the picture: a row, or the rows left out before one.
#[derive(Clone, Copy, PartialEq)]
enum Band {
    Row(usize),
    GapBefore(usize),
}

pub struct Picture<'a> {
    trace: &'a Trace,
    replay: &'a Replay,
    theme: Theme,
    body: Rect,
    /// The bands in view, one for each line of the body.
    bands: Vec<Band>,
    key_cells: u16,
    lane_cells: u16,
}

impl<'a> Picture<'a> {
    /// It is scrolled so that `current_row` is three quarters of the way down.
    pub fn new(
        trace: &'a Trace,
        replay: &'a Replay,
        theme: Theme,
        body: Rect,
        current_row: Option<usize>,
    ) -> Self {
        let all = bands(trace);
        let height = usize::from(body.height);
        let current = current_row.and_then(|row| line_of(&all, row)).unwrap_or(0);
        let first = current.saturating_sub(height * 3 / 4).min(all.len().saturating_sub(height));
        let bands = all.into_iter().skip(first).take(height).collect();

        let key_cells = key_cells(trace, body.width);
        let lane_cells = lane_cells(trace, body.width.saturating_sub(key_cells + 2));
        Self { trace, replay, theme, body, bands, key_cells, lane_cells }
    }

    fn lane_x(&self, lane: usize) -> u16 {
        let first_lane = self.body.x + self.key_cells + 2;
        first_lane.saturating_add((lane as u16).saturating_mul(self.lane_cells))
    }

    fn ink(&self, lane: usize) -> Style {
        self.theme.ink(LANE_COLOURS[lane % LANE_COLOURS.len()])
    }

    fn line(&self, line: usize) -> Rect {
        paint::row(self.body, line)
    }

    pub fn draw_headings(&self, buffer: &mut Buffer, head: Rect) {
        let names = self.trace.columns.iter().map(ToString::to_string).chain(["key".to_owned()]);
        let names = printable(&joined(names, " · ")).into_owned();
        let cells = usize::from(self.key_cells) - 1;
        let heading = format!("{:>cells$}", clipped(&names, cells));
        write(buffer, paint::row(head, 0), head.x, &heading, DIM);

        for lane in 0..self.trace.lanes.len() {
            self.draw_lane_name(buffer, head, lane);
            self.draw_lane_counts(buffer, head, lane);
        }
    }

    fn draw_lane_name(&self, buffer: &mut Buffer, head: Rect, lane: usize) {
        let x = self.lane_x(lane).saturating_sub(1);
        let cells = usize::from(self.lane_cells).saturating_sub(1);
        let ink = self.ink(lane);
        let badge = format!(" {} ", letter(lane));
        write(buffer, paint::row(head, 0), x, &badge, ink.patch(SELECTED).patch(BOLD));

        let merged = if self.trace.is_merge { &self.trace.lanes[..] } else { &[] };
        let name = plan::scan_label(&self.trace.lanes[lane], merged.iter().map(|scan| &**scan));
        let name = printable(&name);

        // Scans of one list differ only in their values, so those get a line of their own.
        let (property, condition) = name.split_once(' ').unwrap_or((&name, ""));
        // The lane's badge and the space after it take four cells.
        let property = clipped(property, cells.saturating_sub(4));
        write(buffer, paint::row(head, 0), x.saturating_add(4), &property, ink);
        write(buffer, paint::row(head, 1), x, &clipped(condition, cells), ink.patch(BOLD));
    }

    fn draw_lane_counts(&self, buffer: &mut Buffer, head: Rect, lane: usize) {
        let x = self.lane_x(lane).saturating_sub(1);
        let cells = usize::from(self.lane_cells).saturating_sub(1);
        let state = &self.replay.lanes[lane];

        let mut read = counted(state.landed.len() as u64, "entry");
        if cells >= CELLS_FOR_SEEKS {
            read += &format!(", {}", counted(state.seeks, "seek"));
        }
        write(buffer, paint::row(head, 2), x, &clipped(&read, cells), Style::new());

        let done = if state.ran_out { ", done" } else { "" };
        let skipped = format!("{} skipped{done}", thousands(state.skipped));
        write(buffer, paint::row(head, 3), x, &clipped(&skipped, cells), DIM);
    }

    /// Draws in three layers: the lanes, the line over them, and the rows' marks over that.
    pub fn draw_body(&self, buffer: &mut Buffer) {
        self.draw_lanes(buffer);

        let strokes = &self.replay.strokes;
        let oldest = strokes.len().saturating_sub(STROKES_A_LINE * usize::from(self.body.height));
        for stroke in &strokes[oldest..] {
            self.draw_across(buffer, *stroke);
            self.draw_down(buffer, *stroke);
        }

        for (line, band) in self.bands.iter().enumerate() {
            if let Band::Row(row) = band {
                self.draw_row(buffer, self.line(line), *row);
            }
        }
    }

    fn draw_lanes(&self, buffer: &mut Buffer) {
        for (line, band) in self.bands.iter().enumerate() {
            for lane in 0..self.trace.lanes.len() {
                let x = self.lane_x(lane);
                write(buffer, self.line(line), x, "┊", DIM);

                let Band::GapBefore(row) = band else { continue };
                let hidden = hidden_before(self.trace, *row, lane);
                if hidden > 0 {
                    write(
                        buffer,
                        self.line(line),
                        x.saturating_add(2),
                        &counted(hidden, "row"),
                        DIM,
                    );
                }
            }
        }
    }

    fn draw_across(&self, buffer: &mut Buffer, Stroke { from, to }: Stroke) {
        let Some(line) = line_of(&self.bands, from.row) else { return };
        if from.lane == to.lane {
            return;
        }

        let line = self.line(line);
        let ink = self.ink(to.lane);
        let left = self.lane_x(from.lane.min(to.lane));
        let right = self.lane_x(from.lane.max(to.lane));
        let between = "─".repeat(usize::from(right - left).saturating_sub(1));
        write(buffer, line, left.saturating_add(1), &between, ink);

        let x = self.lane_x(to.lane);
        // Where an earlier stroke passes through this cell, a junction keeps its line whole.
        let is_crossed = buffer.cell((x, line.y)).is_some_and(|cell| cell.symbol() == "─");
        let corner = if is_crossed {
            "┬"
        } else if to.lane > from.lane {
            "╮"
        } else {
            "╭"
        };
        write(buffer, line, x, corner, ink);
    }

    fn draw_down(&self, buffer: &mut Buffer, Stroke { from, to }: Stroke) {
        for (line, &(Band::Row(row) | Band::GapBefore(row))) in self.bands.iter().enumerate() {
            if from.row < row && row <= to.row {
                write(buffer, self.line(line), self.lane_x(to.lane), "│", self.ink(to.lane));
            }
        }
    }

    fn draw_row(&self, buffer: &mut Buffer, line: Rect, row: usize) {
        let is_match = self.replay.matches.contains(&row);
        let mut key_style = DIM;
        if is_match {
            key_style = self.draw_outcome(buffer, line, row);
        }

        for (lane, state) in self.replay.lanes.iter().enumerate() {
            if !has_entry(self.trace, row, lane) {
                continue;
            }
            let is_cursor = state.landed.last() == Some(&row) && !state.ran_out;
            let was_read = is_cursor || state.landed.binary_search(&row).is_ok();
            let (mark, style) = if is_cursor {
                ("◉", self.ink(lane).patch(BOLD))
            } else if was_read {
                ("●", self.ink(lane))
            } else {
                ("○", DIM)
            };
            write(buffer, line, self.lane_x(lane), mark, style);

            if was_read && !is_match {
                key_style = Style::new();
            }
        }
        self.draw_key(buffer, line, row, key_style);
    }

    /// Says what became of a match, and returns the style of those words.
    fn draw_outcome(&self, buffer: &mut Buffer, line: Rect, row: usize) -> Style {
        let (tone, outcome) = if self.trace.rows[row].discarded {
            (Tone::Warn, " ✗ discarded")
        } else {
            (Tone::Good, " ✓ match")
        };
        let style = self.theme.tone(tone);
        let first = self.lane_x(0);
        let last = self.lane_x(self.trace.lanes.len() - 1);

        if self.trace.is_merge {
            let across = "━".repeat(usize::from(last - first) + usize::from(OVERHANG));
            write(buffer, line, first, &across, style);
        }
        write(buffer, line, last.saturating_add(OVERHANG), outcome, style.patch(BOLD));
        style.patch(BOLD)
    }

    fn draw_key(&self, buffer: &mut Buffer, line: Rect, row: usize, style: Style) {
        let is_target =
            self.trace.is_merge && self.replay.target.is_some_and(|target| target.row == row);
        let style = if is_target { style.not_dim().patch(SELECTED) } else { style };

        let key = printable(&label(self.trace, row)).into_owned();
        let key = clipped(&key, usize::from(self.key_cells).saturating_sub(2));
        let x = self.body.x + self.key_cells.saturating_sub(paint::width(&key) as u16 + 2);
        write(buffer, line, x, &format!(" {key} "), style);
    }
}

/// Writes from `x` on, in place of whatever style was there, and only within the line.
fn write(buffer: &mut Buffer, line: Rect, x: u16, text: &str, style: Style) {
    let place = Rect { x, width: paint::width(text) as u16, ..line }.intersection(line);
    paint::put(buffer, place, [Span::styled(text, Style::reset().patch(style)).into()]);
}

/// How many of a lane's entries lie between the row and the one before it, unrecorded.
fn hidden_before(trace: &Trace, row: usize, lane: usize) -> u64 {
    let passed = match row.checked_sub(1) {
        None => 0,
        Some(previous) if has_entry(trace, previous, lane) => {
            entries_before(trace, previous, lane) + 1
        }
        Some(previous) => entries_before(trace, previous, lane),
    };
    entries_before(trace, row, lane).saturating_sub(passed)
}

/// Every line of the picture: each row, after a gap if some lane has unrecorded entries before it.
fn bands(trace: &Trace) -> Vec<Band> {
    let mut bands = Vec::new();
    for row in 0..trace.rows.len() {
        if (0..trace.lanes.len()).any(|lane| hidden_before(trace, row, lane) > 0) {
            bands.push(Band::GapBefore(row));
        }
        bands.push(Band::Row(row));
    }
    bands
}

fn line_of(bands: &[Band], row: usize) -> Option<usize> {
    bands.iter().position(|band| *band == Band::Row(row))
}

/// The widest key with a space on each side, but at most a quarter of the width.
fn key_cells(trace: &Trace, width: u16) -> u16 {
    let each = (0..trace.rows.len()).map(|row| paint::width(&label(trace, row)) + 2);
    let most = usize::from(width / 4).max(LEAST_KEY_CELLS);
    each.max().unwrap_or(0).clamp(LEAST_KEY_CELLS, most) as u16
}

/// An even share of the room, or less if an outcome would not fit after the last lane.
fn lane_cells(trace: &Trace, room: u16) -> u16 {
    let lanes = trace.lanes.len() as u16;
    let leaving_room_for_outcomes =
        room.saturating_sub(OVERHANG + OUTCOME_CELLS) / (lanes - 1).max(1);
    (room / lanes).min(leaving_room_for_outcomes).clamp(2, MOST_LANE_CELLS)
}
