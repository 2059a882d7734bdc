//! Entries in memory. Versions share what they have in common, so a snapshot costs nothing to take.

use std::io::Write;
use std::ops::Bound::{self, Unbounded};
use std::sync::{Arc, PoisonError, RwLock};

use super::Result;
use super::entries::{Draft, Entries, Entry};

type Map = rpds::RedBlackTreeMapSync<Arc<[u8]>, Arc<[u8]>>;

#[derive(Default)]
pub struct InMemory(RwLock<Map>);

impl InMemory {
    /// A copy to change.
    pub fn fork(&self) -> Self {
        Self(RwLock::new(self.0.read().unwrap_or_else(PoisonError::into_inner).clone()))
    }
}

impl Entries for InMemory {
    fn first(&self, from: Bound<&[u8]>) -> Result<Option<Entry>> {
        let map = self.0.read().unwrap_or_else(PoisonError::into_inner);
        let found = map.range::<[u8], _>((from, Unbounded)).next();
        Ok(found.map(|(key, value)| Entry { key: key.clone(), value: value.clone() }))
    }
}

impl Draft for InMemory {
    fn put(&self, key: &[u8], parts: &[&[u8]]) -> Result<()> {
        // Filled in place, since going by way of a `Vec` would copy every block twice.
        let mut value: Arc<[u8]> =
            std::iter::repeat_n(0, parts.iter().map(|it| it.len()).sum()).collect();
        let mut rest = Arc::make_mut(&mut value);
        parts.iter().try_for_each(|part| rest.write_all(part))?;
        self.0.write().unwrap_or_else(PoisonError::into_inner).insert_mut(key.into(), value);
        Ok(())
    }

    fn remove(&self, key: &[u8]) -> Result<()> {
        self.0.write().unwrap_or_else(PoisonError::into_inner).remove_mut(key);
        Ok(())
    }

    fn is_durable(&self) -> bool {
        false
    }
}
