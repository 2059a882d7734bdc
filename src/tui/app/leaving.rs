//! Quitting without losing the user's work.

use super::App;
use crate::error::Result;
use crate::present::Tone;
use crate::tui::action::{Action, Exit};
use crate::tui::jobs::Lane;
use crate::tui::saving;
use crate::tui::session::Session;
use crate::workspace::Recovered;

impl App {
    /// Keeps the user's unsaved work for the next start, and returns where. A lesson's is not work.
    pub fn keep_unsaved_work(&self) -> Result<Option<Recovered>> {
        let own_session = self.before_course.as_ref().unwrap_or(&self.session);
        saving::keep_for_next_time(own_session)
    }

    pub(super) fn quit(&mut self) -> Action {
        // What is being saved this moment would be lost, though the user has seen it accepted.
        if self.jobs.is_running(Lane::Change) {
            self.quits_after_change = true;
            return Action::say(Tone::Warn, "quitting when this change is done; Esc cancels it");
        }
        // The lesson is left first, so that the question about saving is of the user's own work.
        if self.before_course.as_ref().is_some_and(|own| own.has_unsaved_work) {
            return Action::LeaveCourse.and(Action::Quit);
        }
        saving::before_leaving(&self.session, "quit", |_: &Session| Action::Exit(Exit::Chosen))
    }

    /// Ctrl+C cancels what is running, or else quits. A second one does not wait for an answer.
    pub(super) fn interrupt(&mut self) -> Action {
        if self.jobs.cancel() {
            return Action::say(Tone::Warn, "cancelled; press Ctrl+C again to quit");
        }
        if self.was_interrupted {
            return Action::Exit(Exit::Forced);
        }
        self.was_interrupted = true;
        Action::Quit
    }
}
