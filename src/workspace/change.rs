//! Changing a workspace. Each method is one transaction.

use serde::{Deserialize, Serialize};

use super::Workspace;
use crate::derive::Recipe;
use crate::error::{Error, Result};
use crate::model::{Index, Progress, WriteLimits};
use crate::query::{BlindSpot, Defaults, Excerpt, Statement, Template, Unindexed, Workload};
use crate::store::{Staleness, StoreError, Writer};

const QUERIES: &str = "queries";
const UNRESOLVED: &str = "unresolved";
const HISTORY: &str = "history";
const HISTORY_LENGTH: usize = 200;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SavedQuery {
    pub name: String,
    pub gql: String,
    /// The profile that it is meant to be seen under.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub profile: Option<String>,
    /// For a named statement: a query file that holds it with its traffic.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub page: Option<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_split: bool,
    /// The code that it was read from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<Excerpt>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unindexed: Vec<Unindexed>,
}

impl SavedQuery {
    pub fn statement(&self, origin: &str, defaults: &Defaults) -> Statement {
        Statement {
            is_split: self.is_split,
            ..Statement::new(origin, Template::parse(&self.gql, defaults))
        }
    }
}

/// The terms that entities are saved again on.
#[derive(Clone, Copy)]
pub struct Saving {
    pub limits: WriteLimits,
    /// For the flags that use the clock.
    pub now: i64,
}

#[derive(Clone, Debug)]
pub enum Change {
    Build(Vec<Index>),
    Derive(Vec<Recipe>),
    Refresh,
}

pub enum Applied {
    Built(Vec<Index>),
    Derived(Vec<Recipe>),
    Refreshed(Vec<(Recipe, Staleness)>),
}

/// Adds queries to those saved, replacing any of the same name.
pub(super) fn save_queries(writer: &mut Writer<'_>, new: Vec<SavedQuery>) -> Result<()> {
    let mut saved: Vec<SavedQuery> = writer.note(QUERIES)?;
    saved.retain(|old| new.iter().all(|query| query.name != old.name));
    saved.extend(new);
    Ok(writer.set_note(QUERIES, &saved)?)
}

/// Forgets what was read earlier from the workload's files, since their lines may have moved.
pub(super) fn replace_source(writer: &mut Writer<'_>, workload: &Workload) -> Result<()> {
    let files = workload
        .statements
        .iter()
        .map(|it| &it.file)
        .chain(workload.unresolved.iter().map(|it| &it.file));
    let files: foldhash::HashSet<_> = files.collect();
    let (mut saved, mut unresolved): (Vec<SavedQuery>, Vec<BlindSpot>) =
        (writer.note(QUERIES)?, writer.note(UNRESOLVED)?);
    saved.retain(|old| old.source.as_ref().is_none_or(|it| !files.contains(&it.file)));
    unresolved.retain(|old| !files.contains(&old.file));
    unresolved.extend(workload.unresolved.iter().cloned());
    writer.set_note(QUERIES, &saved)?;
    Ok(writer.set_note(UNRESOLVED, &unresolved)?)
}

/// Adds indexes and recipes to those declared. A recipe replaces one of the same name.
pub(super) fn declare(
    writer: &mut Writer<'_>,
    indexes: &[Index],
    recipes: &[Recipe],
    now: i64,
) -> Result<()> {
    let mut all_indexes = writer.indexes().to_vec();
    for index in indexes {
        if all_indexes.iter().all(|known| known.normalized() != index.normalized()) {
            all_indexes.push(index.clone());
        }
    }
    let mut all_recipes = writer.recipes().to_vec();
    all_recipes
        .retain(|old| recipes.iter().all(|new| (&new.kind, &new.name) != (&old.kind, &old.name)));
    all_recipes.extend(recipes.iter().map(|recipe| clocked(recipe, writer.recipes(), now)));
    Ok(writer.define(all_indexes, all_recipes)?)
}

/// An unchanged recipe keeps its clock, and so its rows.
pub(super) fn clocked(recipe: &Recipe, current: &[Recipe], now: i64) -> Recipe {
    let same = current.iter().find(|old| old.as_of(None) == recipe.as_of(None));
    same.cloned().unwrap_or_else(|| recipe.as_of(Some(now)))
}

impl Workspace {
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

    pub(super) fn write<T>(
        &self,
        limits: WriteLimits,
        progress: &Progress,
        change: impl FnOnce(&mut Writer<'_>) -> Result<T>,
    ) -> Result<T> {
        self.transact(limits, progress, change)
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
        let is_affected = |kind: &str| match change {
            Change::Build(indexes) => indexes.iter().any(|it| it.kind == kind),
            Change::Derive(recipes) => recipes.iter().any(|it| it.kind == kind),
            Change::Refresh => false,
        };
        self.snapshot()
            .kinds()
            .filter(|kind| is_affected(&kind.name))
            .map(|kind| kind.stats.entities)
            .sum()
    }

    /// Keeps only the indexes and recipes that `keep` leaves in the lists.
    pub(crate) fn undeclare(
        &self,
        progress: &Progress,
        keep: impl FnOnce(&mut Vec<Index>, &mut Vec<Recipe>),
    ) -> Result<()> {
        self.write(WriteLimits::TODAY, progress, |writer| {
            let (mut indexes, mut recipes) = (writer.indexes().to_vec(), writer.recipes().to_vec());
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

    pub(crate) fn saved_queries(&self) -> Result<Vec<SavedQuery>> {
        Ok(self.snapshot().note(QUERIES)?)
    }

    /// Places in the imported source that may run queries which are not among those saved.
    /// `None` if no source was imported.
    pub(crate) fn unresolved(&self) -> Result<Option<Vec<BlindSpot>>> {
        Ok(self.snapshot().note(UNRESOLVED)?)
    }

    pub(crate) fn save_query(&self, query: SavedQuery, progress: &Progress) -> Result<()> {
        self.write(WriteLimits::TODAY, progress, |writer| save_queries(writer, vec![query]))
    }

    /// Newest first.
    pub(crate) fn history(&self) -> Result<Vec<String>> {
        Ok(self.snapshot().note(HISTORY)?)
    }

    pub(crate) fn remember(&self, gql: &str, progress: &Progress) -> Result<()> {
        self.write(WriteLimits::TODAY, progress, |writer| {
            let older: Vec<String> = writer.note(HISTORY)?;
            let history: Vec<_> = [gql]
                .into_iter()
                .chain(older.iter().map(String::as_str).filter(|old| *old != gql))
                .take(HISTORY_LENGTH)
                .collect();
            Ok(writer.set_note(HISTORY, &history)?)
        })
    }
}
