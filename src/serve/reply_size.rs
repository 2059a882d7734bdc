//! How large a reply is on the wire, where gRPC clients usually take at most 4 MiB.
//!
//! An entity's stored size is no guide: a boolean in a list is stored in one byte and sent in seven,
//! and every key is sent with its project. A query must decide whether to go on before it has
//! converted its rows, so this works out an upper bound from the entity itself.

use crate::model::{Entity, Field, Id, Key, Properties, Value};

/// The most that a reply's results may take. The rest of the 4 MiB is for its other fields.
pub const MOST_RESULT_BYTES: usize = (4 << 20) - (64 << 10);
/// The most that the tag and the length before a string or a message take.
pub const FRAME_BYTES: usize = 6;
/// The most that a number takes, with its tag.
const NUMBER_BYTES: usize = 11;
/// The most that a message of two numbers takes, such as a time or a point.
const PAIR_BYTES: usize = 2 + 2 * NUMBER_BYTES;
/// A boolean, a null or `exclude_from_indexes`.
const FLAG_BYTES: usize = 3;

/// Gives sizes that are never below those on the wire.
#[derive(Clone, Copy)]
pub struct WireSizer {
    /// The most bytes of project and database that a key can gain on its way into the reply.
    pub added_name_bytes: usize,
}

impl WireSizer {
    /// An entity in a query's reply, with its version and its times but without its cursor.
    pub fn result(self, entity: &Entity) -> usize {
        let stamp = NUMBER_BYTES + 2 * PAIR_BYTES;
        // A projection gives each value a meaning, which takes two bytes with its tag.
        let meanings = entity.properties.0.len() * 2;
        let content = self.key(&entity.key) + self.properties(&entity.properties) + meanings;
        FRAME_BYTES + stamp + FRAME_BYTES + content
    }

    fn key(self, key: &Key) -> usize {
        let mut bytes = 2 * FRAME_BYTES + self.added_name_bytes;
        for name in key.partition.names() {
            bytes += FRAME_BYTES + name.len();
        }
        for element in &key.path {
            bytes += 2 * FRAME_BYTES + element.kind.len();
            bytes += match &element.id {
                Id::Name(name) => FRAME_BYTES + name.len(),
                Id::Int(_) | Id::Incomplete => NUMBER_BYTES,
            };
        }
        bytes
    }

    fn properties(self, properties: &Properties) -> usize {
        let mut bytes = 0;
        for (name, field) in &properties.0 {
            bytes += 2 * FRAME_BYTES + name.len() + self.field(field);
        }
        bytes
    }

    fn field(self, field: &Field) -> usize {
        let mut bytes = FRAME_BYTES + self.value(&field.value);
        if field.meaning != 0 {
            bytes += NUMBER_BYTES;
        }
        if !field.indexed {
            bytes += FLAG_BYTES;
        }
        bytes
    }

    fn value(self, value: &Value) -> usize {
        match value {
            Value::Null | Value::Bool(_) => FLAG_BYTES,
            Value::Int(_) | Value::Double(_) => NUMBER_BYTES,
            Value::Timestamp(_) | Value::Point(..) => PAIR_BYTES,
            Value::Text(text) => FRAME_BYTES + text.len(),
            Value::Blob(bytes) => FRAME_BYTES + bytes.len(),
            Value::Key(key) => self.key(key),
            Value::Entity(inner) => {
                let key = inner.key.as_ref().map_or(0, |key| self.key(key));
                FRAME_BYTES + key + self.properties(&inner.properties)
            }
            Value::List(elements) => {
                FRAME_BYTES + elements.iter().map(|element| self.field(element)).sum::<usize>()
            }
        }
    }
}
