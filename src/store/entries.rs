//! The one ordered map that a workspace is kept in, whether in memory or in a file.
//!
//! | Key                          | Value                                     |
//! |------------------------------|-------------------------------------------|
//! | `b`, a set's number, a bound | A block of that set's rows; see `rows`    |
//! | `d`                          | Indexes, recipes and databases, as JSON   |
//! | `h`                          | The last commit's counters                |
//! | `k`, its entities' set       | A kind's names, statistics and sets       |
//! | `n`, a name                  | A note, as JSON                           |

use std::ops::Bound::{self, Excluded, Included};
use std::sync::Arc;

use super::{Result, StoreError};

pub const BLOCKS: u8 = b'b';
pub const DEFINITIONS: u8 = b'd';
pub const HEAD: u8 = b'h';
pub const KINDS: u8 = b'k';
pub const NOTES: u8 = b'n';

pub const OUT_OF_ORDER: StoreError = StoreError::Damaged("its entries are out of order");

/// With room for a checksum.
pub fn joined(parts: &[&[u8]]) -> Vec<u8> {
    let mut value = Vec::with_capacity(parts.iter().map(|part| part.len()).sum::<usize>() + 4);
    parts.iter().for_each(|part| value.extend_from_slice(part));
    value
}

#[derive(Clone, Default)]
pub struct Entry {
    pub key: Arc<[u8]>,
    pub value: Arc<[u8]>,
}

pub trait Entries: Send + Sync {
    fn first(&self, from: Bound<&[u8]>) -> Result<Option<Entry>>;

    /// Of an entry that must be there.
    fn value(&self, key: &[u8]) -> Result<Arc<[u8]>> {
        let found = self.first(Included(key))?.filter(|entry| *entry.key == *key);
        Ok(found.ok_or(StoreError::Damaged("a part of its catalog is missing"))?.value)
    }

    /// `visit` may remove the entry that it is given.
    fn each(&self, prefix: &[u8], visit: &mut dyn FnMut(&Entry) -> Result<()>) -> Result<()> {
        let mut next = self.first(Included(prefix))?;
        while let Some(entry) = next.filter(|entry| entry.key.starts_with(prefix)) {
            visit(&entry)?;
            next = self.first(Excluded(&entry.key))?;
            if next.as_ref().is_some_and(|next| next.key <= entry.key) {
                return Err(OUT_OF_ORDER);
            }
        }
        Ok(())
    }
}

/// The entries of a transaction, which reads what it has written.
pub trait Draft: Entries {
    /// The value is `parts`, one after another.
    fn put(&self, key: &[u8], parts: &[&[u8]]) -> Result<()>;

    /// Keys and values. The keys rise, and no key that is there already is among or between them.
    fn put_neighbours(&self, entries: Vec<(Vec<u8>, Vec<u8>)>) -> Result<()> {
        entries.iter().try_for_each(|(key, value)| self.put(key, &[value]))
    }

    fn remove(&self, key: &[u8]) -> Result<()>;

    /// Whether the catalog has to be among the entries, for another process to find it.
    fn is_durable(&self) -> bool;
}
