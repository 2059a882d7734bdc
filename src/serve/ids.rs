//! `AllocateIds` and `ReserveIds`.
//!
//! The counter behind the ids is part of the workspace, and moves only under its write lock. So two
//! servers on one workspace never give out the same id.

use super::partitions::PartitionMap;
use super::service::Service;
use super::status::{Result, require};
use crate::model::{Id, Key};
use crate::wire::pb;

impl Service {
    pub(super) fn allocate_ids(
        &self,
        request: pb::AllocateIdsRequest,
        partitions: &PartitionMap,
    ) -> Result<pb::AllocateIdsResponse> {
        let mut keys = Vec::new();
        for key in request.keys {
            keys.push(partitions.key_in(key.into())?);
        }
        require(keys.iter().all(Key::is_incomplete), "Key path element must not be complete")?;

        self.write(&mut *self.state()?, self.options.profile.write_limits, |writer, _| {
            let mut reply = pb::AllocateIdsResponse::default();
            for mut key in keys {
                writer.allocate_id(&mut key)?;
                reply.keys.push(partitions.key_out(key));
            }
            Ok(reply)
        })
    }

    pub(super) fn reserve_ids(
        &self,
        request: pb::ReserveIdsRequest,
        partitions: &PartitionMap,
    ) -> Result<pb::ReserveIdsResponse> {
        let mut ids = Vec::new();
        for key in request.keys {
            let key = partitions.complete_key_in(key)?;
            if let Some(last) = key.path.last()
                && let Id::Int(id) = last.id
            {
                ids.push(id);
            }
        }

        self.write(&mut *self.state()?, self.options.profile.write_limits, |writer, _| {
            for id in ids {
                writer.reserve_id(id);
            }
            Ok(pb::ReserveIdsResponse {})
        })
    }
}
