//! One entity: what it writes to the indexes, and replacing it.

use super::Workspace;
use crate::derive;
use crate::error::{Cause, Result};
use crate::model::{
    Column, Direction, Entity, Footprint, Index, Key, Progress, Stamp, Value, WriteLimits, encoding,
};
use crate::store::{Precondition, Snapshot};

/// An entity with its derived properties, and all that it puts in the indexes.
pub struct Inspection {
    pub entity: Entity,
    /// This is `None` in a workspace that is not kept, where it would only say when that was opened.
    pub stamp: Option<Stamp>,
    /// The names of its properties that recipes make.
    pub derived: Vec<String>,
    pub footprint: Footprint,
    pub indexes: Vec<IndexRows>,
}

/// An entity's rows in one index. They are the product of the factors, and may be too many to list.
pub struct IndexRows {
    pub index: Index,
    pub factors: Vec<Vec<Value>>,
}

/// How many index rows a save has removed and added.
pub struct RowChange {
    pub removed: u64,
    pub added: u64,
}

impl IndexRows {
    pub fn count(&self) -> u64 {
        self.factors.iter().map(|values| values.len() as u64).fold(1, u64::saturating_mul)
    }

    /// How many rows are in both sets. Each is a product, so its factors can be compared singly.
    fn shared_with(&self, other: &Self) -> u64 {
        if self.index != other.index {
            return 0;
        }
        let columns = self.factors.iter().zip(&other.factors);
        columns.map(|(own, other)| values_in_common(own, other)).fold(1, u64::saturating_mul)
    }
}

/// Values are compared as an index holds them.
fn values_in_common(own: &[Value], other: &[Value]) -> u64 {
    let other: foldhash::HashSet<_> =
        other.iter().map(|value| encoding::encode(value, Direction::Asc)).collect();
    let common =
        own.iter().filter(|value| other.contains(&encoding::encode(value, Direction::Asc)));
    common.count() as u64
}

/// The entity as Datastore would hold it.
pub fn with_derived(snapshot: &Snapshot, key: &Key) -> Result<Option<Entity>> {
    let Some(mut entity) = snapshot.entity(key)? else { return Ok(None) };
    derive::attach(&mut entity, snapshot.recipes());
    Ok(Some(entity))
}

/// An entity's rows in every index that has any.
fn index_rows(snapshot: &Snapshot, entity: &Entity) -> Vec<IndexRows> {
    let kind = entity.key.kind();
    let mut indexes = Vec::new();
    for path in Footprint::indexed_paths(entity) {
        indexes.push(Index::new(kind, [Column::asc(path)]));
    }
    for index in snapshot.indexes() {
        if index.kind == kind && !index.is_built_in() {
            indexes.push(index.clone());
        }
    }

    let all = indexes.into_iter().map(|index| IndexRows { factors: index.factors(entity), index });
    all.filter(|rows| rows.count() > 0).collect()
}

impl Workspace {
    pub(crate) fn inspect(&self, key: &Key) -> Result<Inspection> {
        let snapshot = self.snapshot();
        let Some((mut entity, stamp)) = snapshot.stamped(&snapshot.resolve(key))? else {
            return Err(Cause::NoEntity(key.clone()).into());
        };
        derive::attach(&mut entity, snapshot.recipes());

        let mut derived = Vec::new();
        for recipe in snapshot.recipes() {
            // A sequence id is stored with the entity, as any other property is.
            if recipe.kind == key.kind() && !recipe.is_sequence() {
                derived.push(recipe.name.clone());
            }
        }
        Ok(Inspection {
            derived,
            footprint: Footprint::of(&entity, snapshot.indexes()),
            indexes: index_rows(&snapshot, &entity),
            entity,
            stamp: if self.path().is_some() { Some(stamp) } else { None },
        })
    }

    /// Removes the entity at `old` and saves `new`.
    pub(crate) fn replace_entity(
        &self,
        old: Option<&Key>,
        new: Option<&Entity>,
        progress: &Progress,
    ) -> Result<RowChange> {
        let snapshot = self.snapshot();
        let new_key = new.map(|entity| snapshot.resolve(&entity.key));
        let new_key = new_key.as_ref();
        let keeps_key = old == new_key;
        let before = self.index_rows_at(old)?;
        self.write(WriteLimits::TODAY, progress, |writer| {
            if let Some(key) = old.filter(|_| !keeps_key) {
                writer.delete(key, &[])?;
            }
            if let Some(entity) = new {
                writer.upsert(entity, if keeps_key { &[] } else { &[Precondition::Absent] })?;
            }
            Ok(())
        })?;
        let after = self.index_rows_at(new_key)?;
        let mut kept = 0;
        if keeps_key {
            kept = before.iter().flat_map(|old| after.iter().map(|new| old.shared_with(new))).sum();
        }
        let others = |rows: &[IndexRows]| {
            rows.iter().map(IndexRows::count).sum::<u64>().saturating_sub(kept)
        };
        Ok(RowChange { removed: others(&before), added: others(&after) })
    }

    fn index_rows_at(&self, key: Option<&Key>) -> Result<Vec<IndexRows>> {
        let (Some(key), snapshot) = (key, self.snapshot()) else { return Ok(Vec::new()) };
        let entity = with_derived(&snapshot, key)?;
        Ok(entity.map(|entity| index_rows(&snapshot, &entity)).unwrap_or_default())
    }
}
