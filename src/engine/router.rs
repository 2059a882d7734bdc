//! The routes that are open to one query, and the choice among them.

use std::cell::RefCell;

use foldhash::HashMap;

use super::Judged;
use crate::derive::Recipe;
use crate::error::Result;
use crate::exec::Bounds;
use crate::model::{Index, LimitError, Progress};
use crate::plan::{Pin, Planner, RewriteConstraints, Route, Statistics, Strategy};
use crate::query::{Query, Select};
use crate::workspace::{KindView, pins_for};

/// The kind's recipes, as they can serve at the request's time.
#[derive(Clone, Debug, Default)]
pub(super) struct Usable {
    pub recipes: Vec<Recipe>,
    /// Flags that the clock has left behind, with how many entities each has wrong.
    pub stale: Vec<(String, u64)>,
    /// The tactics that applied designs have fixed.
    pub pins: Vec<Pin>,
}

impl Usable {
    pub fn for_query(judged: &Judged, progress: &Progress) -> Result<Self> {
        let mut usable = Self::default();
        let (Some(query), Some(KindView { snapshot, kind })) = (judged.query(), judged.view())
        else {
            return Ok(usable);
        };
        if !snapshot.recipes_are_current() {
            return Ok(usable);
        }
        if judged.settings().rewrite {
            usable.pins = pins_for(query, snapshot)?;
        }
        let (now, off) = (judged.settings().clock(), &judged.settings().switched_off_recipes);
        for recipe in snapshot.recipes() {
            if recipe.kind != kind.name || off.contains(&(recipe.kind.clone(), recipe.name.clone()))
            {
                continue;
            }
            let mut recipe = recipe.clone();
            if recipe.moves_with_clock()
                && query.mentions().any(|(name, _)| {
                    name == recipe.name || recipe.technique.sources().contains(&name)
                })
            {
                // With no entity stale, the saved flag is also the flag for now. Otherwise it
                // answers only the condition that it was saved under.
                match snapshot.stale_entities(kind, &recipe, now, progress, &mut |_| Ok(()))?.stale
                {
                    0 => recipe = recipe.as_of(Some(now)),
                    stale => usable.stale.push((recipe.name.clone(), stale)),
                }
            }
            usable.recipes.push(recipe);
        }
        Ok(usable)
    }
}

pub(super) struct Router<'a> {
    pub judged: &'a Judged,
    pub query: &'a Query,
    pub view: Option<KindView<'a>>,
    recipes: &'a [Recipe],
    progress: &'a Progress,
    /// For the undeclared indexes looked at so far: the limit that each would pass.
    faults: RefCell<HashMap<Index, Option<LimitError>>>,
}

impl<'a> Router<'a> {
    /// `None` if the text does not parse.
    pub fn new(judged: &'a Judged, recipes: &'a [Recipe], progress: &'a Progress) -> Option<Self> {
        let (query, view) = (judged.query()?, judged.view());
        Some(Self { judged, query, view, recipes, progress, faults: RefCell::default() })
    }

    pub fn planner(&self) -> Planner<'_> {
        Planner {
            recipes: self.recipes,
            statistics: self.view.as_ref().map(|view| view as &dyn Statistics),
            ..Planner::new(self.judged.profile(), &self.judged.declared)
        }
    }

    /// The query that every route must answer: at this time and, if Datastore accepts it, as
    /// Datastore reads it.
    pub fn meaning(&self) -> Query {
        let filter = self.query.filter.at(self.judged.settings().clock());
        let query = Query { filter, ..self.query.clone() };
        if !self.judged.has_datastores_meaning() {
            return query;
        }
        query.as_datastore_reads_it(|name| self.planner().is_list(name))
    }

    /// The route asked for, else the pinned one, else the query as written, else the cheapest rewrite.
    pub fn choose(&self, pins: &[Pin]) -> Option<Route> {
        let settings = self.judged.settings();
        let declared_only = !settings.auto_index;
        if !settings.rewrite {
            return self.route(Strategy::AsWritten, declared_only);
        }
        if settings.sees_unindexed
            && !self.judged.unindexed().is_empty()
            && !self.query.paging.has_cursor()
        {
            let filter = self.query.filter.at(settings.clock());
            return Some(self.planner().in_client(&Query { filter, ..self.query.clone() }));
        }
        if settings.strategy.is_none()
            && let Some(route) = self.pinned(pins)
        {
            return Some(route);
        }
        let mut preferred = Vec::from_iter(settings.strategy);
        if self.count_is_capped() {
            preferred.push(Strategy::SequenceId);
        }
        preferred.push(Strategy::AsWritten);
        let open = preferred.into_iter().find_map(|strategy| self.route(strategy, declared_only));
        open.or_else(|| self.cheapest_rewrite(declared_only))
    }

    fn pinned(&self, pins: &[Pin]) -> Option<Route> {
        let query = pins.first().map(|_| self.meaning())?;
        let route = pins
            .iter()
            .find_map(|pin| self.planner().follow(&query, &pin.tactic_for(&query)?, true))?;
        if route.rewrite.is_some() && self.resumes(&route) {
            Some(with_lookups_past_cursor(route))
        } else {
            None
        }
    }

    fn count_is_capped(&self) -> bool {
        let entities = self.view.map_or(0, |view| view.kind.stats.entities);
        !self.query.aggregates.is_empty()
            && self.judged.profile().row_cap.is_some_and(|cap| entities > cap)
    }

    pub fn cheapest_rewrite(&self, declared_only: bool) -> Option<Route> {
        let by_sequence = self.route(Strategy::SequenceId, declared_only);
        by_sequence.into_iter().chain(self.rewrite(None, declared_only)).min_by_key(Route::rank)
    }

    /// With `declared_only`, a route that needs no index beyond those declared.
    pub fn route(&self, strategy: Strategy, declared_only: bool) -> Option<Route> {
        let route = match strategy {
            Strategy::AsWritten => Route::as_written(self.query, self.judged.plan()?.clone()),
            Strategy::SequenceId => self.planner().by_sequence(&self.meaning())?.ok()?,
            _ => return self.rewrite(Some(strategy), declared_only),
        };
        if declared_only && !route.missing().is_empty() {
            return None;
        }
        // A query that runs as written must do so, and a cursor that does not fit it is a fault.
        let is_open =
            self.is_buildable(&route) && (strategy == Strategy::AsWritten || self.resumes(&route));
        if is_open { Some(route) } else { None }
    }

    fn rewrite(&self, strategy: Option<Strategy>, declared_only: bool) -> Option<Route> {
        let admits = |route: &Route| self.resumes(route) && self.is_buildable(route);
        let constraints = RewriteConstraints { strategy, declared_only, admits: &admits };
        self.planner().rewrite(&self.meaning(), constraints).map(with_lookups_past_cursor)
    }

    fn resumes(&self, route: &Route) -> bool {
        !route.query.paging.has_cursor()
            || (self.judged.profile().cursors && route.has_cursors() && Bounds::of(route).is_some())
    }

    fn is_buildable(&self, route: &Route) -> bool {
        route.missing().iter().all(|index| self.fault_of(index).is_none())
    }

    /// The limit that some entity would pass in an index that is not built yet.
    pub fn fault_of(&self, index: &Index) -> Option<LimitError> {
        let view = self.view?;
        if !index.columns.iter().any(|column| view.kind.stats.is_list(&column.name)) {
            return None;
        }
        let size = || {
            let limits = &self.judged.profile().write_limits;
            // A kind that cannot be read is reported by the run that follows.
            view.explosions(std::slice::from_ref(index), limits, self.progress)
                .ok()?
                .pop()?
                .over_limit
        };
        self.faults.borrow_mut().entry(index.clone()).or_insert_with(size).clone()
    }
}

/// Past a cursor, only an entity's own values tell whether an earlier page has returned it. So a
/// rewrite that can meet an entity twice must then look up those that its queries do not fetch.
fn with_lookups_past_cursor(mut route: Route) -> Route {
    let has_start = route.query.paging.start.is_some();
    let fetches_entities = route.sent.iter().all(|sent| sent.query.select == Select::Entities);
    if let Some(rewrite) = &mut route.rewrite
        && has_start
        && rewrite.may_repeat
        && !fetches_entities
    {
        rewrite.looks_up = true;
    }
    route
}
