//! The second stage: the route that will answer the query, or the reasons that there is none.

use std::io::Write;
use std::ops::ControlFlow::{Break, Continue};

use super::router::{IndexesAllowed, Router};
use super::usable::Usable;
use super::{Judged, Request, Verdict};
use crate::error::{Cause, Result};
use crate::exec::{self, Bounds, Run, Window};
use crate::formats::{EntityFormat, EntityWriter};
use crate::model::{Entity, KEY, Progress};
use crate::plan::{Estimate, RewriteConstraints, Route};
use crate::query::{Op, Paging, Query, Span};
use crate::rules::{Diagnostic, LateDiagnostic};
use crate::workspace::Workspace;

/// Takes the rows of a run as they are found.
pub type RowSink<'a> = &'a mut dyn FnMut(Entity) -> Result<()>;

#[derive(Clone, Debug)]
pub enum Routing {
    Routed(Box<Routed>),
    Refused(Box<Refused>),
}

#[derive(Clone, Debug)]
pub struct Routed {
    pub judged: Judged,
    pub route: Route,
    /// The query's cursors, as positions in the route's order.
    pub(super) bounds: Bounds,
    pub(super) usable: Usable,
}

/// A query with no route. Its diagnostics say why.
#[derive(Clone, Debug)]
pub struct Refused {
    pub judged: Judged,
    pub(super) usable: Usable,
}

impl Workspace {
    pub(crate) fn route(&self, request: Request, progress: &Progress) -> Result<Routing> {
        self.judge(request, progress)?.route(progress)
    }

    /// Judges a request on the data that it would run on, which is a stand-in for some kinds.
    pub(crate) fn judge(&self, request: Request, progress: &Progress) -> Result<Judged> {
        let data = match &request.written.query {
            Ok(query) => self.data_for(query, progress)?,
            Err(_) => self.snapshot(),
        };
        Ok(request.judge(Some(data)))
    }
}

impl Judged {
    /// Chooses the route, or refuses the query. Either way, the diagnostics that only routing can
    /// find are added to those of judging.
    pub fn route(mut self, progress: &Progress) -> Result<Routing> {
        let usable = Usable::for_query(&self, progress)?;
        let mut chosen = None;
        let mut diagnostics = Vec::new();
        if let Some(router) = Router::new(&self, &usable.recipes, progress) {
            match choose(&router, &usable) {
                Ok(route_and_bounds) => chosen = Some(route_and_bounds),
                Err(reasons) => diagnostics = reasons,
            }
            diagnostics.extend(stale_flags(router.query, &usable));
            diagnostics.extend(unbuildable_indexes(&router));
            diagnostics.extend(unusable_sequence(&router));
            if let Some((route, _)) = &chosen {
                diagnostics.extend(repeats_past_cursor(&router, route));
            }
        }
        // The router takes a cancelled count for no answer, so its choice cannot be trusted then.
        progress.check()?;
        self.note(diagnostics);

        Ok(match chosen {
            Some((route, bounds)) => {
                Routing::Routed(Box::new(Routed { judged: self, route, bounds, usable }))
            }
            None => Routing::Refused(Box::new(Refused { judged: self, usable })),
        })
    }
}

/// The route and its bounds, or the reasons for refusing. The list of reasons is empty if the
/// verdict already says why.
fn choose(router: &Router<'_>, usable: &Usable) -> Result<(Route, Bounds), Vec<Diagnostic>> {
    let query = router.query;
    let settings = router.judged.settings();

    let mut unbound = Vec::new();
    for (name, span) in query.unbound() {
        unbound.push(LateDiagnostic::Unbound(name).at(span));
    }
    if !unbound.is_empty() {
        return Err(unbound);
    }

    let cursor_fault = match router.choose(&usable.pins) {
        Some(route) => match Bounds::of(&route) {
            Some(bounds) => return Ok((route, bounds)),
            None => LateDiagnostic::BadCursor,
        },
        // The cursor is blamed only if there is one and a rewrite was allowed.
        None if !settings.rewrite || !query.paging.has_cursor() => return Err(Vec::new()),
        None if settings.profile.cursors && could_page(router) => LateDiagnostic::BadCursor,
        None => LateDiagnostic::CursorLost,
    };
    let paging = &query.paging;
    let span = if paging.start.is_some() { paging.offset_span } else { paging.limit_span };
    Err(vec![cursor_fault.at(span)])
}

/// Whether some rewrite has cursors. If so, it is this cursor that is at fault, and not the query.
fn could_page(router: &Router<'_>) -> bool {
    let from_the_start = Query { paging: Paging::default(), ..router.meaning() };
    let constraints =
        RewriteConstraints { strategy: None, declared_only: true, admits: &Route::has_cursors };
    router.planner().rewrite(&from_the_start, constraints).is_some()
}

fn stale_flags(query: &Query, usable: &Usable) -> Vec<Diagnostic> {
    let mut notes = Vec::new();
    for flag in &usable.stale {
        notes.push(LateDiagnostic::StaleFlag(&flag.name, flag.entities).at(query.filter.span()));
    }
    notes
}

/// Warns of the indexes that would be built on demand for the query as written, but cannot be.
fn unbuildable_indexes(router: &Router<'_>) -> Vec<Diagnostic> {
    let mut warnings = Vec::new();
    if let Some(plan) = router.judged.plan()
        && router.judged.settings().auto_index
    {
        for index in plan.missing() {
            if let Some(limit) = router.limit_passed_by(&index) {
                warnings.push(LateDiagnostic::IndexLimit(&index, &limit).at(Span::default()));
            }
        }
    }
    warnings
}

/// Says why the kind's sequence id cannot serve a count or an offset that could have used one.
fn unusable_sequence(router: &Router<'_>) -> Option<Diagnostic> {
    let Router { judged, query, .. } = router;
    // A query that the era accepts and does not cap gets its whole answer without a sequence id.
    if judged.verdict() != Verdict::Rejected && judged.profile().row_cap.is_none() {
        return None;
    }
    let planner = router.planner();
    let sequence = planner.sequence()?;
    let obstacle = planner.by_sequence(query)?.err()?;
    let span = query.aggregates.first().map_or(query.paging.offset_span, |count| count.span);
    Some(LateDiagnostic::SequenceUnusable(&sequence.name, &obstacle).at(span))
}

/// Warns that Datastore may return an entity of an earlier page again. A rewrite never does.
fn repeats_past_cursor(router: &Router<'_>, route: &Route) -> Option<Diagnostic> {
    let query = router.query;
    let planner = router.planner();
    // A projected list has a row for each element by design.
    let projects_list = query.projection().any(|property| planner.is_list(&property.name));
    if query.paging.start.is_none() || route.rewrite.is_some() || projects_list {
        return None;
    }
    let list = route.order().into_iter().find(|column| planner.is_list(&column.name))?;
    Some(LateDiagnostic::CursorRepeats(&list.name).at(query.paging.offset_span))
}

/// A larger kind is taken to have more keys and more parents, but no more values of a property. So
/// the answer to a query for one key, one family or the distinct values stays as it is.
fn grows_with_the_kind(query: &Query) -> bool {
    let names_its_keys = query.filter.always_has(&|test| {
        test.property == KEY && (test.op.is_equality() || matches!(test.op, Op::HasAncestor(_)))
    });
    !names_its_keys && query.distinct_on.is_empty()
}

impl Routing {
    pub fn judged(&self) -> &Judged {
        match self {
            Self::Routed(routed) => &routed.judged,
            Self::Refused(refused) => &refused.judged,
        }
    }

    pub fn route(&self) -> Option<&Route> {
        match self {
            Self::Routed(routed) => Some(&routed.route),
            Self::Refused(_) => None,
        }
    }
}

impl Routed {
    /// Runs the route, and hands the window's rows to `sink`. An error from that stops the run.
    pub fn run(&self, window: &Window, progress: &Progress, sink: RowSink<'_>) -> Result<Run> {
        let mut sink_result = Ok(());
        let run = self.run_route(&self.route, &self.bounds, window, progress, &mut |entity| {
            sink_result = sink(entity);
            if sink_result.is_ok() { Continue(()) } else { Break(()) }
        })?;
        sink_result?;
        Ok(run)
    }

    /// Runs any route on the same data, under the same profile.
    pub(super) fn run_route(
        &self,
        route: &Route,
        bounds: &Bounds,
        window: &Window,
        progress: &Progress,
        sink: exec::Sink<'_>,
    ) -> Result<Run> {
        let snapshot = self.judged.snapshot.as_deref().ok_or(Cause::NoData)?;
        let cx = exec::Context { snapshot, profile: self.judged.profile(), progress };
        let mut run = exec::execute(cx, route, bounds, window, sink)?;
        if let Some(stand_in) = snapshot.stand_in()
            && stand_in.generated < stand_in.entities
            && run.complete
            && grows_with_the_kind(&route.query)
        {
            run.scale_up(route, stand_in.scale());
        }
        Ok(run)
    }

    /// The cheapest rewrite if it could have any index, those declared winning ties.
    pub fn ideal_rewrite(&self, progress: &Progress) -> Option<Route> {
        let router = Router::new(&self.judged, &self.usable.recipes, progress)?;
        router.cheapest_rewrite(IndexesAllowed::Any)
    }

    /// What the planner expects a route of this query to cost.
    pub fn estimate(&self, route: &Route) -> Estimate {
        let progress = Progress::default();
        match Router::new(&self.judged, &self.usable.recipes, &progress) {
            Some(router) => router.planner().estimate(route),
            None => Estimate::default(),
        }
    }

    /// Writes every row, and returns how many there were.
    pub fn export(
        &self,
        format: EntityFormat,
        out: impl Write,
        progress: &Progress,
    ) -> Result<u64> {
        self.judged.require_real_data()?;
        let mut writer = EntityWriter::new(out, format, self.judged.columns())?;
        self.run(&Window::ALL, progress, &mut |entity| Ok(writer.write(&entity)?))?;
        Ok(writer.finish()?)
    }
}
