//! Reading entities from REST JSON, with their properties in order.
//!
//! It follows protobuf's rules for JSON: a field has two spellings, a null field is an absent one,
//! and an unknown field is refused, since a misspelt one would silently drop data. It reads the
//! usual form of each scalar itself, and asks the generated mapping about any other.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value as Json, json};

use crate::model::{
    Embedded, Entity, Field, Id, Invalid, Key, MAX_NESTING, Partition, PathElement, Properties,
    Type, Value, time,
};
use crate::wire::{self, Unknown, pb};

type Result<T> = std::result::Result<T, String>;

/// How much of a faulty value an error quotes.
const MOST_QUOTED_CHARS: usize = 60;

pub fn entity_from_json(json: &Json) -> Result<Entity> {
    let Embedded { key, properties } = read_entity(json, 0)?;
    let key = key.ok_or("an entity needs a key")?;
    Ok(Entity { key, properties }.with_references_placed())
}

/// The key may be incomplete or otherwise invalid. [`Key::check`] tells.
pub fn key_from_json(json: &Json) -> Result<Key> {
    let mut key = Key { partition: Partition::default(), path: Vec::new() };
    for (name, json) in fields_of(json)? {
        match name.as_str() {
            "partitionId" | "partition_id" | "path" if json.is_null() => {}
            "partitionId" | "partition_id" => key.partition = read_partition(json)?,
            "path" => {
                let elements = json.as_array().ok_or("a key's path is a list")?;
                key.path = elements.iter().map(read_path_element).collect::<Result<_>>()?;
            }
            _ => return Err(unknown_field(name)),
        }
    }
    Ok(key)
}

fn fields_of(json: &Json) -> Result<&serde_json::Map<String, Json>> {
    json.as_object().ok_or_else(|| "expected an object".to_owned())
}

fn unknown_field(name: &str) -> String {
    format!("unknown field {name:?}")
}

fn not_valid(name: &str, json: &Json) -> String {
    let quoted: String = json.to_string().chars().take(MOST_QUOTED_CHARS).collect();
    format!("{quoted} is not a valid {name}")
}

fn read_partition(json: &Json) -> Result<Partition> {
    let mut project = "";
    let mut database = "";
    let mut namespace = "";
    for (name, json) in fields_of(json)? {
        let id = match name.as_str() {
            "projectId" | "project_id" => &mut project,
            "databaseId" | "database_id" => &mut database,
            "namespaceId" | "namespace_id" => &mut namespace,
            _ => return Err(unknown_field(name)),
        };
        if !json.is_null() {
            *id = json.as_str().ok_or_else(|| not_valid(name, json))?;
        }
    }
    Ok(Partition::new(project, database, namespace))
}

fn read_path_element(json: &Json) -> Result<PathElement> {
    let mut kind = "";
    let mut id = Id::Incomplete;
    for (name, json) in fields_of(json)? {
        match name.as_str() {
            "kind" | "id" | "name" if json.is_null() => {}
            "id" | "name" if id != Id::Incomplete => {
                return Err("a path element has an id or a name, and not both".to_owned());
            }
            "kind" => kind = json.as_str().ok_or_else(|| not_valid(name, json))?,
            "id" => id = Id::Int(read_integer(json).ok_or("an id is a 64-bit integer")?),
            "name" => id = Id::Name(json.as_str().ok_or("a key's name is in quotes")?.to_owned()),
            _ => return Err(unknown_field(name)),
        }
    }
    Ok(PathElement { kind: kind.into(), id })
}

/// `depth` counts the entities around this one.
fn read_entity(json: &Json, depth: usize) -> Result<Embedded> {
    if depth > MAX_NESTING {
        return Err(Invalid::Nesting.to_string());
    }
    let mut entity = Embedded::default();
    for (name, json) in fields_of(json)? {
        match name.as_str() {
            "key" | "properties" if json.is_null() => {}
            "key" => entity.key = Some(key_from_json(json).map_err(|why| format!("key: {why}"))?),
            "properties" => entity.properties = read_properties(json, depth)?,
            _ => return Err(unknown_field(name)),
        }
    }
    Ok(entity)
}

fn read_properties(json: &Json, depth: usize) -> Result<Properties> {
    let fields = json.as_object().ok_or("properties must be an object")?;
    let mut properties = Vec::with_capacity(fields.len());
    for (name, json) in fields {
        let field = read_field(json, depth).map_err(|why| format!("{name}: {why}"))?;
        properties.push((name.as_str().into(), field));
    }
    Ok(Properties(properties))
}

fn read_field(json: &Json, depth: usize) -> Result<Field> {
    const ONE_TYPE: &str = "a value has exactly one field such as stringValue";
    let fields = json.as_object().ok_or(r#"expected an object such as {"stringValue": "text"}"#)?;

    let mut value = None;
    let mut meaning = 0;
    let mut is_excluded = false;
    for (name, json) in fields {
        match name.as_str() {
            "meaning" | "excludeFromIndexes" | "exclude_from_indexes" if json.is_null() => {}
            "meaning" => {
                let number = read_integer(json).and_then(|number| number.try_into().ok());
                meaning = number.ok_or_else(|| not_valid(name, json))?;
            }
            "excludeFromIndexes" | "exclude_from_indexes" => {
                is_excluded = json.as_bool().ok_or("excludeFromIndexes is true or false")?;
            }
            _ => {
                let of_type = type_named(name).ok_or_else(|| unknown_field(name))?;
                // A null field is absent, except `nullValue`, for which null is the value.
                if json.is_null() && of_type != Type::Null {
                    continue;
                }
                if value.is_some() {
                    return Err(ONE_TYPE.to_owned());
                }
                value = Some(read_value(of_type, name, json, depth)?);
            }
        }
    }

    let value = value.ok_or(ONE_TYPE)?;
    if is_excluded && matches!(value, Value::List(_)) {
        return Err("excludeFromIndexes goes on each element of a list, not on the list".to_owned());
    }
    Ok(Field { value, indexed: !is_excluded, meaning })
}

/// The type of the value that a field with this name holds.
fn type_named(name: &str) -> Option<Type> {
    Some(match name {
        "nullValue" | "null_value" => Type::Null,
        "booleanValue" | "boolean_value" => Type::Boolean,
        "integerValue" | "integer_value" => Type::Integer,
        "doubleValue" | "double_value" => Type::Double,
        "timestampValue" | "timestamp_value" => Type::Timestamp,
        "stringValue" | "string_value" => Type::String,
        "blobValue" | "blob_value" => Type::Blob,
        "geoPointValue" | "geo_point_value" => Type::Point,
        "keyValue" | "key_value" => Type::Key,
        "entityValue" | "entity_value" => Type::Entity,
        "arrayValue" | "array_value" => Type::List,
        _ => return None,
    })
}

fn read_value(of_type: Type, name: &str, json: &Json, depth: usize) -> Result<Value> {
    match of_type {
        Type::Key => Ok(Value::Key(key_from_json(json)?)),
        Type::Entity => Ok(Value::Entity(Box::new(read_entity(json, depth + 1)?))),
        Type::List => read_list(json, depth),
        _ => usual_scalar(of_type, json)
            .or_else(|| scalar_by_mapping(name, json))
            .ok_or_else(|| not_valid(name, json)),
    }
}

fn read_list(json: &Json, depth: usize) -> Result<Value> {
    let mut elements = Vec::new();
    for (name, json) in fields_of(json)? {
        if name != "values" {
            return Err(unknown_field(name));
        }
        if json.is_null() {
            continue;
        }
        for element in json.as_array().ok_or_else(|| not_valid("list of values", json))? {
            let element = read_field(element, depth)?;
            if matches!(element.value, Value::List(_)) {
                return Err(Invalid::NestedList.to_string());
            }
            elements.push(element);
        }
    }
    Ok(Value::List(elements))
}

/// Reads a scalar in the form that Datastore itself writes. `None` says nothing of its validity.
fn usual_scalar(of_type: Type, json: &Json) -> Option<Value> {
    match (of_type, json) {
        (Type::Null, Json::Null) => Some(Value::Null),
        (Type::Boolean, Json::Bool(truth)) => Some(Value::Bool(*truth)),
        (Type::Integer, _) => usual_integer(json).map(Value::Int),
        (Type::Double, Json::Number(number)) => number.as_f64().map(Value::Double),
        (Type::Timestamp, Json::String(text)) if is_usual_timestamp(text) => {
            time::parse(text).map(Value::Timestamp)
        }
        (Type::String, Json::String(text)) => Some(Value::text(text)),
        (Type::Blob, Json::String(text)) => STANDARD.decode(text).ok().map(Value::Blob),
        (Type::Point, Json::Object(fields)) if fields.len() == 2 => {
            Some(Value::Point(json["latitude"].as_f64()?, json["longitude"].as_f64()?))
        }
        _ => None,
    }
}

fn usual_integer(json: &Json) -> Option<i64> {
    match json {
        Json::String(digits) => digits.parse().ok(),
        _ => json.as_i64(),
    }
}

/// Whether it is laid out as `2018-02-07T09:30:00Z`, with or without a fraction of a second.
fn is_usual_timestamp(text: &str) -> bool {
    let Some((seconds, rest)) = text.as_bytes().split_first_chunk::<19>() else { return false };
    // These are the offsets of the punctuation in the 19 bytes of `2018-02-07T09:30:00`.
    let separators = [seconds[4], seconds[7], seconds[10], seconds[13], seconds[16]];
    let has_usual_end = match rest {
        [b'Z'] => true,
        [b'.', fraction @ .., b'Z'] => fraction.iter().all(u8::is_ascii_digit),
        _ => false,
    };
    separators == *b"--T::" && has_usual_end
}

/// Reads a scalar in any form that the generated mapping takes for the field with this name.
fn scalar_by_mapping(name: &str, json: &Json) -> Option<Value> {
    let message: pb::Value = wire::from_json(&json!({name: json}), Unknown::Refuse).ok()?;
    Some(Field::try_from(message).ok()?.value)
}

fn read_integer(json: &Json) -> Option<i64> {
    usual_integer(json).or_else(|| scalar_by_mapping("integerValue", json)?.as_int())
}
