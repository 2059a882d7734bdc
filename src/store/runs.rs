//! The sorter's runs in one temporary file, and their merge.
//!
//! A run is a stretch of blocks, each after its length, and then a length of zero.
//!
//! The merge keeps the runs in the order of their current rows, and takes rows from the first for
//! as long as they are below the second's. With the runs `a b e` and `c d`, it takes `a b`, then
//! `c d`, then `e`. So runs that overlap little cost few comparisons, and pass whole blocks on.

use std::collections::BTreeMap;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;

use parking_lot::Mutex;
use tempfile::SpooledTempFile;

use super::Result;
use super::block::{Block, BlockLayout};
use super::packer::Packer;
use super::rows::SetId;
use super::sorter::{RowEdit, RowOp, SortLane};
use crate::model::Progress;

/// Runs stay in memory until they pass this size.
const IN_MEMORY_BYTES: usize = 8 << 20;
const WRITE_BUFFER_BYTES: usize = 1 << 20;
/// The size of the length that comes before each block.
const LENGTH_BYTES: usize = 4;
const ROWS_BETWEEN_REPORTS: u64 = 4096;

pub struct Runs {
    file: Mutex<SpooledTempFile>,
    /// Where each lane's runs start in the file.
    starts: BTreeMap<SortLane, Vec<u64>>,
    rows: u64,
}

impl Runs {
    pub fn new(scratch: &Path) -> Self {
        let file = tempfile::spooled_tempfile_in(IN_MEMORY_BYTES, scratch);
        Self { file: Mutex::new(file), starts: BTreeMap::new(), rows: 0 }
    }

    /// Makes runs of a few edits, which must be in order.
    pub fn of(mut edits: Vec<RowEdit>) -> io::Result<Self> {
        let mut runs = Self::new(&std::env::temp_dir());
        edits.sort_by_key(RowEdit::lane);
        for lane_edits in edits.chunk_by(|a, b| a.lane() == b.lane()) {
            let lane = lane_edits[0].lane();
            runs.write(lane, |run| lane_edits.iter().try_for_each(|edit| run.push(&edit.row)))?;
        }
        Ok(runs)
    }

    /// Adds a run. `fill` pushes one or more rows, in order.
    pub fn write(
        &mut self,
        lane: SortLane,
        fill: impl FnOnce(&mut RunWriter<'_>) -> io::Result<()>,
    ) -> io::Result<()> {
        let file = self.file.get_mut();
        self.starts.entry(lane).or_default().push(file.stream_position()?);
        let mut run = RunWriter { file, packer: Packer::default(), buffer: Vec::new(), rows: 0 };
        fill(&mut run)?;
        self.rows += run.rows;
        run.finish()
    }

    fn read(&self, offset: u64, out: &mut [u8]) -> io::Result<()> {
        let mut file = self.file.lock();
        file.seek(SeekFrom::Start(offset))?;
        file.read_exact(out)
    }

    pub fn rows(&self) -> u64 {
        self.rows
    }

    /// The sets that have rows added or removed.
    pub fn sets(&self) -> Vec<SetId> {
        let mut sets: Vec<_> = self.starts.keys().map(|lane| lane.set).collect();
        sets.dedup();
        sets
    }

    pub fn merge(&self, set: SetId, op: RowOp) -> Result<RunMerge<'_>> {
        let mut readers = Vec::new();
        for start in self.starts.get(&SortLane { set, op }).into_iter().flatten() {
            readers.push(RunReader::open(self, *start)?);
        }
        let mut order: Vec<_> = (0..readers.len()).collect();
        order.sort_by_key(|reader| &readers[*reader].row);
        Ok(RunMerge { runs: self, readers, order })
    }
}

pub struct RunWriter<'a> {
    file: &'a mut SpooledTempFile,
    packer: Packer,
    buffer: Vec<u8>,
    rows: u64,
}

impl RunWriter<'_> {
    #[inline]
    pub fn push(&mut self, row: &[u8]) -> io::Result<()> {
        self.rows += 1;
        if !self.packer.try_push(row) {
            self.end_block()?;
            // The packer is empty here, so it takes the row whatever its size.
            self.packer.try_push(row);
        }
        Ok(())
    }

    fn end_block(&mut self) -> io::Result<()> {
        let block = self.packer.pack();
        self.buffer.extend((block.len() as u32).to_le_bytes());
        self.buffer.extend_from_slice(block);
        if self.buffer.len() > WRITE_BUFFER_BYTES {
            self.file.write_all(&self.buffer)?;
            self.buffer.clear();
        }
        Ok(())
    }

    fn finish(mut self) -> io::Result<()> {
        self.end_block()?;
        self.buffer.extend([0; LENGTH_BYTES]);
        self.file.write_all(&self.buffer)
    }
}

/// A place in one run.
#[derive(Default)]
struct RunReader {
    /// Where the next block starts in the file.
    next_offset: u64,
    /// The length of the next block, which is zero at the end of the run.
    next_len: u32,
    block_bytes: Vec<u8>,
    layout: BlockLayout,
    /// The current row's place in the block.
    at: usize,
    row: Vec<u8>,
}

impl RunReader {
    fn open(runs: &Runs, start: u64) -> Result<Self> {
        let mut len = [0; LENGTH_BYTES];
        runs.read(start, &mut len)?;
        let mut reader = Self {
            next_offset: start + LENGTH_BYTES as u64,
            next_len: u32::from_le_bytes(len),
            ..Self::default()
        };
        reader.next_block(runs)?;
        Ok(reader)
    }

    fn block(&self) -> Block<'_> {
        self.layout.over(&self.block_bytes)
    }

    /// Moves to the next row. Returns false at the end of the run.
    #[inline]
    fn advance(&mut self, runs: &Runs) -> Result<bool> {
        self.at += 1;
        if self.at == self.layout.count {
            return self.next_block(runs);
        }
        let block = self.layout.over(&self.block_bytes);
        self.row.truncate(block.prefix().len());
        self.row.extend_from_slice(block.suffix(self.at));
        Ok(true)
    }

    /// Moves to the first row of the next block. Returns false at the end of the run.
    fn next_block(&mut self, runs: &Runs) -> Result<bool> {
        let len = self.next_len as usize;
        if len == 0 {
            return Ok(false);
        }
        // One read fetches the block and the length of the one after it.
        self.block_bytes.resize(len + LENGTH_BYTES, 0);
        runs.read(self.next_offset, &mut self.block_bytes)?;
        self.next_offset += self.block_bytes.len() as u64;
        self.next_len = self.block_bytes.last_chunk().copied().map_or(0, u32::from_le_bytes);
        self.block_bytes.truncate(len);

        self.layout = BlockLayout::of(&self.block_bytes)?;
        self.at = 0;
        self.layout.over(&self.block_bytes).copy_row(0, &mut self.row);
        Ok(true)
    }

    /// Hands on `count` rows of the current block. Returns false if that ends the run.
    #[inline]
    fn drain(&mut self, count: usize, runs: &Runs, out: &mut impl RowDrain) -> Result<bool> {
        if count == self.layout.count && out.block(self.block())? {
            return self.next_block(runs);
        }
        let mut has_more = true;
        for _ in 0..count {
            out.row(&self.row)?;
            has_more = self.advance(runs)?;
        }
        Ok(has_more)
    }
}

/// What takes the rows of a merge.
pub trait RowDrain {
    fn row(&mut self, row: &[u8]) -> Result<()>;

    /// Offers a block whose rows all come next. If this returns false, they come one by one.
    fn block(&mut self, _: Block<'_>) -> Result<bool> {
        Ok(false)
    }
}

impl<F: FnMut(&[u8]) -> Result<()>> RowDrain for F {
    fn row(&mut self, row: &[u8]) -> Result<()> {
        self(row)
    }
}

/// The rows of several runs, in order.
pub struct RunMerge<'a> {
    runs: &'a Runs,
    readers: Vec<RunReader>,
    /// The places of the readers that still have a row, in the order of those rows.
    order: Vec<usize>,
}

impl RunMerge<'_> {
    pub fn peek(&self) -> Option<&[u8]> {
        self.order.first().map(|reader| &self.readers[*reader].row[..])
    }

    /// Hands on every remaining row that is below `bound`.
    pub fn drain_below(
        &mut self,
        bound: &[u8],
        progress: &Progress,
        out: &mut impl RowDrain,
    ) -> Result<()> {
        let mut unreported = 0;
        while self.peek().is_some_and(|row| row < bound) {
            let count = self.rows_known_to_be_next(bound);
            let has_more = self.readers[self.order[0]].drain(count, self.runs, out)?;
            if has_more {
                self.put_first_in_its_place();
            } else {
                self.order.remove(0);
            }

            unreported += count as u64;
            if unreported > ROWS_BETWEEN_REPORTS {
                progress.advance(unreported)?;
                unreported = 0;
            }
        }
        if unreported > 0 {
            progress.advance(unreported)?;
        }
        Ok(())
    }

    /// Drops every remaining row that is below `bound`.
    pub fn skip_below(&mut self, bound: &[u8], progress: &Progress) -> Result<()> {
        self.drain_below(bound, progress, &mut |_: &[u8]| Ok(()))
    }

    /// How many rows of the first reader's block come before `bound` and before any other run's.
    #[inline]
    fn rows_known_to_be_next(&self, bound: &[u8]) -> usize {
        let limit = match self.order.get(1) {
            Some(second) => bound.min(&self.readers[*second].row),
            None => bound,
        };
        let first = &self.readers[self.order[0]];
        // The current row always counts, even if another run's equals it, so the merge moves on.
        first.block().lower_bound(first.at + 1, limit) - first.at
    }

    /// Restores the order after the first reader has moved on.
    #[inline]
    fn put_first_in_its_place(&mut self) {
        let first = self.order[0];
        let row = &self.readers[first].row;
        let place = self.order[1..].partition_point(|other| self.readers[*other].row < *row);
        self.order.copy_within(1..=place, 0);
        self.order[place] = first;
    }
}
