//! Recipes as a TOML file. Writing one again keeps the comments on the recipes that are unchanged.

use serde::{Deserialize, Serialize};
use toml_edit::{ArrayOfTables, DocumentMut, Item, Table};

use super::{Place, Result, toml};
use crate::derive::{Recipe, Technique};
use crate::model::text::printable;

const VERSION: i64 = 1;

const HEADER: &str = "\
# dslens recipes: properties that are derived whenever an entity is saved.
# Edit this file, then apply it with `dslens recipes --db FILE --apply THIS_FILE`.
# Types: flag, bitmask, buckets, calendar, ngrams, words, prefixes, suffixes,
# reversed, extension, tokens, sequence, value.
version = 1
";

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct RecipeFile {
    #[serde(default)]
    version: Option<i64>,
    #[serde(default)]
    recipe: Vec<Recipe>,
}

#[derive(Deserialize)]
struct RecipeFileVersion {
    version: Option<i64>,
}

/// Reads and validates recipes. Buckets may lack edges, for the caller to propose from the data.
pub fn parse(text: &str) -> Result<Vec<Recipe>> {
    // The version comes first, since a newer file may have fields that this release refuses.
    let RecipeFileVersion { version } = toml::parse(text)?;
    if let Some(version) = version
        && version > VERSION
    {
        let cause = format!("this is version {version} of the recipe format; upgrade dslens");
        return Err(Place::File.fault(cause));
    }

    let file: RecipeFile = toml::parse(text)?;
    let document = toml_edit::Document::parse(text).map_err(|error| Place::File.fault(error))?;
    let tables = document.get("recipe").and_then(Item::as_array_of_tables);
    for (position, recipe) in file.recipe.iter().enumerate() {
        if matches!(&recipe.technique, Technique::Buckets(buckets) if buckets.wants_edges()) {
            continue;
        }
        if let Err(cause) = recipe.validate() {
            let span = tables.and_then(|tables| tables.get(position)?.span());
            return Err(
                toml::place_of(text, span).fault(format!("recipe {}: {cause}", recipe.name))
            );
        }
    }
    // A flag's clock belongs to the workspace, so any that the file gives is dropped.
    Ok(file.recipe.iter().map(|recipe| recipe.as_of(None)).collect())
}

/// Writes recipes. One that the `earlier` text has too is written as it was there, comments and all.
pub fn write(recipes: &[Recipe], earlier: &str) -> String {
    let (base, old_recipes) = match parse(earlier) {
        Ok(old_recipes) if !earlier.trim().is_empty() => (earlier, old_recipes),
        _ => (HEADER, Vec::new()),
    };
    let mut document: DocumentMut = base.parse().unwrap_or_default();
    let old_tables = take_tables(&mut document, "recipe").unwrap_or_default();

    // Without the tables before it, a closing comment would join the header.
    let mut closing_comment = String::new();
    if !old_tables.is_empty() {
        closing_comment += document.trailing().as_str().unwrap_or_default();
        document.set_trailing("");
    }

    let mut text = document.to_string().trim_end().to_owned() + "\n";
    for recipe in recipes {
        let recipe = recipe.as_of(None);
        let old_position = old_recipes.iter().position(|old| *old == recipe);
        let table = match old_position.and_then(|position| old_tables.get(position)) {
            Some(old_table) => old_table.clone(),
            None => new_table(&recipe),
        };
        text += &recipe_text(table);
    }
    text + &closing_comment
}

fn take_tables(table: &mut Table, name: &str) -> Option<ArrayOfTables> {
    table.remove(name)?.into_array_of_tables().ok()
}

/// A recipe's table, under a comment that describes it.
fn new_table(recipe: &Recipe) -> Table {
    let mut table = toml_edit::ser::to_document(recipe).unwrap_or_default().into_table();
    // The serialiser writes the parts inline, and they read better as tables of their own.
    if let Some(parts) = take_tables(&mut table, "parts") {
        table.insert("parts", Item::ArrayOfTables(parts));
    }
    table.set_implicit(false);
    let description = recipe.technique.describe();
    table.decor_mut().set_prefix(format!("\n# {}\n", printable(&description)));
    table
}

/// A table remembers its position in its old document, so each is printed in a document of its own.
fn recipe_text(table: Table) -> String {
    let mut document = DocumentMut::new();
    document.insert("recipe", Item::ArrayOfTables(ArrayOfTables::from_iter([table])));
    document.to_string()
}
