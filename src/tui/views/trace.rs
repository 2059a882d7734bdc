//! The zig-zag, drawn: a lane for each scan, index order running down, and a line that follows the
//! merge's target from lane to lane.

use std::time::{Duration, Instant};

use ratatui::buffer::Buffer;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};
use ratatui::style::{Color, Style};
use ratatui::text::{Line as Spans, Span};

use super::replay::{Replay, label, letter};
use super::tab::Tab;
use crate::exec::{Move, Trace};
use crate::model::text::{clipped, counted, joined, printable, thousands};
use crate::present::{Tone, plan};
use crate::tui::action::Action;
use crate::tui::paint::{self, BOLD, DIM, SELECTED, Theme};
use crate::tui::session::Session;
use crate::tui::surface::Surface;

const PACE: Duration = Duration::from_millis(280);
const LANE_COLOURS: [Color; 5] =
    [paint::BLUE, paint::VIOLET, paint::AMBER, paint::TEAL, paint::RED];
const OUTCOME_CELLS: u16 = 13;

#[derive(Default)]
pub struct Player {
    /// The last event that has happened.
    at: usize,
    /// When it last stepped, if it is playing.
    playing: Option<Instant>,
}

impl Player {
    /// It opens at the first match, where there is already something to see.
    pub fn for_shown(session: &Session) -> Self {
        let events = trace_of(session).map_or(&[][..], |trace| &trace.events);
        let first_match = events.iter().skip(4).position(|event| event.how == Move::Match);
        Self {
            at: first_match.map_or(8, |at| at + 4).min(events.len().saturating_sub(1)),
            playing: None,
        }
    }

    pub fn is_playing(&self) -> bool {
        self.playing.is_some()
    }
}

fn trace_of(session: &Session) -> Option<&Trace> {
    session.answered()?.run.trace.as_ref().filter(|trace| !trace.events.is_empty())
}

/// A line of the picture: a row, or the rows left out before one.
#[derive(Clone, Copy, PartialEq)]
enum Band {
    Row(usize),
    GapBefore(usize),
}

fn hidden_before(trace: &Trace, row: usize, lane: usize) -> u64 {
    let passed = row.checked_sub(1).map_or(0, |last| {
        trace.rows[last].places[lane].0 + u64::from(trace.rows[last].places[lane].1)
    });
    trace.rows[row].places[lane].0.saturating_sub(passed)
}

/// The visible bands, with the geometry to draw on them.
struct Canvas<'a> {
    buffer: &'a mut Buffer,
    area: Rect,
    bands: &'a [Band],
    key_cells: u16,
    lane_cells: u16,
    theme: Theme,
}

impl Canvas<'_> {
    fn x(&self, lane: usize) -> u16 {
        (self.area.x + self.key_cells + 2)
            .saturating_add((lane as u16).saturating_mul(self.lane_cells))
    }

    fn ink(&self, lane: usize) -> Style {
        self.theme.ink(LANE_COLOURS[lane % LANE_COLOURS.len()])
    }

    fn write(&mut self, x: u16, line: usize, text: &str, style: Style) {
        let place = Rect { x, width: paint::width(text) as u16, ..paint::row(self.area, line) }
            .intersection(self.area);
        paint::put(self.buffer, place, [Span::styled(text, Style::reset().patch(style)).into()]);
    }

    fn line_of(&self, row: usize) -> Option<usize> {
        self.bands.iter().position(|band| *band == Band::Row(row))
    }

    fn stroke(&mut self, [(from, start), (to, end)]: [(usize, usize); 2], style: Style) {
        let (left, right) = (self.x(from.min(to)), self.x(from.max(to)));
        if let Some(line) = self.line_of(start).filter(|_| from != to) {
            self.write(
                left.saturating_add(1),
                line,
                &"─".repeat(usize::from(right - left).saturating_sub(1)),
                style,
            );
            let crosses = self
                .buffer
                .cell((self.x(to), paint::row(self.area, line).y))
                .is_some_and(|cell| cell.symbol() == "─");
            self.write(
                self.x(to),
                line,
                if crosses {
                    "┬"
                } else if to > from {
                    "╮"
                } else {
                    "╭"
                },
                style,
            );
        }
        for line in 0..self.bands.len() {
            let (Band::Row(row) | Band::GapBefore(row)) = self.bands[line];
            if start < row && row <= end {
                self.write(self.x(to), line, "│", style);
            }
        }
    }

    fn headings(&mut self, trace: &Trace, replay: &Replay) {
        let columns =
            joined(trace.columns.iter().map(ToString::to_string).chain(["key".to_owned()]), " · ");
        self.write(
            self.area.x,
            0,
            &format!(
                "{:>cells$}",
                clipped(&printable(&columns), usize::from(self.key_cells) - 1),
                cells = usize::from(self.key_cells) - 1
            ),
            DIM,
        );
        for (number, (reach, lane)) in trace.lanes.iter().zip(&replay.lanes).enumerate() {
            let (x, cells) =
                (self.x(number).saturating_sub(1), usize::from(self.lane_cells).saturating_sub(1));
            self.write(
                x,
                0,
                &format!(" {} ", letter(number)),
                self.ink(number).patch(SELECTED).patch(BOLD),
            );
            // Scans of one list differ only in their values, so those get a line of their own.
            let merged = trace.lanes.iter().filter(|_| trace.is_merge).map(|it| &**it);
            let name = printable(&plan::scan_label(reach, merged)).into_owned();
            let (property, condition) = name.split_once(' ').unwrap_or((&name, ""));
            self.write(
                x.saturating_add(4),
                0,
                &clipped(property, cells.saturating_sub(4)),
                self.ink(number),
            );
            self.write(x, 1, &clipped(condition, cells), self.ink(number).patch(BOLD));
            let (entries, seeks) =
                (counted(lane.landed.len() as u64, "entry"), counted(lane.seeks, "seek"));
            let both = format!("{entries}, {seeks}");
            self.write(
                x,
                2,
                &clipped(if cells >= 21 { &both } else { &entries }, cells),
                Style::new(),
            );
            self.write(
                x,
                3,
                &clipped(
                    &format!(
                        "{} skipped{}",
                        thousands(lane.skipped),
                        if lane.ran_out { ", done" } else { "" }
                    ),
                    cells,
                ),
                DIM,
            );
        }
    }

    fn lanes(&mut self, trace: &Trace) {
        for (line, band) in self.bands.iter().enumerate() {
            for lane in 0..trace.lanes.len() {
                self.write(self.x(lane), line, "┊", DIM);
                if let Band::GapBefore(row) = band
                    && let hidden @ 1.. = hidden_before(trace, *row, lane)
                {
                    self.write(self.x(lane).saturating_add(2), line, &counted(hidden, "row"), DIM);
                }
            }
        }
    }

    fn band(&mut self, trace: &Trace, replay: &Replay, line: usize) {
        let Band::Row(row) = self.bands[line] else { return };
        let is_match = replay.matches.contains(&row);
        let (tone, outcome) = if trace.rows[row].discarded {
            (Tone::Warn, " ✗ discarded")
        } else {
            (Tone::Good, " ✓ match")
        };
        let (outcome_style, last) = (self.theme.tone(tone), self.x(trace.lanes.len() - 1));
        if is_match && trace.is_merge {
            self.write(
                self.x(0),
                line,
                &"━".repeat(usize::from(last - self.x(0)) + 3),
                outcome_style,
            );
        }
        if is_match {
            self.write(last.saturating_add(3), line, outcome, outcome_style.patch(BOLD));
        }
        let mut key_style = if is_match { outcome_style.patch(BOLD) } else { DIM };
        for (number, lane) in
            replay.lanes.iter().enumerate().filter(|(number, _)| trace.rows[row].places[*number].1)
        {
            let (mark, style) = match lane.landed.last() {
                Some(last) if *last == row && !lane.ran_out => ("◉", self.ink(number).patch(BOLD)),
                _ if lane.landed.binary_search(&row).is_ok() => ("●", self.ink(number)),
                _ => ("○", DIM),
            };
            self.write(self.x(number), line, mark, style);
            key_style = if mark == "○" || is_match { key_style } else { Style::new() };
        }
        let is_target = trace.is_merge && replay.target.is_some_and(|(_, target)| target == row);
        let text =
            clipped(&printable(&label(trace, row)), usize::from(self.key_cells).saturating_sub(2))
                .into_owned();
        let x = self.area.x + self.key_cells.saturating_sub(paint::width(&text) as u16 + 2);
        self.write(
            x,
            line,
            &format!(" {text} "),
            if is_target { key_style.not_dim().patch(SELECTED) } else { key_style },
        );
    }
}

impl Player {
    pub fn next_match(&mut self, session: &Session) -> Action {
        let mut ahead =
            trace_of(session).into_iter().flat_map(|trace| &trace.events).skip(self.at + 1);
        let steps = ahead
            .position(|event| event.how == Move::Match)
            .map_or(isize::MAX, |at| at as isize + 1);
        self.step(session, steps, 0)
    }

    pub fn play_or_pause(&mut self, session: &Session) -> Action {
        if trace_of(session).is_none_or(|trace| self.at + 1 >= trace.events.len()) {
            self.at = 0;
        }
        self.playing = if self.is_playing() { None } else { Some(Instant::now()) };
        Action::Nothing
    }

    /// It stops at the end, and once it is out of sight.
    pub fn tick(&mut self, session: &Session, is_open: bool) {
        if self.playing.is_some_and(|last| last.elapsed() >= PACE) {
            let before = self.at;
            self.step(session, 1, 0);
            if self.at > before && is_open {
                self.playing = Some(Instant::now());
            }
        }
    }
}

impl Tab for Player {
    fn step(&mut self, session: &Session, down: isize, across: isize) -> Action {
        let last = trace_of(session).map_or(0, |trace| trace.events.len() - 1);
        *self = Self { at: self.at.saturating_add_signed(down + across).min(last), playing: None };
        Action::Nothing
    }

    fn draw(&mut self, session: &Session, Surface { buffer, area, .. }: Surface<'_>) {
        let theme = session.theme;
        let Some(trace) = trace_of(session) else {
            return paint::put(buffer, area, [Spans::styled("This query scanned nothing.", DIM)]);
        };
        let at = self.at.min(trace.events.len() - 1);
        let replay = Replay::of(trace, &trace.events[..=at]);
        let [head, body, story, legend] = Layout::vertical([
            Length(if area.height < 24 { 4 } else { 5 }),
            Fill(1),
            Length(2),
            Length(1),
        ])
        .areas(area);

        let has_gap =
            |row: usize| (0..trace.lanes.len()).any(|lane| hidden_before(trace, row, lane) > 0);
        let mut bands = Vec::new();
        for row in 0..trace.rows.len() {
            if has_gap(row) {
                bands.push(Band::GapBefore(row));
            }
            bands.push(Band::Row(row));
        }
        let current = trace.events[..=at]
            .iter()
            .rev()
            .find_map(|event| event.row)
            .and_then(|row| bands.iter().position(|band| *band == Band::Row(row)));
        let height = usize::from(body.height);
        let first = current
            .unwrap_or(0)
            .saturating_sub(height * 3 / 4)
            .min(bands.len().saturating_sub(height));
        let key_cells = (0..trace.rows.len())
            .map(|row| paint::width(&label(trace, row)) + 2)
            .max()
            .unwrap_or(0)
            .clamp(7, usize::from(area.width / 4).max(7)) as u16;
        let room = area.width.saturating_sub(key_cells + 2);
        let lanes = trace.lanes.len() as u16;
        let lane_cells = (room / lanes)
            .min(room.saturating_sub(OUTCOME_CELLS + 3) / (lanes - 1).max(1))
            .clamp(2, 46);
        let mut canvas = Canvas {
            buffer,
            area: head,
            bands: &bands[first..bands.len().min(first + height)],
            key_cells,
            lane_cells,
            theme,
        };

        canvas.headings(trace, &replay);
        canvas.area = body;
        canvas.lanes(trace);
        for stroke in replay.strokes.iter().rev().take(4 * height).rev() {
            canvas.stroke(*stroke, canvas.ink(stroke[1].0));
        }
        (0..canvas.bands.len()).for_each(|line| canvas.band(trace, &replay, line));

        paint::put(
            buffer,
            story,
            theme.wrap(&[Tone::Heading.line(&replay.narration)], story.width),
        );
        let step = format!(
            "step {} of {}{}  ",
            at + 1,
            trace.events.len(),
            if trace.truncated { ", where the trace stops" } else { "" }
        );
        let mut line = Spans::from(vec![
            Span::styled(if self.is_playing() { "▶ " } else { "" }, theme.key()),
            Span::raw(step),
            Span::styled(format!("✓ {}", replay.matches.len()), theme.tone(Tone::Good)),
        ]);
        for mark in
            ["   ● entry scanned", "  ○ not read", "  ◉ cursor"].map(|it| Span::styled(it, DIM))
        {
            if line.width() + mark.width() <= usize::from(legend.width) {
                line.push_span(mark);
            }
        }
        paint::put(buffer, legend, [line]);
    }
}
