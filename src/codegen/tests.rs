//! What can be said of the generated files without running them. `tests/toolchains` runs them.

use std::collections::BTreeSet;

use serde_json::Value as Json;

use super::{Language, StatsByKind, generate};
use crate::derive::{Recipe, Technique};
use crate::formats::recipe_file;
use crate::model::{KindStats, PropertyStats, Type};

const RECIPE_FILES: [&str; 2] = [
    include_str!("../../tests/toolchains/recipes.toml"),
    include_str!("../../tests/toolchains/conditions.toml"),
];

fn generated(name: &str, recipes: &[Recipe], stats: &StatsByKind<'_>) -> String {
    let files = generate(Language::Python, recipes, stats);
    files.into_iter().find(|(own, _)| own == name).unwrap().1
}

/// Every term that the recipe is expected to save in some vector, as JSON.
fn expected_terms(vectors: &Json, recipe: &Recipe) -> BTreeSet<String> {
    let mut terms = BTreeSet::new();
    for save in vectors["saves"].as_array().unwrap() {
        if save["kind"] != recipe.kind {
            continue;
        }
        match &save["expected"][&recipe.name] {
            Json::Array(all) => terms.extend(all.iter().map(Json::to_string)),
            Json::Null => {}
            single => terms.extend([single.to_string()]),
        }
    }
    terms
}

#[test]
fn made_up_entities_reach_both_answers_of_each_flag_and_every_bucket() {
    for file in RECIPE_FILES {
        let recipes = recipe_file::parse(file).unwrap();
        let text = generated("vectors.json", &recipes, &StatsByKind::new());
        let vectors: Json = serde_json::from_str(&text).unwrap();

        for recipe in &recipes {
            let name = &recipe.name;
            let terms = expected_terms(&vectors, recipe);
            match &recipe.technique {
                Technique::Flag(_) => assert_eq!(terms.len(), 2, "{name}"),
                Technique::Buckets(buckets) => {
                    assert_eq!(terms.len(), buckets.buckets().len(), "{name}");
                }
                Technique::Bitmask(bitmask) => {
                    assert_eq!(terms.len(), (1 << bitmask.options.len()) - 1, "{name}");
                }
                Technique::Sequence(_) => assert!(terms.is_empty(), "{name}"),
                _ => assert!(terms.len() >= 4, "{name}: {terms:?}"),
            }

            let lookups = vectors["lookups"].as_array().unwrap().iter();
            let answered =
                lookups.filter(|case| case["name"] == *name && !case["expected"].is_null());
            assert!(answered.count() >= 2, "{name}");
        }
    }
}

#[test]
fn buckets_take_bounds_of_the_stored_type_or_else_of_their_edges() {
    let file = "recipe = [{ kind = 'K', name = 'b', type = 'buckets', source = 'n', edges = [1] }]";
    let recipes = recipe_file::parse(file).unwrap();
    let without_data = generated("recipes.py", &recipes, &StatsByKind::new());
    assert!(without_data.contains("bound_type=\"integer\""), "{without_data}");

    let mut doubles = PropertyStats::default();
    doubles.types.insert(Type::Double, 1);
    let mut stats = KindStats::default();
    stats.properties.insert("n".to_owned(), doubles);
    let with_data = generated("recipes.py", &recipes, &StatsByKind::from([("K", &stats)]));
    assert!(with_data.contains("bound_type=\"double\""), "{with_data}");
}
