//! Running a route on a workspace from end to end, and what that came to.

use std::time::{Duration, Instant};

use super::bookmark::{self, Bounds};
use super::client::{ClientSide, ClientWork};
use super::local::Local;
use super::source::Source;
use super::stream::Result;
use super::trace::Tracer;
use super::{Context, Node, Operator, Sink, Tail, Trace, Usage, Window};
use crate::model::{Entity, Stamp, Value};
use crate::plan::tariff::{Consumption, Prices};
use crate::plan::{Rewrite, Route};
use crate::query::{Cursor, Select};
use crate::rules::Profile;

#[derive(Clone, Debug)]
pub struct Run {
    pub tree: Node,
    /// For each of the route's queries, the requests that it took.
    pub usage: Vec<Vec<Usage>>,
    /// Entities fetched by key.
    pub looked_up: u64,
    /// Rows in the answer, or aggregated.
    pub rows: u64,
    pub discarded: u64,
    pub discards: Vec<Entity>,
    pub aggregates: Vec<(String, Value)>,
    /// False if it stopped at the window's end, so that the counts are partial.
    pub complete: bool,
    /// Whether there may be rows past the limit.
    pub more: bool,
    /// Whether that limit was the profile's cap and not the query's.
    pub capped: bool,
    pub end_cursor: Option<Cursor>,
    /// Rows that the offset passed over.
    pub skipped: u64,
    /// If the window asks: after the last of those, and after each of its own rows.
    pub skipped_cursor: Option<Cursor>,
    pub cursors: Vec<Cursor>,
    /// If the window asks, and its rows are whole entities.
    pub stamps: Vec<Stamp>,
    pub elapsed: Duration,
    pub trace: Option<Trace>,
}

impl Run {
    pub fn requests(&self) -> impl Iterator<Item = &Usage> {
        self.usage.iter().flatten()
    }

    pub fn entities_fetched(&self) -> u64 {
        self.looked_up + self.requests().map(|usage| usage.entities).sum::<u64>()
    }

    pub fn reads(&self, profile: &Profile) -> u64 {
        self.looked_up + self.requests().map(|usage| usage.reads(profile)).sum::<u64>()
    }

    /// What a million such runs would cost in the era of `profile`.
    pub fn usd_per_million(&self, profile: &Profile, prices: &Prices) -> f64 {
        let reads = self.reads(profile) as f64 * 1e6;
        prices.under(profile).usd(Consumption::of_reads(reads))
    }
}

/// `bounds` are the route's own, from [`Bounds::of`].
pub fn execute(
    cx: Context<'_>,
    route: &Route,
    bounds: &Bounds,
    window: &Window,
    sink: Sink<'_>,
) -> Result<Run> {
    let mut tracer = Tracer::new(window.trace);
    let mut sources = Vec::new();
    for (at, sent) in route.sent.iter().enumerate() {
        let source = bounds.for_query(route, at).map(|it| Source::open(cx, sent, it, &mut tracer));
        sources.push(source.transpose()?);
    }
    // Trial indexes are built by now, and their time is not the query's.
    let started = Instant::now();
    cx.progress.begin("scanning index entries", 0);
    let mut tail = Tail::new(route, cx.profile, window, sink);
    let offset = tail.to_skip;
    let mut server = Local::new(sources, cx.snapshot.reader(&route.query.partition));
    let work = match (&route.rewrite, &mut server.sources[..]) {
        (Some(rewrite), _) => {
            let client = ClientSide::new(route, rewrite, &mut server, &mut tail);
            client.locally(cx.snapshot.recipes(), bounds.clone()).run()?
        }
        (None, [Some(source)]) => pass_through(cx, route, source, &mut tail)?,
        (None, _) => ClientWork::default(),
    };
    let elapsed = started.elapsed();

    let mut end_cursor = None;
    if cx.profile.cursors && route.has_cursors() && route.query.aggregates.is_empty() {
        let unmoved = route.query.paging.start.clone().filter(|_| work.last_position.is_empty());
        end_cursor = Some(unmoved.unwrap_or_else(|| bookmark::after(&work.last_position, route)));
    }
    Ok(Run {
        trace: tracer.finish(cx, &route.query.partition, &work.discards)?,
        tree: tree(route, &server, &work),
        looked_up: server.looked_up,
        usage: server.usage(),
        rows: tail.rows,
        discarded: work.discarded,
        aggregates: tail.aggregates(),
        complete: tail.is_complete(),
        more: work.more,
        capped: work.more && route.rewrite.is_none() && tail.limit != route.query.paging.limit,
        discards: work.discards,
        end_cursor,
        skipped: offset - tail.to_skip,
        skipped_cursor: work.skipped_cursor,
        cursors: work.cursors,
        stamps: work.stamps,
        elapsed,
    })
}

/// A query as written leaves the client nothing to do, so its rows are never copied.
fn pass_through(
    cx: Context<'_>,
    route: &Route,
    source: &mut Source<'_>,
    tail: &mut Tail<'_>,
) -> Result<ClientWork> {
    let query = &route.query;
    let (mut reader, mut work) = (cx.snapshot.reader(&query.partition), ClientWork::default());
    let start = (tail.window.cursors && cx.profile.cursors).then(|| bookmark::after(&[], route));
    source.start();
    if tail.only_counts() {
        tail.rows = source.take_all()?;
    }
    while !tail.is_done() && source.prepare()? {
        source.take();
        let (outputs, was_skipping) = (source.outputs()?, tail.to_skip > 0);
        let cursor =
            || start.as_ref().map(|Cursor(start)| Cursor([start, source.position()].concat()));
        if was_skipping {
            work.skipped_cursor = cursor();
        }
        if tail.admit(&outputs, 1) {
            work.cursors.extend(cursor());
            let result = match query.select {
                Select::Entities => {
                    let (entity, stamp) = reader.stamped(source.path())?;
                    work.stamps.extend(tail.window.cursors.then_some(stamp));
                    entity
                }
                _ => tail.project(reader.key(source.path())?, &outputs),
            };
            tail.deliver(result);
        }
        if query.aggregates.is_empty() {
            source.position().clone_into(&mut work.last_position);
        }
    }
    work.more = tail.is_at_limit() && source.prepare()?;
    Ok(work)
}

fn tree(route: &Route, server: &Local<'_>, work: &ClientWork) -> Node {
    let mut nodes: Vec<_> = server.sources.iter().flatten().map(Source::node).collect();
    let Some(Rewrite { merge, looks_up, residual, client_sort, .. }) = &route.rewrite else {
        return nodes.pop().unwrap_or_else(|| Node::over(Operator::Union, 0, Vec::new()));
    };
    let mut node = match nodes.len() {
        1 => nodes.remove(0),
        _ => Node::over(Operator::Subqueries(*merge), work.merged, nodes),
    };
    if *looks_up {
        node = Node::over(Operator::LookUp, server.looked_up, vec![node]);
    }
    if let Some(residual) = residual {
        node = Node::over(Operator::Residual(residual.clone()), work.passed, vec![node]);
    }
    if *client_sort {
        node = Node::over(Operator::ClientSort(route.query.order.clone()), work.passed, vec![node]);
    }
    node
}
