//! Packing sorted rows into blocks. See `block` for their format.
//!
//! The first row is all prefix. Each later row that differs sooner shortens the prefix, and the
//! bytes that it loses move to the front of every suffix so far.

use super::block::{HEADER_BYTES, TARGET_BYTES, VARIABLE_WIDTH, common_prefix};

/// A bound is the start of a row, and seldom longer than this.
const USUAL_BOUND_BYTES: usize = 100;

#[derive(Default)]
pub struct Packer {
    prefix: Vec<u8>,
    suffixes: Vec<u8>,
    /// Where each row ends in `suffixes`.
    ends: Vec<u16>,
    /// The length of every row so far, if they agree.
    row_len: Option<usize>,
    /// Room for the finished block, which also serves while the prefix is shortened.
    buffer: Vec<u8>,
}

impl Packer {
    pub fn is_empty(&self) -> bool {
        self.ends.is_empty()
    }

    /// Adds the row if it fits, and says whether it did. An empty packer takes a row of any size.
    #[inline]
    pub fn try_push(&mut self, row: &[u8]) -> bool {
        if self.is_empty() {
            row.clone_into(&mut self.prefix);
            self.row_len = Some(row.len());
            self.ends.push(0);
            return true;
        }

        // Most rows keep the whole prefix, which is quicker to see than where they differ.
        let shared = if row.starts_with(&self.prefix) {
            self.prefix.len()
        } else {
            common_prefix(&self.prefix, row)
        };
        if !self.has_room_for(row, shared) {
            return false;
        }

        if shared < self.prefix.len() {
            self.shorten_prefix(shared);
        }
        if self.row_len != Some(row.len()) {
            self.row_len = None;
        }
        self.suffixes.extend_from_slice(&row[shared..]);
        self.ends.push(self.suffixes.len() as u16);
        true
    }

    /// `shared` is how much of the prefix the row has.
    #[inline]
    fn has_room_for(&self, row: &[u8], shared: usize) -> bool {
        let count = self.ends.len();
        // Rows of one length need no table of ends. Otherwise each end takes two bytes.
        let ends_bytes = if self.row_len == Some(row.len()) { 0 } else { 2 * (count + 1) };
        // The block shares its page with its low and its bound, which are not known yet.
        let bounds_bytes = 2 * row.len().min(USUAL_BOUND_BYTES);
        let earlier_suffixes_bytes = self.suffixes.len() + count * (self.prefix.len() - shared);
        // The whole row stands for the prefix and its own suffix together.
        let total = HEADER_BYTES + ends_bytes + bounds_bytes + earlier_suffixes_bytes + row.len();
        // Equal rows take no room at all, so their number needs a limit of its own.
        total <= TARGET_BYTES && count < TARGET_BYTES
    }

    fn shorten_prefix(&mut self, len: usize) {
        self.buffer.clear();
        let mut start = 0;
        for end in &mut self.ends {
            let old_end = usize::from(*end);
            self.buffer.extend_from_slice(&self.prefix[len..]);
            self.buffer.extend_from_slice(&self.suffixes[start..old_end]);
            *end = self.buffer.len() as u16;
            start = old_end;
        }
        std::mem::swap(&mut self.suffixes, &mut self.buffer);
        self.prefix.truncate(len);
    }

    /// The block of the rows so far, of which there must be one or more. Leaves the packer empty.
    pub fn pack(&mut self) -> &[u8] {
        let width = match self.row_len {
            Some(row_len) => (row_len - self.prefix.len()) as u16,
            None => VARIABLE_WIDTH,
        };
        let block = &mut self.buffer;
        block.clear();
        block.extend((self.ends.len() as u16).to_le_bytes());
        block.extend(width.to_le_bytes());
        block.extend((self.prefix.len() as u32).to_le_bytes());
        block.append(&mut self.prefix);
        if self.row_len.is_none() {
            block.extend(self.ends.iter().flat_map(|end| end.to_le_bytes()));
        }
        block.append(&mut self.suffixes);
        self.ends.clear();
        block
    }
}
