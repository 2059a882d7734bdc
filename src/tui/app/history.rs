//! Moving through what the user has done: undo and redo, and back and forward along links.

use super::App;
use crate::present::Tone;
use crate::tui::action::Action;
use crate::tui::draft::Draft;
use crate::tui::links;
use crate::tui::surface::Screen;
use crate::tui::trail::{Spot, TrailDirection};

impl App {
    /// Undoes or redoes whichever came last: a change to the data, or to the query.
    pub(super) fn reverse(&mut self, way: TrailDirection) -> Action {
        // In the application's tables the query is out of sight, and must not change unseen.
        let is_change_next =
            self.panes.screen == Screen::Application || self.changes.is_next(&self.session, way);
        if !is_change_next && self.reverse_query(way) {
            return Action::Nothing;
        }
        match (self.changes.reverse(&self.session, way), way) {
            (Some(reversal), _) => reversal,
            (None, TrailDirection::Back) => Action::say(Tone::Dim, "nothing to undo"),
            (None, TrailDirection::Forward) => Action::say(Tone::Dim, "nothing to redo"),
        }
    }

    /// Returns whether the query had a change to reverse.
    fn reverse_query(&mut self, way: TrailDirection) -> bool {
        match way {
            TrailDirection::Back => self.redraft(Draft::undo),
            TrailDirection::Forward => self.redraft(Draft::redo),
        }
    }

    /// Notes where the user is, so that going back from the link returns here.
    pub(super) fn follow(&mut self, link: Action) -> Action {
        self.trail.leave(self.spot());
        self.panes.overlay = None;
        link
    }

    pub(super) fn retrace(&mut self, way: TrailDirection) -> Action {
        let Some(spot) = self.trail.go(way, self.spot()) else {
            return Action::say(Tone::Dim, "no link was followed that way");
        };

        self.panes.overlay = None;
        self.panes.views.results.select(spot.cell, false);
        if spot.query != self.session.draft.version() {
            self.select_after_run(spot.cell);
            self.redraft(|draft| draft.return_to(spot.query));
        }

        let go_there = Action::Open(spot.view).and(Action::Focus(spot.focus));
        match spot.inspected {
            Some(key) => go_there.and(links::inspect(&self.session, key)),
            None => go_there,
        }
    }

    fn spot(&self) -> Spot {
        Spot {
            query: self.session.draft.version(),
            view: self.panes.views.open,
            focus: self.panes.focus,
            cell: self.panes.views.results.cell(),
            inspected: self.panes.inspected().cloned(),
        }
    }
}
