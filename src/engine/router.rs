//! The routes that are open to one query, and the choice among them.
//!
//! A route is open if the profile accepts its queries, if its indexes are declared or could be
//! built, and if it can resume from the query's cursors. Every open route gives the same answer.

use std::cell::RefCell;

use foldhash::HashMap;

use super::Judged;
use crate::derive::Recipe;
use crate::exec::Bounds;
use crate::model::{Index, LimitError, Progress};
use crate::plan::{Pin, Planner, RewriteConstraints, Route, Statistics, Strategy};
use crate::query::{Query, Select};
use crate::workspace::KindView;

/// The composite indexes that a route may scan.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum IndexesAllowed {
    Declared,
    /// Any that could be built, with the declared ones winning ties.
    Any,
}

pub(super) struct Router<'a> {
    pub judged: &'a Judged,
    pub query: &'a Query,
    pub view: Option<KindView<'a>>,
    recipes: &'a [Recipe],
    progress: &'a Progress,
    /// What [`Self::limit_passed_by`] has found so far, since each answer takes a pass over the kind.
    limits_passed: RefCell<HashMap<Index, Option<LimitError>>>,
}

impl<'a> Router<'a> {
    /// `None` if the text does not parse.
    pub fn new(judged: &'a Judged, recipes: &'a [Recipe], progress: &'a Progress) -> Option<Self> {
        Some(Self {
            judged,
            query: judged.query()?,
            view: judged.view(),
            recipes,
            progress,
            limits_passed: RefCell::default(),
        })
    }

    pub fn planner(&self) -> Planner<'_> {
        Planner {
            recipes: self.recipes,
            statistics: self.view.as_ref().map(|view| view as &dyn Statistics),
            ..Planner::new(self.judged.profile(), &self.judged.declared)
        }
    }

    /// The query whose plain meaning every route must give.
    pub fn meaning(&self) -> Query {
        let query = self.query_now();
        if !self.judged.has_datastores_meaning() {
            return query;
        }
        query.as_datastore_reads_it(|name| self.planner().is_list(name))
    }

    /// The query with the request's time in place of NOW().
    fn query_now(&self) -> Query {
        let filter = self.query.filter.at(self.judged.settings().clock());
        Query { filter, ..self.query.clone() }
    }

    /// Takes the first that is open of: the route asked for, the pinned one, the query as written,
    /// and the cheapest rewrite.
    pub fn choose(&self, pins: &[Pin]) -> Option<Route> {
        let settings = self.judged.settings();
        let indexes =
            if settings.auto_index { IndexesAllowed::Any } else { IndexesAllowed::Declared };
        if !settings.rewrite {
            return self.route(Strategy::AsWritten, indexes);
        }
        // No index has a row for a property that is never indexed, so only the client can test it.
        if settings.sees_unindexed
            && !self.judged.unindexed().is_empty()
            && !self.query.paging.has_cursor()
        {
            return Some(self.planner().in_client(&self.query_now()));
        }
        if settings.strategy.is_none()
            && let Some(route) = self.pinned(pins)
        {
            return Some(route);
        }

        let mut preferred = Vec::from_iter(settings.strategy);
        // A sequence id gives the true count, so it goes before a query that would stop at the cap.
        if self.count_is_capped() {
            preferred.push(Strategy::SequenceId);
        }
        preferred.push(Strategy::AsWritten);
        for strategy in preferred {
            if let Some(route) = self.route(strategy, indexes) {
                return Some(route);
            }
        }
        self.cheapest_rewrite(indexes)
    }

    /// The rewrite that an applied design has fixed for this query's shape.
    fn pinned(&self, pins: &[Pin]) -> Option<Route> {
        if pins.is_empty() {
            return None;
        }
        let query = self.meaning();
        let route = pins.iter().find_map(|pin| {
            let tactic = pin.tactic_for(&query)?;
            self.planner().follow(&query, &tactic, true)
        })?;
        if route.rewrite.is_none() || !self.can_resume(&route) {
            return None;
        }
        Some(with_lookups_past_cursor(route))
    }

    /// Whether a count as written could stop at the profile's cap, and so be wrong.
    fn count_is_capped(&self) -> bool {
        let entities = self.view.map_or(0, |view| view.kind.stats.entities);
        let is_over_cap = self.judged.profile().row_cap.is_some_and(|cap| entities > cap);
        is_over_cap && !self.query.aggregates.is_empty()
    }

    /// The better of the route by a sequence id and the best rewrite of the filter, if either is
    /// open.
    pub fn cheapest_rewrite(&self, indexes: IndexesAllowed) -> Option<Route> {
        let by_sequence = self.route(Strategy::SequenceId, indexes);
        let by_filters = self.rewrite(None, indexes);
        by_sequence.into_iter().chain(by_filters).min_by_key(Route::rank)
    }

    /// The best route of one strategy, if any is open.
    pub fn route(&self, strategy: Strategy, indexes: IndexesAllowed) -> Option<Route> {
        let route = match strategy {
            Strategy::AsWritten => Route::as_written(self.query, self.judged.plan()?.clone()),
            Strategy::SequenceId => self.planner().by_sequence(&self.meaning())?.ok()?,
            _ => return self.rewrite(Some(strategy), indexes),
        };
        if indexes == IndexesAllowed::Declared && !route.missing().is_empty() {
            return None;
        }
        // A query that can run as written must do so. A cursor that does not fit it is an error,
        // and no reason to look for another route.
        let cursor_allows_it = strategy == Strategy::AsWritten || self.can_resume(&route);
        if cursor_allows_it && self.is_buildable(&route) { Some(route) } else { None }
    }

    fn rewrite(&self, strategy: Option<Strategy>, indexes: IndexesAllowed) -> Option<Route> {
        let constraints = RewriteConstraints {
            strategy,
            declared_only: indexes == IndexesAllowed::Declared,
            admits: &|route| self.can_resume(route) && !self.is_known_to_be_unbuildable(route),
        };
        // Measuring an index reads the whole kind, so only a winner's are measured. If one of them
        // cannot be built, that is then known, and the next round finds another winner.
        loop {
            let route = self.planner().rewrite(&self.meaning(), constraints)?;
            if self.is_buildable(&route) {
                return Some(with_lookups_past_cursor(route));
            }
        }
    }

    fn is_known_to_be_unbuildable(&self, route: &Route) -> bool {
        let known = self.limits_passed.borrow();
        route.missing().iter().any(|index| known.get(index).is_some_and(Option::is_some))
    }

    /// Whether the query's cursors, if it has any, are places in this route's order.
    fn can_resume(&self, route: &Route) -> bool {
        if !route.query.paging.has_cursor() {
            return true;
        }
        self.judged.profile().cursors && route.has_cursors() && Bounds::of(route).is_some()
    }

    fn is_buildable(&self, route: &Route) -> bool {
        let missing = route.missing();
        self.measure(&missing);
        !self.is_known_to_be_unbuildable(route)
    }

    /// The limit that some entity would pass if an index were built.
    pub fn limit_passed_by(&self, index: &Index) -> Option<LimitError> {
        self.measure(std::slice::from_ref(index));
        self.limits_passed.borrow().get(index).cloned().flatten()
    }

    /// Reads the kind once, to learn that all these indexes can be built or to find one that cannot.
    fn measure(&self, indexes: &[Index]) {
        let Some(view) = self.view else { return };
        let mut known = self.limits_passed.borrow_mut();
        let mut unknown = indexes.to_vec();
        unknown.retain(|index| !known.contains_key(index));
        // Only lists multiply an entity's entries.
        unknown.retain(|index| index.columns.iter().any(|it| view.kind.stats.is_list(&it.name)));

        let limits = &self.judged.profile().write_limits;
        // If the kind cannot be read, the run that follows will report it.
        match view.first_over_limit(&unknown, limits, self.progress).unwrap_or_default() {
            Some((index, limit)) => known.extend([(index, Some(limit))]),
            None => known.extend(unknown.into_iter().map(|index| (index, None))),
        }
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
