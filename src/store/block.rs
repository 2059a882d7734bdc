//! A block: about one page of sorted rows, with their common prefix stored once.
//!
//! ```text
//! count: u16 | width: u16 | prefix length: u32 | prefix | ends: count × u16 | suffixes
//! ```
//!
//! For example, the rows `cat`, `cattle` and `cow` have the prefix `c`, the ends 2, 7 and 9, and the
//! suffixes `atattleow`. `ends` is left out when every suffix has the same `width`. The rows of one
//! index value then take two to four bytes each.
//!
//! Any row can be reached directly, so a seek gallops in place of decoding.

use std::borrow::Cow;
use std::cmp::Ordering;

use super::sorter::RowOp;
use super::{Result, StoreError};

pub const HEADER_BYTES: usize = 8;
/// The `width` of a block whose suffixes differ in length.
pub const VARIABLE_WIDTH: u16 = u16::MAX;
/// With its two bounds, a block of this size fills one of redb's 4 KiB pages.
pub const TARGET_BYTES: usize = 4070;

pub const EMPTY_BLOCK: &[u8] = &[0; HEADER_BYTES];

const CUT_SHORT: StoreError = StoreError::Damaged("a block of rows is cut short");

/// Where the parts of a block are, as its header says.
#[derive(Clone, Copy, Default)]
pub struct BlockLayout {
    pub count: usize,
    /// The length of every suffix, if they agree.
    pub width: Option<usize>,
    prefix_end: usize,
    pub suffixes_start: usize,
}

impl BlockLayout {
    pub fn of(bytes: &[u8]) -> Result<Self> {
        let Some(&[c0, c1, w0, w1, p0, p1, p2, p3]) = bytes.first_chunk() else {
            return Err(CUT_SHORT);
        };
        let count = usize::from(u16::from_le_bytes([c0, c1]));
        let width = match u16::from_le_bytes([w0, w1]) {
            VARIABLE_WIDTH => None,
            width => Some(usize::from(width)),
        };
        let prefix_end = HEADER_BYTES + u32::from_le_bytes([p0, p1, p2, p3]) as usize;
        // Each row's end takes two bytes.
        let ends_len = if width.is_some() { 0 } else { 2 * count };
        let suffixes_start = prefix_end + ends_len;
        if suffixes_start + count * width.unwrap_or(0) > bytes.len() {
            return Err(CUT_SHORT);
        }
        Ok(Self { count, width, prefix_end, suffixes_start })
    }

    /// `bytes` must be those that this layout was read from.
    #[inline]
    pub fn over(self, bytes: &[u8]) -> Block<'_> {
        Block { bytes, layout: self }
    }
}

/// The first eight bytes as a number, with zeros for those that are lacking.
#[inline]
fn first_word(bytes: &[u8]) -> u64 {
    if let Some(word) = bytes.first_chunk() {
        return u64::from_be_bytes(*word);
    }
    let mut word = 0;
    for (byte, place) in bytes.iter().zip((0..8).rev()) {
        word |= u64::from(*byte) << (8 * place);
    }
    word
}

/// Compares rows a word at a time. They differ too soon for a call to `memcmp` to pay.
#[inline]
pub fn compare(mut a: &[u8], mut b: &[u8]) -> Ordering {
    while let Some((a_word, a_rest)) = a.split_first_chunk()
        && let Some((b_word, b_rest)) = b.split_first_chunk()
    {
        if a_word != b_word {
            return u64::from_be_bytes(*a_word).cmp(&u64::from_be_bytes(*b_word));
        }
        a = a_rest;
        b = b_rest;
    }
    for (a_byte, b_byte) in a.iter().zip(b) {
        if a_byte != b_byte {
            return a_byte.cmp(b_byte);
        }
    }
    a.len().cmp(&b.len())
}

/// The number of bytes that the two start with in common.
#[inline]
pub fn common_prefix(a: &[u8], b: &[u8]) -> usize {
    a.iter().zip(b).take_while(|(a_byte, b_byte)| a_byte == b_byte).count()
}

#[derive(Clone, Copy)]
pub struct Block<'a> {
    bytes: &'a [u8],
    layout: BlockLayout,
}

/// A block with one row more or less, in parts, so that its suffixes are copied only once.
pub struct SplicedBlock<'a> {
    /// The header, the prefix and the ends.
    start: Vec<u8>,
    before: &'a [u8],
    added: &'a [u8],
    after: &'a [u8],
}

impl SplicedBlock<'_> {
    pub fn parts(&self) -> [&[u8]; 4] {
        [&self.start, self.before, self.added, self.after]
    }
}

impl<'a> Block<'a> {
    pub fn new(bytes: &'a [u8]) -> Result<Self> {
        Ok(BlockLayout::of(bytes)?.over(bytes))
    }

    /// The number of rows.
    pub fn len(self) -> usize {
        self.layout.count
    }

    pub fn bytes(self) -> &'a [u8] {
        self.bytes
    }

    pub(super) fn layout(self) -> BlockLayout {
        self.layout
    }

    /// Whether packing its rows again could save little.
    pub fn is_nearly_full(self) -> bool {
        self.bytes.len() > TARGET_BYTES * 7 / 8
    }

    #[inline]
    pub fn prefix(self) -> &'a [u8] {
        self.bytes.get(HEADER_BYTES..self.layout.prefix_end).unwrap_or_default()
    }

    /// Where row `at` starts among the suffixes.
    #[inline(always)]
    fn start_of(self, at: usize) -> usize {
        match self.layout.width {
            Some(width) => at * width,
            None if at == 0 => 0,
            None => {
                // A row starts where the one before it ends, and each end takes two bytes.
                let place = self.layout.prefix_end + 2 * (at - 1);
                usize::from(u16::from_le_bytes([self.bytes[place], self.bytes[place + 1]]))
            }
        }
    }

    #[inline(always)]
    pub fn suffix(self, at: usize) -> &'a [u8] {
        let start = self.layout.suffixes_start + self.start_of(at);
        let end = self.layout.suffixes_start + self.start_of(at + 1);
        self.bytes.get(start..end).unwrap_or_default()
    }

    pub fn copy_row(self, at: usize, row: &mut Vec<u8>) {
        row.clear();
        row.extend_from_slice(self.prefix());
        row.extend_from_slice(self.suffix(at));
    }

    /// Whether there is a row `at`, and its suffix's first eight bytes alone put it below the
    /// target. Bytes read past a short row's end do no harm: they count only if the row starts the
    /// target, and so is below it.
    #[inline(always)]
    fn starts_below(self, at: usize, target_word: u64) -> bool {
        if at >= self.len() {
            return false;
        }
        let start = self.layout.suffixes_start + self.start_of(at);
        let word = self.bytes.get(start..).and_then(<[u8]>::first_chunk);
        word.is_some_and(|word| u64::from_be_bytes(*word) < target_word)
    }

    /// Passes the rows from `from` on that start below the target. A merge join's next target is
    /// usually near, and reading on in order suits the memory, so this strides and does not bisect.
    #[inline(always)]
    fn skip_by_first_words(self, mut from: usize, target_word: u64) -> usize {
        // A stride of 4, 16 or 64 rows is taken if the last row in it is below the target.
        while self.starts_below(from + 3, target_word) {
            from += if self.starts_below(from + 63, target_word) {
                64
            } else if self.starts_below(from + 15, target_word) {
                16
            } else {
                4
            };
        }
        // The fourth row is not known to be below the target, so at most three are left to pass.
        from + (0..3).take_while(|ahead| self.starts_below(from + ahead, target_word)).count()
    }

    /// The first row from `from` on that is not below `target`, or the block's length.
    #[inline]
    pub fn lower_bound(self, from: usize, target: &[u8]) -> usize {
        let prefix = self.prefix();
        let Some(wanted) = target.strip_prefix(prefix) else {
            // A target without the prefix is below all of the block's rows, or above them all.
            return if target < prefix { from } else { self.len() };
        };

        // Gallop in doubling steps until a row is not below the target.
        let mut low = self.skip_by_first_words(from, first_word(wanted));
        let mut step = 1;
        while low + step <= self.len() && compare(self.suffix(low + step - 1), wanted).is_lt() {
            low += step;
            step *= 2;
        }

        // Then bisect the last step.
        let mut high = self.len().min(low + step - 1);
        while low < high {
            let middle = low.midpoint(high);
            if compare(self.suffix(middle), wanted).is_lt() {
                low = middle + 1;
            } else {
                high = middle;
            }
        }
        low
    }

    /// Finds the row that starts with `start`, and gives the rest of it.
    pub fn find(self, start: &[u8]) -> Option<Cow<'a, [u8]>> {
        let at = self.lower_bound(0, start);
        if at >= self.len() {
            return None;
        }
        if let Some(start_of_suffix) = start.strip_prefix(self.prefix()) {
            return self.suffix(at).strip_prefix(start_of_suffix).map(Cow::Borrowed);
        }
        // Here `start` can match only by ending inside the prefix, as in a block of one row.
        let rest_of_prefix = self.prefix().strip_prefix(start)?;
        Some(Cow::Owned([rest_of_prefix, self.suffix(at)].concat()))
    }

    /// The block with `row` added or removed, if that takes no more than moving bytes along. It may
    /// grow to two pages, so that a full block is not packed again at every change.
    pub fn spliced(self, row: &'a [u8], op: RowOp) -> Option<SplicedBlock<'a>> {
        let BlockLayout { count, width, prefix_end, suffixes_start } = self.layout;
        let suffix = row.strip_prefix(self.prefix())?;
        if width.is_some_and(|width| width != suffix.len()) {
            return None;
        }
        let at = self.lower_bound(0, row);
        let is_there = at < count && self.suffix(at) == suffix;
        // A block that is empty, or would become so, is left to the merge, which can remove blocks.
        let (new_count, added, removed_len) = match op {
            RowOp::Add if !is_there && count > 0 => (count + 1, suffix, 0),
            RowOp::Remove if is_there && count > 1 => (count - 1, &[][..], suffix.len()),
            _ => return None,
        };
        if self.bytes.len() + added.len() > 2 * TARGET_BYTES {
            return None;
        }

        let mut start = Vec::with_capacity(suffixes_start + 2);
        start.extend((new_count as u16).to_le_bytes());
        // The count is the header's first two bytes. The rest of it, and the prefix, stay the same.
        start.extend_from_slice(&self.bytes[2..prefix_end]);
        if width.is_none() {
            self.put_spliced_ends(&mut start, at, suffix.len() as u16, op);
        }
        let (before, rest) = self.bytes[suffixes_start..].split_at_checked(self.start_of(at))?;
        Some(SplicedBlock { start, before, added, after: rest.get(removed_len..)? })
    }

    /// Writes the table of ends as it is once a suffix of `len` bytes comes or goes at row `at`.
    fn put_spliced_ends(self, out: &mut Vec<u8>, at: usize, len: u16, op: RowOp) {
        let ends = &self.bytes[self.layout.prefix_end..self.layout.suffixes_start];
        let (earlier, later) = ends.split_at(2 * at);
        out.extend_from_slice(earlier);

        // Each end takes two bytes. A removal drops the row's own, and moves the later ones back.
        let (later, shift) = match op {
            RowOp::Add => {
                out.extend((self.start_of(at) as u16).wrapping_add(len).to_le_bytes());
                (later, len)
            }
            RowOp::Remove => (&later[2..], len.wrapping_neg()),
        };
        let later = later.as_chunks().0.iter().map(|end| u16::from_le_bytes(*end));
        out.extend(later.flat_map(|end| end.wrapping_add(shift).to_le_bytes()));
    }
}
