//! Rows of a block read as integers, so that a merge join can compare them in one instruction.
//!
//! Under one index value, the rows of entities with numeric ids differ only in their last few
//! bytes. For example, rows that end in `01 2c 00` and `01 f4 00` compare as `0x012c00` and
//! `0x01f400` do.

use super::block::Block;

/// A stretch of rows that differ only in their last eight bytes or fewer, as those bytes' numbers.
pub struct Tails<'a> {
    /// These start eight bytes before the end of the first row, so that every row can be read as a
    /// whole word. A block's header makes room for that.
    bytes: &'a [u8],
    len: usize,
    width: usize,
    /// The bits that are read from each row.
    mask: u64,
    /// The other bits, which all the rows have in common.
    shared: u64,
}

/// The number that the last eight bytes or fewer make.
pub fn tail(bytes: &[u8]) -> u64 {
    let last = &bytes[bytes.len().saturating_sub(8)..];
    last.iter().fold(0, |number, byte| number << 8 | u64::from(*byte))
}

impl<'a> Block<'a> {
    /// The rows from `at` that are below `end`, if they are of one short width. `ending` is how row
    /// `at` ends. All the rows must have whatever comes before it, which is no part of their numbers.
    pub fn tails(self, at: usize, ending: &[u8], end: &[u8]) -> Option<Tails<'a>> {
        let layout = self.layout();
        let width = layout.width.filter(|width| (1..=8).contains(width))?;
        // A suffix longer than `ending` starts with shared bytes, which the mask leaves out.
        let own_bytes = width.min(ending.len()) as u32;
        let mask = u64::MAX.checked_shr(64 - 8 * own_bytes)?;
        let first_row_end = layout.suffixes_start + (at + 1) * width;
        Some(Tails {
            bytes: self.bytes().get(first_row_end - 8..)?,
            len: self.lower_bound(at + 1, end) - at,
            width,
            mask,
            shared: tail(ending) & !mask,
        })
    }
}

impl Tails<'_> {
    pub fn len(&self) -> usize {
        self.len
    }

    #[inline]
    pub fn get(&self, at: usize) -> u64 {
        let word = self.bytes.get(at * self.width..).and_then(<[u8]>::first_chunk);
        let word = word.map_or(0, |word| u64::from_be_bytes(*word));
        self.shared | (word & self.mask)
    }

    /// The first row from `from` on that is not below `target`.
    #[inline]
    pub fn seek(&self, mut from: usize, target: u64) -> Option<usize> {
        // It passes 32 rows at a time, and then 4, while the last of them is below the target.
        for stride in [32, 4] {
            while from + stride <= self.len && self.get(from + stride - 1) < target {
                from += stride;
            }
        }
        // At most three more are below it. Counting them has no branch to mispredict.
        let found = from
            + self.one_if_below(from, target)
            + self.one_if_below(from + 1, target)
            + self.one_if_below(from + 2, target);
        if found < self.len { Some(found) } else { None }
    }

    #[inline(always)]
    fn one_if_below(&self, at: usize, target: u64) -> usize {
        usize::from((at < self.len) & (self.get(at) < target))
    }
}
