//! Puts back the order columns that a branch's index leaves out, so that all branches compare.
//!
//! ```text
//! WHERE a = 1 OR a > 5 ORDER BY a, b
//!
//! branch    its index gives    filled out
//! a = 1     (b, key)           (1, b, key)
//! a > 5     (a, b, key)        needs no filling
//! ```

use std::cmp::Ordering;

use super::Node;
use super::stream::{Result, Stream, UNREADABLE};
use crate::model::encoding::{self, Decoder};
use crate::model::{Column, Direction, Partition};
use crate::plan::Slot;

pub struct Fill {
    inner: Box<dyn Stream>,
    /// One for each column of the plan's order.
    columns: Vec<(Direction, Filling)>,
    /// The inner position, filled out. It is empty when there is none.
    position: Vec<u8>,
}

/// Where the bytes of one column come from.
enum Filling {
    /// The inner position has them.
    Stored,
    Constant(Vec<u8>),
    /// The column is the key as a value: these bytes for its partition, and then the path.
    Key(Vec<u8>),
}

impl Fill {
    /// If `inner` has every column of `order` already, it is returned as it is.
    pub fn around(
        inner: Box<dyn Stream>,
        order: &[Column],
        slots: &[Slot],
        partition: &Partition,
    ) -> Box<dyn Stream> {
        if slots.iter().all(|slot| matches!(slot, Slot::Stored(_))) {
            return inner;
        }
        let mut columns = Vec::new();
        for (Column { direction, .. }, slot) in order.iter().zip(slots) {
            let filling = match slot {
                Slot::Stored(_) => Filling::Stored,
                Slot::Constant(value) => Filling::Constant(encoding::encode(value, *direction)),
                Slot::Key => Filling::Key(encoding::before_path(partition)),
            };
            columns.push((*direction, filling));
        }
        Box::new(Self { inner, columns, position: Vec::new() })
    }

    fn fill_position(&mut self) -> Result<()> {
        self.position.clear();
        let Some(stored) = self.inner.position() else { return Ok(()) };
        let mut decoder = Decoder::new(stored);
        for (direction, filling) in &self.columns {
            match filling {
                Filling::Stored => {
                    let column = decoder.raw_column(*direction).ok_or(UNREADABLE)?;
                    self.position.extend_from_slice(column);
                }
                Filling::Constant(bytes) => self.position.extend_from_slice(bytes),
                Filling::Key(partition) => {
                    // No stored column follows a key, so what is left is the path.
                    self.position.extend_from_slice(partition);
                    self.position.extend_from_slice(decoder.rest());
                }
            }
        }
        self.position.extend_from_slice(decoder.rest());
        Ok(())
    }

    /// An inner position at or before the first that fills out to `target` or beyond.
    fn inner_target(&self, target: &[u8]) -> Vec<u8> {
        let mut decoder = Decoder::new(target);
        let mut inner = Vec::new();
        for (direction, filling) in &self.columns {
            let undecoded = decoder.rest();
            let Some(column) = decoder.raw_column(*direction) else {
                // The target stops short of this column, as the start of a range does.
                inner.extend_from_slice(undecoded);
                return inner;
            };
            match filling {
                Filling::Stored => inner.extend_from_slice(column),
                Filling::Key(partition) => {
                    inner.extend_from_slice(column.get(partition.len()..).unwrap_or_default());
                    return inner;
                }
                // Of the rows that share the columns so far, a constant puts all or none past the target.
                Filling::Constant(own) => match own.as_slice().cmp(column) {
                    Ordering::Greater => return inner,
                    Ordering::Less => return encoding::after(&inner),
                    Ordering::Equal => {}
                },
            }
        }
        inner.extend_from_slice(decoder.rest());
        inner
    }
}

impl Stream for Fill {
    fn position(&self) -> Option<&[u8]> {
        if self.position.is_empty() { None } else { Some(&self.position) }
    }

    fn advance(&mut self) -> Result<()> {
        self.inner.advance()?;
        self.fill_position()
    }

    fn seek(&mut self, target: &[u8]) -> Result<()> {
        self.inner.seek(&self.inner_target(target))?;
        self.fill_position()?;
        while self.position().is_some_and(|position| position < target) {
            self.advance()?;
        }
        Ok(())
    }

    fn node(&self) -> Node {
        self.inner.node()
    }
}
