//! The last steps, which are the same on every route: DISTINCT, the offset and the limit, and then
//! the aggregates or the sink.
//!
//! A row is offered in two steps. [`Tail::admit`] counts it and says whether its result is wanted,
//! and only then is the entity read and given to [`Tail::deliver`].

use std::ops::{ControlFlow, Range};

use foldhash::HashSet;

use super::tally::Tally;
use crate::model::{Entity, Key, Properties, Value, encoding};
use crate::plan::{Answer, Route};
use crate::query::{Paging, Query};
use crate::rules::Profile;

/// Which rows of the answer to hand over, and how much else to do.
#[derive(Clone, Debug)]
pub struct Window {
    /// The rows to hand over, from 0. Those outside it are counted but not fetched.
    pub rows: Range<u64>,
    /// Whether to go on past the last wanted row, so that the counts are the whole query's.
    pub finish: bool,
    /// Whether to record the scans' moves.
    pub trace: bool,
    /// Whether to give each row of a query as written its own cursor and stamp.
    pub cursors: bool,
}

impl Window {
    pub const ALL: Self = Self { rows: 0..u64::MAX, finish: true, trace: false, cursors: false };
    pub const COUNT_ONLY: Self = Self { rows: 0..0, ..Self::ALL };
}

/// Takes each result, and may stop the run.
pub type Sink<'a> = &'a mut dyn FnMut(Entity) -> ControlFlow<()>;

pub struct Tail<'a> {
    query: &'a Query,
    /// The query's output properties. Every row comes with a value for each.
    outputs: Vec<&'a str>,
    pub window: &'a Window,
    sink: Sink<'a>,
    tally: Tally<'a>,
    /// The DISTINCT groups that have had their row.
    groups: HashSet<Vec<u8>>,
    /// What is left of the offset.
    pub to_skip: u64,
    /// The limit in force. It is `None` if there is none, or if fewer rows settle the aggregates.
    pub limit: Option<u64>,
    /// The most rows that it will take.
    wanted: u64,
    /// The rows that it has taken, after the offset.
    pub rows: u64,
    /// Whether the sink or the window wants no more.
    stopped: bool,
}

/// The offset and the limit that are still to be applied to the route's rows.
fn paging_in_force(route: &Route, profile: &Profile) -> Paging {
    let Paging { offset, limit, .. } = route.query.paging;
    match route.rewrite.as_ref().map(|rewrite| &rewrite.answer) {
        None => {
            let capped = [limit, profile.row_cap].into_iter().flatten().min();
            Paging { offset, ..Paging::limited(capped) }
        }
        Some(Answer::Rows | Answer::Aggregates) => Paging { offset, ..Paging::limited(limit) },
        // The rewrite's own queries start at the page, so no offset is left to skip.
        Some(Answer::Page) => Paging::limited(limit),
        Some(Answer::HighestId(_)) => Paging::default(),
    }
}

impl<'a> Tail<'a> {
    pub fn new(route: &'a Route, profile: &Profile, window: &'a Window, sink: Sink<'a>) -> Self {
        let query = &route.query;
        let Paging { offset, limit, .. } = paging_in_force(route, profile);
        let enough = query.rows_that_settle_aggregates().unwrap_or(u64::MAX);
        Self {
            query,
            outputs: query.output_properties(),
            window,
            sink,
            tally: Tally::new(query),
            groups: HashSet::default(),
            to_skip: offset.unwrap_or(0),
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

    /// How many more rows it has a use for, if DISTINCT drops none of them.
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

    /// Whether a LIMIT ended it, so that it is worth asking if there is more. COUNT_UP_TO does not ask.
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
        // `rows` includes this row already, and the window numbers them from 0.
        self.window.rows.contains(&(self.rows - 1))
    }

    pub fn deliver(&mut self, result: Entity) {
        if (self.sink)(result).is_break() {
            self.stopped = true;
        }
    }

    /// Makes the result of a keys-only or projection query.
    pub fn project(&self, key: Key, outputs: &[Value]) -> Entity {
        let mut properties = Properties::default();
        for projected in self.query.projection() {
            if let Some(index) = self.outputs.iter().position(|name| *name == projected.name) {
                properties.set(&projected.name, outputs[index].clone());
            }
        }
        Entity { key, properties }
    }

    /// The value of each aggregate, with its alias.
    pub fn aggregates(&self) -> Vec<(String, Value)> {
        self.tally.finish(self.rows)
    }

    /// Whether this is the first row of its DISTINCT group. It remembers the group.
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
