//! Trying other indexes than the application has, and writing those that turn out well to its file.
//!
//! A trial is not a thing of its own. It is the difference between the index file and the indexes
//! that are in force, whichever key built, dropped or switched them.

use std::path::{Path, PathBuf};

use super::action::{Action, Picker, Sheet};
use super::jobs::Lane;
use super::output::{self, write_files};
use super::picker::Item;
use super::session::Session;
use crate::advise::{Advice, IndexGoal};
use crate::error::Result;
use crate::formats::Place;
use crate::formats::index_file::{with_added, with_removed};
use crate::formats::output::text_to_edit;
use crate::model::text::counted;
use crate::model::{Index, lacking};
use crate::present::{self, Line, Tone};
use crate::workspace::Change;

const GOALS: [(IndexGoal, &str, &str); 3] = [
    (IndexGoal::Fewest, "fewest", "leans on merges"),
    (IndexGoal::Balanced, "balanced", "keeps an index where its merge is dear"),
    (IndexGoal::Fastest, "fastest", "gives each query its own index"),
];

/// Switches an index off if it is in force, and else on, building it if need be.
pub fn switch(session: &Session, index: Index) -> Action {
    let Some(declared) = session.declared_indexes().into_iter().find(|it| it.is_same_as(&index))
    else {
        return session.offer(Change::Build(vec![index]));
    };
    session.configure(|settings| {
        let off = &mut settings.switched_off_indexes;
        match off.iter().position(|other| *other == declared) {
            Some(position) => _ = off.remove(position),
            None => off.push(declared),
        }
    })
}

/// Makes exactly these the indexes in force.
pub fn try_only(session: &Session, wanted: Vec<Index>) -> Action {
    let declared = session.declared_indexes();
    let switch_off = session.configure(|it| it.switched_off_indexes = lacking(&wanted, &declared));
    let new = lacking(&declared, &wanted);
    if new.is_empty() {
        return switch_off;
    }
    switch_off.and(Action::then(|session| session.offer(Change::Build(new))))
}

pub fn clear(session: &Session) -> Action {
    match &session.overview {
        Some(overview) if overview.is_trial() => {
            try_only(session, overview.audit.indexes().to_vec())
        }
        _ => Action::say(Tone::Dim, "the indexes are as the application has them"),
    }
}

pub fn choose_advice() -> Action {
    let items = GOALS.map(|(_, name, meaning)| Item::new(name, meaning));
    Picker::list("Try the advised indexes", items.into(), |session, chosen| {
        let (goal, _, _) = GOALS[chosen];
        take_advice(session, goal)
    })
    .into()
}

pub fn take_advice(session: &Session, goal: IndexGoal) -> Action {
    let Some(overview) = session.overview.clone().filter(|overview| overview.has_queries()) else {
        return Action::say(Tone::Dim, "there are no queries to advise by");
    };
    let workspace = session.workspace.clone();
    Action::work(Lane::Detail, move |progress| {
        let Advice { indexes, .. } = overview.advice(goal, &workspace, progress)?;
        Ok(Action::then(|session| try_only(session, indexes)))
    })
}

/// An edit of the index file, which the user is shown before it is made.
#[derive(Clone)]
struct IndexFileEdit {
    path: PathBuf,
    old: String,
    new: String,
    added: Vec<Index>,
    removed: Vec<Index>,
}

/// Shows what it takes for the index file to declare the indexes in force and `also`, and offers to
/// write that. With no index file open, it asks for one to add them to.
pub fn review_and_write(session: &Session, also: Vec<Index>) -> Result<Action> {
    let mut wanted = session.indexes_in_force();
    wanted.extend(also);
    let Some(path) = session.opened.index_file() else {
        return Ok(output::save_indexes(session, wanted));
    };

    let edit = IndexFileEdit::of(session, path, &wanted)?;
    if edit.new == edit.old {
        return Ok(Action::say(Tone::Dim, format!("{} has these indexes already", path.display())));
    }
    let mut lines = session.with_facts(|facts| facts.trial()).unwrap_or_default();
    if !edit.removed.is_empty() {
        lines.push(Tone::Dim.line(present::index_faults::AFTER_REMOVING));
    }
    if !lines.is_empty() {
        lines.push(Line::BLANK);
    }
    lines.extend(present::index_faults::diff(&edit.old, &edit.new));

    let title = format!("Changes to {}", path.display());
    let write = Action::then(move |session| edit.write(session));
    Ok(Sheet::new(title, lines).leading_to("write", write).into())
}

impl IndexFileEdit {
    fn of(session: &Session, path: &Path, wanted: &[Index]) -> Result<Self> {
        // The difference is from the file as it was last read. So if it has been edited since, an
        // index that is new in it is left alone.
        let in_file = session.opened.in_index_file();
        let added = lacking(in_file, wanted);
        let removed = lacking(wanted, in_file);

        let database = session.partition().database_name();
        let old = text_to_edit(path)?;
        let new =
            with_added(&with_removed(&old, path, database, &removed)?, path, database, &added)?;
        Ok(Self { path: path.to_owned(), old, new, added, removed })
    }

    fn write(self, session: &Session) -> Action {
        write_files(session, move |outputs, _| {
            outputs.edit(&self.path, |text| {
                if text != self.old {
                    let cause =
                        "it has changed since the difference was shown, so nothing was written";
                    return Err(Place::File.fault(cause));
                }
                Ok(self.new.clone())
            })?;
            let edit = self.clone();
            Ok(Action::then(move |session| edit.follow_up(session)))
        })
    }

    /// The file now has what was a trial, so the workspace drops what was only switched off.
    fn follow_up(self, session: &Session) -> Action {
        let path = self.path.display();
        let added = counted(self.added.len() as u64, "index");
        let removed = counted(self.removed.len() as u64, "index");
        let news = match (self.added.is_empty(), self.removed.is_empty()) {
            (_, true) => format!("added {added} to {path}"),
            (true, false) => format!("removed {removed} from {path}"),
            (false, false) => format!("added {added} to {path}, and removed {removed}"),
        };
        let opened = session.opened.clone();
        let setup = session.setup();
        let switched_off = session.settings.switched_off_indexes.clone();

        session.change(move |workspace, progress| {
            workspace.undeclare(progress, |indexes, _| {
                indexes.retain(|it| !it.is_among(&switched_off))
            })?;
            let opened = opened.with_index_file(&self.path, workspace, &setup)?;
            Ok(Action::All(vec![
                Action::FilesRead(Box::new(opened)),
                Action::then(|session| session.configure(|it| it.switched_off_indexes.clear())),
                Action::IndexesWritten,
                Action::say(Tone::Good, news),
            ]))
        })
    }
}

/// In a repository with an index file for each service, opens another of them.
pub fn choose_service(session: &Session) -> Action {
    let files = session.opened.services().to_vec();
    if files.is_empty() {
        return Action::say(Tone::Dim, "this application has no other index file");
    }
    let items = files.iter().map(|file| Item::new(&file.display().to_string(), "")).collect();
    let picker = Picker::list("The service of", items, move |session, chosen| {
        // A trial is of one service's indexes, and must not be carried over to another's.
        if session.overview.as_ref().is_some_and(|overview| overview.is_trial()) {
            return Action::say(Tone::Warn, "first write the trial with W, or clear it with R");
        }
        let opened =
            session.opened.for_service(&files[chosen], &session.workspace, &session.setup());
        let switch_all_on = session.configure(|settings| settings.switched_off_indexes.clear());
        opened.map(|opened| Action::FilesRead(Box::new(opened)).and(switch_all_on)).into()
    });
    picker.into()
}
