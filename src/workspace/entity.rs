//! One entity: what it writes to the indexes, and replacing it.

use super::Workspace;
use crate::derive;
use crate::error::{Cause, Result};
use crate::model::{
    Column, Direction, Entity, Footprint, Index, Key, Progress, Stamp, StandIn, Value, WriteLimits,
    encoding,
};
use crate::store::{Precondition, Snapshot, StoreError};

/// An entity with its derived properties, and all that it puts in the indexes.
pub struct Inspection {
    pub entity: Entity,
    /// This is `None` in a workspace that is not kept, where it would only say when that was opened.
    pub stamp: Option<Stamp>,
    /// The names of its properties that recipes make.
    pub derived: Vec<String>,
    pub footprint: Footprint,
    pub indexes: Vec<IndexRows>,
    /// This is set if the entity is made up.
    pub stand_in: Option<StandIn>,
}

/// An entity's rows in one index. They are the product of the factors, and may be too many to list.
pub struct IndexRows {
    pub index: Index,
    pub factors: Vec<Vec<Value>>,
}

/// An entity that the user is about to change, with the version that they were shown.
#[derive(Clone)]
pub struct SeenEntity {
    pub key: Key,
    pub version: u64,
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
        let snapshot = self.data_of(&key.partition, key.kind(), &Progress::default())?;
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
        let is_kept = self.path().is_some() && snapshot.stand_in().is_none();
        Ok(Inspection {
            derived,
            footprint: Footprint::of(&entity, snapshot.indexes()),
            indexes: index_rows(&snapshot, &entity),
            entity,
            stamp: if is_kept { Some(stamp) } else { None },
            stand_in: snapshot.stand_in().cloned(),
        })
    }

    /// Removes `old` and saves `new`. It is refused if `old` has been changed since it was seen, or
    /// if another entity has the new key.
    pub(crate) fn replace_entity(
        &self,
        old: Option<&SeenEntity>,
        new: Option<&Entity>,
        progress: &Progress,
    ) -> Result<RowChange> {
        let old_key = old.map(|seen| &seen.key);
        let new_key = new.map(|entity| self.snapshot().resolve(&entity.key));
        let keeps_key = old_key == new_key.as_ref();

        let before = self.index_rows_at(old_key)?;
        self.write(WriteLimits::TODAY, progress, |writer| match (old, new) {
            (Some(seen), Some(entity)) if keeps_key => {
                seen.if_unchanged(|as_seen| writer.upsert(entity, as_seen))
            }
            _ => {
                if let Some(seen) = old {
                    seen.if_unchanged(|as_seen| writer.delete(&seen.key, as_seen))?;
                }
                if let Some(entity) = new {
                    writer.upsert(entity, &[Precondition::Absent])?;
                }
                Ok(())
            }
        })?;
        let after = self.index_rows_at(new_key.as_ref())?;

        // Every row ends in its entity's key, so none is kept if that changes.
        let kept = if keeps_key { rows_in_common(&before, &after) } else { 0 };
        Ok(RowChange {
            removed: total_rows(&before).saturating_sub(kept),
            added: total_rows(&after).saturating_sub(kept),
        })
    }

    fn index_rows_at(&self, key: Option<&Key>) -> Result<Vec<IndexRows>> {
        let Some(key) = key else { return Ok(Vec::new()) };
        let snapshot = self.snapshot();
        match with_derived(&snapshot, key)? {
            Some(entity) => Ok(index_rows(&snapshot, &entity)),
            None => Ok(Vec::new()),
        }
    }
}

impl SeenEntity {
    /// Makes a write on the condition that the entity is still as it was seen.
    fn if_unchanged<T>(
        &self,
        write: impl FnOnce(&[Precondition]) -> Result<T, StoreError>,
    ) -> Result<()> {
        match write(&[Precondition::Present, Precondition::Version(self.version)]) {
            Ok(_) => Ok(()),
            Err(StoreError::Unmet { .. }) => {
                Err(Cause::ChangedMeanwhile(self.key.to_string()).into())
            }
            Err(error) => Err(error.into()),
        }
    }
}

fn total_rows(indexes: &[IndexRows]) -> u64 {
    indexes.iter().map(IndexRows::count).sum()
}

fn rows_in_common(before: &[IndexRows], after: &[IndexRows]) -> u64 {
    let mut common = 0;
    for old in before {
        common += after.iter().map(|new| old.shared_with(new)).sum::<u64>();
    }
    common
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::error::ErrorKind;
    use crate::query::{Defaults, parse_key};

    #[test]
    fn an_edit_or_a_delete_never_undoes_what_was_saved_meanwhile() {
        let workspace = Workspace::samples().unwrap();
        let progress = Progress::default();
        let key = parse_key("Book/1", &Defaults::default()).unwrap();
        let (book, stamp) = workspace.snapshot().stamped(&key).unwrap().unwrap();
        let seen = SeenEntity { key: key.clone(), version: stamp.version };

        let mut theirs = book.clone();
        theirs.properties.set("title", Value::text("Saved by the application"));
        workspace.replace_entity(Some(&seen), Some(&theirs), &progress).unwrap();

        for ours in [Some(&book), None] {
            let refusal = workspace.replace_entity(Some(&seen), ours, &progress).err().unwrap();
            assert_eq!(refusal.kind(), ErrorKind::Conflict);
            assert_eq!(workspace.snapshot().entity(&key).unwrap().as_ref(), Some(&theirs));
        }
    }
}
