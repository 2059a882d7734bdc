//! The order-preserving encoding of index rows: comparing bytes compares values.
//!
//! | Value              | Bytes                                                            |
//! |--------------------|------------------------------------------------------------------|
//! | null               | `10`                                                             |
//! | integer, timestamp | `29 ± n`, then the low `n` bytes, big-endian                     |
//! | boolean            | `40` or `41`                                                     |
//! | blob, string       | `51`, the bytes (`00` as `01 01`, `01` as `01 02`), `00`         |
//! | double             | `60`, 8 bytes: the sign flipped, or every bit if negative        |
//! | point              | `70`, two such doubles                                           |
//! | key                | `80`, the escaped namespace, the path                            |
//! | key, not at home   | `81`, the escaped project, database and namespace, the path      |
//!
//! A path is each element's escaped kind and encoded id, then `00`, so a parent precedes its
//! descendants. A descending column has every bit flipped. A row is its columns, then the path.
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
const TEXT: u8 = 0x51;
const DOUBLE: u8 = 0x60;
const POINT: u8 = 0x70;
const KEY: u8 = 0x80;
const FOREIGN_KEY: u8 = 0x81;
/// Lists and embedded entities are never index values; a filter on one matches no row.
const UNORDERED: u8 = 0x90;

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
    out.pop();
    out
}

/// What comes before the path in a key that is encoded as a value.
pub fn before_path(partition: &Partition) -> Vec<u8> {
    let mut out = Vec::new();
    put_partition(&mut out, partition);
    out
}

fn put_partition(out: &mut Vec<u8>, Partition { database, namespace }: &Partition) {
    out.push(if database.is_some() { FOREIGN_KEY } else { KEY });
    let names = database.iter().flat_map(|it| [&it.project, &it.name]);
    names.chain([namespace]).for_each(|name| put_escaped(out, name.as_bytes()));
}

pub fn after(prefix: &[u8]) -> Vec<u8> {
    [prefix, &[AFTER]].concat()
}

pub fn flip(bytes: &mut [u8]) {
    bytes.iter_mut().for_each(|byte| *byte = !*byte);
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
        Value::Int(n) | Value::Timestamp(n) => put_int(out, *n),
        Value::Bool(truth) => out.push(if *truth { TRUE } else { FALSE }),
        Value::Blob(bytes) => {
            out.push(TEXT);
            put_escaped(out, bytes);
        }
        Value::Text(text) => put_text(out, text),
        Value::Double(x) => {
            out.push(DOUBLE);
            put_double(out, *x);
        }
        Value::Point(latitude, longitude) => {
            out.push(POINT);
            put_double(out, *latitude);
            put_double(out, *longitude);
        }
        Value::Key(key) => {
            put_partition(out, &key.partition);
            put_path(out, key);
        }
        Value::Entity(_) | Value::List(_) => out.push(UNORDERED),
    }
}

#[inline]
pub fn put_text(out: &mut Vec<u8>, text: &str) {
    out.push(TEXT);
    put_escaped(out, text.as_bytes());
}

pub fn put_path(out: &mut Vec<u8>, key: &Key) {
    for PathElement { kind, id } in &key.path {
        put_escaped(out, kind.as_bytes());
        match id {
            Id::Incomplete => put_int(out, 0),
            Id::Int(n) => put_int(out, *n),
            Id::Name(name) => put_text(out, name),
        }
    }
    out.push(END);
}

/// It tells the sign, and how many bytes follow.
#[inline]
fn int_tag(n: i64) -> u8 {
    let magnitude = if n < 0 { !n | 1 } else { n };
    let len = (64 - magnitude.leading_zeros()).div_ceil(8) as u8;
    if n < 0 { INT_ZERO - len } else { INT_ZERO + len }
}

fn put_int(out: &mut Vec<u8>, n: i64) {
    let tag = int_tag(n);
    out.push(tag);
    out.extend_from_slice(&n.to_be_bytes()[8 - usize::from(tag.abs_diff(INT_ZERO))..]);
}

fn put_double(out: &mut Vec<u8>, x: f64) {
    let bits = canonical(x).to_bits();
    out.extend((if bits >> 63 == 1 { !bits } else { bits | 1 << 63 }).to_be_bytes());
}

#[inline]
fn put_escaped(out: &mut Vec<u8>, bytes: &[u8]) {
    // Most text has nothing to escape. Copying it at once pays for all but the shortest.
    if bytes.len() > 3 && bytes.iter().fold(true, |plain, byte| plain & (*byte > ESCAPE)) {
        out.extend_from_slice(bytes);
        return out.push(END);
    }
    for &byte in bytes {
        if byte <= ESCAPE {
            out.extend([ESCAPE, byte + 1]);
        } else {
            out.push(byte);
        }
    }
    out.push(END);
}

/// Reads a row from the left. Every method gives `None` on bytes that no encoder wrote.
pub struct Decoder<'a> {
    rest: &'a [u8],
    /// Undoes a descending column's flip.
    mask: u8,
}

impl<'a> Decoder<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { rest: bytes, mask: 0 }
    }

    pub fn rest(&self) -> &'a [u8] {
        self.rest
    }

    /// The next column's bytes, undecoded.
    pub fn raw_column(&mut self, direction: Direction) -> Option<&'a [u8]> {
        self.face(direction);
        self.consumed_by(Self::skip_value)
    }

    pub fn raw_path(&mut self) -> Option<&'a [u8]> {
        self.face(Direction::Asc);
        self.consumed_by(Self::skip_path)
    }

    /// A timestamp comes back as an integer, and a blob that is UTF-8 as a string, as they do
    /// from a projection.
    pub fn column(&mut self, direction: Direction) -> Option<Value> {
        self.face(direction);
        Some(match self.byte()? {
            NULL => Value::Null,
            tag @ INT_MIN..=INT_MAX => Value::Int(self.int(tag)?),
            tag @ (FALSE | TRUE) => Value::Bool(tag == TRUE),
            TEXT => Value::from_index_bytes(self.escaped()?),
            DOUBLE => Value::Double(self.double()?),
            POINT => Value::Point(self.double()?, self.double()?),
            tag @ (KEY | FOREIGN_KEY) => {
                let [project, name] =
                    if tag == KEY { Default::default() } else { [self.text()?, self.text()?] };
                let partition = Partition::new(&project, &name, &self.text()?);
                Value::Key(Key { partition, path: self.elements(None)? })
            }
            _ => return None,
        })
    }

    pub fn key(&mut self, partition: &Partition) -> Option<Key> {
        self.key_of(partition, None)
    }

    /// Shares the name of `kind`, which it is likely to have.
    pub fn key_of(&mut self, partition: &Partition, kind: Option<&Name>) -> Option<Key> {
        self.face(Direction::Asc);
        Some(Key { partition: partition.clone(), path: self.elements(kind)? })
    }

    fn face(&mut self, direction: Direction) {
        self.mask = if direction == Direction::Desc { 0xff } else { 0 };
    }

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

    fn at_end(&self) -> Option<bool> {
        Some(self.rest.first()? ^ self.mask == END)
    }

    fn until_end(&mut self) -> Option<&'a [u8]> {
        let len = self.rest.iter().position(|byte| byte ^ self.mask == END)?;
        self.take(len + 1).map(|bytes| &bytes[..len])
    }

    fn skip_value(&mut self) -> Option<()> {
        match self.byte()? {
            NULL | FALSE | TRUE | UNORDERED => Some(()),
            tag @ INT_MIN..=INT_MAX => self.take(tag.abs_diff(INT_ZERO).into()).map(drop),
            TEXT => self.until_end().map(drop),
            DOUBLE => self.take(8).map(drop),
            POINT => self.take(16).map(drop),
            KEY => self.until_end().and_then(|_| self.skip_path()),
            FOREIGN_KEY => {
                (0..3).try_for_each(|_| self.until_end().map(drop)).and_then(|()| self.skip_path())
            }
            _ => None,
        }
    }

    fn skip_path(&mut self) -> Option<()> {
        while !self.at_end()? {
            self.until_end()?;
            match self.byte()? {
                TEXT => self.until_end()?,
                tag => self.take(tag.abs_diff(INT_ZERO).into())?,
            };
        }
        self.byte().map(drop)
    }

    fn int(&mut self, tag: u8) -> Option<i64> {
        let sign = if tag < INT_ZERO { -1 } else { 0 };
        let bytes = self.take(tag.abs_diff(INT_ZERO).into())?;
        let n = bytes.iter().fold(sign, |n, byte| n << 8 | i64::from(byte ^ self.mask));
        (int_tag(n) == tag).then_some(n)
    }

    fn double(&mut self) -> Option<f64> {
        let bits = self.take(8)?.iter().fold(0, |n, byte| n << 8 | u64::from(byte ^ self.mask));
        Some(f64::from_bits(if bits >> 63 == 1 { bits ^ 1 << 63 } else { !bits }))
    }

    fn escaped(&mut self) -> Option<Vec<u8>> {
        let raw = self.until_end()?;
        if self.mask == 0 && !raw.contains(&ESCAPE) {
            return Some(raw.to_vec());
        }
        let mut bytes = raw.iter().map(|byte| byte ^ self.mask);
        let mut out = Vec::with_capacity(raw.len());
        while let Some(byte) = bytes.next() {
            out.push(if byte == ESCAPE { bytes.next()?.checked_sub(1)? } else { byte });
        }
        Some(out)
    }

    fn text(&mut self) -> Option<String> {
        String::from_utf8(self.escaped()?).ok()
    }

    fn elements(&mut self, likely: Option<&Name>) -> Option<Vec<PathElement>> {
        let mut path = Vec::with_capacity(1);
        while !self.at_end()? {
            let start = self.rest;
            // Few kinds need unescaping, and the others take one allocation in place of two.
            let kind = match self.until_end()? {
                plain if self.mask == 0 && !plain.contains(&ESCAPE) => {
                    let known = likely.filter(|kind| kind.as_bytes() == plain).cloned();
                    known.or_else(|| Some(str::from_utf8(plain).ok()?.into()))?
                }
                _ => Self { rest: start, mask: self.mask }.text()?.into(),
            };
            let id = match self.byte()? {
                TEXT => Id::Name(self.text()?),
                INT_ZERO => Id::Incomplete,
                tag @ INT_MIN..=INT_MAX => Id::Int(self.int(tag)?),
                _ => return None,
            };
            path.push(PathElement { kind, id });
        }
        self.byte().map(|_| path)
    }
}
