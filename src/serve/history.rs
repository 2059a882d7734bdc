//! The last few states of the data, for reads at an earlier time.

use std::collections::VecDeque;
use std::sync::Arc;

use super::status::{Code, Result, require};
use crate::model::time;
use crate::store::Snapshot;

const HOUR: i64 = 3_600_000_000;
const MOST_BYTES: u64 = 32 << 20;
/// About what a commit keeps alive beside its entities: the blocks that it replaced.
const BYTES_FOR_A_COMMIT: u64 = 64 << 10;

pub struct History {
    /// Oldest first, each with what keeping it costs.
    earlier: VecDeque<(Arc<Snapshot>, u64)>,
    bytes: u64,
    /// Whether the oldest is what the server started with, and so stands for any time before.
    is_whole: bool,
    pub latest: Arc<Snapshot>,
}

impl History {
    pub fn new(latest: Arc<Snapshot>) -> Self {
        Self { earlier: VecDeque::new(), bytes: 0, is_whole: true, latest }
    }

    /// `written` is the size of the entities that changed.
    pub fn advance(&mut self, next: Arc<Snapshot>, written: u64) {
        if Arc::ptr_eq(&next, &self.latest) {
            return;
        }
        let (last, bytes) =
            (std::mem::replace(&mut self.latest, next), BYTES_FOR_A_COMMIT + written);
        last.forget_caches();
        self.earlier.push_back((last, bytes));
        self.bytes += bytes;
        while self.bytes > MOST_BYTES
            && let Some((_, bytes)) = self.earlier.pop_front()
        {
            (self.bytes, self.is_whole) = (self.bytes - bytes, false);
        }
    }

    /// A time at which the latest state is the current one.
    pub fn now(&self) -> i64 {
        time::now().max(self.latest.commit().1)
    }

    pub fn at(&self, time: i64) -> Result<Arc<Snapshot>> {
        require(time <= self.now(), "The requested 'read_time' cannot be in the future.")?;
        let all = || self.earlier.iter().map(|(snapshot, _)| snapshot).chain([&self.latest]);
        let found = all()
            .rfind(|snapshot| snapshot.commit().1 <= time)
            .or(all().next().filter(|_| self.is_whole));
        found.filter(|_| time >= self.now() - HOUR).cloned().ok_or_else(|| {
            Code::FailedPrecondition.because("The requested 'read_time' is too old. (dslens keeps an hour, and at most 500 commits)")
        })
    }
}
