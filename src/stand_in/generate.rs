//! Deals out the values, and makes the entities.
//!
//! The stated shares are met by counting and not by chance. The first table's cells are dealt to
//! all the entities in proportion to their weights. The next table's are dealt in the same way
//! within each group of entities that are alike so far. So if 30% have `a` and 5% have `b`, then
//! 1.5% have both, to the nearest entity. Shuffling then scatters them through the keys.

use fastrand::Rng;

use super::assumptions::{Assumptions, PropertySketch};
use super::pool::{MEAN_LIST_LENGTH, Pool, PoolMaker, position_at};
use super::shares::ShareTable;
use crate::error::Result;
use crate::model::{Entity, Field, Id, Key, Name, Partition, PathElement, Properties, Value};

const SEED: u64 = 2009;
/// A parent has about this many children.
const CHILDREN_OF_A_PARENT: u64 = 100;

/// What gives one property its values, besides the tables of shares.
struct PropertyDealer<'a> {
    sketch: &'a PropertySketch,
    /// The name in the form that entities share.
    name: Name,
    /// The values that are left to chance. It is empty if a table decides the whole property.
    by_chance: Pool,
    /// Each property has its own generator, so that a new property changes no other.
    rng: Rng,
}

impl Assumptions {
    /// Fails if the stated shares cannot be met.
    pub fn check(&self) -> Result<()> {
        self.share_tables(&self.pools(&Partition::default())).map(drop)
    }

    /// Hands each entity to `save`.
    pub fn generate(
        &self,
        partition: &Partition,
        mut save: impl FnMut(&Entity) -> Result<()>,
    ) -> Result<()> {
        let pools = self.pools(partition);
        let tables = self.share_tables(&pools)?;
        let parents = self.parent_pool(partition);
        let mut dealers = Vec::new();
        for (property, (sketch, pool)) in self.properties.iter().zip(pools).enumerate() {
            dealers.push(PropertyDealer {
                sketch,
                name: sketch.name.as_str().into(),
                by_chance: left_to_chance(pool, property, &tables),
                rng: Rng::with_seed(crc32c::crc32c(sketch.name.as_bytes()).into()),
            });
        }

        let mut rng = Rng::with_seed(SEED);
        let kind: Name = self.mark.kind.as_str().into();
        for (cells, id) in deal_cells(&tables, self.mark.generated, &mut rng).iter().zip(1..) {
            let mut key = match parents.draw(&mut rng) {
                Some(Value::Key(parent)) => Key { partition: partition.clone(), ..parent.clone() },
                _ => Key { partition: partition.clone(), path: Vec::new() },
            };
            key.path.push(PathElement { kind: kind.clone(), id: Id::Int(id) });
            save(&Entity { key, properties: properties_of(cells, &tables, &mut dealers) })?;
        }
        Ok(())
    }

    fn pools(&self, partition: &Partition) -> Vec<Pool> {
        let mut pools = Vec::new();
        for sketch in &self.properties {
            let stated_values = self.stated_values(&sketch.name);
            pools.push(PoolMaker { sketch, partition, today: self.today, stated_values }.make());
        }
        pools
    }

    fn parent_pool(&self, partition: &Partition) -> Pool {
        let Some(sketch) = &self.parents else { return Pool::default() };
        let parents = self.mark.generated.div_ceil(CHILDREN_OF_A_PARENT) as usize;
        PoolMaker { sketch, partition, today: self.today, stated_values: Some(parents) }.make()
    }
}

/// The part of a property's pool that no table decides.
fn left_to_chance(pool: Pool, property: usize, tables: &[ShareTable]) -> Pool {
    let all_variables = tables.iter().flat_map(|table| &table.variables);
    let own: Vec<_> = all_variables.filter(|variable| variable.property == property).collect();
    if own.iter().any(|variable| !variable.is_one_element) {
        return Pool::default();
    }

    let mut rest = Pool::default();
    for (value, weight) in pool.members() {
        let is_decided = own.iter().any(|variable| variable.classes[0].first() == value.as_ref());
        if !is_decided {
            rest.add(value.clone(), weight);
        }
    }
    rest
}

/// For each entity, its cell in each table.
fn deal_cells(tables: &[ShareTable], entities: u64, rng: &mut Rng) -> Vec<Vec<usize>> {
    let mut dealt = vec![Vec::new(); entities as usize];
    for table in tables {
        // Cells are dealt in rising order, so entities that are alike stay side by side.
        for alike in dealt.chunk_by_mut(|first, second| first == second) {
            // The random start keeps the rounding in small groups from always going one way.
            let start = rng.f64();
            let size = alike.len() as f64;
            for (position, cells) in alike.iter_mut().enumerate() {
                cells.push(position_at(&table.running_totals, (start + position as f64) / size));
            }
        }
    }
    rng.shuffle(&mut dealt);
    dealt
}

fn properties_of(
    cells: &[usize],
    tables: &[ShareTable],
    dealers: &mut [PropertyDealer<'_>],
) -> Properties {
    let mut decided = vec![Vec::new(); dealers.len()];
    for (table, cell) in tables.iter().zip(cells) {
        for (variable, class) in table.classes_in(*cell) {
            let rng = &mut dealers[variable.property].rng;
            decided[variable.property].extend(class.draw(rng).cloned());
        }
    }

    let mut properties = Properties::default();
    for (dealer, values) in dealers.iter_mut().zip(decided) {
        if let Some(field) = dealer.complete(values) {
            properties.0.push((dealer.name.clone(), field));
        }
    }
    properties
}

impl PropertyDealer<'_> {
    /// Adds the values that are left to chance. `None` means that the entity lacks the property.
    fn complete(&mut self, mut values: Vec<Value>) -> Option<Field> {
        let draws = if self.sketch.is_list { self.rng.usize(1..2 * MEAN_LIST_LENGTH) } else { 1 };
        for _ in 0..draws {
            if let Some(value) = self.by_chance.draw(&mut self.rng)
                && !values.contains(value)
            {
                values.push(value.clone());
            }
        }

        let mut field = if self.sketch.is_list && !values.is_empty() {
            Field::from(Value::list(values))
        } else {
            Field::from(values.pop()?)
        };
        if self.sketch.is_unindexed {
            field.exclude_from_indexes();
        }
        Some(field)
    }
}
