//! The values that a comparison accepts, as intervals of index order.
//!
//! Every comparison is such a set, so the planner, the rules and the evaluator can all reason about
//! filters with union, intersection and complement:
//!
//! ```text
//! n != 3                   (start, 3) and (3, end)
//! n IN ARRAY(1, 2)         [1, 1] and [2, 2]
//! n > 1 AND n != 3         (1, 3) and (3, end)
//! ```
//!
//! The order runs across types, so `(1, end)` holds every string too.

use std::cmp::Ordering;
use std::ops::Bound::{self, Excluded, Included, Unbounded};
use std::ops::Range;

use super::{Cmp, Filter, Op, Operand};
use crate::model::{Direction, Value, encoding};

#[derive(Clone, Debug, PartialEq)]
pub struct Interval {
    pub low: Bound<Value>,
    pub high: Bound<Value>,
}

/// A place between values. As cuts, all kinds of bound compare in one way.
#[derive(Clone, Copy)]
enum Cut<'a> {
    Start,
    Before(&'a Value),
    After(&'a Value),
    End,
}

impl Cut<'_> {
    fn cmp(self, other: Self) -> Ordering {
        match (self, other) {
            (Self::Start, Self::Start) | (Self::End, Self::End) => Ordering::Equal,
            (Self::Start, _) | (_, Self::End) => Ordering::Less,
            (Self::End, _) | (_, Self::Start) => Ordering::Greater,
            (Self::Before(a), Self::Before(b)) | (Self::After(a), Self::After(b)) => a.index_cmp(b),
            (Self::Before(a), Self::After(b)) => a.index_cmp(b).then(Ordering::Less),
            (Self::After(a), Self::Before(b)) => a.index_cmp(b).then(Ordering::Greater),
        }
    }
}

impl Interval {
    pub const ALL: Self = Self { low: Unbounded, high: Unbounded };

    pub fn point(value: Value) -> Self {
        Self { low: Included(value.clone()), high: Included(value) }
    }

    pub fn half_open(low: Value, high: Value) -> Self {
        Self { low: Included(low), high: Excluded(high) }
    }

    /// The interval whose strings are exactly those that start with `prefix`. Blobs sort among the
    /// strings by their bytes, so it also holds some that are not UTF-8, which no pattern matches.
    ///
    /// The upper bound is the prefix with its last character raised: `ab` ends at `ac`. That holds
    /// whatever character follows the prefix, emoji included.
    pub fn text_prefix(prefix: &str) -> Self {
        // The greatest character cannot be raised, so the one before it is.
        let mut stem = prefix.trim_end_matches(char::MAX).to_owned();
        let raised = stem.pop().and_then(|last| (last..=char::MAX).nth(1));
        let high = match raised {
            Some(raised) => Value::Text(format!("{stem}{raised}")),
            // No string is past them all, and the least double is the next value that is.
            None => Value::Double(f64::NEG_INFINITY),
        };
        Self::half_open(Value::text(prefix), high)
    }

    fn start(&self) -> Cut<'_> {
        match &self.low {
            Unbounded => Cut::Start,
            Included(value) => Cut::Before(value),
            Excluded(value) => Cut::After(value),
        }
    }

    fn end(&self) -> Cut<'_> {
        match &self.high {
            Unbounded => Cut::End,
            Included(value) => Cut::After(value),
            Excluded(value) => Cut::Before(value),
        }
    }

    fn is_empty(&self) -> bool {
        self.start().cmp(self.end()).is_ge()
    }

    pub fn contains(&self, value: &Value) -> bool {
        self.start().cmp(Cut::Before(value)).is_le() && self.end().cmp(Cut::After(value)).is_ge()
    }

    /// Its one value, if it is a point.
    pub fn as_point(&self) -> Option<&Value> {
        match (&self.low, &self.high) {
            (Included(low), Included(high)) if low.index_eq(high) => Some(low),
            _ => None,
        }
    }

    /// The index rows whose first column, stored in `direction`, is in this interval.
    pub fn rows(&self, direction: Direction) -> Range<Vec<u8>> {
        self.rows_by(direction, |value| encoding::encode(value, direction))
    }

    /// The same, for rows whose first column is written by `encode`.
    pub fn rows_by(
        &self,
        direction: Direction,
        encode: impl Fn(&Value) -> Vec<u8>,
    ) -> Range<Vec<u8>> {
        // In a descending column the highest value comes first.
        let (first, last) = match direction {
            Direction::Asc => (&self.low, &self.high),
            Direction::Desc => (&self.high, &self.low),
        };
        let start = match first {
            Unbounded => Vec::new(),
            Included(value) => encode(value),
            Excluded(value) => encoding::after(&encode(value)),
        };
        let end = match last {
            // Every row starts with the empty prefix, so this is past them all.
            Unbounded => encoding::after(&[]),
            Included(value) => encoding::after(&encode(value)),
            Excluded(value) => encode(value),
        };
        start..end
    }

    /// Spells it as a filter, in the operators that every era has.
    pub fn to_filter(&self, property: &str) -> Filter {
        if *self == Self::ALL {
            // Null is the least value. An empty filter would let in entities that have none.
            return Filter::compare(property, Cmp::Ge, Value::Null);
        }
        let mut tests = Vec::new();
        match &self.low {
            Included(value) => tests.push(Filter::compare(property, Cmp::Ge, value.clone())),
            Excluded(value) => tests.push(Filter::compare(property, Cmp::Gt, value.clone())),
            Unbounded => {}
        }
        match &self.high {
            Included(value) => tests.push(Filter::compare(property, Cmp::Le, value.clone())),
            Excluded(value) => tests.push(Filter::compare(property, Cmp::Lt, value.clone())),
            Unbounded => {}
        }
        Filter::all(tests)
    }
}

/// A set of values. Its intervals are sorted, are not empty, and do not touch.
#[derive(Clone, Debug, PartialEq)]
pub struct ValueSet(Vec<Interval>);

impl From<Interval> for ValueSet {
    fn from(interval: Interval) -> Self {
        Self::union([interval])
    }
}

impl ValueSet {
    pub fn union(intervals: impl IntoIterator<Item = Interval>) -> Self {
        let mut intervals: Vec<Interval> = intervals.into_iter().collect();
        intervals.retain(|interval| !interval.is_empty());
        intervals.sort_by(|a, b| a.start().cmp(b.start()));
        // An interval that touches the last one kept is absorbed by it.
        intervals.dedup_by(|next, kept| {
            let touches = next.start().cmp(kept.end()).is_le();
            if touches && next.end().cmp(kept.end()).is_gt() {
                kept.high = next.high.clone();
            }
            touches
        });
        Self(intervals)
    }

    /// The values that an operator accepts. `None` unless it compares with values that are all known.
    pub fn of_op(op: &Op) -> Option<Self> {
        let mut members = op.operands().flat_map(Operand::members);
        if members.any(|member| member.value().is_none()) {
            return None;
        }
        Some(match op {
            Op::Compare(cmp, operand) => Self::of_comparison(*cmp, operand.value()?.clone()),
            Op::In(list) => Self::of_members(list),
            Op::NotIn(list) => Self::of_members(list).complement(),
            Op::Between(low, high) => {
                let low = Included(low.value()?.clone());
                let high = Included(high.value()?.clone());
                Interval { low, high }.into()
            }
            Op::InPeriod(calendar, moment) => {
                let Range { start, end } = calendar.period(moment.value()?.as_int()?)?;
                Interval::half_open(Value::Timestamp(start), Value::Timestamp(end)).into()
            }
            Op::HasAncestor(_)
            | Op::Like { .. }
            | Op::Match(_)
            | Op::Missing
            | Op::Near { .. }
            | Op::InBox { .. } => return None,
        })
    }

    fn of_comparison(cmp: Cmp, value: Value) -> Self {
        match cmp {
            Cmp::Eq => Interval::point(value).into(),
            Cmp::Ne => Self::from(Interval::point(value)).complement(),
            Cmp::Lt => Interval { low: Unbounded, high: Excluded(value) }.into(),
            Cmp::Le => Interval { low: Unbounded, high: Included(value) }.into(),
            Cmp::Gt => Interval { low: Excluded(value), high: Unbounded }.into(),
            Cmp::Ge => Interval { low: Included(value), high: Unbounded }.into(),
        }
    }

    fn of_members(list: &Operand) -> Self {
        Self::union(list.values().cloned().map(Interval::point))
    }

    /// The property and the set, if `filter` says no more than "one of its values is in this set".
    pub fn of(filter: &Filter) -> Option<(&str, Self)> {
        match filter {
            Filter::Test(test) => Some((&test.property, Self::of_op(&test.op)?)),
            Filter::Or(parts) => {
                let (property, sets) = Self::of_each(parts)?;
                Some((property, Self::union(sets.into_iter().flat_map(|set| set.0))))
            }
            Filter::And(parts) if filter.tests().all(|test| test.op.is_inequality()) => {
                let (property, sets) = Self::of_each(parts)?;
                Some((property, Self::intersection(sets)))
            }
            // Two equalities can be met by two elements of a list, which no single set expresses.
            Filter::And(_) | Filter::Not(..) => None,
        }
    }

    /// The set of each part, if they all have one and are all on the same property.
    fn of_each(parts: &[Filter]) -> Option<(&str, Vec<Self>)> {
        let mut shared_property = None;
        let mut sets = Vec::new();
        for part in parts {
            let (property, set) = Self::of(part)?;
            if *shared_property.get_or_insert(property) != property {
                return None;
            }
            sets.push(set);
        }
        Some((shared_property?, sets))
    }

    /// The values in every set. They are those that lie in none of the sets' complements.
    pub fn intersection(sets: impl IntoIterator<Item = Self>) -> Self {
        let outside_any = Self::union(sets.into_iter().flat_map(|set| set.complement().0));
        outside_any.complement()
    }

    pub fn complement(&self) -> Self {
        let mut gaps = Vec::new();
        // Where the next gap starts. It is `None` once an interval has reached the end of the order.
        let mut gap_start = Some(Unbounded);
        for interval in &self.0 {
            if let (Some(low), Some(high)) = (gap_start, other_side_of(&interval.low)) {
                gaps.push(Interval { low, high });
            }
            gap_start = other_side_of(&interval.high);
        }
        if let Some(low) = gap_start {
            gaps.push(Interval { low, high: Unbounded });
        }
        Self(gaps)
    }

    pub fn without(&self, other: &Self) -> Self {
        Self::intersection([self.clone(), other.complement()])
    }

    pub fn intervals(&self) -> &[Interval] {
        &self.0
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn is_subset(&self, other: &Self) -> bool {
        self.without(other).is_empty()
    }

    pub fn contains(&self, value: &Value) -> bool {
        let after_value = Cut::After(value);
        let wholly_before = self.0.partition_point(|own| own.end().cmp(after_value).is_lt());
        self.0.get(wholly_before).is_some_and(|interval| interval.contains(value))
    }

    /// The members, if the set is made of single values.
    pub fn points(&self) -> Option<Vec<&Value>> {
        self.0.iter().map(Interval::as_point).collect()
    }

    /// Spells it as an OR of its intervals.
    pub fn to_filter(&self, property: &str) -> Filter {
        Filter::any(self.0.iter().map(|interval| interval.to_filter(property)))
    }
}

/// The bound of whatever lies across `bound`. Nothing lies across an end of the order.
fn other_side_of(bound: &Bound<Value>) -> Option<Bound<Value>> {
    match bound {
        Included(value) => Some(Excluded(value.clone())),
        Excluded(value) => Some(Included(value.clone())),
        Unbounded => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::query::parse_filter;

    fn set(filter: &str) -> Option<ValueSet> {
        ValueSet::of(&parse_filter(filter).unwrap()).map(|(_, set)| set)
    }

    #[test]
    fn spellings_of_one_condition_give_one_set() {
        for (first, second) in [
            ("n != 3", "n < 3 OR n > 3"),
            ("n IN ARRAY(2, 1, 2)", "n = 1 OR n = 2"),
            ("n NOT IN ARRAY(1, 2)", "n != 2 AND n != 1"),
            ("s IN ARRAY('ab', BLOB('YWI'))", "s = 'ab'"),
            ("n BETWEEN 1 AND 5", "(n >= 1 AND n < 3) OR (n >= 3 AND n <= 5)"),
        ] {
            assert_eq!(set(first).unwrap(), set(second).unwrap(), "{first}");
        }
        assert!(set("n > 3 AND n <= 3").unwrap().is_empty());
    }

    #[test]
    fn what_two_elements_or_two_properties_could_meet_is_no_set() {
        for filter in ["n = 1 AND n = 2", "n = 1 OR m = 1", "NOT n = 1"] {
            assert_eq!(set(filter), None, "{filter}");
        }
    }

    #[test]
    fn a_prefix_range_has_the_strings_with_the_prefix_and_no_others() {
        let texts = ["", "a", "ab", "ab😀", "ac", "a\u{10ffff}", "a\u{10ffff}b", "b", "\u{10ffff}"];
        for prefix in texts {
            for text in texts {
                let is_in_range = Interval::text_prefix(prefix).contains(&Value::text(text));
                assert_eq!(is_in_range, text.starts_with(prefix), "{prefix:?} {text:?}");
            }
        }
    }
}
