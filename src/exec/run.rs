//! Running a route on a workspace from end to end, and what that came to.
//!
//! A rewrite goes through the client, which is the same one that reads a live database. A query as
//! written leaves the client nothing to do, so its rows go straight from the source to the tail.

use std::time::{Duration, Instant};

use super::bookmark::{self, Bounds};
use super::client::{ClientSide, ClientWork};
use super::local::Local;
use super::source::QuerySource;
use super::stream::Result;
use super::trace::Tracer;
use super::{Context, Node, Operator, Sink, Tail, Trace, Usage, Window};
use crate::model::{Entity, Stamp, Value};
use crate::plan::tariff::{Consumption, Prices};
use crate::plan::{Rewrite, Route};
use crate::query::{Cursor, Select};
use crate::rules::Profile;

/// What one run of a route did. Its rows went to the sink, and are not here.
#[derive(Clone, Debug)]
pub struct Run {
    /// The operators that ran, each with its own counts.
    pub tree: Node,
    /// For each of the route's queries, the requests that it took.
    pub usage: Vec<Vec<Usage>>,
    /// How many entities were fetched by key.
    pub looked_up: u64,
    /// How many rows are in the answer, or were aggregated.
    pub rows: u64,
    /// How many entities failed the residual filter.
    pub discarded: u64,
    /// Some of those entities, to show as examples.
    pub discards: Vec<Entity>,
    /// Each aggregate's alias and value.
    pub aggregates: Vec<(String, Value)>,
    /// Whether it ran to the end. If it stopped at the window's end, the counts are partial.
    pub complete: bool,
    /// Whether there may be rows past the limit.
    pub more: bool,
    /// Whether that limit was the profile's cap and not the query's.
    pub capped: bool,
    /// Where the next page starts, if the route has cursors.
    pub end_cursor: Option<Cursor>,
    /// How many rows the offset passed over.
    pub skipped: u64,
    /// The cursor after the last row that was skipped, if the window asks for cursors.
    pub skipped_cursor: Option<Cursor>,
    /// The cursor after each row of the window, if it asks for cursors.
    pub cursors: Vec<Cursor>,
    /// The stamp of each row, if the window asks for cursors and its rows are whole entities.
    pub stamps: Vec<Stamp>,
    pub elapsed: Duration,
    pub trace: Option<Trace>,
}

impl Run {
    /// Every request that was made, of whichever query.
    pub fn requests(&self) -> impl Iterator<Item = &Usage> {
        self.usage.iter().flatten()
    }

    /// The whole entities that the queries returned, and those that were looked up.
    pub fn entities_fetched(&self) -> u64 {
        self.looked_up + self.requests().map(|usage| usage.entities).sum::<u64>()
    }

    /// The reads that the era of `profile` would bill.
    pub fn reads(&self, profile: &Profile) -> u64 {
        self.looked_up + self.requests().map(|usage| usage.reads(profile)).sum::<u64>()
    }

    /// What a million such runs would cost in the era of `profile`.
    pub fn usd_per_million(&self, profile: &Profile, prices: &Prices) -> f64 {
        let reads = self.reads(profile) as f64 * 1e6;
        prices.under(profile).usd(Consumption::of_reads(reads))
    }
}

/// Runs the route, and hands the window's rows to `sink`. `bounds` must be the route's own, from
/// [`Bounds::of`].
pub fn execute(
    cx: Context<'_>,
    route: &Route,
    bounds: &Bounds,
    window: &Window,
    sink: Sink<'_>,
) -> Result<Run> {
    let mut tracer = Tracer::new(window.trace);
    let mut sources = Vec::new();
    for (position, sent) in route.sent.iter().enumerate() {
        // A cursor may have left a query behind, and then it is not opened.
        sources.push(match bounds.for_query(route, position) {
            Some(own_bounds) => Some(QuerySource::open(cx, sent, own_bounds, &mut tracer)?),
            None => None,
        });
    }

    // Trial indexes are built by now, and their time is not the query's.
    let started = Instant::now();
    cx.progress.begin("scanning index entries", 0);
    let mut tail = Tail::new(route, cx.profile, window, sink);
    let offset = tail.to_skip;
    let mut server = Local::new(sources, cx.snapshot.reader(&route.query.partition));
    let work = match (route.client_work(), &mut server.sources[..]) {
        (Some(rewrite), _) => {
            let client = ClientSide::new(route, rewrite, &mut server, &mut tail);
            client.locally(cx.snapshot.recipes(), bounds.clone()).run()?
        }
        (None, [Some(source)]) => pass_through(cx, route, source, &mut tail)?,
        // A cursor has left the one query behind, so there is nothing to read.
        (None, _) => ClientWork::default(),
    };
    let elapsed = started.elapsed();

    // The profile's cap on rows applies only to a query as written.
    let is_limited_by_cap = route.rewrite.is_none() && tail.limit != route.query.paging.limit;
    Ok(Run {
        trace: tracer.finish(cx, &route.query.partition, &work.discards)?,
        tree: operator_tree(route, &server, &work),
        end_cursor: end_cursor(route, cx.profile, &work.last_position),
        looked_up: server.looked_up,
        usage: server.usage(),
        rows: tail.rows,
        discarded: work.discarded,
        aggregates: tail.aggregates(),
        complete: tail.is_complete(),
        more: work.more,
        capped: work.more && is_limited_by_cap,
        discards: work.discards,
        skipped: offset - tail.to_skip,
        skipped_cursor: work.skipped_cursor,
        cursors: work.cursors,
        stamps: work.stamps,
        elapsed,
    })
}

/// Where the next page starts. `last_position` is empty if the run passed no row.
fn end_cursor(route: &Route, profile: &Profile, last_position: &[u8]) -> Option<Cursor> {
    if !profile.cursors || !route.has_cursors() || !route.query.aggregates.is_empty() {
        return None;
    }
    match &route.query.paging.start {
        // An empty page keeps its place.
        Some(start) if last_position.is_empty() => Some(start.clone()),
        _ => Some(bookmark::after(last_position, route)),
    }
}

/// Runs a route that leaves the client no work. Its rows go from the source to the tail, and are never copied.
fn pass_through(
    cx: Context<'_>,
    route: &Route,
    source: &mut QuerySource<'_>,
    tail: &mut Tail<'_>,
) -> Result<ClientWork> {
    let query = &route.query;
    let mut reader = cx.snapshot.reader(&query.partition);
    let mut work = ClientWork::default();

    // Every cursor of a route starts with the same bytes, so work those out once.
    let wants_cursors = tail.window.cursors && cx.profile.cursors;
    let cursor_prefix = if wants_cursors { Some(bookmark::after(&[], route)) } else { None };

    source.start();
    // If the source cannot count in bulk it takes no row here, and the loop below counts them.
    if tail.only_counts() {
        tail.rows = source.take_all()?;
    }
    while !tail.is_done() && source.prepare()? {
        source.take();
        let outputs = source.outputs()?;
        if tail.to_skip > 0 {
            work.skipped_cursor = cursor_after_row(cursor_prefix.as_ref(), source);
        }

        if tail.admit(&outputs, 1) {
            work.cursors.extend(cursor_after_row(cursor_prefix.as_ref(), source));
            let row = match query.select {
                Select::Entities => {
                    let (entity, stamp) = reader.stamped(source.path())?;
                    if tail.window.cursors {
                        work.stamps.push(stamp);
                    }
                    entity
                }
                _ => tail.project(reader.key(source.path())?, &outputs),
            };
            tail.deliver(row);
        }

        // An aggregation has no end cursor, so it is spared copying each position.
        if query.aggregates.is_empty() {
            source.position().clone_into(&mut work.last_position);
        }
    }
    work.more = tail.is_at_limit() && source.prepare()?;
    Ok(work)
}

/// The cursor after the row that the source is on. There is no `prefix` if no cursors are wanted.
fn cursor_after_row(prefix: Option<&Cursor>, source: &QuerySource<'_>) -> Option<Cursor> {
    let Cursor(prefix) = prefix?;
    Some(Cursor([prefix, source.position()].concat()))
}

/// The operators of each query, with each step of the client's work stacked on top of them.
fn operator_tree(route: &Route, server: &Local<'_>, work: &ClientWork) -> Node {
    let mut queries: Vec<_> = server.sources.iter().flatten().map(QuerySource::node).collect();
    let Some(Rewrite { merge, looks_up, residual, client_sort, .. }) = route.client_work() else {
        // If a cursor has left the one query behind, nothing ran.
        return queries.pop().unwrap_or_else(|| Node::over(Operator::Union, 0, Vec::new()));
    };

    let mut top = match queries.len() {
        1 => queries.remove(0),
        _ => Node::over(Operator::Subqueries(*merge), work.merged, queries),
    };
    if *looks_up {
        top = Node::over(Operator::LookUp, server.looked_up, vec![top]);
    }
    if let Some(residual) = residual {
        top = Node::over(Operator::Residual(residual.clone()), work.passed, vec![top]);
    }
    if *client_sort {
        top = Node::over(Operator::ClientSort(route.query.order.clone()), work.passed, vec![top]);
    }
    top
}
