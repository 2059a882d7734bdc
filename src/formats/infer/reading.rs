//! The ways in which one text can be read as a value.

use super::{DateOrder, dates, numbers};
use crate::formats::rest;
use crate::model::{Type, Value, time};
use crate::query::{self, Operand};

/// What spreadsheets and data frames write for "no value". They are text in a column of text.
const PLACEHOLDERS: [&str; 14] = [
    "NA", "N/A", "n/a", "null", "NULL", "None", "NaN", "nan", "-", "#N/A", "#DIV/0!", "#VALUE!",
    "#REF!", "#NUM!",
];

pub fn is_placeholder(text: &str) -> bool {
    // The first two tests spare most cells the search.
    text.len() <= 7
        && !text.starts_with(|c: char| c.is_ascii_digit())
        && PLACEHOLDERS.contains(&text)
}

pub fn is_number(text: &str) -> bool {
    ['.', ','].into_iter().any(|mark| numbers::read(text.trim(), mark).is_some())
}

pub fn is_date(text: &str) -> bool {
    let orders = [DateOrder::DayFirst, DateOrder::MonthFirst];
    orders.into_iter().any(|order| dates::read(text.trim(), order).is_some())
}

pub fn is_number_or_date(text: &str) -> bool {
    is_number(text) || is_date(text)
}

/// A way to read text as something else.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Interpretation {
    Boolean,
    /// A number with this decimal mark.
    Number(char),
    Date(DateOrder),
}

impl Interpretation {
    pub fn read(self, text: &str) -> Option<Value> {
        match self {
            Self::Boolean if text.eq_ignore_ascii_case("true") => Some(Value::Bool(true)),
            Self::Boolean if text.eq_ignore_ascii_case("false") => Some(Value::Bool(false)),
            Self::Boolean => None,
            Self::Number(mark) => numbers::read(text, mark),
            Self::Date(order) => dates::read(text, order).map(Value::Timestamp),
        }
    }

    /// The reading that this one rules out.
    pub fn rival(self) -> Option<Self> {
        match self {
            Self::Boolean => None,
            Self::Number('.') => Some(Self::Number(',')),
            Self::Number(_) => Some(Self::Number('.')),
            Self::Date(DateOrder::DayFirst) => Some(Self::Date(DateOrder::MonthFirst)),
            Self::Date(DateOrder::MonthFirst) => Some(Self::Date(DateOrder::DayFirst)),
        }
    }
}

/// How the texts of one column become values.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Conversion {
    pub to: Type,
    /// Without a reading, or where it fails, text must be in the type's standard spelling.
    pub reading: Option<Interpretation>,
}

impl Conversion {
    pub fn standard(to: Type) -> Self {
        Self { to, reading: None }
    }

    pub fn apply(self, text: &str) -> Option<Value> {
        let Some(reading) = self.reading else {
            return parse_as(text, self.to);
        };
        let mut value = reading.read(text.trim());
        // Inference does not take `31.01.24` for a date, but a column named as timestamps does.
        if value.is_none() && self.to == Type::Timestamp {
            value = reading.read(&dates::with_slashes(text.trim()));
        }
        if self.to == Type::Timestamp
            && let Some(timestamp) = value.as_ref().and_then(serial_date)
        {
            return Some(timestamp);
        }
        match value {
            Some(Value::Int(integer)) if self.to == Type::Double => {
                Some(Value::Double(integer as f64))
            }
            Some(value) if value.type_of() == self.to => Some(value),
            _ => parse_as(text, self.to),
        }
    }
}

/// A number in a column that someone has named as timestamps is a spreadsheet's serial date.
fn serial_date(number: &Value) -> Option<Value> {
    let days = match number {
        Value::Int(days) => *days as f64,
        Value::Double(days) => *days,
        _ => return None,
    };
    dates::from_serial(days).map(Value::Timestamp)
}

/// Reads text as a value of a type that someone has named, so more is allowed than in inference.
pub fn parse_as(text: &str, to: Type) -> Option<Value> {
    let trimmed = text.trim();
    match to {
        Type::String => Some(Value::text(text)),
        Type::Integer => trimmed.parse().ok().map(Value::Int),
        Type::Double => trimmed.parse().ok().map(Value::Double),
        Type::Boolean => match trimmed.to_ascii_lowercase().as_str() {
            "true" | "yes" | "y" | "t" | "1" => Some(Value::Bool(true)),
            "false" | "no" | "n" | "f" | "0" => Some(Value::Bool(false)),
            _ => None,
        },
        Type::Timestamp => {
            // A month or a year stands for its first day.
            let completions = ["", "-01", "-01-01"];
            let micros = completions.iter().find_map(|end| time::parse(&format!("{trimmed}{end}")));
            micros.map(Value::Timestamp)
        }
        Type::Blob => rest::blob(trimmed).map(Value::Blob),
        Type::Point if !trimmed.starts_with("GEOPT(") => {
            let (latitude, longitude) = trimmed.split_once(',')?;
            Some(Value::Point(latitude.trim().parse().ok()?, longitude.trim().parse().ok()?))
        }
        Type::Key | Type::Point | Type::Null | Type::Entity | Type::List => {
            match query::parse_value(trimmed) {
                Ok(Operand::Value(value)) if value.type_of() == to => Some(value),
                _ => None,
            }
        }
    }
}

/// Reads a key in GQL, such as `KEY(Book, 1)`, which is how an export writes one.
pub fn key_literal(text: &str) -> Option<Value> {
    if text.starts_with("KEY(") { parse_as(text, Type::Key) } else { None }
}
