//! The second stage: the route that will answer the query, or the reasons that there is none.

use std::io::Write;
use std::ops::ControlFlow::{Break, Continue};

use super::router::{Router, Usable};
use super::{Judged, Request, Verdict};
use crate::error::{Cause, Result};
use crate::exec::{self, Bounds, Run, Window};
use crate::formats::{EntityFormat, EntityWriter};
use crate::model::{Entity, Progress};
use crate::plan::{Estimate, RewriteConstraints, Route};
use crate::query::{Paging, Query, Span};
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
    pub(super) bounds: Bounds,
    pub(super) usable: Usable,
}

/// Its diagnostics say why.
#[derive(Clone, Debug)]
pub struct Refused {
    pub judged: Judged,
    pub(super) usable: Usable,
}

impl Workspace {
    pub(crate) fn route(&self, request: Request, progress: &Progress) -> Result<Routing> {
        request.judge(Some(self.snapshot())).route(progress)
    }
}

impl Judged {
    pub fn route(mut self, progress: &Progress) -> Result<Routing> {
        let usable = Usable::for_query(&self, progress)?;
        let (mut chosen, mut found) = (None, Vec::new());
        if let Some(router) = Router::new(&self, &usable.recipes, progress) {
            match choose(&router, &usable) {
                Ok(route) => chosen = Some(route),
                Err(reasons) => found = reasons,
            }
            found.extend(caveats(&router, &usable, chosen.as_ref().map(|(route, _)| route)));
        }
        progress.check()?;
        self.note(found);
        Ok(match chosen {
            Some((route, bounds)) => {
                Routing::Routed(Box::new(Routed { judged: self, route, bounds, usable }))
            }
            None => Routing::Refused(Box::new(Refused { judged: self, usable })),
        })
    }
}

/// A refusal has no reasons of its own if the verdict is the reason.
fn choose(router: &Router<'_>, usable: &Usable) -> Result<(Route, Bounds), Vec<Diagnostic>> {
    let (query, settings) = (router.query, router.judged.settings());
    let unbound = query.unbound();
    if !unbound.is_empty() {
        return Err(unbound
            .into_iter()
            .map(|(name, span)| LateDiagnostic::Unbound(name).at(span))
            .collect());
    }
    let fault = match router.choose(&usable.pins) {
        Some(route) => match Bounds::of(&route) {
            Some(bounds) => return Ok((route, bounds)),
            None => LateDiagnostic::BadCursor,
        },
        None if !settings.rewrite || !query.paging.has_cursor() => return Err(Vec::new()),
        None if settings.profile.cursors && could_page(router) => LateDiagnostic::BadCursor,
        None => LateDiagnostic::CursorLost,
    };
    Err(vec![fault.at(query.paging.offset_span)])
}

fn could_page(router: &Router<'_>) -> bool {
    let from_the_start = Query { paging: Paging::default(), ..router.meaning() };
    let wish =
        RewriteConstraints { strategy: None, declared_only: true, admits: &Route::has_cursors };
    router.planner().rewrite(&from_the_start, wish).is_some()
}

fn caveats(router: &Router<'_>, usable: &Usable, route: Option<&Route>) -> Vec<Diagnostic> {
    let (judged, query, planner) = (router.judged, router.query, router.planner());
    let mut found = Vec::new();
    for (name, count) in &usable.stale {
        found.push(LateDiagnostic::StaleFlag(name, *count).at(query.filter.span()));
    }
    if let Some(plan) = judged.plan()
        && judged.settings().auto_index
    {
        for index in plan.missing() {
            found.extend(
                router
                    .fault_of(&index)
                    .map(|fault| LateDiagnostic::IndexLimit(&index, &fault).at(Span::default())),
            );
        }
    }
    if (judged.verdict() == Verdict::Rejected || judged.profile().row_cap.is_some())
        && let (Some(id), Some(Err(bar))) = (planner.sequence(), planner.by_sequence(query))
    {
        let span = query.aggregates.first().map_or(query.paging.offset_span, |count| count.span);
        found.push(LateDiagnostic::SequenceUnusable(&id.name, &bar).at(span));
    }
    if let Some(route) = route
        && query.paging.start.is_some()
        && route.rewrite.is_none()
        && !query.projection().any(|property| planner.is_list(&property.name))
    {
        let mut columns = route.sent.iter().flat_map(|sent| &sent.plan.order);
        if let Some(list) = columns.find(|column| planner.is_list(&column.name)) {
            found.push(LateDiagnostic::CursorRepeats(&list.name).at(query.paging.offset_span));
        }
    }
    found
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
    /// Runs the route, and hands the window's rows to `sink`.
    pub fn run(&self, window: &Window, progress: &Progress, sink: RowSink<'_>) -> Result<Run> {
        let mut taken = Ok(());
        let run = self.run_route(&self.route, &self.bounds, window, progress, &mut |entity| {
            taken = sink(entity);
            if taken.is_ok() { Continue(()) } else { Break(()) }
        })?;
        taken.map(|()| run)
    }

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
        Ok(exec::execute(cx, route, bounds, window, sink)?)
    }

    /// The cheapest rewrite if it could have any index, those declared winning ties.
    pub fn ideal_rewrite(&self, progress: &Progress) -> Option<Route> {
        Router::new(&self.judged, &self.usable.recipes, progress)?.cheapest_rewrite(false)
    }

    pub fn estimate(&self, route: &Route) -> Estimate {
        let progress = Progress::default();
        let router = Router::new(&self.judged, &self.usable.recipes, &progress);
        router.map(|router| router.planner().estimate(route)).unwrap_or_default()
    }

    /// Writes every row, and returns how many.
    pub fn export(
        &self,
        format: EntityFormat,
        out: impl Write,
        progress: &Progress,
    ) -> Result<u64> {
        let mut writer = EntityWriter::new(out, format, self.judged.columns())?;
        self.run(&Window::ALL, progress, &mut |entity| Ok(writer.write(&entity)?))?;
        Ok(writer.finish()?)
    }
}
