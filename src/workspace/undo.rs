//! Taking back one change, and nothing else.
//!
//! Other processes and the server write to the same workspace, so going back to an earlier state
//! would destroy their work. A change is therefore recorded as a difference, measured inside its
//! own transaction. Undoing applies the opposite difference, and refuses if anything that the
//! change touched is no longer as the change left it.

use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::Value as Json;

use super::Workspace;
use super::pins::PINS;
use super::recipes::RECIPE_FILE;
use crate::derive::Recipe;
use crate::error::{Cause, Result};
use crate::model::{Entity, Index, Key, Progress, WriteLimits};
use crate::store::{Snapshot, Writer};

/// What one transaction did.
#[derive(Clone)]
pub struct Difference {
    before: Watched,
    after: Watched,
    /// The sequences that gave their kind a property that it did not have.
    numberings: Vec<Recipe>,
}

/// The parts of a workspace that an undoable change may alter.
#[derive(Clone)]
struct Watched {
    entities: Vec<(Key, Option<Entity>)>,
    indexes: Vec<Index>,
    recipes: Vec<Recipe>,
    pins: Vec<Json>,
    recipe_file: String,
}

impl Difference {
    /// Whether it changed nothing but the declared indexes, which an index file can keep.
    pub fn is_only_of_indexes(&self) -> bool {
        let with_new_indexes =
            Watched { indexes: self.after.indexes.clone(), ..self.before.clone() };
        with_new_indexes.is_same_as(&self.after)
    }
}

/// Collects the differences that are made through one handle on a workspace.
pub(super) struct ChangeRecorder {
    keys: Vec<Key>,
    differences: Mutex<Vec<Difference>>,
}

impl ChangeRecorder {
    /// Runs a change and measures it. `stored` is the workspace as the transaction found it.
    pub(super) fn measure<T>(
        &self,
        writer: &mut Writer<'_>,
        stored: &Snapshot,
        change: impl FnOnce(&mut Writer<'_>) -> Result<T>,
    ) -> Result<(T, Difference)> {
        let before = Watched::read(writer, &self.keys)?;
        let outcome = change(writer)?;
        let after = Watched::read(writer, &self.keys)?;

        let mut numberings = Vec::new();
        for recipe in &after.recipes {
            let is_new_sequence = recipe.is_sequence() && !before.recipes.contains(recipe);
            if is_new_sequence && !is_stored(recipe, stored) {
                numberings.push(recipe.clone());
            }
        }
        Ok((outcome, Difference { before, after, numberings }))
    }

    /// Notes a difference, once its transaction has been committed.
    pub(super) fn record(&self, difference: Difference) {
        if !difference.before.is_same_as(&difference.after) {
            self.differences.lock().push(difference);
        }
    }
}

/// Whether entities have a property of the recipe's name, which a sequence adopts.
fn is_stored(recipe: &Recipe, snapshot: &Snapshot) -> bool {
    let mut kinds = snapshot.kinds().filter(|kind| kind.name == recipe.kind);
    kinds.any(|kind| kind.stats.properties.contains_key(&recipe.name))
}

impl Watched {
    fn read(writer: &mut Writer<'_>, keys: &[Key]) -> Result<Self> {
        let mut entities = Vec::new();
        for key in keys {
            let stored = writer.read(key)?;
            entities.push((key.clone(), stored.map(|(entity, _)| entity)));
        }
        Ok(Self {
            entities,
            indexes: writer.indexes().to_vec(),
            recipes: writer.recipes().to_vec(),
            pins: writer.note(PINS)?,
            recipe_file: writer.note(RECIPE_FILE)?,
        })
    }

    fn keys(&self) -> Vec<Key> {
        self.entities.iter().map(|(key, _)| key.clone()).collect()
    }

    /// The first entity that differs between the two, which must watch the same keys.
    fn differing_entity(&self, other: &Self) -> Option<&Key> {
        for ((key, own), (_, others)) in self.entities.iter().zip(&other.entities) {
            let is_same = match (own, others) {
                (Some(own), Some(others)) => own.properties.is_identical(&others.properties),
                (None, None) => true,
                _ => false,
            };
            if !is_same {
                return Some(key);
            }
        }
        None
    }

    fn is_same_as(&self, other: &Self) -> bool {
        self.differing_entity(other).is_none()
            && self.indexes == other.indexes
            && self.recipes == other.recipes
            && self.pins == other.pins
            && self.recipe_file == other.recipe_file
    }
}

impl Difference {
    fn take_back(&self, writer: &mut Writer<'_>) -> Result<()> {
        let Self { before, after, numberings } = self;
        let now = Watched::read(writer, &after.keys())?;
        if let Some(key) = now.differing_entity(after) {
            return Err(Cause::ChangedSince(key.to_string()).into());
        }

        let indexes = list_without_change(&before.indexes, &after.indexes, now.indexes, |index| {
            format!("the index {}", index.normalized())
        })?;
        let recipes =
            list_without_change(&before.recipes, &after.recipes, now.recipes, |recipe| {
                format!("the recipe {}.{}", recipe.kind, recipe.name)
            })?;
        let pins = list_without_change(&before.pins, &after.pins, now.pins, |pin| {
            format!("the route of {}", pin["gql"].as_str().unwrap_or_default())
        })?;
        writer.define(indexes, recipes)?;
        writer.set_note(PINS, &pins)?;
        // This text is kept only for its comments, so a newer one is no reason to refuse.
        if now.recipe_file == after.recipe_file {
            writer.set_note(RECIPE_FILE, &before.recipe_file)?;
        }
        for sequence in numberings {
            writer.strip(&sequence.kind, &sequence.name)?;
        }

        for (key, entity) in &before.entities {
            match entity {
                Some(entity) => _ = writer.upsert(entity, &[])?,
                None => writer.delete(key, &[])?,
            }
        }
        Ok(())
    }
}

/// Takes the change from `before` to `after` out of `now`, and keeps what others have done since.
///
/// For example, if a change took `[a, b]` to `[b, c]` and the list is now `[b, c, d]`, the result
/// is `[a, b, d]`. Two items with the same `name` are versions of one thing.
fn list_without_change<T: Clone + PartialEq>(
    before: &[T],
    after: &[T],
    mut now: Vec<T>,
    name: impl Fn(&T) -> String,
) -> Result<Vec<T>> {
    for added in after.iter().filter(|item| !before.contains(item)) {
        let Some(position) = now.iter().position(|item| item == added) else {
            return Err(Cause::ChangedSince(name(added)).into());
        };
        now.remove(position);
    }
    for (position, removed) in before.iter().enumerate() {
        if after.contains(removed) {
            continue;
        }
        if now.iter().any(|item| name(item) == name(removed)) {
            return Err(Cause::ChangedSince(name(removed)).into());
        }
        now.insert(position.min(now.len()), removed.clone());
    }
    Ok(now)
}

impl Workspace {
    /// Runs `change`, which may alter the definitions and the entities at `keys`, and returns what
    /// it did beside its outcome. It must make its changes through the handle that it is given.
    pub(crate) fn undoably<T>(
        &self,
        keys: &[Key],
        change: impl FnOnce(&Self) -> Result<T>,
    ) -> Result<(T, Vec<Difference>)> {
        let snapshot = self.snapshot();
        let recorder = Arc::new(ChangeRecorder {
            keys: keys.iter().map(|key| snapshot.resolve(key)).collect(),
            differences: Mutex::default(),
        });
        let outcome = change(&self.with_recorder(recorder.clone()))?;
        let differences = std::mem::take(&mut *recorder.differences.lock());
        Ok((outcome, differences))
    }

    /// Takes these back in one transaction, and returns the differences that would redo them.
    pub(crate) fn take_back(
        &self,
        differences: &[Difference],
        progress: &Progress,
    ) -> Result<Vec<Difference>> {
        // The differences come from one recorder, so they all watch the same keys.
        let keys = differences.first().map(|first| first.after.keys()).unwrap_or_default();
        let ((), redo) = self.undoably(&keys, |workspace| {
            workspace.write(WriteLimits::TODAY, progress, |writer| {
                differences.iter().rev().try_for_each(|difference| difference.take_back(writer))
            })
        })?;
        Ok(redo)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::error::ErrorKind;
    use crate::model::{Column, Id, Properties, Value};
    use crate::store::Store;
    use crate::workspace::{Change, Saving};

    fn index(first: &str) -> Index {
        Index::new("K", [Column::asc(first), Column::asc("z")])
    }

    fn build(workspace: &Workspace, first: &str) -> Result<()> {
        let saving = Saving { limits: WriteLimits::TODAY, now: 0 };
        workspace.apply(Change::Build(vec![index(first)]), saving, &Progress::default())?;
        Ok(())
    }

    fn key() -> Key {
        Key::root("K", Id::Int(1))
    }

    fn save(workspace: &Workspace, number: i64) -> Result<()> {
        let mut properties = Properties::default();
        properties.set("n", crate::model::Field::from(Value::Int(number)));
        workspace.write(WriteLimits::TODAY, &Progress::default(), |writer| {
            writer.upsert(&Entity { key: key(), properties }, &[])?;
            Ok(())
        })
    }

    fn saved_number(workspace: &Workspace) -> Value {
        let entity = workspace.snapshot().entity(&key()).unwrap().unwrap();
        entity.properties.get("n").unwrap().value.clone()
    }

    #[test]
    fn what_others_declare_during_a_change_and_after_it_stays() {
        let workspace = Workspace::over(Store::in_memory()).unwrap();
        let change = |own: &Workspace| {
            build(&workspace, "during")?;
            build(own, "own")
        };
        let ((), done) = workspace.undoably(&[], change).unwrap();
        build(&workspace, "after").unwrap();

        let undone = workspace.take_back(&done, &Progress::default()).unwrap();
        assert_eq!(workspace.snapshot().indexes(), ["during", "after"].map(index));
        workspace.take_back(&undone, &Progress::default()).unwrap();
        assert_eq!(workspace.snapshot().indexes(), ["during", "own", "after"].map(index));
    }

    #[test]
    fn an_edit_is_undone_only_while_the_entity_is_as_it_left_it() {
        let workspace = Workspace::over(Store::in_memory()).unwrap();
        save(&workspace, 1).unwrap();
        let ((), done) = workspace.undoably(&[key()], |own| save(own, 2)).unwrap();
        let undone = workspace.take_back(&done, &Progress::default()).unwrap();
        assert_eq!(saved_number(&workspace), Value::Int(1));

        save(&workspace, 3).unwrap();
        let refusal = workspace.take_back(&undone, &Progress::default()).err().unwrap();
        assert_eq!(refusal.kind(), ErrorKind::Conflict);
        assert_eq!(saved_number(&workspace), Value::Int(3));
    }

    #[test]
    fn an_item_that_another_has_replaced_is_not_taken_back() {
        let undo = |now: Vec<&'static str>| {
            list_without_change(&["a1", "b1"], &["b1", "c1"], now, |item| item[..1].to_owned()).ok()
        };
        assert_eq!(undo(vec!["b1", "c1", "d1"]), Some(vec!["a1", "b1", "d1"]));
        assert_eq!(undo(vec!["b2", "c1"]), Some(vec!["a1", "b2"]));
        assert_eq!(undo(vec!["b1", "c2"]), None);
        assert_eq!(undo(vec!["a2", "b1", "c1"]), None);
    }
}
