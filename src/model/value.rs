//! Property values and the order that indexes keep them in.
//!
//! Values sort by type first: null, integers and timestamps together, booleans, strings and blobs
//! together, doubles, points, and keys. `encoding` gives bytes that sort in the same order.

use std::cmp::Ordering;
use std::fmt;
use std::io::Read;

use flate2::read::ZlibDecoder;

use super::{Key, Properties, ZLIB_MEANING};

#[derive(Clone, Debug)]
pub enum Value {
    Null,
    Bool(bool),
    Int(i64),
    Double(f64),
    /// Microseconds since 1970, UTC.
    Timestamp(i64),
    Text(String),
    Blob(Vec<u8>),
    /// A latitude and a longitude, in degrees.
    Point(f64, f64),
    Key(Key),
    Entity(Box<Embedded>),
    List(Vec<Field>),
}

/// Compares structure; queries compare with [`Value::index_cmp`] instead. NaN equals itself, or a
/// filter or a recipe that holds one would differ from its own copy.
impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Entity(a), Self::Entity(b)) => a == b,
            (Self::List(a), Self::List(b)) => a == b,
            _ => self.type_of() == other.type_of() && self.index_eq(other),
        }
    }
}

/// An entity held as a value. Its key is optional and is never indexed.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Embedded {
    pub key: Option<Key>,
    pub properties: Properties,
}

/// A value as stored in a property or a list.
#[derive(Clone, Debug, PartialEq)]
pub struct Field {
    pub value: Value,
    /// This is always true of a list, because Datastore keeps the flag on the elements.
    pub indexed: bool,
    /// An App Engine type annotation, carried through unchanged. Zero is none.
    pub meaning: i32,
}

impl From<Value> for Field {
    fn from(value: Value) -> Self {
        Self { value, indexed: true, meaning: 0 }
    }
}

impl Field {
    /// The start of what a blob held before ndb compressed it. `None` for any other value.
    pub fn decompressed(&self, most_bytes: u64) -> Option<Vec<u8>> {
        let Value::Blob(compressed) = &self.value else { return None };
        if self.meaning != ZLIB_MEANING {
            return None;
        }
        let mut bytes = Vec::new();
        ZlibDecoder::new(&compressed[..]).take(most_bytes).read_to_end(&mut bytes).ok()?;
        Some(bytes)
    }

    pub fn exclude_from_indexes(&mut self) {
        match &mut self.value {
            Value::List(elements) => elements.iter_mut().for_each(Self::exclude_from_indexes),
            _ => self.indexed = false,
        }
    }

    pub(super) fn index_everything(&mut self) {
        self.indexed = true;
        match &mut self.value {
            Value::List(elements) => elements.iter_mut().for_each(Self::index_everything),
            Value::Entity(inner) => inner.properties.index_everything(),
            _ => {}
        }
    }

    /// A list's elements, or else this field alone.
    #[inline]
    pub(super) fn elements(&self) -> &[Self] {
        match &self.value {
            Value::List(elements) => elements,
            _ => std::slice::from_ref(self),
        }
    }
}

/// The variants are in index order. A workspace stores them by position.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize,
)]
#[serde(rename_all = "lowercase")]
pub enum Type {
    Null,
    Integer,
    Timestamp,
    Boolean,
    Blob,
    String,
    Double,
    Point,
    Key,
    Entity,
    List,
}

impl Type {
    /// Types of one rank interleave in an index; all of a lower rank come first.
    pub fn rank(self) -> Self {
        match self {
            Self::Timestamp => Self::Integer,
            Self::Blob => Self::String,
            other => other,
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

impl Value {
    pub fn text(text: impl Into<String>) -> Self {
        Self::Text(text.into())
    }

    pub fn list(values: impl IntoIterator<Item = Self>) -> Self {
        Self::List(values.into_iter().map(Field::from).collect())
    }

    /// Reads bytes as an index gives them back: a string if they are UTF-8, and else a blob.
    pub(super) fn from_index_bytes(bytes: Vec<u8>) -> Self {
        match String::from_utf8(bytes) {
            Ok(text) => Self::Text(text),
            Err(error) => Self::Blob(error.into_bytes()),
        }
    }

    /// A string, or a blob whose bytes are UTF-8. No query tells the two apart.
    pub fn as_text(&self) -> Option<&str> {
        match self {
            Self::Text(text) => Some(text),
            Self::Blob(bytes) => str::from_utf8(bytes).ok(),
            _ => None,
        }
    }

    /// An integer or a timestamp, which an index does not tell apart.
    pub fn as_int(&self) -> Option<i64> {
        match self {
            Self::Int(number) | Self::Timestamp(number) => Some(*number),
            _ => None,
        }
    }

    /// Visits every key in the value, those of embedded entities included.
    pub fn each_key_mut(&mut self, visit: &mut dyn FnMut(&mut Key)) {
        match self {
            Self::Key(key) => visit(key),
            Self::Entity(inner) => {
                if let Some(key) = &mut inner.key {
                    visit(key);
                }
                inner.properties.each_key_mut(visit);
            }
            Self::List(elements) => {
                for element in elements {
                    element.value.each_key_mut(visit);
                }
            }
            _ => {}
        }
    }

    /// Whether any key in the value names a database.
    pub(super) fn names_a_database(&self) -> bool {
        match self {
            Self::Key(key) => key.partition.database.is_some(),
            Self::Entity(inner) => {
                inner.key.as_ref().is_some_and(|key| key.partition.database.is_some())
                    || inner.properties.names_a_database()
            }
            Self::List(elements) => elements.iter().any(|element| element.value.names_a_database()),
            _ => false,
        }
    }

    pub fn type_of(&self) -> Type {
        match self {
            Self::Null => Type::Null,
            Self::Bool(_) => Type::Boolean,
            Self::Int(_) => Type::Integer,
            Self::Double(_) => Type::Double,
            Self::Timestamp(_) => Type::Timestamp,
            Self::Text(_) => Type::String,
            Self::Blob(_) => Type::Blob,
            Self::Point(..) => Type::Point,
            Self::Key(_) => Type::Key,
            Self::Entity(_) => Type::Entity,
            Self::List(_) => Type::List,
        }
    }

    /// Compares in Datastore's order, which is by type first, so every integer precedes every double.
    /// Lists and embedded entities have no order of their own.
    pub fn index_cmp(&self, other: &Self) -> Ordering {
        match (self, other) {
            (Self::Int(a) | Self::Timestamp(a), Self::Int(b) | Self::Timestamp(b)) => a.cmp(b),
            (Self::Bool(a), Self::Bool(b)) => a.cmp(b),
            (Self::Blob(a), Self::Blob(b)) => a.cmp(b),
            (Self::Text(a), Self::Text(b)) => a.cmp(b),
            (Self::Blob(a), Self::Text(b)) => a.as_slice().cmp(b.as_bytes()),
            (Self::Text(a), Self::Blob(b)) => a.as_bytes().cmp(b),
            (Self::Double(a), Self::Double(b)) => compare_doubles(*a, *b),
            (Self::Point(a_latitude, a_longitude), Self::Point(b_latitude, b_longitude)) => {
                let by_latitude = compare_doubles(*a_latitude, *b_latitude);
                by_latitude.then(compare_doubles(*a_longitude, *b_longitude))
            }
            (Self::Key(a), Self::Key(b)) => a.cmp(b),
            _ => self.type_of().rank().cmp(&other.type_of().rank()),
        }
    }

    pub fn index_eq(&self, other: &Self) -> bool {
        self.index_cmp(other).is_eq()
    }

    /// Its size in bytes, by Google's storage formulas.
    pub fn size(&self) -> u64 {
        match self {
            Self::Null | Self::Bool(_) => 1,
            Self::Int(_) | Self::Double(_) | Self::Timestamp(_) => 8,
            Self::Point(..) => 16,
            Self::Text(text) => text.len() as u64 + 1,
            Self::Blob(bytes) => bytes.len() as u64,
            Self::Key(key) => key.size(),
            Self::Entity(inner) => {
                let key_size = inner.key.as_ref().map_or(0, Key::size);
                key_size + inner.properties.size() + Properties::OVERHEAD_BYTES
            }
            Self::List(elements) => elements.iter().map(|element| element.value.size()).sum(),
        }
    }
}

fn compare_doubles(a: f64, b: f64) -> Ordering {
    canonical(a).total_cmp(&canonical(b))
}

/// An index has only one zero and one NaN, and that NaN sorts above infinity.
pub(super) fn canonical(number: f64) -> f64 {
    const POSITIVE_NAN: f64 = f64::from_bits(0x7ff8 << 48);
    if number.is_nan() {
        return POSITIVE_NAN;
    }
    // Adding zero turns a negative zero into a positive one, and changes nothing else.
    number + 0.0
}
