//! The store against a map of entities, through random changes.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;

use super::fixture::{Fixture, index, key, recipe};
use super::random::{self, Dice, KIND, NOW, PROPERTIES, TECHNIQUES};
use super::seeds;
use crate::model::{Column, Direction, Entity, Footprint, Index, Key, Progress, Value, encoding};
use crate::store::{Descending, RowCursor};

type Model = BTreeMap<Key, Entity>;
const DERIVED: [&str; 2] = ["first", "second"];

/// Long keys and values, so that a few hundred entities fill many blocks of every index.
fn bulky_entity(rng: &mut Rng) -> Entity {
    let mut entity = random::entity(rng, &["s", "e"]);
    entity.key = key(&format!("P, {}, K, '{}{}'", rng.u8(1..3), rng.u16(..200), "k".repeat(120)));
    if rng.one_in(30) {
        let mut long = crate::model::Field::from(Value::text("x".repeat(rng.usize(3000..9000))));
        long.exclude_from_indexes();
        entity.properties.set("long", long);
    }
    entity
}

fn change_entities(rng: &mut Rng, fixture: &mut Fixture, model: &mut Model, most_puts: usize) {
    let puts: Model = rng
        .several(most_puts / 2, most_puts, bulky_entity)
        .into_iter()
        .map(|it| (it.key.clone(), it))
        .collect();
    // A run of neighbours empties whole blocks; the others leave holes.
    let (start, run) = (rng.usize(..=model.len()), rng.pick(&[0, 1, 100]));
    let doomed = |(at, key): &(usize, &Key)| {
        ((start..start + run).contains(at) || rng.one_in(20)) && !puts.contains_key(key)
    };
    let deletes: Vec<_> =
        model.keys().enumerate().filter(doomed).map(|(_, key)| key.clone()).collect();
    let outcome = fixture.write(|writer| {
        for key in &deletes {
            assert_eq!(writer.delete(key)?, model.remove(key));
        }
        for (key, entity) in puts {
            assert_eq!(writer.put(&entity)?, model.insert(key, entity).is_some());
        }
        Ok(())
    });
    outcome.unwrap();
}

/// Keeps some definitions, and drops, adds or changes the others.
fn change_definitions(rng: &mut Rng, fixture: &mut Fixture) {
    let mut indexes = fixture.snapshot.indexes().to_vec();
    indexes.retain(|_| rng.bool());
    indexes.push(index(KIND, &random::columns(rng, PROPERTIES)));
    indexes.push(index(KIND, &format!("{} -n", rng.pick(&DERIVED))));
    let mut recipes = fixture.snapshot.recipes().to_vec();
    let name = rng.pick(&DERIVED);
    recipes.retain(|recipe| recipe.name != name);
    if !rng.one_in(4) {
        let (technique, conditions) = (rng.pick(&TECHNIQUES[..12]), [random::any_test(rng)]);
        recipes.push(
            recipe(KIND, name, &random::technique(rng, technique, &conditions)).as_of(Some(NOW)),
        );
    }
    fixture.write(|writer| writer.define(indexes, recipes)).unwrap();
}

fn rows(index: &Index, entities: &[Entity]) -> Vec<Vec<u8>> {
    let mut rows = BTreeSet::new();
    for entity in entities {
        for values in Index::rows(&index.factors(entity)) {
            let mut row = Vec::new();
            values
                .zip(index.directions())
                .for_each(|(value, way)| encoding::put_column(&mut row, value, way));
            encoding::put_path(&mut row, &entity.key);
            rows.insert(row);
        }
    }
    rows.into_iter().collect()
}

/// Walks every row with one cursor, and leaps through them with another.
fn assert_scans<C: RowCursor>(
    rng: &mut Rng,
    open: impl Fn() -> C,
    index: &Index,
    entities: &[Entity],
) {
    let rows = rows(index, entities);
    for longest_leap in [0, 60] {
        let (mut cursor, mut at) = (open(), 0);
        cursor.seek(&[]).unwrap();
        while let Some(row) = rows.get(at) {
            assert_eq!(cursor.row(), Some(&row[..]), "row {at} of {index}");
            let leap = rng.usize(..=longest_leap);
            let Some(ahead) = rows.get(at + leap).filter(|_| leap > 0 && rng.bool()) else {
                cursor.advance().unwrap();
                at += 1;
                continue;
            };
            let value =
                encoding::Decoder::new(ahead).raw_column(index.directions().next().unwrap());
            let part = rng.pick(&[&ahead[..], value.unwrap()]);
            let target = rng.pick(&[part.to_vec(), encoding::after(part)]).max(row.clone());
            cursor.seek(&target).unwrap();
            at = rows.partition_point(|row| *row < target);
        }
        assert_eq!(cursor.row(), None, "the end of {index}");
    }
}

fn assert_matches(rng: &mut Rng, fixture: &mut Fixture, model: &Model) {
    let mut entities: Vec<_> = model.values().cloned().collect();
    assert!(fixture.entities() == entities);
    let snapshot = fixture.snapshot.clone();
    for sought in rng.several(10, 10, bulky_entity) {
        assert_eq!(snapshot.entity(&sought.key).unwrap().as_ref(), model.get(&sought.key));
    }
    let kind = snapshot.kind("", KIND).unwrap();
    assert_eq!(kind.stats.entities, model.len() as u64);
    assert_eq!(kind.stats.bytes, entities.iter().map(Entity::size).sum::<u64>());

    entities.iter_mut().for_each(|it| crate::derive::attach(it, snapshot.recipes()));
    for name in ["l", "m", "e.x"].into_iter().chain(DERIVED) {
        let open = || snapshot.property_cursor(kind, name).unwrap();
        let built_in = |direction| Index::new(KIND, [Column::new(name, direction)]);
        assert_scans(rng, open, &built_in(Direction::Asc), &entities);
        assert_scans(rng, || Descending::new(open()), &built_in(Direction::Desc), &entities);
    }
    for index in snapshot.indexes().iter().filter(|index| !index.is_built_in()) {
        let open = || snapshot.composite_cursor(kind, index, &Progress::default()).unwrap();
        assert_scans(rng, open, index, &entities);
        let bytes = entities.iter().map(|it| Footprint::of(it, [index]).composite.bytes);
        assert_eq!(kind.index_load(index).unwrap_or_default().bytes, bytes.sum::<u64>(), "{index}");
    }
    let differing = fixture.write(|writer| {
        writer.discard();
        writer.rebuild()
    });
    assert_eq!(differing.unwrap(), [""; 0]);
}

#[test]
fn indexes_follow_every_change() {
    for mut rng in seeds(2) {
        let (mut fixture, mut model) = (Fixture::new(&[], Vec::new()), Model::new());
        for step in 0..9 {
            match step % 3 {
                0 => change_entities(&mut rng, &mut fixture, &mut model, 300),
                1 => change_definitions(&mut rng, &mut fixture),
                _ => {
                    let later = NOW + rng.i64(-2..3) * random::DAY;
                    let current = fixture.snapshot.clone();
                    fixture.write(|writer| writer.refresh(&current, later)).unwrap();
                    change_entities(&mut rng, &mut fixture, &mut model, 20);
                    assert_matches(&mut rng, &mut fixture, &model);
                }
            }
        }
    }
}
