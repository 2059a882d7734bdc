//! Walking and seeking in a set of rows.

use std::sync::Arc;

use redb::{OwnedRange, ReadableTable};

use super::block::{Block, Layout, Tails};
use super::rows::{Bytes, ReadTable, above};
use super::{Result, StoreError};
use crate::model::Direction;
use crate::model::encoding::{self, Decoder};

/// A cursor rests on nothing until its first seek, and again once it has passed the last row.
pub trait RowCursor {
    fn row(&self) -> Option<&[u8]>;

    fn advance(&mut self) -> Result<()>;

    /// Moves to the first row not below `target`, which must not be behind the cursor.
    fn seek(&mut self, target: &[u8]) -> Result<()>;
}

#[derive(Default)]
pub struct Cursor {
    /// `None` for a set with no rows.
    table: Option<Arc<ReadTable>>,
    /// The blocks after the current one.
    ahead: Option<OwnedRange<Bytes, Bytes>>,
    bytes: Vec<u8>,
    layout: Layout,
    at: usize,
    row: Vec<u8>,
}

impl Cursor {
    pub(super) fn new(table: Option<Arc<ReadTable>>) -> Self {
        Self { table, ..Self::default() }
    }

    fn block(&self) -> Block<'_> {
        self.layout.over(&self.bytes)
    }

    /// The rows from here to `end` or to the end of the block, less their first `skip` bytes.
    pub fn tails(&self, skip: usize, end: &[u8]) -> Option<Tails<'_>> {
        self.block().tails(self.at, self.row()?.get(skip..)?, end)
    }

    /// Moves on within the rows that [`Self::tails`] gave.
    pub fn skip(&mut self, rows: usize) -> Result<()> {
        self.settle(self.at + rows)
    }

    /// Rests on row `at` of the current block, or on the first row of the next.
    #[inline]
    fn settle(&mut self, at: usize) -> Result<()> {
        self.at = at;
        if at >= self.layout.count {
            return self.next_block();
        }
        let block = self.layout.over(&self.bytes);
        self.row.truncate(block.prefix().len());
        self.row.extend_from_slice(block.suffix(at));
        Ok(())
    }

    fn next_block(&mut self) -> Result<()> {
        (self.at, self.layout) = (0, Layout::default());
        if let Some((_, block)) = self.ahead.as_mut().and_then(Iterator::next).transpose()? {
            block.value().clone_into(&mut self.bytes);
            self.layout = Layout::of(&self.bytes)?;
            self.layout.over(&self.bytes).copy_row(0, &mut self.row);
        }
        Ok(())
    }

    fn descend(&mut self, target: &[u8]) -> Result<()> {
        self.ahead =
            self.table.as_ref().map(|table| table.range_owned(above(target))).transpose()?;
        self.next_block()
    }

    /// Like `seek`, in either direction.
    fn jump(&mut self, target: &[u8]) -> Result<()> {
        let mut at = self.block().lower_bound(0, target);
        if at == 0 || at == self.layout.count {
            self.descend(target)?;
            at = self.block().lower_bound(0, target);
        }
        self.settle(at)
    }

    /// Moves to the last row below `target`, and says whether there is one.
    fn jump_before(&mut self, target: &[u8]) -> Result<bool> {
        let mut at = self.block().lower_bound(0, target);
        if at == 0 || at == self.layout.count {
            self.descend(target)?;
            at = self.block().lower_bound(0, target);
        }
        if at == 0 {
            let Some(table) = self.table.clone() else { return Ok(false) };
            let Some((bound, _)) = table.range(..=target)?.next_back().transpose()? else {
                return Ok(false);
            };
            self.ahead = Some(table.range_owned(bound.value()..)?);
            self.next_block()?;
            at = self.layout.count;
        }
        self.settle(at.saturating_sub(1)).map(|()| true)
    }
}

impl RowCursor for Cursor {
    #[inline]
    fn row(&self) -> Option<&[u8]> {
        (self.at < self.layout.count).then_some(&self.row)
    }

    #[inline]
    fn advance(&mut self) -> Result<()> {
        self.settle(self.at + 1)
    }

    #[inline]
    fn seek(&mut self, target: &[u8]) -> Result<()> {
        let mut at = self.block().lower_bound(self.at, target);
        if at == self.layout.count {
            // The next block is a tenth of the cost of descending from the root, so try it first.
            self.next_block()?;
            at = self.block().lower_bound(0, target);
        }
        if at == self.layout.count {
            self.descend(target)?;
            at = self.block().lower_bound(0, target);
        }
        self.settle(at)
    }
}

/// A property's descending index, read from its ascending one: the values backwards, and each
/// value's keys forwards. Datastore stores both; one is enough to count the same entries.
pub struct Descending {
    inner: Cursor,
    /// The current value, in ascending form.
    value: Vec<u8>,
    row: Vec<u8>,
}

impl Descending {
    pub fn new(inner: Cursor) -> Self {
        Self { inner, value: Vec::new(), row: Vec::new() }
    }

    /// Rests on the inner row if it has the current value, else on the first of the next lower one.
    fn settle(&mut self) -> Result<()> {
        self.row.clear();
        if !self.inner.row().is_some_and(|row| row.starts_with(&self.value)) {
            if !self.inner.jump_before(&self.value)? {
                return Ok(());
            }
            let value = Decoder::new(&self.inner.row).raw_column(Direction::Asc);
            value
                .ok_or(StoreError::Damaged("an index row is unreadable"))?
                .clone_into(&mut self.value);
            self.inner.jump(&self.value)?;
        }
        self.row.extend_from_slice(&self.inner.row);
        encoding::flip(self.row.get_mut(..self.value.len()).unwrap_or_default());
        Ok(())
    }
}

impl RowCursor for Descending {
    fn row(&self) -> Option<&[u8]> {
        (!self.row.is_empty()).then_some(&self.row)
    }

    fn advance(&mut self) -> Result<()> {
        self.inner.advance()?;
        self.settle()
    }

    /// `target` is empty, [`encoding::AFTER`] alone, or starts with a whole value.
    fn seek(&mut self, target: &[u8]) -> Result<()> {
        let mut decoder = Decoder::new(target);
        match decoder.raw_column(Direction::Desc) {
            Some(value) => value.clone_into(&mut self.value),
            None => self.value = vec![target.first().copied().unwrap_or(0)],
        }
        encoding::flip(&mut self.value);
        self.inner.jump(&[&self.value, decoder.rest()].concat())?;
        self.settle()
    }
}
