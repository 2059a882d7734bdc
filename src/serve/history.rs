//! The last few states of the data, for reads at an earlier time.
//!
//! A state is given only for a time at which it is known to have been the latest. Any other time is
//! refused as too old, and never answered with a state that may be wrong.

use std::collections::VecDeque;
use std::ops::RangeInclusive;
use std::sync::Arc;

use super::status::{Code, Result, require};
use crate::model::time;
use crate::store::Snapshot;

/// In microseconds, as all times here are.
const HOUR: i64 = 3_600_000_000;
const MOST_BYTES: u64 = 32 << 20;
/// About what a commit keeps alive beside its entities: the blocks that it replaced.
const BYTES_FOR_A_COMMIT: u64 = 64 << 10;
const TOO_OLD: &str = "The requested 'read_time' is too old. \
                       (dslens keeps an hour, and at most 500 commits that it has seen)";

/// The data as it was at one time.
#[derive(Clone)]
pub struct DataAt {
    pub snapshot: Arc<Snapshot>,
    pub time: i64,
}

/// A state that is no longer the latest.
struct EarlierState {
    snapshot: Arc<Snapshot>,
    /// When it is known to have been the latest.
    times: RangeInclusive<i64>,
    /// What keeping it costs.
    bytes: u64,
}

pub struct History {
    /// The oldest state is first.
    earlier: VecDeque<EarlierState>,
    earlier_bytes: u64,
    pub latest: Arc<Snapshot>,
    latest_since: i64,
    /// When `latest` was last seen to be the latest.
    checked_at: i64,
}

impl History {
    /// Knows nothing of the time before the snapshot's commit.
    pub fn since_commit(latest: Arc<Snapshot>) -> Self {
        let committed_at = latest.commit_time();
        Self {
            earlier: VecDeque::new(),
            earlier_bytes: 0,
            latest,
            latest_since: committed_at,
            checked_at: committed_at,
        }
    }

    /// Takes the snapshot to have been the data at every earlier time too.
    pub fn timeless(latest: Arc<Snapshot>) -> Self {
        Self { latest_since: i64::MIN, ..Self::since_commit(latest) }
    }

    /// Notes that `next` is the latest state now. `written` is the size of the entities that
    /// changed, if that is known.
    pub fn advance(&mut self, next: Arc<Snapshot>, written: u64) {
        if !Arc::ptr_eq(&next, &self.latest) {
            self.replace_latest(next, written);
        }
        // The system clock may step back, but the times that are given out must not.
        self.checked_at = time::now().max(self.checked_at).max(self.latest_since);
    }

    fn replace_latest(&mut self, next: Arc<Snapshot>, written: u64) {
        // A commit is stamped with the time at which it began. Another process's may have begun
        // before the last check, when the old state was still the latest.
        let next_since = next.commit_time().max(self.checked_at.saturating_add(1));
        // If commits were missed in between, the old state is known to hold only until the last
        // check.
        let missed_a_commit = next.commit_number() > self.latest.commit_number() + 1;
        let until = if missed_a_commit { self.checked_at } else { next_since - 1 };

        let bytes = BYTES_FOR_A_COMMIT + written + self.latest.unshared_bytes();
        let replaced = EarlierState {
            snapshot: std::mem::replace(&mut self.latest, next),
            times: self.latest_since..=until,
            bytes,
        };
        self.latest_since = next_since;
        self.keep(replaced);
    }

    /// Adds an earlier state, and drops the oldest ones until all fit in the budget of bytes.
    fn keep(&mut self, state: EarlierState) {
        state.snapshot.forget_caches();
        self.earlier_bytes += state.bytes;
        self.earlier.push_back(state);
        while self.earlier_bytes > MOST_BYTES
            && let Some(oldest) = self.earlier.pop_front()
        {
            self.earlier_bytes -= oldest.bytes;
        }
    }

    /// The latest state, with a time at which it was the current one.
    pub fn now(&self) -> DataAt {
        DataAt { snapshot: self.latest.clone(), time: self.checked_at }
    }

    pub fn at(&self, time: i64) -> Result<DataAt> {
        require(time <= self.checked_at, "The requested 'read_time' cannot be in the future.")?;
        if time < self.checked_at - HOUR {
            return Err(Code::FailedPrecondition.because(TOO_OLD));
        }
        if time >= self.latest_since {
            return Ok(DataAt { snapshot: self.latest.clone(), time });
        }
        match self.earlier.iter().rfind(|state| state.times.contains(&time)) {
            Some(state) => Ok(DataAt { snapshot: state.snapshot.clone(), time }),
            None => Err(Code::FailedPrecondition.because(TOO_OLD)),
        }
    }
}
