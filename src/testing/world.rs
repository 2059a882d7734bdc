//! A small random workspace.

use std::collections::BTreeMap;

use fastrand::Rng;

use super::fixture::{Fixture, index};
use super::random::{self, Dice, KIND, PROPERTIES};
use crate::model::{Entity, Key, Partition};

/// A few dozen entities, some of another kind or in another namespace, under a few indexes.
pub fn fixture(rng: &mut Rng) -> Fixture {
    let untidy: Vec<_> = ["n", "s", "t", "e"].into_iter().filter(|_| rng.one_in(3)).collect();
    let mut entities = BTreeMap::new();
    for mut entity in rng.several(15, 40, |rng| random::entity(rng, &untidy)) {
        if rng.one_in(15) {
            entity.key = Key { partition: Partition::of_namespace("other"), ..entity.key };
        }
        entities.insert(entity.key.clone(), entity);
    }
    let indexes = rng.several(0, 5, |rng| index(KIND, &random::columns(rng, PROPERTIES)));
    Fixture::new(&entities.into_values().collect::<Vec<_>>(), indexes)
}

/// What a query in the default namespace can see, derived properties included.
pub fn visible(fixture: &Fixture) -> Vec<Entity> {
    let mut entities = fixture.entities();
    entities.retain(|entity| entity.key.partition.is_default());
    entities.iter_mut().for_each(|it| crate::derive::attach(it, fixture.snapshot.recipes()));
    entities
}
