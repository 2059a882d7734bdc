//! A block: about one page of sorted rows, with their common prefix stored once.
//!
//! ```text
//! count: u16 | width: u16 | prefix length: u32 | prefix | ends: count × u16 | suffixes
//! ```
//!
//! `ends` is left out when every suffix has the same `width`. The rows of one index value then take
//! two to four bytes each. Any row can be reached directly, so a seek gallops in place of decoding.

use std::cmp::Ordering;

use super::sorter::Change;
use super::{Result, StoreError};

const HEADER: usize = 8;
const VARIABLE: u16 = u16::MAX;
/// With its two bounds, a block of this size fills one of redb's 4 KiB pages.
const TARGET_BYTES: usize = 4070;
/// A bound is the start of a row, and seldom longer than this.
const USUAL_BOUND_BYTES: usize = 100;

pub const EMPTY: &[u8] = &[0; HEADER];

#[derive(Clone, Copy, Default)]
pub struct Layout {
    pub count: usize,
    width: Option<usize>,
    prefix_end: usize,
    suffixes: usize,
}

#[derive(Clone, Copy)]
pub struct Block<'a> {
    bytes: &'a [u8],
    layout: Layout,
}

impl Layout {
    pub fn of(bytes: &[u8]) -> Result<Self> {
        let damaged = || StoreError::Damaged("a block of rows is cut short");
        let &[c0, c1, w0, w1, p0, p1, p2, p3] = bytes.first_chunk().ok_or_else(damaged)?;
        let count = usize::from(u16::from_le_bytes([c0, c1]));
        let width = Some(u16::from_le_bytes([w0, w1])).filter(|w| *w != VARIABLE).map(usize::from);
        let prefix_end = HEADER + u32::from_le_bytes([p0, p1, p2, p3]) as usize;
        let suffixes = prefix_end + if width.is_none() { 2 * count } else { 0 };
        if suffixes + count * width.unwrap_or(0) > bytes.len() {
            return Err(damaged());
        }
        Ok(Self { count, width, prefix_end, suffixes })
    }

    /// `bytes` must be those that this layout was read from.
    #[inline]
    pub fn over(self, bytes: &[u8]) -> Block<'_> {
        Block { bytes, layout: self }
    }
}

/// The first eight bytes as a number, with zeros for those that are lacking.
#[inline]
fn head(bytes: &[u8]) -> u64 {
    let short = || {
        bytes.iter().zip((0..8).rev()).map(|(byte, place)| u64::from(*byte) << (8 * place)).sum()
    };
    bytes.first_chunk().map_or_else(short, |bytes| u64::from_be_bytes(*bytes))
}

/// Rows differ within a few words, too soon for a call to `memcmp` to pay.
#[inline]
pub fn compare(mut a: &[u8], mut b: &[u8]) -> Ordering {
    while let Some(((x, a_rest), (y, b_rest))) = a.split_first_chunk().zip(b.split_first_chunk()) {
        if x != y {
            return u64::from_be_bytes(*x).cmp(&u64::from_be_bytes(*y));
        }
        (a, b) = (a_rest, b_rest);
    }
    a.iter().zip(b).find(|(x, y)| x != y).map_or_else(|| a.len().cmp(&b.len()), |(x, y)| x.cmp(y))
}

impl<'a> Block<'a> {
    pub fn new(bytes: &'a [u8]) -> Result<Self> {
        Ok(Layout::of(bytes)?.over(bytes))
    }

    pub fn len(self) -> usize {
        self.layout.count
    }

    pub fn bytes(self) -> &'a [u8] {
        self.bytes
    }

    /// Whether packing its rows again could save little.
    pub fn is_nearly_full(self) -> bool {
        self.bytes.len() > TARGET_BYTES * 7 / 8
    }

    #[inline]
    pub fn prefix(self) -> &'a [u8] {
        self.bytes.get(HEADER..self.layout.prefix_end).unwrap_or_default()
    }

    /// Where row `at` starts among the suffixes.
    #[inline(always)]
    fn start_of(self, at: usize) -> usize {
        match self.layout.width {
            Some(width) => at * width,
            None if at == 0 => 0,
            None => {
                let place = self.layout.prefix_end + 2 * (at - 1);
                usize::from(u16::from_le_bytes([self.bytes[place], self.bytes[place + 1]]))
            }
        }
    }

    #[inline(always)]
    pub fn suffix(self, at: usize) -> &'a [u8] {
        let first = self.layout.suffixes;
        self.bytes.get(first + self.start_of(at)..first + self.start_of(at + 1)).unwrap_or_default()
    }

    pub fn copy_row(self, at: usize, row: &mut Vec<u8>) {
        row.clear();
        row.extend_from_slice(self.prefix());
        row.extend_from_slice(self.suffix(at));
    }

    /// Passes the rows whose first eight bytes alone put them below the target. Bytes read past a
    /// short row's end do no harm: they count only if the row starts the target, and so is below it.
    #[inline(always)]
    fn skip_by_heads(self, mut from: usize, target: u64) -> usize {
        let is_below = |at: usize| {
            let start = (at < self.len()).then(|| self.layout.suffixes + self.start_of(at));
            let bytes = start.and_then(|start| self.bytes.get(start..)?.first_chunk());
            bytes.is_some_and(|bytes| u64::from_be_bytes(*bytes) < target)
        };
        // A merge join's next target is usually near, and reading on in order suits the memory.
        while is_below(from + 3) {
            from += if is_below(from + 63) {
                64
            } else if is_below(from + 15) {
                16
            } else {
                4
            };
        }
        from + (0..3).take_while(|ahead| is_below(from + ahead)).count()
    }

    /// The first row from `from` on that is not below `target`, or the block's length.
    #[inline]
    pub fn lower_bound(self, from: usize, target: &[u8]) -> usize {
        let prefix = self.prefix();
        let Some(rest) = target.strip_prefix(prefix) else {
            return if target < prefix { from } else { self.len() };
        };
        let below = |at: usize| compare(self.suffix(at), rest).is_lt();
        let (mut low, mut step) = (self.skip_by_heads(from, head(rest)), 1);
        while low + step <= self.len() && below(low + step - 1) {
            low += step;
            step *= 2;
        }
        let mut high = self.len().min(low + step - 1);
        while low < high {
            let middle = low.midpoint(high);
            if below(middle) { low = middle + 1 } else { high = middle }
        }
        low
    }

    /// The row that starts with `start`, from there on.
    pub fn find(self, start: &[u8]) -> Option<std::borrow::Cow<'a, [u8]>> {
        let at = Some(self.lower_bound(0, start)).filter(|at| *at < self.len())?;
        match start.strip_prefix(self.prefix()) {
            Some(rest) => self.suffix(at).strip_prefix(rest).map(Into::into),
            None => Some([self.prefix().strip_prefix(start)?, self.suffix(at)].concat().into()),
        }
    }
}

impl<'a> Block<'a> {
    /// The block with `row` added or removed, if that takes no more than moving bytes along. It may
    /// grow to two pages, so that a full block is not packed again at every change. It comes as
    /// everything up to the suffixes, and then those in three parts.
    pub fn spliced(self, row: &'a [u8], change: Change) -> Option<(Vec<u8>, [&'a [u8]; 3])> {
        let Layout { count, width, prefix_end, suffixes } = self.layout;
        let (suffix, at) = (row.strip_prefix(self.prefix())?, self.lower_bound(0, row));
        let is_there = at < count && self.suffix(at) == suffix;
        let (added, removed) = match change {
            Change::Add if !is_there && count > 0 => (suffix, 0),
            Change::Remove if is_there && count > 1 => (&[][..], suffix.len()),
            _ => return None,
        };
        if width.is_some_and(|width| width != suffix.len())
            || self.bytes.len() + added.len() > 2 * TARGET_BYTES
        {
            return None;
        }
        let new_count = if change == Change::Add { count + 1 } else { count - 1 };
        let mut out = Vec::with_capacity(suffixes + 2);
        out.extend((new_count as u16).to_le_bytes());
        out.extend_from_slice(&self.bytes[2..prefix_end]);
        let start = self.start_of(at);
        if width.is_none() {
            let (before, after) = self.bytes[prefix_end..suffixes].split_at(2 * at);
            out.extend_from_slice(before);
            if change == Change::Add {
                out.extend(((start + added.len()) as u16).to_le_bytes());
            }
            let later = after.as_chunks().0.iter().skip(usize::from(change == Change::Remove));
            let shift = (added.len() as u16).wrapping_sub(removed as u16);
            out.extend(
                later.flat_map(|end| u16::from_le_bytes(*end).wrapping_add(shift).to_le_bytes()),
            );
        }
        let (before, rest) = self.bytes[suffixes..].split_at_checked(start)?;
        Some((out, [before, added, rest.get(removed..)?]))
    }
}

/// A stretch of rows that differ only in their last eight bytes or fewer, as those bytes' numbers.
pub struct Tails<'a> {
    /// From eight bytes before the end of the first row. A block's header makes room for that.
    bytes: &'a [u8],
    len: usize,
    width: usize,
    /// The bits that are read from each row, and the others, which all have in common.
    mask: u64,
    shared: u64,
}

/// The number that the last eight bytes or fewer make.
pub fn tail(bytes: &[u8]) -> u64 {
    bytes[bytes.len().saturating_sub(8)..].iter().fold(0, |tail, byte| tail << 8 | u64::from(*byte))
}

impl<'a> Block<'a> {
    /// The rows from `at` that are below `end`. `ending` is how row `at` ends: all of them must
    /// have whatever comes before it, and it is no part of their numbers.
    pub fn tails(self, at: usize, ending: &[u8], end: &[u8]) -> Option<Tails<'a>> {
        let width = self.layout.width.filter(|width| (1..=8).contains(width))?;
        let mask = u64::MAX.checked_shr(64 - 8 * width.min(ending.len()) as u32)?;
        Some(Tails {
            bytes: self.bytes.get(self.layout.suffixes + (at + 1) * width - 8..)?,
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
        let bytes = self.bytes.get(at * self.width..).and_then(<[u8]>::first_chunk);
        self.shared | bytes.map_or(0, |bytes| u64::from_be_bytes(*bytes)) & self.mask
    }

    /// The first row from `from` on that is not below `target`.
    #[inline]
    pub fn seek(&self, mut from: usize, target: u64) -> Option<usize> {
        // Counting a few rows at once has no branch to mispredict.
        for stride in [32, 4] {
            while from + stride <= self.len && self.get(from + stride - 1) < target {
                from += stride;
            }
        }
        let below = |at: usize| usize::from((at < self.len) & (self.get(at) < target));
        Some(from + below(from) + below(from + 1) + below(from + 2)).filter(|at| *at < self.len)
    }
}

#[inline]
pub fn common_prefix(a: &[u8], b: &[u8]) -> usize {
    a.iter().zip(b).take_while(|(x, y)| x == y).count()
}

/// Packs rows, given in order, into blocks.
#[derive(Default)]
pub struct Packer {
    prefix: Vec<u8>,
    suffixes: Vec<u8>,
    ends: Vec<u16>,
    /// The length of every row so far, if they agree.
    row_len: Option<usize>,
    packed: Vec<u8>,
}

impl Packer {
    pub fn is_empty(&self) -> bool {
        self.ends.is_empty()
    }

    /// Adds the row if it fits. An empty packer takes a row of any size.
    #[inline]
    pub fn try_push(&mut self, row: &[u8]) -> bool {
        if self.is_empty() {
            row.clone_into(&mut self.prefix);
            self.row_len = Some(row.len());
        } else {
            let shared = if row.starts_with(&self.prefix) {
                self.prefix.len()
            } else {
                common_prefix(&self.prefix, row)
            };
            let row_len = self.row_len.filter(|len| *len == row.len());
            let (count, lost) = (self.ends.len(), self.prefix.len() - shared);
            let table = if row_len.is_some() { 0 } else { 2 * (count + 1) };
            let overhead = HEADER + table + 2 * row.len().min(USUAL_BOUND_BYTES);
            if overhead + self.suffixes.len() + count * lost + row.len() > TARGET_BYTES
                || count == TARGET_BYTES
            {
                return false;
            }
            if lost > 0 {
                self.shorten_prefix(shared);
            }
            self.row_len = row_len;
            self.suffixes.extend_from_slice(&row[shared..]);
        }
        self.ends.push(self.suffixes.len() as u16);
        true
    }

    fn shorten_prefix(&mut self, len: usize) {
        let Self { prefix, suffixes, ends, packed: longer, .. } = self;
        longer.clear();
        let mut start = 0;
        for end in ends {
            longer.extend_from_slice(&prefix[len..]);
            longer.extend_from_slice(&suffixes[start..usize::from(*end)]);
            (start, *end) = (usize::from(*end), longer.len() as u16);
        }
        std::mem::swap(suffixes, longer);
        prefix.truncate(len);
    }

    /// The block of the rows so far, of which there must be one or more. Leaves the packer empty.
    pub fn pack(&mut self) -> &[u8] {
        let Self { prefix, suffixes, ends, row_len, packed } = self;
        packed.clear();
        packed.extend((ends.len() as u16).to_le_bytes());
        packed.extend(row_len.map_or(VARIABLE, |len| (len - prefix.len()) as u16).to_le_bytes());
        packed.extend((prefix.len() as u32).to_le_bytes());
        packed.append(prefix);
        if row_len.is_none() {
            packed.extend(ends.iter().flat_map(|end| end.to_le_bytes()));
        }
        packed.append(suffixes);
        ends.clear();
        packed
    }
}
