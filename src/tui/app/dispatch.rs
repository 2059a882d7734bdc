//! What each action does to the explorer.

use std::sync::Arc;

use super::App;
use crate::error::Error;
use crate::formats::config::Config;
use crate::present::Tone;
use crate::tui::action::{Action, Sheet, TerminalTask, Work};
use crate::tui::commands::COMMANDS;
use crate::tui::jobs::Lane;
use crate::tui::panes::Overlay;
use crate::tui::session::Session;
use crate::tui::surface::{Focus, Screen, View};
use crate::tui::trail::TrailDirection;
use crate::workspace::{Distribution, Workspace};

/// A longer error does not fit the footer of a small screen.
const FOOTER_CHARACTERS: usize = 76;

impl App {
    /// Carries out an action, and whatever follows from it.
    pub fn perform(&mut self, action: Action) {
        let mut next = action;
        while !matches!(next, Action::Nothing) {
            next = self.carry_out(next);
        }
    }

    /// Carries out one action, and returns the one that follows from it.
    fn carry_out(&mut self, action: Action) -> Action {
        let Self { session, panes, .. } = self;
        match action {
            Action::Nothing => {}
            Action::All(actions) => {
                for action in actions {
                    self.perform(action);
                }
            }
            Action::Then(decide) => return decide(session),
            Action::Work(lane, work) => return self.start(lane, work),

            // These change what is on the screen.
            Action::Say(line) => self.status = Some(line),
            Action::Fail(error) => return self.failure(&error),
            Action::Pick(mut picker) => {
                picker.catch_up(session);
                panes.overlay = Some(Overlay::Picker(picker));
            }
            Action::Read(sheet) => panes.overlay = Some(Overlay::Sheet(sheet)),
            Action::Focus(focus) => return panes.set_focus(session, focus),
            Action::Open(view) => return panes.open(session, view),
            Action::Show(screen) => self.show_screen(screen),
            Action::SortTable(column) => return panes.tables.sort_by(session, column),
            Action::GoToColumn(name) => return panes.views.results.go_to_column(&name),
            Action::Run(row) => return (COMMANDS[row].run)(panes, session),
            Action::Count(property) => return count_values(session, property),
            Action::Facet(property) => {
                panes.views.schema.select(session, &property);
                return Action::Open(View::Schema);
            }
            Action::Measure(property) => {
                panes.views.schema.measure = property;
                return Action::Open(View::Schema);
            }

            // These change the query, or how it is run.
            Action::Revise(revision) => self.revise(*revision),
            Action::Typed(text) => {
                self.change_draft(|draft| draft.set_text(&text));
                return self.panes.editor.complete(&self.session);
            }
            Action::SetText(text) => self.redraft(|draft| {
                draft.checkpoint();
                draft.set_text(&text);
            }),
            Action::OpenQuery(text) => self.redraft(|draft| draft.open(&text)),
            Action::Compare(change) => {
                let before = session.work();
                self.perform(*change);
                self.session.work_before = before;
            }
            Action::Refresh => self.refresh(),
            Action::Checkpoint => session.draft.checkpoint(),
            Action::Configure(settings) => {
                self.upkeep.is_outdated |= settings.profile != session.settings.profile;
                session.settings = *settings;
                self.refresh();
            }
            Action::SetTraffic(traffic) => {
                session.traffic = traffic;
                self.refresh();
            }
            Action::Opened(None) => session.source = None,
            Action::Opened(Some(source)) => {
                session.source = Some(*source);
                self.refresh();
            }

            // These move through what the user has done.
            Action::Undo => return self.reverse(TrailDirection::Back),
            Action::Redo => return self.reverse(TrailDirection::Forward),
            Action::Follow(link) => return self.follow(*link),
            Action::Retrace(way) => return self.retrace(way),

            // These bring what a job has found.
            Action::Routed(outlook) => session.set_outlook(*outlook),
            Action::Ran(report) => self.show(*report),
            Action::MoreRows { after, rows } => {
                // Rows that follow a result which has been replaced since are dropped.
                if let Some(report) = &mut session.shown
                    && report.results.len() == after
                {
                    report.results.extend(rows);
                }
            }
            Action::Counted(property, values) => return self.take_counts(property, values),
            Action::ValuesCounted(counts) => {
                session.offered_values = counts;
                if let Some(Overlay::Picker(picker)) = &mut panes.overlay {
                    picker.catch_up(session);
                }
            }
            Action::Faceted(outcome) => {
                session.facets = Some(outcome);
                return Action::SortFacets(None);
            }
            Action::Found(found) => return panes.views.results.show_found(found),
            Action::SortFacets(chosen) => {
                if let Some(column) = chosen {
                    panes.views.schema.sort_by(column);
                }
                if let (Some(Ok(counted)), Some((column, direction))) =
                    (&mut session.facets, panes.views.schema.order)
                {
                    Arc::make_mut(counted).sort_by(column, direction);
                }
            }
            Action::Audited(overview) => self.take_audit(*overview),
            // A review is out of date if the trial has changed while it was under way.
            Action::Reviewed(_) if self.upkeep.needs_review => {}
            Action::Reviewed(overview) => self.set_overview(*overview),
            Action::Measured(found) => {
                session.figures.merge(*found);
                session.revision += 1;
            }
            Action::Designed(outcome) => panes.views.design.receive(outcome),

            // These follow a change to the workspace or to the user's files.
            Action::DataChanged => return self.follow_the_data(),
            Action::Changed(change) => {
                self.note_work(change.is_only_of_indexes());
                self.changes.record(&self.session, *change);
            }
            Action::Reversed(way, opposite) => {
                self.note_work(opposite.as_ref().is_none_or(|change| change.is_only_of_indexes()));
                self.changes.record_reversal(&self.session, way, opposite.map(|change| *change));
            }
            Action::NoteWork => self.note_work(false),
            Action::Imported(imported) => {
                return session.note_import(&imported).map(|()| self.follow_the_files()).into();
            }
            Action::FilesRead(opened) => return self.take_files(*opened),
            Action::Building(indexes) => session.opened = session.opened.building(&indexes),
            Action::IndexesWritten => session.has_unsaved_work &= session.has_work_besides_indexes,
            Action::Configured(config) => session.config = *config,
            Action::Saved(moved_to) => return self.note_saved(moved_to),
            Action::ReadConfig(path) => match Config::read(&path) {
                Ok(config) => {
                    session.config = config;
                    return self.follow_the_files();
                }
                Err(error) => return Action::Fail(error.into()),
            },
            Action::UseWorkspace(opening, resumed_from) => {
                self.use_workspace(*opening, resumed_from)
            }

            // These belong to the lessons.
            Action::BeginLesson(opening, course, lesson) => {
                self.begin_lesson(*opening, course, lesson)
            }
            Action::Predicted => {
                if let Some(learning) = &mut panes.learning {
                    learning.has_predicted = true;
                }
            }
            Action::Marked(marks) => {
                if let Some(learning) = &mut panes.learning {
                    return learning.mark(marks);
                }
            }
            Action::LeaveCourse => self.leave_course(),

            // These concern the terminal, and leaving it.
            Action::Terminal(task) => self.terminal_tasks.push(task),
            Action::ToggleMouse => return self.toggle_mouse(),
            Action::Escape => return self.escape(),
            Action::Interrupt => return self.interrupt(),
            Action::Quit => return self.quit(),
            Action::Exit(exit) => self.exit = Some(exit),
        }
        Action::Nothing
    }

    fn start(&mut self, lane: Lane, work: Work) -> Action {
        let is_taken = self.jobs.is_running(lane);
        match lane {
            Lane::Change if is_taken => {
                let why = "another change is under way; wait for it, or press Esc to cancel it";
                return Action::say(Tone::Warn, why);
            }
            // The rows that it would fetch are on their way.
            Lane::Page if is_taken => {}
            _ => self.jobs.start(lane, work),
        }
        Action::Nothing
    }

    /// Shows an error in the footer, or on a sheet of its own if the footer would cut it short.
    fn failure(&self, error: &Error) -> Action {
        let line = Tone::Bad.line(format!("✗ {error}"));
        let is_long = line.text.chars().count() > FOOTER_CHARACTERS;
        if is_long && self.panes.overlay.is_none() {
            return Sheet::new("That did not work", vec![line]).into();
        }
        Action::Say(line)
    }

    fn show_screen(&mut self, screen: Screen) {
        let was_shown = self.panes.screen == screen;
        self.panes.show(screen);
        if screen == Screen::Query && !was_shown {
            self.refresh();
        }
    }

    /// Keeps a property's counts, and hands them to the completion if that is waiting.
    fn take_counts(&mut self, property: String, values: Arc<Distribution>) -> Action {
        self.session.distributions.insert(property, values);
        if self.panes.overlay.is_none() && self.panes.focus == Focus::Gql {
            return self.panes.editor.complete(&self.session);
        }
        Action::Nothing
    }

    /// What is done in a lesson is not the user's work, and is never offered for saving.
    fn note_work(&mut self, is_only_of_indexes: bool) {
        if self.panes.learning.is_none() {
            self.session.note_work(is_only_of_indexes);
        }
    }

    fn note_saved(&mut self, moved_to: Option<Box<Workspace>>) -> Action {
        self.session.has_unsaved_work = false;
        self.session.has_work_besides_indexes = false;
        let Some(workspace) = moved_to else { return Action::Nothing };
        self.session.workspace = Arc::from(workspace);
        self.session.resumed_from = None;
        self.follow_the_files().and(Action::DataChanged)
    }

    fn toggle_mouse(&mut self) -> Action {
        self.mouse = !self.mouse;
        self.terminal_tasks.push(TerminalTask::CaptureMouse(self.mouse));
        if self.mouse {
            Action::say(Tone::Dim, "the mouse clicks and scrolls here")
        } else {
            Action::say(Tone::Dim, "the mouse is released, so you can select text")
        }
    }

    fn escape(&mut self) -> Action {
        if self.jobs.cancel() {
            return Action::say(Tone::Warn, "cancelled");
        }
        self.panes.back_out()
    }
}

/// Counts a property's values in the background, unless they are known.
fn count_values(session: &Session, property: String) -> Action {
    if session.distributions.contains_key(&property) {
        return Action::Nothing;
    }
    let workspace = session.workspace.clone();
    let partition = session.partition().clone();
    let kind = session.kind().to_owned();
    Action::work(Lane::Detail, move |progress| {
        let distribution = workspace.distribution(&partition, &kind, &property, progress)?;
        Ok(Action::Counted(property, Arc::new(distribution)))
    })
}
