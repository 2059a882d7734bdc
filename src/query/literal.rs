//! The constructors of both dialects, such as `KEY(…)` and `DATE(…)`, applied to known arguments.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use jiff::civil::{self, DateTime, Time};

use crate::model::{FullKey, Id, Key, Partition, PathElement, Value, time};

pub const CONSTRUCTORS: &str = "KEY DATETIME DATE TIME BLOB CURSOR GEOPT USER DOUBLE CONCAT";
const KEY_USAGE: &str = "KEY takes kinds and ids in turn, such as KEY(Book, 12)";

/// `name` is one of [`CONSTRUCTORS`]. `KEY` takes the [`Partition::WORDS`] as its first arguments,
/// and then kinds and ids in turn.
pub fn construct(name: &str, arguments: &[Value]) -> Result<Value, String> {
    let value = match name {
        "KEY" => return key_with_partition(arguments).map(Value::Key),
        // DATETIME takes up to six numbers, from the year to the second, and DATE the first three.
        "DATETIME" => timestamp(arguments, 6),
        "DATE" => timestamp(arguments, 3),
        "TIME" => time_of_day(arguments),
        "BLOB" | "CURSOR" => blob(arguments),
        "CONCAT" => concatenation(arguments),
        "GEOPT" => point(arguments),
        "DOUBLE" => double(arguments),
        // This is USER, which is read as its email address.
        _ => only_text(arguments).map(Value::text),
    };
    value.ok_or_else(|| format!("{name} takes {}", usage(name)))
}

fn usage(constructor: &str) -> &'static str {
    match constructor {
        "DATETIME" => {
            "a time such as '2018-02-01T09:30:00Z', or year, month, day, hour, minute, second"
        }
        "DATE" => "a date such as '2018-02-01', or year, month, day",
        "TIME" => "a time such as '09:30:00', or hour, minute, second",
        "BLOB" | "CURSOR" => "a string in URL-safe base64",
        "CONCAT" => "strings",
        "GEOPT" => "a latitude and a longitude",
        "DOUBLE" => "a string such as 'NaN'",
        _ => "an email address as a string",
    }
}

/// The text that a value adds to a CONCAT. A number typed into a search box is text too.
pub fn concatenable(value: &Value) -> Option<String> {
    match value {
        Value::Text(text) => Some(text.clone()),
        Value::Int(integer) => Some(integer.to_string()),
        _ => None,
    }
}

fn concatenation(arguments: &[Value]) -> Option<Value> {
    let mut whole = String::new();
    for argument in arguments {
        whole += &concatenable(argument)?;
    }
    Some(Value::Text(whole))
}

fn only_text(arguments: &[Value]) -> Option<&str> {
    match arguments {
        [only] => only.as_text(),
        _ => None,
    }
}

fn blob(arguments: &[Value]) -> Option<Value> {
    let unpadded = only_text(arguments)?.trim_end_matches('=');
    URL_SAFE_NO_PAD.decode(unpadded).ok().map(Value::Blob)
}

fn double(arguments: &[Value]) -> Option<Value> {
    only_text(arguments)?.parse().ok().map(Value::Double)
}

fn key_with_partition(arguments: &[Value]) -> Result<Key, String> {
    let [Value::Text(project), Value::Text(database), Value::Text(namespace), path @ ..] =
        arguments
    else {
        return Err(KEY_USAGE.to_owned());
    };
    key(Partition::new(project, database, namespace), path)
}

/// `path` is kinds and ids in turn, or else one URL-safe key, which has its own partition.
pub fn key(partition: Partition, path: &[Value]) -> Result<Key, String> {
    if let [Value::Text(encoded)] = path {
        return match FullKey::decode(encoded) {
            Some(full) => Ok(full.key),
            None => Err(format!("{KEY_USAGE}, or one URL-safe key, which this is not")),
        };
    }

    let mut key = Key { partition, path: Vec::new() };
    for pair in path.chunks(2) {
        let (kind, id) = match pair {
            [Value::Text(kind), Value::Int(id)] => (kind, Id::Int(*id)),
            [Value::Text(kind), Value::Text(name)] => (kind, Id::Name(name.clone())),
            _ => return Err(KEY_USAGE.to_owned()),
        };
        key.path.push(PathElement { kind: kind.as_str().into(), id });
    }
    key.check().map_err(|fault| fault.to_string())?;
    Ok(key)
}

/// One field of a date or a time. It is 0 if it is left off the end.
fn field<T: TryFrom<i64>>(arguments: &[Value], position: usize) -> Option<T> {
    let number = match arguments.get(position) {
        Some(argument) => argument.as_int()?,
        None => 0,
    };
    number.try_into().ok()
}

/// From one string, or from at most `max_fields` numbers that start with the year.
fn timestamp(arguments: &[Value], max_fields: usize) -> Option<Value> {
    if let Some(text) = only_text(arguments) {
        return time::parse(text).map(Value::Timestamp);
    }
    let year: i16 = field(arguments, 0)?;
    if year <= 0 || arguments.len() > max_fields {
        return None;
    }
    let [month, day, hour, minute, second] = [1, 2, 3, 4, 5].map(|at| field(arguments, at));
    let moment = DateTime::new(year, month?, day?, hour?, minute?, second?, 0).ok()?;
    Some(Value::Timestamp(time::from_civil(moment)))
}

/// App Engine stores a time of day as that time on 1970-01-01.
fn time_of_day(arguments: &[Value]) -> Option<Value> {
    let clock = match only_text(arguments) {
        Some(text) => text.parse().ok()?,
        None if (1..=3).contains(&arguments.len()) => {
            let [hour, minute, second] = [0, 1, 2].map(|at| field(arguments, at));
            Time::new(hour?, minute?, second?, 0).ok()?
        }
        None => return None,
    };
    let moment = civil::date(1970, 1, 1).to_datetime(clock);
    Some(Value::Timestamp(time::from_civil(moment)))
}

fn point(arguments: &[Value]) -> Option<Value> {
    let [latitude, longitude] = arguments else { return None };
    Some(Value::Point(degrees(latitude)?, degrees(longitude)?))
}

fn degrees(value: &Value) -> Option<f64> {
    match value {
        Value::Int(integer) => Some(*integer as f64),
        Value::Double(double) => Some(*double),
        _ => None,
    }
}
