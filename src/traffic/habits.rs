//! Telling a habit from what a shape's requests have done.

use super::recent::Followed;
use super::{CallShape, Counts, Traffic};
use crate::model::{Entity, KEY, is_metadata};
use crate::query::{Op, Query, Select, Test};
use crate::rules::{Rule, habits};

/// This many calls, each for another row of one result, are a loop.
const CALLS_THAT_ARE_A_LOOP: u64 = 5;
/// An offset this deep is paging, even if it never changes.
const DEEP_OFFSET: u64 = 100;
/// Fewer unused keys than this may be a test of whether any exist.
const KEYS_WORTH_COUNTING: u64 = 20;
/// A query that has never returned this many rows gives no sign that its matches pile up.
const ROWS_THAT_NEED_A_LIMIT: u64 = 100;
/// Fewer entities than this, in all runs, are too few to say that none has a property.
const ENTITIES_WORTH_SAVING: u64 = 100;

/// What a shape's counts alone do not say.
#[derive(Clone, Debug, Default)]
pub struct HabitSigns {
    /// The longest run of calls that it made, one for each row of another shape's result.
    pub per_row: Option<Followed>,
    /// Whether a later call took anything from its rows.
    pub is_followed: bool,
    /// Whether it has been answered by a merge join.
    pub merges: bool,
    /// The most rows that one run returned.
    most_rows: u64,
    /// Whether any of its rows had a property.
    has_properties: bool,
    deepest_offset: u64,
    offset_varies: bool,
}

impl HabitSigns {
    /// Records a run's offset. An offset varies once a run differs from an earlier one above zero.
    pub fn note_offset(&mut self, query: &Query) {
        let offset = query.paging.offset.unwrap_or(0);
        if self.deepest_offset > 0 && offset != self.deepest_offset {
            self.offset_varies = true;
        }
        self.deepest_offset = self.deepest_offset.max(offset);
    }

    /// Records a batch, with how many rows its run has returned so far.
    pub fn note_rows(&mut self, batch: &[Entity], rows_of_run: u64) {
        self.most_rows = self.most_rows.max(rows_of_run);
        self.has_properties |= batch.iter().any(|row| !row.properties.0.is_empty());
    }

    /// Keeps the longest run of calls for the rows of one result.
    pub fn note_loop(&mut self, followed: Followed) {
        if followed.calls > self.per_row.map_or(0, |longest| longest.calls) {
            self.per_row = Some(followed);
        }
    }

    /// `positions` has the new position of each shape of the traffic that `other` is from.
    pub fn merge(&mut self, other: &Self, positions: &[Option<usize>]) {
        if let Some(followed) = other.per_row
            && let Some(shape) = positions[followed.shape]
        {
            self.note_loop(Followed { shape, ..followed });
        }
        self.is_followed |= other.is_followed;
        self.merges |= other.merges;
        self.has_properties |= other.has_properties;
        self.most_rows = self.most_rows.max(other.most_rows);
        self.offset_varies |= other.offset_varies;
        self.deepest_offset = self.deepest_offset.max(other.deepest_offset);
    }
}

pub enum Habit<'a> {
    CallPerRow { of: &'a CallShape, calls: u64 },
    OffsetPaging { deepest: u64 },
    FetchToCount,
    KeysWouldDo,
    NoLimit { most_rows: u64 },
    WastefulMerge,
}

impl Habit<'_> {
    pub fn rule(&self) -> &'static Rule {
        match self {
            Self::CallPerRow { .. } => &habits::CALL_PER_ROW,
            Self::OffsetPaging { .. } => &habits::OFFSET_PAGING,
            Self::FetchToCount => &habits::FETCH_TO_COUNT,
            Self::KeysWouldDo => &habits::KEYS_WOULD_DO,
            Self::NoLimit { .. } => &habits::NO_LIMIT,
            Self::WastefulMerge => &habits::WASTEFUL_MERGE,
        }
    }
}

impl Traffic {
    pub fn habits(&self, shape: &CallShape) -> Vec<Habit<'_>> {
        let mut found = Vec::new();
        if let Some(Followed { shape: source, calls }) = shape.signs.per_row
            && calls >= CALLS_THAT_ARE_A_LOOP
        {
            found.push(Habit::CallPerRow { of: &self.shapes[source], calls });
        }
        // A query that was only ever refused has read nothing, and shows no habit.
        if let Some(query) = &shape.last
            && shape.counts.reads > 0
        {
            found.extend(paging_habit(query, shape));
            if fetches_empty_entities(query, shape) {
                found.push(Habit::KeysWouldDo);
            }
            if shape.signs.merges && wastes_entries(shape.counts) {
                found.push(Habit::WastefulMerge);
            }
        }
        found
    }
}

/// Fetching to count, paging by offset and having no limit overlap, so only the most specific of
/// them is returned.
fn paging_habit(query: &Query, shape: &CallShape) -> Option<Habit<'static>> {
    let CallShape { counts, signs, .. } = shape;
    // With a limit of 0, the only thing that a client learns is how many rows were skipped.
    let skips_to_count = query.paging.limit == Some(0) && counts.skipped > 0;
    let keys_go_unused = query.select == Select::Keys
        && !signs.is_followed
        && counts.rows >= KEYS_WORTH_COUNTING * counts.runs;

    if skips_to_count || (is_open_ended(query) && keys_go_unused) {
        Some(Habit::FetchToCount)
    } else if signs.offset_varies || signs.deepest_offset >= DEEP_OFFSET {
        Some(Habit::OffsetPaging { deepest: signs.deepest_offset })
    } else if is_open_ended(query) && signs.most_rows >= ROWS_THAT_NEED_A_LIMIT {
        Some(Habit::NoLimit { most_rows: signs.most_rows })
    } else {
        None
    }
}

fn fetches_empty_entities(query: &Query, shape: &CallShape) -> bool {
    query.select == Select::Entities
        && query.aggregates.is_empty()
        && !query.kind_name().is_some_and(is_metadata)
        && !shape.signs.has_properties
        && shape.counts.rows >= ENTITIES_WORTH_SAVING
}

/// Whether the query will return more rows as the data grows.
fn is_open_ended(query: &Query) -> bool {
    query.paging.limit.is_none()
        && query.aggregates.is_empty()
        && !query.filter.always_has(&names_keys)
        && !query.kind_name().is_some_and(is_metadata)
}

/// Whether the test lists exact keys, so that its matches cannot grow with the data.
fn names_keys(test: &Test) -> bool {
    test.property == KEY && test.op.is_equality() && !matches!(test.op, Op::HasAncestor(_))
}

fn wastes_entries(counts: Counts) -> bool {
    let entries = counts.entries as f64;
    let rows = (counts.rows + counts.skipped) as f64;
    habits::is_wasteful_merge(entries, rows, entries / counts.runs as f64)
}
