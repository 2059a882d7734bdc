//! A trace played up to one event: where each cursor is, the counters, and that step in words.
//!
//! Each scan is a lane, and rows are numbered in index order. In a merge, the lane that is furthest
//! on has proposed its row as the target, and the others seek to it.

use crate::exec::{Event, Move, Trace};
use crate::formats::cell_text;
use crate::model::text::{counted, joined};

/// What has happened up to an event.
pub struct Replay {
    pub lanes: Vec<LaneState>,
    /// The line that follows the target, in the order that it was drawn.
    pub strokes: Vec<Stroke>,
    /// The rows that every lane has agreed on.
    pub matches: Vec<usize>,
    /// The current target, in the lane that proposed it.
    pub target: Option<Landing>,
    /// The last event in words.
    pub narration: String,
    /// Where the next stroke of a merge starts.
    pen: Option<Landing>,
}

#[derive(Clone, Default)]
pub struct LaneState {
    /// The rows that it has read, in order.
    pub landed: Vec<usize>,
    pub seeks: u64,
    pub skipped: u64,
    pub ran_out: bool,
}

/// A row that a lane has landed on.
#[derive(Clone, Copy)]
pub struct Landing {
    pub lane: usize,
    pub row: usize,
}

/// A piece of the line. It goes across first, and then down.
#[derive(Clone, Copy)]
pub struct Stroke {
    pub from: Landing,
    pub to: Landing,
}

/// A row's sorted values and its key.
pub fn label(trace: &Trace, row: usize) -> String {
    let row = &trace.rows[row];
    joined(row.values.iter().map(cell_text).chain([row.key.label()]), " · ")
}

/// The name of a lane.
pub fn letter(lane: usize) -> char {
    char::from(b'A' + (lane % 26) as u8)
}

/// How many of a lane's entries come before the row.
pub fn entries_before(trace: &Trace, row: usize, lane: usize) -> u64 {
    trace.rows[row].places[lane].0
}

/// Whether a lane has an entry at the row.
pub fn has_entry(trace: &Trace, row: usize, lane: usize) -> bool {
    trace.rows[row].places[lane].1
}

impl Replay {
    pub fn of(trace: &Trace, events: &[Event]) -> Self {
        let mut replay = Self {
            lanes: vec![LaneState::default(); trace.lanes.len()],
            strokes: Vec::new(),
            matches: Vec::new(),
            target: None,
            narration: String::new(),
            pen: None,
        };
        let Some((last, earlier)) = events.split_last() else { return replay };
        for event in earlier {
            replay.apply(trace, event);
        }

        // The words tell of the target as it was before the event.
        replay.narration = replay.narrate(trace, last);
        replay.apply(trace, last);
        replay
    }

    fn apply(&mut self, trace: &Trace, event: &Event) {
        if event.how == Move::Seek {
            self.lanes[event.lane].skipped += self.skipped_by(trace, event);
            self.lanes[event.lane].seeks += 1;
        }
        match event.row {
            None => self.lanes[event.lane].ran_out = true,
            Some(row) if event.how == Move::Match => self.matches.push(row),
            Some(row) => self.land(trace, event.how, Landing { lane: event.lane, row }),
        }
    }

    fn land(&mut self, trace: &Trace, how: Move, here: Landing) {
        let landed = &mut self.lanes[here.lane].landed;
        let own_last = landed.last().map(|&row| Landing { lane: here.lane, row });
        landed.push(here.row);

        // A seek in a merge draws on from the other lanes. Any other move stays in its own.
        let start = if how == Move::Seek && trace.is_merge { self.pen } else { own_last };
        if let Some(from) = start {
            self.strokes.push(Stroke { from, to: here });
        }

        let takes_the_lead = self.target.is_none_or(|target| here.row > target.row);
        if takes_the_lead {
            self.target = Some(here);
        }
        if takes_the_lead || how == Move::Seek {
            self.pen = Some(here);
        }
    }

    /// How many of its lane's entries a seek passes without reading them.
    fn skipped_by(&self, trace: &Trace, seek: &Event) -> u64 {
        let Some(row) = seek.row else { return 0 };
        let passed_already = match self.lanes[seek.lane].landed.last() {
            Some(&last) => entries_before(trace, last, seek.lane) + 1,
            None => 0,
        };
        entries_before(trace, row, seek.lane).saturating_sub(passed_already)
    }

    fn narrate(&self, trace: &Trace, event: &Event) -> String {
        let who = letter(event.lane);
        let Some(row) = event.row else {
            let ending =
                if trace.is_merge { ", so nothing else can match: the merge ends" } else { "" };
            return format!("{who} has no more rows{ending}.");
        };

        let key = label(trace, row);
        let target = if trace.is_merge { self.target } else { None };
        match event.how {
            Move::Step => format!("{who} steps to its next row, {key}."),
            Move::Seek => self.narrate_seek(trace, event, row, target),
            Move::Match => {
                let fate = if trace.rows[row].discarded {
                    "The entity is read, and the residual filter discards it"
                } else {
                    "It is a result"
                };
                match target {
                    Some(_) => format!("Every scan is on {key}. {fate}."),
                    None => format!("{who} yields {key}. {fate}."),
                }
            }
        }
    }

    fn narrate_seek(
        &self,
        trace: &Trace,
        seek: &Event,
        row: usize,
        target: Option<Landing>,
    ) -> String {
        let who = letter(seek.lane);
        let key = label(trace, row);
        let skipping = match self.skipped_by(trace, seek) {
            0 => String::new(),
            skipped => format!(", skipping {}", counted(skipped, "row")),
        };
        let Some(target) = target else { return format!("{who} starts at {key}{skipping}.") };

        let sought = label(trace, target.row);
        let start =
            format!("{who} seeks to {sought}, which {} proposed{skipping}", letter(target.lane));
        if row == target.row {
            format!("{start}, and has it too.")
        } else {
            format!("{start}. It lacks that, lands on {key}, and proposes it.")
        }
    }
}
