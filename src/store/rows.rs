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

use std::ops::Bound::{Excluded, Included};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::block::{Block, Layout, compare};
use super::entries::{BLOCKS, Draft, Entries, Entry, joined};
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
        let mut key = Vec::with_capacity(SET_BYTES + bound.len());
        key.push(BLOCKS);
        key.extend(self.0.to_be_bytes());
        key.extend_from_slice(bound);
        key
    }

    /// `block` is in parts.
    pub fn put(self, draft: &dyn Draft, low: &[u8], bound: &[u8], block: &[&[u8]]) -> Result<()> {
        draft.put(&self.key(bound), &[block, &[low, &(low.len() as u32).to_le_bytes()]].concat())
    }

    /// The key and the value that [`Self::put`] would write.
    pub fn entry(self, low: &[u8], bound: &[u8], block: &[u8]) -> (Vec<u8>, Vec<u8>) {
        (self.key(bound), joined(&[block, low, &(low.len() as u32).to_le_bytes()]))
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
    /// In the cache that gave it.
    place: usize,
}

impl Span {
    fn of(entry: Entry) -> Result<Self> {
        let (rest, len) = entry.value.split_last_chunk().ok_or(MISSING)?;
        let start = rest.len().checked_sub(u32::from_le_bytes(*len) as usize).ok_or(MISSING)?;
        Ok(Self { layout: Layout::of(&rest[..start])?, low: start..rest.len(), entry, place: 0 })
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

    /// Reads a byte of each cache line, so that memory fetches them together and not as they are missed.
    fn prefetch(&self) {
        std::hint::black_box(self.entry.value.iter().step_by(64).fold(0, |all, byte| all | byte));
    }

    pub fn covers(&self, row: &[u8]) -> bool {
        compare(self.low(), row).is_le() && (compare(row, self.bound()).is_lt() || self.is_last())
    }
}

#[derive(Default)]
struct Cache {
    spans: Vec<Span>,
    /// Places in `spans`: of each set's blocks in order, and of each block's successor once it has
    /// been asked for.
    places: HashMap<SetId, Vec<usize>>,
    successors: Vec<Option<usize>>,
    bytes: usize,
}

impl Cache {
    fn find(&self, set: SetId, row: &[u8]) -> Option<&Span> {
        let places = self.places.get(&set)?;
        let passed = places.partition_point(|at| compare(self.spans[*at].bound(), row).is_le());
        Some(&self.spans[*places.get(passed)?]).filter(|span| compare(span.low(), row).is_le())
    }

    fn insert(&mut self, set: SetId, mut span: Span) -> Span {
        if self.bytes > CACHE_BYTES {
            *self = Self::default();
        }
        span.place = self.spans.len();
        self.bytes += span.entry.value.len() + 200;
        let places = self.places.entry(set).or_default();
        let before = places.partition_point(|at| self.spans[*at].bound() < span.bound());
        places.insert(before, span.place);
        self.spans.push(span.clone());
        self.successors.push(None);
        span
    }

    /// False if it has been emptied since it gave `span`.
    fn has(&self, span: &Span) -> bool {
        self.spans.get(span.place).is_some_and(|it| Arc::ptr_eq(&it.entry.value, &span.entry.value))
    }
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

    fn cache(&self) -> Option<MutexGuard<'_, Cache>> {
        Some(self.cache.as_ref()?.lock().unwrap_or_else(PoisonError::into_inner))
    }

    pub fn forget_blocks(&self) {
        if let Some(mut cache) = self.cache() {
            *cache = Cache::default();
        }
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
        if let Some(span) = self.source.cache().and_then(|it| it.find(self.set, row).cloned()) {
            return Ok(span);
        }
        let span = self.set.find(&*self.source.entries, row)?.ok_or(MISSING)?;
        Ok(match self.source.cache() {
            Some(mut cache) => cache.insert(self.set, span),
            None => span,
        })
    }

    /// For a walk, which will read much of it. `span` must not be the last.
    pub fn span_after(&self, span: &Span) -> Result<Span> {
        let own_cache = || self.source.cache().filter(|cache| cache.has(span));
        let linked = own_cache().and_then(|it| Some(it.spans[it.successors[span.place]?].clone()));
        if let Some(next) = linked {
            next.prefetch();
            return Ok(next);
        }
        let next = self.span(span.bound())?;
        if let Some(mut cache) = own_cache().filter(|cache| cache.has(&next)) {
            cache.successors[span.place] = Some(next.place);
        }
        Ok(next)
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
