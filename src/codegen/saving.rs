//! A design's code for one kind: its recipes, and how to save and to backfill with them.

use super::Language;
use super::names::Names;
use super::recipe_writer::{DeclaredRecipe, RecipeWriter};
use super::syntax::quoted;
use crate::derive::Recipe;
use crate::model::KindStats;

/// A kind whose code has been written.
pub struct SavedKind<'a> {
    pub name: &'a str,
    pub recipes: Vec<DeclaredRecipe<'a>>,
    /// The name of the table of its recipes. ndb has a model in its place, so there it is empty.
    pub table: String,
}

impl<'a> SavedKind<'a> {
    pub fn write(
        writer: &mut RecipeWriter<'_>,
        name: &'a str,
        recipes: &[&'a Recipe],
        stats: Option<&KindStats>,
    ) -> Self {
        let language = writer.names.language;
        let recipes = recipes.iter().map(|recipe| writer.recipe(recipe)).collect();
        let mut kind = Self { name, recipes, table: String::new() };
        if language != Language::Ndb {
            kind.table = writer.recipe_table(name, &kind.recipes);
        }

        let code = match language {
            Language::Python => kind.in_python(&mut writer.names),
            Language::Ndb => kind.in_ndb(&mut writer.names, stats.unwrap_or(&KindStats::default())),
            Language::Go => kind.in_go(&mut writer.names),
        };
        writer.text += &code;
        kind
    }

    fn in_python(&self, names: &mut Names) -> String {
        let table = &self.table;
        let kind = quoted(self.name);
        let derive = names.function(&["derive", self.name]);
        let save = names.function(&["save", self.name]);
        let backfill = names.function(&["backfill", self.name]);
        format!(
            r#"
def {derive}(properties: Properties, now: datetime) -> dict[str, Any]:
    return derive({table}, properties, now)


def {save}(client: datastore.Client, entity: datastore.Entity) -> None:
    """Use this in place of `client.put`. Before a `put_multi`, call `add_derived` likewise."""
    add_derived(entity, {derive})
    client.put(entity)


def {backfill}(client: datastore.Client, cursor: str | None = None) -> str | None:
    """Saves one batch again. Call it with the cursor that it returns until that is None."""
    return backfill(client, {kind}, {derive}, cursor)

"#
        )
    }

    fn in_ndb(&self, names: &mut Names, stats: &KindStats) -> String {
        let class = names.class(&[self.name, "derived"]);
        let backfill = names.function(&["backfill", self.name]);
        let fields = self.ndb_fields(stats);
        format!(
            r#"
class {class}(ndb.Model):
    """Make this a base class of the model, and every put saves these too."""

{fields}

def {backfill}(model: type[{class}], cursor: str | None = None) -> str | None:
    """Saves one batch again. Call it with the cursor that it returns until that is None."""
    return backfill(model, cursor)

"#
        )
    }

    fn ndb_fields(&self, stats: &KindStats) -> String {
        let mut field_names = Names::for_arguments(Language::Ndb);
        let mut fields = String::new();
        for DeclaredRecipe { recipe, name: constant, .. } in &self.recipes {
            if recipe.is_sequence() {
                continue;
            }
            let field = field_names.function(&[&recipe.name]);
            let property = quoted(&recipe.name);
            let repeated = if recipe.saves_list(stats) { ", repeated=True" } else { "" };
            fields += &format!("    {field} = Derived({property}, {constant}{repeated})\n");
        }
        fields
    }

    fn in_go(&self, names: &mut Names) -> String {
        let table = &self.table;
        let kind = quoted(self.name);
        let save = names.function(&["save", self.name]);
        let get = names.function(&["get", self.name]);
        let backfill = names.function(&["backfill", self.name]);
        format!(
            r#"// {save} is client.Put with the derived properties added.
func {save}(ctx context.Context, client *datastore.Client, key *datastore.Key, src any) (*datastore.Key, error) {{
	return put(ctx, client, key, src, {table})
}}

// {get} is client.Get for a struct that has no fields for the derived properties.
func {get}(ctx context.Context, client *datastore.Client, key *datastore.Key, dst any) error {{
	return get(ctx, client, key, dst, {table})
}}

// {backfill} saves one batch again. Call it with the cursor that it returns until that is empty.
func {backfill}(ctx context.Context, client *datastore.Client, namespace, cursor string) (string, error) {{
	return backfill(ctx, client, {kind}, namespace, cursor, {table})
}}

"#
        )
    }
}
