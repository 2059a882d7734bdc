//! Keeping the verdict, the results and the views in step with the query and the data.

use std::time::Instant;

use super::App;
use crate::engine::Report;
use crate::tui::action::Action;
use crate::tui::draft::{Draft, Revision};
use crate::tui::jobs::Lane;
use crate::tui::session::PAGE;
use crate::tui::surface::{Focus, Screen};
use crate::tui::views::trace::Player;
use crate::tui::{links, running};

impl App {
    pub(super) fn revise(&mut self, revision: Revision) {
        let line_to_select = revision.select;
        self.redraft(|draft| draft.accept(revision));
        if let Some(line) = line_to_select {
            self.panes.builder.select(&self.session.draft, line);
        }
    }

    /// Changes the query from anywhere but the GQL line, which is then made to show it.
    pub(super) fn redraft<T>(&mut self, change: impl FnOnce(&mut Draft) -> T) -> T {
        let outcome = self.change_draft(change);
        self.panes.editor.show(self.session.draft.text());
        outcome
    }

    pub(super) fn change_draft<T>(&mut self, change: impl FnOnce(&mut Draft) -> T) -> T {
        let kind_before = self.session.tree().defaults();
        self.panes.is_welcoming = false;

        let outcome = change(&mut self.session.draft);
        if self.session.tree().defaults() != kind_before {
            self.forget_kind();
        }
        self.refresh();
        outcome
    }

    /// Drops what was known of the kind that the query has left.
    pub(super) fn forget_kind(&mut self) {
        self.session.source = None;
        self.session.distributions.clear();
        self.jobs.drop_lane(Lane::Detail);
        self.panes.views.schema = Default::default();
    }

    /// Judges the query here, and sends the rest of the work to another thread.
    pub(super) fn refresh(&mut self) {
        self.watermark.commit = self.latest_commit();
        self.watermark.refreshed_at = Instant::now();
        self.session.judge_again();
        self.panes.views.design.follow(&self.session);

        // What these jobs are working out is about the query as it was.
        for lane in [Lane::Facets, Lane::Design, Lane::Page, Lane::Query] {
            self.jobs.drop_lane(lane);
        }
        // A query that is out of sight is run when the builder is shown again.
        if self.panes.screen == Screen::Application {
            return;
        }
        if self.session.judged().query().is_some() {
            let lesson = self.panes.learning.as_ref().map(|learning| learning.lesson().clone());
            self.perform(running::start(&self.session, lesson));
        }
        let load_view = self.panes.views.current().load(&self.session);
        self.perform(load_view);
    }

    /// Runs the query again on data that has changed, keeping the user's place in the results.
    pub(super) fn follow_the_data(&mut self) -> Action {
        self.outdate_overview();
        self.session.distributions.clear();
        self.panes.views.design.forget();
        self.select_after_run(self.panes.views.results.cell());
        self.refresh();

        if let Some(key) = self.panes.inspected() {
            return links::inspect(&self.session, key.clone());
        }
        if self.session.awaits_data() {
            let whole_kind = self.session.whole_kind(Some(self.session.kind()));
            return Revision::from(whole_kind).into();
        }
        Action::Nothing
    }

    /// Has the next run fetch enough rows to reach a cell, and select it.
    pub(super) fn select_after_run(&mut self, cell: (usize, usize)) {
        let (row, _) = cell;
        // Half a page more is fetched, so that there are rows to show below the selected one.
        self.session.first_rows = PAGE.max(row as u64 + PAGE / 2);
        self.panes.views.results.select(cell, true);
    }

    /// A run's first report brings its rows. Its later ones bring only better figures.
    pub(super) fn show(&mut self, mut report: Report) {
        let Self { session, panes, .. } = self;
        if let Some(earlier) = session.shown.take()
            && !session.stale
        {
            report.results = earlier.results;
            session.shown = Some(report);
            return;
        }

        panes.views.results.start_over(&report, panes.focus == Focus::View);
        session.shown = Some(report);
        session.stale = false;
        session.first_rows = PAGE;
        panes.views.trace = Player::for_shown(session);
    }
}
