//! What an index would hold, worked out by multiplying and without building it.

use std::collections::BTreeMap;

use super::KindView;
use crate::derive::{self, Recipe};
use crate::error::{Error, Result};
use crate::model::{Entity, Footprint, Index, IndexLoad, Key, LimitError, Progress, WriteLimits};
use crate::store::Snapshot;

#[derive(Clone, Debug)]
pub struct Explosion {
    pub index: Index,
    pub total: IndexLoad,
    /// How many entities have each number of entries.
    histogram: BTreeMap<u64, u64>,
    /// The entity with the most entries, and how many values it has for each column.
    pub worst: Option<(Key, Vec<u64>)>,
    /// The limit that the worst entity would pass, counting all its other indexes.
    pub over_limit: Option<LimitError>,
}

impl Explosion {
    fn new(index: Index) -> Self {
        Self {
            index,
            total: IndexLoad::default(),
            histogram: BTreeMap::new(),
            worst: None,
            over_limit: None,
        }
    }

    /// `entity` has the derived properties that the index needs. `recipes` and `declared` are all
    /// that the workspace has, which count towards the limits too.
    fn observe(
        &mut self,
        entity: &Entity,
        recipes: &[Recipe],
        declared: &[Index],
        limits: &WriteLimits,
    ) {
        let factors = self.index.factors(entity);
        let load = IndexLoad::composite(entity, &factors);
        if load.entries > self.most() {
            let others =
                declared.iter().filter(|other| other.normalized() != self.index.normalized());
            let mut saved = entity.clone();
            derive::attach(&mut saved, recipes);
            let footprint = Footprint::of(&saved, others.chain([&self.index]));
            self.over_limit = limits.check_totals(&footprint).err().or(self.over_limit.take());
            self.worst = Some((
                entity.key.clone(),
                factors.iter().map(|values| values.len() as u64).collect(),
            ));
        }
        self.total += load;
        *self.histogram.entry(load.entries).or_default() += 1;
    }

    pub fn most(&self) -> u64 {
        self.histogram.last_key_value().map_or(0, |(entries, _)| *entries)
    }

    /// The median.
    pub fn typical(&self) -> u64 {
        let mut left = self.histogram.values().sum::<u64>() / 2;
        for (entries, entities) in &self.histogram {
            if left < *entities {
                return *entries;
            }
            left -= entities;
        }
        0
    }

    /// If two or more columns are lists: an index for each, and the worst entity's entries in them
    /// all. A merge join then serves equalities on the lists.
    pub fn split(&self) -> Option<(Vec<Index>, u64)> {
        let (ancestors, counts) = self.worst.as_ref()?.1.split_at(self.index.ancestor.into());
        let lists: Vec<_> = (0..counts.len()).filter(|at| counts[*at] > 1).collect();
        if lists.len() < 2 {
            return None;
        }
        let keeping = |kept: &usize| {
            let columns = self
                .index
                .columns
                .iter()
                .enumerate()
                .filter(|(at, _)| at == kept || !lists.contains(at));
            Index {
                columns: columns.map(|(_, column)| column.clone()).collect(),
                ..self.index.clone()
            }
        };
        let entries =
            lists.iter().map(|at| counts[*at]).sum::<u64>() * ancestors.iter().product::<u64>();
        Some((lists.iter().map(keeping).collect(), entries))
    }
}

impl KindView<'_> {
    /// One for each of the indexes that is of this kind.
    pub fn explosions(
        &self,
        indexes: &[Index],
        limits: &WriteLimits,
        progress: &Progress,
    ) -> Result<Vec<Explosion>> {
        let own = indexes.iter().filter(|index| index.kind == self.kind.name);
        let mut explosions: Vec<_> = own.cloned().map(Explosion::new).collect();
        if explosions.is_empty() {
            return Ok(explosions);
        }
        let (recipes, declared) = (self.snapshot.recipes(), self.snapshot.indexes());
        let needed: Vec<_> = recipes
            .iter()
            .filter(|it| indexes.iter().any(|index| index.mentions(&it.name)))
            .collect();
        progress.begin("sizing indexes", self.kind.stats.entities);
        self.snapshot.each_entity::<Error>(self.kind, progress, |mut entity| {
            derive::attach(&mut entity, needed.iter().copied());
            for explosion in &mut explosions {
                explosion.observe(&entity, recipes, declared, limits);
            }
            Ok(())
        })?;
        Ok(explosions)
    }
}

impl Explosion {
    /// In every namespace that has the indexes' kinds.
    pub fn of(
        indexes: &[Index],
        snapshot: &Snapshot,
        limits: &WriteLimits,
        progress: &Progress,
    ) -> Result<Vec<Self>> {
        let mut all = Vec::new();
        for kind in snapshot.kinds() {
            all.extend(KindView { snapshot, kind }.explosions(indexes, limits, progress)?);
        }
        Ok(all)
    }
}
