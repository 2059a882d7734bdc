//! Changing a workspace. Each method is one transaction.

use super::Workspace;
use crate::derive::Recipe;
use crate::error::{Error, Result};
use crate::model::{Index, Progress, WriteLimits};
use crate::store::{Snapshot, Staleness, StoreError, Writer};

/// The terms on which entities are saved again when an index or a recipe is added.
#[derive(Clone, Copy)]
pub struct Saving {
    pub limits: WriteLimits,
    /// The time that flags which use the clock are worked out for.
    pub now: i64,
}

#[derive(Clone, Debug)]
pub enum Change {
    Build(Vec<Index>),
    Derive(Vec<Recipe>),
    Refresh,
}

/// What a [`Change`] has done.
pub enum Applied {
    Built(Vec<Index>),
    Derived(Vec<Recipe>),
    Refreshed(Vec<(Recipe, Staleness)>),
}

/// The note that lists the indexes which a server has built for itself, and so may drop again.
pub const SERVER_BUILT: &str = "served indexes";

/// The indexes that the user has declared, without those that a server has built.
pub fn declared_indexes(snapshot: &Snapshot) -> Result<Vec<Index>> {
    let server_built: Vec<Index> = snapshot.note(SERVER_BUILT)?;
    let mut declared = snapshot.indexes().to_vec();
    declared.retain(|index| !server_built.contains(index));
    Ok(declared)
}

/// Makes indexes the user's own, if a server had built them.
fn adopt(writer: &mut Writer<'_>, indexes: &[Index]) -> Result<()> {
    let mut server_built: Vec<Index> = writer.note(SERVER_BUILT)?;
    let before = server_built.len();
    server_built.retain(|built| indexes.iter().all(|own| own.normalized() != built.normalized()));
    if server_built.len() < before {
        writer.set_note(SERVER_BUILT, &server_built)?;
    }
    Ok(())
}

/// Adds indexes and recipes to those declared. A recipe replaces one of the same name.
pub(super) fn declare(
    writer: &mut Writer<'_>,
    indexes: &[Index],
    recipes: &[Recipe],
    now: i64,
) -> Result<()> {
    adopt(writer, indexes)?;
    let mut all_indexes = writer.indexes().to_vec();
    for index in indexes {
        if all_indexes.iter().all(|known| known.normalized() != index.normalized()) {
            all_indexes.push(index.clone());
        }
    }
    let mut all_recipes = writer.recipes().to_vec();
    for new in recipes {
        all_recipes.retain(|old| old.kind != new.kind || old.name != new.name);
    }
    all_recipes.extend(recipes.iter().map(|recipe| clocked(recipe, writer.recipes(), now)));
    Ok(writer.define(all_indexes, all_recipes)?)
}

/// Gives the recipe with its clock set to `now`. If `current` has the same recipe, that one is
/// given with its old clock, so that its rows need not be derived again.
pub(super) fn clocked(recipe: &Recipe, current: &[Recipe], now: i64) -> Recipe {
    match current.iter().find(|old| old.as_of(None) == recipe.as_of(None)) {
        Some(unchanged) => unchanged.clone(),
        None => recipe.as_of(Some(now)),
    }
}

impl Workspace {
    /// Runs one transaction, for a caller that has errors of its own.
    pub(crate) fn transact<T, E: From<StoreError> + From<Error>>(
        &self,
        limits: WriteLimits,
        progress: &Progress,
        change: impl FnOnce(&mut Writer<'_>) -> Result<T, E>,
    ) -> Result<T, E> {
        let outcome = self.store.write(limits, progress, change)?;
        self.reload()?;
        Ok(outcome)
    }

    /// Runs one transaction, and records what it did if it is to be undoable.
    pub(super) fn write<T>(
        &self,
        limits: WriteLimits,
        progress: &Progress,
        change: impl FnOnce(&mut Writer<'_>) -> Result<T>,
    ) -> Result<T> {
        let Some(recorder) = &self.recorder else { return self.transact(limits, progress, change) };
        let (outcome, difference) = self.transact(limits, progress, |writer| {
            recorder.measure(writer, &self.store.snapshot()?, change)
        })?;
        recorder.record(difference);
        Ok(outcome)
    }

    pub(crate) fn apply(
        &self,
        change: Change,
        saving: Saving,
        progress: &Progress,
    ) -> Result<Applied> {
        let Saving { limits, now } = saving;
        match change {
            Change::Build(indexes) => {
                self.write(limits, progress, |writer| declare(writer, &indexes, &[], now))?;
                Ok(Applied::Built(indexes))
            }
            Change::Derive(recipes) => {
                self.write(limits, progress, |writer| declare(writer, &[], &recipes, now))?;
                Ok(Applied::Derived(recipes))
            }
            Change::Refresh => self.refresh(now, false, progress).map(Applied::Refreshed),
        }
    }

    /// How many entities a change goes through.
    pub(crate) fn entities_under(&self, change: &Change) -> u64 {
        let affected: Vec<&String> = match change {
            Change::Build(indexes) => indexes.iter().map(|index| &index.kind).collect(),
            Change::Derive(recipes) => recipes.iter().map(|recipe| &recipe.kind).collect(),
            Change::Refresh => Vec::new(),
        };
        let snapshot = self.snapshot();
        let kinds = snapshot.kinds().filter(|kind| affected.contains(&&kind.name));
        kinds.map(|kind| kind.stats.entities).sum()
    }

    /// Keeps only the indexes and recipes that `keep` leaves in the lists.
    pub(crate) fn undeclare(
        &self,
        progress: &Progress,
        keep: impl FnOnce(&mut Vec<Index>, &mut Vec<Recipe>),
    ) -> Result<()> {
        self.write(WriteLimits::TODAY, progress, |writer| {
            let mut indexes = writer.indexes().to_vec();
            let mut recipes = writer.recipes().to_vec();
            keep(&mut indexes, &mut recipes);
            Ok(writer.define(indexes, recipes)?)
        })
    }

    /// Builds every index again, and returns those that had differed. Only `repair` keeps the result.
    pub(crate) fn verify(&self, repair: bool, progress: &Progress) -> Result<Vec<String>> {
        let rebuild = |writer: &mut Writer<'_>| Ok(writer.rebuild()?);
        if repair {
            self.write(WriteLimits::TODAY, progress, rebuild)
        } else {
            self.rehearse(progress, rebuild)
        }
    }
}
