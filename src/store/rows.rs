//! A sorted set of rows as one redb table of blocks. Entities and index rows are both kept so.
//!
//! A block's redb key is above all its rows and not above any later row, so the block for a row is
//! the first whose key is greater. The last block's key is [`LAST`].

use std::ops::Bound::{Excluded, Unbounded};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use redb::{ReadableTable, TableDefinition};
use serde::{Deserialize, Serialize};

use super::block::{Block, Packer, common_prefix};
use super::runs::{Drain, Runs};
use super::sorter::Change;
use super::{Result, StoreError};
use crate::model::{Progress, encoding};

pub type Bytes = &'static [u8];
pub type Table<'txn> = redb::Table<'txn, Bytes, Bytes>;
pub type ReadTable = redb::ReadOnlyTable<Bytes, Bytes>;

const LAST: &[u8] = &[encoding::AFTER];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct SetId(pub u32);

impl SetId {
    /// Takes the next id from this counter.
    pub fn allocate(&mut self) -> Self {
        self.0 += 1;
        *self
    }

    fn with_table<T>(self, open: impl FnOnce(TableDefinition<'_, Bytes, Bytes>) -> T) -> T {
        open(TableDefinition::new(&format!("rows/{}", self.0)))
    }

    pub fn open(self, txn: &redb::WriteTransaction) -> Result<Table<'_>> {
        Ok(self.with_table(|table| txn.open_table(table))?)
    }

    /// `None` if no row was ever written.
    pub fn read(self, txn: &redb::ReadTransaction) -> Result<Option<ReadTable>> {
        match self.with_table(|table| txn.open_table(table)) {
            Err(redb::TableError::TableDoesNotExist(_)) => Ok(None),
            opened => Ok(Some(opened?)),
        }
    }

    pub fn delete(self, txn: &redb::WriteTransaction) -> Result<()> {
        Ok(self.with_table(|table| txn.delete_table(table)).map(drop)?)
    }
}

pub fn above(row: &[u8]) -> (std::ops::Bound<&[u8]>, std::ops::Bound<&[u8]>) {
    (Excluded(row), Unbounded)
}

/// The rest of the row that starts with `start`.
pub fn get(table: &impl ReadableTable<Bytes, Bytes>, start: &[u8]) -> Result<Option<Vec<u8>>> {
    let Some((_, block)) = table.range(above(start))?.next().transpose()? else { return Ok(None) };
    Ok(Block::new(block.value())?.find(start).map(Into::into))
}

pub fn for_each(
    table: &impl ReadableTable<Bytes, Bytes>,
    mut visit: impl FnMut(&[u8]) -> Result<()>,
) -> Result<()> {
    let mut row = Vec::new();
    for entry in table.iter()? {
        let (_, bytes) = entry?;
        let block = Block::new(bytes.value())?;
        for at in 0..block.len() {
            block.copy_row(at, &mut row);
            visit(&row)?;
        }
    }
    Ok(())
}

/// The rows from `low` up to but not including `high`, counted a block at a time.
pub fn count(table: &ReadTable, low: &[u8], high: &[u8]) -> Result<u64> {
    let mut total = 0;
    for entry in table.range(above(low))? {
        let (bound, bytes) = entry?;
        let block = Block::new(bytes.value())?;
        total += block.lower_bound(0, high).saturating_sub(block.lower_bound(0, low)) as u64;
        if bound.value() >= high {
            break;
        }
    }
    Ok(total)
}

/// Writes consecutive blocks.
struct Appender<'txn> {
    table: Table<'txn>,
    packer: Packer,
    /// A finished block, which waits for the next row to settle its key. The packer is then empty.
    finished: Vec<u8>,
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

impl Appender<'_> {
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
            self.end_block(row.get(..=common_prefix(&self.last_row, row)).unwrap_or(row))?;
        }
        Ok(())
    }

    fn end_block(&mut self, bound: &[u8]) -> Result<()> {
        if self.finish() {
            self.table.insert(bound, &self.finished[..])?;
            self.finished.clear();
        }
        Ok(())
    }
}

/// Brings every set up to date with the sorted changes, two sets at a time if there are many rows.
pub fn apply(txn: &redb::WriteTransaction, runs: &Runs, progress: &Progress) -> Result<()> {
    const ROWS_WORTH_A_THREAD: u64 = 100_000;
    let (sets, next) = (runs.sets(), AtomicUsize::new(0));
    let work = || {
        while let Some(set) = sets.get(next.fetch_add(1, Relaxed)) {
            apply_to(*set, txn, runs, progress)?;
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

/// Takes the removed rows out and then puts the added ones in, rewriting only the blocks that change.
fn apply_to(
    set: SetId,
    txn: &redb::WriteTransaction,
    runs: &Runs,
    progress: &Progress,
) -> Result<()> {
    let (mut removed, mut added) =
        (runs.merge(set, Change::Remove)?, runs.merge(set, Change::Add)?);
    let mut out = Appender {
        table: set.open(txn)?,
        packer: Packer::default(),
        finished: Vec::new(),
        last_row: Vec::new(),
    };
    let (mut row, mut discard) = (Vec::new(), |_: &[u8]| Ok(()));
    while let Some(first) = removed.peek().into_iter().chain(added.peek()).min() {
        let found = out.table.range(above(first))?.next().transpose()?;
        let found = found.map(|(bound, bytes)| (bound.value().to_vec(), bytes.value().to_vec()));
        let (bound, bytes) = found.unwrap_or((LAST.to_vec(), Vec::new()));
        if !bytes.is_empty() {
            out.table.remove(&bound[..])?;
            let block = Block::new(&bytes)?;
            for at in 0..block.len() {
                block.copy_row(at, &mut row);
                added.drain_below(&row, progress, &mut out)?;
                removed.drain_below(&row, progress, &mut discard)?;
                if removed.peek() != Some(&row) && added.peek() != Some(&row) {
                    out.row(&row)?;
                }
            }
        }
        added.drain_below(&bound, progress, &mut out)?;
        removed.drain_below(&bound, progress, &mut discard)?;
        out.end_block(&bound)?;
    }
    Ok(())
}
