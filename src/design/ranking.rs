//! A sample in the order that a shape sorts by.

use std::rc::Rc;

use foldhash::HashMap;

use super::bits::Bits;
use crate::model::{Column, Entity, encoding};

pub struct Ranking {
    /// For each entity, its place in the order. One that lacks a sorted property has none.
    places: Vec<Option<usize>>,
    pub everyone: Bits,
    /// By the address of the set, which is kept here so that no other can take it.
    sorted: HashMap<*const Bits, (Rc<Bits>, Rc<Bits>)>,
}

impl Ranking {
    pub fn new(entities: &[Entity], order: &[Column]) -> Self {
        let position = |entity: &Entity| {
            let first = |Column { name, direction }: &Column| {
                entity
                    .indexed_values(name)
                    .iter()
                    .map(|value| encoding::encode(value, *direction))
                    .min()
            };
            Some(order.iter().map(first).collect::<Option<Vec<_>>>()?.concat())
        };
        let mut sorted: Vec<_> =
            entities.iter().enumerate().filter_map(|(at, it)| Some((position(it)?, at))).collect();
        sorted.sort_unstable();
        let mut places = vec![None; entities.len()];
        sorted.iter().enumerate().for_each(|(place, (_, at))| places[*at] = Some(place));
        Self {
            places,
            everyone: Bits::of(entities.len(), 0..sorted.len()),
            sorted: HashMap::default(),
        }
    }

    /// The entities that are in every set, by their places in the order.
    pub fn common_to<'a>(&mut self, sets: impl IntoIterator<Item = &'a Rc<Bits>>) -> Bits {
        let mut common = self.everyone.clone();
        for set in sets {
            let sort = || {
                Rc::new(Bits::of(self.places.len(), set.places().filter_map(|at| self.places[at])))
            };
            common.keep_those_in(
                &self.sorted.entry(Rc::as_ptr(set)).or_insert_with(|| (set.clone(), sort())).1,
            );
        }
        common
    }
}
