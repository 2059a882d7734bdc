//! The price of each way to answer a query, and of each fix, counted by running or deriving.

use std::ops::ControlFlow;

use super::route::Setting;
use super::survey::KindView;
use super::{Action, Report, Result};
use crate::advise::Explosion;
use crate::derive::{self, Recipe};
use crate::exec::{Run, Window};
use crate::model::text::{bytes, counted, thousands};
use crate::model::{Footprint, Index, IndexLoad, Progress, WriteLimits};
use crate::plan::Strategy;
use crate::query::Span;
use crate::rules::INDEX_LIMIT;
use crate::store::StoreError;

#[derive(Clone, Debug)]
pub struct Alternative {
    pub strategy: Strategy,
    /// Or why it cannot run.
    pub run: Result<Run, String>,
    pub queries: usize,
    /// Composite indexes that it scans, and those of them that are not declared.
    pub composites: Vec<Index>,
    pub missing: Vec<Index>,
    /// Index entries that its recipes and composite indexes add to the average entity's write.
    pub added_entries: f64,
}

/// What the queried kind takes up, by Google's formulas, with its derived properties' entries.
#[derive(Clone, Copy, Debug, serde::Serialize)]
pub struct Storage {
    pub entities: u64,
    pub entity_bytes: u64,
    pub built_in: IndexLoad,
    pub composite: IndexLoad,
}

impl Report {
    pub(crate) fn storage(&self) -> Option<Storage> {
        let snapshot = self.snapshot.0.as_ref()?;
        let kind = snapshot.kind(&self.request.namespace, self.query.as_ref()?.kind_name()?)?;
        let (mut built_in, mut composite) = (IndexLoad::default(), IndexLoad::default());
        kind.stats.properties.values().for_each(|stats| built_in += stats.load);
        kind.composite_loads().for_each(|load| composite += load);
        Some(Storage {
            entities: kind.stats.entities,
            entity_bytes: kind.stats.bytes,
            built_in,
            composite,
        })
    }

    /// Runs every route, each with the best indexes that it could have.
    pub(crate) fn compare(&mut self, progress: &Progress) -> Result<()> {
        let (Some(query), Some(snapshot), Some(chosen)) =
            (&self.query, &self.snapshot.0, &self.route)
        else {
            return Ok(());
        };
        let setting = Setting::new(self, query, progress)?;
        let mut alternatives = Vec::new();
        for strategy in [
            Strategy::AsWritten,
            Strategy::Equalities,
            Strategy::Subqueries,
            Strategy::SequenceId,
            Strategy::Scan,
        ] {
            let is_chosen = self.strategy() == Some(strategy);
            let route = if is_chosen {
                Some(chosen.clone())
            } else {
                setting.route(strategy, strategy == Strategy::Scan)
            };
            let mut alternative = Alternative {
                strategy,
                run: Err("rejected".to_owned()),
                queries: 0,
                composites: Vec::new(),
                missing: Vec::new(),
                added_entries: 0.0,
            };
            let Some(route) = route else {
                alternatives.extend((strategy == Strategy::AsWritten).then_some(alternative));
                continue;
            };
            let is_same = |(sent, _): &(crate::query::Query, _)| sent.filter == query.filter;
            if !is_chosen
                && strategy != Strategy::AsWritten
                && strategy != Strategy::SequenceId
                && self.plan.as_ref().is_some_and(|plan| plan.is_served())
                && route.sent.iter().all(is_same)
            {
                continue;
            }
            let known = self.run.clone().filter(|run| is_chosen && run.complete);
            let run = known.map_or_else(
                || {
                    self.run_route(snapshot, &route, &Window::COUNT_ONLY, progress, &mut |_| {
                        ControlFlow::Continue(())
                    })
                },
                Ok,
            );
            progress.check()?;
            alternative.run = run.map_err(|error| error.to_string());
            (alternative.queries, alternative.missing) = (route.sent.len(), route.missing());
            alternative.composites =
                route.indexes().into_iter().filter(|index| !index.is_built_in()).collect();
            if let Some(view) = setting.view.filter(|_| alternative.run.is_ok()) {
                let recipes = route.rewrite.iter().flat_map(|rewrite| rewrite.recipes());
                let mut entries: u64 = recipes
                    .filter_map(|name| view.kind.stats.properties.get(name))
                    .map(|stats| stats.load.entries)
                    .sum();
                for index in &alternative.composites {
                    entries += snapshot.index_load(view.kind, index, progress)?.entries;
                }
                alternative.added_entries = entries as f64 / view.kind.stats.entities as f64;
            }
            alternatives.push(alternative);
        }
        self.alternatives = alternatives;
        Ok(())
    }

    /// Works out what each index or recipe on offer would add, before it is built.
    pub(crate) fn price_fixes(&mut self, progress: &Progress) -> Result<()> {
        let (snapshot, now, limits) =
            (self.snapshot.0.clone(), self.request.clock(), self.profile().write_limits);
        let kind = self.query.as_ref().and_then(|query| query.kind_name());
        let Some(view) = snapshot
            .as_deref()
            .zip(kind)
            .and_then(|(snapshot, kind)| KindView::of(snapshot, &self.request.namespace, kind))
        else {
            return Ok(());
        };
        for fix in &mut self.fixes {
            fix.price = match &fix.action {
                Action::Build(indexes) => {
                    let explosions = view.explosions(indexes, &limits, progress)?;
                    for Explosion { index, over_limit, .. } in &explosions {
                        let message =
                            |fault| format!("{index} cannot be built: for one entity, {fault}");
                        self.diagnostics.extend(
                            over_limit
                                .iter()
                                .map(|fault| INDEX_LIMIT.at(Span::default(), message(fault))),
                        );
                    }
                    explosions.iter().flat_map(Explosion::describe).collect()
                }
                Action::Derive(recipes) => view.price(recipes, now, &limits, progress)?,
                _ => Vec::new(),
            };
        }
        Ok(())
    }
}

impl KindView<'_> {
    pub fn explosions(
        &self,
        indexes: &[Index],
        limits: &WriteLimits,
        progress: &Progress,
    ) -> Result<Vec<Explosion>> {
        let mut explosions: Vec<_> = indexes
            .iter()
            .filter(|index| index.kind == self.kind.name)
            .cloned()
            .map(Explosion::new)
            .collect();
        let needed = || {
            self.snapshot
                .recipes()
                .iter()
                .filter(|recipe| indexes.iter().any(|index| index.mentions(&recipe.name)))
        };
        if !explosions.is_empty() {
            progress.begin("sizing indexes", self.kind.stats.entities);
            self.snapshot.each_entity::<StoreError>(self.kind, progress, |mut entity| {
                derive::attach(&mut entity, needed());
                explosions.iter_mut().for_each(|explosion| {
                    explosion.observe(
                        &entity,
                        self.snapshot.recipes(),
                        self.snapshot.indexes(),
                        limits,
                    )
                });
                Ok(())
            })?;
        }
        Ok(explosions)
    }

    /// What deriving `recipes` would add, in words.
    pub fn price(
        &self,
        recipes: &[Recipe],
        now: i64,
        limits: &WriteLimits,
        progress: &Progress,
    ) -> Result<Vec<String>> {
        let recipes: Vec<_> = recipes.iter().map(|recipe| recipe.as_of(Some(now))).collect();
        let (mut total, mut changed, mut worst) = (IndexLoad::default(), 0, None);
        progress.begin("sizing recipes", self.kind.stats.entities);
        self.snapshot.each_entity::<StoreError>(self.kind, progress, |entity| {
            let mut added = IndexLoad::default();
            for recipe in &recipes {
                let values = if recipe.is_sequence() {
                    vec![crate::model::Value::Int(1)]
                } else {
                    recipe.values(&entity)
                };
                values.iter().for_each(|value| {
                    added += IndexLoad::built_in(&entity, &recipe.name, value.size())
                });
            }
            total += added;
            changed += u64::from(added.entries > 0);
            if worst.as_ref().is_none_or(|(most, _)| added.entries > *most) {
                worst = Some((added.entries, entity));
            }
            Ok(())
        })?;
        let entities = self.kind.stats.entities;
        let average = total.entries as f64 / entities as f64;
        let mut lines = vec![format!(
            "+{average:.1} entries and +{} for each entity; {} to save again",
            bytes(total.bytes / entities),
            counted(changed, "entity")
        )];
        if let Some((_, mut entity)) = worst {
            let kept = self
                .snapshot
                .recipes()
                .iter()
                .filter(|old| recipes.iter().all(|new| new.name != old.name));
            derive::attach(&mut entity, kept.chain(&recipes));
            let footprint = Footprint::of(&entity, self.snapshot.indexes());
            lines.push(match limits.check(&entity, &footprint) {
                Ok(()) => format!(
                    "the worst, {}, would have {} of {} entries",
                    entity.key,
                    thousands(footprint.entries()),
                    thousands(limits.entries)
                ),
                Err(fault) => format!("{} could not be saved: {fault}", entity.key),
            });
        }
        lines.extend(recipes.iter().filter_map(Recipe::warning));
        Ok(lines)
    }
}
