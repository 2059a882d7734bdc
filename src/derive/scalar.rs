//! The values that a recipe file can spell, as edges and options.

use serde::{Deserialize, Serialize};

use crate::model::Value;

/// A string, number or boolean as a recipe file writes it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Scalar {
    Bool(bool),
    Int(i64),
    Double(f64),
    Text(String),
}

impl Scalar {
    pub(super) fn of(value: &Value) -> Option<Self> {
        match value {
            Value::Bool(truth) => Some(Self::Bool(*truth)),
            Value::Int(number) => Some(Self::Int(*number)),
            Value::Double(number) if number.is_finite() => Some(Self::Double(*number)),
            Value::Text(text) => Some(Self::Text(text.clone())),
            _ => None,
        }
    }

    /// TOML can spell NaN and the infinities, but the JSON that recipes are stored in cannot.
    pub(super) fn is_finite(&self) -> bool {
        match self {
            Self::Double(number) => number.is_finite(),
            _ => true,
        }
    }

    pub fn to_value(&self) -> Value {
        match self {
            Self::Bool(truth) => Value::Bool(*truth),
            Self::Int(number) => Value::Int(*number),
            Self::Double(number) => Value::Double(*number),
            Self::Text(text) => Value::text(text),
        }
    }
}
