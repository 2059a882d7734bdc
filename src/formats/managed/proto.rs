//! The App Engine protobuf messages that exports hold, and their conversion to entities.
//!
//! A field is marked as required where Google's readers refuse a message without it.

use prost::Message;

use crate::model::urlsafe::{Reference, ReferencePath};
use crate::model::{
    Embedded, Entity, Field, Invalid, Key, MAX_NESTING, Partition, PathElement, Properties,
    USER_MEANING, Value, ZLIB_MEANING, time,
};

// These are the meanings, which say what a value's plain type stands for.
pub const TIMESTAMP: i32 = 7;
pub const GEO_POINT: i32 = 9;
pub const BLOB: i32 = 14;
pub const TEXT: i32 = 15;
pub const BYTE_STRING: i32 = 16;
pub const EMBEDDED: i32 = 19;
pub const EMPTY_LIST: i32 = 24;

/// A record of an `overall_export_metadata` file.
#[derive(Message)]
pub struct OverallMetadata {
    #[prost(message, repeated, tag = 1)]
    pub exports: Vec<KindExport>,
}

#[derive(Message)]
pub struct KindExport {
    #[prost(message, optional, tag = 1)]
    pub scope: Option<ExportScope>,
    #[prost(string, tag = 2)]
    pub path: String,
    #[prost(uint64, tag = 3)]
    pub entities: u64,
    #[prost(uint64, tag = 4)]
    pub bytes: u64,
}

/// Which kinds and namespaces an export was made of. The format is not published.
#[derive(Message)]
pub struct ExportScope {
    #[prost(int32, tag = 1)]
    pub kinds: i32,
    #[prost(int32, tag = 3)]
    pub namespaces: i32,
}

impl ExportScope {
    /// What both emulators write for all kinds in all namespaces.
    pub const EVERYTHING: Self = Self { kinds: 2, namespaces: 3 };
}

/// The times are in microseconds.
#[derive(Message)]
pub struct ExportOperation {
    #[prost(string, tag = 1)]
    pub name: String,
    #[prost(int64, tag = 2)]
    pub started: i64,
    #[prost(int64, tag = 3)]
    pub ended: i64,
}

/// An `export_metadata` file, or one kind's `backup_info`.
#[derive(Message)]
pub struct KindMetadata {
    #[prost(message, optional, tag = 1)]
    pub operation: Option<ExportOperation>,
    #[prost(message, repeated, tag = 2)]
    pub kinds: Vec<KindFiles>,
}

#[derive(Message)]
pub struct KindFiles {
    /// This is empty for an export of all kinds.
    #[prost(string, required, tag = 1)]
    pub kind: String,
    #[prost(string, repeated, tag = 2)]
    pub files: Vec<String>,
}

#[derive(Message)]
pub struct EntityProto {
    #[prost(message, optional, tag = 13)]
    pub key: Option<Reference>,
    #[prost(message, repeated, tag = 14)]
    pub indexed: Vec<PropertyProto>,
    #[prost(message, repeated, tag = 15)]
    pub unindexed: Vec<PropertyProto>,
    #[prost(message, optional, tag = 16)]
    pub entity_group: Option<ReferencePath>,
}

#[derive(Message)]
pub struct PropertyProto {
    #[prost(int32, tag = 1)]
    pub meaning: i32,
    #[prost(string, tag = 2)]
    pub meaning_uri: String,
    #[prost(string, tag = 3)]
    pub name: String,
    #[prost(bool, required, tag = 4)]
    pub multiple: bool,
    #[prost(message, optional, tag = 5)]
    pub value: Option<ValueProto>,
    /// An indexed value that was moved among the unindexed ones has its old position here.
    #[prost(int32, optional, tag = 6)]
    pub stashed: Option<i32>,
    /// A computed value exists only in indexes, and is no part of the entity.
    #[prost(bool, tag = 7)]
    pub computed: bool,
}

#[derive(Message)]
pub struct ValueProto {
    #[prost(int64, optional, tag = 1)]
    pub integer: Option<i64>,
    #[prost(bool, optional, tag = 2)]
    pub boolean: Option<bool>,
    #[prost(bytes = "vec", optional, tag = 3)]
    pub bytes: Option<Vec<u8>>,
    #[prost(double, optional, tag = 4)]
    pub double: Option<f64>,
    #[prost(group, optional, tag = 5)]
    pub point: Option<PointProto>,
    #[prost(group, optional, tag = 8)]
    pub user: Option<UserProto>,
    #[prost(group, optional, tag = 12)]
    pub key: Option<KeyProto>,
}

#[derive(Message)]
pub struct PointProto {
    #[prost(double, required, tag = 6)]
    pub latitude: f64,
    #[prost(double, required, tag = 7)]
    pub longitude: f64,
}

#[derive(Message)]
pub struct UserProto {
    #[prost(string, optional, tag = 9)]
    pub email: Option<String>,
    #[prost(string, optional, tag = 10)]
    pub auth_domain: Option<String>,
    /// An old numeric id, which nothing uses.
    #[prost(int64, required, tag = 18)]
    pub gaia_id: i64,
    #[prost(string, optional, tag = 19)]
    pub user_id: Option<String>,
    #[prost(string, optional, tag = 21)]
    pub federated_identity: Option<String>,
    #[prost(string, optional, tag = 22)]
    pub federated_provider: Option<String>,
}

#[derive(Message)]
pub struct KeyProto {
    #[prost(string, required, tag = 13)]
    pub app: String,
    #[prost(string, tag = 23)]
    pub database: String,
    #[prost(string, tag = 20)]
    pub namespace: String,
    #[prost(group, repeated, tag = 14)]
    pub elements: Vec<KeyElementProto>,
}

#[derive(Message)]
pub struct KeyElementProto {
    #[prost(string, tag = 15)]
    pub kind: String,
    #[prost(int64, tag = 16)]
    pub id: i64,
    #[prost(string, optional, tag = 17)]
    pub name: Option<String>,
}

pub fn decode_entity(record: &[u8]) -> Result<Entity, String> {
    let Embedded { key, properties } = decode_embedded(record, 0)?;
    let key = key.ok_or("the entity has no key")?;
    Ok(Entity { key, properties }.with_references_placed())
}

fn decode_embedded(record: &[u8], depth: usize) -> Result<Embedded, String> {
    if depth > MAX_NESTING {
        return Err(Invalid::Nesting.to_string());
    }
    let proto = EntityProto::decode(record)
        .map_err(|error| format!("the record is not an entity ({error})"))?;

    let indexed = proto.indexed.into_iter().map(|property| (property, true));
    let unindexed = proto.unindexed.into_iter().map(|property| (property, false));
    let mut gathered = GatheredProperties::default();
    for (property, is_among_indexed) in indexed.chain(unindexed) {
        if !property.computed {
            let is_stashed = property.stashed.is_some_and(|position| position >= 0);
            gathered.add(property, is_among_indexed || is_stashed, depth)?;
        }
    }
    Ok(Embedded { key: proto.key.and_then(entity_key), properties: gathered.properties })
}

/// An embedded entity without a key has an empty one.
fn entity_key(reference: Reference) -> Option<Key> {
    let partition = Partition::new(&reference.app, &reference.database, &reference.namespace);
    let mut path = Vec::new();
    for element in reference.path?.elements {
        path.push(PathElement::from_wire(&element.kind, element.id, element.name));
    }
    if path.is_empty() { None } else { Some(Key { partition, path }) }
}

/// A message has a property for each element of a list. This joins them up again.
#[derive(Default)]
struct GatheredProperties {
    properties: Properties,
    positions: foldhash::HashMap<String, usize>,
}

impl GatheredProperties {
    fn add(
        &mut self,
        mut property: PropertyProto,
        indexed: bool,
        depth: usize,
    ) -> Result<(), String> {
        let name = std::mem::take(&mut property.name);
        let is_element = property.multiple;
        let is_empty_list = property.meaning == EMPTY_LIST;
        let field = property.into_field(depth).map_err(|cause| format!("{name}: {cause}"))?;
        let field = Field { indexed, ..field };

        if let Some(&position) = self.positions.get(&name) {
            let (_, earlier) = &mut self.properties.0[position];
            match &mut earlier.value {
                Value::List(elements) if is_element => elements.push(field),
                _ => return Err(format!("{name} appears twice and is not a list")),
            }
            return Ok(());
        }

        let field = if is_empty_list {
            Value::List(Vec::new()).into()
        } else if is_element {
            Value::List(vec![field]).into()
        } else {
            field
        };
        self.properties.0.push((name.as_str().into(), field));
        self.positions.insert(name, self.properties.0.len() - 1);
        Ok(())
    }
}

impl PropertyProto {
    /// The value, with whatever meaning its type does not already express.
    fn into_field(self, depth: usize) -> Result<Field, String> {
        let meaning = self.meaning;
        let proto = self.value.unwrap_or_default();
        if let Some(bytes) = proto.bytes {
            return bytes_field(bytes, meaning, &self.meaning_uri, depth);
        }

        let field = if let Some(integer) = proto.integer {
            if meaning == TIMESTAMP && time::RANGE.contains(&integer) {
                Value::Timestamp(integer).into()
            } else {
                with_meaning(Value::Int(integer), meaning)
            }
        } else if let Some(point) = proto.point {
            let point = Value::Point(point.latitude, point.longitude);
            if meaning == GEO_POINT { point.into() } else { with_meaning(point, meaning) }
        } else if let Some(user) = proto.user {
            with_meaning(user.into_value(), USER_MEANING)
        } else if let Some(key) = proto.key {
            with_meaning(key.into_value(), meaning)
        } else if let Some(truth) = proto.boolean {
            with_meaning(Value::Bool(truth), meaning)
        } else if let Some(double) = proto.double {
            with_meaning(Value::Double(double), meaning)
        } else {
            with_meaning(Value::Null, meaning)
        };
        Ok(field)
    }
}

/// Strings, blobs and embedded entities are all stored as bytes, and told apart by their meaning.
fn bytes_field(
    bytes: Vec<u8>,
    meaning: i32,
    meaning_uri: &str,
    depth: usize,
) -> Result<Field, String> {
    Ok(match meaning {
        EMBEDDED => Value::Entity(Box::new(decode_embedded(&bytes, depth + 1)?)).into(),
        _ if meaning_uri == "ZLIB" => with_meaning(Value::Blob(bytes), ZLIB_MEANING),
        BLOB | BYTE_STRING => Value::Blob(bytes).into(),
        _ => match String::from_utf8(bytes) {
            Ok(text) if meaning == TEXT => Value::Text(text).into(),
            Ok(text) => with_meaning(Value::Text(text), meaning),
            // Python 2 could save any bytes as a string.
            Err(error) => Value::Blob(error.into_bytes()).into(),
        },
    })
}

fn with_meaning(value: Value, meaning: i32) -> Field {
    Field { meaning, ..value.into() }
}

impl KeyProto {
    fn into_value(self) -> Value {
        let partition = Partition::new(&self.app, &self.database, &self.namespace);
        let mut path = Vec::new();
        for element in self.elements {
            path.push(PathElement::from_wire(&element.kind, element.id, element.name));
        }
        Value::Key(Key { partition, path })
    }
}

impl UserProto {
    /// The REST API gives a user as an embedded entity with these properties.
    fn into_value(self) -> Value {
        let parts = [
            ("email", self.email),
            ("auth_domain", self.auth_domain),
            ("user_id", self.user_id),
            ("federated_identity", self.federated_identity),
            ("federated_provider", self.federated_provider),
        ];
        let mut properties = Properties::default();
        for (name, text) in parts {
            if let Some(text) = text {
                properties.0.push((name.into(), Value::Text(text).into()));
            }
        }
        Value::Entity(Box::new(Embedded { key: None, properties }))
    }
}
