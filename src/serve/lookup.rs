//! `Lookup`.

use super::paths::Mask;
use super::places::Places;
use super::service::Service;
use super::status::{Result, require};
use crate::model::{Entity, Properties, Stamp, is_metadata, unique};
use crate::wire::{self, pb};

const MOST_KEYS: usize = 1000;
/// A reply ends once it has this much. With one more entity, it is under gRPC's usual 4 MiB.
pub const REPLY_BYTES: u64 = 2 << 20;

/// A stamp's times are left out if they were never recorded.
pub fn result(
    mut entity: Entity,
    stamp: Stamp,
    mask: Option<&Mask>,
    places: &Places,
) -> pb::EntityResult {
    if let Some(mask) = mask {
        entity.properties = mask.copy(&entity.properties, Properties::default());
    }
    let time = |micros: i64| (micros != 0).then(|| wire::timestamp(micros));
    pb::EntityResult {
        entity: Some(places.entity_out(entity)),
        cursor: Vec::new(),
        version: stamp.version.cast_signed(),
        update_time: time(stamp.updated),
        create_time: time(stamp.created),
    }
}

impl Service {
    pub(super) fn lookup(
        &self,
        request: pb::LookupRequest,
        places: &Places,
    ) -> Result<pb::LookupResponse> {
        require(
            request.keys.len() <= MOST_KEYS,
            "cannot get more than 1000 keys in a single call",
        )?;
        let keys = unique(
            request
                .keys
                .into_iter()
                .map(|key| places.complete_key_in(key))
                .collect::<Result<Vec<_>>>()?,
        );
        let (mask, reading) =
            (Mask::read(request.property_mask)?, self.reading(request.read_options, &keys)?);
        let (snapshot, read_time) = (&reading.snapshot, Some(wire::timestamp(reading.time)));
        let mut reply =
            pb::LookupResponse { transaction: reading.begun, read_time, ..Default::default() };
        let (mut bytes, mut versions) = (0, Vec::new());
        for key in &keys {
            if bytes > REPLY_BYTES {
                reply.deferred.push(places.key_out(key.clone()));
                continue;
            }
            let found = match key.kind() {
                kind if is_metadata(kind) => {
                    snapshot.metadata(&key.partition, kind)?.stamped(key)?
                }
                _ => snapshot.stamped(key).inspect(|found| {
                    versions.push((key, found.as_ref().map_or(0, |it| it.1.version)))
                })?,
            };
            if let Some((entity, stamp)) = found {
                bytes += entity.size();
                reply.found.push(result(entity, stamp, mask.as_ref(), places));
            } else {
                let bare = Entity { key: key.clone(), properties: Properties::default() };
                reply.missing.push(result(
                    bare,
                    Stamp { version: snapshot.commit().0, ..Stamp::default() },
                    None,
                    places,
                ));
            }
        }
        if let Some(id) = &reading.transaction {
            let mut state = self.state()?;
            let known = &mut state.transactions.get(id)?.versions;
            for (key, version) in versions {
                known.entry(key.clone()).or_insert(version);
            }
        }
        self.traffic().looked_up(&keys[..keys.len() - reply.deferred.len()]);
        Ok(reply)
    }
}
