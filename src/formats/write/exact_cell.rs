//! CSV cells that read back as the same values. This module has both directions.
//!
//! Types are told apart, as far as they can be, by what other readers of CSV or JSON ignore: quotes
//! that a cell does not need, and spaces inside JSON's outermost brackets.
//!
//! | Value | Cell |
//! |---|---|
//! | Missing, null, the empty string | Nothing, `null`, `""` |
//! | Integer, double, boolean, timestamp | `2`, `2.0`, `true`, `2024-02-01T00:00:00Z` |
//! | A string that starts like one of those | `"2"`, `"true"`, `"NA"` |
//! | Key | `"KEY(Book, 1)"` |
//! | List, embedded entity, point, blob | `"[ 1,2 ]"`, in the JSON of [`super::exact_json`] |
//! | A string that starts like a formula, a key or such JSON | `'=1+1`, and `''=1+1` for `'=1+1` |

use std::borrow::Cow;

use serde_json::Value as Json;

use super::{cell_text, escape_json, exact_json};
use crate::formats::infer::{is_digits, is_placeholder, key_literal};
use crate::model::Value;

/// The CSV parser does not say which cells were quoted, so this is put at the start of each.
pub const QUOTE_MARK: u8 = 0x01;
/// A spreadsheet takes a cell that starts with this for text, whatever follows.
const GUARD: char = '\'';
const NULL: &str = "null";
/// The length of the longest double, such as `-1.2345678901234567e-308`.
const MAX_DOUBLE_LEN: usize = 24;

/// Appends a value's cell to a row.
pub fn push_value(row: &mut String, value: &Value) {
    match value {
        Value::Text(text) => push_text(row, text),
        Value::Int(integer) => row.push_str(itoa::Buffer::new().format(*integer)),
        Value::Null | Value::Bool(_) | Value::Double(_) | Value::Timestamp(_) => {
            row.push_str(&cell_text(value));
        }
        Value::Key(key) => push_quoted(row, &key.to_string()),
        Value::Blob(_) | Value::Point(..) | Value::Entity(_) | Value::List(_) => {
            push_quoted(row, &spaced(&exact_json::write(value)));
        }
    }
}

/// Appends the cell of a string, or of a name in the header.
pub fn push_text(row: &mut String, text: &str) {
    let cell = if needs_guard(text) { Cow::Owned(format!("{GUARD}{text}")) } else { text.into() };
    if needs_quotes(&cell) || cell.contains([',', '"', '\n', '\r']) {
        push_quoted(row, &cell);
    } else {
        row.push_str(&cell);
    }
}

pub fn push_quoted(row: &mut String, text: &str) {
    row.push('"');
    if text.contains('"') {
        row.push_str(&text.replace('"', "\"\""));
    } else {
        row.push_str(text);
    }
    row.push('"');
}

/// Writes a JSON array or object with a space inside each of its outermost brackets.
fn spaced(json: &Json) -> String {
    let mut text = escape_json(&json.to_string()).into_owned();
    text.insert(1, ' ');
    text.insert(text.len() - 1, ' ');
    text
}

fn is_spaced_json(text: &str) -> bool {
    (text.starts_with("[ ") && text.ends_with(" ]"))
        || (text.starts_with("{ ") && text.ends_with(" }"))
}

/// Apostrophes of the text's own are skipped, so that a guarded text is guarded again.
fn needs_guard(text: &str) -> bool {
    let text = text.trim_start_matches(GUARD);
    let is_formula = text.starts_with(['\t', '\r', '\n'])
        || text.trim_start().starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']);
    is_formula || text.starts_with("KEY(") || is_spaced_json(text)
}

/// Whether a string without quotes could be taken for another type, or for no value.
pub fn needs_quotes(text: &str) -> bool {
    let Some(first) = text.chars().next() else {
        return true;
    };
    first.is_numeric()
        || first.is_whitespace()
        || first.is_control()
        || matches!(first, '+' | '-' | '−' | '.' | '(')
        || ["true", "false", "infinity"].iter().any(|word| text.eq_ignore_ascii_case(word))
        || is_placeholder(text)
}

/// A cell of an exported file that is not empty.
pub enum ExportedCell<'a> {
    /// It has no mark of its type. See [`bare_value`].
    Bare(&'a str),
    Typed(Value),
    Json(Json),
}

pub fn read(cell: &str) -> ExportedCell<'_> {
    let unmarked = cell.strip_prefix(char::from(QUOTE_MARK));
    let text = unmarked.unwrap_or(cell);
    if let Some(guarded) = without_guard(text) {
        return ExportedCell::Typed(Value::text(guarded));
    }
    if let Some(key) = key_literal(text) {
        return ExportedCell::Typed(key);
    }
    if is_spaced_json(text)
        && let Ok(json) = serde_json::from_str(text)
    {
        return ExportedCell::Json(json);
    }

    match unmarked {
        Some(quoted) => ExportedCell::Typed(Value::text(quoted)),
        None if text == NULL => ExportedCell::Typed(Value::Null),
        None => ExportedCell::Bare(text),
    }
}

/// The text that a cell holds, if the cell starts with a guard and not with the text's own
/// apostrophe.
pub fn without_guard(cell: &str) -> Option<&str> {
    cell.strip_prefix(GUARD).filter(|text| needs_guard(text))
}

/// Reads a boolean, a number or a timestamp, but only in the form that an export writes.
pub fn bare_value(text: &str) -> Option<Value> {
    match text {
        "true" => return Some(Value::Bool(true)),
        "false" => return Some(Value::Bool(false)),
        "NaN" | "Infinity" | "-Infinity" => return text.parse().ok().map(Value::Double),
        _ => {}
    }

    let unsigned = text.strip_prefix('-').unwrap_or(text);
    let digit_count = unsigned.bytes().take_while(u8::is_ascii_digit).count();
    let (whole, rest) = unsigned.split_at(digit_count);
    // An export writes at least one digit, and no leading zero.
    let is_plain_whole = whole == "0" || whole.starts_with(|digit| digit != '0');
    // Digits and then a hyphen can only be the year of a timestamp.
    if rest.starts_with('-') {
        exact_json::read_timestamp(text)
    } else if !is_plain_whole {
        None
    } else if rest.is_empty() {
        text.parse().ok().map(Value::Int)
    } else if text.len() <= MAX_DOUBLE_LEN && is_shortest_double(whole, rest) {
        text.parse().ok().filter(|double: &f64| double.is_finite()).map(Value::Double)
    } else {
        None
    }
}

/// Whether a double is such as `2.0`, `2.5` or `2.5e-7`, and not such as `2.50` or `25e3`.
fn is_shortest_double(whole: &str, rest: &str) -> bool {
    if rest.contains('e') {
        return whole.len() == 1;
    }
    let Some(fraction) = rest.strip_prefix('.') else {
        return false;
    };
    fraction == "0" || (is_digits(fraction) && fraction.ends_with(|digit| digit != '0'))
}
