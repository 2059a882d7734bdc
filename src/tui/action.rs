//! Everything that a pane or a finished job can ask for.

use std::path::PathBuf;
use std::sync::Arc;

use super::draft::Revision;
use super::found_rows::FoundRows;
use super::jobs::{Job, Lane};
use super::picker::{self, Item};
use super::session::{Outlook, Session};
use super::sheet;
use super::surface::{Focus, Screen, View};
use super::trail::TrailDirection;
use crate::application::{OpenedFiles, Opening};
use crate::design::Proposal;
use crate::engine::{FacetColumn, Facets, OfferedValues, Report, Settings};
use crate::error::{Error, Result};
use crate::formats::config::Config;
use crate::learn::{Course, Marks};
use crate::model::{Entity, Index, Key, Progress};
use crate::overview::{Figures, Overview};
use crate::present::{self, Line, Tone};
use crate::query::Source;
use crate::workspace::{Change, Difference, Distribution, Imported, Recovered, Workspace};

pub type Picker = picker::Picker<Action>;
pub type Sheet = sheet::Sheet<Action>;
pub type Work = Box<dyn FnOnce(&Job<Action>) -> Result<Action> + Send>;

/// A change to the workspace that `u` can take back.
#[derive(Clone)]
pub struct Undoable {
    /// What the change is called in messages, such as `the edit of KEY(Book, 1)`.
    pub name: String,
    pub differences: Vec<Difference>,
}

impl Undoable {
    pub fn is_only_of_indexes(&self) -> bool {
        self.differences.iter().all(Difference::is_only_of_indexes)
    }
}

pub enum Action {
    Nothing,
    All(Vec<Action>),
    /// The action is decided by the session as it is after the actions before this one.
    Then(Box<dyn FnOnce(&Session) -> Action + Send>),
    Work(Lane, Work),

    Say(Line),
    Fail(Error),
    Pick(Box<Picker>),
    Read(Box<Sheet>),
    Focus(Focus),
    Open(View),
    Show(Screen),
    /// Sorts the application's table by the column at this position.
    SortTable(usize),
    /// Selects the results' column of this name, and shows it if it was hidden.
    GoToColumn(String),
    /// Runs the command in this row of the command table.
    Run(usize),

    Revise(Box<Revision>),
    /// The GQL line has this text now.
    Typed(String),
    SetText(String),
    OpenQuery(String),
    /// Runs the query again, as it is.
    Refresh,
    Checkpoint,
    Undo,
    Redo,
    /// Goes where the action leads, so that going back returns here.
    Follow(Box<Action>),
    Retrace(TrailDirection),
    /// Carries out an action that changes the query, and shows its work before and after.
    Compare(Box<Action>),
    Configure(Box<Settings>),
    SetTraffic(Vec<String>),
    /// The current query was read from this code, or from none.
    Opened(Option<Box<Source>>),
    /// Counts a property's values, unless they are known.
    Count(String),
    /// Charts the results by this property.
    Facet(String),
    /// Sums up this property in each group of the chart.
    Measure(Option<String>),

    Routed(Box<Outlook>),
    /// A run's first report brings rows; its later ones bring only better figures.
    Ran(Box<Report>),
    MoreRows {
        after: usize,
        rows: Vec<Entity>,
    },
    Counted(String, Arc<Distribution>),
    /// The values that a picker is waiting for. `None` is sent before they are counted.
    ValuesCounted(Option<Arc<OfferedValues>>),
    Audited(Box<Overview>),
    Reviewed(Box<Overview>),
    Measured(Box<Figures>),
    Designed(Result<Arc<Proposal>, String>),
    Faceted(Result<Arc<Facets>, String>),
    /// Sorts the counts again, in the order that the Schema view has or by the column given.
    SortFacets(Option<FacetColumn>),
    Found(FoundRows),
    DataChanged,
    /// A change was made that can be undone.
    Changed(Box<Undoable>),
    /// Undo or redo has dealt with the last change that way. The change given would reverse that.
    Reversed(TrailDirection, Option<Box<Undoable>>),
    /// The user has put something in the workspace that no other file has.
    NoteWork,
    Imported(Box<Imported>),
    /// The workspace was saved under a name. The session moves to the one given, if any.
    Saved(Option<Box<Workspace>>),
    /// Leaves this workspace for another, which may be unsaved work from an earlier run.
    UseWorkspace(Box<Opening>, Option<Recovered>),
    ReadConfig(PathBuf),
    Configured(Box<Config>),
    /// The application's files are as these from now on.
    FilesRead(Box<OpenedFiles>),
    /// The user is building these indexes.
    Building(Vec<Index>),
    /// The index file now keeps what the user has done to the indexes.
    IndexesWritten,

    /// Begins the course's lesson of that number, on a copy of the samples.
    BeginLesson(Box<Opening>, Course, usize),
    Predicted,
    Marked(Marks),
    LeaveCourse,

    Terminal(TerminalTask),
    ToggleMouse,
    /// Cancels what is running, or else backs out.
    Escape,
    /// Cancels what is running, or else quits.
    Interrupt,
    /// Quits, but asks first if there is unsaved work.
    Quit,
    Exit(Exit),
}

/// Why the explorer is stopping.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    /// The user has decided what becomes of any unsaved work.
    Chosen,
    /// There was no chance to ask, so unsaved work is kept for the next start.
    Forced,
}

/// What only the owner of the terminal can do.
pub enum TerminalTask {
    Copy(String),
    CaptureMouse(bool),
    /// Opens `$EDITOR` on a file of the user's, at a line.
    Visit(PathBuf, u32),
    /// Opens `$EDITOR` on a copy of some text.
    Edit {
        text: String,
        extension: &'static str,
        then: Box<dyn FnOnce(String) -> Action + Send>,
    },
}

impl Action {
    pub fn and(self, next: impl Into<Self>) -> Self {
        Self::All(vec![self, next.into()])
    }

    pub fn then(decide: impl FnOnce(&Session) -> Self + Send + 'static) -> Self {
        Self::Then(Box::new(decide))
    }

    pub fn say(tone: Tone, text: impl AsRef<str>) -> Self {
        Self::Say(tone.line(text))
    }

    pub fn copy(text: String) -> Self {
        Self::say(Tone::Good, format!("sent to the clipboard: {text}"))
            .and(Self::Terminal(TerminalTask::Copy(text)))
    }

    /// Asks a question whose default answer is no.
    pub fn confirm(
        question: String,
        yes: &str,
        then: impl Fn(&Session) -> Self + Send + 'static,
    ) -> Self {
        const YES: usize = 1;
        let items = vec![Item::new("no", ""), Item::new(yes, "")];
        let picker = Picker::list(question, items, move |session, chosen| match chosen {
            YES => then(session),
            _ => Self::Nothing,
        });
        picker.into()
    }

    pub fn work(lane: Lane, work: impl FnOnce(&Progress) -> Result<Self> + Send + 'static) -> Self {
        Self::Work(lane, Box::new(|job| work(&job.progress)))
    }
}

impl Session {
    pub fn configure(&self, change: impl FnOnce(&mut Settings)) -> Action {
        let mut settings = self.settings.clone();
        change(&mut settings);
        Action::Configure(Box::new(settings))
    }

    /// Changes the workspace in the background, and then runs the query again.
    pub fn change(
        &self,
        work: impl FnOnce(&Workspace, &Progress) -> Result<Action> + Send + 'static,
    ) -> Action {
        let workspace = self.workspace.clone();
        Action::work(Lane::Change, move |progress| {
            Ok(Action::DataChanged.and(work(&workspace, progress)?))
        })
    }

    /// Makes a change that `u` undoes. It may touch the definitions, and the entities at `keys`.
    pub fn change_undoably(
        &self,
        name: String,
        keys: Vec<Key>,
        work: impl FnOnce(&Workspace, &Progress) -> Result<Action> + Send + 'static,
    ) -> Action {
        self.change(move |workspace, progress| {
            let (action, differences) =
                workspace.undoably(&keys, |recording| work(recording, progress))?;
            if differences.is_empty() {
                return Ok(action);
            }
            Ok(Action::Changed(Box::new(Undoable { name, differences })).and(action))
        })
    }

    /// A large change says what it will do, and waits for a yes.
    pub fn offer(&self, change: Change) -> Action {
        const ENTITIES_WORTH_ASKING: u64 = 10_000;
        let entities = self.workspace.entities_under(&change);
        if entities < ENTITIES_WORTH_ASKING {
            return self.apply(change);
        }
        let lines = present::workspace::forecast(&change, entities, &self.settings.price_list());
        Sheet::new("A large change", lines)
            .leading_to("go ahead", Action::then(|session| session.apply(change)))
            .into()
    }

    /// Makes a change at once. An index that is built is also switched on.
    pub fn apply(&self, change: Change) -> Action {
        let switch_on = match &change {
            Change::Build(built) => {
                let switch_on = self.configure(|settings| {
                    settings.switched_off_indexes.retain(|index| !index.is_among(built));
                });
                Action::Building(built.clone()).and(switch_on)
            }
            _ => Action::Nothing,
        };
        let saving = self.settings.saving();
        let name = present::workspace::change_name(&change);
        let make = self.change_undoably(name, Vec::new(), move |workspace, progress| {
            let applied = workspace.apply(change, saving, progress)?;
            let summary = present::workspace::applied(&applied);
            Ok(Action::say(Tone::Good, format!("{summary}; u undoes it")))
        });
        switch_on.and(make)
    }
}

impl From<Picker> for Action {
    fn from(picker: Picker) -> Self {
        Self::Pick(Box::new(picker))
    }
}

impl From<Sheet> for Action {
    fn from(sheet: Sheet) -> Self {
        Self::Read(Box::new(sheet))
    }
}

impl From<Revision> for Action {
    fn from(revision: Revision) -> Self {
        Self::Revise(Box::new(revision))
    }
}

impl From<Result<Self>> for Action {
    fn from(outcome: Result<Self>) -> Self {
        outcome.unwrap_or_else(Self::Fail)
    }
}
