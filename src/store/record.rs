//! An entity's properties as bytes. Its row is the encoded path, then this record.
//!
//! A record is a count and then (name, field) pairs, with numbers as varints. A name is its number
//! in the kind's [`NameTable`], or is spelt out if the table is full. A field is a tag byte (the
//! type, plus flags for "unindexed" and "has a meaning"), the meaning, and the value. The stamp
//! follows, unless format 1 wrote the record: the version, the time of the update, and the entity's
//! age at that time.
//!
//! For example, if `pages` is name 4, then `{pages: 3}` is `01 04 03 06`: one pair, name 4, the tag
//! of an integer, and 3 with its sign in the lowest bit.

use std::sync::{Arc, OnceLock};

use foldhash::HashMap;
use prost::encoding::{decode_varint, encode_varint};

use crate::model::encoding::{self, Decoder};
use crate::model::{Direction, Embedded, Field, Key, Name, Properties, Stamp, Value};

const NULL: u8 = 0;
const FALSE: u8 = 1;
const TRUE: u8 = 2;
const INT: u8 = 3;
const TIMESTAMP: u8 = 4;
const DOUBLE: u8 = 5;
const TEXT: u8 = 6;
const BLOB: u8 = 7;
const POINT: u8 = 8;
const KEY: u8 = 9;
const ENTITY: u8 = 10;
const KEYED_ENTITY: u8 = 11;
const LIST: u8 = 12;
const UNINDEXED: u8 = 0x40;
const MEANING: u8 = 0x80;

/// This stands in place of a name's number when the name's length and bytes follow.
const SPELT_OUT: u64 = u32::MAX as u64;
/// A kind with more names than this uses them as data, and numbering them would save nothing.
const MOST_NUMBERED_NAMES: usize = 1000;
/// This is above anything that a writer lets in. It only keeps a damaged record off the stack.
const MAX_DEPTH: usize = 100;

/// The first names that a kind has met. Records refer to them by place, so none is ever removed.
#[derive(Clone, Debug, Default)]
pub struct NameTable {
    names: Vec<Name>,
    /// Each name's place. Most kinds never need this, so it is made at its first use.
    numbers: OnceLock<HashMap<Name, u64>>,
}

impl NameTable {
    pub fn new(names: Vec<Name>) -> Self {
        Self { names, numbers: OnceLock::new() }
    }

    pub fn as_slice(&self) -> &[Name] {
        &self.names
    }

    /// Entities of one kind tend to list the same properties in the same order, so a name's place
    /// in its entity is tried first.
    #[inline]
    fn number_of(&self, name: &Name, place_in_entity: usize) -> Option<u64> {
        if self.names.get(place_in_entity) == Some(name) {
            return Some(place_in_entity as u64);
        }
        let numbers = self.numbers.get_or_init(|| self.names.iter().cloned().zip(0..).collect());
        numbers.get(name).copied()
    }

    fn push(&mut self, name: &Name) -> u64 {
        let number = self.names.len() as u64;
        self.names.push(name.clone());
        if let Some(numbers) = self.numbers.get_mut() {
            numbers.insert(name.clone(), number);
        }
        number
    }
}

/// Writes one record, and numbers the names that are new to its kind.
pub struct RecordEncoder<'a> {
    pub out: &'a mut Vec<u8>,
    pub names: &'a mut Arc<NameTable>,
}

impl RecordEncoder<'_> {
    pub fn put_properties(&mut self, properties: &Properties) {
        encode_varint(properties.0.len() as u64, self.out);
        for (place, (name, field)) in properties.0.iter().enumerate() {
            self.put_name(name, place);
            self.put_field(field);
        }
    }

    #[inline]
    fn put_name(&mut self, name: &Name, place_in_entity: usize) {
        if let Some(number) = self.names.number_of(name, place_in_entity) {
            encode_varint(number, self.out);
        } else if self.names.as_slice().len() < MOST_NUMBERED_NAMES {
            let number = Arc::make_mut(self.names).push(name);
            encode_varint(number, self.out);
        } else {
            encode_varint(SPELT_OUT, self.out);
            put_bytes(self.out, name.as_bytes());
        }
    }

    fn put_field(&mut self, field: &Field) {
        let mut tag = type_tag(&field.value);
        if !field.indexed {
            tag |= UNINDEXED;
        }
        if field.meaning == 0 {
            self.out.push(tag);
        } else {
            self.out.push(tag | MEANING);
            put_signed(self.out, field.meaning.into());
        }
        self.put_value(&field.value);
    }

    fn put_value(&mut self, value: &Value) {
        match value {
            // The tag says all that there is to say of these.
            Value::Null | Value::Bool(_) => {}
            Value::Text(text) => put_bytes(self.out, text.as_bytes()),
            Value::Blob(bytes) => put_bytes(self.out, bytes),
            Value::Int(number) | Value::Timestamp(number) => put_signed(self.out, *number),
            Value::Double(number) => self.out.extend(number.to_le_bytes()),
            Value::Point(latitude, longitude) => {
                self.out.extend(latitude.to_le_bytes());
                self.out.extend(longitude.to_le_bytes());
            }
            Value::Key(key) => encoding::put_key(self.out, key),
            Value::Entity(inner) => {
                if let Some(key) = &inner.key {
                    encoding::put_key(self.out, key);
                }
                self.put_properties(&inner.properties);
            }
            Value::List(elements) => {
                encode_varint(elements.len() as u64, self.out);
                for element in elements {
                    self.put_field(element);
                }
            }
        }
    }
}

fn type_tag(value: &Value) -> u8 {
    match value {
        Value::Null => NULL,
        Value::Bool(false) => FALSE,
        Value::Bool(true) => TRUE,
        Value::Int(_) => INT,
        Value::Timestamp(_) => TIMESTAMP,
        Value::Double(_) => DOUBLE,
        Value::Text(_) => TEXT,
        Value::Blob(_) => BLOB,
        Value::Point(..) => POINT,
        Value::Key(_) => KEY,
        Value::Entity(inner) if inner.key.is_some() => KEYED_ENTITY,
        Value::Entity(_) => ENTITY,
        Value::List(_) => LIST,
    }
}

pub fn put_stamp(out: &mut Vec<u8>, stamp: Stamp) {
    encode_varint(stamp.version, out);
    put_signed(out, stamp.updated);
    put_signed(out, stamp.updated.wrapping_sub(stamp.created));
}

fn put_bytes(out: &mut Vec<u8>, bytes: &[u8]) {
    encode_varint(bytes.len() as u64, out);
    out.extend_from_slice(bytes);
}

/// Uses protobuf's zigzag encoding, which keeps small negative numbers short.
fn put_signed(out: &mut Vec<u8>, number: i64) {
    let zigzag = (number << 1) ^ (number >> 63);
    encode_varint(zigzag.cast_unsigned(), out);
}

/// Gives `None` if the bytes are not a record.
pub fn decode(bytes: &[u8], names: &NameTable) -> Option<(Properties, Stamp)> {
    let mut reader = RecordReader { bytes, names: names.as_slice() };
    let properties = reader.properties(0)?;
    Some((properties, reader.stamp()?))
}

/// Every method gives `None` on bytes that no encoder wrote.
struct RecordReader<'a> {
    bytes: &'a [u8],
    names: &'a [Name],
}

impl<'a> RecordReader<'a> {
    #[inline(always)]
    fn number(&mut self) -> Option<u64> {
        // A varint below 0x80 is one byte, and most are, so those skip the general decoder.
        if let [small @ 0..0x80, rest @ ..] = self.bytes {
            self.bytes = rest;
            return Some(u64::from(*small));
        }
        decode_varint(&mut self.bytes).ok()
    }

    /// Reads a count of things that each take a byte or more, so it is safe to allocate for.
    fn count(&mut self) -> Option<usize> {
        let count = usize::try_from(self.number()?).ok()?;
        if count > self.bytes.len() {
            return None;
        }
        Some(count)
    }

    fn signed(&mut self) -> Option<i64> {
        let zigzag = self.number()?;
        let sign = -(zigzag & 1).cast_signed();
        Some((zigzag >> 1).cast_signed() ^ sign)
    }

    fn slice(&mut self) -> Option<&'a [u8]> {
        let len = self.count()?;
        self.bytes.split_off(..len)
    }

    fn text(&mut self) -> Option<&'a str> {
        str::from_utf8(self.slice()?).ok()
    }

    fn double(&mut self) -> Option<f64> {
        let bytes = self.bytes.split_off(..8)?.try_into().ok()?;
        Some(f64::from_le_bytes(bytes))
    }

    fn key(&mut self) -> Option<Key> {
        let mut decoder = Decoder::new(self.bytes);
        let Value::Key(key) = decoder.column(Direction::Asc)? else { return None };
        self.bytes = decoder.rest();
        Some(key)
    }

    fn stamp(&mut self) -> Option<Stamp> {
        if self.bytes.is_empty() {
            // Format 1 wrote this record.
            return Some(Stamp { version: 1, ..Stamp::default() });
        }
        let version = self.number()?;
        let updated = self.signed()?;
        let age = self.signed()?;
        Some(Stamp { version, updated, created: updated.wrapping_sub(age) })
    }

    fn properties(&mut self, depth: usize) -> Option<Properties> {
        let count = self.count()?;
        let mut fields = Vec::with_capacity(count);
        for _ in 0..count {
            let name = match self.number()? {
                SPELT_OUT => self.text()?.into(),
                number => self.names.get(usize::try_from(number).ok()?)?.clone(),
            };
            fields.push((name, self.field(depth)?));
        }
        Some(Properties(fields))
    }

    fn list(&mut self, depth: usize) -> Option<Vec<Field>> {
        let count = self.count()?;
        (0..count).map(|_| self.field(depth)).collect()
    }

    fn embedded(&mut self, key: Option<Key>, depth: usize) -> Option<Value> {
        let properties = self.properties(depth)?;
        Some(Value::Entity(Box::new(Embedded { key, properties })))
    }

    #[inline(always)]
    fn field(&mut self, depth: usize) -> Option<Field> {
        if depth >= MAX_DEPTH {
            return None;
        }
        let tag = *self.bytes.split_off_first()?;
        let meaning = if tag & MEANING == 0 { 0 } else { self.signed()?.try_into().ok()? };
        let value = match tag & !(UNINDEXED | MEANING) {
            NULL => Value::Null,
            FALSE => Value::Bool(false),
            TRUE => Value::Bool(true),
            INT => Value::Int(self.signed()?),
            TIMESTAMP => Value::Timestamp(self.signed()?),
            DOUBLE => Value::Double(self.double()?),
            TEXT => Value::text(self.text()?),
            BLOB => Value::Blob(self.slice()?.to_vec()),
            POINT => Value::Point(self.double()?, self.double()?),
            KEY => Value::Key(self.key()?),
            ENTITY => self.embedded(None, depth + 1)?,
            KEYED_ENTITY => {
                let key = self.key()?;
                self.embedded(Some(key), depth + 1)?
            }
            LIST => Value::List(self.list(depth + 1)?),
            _ => return None,
        };
        Some(Field { value, indexed: tag & UNINDEXED == 0, meaning })
    }
}
