//! The test vectors: entities with what dslens derives from them, and lookups with their terms.

use std::collections::BTreeMap;

use serde_json::{Value as Json, json};

use super::{by_kind, declare, lookups, needs_segmenter};
use crate::derive::{Recipe, Scalar, Technique};
use crate::formats::rest::{entity_to_json, value_to_json};
use crate::model::text::joined;
use crate::model::{Embedded, Entity, Field, Id, KEY, Key, Properties, Value, time};
use crate::query::{Interval, ValueSet, pattern};

pub const EXAMPLES_OF_A_KIND: usize = 20;
/// What `NOW()` means in the vectors, so that the same recipes always give the same files.
const CLOCKS: [&str; 2] = ["2018-02-01T00:00:00Z", "2021-01-03T15:30:00Z"];
/// Turns of the year and of the week, a leap day, and a midnight that São Paulo skipped.
const MOMENTS: [&str; 6] = [
    "2018-12-31T23:59:59.999999Z",
    "2021-01-03T15:00:00Z",
    "2020-02-29T12:00:00Z",
    "2018-11-04T03:30:00Z",
    "2017-01-01T00:00:00Z",
    "1969-12-31T23:59:59.5Z",
];
const TEXTS: [&str; 9] = [
    "",
    "a",
    "東京都の京都大学",
    "😀 café 👩‍👩‍👧.PNG",
    "ＡＢＣ ｶﾞｽ İstanbul ΟΔΟΣ Straße",
    "100%_a|b\\c \"d\"\n",
    "archive.tar.gz",
    "ends.",
    "\u{d7ff}\u{10ffff}",
];

pub fn write(recipes: &[Recipe], examples: &[Entity]) -> String {
    let clocks: Vec<_> = CLOCKS.into_iter().filter_map(time::parse).collect();
    let (mut saves, mut searches, mut segments) = (Vec::new(), Vec::new(), BTreeMap::new());
    for (kind, recipes) in by_kind(recipes) {
        let own = examples.iter().filter(|entity| entity.key.kind() == kind);
        let mut entities: Vec<_> = own.take(EXAMPLES_OF_A_KIND).cloned().collect();
        for entity in &mut entities {
            entity.properties.0.retain(|(name, _)| {
                let reads = |path: &&str| path.starts_with(&**name);
                recipes.iter().any(|recipe| recipe.technique.sources().iter().any(reads))
            });
            entity.properties.0.iter_mut().for_each(|(_, field)| index_all(field));
        }
        entities.extend(awkward_entities(kind, &recipes, entities.first(), &clocks));

        let clocked =
            recipes.iter().filter_map(|it| it.flag()).any(|it| it.when().moves_with_clock());
        for now in clocks.iter().take(if clocked { clocks.len() } else { 1 }) {
            let set: Vec<_> = recipes.iter().map(|recipe| recipe.as_of(Some(*now))).collect();
            saves.extend(entities.iter().map(|entity| save(entity, &set, *now)));
        }
        for recipe in recipes {
            let recipe = recipe.as_of(clocks.first().copied());
            searches.extend(lookups::cases(&recipe, &entities));
            if needs_segmenter(&recipe.technique) {
                let sources = recipe.technique.sources();
                let stored = sources.iter().flat_map(|path| lookups::values_of(&entities, path));
                let named = constants(&recipe.technique, &clocks).into_iter().map(|(_, it)| it);
                for value in stored.chain(named) {
                    let cut = |text| (pattern::fold(text).into_owned(), pattern::words(text));
                    segments.extend(value.as_text().map(cut));
                }
            }
        }
    }
    format!(
        "{{\"saves\": [\n{}\n], \"lookups\": [\n{}\n], \"segments\": {}}}\n",
        joined(saves, ",\n"),
        joined(searches, ",\n"),
        json!(segments)
    )
}

fn save(entity: &Entity, recipes: &[Recipe], now: i64) -> Json {
    let derived = recipes.iter().filter(|recipe| !recipe.is_sequence()).map(|recipe| {
        let terms = match &recipe.values(entity)[..] {
            [] if !recipe.technique.is_list() => Json::Null,
            [only] if !recipe.technique.is_list() => lookups::term(only),
            all => all.iter().map(lookups::term).collect(),
        };
        (recipe.name.clone(), terms)
    });
    json!({
        "kind": entity.key.kind(),
        "now": value_to_json(&Value::Timestamp(now)),
        "entity": entity_to_json(entity),
        "expected": derived.collect::<Json>(),
    })
}

/// The generated code sees plain values, which carry no flag.
fn index_all(field: &mut Field) {
    (field.indexed, field.meaning) = (true, 0);
    match &mut field.value {
        Value::List(elements) => elements.iter_mut().for_each(index_all),
        Value::Entity(inner) => inner.properties.0.iter_mut().for_each(|(_, it)| index_all(it)),
        _ => {}
    }
}

/// The values that a technique names, by property. Mistakes hide at these.
fn constants<'a>(technique: &'a Technique, clocks: &[i64]) -> Vec<(&'a str, Value)> {
    let bounds =
        |interval: &Interval| declare::sides(interval).map(|(_, it)| it).collect::<Vec<_>>();
    match technique {
        Technique::Bitmask(it) => {
            it.options.iter().map(Scalar::to_value).map(|value| (&*it.source, value)).collect()
        }
        Technique::Buckets(it) => {
            let edges = it.buckets().iter().flat_map(|(_, interval)| bounds(interval));
            edges.map(|edge| (it.source(), edge)).collect()
        }
        Technique::Tokens(it) => {
            it.parts.iter().flat_map(|part| constants(&part.technique, clocks)).collect()
        }
        Technique::Flag(flag) => {
            let mut found = Vec::new();
            for now in clocks {
                for (test, fixed) in flag.when().tests().zip(flag.when().at(*now).tests()) {
                    let mut values: Vec<_> =
                        fixed.op.operands().flat_map(|it| it.values()).cloned().collect();
                    let set = ValueSet::of_op(&fixed.op);
                    values.extend(set.iter().flat_map(ValueSet::intervals).flat_map(bounds));
                    let like = pattern::Pattern::of(&fixed.op);
                    values.extend(like.map(|it| Value::Text(joined(it.texts(), "x"))));
                    found.extend(values.into_iter().map(|value| (test.property.as_str(), value)));
                }
            }
            found
        }
        _ => Vec::new(),
    }
}

fn awkward_values() -> Vec<Value> {
    let mut values = vec![
        Value::Null,
        Value::Bool(true),
        Value::Blob(vec![0, 1, 255]),
        Value::Point(35.0, -135.5),
        Value::Key(Key::root("Other", Id::Name("a".to_owned()))),
        Value::Entity(Box::default()),
        Value::Text(('a'..='z').chain('α'..='ω').cycle().take(120).collect()),
        Value::list([]),
        Value::list([Value::Int(i64::MIN), Value::Int(i64::MAX)]),
        Value::list([Value::Int(1), Value::Bool(true), Value::text("1"), Value::Double(1.0)]),
        Value::list(TEXTS.map(Value::text)),
    ];
    values.extend([-1, 0].map(Value::Int));
    values.extend([-0.0, -2.5, f64::INFINITY, f64::NAN].map(Value::Double));
    values.extend(TEXTS.map(Value::text));
    values.extend(MOMENTS.into_iter().filter_map(time::parse).map(Value::Timestamp));
    values
}

fn awkward_entities(
    kind: &str,
    recipes: &[&Recipe],
    example: Option<&Entity>,
    clocks: &[i64],
) -> Vec<Entity> {
    let mut named = BTreeMap::<&str, Vec<Value>>::new();
    for recipe in recipes {
        recipe.technique.sources().into_iter().for_each(|path| _ = named.entry(path).or_default());
        for (path, value) in constants(&recipe.technique, clocks) {
            let before = match value {
                Value::Int(n) => n.checked_sub(1).map(Value::Int),
                Value::Timestamp(at) if time::RANGE.contains(&at.saturating_sub(1)) => {
                    Some(Value::Timestamp(at - 1))
                }
                _ => None,
            };
            named.entry(path).or_default().extend(before.into_iter().chain([value]));
        }
    }
    let parents = named.remove(KEY).unwrap_or_default();
    for values in named.values_mut() {
        values.retain(|it| !matches!(it, Value::Timestamp(at) if !time::RANGE.contains(at)));
        values.sort_by(Value::index_cmp);
        values.dedup_by(|a, b| a.index_eq(b));
        // Elements on both sides of a range, neither of which is in it.
        let ends = values.first().cloned().into_iter().chain(values.last().cloned());
        let ends = Value::list(ends.collect::<Vec<_>>());
        values.push(ends);
    }

    let mut all = vec![Properties::default()];
    for value in awkward_values() {
        all.push(Properties(
            named.keys().map(|path| ((*path).into(), value.clone().into())).collect(),
        ));
    }
    for row in 0..named.values().map(Vec::len).max().unwrap_or(0) {
        let mut properties = example.map(|it| it.properties.clone()).unwrap_or_default();
        for (path, values) in named.iter().filter(|(_, values)| values.len() > 1) {
            set_nested(&mut properties, path, values[row % values.len()].clone());
        }
        all.push(properties);
    }
    let entity = |(properties, id): (Properties, usize)| {
        let mut key = Key::root(kind, Id::Int(id as i64));
        if let Some(Value::Key(parent)) = parents.get(id % (parents.len() + 1)) {
            key = Key { path: [&parent.path[..], &key.path].concat(), ..parent.clone() };
        }
        Entity { key, properties }
    };
    all.into_iter().zip(1..).map(entity).collect()
}

fn set_nested(properties: &mut Properties, path: &str, value: Value) {
    let Some((outer, rest)) = path.split_once('.') else { return properties.set(path, value) };
    let mut inner = Embedded::default();
    inner.properties.set(rest, value);
    properties.set(outer, Value::Entity(Box::new(inner)));
}
