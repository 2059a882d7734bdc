//! Carrying out actions. Nothing else changes the session.

use std::sync::Arc;
use std::sync::mpsc::Sender;
use std::time::{Duration, Instant};

use crossterm::event::Event;
use ratatui::Frame;

use super::action::{Action, Effect, Exit, Sheet, Work};
use super::commands::COMMANDS;
use super::draft::{Draft, Revision};
use super::footer::Footer;
use super::jobs::{Jobs, Lane, Message};
use super::learn::Learning;
use super::paint::Theme;
use super::panes::{Overlay, Panes};
use super::session::{PAGE, Served, Session};
use super::surface::{Focus, Surface, Targets, View};
use super::trail::{Spot, Trail, Way};
use super::undo::Changes;
use super::views::trace::Player;
use super::{files, input, links, paste, running, saved, saving, screen};
use crate::application::Setup;
use crate::engine::{Report, Settings};
use crate::error::{Error, Result};
use crate::formats::config::Config;
use crate::learn::Course;
use crate::present::{Line, Tone};
use crate::query::Defaults;
use crate::rules::Profile;
use crate::workspace::{Imported, Recovered, Workspace};

/// A longer error does not fit the footer of a small screen.
const FOOTER_CHARACTERS: usize = 76;
/// A busy server changes the data faster than anyone can read it.
const BETWEEN_RELOADS: Duration = Duration::from_secs(1);

pub struct Start {
    pub workspace: Arc<Workspace>,
    pub server: Option<Served>,
    /// Whether it has opened on the samples for want of anything else.
    pub is_samples: bool,
    /// With none, the explorer opens on the first saved query or the first kind.
    pub gql: String,
    pub setup: Setup,
    pub imported: Option<Imported>,
    /// The unsaved work of earlier runs, to be offered.
    pub recovered: Vec<Recovered>,
    pub mouse: bool,
    /// With the lesson to begin at. The workspace must then be the samples, unchanged.
    pub course: Option<(Course, usize)>,
}

impl Start {
    pub fn on(workspace: Workspace) -> Self {
        Self {
            workspace: Arc::new(workspace),
            server: None,
            is_samples: false,
            gql: String::new(),
            setup: Setup::under(&Profile::FIRESTORE),
            imported: None,
            recovered: Vec::new(),
            mouse: true,
            course: None,
        }
    }
}

/// How far the screen has followed the workspace and the server.
struct Seen {
    commit: u64,
    calls: u64,
    when: Instant,
}

pub struct App {
    pub session: Session,
    pub panes: Panes,
    pub jobs: Jobs<Action>,
    /// What to go back to after the lessons, which run on their own copy of the samples.
    before_course: Option<Session>,
    status: Option<Line>,
    trail: Trail,
    changes: Changes,
    seen: Seen,
    /// Where things were last drawn.
    targets: Targets,
    pub mouse: bool,
    pub effects: Vec<Effect>,
    /// Whether the last key was Ctrl+C, so that another means to leave without more questions.
    was_interrupted: bool,
    /// Whether to quit as soon as the change that is under way has finished.
    quits_after_change: bool,
    pub exit: Option<Exit>,
}

impl App {
    pub fn new(start: Start, theme: Theme, sender: Sender<Message<Action>>) -> Self {
        let Setup { config, settings, defaults } = start.setup;
        let examples = start.workspace.workload(&defaults).unwrap_or_default();
        let kind = defaults.kind.clone();
        let mut app = Self {
            session: Session::new(
                start.workspace,
                Draft::new("", defaults),
                Settings { sees_unindexed: true, ..settings },
                theme,
            ),
            panes: Panes::default(),
            jobs: Jobs::new(sender),
            before_course: None,
            status: None,
            trail: Trail::default(),
            changes: Changes::default(),
            seen: Seen { commit: 0, calls: 0, when: Instant::now() },
            targets: Vec::new(),
            mouse: start.mouse,
            effects: Vec::new(),
            was_interrupted: false,
            quits_after_change: false,
            exit: None,
        };
        app.session.server = start.server;
        app.session.config = config;
        match (start.course, examples.statements.first()) {
            (Some((course, first)), _) => {
                app.begin_lesson(app.session.workspace.clone(), course, first)
            }
            _ if !start.gql.trim().is_empty() => {
                app.perform(paste::as_query(&app.session, &start.gql))
            }
            (_, Some(example)) if kind.is_none() => {
                app.perform(saved::open(&app.session, example, &examples))
            }
            _ => app.perform(Revision::from(app.session.whole_kind(kind.as_deref())).into()),
        }
        app.before_course = None;
        app.session.draft.forget_history();
        if let Some(imported) = &start.imported {
            app.session.note_import(imported);
            app.perform(files::announce(imported));
        }
        app.panes.is_welcoming = start.is_samples && start.gql.is_empty();
        if app.session.server.is_some() {
            app.perform(Action::Open(View::Traffic));
        } else if app.panes.overlay.is_none() {
            app.perform(saving::offer(&start.recovered));
        }
        app
    }

    pub fn draw(&mut self, frame: &mut Frame<'_>) {
        self.targets.clear();
        let footer = Footer { status: self.status.as_ref(), progress: self.jobs.progress() };
        let surface = Surface {
            area: frame.area(),
            buffer: frame.buffer_mut(),
            targets: &mut self.targets,
            focused: true,
        };
        if let Some(caret) = screen::draw(
            &mut self.panes,
            &self.session,
            &footer,
            self.jobs.is_running(Lane::Query),
            surface,
        ) {
            frame.set_cursor_position(caret);
        }
    }

    pub fn is_animated(&self) -> bool {
        !self.jobs.is_idle() || self.panes.views.trace.is_playing()
    }

    /// Picks up what other processes and the server have done. Says whether the screen is out of date.
    pub fn watch(&mut self) -> bool {
        let calls = self.session.server.as_ref().map_or(0, |it| it.service.traffic().calls);
        let has_traffic = std::mem::replace(&mut self.seen.calls, calls) != calls;
        // Running the query again would lose the user's place in what lies over it.
        let is_busy = !self.jobs.is_idle() || self.panes.overlay.is_some();
        let is_too_soon =
            self.session.server.is_some() && self.seen.when.elapsed() < BETWEEN_RELOADS;
        if self.jobs.is_idle() {
            self.session.workspace.catch_up().ok();
        }
        let has_changed = !is_busy
            && !is_too_soon
            && self.session.workspace.snapshot().commit().0 != self.seen.commit;
        if has_changed {
            self.perform(Action::DataChanged);
        }
        has_changed || has_traffic
    }

    /// For when it has drawn, and is about to wait.
    pub fn rest(&self) {
        if self.jobs.is_idle() {
            self.session.workspace.rest();
        }
    }

    pub fn tick(&mut self) {
        self.panes.views.trace.tick(&self.session, self.panes.views.open == View::Trace);
    }

    pub fn receive(&mut self, message: Message<Action>) {
        let action = match message {
            Message::Input(event) => {
                if matches!(event, Event::Key(_)) {
                    self.status = None;
                }
                let action = input::interpret(event, &mut self.panes, &self.session, &self.targets);
                if !matches!(action, Action::Interrupt) {
                    self.was_interrupted = false;
                }
                action
            }
            Message::Update(number, action) if self.jobs.is_current(number) => action,
            Message::Update(..) => Action::Nothing,
            Message::Finished(number, outcome) => match (self.jobs.finish(number), outcome) {
                // A busy or read-only workspace should not nag on every query.
                (None, _) => Action::Nothing,
                (Some(Lane::History), _) => {
                    self.seen.commit =
                        self.seen.commit.max(self.session.workspace.snapshot().commit().0);
                    Action::Nothing
                }
                (Some(Lane::Query), Err(error)) => Action::say(Tone::Bad, format!("✗ {error}")),
                (_, outcome) => outcome.into(),
            },
            Message::Quit => Action::Exit(Exit::Forced),
        };
        self.perform(action);
        if self.quits_after_change && !self.jobs.is_running(Lane::Change) {
            self.quits_after_change = false;
            self.perform(Action::Quit);
        }
    }

    /// Keeps the user's unsaved work for the next start, and says where. A lesson's is not work.
    pub fn keep_unsaved_work(&self) -> Result<Option<Recovered>> {
        saving::keep_for_next_time(self.before_course.as_ref().unwrap_or(&self.session))
    }

    fn quit(&mut self) -> Action {
        // What is being saved this moment would be lost, though the user has seen it accepted.
        if self.jobs.is_running(Lane::Change) {
            self.quits_after_change = true;
            return Action::say(Tone::Warn, "quitting when this change is done; Esc cancels it");
        }
        if self.before_course.as_ref().is_some_and(|own| own.has_unsaved_work) {
            return Action::LeaveCourse.and(Action::Quit);
        }
        saving::before_leaving(&self.session, "quit", |_: &Session| Action::Exit(Exit::Chosen))
    }

    fn interrupt(&mut self) -> Action {
        if self.jobs.cancel() {
            return Action::say(Tone::Warn, "cancelled; press Ctrl+C again to quit");
        }
        if std::mem::replace(&mut self.was_interrupted, true) {
            return Action::Exit(Exit::Forced);
        }
        Action::Quit
    }

    fn note_work(&mut self) {
        if self.panes.learning.is_none() {
            self.session.note_work();
        }
    }

    fn use_workspace(&mut self, workspace: Workspace, resumed_from: Option<Recovered>) {
        let old = &self.session;
        let Settings { profile, prices, bindings, now, .. } = old.settings.clone();
        let settings =
            Settings { prices, bindings, now, sees_unindexed: true, ..Settings::under(profile) };
        let draft = Draft::new("", old.draft.defaults().clone());
        let session = Session {
            has_unsaved_work: resumed_from.is_some(),
            resumed_from,
            config: old.config.clone(),
            ..Session::new(Arc::new(workspace), draft, settings, old.theme)
        };
        self.replace_session(session);
    }

    pub fn perform(&mut self, action: Action) {
        if let Some(next) = self.carry_out(action) {
            self.perform(next);
        }
    }

    /// Returns what follows from it, if anything does.
    fn carry_out(&mut self, action: Action) -> Option<Action> {
        let Self { session, panes, .. } = self;
        match action {
            Action::Nothing => {}
            Action::All(actions) => actions.into_iter().for_each(|action| self.perform(action)),
            Action::Then(decide) => return Some(decide(session)),
            Action::Work(lane, work) => self.start(lane, work),

            Action::Say(line) => self.status = Some(line),
            Action::Fail(error) => return Some(self.failure(&error)),
            Action::Pick(mut picker) => {
                picker.catch_up(session);
                panes.overlay = Some(Overlay::Picker(picker));
            }
            Action::Read(sheet) => panes.overlay = Some(Overlay::Sheet(sheet)),
            Action::Focus(focus) => return Some(panes.set_focus(session, focus)),
            Action::Open(view) => return Some(panes.open(session, view)),
            Action::Run(row) => return Some((COMMANDS[row].run)(panes, session)),

            Action::Revise(revision) => {
                let select = revision.select;
                self.redraft(|draft| draft.accept(*revision));
                self.panes.builder.select(&self.session.draft, select?);
            }
            Action::Typed(text) => {
                self.change_draft(|draft| draft.set_text(&text));
                return Some(self.panes.editor.complete(&self.session));
            }
            Action::SetText(text) => self.redraft(|draft| {
                draft.checkpoint();
                draft.set_text(&text);
            }),
            Action::OpenQuery(text) => self.redraft(|draft| draft.open(&text)),
            Action::Checkpoint => session.draft.checkpoint(),
            Action::Undo => return self.reverse(Way::Back),
            Action::Redo => return self.reverse(Way::Forward),
            Action::Follow(there) => {
                self.trail.leave(self.spot());
                self.panes.overlay = None;
                return Some(*there);
            }
            Action::Retrace(way) => return Some(self.retrace(way)),
            Action::Configure(settings) => {
                session.settings = *settings;
                self.refresh();
            }
            Action::SetTraffic(traffic) => {
                session.traffic = traffic;
                self.refresh();
            }
            Action::Opened(source) => {
                session.source = source.map(|source| *source);
                if session.source.is_some() {
                    self.refresh();
                }
            }
            Action::Count(property) => return count(session, property),

            Action::Facet(property) => {
                panes.views.schema.select(session, &property);
                return Some(Action::Open(View::Schema));
            }
            Action::Measure(property) => {
                panes.views.schema.measure = property;
                return Some(Action::Open(View::Schema));
            }

            Action::Faceted(outcome) => session.facets = Some(outcome),
            Action::Changed(change) => {
                self.changes.record(&self.session, *change);
                self.note_work();
            }
            Action::Reversed(way, opposite) => {
                self.changes.reversed(&self.session, way, opposite.map(|change| *change));
                self.note_work();
            }
            Action::NoteWork => self.note_work(),
            Action::Imported(imported) => session.note_import(&imported),
            Action::Saved(workspace) => {
                session.has_unsaved_work = false;
                session.workspace = Arc::from(workspace?);
                session.resumed_from = None;
                return Some(Action::DataChanged);
            }
            Action::ReadConfig(path) => match Config::read(&path) {
                Ok(config) => session.config = config,
                Err(error) => return Some(Action::Fail(error.into())),
            },
            Action::Routed(outlook) => session.set_outlook(*outlook),
            Action::Ran(report) => self.show(*report),
            Action::MoreRows { after, rows } => {
                session.shown.as_mut().filter(|it| it.results.len() == after)?.results.extend(rows)
            }
            Action::Counted(property, distribution) => {
                session.distributions.insert(property, distribution);
                match &mut panes.overlay {
                    Some(Overlay::Picker(picker)) => picker.catch_up(session),
                    None if panes.focus == Focus::Gql => {
                        return Some(panes.editor.complete(session));
                    }
                    _ => {}
                }
            }
            Action::Designed(outcome) => panes.views.design.receive(outcome),
            Action::DataChanged => {
                session.distributions.clear();
                panes.views.design.forget();
                let (cell, inspected) = (panes.views.results.cell(), panes.inspected().cloned());
                self.select_after_run(cell);
                self.refresh();
                if inspected.is_none() && self.session.awaits_data() {
                    return Some(
                        Revision::from(self.session.whole_kind(Some(self.session.kind()))).into(),
                    );
                }
                return inspected.map(|key| links::inspect(&self.session, key));
            }
            Action::UseWorkspace(workspace, resumed_from) => {
                self.use_workspace(*workspace, resumed_from);
            }

            Action::BeginLesson(samples, course, at) => {
                self.begin_lesson(Arc::from(samples), course, at)
            }
            Action::Predicted => panes.learning.as_mut()?.has_predicted = true,
            Action::Marked(marks) => return Some(panes.learning.as_mut()?.mark(marks)),
            Action::LeaveCourse => {
                panes.learning = None;
                let before = self.before_course.take()?;
                self.replace_session(before);
            }

            Action::Terminal(effect) => self.effects.push(effect),
            Action::ToggleMouse => {
                self.mouse = !self.mouse;
                self.effects.push(Effect::CaptureMouse(self.mouse));
                let text = if self.mouse {
                    "the mouse clicks and scrolls here"
                } else {
                    "the mouse is released, so you can select text"
                };
                return Some(Action::say(Tone::Dim, text));
            }
            Action::Escape if self.jobs.cancel() => {
                return Some(Action::say(Tone::Warn, "cancelled"));
            }
            Action::Escape => return Some(self.panes.back_out()),
            Action::Interrupt => return Some(self.interrupt()),
            Action::Quit => return Some(self.quit()),
            Action::Exit(exit) => self.exit = Some(exit),
        }
        None
    }

    fn start(&mut self, lane: Lane, work: Work) {
        match lane {
            Lane::Change if self.jobs.is_running(lane) => {
                self.status =
                    Some(Tone::Warn.line(
                        "another change is under way; wait for it, or press Esc to cancel it",
                    ));
            }
            Lane::Page if self.jobs.is_running(lane) => {}
            _ => self.jobs.start(lane, work),
        }
    }

    fn failure(&self, error: &Error) -> Action {
        let line = Tone::Bad.line(format!("✗ {error}"));
        if line.text.chars().count() > FOOTER_CHARACTERS && self.panes.overlay.is_none() {
            return Sheet::new("That did not work", vec![line]).into();
        }
        Action::Say(line)
    }

    /// For a change that does not come from the GQL line.
    fn redraft<T>(&mut self, change: impl FnOnce(&mut Draft) -> T) -> T {
        let outcome = self.change_draft(change);
        self.panes.editor.show(self.session.draft.text());
        outcome
    }

    /// Undoes or redoes whichever came last: a change to the data, or to the query.
    fn reverse(&mut self, way: Way) -> Option<Action> {
        if self.changes.is_next(&self.session, way) {
            return self.changes.reverse(&self.session, way);
        }
        let (step, excuse): (fn(&mut Draft) -> bool, _) = match way {
            Way::Back => (Draft::undo, "nothing to undo"),
            Way::Forward => (Draft::redo, "nothing to redo"),
        };
        if self.redraft(step) {
            return None;
        }
        self.changes.reverse(&self.session, way).or(Some(Action::say(Tone::Dim, excuse)))
    }

    fn spot(&self) -> Spot {
        let Panes { views, focus, .. } = &self.panes;
        let (query, inspected) = (self.session.draft.version(), self.panes.inspected().cloned());
        Spot { query, view: views.open, focus: *focus, cell: views.results.cell(), inspected }
    }

    fn retrace(&mut self, way: Way) -> Action {
        let Some(Spot { query, view, focus, cell, inspected }) = self.trail.go(way, self.spot())
        else {
            return Action::say(Tone::Dim, "no link was followed that way");
        };
        self.panes.overlay = None;
        self.panes.views.results.select(cell, false);
        if query != self.session.draft.version() {
            self.select_after_run(cell);
            self.redraft(|draft| draft.return_to(query));
        }
        let page = inspected.map_or(Action::Nothing, |key| links::inspect(&self.session, key));
        Action::Open(view).and(Action::Focus(focus)).and(page)
    }

    fn select_after_run(&mut self, cell: (usize, usize)) {
        self.session.first_rows = PAGE.max(cell.0 as u64 + PAGE / 2);
        self.panes.views.results.select(cell, true);
    }

    fn change_draft<T>(&mut self, change: impl FnOnce(&mut Draft) -> T) -> T {
        let subject = self.session.tree().defaults();
        self.panes.is_welcoming = false;
        let outcome = change(&mut self.session.draft);
        if self.session.tree().defaults() != subject {
            self.forget_kind();
        }
        self.refresh();
        outcome
    }

    fn forget_kind(&mut self) {
        self.session.source = None;
        self.session.distributions.clear();
        self.jobs.drop_lane(Lane::Detail);
        self.panes.views.schema = Default::default();
    }

    fn replace_session(&mut self, session: Session) -> Session {
        let old = std::mem::replace(&mut self.session, session);
        self.session.folder.clone_from(&old.folder);
        self.forget_kind();
        (self.session.shown, self.trail, self.changes) = Default::default();
        self.panes.views.design.forget();
        self.redraft(|_| {});
        old
    }

    /// Judges the query here, and sends the rest of the work to another thread.
    fn refresh(&mut self) {
        self.seen.commit = self.session.workspace.snapshot().commit().0;
        self.seen.when = Instant::now();
        self.session.judge_again();
        self.jobs.drop_lane(Lane::Facets);
        self.panes.views.design.follow(&self.session);
        self.jobs.drop_lane(Lane::Design);
        self.jobs.drop_lane(Lane::Page);
        self.jobs.drop_lane(Lane::Query);
        if self.session.judged().query().is_some() {
            let lesson = self.panes.learning.as_ref().map(|learning| learning.lesson().clone());
            self.perform(running::start(&self.session, lesson));
        }
        let load = self.panes.views.current().load(&self.session);
        self.perform(load);
    }

    fn show(&mut self, mut report: Report) {
        let Self { session, panes, .. } = self;
        if let Some(earlier) = session.shown.take()
            && !session.stale
        {
            report.results = earlier.results;
            session.shown = Some(report);
            return;
        }
        panes.views.results.start_over(&report, panes.focus == Focus::View);
        (session.shown, session.stale, session.first_rows) = (Some(report), false, PAGE);
        panes.views.trace = Player::for_shown(session);
    }

    fn begin_lesson(&mut self, samples: Arc<Workspace>, course: Course, at: usize) {
        let learning = Learning::new(course, at);
        let (lesson, text) = (learning.lesson(), learning.text());
        let draft = Draft::new(&lesson.start, Defaults::default());
        let session =
            Session::new(samples, draft, Settings::under(lesson.profile()), self.session.theme);
        let was_learning = self.panes.learning.is_some();
        (self.panes, self.status) = (Panes::default(), None);
        self.panes.learning = Some(learning);
        let old = self.replace_session(session);
        if !was_learning {
            self.before_course = Some(old);
        }
        self.perform(text);
    }
}

fn count(session: &Session, property: String) -> Option<Action> {
    if session.distributions.contains_key(&property) {
        return None;
    }
    let (workspace, partition, kind) =
        (session.workspace.clone(), session.partition().clone(), session.kind().to_owned());
    Some(Action::work(Lane::Detail, move |progress| {
        let distribution = workspace.distribution(&partition, &kind, &property, progress)?;
        Ok(Action::Counted(property, Arc::new(distribution)))
    }))
}
