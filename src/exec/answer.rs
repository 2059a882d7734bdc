//! Running a route from end to end, and what that came to.

use std::ops::{ControlFlow, Range};
use std::time::{Duration, Instant};

use foldhash::HashSet;

use super::client::Client;
use super::merge::Merge;
use super::output::Output;
use super::source::{Source, Tracer};
use super::trace::Recorder;
use super::{Context, ExecError, Node, Trace, Usage};
use crate::model::{Entity, Index, Value};
use crate::plan::{Plan, Rewrite};
use crate::query::Query;
use crate::rules::Profile;

/// One way to answer a query.
#[derive(Clone, Debug)]
pub struct Route {
    /// With a value for every operand.
    pub query: Query,
    /// `None` if it runs as written.
    pub rewrite: Option<Rewrite>,
    /// What Datastore is asked.
    pub sent: Vec<(Query, Plan)>,
}

impl Route {
    pub fn indexes(&self) -> Vec<Index> {
        self.collect(Plan::indexes)
    }

    pub fn missing(&self) -> Vec<Index> {
        self.collect(Plan::missing)
    }

    fn collect(&self, of: fn(&Plan) -> Vec<Index>) -> Vec<Index> {
        let mut seen = HashSet::default();
        self.sent
            .iter()
            .flat_map(|(_, plan)| of(plan))
            .filter(|index| seen.insert(index.clone()))
            .collect()
    }
}

/// Which rows to hand over, and how much else to do.
#[derive(Clone, Debug)]
pub struct Window {
    /// Rows outside it are counted but not fetched.
    pub rows: Range<u64>,
    /// Whether to go on past the last wanted row, so that the counts are the whole query's.
    pub finish: bool,
    pub trace: bool,
}

impl Window {
    pub const ALL: Self = Self { rows: 0..u64::MAX, finish: true, trace: false };
    pub const COUNT_ONLY: Self = Self { rows: 0..0, ..Self::ALL };
}

#[derive(Clone, Debug)]
pub struct Run {
    pub tree: Node,
    /// One for each query sent.
    pub usage: Vec<Usage>,
    /// Rows in the answer, or aggregated.
    pub rows: u64,
    pub discarded: u64,
    pub discards: Vec<Entity>,
    pub aggregates: Vec<(String, Value)>,
    /// False if it stopped at the window's end, so that the counts are partial.
    pub complete: bool,
    /// Whether there are rows past the limit.
    pub more: bool,
    /// Whether that limit was the profile's cap and not the query's.
    pub capped: bool,
    pub end_cursor: Option<Vec<u8>>,
    pub elapsed: Duration,
    pub trace: Option<Trace>,
}

impl Run {
    pub fn entities_read(&self) -> u64 {
        self.usage.iter().map(|usage| usage.entities).sum()
    }

    pub fn reads(&self, profile: &Profile) -> u64 {
        self.usage.iter().map(|usage| usage.reads(profile)).sum()
    }

    pub fn usd_per_million(&self, profile: &Profile) -> f64 {
        self.reads(profile) as f64 * profile.billing.usd_per_100k_reads * 10.0
    }
}

pub type Sink<'a> = &'a mut dyn FnMut(Entity) -> ControlFlow<()>;

pub fn execute(
    cx: Context<'_>,
    route: &Route,
    window: &Window,
    sink: Sink<'_>,
) -> Result<Run, ExecError> {
    let mut tracer = Tracer { recorder: window.trace.then(Recorder::default), ..Tracer::default() };
    let sources = route.sent.iter().map(|(query, plan)| Source::open(cx, query, plan, &mut tracer));
    let mut merge = Merge::new(cx, route, sources.collect::<Result<_, _>>()?);
    // Trial indexes are built by now, and their time is not the query's.
    let started = Instant::now();
    cx.progress.begin("scanning index entries", 0);
    let mut out = Output::new(cx, route, window, sink);
    let mut client = route.rewrite.as_ref().map(|rewrite| Client::new(cx, &route.query, rewrite));
    let mut last_position = Vec::new();

    if let ([only], None, true) = (&mut merge.sources[..], &client, out.only_counts()) {
        out.rows = only.take_all()?;
    }
    while !out.is_full() && !out.stopped {
        let Some(source) = merge.next()? else { break };
        match &mut client {
            Some(client) => client.accept(source.path(), &mut out)?,
            None if out.has_outputs => out.accept(source.path(), source.outputs()?, None)?,
            None => out.accept(source.path(), Vec::new(), None)?,
        }
        if route.query.aggregates.is_empty() {
            source.raw().clone_into(&mut last_position);
        }
    }
    let mut more = client.as_mut().map_or(Ok(false), |client| client.emit_sorted(&mut out))?;
    // A LIMIT looks one entry further, to say whether there is more. COUNT_UP_TO does not.
    if out.limit.is_some_and(|limit| limit > 0 && out.rows == limit) {
        more |= merge.has_more()?;
    }

    let keeps_cursors =
        cx.profile.cursors && route.rewrite.as_ref().is_none_or(Rewrite::keeps_cursors);
    let end_cursor = merge.sources.first().filter(|_| keeps_cursors && !last_position.is_empty());
    let count = client.as_ref().and_then(|client| client.highest_id).unwrap_or(out.rows);
    let elapsed = started.elapsed();
    let (tree, discarded, discards) = match client {
        Some(client) => (client.tree(merge.node()), client.discarded, client.discards),
        None => (merge.node(), 0, Vec::new()),
    };
    Ok(Run {
        trace: Trace::of(cx, tracer, &discards)?,
        tree,
        usage: merge.sources.iter().map(Source::usage).collect(),
        rows: count,
        discarded,
        discards,
        aggregates: out.tally.finish(count),
        complete: !out.stopped || out.is_full(),
        more,
        capped: more && route.rewrite.is_none() && out.limit != route.query.limit.count(),
        end_cursor: end_cursor.map(|source| source.cursor_after(&last_position)),
        elapsed,
    })
}
