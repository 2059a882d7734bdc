//! The recipes and composite indexes that designs are made of, and what each weighs.

use super::sample::Sample;
use crate::derive::{self, Recipe};
use crate::error::Result;
use crate::model::{Entity, Footprint, Index, IndexLoad, Progress};

#[derive(Clone, PartialEq)]
pub enum Thing {
    Recipe(Recipe),
    Index(Index),
}

pub struct Part {
    pub thing: Thing,
    pub kind: usize,
    /// Whether the workspace has it now.
    pub exists: bool,
    /// What it adds to the average entity: bytes in all, and rows written.
    pub bytes: f64,
    pub rows: f64,
    /// The most that it adds to any entity, in the order of [`limited`].
    pub worst: [u64; 3],
}

#[derive(Default)]
pub struct Parts(pub Vec<Part>);

/// The totals that have a limit for one entity.
pub fn limited(footprint: &Footprint) -> [u64; 3] {
    [footprint.entries(), footprint.composite.bytes, footprint.entity_bytes]
}

impl Parts {
    /// Its number, which is new if need be.
    pub fn number(&mut self, thing: Thing, kind: usize, sample: &Sample) -> usize {
        if let Some(known) = self.0.iter().position(|part| part.thing == thing) {
            return known;
        }
        let exists = match &thing {
            Thing::Recipe(recipe) => sample.recipes.contains(recipe),
            Thing::Index(index) => sample.indexes.contains(index),
        };
        self.0.push(Part { thing, kind, exists, bytes: 0.0, rows: 0.0, worst: [0; 3] });
        self.0.len() - 1
    }

    pub fn recipes<'a>(&'a self, numbers: impl IntoIterator<Item = &'a usize>) -> Vec<Recipe> {
        let recipe = |at: &usize| {
            if let Thing::Recipe(it) = &self.0[*at].thing { Some(it.clone()) } else { None }
        };
        numbers.into_iter().filter_map(recipe).collect()
    }

    pub fn indexes<'a>(&'a self, numbers: impl IntoIterator<Item = &'a usize>) -> Vec<Index> {
        let index = |at: &usize| {
            if let Thing::Index(it) = &self.0[*at].thing { Some(it.clone()) } else { None }
        };
        numbers.into_iter().filter_map(index).collect()
    }

    pub fn weigh(&mut self, samples: &[Sample], progress: &Progress) -> Result<()> {
        let recipes = self.recipes(&Vec::from_iter(0..self.0.len()));
        progress.begin(
            "weighing recipes and indexes",
            samples.iter().map(|it| it.typical.len() as u64).sum(),
        );
        for (kind, sample) in samples.iter().enumerate() {
            let typical =
                sample.typical.iter().map(|entity| (entity, 1.0 / sample.typical.len() as f64));
            for (entity, weight) in typical.chain(sample.largest.iter().map(|entity| (entity, 0.0)))
            {
                let mut saved = entity.clone();
                derive::attach(&mut saved, &recipes);
                for part in self.0.iter_mut().filter(|part| part.kind == kind) {
                    let added = part.thing.added_to(&saved);
                    part.bytes += weight * (added.entity_bytes + added.built_in.bytes) as f64
                        + weight * added.composite.bytes as f64;
                    part.rows += weight
                        * (2.0 * added.built_in.entries as f64 + added.composite.entries as f64);
                    part.worst
                        .iter_mut()
                        .zip(limited(&added))
                        .for_each(|(worst, own)| *worst = own.max(*worst));
                }
                progress.advance(1)?;
            }
        }
        Ok(())
    }
}

impl Thing {
    /// `saved` has every derived property.
    fn added_to(&self, saved: &Entity) -> Footprint {
        let mut added = Footprint::default();
        match self {
            Self::Index(index) => {
                added.composite = IndexLoad::composite(saved, &index.factors(saved))
            }
            Self::Recipe(recipe) => saved.properties.visit_path(&recipe.name, &mut |value, _| {
                added.built_in += IndexLoad::built_in(saved, &recipe.name, value.size());
                added.entity_bytes += value.size();
            }),
        }
        added
    }
}
