//! The last steps, the same on every route: DISTINCT, offset, limit, then aggregates or the sink.

use std::ops::{ControlFlow, Range};

use foldhash::HashSet;

use super::tally::Tally;
use crate::model::{Entity, Key, Properties, Value, encoding};
use crate::plan::{Answer, Route};
use crate::query::Query;
use crate::rules::Profile;

/// Which rows to hand over, and how much else to do.
#[derive(Clone, Debug)]
pub struct Window {
    /// Rows outside it are counted but not fetched.
    pub rows: Range<u64>,
    /// Whether to go on past the last wanted row, so that the counts are the whole query's.
    pub finish: bool,
    pub trace: bool,
    /// Whether to give each row of a query as written its own cursor and stamp.
    pub cursors: bool,
}

impl Window {
    pub const ALL: Self = Self { rows: 0..u64::MAX, finish: true, trace: false, cursors: false };
    pub const COUNT_ONLY: Self = Self { rows: 0..0, ..Self::ALL };
}

pub type Sink<'a> = &'a mut dyn FnMut(Entity) -> ControlFlow<()>;

pub struct Tail<'a> {
    query: &'a Query,
    outputs: Vec<&'a str>,
    pub window: &'a Window,
    sink: Sink<'a>,
    tally: Tally<'a>,
    groups: HashSet<Vec<u8>>,
    pub to_skip: u64,
    /// Unless fewer rows settle the aggregates.
    pub limit: Option<u64>,
    wanted: u64,
    pub rows: u64,
    /// Whether the sink or the window wants no more.
    stopped: bool,
}

impl<'a> Tail<'a> {
    pub fn new(route: &'a Route, profile: &Profile, window: &'a Window, sink: Sink<'a>) -> Self {
        let query = &route.query;
        let (offset, limit) = (query.paging.offset.unwrap_or(0), query.paging.limit);
        let (to_skip, limit) = match route.rewrite.as_ref().map(|rewrite| &rewrite.answer) {
            None => (offset, limit.into_iter().chain(profile.row_cap).min()),
            Some(Answer::Rows) => (offset, limit),
            Some(Answer::Page) => (0, limit),
            Some(Answer::HighestId(_)) => (0, None),
        };
        let enough = query.rows_that_settle_aggregates().unwrap_or(u64::MAX);
        Self {
            query,
            outputs: query.output_properties(),
            window,
            sink,
            tally: Tally::new(query),
            groups: HashSet::default(),
            to_skip,
            limit: limit.filter(|limit| *limit < enough),
            wanted: limit.unwrap_or(u64::MAX).min(enough),
            rows: 0,
            stopped: false,
        }
    }

    pub fn has_outputs(&self) -> bool {
        !self.outputs.is_empty()
    }

    /// Whether it needs no more of the rows than their number, however many there are.
    pub fn only_counts(&self) -> bool {
        !self.has_outputs()
            && !self.query.aggregates.is_empty()
            && self.to_skip == 0
            && self.wanted == u64::MAX
    }

    /// The rows that it still has a use for, if all are distinct.
    pub fn lacking(&self) -> u64 {
        (self.wanted - self.rows).saturating_add(self.to_skip)
    }

    pub fn is_done(&self) -> bool {
        self.stopped || self.rows >= self.wanted
    }

    /// False if it stopped at the window's end, so that the counts are partial.
    pub fn is_complete(&self) -> bool {
        !self.stopped || self.rows >= self.wanted
    }

    /// A LIMIT asks whether there is more. COUNT_UP_TO does not.
    pub fn is_at_limit(&self) -> bool {
        self.limit.is_some_and(|limit| limit > 0 && self.rows == limit)
    }

    /// Takes a row that comes `times` over, and says whether to [`Self::deliver`] its result.
    #[inline]
    pub fn admit(&mut self, outputs: &[Value], times: u64) -> bool {
        debug_assert!(!self.is_done() && (times == 1 || !self.query.aggregates.is_empty()));
        if !self.query.distinct_on.is_empty() && !self.opens_group(outputs) {
            return false;
        }
        let skipped = times.min(self.to_skip);
        let taken = (times - skipped).min(self.wanted - self.rows);
        self.to_skip -= skipped;
        self.rows += taken;
        if taken == 0 {
            return false;
        }
        if !self.query.aggregates.is_empty() {
            self.tally.add(outputs, taken);
            return false;
        }
        self.stopped = !self.window.finish && self.rows >= self.window.rows.end;
        self.window.rows.contains(&(self.rows - 1))
    }

    pub fn deliver(&mut self, result: Entity) {
        self.stopped |= (self.sink)(result).is_break();
    }

    /// The result of a keys-only or projection query.
    pub fn project(&self, key: Key, outputs: &[Value]) -> Entity {
        let mut properties = Properties::default();
        for projected in self.query.projection() {
            if let Some(at) = self.outputs.iter().position(|name| *name == projected.name) {
                properties.set(&projected.name, outputs[at].clone());
            }
        }
        Entity { key, properties }
    }

    pub fn aggregates(&self) -> Vec<(String, Value)> {
        self.tally.finish(self.rows)
    }

    fn opens_group(&mut self, outputs: &[Value]) -> bool {
        let mut group = Vec::new();
        for (name, value) in self.outputs.iter().zip(outputs) {
            if self.query.distinct_on.iter().any(|property| property.name == *name) {
                encoding::put_value(&mut group, value);
            }
        }
        self.groups.insert(group)
    }
}
