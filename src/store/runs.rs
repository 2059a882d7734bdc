//! The sorter's runs in one temporary file, and their merge.
//!
//! A run is a stretch of blocks, each after its length, and then a length of zero.

use std::collections::BTreeMap;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use tempfile::SpooledTempFile;

use super::Result;
use super::block::{Block, Layout, Packer};
use super::rows::SetId;
use super::sorter::{Change, Edit, Slot};
use crate::model::Progress;

const IN_MEMORY_BYTES: usize = 8 << 20;
const WRITE_BUFFER_BYTES: usize = 1 << 20;

pub struct Runs {
    file: Mutex<SpooledTempFile>,
    /// Where each run starts.
    by_slot: BTreeMap<Slot, Vec<u64>>,
    rows: u64,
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
}

impl Runs {
    pub fn new(scratch: &Path) -> Self {
        let file = Mutex::new(tempfile::spooled_tempfile_in(IN_MEMORY_BYTES, scratch));
        Self { file, by_slot: BTreeMap::new(), rows: 0 }
    }

    pub fn of(mut edits: Vec<Edit>) -> io::Result<Self> {
        let mut runs = Self::new(&std::env::temp_dir());
        edits.sort_by_key(|edit| (edit.set, edit.change));
        for alike in edits.chunk_by(|a, b| (a.set, a.change) == (b.set, b.change)) {
            let slot = (alike[0].set, alike[0].change);
            runs.write(slot, |run| alike.iter().try_for_each(|edit| run.push(&edit.row)))?;
        }
        Ok(runs)
    }

    /// Adds a run. `fill` pushes one or more rows, in order.
    pub fn write(
        &mut self,
        slot: Slot,
        fill: impl FnOnce(&mut RunWriter<'_>) -> io::Result<()>,
    ) -> io::Result<()> {
        let file = self.file.get_mut().unwrap_or_else(PoisonError::into_inner);
        self.by_slot.entry(slot).or_default().push(file.stream_position()?);
        let mut run = RunWriter { file, packer: Packer::default(), buffer: Vec::new(), rows: 0 };
        fill(&mut run)?;
        run.end_block()?;
        run.buffer.extend(0u32.to_le_bytes());
        self.rows += run.rows;
        run.file.write_all(&run.buffer)
    }

    fn read(&self, offset: u64, out: &mut [u8]) -> io::Result<()> {
        let mut file = self.file.lock().unwrap_or_else(PoisonError::into_inner);
        file.seek(SeekFrom::Start(offset))?;
        file.read_exact(out)
    }

    pub fn rows(&self) -> u64 {
        self.rows
    }

    pub fn sets(&self) -> Vec<SetId> {
        let mut sets: Vec<_> = self.by_slot.keys().map(|(set, _)| *set).collect();
        sets.dedup();
        sets
    }

    pub fn merge(&self, set: SetId, change: Change) -> Result<Merge<'_>> {
        let mut heads = Vec::new();
        for start in self.by_slot.get(&(set, change)).into_iter().flatten() {
            let mut len = [0; 4];
            self.read(*start, &mut len)?;
            let mut head =
                Head { offset: start + 4, next_len: u32::from_le_bytes(len), ..Head::default() };
            head.next_block(self)?;
            heads.push(head);
        }
        let mut order: Vec<_> = (0..heads.len()).collect();
        order.sort_by_key(|at| &heads[*at].row);
        Ok(Merge { runs: self, heads, order })
    }
}

/// The current row of one run.
#[derive(Default)]
struct Head {
    /// Of the next block, whose length is zero at the end of the run.
    offset: u64,
    next_len: u32,
    bytes: Vec<u8>,
    layout: Layout,
    at: usize,
    row: Vec<u8>,
}

impl Head {
    fn block(&self) -> Block<'_> {
        self.layout.over(&self.bytes)
    }

    /// False at the end of the run.
    #[inline]
    fn advance(&mut self, runs: &Runs) -> Result<bool> {
        self.at += 1;
        if self.at == self.layout.count {
            return self.next_block(runs);
        }
        let block = self.layout.over(&self.bytes);
        self.row.truncate(block.prefix().len());
        self.row.extend_from_slice(block.suffix(self.at));
        Ok(true)
    }

    fn next_block(&mut self, runs: &Runs) -> Result<bool> {
        let len = self.next_len as usize;
        if len == 0 {
            return Ok(false);
        }
        self.bytes.resize(len + 4, 0);
        runs.read(self.offset, &mut self.bytes)?;
        self.offset += self.bytes.len() as u64;
        self.next_len = self.bytes.last_chunk().copied().map_or(0, u32::from_le_bytes);
        self.bytes.truncate(len);
        (self.at, self.layout) = (0, Layout::of(&self.bytes)?);
        self.layout.over(&self.bytes).copy_row(0, &mut self.row);
        Ok(true)
    }
}

/// What takes the rows of a merge.
pub trait Drain {
    fn row(&mut self, row: &[u8]) -> Result<()>;

    /// Offers a block whose rows all come next. If it is declined, they come one by one.
    fn block(&mut self, _: Block<'_>) -> Result<bool> {
        Ok(false)
    }
}

impl<F: FnMut(&[u8]) -> Result<()>> Drain for F {
    fn row(&mut self, row: &[u8]) -> Result<()> {
        self(row)
    }
}

/// The rows of several runs, in order.
pub struct Merge<'a> {
    runs: &'a Runs,
    heads: Vec<Head>,
    /// The heads that have a row, by that row.
    order: Vec<usize>,
}

impl Merge<'_> {
    pub fn peek(&self) -> Option<&[u8]> {
        self.order.first().map(|at| &self.heads[*at].row[..])
    }

    pub fn drain_below(
        &mut self,
        bound: &[u8],
        progress: &Progress,
        out: &mut impl Drain,
    ) -> Result<()> {
        let mut unreported = 0;
        while let Some((&first, others)) =
            self.order.split_first().filter(|(at, _)| *self.heads[**at].row < *bound)
        {
            // Rows that are known to be next are taken without comparing each.
            let limit = others.first().map_or(bound, |second| bound.min(&self.heads[*second].row));
            let head = &self.heads[first];
            let stretch = head.block().lower_bound(head.at + 1, limit) - head.at;
            let (head, mut live) = (&mut self.heads[first], true);
            if stretch == head.layout.count && out.block(head.block())? {
                live = head.next_block(self.runs)?;
            } else {
                for _ in 0..stretch {
                    out.row(&head.row)?;
                    live = head.advance(self.runs)?;
                }
            }
            if live {
                let place =
                    others.partition_point(|other| self.heads[*other].row < self.heads[first].row);
                self.order.copy_within(1..=place, 0);
                self.order[place] = first;
            } else {
                self.order.remove(0);
            }
            unreported += stretch as u64;
            if unreported > 4096 {
                progress.advance(std::mem::take(&mut unreported))?;
            }
        }
        Ok(if unreported > 0 { progress.advance(unreported) } else { Ok(()) }?)
    }
}
