//! A report's later stages: choosing how to answer the query, and running that.

use std::ops::ControlFlow;

use super::survey::KindView;
use super::{Error, Report, Request, Result, Verdict, Workspace};
use crate::derive::Recipe;
use crate::exec::{self, Route, Run, Window};
use crate::model::text::{counted, thousands};
use crate::model::{Entity, Progress};
use crate::plan::{Planner, Statistics, Strategy};
use crate::query::{Query, Span};
use crate::rules;
use crate::store::Snapshot;

/// What the planner is handed for one report.
pub(super) struct Setting<'a> {
    report: &'a Report,
    pub view: Option<KindView<'a>>,
    pub recipes: Vec<Recipe>,
    /// Flags that the clock has left behind, with how many entities each has wrong.
    pub stale: Vec<(String, u64)>,
}

impl<'a> Setting<'a> {
    pub fn new(report: &'a Report, query: &Query, progress: &Progress) -> Result<Self> {
        let Request { namespace, switched_off_recipes, .. } = &report.request;
        let snapshot = report.snapshot.0.as_deref();
        let view = snapshot
            .zip(query.kind_name())
            .and_then(|(snapshot, kind)| KindView::of(snapshot, namespace, kind));
        let mut setting = Self { report, view, recipes: Vec::new(), stale: Vec::new() };
        let Some(KindView { snapshot, kind }) =
            view.filter(|view| view.snapshot.recipes_are_current())
        else {
            return Ok(setting);
        };
        let on = |recipe: &&Recipe| {
            recipe.kind == kind.name
                && !switched_off_recipes.contains(&(recipe.kind.clone(), recipe.name.clone()))
        };
        for recipe in snapshot.recipes().iter().filter(on) {
            let is_relevant = || {
                recipe
                    .technique
                    .sources()
                    .iter()
                    .any(|source| query.mentions().any(|(name, _)| name == *source))
            };
            if !(recipe.moves_with_clock() && is_relevant()) {
                setting.recipes.push(recipe.clone());
                continue;
            }
            // With no entity stale, the saved flag is also the flag for now. Otherwise it answers
            // only the condition that it was saved under.
            let now = report.request.clock();
            let stale =
                snapshot.stale_entities(kind, recipe, now, progress, &mut |_| Ok(()))?.stale;
            setting.recipes.push(if stale == 0 { recipe.as_of(Some(now)) } else { recipe.clone() });
            setting.stale.extend((stale > 0).then(|| (recipe.name.clone(), stale)));
        }
        Ok(setting)
    }

    pub fn planner(&self) -> Planner<'_> {
        Planner {
            namespace: &self.report.request.namespace,
            recipes: &self.recipes,
            statistics: self.view.as_ref().map(|view| view as &dyn Statistics),
            ..Planner::new(self.report.profile(), &self.report.declared)
        }
    }

    /// With `declared_only`, a route that needs no index beyond those declared.
    pub fn route(&self, strategy: Strategy, declared_only: bool) -> Option<Route> {
        let (report, planner) = (self.report, self.planner());
        if strategy == Strategy::AsWritten {
            let query = report.query.clone()?;
            let plan = report.plan.clone().filter(|plan| plan.is_served() || !declared_only)?;
            return Some(Route { sent: vec![(query.clone(), plan)], query, rewrite: None });
        }
        let query = report.meaning()?;
        let mut rewrite = planner.rewrite(&query, strategy, declared_only)?;
        for (wanted, is_start) in [(query.offset.cursor(), true), (query.limit.cursor(), false)] {
            let Some(cursor) = wanted else { continue };
            let keeps = rewrite.keeps_cursors() && report.profile().cursors;
            let only = rewrite.queries.first_mut().filter(|_| keeps)?;
            if is_start { &mut only.offset } else { &mut only.limit }.set_cursor(cursor.to_vec());
        }
        let sent =
            rewrite.queries.iter().map(|query| (query.clone(), planner.plan(query))).collect();
        Some(Route { query, rewrite: Some(rewrite), sent })
    }

    fn choose(&self, query: &Query) -> Option<Route> {
        let Request { rewrite, auto_index, strategy, profile, .. } = self.report.request;
        let open = |strategy| self.route(strategy, !auto_index);
        if !rewrite {
            return open(Strategy::AsWritten);
        }
        let entities = self.view.map_or(0, |view| view.kind.stats.entities);
        let count_is_capped =
            !query.aggregates.is_empty() && profile.row_cap.is_some_and(|cap| entities > cap);
        let usual = [
            Strategy::AsWritten,
            Strategy::SequenceId,
            Strategy::Equalities,
            Strategy::Subqueries,
            Strategy::Scan,
        ];
        strategy
            .into_iter()
            .chain(count_is_capped.then_some(Strategy::SequenceId))
            .chain(usual)
            .find_map(open)
    }
}

impl Report {
    /// Chooses the route and lists the fixes.
    pub(crate) fn prepare(&mut self, progress: &Progress) -> Result<()> {
        let Some(query) = &self.query else { return Ok(()) };
        let unbound = query
            .unbound()
            .into_iter()
            .map(|(name, span)| rules::UNBOUND.at(span, format!("@{name} has no value")));
        let mut found: Vec<_> = unbound.collect();
        let setting = Setting::new(self, query, progress)?;
        let route = found.is_empty().then(|| setting.choose(query)).flatten();
        if route.is_none() && found.is_empty() && self.request.rewrite {
            found.push(
                rules::NO_REWRITE
                    .at(query.offset.span, "no rewrite of this query keeps its cursor"),
            );
        }
        for (name, count) in &setting.stale {
            found.push(rules::STALE_RECIPE.at(
                query.filter.span(),
                format!("the flag {name} is stale in {}", counted(*count, "entity")),
            ));
        }
        let matters = self.verdict == Verdict::Rejected || self.profile().row_cap.is_some();
        if let Some(why) =
            matters.then(|| setting.planner().by_sequence(query).err()).flatten().flatten()
        {
            found.push(
                rules::SEQUENCE_UNUSABLE.at(
                    query.aggregates.first().map_or(query.offset.span, |count| count.span),
                    why,
                ),
            );
        }
        let fixes = self.find_fixes(query, &setting, route.as_ref());
        (self.route, self.fixes) = (route, fixes);
        self.diagnostics.extend(found);
        self.diagnostics.sort_by_key(|diagnostic| diagnostic.rule.severity);
        Ok(())
    }

    pub(super) fn run_route(
        &self,
        snapshot: &Snapshot,
        route: &Route,
        window: &Window,
        progress: &Progress,
        sink: exec::Sink<'_>,
    ) -> Result<Run> {
        let cx = exec::Context {
            snapshot,
            namespace: &self.request.namespace,
            profile: self.profile(),
            progress,
        };
        Ok(exec::execute(cx, route, window, sink)?)
    }

    /// Runs the route, if there is one, and hands the window's rows to `sink`.
    pub(crate) fn stream(
        &mut self,
        window: &Window,
        progress: &Progress,
        sink: &mut dyn FnMut(Entity) -> Result<()>,
    ) -> Result<()> {
        let (Some(snapshot), Some(route)) = (&self.snapshot.0, &self.route) else { return Ok(()) };
        let mut outcome = Ok(());
        let run = self.run_route(snapshot, route, window, progress, &mut |entity| {
            outcome = sink(entity);
            if outcome.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        })?;
        outcome?;
        self.diagnostics.retain(|diagnostic| diagnostic.rule.id != rules::ROW_CAP.id);
        if let Some(cap) = self.profile().row_cap {
            let (query, shown) = (&route.query, thousands(cap));
            let span = query
                .aggregates
                .first()
                .map(|count| count.span)
                .or(query.kind.as_ref().map(|kind| kind.span))
                .unwrap_or(Span::default());
            let pages = route.rewrite.is_some() && run.usage.iter().any(|usage| usage.rows > cap);
            let message = match (run.capped, pages) {
                (true, _) => {
                    Some(format!("this stopped at the cap of {shown}, and there are more"))
                }
                (_, true) => Some(format!(
                    "the rewrite reads past the cap of {shown}, so a client must page through it by key"
                )),
                _ => None,
            };
            self.diagnostics.extend(message.map(|message| rules::ROW_CAP.at(span, message)));
        }
        self.run = Some(run);
        Ok(())
    }

    /// Runs the route, and adds the window's rows to the results.
    pub(crate) fn execute(&mut self, window: &Window, progress: &Progress) -> Result<()> {
        let mut rows = Vec::new();
        self.stream(window, progress, &mut |entity| {
            rows.push(entity);
            Ok(())
        })?;
        self.results.extend(rows);
        Ok(())
    }
}

impl Workspace {
    pub(crate) fn prepare(&self, request: &Request, progress: &Progress) -> Result<Report> {
        let mut report = Report::judge(request, Some(self.snapshot()));
        report.prepare(progress).map(|()| report)
    }

    /// Answers the query, as written if Datastore would and otherwise by a rewrite. The report holds
    /// every row, so give a query over much data a LIMIT.
    pub fn run(&self, request: &Request) -> Result<Report, Error> {
        let progress = Progress::default();
        let mut report = self.prepare(request, &progress)?;
        report.execute(&Window::ALL, &progress).map(|()| report)
    }
}
