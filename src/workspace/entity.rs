//! One entity: what it writes to the indexes, and replacing it.

use super::Workspace;
use crate::derive;
use crate::error::{Cause, Result};
use crate::model::{
    Column, Direction, Entity, Footprint, Index, Key, Progress, Stamp, Value, WriteLimits, encoding,
};
use crate::store::{Precondition, Snapshot};

pub struct Inspection {
    pub entity: Entity,
    /// `None` in a workspace that is not kept, where it would only say when that was opened.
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

pub struct RowChange {
    pub removed: u64,
    pub added: u64,
}

impl IndexRows {
    pub fn count(&self) -> u64 {
        self.factors.iter().map(|values| values.len() as u64).fold(1, u64::saturating_mul)
    }

    fn shared_with(&self, other: &Self) -> u64 {
        if self.index != other.index {
            return 0;
        }
        let shared = |(own, other): (&Vec<Value>, &Vec<Value>)| {
            let encoded = |value| encoding::encode(value, Direction::Asc);
            let other: foldhash::HashSet<_> = other.iter().map(encoded).collect();
            own.iter().filter(|value| other.contains(&encoded(value))).count() as u64
        };
        self.factors.iter().zip(&other.factors).map(shared).fold(1, u64::saturating_mul)
    }
}

/// The entity as Datastore would hold it.
pub fn with_derived(snapshot: &Snapshot, key: &Key) -> Result<Option<Entity>> {
    let Some(mut entity) = snapshot.entity(key)? else { return Ok(None) };
    derive::attach(&mut entity, snapshot.recipes());
    Ok(Some(entity))
}

fn index_rows(snapshot: &Snapshot, entity: &Entity) -> Vec<IndexRows> {
    let kind = entity.key.kind();
    let paths = Footprint::indexed_paths(entity).into_iter();
    let built_in = paths.map(|path| Index::new(kind, [Column::asc(path)]));
    let composites = snapshot.indexes().iter().filter(|it| it.kind == kind && !it.is_built_in());
    let rows = |index: Index| IndexRows { factors: index.factors(entity), index };
    built_in.chain(composites.cloned()).map(rows).filter(|rows| rows.count() > 0).collect()
}

impl Workspace {
    pub(crate) fn inspect(&self, key: &Key) -> Result<Inspection> {
        let snapshot = self.snapshot();
        let found = snapshot.stamped(&snapshot.resolve(key))?;
        let (mut entity, stamp) = found.ok_or_else(|| Cause::NoEntity(key.clone()))?;
        derive::attach(&mut entity, snapshot.recipes());
        let recipes =
            snapshot.recipes().iter().filter(|it| it.kind == key.kind() && !it.is_sequence());
        Ok(Inspection {
            derived: recipes.map(|recipe| recipe.name.clone()).collect(),
            footprint: Footprint::of(&entity, snapshot.indexes()),
            indexes: index_rows(&snapshot, &entity),
            entity,
            stamp: self.path().map(|_| stamp),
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
