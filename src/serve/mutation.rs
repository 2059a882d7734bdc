//! One mutation: reading it, and applying it.

use super::paths::Mask;
use super::places::Places;
use super::status::{Result, invalid, require};
use super::transform::Transform;
use crate::model::{Entity, Field, Properties, Stamp, Value};
use crate::store::{Precondition, StoreError, Writer};
use crate::wire::pb::mutation::{Base, OnConflict, Operation};
use crate::wire::{self, pb};

const MOST_TRANSFORMS: usize = 500;
pub const PROJECTED: i32 = 18;
const LONG_TEXT: i32 = 15;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verb {
    Insert,
    Update,
    Upsert,
    Delete,
}

pub struct Mutation {
    pub verb: Verb,
    /// A delete's has no properties.
    pub entity: Entity,
    mask: Option<Mask>,
    transforms: Vec<Transform>,
    base: Option<Precondition>,
    conflict_fails: bool,
}

impl Mutation {
    pub fn read(mutation: pb::Mutation, places: &Places) -> Result<Self> {
        let conflict_fails = mutation.conflict_resolution_strategy() == OnConflict::Fail;
        let (verb, entity) =
            match mutation.operation.ok_or_else(|| invalid("a mutation needs an operation"))? {
                Operation::Insert(entity) => (Verb::Insert, entity),
                Operation::Update(entity) => (Verb::Update, entity),
                Operation::Upsert(entity) => (Verb::Upsert, entity),
                Operation::Delete(key) => {
                    (Verb::Delete, pb::Entity { key: Some(key), ..Default::default() })
                }
            };
        let entity = places.entity_in(entity)?;
        if matches!(verb, Verb::Update | Verb::Delete) && entity.key.is_incomplete() {
            return Err(invalid(format!(
                "Key path element must not be incomplete: [{}: ]",
                entity.key.kind()
            )));
        }
        check_meanings(&entity.properties)?;
        let transforms = mutation.property_transforms;
        require(transforms.len() <= MOST_TRANSFORMS, "an entity takes at most 500 transforms")?;
        require(transforms.is_empty() || verb != Verb::Delete, "a delete cannot have transforms")?;
        let base = match mutation.base {
            None => None,
            Some(Base::BaseVersion(version)) => {
                Some(Precondition::Version(version.cast_unsigned()))
            }
            Some(Base::UpdateTime(time)) => Some(Precondition::Updated(wire::micros(time)?)),
        };
        let transforms =
            transforms.into_iter().map(|it| Transform::read(it, places)).collect::<Result<_>>()?;
        Ok(Self {
            verb,
            entity,
            mask: Mask::read(mutation.property_mask)?,
            transforms,
            base,
            conflict_fails,
        })
    }

    /// Leaves the entity as it was saved.
    pub fn apply(
        &mut self,
        writer: &mut Writer<'_>,
        places: &Places,
    ) -> Result<pb::MutationResult> {
        let (entity, mut result) = (&mut self.entity, pb::MutationResult::default());
        if entity.key.is_incomplete() {
            writer.allocate_id(&mut entity.key)?;
            result.key = Some(places.key_out(entity.key.clone()));
        }
        if let Some(mask) = &self.mask {
            let old = writer.read(&entity.key)?.map(|(old, _)| old.properties);
            entity.properties = mask.copy(&entity.properties, old.unwrap_or_default());
        }
        for transform in &self.transforms {
            result
                .transform_results
                .push(transform.apply(&mut entity.properties, writer.stamp().updated).into());
        }
        let presence = match self.verb {
            Verb::Insert => Some(Precondition::Absent),
            Verb::Update => Some(Precondition::Present),
            Verb::Upsert | Verb::Delete => None,
        };
        let needs: Vec<_> = presence.into_iter().chain(self.base).collect();
        let applied = match self.verb {
            Verb::Delete => writer.delete(&entity.key, &needs).map(|()| None),
            _ => writer.upsert(entity, &needs).map(Some),
        };
        let stamp = match applied {
            Err(StoreError::Unmet { needed, found, .. })
                if Some(needed) == self.base && !self.conflict_fails =>
            {
                (result.conflict_detected, result.transform_results) = (true, Vec::new());
                found
            }
            applied => applied?,
        };
        let Stamp { version, created, updated } =
            stamp.unwrap_or(Stamp { version: writer.stamp().version, ..Stamp::default() });
        let time = |micros: i64| (micros != 0).then(|| wire::timestamp(micros));
        Ok(pb::MutationResult {
            version: version.cast_signed(),
            create_time: time(created),
            update_time: time(updated),
            ..result
        })
    }
}

fn check_meanings(properties: &Properties) -> Result<()> {
    properties.0.iter().try_for_each(|(name, field)| check_meaning(name, field))
}

fn check_meaning(name: &str, field: &Field) -> Result<()> {
    match (&field.value, field.meaning) {
        (_, PROJECTED) => {
            Err(invalid(format!("{name} comes from a projection, and cannot be saved")))
        }
        (Value::Text(_), LONG_TEXT) if field.indexed => {
            Err(invalid(format!("{name} has the meaning 15, and cannot be indexed")))
        }
        (_, ..0 | 32..) => {
            Err(invalid(format!("{name} has the unknown meaning {}", field.meaning)))
        }
        (Value::List(elements), _) => {
            elements.iter().try_for_each(|element| check_meaning(name, element))
        }
        // Nothing inside an unindexed entity is indexed, whatever it says.
        (Value::Entity(inner), _) if field.indexed => check_meanings(&inner.properties),
        _ => Ok(()),
    }
}
