//! The order-preserving encoding of index rows: comparing bytes compares values.
//!
//! | Value              | Bytes                                                    |
//! |--------------------|----------------------------------------------------------|
//! | null               | `10`                                                     |
//! | integer, timestamp | `29 ± n`, then the low `n` bytes, big-endian             |
//! | boolean            | `40` or `41`                                             |
//! | string, blob       | `51`, the bytes (`00` as `01 01`, `01` as `01 02`), `00` |
//! | double             | `60`, 8 bytes: the sign flipped, or all bits if negative |
//! | point              | `70`, two such doubles                                   |
//! | key                | `80`, the escaped namespace, the path                    |
//! | key, not at home   | `81`, the escaped project, database, namespace, the path |
//!
//! A path is each element's escaped kind and encoded id, then `00`, so a parent precedes its
//! descendants. A descending column has every bit flipped. A row is its columns, then the path.
//!
//! For example, the row for the value 300 in the entity `KEY(A, 1)` is:
//!
//! ```text
//! 2b 01 2c | 41 00 | 2a 01 | 00
//! 300      | "A"   | 1     | end of the path
//! ```
//!
//! No encoding is a prefix of another, and none starts with [`AFTER`]. So `prefix + AFTER` sorts
//! after every row that starts with `prefix` and before every later one.

use super::value::canonical;
use super::{Direction, Id, Key, Name, Partition, PathElement, Value};

pub const AFTER: u8 = 0xff;

const END: u8 = 0x00;
const ESCAPE: u8 = 0x01;
const NULL: u8 = 0x10;
const INT_MIN: u8 = 0x21;
const INT_ZERO: u8 = 0x29;
const INT_MAX: u8 = 0x31;
const FALSE: u8 = 0x40;
const TRUE: u8 = 0x41;
const BYTES: u8 = 0x51;
const DOUBLE: u8 = 0x60;
const POINT: u8 = 0x70;
const KEY: u8 = 0x80;
const FOREIGN_KEY: u8 = 0x81;
/// Lists and embedded entities are never index values, so a filter on one matches no row.
const UNORDERED: u8 = 0x90;

const SIGN_BIT: u64 = 1 << 63;

pub fn encode(value: &Value, direction: Direction) -> Vec<u8> {
    let mut out = Vec::new();
    put_column(&mut out, value, direction);
    out
}

pub fn encode_path(key: &Key) -> Vec<u8> {
    let mut out = Vec::new();
    put_path(&mut out, key);
    out
}

/// What the paths of `key` and of all its descendants start with.
pub fn ancestor_prefix(key: &Key) -> Vec<u8> {
    let mut out = encode_path(key);
    // This drops the path's `END`, where a descendant's path goes on with more elements.
    out.pop();
    out
}

/// What comes before the path in a key that is encoded as a value.
pub fn before_path(partition: &Partition) -> Vec<u8> {
    let mut out = Vec::new();
    put_partition(&mut out, partition);
    out
}

/// Bytes that sort just after every row that starts with `prefix`.
pub fn after(prefix: &[u8]) -> Vec<u8> {
    [prefix, &[AFTER]].concat()
}

/// Turns an ascending column into a descending one, or back.
pub fn flip(bytes: &mut [u8]) {
    for byte in bytes {
        *byte = !*byte;
    }
}

pub fn put_column(out: &mut Vec<u8>, value: &Value, direction: Direction) {
    let start = out.len();
    put_value(out, value);
    if direction == Direction::Desc {
        flip(&mut out[start..]);
    }
}

pub fn put_value(out: &mut Vec<u8>, value: &Value) {
    match value {
        Value::Null => out.push(NULL),
        Value::Int(number) | Value::Timestamp(number) => put_int(out, *number),
        Value::Bool(false) => out.push(FALSE),
        Value::Bool(true) => out.push(TRUE),
        Value::Blob(bytes) => put_bytes(out, bytes),
        Value::Text(text) => put_text(out, text),
        Value::Double(number) => {
            out.push(DOUBLE);
            put_double(out, *number);
        }
        Value::Point(latitude, longitude) => {
            out.push(POINT);
            put_double(out, *latitude);
            put_double(out, *longitude);
        }
        Value::Key(key) => put_key(out, key),
        Value::Entity(_) | Value::List(_) => out.push(UNORDERED),
    }
}

#[inline]
pub fn put_text(out: &mut Vec<u8>, text: &str) {
    put_bytes(out, text.as_bytes());
}

#[inline]
fn put_bytes(out: &mut Vec<u8>, bytes: &[u8]) {
    out.push(BYTES);
    put_escaped(out, bytes);
}

/// Writes a key as a value: its partition, then its path.
pub fn put_key(out: &mut Vec<u8>, key: &Key) {
    put_partition(out, &key.partition);
    put_path(out, key);
}

fn put_partition(out: &mut Vec<u8>, partition: &Partition) {
    match &partition.database {
        None => out.push(KEY),
        Some(database) => {
            out.push(FOREIGN_KEY);
            put_escaped(out, database.project.as_bytes());
            put_escaped(out, database.name.as_bytes());
        }
    }
    put_escaped(out, partition.namespace.as_bytes());
}

pub fn put_path(out: &mut Vec<u8>, key: &Key) {
    for PathElement { kind, id } in &key.path {
        put_escaped(out, kind.as_bytes());
        match id {
            Id::Incomplete => put_int(out, 0),
            Id::Int(number) => put_int(out, *number),
            Id::Name(name) => put_text(out, name),
        }
    }
    out.push(END);
}

/// An integer's tag tells its sign, and how many bytes follow.
#[inline]
fn int_tag(number: i64) -> u8 {
    // The low bit is set so that -1 takes a byte, and does not share the tag of zero.
    let magnitude = if number < 0 { !number | 1 } else { number };
    let len = (64 - magnitude.leading_zeros()).div_ceil(8) as u8;
    if number < 0 { INT_ZERO - len } else { INT_ZERO + len }
}

/// How many bytes follow an integer's tag.
#[inline]
fn int_len(tag: u8) -> usize {
    tag.abs_diff(INT_ZERO).into()
}

fn put_int(out: &mut Vec<u8>, number: i64) {
    let tag = int_tag(number);
    out.push(tag);
    out.extend_from_slice(&number.to_be_bytes()[8 - int_len(tag)..]);
}

fn put_double(out: &mut Vec<u8>, number: f64) {
    let bits = canonical(number).to_bits();
    let ordered = if bits & SIGN_BIT == 0 { bits | SIGN_BIT } else { !bits };
    out.extend(ordered.to_be_bytes());
}

#[inline]
fn put_escaped(out: &mut Vec<u8>, bytes: &[u8]) {
    // Most text has nothing to escape, and copying it at once pays for all but the shortest.
    if bytes.len() > 3 && needs_no_escape(bytes) {
        out.extend_from_slice(bytes);
    } else {
        for &byte in bytes {
            if byte <= ESCAPE {
                out.extend([ESCAPE, byte + 1]);
            } else {
                out.push(byte);
            }
        }
    }
    out.push(END);
}

/// It reads every byte even after finding one to escape, which lets the compiler test many at once.
#[inline]
fn needs_no_escape(bytes: &[u8]) -> bool {
    bytes.iter().fold(true, |is_plain, byte| is_plain & (*byte > ESCAPE))
}

/// Reads a row from the left. Every method gives `None` on bytes that no encoder wrote.
pub struct Decoder<'a> {
    rest: &'a [u8],
    /// Each byte is read through this, which undoes a descending column's flip.
    mask: u8,
}

impl<'a> Decoder<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { rest: bytes, mask: 0 }
    }

    /// The bytes that have not been read yet.
    pub fn rest(&self) -> &'a [u8] {
        self.rest
    }

    /// Reads the next column's bytes without decoding them.
    pub fn raw_column(&mut self, direction: Direction) -> Option<&'a [u8]> {
        self.set_direction(direction);
        self.consumed_by(Self::skip_value)
    }

    /// Reads a path's bytes without decoding them.
    pub fn raw_path(&mut self) -> Option<&'a [u8]> {
        self.set_direction(Direction::Asc);
        self.consumed_by(Self::skip_path)
    }

    /// Reads the next column. A timestamp comes back as an integer, and a blob that is UTF-8 as a
    /// string, as they do from a projection.
    pub fn column(&mut self, direction: Direction) -> Option<Value> {
        self.set_direction(direction);
        let value = match self.byte()? {
            NULL => Value::Null,
            tag @ INT_MIN..=INT_MAX => Value::Int(self.int(tag)?),
            FALSE => Value::Bool(false),
            TRUE => Value::Bool(true),
            BYTES => Value::from_index_bytes(self.escaped()?),
            DOUBLE => Value::Double(self.double()?),
            POINT => Value::Point(self.double()?, self.double()?),
            KEY => self.key_value("", "")?,
            FOREIGN_KEY => {
                let project = self.text()?;
                let database = self.text()?;
                self.key_value(&project, &database)?
            }
            _ => return None,
        };
        Some(value)
    }

    /// Reads a path, as a key in the given partition.
    pub fn key(&mut self, partition: &Partition) -> Option<Key> {
        self.key_of(partition, None)
    }

    /// Like [`Self::key`], but an element of `likely_kind` shares that name and allocates none.
    pub fn key_of(&mut self, partition: &Partition, likely_kind: Option<&Name>) -> Option<Key> {
        self.set_direction(Direction::Asc);
        Some(Key { partition: partition.clone(), path: self.path(likely_kind)? })
    }

    fn set_direction(&mut self, direction: Direction) {
        self.mask = if direction == Direction::Desc { 0xff } else { 0 };
    }

    /// Runs `skip`, and gives the bytes that it passed over, as they are stored.
    fn consumed_by(&mut self, skip: fn(&mut Self) -> Option<()>) -> Option<&'a [u8]> {
        let start = self.rest;
        skip(self)?;
        Some(&start[..start.len() - self.rest.len()])
    }

    fn take(&mut self, len: usize) -> Option<&'a [u8]> {
        self.rest.split_off(..len)
    }

    fn byte(&mut self) -> Option<u8> {
        Some(self.take(1)?[0] ^ self.mask)
    }

    /// Whether the next byte ends a path. It gives `None` if there is no next byte.
    fn is_at_end(&self) -> Option<bool> {
        Some(self.rest.first()? ^ self.mask == END)
    }

    /// Reads an escaped string and its end, and gives the string as it is stored.
    fn until_end(&mut self) -> Option<&'a [u8]> {
        let len = self.rest.iter().position(|byte| byte ^ self.mask == END)?;
        let with_end = self.take(len + 1)?;
        Some(&with_end[..len])
    }

    fn skip_value(&mut self) -> Option<()> {
        match self.byte()? {
            NULL | FALSE | TRUE | UNORDERED => {}
            tag @ INT_MIN..=INT_MAX => _ = self.take(int_len(tag))?,
            BYTES => _ = self.until_end()?,
            DOUBLE => _ = self.take(8)?,
            POINT => _ = self.take(16)?,
            tag @ (KEY | FOREIGN_KEY) => {
                // A key at home has only a namespace. Any other has a project and a database too.
                let partition_names = if tag == KEY { 1 } else { 3 };
                for _ in 0..partition_names {
                    self.until_end()?;
                }
                self.skip_path()?;
            }
            _ => return None,
        }
        Some(())
    }

    fn skip_path(&mut self) -> Option<()> {
        while !self.is_at_end()? {
            // Each element is a kind, and then a name or an integer.
            self.until_end()?;
            match self.byte()? {
                BYTES => self.until_end()?,
                tag => self.take(int_len(tag))?,
            };
        }
        self.byte()?;
        Some(())
    }

    fn int(&mut self, tag: u8) -> Option<i64> {
        // The high bytes that were left out are all ones in a negative number.
        let mut number = if tag < INT_ZERO { -1 } else { 0 };
        for byte in self.take(int_len(tag))? {
            number = number << 8 | i64::from(byte ^ self.mask);
        }
        // An encoder uses no more bytes than a number needs.
        if int_tag(number) == tag { Some(number) } else { None }
    }

    fn double(&mut self) -> Option<f64> {
        let mut ordered = 0;
        for byte in self.take(8)? {
            ordered = ordered << 8 | u64::from(byte ^ self.mask);
        }
        let bits = if ordered & SIGN_BIT == 0 { !ordered } else { ordered ^ SIGN_BIT };
        Some(f64::from_bits(bits))
    }

    /// Whether stored bytes are the string itself, being neither flipped nor escaped.
    fn is_plain(&self, stored: &[u8]) -> bool {
        self.mask == 0 && !stored.contains(&ESCAPE)
    }

    fn escaped(&mut self) -> Option<Vec<u8>> {
        let stored = self.until_end()?;
        if self.is_plain(stored) { Some(stored.to_vec()) } else { self.unescape(stored) }
    }

    fn unescape(&self, stored: &[u8]) -> Option<Vec<u8>> {
        let mut bytes = stored.iter().map(|byte| byte ^ self.mask);
        let mut plain = Vec::with_capacity(stored.len());
        while let Some(byte) = bytes.next() {
            if byte == ESCAPE {
                plain.push(bytes.next()?.checked_sub(1)?);
            } else {
                plain.push(byte);
            }
        }
        Some(plain)
    }

    fn text(&mut self) -> Option<String> {
        String::from_utf8(self.escaped()?).ok()
    }

    /// Reads the namespace and the path of a key that is a value.
    fn key_value(&mut self, project: &str, database: &str) -> Option<Value> {
        let partition = Partition::new(project, database, &self.text()?);
        Some(Value::Key(Key { partition, path: self.path(None)? }))
    }

    fn path(&mut self, likely_kind: Option<&Name>) -> Option<Vec<PathElement>> {
        let mut path = Vec::with_capacity(1);
        while !self.is_at_end()? {
            let kind = self.kind(likely_kind)?;
            let id = match self.byte()? {
                BYTES => Id::Name(self.text()?),
                INT_ZERO => Id::Incomplete,
                tag @ INT_MIN..=INT_MAX => Id::Int(self.int(tag)?),
                _ => return None,
            };
            path.push(PathElement { kind, id });
        }
        self.byte()?;
        Some(path)
    }

    #[inline]
    fn kind(&mut self, likely: Option<&Name>) -> Option<Name> {
        let stored = self.until_end()?;
        if !self.is_plain(stored) {
            return Some(String::from_utf8(self.unescape(stored)?).ok()?.into());
        }
        match likely {
            Some(likely) if likely.as_bytes() == stored => Some(likely.clone()),
            _ => Some(str::from_utf8(stored).ok()?.into()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_row_is_its_value_and_then_its_path() {
        let mut row = encode(&Value::Int(300), Direction::Asc);
        put_path(&mut row, &Key::root("A", Id::Int(1)));
        assert_eq!(row, [0x2b, 0x01, 0x2c, 0x41, 0x00, 0x2a, 0x01, 0x00]);
    }

    #[test]
    fn a_blob_is_indexed_as_the_string_of_the_same_bytes() {
        let blob = Value::Blob(b"rex".to_vec());
        assert!(blob.index_eq(&Value::text("rex")));
        let encoded = encode(&blob, Direction::Asc);
        assert_eq!(encoded, encode(&Value::text("rex"), Direction::Asc));
        assert_eq!(Decoder::new(&encoded).column(Direction::Asc), Some(Value::text("rex")));

        let not_text = Value::Blob(vec![0xff]);
        let encoded = encode(&not_text, Direction::Desc);
        assert_eq!(Decoder::new(&encoded).column(Direction::Desc), Some(not_text));
    }
}
