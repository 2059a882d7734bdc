//! The App Engine protobuf messages that exports hold, and their conversion to entities.

use prost::Message;

use crate::model::urlsafe::Reference;
use crate::model::{
    Embedded, Entity, Field, Invalid, Key, MAX_NESTING, Partition, PathElement, Properties,
    USER_MEANING, Value, time,
};

const TIMESTAMP: i32 = 7;
const GEO_POINT: i32 = 9;
const BLOB: i32 = 14;
const TEXT: i32 = 15;
const BYTE_STRING: i32 = 16;
const EMBEDDED: i32 = 19;
/// What the REST API calls a compressed blob.
const ZLIB: i32 = 22;
const EMPTY_LIST: i32 = 24;

#[derive(Message)]
pub struct Overall {
    #[prost(message, repeated, tag = 1)]
    pub exports: Vec<Export>,
}

#[derive(Message)]
pub struct Export {
    #[prost(string, tag = 2)]
    pub path: String,
    #[prost(uint64, tag = 3)]
    pub entities: u64,
}

#[derive(Message)]
pub struct Metadata {
    #[prost(message, repeated, tag = 2)]
    pub kinds: Vec<KindFiles>,
}

#[derive(Message)]
pub struct KindFiles {
    #[prost(string, repeated, tag = 2)]
    pub files: Vec<String>,
}

#[derive(Message)]
struct EntityProto {
    #[prost(message, optional, tag = 13)]
    key: Option<Reference>,
    #[prost(message, repeated, tag = 14)]
    indexed: Vec<Property>,
    #[prost(message, repeated, tag = 15)]
    unindexed: Vec<Property>,
}

#[derive(Message)]
struct Property {
    #[prost(int32, tag = 1)]
    meaning: i32,
    #[prost(string, tag = 2)]
    meaning_uri: String,
    #[prost(string, tag = 3)]
    name: String,
    #[prost(bool, tag = 4)]
    multiple: bool,
    #[prost(message, optional, tag = 5)]
    value: Option<PropertyValue>,
    /// Set on an indexed value that was moved among the unindexed ones: its place among the indexed.
    #[prost(int32, optional, tag = 6)]
    stashed: Option<i32>,
    /// Exists only for an index.
    #[prost(bool, tag = 7)]
    computed: bool,
}

#[derive(Message)]
struct PropertyValue {
    #[prost(int64, optional, tag = 1)]
    integer: Option<i64>,
    #[prost(bool, optional, tag = 2)]
    boolean: Option<bool>,
    #[prost(bytes = "vec", optional, tag = 3)]
    bytes: Option<Vec<u8>>,
    #[prost(double, optional, tag = 4)]
    double: Option<f64>,
    #[prost(group, optional, tag = 5)]
    point: Option<Point>,
    #[prost(group, optional, tag = 8)]
    user: Option<User>,
    #[prost(group, optional, tag = 12)]
    key: Option<KeyValue>,
}

#[derive(Message)]
struct Point {
    #[prost(double, tag = 6)]
    latitude: f64,
    #[prost(double, tag = 7)]
    longitude: f64,
}

#[derive(Message)]
struct User {
    #[prost(string, optional, tag = 9)]
    email: Option<String>,
    #[prost(string, optional, tag = 10)]
    auth_domain: Option<String>,
    #[prost(string, optional, tag = 19)]
    user_id: Option<String>,
    #[prost(string, optional, tag = 21)]
    federated_identity: Option<String>,
    #[prost(string, optional, tag = 22)]
    federated_provider: Option<String>,
}

#[derive(Message)]
struct KeyValue {
    #[prost(string, tag = 13)]
    app: String,
    #[prost(string, tag = 23)]
    database: String,
    #[prost(string, tag = 20)]
    namespace: String,
    #[prost(group, repeated, tag = 14)]
    elements: Vec<KeyElement>,
}

#[derive(Message)]
struct KeyElement {
    #[prost(string, tag = 15)]
    kind: String,
    #[prost(int64, tag = 16)]
    id: i64,
    #[prost(string, optional, tag = 17)]
    name: Option<String>,
}

pub fn decode_entity(record: &[u8]) -> Result<Entity, String> {
    let Embedded { key, properties } = decode(record, 0)?;
    let key = key.ok_or("the entity has no key")?;
    Ok(Entity { key, properties }.with_references_placed())
}

fn decode(record: &[u8], depth: usize) -> Result<Embedded, String> {
    if depth > MAX_NESTING {
        return Err(Invalid::Nesting.to_string());
    }
    let proto = EntityProto::decode(record)
        .map_err(|error| format!("the record is not an entity ({error})"))?;
    let reference = proto.key.unwrap_or_default();
    let elements = reference.path.unwrap_or_default().elements.into_iter();
    let key = Key {
        partition: Partition::new(&reference.app, &reference.database, &reference.namespace),
        path: elements.map(|it| PathElement::from_wire(&it.kind, it.id, it.name)).collect(),
    };
    let key = Some(key).filter(|key| !key.path.is_empty());

    let mut properties = Properties::default();
    let mut places = foldhash::HashMap::default();
    let all = proto
        .indexed
        .into_iter()
        .map(|it| (it, true))
        .chain(proto.unindexed.into_iter().map(|it| (it, false)));
    for (property, indexed) in all.filter(|(property, _)| !property.computed) {
        let (name, is_list, is_empty) =
            (property.name.clone(), property.multiple, property.meaning == EMPTY_LIST);
        let indexed = indexed || property.stashed.is_some_and(|place| place >= 0);
        let (value, meaning) =
            value(property, depth).map_err(|cause| format!("{name}: {cause}"))?;
        let field = Field { value, indexed, meaning };
        let place = *places.entry(name.clone()).or_insert(properties.0.len());
        match properties.0.get_mut(place) {
            None if is_empty => properties.0.push((name.into(), Value::list([]).into())),
            None if is_list => properties.0.push((name.into(), Value::List(vec![field]).into())),
            None => properties.0.push((name.into(), field)),
            Some((_, Field { value: Value::List(elements), .. })) if is_list => {
                elements.push(field)
            }
            Some(_) => return Err(format!("{name} appears twice and is not a list")),
        }
    }
    Ok(Embedded { key, properties })
}

/// The value, and the meaning that its type does not already express.
fn value(property: Property, depth: usize) -> Result<(Value, i32), String> {
    let Property { meaning, .. } = property;
    let value = property.value.unwrap_or_default();
    Ok(if let Some(bytes) = value.bytes {
        match meaning {
            EMBEDDED => (Value::Entity(Box::new(decode(&bytes, depth + 1)?)), 0),
            _ if property.meaning_uri == "ZLIB" => (Value::Blob(bytes), ZLIB),
            BLOB | BYTE_STRING => (Value::Blob(bytes), 0),
            // Python 2 could save any bytes as a string.
            _ => String::from_utf8(bytes).map_or_else(
                |raw| (Value::Blob(raw.into_bytes()), 0),
                |text| (Value::Text(text), if meaning == TEXT { 0 } else { meaning }),
            ),
        }
    } else if let Some(n) = value.integer {
        if meaning == TIMESTAMP && time::RANGE.contains(&n) {
            (Value::Timestamp(n), 0)
        } else {
            (Value::Int(n), meaning)
        }
    } else if let Some(point) = value.point {
        (
            Value::Point(point.latitude, point.longitude),
            if meaning == GEO_POINT { 0 } else { meaning },
        )
    } else if let Some(user) = value.user {
        (user_entity(user), USER_MEANING)
    } else if let Some(KeyValue { app, database, namespace, elements }) = value.key {
        let path = elements.into_iter().map(|it| PathElement::from_wire(&it.kind, it.id, it.name));
        let partition = Partition::new(&app, &database, &namespace);
        (Value::Key(Key { partition, path: path.collect() }), meaning)
    } else {
        (
            value
                .boolean
                .map(Value::Bool)
                .or(value.double.map(Value::Double))
                .unwrap_or(Value::Null),
            meaning,
        )
    })
}

fn user_entity(user: User) -> Value {
    let fields = [
        ("email", user.email),
        ("auth_domain", user.auth_domain),
        ("user_id", user.user_id),
        ("federated_identity", user.federated_identity),
        ("federated_provider", user.federated_provider),
    ];
    let fields = fields
        .into_iter()
        .filter_map(|(name, text)| Some((name.into(), Value::Text(text?).into())));
    Value::Entity(Box::new(Embedded { key: None, properties: Properties(fields.collect()) }))
}
