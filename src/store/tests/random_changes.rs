//! The store against a map of entities, through random changes.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;

use crate::derive::SequenceState;
use crate::model::{
    Column, Direction, Entity, Field, Footprint, Id, Index, Key, Progress, Properties, Value,
    WriteLimits, encoding,
};
use crate::store::{Descending, IdPolicy, Precondition, RowCursor, StoreError};
use crate::testing::fixture::{Fixture, index, key, recipe};
use crate::testing::random::{self, Dice, KIND, NOW, PROPERTIES, TECHNIQUES};
use crate::testing::seeds;

/// What the store should hold.
type ExpectedEntities = BTreeMap<Key, Entity>;
const DERIVED: [&str; 2] = ["first", "second"];

/// Long keys and values, so that a few hundred entities fill many blocks of every index.
fn bulky_entity(rng: &mut Rng) -> Entity {
    let mut entity = random::entity(rng, &["s", "e"]);
    entity.key = key(&format!("P, {}, K, '{}{}'", rng.u8(1..3), rng.u16(..200), "k".repeat(120)));
    if rng.one_in(30) {
        let mut long = Field::from(Value::text("x".repeat(rng.usize(3000..9000))));
        long.exclude_from_indexes();
        entity.properties.set("long", long);
    }
    entity
}

fn change_entities(
    rng: &mut Rng,
    fixture: &mut Fixture,
    model: &mut ExpectedEntities,
    most_puts: usize,
) {
    let mut puts = ExpectedEntities::new();
    for entity in rng.several(most_puts / 2, most_puts, bulky_entity) {
        puts.insert(entity.key.clone(), entity);
    }

    // Deleting a run of neighbours empties whole blocks, and deleting others leaves holes.
    let run_start = rng.usize(..=model.len());
    let run = run_start..run_start + rng.pick(&[0, 1, 100]);
    let mut deletes = Vec::new();
    for (at, key) in model.keys().enumerate() {
        if (run.contains(&at) || rng.one_in(20)) && !puts.contains_key(key) {
            deletes.push(key.clone());
        }
    }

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
fn mutate(rng: &mut Rng, fixture: &mut Fixture, model: &mut ExpectedEntities) {
    let key = bulky_entity(rng).key;
    let outcome = fixture.write(|writer| {
        for _ in 0..rng.u8(1..4) {
            let needs = match model.remove(&key) {
                Some(_) => [Precondition::Present],
                None => [Precondition::Absent],
            };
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
        let technique = rng.pick(&TECHNIQUES[..12]);
        let conditions = [random::any_test(rng)];
        let fields = random::technique(rng, technique, &conditions);
        recipes.push(recipe(KIND, name, &fields).as_of(Some(NOW)));
    }
    fixture.write(|writer| writer.define(indexes, recipes)).unwrap();
}

/// The rows that an index should have, in order.
fn expected_rows(index: &Index, entities: &[Entity]) -> Vec<Vec<u8>> {
    let mut rows = BTreeSet::new();
    for entity in entities {
        for values in Index::rows(&index.factors(entity)) {
            let mut row = Vec::new();
            for (value, direction) in values.zip(index.directions()) {
                encoding::put_column(&mut row, value, direction);
            }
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
    let rows = expected_rows(index, entities);
    for longest_leap in [0, 60] {
        let mut cursor = open();
        let mut at = 0;
        cursor.seek(&[]).unwrap();
        while let Some(row) = rows.get(at) {
            assert_eq!(cursor.row(), Some(&row[..]), "row {at} of {index}");
            let leap = rng.usize(..=longest_leap);
            let leaps = at + leap < rows.len() && leap > 0 && rng.bool();
            if !leaps {
                cursor.advance().unwrap();
                at += 1;
                continue;
            }

            // The target is a later row or its first value, or what comes just after either.
            let ahead = &rows[at + leap];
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

fn assert_matches(rng: &mut Rng, fixture: &mut Fixture, model: &ExpectedEntities) {
    let mut entities: Vec<_> = model.values().cloned().collect();
    assert!(fixture.entities() == entities);
    let snapshot = fixture.snapshot.clone();
    for sought in rng.several(10, 10, bulky_entity) {
        assert_eq!(snapshot.entity(&sought.key).unwrap().as_ref(), model.get(&sought.key));
    }
    let kind = snapshot.kind(&Default::default(), KIND).unwrap();
    assert_eq!(kind.stats.entities, model.len() as u64);
    assert_eq!(kind.stats.bytes, entities.iter().map(Entity::size).sum::<u64>());

    for entity in &mut entities {
        crate::derive::attach(entity, snapshot.recipes());
    }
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
    let copy = fixture.store.copy().unwrap();
    let differing = copy.write(WriteLimits::TODAY, &Progress::default(), |writer| writer.rebuild());
    assert_eq!(differing.unwrap(), [""; 0]);
}

#[test]
fn indexes_follow_every_change() {
    for mut rng in seeds(2) {
        let mut fixture = Fixture::new(&[], Vec::new());
        let mut model = ExpectedEntities::new();
        for step in 0..9 {
            match step % 3 {
                0 => change_entities(&mut rng, &mut fixture, &mut model, 300),
                1 => change_definitions(&mut rng, &mut fixture),
                _ => {
                    let later = NOW + rng.i64(-2..3) * random::DAY;
                    fixture.write(|writer| writer.refresh(later)).unwrap();
                    change_entities(&mut rng, &mut fixture, &mut model, 20);
                    for _ in 0..60 {
                        mutate(&mut rng, &mut fixture, &mut model);
                    }
                    assert_matches(&mut rng, &mut fixture, &model);
                }
            }
        }
    }
}

fn numbered(id: u8, rank: i64, number: Option<i64>) -> Entity {
    let mut properties = Properties::default();
    properties.set("rank", Value::Int(rank));
    if let Some(number) = number {
        properties.set("seq", Value::Int(number));
    }
    Entity { key: key(&format!("K, {id}")), properties }
}

fn integer_in(entity: &Entity, property: &str) -> i64 {
    entity.properties.get(property).unwrap().value.as_int().unwrap()
}

/// The names of the orders that the entities are in.
fn orders_of(entities: &[Entity]) -> Vec<String> {
    let mut orders = Vec::new();
    if entities.is_sorted_by_key(|entity| &entity.key) {
        orders.push("__key__".to_owned());
    }
    if entities.is_sorted_by_key(|entity| (integer_in(entity, "rank"), &entity.key)) {
        orders.push("rank".to_owned());
    }
    orders
}

#[test]
fn a_sequence_is_known_to_be_dense_exactly_when_it_is() {
    let mut dense = 0;
    let mut broken = 0;
    for mut rng in seeds(40) {
        let mut fixture =
            Fixture::new(&[1, 2, 3].map(|id| numbered(id, id.into(), None)), Vec::new());
        let sequence = recipe(KIND, "seq", "type = 'sequence', by = 'rank'");
        fixture.write(|writer| writer.define(Vec::new(), vec![sequence])).unwrap();
        for _ in 0..30 {
            let id = rng.u8(2..6);
            let rank = rng.i64(1..7);
            let number = rng.i64(1..6);
            let entity = numbered(id, rank, if rng.one_in(3) { Some(number) } else { None });
            if rng.one_in(3) {
                fixture.write(|writer| writer.delete(&entity.key, &[])).unwrap();
            } else {
                fixture.write(|writer| writer.upsert(&entity, &[])).unwrap();
            }

            let mut all = fixture.entities();
            all.sort_by_key(|entity| integer_in(entity, "seq"));
            let kind = fixture.snapshot.kind(&Default::default(), KIND).unwrap();
            let state = kind.sequence("seq").unwrap();
            if all.iter().zip(1..).all(|(entity, wanted)| integer_in(entity, "seq") == wanted) {
                let agrees_with = orders_of(&all);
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
        fixture.write(|writer| writer.allocate_id(&mut child, IdPolicy::Scattered)).unwrap();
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
            writer.reserve_id(id, IdPolicy::Scattered);
            Ok(())
        })
        .unwrap();
    assert_eq!(allocate(&mut fixture), free);
}
