//! One range of one index, and the zig-zag merge of several.
//!
//! The counting follows production: landing on a row is one entry, however far the seek went, and
//! reaching the end of a range is free.

use std::ops::Range;

use super::integer_merge::{self, Lane, Moves, Turn};
use super::stream::{Result, Stream};
use super::trace::{Move, Recorder};
use super::{Context, Node, Operator};
use crate::model::encoding::{self, Decoder};
use crate::model::{Direction, Index, Progress, text};
use crate::plan;
use crate::store::{Cursor, Descending, Kind, RowCursor, StoreError, tail};

/// What a scan covers. It can be opened again, as the trace does to look around.
#[derive(Clone)]
pub struct Extent<'a> {
    pub kind: Option<&'a Kind>,
    pub scan: &'a plan::Scan,
    /// Of positions.
    pub range: Range<Vec<u8>>,
    pub label: String,
}

enum Rows {
    Index(Cursor),
    /// The entities themselves, whose rows go on past the position.
    Keys(Cursor),
    Descending(Descending),
}

pub struct Scan {
    rows: Rows,
    prefix_len: usize,
    /// The prefix, followed by the latest seek's target.
    target: Vec<u8>,
    start: Vec<u8>,
    end: Vec<u8>,
    /// Where the position ends in the current row. `None` before the first seek and after the last row.
    position_end: Option<usize>,
    started: bool,
    entries: u64,
    /// The entries that `progress` has been told of.
    reported: u64,
    seeks: u64,
    label: String,
    index: Index,
    progress: Progress,
    pub lane: Option<(Recorder, usize)>,
}

impl Scan {
    pub fn open(cx: Context<'_>, extent: &Extent<'_>) -> Result<Self> {
        let plan::Scan { index, prefix: values } = extent.scan;
        let rows = match (extent.kind, index.significant_columns()) {
            (None, _) => Rows::Index(Cursor::default()),
            (Some(kind), []) => Rows::Keys(cx.snapshot.key_cursor(kind)?),
            (Some(kind), [only]) if index.is_built_in() => {
                match (cx.snapshot.property_cursor(kind, &only.name)?, only.direction) {
                    (cursor, Direction::Asc) => Rows::Index(cursor),
                    (cursor, Direction::Desc) => Rows::Descending(Descending::new(cursor)),
                }
            }
            (Some(kind), _) => {
                Rows::Index(cx.snapshot.composite_cursor(kind, index, cx.progress)?)
            }
        };
        let mut prefix = Vec::new();
        values
            .iter()
            .zip(index.directions())
            .for_each(|(value, way)| encoding::put_column(&mut prefix, value, way));
        Ok(Self {
            rows,
            prefix_len: prefix.len(),
            start: extent.range.start.clone(),
            end: [&prefix[..], &extent.range.end].concat(),
            target: prefix,
            position_end: None,
            started: false,
            entries: 0,
            reported: 0,
            seeks: 0,
            label: extent.label.clone(),
            index: index.clone(),
            progress: cx.progress.clone(),
            lane: None,
        })
    }

    #[inline]
    fn row(&self) -> Option<&[u8]> {
        match &self.rows {
            Rows::Index(cursor) | Rows::Keys(cursor) => cursor.row(),
            Rows::Descending(cursor) => cursor.row(),
        }
    }

    #[inline]
    fn land(&mut self, how: Move) -> Result<()> {
        let row = self.row().filter(|row| **row < *self.end);
        self.position_end = match (row, &self.rows) {
            (Some(row), Rows::Keys(_)) => Some(
                Decoder::new(row)
                    .raw_path()
                    .ok_or(StoreError::Damaged("a key is unreadable"))?
                    .len(),
            ),
            _ => row.map(<[u8]>::len),
        };
        self.entries += u64::from(self.position_end.is_some());
        if let Some((recorder, lane)) = &self.lane {
            recorder.record(how, *lane, self.position());
        }
        self.report()
    }

    #[inline]
    fn report(&mut self) -> Result<()> {
        if self.entries - self.reported >= 4096 || self.entries == 0 {
            self.progress.advance(self.entries - self.reported)?;
            self.reported = self.entries;
        }
        Ok(())
    }

    /// `None` unless its next positions are like `target` in all but their last eight bytes.
    fn integer_lane(&self, target: &[u8]) -> Option<Lane<'_>> {
        let (Rows::Index(cursor), None, Some(position)) = (&self.rows, &self.lane, self.position())
        else {
            return None;
        };
        let stem = &target[..target.len().saturating_sub(8)];
        if position.len() != target.len() || !position.starts_with(stem) {
            return None;
        }
        Some(Lane { tails: cursor.tails(self.prefix_len, &self.end)?, moves: Moves::default() })
    }

    fn catch_up(&mut self, Moves { distance, steps, seeks }: Moves) -> Result<()> {
        if let Rows::Index(cursor) = &mut self.rows {
            cursor.skip(distance)?;
        }
        self.entries += steps + seeks;
        self.seeks += seeks;
        self.report()
    }

    /// A seek that the caller knows to be a move forward.
    #[inline]
    fn move_to(&mut self, target: &[u8]) -> Result<()> {
        self.target.truncate(self.prefix_len);
        self.target.extend_from_slice(if self.started { target } else { target.max(&self.start) });
        self.started = true;
        self.seeks += 1;
        match &mut self.rows {
            Rows::Index(cursor) | Rows::Keys(cursor) => cursor.seek(&self.target)?,
            Rows::Descending(cursor) => cursor.seek(&self.target)?,
        }
        self.land(Move::Seek)
    }
}

impl Stream for Scan {
    #[inline]
    fn position(&self) -> Option<&[u8]> {
        self.row()?.get(self.prefix_len..self.position_end?)
    }

    #[inline]
    fn advance(&mut self) -> Result<()> {
        match &mut self.rows {
            Rows::Index(cursor) | Rows::Keys(cursor) => cursor.advance()?,
            Rows::Descending(cursor) => cursor.advance()?,
        }
        self.land(Move::Step)
    }

    fn seek(&mut self, target: &[u8]) -> Result<()> {
        if self.started && self.position().is_none_or(|position| position >= target) {
            return Ok(());
        }
        self.move_to(target)
    }

    fn node(&self) -> Node {
        let Self { entries, seeks, .. } = *self;
        let (label, index) = (self.label.clone(), Some(self.index.clone()));
        Node {
            operator: Operator::Scan,
            label,
            index,
            entries,
            seeks,
            rows: entries,
            children: Vec::new(),
        }
    }
}

/// The positions that all its scans have.
///
/// The scans are visited in turn. One that is behind the target seeks to it, and if it overshoots,
/// its position is the new target. The target only rises, so the walk ends.
pub struct ZigZag {
    scans: Vec<Scan>,
    target: Vec<u8>,
    matched: bool,
    started: bool,
    matches: u64,
    /// Whether only the number of matches is wanted, so that the integer merge need not stop at each.
    counting: bool,
    /// Since the last attempt to merge as integers.
    turns: u32,
}

impl ZigZag {
    pub fn new(scans: Vec<Scan>) -> Self {
        Self {
            scans,
            target: Vec::new(),
            matched: false,
            started: false,
            matches: 0,
            counting: false,
            turns: 0,
        }
    }

    fn merge_as_integers(&mut self, turn: &mut Turn) -> Result<()> {
        let lanes = self.scans.iter().map(|scan| scan.integer_lane(&self.target));
        let Some(mut lanes) = lanes.collect::<Option<Vec<_>>>() else { return Ok(()) };
        let mut target = tail(&self.target);
        self.matches += integer_merge::run(&mut lanes, &mut target, turn, self.counting);
        self.target.iter_mut().rev().zip(target.to_le_bytes()).for_each(|(old, new)| *old = new);
        let moves: Vec<_> = lanes.iter().map(|lane| lane.moves).collect();
        self.scans.iter_mut().zip(moves).try_for_each(|(scan, moves)| scan.catch_up(moves))
    }

    fn converge(&mut self) -> Result<()> {
        // Setting the integer merge up costs several moves, so it waits for a sign that it will pay.
        const TURNS_BEFORE_SHORTCUT: u32 = 12;
        self.matched = false;
        let (mut turn, scans) = (Turn::default(), self.scans.len());
        if !self.counting {
            self.turns = 0;
        }
        while turn.agreeing < scans {
            let scan = &mut self.scans[turn.next];
            let mut standing = scan.position().map(|position| position.cmp(&self.target));
            if !scan.started || standing.is_some_and(|standing| standing.is_lt()) {
                scan.move_to(&self.target)?;
                standing = scan.position().map(|position| position.cmp(&self.target));
            }
            let (Some(standing), Some(position)) = (standing, scan.position()) else {
                return Ok(());
            };
            if standing.is_ne() {
                position.clone_into(&mut self.target);
            }
            turn.pass(standing.is_eq(), scans);
            self.turns = (self.turns + 1) % TURNS_BEFORE_SHORTCUT;
            if self.turns == 0 {
                self.merge_as_integers(&mut turn)?;
            }
        }
        self.matched = !self.scans.is_empty();
        self.matches += 1;
        if let Some((recorder, lane)) = self.scans.first().and_then(|scan| scan.lane.as_ref()) {
            recorder.record(Move::Match, *lane, Some(&self.target));
        }
        Ok(())
    }
}

impl Stream for ZigZag {
    fn position(&self) -> Option<&[u8]> {
        self.matched.then_some(&self.target)
    }

    fn advance(&mut self) -> Result<()> {
        self.matched = false;
        for scan in &mut self.scans {
            scan.advance()?;
            let Some(position) = scan.position() else { return Ok(()) };
            if position > &self.target[..] {
                position.clone_into(&mut self.target);
            }
        }
        self.converge()
    }

    fn seek(&mut self, target: &[u8]) -> Result<()> {
        if self.started && self.position().is_none_or(|position| position >= target) {
            return Ok(());
        }
        self.started = true;
        target.clone_into(&mut self.target);
        self.converge()
    }

    fn count(&mut self) -> Result<u64> {
        let earlier = self.matches - u64::from(self.matched);
        self.counting = true;
        while self.matched {
            self.advance()?;
        }
        Ok(self.matches - earlier)
    }

    fn node(&self) -> Node {
        let mut scans: Vec<_> = self.scans.iter().map(Scan::node).collect();
        if scans.len() == 1 {
            return scans.remove(0);
        }
        let label = format!("zig-zag merge of {}", text::counted(scans.len() as u64, "scan"));
        Node::over(Operator::ZigZag, label, self.matches, scans)
    }
}
