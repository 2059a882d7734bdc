//! The explorer's state, and the path from a changed query to a new report.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::mpsc::Sender;

use ratatui::layout::Rect;

use super::Start;
use super::editor::Editor;
use super::input::Target;
use super::jobs::{Jobs, Lane, Message};
use super::learn::Learning;
use super::paint::Theme;
use super::picker::Picker;
use super::sheet::Sheet;
use super::views::{self, View};
use crate::exec::Window;
use crate::explore::{
    Action, Distribution, Error, Line, Report, Request, Result, SavedQuery, Tone, Verdict,
    Workspace,
};
use crate::model::{KindStats, Progress};
use crate::query::{self, Filter, Query};
use crate::rules::Profile;

/// Rows fetched at a time.
pub const PAGE: u64 = 200;
const MAX_UNDO: usize = 200;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Focus {
    Filters,
    Gql,
    View,
}

pub enum Overlay {
    Picker(Picker),
    Sheet(Sheet),
}

pub type AfterEdit = Box<dyn FnOnce(&mut App, String) -> Result<()>>;

/// What only the owner of the terminal can do.
pub enum Effect {
    Copy(String),
    CaptureMouse,
    Edit { text: String, extension: &'static str, then: AfterEdit },
}

/// What undo restores: the text, and the filters that are switched off and so are not in it.
#[derive(Clone, PartialEq)]
pub struct Draft {
    gql: String,
    disabled: Vec<Filter>,
}

pub struct App {
    pub workspace: Arc<Workspace>,
    pub request: Request,
    /// The last text that parsed, with its bindings still open. The builder edits this.
    pub tree: Query,
    pub disabled: Vec<Filter>,
    /// Of the current text. It has its verdict at once, and its fixes soon after.
    pub current: Report,
    pub verdicts: [(&'static Profile, Verdict); 3],
    /// The last report that ran, and whether the text has changed since.
    pub shown: Option<Report>,
    pub stale: bool,
    undo: Vec<Draft>,
    redo: Vec<Draft>,
    /// By property, for the current kind.
    pub distributions: HashMap<String, Arc<Distribution>>,

    pub focus: Focus,
    pub view: View,
    pub zoomed: bool,
    pub builder_row: usize,
    pub editor: Editor,
    pub views: views::States,
    pub overlay: Option<Overlay>,
    pub learning: Option<Learning>,
    pub status: Option<Line>,

    pub theme: Theme,
    pub mouse: bool,
    /// Where things were last drawn, the topmost last.
    pub targets: Vec<(Rect, Target)>,
    pub jobs: Jobs,
    pub effects: Vec<Effect>,
    pub quitting: bool,
}

impl App {
    pub fn new(start: Start, theme: Theme, sender: Sender<Message>) -> Self {
        let current = Report::judge(&start.request, None);
        let mut app = Self {
            workspace: Arc::new(start.workspace),
            request: start.request,
            tree: Query::default(),
            disabled: Vec::new(),
            verdicts: current.verdicts(),
            current,
            shown: None,
            stale: false,
            undo: Vec::new(),
            redo: Vec::new(),
            distributions: HashMap::new(),
            focus: Focus::Filters,
            view: View::Results,
            zoomed: false,
            builder_row: 0,
            editor: Editor::default(),
            views: views::States::default(),
            overlay: None,
            learning: None,
            status: None,
            theme,
            mouse: start.mouse,
            targets: Vec::new(),
            jobs: Jobs::new(sender),
            effects: Vec::new(),
            quitting: false,
        };
        let example = app.workspace.saved_queries().ok().and_then(|saved| saved.into_iter().next());
        match (start.course, example) {
            (Some((course, first)), _) => app.begin_course(course, first),
            _ if !app.request.gql.trim().is_empty() => {
                app.set_text(&query::lexer::on_one_line(&app.request.gql))
            }
            (_, Some(example)) if app.request.default_kind.is_none() => app.open_saved(&example),
            _ => app.open_kind(app.request.default_kind.clone().as_deref()),
        }
        app.undo.clear();
        app.status = start.imported.and_then(|imported| app.announce(&imported));
        app
    }

    /// The named kind or else the first, in this namespace if it has any.
    pub fn open_kind(&mut self, wanted: Option<&str>) {
        let snapshot = self.workspace.snapshot();
        let first = snapshot.kinds().min_by_key(|kind| {
            (Some(&*kind.name) != wanted, kind.namespace != self.request.namespace)
        });
        if let Some(kind) = first {
            self.request.namespace.clone_from(&kind.namespace);
        }
        let declared = snapshot.indexes().first().map(|index| &*index.kind);
        self.disabled.clear();
        self.set_query(&Query::of_kind(
            first.map(|kind| &*kind.name).or(wanted).or(declared).unwrap_or("Kind"),
        ));
    }

    pub fn open_saved(&mut self, saved: &SavedQuery) {
        self.request.profile =
            saved.profile.as_deref().and_then(Profile::named).unwrap_or(self.request.profile);
        self.checkpoint();
        self.disabled.clear();
        self.set_text(&saved.gql);
    }

    pub fn kind(&self) -> &str {
        self.tree.kind_name().unwrap_or_default()
    }

    pub fn stats(&self) -> KindStats {
        self.workspace
            .snapshot()
            .kind(&self.request.namespace, self.kind())
            .map(|kind| kind.stats.clone())
            .unwrap_or_default()
    }

    fn draft(&self) -> Draft {
        Draft { gql: self.request.gql.clone(), disabled: self.disabled.clone() }
    }

    /// Makes the query as it is now a step that undo returns to.
    pub fn checkpoint(&mut self) {
        if self.undo.last() != Some(&self.draft()) {
            self.undo.push(self.draft());
            self.undo.drain(..self.undo.len().saturating_sub(MAX_UNDO));
        }
        self.redo.clear();
    }

    pub fn travel(&mut self, back: bool) {
        let here = self.draft();
        let (from, to) =
            if back { (&mut self.undo, &mut self.redo) } else { (&mut self.redo, &mut self.undo) };
        match std::iter::from_fn(|| from.pop()).find(|draft| *draft != here) {
            Some(draft) => {
                to.push(here);
                self.disabled = draft.disabled;
                self.set_text(&draft.gql);
            }
            None => self.say(Tone::Dim, if back { "nothing to undo" } else { "nothing to redo" }),
        }
    }

    /// Changes the tree, as one step of undo.
    pub fn edit(&mut self, change: impl FnOnce(&mut Query, &mut Vec<Filter>)) {
        self.checkpoint();
        let mut query = self.tree.clone();
        change(&mut query, &mut self.disabled);
        self.set_text(&query.to_string());
    }

    pub fn set_query(&mut self, query: &Query) {
        self.edit(|tree, _| tree.clone_from(query));
    }

    pub fn set_text(&mut self, gql: &str) {
        self.editor.show(gql);
        gql.clone_into(&mut self.request.gql);
        self.refresh();
    }

    /// Judges the request here, and sends the rest of the work to another thread.
    pub fn refresh(&mut self) {
        if let Ok(parsed) = query::parse(&self.request.gql, self.request.default_kind.as_deref()) {
            if parsed.query.kind != self.tree.kind {
                self.forget_data();
            }
            self.tree = parsed.query;
            self.request.default_kind =
                self.tree.kind_name().map(str::to_owned).or(self.request.default_kind.take());
        }
        self.current = Report::judge(&self.request, Some(self.workspace.snapshot()));
        self.verdicts = self.current.verdicts();
        self.stale = true;
        self.views.advice.forget();
        self.jobs.drop_lane(Lane::Page);
        self.jobs.drop_lane(Lane::Query);
        if self.current.query.is_some() {
            self.run();
        }
        self.load_view();
    }

    fn run(&mut self) {
        let (workspace, request) = (self.workspace.clone(), self.request.clone());
        let lesson = self.learning.as_ref().map(|learning| learning.lesson().clone());
        self.jobs.start(Lane::Query, move |job| {
            workspace.catch_up()?;
            let mut report = workspace.prepare(&request, &job.progress)?;
            let prepared = report.clone();
            job.send(|app| app.current = prepared);
            if report.route.is_none() {
                return Ok(());
            }
            let publish = |report: &Report| {
                let report = report.clone();
                job.send(|app| app.show(report));
            };
            report.execute(&Window { rows: 0..PAGE, finish: false, trace: true }, &job.progress)?;
            publish(&report);
            report.results.clear();
            if report.run.as_ref().is_some_and(|run| !run.complete) {
                report.execute(&Window { trace: true, ..Window::COUNT_ONLY }, &job.progress)?;
                publish(&report);
            }
            if let Some(lesson) = lesson {
                let (passed, parts) = lesson.check(&workspace, &request, &job.progress)?;
                job.send(move |app| app.mark_lesson(passed, parts));
            }
            report.price_fixes(&job.progress)?;
            report.compare(&job.progress)?;
            publish(&report);
            Ok(())
        });
    }

    /// A run's first report brings rows; its later ones bring only better figures.
    fn show(&mut self, mut report: Report) {
        self.current.diagnostics.clone_from(&report.diagnostics);
        self.current.fixes.clone_from(&report.fixes);
        match self.shown.take().filter(|_| !self.stale) {
            Some(earlier) => report.results = earlier.results,
            None => self.views.start_over(&report, self.focus == Focus::View),
        }
        (self.shown, self.stale) = (Some(report), false);
    }

    pub fn forget_data(&mut self) {
        self.distributions.clear();
        self.jobs.drop_lane(Lane::Detail);
        self.views.schema = Default::default();
    }

    /// Calls `then` with a property's values, now if they are known and otherwise once counted.
    pub fn with_distribution(
        &mut self,
        property: &str,
        then: impl FnOnce(&mut Self, &Distribution) + Send + 'static,
    ) {
        if let Some(known) = self.distributions.get(property).cloned() {
            return then(self, &known);
        }
        let (workspace, namespace, kind, property) = (
            self.workspace.clone(),
            self.request.namespace.clone(),
            self.kind().to_owned(),
            property.to_owned(),
        );
        self.jobs.start(Lane::Detail, move |job| {
            let distribution =
                Arc::new(workspace.distribution(&namespace, &kind, &property, &job.progress)?);
            job.send(move |app| {
                app.distributions.insert(property, distribution.clone());
                then(app, &distribution);
            });
            Ok(())
        });
    }

    /// Runs something that changes the workspace or writes a file, and then says what it did.
    pub fn change(
        &mut self,
        work: impl FnOnce(&Workspace, &Request, &Progress) -> Result<String> + Send + 'static,
    ) {
        self.change_then(work, |app, done| app.say(Tone::Good, done));
    }

    pub fn change_then<T: Send + 'static>(
        &mut self,
        work: impl FnOnce(&Workspace, &Request, &Progress) -> Result<T> + Send + 'static,
        then: impl FnOnce(&mut Self, T) + Send + 'static,
    ) {
        if self.jobs.is_running(Lane::Change) {
            return self.say(
                Tone::Warn,
                "another change is under way; wait for it, or press Esc to cancel it",
            );
        }
        let (workspace, request) = (self.workspace.clone(), self.request.clone());
        self.jobs.start(Lane::Change, move |job| {
            let outcome = work(&workspace, &request, &job.progress)?;
            job.send(move |app| {
                app.distributions.clear();
                app.refresh();
                then(app, outcome);
            });
            Ok(())
        });
    }

    pub fn apply_fix(&mut self, number: usize) {
        match self.current.fixes.get(number).map(|fix| fix.action.clone()) {
            Some(action) => self.act(action),
            None => self.say(Tone::Dim, format!("there is no fix {}", number + 1)),
        }
    }

    pub fn act(&mut self, action: Action) {
        match action {
            Action::Edit(query) => self.set_query(&query),
            Action::Switch(profile) => self.set_profile(profile),
            other => {
                if let Action::Build(indexes) = &other {
                    self.request.switched_off_indexes.retain(|off| !indexes.contains(off));
                }
                self.change(move |workspace, request, progress| {
                    workspace.apply(&other, request, progress)
                });
            }
        }
    }

    pub fn set_profile(&mut self, profile: &'static Profile) {
        self.request.profile = profile;
        self.say(Tone::Dim, format!("{}: {}", profile.name, profile.summary));
        self.refresh();
    }

    pub fn say(&mut self, tone: Tone, text: impl AsRef<str>) {
        self.status = Some(tone.line(text));
    }

    /// An error that will not fit the footer gets a sheet of its own.
    pub fn report(&mut self, outcome: Result<Option<String>, Error>) {
        match outcome {
            Ok(done) => done.into_iter().for_each(|done| self.say(Tone::Good, done)),
            Err(error) if error.to_string().len() > 76 && self.overlay.is_none() => {
                self.open_sheet("That did not work", vec![Tone::Bad.line(format!("✗ {error}"))])
            }
            Err(error) => self.say(Tone::Bad, format!("✗ {error}")),
        }
    }

    pub fn receive(&mut self, message: Message) {
        match message {
            Message::Input(event) => self.handle(event),
            Message::Update(number, update) if self.jobs.is_current(number) => update(self),
            Message::Update(..) => {}
            Message::Finished(number, outcome) => match (self.jobs.finish(number), outcome) {
                // A busy or read-only workspace should not nag on every query.
                (None | Some(Lane::History), _) | (_, Ok(())) => {}
                (Some(Lane::Query), Err(error)) => self.say(Tone::Bad, format!("✗ {error}")),
                (_, Err(error)) => self.report(Err(error)),
            },
            Message::Quit => self.quitting = true,
        }
    }

    pub fn is_animated(&self) -> bool {
        !self.jobs.is_idle() || self.views.trace.is_playing()
    }
}
