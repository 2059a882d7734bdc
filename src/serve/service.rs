//! The server's state, its table of methods, and the one way in which it writes.
//!
//! Locks are taken in this order: the state, the store's write lock, and last the traffic or the
//! published copy. A read outside a transaction takes that copy if the state is busy, so it does not
//! wait for a commit, an import or the building of an index.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use parking_lot::{Condvar, Mutex, MutexGuard};
use prost::Message;

use super::emulator::ImitatedEmulator;
use super::history::{DataAt, History};
use super::http::stepping_aside;
use super::indexes::DeclaredIndexes;
use super::journal::Journal;
use super::status::{Code, Result, invalid};
use super::transactions::{Concurrency, Transactions};
use crate::engine::Judged;
use crate::error::Error;
use crate::model::{Progress, WriteLimits};
use crate::rules::Profile;
use crate::store::{IdPolicy, Snapshot, StoreError, Writer};
use crate::traffic::Traffic;
use crate::wire::pb;
use crate::workspace::Workspace;

pub struct Options {
    pub profile: &'static Profile,
    /// The application's project, which sees the workspace's home database. Without one, it is the
    /// last project that wrote there, or else the first to ask.
    pub project: Option<String>,
    /// With an index file, a query that it does not serve is refused. Without one, indexes are
    /// built as queries need them.
    pub indexes: Option<PathBuf>,
    pub ids: IdPolicy,
    pub concurrency: Concurrency,
    pub imitates: Option<ImitatedEmulator>,
    /// Called for the first refusal of each shape.
    pub on_refusal: fn(&Judged),
    /// Called with the origin of each web page, when it is first refused.
    pub on_refused_page: fn(&str),
}

impl Options {
    pub fn under(profile: &'static Profile) -> Self {
        Self {
            profile,
            project: None,
            indexes: None,
            ids: IdPolicy::Scattered,
            concurrency: Concurrency::of(profile),
            imitates: None,
            on_refusal: |_| {},
            on_refused_page: |_| {},
        }
    }
}

pub struct Service {
    pub workspace: Arc<Workspace>,
    pub(super) options: Options,
    /// Held for the whole of a commit, so that commits and the taking of locks have one order.
    pub(super) state: Mutex<ServiceState>,
    /// Signalled when a transaction ends or is doomed, for the commits that wait on it.
    pub(super) locks_released: Condvar,
    traffic: Mutex<Traffic>,
    published: Mutex<PublishedState>,
    /// The application's project, once it is known.
    pub(super) project: OnceLock<String>,
}

/// What a read needs of the state, as it was after its last change.
struct PublishedState {
    data: DataAt,
    declared: DeclaredIndexes,
}

pub(super) struct ServiceState {
    pub history: History,
    pub transactions: Transactions,
    pub declared: DeclaredIndexes,
    journal: Journal,
}

impl ServiceState {
    /// Moves on to the workspace's latest snapshot, after `own_commits` commits by this server
    /// that wrote `bytes` of entities.
    fn advance(&mut self, latest: Arc<Snapshot>, own_commits: u64, bytes: u64) {
        let another_has_written =
            latest.commit_number() != self.history.latest.commit_number() + own_commits;
        if another_has_written {
            self.declared.doubt();
        }
        self.history.advance(latest, bytes);
    }
}

/// Makes [`Service::call`] from the table of methods. Every request names its project and database.
macro_rules! methods {
    ($($name:literal => $method:ident($request:ident),)*) => {
        /// Runs a method, named as gRPC spells it. The request and the reply are protobuf.
        pub fn call(&self, method: &str, body: &[u8]) -> Result<Vec<u8>> {
            match method {
                $($name => {
                    let request = pb::$request::decode(body).map_err(invalid)?;
                    let partitions = self.partitions(&request.project_id, &request.database_id)?;
                    let reply = self.$method(request, &partitions)?;
                    Ok(reply.encode_to_vec())
                })*
                _ => Err(Code::Unimplemented.because(format!("there is no method {method}"))),
            }
        }
    };
}

impl Service {
    pub fn new(workspace: Arc<Workspace>, options: Options) -> Result<Self, Error> {
        workspace.keep_open()?;
        let snapshot = workspace.snapshot();

        // Only a file that has been written to can have held other data at an earlier time.
        let has_a_past = workspace.path().is_some() && snapshot.commit_number() > 0;
        let journal = Journal::starting_at(&snapshot);
        let history =
            if has_a_past { History::since_commit(snapshot) } else { History::timeless(snapshot) };
        let transactions = Transactions::new(options.profile, options.concurrency);
        let declared = DeclaredIndexes::default();

        let published = PublishedState { data: history.now(), declared: declared.clone() };

        let service = Self {
            published: Mutex::new(published),
            state: Mutex::new(ServiceState { history, transactions, declared, journal }),
            locks_released: Condvar::new(),
            traffic: Mutex::new(Traffic::new(options.profile)),
            project: options.project.clone().map(OnceLock::from).unwrap_or_default(),
            workspace,
            options,
        };
        // A faulty index file is an error at the start, and the report needs the indexes at once.
        service.current_indexes()?;
        Ok(service)
    }

    methods! {
        "Lookup" => lookup(LookupRequest),
        "RunQuery" => run_query(RunQueryRequest),
        "RunAggregationQuery" => run_aggregation_query(RunAggregationQueryRequest),
        "BeginTransaction" => begin_transaction(BeginTransactionRequest),
        "Commit" => commit(CommitRequest),
        "Rollback" => rollback(RollbackRequest),
        "AllocateIds" => allocate_ids(AllocateIdsRequest),
        "ReserveIds" => reserve_ids(ReserveIdsRequest),
    }

    pub fn traffic(&self) -> MutexGuard<'_, Traffic> {
        self.traffic.lock()
    }

    /// Records that a web page was refused.
    pub(super) fn refuse_page(&self, origin: &str) {
        let is_first_time = self.traffic().refused_page(origin);
        if is_first_time {
            (self.options.on_refused_page)(origin);
        }
    }

    /// Takes back every change that this server has made to entities, and the ids that it gave, and
    /// ends the open transactions. Everything else in the workspace stays, and so does the traffic.
    pub fn reset(&self) -> Result<()> {
        let mut state = self.state()?;
        let declared = self.declared_indexes(&mut state)?;
        state.transactions.end_all();
        self.locks_released.notify_all();

        // The seed data was imported under today's limits, whatever the server's profile.
        self.write_making_room(&mut state, WriteLimits::TODAY, &declared, |writer, journal| {
            // Google's emulators do not keep what they started with.
            if self.options.imitates.is_some() {
                writer.clear()?;
            } else {
                journal.restore(writer)?;
            }
            writer.rewind_ids(journal.id_turns.own_since);
            Ok(())
        })?;
        state.journal = Journal::starting_at(&state.history.latest);
        self.traffic().note_reset();
        Ok(())
    }

    /// Locks the state, and brings it up to date with what other writers have committed.
    pub(super) fn state(&self) -> Result<MutexGuard<'_, ServiceState>, Error> {
        let mut state = self.lock_state();
        self.workspace.catch_up()?;
        state.advance(self.workspace.snapshot(), 0, 0);
        self.publish(&state);
        Ok(state)
    }

    pub(super) fn lock_state(&self) -> MutexGuard<'_, ServiceState> {
        // A small commit on another worker is over sooner than a new thread could take this one's place.
        const PATIENCE: Duration = Duration::from_micros(200);
        self.state.try_lock_for(PATIENCE).unwrap_or_else(|| stepping_aside(|| self.state.lock()))
    }

    pub(super) fn publish(&self, state: &ServiceState) {
        *self.published.lock() =
            PublishedState { data: state.history.now(), declared: state.declared.clone() };
    }

    pub(super) fn published_indexes(&self) -> DeclaredIndexes {
        self.published.lock().declared.clone()
    }

    /// The latest data, if another call has the state locked and no commit has come since that was
    /// published. Otherwise the caller must lock the state.
    pub(super) fn latest_while_busy(&self) -> Result<Option<DataAt>, Error> {
        if !self.state.is_locked() {
            return Ok(None);
        }
        self.workspace.catch_up()?;
        let latest_commit = self.workspace.snapshot().commit_number();
        let data = self.published.lock().data.clone();
        Ok(if data.snapshot.commit_number() == latest_commit { Some(data) } else { None })
    }

    /// Runs `change` in one transaction of the store. It must tell the journal of each entity
    /// that it changes.
    pub(super) fn write<T, E: From<StoreError> + From<Error>>(
        &self,
        state: &mut ServiceState,
        limits: WriteLimits,
        change: impl FnOnce(&mut Writer<'_>, &mut Journal) -> Result<T, E>,
    ) -> Result<T, E> {
        let journal = &mut state.journal;
        let outcome = self.workspace.transact(limits, &Progress::default(), |writer| {
            journal.begin(writer.stamp().version)?;
            journal.id_turns.note_start_of_commit(writer.id_turn());
            let outcome = change(writer, journal)?;
            // A commit that fails from here on may still have reached the disk.
            journal.keep_records();
            Ok::<_, E>((outcome, writer.id_turn()))
        });
        let (outcome, id_turn) = outcome?;

        journal.committed();
        journal.id_turns.note_end_of_commit(id_turn);
        let bytes = journal.changed_bytes();
        state.advance(self.workspace.snapshot(), 1, bytes);
        self.publish(state);
        Ok(outcome)
    }
}
