//! Changing to another session: another workspace, a lesson, or back from the lessons.

use super::App;
use crate::application::Opening;
use crate::engine::Settings;
use crate::learn::Course;
use crate::query::Defaults;
use crate::tui::draft::Draft;
use crate::tui::jobs::Lane;
use crate::tui::learn::Learning;
use crate::tui::panes::Panes;
use crate::tui::session::Session;
use crate::tui::surface::Screen;
use crate::tui::trail::Trail;
use crate::tui::undo::Changes;
use crate::workspace::Recovered;

impl App {
    pub(super) fn use_workspace(&mut self, opening: Opening, resumed_from: Option<Recovered>) {
        let old = &self.session;
        // What was switched off or forced belongs to the old workspace's indexes, and is left.
        let Settings { profile, prices, bindings, now, .. } = old.settings.clone();
        let settings =
            Settings { prices, bindings, now, sees_unindexed: true, ..Settings::under(profile) };
        let draft = Draft::new("", old.draft.defaults().clone());

        let session = Session {
            has_unsaved_work: resumed_from.is_some(),
            has_work_besides_indexes: resumed_from.is_some(),
            resumed_from,
            config: opening.config.unwrap_or_else(|| old.config.clone()),
            named_paths: opening.files.roots.clone(),
            opened: opening.files,
            ..Session::new(opening.workspace, draft, settings, old.theme)
        };
        self.replace_session(session);
    }

    pub(super) fn begin_lesson(&mut self, opening: Opening, course: Course, lesson: usize) {
        let learning = Learning::new(course, lesson);
        let read_the_lesson = learning.text();
        let draft = Draft::new(&learning.lesson().start, Defaults::default());
        let settings = Settings::under(learning.lesson().profile());
        let session = Session {
            config: opening.config.unwrap_or_default(),
            opened: opening.files,
            ..Session::new(opening.workspace, draft, settings, self.session.theme)
        };

        let was_learning = self.panes.learning.is_some();
        self.status = None;
        self.panes = Panes::default();
        self.panes.learning = Some(learning);
        let old = self.replace_session(session);
        // Between two lessons the old session is a lesson's, and must not replace the user's own.
        if !was_learning {
            self.before_course = Some(old);
        }
        self.perform(read_the_lesson);
    }

    pub(super) fn leave_course(&mut self) {
        self.panes.learning = None;
        if let Some(own) = self.before_course.take() {
            self.replace_session(own);
        }
    }

    /// Forgets all that belonged to the old session, which is returned, and runs the new query.
    fn replace_session(&mut self, session: Session) -> Session {
        let old = std::mem::replace(&mut self.session, session);
        self.session.folder.clone_from(&old.folder);
        self.session.shown = None;
        self.trail = Trail::default();
        self.changes = Changes::default();
        self.forget_kind();
        for lane in [Lane::Reread, Lane::Audit, Lane::Review, Lane::Measure] {
            self.jobs.drop_lane(lane);
        }
        self.panes.tables = Default::default();
        self.panes.home =
            if self.session.opened.roots.is_empty() { Screen::Query } else { Screen::Application };
        self.panes.screen = self.panes.home;
        let following = self.follow_the_files();
        self.perform(following);
        self.panes.views.design.forget();

        // Nothing in the draft changes. This shows its text in the GQL line, and runs it.
        self.redraft(|_| {});
        old
    }
}
