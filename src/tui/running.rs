//! The query's job: it reports after each step, so that the screen fills in as answers come.

use super::action::Action;
use super::jobs::{Job, Lane};
use super::session::{Outlook, Session};
use crate::engine::{Request, Routing};
use crate::error::Result;
use crate::exec::Window;
use crate::learn::Lesson;
use crate::workspace::Workspace;

pub fn start(session: &Session, lesson: Option<Lesson>) -> Action {
    let (workspace, request) = (session.workspace.clone(), session.request());
    let first = Window { rows: 0..session.first_rows, finish: false, trace: true, cursors: false };
    Action::Work(
        Lane::Query,
        Box::new(move |job| run(&workspace, &request, &first, lesson.as_ref(), job)),
    )
}

fn run(
    workspace: &Workspace,
    request: &Request,
    first: &Window,
    lesson: Option<&Lesson>,
    job: &Job<Action>,
) -> Result<Action> {
    let progress = &job.progress;
    let routing = workspace.route(request.clone(), progress)?;
    let route = routing.route().cloned();
    let outlook =
        Outlook { judged: routing.judged().clone(), route: route.clone(), fixes: routing.fixes() };
    job.send(Action::Routed(Box::new(outlook)));
    if let Routing::Refused(_) = routing {
        return Ok(Action::Nothing);
    }
    let mut report = routing.clone().collect(first, progress)?;
    job.send(Action::Ran(Box::new(report.clone())));
    if report.answered().is_some_and(|answered| !answered.run.complete) {
        report = routing.collect(&Window { trace: true, ..Window::COUNT_ONLY }, progress)?;
        job.send(Action::Ran(Box::new(report.clone())));
    }
    if let Some(lesson) = lesson {
        job.send(Action::Marked(lesson.check(workspace, request, progress)?));
    }
    let report = report.studied(progress)?;
    let outlook =
        Outlook { judged: report.judged().clone(), route, fixes: report.fixes().into_owned() };
    Ok(Action::Routed(Box::new(outlook)).and(Action::Ran(Box::new(report))))
}
