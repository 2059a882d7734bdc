//! Sorting one batch of rows in memory. Each row is a value followed by an entity's key.
//!
//! A batch keeps each distinct value and each key once, and a pair of numbers for each row. So
//! sorting it compares only the distinct values, which matters when n-grams make 30 rows an entity.
//!
//! For example, say key 0 has the values `b` and `a`, and key 1 has `b`. The values are numbered
//! `b` = 0 and `a` = 1, and the rows are (0, 0), (1, 0) and (0, 1). Grouping them by value gives
//! `b` the keys 0 and 1, and `a` the key 0. Sorting the two values then gives `a0 b0 b1`.

use std::hash::BuildHasher;
use std::io;

use foldhash::HashMap;
use foldhash::fast::RandomState;
use hashbrown::HashTable;

use super::block::common_prefix;
use super::runs::{RunWriter, Runs};
use super::sorter::{RowEdit, SortLane};

/// Values are recognised only among this many, which keeps the table in the processor's cache when
/// nearly every value is new. One that is forgotten is just stored again.
const REMEMBERED_VALUES: usize = if cfg!(test) { 100 } else { 14_000 };
/// This bit marks a fingerprint that is a hash, and so may be shared by different values.
const HASHED: u64 = 1 << 63;

/// About what a key, a value and a row take in memory beside their own bytes.
const KEY_OVERHEAD: usize = 4;
const VALUE_OVERHEAD: usize = 16;
const ROW_OVERHEAD: usize = 8;

#[derive(Default)]
pub struct SortBatch {
    keys: ByteStrings,
    lanes: HashMap<SortLane, Postings>,
    hasher: RandomState,
    bytes: usize,
}

/// The rows of one lane.
#[derive(Default)]
struct Postings {
    values: ByteStrings,
    seen: HashTable<SeenValue>,
    /// This stays empty if the values are whole rows.
    rows: Vec<Posting>,
}

/// A row, as the numbers of its value and its key.
#[derive(Clone, Copy)]
struct Posting {
    value: u32,
    key: u32,
}

struct SeenValue {
    fingerprint: u64,
    number: u32,
    /// The last key that had the value. Keys come one after another, so this finds a repeat.
    last_key: u32,
}

impl SortBatch {
    /// About how much memory it takes.
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    pub fn rows(&self) -> usize {
        // A lane of whole rows keeps them in `values`. Any other has no more values than rows.
        self.lanes.values().map(|lane| lane.rows.len().max(lane.values.len() as usize)).sum()
    }

    pub fn start_key(&mut self, key: &[u8]) {
        self.keys.push(key);
        self.bytes += key.len() + KEY_OVERHEAD;
    }

    /// A short value is its own fingerprint, so finding an n-gram reads no bytes back.
    #[inline]
    fn fingerprint(&self, value: &[u8]) -> u64 {
        if value.len() < 8 {
            // The leading 1 tells values of different lengths apart.
            value.iter().fold(1, |fingerprint, byte| fingerprint << 8 | u64::from(*byte))
        } else {
            self.hasher.hash_one(value) | HASHED
        }
    }

    /// Adds a row for the current key. Returns false if that key has the value already.
    #[inline]
    pub fn add(&mut self, lane: SortLane, value: &[u8]) -> bool {
        let fingerprint = self.fingerprint(value);
        let hash = self.hasher.hash_one(fingerprint);
        // The current key is the last one that was started.
        let key = self.keys.len().saturating_sub(1);
        let Postings { values, seen, rows } = self.lanes.entry(lane).or_default();

        // Values are forgotten only between keys, so that a key's repeats are always found.
        if seen.len() > REMEMBERED_VALUES && rows.last().is_some_and(|last| last.key != key) {
            seen.clear();
        }
        let known = seen.find_mut(hash, |known| {
            known.fingerprint == fingerprint
                && (fingerprint < HASHED || values.get(known.number) == value)
        });
        let number = match known {
            Some(known) if known.last_key == key => return false,
            Some(known) => {
                known.last_key = key;
                known.number
            }
            None => {
                let number = values.push(value);
                let new = SeenValue { fingerprint, number, last_key: key };
                seen.insert_unique(hash, new, |known| self.hasher.hash_one(known.fingerprint));
                self.bytes += value.len() + VALUE_OVERHEAD;
                number
            }
        };
        rows.push(Posting { value: number, key });
        self.bytes += ROW_OVERHEAD;
        true
    }

    /// Adds a complete row, to which no key is appended.
    pub fn add_whole(&mut self, lane: SortLane, row: &[u8]) {
        self.lanes.entry(lane).or_default().values.push(row);
        self.bytes += row.len() + VALUE_OVERHEAD;
    }

    /// The rows in order, without those that would be removed only to be added again.
    pub fn edits(&self) -> Vec<RowEdit> {
        let mut edits = Vec::new();
        for (&SortLane { set, op }, Postings { values, rows, .. }) in &self.lanes {
            // A lane with no postings holds whole rows as its values.
            if rows.is_empty() {
                for number in 0..values.len() {
                    edits.push(RowEdit { set, op, row: values.get(number).to_vec() });
                }
            }
            for posting in rows {
                let row = [values.get(posting.value), self.keys.get(posting.key)].concat();
                edits.push(RowEdit { set, op, row });
            }
        }
        edits.sort_unstable();

        let mut needed: Vec<RowEdit> = Vec::with_capacity(edits.len());
        for edit in edits {
            if needed.last().is_some_and(|last| edit.undoes(last)) {
                needed.pop();
            } else {
                needed.push(edit);
            }
        }
        needed
    }

    /// Adds one sorted run for each lane.
    pub fn pack_into(self, mut runs: Runs) -> io::Result<Runs> {
        let key_ranks = self.keys.ranks_unless_sorted();
        for (lane, postings) in self.lanes {
            runs.write(lane, |run| postings.write(&self.keys, key_ranks.as_deref(), run))?;
        }
        Ok(runs)
    }
}

impl Postings {
    /// `key_ranks` has each key's place in key order, unless the keys came in that order.
    fn write(
        self,
        keys: &ByteStrings,
        key_ranks: Option<&[u32]>,
        run: &mut RunWriter<'_>,
    ) -> io::Result<()> {
        let Self { values, rows, .. } = self;
        let value_order = values.sorted();
        // A lane with no postings holds whole rows as its values.
        if rows.is_empty() {
            for number in value_order {
                run.push(values.get(number))?;
            }
            return Ok(());
        }

        let keys_by_value = KeysByValue::group(rows, value_order.len());
        let mut own_keys = Vec::new();
        let mut row = Vec::new();
        // A value that was forgotten and stored again has several numbers.
        for copies in value_order.chunk_by(|a, b| values.get(*a) == values.get(*b)) {
            own_keys.clear();
            for number in copies {
                own_keys.extend_from_slice(keys_by_value.of(*number));
            }
            if let Some(ranks) = key_ranks {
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

/// The keys of each value, in the order that they came.
struct KeysByValue {
    /// Where each value's keys start in `keys`. They end where the next value's start.
    starts: Vec<u32>,
    keys: Vec<u32>,
}

impl KeysByValue {
    /// This is a counting sort that needs only one table. Counts go two places on, so that their
    /// running sums put each value's start one place on. Filling in a value's keys moves that to
    /// the value's end, which is the next value's start, and so in its right place.
    fn group(rows: Vec<Posting>, value_count: usize) -> Self {
        let mut starts = vec![0u32; value_count + 2];
        for row in &rows {
            starts[row.value as usize + 2] += 1;
        }
        for at in 2..starts.len() {
            starts[at] += starts[at - 1];
        }

        let mut keys = vec![0; rows.len()];
        for row in rows {
            let next = &mut starts[row.value as usize + 1];
            keys[*next as usize] = row.key;
            *next += 1;
        }
        Self { starts, keys }
    }

    fn of(&self, value: u32) -> &[u32] {
        let start = self.starts[value as usize] as usize;
        let end = self.starts[value as usize + 1] as usize;
        &self.keys[start..end]
    }
}

/// Byte strings in one allocation, numbered from zero.
#[derive(Default)]
struct ByteStrings {
    bytes: Vec<u8>,
    ends: Vec<u32>,
}

impl ByteStrings {
    fn len(&self) -> u32 {
        self.ends.len() as u32
    }

    /// Adds a string, and returns its number.
    fn push(&mut self, string: &[u8]) -> u32 {
        self.bytes.extend_from_slice(string);
        self.ends.push(self.bytes.len() as u32);
        self.len() - 1
    }

    #[inline]
    fn get(&self, number: u32) -> &[u8] {
        let number = number as usize;
        let start = if number == 0 { 0 } else { self.ends[number - 1] };
        &self.bytes[start as usize..self.ends[number] as usize]
    }

    fn is_sorted(&self) -> bool {
        (0..self.len()).map(|number| self.get(number)).is_sorted()
    }

    /// The numbers in the order of their strings. Equal strings keep the order that they came in.
    fn sorted(&self) -> Vec<u32> {
        if self.is_sorted() {
            return (0..self.len()).collect();
        }
        let first = self.get(0);
        let mut shared = first.len();
        for number in 0..self.len() {
            shared = common_prefix(&first[..shared], self.get(number));
        }

        // Plain integers settle most of the order, and only ties compare whole strings.
        let mut order: Vec<_> = (0..self.len()).map(|at| self.sort_key(at, shared)).collect();
        order.sort_unstable();
        // The low 32 bits of a sort key are the string's number, and the rest are its bytes.
        for tied in order.chunk_by_mut(|a, b| a >> 32 == b >> 32) {
            tied.sort_by_key(|sort_key| self.get(*sort_key as u32));
        }
        order.into_iter().map(|sort_key| sort_key as u32).collect()
    }

    /// The twelve bytes after the `shared` ones that all strings start with, and then the number.
    #[inline]
    fn sort_key(&self, number: u32, shared: usize) -> u128 {
        let telling = &self.get(number)[shared..];
        let len = telling.len().min(12);
        let mut bytes = [0; 16];
        bytes[..len].copy_from_slice(&telling[..len]);
        u128::from_be_bytes(bytes) | u128::from(number)
    }

    /// Each string's place in sorted order, or `None` if they are in that order already.
    fn ranks_unless_sorted(&self) -> Option<Vec<u32>> {
        if self.is_sorted() {
            return None;
        }
        let mut ranks = vec![0; self.ends.len()];
        for (number, rank) in self.sorted().into_iter().zip(0..) {
            ranks[number as usize] = rank;
        }
        Some(ranks)
    }
}
