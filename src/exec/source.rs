//! One query as Datastore runs it: its plan turned into streams, and its rows without duplicates.

use std::ops::Range;
use std::sync::Arc;

use foldhash::HashSet;

use super::scan::{Extent, Scan};
use super::stream::{Fill, Result, Sieve, Stream, UNREADABLE, Union};
use super::trace::Tracer;
use super::zig_zag::ZigZag;
use super::{Bounds, Context, Node, Reach, Usage};
use crate::model::encoding::{self, Decoder};
use crate::model::{Direction, KEY, Partition, Value};
use crate::plan::{Branch, Plan, Sent, Slot};
use crate::query::{Filter, Interval, Query, ValueSet};

pub struct Source<'a> {
    query: &'a Query,
    plan: &'a Plan,
    stream: Box<dyn Stream>,
    bounds: Bounds,
    /// For each output property, its column. `None` is the key.
    outputs: Vec<Option<usize>>,
    group_columns: Option<usize>,
    /// Kept only if a list could bring a row back.
    seen: Option<HashSet<Vec<u8>>>,
    /// Where each column of the current position ends.
    column_ends: Vec<usize>,
    state: State,
    /// Taken since the last bill.
    rows: u64,
    billed_entries: u64,
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Unsent,
    Started,
    /// On a row that has not been taken.
    Ready,
    Taken,
    Done,
}

impl<'a> Source<'a> {
    pub fn open(
        cx: Context<'a>,
        Sent { query, plan }: &'a Sent,
        bounds: Bounds,
        tracer: &mut Tracer<'a>,
    ) -> Result<Self> {
        let partition = &query.partition;
        let mut streams = Vec::new();
        for branch in &plan.branches {
            for extents in extents(cx, branch, partition) {
                let mut scans =
                    extents.iter().map(|it| Scan::open(cx, it)).collect::<Result<Vec<_>>>()?;
                tracer.follow(branch, &extents, &mut scans);
                let merged = sieved(Box::new(ZigZag::new(scans)), branch, partition);
                streams.push(Fill::around(merged, &plan.order, &branch.slots, partition));
            }
        }
        let column = |name: &str| plan.order.iter().position(|column| column.name == name);
        let kind = query.kind_name().and_then(|kind| cx.snapshot.kind(partition, kind));
        let has_list =
            kind.is_some_and(|kind| plan.order.iter().any(|it| kind.stats.is_list(&it.name)));
        // Aggregations count every index row.
        let drops_repeats = has_list && query.aggregates.is_empty();
        Ok(Self {
            query,
            plan,
            stream: Union::of(streams),
            bounds,
            outputs: query.output_properties().into_iter().map(column).collect(),
            group_columns: plan.group_columns(query),
            seen: if drops_repeats { Some(HashSet::default()) } else { None },
            column_ends: Vec::new(),
            state: State::Unsent,
            rows: 0,
            billed_entries: 0,
        })
    }

    /// A query is billed once it is sent, even with LIMIT 0.
    pub fn start(&mut self) {
        self.state = State::Started;
    }

    pub fn has_started(&self) -> bool {
        self.state != State::Unsent
    }

    /// Moves to the next row unless the current one is still to be taken, and says if there is one.
    #[inline]
    pub fn prepare(&mut self) -> Result<bool> {
        while self.state != State::Ready && self.state != State::Done {
            match (self.state, self.group_columns) {
                (State::Unsent | State::Started, _) => self.stream.seek(&self.bounds.start)?,
                (_, Some(columns)) => {
                    let group = &self.position()[..self.column_ends[columns - 1]];
                    self.stream.seek(&encoding::after(group))?;
                }
                _ => self.stream.advance()?,
            }
            let within =
                |position: &&[u8]| self.bounds.end.as_deref().is_none_or(|end| *position < end);
            let Some(position) = self.stream.position().filter(within) else {
                self.state = State::Done;
                break;
            };
            let mut decoder = Decoder::new(position);
            self.column_ends.clear();
            for column in &self.plan.order {
                decoder.raw_column(column.direction).ok_or(UNREADABLE)?;
                self.column_ends.push(position.len() - decoder.rest().len());
            }
            self.state = if self.is_repeat() { State::Taken } else { State::Ready };
        }
        Ok(self.state == State::Ready)
    }

    /// Takes all the remaining rows at once and says how many, unless each has to be looked at.
    pub fn take_all(&mut self) -> Result<u64> {
        if self.bounds.end.is_some() || self.seen.is_some() || self.group_columns.is_some() {
            return Ok(0);
        }
        self.prepare()?;
        let count = self.stream.count()?;
        (self.rows, self.state) = (self.rows + count, State::Done);
        Ok(count)
    }

    fn is_repeat(&mut self) -> bool {
        let Some(mut seen) = self.seen.take() else { return false };
        let outputs = self.outputs.iter().flatten().flat_map(|column| self.column(*column));
        let repeat = !seen.insert(outputs.chain(self.path()).copied().collect());
        self.seen = Some(seen);
        repeat
    }

    /// Counts the current row as returned. It stays readable until the next `prepare`.
    pub fn take(&mut self) {
        debug_assert!(self.state == State::Ready);
        self.state = State::Taken;
        self.rows += 1;
    }

    pub fn position(&self) -> &[u8] {
        self.stream.position().unwrap_or_default()
    }

    fn column(&self, at: usize) -> &[u8] {
        let start = if at == 0 { 0 } else { self.column_ends[at - 1] };
        &self.position()[start..self.column_ends[at]]
    }

    pub fn path(&self) -> &[u8] {
        &self.position()[self.column_ends.last().copied().unwrap_or(0)..]
    }

    /// The query's output properties, read from the index row.
    pub fn outputs(&self) -> Result<Vec<Value>> {
        let value = |column: &Option<usize>| match column {
            Some(at) => Decoder::new(self.column(*at)).column(self.plan.order[*at].direction),
            None => Decoder::new(self.path()).key(&self.query.partition).map(Value::Key),
        };
        self.outputs.iter().map(value).collect::<Option<_>>().ok_or(UNREADABLE)
    }

    pub fn node(&self) -> Node {
        self.stream.node()
    }

    /// What it has done since the last bill.
    pub fn bill(&mut self) -> Usage {
        let entries = self.node().entries;
        let unbilled = entries - std::mem::replace(&mut self.billed_entries, entries);
        Usage::of(self.query, unbilled, std::mem::take(&mut self.rows))
    }
}

/// For each range that the branch reads, the scans to merge over it.
fn extents<'a>(cx: Context<'a>, branch: &Branch, partition: &Partition) -> Vec<Vec<Extent<'a>>> {
    let kinds = match branch.need.kind.as_str() {
        "" => cx.snapshot.kinds_in(partition).map(Some).collect(),
        name => vec![cx.snapshot.kind(partition, name)],
    };
    let (column, under) = match branch.need.suffix.first() {
        Some(first) => (first.name.as_str(), None),
        None => (KEY, branch.need.ancestor.clone()),
    };
    let mut merges = Vec::new();
    for (interval, range) in ranges(branch) {
        for kind in &kinds {
            let mut extents = Vec::new();
            for mut scan in branch.scans.iter().cloned() {
                if let Some(kind) = kind {
                    scan.index.kind.clone_from(&kind.name);
                }
                let reach = Reach {
                    scan,
                    column: column.to_owned(),
                    interval: interval.clone(),
                    under: under.clone(),
                };
                extents.push(Extent { kind: *kind, reach: Arc::new(reach), range: range.clone() });
            }
            merges.push(extents);
        }
    }
    merges
}

/// The values that the first suffix column, or else the key, may have, and their positions.
fn ranges(branch: &Branch) -> Vec<(Interval, Range<Vec<u8>>)> {
    let all = ValueSet::from(Interval::ALL);
    if let Some((first, allowed)) = branch.need.suffix.first().zip(stored_sets(branch).next()) {
        let intervals = allowed.unwrap_or(&all).intervals().iter();
        return intervals.map(|it| (it.clone(), it.rows(first.direction))).collect();
    }
    let path = |value: &Value| {
        if let Value::Key(key) = value { encoding::encode_path(key) } else { Vec::new() }
    };
    let family = branch.need.ancestor.as_ref().map(encoding::ancestor_prefix).unwrap_or_default();
    let key_range = |interval: &Interval| {
        let Range { start, end } = interval.rows_by(Direction::Asc, path);
        (interval.clone(), start.max(family.clone())..end.min(encoding::after(&family)))
    };
    branch.keys.as_ref().unwrap_or(&all).intervals().iter().map(key_range).collect()
}

fn stored_sets(branch: &Branch) -> impl Iterator<Item = Option<&ValueSet>> {
    branch.slots.iter().filter_map(|slot| {
        if let Slot::Stored(allowed) = slot { Some(allowed.as_ref()) } else { None }
    })
}

fn sieved(inner: Box<dyn Stream>, branch: &Branch, partition: &Partition) -> Box<dyn Stream> {
    let later = [None].into_iter().chain(stored_sets(branch).skip(1));
    let columns: Vec<_> = branch.need.suffix.iter().zip(later).collect();
    let keys = branch
        .keys
        .as_ref()
        .filter(|_| !columns.is_empty() && columns.iter().all(|(column, _)| column.name != KEY));
    let tested = columns
        .iter()
        .filter_map(|(column, allowed)| Some((column.name.as_str(), (*allowed)?)))
        .chain(keys.map(|keys| (KEY, keys)));
    let filter = Filter::all(tested.map(|(name, allowed)| {
        Filter::any(allowed.intervals().iter().map(|it| it.to_filter(name)))
    }));
    if filter.is_empty() {
        return inner;
    }
    Box::new(Sieve {
        inner,
        columns: columns
            .into_iter()
            .map(|(column, allowed)| (column.direction, allowed.cloned()))
            .collect(),
        keys: keys.cloned(),
        partition: partition.clone(),
        filter,
        rows: 0,
    })
}
