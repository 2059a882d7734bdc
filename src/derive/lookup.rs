//! The values that a derived property holds, and how a search asks for them.

use crate::model::{Value, encoding};
use crate::query::{Filter, Interval};

/// A derived value. It is borrowed, because n-grams come by the million.
#[derive(Clone, Copy, Debug)]
pub enum Term<'a> {
    Text(&'a str),
    Int(i64),
    Bool(bool),
}

impl<'a> Term<'a> {
    /// As in an index, a timestamp is its integer and a blob that is UTF-8 is its string. Doubles,
    /// points, keys and nulls have no term.
    pub(super) fn of(value: &'a Value) -> Option<Self> {
        match value {
            Value::Text(_) | Value::Blob(_) => value.as_text().map(Self::Text),
            Value::Bool(truth) => Some(Self::Bool(*truth)),
            other => other.as_int().map(Self::Int),
        }
    }

    pub fn to_value(self) -> Value {
        match self {
            Self::Text(text) => Value::text(text),
            Self::Int(number) => Value::Int(number),
            Self::Bool(truth) => Value::Bool(truth),
        }
    }

    /// Appends the value as an index row has it, without copying a text first.
    #[inline]
    pub fn encode(self, out: &mut Vec<u8>) {
        match self {
            Self::Text(text) => encoding::put_text(out, text),
            other => encoding::put_value(out, &other.to_value()),
        }
    }
}

/// What to ask of a derived property in place of a clause.
#[derive(Clone, Debug)]
pub struct Lookup {
    pub terms: Terms,
    /// Whether there are no false positives, so that no residual filter is needed.
    pub exact: bool,
}

#[derive(Clone, Debug)]
pub enum Terms {
    /// An entity must have every one of these.
    All(Vec<Value>),
    /// An entity must have at least one of these.
    Any(Vec<Value>),
    /// An entity must have a value in this interval.
    Range(Interval),
}

impl Lookup {
    /// More terms than this would never fit in one IN, or in one set of subqueries.
    pub(super) const MAX_ALTERNATIVES: usize = 30;

    pub(super) fn one(term: Value, exact: bool) -> Self {
        Self { terms: Terms::All(vec![term]), exact }
    }

    /// Gives `None` if there is nothing to look for.
    pub(super) fn all(terms: Vec<Value>, exact: bool) -> Option<Self> {
        if terms.is_empty() { None } else { Some(Self { terms: Terms::All(terms), exact }) }
    }

    /// Gives `None` if there is nothing to look for.
    pub(super) fn any(terms: Vec<Value>, exact: bool) -> Option<Self> {
        if terms.is_empty() { None } else { Some(Self { terms: Terms::Any(terms), exact }) }
    }

    pub fn to_filter(&self, property: &str) -> Filter {
        match &self.terms {
            Terms::All(terms) => {
                Filter::all(terms.iter().map(|term| Filter::one_of(property, vec![term.clone()])))
            }
            Terms::Any(terms) => Filter::one_of(property, terms.clone()),
            Terms::Range(interval) => interval.to_filter(property),
        }
    }
}
