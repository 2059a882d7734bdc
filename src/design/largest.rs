//! Finding, in one pass over a kind, the entities that a design is most likely to take past a limit.
//!
//! The recipes and indexes are not known yet, so the entities are ranked by several measures, one
//! for each way in which an entity's index entries can grow.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use crate::model::{Entity, Value};

/// This many entities are kept for being the largest by each measure.
const LARGEST_BY_EACH_MEASURE: usize = 20;

/// The entities that lead by each measure that can take one past a limit.
pub struct LargestEntities {
    /// A composite index has a row for each combination of its columns' values, and a recipe may
    /// derive a value from each byte. So an entity with a fairly long list and a fairly long text
    /// can have more rows than the one with the longest of either. For each queried property, this
    /// measure is its size times the lengths of the other queried lists.
    by_property_times_lists: Vec<Leaders>,
    /// This is the same for an index on what is derived from several properties.
    by_product_of_properties: Leaders,
    by_size: Leaders,
    by_product_of_lists: Leaders,
    by_property: Vec<Leaders>,
}

impl LargestEntities {
    pub fn new(queried_properties: usize) -> Self {
        Self {
            by_property_times_lists: vec![Leaders::default(); queried_properties],
            by_product_of_properties: Leaders::default(),
            by_size: Leaders::default(),
            by_product_of_lists: Leaders::default(),
            by_property: vec![Leaders::default(); queried_properties],
        }
    }

    pub fn consider(&mut self, entity: &Entity, queried_properties: &BTreeSet<String>) {
        let mut all_combinations = 1u64;
        let mut queried_combinations = 1u64;
        for (name, field) in &entity.properties.0 {
            let Value::List(elements) = &field.value else { continue };
            // An empty list counts as one, so that it does not make the whole product zero.
            let length = elements.len().max(1) as u64;
            all_combinations = all_combinations.saturating_mul(length);
            if queried_properties.iter().any(|path| path.starts_with(&**name)) {
                queried_combinations = queried_combinations.saturating_mul(length);
            }
        }
        self.by_size.consider(entity.size(), entity);
        self.by_product_of_lists.consider(all_combinations, entity);

        let mut product_of_sizes = 1u64;
        for (position, path) in queried_properties.iter().enumerate() {
            let mut size = 0;
            let mut values = 0;
            entity.properties.visit_path(path, &mut |value, _| {
                size += value.size();
                values += 1;
            });
            self.by_property[position].consider(size, entity);

            let other_lists = queried_combinations / values.max(1);
            self.by_property_times_lists[position]
                .consider(size.saturating_mul(other_lists), entity);
            product_of_sizes = product_of_sizes.saturating_mul(size.max(1));
        }
        self.by_product_of_properties.consider(product_of_sizes, entity);
    }

    /// Each entity once, although it may lead by several measures.
    pub fn into_entities(self) -> Vec<Entity> {
        let mut all = self.by_property_times_lists;
        all.extend([self.by_product_of_properties, self.by_size, self.by_product_of_lists]);
        all.extend(self.by_property);

        let mut entities: Vec<Entity> = Vec::new();
        for (_, entity) in all.into_iter().flat_map(|leaders| leaders.0) {
            entities.retain(|earlier| earlier.key != entity.key);
            entities.push(entity);
        }
        entities
    }
}

/// The largest entities by one measure, each with its size, and the largest first.
#[derive(Clone, Default)]
struct Leaders(Vec<(u64, Entity)>);

impl Leaders {
    fn consider(&mut self, size: u64, entity: &Entity) {
        let last_place = self.0.get(LARGEST_BY_EACH_MEASURE - 1);
        if last_place.is_some_and(|(least, _)| size <= *least) {
            return;
        }
        self.0.push((size, entity.clone()));
        self.0.sort_by_key(|(size, _)| Reverse(*size));
        self.0.truncate(LARGEST_BY_EACH_MEASURE);
    }
}
