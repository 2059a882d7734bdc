//! Protobuf's JSON mapping for the API's messages, driven by their descriptors.
//!
//! It reads both spellings of a field's name, numbers as strings, enums by name or number, and
//! either alphabet of base64.

use std::sync::LazyLock;

use prost::{Message, Name};
use prost_reflect::{DescriptorPool, DeserializeOptions, DynamicMessage, MessageDescriptor};
use serde_json::Value as Json;

use super::{Result, malformed};

const DESCRIPTORS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/descriptors.bin"));

/// What to do about a field that a message does not have.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Unknown {
    /// For a request, where such a field is a slip.
    Refuse,
    /// For a reply, where it is an addition to the API.
    Ignore,
}

pub fn from_json<M: Name + Default>(json: &Json, unknown: Unknown) -> Result<M> {
    let bytes = json_to_bytes(M::NAME, json, unknown)?;
    M::decode(&bytes[..]).map_err(malformed)
}

pub fn to_json<M: Name>(message: &M) -> Result<Json> {
    bytes_to_json(M::NAME, &message.encode_to_vec())
}

/// Gives the protobuf of the message with this name.
pub fn json_to_bytes(message: &str, json: &Json, unknown: Unknown) -> Result<Vec<u8>> {
    let descriptor = descriptor(message)?;
    let options = DeserializeOptions::new().deny_unknown_fields(unknown == Unknown::Refuse);
    let mut read = DynamicMessage::deserialize_with_options(descriptor.clone(), json, &options);

    // Some clients send a null as its enum number, 0. The library reads every other enum by number
    // but not that one, so a failed read is tried again with those respelt.
    if read.is_err() {
        let mut respelt = json.clone();
        respell_numbered_nulls(&mut respelt);
        read = DynamicMessage::deserialize_with_options(descriptor, &respelt, &options);
    }
    Ok(read.map_err(malformed)?.encode_to_vec())
}

pub fn bytes_to_json(message: &str, bytes: &[u8]) -> Result<Json> {
    let read = DynamicMessage::decode(descriptor(message)?, bytes).map_err(malformed)?;
    serde_json::to_value(read).map_err(malformed)
}

fn descriptor(message: &str) -> Result<MessageDescriptor> {
    static POOL: LazyLock<Option<DescriptorPool>> =
        LazyLock::new(|| DescriptorPool::decode(DESCRIPTORS).ok());

    let full_name = format!("datastore.{message}");
    let found = POOL.as_ref().and_then(|pool| pool.get_message_by_name(&full_name));
    found.ok_or_else(|| malformed(format!("there is no message {message}")))
}

/// Turns each `"nullValue": 0` into `"nullValue": null`. A property with that name is left alone,
/// since a property's value is an object.
fn respell_numbered_nulls(json: &mut Json) {
    match json {
        Json::Array(elements) => elements.iter_mut().for_each(respell_numbered_nulls),
        Json::Object(fields) => {
            for (name, value) in fields {
                if matches!(name.as_str(), "nullValue" | "null_value") && *value == 0 {
                    *value = Json::Null;
                }
                respell_numbered_nulls(value);
            }
        }
        _ => {}
    }
}
