//! One query as Datastore runs it: its plan turned into streams, and its rows without duplicates.

use std::ops::Range;

use foldhash::HashSet;

use super::scan::{Extent, Scan, ZigZag};
use super::stream::{Fill, Result, Sieve, Stream, UNREADABLE, Union};
use super::trace::Recorder;
use super::{Context, ExecError, Node, Usage, bookmark};
use crate::model::encoding::{self, Decoder};
use crate::model::text::joined;
use crate::model::{Direction, KEY, Value};
use crate::plan::{self, Branch, Plan, Slot};
use crate::query::{Filter, Interval, Literal, Query, ValueSet, quote_name};

pub struct Source<'a> {
    query: &'a Query,
    plan: &'a Plan,
    namespace: &'a str,
    stream: Box<dyn Stream>,
    start: Vec<u8>,
    end: Option<Vec<u8>>,
    /// For each output property, its column. `None` is the key.
    outputs: Vec<Option<usize>>,
    /// How many columns DISTINCT ON covers, so that the rest of a group can be skipped.
    group_columns: Option<usize>,
    /// Kept only if a list could bring a row back.
    seen: Option<HashSet<Vec<u8>>>,
    /// Where each column of the current position ends.
    column_ends: Vec<usize>,
    state: State,
    pub rows: u64,
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Unstarted,
    /// On a row that has not been taken.
    Ready,
    Taken,
    Done,
}

impl<'a> Source<'a> {
    pub fn open(
        cx: Context<'a>,
        query: &'a Query,
        plan: &'a Plan,
        tracer: &mut Tracer<'a>,
    ) -> std::result::Result<Self, ExecError> {
        let mut streams = Vec::new();
        for branch in &plan.branches {
            for extents in extents(cx, branch) {
                let mut scans = extents
                    .iter()
                    .map(|extent| Scan::open(cx, extent))
                    .collect::<Result<Vec<_>>>()?;
                tracer.follow(branch, &extents, &mut scans);
                let merged = sieved(Box::new(ZigZag::new(scans)), branch, cx.namespace);
                streams.push(Fill::around(merged, &plan.order, &branch.slots, cx.namespace));
            }
        }
        let column = |name: &str| plan.order.iter().position(|column| column.name == name);
        let kind = query.kind_name().and_then(|kind| cx.snapshot.kind(cx.namespace, kind));
        let has_list = plan
            .order
            .iter()
            .any(|column| kind.is_some_and(|kind| kind.stats.is_list(&column.name)));
        let distinct: Option<Vec<_>> =
            query.distinct_on.iter().map(|property| column(&property.name)).collect();
        let group_columns =
            distinct.and_then(|columns| columns.into_iter().max()).map(|last| last + 1);
        let resume = |cursor| {
            bookmark::resume_at(cursor, query, &plan.order, group_columns, cx.namespace)
                .ok_or(ExecError::BadCursor)
        };
        Ok(Self {
            query,
            plan,
            namespace: cx.namespace,
            stream: Union::of(streams),
            start: query.offset.cursor().map(resume).transpose()?.unwrap_or_default(),
            end: query.limit.cursor().map(resume).transpose()?,
            outputs: query.output_properties().into_iter().map(column).collect(),
            group_columns,
            // Aggregations count every index row.
            seen: (has_list && query.aggregates.is_empty()).then(HashSet::default),
            column_ends: Vec::new(),
            state: State::Unstarted,
            rows: 0,
        })
    }

    /// Moves to the next row unless the current one is still to be taken.
    #[inline]
    pub fn prepare(&mut self) -> Result<()> {
        while self.state != State::Ready && self.state != State::Done {
            match (self.state, self.group_columns) {
                (State::Unstarted, _) => self.stream.seek(&self.start)?,
                (_, Some(columns)) => self
                    .stream
                    .seek(&encoding::after(&self.raw()[..self.column_ends[columns - 1]]))?,
                _ => self.stream.advance()?,
            }
            let within = |position: &&[u8]| self.end.as_deref().is_none_or(|end| *position < end);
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
        Ok(())
    }

    /// Takes all the remaining rows at once and says how many, unless each has to be looked at.
    pub fn take_all(&mut self) -> Result<u64> {
        if self.end.is_some() || self.seen.is_some() || self.group_columns.is_some() {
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

    #[inline]
    pub fn position(&self) -> Option<&[u8]> {
        self.stream.position().filter(|_| self.state == State::Ready)
    }

    /// Counts the current row as returned. It stays readable until the next `prepare`.
    pub fn take(&mut self) {
        self.state = State::Taken;
        self.rows += 1;
    }

    pub fn raw(&self) -> &[u8] {
        self.stream.position().unwrap_or_default()
    }

    fn column(&self, at: usize) -> &[u8] {
        &self.raw()
            [at.checked_sub(1).map_or(0, |before| self.column_ends[before])..self.column_ends[at]]
    }

    pub fn path(&self) -> &[u8] {
        &self.raw()[self.column_ends.last().copied().unwrap_or(0)..]
    }

    /// The query's output properties, read from the index row.
    pub fn outputs(&self) -> Result<Vec<Value>> {
        let value = |column: &Option<usize>| match column {
            Some(at) => Decoder::new(self.column(*at)).column(self.plan.order[*at].direction),
            None => Decoder::new(self.path()).key(self.namespace).map(Value::Key),
        };
        self.outputs.iter().map(value).collect::<Option<_>>().ok_or(UNREADABLE)
    }

    pub fn cursor_after(&self, position: &[u8]) -> Vec<u8> {
        bookmark::after(position, self.query, &self.plan.order)
    }

    pub fn node(&self) -> Node {
        self.stream.node()
    }

    pub fn usage(&self) -> Usage {
        Usage::of(self.query, self.node().entries, self.rows)
    }
}

/// For each range that the branch reads, the scans to merge over it.
fn extents<'a>(cx: Context<'a>, branch: &'a Branch) -> Vec<Vec<Extent<'a>>> {
    let need = &branch.need;
    let kinds = match need.kind.as_str() {
        "" => cx.snapshot.kinds().filter(|kind| kind.namespace == cx.namespace).map(Some).collect(),
        name => vec![cx.snapshot.kind(cx.namespace, name)],
    };
    let mut merges = Vec::new();
    for (range, bounds) in ranges(branch) {
        for kind in &kinds {
            let extent = |scan| Extent {
                kind: *kind,
                scan,
                range: range.clone(),
                label: label(scan, &branch.scans, &bounds, kind.map(|kind| &*kind.name)),
            };
            merges.push(branch.scans.iter().map(extent).collect());
        }
    }
    merges
}

/// The ranges of positions that the first suffix column, or else the key, allows, each in words.
fn ranges(branch: &Branch) -> Vec<(Range<Vec<u8>>, Vec<String>)> {
    let all = ValueSet::from(Interval::ALL);
    let words = |interval: &Interval, name: &str| {
        (*interval != Interval::ALL).then(|| interval.to_filter(name).to_string())
    };
    if let Some((first, allowed)) = branch.need.suffix.first().zip(stored_sets(branch).next()) {
        let intervals = allowed.unwrap_or(&all).intervals().iter();
        return intervals
            .map(|it| (it.rows(first.direction), words(it, &first.name).into_iter().collect()))
            .collect();
    }
    let path = |value: &Value| {
        if let Value::Key(key) = value { encoding::encode_path(key) } else { Vec::new() }
    };
    let family = branch.need.ancestor.as_ref().map(encoding::ancestor_prefix).unwrap_or_default();
    let under = branch.need.ancestor.as_ref().map(|key| format!("under {key}"));
    let key_range = |interval: &Interval| {
        let Range { start, end } = interval.rows_by(Direction::Asc, path);
        (
            start.max(family.clone())..end.min(encoding::after(&family)),
            words(interval, KEY).into_iter().chain(under.clone()).collect(),
        )
    };
    branch.keys.as_ref().unwrap_or(&all).intervals().iter().map(key_range).collect()
}

fn stored_sets(branch: &Branch) -> impl Iterator<Item = Option<&ValueSet>> {
    branch.slots.iter().filter_map(|slot| {
        if let Slot::Stored(allowed) = slot { Some(allowed.as_ref()) } else { None }
    })
}

/// What the scan's prefix holds equal, in words.
fn held(scan: &plan::Scan) -> Vec<String> {
    let (ancestor, equal) = scan.prefix.split_at(scan.prefix.len().min(scan.index.ancestor.into()));
    let equalities = scan
        .index
        .columns
        .iter()
        .zip(equal)
        .map(|(column, value)| format!("{} = {}", quote_name(&column.name), Literal(value)));
    ancestor.iter().map(|key| format!("under {}", Literal(key))).chain(equalities).collect()
}

/// What sets the scan apart from the others in its merge comes first, since labels get cut short.
fn label(
    scan: &plan::Scan,
    merged: &[plan::Scan],
    bounds: &[String],
    kind: Option<&str>,
) -> String {
    let mut parts = held(scan);
    if parts.len() > 1 {
        let all: Vec<_> = merged.iter().flat_map(held).collect();
        parts.sort_by_key(|part| all.iter().filter(|other| *other == part).count());
    }
    parts.extend_from_slice(bounds);
    match (&parts[..], &scan.index.columns[..]) {
        ([], []) => format!("every {} by key", kind.unwrap_or(&scan.index.kind)),
        ([], columns) => format!("every {} by {}", scan.index.kind, joined(columns, ", ")),
        _ => parts.join(" AND "),
    }
}

fn sieved(inner: Box<dyn Stream>, branch: &Branch, namespace: &str) -> Box<dyn Stream> {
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
        namespace: namespace.to_owned(),
        label: format!("keep entries with {filter}"),
        rows: 0,
    })
}

/// Chooses the scans that a trace follows: the first merge, or else scans that share an order.
#[derive(Default)]
pub struct Tracer<'a> {
    pub recorder: Option<Recorder>,
    pub lanes: Vec<Extent<'a>>,
    pub suffix: &'a [crate::model::Column],
    pub is_merge: bool,
}

impl<'a> Tracer<'a> {
    const MAX_UNION_LANES: usize = 6;

    fn follow(&mut self, branch: &'a Branch, extents: &[Extent<'a>], scans: &mut [Scan]) {
        let Some(recorder) = &self.recorder else { return };
        if self.lanes.is_empty() {
            (self.suffix, self.is_merge) = (&branch.need.suffix, scans.len() > 1);
        } else if self.is_merge
            || scans.len() > 1
            || self.suffix != branch.need.suffix
            || self.lanes.len() == Self::MAX_UNION_LANES
        {
            return;
        }
        for (extent, scan) in extents.iter().zip(scans) {
            scan.lane = Some((recorder.clone(), self.lanes.len()));
            self.lanes.push(extent.clone());
        }
    }
}
