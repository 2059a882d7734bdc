//! As much of a query's answer as one reply holds.
//!
//! The client did not ask for the end of a batch, so the batches put together are always the rows
//! that one long run would give. Where a plain cursor cannot promise that, a batch ends with a
//! [`Continuation`]. Going on from one means running over the earlier rows again, so such a query
//! is cut only when its reply is full.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use super::continuation::Continuation;
use super::http::stepping_aside_if;
use super::reply_size::{FRAME_BYTES, WireSizer};
use super::service::Service;
use super::status::{Result, Status};
use crate::engine::{Answered, Judged, Routed, Routing};
use crate::exec::{Run, Window};
use crate::model::{Entity, Progress};
use crate::query::{Paging, Query};
use crate::rules::Profile;
use crate::store::Snapshot;
use crate::wire::pb::MoreResults;

/// A batch with plain cursors returns at most this many rows.
const MOST_ROWS: u64 = 300;
/// A batch with plain cursors skips at most this many rows of an offset.
const MOST_SKIPPED: u64 = 1000;
/// A batch takes no more rows once it has this many bytes. That leaves room for one more large
/// entity and for the cursors, so it is seldom too large and seldom has to be run again.
const ENOUGH_BYTES: usize = 2 << 20;

/// Reading all of a kind this small is soon over.
const FEW_ENTITIES: u64 = 2000;

/// The one era without cursors still needs them between batches. Its rows are read under this
/// profile, and the batch applies the cap on rows itself.
static GAE2009_WITH_CURSORS: Profile = Profile { cursors: true, row_cap: None, ..Profile::GAE2009 };

/// What decides a batch, beside the query and the data.
#[derive(Clone)]
pub struct BatchOptions {
    pub continuation: Option<Continuation>,
    pub sizer: WireSizer,
    /// The most bytes that the rows and the cursors may take in the reply.
    pub most_bytes: usize,
}

pub struct QueryBatch {
    /// The query as it was asked, with all of its limit and offset.
    pub query: Query,
    /// The run's counts and cursors are those to give the client.
    pub answered: Answered,
    pub rows: Vec<Entity>,
    pub more: MoreResults,
    /// The most that each row takes on the wire, without its cursor.
    row_bytes: Vec<usize>,
}

impl QueryBatch {
    /// Two batches have the same fingerprint only if they tell the application the same.
    pub fn fingerprint(&self) -> u64 {
        let run = &self.answered.run;
        let mut hasher = DefaultHasher::new();
        for row in &self.rows {
            row.key.hash(&mut hasher);
        }
        for stamp in &run.stamps {
            stamp.version.hash(&mut hasher);
        }
        // A projection has no stamps, but its cursors hold its values.
        for cursor in &run.cursors {
            cursor.0.hash(&mut hasher);
        }
        (run.skipped, format!("{:?}", run.aggregates), self.more).hash(&mut hasher);
        hasher.finish()
    }

    /// How many of the rows fit in the reply with their cursors. The first is sent in any case.
    fn rows_that_fit(&self, most_bytes: usize) -> usize {
        let run = &self.answered.run;
        let mut bytes = run.skipped_cursor.as_ref().map_or(0, |cursor| cursor.0.len());
        for (position, row_bytes) in self.row_bytes.iter().enumerate() {
            let cursor_bytes = run.cursors.get(position).map_or(0, |cursor| cursor.0.len());
            bytes += row_bytes + FRAME_BYTES + cursor_bytes;
            // The last row's cursor is sent once more, as the end cursor.
            if position > 0 && bytes + cursor_bytes > most_bytes {
                return position;
            }
        }
        self.rows.len()
    }
}

/// Which of a query's cursors are continuations.
#[derive(Clone, Copy, PartialEq)]
enum CursorStyle {
    /// None are, because a place in the index says all that there is to know.
    Plain,
    /// The query is sorted by a list. A client that pages it may see an entity again, as it would
    /// in production, so only the end of an unfinished batch is one.
    ContinuedIfUnfinished,
    /// The rows of a DISTINCT group do not lie together, so every cursor is one.
    AlwaysContinued,
    /// The profile has no cursors. The end of an unfinished batch is one, and there is no other.
    HiddenUnlessUnfinished,
}

impl CursorStyle {
    fn of(routed: &Routed) -> Self {
        if !routed.judged.profile().cursors {
            Self::HiddenUnlessUnfinished
        } else if has_scattered_groups(routed) {
            Self::AlwaysContinued
        } else if is_sorted_by_a_list(routed) {
            Self::ContinuedIfUnfinished
        } else {
            Self::Plain
        }
    }
}

/// Whether the rows of one DISTINCT ON group may lie apart in the index. They may if the order has
/// another column before the last of the DISTINCT ON properties.
fn has_scattered_groups(routed: &Routed) -> bool {
    let query = &routed.route.query;
    if query.distinct_on.is_empty() {
        return false;
    }
    let is_distinct = |name: &str| query.distinct_on.iter().any(|property| property.name == name);
    routed.route.sent.iter().any(|sent| match sent.plan.group_columns(query) {
        Some(count) => !sent.plan.order[..count].iter().all(|column| is_distinct(&column.name)),
        None => true,
    })
}

fn is_sorted_by_a_list(routed: &Routed) -> bool {
    let Some(view) = routed.judged.view() else { return false };
    let mut columns = routed.route.sent.iter().flat_map(|sent| &sent.plan.order);
    columns.any(|column| view.kind.stats.is_list(&column.name))
}

/// Whether one batch may take long. A batch of a single scan cannot, since it returns or skips a
/// row for nearly every entry that it reads.
fn may_be_long(routed: &Routed, options: &BatchOptions) -> bool {
    let query = &routed.route.query;
    let Some(view) = routed.judged.view() else { return query.kind.is_none() };
    if view.kind.stats.entities <= FEW_ENTITIES {
        return false;
    }
    let [sent] = &routed.route.sent[..] else { return true };
    let is_single_scan = matches!(&sent.plan.branches[..], [only] if only.scans.len() == 1)
        && query.filter.ranged_properties().len() <= 1
        && query.distinct_on.is_empty()
        && query.aggregates.is_empty();
    // An index that this snapshot lacks is built for it when the query runs.
    let is_built =
        sent.plan.indexes().iter().all(|it| it.is_built_in() || view.kind.index_load(it).is_some());
    let is_plain = options.continuation.is_none() && CursorStyle::of(routed) == CursorStyle::Plain;
    !(is_single_scan && is_built && is_plain)
}

fn with_cursors(profile: &'static Profile) -> &'static Profile {
    if profile.cursors { profile } else { &GAE2009_WITH_CURSORS }
}

/// The work of the earlier batches, which a continued query does again and does not count again.
#[derive(Clone, Copy, Default)]
struct Replayed {
    rows: u64,
    entries: u64,
}

impl Replayed {
    fn subtract_from(self, run: &mut Run) {
        run.skipped = run.skipped.saturating_sub(self.rows);
        if run.skipped == 0 {
            run.skipped_cursor = None;
        }
        run.tree.entries = run.tree.entries.saturating_sub(self.entries);
        for usage in run.usage.iter_mut().flatten() {
            usage.rows = usage.rows.saturating_sub(self.rows);
            usage.entities = usage.entities.saturating_sub(self.rows);
        }
    }
}

/// How to run one batch of a query that returns rows.
struct BatchPlan<'a> {
    options: &'a BatchOptions,
    style: CursorStyle,
    replayed: Replayed,
    /// The rows that the client wants skipped.
    offset: u64,
    /// The rows that the client wants, or fewer if the profile's cap allows no more.
    limit: Option<u64>,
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

    /// Records a refusal in the traffic, and gives it back.
    pub(super) fn refuse(&self, judged: &Judged, status: Status) -> Status {
        let is_first_of_its_shape = self.traffic().refused(judged, &status.message);
        if is_first_of_its_shape {
            (self.options.on_refusal)(judged);
        }
        status
    }

    /// Runs the next batch of a query that was judged on `snapshot`.
    pub(super) fn run_batch(
        &self,
        judged: Judged,
        snapshot: &Arc<Snapshot>,
        options: &BatchOptions,
    ) -> Result<QueryBatch> {
        let routed = self.route(judged)?;
        let is_long = may_be_long(&routed, options);
        stepping_aside_if(is_long, || self.run_routed(routed, snapshot, options))
    }

    fn run_routed(
        &self,
        mut routed: Routed,
        snapshot: &Arc<Snapshot>,
        options: &BatchOptions,
    ) -> Result<QueryBatch> {
        let query = routed.route.query.clone();
        // An aggregation has one result and no rows, so it is never split into batches.
        if !query.aggregates.is_empty() {
            let answered = routed.answer_while(&Window::ALL, &Progress::default(), |_| true)?;
            let more = MoreResults::NoMoreResults;
            return Ok(QueryBatch {
                query,
                answered,
                rows: Vec::new(),
                more,
                row_bytes: Vec::new(),
            });
        }

        let mut plan = BatchPlan {
            options,
            style: CursorStyle::of(&routed),
            replayed: Replayed::default(),
            offset: query.paging.offset.unwrap_or(0),
            limit: query.paging.limit,
        };
        if let Some(continuation) = &options.continuation {
            plan.replayed = self.replay(&routed.judged, snapshot, continuation)?;
        }
        if let Some(cap) = self.options.profile.row_cap {
            let left = cap.saturating_sub(plan.rows_returned_earlier());
            plan.limit = Some(plan.limit.unwrap_or(left).min(left));
        }
        routed.judged.request.settings.profile = with_cursors(self.options.profile);

        // Going on from a continuation repeats the earlier work, so only size ends such a batch.
        let most_rows = if plan.style == CursorStyle::Plain { MOST_ROWS } else { u64::MAX };
        let mut batch = plan.run(routed, query, most_rows)?;

        // The cursors' sizes are known only now. A second run keeps the counts exact.
        let fitting = batch.rows_that_fit(options.most_bytes);
        if fitting < batch.rows.len() {
            batch = plan.run(batch.answered.routed().clone(), batch.query, fitting as u64)?;
        }
        // The Datastore emulator does not look past a limit, so a full page is never the last.
        let fills_limit = plan.limit == Some(batch.rows.len() as u64);
        if fills_limit
            && batch.more == MoreResults::NoMoreResults
            && self.options.imitates_datastore_emulator()
        {
            batch.more = MoreResults::AfterLimit;
        }
        // The traffic recognises a later batch by the cursor that the client sent, so put it back.
        if let Some(continuation) = &options.continuation {
            batch.query.paging.start = Some(continuation.to_cursor());
        }
        Ok(batch)
    }

    /// Counts the rows that come before a continuation's place, as the data is now.
    fn replay(
        &self,
        judged: &Judged,
        snapshot: &Arc<Snapshot>,
        continuation: &Continuation,
    ) -> Result<Replayed> {
        let mut request = judged.request.clone();
        request.settings.profile = with_cursors(self.options.profile);
        if let Ok(query) = &mut request.written.query {
            let start = query.paging.start.take();
            query.paging =
                Paging { start, end: Some(continuation.position()), ..Paging::default() };
        }

        let routed = self.route(request.judge(Some(snapshot.clone())))?;
        let run = routed.answer_while(&Window::COUNT_ONLY, &Progress::default(), |_| true)?.run;
        Ok(Replayed { rows: run.rows, entries: run.tree.entries })
    }
}

impl BatchPlan<'_> {
    fn rows_returned_earlier(&self) -> u64 {
        self.options.continuation.as_ref().map_or(0, |continuation| continuation.rows_returned)
    }

    fn run(&self, routed: Routed, query: Query, most_rows: u64) -> Result<QueryBatch> {
        let mut rows = Vec::new();
        let mut row_bytes = Vec::new();
        let mut total_bytes = 0;
        let mut answered = match self.rows_to_only_skip() {
            Some(count) => self.skip(routed, count)?,
            None => self.fetch(routed, most_rows, |row| {
                let bytes = self.options.sizer.result(&row);
                rows.push(row);
                row_bytes.push(bytes);
                total_bytes += bytes;
                total_bytes < ENOUGH_BYTES
            })?,
        };

        let more = self.more_results(&answered.run, &query);
        self.finish_cursors(&mut answered.run, &query, more);
        Ok(QueryBatch { query, answered, rows, more, row_bytes })
    }

    /// How many rows to skip, if this batch does nothing else.
    fn rows_to_only_skip(&self) -> Option<u64> {
        let wants_no_rows = self.offset > 0 && self.limit == Some(0);
        match self.style {
            // A batch that only skips is resumed from its skipped cursor, which this style hides.
            CursorStyle::HiddenUnlessUnfinished => None,
            CursorStyle::Plain if self.offset > MOST_SKIPPED => Some(MOST_SKIPPED),
            _ if wants_no_rows => Some(self.offset),
            _ => None,
        }
    }

    /// Makes a batch that skips `count` rows and returns none. A run with a limit of 0 would stop
    /// before it skipped any, so the rows are counted as results and then reported as skipped.
    fn skip(&self, mut routed: Routed, count: u64) -> Result<Answered> {
        let paging = &mut routed.route.query.paging;
        paging.offset = Some(self.replayed.rows);
        paging.limit = Some(count);

        let window = Window { cursors: true, ..Window::COUNT_ONLY };
        let mut answered = routed.answer_while(&window, &Progress::default(), |_| true)?;

        let run = &mut answered.run;
        self.replayed.subtract_from(run);
        run.skipped = std::mem::take(&mut run.rows);
        if run.skipped > 0 {
            run.skipped_cursor = run.end_cursor.clone();
        }
        Ok(answered)
    }

    /// Hands each row to `take`, for as long as that returns true.
    fn fetch(
        &self,
        mut routed: Routed,
        most_rows: u64,
        take: impl FnMut(Entity) -> bool,
    ) -> Result<Answered> {
        let paging = &mut routed.route.query.paging;
        paging.offset = Some(self.replayed.rows.saturating_add(self.offset));
        paging.limit = Some(self.limit.unwrap_or(u64::MAX).min(most_rows));

        let window = Window { cursors: true, ..Window::ALL };
        let mut answered = routed.answer_while(&window, &Progress::default(), take)?;
        self.replayed.subtract_from(&mut answered.run);
        Ok(answered)
    }

    /// Why the batch ended. `NotFinished` tells the client to ask for the next one.
    fn more_results(&self, run: &Run, query: &Query) -> MoreResults {
        let may_have_more = run.more || !run.complete;
        let met_offset_and_limit = run.skipped == self.offset && Some(run.rows) == self.limit;
        // With a limit of 0 and no offset, no row is read, so the run cannot know that none is
        // left. The reply then says that the limit ended it.
        let read_nothing = self.limit == Some(0) && self.offset == 0;

        if may_have_more && !met_offset_and_limit {
            MoreResults::NotFinished
        } else if may_have_more || read_nothing {
            MoreResults::AfterLimit
        } else if query.paging.end.is_some() {
            MoreResults::AfterCursor
        } else {
            MoreResults::NoMoreResults
        }
    }

    /// Turns the run's plain cursors into those that the client gets.
    fn finish_cursors(&self, run: &mut Run, query: &Query, more: MoreResults) {
        // If a continued run found nothing new, its end cursor lies among the rows that it
        // replayed. The client must stay where it was instead.
        if let Some(continuation) = &self.options.continuation
            && run.rows + run.skipped == 0
        {
            run.end_cursor = Some(continuation.position());
        }
        if self.style == CursorStyle::Plain {
            return;
        }

        let is_unfinished = more == MoreResults::NotFinished;
        let mut to_continue = Vec::new();
        match self.style {
            CursorStyle::Plain | CursorStyle::ContinuedIfUnfinished => {}
            CursorStyle::AlwaysContinued => {
                to_continue.extend(&mut run.cursors);
                to_continue.extend(&mut run.skipped_cursor);
            }
            CursorStyle::HiddenUnlessUnfinished => {
                run.cursors.clear();
                run.skipped_cursor = None;
                if !is_unfinished {
                    run.end_cursor = None;
                }
            }
        }
        if is_unfinished || self.style == CursorStyle::AlwaysContinued {
            to_continue.extend(&mut run.end_cursor);
        }
        if to_continue.is_empty() {
            return;
        }

        let rows_returned = self.rows_returned_earlier().saturating_add(run.rows);
        let continuation = Continuation::of(query, rows_returned);
        for cursor in to_continue {
            *cursor = continuation.at(cursor).to_cursor();
        }
    }
}
