//! An external sort for rows of the form value + key, for many sets at once and in bounded memory.
//!
//! A batch keeps each distinct value and each key once, and a pair of numbers for each row. So
//! sorting it compares only the distinct values, which matters when n-grams make 30 rows an entity.
//! A full batch is packed into runs of blocks on a second thread while the next one fills.

use std::hash::BuildHasher;
use std::io;
use std::path::Path;
use std::thread::JoinHandle;

use foldhash::HashMap;
use hashbrown::HashTable;

use super::Result;
use super::block::common_prefix;
use super::rows::{LAST, SetId};
use super::runs::{RunWriter, Runs};
use crate::model::Progress;

/// Tiny in tests, so that they reach the merging of runs.
const BATCH_BYTES: usize = if cfg!(test) { 256 << 10 } else { 48 << 20 };
/// Values are recognised only among this many, which keeps the table in the processor's cache when
/// nearly every value is new. One that is forgotten is just stored again.
const REMEMBERED_VALUES: usize = if cfg!(test) { 100 } else { 14_000 };

/// Up to this many rows are quicker to put in place one by one.
const FEW_ROWS: usize = 400;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Change {
    Remove,
    Add,
}

pub type Slot = (SetId, Change);

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Edit {
    pub set: SetId,
    pub row: Vec<u8>,
    pub change: Change,
}

pub enum Sorted {
    /// In order, and without the rows that would be removed only to be added again.
    Few(Vec<Edit>),
    Many(Runs),
}

impl Sorted {
    pub fn rows(&self) -> u64 {
        match self {
            Self::Few(edits) => edits.len() as u64,
            Self::Many(runs) => runs.rows(),
        }
    }

    pub fn each_added(
        &self,
        set: SetId,
        progress: &Progress,
        mut visit: impl FnMut(&[u8]) -> Result<()>,
    ) -> Result<()> {
        match self {
            Self::Few(edits) => edits
                .iter()
                .filter(|edit| edit.set == set && edit.change == Change::Add)
                .try_for_each(|edit| visit(&edit.row)),
            Self::Many(runs) => {
                runs.merge(set, Change::Add)?.drain_below(LAST, progress, &mut visit)
            }
        }
    }
}

/// Byte strings, numbered from zero.
#[derive(Default)]
struct Arena {
    bytes: Vec<u8>,
    ends: Vec<u32>,
}

impl Arena {
    fn len(&self) -> u32 {
        self.ends.len() as u32
    }

    fn push(&mut self, item: &[u8]) -> u32 {
        self.bytes.extend_from_slice(item);
        self.ends.push(self.bytes.len() as u32);
        self.len() - 1
    }

    #[inline]
    fn get(&self, at: u32) -> &[u8] {
        let start = at.checked_sub(1).map_or(0, |before| self.ends[before as usize]);
        &self.bytes[start as usize..self.ends[at as usize] as usize]
    }

    fn is_sorted(&self) -> bool {
        (0..self.len()).map(|at| self.get(at)).is_sorted()
    }

    /// The numbers in the order of their strings, and then in their own.
    fn sorted(&self) -> Vec<u32> {
        if self.is_sorted() {
            return (0..self.len()).collect();
        }
        let first = self.get(0);
        let shared =
            (0..self.len()).fold(first.len(), |len, at| common_prefix(&first[..len], self.get(at)));
        // Twelve telling bytes above the number settle most of the order as plain integers.
        let numbered = |at: u32| {
            let (rest, mut head) = (&self.get(at)[shared..], [0; 16]);
            let len = rest.len().min(12);
            head[..len].copy_from_slice(&rest[..len]);
            u128::from_be_bytes(head) | u128::from(at)
        };
        let mut order: Vec<_> = (0..self.len()).map(numbered).collect();
        order.sort_unstable();
        for tied in order.chunk_by_mut(|a, b| a >> 32 == b >> 32) {
            tied.sort_by_key(|item| self.get(*item as u32));
        }
        order.into_iter().map(|item| item as u32).collect()
    }
}

struct Seen {
    /// See [`Sorter::fingerprint`].
    print: u64,
    number: u32,
    last_key: u32,
}

#[derive(Default)]
struct Postings {
    values: Arena,
    seen: HashTable<Seen>,
    /// (value, key). Empty if the values are whole rows.
    rows: Vec<(u32, u32)>,
}

#[derive(Default)]
struct Batch {
    keys: Arena,
    slots: HashMap<Slot, Postings>,
    bytes: usize,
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
    /// Marks a fingerprint that is a hash, and so may be shared.
    const HASHED: u64 = 1 << 63;

    pub fn new(scratch: &Path) -> Self {
        Self {
            batch: Batch::default(),
            hasher: Default::default(),
            spill: Spill::Idle(Runs::new(scratch)),
        }
    }

    /// Sets the key that ends the rows added from now on.
    pub fn start_key(&mut self, key: &[u8]) -> Result<()> {
        if self.batch.bytes > BATCH_BYTES {
            let (runs, batch) = (self.take_runs()?, std::mem::take(&mut self.batch));
            self.spill = Spill::Packing(std::thread::spawn(move || batch.pack_into(runs)));
        }
        self.batch.keys.push(key);
        self.batch.bytes += key.len() + 4;
        Ok(())
    }

    /// A short value is its own fingerprint, so finding an n-gram reads no bytes back.
    #[inline]
    fn fingerprint(&self, value: &[u8]) -> u64 {
        if value.len() < 8 {
            value.iter().fold(1, |print, byte| print << 8 | u64::from(*byte))
        } else {
            self.hasher.hash_one(value) | Self::HASHED
        }
    }

    /// Adds the row `value + key`. False if this key already has the value.
    #[inline]
    pub fn add(&mut self, set: SetId, change: Change, value: &[u8]) -> bool {
        let print = self.fingerprint(value);
        let Batch { keys, slots, bytes } = &mut self.batch;
        let key = keys.len().saturating_sub(1);
        let Postings { values, seen, rows } = slots.entry((set, change)).or_default();
        if seen.len() > REMEMBERED_VALUES && rows.last().is_some_and(|(_, last)| *last != key) {
            seen.clear();
        }
        let hash = self.hasher.hash_one(print);
        let is_it = |it: &Seen| {
            it.print == print && (print < Self::HASHED || values.get(it.number) == value)
        };
        let number = match seen.find_mut(hash, is_it) {
            Some(known) if known.last_key == key => return false,
            Some(known) => {
                known.last_key = key;
                known.number
            }
            None => {
                let number = values.push(value);
                seen.insert_unique(hash, Seen { print, number, last_key: key }, |it| {
                    self.hasher.hash_one(it.print)
                });
                *bytes += value.len() + 16;
                number
            }
        };
        rows.push((number, key));
        *bytes += 8;
        true
    }

    /// Adds a row as it is, to a set that gets no others from [`Self::add`].
    pub fn add_whole(&mut self, set: SetId, change: Change, row: &[u8]) {
        self.batch.slots.entry((set, change)).or_default().values.push(row);
        self.batch.bytes += row.len() + 16;
    }

    fn take_runs(&mut self) -> io::Result<Runs> {
        let failed = || io::Error::other("sorting failed");
        match std::mem::replace(&mut self.spill, Spill::Failed) {
            Spill::Idle(runs) => Ok(runs),
            Spill::Packing(thread) => thread.join().map_err(|_| failed())?,
            Spill::Failed => Err(failed()),
        }
    }

    pub fn finish(mut self) -> Result<Sorted> {
        let runs = self.take_runs()?;
        let rows = |postings: &Postings| postings.rows.len().max(postings.values.ends.len());
        if runs.rows() == 0 && self.batch.slots.values().map(rows).sum::<usize>() <= FEW_ROWS {
            return Ok(Sorted::Few(self.batch.edits()));
        }
        Ok(Sorted::Many(self.batch.pack_into(runs)?))
    }
}

impl Batch {
    fn edits(&self) -> Vec<Edit> {
        let mut edits = Vec::new();
        for (&(set, change), Postings { values, rows, .. }) in &self.slots {
            let mut push = |row| edits.push(Edit { set, row, change });
            if rows.is_empty() {
                (0..values.len()).for_each(|number| push(values.get(number).to_vec()));
            }
            rows.iter()
                .for_each(|(value, key)| push([values.get(*value), self.keys.get(*key)].concat()));
        }
        edits.sort_unstable();
        let mut needed: Vec<Edit> = Vec::with_capacity(edits.len());
        for edit in edits {
            let undoes = |last: &mut Edit| {
                (last.change, edit.change) == (Change::Remove, Change::Add)
                    && (last.set, &last.row) == (edit.set, &edit.row)
            };
            if needed.pop_if(undoes).is_none() {
                needed.push(edit);
            }
        }
        needed
    }

    fn pack_into(self, mut runs: Runs) -> io::Result<Runs> {
        // Each key's place in key order, unless they came in that order.
        let ranks = (!self.keys.is_sorted()).then(|| {
            let mut ranks = vec![0; self.keys.ends.len()];
            self.keys
                .sorted()
                .into_iter()
                .zip(0..)
                .for_each(|(key, rank)| ranks[key as usize] = rank);
            ranks
        });
        for (slot, postings) in self.slots {
            runs.write(slot, |run| postings.write(&self.keys, ranks.as_deref(), run))?;
        }
        Ok(runs)
    }
}

impl Postings {
    fn write(self, keys: &Arena, ranks: Option<&[u32]>, run: &mut RunWriter<'_>) -> io::Result<()> {
        let Self { values, rows, .. } = self;
        let order = values.sorted();
        if rows.is_empty() {
            return order.into_iter().try_for_each(|number| run.push(values.get(number)));
        }
        let (starts, grouped) = group_by_value(rows, order.len());
        let (mut own_keys, mut row) = (Vec::new(), Vec::new());
        for copies in order.chunk_by(|a, b| values.get(*a) == values.get(*b)) {
            own_keys.clear();
            for number in copies.iter().map(|number| *number as usize) {
                own_keys.extend_from_slice(
                    &grouped[starts[number] as usize..starts[number + 1] as usize],
                );
            }
            if let Some(ranks) = ranks {
                own_keys.sort_unstable_by_key(|key| ranks[*key as usize]);
            }
            let value = values.get(copies[0]);
            value.clone_into(&mut row);
            for key in &own_keys {
                row.truncate(value.len());
                row.extend_from_slice(keys.get(*key));
                run.push(&row)?;
            }
        }
        Ok(())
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
