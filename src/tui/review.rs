//! The audit of the workspace's application, with the current query as one more statement.

use super::action::{Action, Sheet};
use super::jobs::Lane;
use super::output;
use super::session::Session;
use crate::advise::{Advice, IndexGoal};
use crate::application::Application;
use crate::audit::{Audit, Strictness};
use crate::error::Result;
use crate::model::Progress;
use crate::present::{self, Section, Tone, lines_of};
use crate::query::{Statement, Template, lexer};

pub fn start(session: &Session) -> Result<Action> {
    let mut application = session.application()?;
    if let Some(server) = &session.server {
        application.add_traffic(&server.service.traffic());
    }
    let gql = session.draft.text();
    let statements = &mut application.codebase.workload.statements;
    if !statements.iter().any(|saved| lexer::on_one_line(saved.text()) == gql) {
        let template = Template::parse(gql, session.draft.defaults());
        statements.insert(0, Statement::new("this query", template));
    }
    Ok(Action::work(Lane::Detail, move |progress| review(application, progress)))
}

fn review(application: Application, progress: &Progress) -> Result<Action> {
    let audit = Audit::of(application, Strictness::Lenient);
    let review = audit.review_indexes(progress)?;
    let advice = Advice::of(&audit, &review.demands, IndexGoal::Balanced, progress)?;

    let summary = Tone::Heading.line(present::audit::summary(&audit));
    let mut sections = vec![Section::default().with([summary])];
    sections.extend(present::audit::lint(&audit, &review));
    sections.push(present::advice::indexes(&advice));
    sections.push(present::advice::summary(&audit, &review.demands, &advice));

    let save = Action::then(|session| output::save_indexes(session, advice.indexes));
    Ok(Sheet::new("Check and lint", lines_of(&sections))
        .leading_to("save the indexes", save)
        .into())
}
