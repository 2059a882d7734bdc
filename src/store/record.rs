//! An entity's properties as bytes. Its row is the encoded path, then this record.
//!
//! A record is a count and then (name number, field) pairs, with numbers as varints. A field is a
//! tag byte (the type, plus flags for "unindexed" and "has a meaning"), the meaning, and the value.
//! The stamp follows, unless format 1 wrote the record: the version, the time of the update, and
//! the entity's age at that time.

use foldhash::HashMap;
use prost::encoding::{decode_varint, encode_varint};

use crate::model::encoding::{self, Decoder};
use crate::model::{Direction, Embedded, Field, Name, Properties, Stamp, Value};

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

/// In place of a name's number: its length and its bytes follow.
const SPELT_OUT: u64 = u32::MAX as u64;
/// A kind with this many names uses them as data, so those of embedded entities are not kept.
pub const USUAL_NAMES: usize = 1000;

/// Above anything that a writer lets in; it only keeps a damaged record off the stack.
const MAX_DEPTH: usize = 100;

/// Encodes the records of one kind, numbering names as they first appear.
pub struct Encoder {
    pub names: Vec<Name>,
    /// The names that entities have at their top level.
    pub columns: Vec<String>,
    /// Each name's number, and whether it is among the columns. Made when it is first needed.
    numbers: Option<HashMap<Name, (u64, bool)>>,
}

impl Encoder {
    pub fn new(names: Vec<Name>, columns: Vec<String>) -> Self {
        Self { names, columns, numbers: None }
    }

    fn numbers(&mut self) -> &mut HashMap<Name, (u64, bool)> {
        self.numbers.get_or_insert_with(|| {
            let columns: foldhash::HashSet<_> = self.columns.iter().map(String::as_str).collect();
            let numbered = self.names.iter().zip(0..);
            numbered
                .map(|(name, number)| (name.clone(), (number, columns.contains(&**name))))
                .collect()
        })
    }

    pub fn put_record(&mut self, out: &mut Vec<u8>, properties: &Properties) {
        self.put_properties(out, properties, true);
    }

    fn put_properties(&mut self, out: &mut Vec<u8>, properties: &Properties, at_top: bool) {
        encode_varint(properties.0.len() as u64, out);
        for (place, (name, field)) in properties.0.iter().enumerate() {
            // Entities of one kind tend to list the same properties in the same order.
            let is_usual =
                self.names.len() == self.columns.len() && self.names.get(place) == Some(name);
            match if is_usual {
                Some((place as u64, true))
            } else {
                self.numbers().get(name).copied()
            } {
                Some((number, is_column)) if is_column || !at_top => encode_varint(number, out),
                None if !at_top && self.names.len() >= USUAL_NAMES => {
                    encode_varint(SPELT_OUT, out);
                    put_bytes(out, name.as_bytes());
                }
                known => {
                    encode_varint(self.learn(name, known.map(|(number, _)| number), at_top), out)
                }
            }
            self.put_field(out, field);
        }
    }

    fn learn(&mut self, name: &Name, number: Option<u64>, at_top: bool) -> u64 {
        let number = number.unwrap_or_else(|| {
            self.names.push(name.clone());
            self.names.len() as u64 - 1
        });
        if at_top {
            self.columns.push(name.to_string());
        }
        self.numbers().insert(name.clone(), (number, at_top));
        number
    }

    fn put_field(&mut self, out: &mut Vec<u8>, field: &Field) {
        let tag = out.len();
        out.push(if field.indexed { 0 } else { UNINDEXED });
        if field.meaning != 0 {
            out[tag] |= MEANING;
            put_signed(out, field.meaning.into());
        }
        let of_type = self.put_value(out, &field.value);
        out[tag] |= of_type;
    }

    /// Returns the type's tag.
    fn put_value(&mut self, out: &mut Vec<u8>, value: &Value) -> u8 {
        match value {
            Value::Null | Value::Bool(_) => {}
            Value::Text(text) => put_bytes(out, text.as_bytes()),
            Value::Blob(bytes) => put_bytes(out, bytes),
            Value::Int(n) | Value::Timestamp(n) => put_signed(out, *n),
            Value::Double(x) => out.extend(x.to_le_bytes()),
            Value::Point(latitude, longitude) => {
                out.extend([latitude, longitude].iter().flat_map(|x| x.to_le_bytes()))
            }
            Value::Key(_) => encoding::put_value(out, value),
            Value::Entity(inner) => {
                if let Some(key) = &inner.key {
                    encoding::put_value(out, &Value::Key(key.clone()));
                }
                self.put_properties(out, &inner.properties, false);
            }
            Value::List(elements) => {
                encode_varint(elements.len() as u64, out);
                elements.iter().for_each(|element| self.put_field(out, element));
            }
        }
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
}

pub fn put_stamp(out: &mut Vec<u8>, Stamp { version, created, updated }: Stamp) {
    encode_varint(version, out);
    put_signed(out, updated);
    put_signed(out, updated.wrapping_sub(created));
}

fn put_bytes(out: &mut Vec<u8>, bytes: &[u8]) {
    encode_varint(bytes.len() as u64, out);
    out.extend_from_slice(bytes);
}

fn put_signed(out: &mut Vec<u8>, n: i64) {
    encode_varint(((n << 1) ^ (n >> 63)).cast_unsigned(), out);
}

/// `None` if the bytes are not a record.
pub fn decode(bytes: &[u8], names: &[Name]) -> Option<(Properties, Stamp)> {
    let mut reader = Reader { bytes, names };
    Some((reader.properties(0)?, reader.stamp()?))
}

struct Reader<'a> {
    bytes: &'a [u8],
    names: &'a [Name],
}

impl<'a> Reader<'a> {
    #[inline(always)]
    fn number(&mut self) -> Option<u64> {
        if let [small @ 0..0x80, rest @ ..] = self.bytes {
            self.bytes = rest;
            return Some(u64::from(*small));
        }
        decode_varint(&mut self.bytes).ok()
    }

    /// A count of things that each take a byte or more, so it is safe to allocate for.
    fn count(&mut self) -> Option<usize> {
        usize::try_from(self.number()?).ok().filter(|count| *count <= self.bytes.len())
    }

    fn signed(&mut self) -> Option<i64> {
        self.number().map(|n| (n >> 1).cast_signed() ^ -(n & 1).cast_signed())
    }

    fn slice(&mut self) -> Option<&'a [u8]> {
        let len = self.count()?;
        self.bytes.split_off(..len)
    }

    fn double(&mut self) -> Option<f64> {
        self.bytes.split_off(..8)?.try_into().ok().map(f64::from_le_bytes)
    }

    fn key(&mut self) -> Option<crate::model::Key> {
        let mut decoder = Decoder::new(self.bytes);
        let Value::Key(key) = decoder.column(Direction::Asc)? else { return None };
        self.bytes = decoder.rest();
        Some(key)
    }

    fn stamp(&mut self) -> Option<Stamp> {
        if self.bytes.is_empty() {
            return Some(Stamp { version: 1, ..Stamp::default() });
        }
        let (version, updated) = (self.number()?, self.signed()?);
        Some(Stamp { version, updated, created: updated.wrapping_sub(self.signed()?) })
    }

    fn properties(&mut self, depth: usize) -> Option<Properties> {
        let count = self.count()?;
        let mut fields = Vec::with_capacity(count);
        for _ in 0..count {
            let name = match self.number()? {
                SPELT_OUT => str::from_utf8(self.slice()?).ok()?.into(),
                number => self.names.get(usize::try_from(number).ok()?)?.clone(),
            };
            fields.push((name, self.field(depth)?));
        }
        Some(Properties(fields))
    }

    fn list(&mut self, depth: usize) -> Option<Vec<Field>> {
        (0..self.count()?).map(|_| self.field(depth)).collect()
    }

    #[inline(always)]
    fn field(&mut self, depth: usize) -> Option<Field> {
        let tag = *self.bytes.split_off_first().filter(|_| depth < MAX_DEPTH)?;
        let meaning = if tag & MEANING == 0 { 0 } else { self.signed()?.try_into().ok()? };
        let value = match tag & !(UNINDEXED | MEANING) {
            NULL => Value::Null,
            FALSE => Value::Bool(false),
            TRUE => Value::Bool(true),
            INT => Value::Int(self.signed()?),
            TIMESTAMP => Value::Timestamp(self.signed()?),
            DOUBLE => Value::Double(self.double()?),
            TEXT => Value::text(str::from_utf8(self.slice()?).ok()?),
            BLOB => Value::Blob(self.slice()?.to_vec()),
            POINT => Value::Point(self.double()?, self.double()?),
            KEY => Value::Key(self.key()?),
            of_type @ (ENTITY | KEYED_ENTITY) => {
                let key = if of_type == KEYED_ENTITY { Some(self.key()?) } else { None };
                Value::Entity(Box::new(Embedded { key, properties: self.properties(depth + 1)? }))
            }
            LIST => Value::List(self.list(depth + 1)?),
            _ => return None,
        };
        Some(Field { value, indexed: tag & UNINDEXED == 0, meaning })
    }
}
