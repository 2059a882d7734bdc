//! What the benchmark times that the library does not offer. No part of the API.

use crate::error::{ErrorKind, Result};
use crate::formats::rest;
use crate::model::{Entity, Progress, WriteLimits};
use crate::store::Store;

pub struct Saveable(Entity);

impl Saveable {
    /// From its REST JSON.
    pub fn new(json: &serde_json::Value) -> Result<Self> {
        rest::entity_from_json(json).map(Self).map_err(|why| ErrorKind::Input.because(why))
    }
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
            entities.iter().try_for_each(|it| Ok(writer.upsert(&it.0, &[]).map(drop)?))
        })
    }
}
