//! An external sort for rows of the form value + key, for many sets at once and in bounded memory.
//!
//! A batch keeps each distinct value and each key once, and a pair of numbers for each row. So
//! sorting it compares only the distinct values, which matters when n-grams make 30 rows an entity.
//! A full batch is packed into runs of blocks on a second thread while the next one fills.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::hash::BuildHasher;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::Path;
use std::thread::JoinHandle;

use hashbrown::HashTable;
use tempfile::SpooledTempFile;

use super::Result;
use super::block::{Layout, Packer};
use super::rows::SetId;
use crate::model::Progress;

const BATCH_BYTES: usize = 48 << 20;
const SPILL_IN_MEMORY_BYTES: usize = 8 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    Remove,
    Add,
}

fn slot(set: SetId, change: Change) -> usize {
    2 * set.0 as usize + change as usize
}

/// Byte strings, numbered from zero.
#[derive(Default)]
struct Arena {
    bytes: Vec<u8>,
    ends: Vec<u32>,
}

impl Arena {
    fn push(&mut self, item: &[u8]) -> u32 {
        self.bytes.extend_from_slice(item);
        self.ends.push(self.bytes.len() as u32);
        self.ends.len() as u32 - 1
    }

    #[inline]
    fn get(&self, at: u32) -> &[u8] {
        let start = at.checked_sub(1).map_or(0, |before| self.ends[before as usize]);
        &self.bytes[start as usize..self.ends[at as usize] as usize]
    }

    /// The numbers in the order of their strings.
    fn sorted(&self) -> Vec<u32> {
        let head = |item: &[u8]| {
            (0..8).fold(0u64, |head, at| head << 8 | u64::from(*item.get(at).unwrap_or(&0)))
        };
        let mut order: Vec<_> =
            (0..self.ends.len() as u32).map(|at| (head(self.get(at)), at)).collect();
        order.sort_unstable_by(|a, b| a.0.cmp(&b.0).then_with(|| self.get(a.1).cmp(self.get(b.1))));
        order.into_iter().map(|(_, at)| at).collect()
    }
}

#[derive(Default)]
struct Postings {
    values: Arena,
    /// Each value's number, and the last key that it was seen with.
    seen: HashTable<(u32, u32)>,
    /// (value, key)
    rows: Vec<(u32, u32)>,
}

#[derive(Default)]
struct Batch {
    keys: Arena,
    slots: Vec<Postings>,
    bytes: usize,
}

/// Sorted runs in one temporary file. A run is a stretch of blocks, each after its length.
pub struct Runs {
    file: RefCell<SpooledTempFile>,
    len: u64,
    by_slot: BTreeMap<usize, Vec<Range<u64>>>,
    rows: u64,
}

enum Spill {
    Idle(Runs),
    Packing(JoinHandle<io::Result<Runs>>),
    Failed,
}

pub struct Sorter {
    batch: Batch,
    hasher: foldhash::fast::RandomState,
    spill: Spill,
}

impl Sorter {
    pub fn new(scratch: &Path) -> Self {
        let file = RefCell::new(tempfile::spooled_tempfile_in(SPILL_IN_MEMORY_BYTES, scratch));
        let spill = Spill::Idle(Runs { file, len: 0, by_slot: BTreeMap::new(), rows: 0 });
        Self { batch: Batch::default(), hasher: Default::default(), spill }
    }

    /// Sets the key that ends the rows added from now on.
    pub fn start_key(&mut self, key: &[u8]) -> Result<()> {
        if self.batch.bytes > BATCH_BYTES {
            let (runs, batch) = (self.take_runs()?, std::mem::take(&mut self.batch));
            self.spill = Spill::Packing(std::thread::spawn(move || runs.with(batch)));
        }
        self.batch.keys.push(key);
        self.batch.bytes += key.len() + 4;
        Ok(())
    }

    /// Adds the row `value + key`. False if this key already has the value.
    #[inline]
    pub fn add(&mut self, set: SetId, change: Change, value: &[u8]) -> bool {
        let Batch { keys, slots, bytes } = &mut self.batch;
        let (slot, key) = (slot(set, change), keys.ends.len().saturating_sub(1) as u32);
        if slots.len() <= slot {
            slots.resize_with(slot + 1, Postings::default);
        }
        let Postings { values, seen, rows } = &mut slots[slot];
        let hash = self.hasher.hash_one(value);
        let number = match seen.find_mut(hash, |(number, _)| values.get(*number) == value) {
            Some((_, last_key)) if *last_key == key => return false,
            Some((number, last_key)) => {
                *last_key = key;
                *number
            }
            None => {
                let number = values.push(value);
                seen.insert_unique(hash, (number, key), |(number, _)| {
                    self.hasher.hash_one(values.get(*number))
                });
                *bytes += value.len() + 24;
                number
            }
        };
        rows.push((number, key));
        *bytes += 8;
        true
    }

    fn take_runs(&mut self) -> io::Result<Runs> {
        let failed = || io::Error::other("sorting failed");
        match std::mem::replace(&mut self.spill, Spill::Failed) {
            Spill::Idle(runs) => Ok(runs),
            Spill::Packing(thread) => thread.join().map_err(|_| failed())?,
            Spill::Failed => Err(failed()),
        }
    }

    pub fn finish(mut self) -> Result<Runs> {
        Ok(self.take_runs()?.with(self.batch)?)
    }
}

impl Runs {
    fn with(mut self, batch: Batch) -> io::Result<Self> {
        let key_order = batch.keys.sorted();
        let keys_arrived_sorted = key_order.is_sorted();
        let (mut packer, mut row, mut out) = (Packer::default(), Vec::new(), Vec::new());
        for (slot, Postings { values, rows, .. }) in
            batch.slots.into_iter().enumerate().filter(|(_, p)| !p.rows.is_empty())
        {
            self.rows += rows.len() as u64;
            let start = self.len;
            let (starts, mut keys) = group_by_value(rows, values.ends.len());
            for number in values.sorted() {
                let keys = &mut keys
                    [starts[number as usize] as usize..starts[number as usize + 1] as usize];
                if !keys_arrived_sorted {
                    keys.sort_unstable_by_key(|key| batch.keys.get(*key));
                }
                let value = values.get(number);
                value.clone_into(&mut row);
                for key in keys {
                    row.truncate(value.len());
                    row.extend_from_slice(batch.keys.get(*key));
                    if !packer.try_push(&row) {
                        self.write(packer.pack(), &mut out)?;
                        packer.try_push(&row);
                    }
                }
            }
            self.write(packer.pack(), &mut out)?;
            self.by_slot.entry(slot).or_default().push(start..self.len);
        }
        self.file.get_mut().write_all(&out)?;
        Ok(self)
    }

    fn write(&mut self, block: &[u8], buffer: &mut Vec<u8>) -> io::Result<()> {
        buffer.extend((block.len() as u32).to_le_bytes());
        buffer.extend_from_slice(block);
        self.len += 4 + block.len() as u64;
        if buffer.len() > 1 << 20 {
            self.file.get_mut().write_all(buffer)?;
            buffer.clear();
        }
        Ok(())
    }

    pub fn rows(&self) -> u64 {
        self.rows
    }

    pub fn sets(&self) -> Vec<SetId> {
        let mut sets: Vec<_> = self.by_slot.keys().map(|slot| SetId((slot / 2) as u32)).collect();
        sets.dedup();
        sets
    }

    pub fn merge(&self, set: SetId, change: Change) -> Result<Merge<'_>> {
        let mut heads = Vec::new();
        for run in self.by_slot.get(&slot(set, change)).into_iter().flatten() {
            let mut head = Head { rest: run.clone(), ..Head::default() };
            head.advance(self)?;
            heads.push(head);
        }
        heads.sort_by(|a, b| a.row.cmp(&b.row));
        Ok(Merge { runs: self, heads })
    }
}

/// A counting sort: where each value's keys start, and the keys in the order that they came.
fn group_by_value(rows: Vec<(u32, u32)>, values: usize) -> (Vec<u32>, Vec<u32>) {
    let mut starts = vec![0u32; values + 2];
    rows.iter().for_each(|(value, _)| starts[*value as usize + 2] += 1);
    (2..starts.len()).for_each(|at| starts[at] += starts[at - 1]);
    let mut keys = vec![0; rows.len()];
    for (value, key) in rows {
        let next = &mut starts[value as usize + 1];
        keys[*next as usize] = key;
        *next += 1;
    }
    (starts, keys)
}

/// The current row of one run.
#[derive(Default)]
struct Head {
    rest: Range<u64>,
    block: Vec<u8>,
    layout: Layout,
    at: usize,
    row: Vec<u8>,
}

impl Head {
    /// False at the end of the run.
    #[inline]
    fn advance(&mut self, runs: &Runs) -> Result<bool> {
        self.at += 1;
        if self.at < self.layout.count {
            let block = self.layout.over(&self.block);
            self.row.truncate(block.prefix().len());
            self.row.extend_from_slice(block.suffix(self.at));
            return Ok(true);
        }
        if self.rest.is_empty() {
            return Ok(false);
        }
        let mut file = runs.file.borrow_mut();
        let mut len = [0; 4];
        file.seek(SeekFrom::Start(self.rest.start))?;
        file.read_exact(&mut len)?;
        self.block.resize(u32::from_le_bytes(len) as usize, 0);
        file.read_exact(&mut self.block)?;
        self.rest.start += 4 + self.block.len() as u64;
        (self.at, self.layout) = (0, Layout::of(&self.block)?);
        self.layout.over(&self.block).copy_row(0, &mut self.row);
        Ok(true)
    }
}

/// The rows of several runs, in order.
pub struct Merge<'a> {
    runs: &'a Runs,
    /// Sorted by row. The first usually stays first for a long stretch.
    heads: Vec<Head>,
}

impl Merge<'_> {
    pub fn peek(&self) -> Option<&[u8]> {
        self.heads.first().map(|head| &head.row[..])
    }

    pub fn drain_below(
        &mut self,
        bound: &[u8],
        progress: &Progress,
        mut take: impl FnMut(&[u8]) -> Result<()>,
    ) -> Result<()> {
        while let Some((head, others)) =
            self.heads.split_first_mut().filter(|(head, _)| *head.row < *bound)
        {
            // Rows that are known to be next are taken without comparing each.
            let limit = others.first().map_or(bound, |second| bound.min(&second.row));
            let stretch = head.layout.over(&head.block).lower_bound(head.at + 1, limit) - head.at;
            let mut live = true;
            for _ in 0..stretch {
                take(&head.row)?;
                live = head.advance(self.runs)?;
            }
            progress.advance(stretch as u64)?;
            if live {
                let place = others.partition_point(|other| other.row < head.row);
                self.heads[..=place].rotate_left(1);
            } else {
                self.heads.remove(0);
            }
        }
        Ok(())
    }
}
