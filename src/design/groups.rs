//! A sample's entities, grouped by their values of some properties.
//!
//! A clause or a recipe that reads only those properties treats a whole group alike. So a test of
//! `category` is made once for each category, and not once for each of 100,000 entities.

use std::sync::Arc;

use fixedbitset::FixedBitSet;
use foldhash::HashMap;

use super::clause::EntitySet;
use crate::model::{Entity, KEY, encoding};

pub struct ValueGroups<'a> {
    entities: &'a [Entity],
    /// The positions of each group's entities. No group is empty.
    groups: Vec<Vec<usize>>,
}

impl<'a> ValueGroups<'a> {
    pub fn new(entities: &'a [Entity], properties: &[&str]) -> Self {
        let mut numbers: HashMap<Vec<u8>, usize> = HashMap::default();
        let mut groups: Vec<Vec<usize>> = Vec::new();
        let mut values = Vec::new();
        for (position, entity) in entities.iter().enumerate() {
            write_values(entity, properties, &mut values);
            if let Some(number) = numbers.get(&values) {
                groups[*number].push(position);
            } else {
                numbers.insert(values.clone(), groups.len());
                groups.push(vec![position]);
            }
        }
        Self { entities, groups }
    }

    /// One entity of each group, with the positions of all that it stands for.
    pub fn iter(&self) -> impl Iterator<Item = (&'a Entity, &[usize])> {
        self.groups.iter().map(|members| (&self.entities[members[0]], members.as_slice()))
    }

    pub fn empty_set(&self) -> FixedBitSet {
        FixedBitSet::with_capacity(self.entities.len())
    }

    /// The entities of the groups that pass a test.
    pub fn passing(&self, test: impl Fn(&Entity) -> bool) -> EntitySet {
        let mut set = self.empty_set();
        for (entity, members) in self.iter() {
            if test(entity) {
                set.extend(members.iter().copied());
            }
        }
        Arc::new(set)
    }
}

/// Overwrites `bytes` with all that a filter can tell of these properties of the entity.
fn write_values(entity: &Entity, properties: &[&str], bytes: &mut Vec<u8>) {
    bytes.clear();
    for (number, property) in properties.iter().enumerate() {
        if *property == KEY {
            encoding::put_path(bytes, &entity.key);
        }
        bytes.push(entity.properties.has(property).into());
        entity.properties.visit_path(property, &mut |value, is_indexed| {
            bytes.extend([number as u8, is_indexed.into(), value.type_of() as u8]);
            encoding::put_value(bytes, value);
        });
    }
}
