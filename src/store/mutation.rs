//! Changes to single entities as an application makes them: on a condition, and each after the last.
//!
//! A writer reads entities as of its last flush, so it flushes before it touches a key again.

use std::sync::Arc;

use super::writer::StoredEntity;
use super::{Result, StoreError, Writer};
use crate::model::{Database, Entity, Id, Key, Stamp};

/// Scattered ids are from 2^52 up to 2^53, where JavaScript's numbers are still exact.
const SCATTERED_BITS: u32 = 52;
/// No workspace allocates this many ids, so skipping to a later turn would only use them up.
const TURNS_IN_REACH: u64 = 1 << 40;

/// Which id is given at each turn of the workspace's one counter.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum IdPolicy {
    /// As in production, so that an application cannot come to rely on their order.
    #[default]
    Scattered,
    /// 1, 2, 3 and so on.
    Sequential,
}

impl IdPolicy {
    fn id_at(self, turn: u64) -> i64 {
        match self {
            Self::Scattered => scattered_id(turn),
            Self::Sequential => turn.cast_signed(),
        }
    }

    /// Gives `None` for an id that this policy never gives.
    fn turn_of(self, id: i64) -> Option<u64> {
        match self {
            Self::Scattered => turn_of(id),
            Self::Sequential => id.try_into().ok(),
        }
    }
}

/// What must be so of an entity for a mutation to go ahead.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Precondition {
    Absent,
    Present,
    /// It has this version. An entity that does not exist has version 0.
    Version(u64),
    /// It was last updated at this time.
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

/// The id that is allocated at a turn. It has the turn's bits in reverse, so turns 1, 2 and 3 fall
/// a half, a quarter and three quarters of the way through the range.
fn scattered_id(turn: u64) -> i64 {
    let offset = turn.reverse_bits() >> (64 - SCATTERED_BITS);
    ((1 << SCATTERED_BITS) | offset).cast_signed()
}

/// The inverse of [`scattered_id`]. Gives `None` for an id outside the range.
fn turn_of(id: i64) -> Option<u64> {
    // An id in the range has bit 52 set, and no higher bit.
    if id >> SCATTERED_BITS != 1 {
        return None;
    }
    Some((id.cast_unsigned() << (64 - SCATTERED_BITS)).reverse_bits())
}

impl Writer<'_> {
    /// Reads an entity as this transaction has left it so far.
    pub fn read(&mut self, key: &Key) -> Result<Option<(Entity, Stamp)>> {
        let current = self.current(key, &[])?;
        Ok(current.map(|stored| (stored.entity, stored.stamp)))
    }

    /// Reads an entity as this transaction has left it, and fails unless it is as `needs` says.
    fn current(&mut self, key: &Key, needs: &[Precondition]) -> Result<Option<StoredEntity>> {
        // Reads see only what has been flushed, which would miss this key's last change.
        if self.mutated.contains(key) {
            self.flush()?;
        }
        let stored = self.stored(key)?;
        let found = stored.as_ref().map(|stored| stored.stamp);
        for &needed in needs {
            if !needed.holds(found) {
                return Err(StoreError::Unmet { key: key.clone(), needed, found });
            }
        }
        Ok(stored)
    }

    /// Saves an entity. One that is there already, just as it is, keeps its stamp.
    pub fn upsert(&mut self, entity: &Entity, needs: &[Precondition]) -> Result<Stamp> {
        let entity = self.admit(entity)?;
        let old = self.current(&entity.key, needs)?;
        if let Some(old) = &old
            && old.entity.properties.is_identical(&entity.properties)
        {
            return Ok(old.stamp);
        }
        self.mutated.insert(entity.key.clone());
        self.save(&entity, old.as_ref())
    }

    pub fn delete(&mut self, key: &Key, needs: &[Precondition]) -> Result<()> {
        let Some(old) = self.current(key, needs)? else { return Ok(()) };
        self.mutated.insert(key.clone());
        self.remove(&old)
    }

    /// Deletes every entity. The definitions stay.
    pub fn clear(&mut self) -> Result<()> {
        self.flush()?;
        self.catalog.clear(&*self.draft)
    }

    /// Makes this database the home, if there is none yet.
    pub fn settle_in(&mut self, database: &Arc<Database>) {
        if self.databases().home.is_none() {
            self.catalog.definitions_mut().databases.home = Some(database.clone());
        }
    }

    /// Gives the key's last element an id that was never given before and that no entity has.
    pub fn allocate_id(&mut self, key: &mut Key, policy: IdPolicy) -> Result<()> {
        loop {
            let Some(last) = key.path.last_mut() else { return Ok(()) };
            self.catalog.head.allocated_ids += 1;
            last.id = Id::Int(policy.id_at(self.catalog.head.allocated_ids));
            if self.read(key)?.is_none() {
                return Ok(());
            }
        }
    }

    /// Keeps [`Self::allocate_id`] from giving this id, by skipping past its turn.
    pub fn reserve_id(&mut self, id: i64, policy: IdPolicy) {
        if let Some(turn) = policy.turn_of(id)
            && turn < TURNS_IN_REACH
        {
            self.catalog.head.allocated_ids = self.catalog.head.allocated_ids.max(turn);
        }
    }

    /// How many turns of the counter of ids have been used.
    pub fn id_turn(&self) -> u64 {
        self.catalog.head.allocated_ids
    }

    /// Gives the ids after this turn out again. The caller must know that no one still holds them.
    pub fn rewind_ids(&mut self, turn: u64) {
        self.catalog.head.allocated_ids = turn;
    }
}
