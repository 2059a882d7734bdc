//! The open transactions, and who gives way when two want the same entity.
//!
//! A transaction holds what it has read: entities, or in the older profiles their groups. A commit
//! that writes any of that dooms the holder, which goes on seeing the data as it was and cannot
//! write. With entity groups the first committer wins. Otherwise only an older transaction may doom
//! a holder and a younger one waits, so waits never form a cycle: a deadlock aborts its younger side.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use foldhash::{HashMap, HashSet};

use super::status::{Code, Result, Status, invalid, require};
use crate::engine::Request;
use crate::model::Key;
use crate::rules::Profile;
use crate::store::Snapshot;

const MOST_OPEN: usize = 2000;
/// Keys and queries, over all open transactions.
const MOST_READS: usize = 500_000;

#[derive(Clone, Copy)]
pub struct Timeouts {
    pub lifetime: Duration,
    pub idle: Duration,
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

pub struct Transaction {
    /// Lower is older. A retry keeps that of the attempt before, so that it wins in the end.
    age: u64,
    begun: Instant,
    used: Instant,
    /// The data that it last read, which agrees with all that it has read, and when that was.
    pub seen: Option<(Arc<Snapshot>, i64)>,
    /// Whether it is read-only or doomed, and so sees nothing later.
    pub is_frozen: bool,
    pub is_read_only: bool,
    held: HashSet<Key>,
    /// Checked again at the commit, for what no lock covers: new rows, and other processes' writes.
    pub versions: HashMap<Key, u64>,
    pub queries: Vec<(Request, u64)>,
}

pub struct Transactions {
    open: BTreeMap<u64, Transaction>,
    serial: u64,
    /// Tells this server's ids from an earlier one's.
    nonce: u64,
    entity_groups: Option<usize>,
    pub timeouts: Timeouts,
}

pub fn contention() -> Status {
    Code::Aborted.because("too much contention on these datastore entities. please try again.")
}

fn closed() -> Status {
    invalid("The referenced transaction has expired or is no longer valid.")
}

impl Transactions {
    pub fn new(profile: &Profile, timeouts: Timeouts) -> Self {
        Self {
            open: BTreeMap::new(),
            serial: 0,
            nonce: fastrand::u64(..),
            entity_groups: profile.entity_groups,
            timeouts,
        }
    }

    /// The serial number and the age in an id that this server gave.
    fn read_id(&self, id: &[u8]) -> Option<(u64, u64)> {
        let (&[nonce, serial, age], []) = id.as_chunks() else { return None };
        let [nonce, serial, age] = [nonce, serial, age].map(u64::from_be_bytes);
        (nonce == self.nonce).then_some((serial, age))
    }

    fn expire(&mut self) {
        let Timeouts { lifetime, idle, .. } = self.timeouts;
        self.open.retain(|_, it| it.begun.elapsed() < lifetime && it.used.elapsed() < idle);
    }

    /// `frozen` makes it read-only. `previous` is the attempt that it repeats, if any.
    pub fn begin(
        &mut self,
        frozen: Option<(Arc<Snapshot>, i64)>,
        previous: &[u8],
    ) -> Result<Vec<u8>> {
        self.expire();
        if self.open.len() == MOST_OPEN {
            return Err(Code::ResourceExhausted
                .because(format!("{MOST_OPEN} transactions are open already")));
        }
        self.serial += 1;
        let earlier = self.read_id(previous);
        if let Some((serial, _)) = earlier {
            self.open.remove(&serial);
        }
        let (age, now) = (earlier.map_or(self.serial, |(_, age)| age), Instant::now());
        let (held, versions, queries) = Default::default();
        let is_read_only = frozen.is_some();
        self.open.insert(
            self.serial,
            Transaction {
                age,
                begun: now,
                used: now,
                seen: frozen,
                is_frozen: is_read_only,
                is_read_only,
                held,
                versions,
                queries,
            },
        );
        Ok([self.nonce, self.serial, age].map(u64::to_be_bytes).concat())
    }

    pub fn get(&mut self, id: &[u8]) -> Result<&mut Transaction> {
        self.expire();
        let (serial, _) = self.read_id(id).ok_or_else(closed)?;
        let transaction = self.open.get_mut(&serial).ok_or_else(closed)?;
        transaction.used = Instant::now();
        Ok(transaction)
    }

    /// `None` if it has ended already.
    pub fn end(&mut self, id: &[u8]) -> Result<Option<Transaction>> {
        let (serial, _) = self.read_id(id).ok_or_else(closed)?;
        Ok(self.open.remove(&serial))
    }

    pub fn end_all(&mut self) {
        self.open.clear();
    }

    fn lock_of(&self, key: &Key) -> Key {
        let len = if self.entity_groups.is_some() { 1 } else { key.path.len() };
        Key { partition: key.partition.clone(), path: key.path.iter().take(len).cloned().collect() }
    }

    pub fn hold<'k>(&mut self, id: &[u8], keys: impl IntoIterator<Item = &'k Key>) -> Result<()> {
        if self
            .open
            .values()
            .map(|it| it.held.len() + it.versions.len() + it.queries.len())
            .sum::<usize>()
            > MOST_READS
        {
            return Err(Code::ResourceExhausted.because("the open transactions have read too much"));
        }
        let (locks, most): (Vec<_>, _) =
            (keys.into_iter().map(|key| self.lock_of(key)).collect(), self.entity_groups);
        let held = &mut self.get(id)?.held;
        held.extend(locks);
        require(
            most.is_none_or(|most| held.len() <= most),
            "operating on too many entity groups in a single transaction.",
        )
    }

    pub fn hold_anything(&self) -> bool {
        self.open.values().any(|it| !it.held.is_empty())
    }

    /// The other transactions that hold one of the keys.
    fn holders(&self, id: Option<&[u8]>, keys: &[Key]) -> Vec<u64> {
        let own = id.and_then(|id| self.read_id(id)).map(|(serial, _)| serial);
        let rivals = self.open.iter().filter(|(serial, it)| Some(**serial) != own && !it.is_frozen);
        let holding =
            rivals.filter(|(_, it)| keys.iter().any(|key| it.held.contains(&self.lock_of(key))));
        holding.map(|(serial, _)| *serial).collect()
    }

    /// Whether a commit of these keys has to wait. One outside any transaction is the youngest.
    pub fn must_wait(&mut self, id: Option<&[u8]>, keys: &[Key]) -> bool {
        self.expire();
        let own =
            id.and_then(|id| self.read_id(id)).map_or((u64::MAX, 0), |(serial, age)| (age, serial));
        let is_older =
            |serial: &u64| self.open.get(serial).is_some_and(|it| (it.age, *serial) < own);
        self.entity_groups.is_none() && self.holders(id, keys).iter().any(is_older)
    }

    pub fn doom_holders(&mut self, keys: &[Key]) {
        for serial in self.holders(None, keys) {
            self.open.entry(serial).and_modify(|holder| holder.is_frozen = true);
        }
    }
}
