//! `Lookup`. Keys whose entities do not fit in the reply come back as deferred.

use prost::Message;

use super::partitions::PartitionMap;
use super::paths::Mask;
use super::reading::{Reading, find_entity};
use super::reply_size::{FRAME_BYTES, MOST_RESULT_BYTES};
use super::service::Service;
use super::status::{Result, require};
use super::version::PublicStamp;
use crate::model::{Entity, Key, Properties, unique};
use crate::wire::{self, pb};

const MOST_KEYS: usize = 1000;

/// An entity as a lookup or a query returns it. It has no cursor yet.
pub fn entity_result(
    mut entity: Entity,
    stamp: PublicStamp,
    mask: Option<&Mask>,
    partitions: &PartitionMap,
) -> pb::EntityResult {
    if let Some(mask) = mask {
        entity.properties = mask.copy(&entity.properties, Properties::default());
    }
    pb::EntityResult {
        entity: Some(partitions.entity_out(entity)),
        cursor: Vec::new(),
        version: stamp.version,
        update_time: stamp.update_time,
        create_time: stamp.create_time,
    }
}

impl Service {
    pub(super) fn lookup(
        &self,
        request: pb::LookupRequest,
        partitions: &PartitionMap,
    ) -> Result<pb::LookupResponse> {
        require(
            request.keys.len() <= MOST_KEYS,
            "cannot get more than 1000 keys in a single call",
        )?;
        let mut keys = Vec::new();
        for key in request.keys {
            keys.push(partitions.complete_key_in(key)?);
        }
        let keys = unique(keys);
        let mask = Mask::read(request.property_mask)?;

        self.read(request.read_options, &keys, |reading| {
            self.look_up_keys(&keys, mask.as_ref(), reading, partitions)
        })
    }

    fn look_up_keys(
        &self,
        keys: &[Key],
        mask: Option<&Mask>,
        reading: &Reading,
        partitions: &PartitionMap,
    ) -> Result<pb::LookupResponse> {
        let snapshot = &reading.data.snapshot;
        let mut reply = pb::LookupResponse {
            transaction: reading.new_transaction(),
            read_time: Some(wire::timestamp(reading.data.time)),
            ..Default::default()
        };
        let mut room = LookupRoom::for_keys(keys, partitions);
        // This has the version that was found for each key that is answered.
        let mut versions = Vec::new();

        for key in keys {
            let found = find_entity(snapshot, key)?;
            let version = found.as_ref().map(|(_, stamp)| stamp.version);
            let (result, list) = match found {
                Some((entity, stamp)) => {
                    let stamp = PublicStamp::of(stamp);
                    (entity_result(entity, stamp, mask, partitions), &mut reply.found)
                }
                None => {
                    let bare = Entity { key: key.clone(), properties: Properties::default() };
                    let stamp = PublicStamp::missing_after(snapshot.commit_number());
                    (entity_result(bare, stamp, None, partitions), &mut reply.missing)
                }
            };
            if !room.take(versions.len(), &result) {
                break;
            }
            list.push(result);
            versions.push(version);
        }

        let (answered, deferred) = keys.split_at(versions.len());
        reply.deferred = deferred.iter().map(|key| partitions.key_out(key.clone())).collect();

        if let Some(id) = &reading.transaction {
            let mut state = self.state()?;
            let known = &mut state.transactions.get(id)?.reads.versions;
            for (key, version) in answered.iter().zip(versions) {
                // The first version that was read is the one that the commit must check.
                known.entry(key.clone()).or_insert(version);
            }
        }
        self.traffic().looked_up(answered);
        Ok(reply)
    }
}

/// The size of a lookup's reply as it grows. A reply has every key, as a result or as deferred. So
/// this starts with all of them deferred, and each result takes the place of its key.
struct LookupRoom {
    key_bytes: Vec<usize>,
    used: usize,
    most: usize,
}

impl LookupRoom {
    fn for_keys(keys: &[Key], partitions: &PartitionMap) -> Self {
        let mut key_bytes = Vec::new();
        // A lone key is always answered, so there is nothing to measure.
        if keys.len() > 1 {
            for key in keys {
                key_bytes.push(FRAME_BYTES + partitions.key_out(key.clone()).encoded_len());
            }
        }

        let used: usize = key_bytes.iter().sum();
        // If the keys alone are too large, no reply can be small enough. Results then get a full
        // allowance on top, so that the client still makes progress.
        let most =
            if used > MOST_RESULT_BYTES { used + MOST_RESULT_BYTES } else { MOST_RESULT_BYTES };
        Self { key_bytes, used, most }
    }

    /// Counts the result for the key at `position`, and says whether it fits. The first always
    /// does, since the client would otherwise ask for ever.
    fn take(&mut self, position: usize, result: &pb::EntityResult) -> bool {
        let Some(key_bytes) = self.key_bytes.get(position) else { return true };
        self.used = self.used - key_bytes + FRAME_BYTES + result.encoded_len();
        position == 0 || self.used <= self.most
    }
}
