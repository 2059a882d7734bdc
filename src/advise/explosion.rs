//! What an index would hold, worked out by multiplying and without building it.

use std::collections::BTreeMap;

use crate::derive::{self, Recipe};
use crate::model::text::{counted, joined, thousands};
use crate::model::{Entity, Footprint, Index, IndexLoad, Key, LimitError, WriteLimits};

#[derive(Clone, Debug)]
pub struct Explosion {
    pub index: Index,
    pub total: IndexLoad,
    /// How many entities have each number of entries.
    histogram: BTreeMap<u64, u64>,
    /// The entity with the most entries, and how many values it has for each column.
    worst: Option<(Key, Vec<u64>)>,
    /// The limit that the worst entity would pass, counting all its other indexes.
    pub over_limit: Option<LimitError>,
}

impl Explosion {
    pub fn new(index: Index) -> Self {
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
    pub fn observe(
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
        let mut counts = self.histogram.iter();
        counts
            .find(|(_, entities)| left.checked_sub(**entities).map(|rest| left = rest).is_none())
            .map_or(0, |(entries, _)| *entries)
    }

    /// If two or more columns are lists: an index for each, and the worst entity's entries in them
    /// all. A merge join then serves equalities on the lists.
    pub fn split(&self) -> Option<(Vec<Index>, u64)> {
        let (ancestors, counts) = self.worst.as_ref()?.1.split_at(self.index.ancestor.into());
        let lists: Vec<_> = (0..counts.len()).filter(|at| counts[*at] > 1).collect();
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
        (lists.len() > 1).then(|| (lists.iter().map(keeping).collect(), entries))
    }

    pub fn describe(&self) -> Vec<String> {
        let mut lines = vec![format!(
            "{} in all; {} for the typical entity",
            counted(self.total.entries, "entry"),
            thousands(self.typical())
        )];
        if let Some((key, counts)) = self.worst.as_ref().filter(|_| self.most() > 1) {
            let names = self
                .index
                .ancestor
                .then_some("ancestors")
                .into_iter()
                .chain(self.index.columns.iter().map(|column| &*column.name));
            let factors = counts
                .iter()
                .zip(names)
                .filter(|(count, _)| **count > 1)
                .map(|(count, name)| format!("{count} {name}"));
            lines.push(format!(
                "the worst is {key}: {} is {}",
                joined(factors, " × "),
                counted(self.most(), "entry")
            ));
        }
        lines.extend(
            self.over_limit
                .as_ref()
                .map(|fault| format!("that entity could not be saved: {fault}")),
        );
        if let Some((indexes, entries)) = self.split().filter(|(_, entries)| *entries < self.most())
        {
            let parts = indexes.iter().map(|index| {
                format!("{index}{}", if index.is_built_in() { " (built in)" } else { "" })
            });
            lines.push(format!(
                "for equalities on the lists, a merge of {} needs only {}",
                joined(parts, " and "),
                thousands(entries)
            ));
        }
        lines
    }
}
