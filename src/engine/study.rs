//! The price of each way to answer a query, and of each fix, counted by running or deriving.

use std::ops::ControlFlow::Continue;

use super::router::{IndexesAllowed, Router};
use super::{Answered, Fix, Judged, Remedy, Routed};
use crate::error::{ErrorKind, Result};
use crate::exec::{Bounds, Run, Window};
use crate::model::Progress;
use crate::plan::{Plan, Route, Strategy};
use crate::query::Span;
use crate::rules::LateDiagnostic;
use crate::workspace::{Explosion, RecipePrice};

/// How one strategy fares with the query.
#[derive(Clone, Debug)]
pub struct Alternative {
    pub strategy: Strategy,
    pub outcome: Result<TriedRoute, Obstacle>,
}

#[derive(Clone, Debug)]
pub struct TriedRoute {
    pub route: Route,
    pub run: Run,
    /// Index entries that its recipes and composite indexes add to the average entity's write.
    pub added_entries: f64,
}

/// Why a route cannot be tried.
#[derive(Clone, Copy, Debug)]
pub enum Obstacle {
    Rejected,
    /// Some entity would have too many entries in an index that it needs.
    IndexLimit,
    /// The query's cursor is no place in its order.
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
    /// Runs every route, each with the best indexes that it could have. The query as written is
    /// listed even if it cannot run, and the other strategies only where they apply.
    pub(super) fn alternatives(&self, progress: &Progress) -> Result<Vec<Alternative>> {
        let Routed { judged, route: chosen, usable, .. } = &self.routed;
        let Some(router) = Router::new(judged, &usable.recipes, progress) else {
            return Ok(Vec::new());
        };
        let mut alternatives = Vec::new();
        for strategy in Strategy::ALL {
            let route = if strategy == chosen.strategy() {
                Some(chosen.clone())
            } else {
                route_to_compare(&router, strategy)
            };
            let outcome = match route {
                Some(route) => self.try_route(route, progress)?,
                None if strategy != Strategy::AsWritten => continue,
                // Any index was allowed, so an accepted query fails only if one cannot be built.
                None if judged.plan().is_some() => Err(Obstacle::IndexLimit),
                None => Err(Obstacle::Rejected),
            };
            alternatives.push(Alternative { strategy, outcome });
        }
        Ok(alternatives)
    }

    /// Runs the route to count its cost, or reuses the answer's own run if that was complete. The
    /// inner error is why this route cannot be tried, and the outer one ends the whole study.
    fn try_route(&self, route: Route, progress: &Progress) -> Result<Result<TriedRoute, Obstacle>> {
        let Some(bounds) = Bounds::of(&route) else { return Ok(Err(Obstacle::OtherOrder)) };
        let has_run_whole = route.strategy() == self.routed.route.strategy() && self.run.complete;
        let run = if has_run_whole {
            self.run.clone()
        } else {
            let window = &Window::COUNT_ONLY;
            match self.routed.run_route(&route, &bounds, window, progress, &mut |_| Continue(())) {
                Ok(run) => run,
                Err(error) if error.kind() == ErrorKind::Limit => {
                    return Ok(Err(Obstacle::IndexLimit));
                }
                Err(error) => return Err(error),
            }
        };
        let added_entries = self.routed.judged.entries_added_by(&route, progress)?;
        Ok(Ok(TriedRoute { route, run, added_entries }))
    }
}

/// The best route of a strategy, unless it would only send the query that already runs as written.
fn route_to_compare(router: &Router<'_>, strategy: Strategy) -> Option<Route> {
    // A scan is the baseline that asks for nothing, so it gets no new index.
    let indexes =
        if strategy == Strategy::Scan { IndexesAllowed::Declared } else { IndexesAllowed::Any };
    let route = router.route(strategy, indexes)?;

    let repeats_query = router.judged.plan().is_some_and(Plan::is_served)
        && !matches!(route.strategy(), Strategy::AsWritten | Strategy::SequenceId)
        && route.sent.iter().all(|sent| sent.query.filter == router.query.filter);
    if repeats_query { None } else { Some(route) }
}

impl Judged {
    /// The index entries that a route's recipes and composite indexes add to the average entity.
    fn entries_added_by(&self, route: &Route, progress: &Progress) -> Result<f64> {
        let Some(view) = self.view() else { return Ok(0.0) };
        let stats = &view.kind.stats;
        let mut entries = 0;
        for name in route.recipes() {
            entries += stats.properties.get(name).map_or(0, |derived| derived.load.entries);
        }
        for index in route.composites() {
            entries += view.snapshot.index_load(view.kind, &index, progress)?.entries;
        }
        Ok(entries as f64 / stats.entities as f64)
    }

    /// Works out what each index or recipe on offer would add, and warns of the indexes that cannot
    /// be built.
    pub(super) fn price(&mut self, fixes: &mut [Fix], progress: &Progress) -> Result<()> {
        let Some(view) = self.view() else { return Ok(()) };
        let saving = self.settings().saving();
        let mut warnings = Vec::new();
        for fix in fixes {
            match &fix.remedy {
                Remedy::Build(indexes, _) => {
                    let explosions = view.explosions(indexes, &saving.limits, progress)?;
                    for Explosion { index, over_limit, .. } in &explosions {
                        if let Some(limit) = over_limit {
                            let warning = LateDiagnostic::IndexLimit(index, limit);
                            warnings.push(warning.at(Span::default()));
                        }
                    }
                    fix.price = Price::Indexes(explosions);
                }
                Remedy::Derive(recipes) => {
                    fix.price = Price::Recipes(view.price(recipes, saving, progress)?);
                }
                _ => {}
            }
        }
        self.note(warnings);
        Ok(())
    }
}
