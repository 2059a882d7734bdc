//! The price of each way to answer a query, and of each fix, counted by running or deriving.

use std::ops::ControlFlow::Continue;

use super::router::Router;
use super::{Answered, Fix, Judged, Remedy, Routed};
use crate::error::{ErrorKind, Result};
use crate::exec::{Bounds, Run, Window};
use crate::model::Progress;
use crate::plan::{Route, Strategy};
use crate::query::Span;
use crate::rules::LateDiagnostic;
use crate::workspace::{Explosion, RecipePrice};

#[derive(Clone, Debug)]
pub struct Alternative {
    pub strategy: Strategy,
    pub outcome: Result<Trial, Obstacle>,
}

#[derive(Clone, Debug)]
pub struct Trial {
    pub route: Route,
    pub run: Run,
    /// Index entries that its recipes and composite indexes add to the average entity's write.
    pub added_entries: f64,
}

/// Why a route cannot be tried.
#[derive(Clone, Copy, Debug)]
pub enum Obstacle {
    Rejected,
    IndexLimit,
    OtherOrder,
}

/// What a fix would add to the workspace.
#[derive(Clone, Debug)]
pub enum Price {
    Unknown,
    Indexes(Vec<Explosion>),
    Recipes(RecipePrice),
}

impl Answered {
    /// Runs every route, each with the best indexes that it could have.
    pub(super) fn alternatives(&self, progress: &Progress) -> Result<Vec<Alternative>> {
        let Routed { judged, route: chosen, usable, .. } = &self.routed;
        let Some(router) = Router::new(judged, &usable.recipes, progress) else {
            return Ok(Vec::new());
        };
        let is_served = judged.plan().is_some_and(|plan| plan.is_served());
        let repeats_query = |route: &Route| {
            is_served
                && !matches!(route.strategy(), Strategy::AsWritten | Strategy::SequenceId)
                && route.sent.iter().all(|sent| sent.query.filter == router.query.filter)
        };
        let mut alternatives = Vec::new();
        for strategy in Strategy::ALL {
            let outcome = if strategy == chosen.strategy() {
                self.trial(chosen.clone(), progress)?
            } else {
                match router.route(strategy, strategy == Strategy::Scan) {
                    Some(route) if !repeats_query(&route) => self.trial(route, progress)?,
                    _ if strategy != Strategy::AsWritten => continue,
                    _ if judged.plan().is_some() => Err(Obstacle::IndexLimit),
                    _ => Err(Obstacle::Rejected),
                }
            };
            alternatives.push(Alternative { strategy, outcome });
        }
        Ok(alternatives)
    }

    fn trial(&self, route: Route, progress: &Progress) -> Result<Result<Trial, Obstacle>> {
        let Some(bounds) = Bounds::of(&route) else { return Ok(Err(Obstacle::OtherOrder)) };
        let run = if route.strategy() == self.routed.route.strategy() && self.run.complete {
            self.run.clone()
        } else {
            match self
                .routed
                .run_route(&route, &bounds, &Window::COUNT_ONLY, progress, &mut |_| Continue(()))
            {
                Err(error) if error.kind() == ErrorKind::Limit => {
                    return Ok(Err(Obstacle::IndexLimit));
                }
                run => run?,
            }
        };
        let added_entries = self.routed.judged.entries_added_by(&route, progress)?;
        Ok(Ok(Trial { route, run, added_entries }))
    }
}

impl Judged {
    fn entries_added_by(&self, route: &Route, progress: &Progress) -> Result<f64> {
        let Some(view) = self.view() else { return Ok(0.0) };
        let stats = &view.kind.stats;
        let derived = route.recipes().into_iter().filter_map(|name| stats.properties.get(name));
        let mut entries: u64 = derived.map(|property| property.load.entries).sum();
        for index in route.composites() {
            entries += view.snapshot.index_load(view.kind, &index, progress)?.entries;
        }
        Ok(entries as f64 / stats.entities as f64)
    }

    /// Works out what each index or recipe on offer would add, and warns of those that cannot be built.
    pub(super) fn price(&mut self, fixes: &mut [Fix], progress: &Progress) -> Result<()> {
        let (Some(view), saving) = (self.view(), self.settings().saving()) else { return Ok(()) };
        let mut warnings = Vec::new();
        for fix in fixes {
            match &fix.remedy {
                Remedy::Build(indexes, _) => {
                    let explosions = view.explosions(indexes, &saving.limits, progress)?;
                    for Explosion { index, over_limit, .. } in &explosions {
                        warnings.extend(over_limit.iter().map(|fault| {
                            LateDiagnostic::IndexLimit(index, fault).at(Span::default())
                        }));
                    }
                    fix.price = Price::Indexes(explosions);
                }
                Remedy::Derive(recipes) => {
                    fix.price = Price::Recipes(view.price(recipes, saving, progress)?)
                }
                _ => {}
            }
        }
        self.note(warnings);
        Ok(())
    }
}
