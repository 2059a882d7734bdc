//! As much of a query's answer as one reply holds.

use std::hash::{DefaultHasher, Hash, Hasher};

use super::lookup::REPLY_BYTES;
use super::service::Service;
use super::status::{Result, Status};
use crate::engine::{Answered, Judged, Routed, Routing};
use crate::exec::Window;
use crate::model::{Entity, Progress};
use crate::query::Query;
use crate::wire::pb::Ending;

const MOST_ROWS: u64 = 300;
const MOST_SKIPPED: u64 = 1000;

pub struct Batch {
    /// As it was asked, with all of its limit and offset.
    pub query: Query,
    pub answered: Answered,
    pub rows: Vec<Entity>,
    pub more: Ending,
}

impl Batch {
    /// The same for two batches only if they tell the application the same.
    pub fn fingerprint(&self) -> u64 {
        let (mut hasher, run) = (DefaultHasher::new(), &self.answered.run);
        self.rows.iter().for_each(|row| row.key.hash(&mut hasher));
        run.stamps.iter().for_each(|stamp| stamp.version.hash(&mut hasher));
        run.cursors.iter().for_each(|cursor| cursor.0.hash(&mut hasher));
        (run.skipped, format!("{:?}", run.aggregates), self.more).hash(&mut hasher);
        hasher.finish()
    }
}

/// Whether a batch that resumed from a cursor could repeat a row of an earlier one.
fn may_repeat(Routed { judged, route, .. }: &Routed) -> bool {
    let is_list = |name: &str| judged.view().is_some_and(|view| view.kind.stats.is_list(name));
    route.sent.iter().any(|sent| {
        let is_scattered =
            !sent.query.distinct_on.is_empty() && sent.plan.group_columns(&sent.query).is_none();
        is_scattered || sent.plan.order.iter().any(|column| is_list(&column.name))
    })
}

impl Service {
    pub(super) fn route(&self, judged: Judged) -> Result<Routed> {
        match judged.route(&Progress::default())? {
            Routing::Routed(routed) => Ok(*routed),
            Routing::Refused(refused) => {
                Err(self.refuse(&refused.judged, Status::of_refusal(&refused.judged)))
            }
        }
    }

    /// Records the refusal, and gives it back.
    pub(super) fn refuse(&self, judged: &Judged, status: Status) -> Status {
        if self.traffic().refused(judged, &status.message) {
            (self.options.on_refusal)(judged);
        }
        status
    }

    pub(super) fn batch(&self, judged: Judged) -> Result<Batch> {
        let mut routed = self.route(judged)?;
        let query = routed.route.query.clone();
        let (offset, limit) = (query.paging.offset.unwrap_or(0), query.paging.limit);
        let can_resume = self.options.profile.cursors && query.aggregates.is_empty();
        let is_cut = can_resume && !may_repeat(&routed);
        let only_skips =
            can_resume && offset > 0 && (limit == Some(0) || (is_cut && offset > MOST_SKIPPED));
        let mut window = Window { cursors: true, ..Window::ALL };
        let paging = &mut routed.route.query.paging;
        if only_skips {
            // A limit of nothing would skip nothing, so these rows are run through and not handed over.
            (paging.offset, paging.limit) =
                (None, Some(if is_cut { offset.min(MOST_SKIPPED) } else { offset }));
            window.rows = 0..0;
        } else if is_cut {
            paging.limit = Some(limit.unwrap_or(u64::MAX).min(MOST_ROWS));
        }

        let (mut rows, mut bytes) = (Vec::new(), 0);
        let mut answered = routed.answer_while(&window, &Progress::default(), |entity| {
            // With its cursor, its times and the names of its fields.
            bytes += entity.size() + entity.key.size() + 100;
            rows.push(entity);
            !can_resume || bytes < REPLY_BYTES
        })?;
        let run = &mut answered.run;
        if only_skips {
            (run.skipped, run.rows) = (run.rows, 0);
            run.skipped_cursor = run.end_cursor.clone().filter(|_| run.skipped > 0);
        }
        let is_satisfied = run.skipped == offset && Some(run.rows) == limit;
        let more = match (run.more || !run.complete, is_satisfied) {
            (true, false) if can_resume => Ending::NotFinished,
            (true, _) => Ending::MoreResultsAfterLimit,
            (false, true) if limit == Some(0) && offset == 0 => Ending::MoreResultsAfterLimit,
            (false, _) if query.paging.end.is_some() => Ending::MoreResultsAfterCursor,
            (false, _) => Ending::NoMoreResults,
        };
        Ok(Batch { query, answered, rows, more })
    }
}
