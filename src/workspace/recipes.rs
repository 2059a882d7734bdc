//! A workspace's recipes as a whole: their file, their price, and keeping clock flags fresh.

use std::path::Path;

use super::{KindView, RecipePrice, Saving, Workspace};
use crate::derive::{Buckets, Recipe, Technique};
use crate::error::{Error, Result};
use crate::formats::{read_text, recipe_file, replace_file};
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

    pub(crate) fn save_recipes(&self, path: &Path) -> Result<()> {
        let text = if path.exists() {
            let earlier = read_text(path)?;
            recipe_file::parse(&earlier).map_err(|error| error.in_file(path.display()))?;
            recipe_file::write(self.snapshot().recipes(), &earlier)
        } else {
            self.recipe_text()?
        };
        replace_file(path, |out| out.write_all(text.as_bytes()).map_err(Error::from))
    }

    /// Makes these the only recipes. `text` is the file that they came from.
    pub(crate) fn set_recipes(
        &self,
        recipes: &[Recipe],
        text: &str,
        saving: Saving,
        progress: &Progress,
    ) -> Result<()> {
        self.write(saving.limits, progress, |writer| {
            let recipes = recipes
                .iter()
                .map(|recipe| super::change::clocked(recipe, writer.recipes(), saving.now))
                .collect();
            writer.define(writer.indexes().to_vec(), recipes)?;
            Ok(writer.set_note(RECIPE_FILE, &text)?)
        })
    }

    /// Fills in, from the data, the edges of buckets that were given none.
    pub(crate) fn complete(&self, recipes: &mut [Recipe]) {
        let snapshot = self.snapshot();
        for recipe in recipes {
            if let (Technique::Buckets(buckets), Some(view)) =
                (&mut recipe.technique, largest(&snapshot, &recipe.kind))
                && buckets.wants_edges()
            {
                *buckets = Buckets::at_edges(
                    buckets.source(),
                    Buckets::edges_from(buckets.source(), &view),
                );
            }
        }
    }

    /// Every recipe that suits a property, ready to be derived.
    pub(crate) fn recipes_for(&self, kind: &str, property: &str) -> Vec<Recipe> {
        let snapshot = self.snapshot();
        let Some(view) = largest(&snapshot, kind) else { return Vec::new() };
        let existing: Vec<_> =
            snapshot.recipes().iter().filter(|recipe| recipe.kind == kind).collect();
        let fresh = crate::derive::techniques_for(property, &view)
            .into_iter()
            .filter(|it| existing.iter().all(|recipe| recipe.technique != *it));
        fresh.map(|technique| Recipe::named(kind, technique, &existing, &view.kind.stats)).collect()
    }

    /// `None` if its kind has no entities.
    pub(crate) fn price(
        &self,
        recipe: &Recipe,
        saving: Saving,
        progress: &Progress,
    ) -> Result<Option<RecipePrice>> {
        let snapshot = self.snapshot();
        let Some(view) = largest(&snapshot, &recipe.kind) else { return Ok(None) };
        view.price(std::slice::from_ref(recipe), saving, progress).map(Some)
    }

    pub(crate) fn built(&self, recipe: &Recipe) -> BuiltRecipe {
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
