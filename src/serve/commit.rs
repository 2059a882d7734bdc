//! `Commit`, `AllocateIds` and `ReserveIds`.

use std::sync::{MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use foldhash::HashMap;

use super::mutation::{Mutation, Verb};
use super::places::Places;
use super::service::{Service, State};
use super::status::{Code, Result, invalid, require};
use super::transactions::contention;
use crate::model::{Footprint, Id, Key};
use crate::traffic::Counts;
use crate::wire::pb::commit_request::{Mode, Within};
use crate::wire::{self, pb};

/// A holder that has expired says nothing, so a wait looks again this often.
const LOOK_AGAIN: Duration = Duration::from_millis(100);

impl Service {
    pub(super) fn commit(
        &self,
        request: pb::CommitRequest,
        places: &Places,
    ) -> Result<pb::CommitResponse> {
        let id = match (request.mode(), request.within) {
            (Mode::NonTransactional, None) => None,
            (Mode::NonTransactional, Some(_)) => {
                return Err(invalid("a non-transactional commit cannot have a transaction"));
            }
            (_, None) => return Err(invalid("transactional commit requires a transaction")),
            (_, Some(Within::Transaction(id))) => Some(id),
            (_, Some(Within::SingleUseTransaction(options))) => Some(self.state()?.begin(options)?),
        };
        let outcome = self.commit_in(id.as_deref(), request.mutations, places);
        // Whatever came of it, the transaction is over.
        if let Some(id) = &id {
            self.state()?.transactions.end(id)?;
        }
        self.released.notify_all();
        outcome
    }

    fn commit_in(
        &self,
        id: Option<&[u8]>,
        mutations: Vec<pb::Mutation>,
        places: &Places,
    ) -> Result<pb::CommitResponse> {
        if let Some(most) = self.options.profile.mutations.filter(|most| mutations.len() > *most) {
            return Err(invalid(format!(
                "cannot write more than {most} entities in a single call"
            )));
        }
        let mut mutations = mutations
            .into_iter()
            .map(|it| Mutation::read(it, places))
            .collect::<Result<Vec<_>>>()?;
        check_repeats(&mutations, id.is_some())?;
        let keys: Vec<_> = mutations.iter().map(|it| it.entity.key.clone()).collect();
        let mut state = self.wait_for_turn(id, &keys)?;
        let commit_time = |micros| id.map(|_| wire::timestamp(micros));
        if mutations.is_empty() {
            return Ok(pb::CommitResponse {
                commit_time: commit_time(state.history.now()),
                ..Default::default()
            });
        }
        let mut versions = HashMap::default();
        if let Some(id) = id {
            state.transactions.hold(id, &keys_to_count(&keys))?;
            let transaction = state.transactions.end(id)?.ok_or_else(contention)?;
            if !self.would_read_the_same(&transaction, &state.history.latest)? {
                return Err(contention());
            }
            versions = transaction.versions;
        }
        let bytes = mutations.iter().map(|it| it.entity.size()).sum();
        let (mutation_results, time) = self.write(&mut state, bytes, |writer| {
            self.note_owner(writer, places)?;
            // Again, since another process may have written just now.
            for (key, version) in &versions {
                if writer.read(key)?.map_or(0, |(_, stamp)| stamp.version) != *version {
                    return Err(contention());
                }
            }
            let results =
                mutations.iter_mut().map(|it| it.apply(writer, places)).collect::<Result<_>>()?;
            Ok((results, writer.stamp().updated))
        })?;
        state.transactions.doom_holders(&keys);
        drop(state);
        self.traffic().committed(&keys, self.bill(&mutations));
        Ok(pb::CommitResponse {
            mutation_results,
            index_updates: 0,
            commit_time: commit_time(time),
        })
    }

    /// Returns once no older transaction holds any of the keys.
    fn wait_for_turn(&self, id: Option<&[u8]>, keys: &[Key]) -> Result<MutexGuard<'_, State>> {
        let (mut state, started) = (self.state()?, Instant::now());
        loop {
            if let Some(transaction) = id.map(|id| state.transactions.get(id)).transpose()?
                && !keys.is_empty()
            {
                require(
                    !transaction.is_read_only,
                    "Cannot modify entities in a read-only transaction.",
                )?;
                if transaction.is_frozen {
                    return Err(contention());
                }
            }
            if !state.transactions.must_wait(id, keys) {
                return Ok(state);
            }
            if started.elapsed() > state.transactions.timeouts.lock {
                return Err(Code::Aborted.because("Transaction lock timeout. (an older transaction has read what this commit writes)"));
            }
            state = self
                .released
                .wait_timeout(state, LOOK_AGAIN)
                .unwrap_or_else(PoisonError::into_inner)
                .0;
        }
    }

    /// Where index rows are billed, each save is counted as an insert.
    fn bill(&self, mutations: &[Mutation]) -> Counts {
        let (snapshot, mut billed) = (self.workspace.snapshot(), Counts::default());
        for Mutation { verb, entity, .. } in mutations {
            match verb {
                Verb::Delete => billed.deletes += 1,
                _ if self.options.profile.billing.bills_index_writes => {
                    billed.writes += Footprint::of(entity, snapshot.indexes()).insert_operations();
                }
                _ => billed.writes += 1,
            }
        }
        billed
    }

    pub(super) fn allocate_ids(
        &self,
        request: pb::AllocateIdsRequest,
        places: &Places,
    ) -> Result<pb::AllocateIdsResponse> {
        let mut keys = request
            .keys
            .into_iter()
            .map(|key| places.key_in(key.into()))
            .collect::<Result<Vec<_>>>()?;
        require(keys.iter().all(Key::is_incomplete), "Key path element must not be complete")?;
        self.write(&mut *self.state()?, 0, |writer| {
            Ok(keys.iter_mut().try_for_each(|key| writer.allocate_id(key))?)
        })?;
        Ok(pb::AllocateIdsResponse {
            keys: keys.into_iter().map(|key| places.key_out(key)).collect(),
        })
    }

    pub(super) fn reserve_ids(
        &self,
        request: pb::ReserveIdsRequest,
        places: &Places,
    ) -> Result<pb::ReserveIdsResponse> {
        let keys = request
            .keys
            .into_iter()
            .map(|key| places.complete_key_in(key))
            .collect::<Result<Vec<_>>>()?;
        self.write(&mut *self.state()?, 0, |writer| {
            for last in keys.iter().filter_map(|key| key.path.last()) {
                if let Id::Int(id) = last.id {
                    writer.reserve_id(id);
                }
            }
            Ok(pb::ReserveIdsResponse {})
        })
    }
}

/// Each new root is an entity group of its own, so each gets an id of its own to be counted by.
fn keys_to_count(keys: &[Key]) -> Vec<Key> {
    let mut keys = keys.to_vec();
    let roots = keys.iter_mut().filter_map(|key| key.path.first_mut());
    roots
        .filter(|root| root.id == Id::Incomplete)
        .zip(1..)
        .for_each(|(root, number)| root.id = Id::Int(-number));
    keys
}

fn check_repeats(mutations: &[Mutation], is_transactional: bool) -> Result<()> {
    let mut last = HashMap::default();
    for Mutation { verb, entity, .. } in
        mutations.iter().filter(|it| !it.entity.key.is_incomplete())
    {
        let Some(earlier) = last.insert(&entity.key, *verb) else { continue };
        require(
            is_transactional,
            "A non-transactional commit may not contain multiple mutations affecting the same entity.",
        )?;
        if (*verb == Verb::Insert && earlier != Verb::Delete)
            || (*verb == Verb::Update && earlier == Verb::Delete)
        {
            return Err(invalid(
                format!("Cannot {earlier:?} then {verb:?} an entity in the same request.")
                    .to_lowercase(),
            ));
        }
    }
    Ok(())
}
