//! One query as Datastore runs it: the rows between its cursors, without duplicates.
//!
//! A row is read in two steps. [`QuerySource::prepare`] moves to it, which scans index entries, and
//! [`QuerySource::take`] counts it as returned. So looking past a limit, to see whether there are more,
//! costs an entry but no row.

use foldhash::HashSet;

use super::stream::{Result, Stream, UNREADABLE};
use super::trace::Tracer;
use super::{Bounds, Context, Node, Usage, assemble};
use crate::model::Value;
use crate::model::encoding::{self, Decoder};
use crate::plan::{Plan, Sent};
use crate::query::Query;

pub struct QuerySource<'a> {
    query: &'a Query,
    plan: &'a Plan,
    stream: Box<dyn Stream>,
    bounds: Bounds,
    /// For each output property, the number of its column. `None` stands for the key.
    output_columns: Vec<Option<usize>>,
    /// With DISTINCT, how many leading columns make a group.
    group_columns: Option<usize>,
    /// The outputs and path of each row so far. They are kept only if a list could bring one back.
    seen: Option<HashSet<Vec<u8>>>,
    /// Where each column of the current position ends.
    column_ends: Vec<usize>,
    state: SourceState,
    unbilled_rows: u64,
    billed_entries: u64,
}

#[derive(Clone, Copy, PartialEq)]
enum SourceState {
    Unsent,
    /// It has been sent, but has not moved to its first row.
    Started,
    /// It is on a row that has not been taken.
    Ready,
    /// It is on a row that has been taken, or that is a duplicate.
    Taken,
    Done,
}

impl<'a> QuerySource<'a> {
    pub fn open(
        cx: Context<'a>,
        Sent { query, plan }: &'a Sent,
        bounds: Bounds,
        tracer: &mut Tracer<'a>,
    ) -> Result<Self> {
        let stream = assemble::stream_for(cx, plan, &query.partition, tracer)?;

        let mut output_columns = Vec::new();
        for name in query.output_properties() {
            output_columns.push(plan.order.iter().position(|column| column.name == name));
        }

        let kind = query.kind_name().and_then(|name| cx.snapshot.kind(&query.partition, name));
        let has_list_column = kind
            .is_some_and(|kind| plan.order.iter().any(|column| kind.stats.is_list(&column.name)));
        // An aggregation counts every index row, so it drops none.
        let drops_repeats = has_list_column && query.aggregates.is_empty();

        Ok(Self {
            query,
            plan,
            stream,
            bounds,
            output_columns,
            group_columns: plan.group_columns(query),
            seen: if drops_repeats { Some(HashSet::default()) } else { None },
            column_ends: Vec::new(),
            state: SourceState::Unsent,
            unbilled_rows: 0,
            billed_entries: 0,
        })
    }

    /// Marks it as sent. A query is billed from then on, even if LIMIT 0 keeps it from reading.
    pub fn start(&mut self) {
        self.state = SourceState::Started;
    }

    pub fn has_started(&self) -> bool {
        self.state != SourceState::Unsent
    }

    /// Moves to the next row, unless the current one is still to be taken. Says if there is a row.
    #[inline]
    pub fn prepare(&mut self) -> Result<bool> {
        while self.state != SourceState::Ready && self.state != SourceState::Done {
            self.move_stream()?;
            self.state = if !self.read_position()? {
                SourceState::Done
            } else if self.is_repeat() {
                SourceState::Taken
            } else {
                SourceState::Ready
            };
        }
        Ok(self.state == SourceState::Ready)
    }

    /// Moves to the start, to the next group of a DISTINCT, or to the next position.
    #[inline]
    fn move_stream(&mut self) -> Result<()> {
        if matches!(self.state, SourceState::Unsent | SourceState::Started) {
            return self.stream.seek(&self.bounds.start);
        }
        let Some(columns) = self.group_columns else { return self.stream.advance() };
        // The rows of a group share their leading columns, so one seek passes the rest of them.
        let group = &self.position()[..self.column_ends[columns - 1]];
        self.stream.seek(&encoding::after(group))
    }

    /// Finds where the columns of the stream's position end. False if it is past the last row.
    #[inline]
    fn read_position(&mut self) -> Result<bool> {
        let Some(position) = self.stream.position() else { return Ok(false) };
        if !self.bounds.is_before_end(position) {
            return Ok(false);
        }
        let mut decoder = Decoder::new(position);
        self.column_ends.clear();
        for column in &self.plan.order {
            decoder.raw_column(column.direction).ok_or(UNREADABLE)?;
            self.column_ends.push(position.len() - decoder.rest().len());
        }
        Ok(true)
    }

    /// Whether an earlier row had the same key and the same outputs. It remembers this one.
    #[inline]
    fn is_repeat(&mut self) -> bool {
        if self.seen.is_none() {
            return false;
        }
        let mut identity = Vec::new();
        for column in self.output_columns.iter().flatten() {
            identity.extend_from_slice(self.column(*column));
        }
        identity.extend_from_slice(self.path());
        self.seen.as_mut().is_some_and(|seen| !seen.insert(identity))
    }

    /// Counts the current row as returned. It stays readable until the next `prepare`.
    pub fn take(&mut self) {
        debug_assert!(self.state == SourceState::Ready);
        self.state = SourceState::Taken;
        self.unbilled_rows += 1;
    }

    /// Takes all the remaining rows at once, and says how many there were. If each has to be looked
    /// at, it takes none.
    pub fn take_all(&mut self) -> Result<u64> {
        if self.bounds.end.is_some() || self.seen.is_some() || self.group_columns.is_some() {
            return Ok(0);
        }
        self.prepare()?;
        let count = self.stream.count()?;
        self.unbilled_rows += count;
        self.state = SourceState::Done;
        Ok(count)
    }

    pub fn position(&self) -> &[u8] {
        self.stream.position().unwrap_or_default()
    }

    /// The encoded path of the current row's key.
    pub fn path(&self) -> &[u8] {
        let start = self.column_ends.last().copied().unwrap_or(0);
        &self.position()[start..]
    }

    fn column(&self, number: usize) -> &[u8] {
        let start = if number == 0 { 0 } else { self.column_ends[number - 1] };
        &self.position()[start..self.column_ends[number]]
    }

    /// The values of the query's output properties, read from the current index row.
    pub fn outputs(&self) -> Result<Vec<Value>> {
        let mut values = Vec::with_capacity(self.output_columns.len());
        for column in &self.output_columns {
            let value = match *column {
                Some(number) => {
                    Decoder::new(self.column(number)).column(self.plan.order[number].direction)
                }
                None => Decoder::new(self.path()).key(&self.query.partition).map(Value::Key),
            };
            values.push(value.ok_or(UNREADABLE)?);
        }
        Ok(values)
    }

    pub fn node(&self) -> Node {
        self.stream.node()
    }

    /// Closes one request, and gives what it has done since the last.
    pub fn bill(&mut self) -> Usage {
        let all_entries = self.node().entries;
        let usage = Usage::of(self.query, all_entries - self.billed_entries, self.unbilled_rows);
        self.billed_entries = all_entries;
        self.unbilled_rows = 0;
        usage
    }
}
