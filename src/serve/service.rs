//! The server's state, and its table of methods.

use std::path::PathBuf;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, OnceLock, PoisonError};

use prost::Message;

use super::history::History;
use super::indexes::Declared;
use super::places::Places;
use super::status::{Code, Result, invalid, require};
use super::transactions::{Timeouts, Transaction, Transactions};
use crate::engine::Judged;
use crate::model::{Database, Key, Partition, Progress};
use crate::rules::Profile;
use crate::store::{Snapshot, Writer};
use crate::traffic::Traffic;
use crate::wire::pb::read_options::Moment;
use crate::wire::pb::transaction_options::Access;
use crate::wire::{self, pb};
use crate::workspace::Workspace;

/// The note that names the project which has written to the workspace's home.
const OWNER: &str = "served project";

pub struct Options {
    pub profile: &'static Profile,
    /// The application's. Without one, it is the last that wrote to the home, or else the first to ask.
    pub project: Option<String>,
    /// With a file, a query that it does not serve is refused. Without, indexes are built as needed.
    pub indexes: Option<PathBuf>,
    /// Told of the first refusal of each shape.
    pub on_refusal: fn(&Judged),
}

impl Options {
    pub fn under(profile: &'static Profile) -> Self {
        Self { profile, project: None, indexes: None, on_refusal: |_| {} }
    }
}

pub struct Service {
    pub workspace: Arc<Workspace>,
    pub(super) options: Options,
    /// Held for the whole of a commit, so that commits and the taking of locks have one order.
    state: Mutex<State>,
    /// Signalled when a transaction ends or is doomed.
    pub(super) released: Condvar,
    pub(super) declared: Mutex<Declared>,
    traffic: Mutex<Traffic>,
    project: OnceLock<String>,
}

pub(super) struct State {
    pub history: History,
    pub transactions: Transactions,
}

/// The data that a read sees.
pub(super) struct Reading {
    pub snapshot: Arc<Snapshot>,
    pub time: i64,
    pub transaction: Option<Vec<u8>>,
    /// The transaction's id, if this read began it.
    pub begun: Vec<u8>,
}

pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Every request names its project and its database.
macro_rules! methods {
    ($($name:literal => $method:ident($request:ident),)*) => {
        /// `method` is as gRPC spells it. The request and the reply are protobuf.
        pub fn call(&self, method: &str, body: &[u8]) -> Result<Vec<u8>> {
            match method {
                $($name => {
                    let request = pb::$request::decode(body).map_err(invalid)?;
                    let places = self.places(&request.project_id, &request.database_id)?;
                    Ok(self.$method(request, &places)?.encode_to_vec())
                })*
                _ => Err(Code::Unimplemented.because(format!("there is no method {method}"))),
            }
        }
    };
}

impl Service {
    pub fn new(workspace: Arc<Workspace>, options: Options) -> crate::error::Result<Self> {
        workspace.keep_open()?;
        let declared = Declared::start(&workspace, &options)?;
        let (mut traffic, snapshot) = (Traffic::new(options.profile), workspace.snapshot());
        traffic.declared = declared.by_the_user(&snapshot)?;
        let owner = options.project.clone().or(snapshot.note(OWNER)?);
        let has_no_past = workspace.path().is_none() || snapshot.commit().0 == 0;
        let transactions = Transactions::new(options.profile, Timeouts::default());
        Ok(Self {
            state: Mutex::new(State { history: History::new(snapshot, has_no_past), transactions }),
            released: Condvar::new(),
            declared: Mutex::new(declared),
            traffic: Mutex::new(traffic),
            project: owner.map(OnceLock::from).unwrap_or_default(),
            workspace,
            options,
        })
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

    /// Whether the method could have to wait for a later call.
    pub fn may_wait(&self, method: &str) -> bool {
        method == "Commit" && lock(&self.state).transactions.hold_anything()
    }

    pub fn traffic(&self) -> MutexGuard<'_, Traffic> {
        lock(&self.traffic)
    }

    /// Deletes every entity. The indexes and the traffic stay.
    pub fn reset(&self) -> Result<()> {
        let mut state = self.state()?;
        state.transactions.end_all();
        self.write(&mut state, 0, |writer| Ok(writer.clear()?))
    }

    /// Up to date with what the explorer or another process has written.
    pub(super) fn state(&self) -> Result<MutexGuard<'_, State>> {
        let mut state = lock(&self.state);
        self.workspace.catch_up()?;
        state.history.advance(self.workspace.snapshot(), 0);
        Ok(state)
    }

    /// `bytes` is the size of the entities that it changes.
    pub(super) fn write<T>(
        &self,
        state: &mut State,
        bytes: u64,
        change: impl FnOnce(&mut Writer<'_>) -> Result<T>,
    ) -> Result<T> {
        let outcome = self.workspace.transact(
            self.options.profile.write_limits,
            &Progress::default(),
            change,
        );
        state.history.advance(self.workspace.snapshot(), bytes);
        outcome
    }

    /// So that after a restart no other project is given what the application has written.
    pub(super) fn note_owner(&self, writer: &mut Writer<'_>, places: &Places) -> Result<()> {
        let project = Some(&places.asked.project).filter(|it| **it == places.homes[0].project);
        if project.is_some() && writer.note::<Option<String>>(OWNER)?.as_ref() != project {
            writer.set_note(OWNER, &project)?;
        }
        Ok(())
    }

    fn places(&self, project: &str, database: &str) -> Result<Places> {
        require(
            database != "(default)",
            "(default) is not allowed as a database id; leave it empty",
        )?;
        let asked =
            Partition::new(project, database, "").database.filter(|it| !it.project.is_empty());
        let asked = asked.ok_or_else(|| invalid("the request names no project"))?;
        let mut snapshot = self.workspace.snapshot();
        let is_the_application = !snapshot.databases().has_other_in(&asked.project);
        let project = if is_the_application {
            Some(self.project.get_or_init(|| asked.project.clone()))
        } else {
            self.project.get()
        };
        // A project with data of its own here keeps to that.
        let project = project.filter(|it| !snapshot.databases().has_other_in(it));
        let called = |name: &str| {
            Arc::new(Database {
                project: project.cloned().unwrap_or_default(),
                name: name.to_owned(),
            })
        };
        if snapshot.databases().home.is_none() {
            self.write(&mut *self.state()?, 0, |writer| {
                writer.settle_in(&called(""));
                Ok(())
            })?;
            snapshot = self.workspace.snapshot();
        }
        let home = snapshot.databases().home.clone().unwrap_or_default();
        Ok(Places {
            asked,
            homes: [project.map_or_else(|| home.clone(), |_| called(&home.name)), home],
        })
    }

    /// In a transaction, it holds `keys` from now on.
    pub(super) fn reading(
        &self,
        options: Option<pb::ReadOptions>,
        keys: &[Key],
    ) -> Result<Reading> {
        let mut state = self.state()?;
        let (snapshot, time) = (state.history.latest.clone(), state.history.now());
        let latest = Reading { snapshot, time, transaction: None, begun: Vec::new() };
        let (id, begun) = match options.and_then(|it| it.moment) {
            None | Some(Moment::ReadConsistency(_)) => return Ok(latest),
            Some(Moment::ReadTime(time)) => {
                let time = wire::micros(time)?;
                return Ok(Reading { snapshot: state.history.at(time)?, time, ..latest });
            }
            Some(Moment::Transaction(id)) => (id, Vec::new()),
            Some(Moment::NewTransaction(options)) => {
                state.begin(options).map(|id| (id.clone(), id))?
            }
        };
        let seen = self.view_of(&mut state, &id, keys);
        if seen.is_err() && !begun.is_empty() {
            state.transactions.end(&id)?;
        }
        let (snapshot, time) = seen?;
        Ok(Reading { snapshot, time, transaction: Some(id), begun })
    }

    /// The latest data, unless that contradicts what the transaction has read. It then stays where it was.
    fn view_of(&self, state: &mut State, id: &[u8], keys: &[Key]) -> Result<(Arc<Snapshot>, i64)> {
        state.transactions.hold(id, keys)?;
        let (transaction, latest) = (state.transactions.get(id)?, &state.history.latest);
        let has_moved = transaction.seen.as_ref().is_some_and(|it| !Arc::ptr_eq(&it.0, latest));
        if has_moved && !transaction.is_frozen {
            transaction.is_frozen = !self.would_read_the_same(transaction, latest)?;
        }
        let frozen = transaction.seen.take().filter(|_| transaction.is_frozen);
        let seen = frozen.unwrap_or_else(|| (latest.clone(), state.history.now()));
        Ok(transaction.seen.insert(seen).clone())
    }

    pub(super) fn would_read_the_same(
        &self,
        transaction: &Transaction,
        snapshot: &Arc<Snapshot>,
    ) -> Result<bool> {
        for (key, version) in &transaction.versions {
            if snapshot.stamped(key)?.map_or(0, |(_, stamp)| stamp.version) != *version {
                return Ok(false);
            }
        }
        for (request, print) in &transaction.queries {
            if self.batch(request.clone().judge(Some(snapshot.clone())))?.fingerprint() != *print {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn begin_transaction(
        &self,
        request: pb::BeginTransactionRequest,
        _: &Places,
    ) -> Result<pb::BeginTransactionResponse> {
        Ok(pb::BeginTransactionResponse {
            transaction: self.state()?.begin(request.transaction_options.unwrap_or_default())?,
        })
    }

    /// Clients roll back after a failed commit, so one that has ended is no error.
    fn rollback(&self, request: pb::RollbackRequest, _: &Places) -> Result<pb::RollbackResponse> {
        self.state()?.transactions.end(&request.transaction)?;
        self.released.notify_all();
        Ok(pb::RollbackResponse {})
    }
}

impl State {
    pub fn begin(&mut self, options: pb::TransactionOptions) -> Result<Vec<u8>> {
        match options.access.unwrap_or(Access::ReadWrite(pb::ReadWrite::default())) {
            Access::ReadWrite(pb::ReadWrite { previous_transaction }) => {
                self.transactions.begin(None, &previous_transaction)
            }
            Access::ReadOnly(pb::ReadOnly { read_time }) => {
                let time = read_time.map_or(Ok(self.history.now()), wire::micros)?;
                self.transactions.begin(Some((self.history.at(time)?, time)), &[])
            }
        }
    }
}
