//! What one kind's indexes say about its data, for the planner, for proposals and for people.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::Workspace;
use crate::derive::{SequenceState, Survey};
use crate::error::{Error, Result};
use crate::model::encoding::{self, Decoder};
use crate::model::{Direction, Entity, IndexLoad, KindStats, Partition, Progress, Type, Value};
use crate::plan::Statistics;
use crate::query::{Interval, ValueSet};
use crate::store::{Kind, Snapshot};

/// How many of a property's commonest values are kept.
pub const TOP_VALUES: usize = 2000;

/// One kind in one snapshot.
#[derive(Clone, Copy)]
pub struct KindView<'a> {
    pub snapshot: &'a Snapshot,
    pub kind: &'a Kind,
}

#[derive(Clone, Debug, Default)]
pub struct Distribution {
    /// The commonest values with their numbers of entities, commonest first.
    pub top: Vec<(Value, u64)>,
}

/// What a kind takes up, by Google's formulas, with its derived properties' entries.
#[derive(Clone, Copy, Debug, serde::Serialize)]
pub struct Storage {
    pub entities: u64,
    pub entity_bytes: u64,
    pub built_in: IndexLoad,
    pub composite: IndexLoad,
}

impl Storage {
    fn scaled(self, scale: f64) -> Self {
        let times = |count: u64| (count as f64 * scale).round() as u64;
        let load = |it: IndexLoad| IndexLoad { entries: times(it.entries), bytes: times(it.bytes) };
        Self {
            entities: times(self.entities),
            entity_bytes: times(self.entity_bytes),
            built_in: load(self.built_in),
            composite: load(self.composite),
        }
    }
}

impl<'a> KindView<'a> {
    pub fn of(snapshot: &'a Snapshot, partition: &Partition, kind: &str) -> Option<Self> {
        Some(Self { snapshot, kind: snapshot.kind(partition, kind)? })
    }

    /// Up to `most` entities, spread evenly through the kind.
    pub fn spread(&self, most: u64, progress: &Progress) -> Result<Vec<Entity>> {
        let stride = self.kind.stats.entities.div_ceil(most);
        let mut position = 0u64;
        let mut entities = Vec::new();
        self.snapshot.each_entity::<Error>(self.kind, progress, |entity| {
            if position.is_multiple_of(stride) {
                entities.push(entity);
            }
            position += 1;
            Ok(())
        })?;
        Ok(entities)
    }

    /// For a stand-in, this is an estimate for the size that it stands for.
    pub fn storage(&self) -> Storage {
        let stats = &self.kind.stats;
        let mut storage = Storage {
            entities: stats.entities,
            entity_bytes: stats.bytes,
            built_in: IndexLoad::default(),
            composite: IndexLoad::default(),
        };
        for property in stats.properties.values() {
            storage.built_in += property.load;
        }
        for load in self.kind.composite_loads() {
            storage.composite += load;
        }
        match self.snapshot.stand_in() {
            Some(stand_in) => storage.scaled(stand_in.scale()),
            None => storage,
        }
    }

    /// Reads a value from an index. An index holds a timestamp as an integer, so the property's
    /// usual type decides which it is.
    fn decode(&self, property: &str, encoded: &[u8]) -> Option<Value> {
        match Decoder::new(encoded).column(Direction::Asc)? {
            Value::Int(micros) if self.kind.stats.main_type(property) == Some(Type::Timestamp) => {
                Some(Value::Timestamp(micros))
            }
            other => Some(other),
        }
    }

    pub fn distribution(&self, property: &str, progress: &Progress) -> Result<Distribution> {
        // The top of the heap is the rarest value that is kept, which a commoner one displaces.
        let mut commonest = BinaryHeap::new();
        self.snapshot.each_value(self.kind, property, |encoded, count| {
            if commonest.len() < TOP_VALUES {
                commonest.push((Reverse(count), encoded.to_vec()));
            } else if commonest.peek().is_some_and(|(Reverse(rarest), _)| count > *rarest) {
                commonest.pop();
                commonest.push((Reverse(count), encoded.to_vec()));
            }
            progress.check().is_ok()
        })?;
        progress.check()?;

        let mut top = Vec::new();
        for (Reverse(count), encoded) in commonest.into_sorted_vec() {
            if let Some(value) = self.decode(property, &encoded) {
                top.push((value, count));
            }
        }
        Ok(Distribution { top })
    }

    /// Three values of a property's index, leaving out null. `None` if it has no other value.
    pub fn least_median_greatest(&self, property: &str) -> Result<Option<[Value; 3]>> {
        let null = encoding::encode(&Value::Null, Direction::Asc);
        let not_null = ValueSet::from(Interval::point(Value::Null)).complement();
        let total = self.snapshot.count(self.kind, property, &not_null)?;

        let mut least = None;
        let mut median = None;
        let mut greatest = Vec::new();
        let mut passed = 0;
        self.snapshot.each_value(self.kind, property, |encoded, count| {
            if encoded == null {
                return true;
            }
            passed += count;
            if least.is_none() {
                least = self.decode(property, encoded);
            }
            if median.is_none() && passed > total / 2 {
                median = self.decode(property, encoded);
            }
            encoded.clone_into(&mut greatest);
            true
        })?;

        Ok(match (least, median, self.decode(property, &greatest)) {
            (Some(least), Some(median), Some(greatest)) => Some([least, median, greatest]),
            _ => None,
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
        let snapshot = self.data_of(partition, kind, progress)?;
        progress.begin(format!("counting the values of {property}"), 0);
        match KindView::of(&snapshot, partition, kind) {
            Some(view) => view.distribution(property, progress),
            None => Ok(Distribution::default()),
        }
    }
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
        if walked.is_ok() && values.len() <= most { Some(values) } else { None }
    }

    fn quantiles(&self, property: &str, parts: usize) -> Vec<Value> {
        let total = self.kind.stats.properties.get(property).map_or(0, |stats| stats.load.entries);
        let mut boundaries = Vec::new();
        let mut entries_passed = 0;
        let walked = self.snapshot.each_value(self.kind, property, |encoded, count| {
            // The nth boundary is the first value with n parts of the entries before it.
            let next_boundary = boundaries.len() as u64 + 1;
            if entries_passed * parts as u64 >= total * next_boundary {
                boundaries.extend(self.decode(property, encoded));
            }
            entries_passed += count;
            // Dividing into n parts takes n - 1 boundaries, and the walk stops once it has them.
            boundaries.len() + 1 < parts
        });
        if walked.is_ok() { boundaries } else { Vec::new() }
    }
}
