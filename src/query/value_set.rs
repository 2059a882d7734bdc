//! The values that a comparison accepts, as intervals of index order.

use std::cmp::Ordering;
use std::ops::Bound::{self, Excluded, Included, Unbounded};
use std::ops::Range;

use super::{Cmp, Filter, Op};
use crate::model::{Direction, Value, encoding};

#[derive(Clone, Debug, PartialEq)]
pub struct Interval {
    pub low: Bound<Value>,
    pub high: Bound<Value>,
}

/// A place between values: just before one, just after one, or an end of the order.
#[derive(Clone, Copy)]
enum Cut<'a> {
    Start,
    Before(&'a Value),
    After(&'a Value),
    End,
}

impl Cut<'_> {
    fn cmp(self, other: Self) -> Ordering {
        let parts = |cut| match cut {
            Self::Start => (0, None, 0),
            Self::Before(value) => (1, Some(value), 0),
            Self::After(value) => (1, Some(value), 1),
            Self::End => (2, None, 0),
        };
        let (a, b) = (parts(self), parts(other));
        let values = a.1.zip(b.1).map_or(Ordering::Equal, |(a, b)| a.index_cmp(b));
        a.0.cmp(&b.0).then(values).then(a.2.cmp(&b.2))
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

    /// Exactly the strings that start with `prefix`. The upper bound raises its last character,
    /// so it holds for every character after it, emoji included.
    pub fn text_prefix(prefix: &str) -> Self {
        let stem = prefix.trim_end_matches(char::MAX);
        let mut chars = stem.chars();
        let raised = chars.next_back().and_then(|last| (last..=char::MAX).nth(1));
        let high = match raised {
            Some(raised) => Value::Text(format!("{}{raised}", chars.as_str())),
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

    pub fn contains(&self, value: &Value) -> bool {
        self.start().cmp(Cut::Before(value)).is_le() && self.end().cmp(Cut::After(value)).is_ge()
    }

    pub fn as_point(&self) -> Option<&Value> {
        match (&self.low, &self.high) {
            (Included(low), Included(high)) if low.index_eq(high) => Some(low),
            _ => None,
        }
    }

    /// The rows whose first column, stored in `direction`, is in this interval.
    pub fn rows(&self, direction: Direction) -> Range<Vec<u8>> {
        self.rows_by(direction, |value| encoding::encode(value, direction))
    }

    pub fn rows_by(
        &self,
        direction: Direction,
        encode: impl Fn(&Value) -> Vec<u8>,
    ) -> Range<Vec<u8>> {
        let (first, last) = if direction == Direction::Asc {
            (&self.low, &self.high)
        } else {
            (&self.high, &self.low)
        };
        let start = match first {
            Unbounded => Vec::new(),
            Included(value) => encode(value),
            Excluded(value) => encoding::after(&encode(value)),
        };
        let end = match last {
            Unbounded => encoding::after(&[]),
            Included(value) => encoding::after(&encode(value)),
            Excluded(value) => encode(value),
        };
        start..end
    }

    /// In the operators that every era has.
    pub fn to_filter(&self, property: &str) -> Filter {
        let side = |bound: &Bound<Value>, inclusive, exclusive| match bound {
            Unbounded => None,
            Included(value) => Some(Filter::compare(property, inclusive, value.clone())),
            Excluded(value) => Some(Filter::compare(property, exclusive, value.clone())),
        };
        let low = if *self == Self::ALL { &Included(Value::Null) } else { &self.low };
        Filter::all(
            [side(low, Cmp::Ge, Cmp::Gt), side(&self.high, Cmp::Le, Cmp::Lt)].into_iter().flatten(),
        )
    }
}

/// Sorted intervals that are not empty and do not touch.
#[derive(Clone, Debug, PartialEq)]
pub struct ValueSet(Vec<Interval>);

impl From<Interval> for ValueSet {
    fn from(interval: Interval) -> Self {
        Self::union([interval])
    }
}

impl ValueSet {
    pub fn union(intervals: impl IntoIterator<Item = Interval>) -> Self {
        let mut intervals: Vec<_> =
            intervals.into_iter().filter(|it| it.start().cmp(it.end()).is_lt()).collect();
        intervals.sort_by(|a, b| a.start().cmp(b.start()));
        intervals.dedup_by(|next, last| {
            let touches = next.start().cmp(last.end()).is_le();
            if touches && next.end().cmp(last.end()).is_gt() {
                last.high = next.high.clone();
            }
            touches
        });
        Self(intervals)
    }

    /// `None` unless `op` compares with values that are all known.
    pub fn of_op(op: &Op) -> Option<Self> {
        if op.operands().flat_map(|operand| operand.members()).any(|one| one.value().is_none()) {
            return None;
        }
        Some(match op {
            Op::Compare(cmp, operand) => {
                let value = operand.value()?.clone();
                match cmp {
                    Cmp::Eq => Interval::point(value).into(),
                    Cmp::Ne => Self::from(Interval::point(value)).complement(),
                    Cmp::Lt => Interval { low: Unbounded, high: Excluded(value) }.into(),
                    Cmp::Le => Interval { low: Unbounded, high: Included(value) }.into(),
                    Cmp::Gt => Interval { low: Excluded(value), high: Unbounded }.into(),
                    Cmp::Ge => Interval { low: Included(value), high: Unbounded }.into(),
                }
            }
            Op::In(list) => Self::union(list.values().cloned().map(Interval::point)),
            Op::NotIn(list) => {
                Self::union(list.values().cloned().map(Interval::point)).complement()
            }
            Op::Between(low, high) => {
                let (low, high) = (low.value()?.clone(), high.value()?.clone());
                Interval { low: Included(low), high: Included(high) }.into()
            }
            Op::Within(calendar, moment) => {
                let period = calendar.period(moment.value()?.as_int()?)?;
                Interval::half_open(Value::Timestamp(period.start), Value::Timestamp(period.end))
                    .into()
            }
            Op::HasAncestor(_) | Op::Like { .. } | Op::Match(_) | Op::Missing => return None,
        })
    }

    /// The property and the set, if `filter` says no more than "one of its values is in this set".
    pub fn of(filter: &Filter) -> Option<(&str, Self)> {
        let parts = match filter {
            Filter::Test(test) => return Some((&test.property, Self::of_op(&test.op)?)),
            Filter::Not(..) => return None,
            // Two equalities can be met by two elements, which no single set expresses.
            Filter::And(_) if !filter.tests().all(|test| test.op.is_inequality()) => return None,
            Filter::And(parts) | Filter::Or(parts) => parts,
        };
        let parts: Vec<_> = parts.iter().map(Self::of).collect::<Option<_>>()?;
        let property = parts.first()?.0;
        if parts.iter().any(|(other, _)| *other != property) {
            return None;
        }
        let sets = parts.into_iter().map(|(_, set)| set);
        Some(match filter {
            Filter::Or(_) => (property, Self::union(sets.flat_map(|set| set.0))),
            _ => (property, Self::intersection(sets)),
        })
    }

    pub fn intersection(sets: impl IntoIterator<Item = Self>) -> Self {
        Self::union(sets.into_iter().flat_map(|set| set.complement().0)).complement()
    }

    pub fn complement(&self) -> Self {
        let other_side = |bound: &Bound<Value>| match bound {
            Included(value) => Some(Excluded(value.clone())),
            Excluded(value) => Some(Included(value.clone())),
            Unbounded => None,
        };
        let mut gaps = Vec::new();
        let mut low = Some(Unbounded);
        for interval in &self.0 {
            gaps.extend(
                low.zip(other_side(&interval.low)).map(|(low, high)| Interval { low, high }),
            );
            low = other_side(&interval.high);
        }
        gaps.extend(low.map(|low| Interval { low, high: Unbounded }));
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
        let at = self.0.partition_point(|it| it.end().cmp(Cut::After(value)).is_lt());
        self.0.get(at).is_some_and(|interval| interval.contains(value))
    }

    /// The members, if the set is made of single values.
    pub fn points(&self) -> Option<Vec<&Value>> {
        self.0.iter().map(Interval::as_point).collect()
    }
}
