//! A trace played up to one event: where each cursor is, the counters, and that step in words.

use crate::exec::{Event, Move, Trace};
use crate::formats::cell_text;
use crate::model::text::{counted, joined};

/// What has happened up to an event.
pub struct Replay {
    pub lanes: Vec<LaneState>,
    /// Each move of the target, as (lane, row) to (lane, row): across first, then down.
    pub strokes: Vec<[(usize, usize); 2]>,
    pub matches: Vec<usize>,
    /// The lane that proposed the current target, and its row.
    pub target: Option<(usize, usize)>,
    pub narration: String,
}

#[derive(Clone, Default)]
pub struct LaneState {
    pub landed: Vec<usize>,
    pub seeks: u64,
    pub skipped: u64,
    pub ran_out: bool,
}

pub fn label(trace: &Trace, row: usize) -> String {
    joined(trace.rows[row].values.iter().map(cell_text).chain([trace.rows[row].key.label()]), " · ")
}

pub fn letter(lane: usize) -> char {
    char::from(b'A' + (lane % 26) as u8)
}

impl Replay {
    pub fn of(trace: &Trace, events: &[Event]) -> Self {
        let mut replay = Self {
            lanes: vec![LaneState::default(); trace.lanes.len()],
            strokes: Vec::new(),
            matches: Vec::new(),
            target: None,
            narration: String::new(),
        };
        let mut pen = None;
        for (at, event) in events.iter().enumerate() {
            let skipped = event
                .row
                .filter(|_| event.how == Move::Seek)
                .map_or(0, |row| replay.skipped_to(trace, event.lane, row));
            if at + 1 == events.len() {
                replay.narration = replay.narrate(trace, event, skipped);
            }
            let lane = &mut replay.lanes[event.lane];
            lane.seeks += u64::from(event.how == Move::Seek);
            lane.skipped += skipped;
            match (event.how, event.row) {
                (_, None) => lane.ran_out = true,
                (Move::Match, Some(row)) => replay.matches.push(row),
                (how, Some(row)) => {
                    let (here, own_last) =
                        ((event.lane, row), lane.landed.last().map(|last| (event.lane, *last)));
                    lane.landed.push(row);
                    let leads = replay.target.is_none_or(|(_, target)| row > target);
                    let from = if how == Move::Seek && trace.is_merge { pen } else { own_last };
                    replay.strokes.extend(from.map(|from| [from, here]));
                    pen = if leads || how == Move::Seek { Some(here) } else { pen };
                    replay.target = if leads { Some(here) } else { replay.target };
                }
            }
        }
        replay
    }

    fn skipped_to(&self, trace: &Trace, lane: usize, row: usize) -> u64 {
        let passed =
            self.lanes[lane].landed.last().map_or(0, |last| trace.rows[*last].places[lane].0 + 1);
        trace.rows[row].places[lane].0.saturating_sub(passed)
    }

    fn narrate(&self, trace: &Trace, event: &Event, skipped: u64) -> String {
        let who = letter(event.lane);
        let Some(row) = event.row else {
            return format!(
                "{who} has no more rows{}.",
                if trace.is_merge { ", so nothing else can match: the merge ends" } else { "" }
            );
        };
        let (key, skipping) = (
            label(trace, row),
            if skipped > 0 {
                format!(", skipping {}", counted(skipped, "row"))
            } else {
                String::new()
            },
        );
        let fate = if trace.rows[row].discarded {
            "The entity is read, and the residual filter discards it"
        } else {
            "It is a result"
        };
        match (event.how, self.target.filter(|_| trace.is_merge)) {
            (Move::Match, Some(_)) => format!("Every scan is on {key}. {fate}."),
            (Move::Match, None) => format!("{who} yields {key}. {fate}."),
            (Move::Seek, Some((proposer, target))) if row == target => format!(
                "{who} seeks to {key}, which {} proposed{skipping}, and has it too.",
                letter(proposer)
            ),
            (Move::Seek, Some((proposer, target))) => {
                format!(
                    "{who} seeks to {}, which {} proposed{skipping}. It lacks that, lands on {key}, and proposes it.",
                    label(trace, target),
                    letter(proposer)
                )
            }
            (Move::Seek, None) => format!("{who} starts at {key}{skipping}."),
            (Move::Step, _) => format!("{who} steps to its next row, {key}."),
        }
    }
}
