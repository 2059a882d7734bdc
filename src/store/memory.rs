//! Entries in memory. Versions share what they have in common, so a snapshot costs nothing to take.

use std::io::Write;
use std::ops::Bound::{self, Unbounded};
use std::sync::Arc;

use parking_lot::RwLock;
use rpds::RedBlackTreeMapSync;

use super::Result;
use super::entries::{Entries, EntriesMut, SharedEntry};

type EntryMap = RedBlackTreeMapSync<Arc<[u8]>, Arc<[u8]>>;

#[derive(Default)]
pub struct InMemory(RwLock<EntryMap>);

impl InMemory {
    /// Makes a copy that can be changed without changing this one.
    pub fn fork(&self) -> Self {
        Self(RwLock::new(self.0.read().clone()))
    }
}

impl Entries for InMemory {
    fn first(&self, from: Bound<&[u8]>) -> Result<Option<SharedEntry>> {
        let map = self.0.read();
        let found = map.range::<[u8], _>((from, Unbounded)).next();
        Ok(found.map(|(key, value)| SharedEntry { key: key.clone(), value: value.clone() }))
    }
}

impl EntriesMut for InMemory {
    fn put(&self, key: &[u8], parts: &[&[u8]]) -> Result<()> {
        // The value is filled in place, since going by way of a `Vec` would copy every block twice.
        let len = parts.iter().map(|part| part.len()).sum();
        let mut value: Arc<[u8]> = std::iter::repeat_n(0, len).collect();
        let mut unfilled = Arc::make_mut(&mut value);
        for part in parts {
            unfilled.write_all(part)?;
        }
        self.0.write().insert_mut(key.into(), value);
        Ok(())
    }

    fn remove(&self, key: &[u8]) -> Result<()> {
        self.0.write().remove_mut(key);
        Ok(())
    }

    fn is_durable(&self) -> bool {
        false
    }
}
