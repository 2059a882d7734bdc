//! The query's job. It reports after each step, so that the screen fills in as answers come.

use super::action::Action;
use super::jobs::{Job, Lane};
use super::session::{Outlook, Session};
use crate::engine::{Request, Routing};
use crate::error::Result;
use crate::exec::Window;
use crate::learn::Lesson;
use crate::workspace::Workspace;

pub fn start(session: &Session, lesson: Option<Lesson>) -> Action {
    let workspace = session.workspace.clone();
    let request = session.request();
    let first_page =
        Window { rows: 0..session.first_rows, finish: false, trace: true, cursors: false };
    let work =
        move |job: &Job<Action>| run(&workspace, &request, &first_page, lesson.as_ref(), job);
    Action::Work(Lane::Query, Box::new(work))
}

fn run(
    workspace: &Workspace,
    request: &Request,
    first_page: &Window,
    lesson: Option<&Lesson>,
    job: &Job<Action>,
) -> Result<Action> {
    let progress = &job.progress;

    // First come the route and the fixes, which need no rows.
    let routing = workspace.route(request.clone(), progress)?;
    let route = routing.route().cloned();
    let judged = routing.judged().clone();
    let outlook = Outlook { judged, route: route.clone(), fixes: routing.fixes() };
    job.send(Action::Routed(Box::new(outlook)));
    if let Routing::Refused(_) = routing {
        return Ok(Action::Nothing);
    }

    // Then come the first rows, and after them the counts of the whole result.
    let mut report = routing.clone().collect(first_page, progress)?;
    job.send(Action::Ran(Box::new(report.clone())));
    if report.answered().is_some_and(|answered| !answered.run.complete) {
        report = routing.collect(&Window { trace: true, ..Window::COUNT_ONLY }, progress)?;
        job.send(Action::Ran(Box::new(report.clone())));
    }
    if let Some(lesson) = lesson.filter(|lesson| !lesson.application) {
        job.send(Action::Marked(lesson.check(workspace, request, progress)?));
    }

    // Last come the other routes and the fixes' prices, which take the longest.
    let report = report.studied(progress)?;
    let judged = report.judged().clone();
    let outlook = Outlook { judged, route, fixes: report.fixes().into_owned() };
    Ok(Action::Routed(Box::new(outlook)).and(Action::Ran(Box::new(report))))
}
