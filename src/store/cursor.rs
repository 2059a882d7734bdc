//! Walking and seeking in a set of rows, forwards or as a descending index.

use std::borrow::Cow;

use super::block::Block;
use super::error::UNREADABLE_ROW;
use super::rows::{BlockSpan, RowSet};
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

/// A cursor over a set's rows as they are stored.
#[derive(Default)]
pub struct SetCursor {
    /// This is `None` for a set with no rows.
    rows: Option<RowSet>,
    /// The block that the cursor is in.
    span: BlockSpan,
    /// Its row in that block, or the block's length if it rests on nothing.
    at: usize,
    /// The current row. It always starts with the block's prefix, so a step copies only a suffix.
    row: Vec<u8>,
    /// The number of blocks entered so far.
    pub blocks: u64,
    /// Whether the last seek to leave a block passed over others.
    has_leapt: bool,
}

impl SetCursor {
    pub(super) fn new(rows: Option<RowSet>) -> Self {
        Self { rows, ..Self::default() }
    }

    /// The block that it is in, and its row there.
    pub fn place(&self) -> (Block<'_>, usize) {
        (self.span.block(), self.at)
    }

    /// Bytes that are above every row of the block that it is in.
    pub fn bound(&self) -> &[u8] {
        self.span.bound()
    }

    /// Moves on by some rows, but no further than the first of the next block.
    pub fn skip(&mut self, rows: usize) -> Result<()> {
        self.settle(self.at + rows)
    }

    /// Rests on row `at` of the current block, or on the first row of the next.
    #[inline]
    fn settle(&mut self, at: usize) -> Result<()> {
        self.at = at;
        if at >= self.span.len() {
            return self.next_block();
        }
        let block = self.span.block();
        self.row.truncate(block.prefix().len());
        self.row.extend_from_slice(block.suffix(at));
        Ok(())
    }

    fn next_block(&mut self) -> Result<()> {
        self.at = self.span.len();
        if let Some(rows) = &self.rows
            && !self.span.is_last()
        {
            self.enter(rows.span_after(&self.span)?);
            return self.settle(0);
        }
        Ok(())
    }

    /// Makes this the current block, and rests on nothing.
    fn enter(&mut self, span: BlockSpan) {
        span.block().prefix().clone_into(&mut self.row);
        self.at = span.len();
        self.span = span;
        self.blocks += 1;
    }

    fn enter_block_of(&mut self, target: &[u8]) -> Result<()> {
        if let Some(rows) = &self.rows
            && !self.span.covers(target)
        {
            self.enter(rows.span(target)?);
        }
        Ok(())
    }

    /// A merge's target is usually in the very next block, so that is tried first. Once it has not
    /// been, the scans lie far apart, and the next seek goes straight to its block.
    fn seek_in_later_block(&mut self, target: &[u8]) -> Result<()> {
        if self.row().is_some() && !self.has_leapt {
            self.next_block()?;
            let at = self.span.block().lower_bound(self.at, target);
            if at < self.span.len() {
                return self.settle(at);
            }
        }
        // It has leapt if the block that it lands in does not start where the one it left ends.
        let left = std::mem::take(&mut self.span);
        self.jump(target)?;
        let was_in_a_block = !left.bound().is_empty();
        self.has_leapt = was_in_a_block && left.bound() != self.span.low();
        Ok(())
    }

    /// Moves to the first row not below `target`, in either direction.
    pub(super) fn jump(&mut self, target: &[u8]) -> Result<()> {
        self.enter_block_of(target)?;
        self.settle(self.span.block().lower_bound(0, target))
    }

    /// Moves to the last row below `target`, and says whether there is one.
    pub(super) fn jump_before(&mut self, target: &[u8]) -> Result<bool> {
        self.enter_block_of(target)?;
        let mut rows_below = self.span.block().lower_bound(0, target);
        while rows_below == 0 {
            let Some(rows) = &self.rows else { return Ok(false) };
            if self.span.is_first() {
                return Ok(false);
            }
            self.enter(rows.span_before(&self.span)?);
            rows_below = self.span.len();
        }
        self.settle(rows_below - 1)?;
        Ok(true)
    }

    /// What follows `path` in the entity row that has it. The cursor rests on nothing afterwards.
    pub(super) fn record(&mut self, path: &[u8]) -> Result<Option<Cow<'_, [u8]>>> {
        self.enter_block_of(path)?;
        self.at = self.span.len();
        Ok(self.span.block().find(path))
    }

    /// The whole entity row for a path that an index row gave, and that must therefore be there.
    pub(super) fn entity_row(&mut self, path: &[u8]) -> Result<Vec<u8>> {
        let record = self.record(path)?.ok_or(StoreError::Damaged("an index row has no entity"))?;
        Ok([path, &record].concat())
    }

    /// Visits every row of the set, from the first.
    pub(super) fn each<E: From<StoreError>>(
        mut self,
        mut visit: impl FnMut(&[u8]) -> Result<(), E>,
    ) -> Result<(), E> {
        self.jump(&[])?;
        while let Some(row) = self.row() {
            visit(row)?;
            self.advance()?;
        }
        Ok(())
    }
}

impl RowCursor for SetCursor {
    #[inline]
    fn row(&self) -> Option<&[u8]> {
        if self.at < self.span.len() { Some(&self.row) } else { None }
    }

    #[inline]
    fn advance(&mut self) -> Result<()> {
        self.settle(self.at + 1)
    }

    #[inline]
    fn seek(&mut self, target: &[u8]) -> Result<()> {
        let at = self.span.block().lower_bound(self.at, target);
        if at < self.span.len() { self.settle(at) } else { self.seek_in_later_block(target) }
    }
}

/// A property's descending index, read from its ascending one: the values backwards, and each
/// value's keys forwards. So the stored rows `1a 1b 2c 2d` are read as `2c 2d 1a 1b`. Datastore
/// stores both directions, but one is enough to count the same entries.
pub struct Descending {
    ascending: SetCursor,
    /// The current value, in ascending form.
    value: Vec<u8>,
    /// The current row, in descending form. It is empty when the cursor rests on nothing.
    row: Vec<u8>,
}

impl Descending {
    pub fn new(ascending: SetCursor) -> Self {
        Self { ascending, value: Vec::new(), row: Vec::new() }
    }

    /// Rests on the ascending cursor's row if that has the current value, and otherwise on the
    /// first row of the next lower value.
    fn settle(&mut self) -> Result<()> {
        self.row.clear();
        let has_value = self.ascending.row().is_some_and(|row| row.starts_with(&self.value));
        if !has_value {
            let has_lower_value = self.ascending.jump_before(&self.value)?;
            if !has_lower_value {
                return Ok(());
            }
            let lower = Decoder::new(&self.ascending.row).raw_column(Direction::Asc);
            lower.ok_or(UNREADABLE_ROW)?.clone_into(&mut self.value);
            self.ascending.jump(&self.value)?;
        }
        self.row.extend_from_slice(&self.ascending.row);
        encoding::flip(self.row.get_mut(..self.value.len()).unwrap_or_default());
        Ok(())
    }
}

impl RowCursor for Descending {
    fn row(&self) -> Option<&[u8]> {
        if self.row.is_empty() { None } else { Some(&self.row) }
    }

    fn advance(&mut self) -> Result<()> {
        self.ascending.advance()?;
        self.settle()
    }

    /// `target` is empty, is [`encoding::AFTER`] alone, or starts with a whole value.
    fn seek(&mut self, target: &[u8]) -> Result<()> {
        let mut decoder = Decoder::new(target);
        match decoder.raw_column(Direction::Desc) {
            Some(value) => value.clone_into(&mut self.value),
            // Once flipped, this byte is above every value or below every value.
            None => self.value = vec![target.first().copied().unwrap_or(0)],
        }
        encoding::flip(&mut self.value);
        self.ascending.jump(&[&self.value, decoder.rest()].concat())?;
        self.settle()
    }
}
