//! One range of one index.
//!
//! The counting follows production: landing on a row is one entry, however far the seek went, and
//! reaching the end of a range is free.
//!
//! This is the innermost loop of every query, so nothing here allocates once a scan is open.

use std::ops::Range;
use std::sync::Arc;

use super::integer_merge::{IntegerLane, Moves};
use super::stream::{Result, Stream};
use super::trace::{LaneRecorder, Move};
use super::{Context, Node, Operator, ScanReach};
use crate::model::encoding::{self, Decoder};
use crate::model::{Direction, Index, Progress};
use crate::store::{Descending, Kind, RowCursor, SetCursor, StoreError};

/// How many entries are read between reports of progress, which is also when a cancel is noticed.
const ENTRIES_PER_REPORT: u64 = 4096;

/// What a scan covers. It can be opened more than once, as the trace does to look around.
#[derive(Clone)]
pub struct Extent<'a> {
    /// `None` if the kind has no entities.
    pub kind: Option<&'a Kind>,
    pub reach: Arc<ScanReach>,
    /// The positions to read.
    pub range: Range<Vec<u8>>,
}

/// The store's cursor under a scan. It is an enum so that the inner loop makes no dynamic call.
enum ScanCursor {
    Index(SetCursor),
    /// Over the entities themselves. Their rows go on past the position, with the properties.
    Keys(SetCursor),
    /// A built-in index is stored once, so its descending twin is read backwards.
    Descending(Descending),
}

impl ScanCursor {
    fn open(cx: Context<'_>, kind: Option<&Kind>, index: &Index) -> Result<Self> {
        let Some(kind) = kind else { return Ok(Self::Index(SetCursor::default())) };
        Ok(match index.significant_columns() {
            [] => Self::Keys(cx.snapshot.key_cursor(kind)),
            [only] if index.is_built_in() => {
                let cursor = cx.snapshot.property_cursor(kind, &only.name);
                match only.direction {
                    Direction::Asc => Self::Index(cursor),
                    Direction::Desc => Self::Descending(Descending::new(cursor)),
                }
            }
            _ => Self::Index(cx.snapshot.composite_cursor(kind, index, cx.progress)?),
        })
    }
}

/// Whether all of one block lies before the scan's end. It is worked out once for each block.
#[derive(Default)]
struct BlockVerdict {
    block_number: u64,
    is_before_end: bool,
}

pub struct IndexScan {
    cursor: ScanCursor,
    /// The length of the equality prefix, which every row starts with.
    prefix_len: usize,
    /// The prefix, followed by the latest seek's target.
    target: Vec<u8>,
    /// The first position of the range.
    start: Vec<u8>,
    /// The first row past the range, with its prefix.
    end: Vec<u8>,
    /// Where the position ends in the current row. `None` before the first seek and past the end.
    position_end: Option<usize>,
    block: BlockVerdict,
    pub started: bool,
    entries: u64,
    /// The entries that `progress` has been told of.
    reported: u64,
    seeks: u64,
    reach: Arc<ScanReach>,
    progress: Progress,
    /// Records its moves, if a trace follows it.
    pub recorder: Option<LaneRecorder>,
}

impl IndexScan {
    pub fn open(cx: Context<'_>, extent: &Extent<'_>) -> Result<Self> {
        let planned = &extent.reach.scan;
        let mut prefix = Vec::new();
        for (value, direction) in planned.prefix.iter().zip(planned.index.directions()) {
            encoding::put_column(&mut prefix, value, direction);
        }
        Ok(Self {
            cursor: ScanCursor::open(cx, extent.kind, &planned.index)?,
            prefix_len: prefix.len(),
            start: extent.range.start.clone(),
            end: [&prefix[..], &extent.range.end].concat(),
            target: prefix,
            position_end: None,
            block: BlockVerdict::default(),
            started: false,
            entries: 0,
            reported: 0,
            seeks: 0,
            reach: extent.reach.clone(),
            progress: cx.progress.clone(),
            recorder: None,
        })
    }

    /// Seeks without first checking whether it is there already. The caller knows that it is not.
    #[inline]
    pub fn move_to(&mut self, target: &[u8]) -> Result<()> {
        // Only the first seek can aim before the range.
        let target = if self.started { target } else { target.max(&self.start) };
        self.target.truncate(self.prefix_len);
        self.target.extend_from_slice(target);
        self.started = true;
        self.seeks += 1;
        match &mut self.cursor {
            ScanCursor::Index(cursor) | ScanCursor::Keys(cursor) => cursor.seek(&self.target)?,
            ScanCursor::Descending(cursor) => cursor.seek(&self.target)?,
        }
        self.land(Move::Seek)
    }

    /// The rest of its block as integers, for [`super::integer_merge`]. `None` unless those
    /// positions are like `target` in all but their last eight bytes.
    pub fn integer_lane(&self, target: &[u8]) -> Option<IntegerLane<'_>> {
        let ScanCursor::Index(cursor) = &self.cursor else { return None };
        if self.recorder.is_some() {
            // A trace must see every move.
            return None;
        }
        let position = self.position()?;
        // The stem is what comes before the eight bytes that are compared as a number.
        let stem = &target[..target.len().saturating_sub(8)];
        if position.len() != target.len() || !position.starts_with(stem) {
            return None;
        }
        let (block, row_in_block) = cursor.place();
        let tails = block.tails(row_in_block, position, &self.end)?;
        Some(IntegerLane { tails, moves: Moves::default() })
    }

    /// Makes, all at once, the moves that its integer lane has made.
    pub fn catch_up(&mut self, moves: Moves) -> Result<()> {
        if let ScanCursor::Index(cursor) = &mut self.cursor {
            cursor.skip(moves.distance)?;
        }
        self.entries += moves.steps + moves.seeks;
        self.seeks += moves.seeks;
        self.report_progress()
    }

    #[inline]
    fn row(&self) -> Option<&[u8]> {
        match &self.cursor {
            ScanCursor::Index(cursor) | ScanCursor::Keys(cursor) => cursor.row(),
            ScanCursor::Descending(cursor) => cursor.row(),
        }
    }

    /// Spares each row of the block a comparison with the end.
    #[inline]
    fn block_is_before_end(&mut self) -> bool {
        let (ScanCursor::Index(cursor) | ScanCursor::Keys(cursor)) = &self.cursor else {
            return false;
        };
        if self.block.block_number != cursor.blocks {
            self.block.block_number = cursor.blocks;
            self.block.is_before_end = cursor.bound() <= &self.end[..];
        }
        self.block.is_before_end
    }

    /// Takes note of the row that the cursor has moved to, and counts it if it is in the range.
    #[inline]
    fn land(&mut self, how: Move) -> Result<()> {
        let is_surely_in_range = self.block_is_before_end();
        let row = self.row().filter(|row| is_surely_in_range || **row < *self.end);
        self.position_end = match (row, &self.cursor) {
            (None, _) => None,
            (Some(row), ScanCursor::Keys(_)) => Some(path_length(row)?),
            (Some(row), _) => Some(row.len()),
        };
        if self.position_end.is_some() {
            self.entries += 1;
        }
        if let Some(recorder) = &self.recorder {
            recorder.record(how, self.position());
        }
        self.report_progress()
    }

    /// A scan that finds nothing reports too, so that a run of empty scans can be cancelled.
    #[inline]
    fn report_progress(&mut self) -> Result<()> {
        let unreported = self.entries - self.reported;
        if unreported >= ENTRIES_PER_REPORT || self.entries == 0 {
            self.progress.advance(unreported)?;
            self.reported = self.entries;
        }
        Ok(())
    }
}

/// The length of the path that an entity's row starts with.
#[inline]
fn path_length(row: &[u8]) -> Result<usize> {
    let path = Decoder::new(row).raw_path().ok_or(StoreError::Damaged("a key is unreadable"))?;
    Ok(path.len())
}

impl Stream for IndexScan {
    #[inline]
    fn position(&self) -> Option<&[u8]> {
        self.row()?.get(self.prefix_len..self.position_end?)
    }

    #[inline]
    fn advance(&mut self) -> Result<()> {
        match &mut self.cursor {
            ScanCursor::Index(cursor) | ScanCursor::Keys(cursor) => cursor.advance()?,
            ScanCursor::Descending(cursor) => cursor.advance()?,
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
        Node {
            operator: Operator::Scan(self.reach.clone()),
            entries: self.entries,
            seeks: self.seeks,
            rows: self.entries,
            children: Vec::new(),
        }
    }
}
