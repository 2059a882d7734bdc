//! Datastore's v1 messages, their JSON, and the one conversion between them and the model.
//! The server, the live client and files of requests all go through it.

mod queries;
mod values;

#[allow(dead_code, clippy::all, reason = "generated from datastore.proto")]
pub mod pb {
    include!(concat!(env!("OUT_DIR"), "/datastore.rs"));
}

pub use queries::{Asked, from_request};
pub use values::{micros, timestamp};

use std::sync::LazyLock;

use prost::{Message, Name};
use prost_reflect::{DescriptorPool, DeserializeOptions, DynamicMessage, MessageDescriptor};
use serde_json::Value as Json;

/// Why a message means nothing.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{0}")]
pub struct Malformed(pub String);

type Result<T> = std::result::Result<T, Malformed>;

fn malformed(cause: impl ToString) -> Malformed {
    Malformed(cause.to_string())
}

fn descriptor(name: &str) -> Result<MessageDescriptor> {
    static POOL: LazyLock<Option<DescriptorPool>> = LazyLock::new(|| {
        DescriptorPool::decode(&include_bytes!(concat!(env!("OUT_DIR"), "/descriptors.bin"))[..])
            .ok()
    });
    let found =
        POOL.as_ref().and_then(|pool| pool.get_message_by_name(&format!("datastore.{name}")));
    found.ok_or_else(|| malformed(format!("there is no message {name}")))
}

/// What to do about a field that a message does not have.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Unknown {
    /// In a request, where it is a slip.
    Refuse,
    /// In a reply, where it is an addition to the API.
    Ignore,
}

pub fn json_to_bytes(message: &str, json: &Json, unknown: Unknown) -> Result<Vec<u8>> {
    let options = DeserializeOptions::new().deny_unknown_fields(unknown == Unknown::Refuse);
    let read = DynamicMessage::deserialize_with_options(descriptor(message)?, json, &options);
    Ok(read.map_err(malformed)?.encode_to_vec())
}

pub fn bytes_to_json(message: &str, bytes: &[u8]) -> Result<Json> {
    let read = DynamicMessage::decode(descriptor(message)?, bytes).map_err(malformed)?;
    serde_json::to_value(read).map_err(malformed)
}

pub fn from_json<M: Name + Default>(json: &Json, unknown: Unknown) -> Result<M> {
    M::decode(&json_to_bytes(M::NAME, json, unknown)?[..]).map_err(malformed)
}

pub fn to_json<M: Name>(message: &M) -> Result<Json> {
    bytes_to_json(M::NAME, &message.encode_to_vec())
}
