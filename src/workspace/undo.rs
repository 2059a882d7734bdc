//! Putting back what a change has altered.

use serde_json::Value as Json;

use super::Workspace;
use super::pins::PINS;
use super::recipes::RECIPE_FILE;
use crate::derive::Recipe;
use crate::error::Result;
use crate::model::{Entity, Index, Key, Progress, WriteLimits};
use crate::store::Snapshot;

/// The notes that go with the definitions.
const NOTES: [&str; 2] = [PINS, RECIPE_FILE];

/// As they were. It holds only what the change touched, so undoing leaves others' work alone.
#[derive(Clone)]
pub struct Before {
    entities: Vec<(Key, Option<Entity>)>,
    definitions: Option<Definitions>,
    /// The sequences that gave their kind a property that it did not have.
    numberings: Vec<Recipe>,
}

#[derive(Clone, PartialEq)]
struct Definitions {
    indexes: Vec<Index>,
    recipes: Vec<Recipe>,
    notes: Vec<Json>,
}

impl Definitions {
    fn of(snapshot: &Snapshot) -> Result<Self> {
        let notes = NOTES.iter().map(|name| snapshot.note(name)).collect::<Result<_, _>>()?;
        Ok(Self {
            indexes: snapshot.indexes().to_vec(),
            recipes: snapshot.recipes().to_vec(),
            notes,
        })
    }
}

impl Workspace {
    /// Runs `change`, which may alter the definitions and the entities at `keys`. With its outcome
    /// comes what undoes it, if it altered any of those.
    pub(crate) fn undoably<T>(
        &self,
        keys: &[Key],
        change: impl FnOnce() -> Result<T>,
    ) -> Result<(T, Option<Before>)> {
        let old = self.snapshot();
        let (definitions, mut entities) = (Definitions::of(&old)?, Vec::new());
        for key in keys.iter().map(|key| old.resolve(key)) {
            entities.push((key.clone(), old.entity(&key)?));
        }
        let outcome = change()?;
        let new = self.snapshot();
        let was_stored = |recipe: &Recipe| {
            old.kinds()
                .any(|it| it.name == recipe.kind && it.stats.properties.contains_key(&recipe.name))
        };
        let is_new_numbering = |recipe: &&Recipe| {
            recipe.is_sequence() && !old.recipes().contains(recipe) && !was_stored(recipe)
        };
        let numberings = new.recipes().iter().filter(is_new_numbering).cloned().collect();
        let definitions = (definitions != Definitions::of(&new)?).then_some(definitions);
        let has_changed = definitions.is_some() || !entities.is_empty();
        Ok((outcome, has_changed.then_some(Before { entities, definitions, numberings })))
    }

    /// Returns what undoes the undoing.
    pub(crate) fn put_back(&self, before: &Before, progress: &Progress) -> Result<Option<Before>> {
        let keys: Vec<_> = before.entities.iter().map(|(key, _)| key.clone()).collect();
        let restore = || {
            self.write(WriteLimits::TODAY, progress, |writer| {
                if let Some(Definitions { indexes, recipes, notes }) = before.definitions.clone() {
                    writer.define(indexes, recipes)?;
                    NOTES
                        .iter()
                        .zip(notes)
                        .try_for_each(|(name, note)| writer.set_note(name, &note))?;
                }
                before.numberings.iter().try_for_each(|it| writer.strip(&it.kind, &it.name))?;
                for (key, entity) in &before.entities {
                    match entity {
                        Some(entity) => writer.upsert(entity, &[]).map(drop),
                        None => writer.delete(key, &[]),
                    }?;
                }
                Ok(())
            })
        };
        Ok(self.undoably(&keys, restore)?.1)
    }
}
