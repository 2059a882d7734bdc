//! Entities as App Engine's protobuf messages. This is the inverse of what `proto` reads.

use prost::Message;

use super::proto::{
    BLOB, BYTE_STRING, EMBEDDED, EMPTY_LIST, EntityProto, GEO_POINT, KeyElementProto, KeyProto,
    PointProto, PropertyProto, TIMESTAMP, UserProto, ValueProto,
};
use crate::model::urlsafe::{Reference, ReferenceElement, ReferencePath};
use crate::model::{
    Entity, Field, Id, Key, PathElement, Properties, USER_MEANING, Value, ZLIB_MEANING,
};

/// The fields of an embedded entity that has no key. Google's readers require a key with an app and
/// a path, and an entity group, so each is there and empty.
const NO_KEY: &[u8] = b"\x6a\x04\x6a\x00\x72\x00\x82\x01\x00";

/// Every key in the entity must name its project.
pub fn encode_entity(entity: &Entity) -> Vec<u8> {
    encode_embedded(Some(&entity.key), &entity.properties)
}

fn encode_embedded(key: Option<&Key>, properties: &Properties) -> Vec<u8> {
    let mut proto = EntityProto::default();
    if let Some(key) = key {
        let [app, database, namespace] = key.partition.names().map(str::to_owned);
        let path = Some(reference_path(&key.path));
        proto.key = Some(Reference { app, path, namespace, database });
        proto.entity_group = Some(reference_path(key.path.get(..1).unwrap_or_default()));
    }

    for (name, field) in &properties.0 {
        match &field.value {
            Value::List(elements) if !elements.is_empty() => {
                for element in elements {
                    let property = PropertyProto { multiple: true, ..property(name, element) };
                    add_property(&mut proto, property, element.indexed);
                }
            }
            _ => add_property(&mut proto, property(name, field), field.indexed),
        }
    }
    let mut bytes = proto.encode_to_vec();
    if key.is_none() {
        bytes.extend(NO_KEY);
    }
    bytes
}

fn add_property(entity: &mut EntityProto, property: PropertyProto, is_indexed: bool) {
    if is_indexed {
        entity.indexed.push(property);
    } else {
        entity.unindexed.push(property);
    }
}

fn property(name: &str, field: &Field) -> PropertyProto {
    let mut property = PropertyProto {
        name: name.to_owned(),
        meaning: meaning_of(field),
        value: Some(value_of(field)),
        ..PropertyProto::default()
    };
    if field.meaning == ZLIB_MEANING {
        property.meaning_uri = "ZLIB".to_owned();
    }
    property
}

/// The meaning that tells the value's type from the others that are stored in the same way.
fn meaning_of(field: &Field) -> i32 {
    match &field.value {
        Value::Timestamp(_) => TIMESTAMP,
        Value::Point(..) => GEO_POINT,
        Value::Blob(_) if field.indexed => BYTE_STRING,
        Value::Blob(_) => BLOB,
        Value::Entity(_) if field.meaning == USER_MEANING => 0,
        Value::Entity(_) => EMBEDDED,
        Value::List(_) => EMPTY_LIST,
        _ => field.meaning,
    }
}

fn value_of(field: &Field) -> ValueProto {
    let mut proto = ValueProto::default();
    match &field.value {
        // Only an empty list comes here, since the elements of another are properties themselves.
        Value::Null | Value::List(_) => {}
        Value::Bool(truth) => proto.boolean = Some(*truth),
        Value::Int(number) | Value::Timestamp(number) => proto.integer = Some(*number),
        Value::Double(number) => proto.double = Some(*number),
        Value::Text(text) => proto.bytes = Some(text.as_bytes().to_vec()),
        Value::Blob(bytes) => proto.bytes = Some(bytes.clone()),
        &Value::Point(latitude, longitude) => {
            proto.point = Some(PointProto { latitude, longitude });
        }
        Value::Key(key) => proto.key = Some(key_value(key)),
        Value::Entity(user) if field.meaning == USER_MEANING => {
            proto.user = Some(user_value(&user.properties));
        }
        Value::Entity(inner) => {
            proto.bytes = Some(encode_embedded(inner.key.as_ref(), &inner.properties));
        }
    }
    proto
}

fn reference_path(path: &[PathElement]) -> ReferencePath {
    ReferencePath { elements: path.iter().map(reference_element).collect() }
}

fn reference_element(element: &PathElement) -> ReferenceElement {
    let mut written = ReferenceElement { kind: element.kind.to_string(), id: 0, name: None };
    match &element.id {
        Id::Incomplete => {}
        Id::Int(id) => written.id = *id,
        Id::Name(name) => written.name = Some(name.clone()),
    }
    written
}

fn key_value(key: &Key) -> KeyProto {
    let mut elements = Vec::new();
    for ReferenceElement { kind, id, name } in reference_path(&key.path).elements {
        elements.push(KeyElementProto { kind, id, name });
    }
    let [app, database, namespace] = key.partition.names().map(str::to_owned);
    KeyProto { app, database, namespace, elements }
}

fn user_value(user: &Properties) -> UserProto {
    UserProto {
        email: Some(text_in(user, "email").unwrap_or_default()),
        auth_domain: Some(text_in(user, "auth_domain").unwrap_or_default()),
        gaia_id: 0,
        user_id: text_in(user, "user_id"),
        federated_identity: text_in(user, "federated_identity"),
        federated_provider: text_in(user, "federated_provider"),
    }
}

fn text_in(properties: &Properties, name: &str) -> Option<String> {
    properties.get(name)?.value.as_text().map(str::to_owned)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::formats::managed::{decode_entity, log};

    const SHARD: &[u8] =
        include_bytes!("../../../tests/conformance/export/all_namespaces/all_kinds/output-0");

    #[test]
    fn every_entity_of_the_emulators_export_is_written_as_it_was_read() {
        let mut entities = 0;
        log::each_record(SHARD, &mut |record, _| {
            let entity = decode_entity(record).unwrap();
            assert_eq!(decode_entity(&encode_entity(&entity)).unwrap(), entity);
            entities += 1;
            Ok(())
        })
        .unwrap();
        assert!(entities > 0);
    }
}
