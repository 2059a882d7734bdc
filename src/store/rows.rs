//! A sorted set of rows as one redb table of blocks. Entities and index rows are both kept so.
//!
//! A block's redb key is above all its rows and not above any later row, so the block for a row is
//! the first whose key is greater. The last block's key is [`LAST`].

use std::ops::Bound::{Excluded, Unbounded};

use redb::{ReadableTable, TableDefinition};
use serde::{Deserialize, Serialize};

use super::Result;
use super::block::{Block, Packer, common_prefix};
use super::sorter::Merge;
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
struct Appender<'a, 'txn> {
    table: &'a mut Table<'txn>,
    packer: Packer,
}

impl Appender<'_, '_> {
    fn push(&mut self, row: &[u8]) -> Result<()> {
        if !self.packer.try_push(row) {
            self.end_block_before(row)?;
            self.packer.try_push(row);
        }
        Ok(())
    }

    fn end_block_before(&mut self, row: &[u8]) -> Result<()> {
        let shared = common_prefix(self.packer.last_row(), row);
        self.end_block(row.get(..=shared).unwrap_or(row))
    }

    fn end_block(&mut self, bound: &[u8]) -> Result<()> {
        if !self.packer.is_empty() {
            self.table.insert(bound, self.packer.pack())?;
        }
        Ok(())
    }
}

/// Takes `removed` out of the table and then puts `added` in, rewriting only the blocks that change.
pub fn apply(
    table: &mut Table<'_>,
    removed: &mut Merge<'_>,
    added: &mut Merge<'_>,
    progress: &Progress,
) -> Result<()> {
    let mut out = Appender { table, packer: Packer::default() };
    let mut row = Vec::new();
    while let Some(first) = removed.peek().into_iter().chain(added.peek()).min() {
        let found = out.table.range(above(first))?.next().transpose()?;
        let found = found.map(|(bound, bytes)| (bound.value().to_vec(), bytes.value().to_vec()));
        let (bound, bytes) = found.unwrap_or((LAST.to_vec(), Vec::new()));
        if !bytes.is_empty() {
            out.table.remove(&bound[..])?;
            let block = Block::new(&bytes)?;
            for at in 0..block.len() {
                block.copy_row(at, &mut row);
                added.drain_below(&row, progress, |new| out.push(new))?;
                removed.drain_below(&row, progress, |_| Ok(()))?;
                if removed.peek() != Some(&row) && added.peek() != Some(&row) {
                    out.push(&row)?;
                }
            }
        }
        added.drain_below(&bound, progress, |new| out.push(new))?;
        removed.drain_below(&bound, progress, |_| Ok(()))?;
        out.end_block(&bound)?;
    }
    Ok(())
}
