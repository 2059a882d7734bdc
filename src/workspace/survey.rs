//! What one kind's indexes say about its data, for the planner, for proposals and for people.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::Workspace;
use crate::derive::{SequenceState, Survey};
use crate::error::{Error, Result};
use crate::model::encoding::Decoder;
use crate::model::{Direction, Entity, IndexLoad, KindStats, Partition, Progress, Type, Value};
use crate::plan::Statistics;
use crate::query::ValueSet;
use crate::store::{Kind, Snapshot};

const TOP_VALUES: usize = 2000;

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

    pub fn distribution(&self, property: &str, progress: &Progress) -> Result<Distribution> {
        let mut top = BinaryHeap::new();
        self.snapshot.each_value(self.kind, property, |encoded, count| {
            if top.len() < TOP_VALUES
                || top.peek().is_some_and(|(Reverse(least), _)| count > *least)
            {
                top.push((Reverse(count), encoded.to_vec()));
                if top.len() > TOP_VALUES {
                    top.pop();
                }
            }
            progress.check().is_ok()
        })?;
        progress.check()?;
        let top = top
            .into_sorted_vec()
            .into_iter()
            .filter_map(|(Reverse(count), encoded)| Some((self.decode(property, &encoded)?, count)))
            .collect();
        Ok(Distribution { top })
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
