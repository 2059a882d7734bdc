//! What each tab of the lower pane does.

use crate::tui::action::Action;
use crate::tui::session::Session;
use crate::tui::surface::Surface;

pub trait Tab {
    fn draw(&mut self, session: &Session, surface: Surface<'_>);

    /// Moves the selection, or scrolls.
    fn step(&mut self, session: &Session, down: isize, across: isize) -> Action;

    fn click(&mut self, _: &Session, _row: usize, _column: usize) -> Action {
        Action::Nothing
    }

    /// The work that it needs done while it is open.
    fn load(&self, _: &Session) -> Action {
        Action::Nothing
    }
}
