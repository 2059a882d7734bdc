//! Datastore's v1 messages, their JSON, and the one conversion between them and the model.
//!
//! The server, the live client and files of requests all go through this module. The messages in
//! [`pb`] are generated from `datastore.proto`, and so is their mapping to JSON.

mod json;
mod query_reader;
mod query_writer;
mod values;

#[allow(dead_code, clippy::all, reason = "generated from datastore.proto")]
pub mod pb {
    include!(concat!(env!("OUT_DIR"), "/datastore.rs"));
}

pub use json::{Unknown, bytes_to_json, from_json, json_to_bytes, to_json};
pub use query_reader::{Asked, from_request};
pub use values::{micros, timestamp};

/// Says why a message means nothing.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{0}")]
pub struct Malformed(pub String);

type Result<T> = std::result::Result<T, Malformed>;

fn malformed(cause: impl ToString) -> Malformed {
    Malformed(cause.to_string())
}
