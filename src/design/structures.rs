//! The recipes and composite indexes that designs are made of, and what each one weighs.
//!
//! Each structure is listed once, however many offers need it, and is known by its number from then
//! on. It is weighed by itself, so a design weighs the sum of its structures.

use super::limits::LimitedTotals;
use super::sample::Sample;
use crate::derive::{self, Recipe};
use crate::error::Result;
use crate::model::{Entity, Footprint, Index, IndexLoad, Progress};

/// What a structure is.
#[derive(Clone, PartialEq)]
pub enum Definition {
    Recipe(Recipe),
    Index(Index),
}

/// Something that a design may build.
pub struct Structure {
    pub definition: Definition,
    /// The position of its kind among the samples.
    pub kind: usize,
    /// Whether the workspace has it now.
    pub exists: bool,
    /// The bytes that it adds to the average entity, those of index entries included.
    pub bytes: f64,
    /// The index rows that it adds to the average entity.
    pub rows: f64,
    /// The most that it adds to any one entity.
    pub worst: LimitedTotals,
}

/// Every structure that some offer needs, or that exists. A structure's number is its position.
#[derive(Default)]
pub struct Structures(Vec<Structure>);

impl Structures {
    pub fn all(&self) -> &[Structure] {
        &self.0
    }

    /// The number of a structure, which is added if it is new. `sample` is that of its kind.
    pub fn number_of(&mut self, definition: Definition, kind: usize, sample: &Sample) -> usize {
        if let Some(number) = self.0.iter().position(|known| known.definition == definition) {
            return number;
        }

        let exists = match &definition {
            Definition::Recipe(recipe) => sample.recipes.contains(recipe),
            Definition::Index(index) => sample.indexes.contains(index),
        };
        let worst = LimitedTotals::default();
        self.0.push(Structure { definition, kind, exists, bytes: 0.0, rows: 0.0, worst });
        self.0.len() - 1
    }

    /// The recipes among the structures with these numbers.
    pub fn recipes(&self, numbers: impl IntoIterator<Item = usize>) -> Vec<Recipe> {
        let mut recipes = Vec::new();
        for number in numbers {
            if let Definition::Recipe(recipe) = &self.0[number].definition {
                recipes.push(recipe.clone());
            }
        }
        recipes
    }

    /// The indexes among the structures with these numbers.
    pub fn indexes(&self, numbers: impl IntoIterator<Item = usize>) -> Vec<Index> {
        let mut indexes = Vec::new();
        for number in numbers {
            if let Definition::Index(index) = &self.0[number].definition {
                indexes.push(index.clone());
            }
        }
        indexes
    }

    /// Fills in the weights. Call it once, when every structure has been added.
    pub fn weigh(&mut self, samples: &[Sample], progress: &Progress) -> Result<()> {
        let recipes = self.recipes(0..self.0.len());
        let entities = samples.iter().map(|sample| sample.typical.len() + sample.largest.len());
        progress.begin("weighing recipes and indexes", entities.sum::<usize>() as u64);

        for (kind, sample) in samples.iter().enumerate() {
            let share = 1.0 / sample.typical.len() as f64;
            for entity in &sample.typical {
                self.weigh_on(entity, kind, share, &recipes);
                progress.advance(1)?;
            }
            // The largest entities count towards the worst case, and not towards the average.
            for entity in &sample.largest {
                self.weigh_on(entity, kind, 0.0, &recipes);
                progress.advance(1)?;
            }
        }
        Ok(())
    }

    /// Weighs each structure of a kind on one entity, which makes up `share` of the average.
    fn weigh_on(&mut self, entity: &Entity, kind: usize, share: f64, recipes: &[Recipe]) {
        let mut saved = entity.clone();
        derive::attach(&mut saved, recipes);

        for structure in self.0.iter_mut().filter(|structure| structure.kind == kind) {
            let added = structure.definition.added_to(&saved);
            let value_bytes = (added.entity_bytes + added.built_in.bytes) as f64;
            structure.bytes += share * value_bytes + share * added.composite.bytes as f64;

            // A built-in entry is a row in each direction.
            let rows = 2.0 * added.built_in.entries as f64 + added.composite.entries as f64;
            structure.rows += share * rows;
            structure.worst = structure.worst.max(LimitedTotals::of(&added));
        }
    }
}

impl Definition {
    /// What this structure alone adds to an entity. `saved` must have every derived property.
    fn added_to(&self, saved: &Entity) -> Footprint {
        let mut added = Footprint::default();
        match self {
            Self::Index(index) => {
                added.composite = IndexLoad::composite(saved, &index.factors(saved));
            }
            Self::Recipe(recipe) => saved.properties.visit_path(&recipe.name, &mut |value, _| {
                added.built_in += IndexLoad::built_in(saved, &recipe.name, value.size());
                added.entity_bytes += value.size();
            }),
        }
        added
    }
}
