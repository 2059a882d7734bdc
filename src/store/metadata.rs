//! The kinds that describe the data. They are not stored: a small store is made of them when asked.
//! <https://cloud.google.com/datastore/docs/concepts/metadataqueries>

use std::collections::BTreeSet;

use super::{Kind, Result, Snapshot, Store, StoreError};
use crate::model::{
    Entity, Id, Key, METADATA_KINDS, Partition, PathElement, Progress, Properties, Type, Value,
    WriteLimits,
};

const NAMESPACE: &str = METADATA_KINDS[0];
const KIND: &str = METADATA_KINDS[1];
const PROPERTY: &str = METADATA_KINDS[2];

impl Snapshot {
    /// One that has the entities of this metadata kind, and no others.
    pub fn metadata(&self, partition: &Partition, kind: &str) -> Result<Self> {
        let entity = |path, properties| Entity {
            key: Key { partition: partition.clone(), path },
            properties,
        };
        let element = |kind: &str, name: &str| PathElement {
            kind: kind.into(),
            id: if name.is_empty() { Id::Int(1) } else { Id::Name(name.to_owned()) },
        };
        let bare = |name: &str| entity(vec![element(kind, name)], Properties::default());
        let mut entities = Vec::new();
        match kind {
            NAMESPACE => {
                let beside = self.kinds().filter(|it| it.partition.database == partition.database);
                let names: BTreeSet<_> = beside.map(|it| &*it.partition.namespace).collect();
                entities.extend(names.into_iter().map(bare));
            }
            KIND => entities.extend(self.kinds_in(partition).map(|it| bare(&it.name))),
            _ => {
                for Kind { name, stats, .. } in self.kinds_in(partition) {
                    for (path, stats) in
                        stats.properties.iter().filter(|(_, stats)| stats.indexed > 0)
                    {
                        let types: BTreeSet<_> =
                            stats.types.keys().map(|it| representation(*it)).collect();
                        let mut properties = Properties::default();
                        properties.set(
                            "property_representation",
                            Value::list(types.into_iter().map(Value::text)),
                        );
                        entities.push(entity(
                            vec![element(KIND, name), element(PROPERTY, path)],
                            properties,
                        ));
                    }
                }
            }
        }
        let store = Store::in_memory();
        store.write::<_, StoreError>(WriteLimits::TODAY, &Progress::default(), |writer| {
            entities.iter().try_for_each(|entity| writer.save(entity, None).map(drop))
        })?;
        store.snapshot()
    }
}

fn representation(of: Type) -> &'static str {
    match of {
        Type::Null | Type::Entity | Type::List => "NULL",
        Type::Integer | Type::Timestamp => "INT64",
        Type::Boolean => "BOOLEAN",
        Type::Blob | Type::String => "STRING",
        Type::Double => "DOUBLE",
        Type::Point => "POINT",
        Type::Key => "REFERENCE",
    }
}
