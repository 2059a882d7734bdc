//! Entities in the JSON of Datastore's REST API. A workspace is one database, so project and
//! database ids are dropped on the way in and left out on the way back.

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, STANDARD_NO_PAD};
use serde_json::{Map, Value as Json, json};

use crate::model::{Embedded, Entity, Field, Id, Key, PathElement, Properties, Value, time};

/// Datastore's limit on embedded entities within one another.
pub const MAX_NESTING: usize = 20;

type Result<T> = std::result::Result<T, String>;

pub fn entity_to_json(entity: &Entity) -> Json {
    json!({"key": key_to_json(&entity.key), "properties": properties_to_json(&entity.properties)})
}

fn properties_to_json(properties: &Properties) -> Json {
    properties.0.iter().map(|(name, field)| (name.to_string(), field_to_json(field))).collect()
}

pub fn key_to_json(key: &Key) -> Json {
    let element = |PathElement { kind, id }: &PathElement| match id {
        Id::Int(0) => json!({"kind": &**kind}),
        Id::Int(id) => json!({"kind": &**kind, "id": id.to_string()}),
        Id::Name(name) => json!({"kind": &**kind, "name": name}),
    };
    let path: Vec<_> = key.path.iter().map(element).collect();
    if key.namespace.is_empty() {
        return json!({"path": path});
    }
    json!({"partitionId": {"namespaceId": key.namespace}, "path": path})
}

fn field_to_json(field: &Field) -> Json {
    let mut json = value_to_json(&field.value);
    if field.meaning != 0 {
        json["meaning"] = field.meaning.into();
    }
    if !field.indexed {
        json["excludeFromIndexes"] = true.into();
    }
    json
}

pub fn double_to_json(x: f64) -> Json {
    match x {
        f64::INFINITY => "Infinity".into(),
        f64::NEG_INFINITY => "-Infinity".into(),
        _ if x.is_nan() => "NaN".into(),
        _ => x.into(),
    }
}

pub fn value_to_json(value: &Value) -> Json {
    match value {
        Value::Null => json!({"nullValue": null}),
        Value::Bool(truth) => json!({"booleanValue": truth}),
        Value::Int(n) => json!({"integerValue": n.to_string()}),
        Value::Double(x) => json!({"doubleValue": double_to_json(*x)}),
        Value::Timestamp(micros) => json!({"timestampValue": time::format(*micros)}),
        Value::Text(text) => json!({"stringValue": text}),
        Value::Blob(bytes) => json!({"blobValue": STANDARD.encode(bytes)}),
        Value::Point(latitude, longitude) => {
            json!({"geoPointValue": {"latitude": double_to_json(*latitude), "longitude": double_to_json(*longitude)}})
        }
        Value::Key(key) => json!({"keyValue": key_to_json(key)}),
        Value::Entity(inner) => match &inner.key {
            Some(key) => {
                json!({"entityValue": {"key": key_to_json(key), "properties": properties_to_json(&inner.properties)}})
            }
            None => json!({"entityValue": {"properties": properties_to_json(&inner.properties)}}),
        },
        Value::List(elements) if elements.is_empty() => json!({"arrayValue": {}}),
        Value::List(elements) => {
            json!({"arrayValue": {"values": elements.iter().map(field_to_json).collect::<Vec<_>>()}})
        }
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
    if let Some(fault) = key.fault() {
        return Err(fault.to_owned());
    }
    known_fields(json, &["key", "properties"])?;
    Ok(Entity { key, properties: properties_from_json(&json["properties"], 0)? })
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
            (None, None) => Id::Int(0),
            _ => return Err("a path element has an id or a name in quotes".to_owned()),
        };
        let kind = json["kind"]
            .as_str()
            .filter(|kind| !kind.is_empty())
            .ok_or("a path element needs a kind")?;
        Ok(PathElement { kind: kind.into(), id })
    };
    let namespace = json["partitionId"]["namespaceId"].as_str().unwrap_or_default().to_owned();
    Ok(Key { namespace, path: items(&json["path"]).iter().map(element).collect::<Result<_>>()? })
}

fn properties_from_json(json: &Json, depth: usize) -> Result<Properties> {
    if depth > MAX_NESTING {
        return Err(format!("entities are nested deeper than the limit of {MAX_NESTING}"));
    }
    let none = Map::new();
    let fields = if json.is_null() {
        &none
    } else {
        json.as_object().ok_or("properties must be an object")?
    };
    let property = |(name, json): (&String, &Json)| match field_from_json(json, depth) {
        _ if name.is_empty() || name == crate::model::KEY => {
            Err(format!("{name:?} cannot name a property"))
        }
        Ok(field) => Ok((name.as_str().into(), field)),
        Err(cause) => Err(format!("{name}: {cause}")),
    };
    fields.iter().map(property).collect::<Result<_>>().map(Properties)
}

pub fn value_from_json(json: &Json) -> Result<Value> {
    field_from_json(json, 0).map(|field| field.value)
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
                return Err("Datastore has no lists within lists".to_owned());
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
