//! The one ordered map that a workspace is kept in, whether in memory or in a file.
//!
//! | Key                               | Value                                                |
//! |-----------------------------------|------------------------------------------------------|
//! | `b`, a set's id, a bound          | A block of that set's rows; see `rows`               |
//! | `d`                               | Indexes, recipes and databases, as JSON              |
//! | `h`                               | The last commit's counters                           |
//! | `k`, the id of a kind's entities  | A kind as format 2 kept it; see `format_2`           |
//! | `m`, the id of a kind's entities  | A kind's names, statistics and sets                  |
//! | The same, then a property's name  | One property of a kind with many; see `kind_entries` |
//! | `n`, a name                       | A note, as JSON                                      |

use std::ops::Bound::{self, Excluded, Included};
use std::sync::Arc;

use super::{Result, StoreError};

pub const BLOCKS: u8 = b'b';
pub const DEFINITIONS: u8 = b'd';
pub const HEAD: u8 = b'h';
pub const FORMAT_2_KINDS: u8 = b'k';
pub const KINDS: u8 = b'm';
pub const NOTES: u8 = b'n';

/// How many entries to give [`EntriesMut::put_neighbours`] at once. An entity alone in its block
/// may be a megabyte, so this also bounds the memory.
pub const NEIGHBOURS_AT_ONCE: usize = 48;
pub const CHECKSUM_BYTES: usize = 4;

pub const OUT_OF_ORDER: StoreError = StoreError::Damaged("its entries are out of order");

/// Joins the parts of a value, leaving room for the checksum that a file adds.
pub fn join_value(parts: &[&[u8]]) -> Vec<u8> {
    let len: usize = parts.iter().map(|part| part.len()).sum();
    let mut value = Vec::with_capacity(len + CHECKSUM_BYTES);
    for part in parts {
        value.extend_from_slice(part);
    }
    value
}

/// An entry that has been read. Clones share its bytes.
#[derive(Clone, Default)]
pub struct SharedEntry {
    pub key: Arc<[u8]>,
    pub value: Arc<[u8]>,
}

/// An entry that is about to be written.
pub struct NewEntry {
    pub key: Vec<u8>,
    pub value: Vec<u8>,
}

pub trait Entries: Send + Sync {
    /// The first entry whose key is within the bound.
    fn first(&self, from: Bound<&[u8]>) -> Result<Option<SharedEntry>>;

    /// The value of an entry that must be there.
    fn value(&self, key: &[u8]) -> Result<Arc<[u8]>> {
        match self.first(Included(key))? {
            Some(entry) if *entry.key == *key => Ok(entry.value),
            _ => Err(StoreError::Damaged("a part of its catalog is missing")),
        }
    }

    /// Visits the entries whose keys start with `prefix`, in order. `visit` may remove the entry
    /// that it is given.
    fn each(&self, prefix: &[u8], visit: &mut dyn FnMut(&SharedEntry) -> Result<()>) -> Result<()> {
        let mut next = self.first(Included(prefix))?;
        while let Some(entry) = next
            && entry.key.starts_with(prefix)
        {
            visit(&entry)?;
            next = self.first(Excluded(&entry.key))?;
            // A damaged page could otherwise lead this loop round in a circle.
            if next.as_ref().is_some_and(|next| next.key <= entry.key) {
                return Err(OUT_OF_ORDER);
            }
        }
        Ok(())
    }
}

/// The entries of a transaction, which reads what it has written. Code calls one a draft.
pub trait EntriesMut: Entries {
    /// Writes an entry whose value is `parts`, one after another.
    fn put(&self, key: &[u8], parts: &[&[u8]]) -> Result<()>;

    /// Writes entries whose keys rise, with no existing key among or between them.
    fn put_neighbours(&self, entries: Vec<NewEntry>) -> Result<()> {
        for entry in &entries {
            self.put(&entry.key, &[&entry.value])?;
        }
        Ok(())
    }

    fn remove(&self, key: &[u8]) -> Result<()>;

    /// Removes every entry whose key starts with `prefix`.
    fn remove_all(&self, prefix: &[u8]) -> Result<()> {
        self.each(prefix, &mut |entry| self.remove(&entry.key))
    }

    /// Whether the catalog has to be among the entries, for another process to find it.
    fn is_durable(&self) -> bool;
}
