//! An external sort of changed rows, for many sets at once and in bounded memory.
//!
//! Rows gather in a `batch`. A full batch is packed into `runs` of blocks on a second thread while
//! the next one fills. A change of only a few rows never makes runs at all.

use std::io;
use std::path::Path;
use std::thread::{self, JoinHandle};

use super::Result;
use super::batch::SortBatch;
use super::rows::{LAST_BOUND, SetId};
use super::runs::Runs;
use crate::model::Progress;

/// This is tiny in tests, so that they reach the merging of runs.
const BATCH_BYTES: usize = if cfg!(test) { 256 << 10 } else { 48 << 20 };
/// Up to this many rows are quicker to put in place one by one.
const FEW_ROWS: usize = 400;

/// What happens to a row. Removals sort first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum RowOp {
    Remove,
    Add,
}

impl RowOp {
    /// Raises or lowers a count. It saturates, so that a damaged count cannot panic.
    #[inline]
    pub fn count(self, count: &mut u64, by: u64) {
        *count = match self {
            Self::Add => count.saturating_add(by),
            Self::Remove => count.saturating_sub(by),
        };
    }
}

/// The rows that are added to one set, or those that are removed from it. Each is sorted apart.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SortLane {
    pub set: SetId,
    pub op: RowOp,
}

/// One changed row. The order of the fields is the order that edits are made in.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct RowEdit {
    pub set: SetId,
    pub row: Vec<u8>,
    pub op: RowOp,
}

impl RowEdit {
    pub fn lane(&self) -> SortLane {
        SortLane { set: self.set, op: self.op }
    }

    /// Whether it adds the very row that `earlier` removes.
    pub fn undoes(&self, earlier: &Self) -> bool {
        earlier.op == RowOp::Remove
            && self.op == RowOp::Add
            && earlier.set == self.set
            && earlier.row == self.row
    }
}

pub enum SortedRows {
    /// These are in order, and without the rows that would be removed only to be added again.
    Few(Vec<RowEdit>),
    Many(Runs),
}

impl SortedRows {
    pub fn rows(&self) -> u64 {
        match self {
            Self::Few(edits) => edits.len() as u64,
            Self::Many(runs) => runs.rows(),
        }
    }

    /// Visits the rows that are added to a set, in order.
    pub fn each_added(
        &self,
        set: SetId,
        progress: &Progress,
        mut visit: impl FnMut(&[u8]) -> Result<()>,
    ) -> Result<()> {
        match self {
            Self::Few(edits) => {
                for edit in edits {
                    if edit.set == set && edit.op == RowOp::Add {
                        visit(&edit.row)?;
                    }
                }
                Ok(())
            }
            Self::Many(runs) => {
                runs.merge(set, RowOp::Add)?.drain_below(LAST_BOUND, progress, &mut visit)
            }
        }
    }
}

/// The runs of the batches that have filled so far.
enum Spill {
    Idle(Runs),
    Packing(JoinHandle<io::Result<Runs>>),
    Failed,
}

pub struct Sorter {
    batch: SortBatch,
    spill: Spill,
}

impl Sorter {
    /// `scratch` is the folder for the runs' temporary file, should one be needed.
    pub fn new(scratch: &Path) -> Self {
        Self { batch: SortBatch::default(), spill: Spill::Idle(Runs::new(scratch)) }
    }

    /// Sets the key that ends the rows added from now on. A batch ends only between keys.
    pub fn start_key(&mut self, key: &[u8]) -> Result<()> {
        if self.batch.bytes() > BATCH_BYTES {
            let runs = self.take_runs()?;
            let batch = std::mem::take(&mut self.batch);
            self.spill = Spill::Packing(thread::spawn(move || batch.pack_into(runs)));
        }
        self.batch.start_key(key);
        Ok(())
    }

    /// Adds the row `value + key`. Returns false, and adds nothing, if this key has the value already.
    #[inline]
    pub fn add(&mut self, set: SetId, op: RowOp, value: &[u8]) -> bool {
        self.batch.add(SortLane { set, op }, value)
    }

    /// Adds a row as it is, to a set that gets no others from [`Self::add`].
    pub fn add_whole(&mut self, set: SetId, op: RowOp, row: &[u8]) {
        self.batch.add_whole(SortLane { set, op }, row);
    }

    /// Waits for the batch that is being packed, if there is one.
    fn take_runs(&mut self) -> io::Result<Runs> {
        let packed = match std::mem::replace(&mut self.spill, Spill::Failed) {
            Spill::Idle(runs) => return Ok(runs),
            Spill::Packing(thread) => thread.join().ok(),
            Spill::Failed => None,
        };
        packed.unwrap_or_else(|| Err(io::Error::other("sorting failed")))
    }

    pub fn finish(mut self) -> Result<SortedRows> {
        let runs = self.take_runs()?;
        if runs.rows() == 0 && self.batch.rows() <= FEW_ROWS {
            return Ok(SortedRows::Few(self.batch.edits()));
        }
        Ok(SortedRows::Many(self.batch.pack_into(runs)?))
    }
}
