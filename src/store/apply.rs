//! Sorted changes into the blocks that they belong to. No other block is rewritten.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::block::{Block, EMPTY, Packer, common_prefix};
use super::entries::Draft;
use super::rows::{LAST, SetId};
use super::runs::{Drain, Runs};
use super::sorter::{Change, Edit, Sorted};
use super::{Result, StoreError};
use crate::model::Progress;

/// An entity alone in its block may be a megabyte, so this also bounds the memory.
const BLOCKS_AT_ONCE: usize = 48;

pub fn apply(draft: &dyn Draft, sorted: Sorted, progress: &Progress) -> Result<()> {
    let runs = match sorted {
        Sorted::Many(runs) => runs,
        Sorted::Few(edits) => Runs::of(splice(draft, edits)?)?,
    };
    merge(draft, &runs, progress)
}

/// Returns those that need a block packed again.
fn splice(draft: &dyn Draft, edits: Vec<Edit>) -> Result<Vec<Edit>> {
    let mut others = Vec::new();
    for edit in edits {
        let span = edit.set.find(draft, &edit.row)?.unwrap_or_default();
        match span.block().spliced(&edit.row, edit.change) {
            Some((start, [before, added, after])) => {
                edit.set.put(draft, span.low(), span.bound(), &[&start, before, added, after])?
            }
            None => others.push(edit),
        }
    }
    Ok(others)
}

/// Two sets at a time if there are many rows.
fn merge(draft: &dyn Draft, runs: &Runs, progress: &Progress) -> Result<()> {
    const ROWS_WORTH_A_THREAD: u64 = 100_000;
    let (sets, next) = (runs.sets(), AtomicUsize::new(0));
    let work = || {
        while let Some(set) = sets.get(next.fetch_add(1, Relaxed)) {
            merge_into(*set, draft, runs, progress)?;
        }
        Ok(())
    };
    if runs.rows() < ROWS_WORTH_A_THREAD {
        return work();
    }
    std::thread::scope(|scope| {
        let (other, own) = (scope.spawn(work), work());
        match (own, other.join().map_err(|_| std::io::Error::other("writing rows failed"))?) {
            // This only echoes the failure that the other thread met.
            (Err(StoreError::Storage(redb::Error::PreviousIo)), Err(cause)) => Err(cause),
            (own, other) => own.and(other),
        }
    })
}

/// Takes the removed rows out and then puts the added ones in.
fn merge_into(set: SetId, draft: &dyn Draft, runs: &Runs, progress: &Progress) -> Result<()> {
    let (mut removed, mut added) =
        (runs.merge(set, Change::Remove)?, runs.merge(set, Change::Add)?);
    let mut out = Appender::new(set, draft);
    let (mut row, mut discard) = (Vec::new(), |_: &[u8]| Ok(()));
    while let Some(first) = removed.peek().into_iter().chain(added.peek()).min() {
        let found = set.find(draft, first)?;
        let (low, bound) = found.as_ref().map_or((&[][..], LAST), |it| (it.low(), it.bound()));
        low.clone_into(&mut out.low);
        if let Some(span) = &found {
            for at in 0..span.len() {
                span.block().copy_row(at, &mut row);
                added.drain_below(&row, progress, &mut out)?;
                removed.drain_below(&row, progress, &mut discard)?;
                if removed.peek() != Some(&row) && added.peek() != Some(&row) {
                    out.row(&row)?;
                }
            }
        }
        added.drain_below(bound, progress, &mut out)?;
        removed.drain_below(bound, progress, &mut discard)?;
        out.end_span(bound)?;
    }
    Ok(())
}

/// Writes consecutive blocks.
struct Appender<'a> {
    set: SetId,
    draft: &'a dyn Draft,
    packer: Packer,
    /// A finished block, which waits for the next row to settle its bound. The packer is then empty.
    finished: Vec<u8>,
    /// Entries for the blocks that come before a span's last, and so have new keys.
    fresh: Vec<(Vec<u8>, Vec<u8>)>,
    low: Vec<u8>,
    last_row: Vec<u8>,
}

impl Drain for Appender<'_> {
    #[inline]
    fn row(&mut self, row: &[u8]) -> Result<()> {
        if !self.finished.is_empty() || !self.packer.try_push(row) {
            self.end_block_before(row)?;
            self.packer.try_push(row);
        }
        Ok(())
    }

    fn block(&mut self, block: Block<'_>) -> Result<bool> {
        if block.is_nearly_full() {
            self.end_block_before(&[block.prefix(), block.suffix(0)].concat())?;
            self.finished.extend_from_slice(block.bytes());
        }
        Ok(block.is_nearly_full())
    }
}

impl<'a> Appender<'a> {
    fn new(set: SetId, draft: &'a dyn Draft) -> Self {
        let [finished, low, last_row] = Default::default();
        Self { set, draft, packer: Packer::default(), finished, fresh: Vec::new(), low, last_row }
    }

    /// Whether there is a block to write.
    fn finish(&mut self) -> bool {
        if !self.packer.is_empty() {
            self.finished.extend_from_slice(self.packer.pack());
        }
        !self.finished.is_empty()
    }

    fn end_block_before(&mut self, row: &[u8]) -> Result<()> {
        if self.finish() {
            let block = Block::new(&self.finished)?;
            block.copy_row(block.len() - 1, &mut self.last_row);
            let bound = row.get(..=common_prefix(&self.last_row, row)).unwrap_or(row);
            self.fresh.push(self.set.entry(&self.low, bound, &self.finished));
            self.finished.clear();
            bound.clone_into(&mut self.low);
        }
        if self.fresh.len() == BLOCKS_AT_ONCE {
            self.draft.put_neighbours(std::mem::take(&mut self.fresh))?;
        }
        Ok(())
    }

    /// Replaces the block that had this bound. If no rows are left, the next takes its stretch over.
    fn end_span(&mut self, bound: &[u8]) -> Result<()> {
        self.draft.put_neighbours(std::mem::take(&mut self.fresh))?;
        if self.finish() {
            self.set.put(self.draft, &self.low, bound, &[&self.finished])?;
            self.finished.clear();
            return Ok(());
        }
        self.set.remove(self.draft, bound)?;
        match self.set.find(self.draft, bound)? {
            Some(next) => {
                self.set.put(self.draft, &self.low, next.bound(), &[next.block().bytes()])
            }
            None if self.low.is_empty() => Ok(()),
            None => self.set.put(self.draft, &self.low, LAST, &[EMPTY]),
        }
    }
}
