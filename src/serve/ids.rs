//! `AllocateIds` and `ReserveIds`.
//!
//! The counter behind the ids is part of the workspace, and moves only under its write lock. So two
//! servers on one workspace never give out the same id, even when one of them is reset.

use super::partitions::{PartitionMap, require_writable};
use super::service::Service;
use super::status::{Result, require};
use crate::model::{Id, Key};
use crate::wire::pb;

/// How far back a reset may turn the counter of ids, so that the same writes get the same ids.
///
/// Only this server's own turns are taken back. If it used turns 1 to 3, another server 4 and 5,
/// and this one 6, then a reset goes back to 5.
#[derive(Default)]
pub struct IdTurns {
    /// Every turn after this one was this server's.
    pub own_since: u64,
    /// Where this server's last commit left the counter.
    left_at: u64,
}

impl IdTurns {
    pub fn note_start_of_commit(&mut self, turn: u64) {
        if turn != self.left_at {
            *self = Self { own_since: turn, left_at: turn };
        }
    }

    pub fn note_end_of_commit(&mut self, turn: u64) {
        self.left_at = turn;
    }
}

impl Service {
    pub(super) fn allocate_ids(
        &self,
        request: pb::AllocateIdsRequest,
        partitions: &PartitionMap,
    ) -> Result<pb::AllocateIdsResponse> {
        let mut keys = Vec::new();
        for key in request.keys {
            let key = partitions.key_in(key.into())?;
            require_writable(&key)?;
            keys.push(key);
        }
        require(keys.iter().all(Key::is_incomplete), "Key path element must not be complete")?;

        self.write(&mut *self.state()?, self.options.profile.write_limits, |writer, _| {
            let mut reply = pb::AllocateIdsResponse::default();
            for mut key in keys {
                writer.allocate_id(&mut key, self.options.ids_ahead_of_a_save())?;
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
            require_writable(&key)?;
            if let Some(last) = key.path.last()
                && let Id::Int(id) = last.id
            {
                ids.push(id);
            }
        }

        self.write(&mut *self.state()?, self.options.profile.write_limits, |writer, _| {
            for id in ids {
                writer.reserve_id(id, self.options.ids_ahead_of_a_save());
            }
            Ok(pb::ReserveIdsResponse {})
        })
    }
}
