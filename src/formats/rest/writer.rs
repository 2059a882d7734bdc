//! Writing entities as REST JSON, straight from the model and with their properties in order.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::ser::{Serialize, SerializeMap, Serializer};
use serde_json::{Value as Json, json};

use crate::model::{
    Embedded, Entity, Field, Id, Key, Partition, PathElement, Properties, Value, time,
};

/// Serialises a part of the model, with no tree of JSON in between.
pub struct Rest<'a, T: ?Sized>(pub &'a T);

pub fn entity_to_json(entity: &Entity) -> Json {
    json!(Rest(entity))
}

pub fn key_to_json(key: &Key) -> Json {
    json!(Rest(key))
}

pub fn value_to_json(value: &Value) -> Json {
    json!(Rest(&Field::from(value.clone())))
}

/// JSON has no number for the infinities or for NaN, so those are written as strings.
pub fn double_to_json(x: f64) -> Json {
    match x {
        f64::INFINITY => "Infinity".into(),
        f64::NEG_INFINITY => "-Infinity".into(),
        _ if x.is_nan() => "NaN".into(),
        _ => x.into(),
    }
}

impl Serialize for Rest<'_, Entity> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut object = serializer.serialize_map(None)?;
        object.serialize_entry("key", &Rest(&self.0.key))?;
        object.serialize_entry("properties", &Rest(&self.0.properties))?;
        object.end()
    }
}

impl Serialize for Rest<'_, Embedded> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut object = serializer.serialize_map(None)?;
        if let Some(key) = &self.0.key {
            object.serialize_entry("key", &Rest(key))?;
        }
        object.serialize_entry("properties", &Rest(&self.0.properties))?;
        object.end()
    }
}

impl Serialize for Rest<'_, Properties> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Properties(properties) = self.0;
        serializer.collect_map(properties.iter().map(|(name, field)| (name, Rest(field))))
    }
}

impl Serialize for Rest<'_, Key> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Key { partition, path } = self.0;
        let mut object = serializer.serialize_map(None)?;
        if !partition.is_default() {
            object.serialize_entry("partitionId", &Rest(partition))?;
        }
        object.serialize_entry("path", &Rest(&path[..]))?;
        object.end()
    }
}

impl Serialize for Rest<'_, Partition> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let fields = ["projectId", "databaseId", "namespaceId"].into_iter().zip(self.0.names());
        serializer.collect_map(fields.filter(|(_, id)| !id.is_empty()))
    }
}

impl Serialize for Rest<'_, PathElement> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut object = serializer.serialize_map(None)?;
        object.serialize_entry("kind", &self.0.kind)?;
        match &self.0.id {
            Id::Incomplete => {}
            Id::Int(id) => object.serialize_entry("id", itoa::Buffer::new().format(*id))?,
            Id::Name(name) => object.serialize_entry("name", name)?,
        }
        object.end()
    }
}

impl Serialize for Rest<'_, Field> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let field = self.0;
        let mut object = serializer.serialize_map(None)?;
        write_value(&mut object, &field.value)?;
        if field.meaning != 0 {
            object.serialize_entry("meaning", &field.meaning)?;
        }
        if !field.indexed {
            object.serialize_entry("excludeFromIndexes", &true)?;
        }
        object.end()
    }
}

/// Writes the one entry that gives a value's type and its content.
fn write_value<M: SerializeMap>(object: &mut M, value: &Value) -> Result<(), M::Error> {
    match value {
        Value::Null => object.serialize_entry("nullValue", &()),
        Value::Bool(truth) => object.serialize_entry("booleanValue", truth),
        // A string, because many readers of JSON would round a large number.
        Value::Int(n) => object.serialize_entry("integerValue", itoa::Buffer::new().format(*n)),
        Value::Double(x) => object.serialize_entry("doubleValue", &double_to_json(*x)),
        Value::Timestamp(at) => object.serialize_entry("timestampValue", &time::format(*at)),
        Value::Text(text) => object.serialize_entry("stringValue", text),
        Value::Blob(bytes) => object.serialize_entry("blobValue", &STANDARD.encode(bytes)),
        Value::Point(latitude, longitude) => {
            let point = json!({
                "latitude": double_to_json(*latitude),
                "longitude": double_to_json(*longitude),
            });
            object.serialize_entry("geoPointValue", &point)
        }
        Value::Key(key) => object.serialize_entry("keyValue", &Rest(key)),
        Value::Entity(inner) => object.serialize_entry("entityValue", &Rest(&**inner)),
        Value::List(elements) => object.serialize_entry("arrayValue", &ArrayObject(elements)),
    }
}

/// The object around a list's elements. It is empty if the list is.
struct ArrayObject<'a>(&'a [Field]);

impl Serialize for ArrayObject<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut object = serializer.serialize_map(None)?;
        if !self.0.is_empty() {
            object.serialize_entry("values", &Rest(self.0))?;
        }
        object.end()
    }
}

impl<T> Serialize for Rest<'_, [T]>
where
    for<'a> Rest<'a, T>: Serialize,
{
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.iter().map(Rest))
    }
}
