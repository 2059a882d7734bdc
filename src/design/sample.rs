//! What a design knows of one kind: a spread of its entities, and its largest ones.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use super::KindFacts;
use crate::advise::Unqueried;
use crate::derive::{self, Recipe, SequenceState};
use crate::error::{Cause, Error, Result};
use crate::formats::Place;
use crate::model::{Entity, Index, KindStats, Partition, Progress, PropertyStats, Value};
use crate::plan::{Planner, Statistics};
use crate::query::{Query, Shape, Statement, ValueSet, Workload};
use crate::rules::Profile;
use crate::store::Snapshot;
use crate::workspace::KindView;

/// Searches run on at most this many entities, so a larger kind takes little longer to design.
const SEARCHED: u64 = 100_000;
/// Whole entities kept for weighing recipes and indexes.
const WEIGHED: u64 = 2000;
/// Entities kept for being the largest by each measure.
const LARGEST: usize = 20;

pub struct Sample {
    pub name: String,
    pub partition: Partition,
    /// With only the properties that the workload names.
    pub entities: Vec<Entity>,
    /// Whole, and spread evenly.
    pub typical: Vec<Entity>,
    /// Whole: those most likely to pass a limit.
    pub largest: Vec<Entity>,
    /// Of the workspace, and with a note of each recipe considered.
    pub stats: KindStats,
    pub real: u64,
    pub saves_a_day: f64,
    pub recipes: Vec<Recipe>,
    pub indexes: Vec<Index>,
    pub named: BTreeSet<String>,
}

/// A shape that can be designed for, or the fault at its place in the file.
pub fn query_of<'a>(statement: &Statement, shape: &'a Shape) -> Result<&'a Query> {
    let fault = |offset: usize, cause: &str| {
        let place = match Place::in_text(statement.text(), offset) {
            Place::At(line, column) if statement.line > 0 => {
                Place::At(statement.line + line - 1, column)
            }
            _ => Place::File,
        };
        place.fault(cause).in_file(&statement.file).into()
    };
    match &shape.written.query {
        Ok(query) if query.kind.is_some() => Ok(query),
        Ok(_) => Err(fault(0, "a query without a kind has no indexes to design")),
        Err(error) => Err(fault(error.span.start, &error.message)),
    }
}

/// One for each kind that the workload queries.
pub fn take(workload: &Workload, snapshot: &Snapshot, progress: &Progress) -> Result<Vec<Sample>> {
    let mut kinds: Vec<(KindView<'_>, BTreeSet<String>)> = Vec::new();
    for statement in &workload.statements {
        for shape in &statement.template.shapes {
            let query = query_of(statement, shape)?;
            let name = query.kind_name().unwrap_or_default();
            let view = KindView::of(snapshot, &query.partition, name)
                .ok_or_else(|| Cause::NoSample(name.to_owned()))?;
            let at =
                kinds.iter().position(|(known, _)| known.kind.name == name).unwrap_or(kinds.len());
            if at == kinds.len() {
                kinds.push((view, BTreeSet::new()));
            }
            kinds[at].1.extend(query.mentions().map(|(name, _)| name.to_owned()));
        }
    }
    kinds.into_iter().map(|(view, named)| Sample::of(view, named, workload, progress)).collect()
}

impl Sample {
    fn of(
        KindView { snapshot, kind }: KindView<'_>,
        named: BTreeSet<String>,
        workload: &Workload,
        progress: &Progress,
    ) -> Result<Self> {
        let mut sample = Self {
            name: kind.name.clone(),
            partition: kind.partition.clone(),
            entities: Vec::new(),
            typical: Vec::new(),
            largest: Vec::new(),
            stats: kind.stats.clone(),
            real: workload.entities.get(&kind.name).copied().unwrap_or(kind.stats.entities),
            saves_a_day: workload.saves_a_day.get(&kind.name).copied().unwrap_or(0.0),
            recipes: snapshot.recipes().iter().filter(|it| it.kind == kind.name).cloned().collect(),
            indexes: snapshot
                .indexes()
                .iter()
                .filter(|it| it.kind == kind.name && !it.is_built_in())
                .map(Index::normalized)
                .collect(),
            named,
        };
        let [searched, weighed] =
            [SEARCHED, WEIGHED].map(|most| kind.stats.entities.div_ceil(most));
        let (mut place, mut leaders) = (0u64, vec![Leaders::default(); sample.named.len() + 2]);
        progress.begin(format!("sampling {}", kind.name), kind.stats.entities);
        snapshot.each_entity::<Error>(kind, progress, |entity| {
            leaders
                .iter_mut()
                .zip(sample.measures(&entity))
                .for_each(|(it, size)| it.consider(size, &entity));
            if place.is_multiple_of(weighed) {
                sample.typical.push(entity.clone());
            }
            if place.is_multiple_of(searched) {
                sample.entities.push(sample.pruned(entity));
            }
            place += 1;
            Ok(())
        })?;
        sample.largest =
            leaders.into_iter().flat_map(|it| it.0).map(|(_, entity)| entity).collect();
        Ok(sample)
    }

    /// Its size, the product of its lists' lengths, and the size of each named property.
    fn measures(&self, entity: &Entity) -> impl Iterator<Item = u64> {
        let lengths = entity.properties.0.iter().map(|(_, field)| match &field.value {
            Value::List(elements) => elements.len().max(1) as u64,
            _ => 1,
        });
        let size_of = |name: &String| {
            let mut size = 0;
            entity.properties.visit_path(name, &mut |value, _| size += value.size());
            size
        };
        [entity.size(), lengths.fold(1, u64::saturating_mul)]
            .into_iter()
            .chain(self.named.iter().map(size_of))
    }

    /// A derived property that a query names outright counts as stored.
    fn pruned(&self, mut entity: Entity) -> Entity {
        derive::attach(&mut entity, self.recipes.iter().filter(|it| self.named.contains(&it.name)));
        entity
            .properties
            .0
            .retain(|(own, _)| self.named.iter().any(|path| path.starts_with(&**own)));
        entity.properties.0.shrink_to_fit();
        entity
    }

    /// How many real entities each sampled one stands for.
    pub fn scale(&self) -> f64 {
        self.real as f64 / self.entities.len() as f64
    }

    /// So that the planner knows whether the derived property is a list.
    pub fn note(&mut self, recipe: &Recipe) {
        let stats = PropertyStats {
            lists: recipe.saves_list(&self.stats).into(),
            derived: true,
            ..PropertyStats::default()
        };
        self.stats.properties.entry(recipe.name.clone()).or_insert(stats);
    }

    pub fn planner<'a>(
        &'a self,
        profile: &'a Profile,
        recipes: &'a [Recipe],
        indexes: &'a [Index],
    ) -> Planner<'a> {
        Planner { profile, indexes, recipes, statistics: Some(self) }
    }

    pub fn into_facts(self) -> KindFacts {
        let mut unqueried =
            Unqueried::among(&self.name, &self.stats, |name| self.named.contains(name));
        unqueried.bytes =
            (unqueried.bytes as f64 * self.real as f64 / self.stats.entities as f64) as u64;
        let Self { name, stats, real, saves_a_day, entities, .. } = self;
        KindFacts { name, stats, sampled: entities.len() as u64, real, saves_a_day, unqueried }
    }
}

/// A tactic is fixed, so the planner needs only the properties' natures and not their counts.
impl Statistics for Sample {
    fn stats(&self) -> &KindStats {
        &self.stats
    }

    fn entries(&self, _: &str, _: &ValueSet) -> u64 {
        self.stats.entities
    }

    fn sequence(&self, _: &str) -> Option<&SequenceState> {
        None
    }
}

/// The largest entities by one measure, largest first.
#[derive(Clone, Default)]
struct Leaders(Vec<(u64, Entity)>);

impl Leaders {
    fn consider(&mut self, size: u64, entity: &Entity) {
        if self.0.get(LARGEST - 1).is_none_or(|(least, _)| size > *least) {
            self.0.push((size, entity.clone()));
            self.0.sort_by_key(|(size, _)| Reverse(*size));
            self.0.truncate(LARGEST);
        }
    }
}
