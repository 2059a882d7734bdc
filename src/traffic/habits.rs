//! Telling a habit from a shape's counts.

use super::{Shape, Traffic};
use crate::model::{KEY, is_metadata};
use crate::query::{Op, Query, Select};
use crate::rules::{Rule, habits};

const CALLS_THAT_ARE_A_LOOP: u64 = 5;
const DEEP_OFFSET: u64 = 100;
const KEYS_WORTH_COUNTING: u64 = 20;
/// A merge is wasteful if it scans this many entries for each row, and not just a few.
const WASTE_RATIO: u64 = 10;
const WASTE_ENTRIES: u64 = 200;

/// What counts alone do not say.
#[derive(Clone, Debug, Default)]
pub struct Signs {
    /// The shape whose rows it was called for one by one, and the most calls in a row.
    pub per_row: Option<(usize, u64)>,
    /// Whether a later call took anything from its rows.
    pub is_followed: bool,
    pub merges: bool,
    deepest_offset: u64,
    offset_varies: bool,
}

impl Signs {
    pub fn offset(&mut self, query: &Query) {
        let offset = query.paging.offset.unwrap_or(0);
        self.offset_varies |= self.deepest_offset > 0 && offset != self.deepest_offset;
        self.deepest_offset = self.deepest_offset.max(offset);
    }
}

pub enum Habit<'a> {
    CallPerRow { of: &'a Shape, calls: u64 },
    OffsetPaging { deepest: u64 },
    FetchToCount,
    NoLimit,
    WastefulMerge,
}

impl Habit<'_> {
    pub fn rule(&self) -> &'static Rule {
        match self {
            Self::CallPerRow { .. } => &habits::CALL_PER_ROW,
            Self::OffsetPaging { .. } => &habits::OFFSET_PAGING,
            Self::FetchToCount => &habits::FETCH_TO_COUNT,
            Self::NoLimit => &habits::NO_LIMIT,
            Self::WastefulMerge => &habits::WASTEFUL_MERGE,
        }
    }
}

impl Traffic {
    pub fn habits(&self, Shape { counts, last, signs, .. }: &Shape) -> Vec<Habit<'_>> {
        let mut found = Vec::new();
        if let Some((source, calls @ CALLS_THAT_ARE_A_LOOP..)) = signs.per_row {
            found.push(Habit::CallPerRow { of: &self.shapes[source], calls });
        }
        let Some(query) = last.as_ref().filter(|_| counts.reads > 0) else { return found };
        let is_by_key = query.filter.always_has(&|test| {
            test.property == KEY && test.op.is_equality() && !matches!(test.op, Op::HasAncestor(_))
        });
        let is_open_ended = query.paging.limit.is_none()
            && query.aggregates.is_empty()
            && !is_by_key
            && !query.kind_name().is_some_and(is_metadata);
        let keys_go_unused = query.select == Select::Keys
            && !signs.is_followed
            && counts.rows >= KEYS_WORTH_COUNTING * counts.runs;
        if (query.paging.limit == Some(0) && counts.skipped > 0)
            || (is_open_ended && keys_go_unused)
        {
            found.push(Habit::FetchToCount);
        } else if signs.offset_varies || signs.deepest_offset >= DEEP_OFFSET {
            found.push(Habit::OffsetPaging { deepest: signs.deepest_offset });
        } else if is_open_ended {
            found.push(Habit::NoLimit);
        }
        if signs.merges
            && counts.entries
                > (WASTE_RATIO * (counts.rows + counts.skipped)).max(WASTE_ENTRIES * counts.runs)
        {
            found.push(Habit::WastefulMerge);
        }
        found
    }
}
