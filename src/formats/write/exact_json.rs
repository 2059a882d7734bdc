//! Plain JSON that reads back as the same values. This module has both directions.
//!
//! A value is written as plainly as it can be. Only where that would read back as something else
//! is it wrapped in an object that names its type, as the REST API does.
//!
//! | Value | JSON |
//! |---|---|
//! | Integer, double | `2`, `2.0` |
//! | Timestamp, key | `"2024-02-01T00:00:00Z"`, `"KEY(Book, 1)"` |
//! | Point | `{"latitude": 1.5, "longitude": 2.0}` |
//! | A string that is spelt like a timestamp or a key | `{"stringValue": "KEY(Book, 1)"}` |
//! | Blob, NaN | `{"blobValue": "AQ=="}`, `{"doubleValue": "NaN"}` |
//! | An embedded entity that is shaped like one of these | `{"entityValue": {…}}` |

use serde_json::{Map, Value as Json, json};

use super::plain_json;
use crate::formats::infer::{key_literal, parse_as};
use crate::formats::rest;
use crate::model::{Embedded, KEY, Key, Type, Value, time};

const STRING: &str = "stringValue";
const BLOB: &str = "blobValue";
const DOUBLE: &str = "doubleValue";
const ENTITY: &str = "entityValue";

pub fn write(value: &Value) -> Json {
    match value {
        Value::Text(text) if typed_string(text).is_some() => json!({STRING: text}),
        Value::Blob(_) => json!({BLOB: plain_json(value)}),
        Value::Double(double) if !double.is_finite() => json!({DOUBLE: plain_json(value)}),
        Value::Entity(embedded) => write_embedded(embedded),
        Value::List(elements) => elements.iter().map(|element| write(&element.value)).collect(),
        _ => plain_json(value),
    }
}

fn write_embedded(embedded: &Embedded) -> Json {
    let mut object = Map::new();
    if let Some(key) = &embedded.key {
        // Such a key is often incomplete, and GQL has no spelling for that.
        object.insert(KEY.to_owned(), rest::key_to_json(key));
    }
    for (name, field) in &embedded.properties.0 {
        object.insert(name.to_string(), write(&field.value));
    }

    let would_be_misread = read_scalar(&object).is_some() || wrapped_members(&object).is_some();
    if would_be_misread { json!({ENTITY: object}) } else { Json::Object(object) }
}

/// Whether a record is one that an export wrote, which always starts with its whole key.
pub fn is_exported(record: &Json) -> bool {
    let first_member = record.as_object().and_then(|object| object.iter().next());
    matches!(first_member, Some((name, Json::String(key))) if name == KEY && key_literal(key).is_some())
}

pub fn read_string(text: &str) -> Value {
    typed_string(text).unwrap_or_else(|| Value::text(text))
}

/// The timestamp or the key that an export spells as this string, if there is one.
fn typed_string(text: &str) -> Option<Value> {
    read_timestamp(text).or_else(|| key_literal(text))
}

/// Reads a timestamp only in the form that an export writes: in UTC, to 0, 3 or 6 places.
pub fn read_timestamp(text: &str) -> Option<Value> {
    // `2024-02-01T00:00:00Z` has 20 bytes, and a fraction adds a point and 3 or 6 digits.
    let has_the_form =
        matches!(text.len(), 20 | 24 | 27) && text.ends_with('Z') && text.as_bytes()[10] == b'T';
    if has_the_form { time::parse(text).map(Value::Timestamp) } else { None }
}

/// Reads an object that stands for a point or wraps a scalar. Any other is an embedded entity.
pub fn read_scalar(object: &Map<String, Json>) -> Option<Value> {
    if object.len() == 2 {
        let latitude = coordinate(object.get("latitude")?, 90.0)?;
        let longitude = coordinate(object.get("longitude")?, 180.0)?;
        return Some(Value::Point(latitude, longitude));
    }
    let (name, json) = only_member(object)?;
    match name {
        STRING => parse_as(json.as_str()?, Type::String),
        BLOB => parse_as(json.as_str()?, Type::Blob),
        DOUBLE => parse_as(json.as_str()?, Type::Double),
        _ => None,
    }
}

/// An export writes coordinates as doubles, so an integer or a number out of range is not one.
fn coordinate(json: &Json, limit: f64) -> Option<f64> {
    let degrees = json.as_f64()?;
    if json.is_f64() && degrees.abs() <= limit { Some(degrees) } else { None }
}

/// The members of an embedded entity, out of their wrapper if they have one.
pub fn members(object: &Map<String, Json>) -> &Map<String, Json> {
    wrapped_members(object).unwrap_or(object)
}

fn wrapped_members(object: &Map<String, Json>) -> Option<&Map<String, Json>> {
    match only_member(object)? {
        (ENTITY, inner) => inner.as_object(),
        _ => None,
    }
}

fn only_member(object: &Map<String, Json>) -> Option<(&str, &Json)> {
    let (name, json) = object.iter().next()?;
    if object.len() == 1 { Some((name, json)) } else { None }
}

/// Reads the `__key__` member of an embedded entity.
pub fn read_embedded_key(json: &Json) -> Option<Key> {
    if json["path"].is_array() { rest::key_from_json(json).ok() } else { None }
}
