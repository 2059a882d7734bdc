//! Keeping the application's tables in step with its files, its data, its traffic and the trial.
//!
//! ```text
//! files ─Reread─► OpenedFiles ─Audit─► Overview ─trial─► Overview ─Review─► standings
//!                                                            └────Measure─► figures
//! ```
//!
//! Each arrow but the trial is a job in the lane of that name. Whatever changes only notes what it
//! has outdated, and [`App::catch_up_overview`] then starts the work that is due.

use std::sync::Arc;
use std::time::Instant;

use super::{App, BETWEEN_RELOADS};
use crate::application::OpenedFiles;
use crate::audit::{Audit, Strictness};
use crate::formats::config::Config;
use crate::overview::Overview;
use crate::present::overview::Topic;
use crate::tui::action::Action;
use crate::tui::jobs::Lane;
use crate::tui::surface::Screen;
use crate::tui::watcher::{WatchedPaths, Watcher};

/// The work that is due on the overview.
pub(super) struct OverviewUpkeep {
    pub is_outdated: bool,
    /// Whether the trial has changed since its indexes were reviewed.
    pub needs_review: bool,
    pub audited_at: Option<Instant>,
    pub watcher: Option<Watcher>,
}

impl Default for OverviewUpkeep {
    fn default() -> Self {
        Self { is_outdated: true, needs_review: false, audited_at: None, watcher: None }
    }
}

impl App {
    /// Starts whatever work is due. None is, while the tables are not on the screen.
    pub(super) fn catch_up_overview(&mut self) {
        if self.panes.screen != Screen::Application {
            return;
        }
        if self.upkeep.is_outdated && self.may_audit() {
            self.start_audit();
        }
        self.follow_the_trial();

        let Some(overview) = self.session.overview.clone() else { return };
        if std::mem::take(&mut self.upkeep.needs_review) {
            let overview = overview.clone();
            self.perform(Action::work(Lane::Review, move |progress| {
                Ok(Action::Reviewed(Box::new(overview.reviewed(progress)?)))
            }));
        }
        // The review goes first, since it is quicker and says which missing indexes to measure.
        let is_busy = [Lane::Audit, Lane::Review, Lane::Measure].map(|it| self.jobs.is_running(it));
        if !is_busy.contains(&true)
            && let Some(task) = self.session.figures.next_task(&overview)
        {
            let workspace = self.session.workspace.clone();
            self.perform(Action::work(Lane::Measure, move |progress| {
                Ok(Action::Measured(Box::new(task.run(&workspace, progress)?)))
            }));
        }
    }

    /// A busy server outdates the audit all the time, and each audit must be allowed to finish.
    fn may_audit(&self) -> bool {
        let is_too_soon = self.session.server.is_some()
            && self.upkeep.audited_at.is_some_and(|at| at.elapsed() < BETWEEN_RELOADS);
        !is_too_soon && !self.jobs.is_running(Lane::Audit) && !self.jobs.is_running(Lane::Review)
    }

    fn start_audit(&mut self) {
        self.upkeep.is_outdated = false;
        self.upkeep.audited_at = Some(Instant::now());
        let read_application = self.session.application_reader();
        self.perform(Action::work(Lane::Audit, move |_| {
            let audit = Audit::of(read_application()?, Strictness::Lenient);
            Ok(Action::Audited(Box::new(Overview::of(audit))))
        }));
    }

    /// Audits again the few queries that a change of the indexes in force can affect.
    fn follow_the_trial(&mut self) {
        let in_force = self.session.indexes_in_force();
        if let Some(overview) = &self.session.overview
            && !overview.has_indexes(&in_force)
        {
            self.set_overview(overview.with_indexes(in_force));
            self.upkeep.needs_review = true;
        }
    }

    pub(super) fn take_audit(&mut self, mut overview: Overview) {
        let has_only_indexes = !overview.has_queries() && !overview.indexes.is_empty();
        match &self.session.overview {
            // The old standings stay until the new are known, so that the table does not flicker.
            Some(old) => {
                overview.standings_today.clone_from(&old.standings_today);
                overview.standings.clone_from(&old.standings);
            }
            None if has_only_indexes && self.session.server.is_none() => {
                self.panes.tables.show(Topic::Indexes);
            }
            None => {}
        }
        self.set_overview(overview.with_indexes(self.session.indexes_in_force()));
        self.upkeep.needs_review = true;
    }

    pub(super) fn set_overview(&mut self, overview: Overview) {
        let overview = Arc::new(overview);
        self.session.overview = Some(overview.clone());
        self.session.revision += 1;
        if let Some(learning) = &self.panes.learning
            && learning.lesson().application
        {
            self.perform(Action::Marked(learning.lesson().check_indexes(&overview)));
        }
    }

    /// The workspace has changed, which may change the audit and the figures of its own kinds.
    pub(super) fn outdate_overview(&mut self) {
        self.upkeep.is_outdated = true;
        let snapshot = self.session.workspace.snapshot();
        self.session.figures.outdate(snapshot.kinds().map(|kind| kind.name.clone()));
    }

    /// Reads the settings, the source and the index file again.
    pub(super) fn read_files_again(&mut self) -> Action {
        let opened = self.session.opened.clone();
        let workspace = self.session.workspace.clone();
        let mut setup = self.session.setup();
        Action::work(Lane::Reread, move |progress| {
            if let Some(folder) = opened.folder() {
                setup.config = Config::find(folder)?;
            }
            let opened = opened.read_again(&workspace, &setup, progress)?;
            Ok(Action::Configured(Box::new(setup.config)).and(Action::FilesRead(Box::new(opened))))
        })
    }

    pub(super) fn take_files(&mut self, opened: OpenedFiles) -> Action {
        // What is being read this moment started from older files than these.
        self.jobs.drop_lane(Lane::Reread);
        self.session.opened = opened;
        self.session.is_reading = false;
        self.follow_the_files()
    }

    /// Brings the stand-ins, the audit and the current query in line with what is open.
    pub(super) fn follow_the_files(&mut self) -> Action {
        self.watch_files();
        self.upkeep.is_outdated = true;
        self.upkeep.audited_at = None;
        let changed_kinds = match self.session.assume() {
            Ok(kinds) => kinds,
            Err(error) => return Action::Fail(error),
        };

        if changed_kinds.iter().any(|kind| kind == self.session.kind()) {
            self.session.distributions.clear();
            self.panes.views.design.forget();
        }
        self.session.figures.outdate(changed_kinds);
        self.refresh();
        Action::Nothing
    }

    fn watch_files(&mut self) {
        let session = &self.session;
        if !session.opened.is_application() {
            self.upkeep.watcher = None;
            return;
        }
        let mut files = vec![session.config_path()];
        files.extend(session.opened.index_file().map(ToOwned::to_owned));
        files.extend(session.config.accepted.clone());
        let paths = WatchedPaths { roots: session.opened.roots.clone(), files };

        // One that is started again would miss what was saved while the files were being read.
        if self.upkeep.watcher.as_ref().is_none_or(|watcher| watcher.paths != paths) {
            self.upkeep.watcher = Some(Watcher::start(paths, self.jobs.sender()));
        }
    }
}
