//! `Commit`: waiting for its turn, checking its transaction's reads, and applying its mutations.
//!
//! A commit is applied whole or not at all, even outside a transaction.

use std::time::{Duration, Instant};

use foldhash::HashMap;
use parking_lot::MutexGuard;

use super::http::{stepping_aside, stepping_aside_if};
use super::journal::Journal;
use super::mutation::{Mutation, Verb};
use super::partitions::PartitionMap;
use super::service::{Service, ServiceState};
use super::status::{Code, Result, invalid, require};
use super::transactions::{Concurrency, ReadSet, contention, shape_of};
use crate::model::{Footprint, Id, Index, Key};
use crate::plan::tariff::insert_writes;
use crate::store::{IdPolicy, Writer};
use crate::traffic::{
    Collision, Counts, EntityWrite, Setback, TransactionShape, WriteCircumstances,
};
use crate::wire::pb::commit_request::{Mode, Within};
use crate::wire::pb::transaction_options::Access;
use crate::wire::{self, pb};

/// A holder that expires sends no signal, so a waiting commit looks again this often.
const LOOK_AGAIN: Duration = Duration::from_millis(100);
const LOCK_TIMEOUT: &str =
    "Transaction lock timeout. (an older transaction has read what this commit writes)";

/// A commit of this many mutations takes long enough to let other calls past. The usual batch of
/// 500 takes about 2 ms, which is not worth the 10 MB that another thread's heap adds.
const MANY_MUTATIONS: usize = 1000;

/// What a commit's mutations came to.
#[derive(Default)]
struct CommitOutcome {
    results: Vec<pb::MutationResult>,
    index_updates: u64,
    /// The writes and deletes that the profile bills.
    billed: Counts,
    time: i64,
    /// Where the commit left the counter of ids.
    id_turn: u64,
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
        let is_long = self.workspace.path().is_some() || request.mutations.len() >= MANY_MUTATIONS;
        let outcome = stepping_aside_if(is_long, || {
            self.commit_and_record(transaction.as_deref(), request.mutations, partitions)
        });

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

    /// Commits, and records in the traffic whether that collided with another.
    fn commit_and_record(
        &self,
        transaction: Option<&[u8]>,
        mutations: Vec<pb::Mutation>,
        partitions: &PartitionMap,
    ) -> Result<CommitOutcome> {
        let mutations = self.read_mutations(mutations, partitions)?;
        check_repeated_keys(&mutations, transaction)?;

        let mut setback = None;
        let outcome = self.commit_in(transaction, &mutations, partitions, &mut setback);

        let contention = &mut self.traffic().contention;
        if transaction.is_some() && !mutations.is_empty() {
            contention.transactions += 1;
        }
        if let Some(setback) = setback {
            let is_aborted = outcome.as_ref().is_err_and(|status| status.code == Code::Aborted);
            contention.note(Setback { is_aborted, ..setback });
        }
        outcome
    }

    /// `setback` gets the last collision that the commit met, whether or not it succeeds.
    fn commit_in(
        &self,
        transaction: Option<&[u8]>,
        mutations: &[Mutation],
        partitions: &PartitionMap,
        setback: &mut Option<Setback>,
    ) -> Result<CommitOutcome> {
        let keys: Vec<Key> = mutations.iter().map(|it| it.entity.key.clone()).collect();
        let mut state = self.wait_for_turn(transaction, &keys, setback)?;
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
        let (outcome, writes) =
            self.write_making_room(&mut state, limits, &declared, |writer, journal| {
                if let Some(reads) = &reads
                    && let Some(collision) = self.stale_read_at_commit(reads, writer)?
                {
                    note_collision(setback, shape_of(Some(reads), &keys), collision);
                    return Err(contention());
                }
                partitions.note_owner(writer)?;
                self.apply_all(mutations, &declared, writer, journal, partitions)
            })?;
        state.transactions.doom_holders(&keys, reads.as_ref());

        // The state is still locked, so that the traffic sees commits in the order that they had.
        let mut traffic = self.traffic();
        traffic.committed(&keys, outcome.billed);
        traffic.changed(&writes, self.circumstances(outcome.id_turn));
        Ok(outcome)
    }

    fn circumstances(&self, id_turn: u64) -> WriteCircumstances {
        let options = &self.options;
        // An emulator that holds groups says nothing of the database that the application will have.
        let was_told_to_hold_groups =
            options.concurrency == Concurrency::EntityGroups && options.imitates.is_none();
        WriteCircumstances {
            last_sequential_id: match options.ids {
                IdPolicy::Sequential => id_turn.cast_signed(),
                IdPolicy::Scattered => 0,
            },
            limits_groups: was_told_to_hold_groups
                || (options.profile.entity_groups.is_some() && options.imitates.is_some()),
        }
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
        setback: &mut Option<Setback>,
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
                if writes && let Some(collision) = &own.lost {
                    note_collision(setback, shape_of(Some(&own.reads), keys), collision.clone());
                    return Err(contention());
                }
            }

            let Some(collision) = state.transactions.blocker(transaction, keys) else {
                return Ok(state);
            };
            let reads = match transaction {
                Some(id) => Some(&state.transactions.get(id)?.reads),
                None => None,
            };
            let waiting = note_collision(setback, shape_of(reads, keys), collision);
            if started.elapsed() > state.transactions.timeouts.lock {
                return Err(Code::Aborted.because(LOCK_TIMEOUT));
            }
            stepping_aside(|| self.locks_released.wait_for(&mut state, LOOK_AGAIN));
            waiting.waited = Some(started.elapsed());
        }
    }

    /// Also gives the changes that the mutations made.
    fn apply_all<'m>(
        &self,
        mutations: &'m [Mutation],
        declared: &[Index],
        writer: &mut Writer<'_>,
        journal: &mut Journal,
        partitions: &PartitionMap,
    ) -> Result<(CommitOutcome, Vec<EntityWrite<'m>>)> {
        let mut writes = Vec::new();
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
            if let Some(effect) = applied.effect {
                writes.push(EntityWrite { entity: applied.entity, effect });
            }
        }
        outcome.id_turn = writer.id_turn();
        Ok((outcome, writes))
    }
}

/// Puts a collision in the place of any earlier one, and keeps the time that was spent waiting.
fn note_collision(
    setback: &mut Option<Setback>,
    commit: TransactionShape,
    collision: Collision,
) -> &mut Setback {
    let waited = setback.as_ref().and_then(|earlier| earlier.waited);
    setback.insert(Setback { commit, collision, waited, is_aborted: false })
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
