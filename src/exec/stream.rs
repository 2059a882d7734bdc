//! The contract that every operator keeps, and the operators that work on any stream.

use super::{Node, Operator};
use crate::model::encoding::{self, Decoder};
use crate::model::{Column, Direction, Partition, Value};
use crate::plan::Slot;
use crate::query::{Filter, ValueSet};
use crate::store::StoreError;

pub type Result<T> = std::result::Result<T, StoreError>;

pub const UNREADABLE: StoreError = StoreError::Damaged("an index row is unreadable");

/// Rising positions. A stream reads nothing until its first `seek`.
pub trait Stream {
    /// `None` before the first seek and after the last position.
    fn position(&self) -> Option<&[u8]>;

    /// Only while there is a position.
    fn advance(&mut self) -> Result<()>;

    /// Moves to the first position not below `target`. Costs nothing if it is there already.
    fn seek(&mut self, target: &[u8]) -> Result<()>;

    /// Advances to the end, and counts the positions on the way, this one included.
    fn count(&mut self) -> Result<u64> {
        let mut count = 0;
        while self.position().is_some() {
            count += 1;
            self.advance()?;
        }
        Ok(count)
    }

    fn node(&self) -> Node;
}

/// The positions that any child has, each once.
pub struct Union {
    children: Vec<Box<dyn Stream>>,
    current: Option<Vec<u8>>,
    rows: u64,
}

impl Union {
    pub fn of(mut children: Vec<Box<dyn Stream>>) -> Box<dyn Stream> {
        if children.len() == 1 {
            children.remove(0)
        } else {
            Box::new(Self { children, current: None, rows: 0 })
        }
    }

    fn settle(&mut self) {
        let least = self.children.iter().filter_map(|child| child.position()).min();
        if least != self.current.as_deref() {
            self.rows += u64::from(least.is_some());
            self.current = least.map(<[u8]>::to_vec);
        }
    }
}

impl Stream for Union {
    fn position(&self) -> Option<&[u8]> {
        self.current.as_deref()
    }

    fn advance(&mut self) -> Result<()> {
        for child in
            self.children.iter_mut().filter(|child| child.position() == self.current.as_deref())
        {
            child.advance()?;
        }
        self.settle();
        Ok(())
    }

    fn seek(&mut self, target: &[u8]) -> Result<()> {
        self.children.iter_mut().try_for_each(|child| child.seek(target))?;
        self.settle();
        Ok(())
    }

    fn node(&self) -> Node {
        Node::over(Operator::Union, self.rows, self.children.iter().map(|it| it.node()).collect())
    }
}

/// Drops the entries that fail a filter which could not narrow the scan.
pub struct Sieve {
    pub inner: Box<dyn Stream>,
    /// Each column of the position, with the values allowed.
    pub columns: Vec<(Direction, Option<ValueSet>)>,
    pub keys: Option<ValueSet>,
    pub partition: Partition,
    /// The same tests, for showing.
    pub filter: Filter,
    pub rows: u64,
}

impl Sieve {
    fn passes(&self, position: &[u8]) -> Option<bool> {
        let mut decoder = Decoder::new(position);
        for (direction, allowed) in &self.columns {
            match allowed {
                Some(allowed) if !allowed.contains(&decoder.column(*direction)?) => {
                    return Some(false);
                }
                Some(_) => {}
                None => drop(decoder.raw_column(*direction)?),
            }
        }
        let Some(keys) = &self.keys else { return Some(true) };
        Some(keys.contains(&Value::Key(decoder.key(&self.partition)?)))
    }

    fn settle(&mut self) -> Result<()> {
        while let Some(position) = self.inner.position() {
            if self.passes(position).ok_or(UNREADABLE)? {
                self.rows += 1;
                break;
            }
            self.inner.advance()?;
        }
        Ok(())
    }
}

impl Stream for Sieve {
    fn position(&self) -> Option<&[u8]> {
        self.inner.position()
    }

    fn advance(&mut self) -> Result<()> {
        self.inner.advance().and_then(|()| self.settle())
    }

    fn seek(&mut self, target: &[u8]) -> Result<()> {
        if self.position().is_some_and(|position| position >= target) {
            return Ok(());
        }
        self.inner.seek(target).and_then(|()| self.settle())
    }

    fn node(&self) -> Node {
        Node::over(Operator::Sieve(self.filter.clone()), self.rows, vec![self.inner.node()])
    }
}

/// Puts back the order columns that a branch's index leaves out, so that all branches compare.
pub struct Fill {
    inner: Box<dyn Stream>,
    columns: Vec<(Direction, Part)>,
    position: Vec<u8>,
}

enum Part {
    Stored,
    Constant(Vec<u8>),
    /// These bytes and then the path make the key as a value.
    Key(Vec<u8>),
}

impl Fill {
    pub fn around(
        inner: Box<dyn Stream>,
        order: &[Column],
        slots: &[Slot],
        partition: &Partition,
    ) -> Box<dyn Stream> {
        if slots.iter().all(|slot| matches!(slot, Slot::Stored(_))) {
            return inner;
        }
        let part = |column: &Column, slot: &Slot| match slot {
            Slot::Stored(_) => Part::Stored,
            Slot::Constant(value) => Part::Constant(encoding::encode(value, column.direction)),
            Slot::Key => Part::Key(encoding::before_path(partition)),
        };
        let columns = order
            .iter()
            .zip(slots)
            .map(|(column, slot)| (column.direction, part(column, slot)))
            .collect();
        Box::new(Self { inner, columns, position: Vec::new() })
    }

    fn settle(&mut self) -> Result<()> {
        self.position.clear();
        let Some(stored) = self.inner.position() else { return Ok(()) };
        let mut decoder = Decoder::new(stored);
        for (direction, part) in &self.columns {
            match part {
                Part::Stored => {
                    self.position.extend(decoder.raw_column(*direction).ok_or(UNREADABLE)?)
                }
                Part::Constant(bytes) => self.position.extend(bytes),
                Part::Key(lead) => self.position.extend(lead.iter().chain(decoder.rest())),
            }
        }
        self.position.extend(decoder.rest());
        Ok(())
    }

    /// An inner position at or before the first that fills out to `target` or beyond.
    fn inner_target(&self, target: &[u8]) -> Vec<u8> {
        let (mut decoder, mut inner) = (Decoder::new(target), Vec::new());
        for (direction, part) in &self.columns {
            let rest = decoder.rest();
            match (decoder.raw_column(*direction), part) {
                (None, _) => return [&inner, rest].concat(),
                (Some(column), Part::Stored) => inner.extend(column),
                (Some(column), Part::Key(lead)) => {
                    return [&inner, column.get(lead.len()..).unwrap_or_default()].concat();
                }
                (Some(column), Part::Constant(own)) if column < own.as_slice() => return inner,
                (Some(column), Part::Constant(own)) if column > own.as_slice() => {
                    return encoding::after(&inner);
                }
                (Some(_), Part::Constant(_)) => {}
            }
        }
        [&inner, decoder.rest()].concat()
    }
}

impl Stream for Fill {
    fn position(&self) -> Option<&[u8]> {
        if self.position.is_empty() { None } else { Some(&self.position) }
    }

    fn advance(&mut self) -> Result<()> {
        self.inner.advance().and_then(|()| self.settle())
    }

    fn seek(&mut self, target: &[u8]) -> Result<()> {
        self.inner.seek(&self.inner_target(target))?;
        self.settle()?;
        while self.position().is_some_and(|position| position < target) {
            self.advance()?;
        }
        Ok(())
    }

    fn node(&self) -> Node {
        self.inner.node()
    }
}
