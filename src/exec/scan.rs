//! One range of one index.
//!
//! The counting follows production: landing on a row is one entry, however far the seek went, and
//! reaching the end of a range is free.

use std::ops::Range;
use std::sync::Arc;

use super::integer_merge::{Lane, Moves};
use super::stream::{Result, Stream};
use super::trace::{Move, Recorder};
use super::{Context, Node, Operator, Reach};
use crate::model::encoding::{self, Decoder};
use crate::model::{Direction, Progress};
use crate::plan;
use crate::store::{Cursor, Descending, Kind, RowCursor, StoreError};

/// What a scan covers. It can be opened again, as the trace does to look around.
#[derive(Clone)]
pub struct Extent<'a> {
    pub kind: Option<&'a Kind>,
    pub reach: Arc<Reach>,
    /// Of positions.
    pub range: Range<Vec<u8>>,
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
    /// For the block with this number, whether all of it is before the end.
    within: (u64, bool),
    pub started: bool,
    entries: u64,
    /// The entries that `progress` has been told of.
    reported: u64,
    seeks: u64,
    reach: Arc<Reach>,
    progress: Progress,
    pub lane: Option<(Recorder, usize)>,
}

impl Scan {
    pub fn open(cx: Context<'_>, extent: &Extent<'_>) -> Result<Self> {
        let plan::Scan { index, prefix: values } = &extent.reach.scan;
        let rows = match (extent.kind, index.significant_columns()) {
            (None, _) => Rows::Index(Cursor::default()),
            (Some(kind), []) => Rows::Keys(cx.snapshot.key_cursor(kind)),
            (Some(kind), [only]) if index.is_built_in() => {
                match (cx.snapshot.property_cursor(kind, &only.name), only.direction) {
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
            within: (0, false),
            started: false,
            entries: 0,
            reported: 0,
            seeks: 0,
            reach: extent.reach.clone(),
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

    /// Spares each row of the block a comparison with the end.
    #[inline]
    fn block_is_within(&mut self) -> bool {
        let (Rows::Index(cursor) | Rows::Keys(cursor)) = &self.rows else { return false };
        if self.within.0 != cursor.blocks {
            self.within = (cursor.blocks, cursor.bound() <= &self.end[..]);
        }
        self.within.1
    }

    #[inline]
    fn land(&mut self, how: Move) -> Result<()> {
        let is_within = self.block_is_within();
        let row = self.row().filter(|row| is_within || **row < *self.end);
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
    pub fn integer_lane(&self, target: &[u8]) -> Option<Lane<'_>> {
        let (Rows::Index(cursor), None, Some(position)) = (&self.rows, &self.lane, self.position())
        else {
            return None;
        };
        let stem = &target[..target.len().saturating_sub(8)];
        if position.len() != target.len() || !position.starts_with(stem) {
            return None;
        }
        let (block, at) = cursor.place();
        Some(Lane { tails: block.tails(at, position, &self.end)?, moves: Moves::default() })
    }

    pub fn catch_up(&mut self, Moves { distance, steps, seeks }: Moves) -> Result<()> {
        if let Rows::Index(cursor) = &mut self.rows {
            cursor.skip(distance)?;
        }
        self.entries += steps + seeks;
        self.seeks += seeks;
        self.report()
    }

    /// A seek that the caller knows to be a move forward.
    #[inline]
    pub fn move_to(&mut self, target: &[u8]) -> Result<()> {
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
        Node {
            operator: Operator::Scan(self.reach.clone()),
            entries,
            seeks,
            rows: entries,
            children: Vec::new(),
        }
    }
}
