//! What the benchmark times that the library does not offer. No part of the API.

use crate::error::{ErrorKind, Result};
use crate::formats::rest;
use crate::model::{Entity, Progress, WriteLimits};
use crate::store::Store;
use crate::wire::{self, Unknown};

pub struct Saveable(Entity);

impl Saveable {
    /// Reads an entity from its REST JSON.
    pub fn new(json: &serde_json::Value) -> Result<Self> {
        rest::entity_from_json(json).map(Self).map_err(|why| ErrorKind::Input.because(why))
    }
}

/// A request's protobuf, from its JSON. `method` is as gRPC spells it.
pub fn encode(method: &str, request: &serde_json::Value) -> Result<Vec<u8>> {
    wire::json_to_bytes(&format!("{method}Request"), request, Unknown::Refuse)
        .map_err(|why| ErrorKind::Input.because(why.0))
}

pub fn decode(method: &str, reply: &[u8]) -> Result<serde_json::Value> {
    wire::bytes_to_json(&format!("{method}Response"), reply)
        .map_err(|why| ErrorKind::Input.because(why.0))
}

pub struct MemoryStore(Store);

impl Default for MemoryStore {
    fn default() -> Self {
        Self(Store::in_memory())
    }
}

impl MemoryStore {
    pub fn commit(&self, entities: &[Saveable]) -> Result<()> {
        self.0.write(WriteLimits::TODAY, &Progress::default(), |writer| {
            for Saveable(entity) in entities {
                writer.upsert(entity, &[])?;
            }
            Ok(())
        })
    }
}
