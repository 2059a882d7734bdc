//! A small random workspace.

use std::collections::BTreeMap;

use fastrand::Rng;

use super::fixture::{Fixture, index};
use super::random::{self, Dice, KIND, PROPERTIES};
use crate::derive;
use crate::model::{Entity, Partition};

/// A few dozen entities, some of another kind or in another namespace, under a few indexes.
pub fn fixture(rng: &mut Rng) -> Fixture {
    // Each of these may hold lists and unindexed values in one world out of three.
    let mut untidy = Vec::new();
    for name in ["n", "s", "t", "e"] {
        if rng.one_in(3) {
            untidy.push(name);
        }
    }

    // Keys are few, so a later entity often replaces an earlier one.
    let mut by_key = BTreeMap::new();
    for mut entity in rng.several(15, 40, |rng| random::entity(rng, &untidy)) {
        if rng.one_in(15) {
            entity.key.partition = Partition::of_namespace("other");
        }
        by_key.insert(entity.key.clone(), entity);
    }
    let entities: Vec<Entity> = by_key.into_values().collect();

    let indexes = rng.several(0, 5, |rng| index(KIND, &random::columns(rng, PROPERTIES)));
    Fixture::new(&entities, indexes)
}

/// The entities that a query in the default namespace can see, with their derived properties.
pub fn visible(fixture: &Fixture) -> Vec<Entity> {
    let mut entities = fixture.entities();
    entities.retain(|entity| entity.key.partition.is_default());
    for entity in &mut entities {
        derive::attach(entity, fixture.snapshot.recipes());
    }
    entities
}
