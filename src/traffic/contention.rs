//! The commits that had to wait or were aborted, by the kind and the key that they collided on.

use std::collections::BTreeMap;
use std::time::Duration;

use crate::model::Key;

const MAX_KINDS: usize = 200;
const MAX_KEYS_OF_A_KIND: usize = 1000;
const MAX_PAIRS_OF_A_KIND: usize = 50;

/// A transaction or a plain commit, without its keys.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
pub struct TransactionShape {
    /// The kinds that it has read. `None` for a commit outside a transaction.
    pub reads: Option<Vec<String>>,
    /// The kinds that it writes. There are none until it commits.
    pub writes: Vec<String>,
}

/// What a commit collided on, and with whom.
#[derive(Clone, Debug)]
pub struct Collision {
    pub kind: String,
    /// The entity, or the root of the entity group. `None` if a query's rows changed.
    pub key: Option<Key>,
    /// `None` if the data was only found to have changed, and so the writer is not known.
    pub rival: Option<TransactionShape>,
}

/// What a collision did to one commit.
pub struct Setback {
    pub commit: TransactionShape,
    pub collision: Collision,
    pub waited: Option<Duration>,
    pub is_aborted: bool,
}

#[derive(Clone, Default)]
pub struct Contention {
    /// How many transactions tried to write, and how many of those were aborted.
    pub transactions: u64,
    pub aborted_transactions: u64,
    pub kinds: BTreeMap<String, KindContention>,
}

/// Who was set back, and by whom.
pub type CollidingPair = (TransactionShape, Option<TransactionShape>);

#[derive(Clone, Default)]
pub struct KindContention {
    pub aborts: u64,
    pub waits: u64,
    pub waited: Duration,
    /// How many commits were set back on each key, and in each pair.
    pub keys: BTreeMap<Key, u64>,
    pub pairs: BTreeMap<CollidingPair, u64>,
}

impl Contention {
    pub fn note(&mut self, setback: Setback) {
        let Setback { commit, collision, waited, is_aborted } = setback;
        if is_aborted && commit.reads.is_some() {
            self.aborted_transactions += 1;
        }
        let once = KindContention {
            aborts: is_aborted.into(),
            waits: waited.is_some().into(),
            waited: waited.unwrap_or_default(),
            keys: collision.key.into_iter().map(|key| (key, 1)).collect(),
            pairs: [((commit, collision.rival), 1)].into(),
        };
        self.add(&collision.kind, &once);
    }

    pub fn merge(&mut self, other: &Self) {
        self.transactions += other.transactions;
        self.aborted_transactions += other.aborted_transactions;
        for (kind, theirs) in &other.kinds {
            self.add(kind, theirs);
        }
    }

    fn add(&mut self, kind: &str, more: &KindContention) {
        if self.kinds.len() == MAX_KINDS && !self.kinds.contains_key(kind) {
            return;
        }
        let own = self.kinds.entry(kind.to_owned()).or_default();
        own.aborts += more.aborts;
        own.waits += more.waits;
        own.waited += more.waited;
        add_counts(&mut own.keys, &more.keys, MAX_KEYS_OF_A_KIND);
        add_counts(&mut own.pairs, &more.pairs, MAX_PAIRS_OF_A_KIND);
    }
}

/// A table that is full takes nothing new, and goes on counting what it has.
fn add_counts<T: Ord + Clone>(own: &mut BTreeMap<T, u64>, more: &BTreeMap<T, u64>, most: usize) {
    for (item, count) in more {
        if own.len() < most || own.contains_key(item) {
            *own.entry(item.clone()).or_default() += count;
        }
    }
}
