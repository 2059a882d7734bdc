//! A sorted set of rows as a chain of blocks. Entities and index rows are both kept so.
//!
//! A block holds the rows from its `low` up to its `bound`. The bound ends its key, and is the next
//! block's `low`. So the block for a row is the first whose key is greater, and its `low` shows
//! that no block before it has been lost. The first `low` is empty and the last bound is
//! [`LAST_BOUND`]. Only the last block may have no rows.
//!
//! ```text
//! key:    b | the set's id | bound
//! value:  block | low | length of low: u32
//! ```
//!
//! For example, the rows `ant bee cat dog` might be the block `ant bee`, with an empty low and the
//! bound `c`, and the block `cat dog`, with the low `c`. The row `bug` belongs in the first.

use std::ops::Bound::{Excluded, Included};
use std::ops::Range;
use std::sync::Arc;

use parking_lot::{Mutex, MutexGuard};
use serde::{Deserialize, Serialize};

use super::block::{Block, BlockLayout, compare};
use super::block_cache::BlockCache;
use super::entries::{BLOCKS, Entries, EntriesMut, NewEntry, SharedEntry, join_value};
use super::{Result, StoreError};
use crate::model::encoding;

pub const LAST_BOUND: &[u8] = &[encoding::AFTER];
const MISSING_BLOCK: StoreError = StoreError::Damaged("a block of rows is missing");
const CACHE_LINE_BYTES: usize = 64;

/// Names a set of rows. An id is never given twice.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct SetId(pub u64);

impl SetId {
    /// An id takes four bytes of a key. From this one on, those are all ones, and eight follow.
    const FIRST_LONG: u64 = u32::MAX as u64;

    /// Takes the next id from this counter.
    pub fn allocate(&mut self) -> Self {
        self.0 += 1;
        *self
    }

    /// How many bytes of a key come before the part that follows the id.
    fn key_prefix_len(self) -> usize {
        // The section takes one byte, the id four, and a long id eight more.
        if self.0 < Self::FIRST_LONG { 1 + 4 } else { 1 + 4 + 8 }
    }

    /// Makes a key in one section of the entries, such as [`BLOCKS`].
    pub fn key(self, section: u8, rest: &[u8]) -> Vec<u8> {
        let mut key = Vec::with_capacity(self.key_prefix_len() + rest.len());
        key.push(section);
        key.extend((self.0.min(Self::FIRST_LONG) as u32).to_be_bytes());
        if self.0 >= Self::FIRST_LONG {
            key.extend(self.0.to_be_bytes());
        }
        key.extend_from_slice(rest);
        key
    }

    /// Writes a block that is given in parts.
    pub fn put(
        self,
        draft: &dyn EntriesMut,
        low: &[u8],
        bound: &[u8],
        block: &[&[u8]],
    ) -> Result<()> {
        let low_len = (low.len() as u32).to_le_bytes();
        let parts = [block, &[low, &low_len]].concat();
        draft.put(&self.key(BLOCKS, bound), &parts)
    }

    /// The entry that [`Self::put`] would write.
    pub fn entry(self, low: &[u8], bound: &[u8], block: &[u8]) -> NewEntry {
        let low_len = (low.len() as u32).to_le_bytes();
        NewEntry { key: self.key(BLOCKS, bound), value: join_value(&[block, low, &low_len]) }
    }

    /// Removes the block that has this bound.
    pub fn remove(self, draft: &dyn EntriesMut, bound: &[u8]) -> Result<()> {
        draft.remove(&self.key(BLOCKS, bound))
    }

    /// Removes all of the set's blocks.
    pub fn delete(self, draft: &dyn EntriesMut) -> Result<()> {
        draft.remove_all(&self.key(BLOCKS, &[]))
    }

    /// Finds the block where `row` belongs. Gives `None` if the set has no blocks.
    pub fn find(self, entries: &dyn Entries, row: &[u8]) -> Result<Option<BlockSpan>> {
        // A bound is above its block's rows, but the last block also takes whatever is past it.
        let key = self.key(BLOCKS, row.min(LAST_BOUND));
        let from = if row < LAST_BOUND { Excluded(&key[..]) } else { Included(&key[..]) };
        let Some(entry) = entries.first(from)? else { return Ok(None) };
        if !entry.key.starts_with(&key[..self.key_prefix_len()]) {
            return Ok(None);
        }

        let span = BlockSpan::of(self, entry)?;
        if !span.covers(row) {
            return Err(MISSING_BLOCK);
        }
        Ok(Some(span))
    }
}

/// A block, with the stretch of the set that it stands for. The default stands for none.
#[derive(Clone, Default)]
pub struct BlockSpan {
    entry: SharedEntry,
    layout: BlockLayout,
    /// Where `low` is in the entry's value.
    low: Range<usize>,
    /// Where the bound starts in the entry's key.
    bound_start: usize,
    /// Its place in the cache that gave it.
    pub cache_place: usize,
}

impl BlockSpan {
    fn of(set: SetId, entry: SharedEntry) -> Result<Self> {
        let (block_and_low, low_len) = entry.value.split_last_chunk().ok_or(MISSING_BLOCK)?;
        let low_end = block_and_low.len();
        let low_len = u32::from_le_bytes(*low_len) as usize;
        let low_start = low_end.checked_sub(low_len).ok_or(MISSING_BLOCK)?;
        Ok(Self {
            layout: BlockLayout::of(&block_and_low[..low_start])?,
            low: low_start..low_end,
            bound_start: set.key_prefix_len(),
            cache_place: 0,
            entry,
        })
    }

    /// The number of rows.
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
        self.entry.key.get(self.bound_start..).unwrap_or_default()
    }

    pub fn is_first(&self) -> bool {
        self.low.is_empty()
    }

    pub fn is_last(&self) -> bool {
        self.bound() == LAST_BOUND
    }

    /// Whether `row` belongs in this block.
    pub fn covers(&self, row: &[u8]) -> bool {
        compare(self.low(), row).is_le() && (compare(row, self.bound()).is_lt() || self.is_last())
    }

    pub fn stored_bytes(&self) -> usize {
        self.entry.value.len()
    }

    /// Whether the two are clones of one reading of a block.
    pub fn is_same_copy(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.entry.value, &other.entry.value)
    }

    /// Reads a byte of each cache line, so that memory fetches them together and not one by one as
    /// they are missed.
    fn prefetch(&self) {
        let bytes = self.entry.value.iter().step_by(CACHE_LINE_BYTES);
        std::hint::black_box(bytes.fold(0, |all, byte| all | byte));
    }
}

/// Where blocks are read from.
pub struct BlockSource {
    pub entries: Arc<dyn Entries>,
    cache: Option<Mutex<BlockCache>>,
}

impl BlockSource {
    pub fn uncached(entries: Arc<dyn Entries>) -> Arc<Self> {
        Arc::new(Self { entries, cache: None })
    }

    /// The entries must never change.
    pub fn cached(entries: Arc<dyn Entries>) -> Arc<Self> {
        Arc::new(Self { entries, cache: Some(Mutex::default()) })
    }

    fn cache(&self) -> Option<MutexGuard<'_, BlockCache>> {
        self.cache.as_ref().map(Mutex::lock)
    }

    pub fn forget_blocks(&self) {
        if let Some(mut cache) = self.cache() {
            *cache = BlockCache::default();
        }
    }
}

/// A set that is known to have rows, so that to find none is damage.
#[derive(Clone)]
pub struct RowSet {
    source: Arc<BlockSource>,
    set: SetId,
}

impl RowSet {
    /// `count` is how many rows the catalog says that the set has.
    pub fn unless_empty(source: &Arc<BlockSource>, set: SetId, count: u64) -> Option<Self> {
        if count == 0 {
            return None;
        }
        Some(Self { source: source.clone(), set })
    }

    /// The block where `row` belongs.
    pub fn span(&self, row: &[u8]) -> Result<BlockSpan> {
        if let Some(cache) = self.source.cache()
            && let Some(span) = cache.find(self.set, row)
        {
            return Ok(span.clone());
        }
        let span = self.set.find(&*self.source.entries, row)?.ok_or(MISSING_BLOCK)?;
        match self.source.cache() {
            Some(mut cache) => Ok(cache.insert(self.set, span)),
            None => Ok(span),
        }
    }

    /// The next block, for a walk that will read much of it. `span` must not be the last.
    pub fn span_after(&self, span: &BlockSpan) -> Result<BlockSpan> {
        let linked = self.source.cache().and_then(|cache| cache.successor(span).cloned());
        if let Some(next) = linked {
            next.prefetch();
            return Ok(next);
        }
        let next = self.span(span.bound())?;
        if let Some(mut cache) = self.source.cache() {
            cache.link(span, &next);
        }
        Ok(next)
    }

    /// The block before. `span` must not be the first.
    pub fn span_before(&self, span: &BlockSpan) -> Result<BlockSpan> {
        let key = self.set.key(BLOCKS, span.low());
        match self.source.entries.first(Included(&key))? {
            Some(entry) if *entry.key == *key => BlockSpan::of(self.set, entry),
            _ => Err(MISSING_BLOCK),
        }
    }

    /// Counts the rows from `low` up to but not including `high`, a block at a time.
    pub fn count(&self, low: &[u8], high: &[u8]) -> Result<u64> {
        let mut span = self.span(low)?;
        let mut total = 0;
        loop {
            let block = span.block();
            let start = block.lower_bound(0, low);
            let end = block.lower_bound(0, high);
            total += end.saturating_sub(start) as u64;
            if span.bound() >= high || span.is_last() {
                return Ok(total);
            }
            span = self.span(span.bound())?;
        }
    }
}
