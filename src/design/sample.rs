//! What a design knows of one kind: an even spread of its entities, and its largest ones.
//!
//! A kind is read once, here. Everything after works on the sample, so a larger kind takes little
//! longer to design.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::cases::query_of;
use super::hot_spots;
use super::largest::LargestEntities;
use super::others::OtherQueries;
use crate::derive::{self, Recipe, SequenceState};
use crate::error::{Cause, Error, Result};
use crate::model::{Entity, Index, KindStats, Partition, Progress, PropertyStats};
use crate::plan::{Planner, Statistics};
use crate::query::{ValueSet, Workload};
use crate::rules::Profile;
use crate::store::{Kind, Snapshot};
use crate::workspace::{KindView, Workspace, pulled_sizes};

/// Searches run on at most this many entities.
const MAX_SEARCHED: u64 = 100_000;

/// Recipes and indexes are weighed on at most this many entities.
const MAX_TYPICAL: u64 = 2000;

pub struct Sample {
    /// The name of the kind.
    pub name: String,
    pub partition: Partition,
    /// What the entities were taken from, which may be a stand-in.
    pub source: Arc<Snapshot>,
    /// The properties that the workload names.
    pub queried_properties: BTreeSet<String>,
    /// The entities that searches run on. They have only the queried properties.
    pub entities: Vec<Entity>,
    /// Whole entities, evenly spread, which stand for the average one.
    pub typical: Vec<Entity>,
    /// The whole entities that are most likely to pass a limit.
    pub largest: Vec<Entity>,
    /// The workspace's statistics, with a property added for each candidate recipe.
    pub stats: KindStats,
    /// How many entities the application has.
    pub real: u64,
    pub saves_a_day: f64,
    /// The indexed properties that rise with each save, if the kind is saved too often for that.
    pub hot_properties: Vec<String>,
    /// The recipes that the kind has now.
    pub recipes: Vec<Recipe>,
    /// The composite indexes that the kind has now.
    pub indexes: Vec<Index>,
    /// The recipes that a design may use, those that the kind has now included.
    pub candidates: Vec<Recipe>,
}

/// Takes a sample of each kind that the workload queries, in the order of their first mention.
pub fn take(
    workload: &Workload,
    workspace: &Workspace,
    others: &OtherQueries,
    progress: &Progress,
) -> Result<Vec<Sample>> {
    let mut samples: Vec<Sample> = Vec::new();
    for statement in &workload.statements {
        for shape in &statement.template.shapes {
            let query = query_of(statement, shape)?;
            let name = query.kind_name().unwrap_or_default();
            let source = workspace.data_for(query, progress)?;
            let Some(view) = KindView::of(&source, &query.partition, name) else {
                return Err(Cause::NoSample(name.to_owned()).into());
            };

            let known = samples.iter().position(|sample| sample.name == name);
            let position = known.unwrap_or(samples.len());
            if known.is_none() {
                samples.push(Sample::empty(source.clone(), view.kind, workload, others)?);
            }

            let properties = query.mentions().map(|(property, _)| property.to_owned());
            samples[position].queried_properties.extend(properties);
        }
    }

    for sample in &mut samples {
        sample.read_entities(progress)?;
    }
    Ok(samples)
}

impl Sample {
    /// A sample with the facts of its kind, and no entities yet.
    fn empty(
        snapshot: Arc<Snapshot>,
        kind: &Kind,
        workload: &Workload,
        others: &OtherQueries,
    ) -> Result<Self> {
        // Datastore's statistics lag, so they may count fewer entities than were pulled.
        let pulled = pulled_sizes(&snapshot)?.get(&kind.name).copied().unwrap_or(0);
        let size_of_data = pulled.max(kind.stats.entities);
        let usual_size = snapshot.stand_in().map_or(size_of_data, |it| it.entities);
        let recipes = snapshot.recipes().iter().filter(|recipe| recipe.kind == kind.name);
        let indexes = others.declared.iter().filter(|index| index.kind == kind.name);
        // A count by a sequence id reads it, though no query names it.
        let sequences = recipes.clone().filter(|recipe| recipe.is_sequence());
        Ok(Self {
            name: kind.name.clone(),
            partition: kind.partition.clone(),
            queried_properties: sequences.map(|recipe| recipe.name.clone()).collect(),
            entities: Vec::new(),
            typical: Vec::new(),
            largest: Vec::new(),
            stats: kind.stats.clone(),
            real: workload.entities.get(&kind.name).copied().unwrap_or(usual_size),
            saves_a_day: workload.saves_a_day.get(&kind.name).copied().unwrap_or(0.0),
            hot_properties: hot_spots::hot_properties(workload, &kind.name, &kind.stats),
            recipes: recipes.cloned().collect(),
            indexes: indexes.cloned().collect(),
            candidates: Vec::new(),
            source: snapshot.clone(),
        })
    }

    fn read_entities(&mut self, progress: &Progress) -> Result<()> {
        let source = self.source.clone();
        let view = KindView::of(&source, &self.partition, &self.name).ok_or(Cause::NoData)?;
        let stored = view.kind.stats.entities;
        let searched_step = stored.div_ceil(MAX_SEARCHED);
        let typical_step = stored.div_ceil(MAX_TYPICAL);

        let mut largest = LargestEntities::new(self.queried_properties.len());
        let mut position = 0u64;
        progress.begin(format!("sampling {}", self.name), stored);
        view.snapshot.each_entity::<Error>(view.kind, progress, |entity| {
            largest.consider(&entity, &self.queried_properties);
            if position.is_multiple_of(typical_step) {
                self.typical.push(entity.clone());
            }
            if position.is_multiple_of(searched_step) {
                let pruned = self.with_only_queried_properties(entity);
                self.entities.push(pruned);
            }
            position += 1;
            Ok(())
        })?;

        self.largest = largest.into_entities();
        Ok(())
    }

    /// A derived property that a query names outright is added, as if it were stored.
    fn with_only_queried_properties(&self, mut entity: Entity) -> Entity {
        let queried = &self.queried_properties;
        let named_recipes = self.recipes.iter().filter(|recipe| queried.contains(&recipe.name));
        derive::attach(&mut entity, named_recipes);

        // A path such as `author.name` needs the whole of `author`.
        let properties = &mut entity.properties.0;
        properties.retain(|(name, _)| queried.iter().any(|path| path.starts_with(&**name)));
        properties.shrink_to_fit();
        entity
    }

    /// How many real entities each sampled one stands for.
    pub fn scale(&self) -> f64 {
        self.real as f64 / self.entities.len() as f64
    }

    /// Sets the candidate recipes, and notes in the statistics which of them save a list, since the
    /// planner must know that.
    pub fn set_candidates(&mut self, candidates: Vec<Recipe>) {
        for recipe in &candidates {
            let stats = PropertyStats {
                lists: recipe.saves_list(&self.stats).into(),
                derived: true,
                ..PropertyStats::default()
            };
            self.stats.properties.entry(recipe.name.clone()).or_insert(stats);
        }
        self.candidates = candidates;
    }

    /// A planner that has every candidate recipe, and just these composite indexes.
    pub fn planner<'a>(&'a self, profile: &'a Profile, indexes: &'a [Index]) -> Planner<'a> {
        Planner { profile, indexes, recipes: &self.candidates, statistics: Some(self) }
    }
}

/// A design tells the planner which tactic to follow. So the planner needs to know what sort of
/// values each property has, and not how common they are.
impl Statistics for Sample {
    fn stats(&self) -> &KindStats {
        &self.stats
    }

    fn entries(&self, _: &str, _: &ValueSet) -> u64 {
        self.stats.entities
    }

    fn sequence(&self, property: &str) -> Option<&SequenceState> {
        self.source.kind(&self.partition, &self.name)?.sequence(property)
    }
}
