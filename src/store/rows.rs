//! A sorted set of rows as a chain of blocks. Entities and index rows are both kept so.
//!
//! A block holds the rows from its `low` up to its `bound`, which is its key and the next block's
//! `low`. So the block for a row is the first whose key is greater, and it can be told that it is
//! the right one. The first `low` is empty and the last bound is [`LAST`]. Only the last block may
//! have no rows.
//!
//! ```text
//! block | low | length of low: u32
//! ```

use std::collections::BTreeMap;
use std::ops::Bound::{self, Excluded, Included, Unbounded};
use std::sync::{Arc, Mutex, PoisonError};

use serde::{Deserialize, Serialize};

use super::block::{Block, Layout};
use super::entries::{BLOCKS, Draft, Entries, Entry};
use super::{Result, StoreError};
use crate::model::encoding;

pub const LAST: &[u8] = &[encoding::AFTER];
const CACHE_BYTES: usize = 56 << 20;
const MISSING: StoreError = StoreError::Damaged("a block of rows is missing");
/// How much of a block's key names its set.
const SET_BYTES: usize = 5;

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct SetId(pub u32);

impl SetId {
    /// Takes the next id from this counter.
    pub fn allocate(&mut self) -> Self {
        self.0 += 1;
        *self
    }

    fn key(self, bound: &[u8]) -> Vec<u8> {
        [&[BLOCKS][..], &self.0.to_be_bytes(), bound].concat()
    }

    /// `block` is in parts.
    pub fn put(self, draft: &dyn Draft, low: &[u8], bound: &[u8], block: &[&[u8]]) -> Result<()> {
        draft.put(&self.key(bound), &[block, &[low, &(low.len() as u32).to_le_bytes()]].concat())
    }

    pub fn remove(self, draft: &dyn Draft, bound: &[u8]) -> Result<()> {
        draft.remove(&self.key(bound))
    }

    pub fn delete(self, draft: &dyn Draft) -> Result<()> {
        draft.each(&self.key(&[]), &mut |entry| draft.remove(&entry.key))
    }

    /// The block where `row` belongs. `None` if the set has none.
    pub fn find(self, entries: &dyn Entries, row: &[u8]) -> Result<Option<Span>> {
        let key = self.key(row.min(LAST));
        let found = entries.first(if row < LAST { Excluded(&key) } else { Included(&key) })?;
        let Some(entry) = found.filter(|entry| entry.key.starts_with(&key[..SET_BYTES])) else {
            return Ok(None);
        };
        Some(Span::of(entry)?).filter(|span| span.covers(row)).ok_or(MISSING).map(Some)
    }
}

/// A block, with the stretch of the set that it stands for. The default stands for none.
#[derive(Clone, Default)]
pub struct Span {
    entry: Entry,
    layout: Layout,
    low: std::ops::Range<usize>,
}

impl Span {
    fn of(entry: Entry) -> Result<Self> {
        let (rest, len) = entry.value.split_last_chunk().ok_or(MISSING)?;
        let start = rest.len().checked_sub(u32::from_le_bytes(*len) as usize).ok_or(MISSING)?;
        Ok(Self { layout: Layout::of(&rest[..start])?, low: start..rest.len(), entry })
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.layout.count
    }

    #[inline]
    pub fn block(&self) -> Block<'_> {
        self.layout.over(&self.entry.value[..self.low.start])
    }

    pub fn low(&self) -> &[u8] {
        &self.entry.value[self.low.clone()]
    }

    pub fn bound(&self) -> &[u8] {
        self.entry.key.get(SET_BYTES..).unwrap_or_default()
    }

    pub fn is_last(&self) -> bool {
        self.bound() == LAST
    }

    pub fn covers(&self, row: &[u8]) -> bool {
        self.low() <= row && (row < self.bound() || self.is_last())
    }
}

#[derive(Default)]
struct Cache {
    spans: BTreeMap<Arc<[u8]>, Span>,
    bytes: usize,
}

/// Where blocks are read from.
pub struct Source {
    pub entries: Arc<dyn Entries>,
    /// Spares a block that is read again its checksum and its copy.
    cache: Option<Mutex<Cache>>,
}

impl Source {
    pub fn new(entries: Arc<dyn Entries>) -> Arc<Self> {
        Arc::new(Self { entries, cache: None })
    }

    pub fn forget_blocks(&self) {
        self.cache
            .iter()
            .for_each(|it| *it.lock().unwrap_or_else(PoisonError::into_inner) = Cache::default());
    }

    /// For entries that never change.
    pub fn cached(entries: Arc<dyn Entries>) -> Arc<Self> {
        Arc::new(Self { entries, cache: Some(Mutex::default()) })
    }
}

/// A set that is known to have rows, so that to find none is damage.
#[derive(Clone)]
pub struct Rows {
    source: Arc<Source>,
    set: SetId,
}

impl Rows {
    /// `None` if the catalog's `count` of them is zero.
    pub fn of(source: &Arc<Source>, set: SetId, count: u64) -> Option<Self> {
        (count > 0).then(|| Self { source: source.clone(), set })
    }

    /// The block where `row` belongs.
    pub fn span(&self, row: &[u8]) -> Result<Span> {
        let read = || self.set.find(&*self.source.entries, row)?.ok_or(MISSING);
        let Some(cache) = &self.source.cache else { return read() };
        let cache = || cache.lock().unwrap_or_else(PoisonError::into_inner);
        let key = self.set.key(row);
        let after: (Bound<&[u8]>, _) = (Excluded(&key), Unbounded);
        if let Some((found, span)) = cache().spans.range::<[u8], _>(after).next()
            && found.starts_with(&key[..SET_BYTES])
            && span.low() <= row
        {
            return Ok(span.clone());
        }
        let (span, mut cache) = (read()?, cache());
        if cache.bytes > CACHE_BYTES {
            *cache = Cache::default();
        }
        cache.bytes += span.entry.value.len() + 200;
        cache.spans.insert(span.entry.key.clone(), span.clone());
        Ok(span)
    }

    /// `span` must not be the first.
    pub fn span_before(&self, span: &Span) -> Result<Span> {
        let key = self.set.key(span.low());
        let found = self.source.entries.first(Included(&key))?;
        Span::of(found.filter(|entry| *entry.key == *key).ok_or(MISSING)?)
    }

    /// The rows from `low` up to but not including `high`, counted a block at a time.
    pub fn count(&self, low: &[u8], high: &[u8]) -> Result<u64> {
        let (mut span, mut total) = (self.span(low)?, 0);
        loop {
            let block = span.block();
            total += block.lower_bound(0, high).saturating_sub(block.lower_bound(0, low)) as u64;
            if span.bound() >= high || span.is_last() {
                return Ok(total);
            }
            span = self.span(span.bound())?;
        }
    }
}
