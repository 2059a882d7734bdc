//! The open transactions, and who gives way when two want the same entity.
//!
//! A transaction holds what it has read: entities, or their entity groups. A commit
//! that writes any of that dooms the holder, which goes on seeing the data as it was and cannot
//! write. In the optimistic modes the first committer wins. In the pessimistic one only an older
//! transaction may doom a holder and a younger one waits, so waits never form a cycle:
//!
//! ```text
//! old reads A, and young reads B
//! young commits a write to A     it waits, because an older transaction holds A
//! old commits a write to B       it goes ahead, and dooms young
//! young wakes                    it is aborted
//! ```
//!
//! These locks bind this server's own clients. `reading` covers what they cannot: new rows that
//! match a query, and the writes of other processes.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use foldhash::{HashMap, HashSet};

use super::batch::BatchOptions;
use super::history::DataAt;
use super::status::{Code, Result, Status, invalid, require};
use crate::engine::Request;
use crate::model::Key;
use crate::query::Query;
use crate::rules::Profile;
use crate::traffic::{Collision, TransactionShape, kinds_of};

const MOST_OPEN: usize = 2000;
/// The keys and queries that all open transactions may have read between them.
const MOST_READS: usize = 500_000;

/// The limit on entity groups in a database that was upgraded with that concurrency mode.
const UPGRADED_MOST_GROUPS: usize = 25;

/// What happens when two transactions want the same data. A database has one of these modes,
/// whatever its rules for queries.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Concurrency {
    /// A commit waits for older transactions that have read what it writes.
    Pessimistic,
    /// The first to commit an entity wins.
    Optimistic,
    /// The first to commit to an entity group wins, and a query needs an ancestor.
    EntityGroups,
}

impl Concurrency {
    /// The mode of a new database in this era.
    pub fn of(profile: &Profile) -> Self {
        if profile.entity_groups.is_some() { Self::EntityGroups } else { Self::Pessimistic }
    }
}

pub struct Timeouts {
    pub lifetime: Duration,
    pub idle: Duration,
    /// How long a commit waits for an older transaction.
    pub lock: Duration,
}

impl Default for Timeouts {
    fn default() -> Self {
        Self {
            lifetime: Duration::from_secs(270),
            idle: Duration::from_secs(60),
            lock: Duration::from_secs(2),
        }
    }
}

/// What a transaction has read, in a form that can be checked against later data.
#[derive(Default)]
pub struct ReadSet {
    /// The version of each entity that it looked up, or `None` for one that was missing.
    pub versions: HashMap<Key, Option<u64>>,
    pub batches: Vec<ReadBatch>,
}

/// A commit that writes these keys. `reads` is `None` outside a transaction.
pub fn shape_of(reads: Option<&ReadSet>, writes: &[Key]) -> TransactionShape {
    TransactionShape { reads: reads.map(ReadSet::kinds), writes: kinds_of(writes) }
}

impl ReadSet {
    fn kinds(&self) -> Vec<String> {
        let mut kinds = kinds_of(self.versions.keys());
        kinds.extend(self.batches.iter().map(ReadBatch::kind));
        kinds.sort();
        kinds.dedup();
        kinds
    }
}

impl ReadBatch {
    pub fn kind(&self) -> String {
        let query = self.request.written.query.as_ref().ok();
        query.and_then(Query::kind_name).unwrap_or("any kind").to_owned()
    }
}

/// One batch of a query: how to run it again, and the fingerprint of what it gave.
pub struct ReadBatch {
    pub request: Request,
    pub options: BatchOptions,
    pub fingerprint: u64,
}

pub struct Transaction {
    /// Lower is older. A retry keeps the age of the attempt before it, so that it wins in the end.
    age: u64,
    begun_at: Instant,
    used_at: Instant,
    /// The data that it last read, which agrees with all that it has read.
    pub seen: Option<DataAt>,
    /// What has doomed it, if anything has.
    pub lost: Option<Collision>,
    pub is_read_only: bool,
    held: HashSet<Key>,
    pub reads: ReadSet,
}

impl Transaction {
    /// Whether it is read-only or doomed, and so sees nothing later than `seen`.
    pub fn is_frozen(&self) -> bool {
        self.is_read_only || self.lost.is_some()
    }

    fn read_count(&self) -> usize {
        self.held.len() + self.reads.versions.len() + self.reads.batches.len()
    }
}

/// What the bytes of an id say, after the server's nonce.
#[derive(Clone, Copy)]
struct TransactionId {
    serial: u64,
    age: u64,
}

pub struct Transactions {
    /// Each is under its serial number.
    open: BTreeMap<u64, Transaction>,
    last_serial: u64,
    /// Tells this server's ids from another's.
    nonce: u64,
    concurrency: Concurrency,
    /// How many entity groups one may hold, in the mode that holds groups.
    most_groups: usize,
    pub timeouts: Timeouts,
}

pub fn contention() -> Status {
    Code::Aborted.because("too much contention on these datastore entities. please try again.")
}

fn expired() -> Status {
    invalid("The referenced transaction has expired or is no longer valid.")
}

impl Transactions {
    pub fn new(profile: &Profile, concurrency: Concurrency) -> Self {
        Self {
            open: BTreeMap::new(),
            last_serial: 0,
            nonce: fastrand::u64(..),
            concurrency,
            most_groups: profile.entity_groups.unwrap_or(UPGRADED_MOST_GROUPS),
            timeouts: Timeouts::default(),
        }
    }

    /// `previous` is the id of the attempt that this one repeats, or is empty.
    pub fn begin_read_write(&mut self, previous: &[u8]) -> Result<Vec<u8>> {
        let previous = self.parse_id(previous);
        if let Some(previous) = previous {
            self.open.remove(&previous.serial);
        }
        self.begin(previous.map(|id| id.age), None)
    }

    pub fn begin_read_only(&mut self, data: DataAt) -> Result<Vec<u8>> {
        self.begin(None, Some(data))
    }

    fn begin(&mut self, age: Option<u64>, frozen_at: Option<DataAt>) -> Result<Vec<u8>> {
        self.expire();
        if self.open.len() == MOST_OPEN {
            let message = format!("{MOST_OPEN} transactions are open already");
            return Err(Code::ResourceExhausted.because(message));
        }

        self.last_serial += 1;
        let serial = self.last_serial;
        let age = age.unwrap_or(serial);
        let now = Instant::now();
        let transaction = Transaction {
            age,
            begun_at: now,
            used_at: now,
            lost: None,
            is_read_only: frozen_at.is_some(),
            seen: frozen_at,
            held: HashSet::default(),
            reads: ReadSet::default(),
        };
        self.open.insert(serial, transaction);
        Ok([self.nonce, serial, age].map(u64::to_be_bytes).concat())
    }

    /// `None` unless this server gave the id.
    fn parse_id(&self, id: &[u8]) -> Option<TransactionId> {
        let (&[nonce, serial, age], []) = id.as_chunks() else { return None };
        if u64::from_be_bytes(nonce) != self.nonce {
            return None;
        }
        Some(TransactionId { serial: u64::from_be_bytes(serial), age: u64::from_be_bytes(age) })
    }

    fn expire(&mut self) {
        let Timeouts { lifetime, idle, .. } = self.timeouts;
        self.open.retain(|_, transaction| {
            transaction.begun_at.elapsed() < lifetime && transaction.used_at.elapsed() < idle
        });
    }

    /// Finds an open transaction, and counts this as a use of it.
    pub fn get(&mut self, id: &[u8]) -> Result<&mut Transaction> {
        self.expire();
        let id = self.parse_id(id).ok_or_else(expired)?;
        let transaction = self.open.get_mut(&id.serial).ok_or_else(expired)?;
        transaction.used_at = Instant::now();
        Ok(transaction)
    }

    /// Gives `None` if it has ended already.
    pub fn end(&mut self, id: &[u8]) -> Result<Option<Transaction>> {
        let id = self.parse_id(id).ok_or_else(expired)?;
        Ok(self.open.remove(&id.serial))
    }

    pub fn end_all(&mut self) {
        self.open.clear();
    }

    /// The key that stands for `key` in a lock: itself, or the root of its entity group.
    fn lock_for(&self, key: &Key) -> Key {
        if self.concurrency != Concurrency::EntityGroups {
            return key.clone();
        }
        Key { partition: key.partition.clone(), path: key.path.iter().take(1).cloned().collect() }
    }

    /// Has the transaction hold these keys until it ends.
    pub fn hold<'k>(&mut self, id: &[u8], keys: impl IntoIterator<Item = &'k Key>) -> Result<()> {
        let reads: usize = self.open.values().map(Transaction::read_count).sum();
        if reads > MOST_READS {
            return Err(Code::ResourceExhausted.because("the open transactions have read too much"));
        }

        let locks: Vec<Key> = keys.into_iter().map(|key| self.lock_for(key)).collect();
        let most_locks = match self.concurrency {
            Concurrency::EntityGroups => self.most_groups,
            Concurrency::Pessimistic | Concurrency::Optimistic => usize::MAX,
        };
        let held = &mut self.get(id)?.held;
        held.extend(locks);
        require(
            held.len() <= most_locks,
            "operating on too many entity groups in a single transaction.",
        )
    }

    /// The transactions that hold one of the keys and can still write: the serial number of each,
    /// and the first of those locks that it holds.
    fn holders(&self, keys: &[Key]) -> Vec<(u64, Key)> {
        let mut holders = Vec::new();
        for (serial, transaction) in &self.open {
            if transaction.is_frozen() {
                continue;
            }
            let mut locks = keys.iter().map(|key| self.lock_for(key));
            if let Some(lock) = locks.find(|lock| transaction.held.contains(lock)) {
                holders.push((*serial, lock));
            }
        }
        holders
    }

    /// The older transaction that a commit of these keys has to wait for, if there is one. A commit
    /// outside any transaction is younger than all.
    pub fn blocker(&mut self, id: Option<&[u8]>, keys: &[Key]) -> Option<Collision> {
        self.expire();
        // Where the first committer wins, no one waits.
        if self.concurrency != Concurrency::Pessimistic {
            return None;
        }

        let own = id.and_then(|id| self.parse_id(id));
        for (serial, lock) in self.holders(keys) {
            let holder = &self.open[&serial];
            // Retries of one transaction share an age, so the serial number breaks a tie.
            if own.is_none_or(|own| (holder.age, serial) < (own.age, own.serial)) {
                return Some(collision_on(lock, Some(shape_of(Some(&holder.reads), &[]))));
            }
        }
        None
    }

    /// Stops every transaction that holds one of the keys from writing. Call it once the keys have
    /// been written, with what their writer had read.
    pub fn doom_holders(&mut self, keys: &[Key], writers_reads: Option<&ReadSet>) {
        for (serial, lock) in self.holders(keys) {
            if let Some(holder) = self.open.get_mut(&serial) {
                holder.lost = Some(collision_on(lock, Some(shape_of(writers_reads, keys))));
            }
        }
    }
}

pub fn collision_on(key: Key, rival: Option<TransactionShape>) -> Collision {
    Collision { kind: key.kind().to_owned(), key: Some(key), rival }
}
