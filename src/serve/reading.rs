//! Which data a read sees, and whether a transaction's reads still hold. Also `BeginTransaction`
//! and `Rollback`.
//!
//! A transaction never sees two states that contradict each other. Before each read it moves on to
//! the latest data only if everything that it has read would come out the same there. The same
//! check runs at its commit, under the store's write lock, so it holds against every other writer.

use std::sync::Arc;

use super::history::DataAt;
use super::partitions::PartitionMap;
use super::service::{Service, ServiceState};
use super::status::Result;
use super::transactions::{ReadSet, collision_on, contention};
use crate::model::{Entity, Key, Stamp, is_metadata};
use crate::store::{Snapshot, Writer};
use crate::traffic::Collision;
use crate::wire::pb::read_options::Moment;
use crate::wire::pb::transaction_options::Access;
use crate::wire::{self, pb};

/// The data that one read sees, and the transaction that it is part of.
pub struct Reading {
    pub data: DataAt,
    pub transaction: Option<Vec<u8>>,
    began_transaction: bool,
}

impl Reading {
    fn outside_a_transaction(data: DataAt) -> Self {
        Self { data, transaction: None, began_transaction: false }
    }

    /// The id to put in the reply. It is empty unless this read began its transaction.
    pub fn new_transaction(&self) -> Vec<u8> {
        match &self.transaction {
            Some(id) if self.began_transaction => id.clone(),
            _ => Vec::new(),
        }
    }
}

/// Finds a stored entity, or one of the entities that describe the data.
pub fn find_entity(snapshot: &Snapshot, key: &Key) -> Result<Option<(Entity, Stamp)>> {
    if is_metadata(key.kind()) {
        return Ok(snapshot.metadata(&key.partition, key.kind())?.stamped(key)?);
    }
    if let Some(statistics) = snapshot.statistics(&key.partition, key.kind())? {
        return Ok(statistics.stamped(key)?);
    }
    Ok(snapshot.stamped(key)?)
}

impl Service {
    /// Runs `read` on the data that the options ask for. A transaction holds `keys` from now on.
    pub(super) fn read<T>(
        &self,
        options: Option<pb::ReadOptions>,
        keys: &[Key],
        read: impl FnOnce(&Reading) -> Result<T>,
    ) -> Result<T> {
        let reading = self.begin_reading(options, keys)?;
        let outcome = read(&reading);
        // The client never learns the id of a transaction that a failed read began.
        if outcome.is_err() && reading.began_transaction {
            self.state()?.transactions.end(&reading.new_transaction())?;
        }
        outcome
    }

    fn begin_reading(&self, options: Option<pb::ReadOptions>, keys: &[Key]) -> Result<Reading> {
        let moment = options.and_then(|options| options.moment);
        if matches!(moment, None | Some(Moment::ReadConsistency(_)))
            && let Some(data) = self.latest_while_busy()?
        {
            return Ok(Reading::outside_a_transaction(data));
        }

        let mut state = self.state()?;
        match moment {
            None | Some(Moment::ReadConsistency(_)) => {
                Ok(Reading::outside_a_transaction(state.history.now()))
            }
            Some(Moment::ReadTime(time)) => {
                let data = state.history.at(wire::micros(time)?)?;
                Ok(Reading::outside_a_transaction(data))
            }
            Some(Moment::Transaction(id)) => {
                let data = self.data_for_transaction(&mut state, &id, keys)?;
                Ok(Reading { data, transaction: Some(id), began_transaction: false })
            }
            Some(Moment::NewTransaction(options)) => {
                let id = state.begin_transaction(options)?;
                let data = self.data_for_transaction(&mut state, &id, keys);
                if data.is_err() {
                    state.transactions.end(&id)?;
                }
                Ok(Reading { data: data?, transaction: Some(id), began_transaction: true })
            }
        }
    }

    /// The latest data, unless that contradicts what the transaction has read. It then stays where
    /// it was, and can no longer write.
    fn data_for_transaction(
        &self,
        state: &mut ServiceState,
        id: &[u8],
        keys: &[Key],
    ) -> Result<DataAt> {
        // Lock the keys that are about to be read, until the transaction ends.
        state.transactions.hold(id, keys)?;
        let latest = state.history.now();
        let transaction = state.transactions.get(id)?;

        // A frozen transaction is read-only or has lost a conflict, and keeps the data it last saw.
        if let Some(seen) = &transaction.seen {
            let has_moved = !Arc::ptr_eq(&seen.snapshot, &latest.snapshot);
            if has_moved && !transaction.is_frozen() {
                transaction.lost = self.first_stale_read(&transaction.reads, &latest.snapshot)?;
            }
            if transaction.is_frozen() {
                return Ok(seen.clone());
            }
        }
        transaction.seen = Some(latest.clone());
        Ok(latest)
    }

    /// The first of a transaction's reads that does not hold in the data that `writer` starts from.
    pub(super) fn stale_read_at_commit(
        &self,
        reads: &ReadSet,
        writer: &Writer<'_>,
    ) -> Result<Option<Collision>> {
        // No one can commit while the writer is open, so the last commit stays the last.
        // The writer's stamp has the number of the commit that it is about to make.
        let last_commit = writer.stamp().version - 1;
        if self.workspace.snapshot().commit_number() != last_commit {
            self.workspace.catch_up()?;
        }

        let snapshot = self.workspace.snapshot();
        if snapshot.commit_number() != last_commit {
            return Err(contention());
        }
        self.first_stale_read(reads, &snapshot)
    }

    /// The first lookup or query that would not give the same in `snapshot` as it did.
    fn first_stale_read(
        &self,
        reads: &ReadSet,
        snapshot: &Arc<Snapshot>,
    ) -> Result<Option<Collision>> {
        for (key, version_read) in &reads.versions {
            let version = find_entity(snapshot, key)?.map(|(_, stamp)| stamp.version);
            if version != *version_read {
                return Ok(Some(collision_on(key.clone(), None)));
            }
        }
        for read in &reads.batches {
            let judged = read.request.clone().judge(Some(snapshot.clone()));
            let batch = self.run_batch(judged, snapshot, &read.options)?;
            if batch.fingerprint() != read.fingerprint {
                return Ok(Some(Collision { kind: read.kind(), key: None, rival: None }));
            }
        }
        Ok(None)
    }

    pub(super) fn begin_transaction(
        &self,
        request: pb::BeginTransactionRequest,
        _: &PartitionMap,
    ) -> Result<pb::BeginTransactionResponse> {
        let options = request.transaction_options.unwrap_or_default();
        let transaction = self.state()?.begin_transaction(options)?;
        Ok(pb::BeginTransactionResponse { transaction })
    }

    /// Clients roll back after a failed commit, so a transaction that has ended is no error.
    pub(super) fn rollback(
        &self,
        request: pb::RollbackRequest,
        _: &PartitionMap,
    ) -> Result<pb::RollbackResponse> {
        self.state()?.transactions.end(&request.transaction)?;
        self.locks_released.notify_all();
        Ok(pb::RollbackResponse {})
    }
}

impl ServiceState {
    /// Returns the new transaction's id.
    pub fn begin_transaction(&mut self, options: pb::TransactionOptions) -> Result<Vec<u8>> {
        match options.access {
            None => self.transactions.begin_read_write(&[]),
            Some(Access::ReadWrite(options)) => {
                self.transactions.begin_read_write(&options.previous_transaction)
            }
            Some(Access::ReadOnly(options)) => {
                let data = match options.read_time {
                    Some(time) => self.history.at(wire::micros(time)?)?,
                    None => self.history.now(),
                };
                self.transactions.begin_read_only(data)
            }
        }
    }
}
