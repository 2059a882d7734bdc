//! The last few states of the data, for reads at an earlier time.

use std::collections::VecDeque;
use std::ops::RangeInclusive;
use std::sync::Arc;

use super::status::{Code, Result, require};
use crate::model::time;
use crate::store::Snapshot;

const HOUR: i64 = 3_600_000_000;
const MOST_BYTES: u64 = 32 << 20;
/// About what a commit keeps alive beside its entities: the blocks that it replaced.
const BYTES_FOR_A_COMMIT: u64 = 64 << 10;

/// A state that is no longer the latest.
struct Earlier {
    snapshot: Arc<Snapshot>,
    /// When it is known to have been the latest.
    times: RangeInclusive<i64>,
    /// What keeping it costs.
    bytes: u64,
}

pub struct History {
    /// Oldest first.
    earlier: VecDeque<Earlier>,
    bytes: u64,
    pub latest: Arc<Snapshot>,
    /// Since when it has been the latest, and when that was last checked.
    since: i64,
    now: i64,
}

impl History {
    /// With no past, `latest` stands for any time before it too.
    pub fn new(latest: Arc<Snapshot>, has_no_past: bool) -> Self {
        let since = if has_no_past { i64::MIN } else { latest.commit().1 };
        Self { earlier: VecDeque::new(), bytes: 0, since, now: latest.commit().1, latest }
    }

    /// `written` is the size of the entities that changed.
    pub fn advance(&mut self, next: Arc<Snapshot>, written: u64) {
        if !Arc::ptr_eq(&next, &self.latest) {
            let (commit, time) = next.commit();
            // Another process's long change is stamped with its start, and was not seen then.
            let since = time.max(self.now.saturating_add(1));
            // What stood between two commits that were found together is not known.
            let until = if commit > self.latest.commit().0 + 1 { self.now } else { since - 1 };
            let snapshot = std::mem::replace(&mut self.latest, next);
            let times = std::mem::replace(&mut self.since, since)..=until;
            self.keep(Earlier { snapshot, times, bytes: BYTES_FOR_A_COMMIT + written });
        }
        self.now = time::now().max(self.now).max(self.since);
    }

    fn keep(&mut self, last: Earlier) {
        last.snapshot.forget_caches();
        self.bytes += last.bytes;
        self.earlier.push_back(last);
        while self.bytes > MOST_BYTES
            && let Some(oldest) = self.earlier.pop_front()
        {
            self.bytes -= oldest.bytes;
        }
    }

    /// A time at which the latest state is the current one.
    pub fn now(&self) -> i64 {
        self.now
    }

    pub fn at(&self, time: i64) -> Result<Arc<Snapshot>> {
        require(time <= self.now(), "The requested 'read_time' cannot be in the future.")?;
        let earlier = || self.earlier.iter().rfind(|it| it.times.contains(&time));
        let found =
            if time >= self.since { Some(&self.latest) } else { earlier().map(|it| &it.snapshot) };
        found.filter(|_| time >= self.now() - HOUR).cloned().ok_or_else(|| {
            Code::FailedPrecondition.because("The requested 'read_time' is too old. (dslens keeps an hour, and at most 500 commits that it has seen)")
        })
    }
}
