//! Saved statements and the history: listing them, opening one, and saving the current query.

use super::action::{Action, Picker};
use super::jobs::Lane;
use super::page;
use super::picker::Item;
use super::session::Session;
use crate::audit::{Audit, AuditedShape, Strictness};
use crate::engine::Verdict;
use crate::error::Result;
use crate::formats::workload;
use crate::model::text::clipped;
use crate::present::Tone;
use crate::query::{Statement, Template, Workload, lexer};
use crate::rules::Profile;

/// Makes a saved statement the current query. `saved` is the workload that it is from.
pub fn open(session: &Session, statement: &Statement, saved: &Workload) -> Action {
    let mut traffic = Vec::new();
    if statement.is_page() {
        let page = workload::write(statement, saved);
        traffic.extend(page.lines().filter(|line| line.starts_with("--")).map(str::to_owned));
    }
    let profile = statement.profile.as_deref().and_then(Profile::named);
    session
        .configure(|settings| settings.profile = profile.unwrap_or(settings.profile))
        .and(Action::SetTraffic(traffic))
        .and(Action::OpenQuery(lexer::on_one_line(statement.text())))
        .and(Action::Opened(statement.source.clone().map(Box::new)))
}

/// Lists the saved statements, each with the audit's verdict if it is from source, and the history.
pub fn choose(session: &Session) -> Result<Action> {
    let application = session.application()?;
    let history = session.workspace.history()?;
    if application.statements().is_empty() && history.is_empty() {
        let hint = "no queries yet: ctrl-s saves one, and those you type are kept as history";
        return Ok(Action::say(Tone::Dim, hint));
    }
    Ok(Action::work(Lane::Detail, move |_| {
        let audit = Audit::of(application, Strictness::Lenient);
        let mut items = statement_items(&audit);
        let mut saved = audit.application.codebase.workload;
        for gql in history {
            items.push(Item::new(&gql, "history"));
            let template = Template::parse(&gql, &audit.application.setup.defaults);
            saved.statements.push(Statement::new("history", template));
        }
        let picker = Picker::list("Saved queries and history", items, move |session, chosen| {
            open(session, &saved.statements[chosen], &saved)
        });
        Ok(picker.into())
    }))
}

fn statement_items(audit: &Audit) -> Vec<Item> {
    let statements = audit.application.statements();
    let mut verdicts = vec![Verdict::Ok; statements.len()];
    for shape in audit.shapes() {
        verdicts[shape.statement] = verdicts[shape.statement].max(verdict_to_show(shape));
    }
    statements.iter().zip(verdicts).map(|(statement, verdict)| item(statement, verdict)).collect()
}

/// Datastore accepts a query on an unindexed property, but that must not be shown with a tick.
fn verdict_to_show(shape: &AuditedShape) -> Verdict {
    match shape.judged.verdict() {
        Verdict::Ok if shape.has_errors() => Verdict::Rejected,
        verdict => verdict,
    }
}

fn item(statement: &Statement, verdict: Verdict) -> Item {
    if statement.source.is_none() {
        return Item::new(&statement.heading(), statement.profile.as_deref().unwrap_or_default());
    }
    // The folder and the SELECT are left out, to leave room for what tells the sites apart.
    let label = statement.label();
    let place = label.rsplit(['/', std::path::MAIN_SEPARATOR]).next().unwrap_or_default();
    let gql = statement.text();
    let from_kind = gql.split_once(" FROM ").map_or(gql, |(_, rest)| rest);
    Item::new(&format!("{} {place}  {}", verdict.mark(), clipped(from_kind, 200)), "")
}

pub fn save_current(session: &Session) -> Action {
    let help = if session.is_kept() {
        "It is kept in the workspace."
    } else {
        "This workspace is temporary. Z saves it under a name."
    };
    let picker = Picker::prompt("Save the query as", "", help, |session, name| {
        if name.is_empty() {
            return Err("type a name".to_owned());
        }
        let saved = session.workspace.workload(session.draft.defaults());
        let saved = saved.map_err(|error| error.to_string())?.statements;
        let is_another_query = |other: &Statement| {
            other.heading() == name && lexer::on_one_line(other.text()) != session.draft.text()
        };
        let name = name.to_owned();
        if !saved.iter().any(is_another_query) {
            return Ok(save_as(session, &name).into());
        }
        let question = format!("Another query is saved as {name}. Replace it?");
        Ok(Action::confirm(question, "yes, replace it", move |it| save_as(it, &name).into()))
    });
    picker.into()
}

fn save_as(session: &Session, name: &str) -> Result<Action> {
    let gql = session.draft.text();
    let page = page::with_traffic(session, gql);
    // The comments of a page are read as a file's would be. The text itself is kept as typed.
    let mut workload = workload::parse(name, &page, session.draft.defaults())?;
    let template = Template::parse(gql, session.draft.defaults());
    let with_traffic = workload.statements.drain(..).next();
    let mut statement = Statement {
        line: 0,
        title: Some(name.to_owned()),
        profile: Some(session.settings.profile.name.to_owned()),
        template: template.clone(),
        ..with_traffic.unwrap_or_else(|| Statement::new(name, template))
    };
    // They differ only if the query has comments about its traffic, which make it a page.
    if page != gql {
        statement.runs_a_day.get_or_insert(Statement::USUAL_RUNS_A_DAY);
    }
    workload.statements.push(statement);

    let done = Action::say(Tone::Good, format!("saved as {name}; / opens it"));
    Ok(session.change(move |workspace, progress| {
        workspace.save_statements(&workload, progress)?;
        Ok(Action::NoteWork.and(done))
    }))
}
