//! Keys, values and entities, to the wire and from it.
//!
//! Only what the model cannot hold is refused here. `Entity::check` says whether it could be saved.
//! The wire has an entity's properties as a map, so they come from it in the order of their names.

use prost_types::Timestamp;

use super::pb::path_element::IdType;
use super::pb::value::Typed;
use super::{Malformed, Result, malformed, pb};
use crate::model::{
    Embedded, Entity, Field, Id, Invalid, Key, Partition, PathElement, Properties, Value, time,
};

const MICROS_PER_SECOND: i64 = 1_000_000;
const NANOS_PER_MICRO: i32 = 1000;

pub fn timestamp(micros: i64) -> Timestamp {
    Timestamp {
        seconds: micros.div_euclid(MICROS_PER_SECOND),
        nanos: micros.rem_euclid(MICROS_PER_SECOND) as i32 * NANOS_PER_MICRO,
    }
}

/// Gives the microseconds since 1970. Finer precision is floored, as Datastore does.
pub fn micros(Timestamp { seconds, nanos }: Timestamp) -> Result<i64> {
    let fraction = i64::from(nanos / NANOS_PER_MICRO);
    let micros = seconds.saturating_mul(MICROS_PER_SECOND).saturating_add(fraction);
    let is_valid = (0..1_000_000_000).contains(&nanos) && time::RANGE.contains(&micros);
    if is_valid { Ok(micros) } else { Err(malformed(Invalid::Time)) }
}

impl From<&pb::PartitionId> for Partition {
    fn from(id: &pb::PartitionId) -> Self {
        Self::new(&id.project_id, &id.database_id, &id.namespace_id)
    }
}

impl From<&Partition> for pb::PartitionId {
    fn from(partition: &Partition) -> Self {
        let [project_id, database_id, namespace_id] = partition.names().map(str::to_owned);
        Self { project_id, database_id, namespace_id }
    }
}

impl From<pb::PathElement> for PathElement {
    fn from(element: pb::PathElement) -> Self {
        let id = match element.id_type {
            None => Id::Incomplete,
            Some(IdType::Id(id)) => Id::Int(id),
            Some(IdType::Name(name)) => Id::Name(name),
        };
        Self { kind: element.kind.into(), id }
    }
}

impl From<PathElement> for pb::PathElement {
    fn from(element: PathElement) -> Self {
        let id_type = match element.id {
            Id::Incomplete => None,
            Id::Int(id) => Some(IdType::Id(id)),
            Id::Name(name) => Some(IdType::Name(name)),
        };
        Self { kind: element.kind.to_string(), id_type }
    }
}

impl From<pb::Key> for Key {
    fn from(key: pb::Key) -> Self {
        let partition = key.partition_id.as_ref().map(Partition::from).unwrap_or_default();
        Self { partition, path: key.path.into_iter().map(PathElement::from).collect() }
    }
}

impl From<Key> for pb::Key {
    fn from(key: Key) -> Self {
        let partition_id =
            if key.partition.is_default() { None } else { Some((&key.partition).into()) };
        Self { partition_id, path: key.path.into_iter().map(pb::PathElement::from).collect() }
    }
}

impl TryFrom<pb::Value> for Field {
    type Error = Malformed;

    fn try_from(pb::Value { typed, meaning, exclude_from_indexes }: pb::Value) -> Result<Self> {
        let Some(typed) = typed else {
            return Err(malformed("a value needs a type, such as stringValue"));
        };
        let value = match typed {
            Typed::NullValue(_) => Value::Null,
            Typed::BooleanValue(truth) => Value::Bool(truth),
            Typed::IntegerValue(n) => Value::Int(n),
            Typed::DoubleValue(x) => Value::Double(x),
            Typed::TimestampValue(at) => Value::Timestamp(micros(at)?),
            Typed::StringValue(text) => Value::Text(text),
            Typed::BlobValue(bytes) => Value::Blob(bytes),
            Typed::GeoPointValue(point) => Value::Point(point.latitude, point.longitude),
            Typed::KeyValue(key) => Value::Key(key.into()),
            Typed::EntityValue(entity) => Value::Entity(Box::new(entity.try_into()?)),
            Typed::ArrayValue(_) if exclude_from_indexes => {
                return Err(malformed("Exclude from indexes cannot be set on a list value"));
            }
            Typed::ArrayValue(list) => {
                Value::List(list.values.into_iter().map(Self::try_from).collect::<Result<_>>()?)
            }
        };
        Ok(Self { value, indexed: !exclude_from_indexes, meaning })
    }
}

impl From<Field> for pb::Value {
    fn from(Field { value, indexed, meaning }: Field) -> Self {
        let typed = match value {
            Value::Null => Typed::NullValue(0),
            Value::Bool(truth) => Typed::BooleanValue(truth),
            Value::Int(n) => Typed::IntegerValue(n),
            Value::Double(x) => Typed::DoubleValue(x),
            Value::Timestamp(at) => Typed::TimestampValue(timestamp(at)),
            Value::Text(text) => Typed::StringValue(text),
            Value::Blob(bytes) => Typed::BlobValue(bytes),
            Value::Point(latitude, longitude) => {
                Typed::GeoPointValue(pb::Point { latitude, longitude })
            }
            Value::Key(key) => Typed::KeyValue(key.into()),
            Value::Entity(inner) => Typed::EntityValue((*inner).into()),
            Value::List(elements) => Typed::ArrayValue(pb::ArrayValue {
                values: elements.into_iter().map(Self::from).collect(),
            }),
        };
        Self { typed: Some(typed), meaning, exclude_from_indexes: !indexed }
    }
}

impl From<Value> for pb::Value {
    fn from(value: Value) -> Self {
        Field::from(value).into()
    }
}

impl TryFrom<pb::Entity> for Embedded {
    type Error = Malformed;

    fn try_from(entity: pb::Entity) -> Result<Self> {
        let mut properties = Vec::with_capacity(entity.properties.len());
        for (name, value) in entity.properties {
            let field =
                Field::try_from(value).map_err(|why| malformed(format!("{name}: {why}")))?;
            properties.push((name.into(), field));
        }
        Ok(Self { key: entity.key.map(Key::from), properties: Properties(properties) })
    }
}

impl From<Embedded> for pb::Entity {
    fn from(Embedded { key, properties }: Embedded) -> Self {
        let properties =
            properties.0.into_iter().map(|(name, field)| (name.to_string(), field.into()));
        Self { key: key.map(pb::Key::from), properties: properties.collect() }
    }
}

impl TryFrom<pb::Entity> for Entity {
    type Error = Malformed;

    fn try_from(entity: pb::Entity) -> Result<Self> {
        let Embedded { key, properties } = entity.try_into()?;
        let key = key.ok_or_else(|| malformed("an entity needs a key"))?;
        Ok(Self { key, properties })
    }
}

impl From<Entity> for pb::Entity {
    fn from(Entity { key, properties }: Entity) -> Self {
        Embedded { key: Some(key), properties }.into()
    }
}
