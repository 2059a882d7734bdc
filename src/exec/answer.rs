//! From the rows of one or more Datastore queries to the answer: the client's share of the work.

use std::ops::{ControlFlow, Range};
use std::time::{Duration, Instant};

use foldhash::HashSet;

use super::source::{Source, Tracer};
use super::stream::Result;
use super::tally::Tally;
use super::trace::Recorder;
use super::{Context, ExecError, Node, Operator, Trace, Usage};
use crate::derive::{self, Recipe};
use crate::model::text::{counted, joined};
use crate::model::{Direction, Entity, Index, Properties, Value, encoding};
use crate::plan::{Answer, Plan, Rewrite};
use crate::query::{Evaluator, Matcher, Query, Select};
use crate::rules::Profile;
use crate::store::EntityReader;

/// False positives kept for showing.
const KEPT_DISCARDS: usize = 200;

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
) -> std::result::Result<Run, ExecError> {
    let mut tracer = Tracer { recorder: window.trace.then(Recorder::default), ..Tracer::default() };
    let sources = route.sent.iter().map(|(query, plan)| Source::open(cx, query, plan, &mut tracer));
    let mut merge = Merge::new(cx, route, sources.collect::<std::result::Result<_, _>>()?);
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

/// The rows of all sources, each entity once: merged if they share an order, else one after another.
struct Merge<'a> {
    sources: Vec<Source<'a>>,
    in_order: bool,
    /// Kept only if equal keys may not be neighbours.
    seen: Option<HashSet<Vec<u8>>>,
    rows: u64,
}

impl<'a> Merge<'a> {
    fn new(cx: Context<'_>, route: &Route, sources: Vec<Source<'a>>) -> Self {
        let in_order = route.sent.windows(2).all(|pair| pair[0].1.order == pair[1].1.order);
        let kind = route.query.kind_name().and_then(|kind| cx.snapshot.kind(cx.namespace, kind));
        let mut columns = route.sent.iter().flat_map(|(_, plan)| &plan.order);
        let scattered = !in_order
            || columns.any(|column| kind.is_some_and(|kind| kind.stats.is_list(&column.name)));
        Self {
            seen: (sources.len() > 1 && scattered).then(HashSet::default),
            sources,
            in_order,
            rows: 0,
        }
    }

    /// The source that holds the next row.
    fn next(&mut self) -> Result<Option<&Source<'a>>> {
        while let Some(at) = self.first_in_line()? {
            let (before, rest) = self.sources.split_at_mut(at);
            let Some((first, after)) = rest.split_first_mut() else { break };
            let twins = before
                .iter_mut()
                .chain(after)
                .filter(|other| self.in_order && other.position() == first.position());
            twins.for_each(Source::take);
            first.take();
            if self.seen.as_mut().is_none_or(|seen| seen.insert(first.path().to_vec())) {
                self.rows += 1;
                return Ok(Some(&self.sources[at]));
            }
        }
        Ok(None)
    }

    fn first_in_line(&mut self) -> Result<Option<usize>> {
        let mut first: Option<usize> = None;
        for at in 0..self.sources.len() {
            self.sources[at].prepare()?;
            let Some(position) = self.sources[at].position() else { continue };
            if first.is_none_or(|first| Some(position) < self.sources[first].position()) {
                first = Some(at);
            }
            if !self.in_order {
                break;
            }
        }
        Ok(first)
    }

    fn has_more(&mut self) -> Result<bool> {
        Ok(self.first_in_line()?.is_some())
    }

    fn node(&self) -> Node {
        let mut nodes: Vec<_> = self.sources.iter().map(Source::node).collect();
        if nodes.len() == 1 {
            return nodes.remove(0);
        }
        let how = if self.in_order { "merged in order" } else { "run in turn" };
        Node::over(
            Operator::Subqueries,
            format!("{} {how}", counted(nodes.len() as u64, "subquery")),
            self.rows,
            nodes,
        )
    }
}

/// A row that waits for the client's sort: its position, its entity's path and its outputs.
type Unsorted = (Vec<u8>, Vec<u8>, Vec<Value>);

/// What a rewrite leaves to the client: the residual filter, and any sort or projection.
struct Client<'a> {
    query: &'a Query,
    rewrite: &'a Rewrite,
    residual: Option<Matcher>,
    evaluator: Option<Evaluator>,
    /// Those whose properties the query itself names.
    recipes: Vec<&'a Recipe>,
    unsorted: Vec<Unsorted>,
    passed: u64,
    discarded: u64,
    discards: Vec<Entity>,
    highest_id: Option<u64>,
}

impl<'a> Client<'a> {
    fn new(cx: Context<'a>, query: &'a Query, rewrite: &'a Rewrite) -> Self {
        let named = |recipe: &&Recipe| query.mentions().any(|(name, _)| name == recipe.name);
        let makes_rows = rewrite.client_sort || !query.output_properties().is_empty();
        Self {
            query,
            rewrite,
            residual: rewrite.residual.as_ref().map(Matcher::new),
            evaluator: makes_rows.then(|| Evaluator::new(query)),
            recipes: cx.snapshot.recipes().iter().filter(named).collect(),
            unsorted: Vec::new(),
            passed: 0,
            discarded: 0,
            discards: Vec::new(),
            highest_id: None,
        }
    }

    fn accept(&mut self, path: &[u8], out: &mut Output<'_>) -> Result<()> {
        if let Answer::HighestId(id) = &self.rewrite.answer {
            let top = out.reader.read(path)?;
            self.highest_id = top
                .properties
                .get(id)
                .and_then(|field| field.value.as_int())
                .map(i64::unsigned_abs);
        }
        if self.residual.is_none() && self.evaluator.is_none() {
            return out.accept(path, Vec::new(), None);
        }
        let entity = out.reader.read(path)?;
        let saved = (!self.recipes.is_empty()).then(|| {
            let mut saved = entity.clone();
            derive::attach(&mut saved, self.recipes.iter().copied());
            saved
        });
        let saved = saved.as_ref().unwrap_or(&entity);
        let passes = self.residual.as_ref().is_none_or(|residual| residual.matches(saved));
        let rows =
            self.evaluator.as_ref().filter(|_| passes).map(|evaluator| evaluator.rows(saved));
        if !passes || rows.as_ref().is_some_and(Vec::is_empty) {
            self.discarded += 1;
            if self.discards.len() < KEPT_DISCARDS {
                self.discards.push(entity);
            }
            return Ok(());
        }
        self.passed += 1;
        let Some(rows) = rows else { return out.accept(path, Vec::new(), Some(entity)) };
        for row in rows {
            if self.rewrite.client_sort {
                self.unsorted.push((row.position, path.to_vec(), row.outputs));
            } else if !out.is_full() {
                out.accept(path, row.outputs, None)?;
            }
        }
        // With a limit, only the best rows so far need to be held.
        let needed = out
            .limit
            .filter(|_| self.query.distinct_on.is_empty())
            .map(|limit| limit.saturating_add(out.to_skip).saturating_add(1));
        if let Some(needed) = needed.filter(|needed| self.unsorted.len() as u64 / 2 > *needed) {
            self.unsorted.select_nth_unstable_by(needed as usize, |a, b| a.0.cmp(&b.0));
            self.unsorted.truncate(needed as usize);
        }
        Ok(())
    }

    /// Says whether rows were left over.
    fn emit_sorted(&mut self, out: &mut Output<'_>) -> Result<bool> {
        self.unsorted.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        for (_, path, outputs) in self.unsorted.drain(..) {
            if out.is_full() || out.stopped {
                return Ok(true);
            }
            out.accept(&path, outputs, None)?;
        }
        Ok(false)
    }

    fn tree(&self, mut node: Node) -> Node {
        if let Some(residual) = &self.rewrite.residual {
            node = Node::over(
                Operator::Residual,
                format!("residual {residual}"),
                self.passed,
                vec![node],
            );
        }
        if self.rewrite.client_sort {
            let label = format!("sort in the client by {}", joined(&self.query.order, ", "));
            node = Node::over(Operator::ClientSort, label, self.passed, vec![node]);
        }
        node
    }
}

/// The last steps, the same for every route: DISTINCT, offset, limit, then aggregates or the sink.
struct Output<'a> {
    query: &'a Query,
    window: &'a Window,
    sink: Sink<'a>,
    reader: EntityReader<'a>,
    tally: Tally<'a>,
    has_outputs: bool,
    groups: HashSet<Vec<u8>>,
    to_skip: u64,
    limit: Option<u64>,
    /// The limit, or fewer if that many settle the aggregates.
    wanted: u64,
    rows: u64,
    stopped: bool,
}

impl<'a> Output<'a> {
    fn new(cx: Context<'a>, route: &'a Route, window: &'a Window, sink: Sink<'a>) -> Self {
        let query = &route.query;
        let (to_skip, limit) = match route.rewrite.as_ref().map(|rewrite| &rewrite.answer) {
            None => (
                query.offset.count(),
                query.limit.count().into_iter().chain(cx.profile.row_cap).min(),
            ),
            Some(Answer::Rows) => (query.offset.count(), query.limit.count()),
            Some(Answer::Page) => (None, query.limit.count()),
            Some(Answer::HighestId(_)) => (None, Some(1)),
        };
        let tally = Tally::new(query);
        let enough = tally.enough();
        Self {
            query,
            window,
            sink,
            reader: cx.snapshot.reader(cx.namespace),
            tally,
            has_outputs: !query.output_properties().is_empty(),
            groups: HashSet::default(),
            to_skip: to_skip.unwrap_or(0),
            limit: limit.filter(|limit| enough.is_none_or(|enough| *limit < enough)),
            wanted: limit.into_iter().chain(enough).min().unwrap_or(u64::MAX),
            rows: 0,
            stopped: false,
        }
    }

    /// Whether it needs no more of the rows than their number, however many there are.
    fn only_counts(&self) -> bool {
        let is_plain = !self.has_outputs && self.query.distinct_on.is_empty();
        is_plain
            && !self.query.aggregates.is_empty()
            && self.to_skip == 0
            && self.wanted == u64::MAX
    }

    fn is_full(&self) -> bool {
        self.rows >= self.wanted
    }

    #[inline]
    fn accept(&mut self, path: &[u8], outputs: Vec<Value>, entity: Option<Entity>) -> Result<()> {
        if !self.query.distinct_on.is_empty() && !self.opens_group(&outputs) {
            return Ok(());
        }
        if self.to_skip > 0 {
            self.to_skip -= 1;
            return Ok(());
        }
        self.rows += 1;
        if !self.query.aggregates.is_empty() {
            self.tally.add(&outputs);
            return Ok(());
        }
        if self.window.rows.contains(&(self.rows - 1)) {
            let result = self.result(path, outputs, entity)?;
            self.stopped = (self.sink)(result).is_break();
        }
        self.stopped |= !self.window.finish && self.rows >= self.window.rows.end;
        Ok(())
    }

    fn opens_group(&mut self, outputs: &[Value]) -> bool {
        let names = self.query.output_properties().into_iter();
        let distinct = names
            .zip(outputs)
            .filter(|(name, _)| self.query.distinct_on.iter().any(|p| p.name == *name));
        self.groups.insert(
            distinct.flat_map(|(_, value)| encoding::encode(value, Direction::Asc)).collect(),
        )
    }

    fn result(
        &mut self,
        path: &[u8],
        outputs: Vec<Value>,
        entity: Option<Entity>,
    ) -> Result<Entity> {
        if self.query.select == Select::Entities {
            return entity.map_or_else(|| self.reader.read(path), Ok);
        }
        let names = self.query.output_properties();
        let mut properties = Properties::default();
        for projected in self.query.projection() {
            if let Some((_, value)) =
                names.iter().zip(&outputs).find(|(name, _)| **name == projected.name)
            {
                properties.set(&projected.name, value.clone());
            }
        }
        Ok(Entity { key: self.reader.key(path)?, properties })
    }
}
