//! Entities in the JSON of Datastore's REST API, as files have them: with their properties in order.

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, STANDARD_NO_PAD};
use serde::ser::{Serialize, SerializeMap, Serializer};
use serde_json::{Map, Value as Json, json};

use super::write::plain_json;
use crate::model::{
    Embedded, Entity, Field, Id, Invalid, Key, MAX_NESTING, Partition, PathElement, Properties,
    Value, time,
};

type Result<T> = std::result::Result<T, String>;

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

/// Each body writes the entries of one object.
macro_rules! objects {
    ($($of:ty => |$it:ident, $object:ident| $body:block)*) => {$(
        impl Serialize for Rest<'_, $of> {
            fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
                let ($it, mut $object) = (self.0, serializer.serialize_map(None)?);
                $body
                $object.end()
            }
        }
    )*};
}

objects! {
    Entity => |entity, object| {
        object.serialize_entry("key", &Rest(&entity.key))?;
        object.serialize_entry("properties", &Rest(&entity.properties))?;
    }
    Embedded => |entity, object| {
        entity.key.iter().try_for_each(|key| object.serialize_entry("key", &Rest(key)))?;
        object.serialize_entry("properties", &Rest(&entity.properties))?;
    }
    Properties => |properties, object| {
        for (name, field) in &properties.0 {
            object.serialize_entry(name, &Rest(field))?;
        }
    }
    Key => |key, object| {
        if !key.partition.is_default() {
            object.serialize_entry("partitionId", &Rest(&key.partition))?;
        }
        object.serialize_entry("path", &Rest(&key.path[..]))?;
    }
    Partition => |partition, object| {
        let parts = ["projectId", "databaseId", "namespaceId"].into_iter().zip(partition.names());
        for (name, id) in parts.filter(|(_, id)| !id.is_empty()) {
            object.serialize_entry(name, id)?;
        }
    }
    PathElement => |element, object| {
        object.serialize_entry("kind", &element.kind)?;
        match &element.id {
            Id::Incomplete => {}
            Id::Int(id) => object.serialize_entry("id", itoa::Buffer::new().format(*id))?,
            Id::Name(name) => object.serialize_entry("name", name)?,
        }
    }
    Vec<Field> => |elements, object| {
        if !elements.is_empty() {
            object.serialize_entry("values", &Rest(&elements[..]))?;
        }
    }
    Field => |field, object| {
        match &field.value {
            Value::Null => object.serialize_entry("nullValue", &()),
            Value::Bool(truth) => object.serialize_entry("booleanValue", truth),
            Value::Int(n) => object.serialize_entry("integerValue", itoa::Buffer::new().format(*n)),
            Value::Double(x) => object.serialize_entry("doubleValue", &double_to_json(*x)),
            Value::Timestamp(at) => object.serialize_entry("timestampValue", &time::format(*at)),
            Value::Text(text) => object.serialize_entry("stringValue", text),
            Value::Blob(bytes) => object.serialize_entry("blobValue", &STANDARD.encode(bytes)),
            point @ Value::Point(..) => object.serialize_entry("geoPointValue", &plain_json(point)),
            Value::Key(key) => object.serialize_entry("keyValue", &Rest(key)),
            Value::Entity(inner) => object.serialize_entry("entityValue", &Rest(&**inner)),
            Value::List(elements) => object.serialize_entry("arrayValue", &Rest(elements)),
        }?;
        if field.meaning != 0 {
            object.serialize_entry("meaning", &field.meaning)?;
        }
        if !field.indexed {
            object.serialize_entry("excludeFromIndexes", &true)?;
        }
    }
}

impl<T> Serialize for Rest<'_, [T]>
where
    for<'a> Rest<'a, T>: Serialize,
{
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.iter().map(Rest))
    }
}

pub fn double_to_json(x: f64) -> Json {
    match x {
        f64::INFINITY => "Infinity".into(),
        f64::NEG_INFINITY => "-Infinity".into(),
        _ if x.is_nan() => "NaN".into(),
        _ => x.into(),
    }
}

/// The entities in an entity, an entity result, or a saved `runQuery` or `lookup` response.
/// `None` if the JSON is none of those.
pub fn entities_in(json: &Json) -> Option<Vec<&Json>> {
    let is_entity = |json: &Json| json["key"]["path"].is_array();
    let batch = &json["batch"];
    if is_entity(json) {
        Some(vec![json])
    } else if is_entity(&json["entity"]) {
        Some(vec![&json["entity"]])
    } else if ["entityResults", "moreResults"].iter().any(|field| batch.get(field).is_some())
        || is_entity(&json["found"][0]["entity"])
    {
        Some(
            items(&batch["entityResults"])
                .iter()
                .chain(items(&json["found"]))
                .map(|result| &result["entity"])
                .collect(),
        )
    } else {
        None
    }
}

/// An array's items. Protobuf's JSON leaves an empty array out.
pub fn items(json: &Json) -> &[Json] {
    json.as_array().map_or(&[], Vec::as_slice)
}

pub fn entity_from_json(json: &Json) -> Result<Entity> {
    let key = key_from_json(&json["key"]).map_err(|cause| format!("key: {cause}"))?;
    known_fields(json, &["key", "properties"])?;
    Ok(Entity { key, properties: properties_from_json(&json["properties"], 0)? }
        .with_references_placed())
}

/// A misspelt field would silently drop data.
fn known_fields(json: &Json, known: &[&str]) -> Result<()> {
    let fields = json.as_object().ok_or("expected an object")?;
    fields
        .keys()
        .find(|name| !known.contains(&name.as_str()))
        .map_or(Ok(()), |name| Err(format!("unknown field {name:?}")))
}

pub fn integer(json: &Json) -> Option<i64> {
    json.as_i64().or_else(|| json.as_str()?.parse().ok())
}

fn double(json: &Json) -> Option<f64> {
    json.as_f64().or_else(|| json.as_str()?.parse().ok())
}

pub fn key_from_json(json: &Json) -> Result<Key> {
    let element = |json: &Json| {
        known_fields(json, &["kind", "id", "name"])?;
        let id = match (json.get("id"), json.get("name")) {
            (Some(id), None) => Id::Int(integer(id).ok_or("an id is a 64-bit integer")?),
            (None, Some(Json::String(name))) => Id::Name(name.clone()),
            (None, None) => Id::Incomplete,
            _ => return Err("a path element has an id or a name in quotes".to_owned()),
        };
        let kind = json["kind"]
            .as_str()
            .filter(|kind| !kind.is_empty())
            .ok_or("a path element needs a kind")?;
        Ok(PathElement { kind: kind.into(), id })
    };
    Ok(Key {
        partition: partition_from_json(&json["partitionId"]),
        path: items(&json["path"]).iter().map(element).collect::<Result<_>>()?,
    })
}

pub fn partition_from_json(json: &Json) -> Partition {
    let id = |name: &str| json[name].as_str().unwrap_or_default();
    Partition::new(id("projectId"), id("databaseId"), id("namespaceId"))
}

fn properties_from_json(json: &Json, depth: usize) -> Result<Properties> {
    if depth > MAX_NESTING {
        return Err(Invalid::Nesting.to_string());
    }
    let none = Map::new();
    let fields = if json.is_null() {
        &none
    } else {
        json.as_object().ok_or("properties must be an object")?
    };
    let property = |(name, json): (&String, &Json)| match field_from_json(json, depth) {
        Ok(field) => Ok((name.as_str().into(), field)),
        Err(cause) => Err(format!("{name}: {cause}")),
    };
    fields.iter().map(property).collect::<Result<_>>().map(Properties)
}

fn field_from_json(json: &Json, depth: usize) -> Result<Field> {
    let fields =
        json.as_object().ok_or("expected an object such as {\"stringValue\": \"text\"}")?;
    let mut typed = fields
        .iter()
        .filter(|(name, _)| !["excludeFromIndexes", "meaning"].contains(&name.as_str()));
    let (Some((of_type, inner)), None) = (typed.next(), typed.next()) else {
        return Err("a value has exactly one field such as stringValue".to_owned());
    };
    let value = match of_type.as_str() {
        "nullValue" => Some(Value::Null),
        "booleanValue" => inner.as_bool().map(Value::Bool),
        "integerValue" => integer(inner).map(Value::Int),
        "doubleValue" => double(inner).map(Value::Double),
        "timestampValue" => inner.as_str().and_then(time::parse).map(Value::Timestamp),
        "stringValue" => inner.as_str().map(Value::text),
        "blobValue" => inner.as_str().and_then(blob).map(Value::Blob),
        "geoPointValue" => {
            known_fields(inner, &["latitude", "longitude"])?;
            let degrees = |name| inner.get(name).map_or(Some(0.0), double);
            degrees("latitude")
                .zip(degrees("longitude"))
                .map(|(latitude, longitude)| Value::Point(latitude, longitude))
        }
        "keyValue" => Some(Value::Key(key_from_json(inner)?)),
        "entityValue" => {
            known_fields(inner, &["key", "properties"])?;
            let key =
                inner.get("key").filter(|key| !key.is_null()).map(key_from_json).transpose()?;
            Some(Value::Entity(Box::new(Embedded {
                key,
                properties: properties_from_json(&inner["properties"], depth + 1)?,
            })))
        }
        "arrayValue" => {
            known_fields(inner, &["values"])?;
            let elements = items(&inner["values"]);
            if elements.iter().any(|element| element.get("arrayValue").is_some()) {
                return Err(Invalid::NestedList.to_string());
            }
            let is_array = inner.get("values").is_none_or(Json::is_array);
            Some(Value::List(
                elements
                    .iter()
                    .map(|element| field_from_json(element, depth))
                    .collect::<Result<_>>()?,
            ))
            .filter(|_| is_array)
        }
        other => return Err(format!("unknown field {other:?}")),
    };
    let shown = || inner.to_string().chars().take(60).collect::<String>();
    let mut field =
        Field::from(value.ok_or_else(|| format!("{} is not a valid {of_type}", shown()))?);
    field.meaning =
        integer(&json["meaning"]).and_then(|meaning| meaning.try_into().ok()).unwrap_or(0);
    match &json["excludeFromIndexes"] {
        Json::Bool(true) => field.exclude_from_indexes(),
        Json::Bool(false) | Json::Null => {}
        _ => return Err("excludeFromIndexes is true or false".to_owned()),
    }
    Ok(field)
}

/// Protobuf's JSON allows both alphabets, with or without padding.
pub fn blob(text: &str) -> Option<Vec<u8>> {
    STANDARD_NO_PAD.decode(text.trim_end_matches('=').replace('-', "+").replace('_', "/")).ok()
}
