//! What an index would hold, worked out by multiplying and without building it.

use std::collections::BTreeMap;

use super::KindView;
use crate::derive::{self, Recipe};
use crate::error::Result;
use crate::model::{Entity, Footprint, Index, IndexLoad, Key, LimitError, Progress, WriteLimits};
use crate::store::{Snapshot, StoreError};

/// An entity has an entry in an index for each combination of its columns' values, so an index on
/// several lists can explode in size.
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

    /// Counts one entity, which has the derived properties that the index needs.
    fn observe(&mut self, entity: &Entity, snapshot: &Snapshot, limits: &WriteLimits) {
        let factors = self.index.factors(entity);
        let load = IndexLoad::composite(entity, &factors);
        if load.entries > self.most() {
            let counts = factors.iter().map(|values| values.len() as u64).collect();
            self.worst = Some((entity.key.clone(), counts));
            if let Err(fault) = limits.check_totals(&self.footprint(entity, snapshot)) {
                self.over_limit = Some(fault);
            }
        }
        self.total += load;
        *self.histogram.entry(load.entries).or_default() += 1;
    }

    /// What saving an entity would write with this index, and all that the workspace has besides.
    fn footprint(&self, entity: &Entity, snapshot: &Snapshot) -> Footprint {
        let mut saved = entity.clone();
        derive::attach(&mut saved, snapshot.recipes());

        let own = self.index.normalized();
        let others = snapshot.indexes().iter().filter(|other| other.normalized() != own);
        Footprint::of(&saved, others.chain([&self.index]))
    }

    /// The most entries that any one entity has.
    pub fn most(&self) -> u64 {
        self.histogram.last_key_value().map_or(0, |(entries, _)| *entries)
    }

    /// The median of the entities' numbers of entries.
    pub fn typical(&self) -> u64 {
        let mut entities_to_pass = self.histogram.values().sum::<u64>() / 2;
        for (&entries, &entities) in &self.histogram {
            if entities_to_pass < entities {
                return entries;
            }
            entities_to_pass -= entities;
        }
        0
    }

    /// If two or more columns are lists, this gives an index for each list, and the worst entity's
    /// entries in those together. A merge join of them serves equalities on the lists.
    ///
    /// With 4 tags and 3 authors, `(tags, authors, date)` has 4 × 3 entries. It splits into
    /// `(tags, date)` and `(authors, date)`, which have 4 + 3.
    pub fn split(&self) -> Option<(Vec<Index>, u64)> {
        let (_, counts) = self.worst.as_ref()?;
        // An ancestor index has one more count in front: the number of the entity's ancestors.
        let (ancestors, counts) =
            if self.index.ancestor { (*counts.first()?, &counts[1..]) } else { (1, &counts[..]) };
        let lists: Vec<usize> = (0..counts.len()).filter(|&column| counts[column] > 1).collect();
        if lists.len() < 2 {
            return None;
        }

        let mut indexes = Vec::new();
        let mut entries = 0;
        for &kept_list in &lists {
            let mut index = Index { columns: Vec::new(), ..self.index.clone() };
            for (position, column) in self.index.columns.iter().enumerate() {
                if position == kept_list || !lists.contains(&position) {
                    index.columns.push(column.clone());
                }
            }
            indexes.push(index);
            entries += ancestors * counts[kept_list];
        }
        Some((indexes, entries))
    }

    /// Sizes the indexes in every namespace that has their kinds.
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

impl KindView<'_> {
    /// Sizes each of the indexes that is of this kind, in one pass over its entities.
    pub fn explosions(
        &self,
        indexes: &[Index],
        limits: &WriteLimits,
        progress: &Progress,
    ) -> Result<Vec<Explosion>> {
        self.size_until(indexes, limits, progress, |_| false)
    }

    /// An index that some entity would have too many entries in, with the limit that it passes.
    pub fn first_over_limit(
        &self,
        indexes: &[Index],
        limits: &WriteLimits,
        progress: &Progress,
    ) -> Result<Option<(Index, LimitError)>> {
        let is_over = |explosion: &Explosion| explosion.over_limit.is_some();
        let explosions = self.size_until(indexes, limits, progress, is_over)?;
        Ok(explosions.into_iter().find_map(|it| Some((it.index, it.over_limit?))))
    }

    /// Sizes the indexes, but reads no further once one of them is `enough`.
    fn size_until(
        &self,
        indexes: &[Index],
        limits: &WriteLimits,
        progress: &Progress,
        is_enough: fn(&Explosion) -> bool,
    ) -> Result<Vec<Explosion>> {
        let own = indexes.iter().filter(|index| index.kind == self.kind.name);
        let mut explosions: Vec<_> = own.cloned().map(Explosion::new).collect();
        if explosions.is_empty() {
            return Ok(explosions);
        }

        // Deriving is slow, so only the properties that the indexes have are derived.
        let mut needed: Vec<&Recipe> = self.snapshot.recipes().iter().collect();
        needed.retain(|recipe| indexes.iter().any(|index| index.mentions(&recipe.name)));

        progress.begin("sizing indexes", self.kind.stats.entities);
        let pass = self.snapshot.each_entity(self.kind, progress, |mut entity| {
            derive::attach(&mut entity, needed.iter().copied());
            for explosion in &mut explosions {
                explosion.observe(&entity, self.snapshot, limits);
            }
            if explosions.iter().any(is_enough) { Err(EndOfPass::Enough) } else { Ok(()) }
        });
        if let Err(EndOfPass::Failed(error)) = pass {
            return Err(error.into());
        }
        Ok(explosions)
    }
}

/// Why a pass over a kind ended before its last entity.
enum EndOfPass {
    Enough,
    Failed(StoreError),
}

impl From<StoreError> for EndOfPass {
    fn from(error: StoreError) -> Self {
        Self::Failed(error)
    }
}
