//! The changes to the workspace that can be undone, in turn with the draft's changes to the query.

use super::action::{Action, Undoable};
use super::jobs::Lane;
use super::session::Session;
use super::trail::TrailDirection;
use crate::error::ErrorKind;
use crate::present::Tone;

const MAX_CHANGES: usize = 100;

#[derive(Default)]
pub struct Changes {
    done: Vec<RecordedChange>,
    undone: Vec<RecordedChange>,
}

struct RecordedChange {
    change: Undoable,
    /// The query's text when the change was made. The change is next when the query is there again.
    gql: String,
}

impl Changes {
    fn stack(&mut self, way: TrailDirection) -> &mut Vec<RecordedChange> {
        match way {
            TrailDirection::Back => &mut self.done,
            TrailDirection::Forward => &mut self.undone,
        }
    }

    /// Records a new change. Nothing that was undone before it can be redone after it.
    pub fn record(&mut self, session: &Session, change: Undoable) {
        self.undone.clear();
        self.push(TrailDirection::Back, session, change);
    }

    /// Takes the last change that way off its stack. `opposite` is what would reverse it again, or
    /// `None` if it could not be reversed.
    pub fn record_reversal(
        &mut self,
        session: &Session,
        way: TrailDirection,
        opposite: Option<Undoable>,
    ) {
        self.stack(way).pop();
        let Some(opposite) = opposite else { return };
        match way {
            TrailDirection::Back => self.push(TrailDirection::Forward, session, opposite),
            TrailDirection::Forward => self.push(TrailDirection::Back, session, opposite),
        }
    }

    fn push(&mut self, way: TrailDirection, session: &Session, change: Undoable) {
        let stack = self.stack(way);
        stack.push(RecordedChange { change, gql: session.draft.text().to_owned() });
        if stack.len() > MAX_CHANGES {
            stack.remove(0);
        }
    }

    /// Whether the last change that way came after every change to the query that is left.
    pub fn is_next(&mut self, session: &Session, way: TrailDirection) -> bool {
        self.stack(way).last().is_some_and(|last| last.gql == session.draft.text())
    }

    /// The work of reversing the last change that way. It stays listed until that work is over.
    pub fn reverse(&mut self, session: &Session, way: TrailDirection) -> Option<Action> {
        let Undoable { name, differences } = self.stack(way).last()?.change.clone();
        let workspace = session.workspace.clone();
        Some(Action::work(Lane::Change, move |progress| {
            let differences = match workspace.take_back(&differences, progress) {
                Ok(differences) => differences,
                // It will never be possible, and it must not stand in the way of earlier changes.
                Err(error) if error.kind() == ErrorKind::Conflict => {
                    return Ok(Action::Reversed(way, None).and(Action::Fail(error)));
                }
                Err(error) => return Err(error),
            };
            let news = match way {
                TrailDirection::Back => format!("undid {name}; U does it again"),
                TrailDirection::Forward => format!("redid {name}"),
            };
            Ok(Action::Reversed(way, Some(Box::new(Undoable { name, differences })))
                .and(Action::DataChanged)
                .and(Action::say(Tone::Good, news)))
        }))
    }
}
