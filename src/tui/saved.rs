//! Saved statements and the history: opening one, and saving the current query.

use super::action::{Action, Picker};
use super::page;
use super::picker::Item;
use super::session::Session;
use crate::error::Result;
use crate::formats::workload;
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

pub fn choose_from_history(session: &Session) -> Result<Action> {
    let history = session.workspace.history()?;
    if history.is_empty() {
        return Ok(Action::say(
            Tone::Dim,
            "the queries that you type are kept here; there are none yet",
        ));
    }
    let items = history.iter().map(|gql| Item::new(gql, "")).collect();
    let picker =
        Picker::list("History", items, move |_, chosen| Action::OpenQuery(history[chosen].clone()));
    Ok(picker.into())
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
