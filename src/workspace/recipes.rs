//! A workspace's recipes as a whole: their file, their price, and keeping clock flags fresh.

use std::path::Path;

use super::change::clocked;
use super::{KindView, RecipePrice, Saving, Workspace};
use crate::derive::{Buckets, Recipe, Technique, techniques_for};
use crate::error::{Cause, Result};
use crate::formats::output::{Fullness, Outputs, text_to_edit};
use crate::formats::recipe_file;
use crate::model::{IndexLoad, Progress, WriteLimits};
use crate::store::{Snapshot, Staleness, Writer};

/// The text of the recipe file last applied, kept for its comments.
pub(super) const RECIPE_FILE: &str = "recipe-file";

/// What a recipe has cost, now that it is built.
#[derive(Default)]
pub struct BuiltRecipe {
    pub entities: u64,
    pub load: IndexLoad,
}

/// The kind in the namespace where it has most entities.
fn largest<'a>(snapshot: &'a Snapshot, name: &str) -> Option<KindView<'a>> {
    let kind =
        snapshot.kinds().filter(|kind| kind.name == name).max_by_key(|kind| kind.stats.entities)?;
    Some(KindView { snapshot, kind })
}

impl Workspace {
    pub(crate) fn recipe_text(&self) -> Result<String> {
        let snapshot = self.snapshot();
        Ok(recipe_file::write(snapshot.recipes(), &snapshot.note::<String>(RECIPE_FILE)?))
    }

    /// Adds the recipes to `outputs`, as the file `path`.
    ///
    /// A file that has only recipes of this workspace is edited, and keeps its comments. One that
    /// has any other would lose it, so that file is replaced only with the user's leave.
    pub(crate) fn save_recipes(&self, path: &Path, outputs: &mut Outputs) -> Result<()> {
        let snapshot = self.snapshot();
        let recipes = snapshot.recipes();
        let earlier = text_to_edit(path)?;
        if earlier.trim().is_empty() {
            let text = self.recipe_text()?;
            return Ok(outputs.edit(path, |_| Ok(text))?);
        }

        let in_file =
            recipe_file::parse(&earlier).map_err(|error| error.in_file(path.display()))?;
        let own: Vec<_> = recipes.iter().map(|recipe| recipe.as_of(None)).collect();
        if in_file.iter().all(|recipe| own.contains(recipe)) {
            return Ok(outputs.edit(path, |old| Ok(recipe_file::write(recipes, old)))?);
        }
        outputs.stream(path, |out| {
            out.write_all(recipe_file::write(recipes, &earlier).as_bytes())?;
            Ok(Fullness::of_count(recipes.len() as u64))
        })
    }

    /// Makes `edited` the only recipes. `text` is the file that they came from.
    ///
    /// `edited_from` is the recipes that the user was shown, if this is an edit of those. It is then
    /// refused if someone else has changed them meanwhile.
    pub(crate) fn set_recipes(
        &self,
        edited: &[Recipe],
        edited_from: Option<&[Recipe]>,
        text: &str,
        saving: Saving,
        progress: &Progress,
    ) -> Result<()> {
        self.write(saving.limits, progress, |writer| {
            if edited_from.is_some_and(|shown| shown != writer.recipes()) {
                return Err(Cause::ChangedMeanwhile("the set of recipes".to_owned()).into());
            }
            let recipes =
                edited.iter().map(|recipe| clocked(recipe, writer.recipes(), saving.now)).collect();
            writer.define(writer.indexes().to_vec(), recipes)?;
            Ok(writer.set_note(RECIPE_FILE, &text)?)
        })
    }

    /// Fills in, from the data, the edges of buckets that were given none.
    pub(crate) fn complete(&self, recipes: &mut [Recipe]) {
        for recipe in recipes {
            let snapshot = self.any_data_at_hand(&recipe.kind);
            if let Technique::Buckets(buckets) = &mut recipe.technique
                && buckets.wants_edges()
                && let Some(view) = largest(&snapshot, &recipe.kind)
            {
                let edges = Buckets::edges_from(buckets.source(), &view);
                *buckets = Buckets::at_edges(buckets.source(), edges);
            }
        }
    }

    /// Every recipe that suits a property and that the kind does not have yet.
    pub(crate) fn recipes_for(&self, kind: &str, property: &str) -> Vec<Recipe> {
        let snapshot = self.any_data_at_hand(kind);
        let Some(view) = largest(&snapshot, kind) else { return Vec::new() };
        let existing: Vec<_> =
            snapshot.recipes().iter().filter(|recipe| recipe.kind == kind).collect();

        let mut recipes = Vec::new();
        for technique in techniques_for(property, &view) {
            if existing.iter().all(|recipe| recipe.technique != technique) {
                recipes.push(Recipe::named(kind, technique, &existing, &view.kind.stats));
            }
        }
        recipes
    }

    /// What deriving a recipe would cost. This is `None` if its kind has no entities.
    pub(crate) fn price(
        &self,
        recipe: &Recipe,
        saving: Saving,
        progress: &Progress,
    ) -> Result<Option<RecipePrice>> {
        let snapshot = self.any_data_at_hand(&recipe.kind);
        let Some(view) = largest(&snapshot, &recipe.kind) else { return Ok(None) };
        view.price(std::slice::from_ref(recipe), saving, progress).map(Some)
    }

    /// The entities and index load of a recipe's property, in every namespace that has its kind.
    pub(crate) fn cost_as_built(&self, recipe: &Recipe) -> BuiltRecipe {
        let mut built = BuiltRecipe::default();
        for kind in self.snapshot().kinds().filter(|kind| kind.name == recipe.kind) {
            if let Some(stats) = kind.stats.properties.get(&recipe.name) {
                built.load += stats.load;
                built.entities += stats.entities;
            }
        }
        built
    }

    /// Moves the flags that use the clock on to `now`.
    pub(crate) fn refresh(
        &self,
        now: i64,
        dry_run: bool,
        progress: &Progress,
    ) -> Result<Vec<(Recipe, Staleness)>> {
        let refresh = |writer: &mut Writer<'_>| Ok(writer.refresh(now)?);
        if dry_run {
            self.rehearse(progress, refresh)
        } else {
            self.write(WriteLimits::TODAY, progress, refresh)
        }
    }
}
