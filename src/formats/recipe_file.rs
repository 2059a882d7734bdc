//! Recipes as a commented TOML file.

use serde::{Deserialize, Serialize};
use toml_edit::{ArrayOfTables, DocumentMut, Item, Table};

use super::{Place, Result};
use crate::derive::{Recipe, Technique};

const VERSION: i64 = 1;

const HEADER: &str = "\
# dslens recipes: properties that are derived whenever an entity is saved.
# Edit this file, then apply it with `dslens recipes --db FILE --apply THIS_FILE`.
# Types: flag, bitmask, buckets, calendar, ngrams, words, prefixes, suffixes,
# reversed, extension, tokens, sequence.
version = 1
";

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(default)]
    version: Option<i64>,
    #[serde(default)]
    recipe: Vec<Recipe>,
}

/// Buckets may come back without edges, for the caller to propose from the data.
pub fn parse(text: &str) -> Result<Vec<Recipe>> {
    let place = |span: Option<std::ops::Range<usize>>| {
        span.map_or(Place::File, |span| Place::in_text(text, span.start))
    };
    let document = toml_edit::Document::parse(text)
        .map_err(|error| place(error.span()).fault(error.message()))?;
    if let Some(newer) =
        document.get("version").and_then(Item::as_integer).filter(|version| *version > VERSION)
    {
        return Err(Place::File
            .fault(format!("this is version {newer} of the recipe format; upgrade dslens")));
    }
    let file: File = toml_edit::de::from_str(text)
        .map_err(|error| place(error.span()).fault(error.message()))?;
    let spans = document
        .get("recipe")
        .and_then(Item::as_array_of_tables)
        .into_iter()
        .flatten()
        .map(Table::span);
    for (recipe, span) in file.recipe.iter().zip(spans.chain(std::iter::repeat(None))) {
        if !matches!(&recipe.technique, Technique::Buckets(buckets) if buckets.wants_edges()) {
            recipe
                .validate()
                .map_err(|cause| place(span).fault(format!("recipe {}: {cause}", recipe.name)))?;
        }
    }
    Ok(file.recipe.iter().map(|recipe| recipe.as_of(None)).collect())
}

/// A recipe that `earlier` has too is written as it was there, comments and all.
pub fn write(recipes: &[Recipe], earlier: &str) -> String {
    let known = parse(earlier).ok().filter(|_| !earlier.trim().is_empty());
    let mut document: DocumentMut =
        if known.is_some() { earlier } else { HEADER }.parse().unwrap_or_default();
    let old_tables = document
        .remove("recipe")
        .and_then(|item| item.into_array_of_tables().ok())
        .unwrap_or_default();
    // Without the tables before it, a closing comment would join the header.
    let mut closing = String::new();
    if !old_tables.is_empty() {
        closing += document.trailing().as_str().unwrap_or_default();
        document.set_trailing("");
    }
    let mut text = document.to_string().trim_end().to_owned() + "\n";
    for recipe in recipes.iter().map(|recipe| recipe.as_of(None)) {
        let kept = known
            .iter()
            .flatten()
            .position(|old| *old == recipe)
            .and_then(|at| old_tables.get(at))
            .cloned();
        let mut single = DocumentMut::new();
        single.insert(
            "recipe",
            Item::ArrayOfTables(ArrayOfTables::from_iter([kept.unwrap_or_else(|| table(&recipe))])),
        );
        text += &single.to_string();
    }
    text + &closing
}

fn table(recipe: &Recipe) -> Table {
    let mut table =
        toml_edit::ser::to_document(recipe).map(DocumentMut::into_table).unwrap_or_default();
    if let Some(parts) = table.remove("parts").and_then(|parts| parts.into_array_of_tables().ok()) {
        table.insert("parts", Item::ArrayOfTables(parts));
    }
    table.set_implicit(false);
    table.decor_mut().set_prefix(format!(
        "\n# {}\n",
        crate::model::text::printable(&recipe.technique.describe())
    ));
    table
}
