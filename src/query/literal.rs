//! The constructors of both dialects, such as `KEY(…)` and `DATE(…)`, applied to known arguments.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use jiff::civil::{DateTime, Time};

use crate::model::{FullKey, Id, Key, Partition, PathElement, Value, time};

pub const CONSTRUCTORS: &str = "KEY DATETIME DATE TIME BLOB CURSOR GEOPT USER DOUBLE CONCAT";
const KEY_USAGE: &str = "KEY takes kinds and ids in turn, such as KEY(Book, 12)";

/// `KEY` takes the [`Partition::WORDS`] as its first arguments, and then kinds and ids in turn.
pub fn construct(name: &str, arguments: &[Value]) -> Result<Value, String> {
    let (value, usage) = match name {
        "KEY" => {
            let [Value::Text(project), Value::Text(database), Value::Text(namespace), path @ ..] =
                arguments
            else {
                return Err(KEY_USAGE.to_owned());
            };
            return key(Partition::new(project, database, namespace), path).map(Value::Key);
        }
        "DATETIME" => (
            timestamp(arguments, 6),
            "a time such as '2018-02-01T09:30:00Z', or year, month, day, hour, minute, second",
        ),
        "DATE" => (timestamp(arguments, 3), "a date such as '2018-02-01', or year, month, day"),
        "TIME" => (time_of_day(arguments), "a time such as '09:30:00', or hour, minute, second"),
        "BLOB" | "CURSOR" => (
            text(arguments).and_then(|text| decode_base64(text).map(Value::Blob)),
            "a string in URL-safe base64",
        ),
        "CONCAT" => {
            (arguments.iter().map(concatenable).collect::<Option<_>>().map(Value::Text), "strings")
        }
        "GEOPT" => (point(arguments), "a latitude and a longitude"),
        "DOUBLE" => (
            text(arguments).and_then(|text| text.parse().ok().map(Value::Double)),
            "a string such as 'NaN'",
        ),
        _ => (text(arguments).map(Value::text), "an email address as a string"),
    };
    value.ok_or_else(|| format!("{name} takes {usage}"))
}

/// A number typed into a search box is text too.
pub fn concatenable(value: &Value) -> Option<String> {
    match value {
        Value::Text(text) => Some(text.clone()),
        Value::Int(n) => Some(n.to_string()),
        _ => None,
    }
}

fn decode_base64(text: &str) -> Option<Vec<u8>> {
    URL_SAFE_NO_PAD.decode(text.trim_end_matches('=')).ok()
}

fn text(arguments: &[Value]) -> Option<&str> {
    match arguments {
        [only] => only.as_text(),
        _ => None,
    }
}

pub fn key(partition: Partition, path: &[Value]) -> Result<Key, String> {
    if let [Value::Text(encoded)] = path {
        let fault = || format!("{KEY_USAGE}, or one URL-safe key, which this is not");
        return FullKey::decode(encoded).map(|full| full.key).ok_or_else(fault);
    }
    let element = |pair: &[Value]| match pair {
        [Value::Text(kind), Value::Int(id)] => Ok((kind.as_str().into(), Id::Int(*id))),
        [Value::Text(kind), Value::Text(name)] => {
            Ok((kind.as_str().into(), Id::Name(name.clone())))
        }
        _ => Err(KEY_USAGE.to_owned()),
    };
    let path = path.chunks(2).map(|pair| element(pair).map(|(kind, id)| PathElement { kind, id }));
    let key = Key { partition, path: path.collect::<Result<_, _>>()? };
    key.check().map_err(|fault| fault.to_string()).map(|()| key)
}

fn small<T: TryFrom<i64>>(value: Option<&Value>) -> Option<T> {
    value.map_or(Some(0), Value::as_int)?.try_into().ok()
}

fn timestamp(arguments: &[Value], most: usize) -> Option<Value> {
    if let Some(text) = text(arguments) {
        return time::parse(text).map(Value::Timestamp);
    }
    let part = |at| small::<i8>(arguments.get(at));
    let year = small(arguments.first()).filter(|year| *year > 0 && arguments.len() <= most)?;
    let civil = DateTime::new(year, part(1)?, part(2)?, part(3)?, part(4)?, part(5)?, 0).ok()?;
    Some(Value::Timestamp(time::from_civil(civil)))
}

fn time_of_day(arguments: &[Value]) -> Option<Value> {
    let part = |at| small::<i8>(arguments.get(at));
    let clock = match text(arguments) {
        Some(text) => text.parse().ok()?,
        None if (1..=3).contains(&arguments.len()) => {
            Time::new(part(0)?, part(1)?, part(2)?, 0).ok()?
        }
        None => return None,
    };
    Some(Value::Timestamp(time::from_civil(jiff::civil::date(1970, 1, 1).to_datetime(clock))))
}

fn point(arguments: &[Value]) -> Option<Value> {
    let number = |value: &Value| match value {
        Value::Int(n) => Some(*n as f64),
        Value::Double(x) => Some(*x),
        _ => None,
    };
    let [latitude, longitude] = arguments else { return None };
    Some(Value::Point(number(latitude)?, number(longitude)?))
}
