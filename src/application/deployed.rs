//! Which of a workspace's recipes may be used on Datastore itself.
//!
//! A workspace derives a recipe's values by itself, but production has them only once the
//! application has saved every entity again. A route over a property that is not there finds too
//! few rows, and gives no error. So a recipe counts as deployed only when the user says that it is.

use crate::error::{Cause, Result};
use crate::formats::config::Config;
use crate::plan::Route;
use crate::store::Snapshot;

/// The kind and name of each recipe that neither the settings nor `named` call deployed.
/// `named` holds recipes as `name` or as `Kind.name`.
pub fn undeployed_recipes(
    snapshot: &Snapshot,
    config: &Config,
    named: &[String],
) -> Result<Vec<(String, String)>> {
    let mut unknown: Vec<_> = named.iter().collect();
    let mut undeployed = Vec::new();
    for recipe in snapshot.recipes() {
        let spellings = [recipe.name.clone(), format!("{}.{}", recipe.kind, recipe.name)];
        unknown.retain(|name| !spellings.contains(name));
        let is_named = named.iter().any(|name| spellings.contains(name));
        if !is_named && !config.is_deployed(&recipe.kind, &recipe.name) {
            undeployed.push((recipe.kind.clone(), recipe.name.clone()));
        }
    }
    match unknown.first() {
        Some(name) => Err(Cause::NoRecipe((*name).clone()).into()),
        None => Ok(undeployed),
    }
}

/// The names of the recipes that a route uses and that are among these, given by kind and name.
pub fn recipes_among(route: &Route, recipes: &[(String, String)]) -> Vec<String> {
    let kind = route.query.kind_name().unwrap_or_default();
    let mut names: Vec<_> = route.recipes().into_iter().map(str::to_owned).collect();
    names.retain(|name| recipes.contains(&(kind.to_owned(), name.clone())));
    names
}
