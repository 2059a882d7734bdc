//! The blocks that one snapshot has read from a file. A block that is read again is spared its
//! checksum and its copy. When the cache is full it is emptied whole, which needs no bookkeeping.

use foldhash::HashMap;

use super::block::compare;
use super::rows::{BlockSpan, SetId};

const MOST_BYTES: usize = 56 << 20;
/// About what the cache spends on a block beside the block's own bytes.
const OVERHEAD_BYTES: usize = 200;

#[derive(Default)]
pub struct BlockCache {
    spans: Vec<BlockSpan>,
    /// For each set, the places in `spans` of its blocks, in the order of their bounds.
    places: HashMap<SetId, Vec<usize>>,
    /// For each place in `spans`, the place of the next block, once a walk has gone on to it.
    successors: Vec<Option<usize>>,
    bytes: usize,
}

impl BlockCache {
    /// The block where `row` belongs, if it is here.
    pub fn find(&self, set: SetId, row: &[u8]) -> Option<&BlockSpan> {
        let places = self.places.get(&set)?;
        let passed = places.partition_point(|at| compare(self.spans[*at].bound(), row).is_le());
        let span = &self.spans[*places.get(passed)?];
        // The cache has gaps, so the first block that ends above the row may also start above it.
        if compare(span.low(), row).is_gt() {
            return None;
        }
        Some(span)
    }

    /// Keeps a block, and returns it marked with its place.
    pub fn insert(&mut self, set: SetId, mut span: BlockSpan) -> BlockSpan {
        if self.bytes > MOST_BYTES {
            *self = Self::default();
        }
        self.bytes += span.stored_bytes() + OVERHEAD_BYTES;
        span.cache_place = self.spans.len();

        let places = self.places.entry(set).or_default();
        let before = places.partition_point(|at| self.spans[*at].bound() < span.bound());
        places.insert(before, span.cache_place);
        self.spans.push(span.clone());
        self.successors.push(None);
        span
    }

    pub fn successor(&self, span: &BlockSpan) -> Option<&BlockSpan> {
        if !self.has(span) {
            return None;
        }
        let place = self.successors[span.cache_place]?;
        Some(&self.spans[place])
    }

    /// Remembers that `next` follows `span`.
    pub fn link(&mut self, span: &BlockSpan, next: &BlockSpan) {
        if self.has(span) && self.has(next) {
            self.successors[span.cache_place] = Some(next.cache_place);
        }
    }

    /// This is false if the cache has been emptied since it gave `span`.
    fn has(&self, span: &BlockSpan) -> bool {
        self.spans.get(span.cache_place).is_some_and(|cached| cached.is_same_copy(span))
    }
}
