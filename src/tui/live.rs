//! Running the current query on Datastore itself.

use super::action::{Action, Picker, Sheet};
use super::jobs::Lane;
use super::output::write_files;
use super::picker::Item;
use super::session::Session;
use crate::application::{recipes_among, undeployed_recipes};
use crate::engine::{READ_CAP, Request};
use crate::error::{Cause, Result};
use crate::exec::Window;
use crate::formats::config::CONFIG_FILE;
use crate::formats::config_edit::{KindSetting, with_setting};
use crate::model::text::thousands;
use crate::present::{self, Tone};
use crate::remote::Target;

/// Starts by asking about any recipe of the route that production is not known to have saved.
pub fn start(session: &Session) -> Result<Action> {
    let Some(answered) = session.answered().filter(|_| !session.stale) else {
        return Ok(Action::say(Tone::Dim, "there is no plan to run"));
    };
    let undeployed = undeployed_recipes(&session.workspace.snapshot(), &session.config, &[])?;
    let in_doubt = recipes_among(&answered.routed().route, &undeployed);
    let as_shown = session.request();
    let mut without_them = session.request();
    without_them.settings.switched_off_recipes.extend(undeployed);
    if in_doubt.is_empty() {
        return Ok(ask_for_project(as_shown));
    }

    let question = format!("Has production saved {} on every entity?", in_doubt.join(" and "));
    let items = vec![
        Item::new("no", "take a route that does without"),
        Item::new("yes", ""),
        Item::new(&format!("yes, and note that in {CONFIG_FILE}"), ""),
    ];
    let picker = Picker::list(question, items, move |session, chosen| match chosen {
        0 => ask_for_project(without_them.clone()),
        1 => ask_for_project(as_shown.clone()),
        _ => note_as_deployed(session, in_doubt.clone(), as_shown.clone()),
    });
    Ok(picker.into())
}

fn note_as_deployed(session: &Session, recipes: Vec<String>, request: Request) -> Action {
    let path = session.config_path();
    let kind = session.kind().to_owned();
    write_files(session, move |outputs, _| {
        outputs.edit(&path, |old| {
            let mut text = old.to_owned();
            for recipe in &recipes {
                text = with_setting(&text, &kind, &KindSetting::Deployed(recipe.clone()))?;
            }
            Ok(text)
        })?;
        Ok(Action::ReadConfig(path.clone()).and(ask_for_project(request.clone())))
    })
}

/// The prompt is also the confirmation, since the reads are billed.
fn ask_for_project(request: Request) -> Action {
    let help = format!(
        "Read-only, but billed: this reads up to {} entities. The token comes from DSLENS_ACCESS_TOKEN or gcloud.",
        thousands(READ_CAP)
    );
    let known = Target::from_env();
    let usual = known.project.clone();
    let picker = Picker::prompt("Run on the project", &usual, &help, move |session, project| {
        let target = Target { project: project.to_owned(), ..known.clone() };
        Ok(run(session, request.clone(), target))
    });
    picker.into()
}

fn run(session: &Session, request: Request, target: Target) -> Action {
    let workspace = session.workspace.clone();
    Action::work(Lane::Detail, move |progress| {
        let report = workspace.route(request, progress)?.collect(&Window::COUNT_ONLY, progress)?;
        let answered = report.answered().ok_or(Cause::NoData)?;
        let live = answered.live(&target, READ_CAP, progress)?;
        let mut lines = present::live::section(&live, answered).untitled().lines();
        if report.judged().stand_in().is_some() {
            lines.push(Tone::Warn.line("The workspace's figures are estimates, from a stand-in."));
        }
        Ok(Sheet::new("On Datastore", lines).into())
    })
}
