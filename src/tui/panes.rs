//! The panes together: which has the focus, and what lies over them.

use super::action::{Action, Picker, Sheet};
use super::builder::Builder;
use super::editor::Editor;
use super::entity::SelectedEntity;
use super::learn::Learning;
use super::session::Session;
use super::surface::{Focus, Screen, View};
use super::tables::Tables;
use super::views::Views;
use crate::error::Cause;
use crate::model::Key;
use crate::present::Tone;
use crate::present::glossary::GlossaryEntry;

/// What lies over the panes, and takes their keys.
pub enum Overlay {
    Picker(Box<Picker>),
    Sheet(Box<Sheet>),
}

#[derive(Default)]
pub struct Panes {
    pub screen: Screen,
    /// The screen that the explorer opened on, which Esc does not lead away from.
    pub home: Screen,
    /// Whether the builder's query was opened from the application's tables.
    came_from_tables: bool,
    pub tables: Tables,
    pub focus: Focus,
    /// Whether the open view's usual size is reversed.
    zoom_toggled: bool,
    pub builder: Builder,
    pub editor: Editor,
    pub views: Views,
    pub overlay: Option<Overlay>,
    pub learning: Option<Learning>,
    pub is_welcoming: bool,
    /// Whether an earlier run left unsaved work, which the user has not yet asked to see.
    pub has_work_to_offer: bool,
    /// The glossary's terms that were on the screen when it was last drawn.
    pub terms: Vec<&'static GlossaryEntry>,
}

impl Panes {
    pub fn show(&mut self, screen: Screen) -> Action {
        self.came_from_tables = screen == Screen::Query && self.screen == Screen::Application;
        self.screen = screen;
        self.is_welcoming = false;
        Action::Nothing
    }

    pub fn is_zoomed(&self) -> bool {
        self.zoom_toggled != self.views.open.starts_zoomed()
    }

    pub fn toggle_zoom(&mut self) -> Action {
        self.zoom_toggled = !self.zoom_toggled;
        Action::Nothing
    }

    pub fn set_focus(&mut self, session: &Session, focus: Focus) -> Action {
        // A zoomed view hides the Filters pane, which must be visible to have the focus.
        if focus == Focus::Filters && self.is_zoomed() {
            self.show_results();
        }
        let before = std::mem::replace(&mut self.focus, focus);
        match (before, focus) {
            (Focus::Gql, Focus::Gql) => Action::Nothing,
            (_, Focus::Gql) => Action::Checkpoint,
            (Focus::Gql, _) => self.editor.leave(session),
            _ => Action::Nothing,
        }
    }

    /// The GQL line is left out, so that Tab never lands where letters stop being commands.
    pub fn other_pane(&self) -> Focus {
        if self.focus == Focus::View { Focus::Filters } else { Focus::View }
    }

    pub fn open(&mut self, session: &Session, view: View) -> Action {
        // The toggle reverses a view's usual size, so it would mean the opposite in a view that
        // starts zoomed. It is kept only if neither view does.
        if view.starts_zoomed() || self.views.open.starts_zoomed() {
            self.zoom_toggled = false;
        }
        self.views.open = view;
        self.set_focus(session, Focus::View).and(self.views.current().load(session))
    }

    fn show_results(&mut self) {
        self.zoom_toggled = false;
        self.views.open = View::Results;
    }

    /// Goes back one step: to the results at their usual size, and from there to the tables that the
    /// query came from, or else to the Filters pane.
    pub fn back_out(&mut self) -> Action {
        if self.screen == Screen::Application {
            if self.tables.back_out() || self.home == Screen::Application {
                return Action::Nothing;
            }
            // This is a return, so a further Esc in the builder must not lead here again.
            self.screen = Screen::Query;
            self.came_from_tables = false;
            return Action::Refresh;
        }
        if !self.zoom_toggled && self.views.open == View::Results {
            if self.views.results.forget_found() {
                return Action::Nothing;
            }
            if self.came_from_tables || self.home == Screen::Application {
                return self.show(Screen::Application);
            }
            return Action::Focus(Focus::Filters);
        }
        self.show_results();
        Action::Nothing
    }

    /// Moves the selection in whatever has the focus.
    pub fn step(&mut self, session: &Session, down: isize, across: isize) -> Action {
        match &mut self.overlay {
            Some(Overlay::Picker(picker)) => picker.step(down),
            Some(Overlay::Sheet(sheet)) => sheet.step(down),
            None if self.screen == Screen::Application => {
                return self.tables.step(session, down, across);
            }
            None if self.focus == Focus::View => {
                return self.views.current().step(session, down, across);
            }
            None => self.builder.step(session, down),
        }
        Action::Nothing
    }

    /// The key of the entity that is being inspected.
    pub fn inspected(&self) -> Option<&Key> {
        match &self.overlay {
            Some(Overlay::Sheet(sheet)) => sheet.entity.as_ref(),
            _ => None,
        }
    }

    pub fn is_inspecting(&self) -> bool {
        self.inspected().is_some()
    }

    /// Acts on the entity that is being inspected, or else on the selected row.
    pub fn with_entity(
        &self,
        session: &Session,
        act: impl FnOnce(SelectedEntity) -> Action,
    ) -> Action {
        let nothing_selected = Action::say(Tone::Dim, "select an entity first");
        let (key, column) = match (self.inspected(), self.views.results.selected_cell(session)) {
            (Some(key), _) => (key, None),
            (None, Some((row, column))) => (&row.key, column.map(str::to_owned)),
            (None, None) => return nothing_selected,
        };

        if session.workspace.stand_in_for(key.kind()).is_some() {
            return Action::Fail(Cause::MadeUpRows(key.kind().to_owned()).into());
        }
        // A row may be a projection, or out of date, so the entity is read afresh.
        match session.workspace.snapshot().stamped(key) {
            Ok(Some((entity, stamp))) => {
                let is_inspected = self.is_inspecting();
                act(SelectedEntity { entity, version: stamp.version, column, is_inspected })
            }
            Ok(None) => nothing_selected,
            Err(error) => Action::Fail(error.into()),
        }
    }

    pub fn in_lesson(&self, act: impl FnOnce(&Learning) -> Action) -> Action {
        match &self.learning {
            Some(learning) => act(learning),
            None => Action::Nothing,
        }
    }
}
