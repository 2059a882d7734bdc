//! What one kind's indexes say about its data, for the planner, for proposals and for people.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Bound;

use super::Workspace;
use crate::derive::{SequenceState, Survey};
use crate::error::{Error, Result};
use crate::model::encoding::Decoder;
use crate::model::{Direction, Entity, IndexLoad, KindStats, Partition, Progress, Type, Value};
use crate::plan::Statistics;
use crate::query::{Interval, ValueSet};
use crate::store::{Kind, Snapshot};

const TOP_VALUES: usize = 2000;
const BARS: usize = 12;

#[derive(Clone, Copy)]
pub struct KindView<'a> {
    pub snapshot: &'a Snapshot,
    pub kind: &'a Kind,
}

#[derive(Clone, Debug, Default)]
pub struct Distribution {
    pub distinct: u64,
    /// The commonest values with their numbers of entities, commonest first.
    pub top: Vec<(Value, u64)>,
    /// For numbers and times with many values: ranges of equal width, with their entries.
    pub histogram: Vec<(Interval, u64)>,
}

/// What a kind takes up, by Google's formulas, with its derived properties' entries.
#[derive(Clone, Copy, Debug, serde::Serialize)]
pub struct Storage {
    pub entities: u64,
    pub entity_bytes: u64,
    pub built_in: IndexLoad,
    pub composite: IndexLoad,
}

impl<'a> KindView<'a> {
    pub fn of(snapshot: &'a Snapshot, partition: &Partition, kind: &str) -> Option<Self> {
        Some(Self { snapshot, kind: snapshot.kind(partition, kind)? })
    }

    /// Up to `most` entities, spread evenly through the kind.
    pub fn spread(&self, most: u64, progress: &Progress) -> Result<Vec<Entity>> {
        let (step, mut place, mut entities) =
            (self.kind.stats.entities.div_ceil(most), 0u64, Vec::new());
        self.snapshot.each_entity::<Error>(self.kind, progress, |entity| {
            if place.is_multiple_of(step) {
                entities.push(entity);
            }
            place += 1;
            Ok(())
        })?;
        Ok(entities)
    }

    pub fn storage(&self) -> Storage {
        let KindStats { entities, bytes, properties, .. } = &self.kind.stats;
        let (mut built_in, mut composite) = (IndexLoad::default(), IndexLoad::default());
        properties.values().for_each(|stats| built_in += stats.load);
        self.kind.composite_loads().for_each(|load| composite += load);
        Storage { entities: *entities, entity_bytes: *bytes, built_in, composite }
    }

    /// An index holds a timestamp as an integer, so the property's usual type decides.
    fn decode(&self, property: &str, encoded: &[u8]) -> Option<Value> {
        Some(match Decoder::new(encoded).column(Direction::Asc)? {
            Value::Int(micros) if self.kind.stats.main_type(property) == Some(Type::Timestamp) => {
                Value::Timestamp(micros)
            }
            other => other,
        })
    }

    /// Of a finite value of the property's usual type.
    fn number(&self, property: &str, encoded: &[u8]) -> Option<f64> {
        match self.decode(property, encoded)? {
            value if Some(value.type_of()) != self.kind.stats.main_type(property) => None,
            Value::Double(x) if x.is_finite() => Some(x),
            other => Some(other.as_int()? as f64),
        }
    }

    pub fn distribution(&self, property: &str, progress: &Progress) -> Result<Distribution> {
        let (mut distinct, mut top, mut span) = (0, BinaryHeap::new(), None::<(f64, f64)>);
        let main_type = self.kind.stats.main_type(property);
        let is_numeric = matches!(main_type, Some(Type::Integer | Type::Double | Type::Timestamp));
        self.snapshot.each_value(self.kind, property, |encoded, count| {
            distinct += 1;
            if top.len() < TOP_VALUES
                || top.peek().is_some_and(|(Reverse(least), _)| count > *least)
            {
                top.push((Reverse(count), encoded.to_vec()));
                if top.len() > TOP_VALUES {
                    top.pop();
                }
            }
            if is_numeric && let Some(x) = self.number(property, encoded) {
                span = Some((span.map_or(x, |(low, _)| low), x));
            }
            progress.check().is_ok()
        })?;
        progress.check()?;
        let top = top
            .into_sorted_vec()
            .into_iter()
            .filter_map(|(Reverse(count), encoded)| Some((self.decode(property, &encoded)?, count)))
            .collect();
        let ranges = span
            .zip(main_type)
            .filter(|_| distinct > BARS as u64)
            .map(|(span, of)| even_ranges(span, of))
            .unwrap_or_default();
        let count = |range: Interval| {
            Ok((range.clone(), self.snapshot.count(self.kind, property, &range.into())?))
        };
        Ok(Distribution {
            distinct,
            top,
            histogram: ranges.into_iter().map(count).collect::<Result<_>>()?,
        })
    }
}

impl Workspace {
    pub(crate) fn distribution(
        &self,
        partition: &Partition,
        kind: &str,
        property: &str,
        progress: &Progress,
    ) -> Result<Distribution> {
        progress.begin(format!("counting the values of {property}"), 0);
        KindView::of(&self.snapshot(), partition, kind)
            .map_or(Ok(Distribution::default()), |view| view.distribution(property, progress))
    }
}

/// About [`BARS`] ranges with round edges that cover `low` to `high`.
fn even_ranges((low, high): (f64, f64), of: Type) -> Vec<Interval> {
    const HOUR: f64 = 3.6e9;
    let rough = (high - low) / BARS as f64;
    let unit = [24.0 * HOUR, HOUR, 1e6]
        .into_iter()
        .find(|unit| of == Type::Timestamp && rough >= *unit / 2.0)
        .unwrap_or(1.0);
    let power = 10f64.powf((rough / unit).log10().floor());
    let step = [1.0, 2.0, 5.0, 10.0]
        .into_iter()
        .map(|n| n * power)
        .find(|step| *step >= rough / unit)
        .unwrap_or(power);
    let step = if of == Type::Double { step } else { step.max(1.0) * unit };
    if !step.is_normal() {
        return Vec::new();
    }
    let edge = |n: f64| match of {
        Type::Double => Value::Double(format!("{:.12e}", n * step).parse().unwrap_or(n * step)),
        Type::Timestamp => Value::Timestamp(
            ((n * step) as i64)
                .clamp(*crate::model::time::RANGE.start(), *crate::model::time::RANGE.end()),
        ),
        _ => Value::Int((n * step) as i64),
    };
    let first = (low / step).floor();
    let starts = (0..=2 * BARS).map(|n| first + n as f64).take_while(|n| n * step <= high);
    starts
        .map(|n| Interval { low: Bound::Included(edge(n)), high: Bound::Excluded(edge(n + 1.0)) })
        .collect()
}

// An estimate that cannot be read is only a worse estimate; running the plan reports the damage.
impl Statistics for KindView<'_> {
    fn stats(&self) -> &KindStats {
        &self.kind.stats
    }

    fn entries(&self, property: &str, values: &ValueSet) -> u64 {
        self.snapshot.count(self.kind, property, values).unwrap_or(self.kind.stats.entities)
    }

    fn sequence(&self, property: &str) -> Option<&SequenceState> {
        self.kind.sequence(property)
    }
}

impl Survey for KindView<'_> {
    fn stats(&self) -> &KindStats {
        &self.kind.stats
    }

    fn distinct(&self, property: &str, most: usize) -> Option<Vec<Value>> {
        let mut values = Vec::new();
        let walked = self.snapshot.each_value(self.kind, property, |encoded, _| {
            values.extend(self.decode(property, encoded));
            values.len() <= most
        });
        walked.ok().filter(|()| values.len() <= most).map(|()| values)
    }

    fn quantiles(&self, property: &str, parts: usize) -> Vec<Value> {
        let total = self.kind.stats.properties.get(property).map_or(0, |stats| stats.load.entries);
        let (mut values, mut before) = (Vec::new(), 0);
        let walked = self.snapshot.each_value(self.kind, property, |encoded, count| {
            if before * parts as u64 >= total * (values.len() as u64 + 1) {
                values.extend(self.decode(property, encoded));
            }
            before += count;
            values.len() + 1 < parts
        });
        walked.map_or(Vec::new(), |()| values)
    }
}
