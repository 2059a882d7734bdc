//! The trace tab, which plays a run's scans one event at a time: the picture, the step in words,
//! and a legend.

mod picture;

use std::time::{Duration, Instant};

use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::Layout;
use ratatui::text::{Line as Spans, Span};

use super::replay::Replay;
use super::tab::Tab;
use crate::exec::{Event, Move, Trace};
use crate::present::Tone;
use crate::tui::action::Action;
use crate::tui::paint::{self, DIM, Theme};
use crate::tui::session::Session;
use crate::tui::surface::Surface;
use picture::Picture;

const PACE: Duration = Duration::from_millis(280);
/// The tab opens no earlier than this event, so that there is something to see.
const EARLIEST_OPENING: usize = 4;
const OPENING_WITHOUT_A_MATCH: usize = 8;
const MARKS: [&str; 3] = ["   ● entry scanned", "  ○ not read", "  ◉ cursor"];

#[derive(Default)]
pub struct Player {
    /// The last event that has happened.
    at: usize,
    /// When it last stepped, if it is playing.
    playing: Option<Instant>,
}

impl Player {
    /// It opens at the first match.
    pub fn for_shown(session: &Session) -> Self {
        let events = events_of(session);
        let opening = match_from(events, EARLIEST_OPENING).unwrap_or(OPENING_WITHOUT_A_MATCH);
        Self::paused_at(opening, events)
    }

    fn paused_at(wanted: usize, events: &[Event]) -> Self {
        Self { at: wanted.min(events.len().saturating_sub(1)), playing: None }
    }

    pub fn is_playing(&self) -> bool {
        self.playing.is_some()
    }

    /// With no match ahead, it goes to the end.
    pub fn next_match(&mut self, session: &Session) -> Action {
        let events = events_of(session);
        *self = Self::paused_at(match_from(events, self.at + 1).unwrap_or(events.len()), events);
        Action::Nothing
    }

    pub fn play_or_pause(&mut self, session: &Session) -> Action {
        let is_at_the_end = self.at + 1 >= events_of(session).len();
        if is_at_the_end {
            self.at = 0;
        }
        self.playing = if self.is_playing() { None } else { Some(Instant::now()) };
        Action::Nothing
    }

    /// It stops at the end, and once it is out of sight.
    pub fn tick(&mut self, session: &Session, is_open: bool) {
        let is_due = self.playing.is_some_and(|last| last.elapsed() >= PACE);
        if !is_due {
            return;
        }

        let before = self.at;
        self.step(session, 1, 0);
        if self.at > before && is_open {
            self.playing = Some(Instant::now());
        }
    }

    /// Which step this is and the matches so far, and then as many marks as fit.
    fn legend(&self, trace: &Trace, replay: &Replay, theme: Theme, width: u16) -> Spans<'static> {
        let steps = trace.events.len();
        let step = steps.min(self.at + 1);
        let cut_short = if trace.truncated { ", where the trace stops" } else { "" };
        let mut line = Spans::from(vec![
            Span::styled(if self.is_playing() { "▶ " } else { "" }, theme.key()),
            Span::raw(format!("step {step} of {steps}{cut_short}  ")),
            Span::styled(format!("✓ {}", replay.matches.len()), theme.tone(Tone::Good)),
        ]);

        for mark in MARKS {
            let mark = Span::styled(mark, DIM);
            if line.width() + mark.width() <= usize::from(width) {
                line.push_span(mark);
            }
        }
        line
    }
}

/// The shown run's trace, unless it scanned nothing.
fn trace_of(session: &Session) -> Option<&Trace> {
    session.answered()?.run.trace.as_ref().filter(|trace| !trace.events.is_empty())
}

fn events_of(session: &Session) -> &[Event] {
    trace_of(session).map_or(&[], |trace| &trace.events)
}

/// The first match at or after `start`.
fn match_from(events: &[Event], start: usize) -> Option<usize> {
    (start..events.len()).find(|at| events[*at].how == Move::Match)
}

impl Tab for Player {
    fn step(&mut self, session: &Session, down: isize, across: isize) -> Action {
        *self = Self::paused_at(self.at.saturating_add_signed(down + across), events_of(session));
        Action::Nothing
    }

    fn draw(&mut self, session: &Session, Surface { buffer, area, .. }: Surface<'_>) {
        let theme = session.theme;
        let Some(trace) = trace_of(session) else {
            return paint::put(buffer, area, [Spans::styled("This query scanned nothing.", DIM)]);
        };
        let so_far = &trace.events[..trace.events.len().min(self.at + 1)];
        let replay = Replay::of(trace, so_far);

        // With room to spare, an empty line sets the headings apart.
        let head_height = if area.height < 24 { 4 } else { 5 };
        let [head, body, story, legend] =
            Layout::vertical([Length(head_height), Fill(1), Length(2), Length(1)]).areas(area);

        let current_row = so_far.iter().rev().find_map(|event| event.row);
        let picture = Picture::new(trace, &replay, theme, body, current_row);
        picture.draw_headings(buffer, head);
        picture.draw_body(buffer);

        let narration = Tone::Heading.line(&replay.narration);
        paint::put(buffer, story, theme.wrap(&[narration], story.width));
        paint::put(buffer, legend, [self.legend(trace, &replay, theme, legend.width)]);
    }
}
