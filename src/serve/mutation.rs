//! One mutation of a commit: reading it from the request, and applying it.

use std::borrow::Cow;

use super::index_updates;
use super::journal::Journal;
use super::partitions::{PartitionMap, require_complete, require_writable};
use super::paths::Mask;
use super::status::{Result, invalid, require};
use super::transform::Transform;
use super::version::{self, PublicStamp};
use crate::model::{Entity, Field, Index, Properties, Stamp, Value};
use crate::store::{IdPolicy, Precondition, StoreError, Writer};
use crate::traffic::WriteEffect;
use crate::wire::pb::mutation::{Base, OnConflict, Operation};
use crate::wire::{self, pb};

const MOST_TRANSFORMS: usize = 500;
/// Marks a value as read from an index, so that a client cannot save a projection back.
pub const PROJECTED_MEANING: i32 = 18;
const LONG_TEXT_MEANING: i32 = 15;
const KNOWN_MEANINGS: std::ops::Range<i32> = 0..32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verb {
    Insert,
    Update,
    Upsert,
    Delete,
}

pub struct Mutation {
    pub verb: Verb,
    /// For a delete, this has a key and no properties.
    pub entity: Entity,
    mask: Option<Mask>,
    transforms: Vec<Transform>,
    /// The version or the update time that the client expects the entity to have.
    base: Option<Precondition>,
    on_conflict: OnConflict,
}

pub struct AppliedMutation<'m> {
    pub result: pb::MutationResult,
    /// The entity with its id allocated, and its mask and transforms applied.
    pub entity: Cow<'m, Entity>,
    pub index_updates: u64,
    /// `None` if the entity stays as it was.
    pub effect: Option<WriteEffect>,
}

/// What the store did with a mutation.
enum StoreOutcome {
    /// The stamp is the old one if the entity was there already, just as it is.
    Saved(Stamp),
    Deleted,
    /// The entity is not the one that the mutation was based on, and stays as it is.
    Conflict,
}

impl Mutation {
    pub fn read(mutation: pb::Mutation, partitions: &PartitionMap) -> Result<Self> {
        let on_conflict = mutation.conflict_resolution_strategy();
        let (verb, entity) = match mutation.operation {
            None => return Err(invalid("a mutation needs an operation")),
            Some(Operation::Insert(entity)) => (Verb::Insert, entity),
            Some(Operation::Update(entity)) => (Verb::Update, entity),
            Some(Operation::Upsert(entity)) => (Verb::Upsert, entity),
            Some(Operation::Delete(key)) => {
                (Verb::Delete, pb::Entity { key: Some(key), ..Default::default() })
            }
        };
        let entity = partitions.entity_in(entity)?;
        if matches!(verb, Verb::Update | Verb::Delete) {
            require_complete(&entity.key)?;
        }
        require_writable(&entity.key)?;
        check_meanings(&entity.properties)?;

        let mut transforms = Vec::new();
        for transform in mutation.property_transforms {
            transforms.push(Transform::read(transform, partitions)?);
        }
        require(transforms.is_empty() || verb != Verb::Delete, "a delete cannot have transforms")?;
        require(
            transforms.iter().map(Transform::weight).sum::<usize>() <= MOST_TRANSFORMS,
            "an entity takes at most 500 transforms, and each element of a list counts as one",
        )?;

        let base = match mutation.base {
            None => None,
            Some(Base::BaseVersion(base_version)) => Some(version::precondition_of(base_version)),
            Some(Base::UpdateTime(time)) => Some(Precondition::Updated(wire::micros(time)?)),
        };
        require(
            base.is_some() || on_conflict == OnConflict::StrategyUnspecified,
            "a conflict resolution strategy needs a baseVersion or an updateTime",
        )?;
        let mask = Mask::read(mutation.property_mask)?;
        Ok(Self { verb, entity, mask, transforms, base, on_conflict })
    }

    /// Leaves the mutation as it is, so that a commit can be tried again.
    pub fn apply(
        &self,
        writer: &mut Writer<'_>,
        journal: &mut Journal,
        declared: &[Index],
        ids: IdPolicy,
        partitions: &PartitionMap,
    ) -> Result<AppliedMutation<'_>> {
        let commit = writer.stamp();
        let mut result = pb::MutationResult::default();
        let mut entity = Cow::Borrowed(&self.entity);

        let mut old = None;
        if entity.key.is_incomplete() {
            writer.allocate_id(&mut entity.to_mut().key, ids)?;
            result.key = Some(partitions.key_out(entity.key.clone()));
        } else {
            old = writer.read(&entity.key)?;
        }
        let old_entity = old.as_ref().map(|(entity, _)| entity);
        let old_stamp = old.as_ref().map(|(_, stamp)| *stamp);

        if let Some(mask) = &self.mask {
            let kept = old_entity.map(|old| old.properties.clone()).unwrap_or_default();
            entity.to_mut().properties = mask.copy(&self.entity.properties, kept);
        }
        for transform in &self.transforms {
            let value = transform.apply(&mut entity.to_mut().properties, commit.updated);
            result.transform_results.push(value.into());
        }

        let outcome = self.store(&entity, writer)?;
        let (new_stamp, has_changed) = match outcome {
            StoreOutcome::Saved(stamp) => (Some(stamp), stamp.version == commit.version),
            StoreOutcome::Deleted => (None, old.is_some()),
            StoreOutcome::Conflict => {
                result.conflict_detected = true;
                result.transform_results.clear();
                (old_stamp, false)
            }
        };
        let public = match new_stamp {
            Some(stamp) => PublicStamp::of(stamp),
            None => PublicStamp::missing_after(commit.version),
        };
        result.version = public.version;
        result.create_time = public.create_time;
        result.update_time = public.update_time;

        let mut index_updates = 0;
        let mut effect = None;
        if has_changed {
            effect = Some(match (self.verb, &old) {
                (Verb::Delete, _) => WriteEffect::Deleted,
                (_, None) => WriteEffect::Created,
                (_, Some(_)) => WriteEffect::Updated,
            });
            let new_entity = if self.verb == Verb::Delete { None } else { Some(&*entity) };
            index_updates = index_updates::count(old_entity, new_entity, declared);
            journal.record(&entity, old)?;
        }
        Ok(AppliedMutation { result, entity, index_updates, effect })
    }

    fn store(&self, entity: &Entity, writer: &mut Writer<'_>) -> Result<StoreOutcome> {
        let mut preconditions = Vec::new();
        match self.verb {
            Verb::Insert => preconditions.push(Precondition::Absent),
            Verb::Update => preconditions.push(Precondition::Present),
            Verb::Upsert | Verb::Delete => {}
        }
        preconditions.extend(self.base);

        let outcome = match self.verb {
            Verb::Delete => {
                writer.delete(&entity.key, &preconditions).map(|()| StoreOutcome::Deleted)
            }
            _ => writer.upsert(entity, &preconditions).map(StoreOutcome::Saved),
        };
        match outcome {
            // A failed base version is reported in the mutation's result, unless the client asked
            // for an error. Any other failed precondition fails the commit.
            Err(StoreError::Unmet { needed, .. })
                if Some(needed) == self.base && self.on_conflict != OnConflict::Fail =>
            {
                Ok(StoreOutcome::Conflict)
            }
            outcome => Ok(outcome?),
        }
    }
}

/// Refuses a value whose `meaning`, the API's legacy tag for a subtype, does not allow saving it.
fn check_meanings(properties: &Properties) -> Result<()> {
    for (name, field) in &properties.0 {
        check_meaning(name, field)?;
    }
    Ok(())
}

fn check_meaning(name: &str, field: &Field) -> Result<()> {
    let meaning = field.meaning;
    if meaning == PROJECTED_MEANING {
        return Err(invalid(format!("{name} comes from a projection, and cannot be saved")));
    }
    if !KNOWN_MEANINGS.contains(&meaning) {
        return Err(invalid(format!("{name} has the unknown meaning {meaning}")));
    }

    match &field.value {
        Value::Text(_) if meaning == LONG_TEXT_MEANING && field.indexed => {
            Err(invalid(format!("{name} has the meaning 15, and cannot be indexed")))
        }
        Value::List(_) if meaning != 0 => {
            Err(invalid(format!("{name} is a list, and only its elements can have a meaning")))
        }
        Value::List(elements) => {
            elements.iter().try_for_each(|element| check_meaning(name, element))
        }
        // Nothing inside an unindexed entity is indexed, whatever it says.
        Value::Entity(inner) if field.indexed => check_meanings(&inner.properties),
        _ => Ok(()),
    }
}
