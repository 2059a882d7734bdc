//! The store against a map of entities, through random changes.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;

use super::fixture::{Fixture, index, key, recipe};
use super::random::{self, Dice, KIND, NOW, PROPERTIES, TECHNIQUES};
use super::seeds;
use crate::derive::SequenceState;
use crate::model::{
    Column, Direction, Entity, Footprint, Index, Key, Progress, Value, WriteLimits, encoding,
};
use crate::model::{Id, Properties};
use crate::store::{Descending, Precondition, RowCursor, StoreError};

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
            assert_eq!(writer.read(key)?.map(|(entity, _)| entity), model.remove(key));
            writer.delete(key, &[Precondition::Present])?;
        }
        for (key, entity) in puts {
            assert_eq!(writer.put(&entity)?, model.insert(key, entity).is_some());
        }
        Ok(())
    });
    outcome.unwrap();
}

/// A commit small enough to be spliced in, which may change one entity several times.
fn mutate(rng: &mut Rng, fixture: &mut Fixture, model: &mut Model) {
    let key = bulky_entity(rng).key;
    let outcome = fixture.write(|writer| {
        for _ in 0..rng.u8(1..4) {
            let needs = [if model.remove(&key).is_some() {
                Precondition::Present
            } else {
                Precondition::Absent
            }];
            if rng.one_in(3) {
                writer.delete(&key, &needs)?;
            } else {
                let entity = Entity { key: key.clone(), ..bulky_entity(rng) };
                writer.upsert(&entity, &needs)?;
                model.insert(key.clone(), entity);
            }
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
    let kind = snapshot.kind(&Default::default(), KIND).unwrap();
    assert_eq!(kind.stats.entities, model.len() as u64);
    assert_eq!(kind.stats.bytes, entities.iter().map(Entity::size).sum::<u64>());

    entities.iter_mut().for_each(|it| crate::derive::attach(it, snapshot.recipes()));
    for name in ["l", "m", "e.x"].into_iter().chain(DERIVED) {
        let open = || snapshot.property_cursor(kind, name);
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
    let differing =
        fixture
            .store
            .copy()
            .unwrap()
            .write(WriteLimits::TODAY, &Progress::default(), |it| it.rebuild());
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
                    fixture.write(|writer| writer.refresh(later)).unwrap();
                    change_entities(&mut rng, &mut fixture, &mut model, 20);
                    (0..60).for_each(|_| mutate(&mut rng, &mut fixture, &mut model));
                    assert_matches(&mut rng, &mut fixture, &model);
                }
            }
        }
    }
}

fn numbered(id: u8, rank: i64, number: Option<i64>) -> Entity {
    let mut properties = Properties::default();
    properties.set("rank", Value::Int(rank));
    number.into_iter().for_each(|number| properties.set("seq", Value::Int(number)));
    Entity { key: key(&format!("K, {id}")), properties }
}

#[test]
fn a_sequence_is_known_to_be_dense_exactly_when_it_is() {
    let (mut dense, mut broken) = (0, 0);
    for mut rng in seeds(40) {
        let mut fixture =
            Fixture::new(&[1, 2, 3].map(|id| numbered(id, id.into(), None)), Vec::new());
        let sequence = recipe(KIND, "seq", "type = 'sequence', by = 'rank'");
        fixture.write(|writer| writer.define(Vec::new(), vec![sequence])).unwrap();
        for _ in 0..30 {
            let entity = numbered(
                rng.u8(2..6),
                rng.i64(1..7),
                Some(rng.i64(1..6)).filter(|_| rng.one_in(3)),
            );
            match rng.one_in(3) {
                true => fixture.write(|writer| writer.delete(&entity.key, &[])).unwrap(),
                false => fixture.write(|writer| writer.upsert(&entity, &[]).map(drop)).unwrap(),
            }
            let number =
                |it: &Entity, name: &str| it.properties.get(name).unwrap().value.as_int().unwrap();
            let mut all = fixture.entities();
            all.sort_by_key(|it| number(it, "seq"));
            let orders = [
                ("__key__", all.is_sorted_by_key(|it| it.key.clone())),
                ("rank", all.is_sorted_by_key(|it| (number(it, "rank"), it.key.clone()))),
            ];
            let agrees_with = orders.iter().filter(|it| it.1).map(|it| it.0.to_owned()).collect();
            let state =
                fixture.snapshot.kind(&Default::default(), KIND).unwrap().sequence("seq").unwrap();
            if all.iter().zip(1..).all(|(it, wanted)| number(it, "seq") == wanted) {
                assert_eq!(*state, SequenceState::Dense { agrees_with }, "{all:?}");
                dense += 1;
            } else {
                assert!(matches!(state, SequenceState::Broken(_)), "{all:?}");
                broken += 1;
            }
        }
    }
    assert!(dense > 100 && broken > 100, "{dense} and {broken}");
}

#[test]
fn a_stamp_moves_only_when_its_entity_changes() {
    let mut fixture = Fixture::new(&[], Vec::new());
    let mut save =
        |rank, needs: &[_]| fixture.write(|writer| writer.upsert(&numbered(1, rank, None), needs));
    let first = save(1, &[Precondition::Absent]).unwrap();
    assert_eq!(save(1, &[]).unwrap(), first);
    let second =
        save(2, &[Precondition::Version(first.version), Precondition::Updated(first.updated)])
            .unwrap();
    assert!(second.version > first.version && second.updated > first.updated);
    assert_eq!(second.created, first.created);
    for stale in [
        Precondition::Absent,
        Precondition::Version(first.version),
        Precondition::Updated(first.updated),
    ] {
        assert!(
            matches!(save(3, &[stale]), Err(StoreError::Unmet { found, .. }) if found == Some(second))
        );
    }
    assert_eq!(
        fixture.snapshot.stamped(&key("K, 1")).unwrap(),
        Some((numbered(1, 2, None), second))
    );
}

#[test]
fn an_allocated_id_is_never_one_that_is_used_or_reserved() {
    let allocate = |fixture: &mut Fixture| {
        let mut child = key("P, 1, K, 1");
        fixture.write(|writer| writer.allocate_id(&mut child)).unwrap();
        child
    };
    let mut fresh = Fixture::new(&[], Vec::new());
    let [used, reserved, free] = [(); 3].map(|()| allocate(&mut fresh));
    let Id::Int(id) = reserved.path[1].id else { unreachable!() };

    let mut fixture =
        Fixture::new(&[Entity { key: used, properties: Properties::default() }], Vec::new());
    assert_eq!(allocate(&mut fixture), reserved);
    let mut fixture = Fixture::new(&[], Vec::new());
    fixture
        .write(|writer| {
            writer.reserve_id(id);
            Ok(())
        })
        .unwrap();
    assert_eq!(allocate(&mut fixture), free);
}
