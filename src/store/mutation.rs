//! Changes to single entities as an application makes them: on a condition, and each after the last.

use std::sync::Arc;

use super::{Result, StoreError, Writer};
use crate::model::{Database, Entity, Id, Key, Stamp};

/// Scattered ids stay below 2^53, where JavaScript's numbers are exact.
const SCATTERED_BITS: u32 = 52;

/// What must be so of an entity for a mutation to go ahead.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Precondition {
    Absent,
    Present,
    Version(u64),
    Updated(i64),
}

impl Precondition {
    fn holds(self, found: Option<Stamp>) -> bool {
        match self {
            Self::Absent => found.is_none(),
            Self::Present => found.is_some(),
            Self::Version(version) => found.map_or(0, |stamp| stamp.version) == version,
            Self::Updated(time) => found.is_some_and(|stamp| stamp.updated == time),
        }
    }
}

impl Writer<'_> {
    /// As this transaction has left it so far.
    pub fn read(&mut self, key: &Key) -> Result<Option<(Entity, Stamp)>> {
        self.catch_up_on(key)?;
        Ok(self.stored(key)?.map(|stored| (stored.entity, stored.stamp)))
    }

    fn catch_up_on(&mut self, key: &Key) -> Result<()> {
        if self.mutated.contains(key) { self.flush() } else { Ok(()) }
    }

    /// An entity that is there already, just as it is, keeps its stamp.
    pub fn upsert(&mut self, entity: &Entity, needs: &[Precondition]) -> Result<Stamp> {
        let entity = self.admit(entity)?;
        self.catch_up_on(&entity.key)?;
        let old = self.stored(&entity.key)?;
        require(&entity.key, needs, old.as_ref().map(|old| old.stamp))?;
        if let Some(old) =
            old.as_ref().filter(|old| old.entity.properties.is_identical(&entity.properties))
        {
            return Ok(old.stamp);
        }
        self.mutated.insert(entity.key.clone());
        self.save(&entity, old.as_ref())
    }

    pub fn delete(&mut self, key: &Key, needs: &[Precondition]) -> Result<()> {
        self.catch_up_on(key)?;
        let old = self.stored(key)?;
        require(key, needs, old.as_ref().map(|old| old.stamp))?;
        self.mutated.insert(key.clone());
        old.map_or(Ok(()), |old| self.remove(&old))
    }

    /// Deletes every entity. The definitions stay.
    pub fn clear(&mut self) -> Result<()> {
        self.flush()?;
        self.catalog.clear(&*self.draft)
    }

    /// Makes this the home, if there is none yet.
    pub fn settle_in(&mut self, database: &Arc<Database>) {
        self.catalog.edit().databases.home.get_or_insert_with(|| database.clone());
    }

    /// Gives the key's last element an id that was never given before and that no entity has. As
    /// in production they are scattered, so an application cannot come to rely on their order.
    pub fn allocate_id(&mut self, key: &mut Key) -> Result<()> {
        loop {
            self.catalog.head.allocated_ids += 1;
            let scattered = self.catalog.head.allocated_ids.reverse_bits() >> (64 - SCATTERED_BITS);
            let Some(last) = key.path.last_mut() else { return Ok(()) };
            last.id = Id::Int((1 << SCATTERED_BITS | scattered).cast_signed());
            if self.read(key)?.is_none() {
                return Ok(());
            }
        }
    }

    /// Keeps [`Self::allocate_id`] from giving this id.
    pub fn reserve_id(&mut self, id: i64) {
        // A turn so far off is never reached, and going there would use up the ids.
        const TURNS_IN_REACH: u64 = 1 << 40;
        let turn = (id.cast_unsigned() << (64 - SCATTERED_BITS)).reverse_bits();
        if id >> SCATTERED_BITS == 1 && turn < TURNS_IN_REACH {
            self.catalog.head.allocated_ids = self.catalog.head.allocated_ids.max(turn);
        }
    }
}

fn require(key: &Key, needs: &[Precondition], found: Option<Stamp>) -> Result<()> {
    match needs.iter().find(|needed| !needed.holds(found)) {
        Some(&needed) => Err(StoreError::Unmet { key: key.clone(), needed, found }),
        None => Ok(()),
    }
}
