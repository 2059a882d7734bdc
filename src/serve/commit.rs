//! `Commit`: waiting for its turn, checking its transaction's reads, and applying its mutations.
//!
//! A commit is applied whole or not at all, even outside a transaction.

use std::time::{Duration, Instant};

use foldhash::HashMap;
use parking_lot::MutexGuard;

use super::journal::Journal;
use super::mutation::{Mutation, Verb};
use super::partitions::PartitionMap;
use super::service::{Service, ServiceState};
use super::status::{Code, Result, invalid, require};
use super::transactions::{ReadSet, contention};
use crate::model::{Footprint, Id, Index, Key};
use crate::plan::tariff::insert_writes;
use crate::store::Writer;
use crate::traffic::Counts;
use crate::wire::pb::commit_request::{Mode, Within};
use crate::wire::pb::transaction_options::Access;
use crate::wire::{self, pb};

/// A holder that expires sends no signal, so a waiting commit looks again this often.
const LOOK_AGAIN: Duration = Duration::from_millis(100);
const LOCK_TIMEOUT: &str =
    "Transaction lock timeout. (an older transaction has read what this commit writes)";

/// What a commit's mutations came to.
#[derive(Default)]
struct CommitOutcome {
    results: Vec<pb::MutationResult>,
    index_updates: u64,
    /// The writes and deletes that the profile bills.
    billed: Counts,
    time: i64,
}

impl Service {
    pub(super) fn commit(
        &self,
        request: pb::CommitRequest,
        partitions: &PartitionMap,
    ) -> Result<pb::CommitResponse> {
        let transaction = match (request.mode(), request.within) {
            (Mode::NonTransactional, None) => None,
            (Mode::NonTransactional, Some(_)) => {
                return Err(invalid("a non-transactional commit cannot have a transaction"));
            }
            (_, None) => return Err(invalid("transactional commit requires a transaction")),
            (_, Some(Within::Transaction(id))) => Some(id),
            (_, Some(Within::SingleUseTransaction(options))) => {
                let is_read_only = matches!(options.access, Some(Access::ReadOnly(_)));
                require(!is_read_only, "a single-use transaction must be read-write")?;
                Some(self.state()?.begin_transaction(options)?)
            }
        };
        let outcome = self.commit_in(transaction.as_deref(), request.mutations, partitions);

        // Whatever came of it, the transaction is over.
        if let Some(id) = &transaction {
            self.state()?.transactions.end(id)?;
        }
        self.locks_released.notify_all();

        let outcome = outcome?;
        Ok(pb::CommitResponse {
            mutation_results: outcome.results,
            index_updates: outcome.index_updates.try_into().unwrap_or(i32::MAX),
            // The API gives the time of a transaction's commit only.
            commit_time: transaction.map(|_| wire::timestamp(outcome.time)),
        })
    }

    fn commit_in(
        &self,
        transaction: Option<&[u8]>,
        mutations: Vec<pb::Mutation>,
        partitions: &PartitionMap,
    ) -> Result<CommitOutcome> {
        let mutations = self.read_mutations(mutations, partitions)?;
        check_repeated_keys(&mutations, transaction)?;
        let keys: Vec<Key> = mutations.iter().map(|it| it.entity.key.clone()).collect();

        let mut state = self.wait_for_turn(transaction, &keys)?;
        // A commit that writes nothing cannot conflict, so its reads are not checked.
        if mutations.is_empty() {
            return Ok(CommitOutcome { time: state.history.now().time, ..Default::default() });
        }
        let reads = match transaction {
            Some(id) => Some(end_for_commit(&mut state, id, &keys)?),
            None => None,
        };

        let declared = self.declared_indexes(&mut state)?;
        let limits = self.options.profile.write_limits;
        let outcome =
            self.write_making_room(&mut state, limits, &declared, |writer, journal| {
                if let Some(reads) = &reads {
                    self.validate_reads(reads, writer)?;
                }
                partitions.note_owner(writer)?;
                self.apply_all(&mutations, &declared, writer, journal, partitions)
            })?;
        state.transactions.doom_holders(&keys);
        drop(state);

        self.traffic().committed(&keys, outcome.billed);
        Ok(outcome)
    }

    fn read_mutations(
        &self,
        mutations: Vec<pb::Mutation>,
        partitions: &PartitionMap,
    ) -> Result<Vec<Mutation>> {
        if let Some(most) = self.options.profile.mutations
            && mutations.len() > most
        {
            let message = format!("cannot write more than {most} entities in a single call");
            return Err(invalid(message));
        }
        mutations.into_iter().map(|mutation| Mutation::read(mutation, partitions)).collect()
    }

    /// Returns with the state locked, once no older transaction holds any of the keys.
    fn wait_for_turn(
        &self,
        transaction: Option<&[u8]>,
        keys: &[Key],
    ) -> Result<MutexGuard<'_, ServiceState>> {
        let started = Instant::now();
        let mut state = self.state()?;
        loop {
            // The transaction may be doomed, or expire, while it waits.
            if let Some(id) = transaction {
                let own = state.transactions.get(id)?;
                let writes = !keys.is_empty();
                if writes && own.is_read_only {
                    return Err(invalid("Cannot modify entities in a read-only transaction."));
                }
                if writes && own.is_frozen {
                    return Err(contention());
                }
            }

            if !state.transactions.must_wait(transaction, keys) {
                return Ok(state);
            }
            if started.elapsed() > state.transactions.timeouts.lock {
                return Err(Code::Aborted.because(LOCK_TIMEOUT));
            }
            self.locks_released.wait_for(&mut state, LOOK_AGAIN);
        }
    }

    fn apply_all(
        &self,
        mutations: &[Mutation],
        declared: &[Index],
        writer: &mut Writer<'_>,
        journal: &mut Journal,
        partitions: &PartitionMap,
    ) -> Result<CommitOutcome> {
        let mut outcome = CommitOutcome { time: writer.stamp().updated, ..Default::default() };
        for mutation in mutations {
            let applied =
                mutation.apply(writer, journal, declared, self.options.ids, partitions)?;
            outcome.results.push(applied.result);
            outcome.index_updates += applied.index_updates;

            if mutation.verb == Verb::Delete {
                outcome.billed.deletes += 1;
            } else if self.options.profile.billing.bills_index_writes {
                // Where index rows are billed, each save is counted as an insert.
                let footprint = Footprint::of(&applied.entity, declared);
                outcome.billed.writes += insert_writes(self.options.profile, &footprint);
            } else {
                outcome.billed.writes += 1;
            }
        }
        Ok(outcome)
    }
}

/// Ends a transaction that is about to write `keys`, and returns what it has read.
fn end_for_commit(state: &mut ServiceState, id: &[u8], keys: &[Key]) -> Result<ReadSet> {
    // Each new root is an entity group of its own, so each gets a made-up id to be counted by.
    let mut counted = keys.to_vec();
    let mut made_up_id = 0;
    for key in &mut counted {
        if let Some(root) = key.path.first_mut()
            && root.id == Id::Incomplete
        {
            // Counting down from zero keeps these apart from allocated ids, which are positive.
            made_up_id -= 1;
            root.id = Id::Int(made_up_id);
        }
    }
    state.transactions.hold(id, &counted)?;

    let transaction = state.transactions.end(id)?.ok_or_else(contention)?;
    Ok(transaction.reads)
}

/// Only a transaction may change an entity twice, and only in an order that could succeed.
fn check_repeated_keys(mutations: &[Mutation], transaction: Option<&[u8]>) -> Result<()> {
    let mut last_verbs = HashMap::default();
    for Mutation { verb, entity, .. } in mutations {
        if entity.key.is_incomplete() {
            continue;
        }
        let Some(earlier) = last_verbs.insert(&entity.key, *verb) else { continue };
        require(
            transaction.is_some(),
            "A non-transactional commit may not contain multiple mutations affecting the same entity.",
        )?;

        let must_fail = match verb {
            Verb::Insert => earlier != Verb::Delete,
            Verb::Update => earlier == Verb::Delete,
            Verb::Upsert | Verb::Delete => false,
        };
        if must_fail {
            let message =
                format!("Cannot {earlier:?} then {verb:?} an entity in the same request.");
            return Err(invalid(message.to_lowercase()));
        }
    }
    Ok(())
}
