//! The kinds that describe the data. They are not stored: a small store is made of them when asked.
//! <https://cloud.google.com/datastore/docs/concepts/metadataqueries>

use std::collections::BTreeSet;

use super::{Result, Snapshot, Store, StoreError};
use crate::model::{
    Entity, Id, Index, Key, METADATA_KINDS, Partition, PathElement, Progress, Properties,
    PropertyStats, Type, Value, WriteLimits,
};

const NAMESPACE: &str = METADATA_KINDS[0];
const KIND: &str = METADATA_KINDS[1];
const PROPERTY: &str = METADATA_KINDS[2];

impl Snapshot {
    /// Makes a snapshot that has the entities of this metadata kind, and no others.
    pub fn metadata(&self, partition: &Partition, kind: &str) -> Result<Self> {
        let entities = match kind {
            NAMESPACE => self.namespace_entities(partition),
            KIND => self.kind_entities(partition),
            _ => self.property_entities(partition),
        };
        Self::of_entities(&entities, Vec::new())
    }

    /// Makes a small store in memory.
    pub(super) fn of_entities(entities: &[Entity], indexes: Vec<Index>) -> Result<Self> {
        let store = Store::in_memory();
        store.write::<_, StoreError>(WriteLimits::TODAY, &Progress::default(), |writer| {
            writer.define(indexes, Vec::new())?;
            // `put` would refuse their reserved names.
            for entity in entities {
                writer.save(entity, None)?;
            }
            Ok(())
        })?;
        store.snapshot()
    }

    fn namespace_entities(&self, partition: &Partition) -> Vec<Entity> {
        let mut namespaces = BTreeSet::new();
        for kind in self.kinds() {
            if kind.partition.database == partition.database {
                namespaces.insert(&kind.partition.namespace);
            }
        }
        let paths = namespaces.into_iter().map(|name| vec![element(NAMESPACE, name)]);
        paths.map(|path| bare_entity(partition, path)).collect()
    }

    fn kind_entities(&self, partition: &Partition) -> Vec<Entity> {
        let paths = self.kinds_in(partition).map(|kind| vec![element(KIND, &kind.name)]);
        paths.map(|path| bare_entity(partition, path)).collect()
    }

    /// Datastore lists only the properties that are indexed.
    fn property_entities(&self, partition: &Partition) -> Vec<Entity> {
        let mut entities = Vec::new();
        for kind in self.kinds_in(partition) {
            for (name, stats) in &kind.stats.properties {
                if stats.indexed == 0 {
                    continue;
                }
                let path = vec![element(KIND, &kind.name), element(PROPERTY, name)];
                let mut entity = bare_entity(partition, path);
                entity.properties.set("property_representation", representations(stats));
                entities.push(entity);
            }
        }
        entities
    }
}

/// A key cannot have an empty name, so the default namespace has the id 1.
pub(super) fn element(kind: &str, name: &str) -> PathElement {
    let id = if name.is_empty() { Id::Int(1) } else { Id::Name(name.to_owned()) };
    PathElement { kind: kind.into(), id }
}

pub(super) fn bare_entity(partition: &Partition, path: Vec<PathElement>) -> Entity {
    Entity { key: Key { partition: partition.clone(), path }, properties: Properties::default() }
}

fn representations(stats: &PropertyStats) -> Value {
    let names: BTreeSet<_> = stats.types.keys().copied().map(representation).collect();
    Value::list(names.into_iter().map(Value::text))
}

fn representation(value_type: Type) -> &'static str {
    match value_type {
        Type::Null | Type::Entity | Type::List => "NULL",
        Type::Integer | Type::Timestamp => "INT64",
        Type::Boolean => "BOOLEAN",
        Type::Blob | Type::String => "STRING",
        Type::Double => "DOUBLE",
        Type::Point => "POINT",
        Type::Key => "REFERENCE",
    }
}
