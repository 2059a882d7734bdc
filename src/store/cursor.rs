//! Walking and seeking in a set of rows.

use std::borrow::Cow;

use super::block::Block;
use super::rows::{Rows, Span};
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
    rows: Option<Rows>,
    span: Span,
    at: usize,
    /// Starts with the block's prefix.
    row: Vec<u8>,
    /// Blocks entered so far.
    pub blocks: u64,
    /// Whether the last seek to leave a block passed over others.
    has_leapt: bool,
}

impl Cursor {
    pub(super) fn new(rows: Option<Rows>) -> Self {
        Self { rows, ..Self::default() }
    }

    /// The block that it is in, and its row there.
    pub fn place(&self) -> (Block<'_>, usize) {
        (self.span.block(), self.at)
    }

    /// Above every row of its block.
    pub fn bound(&self) -> &[u8] {
        self.span.bound()
    }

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
        let Some(rows) = self.rows.as_ref().filter(|_| !self.span.is_last()) else { return Ok(()) };
        self.enter(rows.span_after(&self.span)?);
        self.settle(0)
    }

    fn enter(&mut self, span: Span) {
        span.block().prefix().clone_into(&mut self.row);
        (self.at, self.span, self.blocks) = (span.len(), span, self.blocks + 1);
    }

    fn enter_block_of(&mut self, target: &[u8]) -> Result<()> {
        if let Some(rows) = self.rows.as_ref().filter(|_| !self.span.covers(target)) {
            self.enter(rows.span(target)?);
        }
        Ok(())
    }

    /// A merge's target is usually in the very next block. Once it is not, the scans lie far apart.
    fn seek_in_later_block(&mut self, target: &[u8]) -> Result<()> {
        if self.row().is_some() && !self.has_leapt {
            self.next_block()?;
            let at = self.span.block().lower_bound(self.at, target);
            if at < self.span.len() {
                return self.settle(at);
            }
        }
        let from = std::mem::take(&mut self.span);
        self.jump(target)?;
        self.has_leapt = !from.bound().is_empty() && from.bound() != self.span.low();
        Ok(())
    }

    /// Like `seek`, in either direction.
    pub(super) fn jump(&mut self, target: &[u8]) -> Result<()> {
        self.enter_block_of(target)?;
        self.settle(self.span.block().lower_bound(0, target))
    }

    /// Moves to the last row below `target`, and says whether there is one.
    pub(super) fn jump_before(&mut self, target: &[u8]) -> Result<bool> {
        self.enter_block_of(target)?;
        let mut at = self.span.block().lower_bound(0, target);
        while at == 0 {
            let Some(rows) = self.rows.as_ref().filter(|_| !self.span.low().is_empty()) else {
                return Ok(false);
            };
            self.enter(rows.span_before(&self.span)?);
            at = self.span.len();
        }
        self.settle(at - 1).map(|()| true)
    }

    /// What follows `path` in the entity row that has it. The cursor rests on nothing afterwards.
    pub(super) fn record(&mut self, path: &[u8]) -> Result<Option<Cow<'_, [u8]>>> {
        self.enter_block_of(path)?;
        self.at = self.span.len();
        Ok(self.span.block().find(path))
    }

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

impl RowCursor for Cursor {
    #[inline]
    fn row(&self) -> Option<&[u8]> {
        (self.at < self.span.len()).then_some(&self.row)
    }

    #[inline]
    fn advance(&mut self) -> Result<()> {
        self.settle(self.at + 1)
    }

    #[inline]
    fn seek(&mut self, target: &[u8]) -> Result<()> {
        match self.span.block().lower_bound(self.at, target) {
            at if at < self.span.len() => self.settle(at),
            _ => self.seek_in_later_block(target),
        }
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
