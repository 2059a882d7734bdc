//! What Datastore keeps beside the data for tools that split a scan: the statistics kinds, and the
//! sample that has `__scatter__`. Neither is stored. A small store is made of them when asked.
//! <https://cloud.google.com/datastore/docs/concepts/stats>
//!
//! A managed export of production brings its own, and those are then used instead.

use std::collections::BTreeMap;

use super::metadata::{bare_entity, element};
use super::{Kind, Result, Snapshot, StoreError};
use crate::model::{Entity, IndexLoad, Partition, Progress, SCATTER, Value, encoding};

const MICROS_IN_A_DAY: i64 = 24 * 3_600_000_000;
/// One entity in this many has `__scatter__`, which is about production's 0.8%.
const SCATTER_ONE_IN: u32 = 128;

/// What each entity of a statistics kind adds up.
#[derive(Clone, Copy, PartialEq, Eq)]
enum StatisticSubject {
    Everything,
    EachKind,
    EachNamespace,
}

/// Each statistics kind that is worked out, and whether it keeps to the namespace that it is in.
const STATISTICS_KINDS: [(&str, StatisticSubject, bool); 5] = [
    ("__Stat_Total__", StatisticSubject::Everything, false),
    ("__Stat_Kind__", StatisticSubject::EachKind, false),
    ("__Stat_Namespace__", StatisticSubject::EachNamespace, false),
    ("__Stat_Ns_Total__", StatisticSubject::Everything, true),
    ("__Stat_Ns_Kind__", StatisticSubject::EachKind, true),
];

#[derive(Default)]
struct StorageTotals {
    entities: u64,
    entity_bytes: u64,
    built_in: IndexLoad,
    composite: IndexLoad,
}

impl StorageTotals {
    fn add(&mut self, kind: &Kind) {
        self.entities += kind.stats.entities;
        self.entity_bytes += kind.stats.bytes;
        for (_, property) in &kind.stats.properties {
            self.built_in += property.load;
        }
        for load in kind.composite_loads() {
            self.composite += load;
        }
    }

    fn write_to(&self, entity: &mut Entity) {
        let figures = [
            ("count", self.entities),
            ("bytes", self.entity_bytes + self.built_in.bytes + self.composite.bytes),
            ("entity_bytes", self.entity_bytes),
            ("builtin_index_bytes", self.built_in.bytes),
            ("builtin_index_count", self.built_in.entries),
            ("composite_index_bytes", self.composite.bytes),
            ("composite_index_count", self.composite.entries),
        ];
        for (name, figure) in figures {
            entity.properties.set(name, Value::Int(figure.cast_signed()));
        }
    }
}

impl Snapshot {
    /// Makes a snapshot that has the entities of a statistics kind, and no others. Gives `None` if
    /// the kind is stored, or is not one that is worked out.
    pub fn statistics(&self, partition: &Partition, name: &str) -> Result<Option<Self>> {
        let known = STATISTICS_KINDS.iter().find(|(known, ..)| *known == name);
        let Some(&(_, subject, keeps_to_namespace)) = known else { return Ok(None) };
        if self.kind(partition, name).is_some() {
            return Ok(None);
        }

        let mut totals: BTreeMap<&str, StorageTotals> = BTreeMap::new();
        for kind in self.kinds() {
            // The statistics of a whole database are found in its default namespace only.
            let is_counted = if keeps_to_namespace {
                kind.partition == *partition
            } else {
                kind.partition.database == partition.database && partition.namespace.is_empty()
            };
            let key_name = match subject {
                StatisticSubject::Everything => "total_entity_usage",
                StatisticSubject::EachKind => &kind.name,
                StatisticSubject::EachNamespace => &kind.partition.namespace,
            };
            if is_counted {
                totals.entry(key_name).or_default().add(kind);
            }
        }

        // Beam reads the total's time, and then asks for the kind's entity with that same time. So
        // the time must not move with every commit.
        let day = self.commit_time() - self.commit_time().rem_euclid(MICROS_IN_A_DAY);
        let mut entities = Vec::new();
        for (key_name, total) in totals {
            let mut entity = bare_entity(partition, vec![element(name, key_name)]);
            match subject {
                StatisticSubject::Everything => {}
                StatisticSubject::EachKind => {
                    entity.properties.set("kind_name", Value::text(key_name));
                }
                StatisticSubject::EachNamespace => {
                    entity.properties.set("subject_namespace", Value::text(key_name));
                }
            }
            total.write_to(&mut entity);
            entity.properties.set("timestamp", Value::Timestamp(day));
            entities.push(entity);
        }
        Self::of_entities(&entities, Vec::new()).map(Some)
    }

    /// Makes a snapshot of those of a kind's entities that have `__scatter__`. The key alone decides
    /// that, and the value. Gives `None` if the kind has no entities, or stores the property.
    pub fn scatter_sample(&self, partition: &Partition, name: &str) -> Result<Option<Self>> {
        let Some(kind) = self.kind(partition, name) else { return Ok(None) };
        if kind.stats.properties.contains_key(SCATTER) {
            return Ok(None);
        }

        let mut sample = Vec::new();
        self.each_entity::<StoreError>(kind, &Progress::default(), |mut entity| {
            let hash = crc32c::crc32c(&encoding::encode_path(&entity.key));
            if hash.is_multiple_of(SCATTER_ONE_IN) {
                entity.properties.set(SCATTER, Value::Blob(hash.to_be_bytes().to_vec()));
                sample.push(entity);
            }
            Ok(())
        })?;
        Self::of_entities(&sample, self.indexes().to_vec()).map(Some)
    }
}
