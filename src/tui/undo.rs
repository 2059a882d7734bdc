//! Changes to the workspace, in turn with the changes to the query that the draft keeps.

use super::action::{Action, Undoable};
use super::jobs::Lane;
use super::session::Session;
use super::trail::Way;
use crate::present::Tone;

const MAX_CHANGES: usize = 100;

/// Each change with the query's text when it was made. It is next when the query is there again.
#[derive(Default)]
pub struct Changes {
    done: Vec<(String, Undoable)>,
    undone: Vec<(String, Undoable)>,
}

impl Changes {
    fn behind(&mut self, way: Way) -> &mut Vec<(String, Undoable)> {
        if way == Way::Back { &mut self.done } else { &mut self.undone }
    }

    /// `reversed` is the way that it was made by undoing or redoing another, if it was.
    pub fn record(&mut self, session: &Session, change: Undoable, reversed: Option<Way>) {
        match reversed {
            None => self.undone.clear(),
            Some(way) => drop(self.behind(way).pop()),
        }
        let list = if reversed == Some(Way::Back) { &mut self.undone } else { &mut self.done };
        list.push((session.draft.text().to_owned(), change));
        list.drain(..list.len().saturating_sub(MAX_CHANGES));
    }

    /// The work of reversing the last change, if it is its turn. It stays listed until that succeeds.
    pub fn reverse(&mut self, session: &Session, way: Way, is_last_resort: bool) -> Option<Action> {
        let is_its_turn =
            |(text, _): &&(String, Undoable)| is_last_resort || text == session.draft.text();
        let Undoable { name, before } = self.behind(way).last().filter(is_its_turn)?.1.clone();
        let workspace = session.workspace.clone();
        Some(Action::work(Lane::Change, move |progress| {
            let before = workspace.put_back(&before, progress)?.unwrap_or(before);
            let said = if way == Way::Back {
                format!("undid {name}; U does it again")
            } else {
                format!("redid {name}")
            };
            let changed = Action::Changed(Box::new(Undoable { name, before }), Some(way));
            Ok(changed.and(Action::DataChanged).and(Action::say(Tone::Good, said)))
        }))
    }
}
