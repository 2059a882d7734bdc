//! Made-up entities for one kind's recipes. Each holds only the properties that the recipes read.

use super::values::{self, ValuesByPath};
use crate::derive::{Flag, Recipe, Technique};
use crate::model::{Embedded, Entity, Id, KEY, Key, Properties, Value};

/// How many entities have their values excluded from indexes.
const UNINDEXED_ENTITIES: usize = 3;
/// How many combinations of values are tried on a flag, and how many are kept for each answer.
const COMBINATIONS_TRIED: usize = 2000;
const KEPT_FOR_EACH_ANSWER: usize = 4;

pub fn made_up(kind: &str, recipes: &[&Recipe], clocks: &[i64]) -> Vec<Entity> {
    let mut telling = values::telling(recipes.iter().map(|recipe| &recipe.technique), clocks);
    let parents = parents(&mut telling);

    let ordinary = side_by_side(&telling);
    let mut all = ordinary.clone();
    all.extend(ordinary.into_iter().take(UNINDEXED_ENTITIES).map(unindexed));
    all.push(Properties::default());
    for value in values::awkward() {
        // These names keep their dots, as ndb's legacy structured properties do.
        let fields = telling.keys().map(|path| ((*path).into(), value.clone().into()));
        all.push(Properties(fields.collect()));
    }
    for recipe in recipes {
        for &now in clocks {
            for flag in flags_of(&recipe.as_of(Some(now)).technique) {
                all.extend(with_each_answer(kind, flag, now));
            }
        }
    }

    let mut entities = Vec::new();
    for (properties, id) in all.into_iter().zip(1..) {
        entities.push(Entity { key: key(kind, id, &parents), properties });
    }
    entities
}

/// Takes out the keys that flags compare an entity's own key with.
fn parents(telling: &mut ValuesByPath<'_>) -> Vec<Key> {
    // Generated code puts a key that names no namespace in the entity's own. dslens agrees with that
    // only in the default namespace, so with such a key the entities stay there.
    let is_bare =
        |value: &Value| matches!(value, Value::Key(key) if key.partition.namespace.is_empty());
    let has_bare_key = telling.values().flatten().any(is_bare);

    let mut parents = Vec::new();
    for value in telling.remove(KEY).unwrap_or_default() {
        match value {
            Value::Key(key) if !has_bare_key || key.partition.namespace.is_empty() => {
                parents.push(key);
            }
            _ => {}
        }
    }
    parents
}

/// Entities go under each of the parents in turn, and then under none.
fn key(kind: &str, id: usize, parents: &[Key]) -> Key {
    let own = Key::root(kind, Id::Int(id as i64));
    // The one position past the end stands for no parent.
    match parents.get(id % (parents.len() + 1)) {
        Some(parent) => {
            let path = [parent.path.as_slice(), &own.path].concat();
            Key { partition: parent.partition.clone(), path }
        }
        None => own,
    }
}

/// A property's values, and then two lists: of them all, and of the two ends. The ends lie on both
/// sides of any range, with neither in it.
fn with_lists(values: &[Value]) -> Vec<Value> {
    let mut all = values.to_vec();
    if let [first, .., last] = values {
        all.push(Value::list(values.iter().cloned()));
        all.push(Value::list([first.clone(), last.clone()]));
    }
    all
}

/// Entities that have every property, until each property has had each of its values.
fn side_by_side(telling: &ValuesByPath<'_>) -> Vec<Properties> {
    let columns: Vec<_> =
        telling.iter().map(|(path, values)| (*path, with_lists(values))).collect();
    let longest = columns.iter().map(|(_, values)| values.len()).max().unwrap_or(0);

    let mut rows = vec![Properties::default(); longest];
    for (path, values) in &columns {
        for (row, value) in rows.iter_mut().zip(values.iter().cycle()) {
            set_nested(row, path, value.clone());
        }
    }
    rows
}

/// A list stays indexed, because the client libraries keep that flag for a whole property.
fn unindexed(mut properties: Properties) -> Properties {
    for (_, field) in &mut properties.0 {
        field.indexed = matches!(field.value, Value::List(_));
    }
    properties
}

fn flags_of(technique: &Technique) -> Vec<&Flag> {
    match technique {
        Technique::Flag(flag) => vec![flag],
        Technique::Tokens(tokens) => {
            tokens.parts.iter().flat_map(|part| flags_of(&part.technique)).collect()
        }
        _ => Vec::new(),
    }
}

/// Some entities that meet the flag's condition and some that do not. A condition on several
/// properties is seldom met by chance, so combinations of their values are searched.
fn with_each_answer(kind: &str, flag: &Flag, now: i64) -> Vec<Properties> {
    let technique = Technique::Flag(flag.clone());
    let mut telling = values::telling([&technique], &[now]);
    telling.remove(KEY);
    let columns: Vec<_> =
        telling.iter().map(|(path, values)| (*path, with_lists(values))).collect();

    let mut random = fastrand::Rng::with_seed(1);
    let mut meeting = Vec::new();
    let mut failing = Vec::new();
    for _ in 0..COMBINATIONS_TRIED {
        let mut entity = Entity { key: key(kind, 1, &[]), properties: Properties::default() };
        for (path, values) in &columns {
            // One draw past the end leaves the property out.
            let drawn = random.u32(..=values.len() as u32);
            if let Some(value) = values.get(drawn as usize) {
                set_nested(&mut entity.properties, path, value.clone());
            }
        }

        let kept = if flag.holds(&entity) { &mut meeting } else { &mut failing };
        if kept.len() < KEPT_FOR_EACH_ANSWER && !kept.contains(&entity.properties) {
            kept.push(entity.properties);
        }
    }
    [meeting, failing].concat()
}

/// Sets a dotted path, inside embedded entities that keep what they held.
fn set_nested(properties: &mut Properties, path: &str, value: Value) {
    let Some((outer, rest)) = path.split_once('.') else { return properties.set(path, value) };
    let existing = properties.0.iter().find(|(name, _)| **name == *outer);
    let mut inner = match existing.map(|(_, field)| &field.value) {
        Some(Value::Entity(inner)) => inner.clone(),
        _ => Box::new(Embedded::default()),
    };
    set_nested(&mut inner.properties, rest, value);
    properties.set(outer, Value::Entity(inner));
}
