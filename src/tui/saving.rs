//! Not losing work that is in a temporary workspace.
//!
//! Work is a saved query, or a change that can be undone. While the workspace has no file of the
//! user's, quitting asks first. If the explorer must stop without asking, as when its terminal
//! closes, the workspace is put in the state folder and offered at the next start.

use std::path::PathBuf;

use super::action::{Action, Picker};
use super::output::{typed_path, write_files};
use super::picker::Item;
use super::session::Session;
use crate::error::Result;
use crate::model::{Progress, time};
use crate::present::Tone;
use crate::workspace::{Recovered, Workspace};

/// What to do once the work is safe, or has been given up.
pub trait NextStep: Fn(&Session) -> Action + Clone + Send + Sync + 'static {}

impl<F: Fn(&Session) -> Action + Clone + Send + Sync + 'static> NextStep for F {}

/// Takes a step that would drop the workspace, but asks first if that has work in it.
/// `verb` names the step, such as `quit`.
pub fn before_leaving(session: &Session, verb: &str, leave: impl NextStep) -> Action {
    if !session.has_unsaved_work {
        return leave(session);
    }
    let items = vec![
        Item::new(&format!("save the workspace under a name, and {verb}"), ""),
        Item::new(&format!("{verb} without saving"), "the work is lost"),
        Item::new("go back", ""),
    ];
    let title = "This workspace is temporary, and has unsaved work";
    let picker = Picker::list(title, items, move |session, chosen| match chosen {
        0 => ask_for_name(leave.clone()),
        1 => discard(session).and(Action::then(leave.clone())),
        _ => Action::Nothing,
    });
    picker.into()
}

pub fn save_as() -> Action {
    ask_for_name(|_: &Session| Action::Nothing)
}

fn ask_for_name(afterwards: impl NextStep) -> Action {
    let help = "It keeps the data, the indexes, the recipes and the saved queries. `dslens FILE` opens it again.";
    let picker =
        Picker::prompt("Save the workspace as", "workspace.redb", help, move |session, name| {
            if name.is_empty() {
                return Err("type a name".to_owned());
            }
            Ok(save(session, typed_path(session, name), afterwards.clone()))
        });
    picker.into()
}

fn save(session: &Session, path: PathBuf, afterwards: impl NextStep) -> Action {
    let workspace = session.workspace.clone();
    write_files(session, move |outputs, progress| {
        workspace.save_as(&path, outputs, progress)?;
        let path = path.clone();
        let afterwards = afterwards.clone();
        Ok(Action::then(move |session| match carry_on_in(session, path) {
            Ok(saved) => saved.and(Action::then(afterwards)),
            Err(error) => Action::Fail(error),
        }))
    })
}

/// Moves the session to the file that it was just saved as, so that later work is kept there too.
fn carry_on_in(session: &Session, path: PathBuf) -> Result<Action> {
    let name = path.display();
    // The server holds the workspace that it started with, and the explorer must show that one.
    if session.server.is_some() {
        let note = format!("saved a copy as {name}; the server goes on with the one it had");
        return Ok(Action::Saved(None).and(Action::say(Tone::Good, note)));
    }
    let note = Action::say(Tone::Good, format!("saved as {name}, which now keeps every change"));
    let workspace = Box::new(Workspace::open(&path)?);
    Ok(discard(session).and(Action::Saved(Some(workspace))).and(note))
}

/// Removes the kept copy that this session was resumed from, if it was.
fn discard(session: &Session) -> Action {
    match session.resumed_from.as_ref().map(Recovered::discard) {
        Some(Err(error)) => Action::Fail(error),
        Some(Ok(())) | None => Action::Nothing,
    }
}

/// Keeps the session's unsaved work for the next start, and says where.
pub fn keep_for_next_time(session: &Session) -> Result<Option<Recovered>> {
    if !session.has_unsaved_work {
        return Ok(None);
    }
    // The history brings the query back too.
    session.workspace.remember(session.draft.text(), &Progress::default())?;
    match &session.resumed_from {
        Some(kept_already) => Ok(Some(kept_already.clone())),
        None => Recovered::keep(&session.workspace).map(Some),
    }
}

/// Says at the start that there is unsaved work. It is not a question, because that would take the
/// keys of someone who came to do something else.
pub fn announce(newest: &Recovered) -> Action {
    Action::say(Tone::Warn, format!("{}; J opens it", kept_at(newest)))
}

fn kept_at(recovered: &Recovered) -> String {
    let to_the_second = recovered.time - recovered.time.rem_euclid(1_000_000);
    format!("Unsaved work was kept at {}", time::format(to_the_second))
}

/// Offers the work that earlier runs left unsaved.
pub fn offer_recovered(session: &Session) -> Action {
    if session.server.is_some() {
        return Action::say(
            Tone::Warn,
            "the server needs this workspace, so no other can be opened",
        );
    }
    let mut waiting = Recovered::all();
    waiting.retain(|recovered| Some(recovered) != session.resumed_from.as_ref());
    if waiting.is_empty() {
        return Action::say(Tone::Dim, "no unsaved work is waiting");
    }
    offer(&waiting)
}

/// Asks about each in turn. `waiting` has the newest first.
fn offer(waiting: &[Recovered]) -> Action {
    let Some((newest, older)) = waiting.split_first() else { return Action::Nothing };
    let title = kept_at(newest);
    let items = vec![
        Item::new("open it", ""),
        Item::new("not now", "it is offered again at the next start"),
        Item::new("delete it", ""),
    ];
    let newest = newest.clone();
    let older = older.to_vec();
    let picker = Picker::list(title, items, move |session, chosen| match chosen {
        0 => {
            let newest = newest.clone();
            before_leaving(session, "go on", move |_: &Session| resume(newest.clone()).into())
        }
        1 => offer(&older),
        _ => newest.discard().map(|()| offer(&older)).into(),
    });
    picker.into()
}

fn resume(recovered: Recovered) -> Result<Action> {
    let workspace = Workspace::open(&recovered.path)?;
    let last_query = workspace.history()?.into_iter().next().unwrap_or_default();
    Ok(Action::UseWorkspace(Box::new(workspace.into()), Some(recovered))
        .and(Action::OpenQuery(last_query))
        .and(Action::say(Tone::Good, "this is the unsaved work; Z saves it under a name")))
}
