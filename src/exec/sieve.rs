//! Drops the index entries that fail a range which could not narrow the scan.
//!
//! Only a range on the first column after the equalities is one run of an index. With
//! `WHERE a > 1 AND b > 1` on `(a, b)`, every entry with `a > 1` is read and counted, and its `b` is
//! tested here.

use super::stream::{Result, Stream, UNREADABLE};
use super::{Node, Operator};
use crate::model::encoding::Decoder;
use crate::model::{Column, KEY, Partition, Value};
use crate::plan::{Branch, Slot};
use crate::query::{Filter, ValueSet};

pub struct Sieve {
    inner: Box<dyn Stream>,
    /// One for each column of a position.
    columns: Vec<SievedColumn>,
    /// The keys that pass, if the key that ends a position is tested.
    keys: Option<ValueSet>,
    partition: Partition,
    rows: u64,
}

struct SievedColumn {
    column: Column,
    /// The values that pass. `None` if the column is not tested.
    allowed: Option<ValueSet>,
}

impl Sieve {
    /// Tests `inner` against the branch's later ranges. If it has none, `inner` is returned as it is.
    pub fn around(
        inner: Box<dyn Stream>,
        branch: &Branch,
        partition: &Partition,
    ) -> Box<dyn Stream> {
        let mut columns = Vec::new();
        for (column, allowed) in branch.need.suffix.iter().zip(allowed_in_suffix(branch)) {
            // The scan itself keeps to the first column's range.
            let allowed = if columns.is_empty() { None } else { allowed.cloned() };
            columns.push(SievedColumn { column: column.clone(), allowed });
        }

        // In key order, or as a column, the key's range has been seen to already.
        let key_is_column = columns.iter().any(|sieved| sieved.column.name == KEY);
        let keys = if columns.is_empty() || key_is_column { None } else { branch.keys.clone() };

        if keys.is_none() && columns.iter().all(|sieved| sieved.allowed.is_none()) {
            return inner;
        }
        Box::new(Self { inner, columns, keys, partition: partition.clone(), rows: 0 })
    }

    /// `None` if the position is damaged.
    fn passes(&self, position: &[u8]) -> Option<bool> {
        let mut decoder = Decoder::new(position);
        for SievedColumn { column, allowed } in &self.columns {
            let Some(allowed) = allowed else {
                decoder.raw_column(column.direction)?;
                continue;
            };
            if !allowed.contains(&decoder.column(column.direction)?) {
                return Some(false);
            }
        }
        let Some(keys) = &self.keys else { return Some(true) };
        let key = decoder.key(&self.partition)?;
        Some(keys.contains(&Value::Key(key)))
    }

    fn skip_failing_entries(&mut self) -> Result<()> {
        while let Some(position) = self.inner.position() {
            if self.passes(position).ok_or(UNREADABLE)? {
                self.rows += 1;
                break;
            }
            self.inner.advance()?;
        }
        Ok(())
    }

    /// Its tests as a filter, for showing.
    fn filter(&self) -> Filter {
        let mut tests = Vec::new();
        for SievedColumn { column, allowed } in &self.columns {
            tests.extend(allowed.as_ref().map(|values| values.to_filter(&column.name)));
        }
        tests.extend(self.keys.as_ref().map(|keys| keys.to_filter(KEY)));
        Filter::all(tests)
    }
}

/// For each column of the branch's suffix, the values that its ranges allow, if it has any.
pub fn allowed_in_suffix(branch: &Branch) -> impl Iterator<Item = Option<&ValueSet>> {
    branch.slots.iter().filter_map(|slot| match slot {
        Slot::Stored(allowed) => Some(allowed.as_ref()),
        Slot::Constant(_) | Slot::Key => None,
    })
}

impl Stream for Sieve {
    fn position(&self) -> Option<&[u8]> {
        self.inner.position()
    }

    fn advance(&mut self) -> Result<()> {
        self.inner.advance()?;
        self.skip_failing_entries()
    }

    fn seek(&mut self, target: &[u8]) -> Result<()> {
        if self.position().is_some_and(|position| position >= target) {
            return Ok(());
        }
        self.inner.seek(target)?;
        self.skip_failing_entries()
    }

    fn node(&self) -> Node {
        Node::over(Operator::Sieve(self.filter()), self.rows, vec![self.inner.node()])
    }
}
