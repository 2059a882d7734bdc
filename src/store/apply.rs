//! Putting sorted changes into the blocks that they belong to. No other block is rewritten.
//!
//! A few changes are spliced into their blocks one by one. Many are merged: for each block that has
//! changes, its rows and the added ones are packed again in order, without the removed ones. For
//! example, adding `b` and `e` to the block `a c d` while removing `c` packs `a b d e`, which may
//! take more than one block. A row that is both removed and added stays.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::{io, thread};

use super::block::{Block, EMPTY_BLOCK, common_prefix};
use super::entries::{EntriesMut, NEIGHBOURS_AT_ONCE, NewEntry};
use super::packer::Packer;
use super::rows::{LAST_BOUND, SetId};
use super::runs::{RowDrain, Runs};
use super::sorter::{RowEdit, RowOp, SortedRows};
use super::{Result, StoreError};
use crate::model::Progress;

const ROWS_WORTH_A_THREAD: u64 = 100_000;

/// Makes the sorted additions and removals in the draft's blocks.
pub fn apply(draft: &dyn EntriesMut, sorted: SortedRows, progress: &Progress) -> Result<()> {
    let runs = match sorted {
        SortedRows::Many(runs) => runs,
        SortedRows::Few(edits) => Runs::of(splice(draft, edits)?)?,
    };
    merge(draft, &runs, progress)
}

/// Makes the edits that can be spliced in, and returns those that need a block packed again.
fn splice(draft: &dyn EntriesMut, edits: Vec<RowEdit>) -> Result<Vec<RowEdit>> {
    let mut unspliced = Vec::new();
    for edit in edits {
        let span = edit.set.find(draft, &edit.row)?.unwrap_or_default();
        match span.block().spliced(&edit.row, edit.op) {
            Some(block) => edit.set.put(draft, span.low(), span.bound(), &block.parts())?,
            None => unspliced.push(edit),
        }
    }
    Ok(unspliced)
}

/// Merges each set's runs into its blocks, two sets at a time if there are many rows.
fn merge(draft: &dyn EntriesMut, runs: &Runs, progress: &Progress) -> Result<()> {
    let sets = runs.sets();
    let next_set = AtomicUsize::new(0);
    let merge_remaining_sets = || {
        while let Some(set) = sets.get(next_set.fetch_add(1, Relaxed)) {
            merge_set(*set, draft, runs, progress)?;
        }
        Ok(())
    };
    if runs.rows() < ROWS_WORTH_A_THREAD {
        return merge_remaining_sets();
    }

    thread::scope(|scope| {
        let other_thread = scope.spawn(merge_remaining_sets);
        let own = merge_remaining_sets();
        let other = other_thread.join().map_err(|_| io::Error::other("writing rows failed"))?;
        match (own, other) {
            // This only echoes the failure that the other thread met.
            (Err(StoreError::Storage(redb::Error::PreviousIo)), Err(cause)) => Err(cause),
            (own, other) => own.and(other),
        }
    })
}

fn merge_set(set: SetId, draft: &dyn EntriesMut, runs: &Runs, progress: &Progress) -> Result<()> {
    let mut removed = runs.merge(set, RowOp::Remove)?;
    let mut added = runs.merge(set, RowOp::Add)?;
    let mut out = BlockAppender::new(set, draft);
    let mut old_row = Vec::new();

    // Each turn rewrites the block that the first remaining change belongs to.
    while let Some(first_change) = removed.peek().into_iter().chain(added.peek()).min() {
        let span = set.find(draft, first_change)?;
        let mut bound = LAST_BOUND;
        out.low.clear();
        if let Some(span) = &span {
            bound = span.bound();
            out.low.extend_from_slice(span.low());
            for at in 0..span.len() {
                span.block().copy_row(at, &mut old_row);
                added.drain_below(&old_row, progress, &mut out)?;
                removed.skip_below(&old_row, progress)?;
                // A row that is added again is written when the added rows reach it.
                if removed.peek() != Some(&old_row) && added.peek() != Some(&old_row) {
                    out.row(&old_row)?;
                }
            }
        }
        added.drain_below(bound, progress, &mut out)?;
        removed.skip_below(bound, progress)?;
        out.end_span(bound)?;
    }
    Ok(())
}

/// Writes the consecutive blocks that replace one block of a set.
struct BlockAppender<'a> {
    set: SetId,
    draft: &'a dyn EntriesMut,
    packer: Packer,
    /// A finished block, which waits for the next row to settle its bound. The packer is empty
    /// whenever this is not.
    finished: Vec<u8>,
    /// The blocks that come before the last, and so have new keys.
    unwritten: Vec<NewEntry>,
    /// The `low` of the block that is being filled.
    low: Vec<u8>,
    /// Room for the last row of a finished block.
    last_row: Vec<u8>,
}

impl RowDrain for BlockAppender<'_> {
    #[inline]
    fn row(&mut self, row: &[u8]) -> Result<()> {
        if !self.finished.is_empty() || !self.packer.try_push(row) {
            self.end_block_before(row)?;
            // The packer is empty here, so it takes the row whatever its size.
            self.packer.try_push(row);
        }
        Ok(())
    }

    /// Takes a nearly full block as it is, which spares packing its rows again.
    fn block(&mut self, block: Block<'_>) -> Result<bool> {
        if !block.is_nearly_full() {
            return Ok(false);
        }
        let first_row = [block.prefix(), block.suffix(0)].concat();
        self.end_block_before(&first_row)?;
        self.finished.extend_from_slice(block.bytes());
        Ok(true)
    }
}

impl<'a> BlockAppender<'a> {
    fn new(set: SetId, draft: &'a dyn EntriesMut) -> Self {
        Self {
            set,
            draft,
            packer: Packer::default(),
            finished: Vec::new(),
            unwritten: Vec::new(),
            low: Vec::new(),
            last_row: Vec::new(),
        }
    }

    /// Moves the packer's rows, if it has any, into `finished`.
    fn finish_block(&mut self) {
        if !self.packer.is_empty() {
            self.finished.extend_from_slice(self.packer.pack());
        }
    }

    /// Ends the current block. Its bound is the shortest start of `next_row` that is above its rows.
    fn end_block_before(&mut self, next_row: &[u8]) -> Result<()> {
        self.finish_block();
        if !self.finished.is_empty() {
            let block = Block::new(&self.finished)?;
            block.copy_row(block.len() - 1, &mut self.last_row);
            let shared = common_prefix(&self.last_row, next_row);
            let bound = next_row.get(..=shared).unwrap_or(next_row);
            self.unwritten.push(self.set.entry(&self.low, bound, &self.finished));
            self.finished.clear();
            bound.clone_into(&mut self.low);
        }
        if self.unwritten.len() == NEIGHBOURS_AT_ONCE {
            self.draft.put_neighbours(std::mem::take(&mut self.unwritten))?;
        }
        Ok(())
    }

    /// Writes the last block in place of the one that had this bound.
    fn end_span(&mut self, bound: &[u8]) -> Result<()> {
        self.draft.put_neighbours(std::mem::take(&mut self.unwritten))?;
        self.finish_block();
        if self.finished.is_empty() {
            return self.remove_emptied_block(bound);
        }
        self.set.put(self.draft, &self.low, bound, &[&self.finished])?;
        self.finished.clear();
        Ok(())
    }

    /// The next block takes over the stretch of one that has no rows left.
    fn remove_emptied_block(&mut self, bound: &[u8]) -> Result<()> {
        self.set.remove(self.draft, bound)?;
        if let Some(next) = self.set.find(self.draft, bound)? {
            return self.set.put(self.draft, &self.low, next.bound(), &[next.block().bytes()]);
        }
        if self.low.is_empty() {
            // It was the set's only block.
            return Ok(());
        }
        // It was the last block. A set must still reach `LAST_BOUND`, so an empty one stands in.
        self.set.put(self.draft, &self.low, LAST_BOUND, &[EMPTY_BLOCK])
    }
}
