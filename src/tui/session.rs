//! What every pane may read: the workspace, the query, and what is known of its answer.

use std::collections::HashMap;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;

use super::draft::Draft;
use super::paint::Theme;
use crate::application::{Application, OpenedFiles, Setup};
use crate::audit::unindexed_diagnostics;
use crate::engine::{
    Answered, Facets, Fix, Judged, OfferedValues, Report, Request, Settings, Verdict,
};
use crate::error::Error;
use crate::formats::config::{CONFIG_FILE, Config};
use crate::model::{Index, KEY, Key, KindStats, Partition, StandIn, Type, lacking};
use crate::overview::{Figures, Overview};
use crate::plan::{Route, Strategy};
use crate::present::overview::OverviewFacts;
use crate::present::stand_in;
use crate::query::{Query, Source, Workload};
use crate::rules::Profile;
use crate::serve::Service;
use crate::store::Snapshot;
use crate::workspace::{Distribution, Imported, Recovered, Workspace};

/// The kind that the query names until there is data.
const ANY_KIND: &str = "Kind";

/// How many rows are fetched at a time.
pub const PAGE: u64 = 200;

pub struct Session {
    pub workspace: Arc<Workspace>,
    /// Whether the workspace has work in it, and no file of the user's to keep that.
    pub has_unsaved_work: bool,
    /// Whether any of that work is of a kind that writing the index file would not keep.
    pub has_work_besides_indexes: bool,
    /// This is set if the workspace is the unsaved work of an earlier run.
    pub resumed_from: Option<Recovered>,
    /// Where the paths that the user types start from. It is empty for the working folder.
    pub folder: PathBuf,
    pub config: Config,
    /// The application's source and its index file.
    pub opened: OpenedFiles,
    /// Whether those files have yet to be read for the first time.
    pub is_reading: bool,
    /// The application's audit. It is kept up to date only while it is on the screen.
    pub overview: Option<Arc<Overview>>,
    pub figures: Figures,
    /// This rises whenever the overview or its figures change.
    pub revision: u64,
    /// The paths that the user has opened, as they gave them.
    pub named_paths: Vec<PathBuf>,
    /// The files that were opened, which nothing may be written over.
    pub inputs: Vec<PathBuf>,
    pub draft: Draft,
    pub settings: Settings,
    /// Comments such as `-- runs: 200/day`, which give the query's traffic as a file would.
    pub traffic: Vec<String>,
    /// The code that this query was read from.
    pub source: Option<Source>,
    pub outlook: Outlook,
    pub verdicts: [(&'static Profile, Verdict); 3],
    /// The report of the last query that ran.
    pub shown: Option<Report>,
    /// Whether the query has changed since `shown` was run.
    pub stale: bool,
    /// The query's work before the last fix, or the last change to its indexes or its data.
    pub work_before: Option<QueryWorkDone>,
    /// The values of each property of the current kind that has been counted.
    pub distributions: HashMap<String, Arc<Distribution>>,
    /// The values that the open picker offers, once they have been counted.
    pub offered_values: Option<Arc<OfferedValues>>,
    /// The current results, grouped by the property that is selected in the Schema view.
    pub facets: Option<Result<Arc<Facets>, String>>,
    /// How many rows the next run should fetch at once.
    pub first_rows: u64,
    pub server: Option<Served>,
    pub theme: Theme,
}

/// The two figures by which one whole run is compared with another.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct QueryWorkDone {
    pub entries: u64,
    pub reads: u64,
}

/// The server that runs beside the explorer.
#[derive(Clone)]
pub struct Served {
    pub address: SocketAddr,
    pub service: Arc<Service>,
}

/// What is known of the current text. It has its verdict at once, and its route and fixes soon
/// after.
pub struct Outlook {
    pub judged: Judged,
    pub route: Option<Route>,
    pub fixes: Vec<Fix>,
}

impl Session {
    pub fn new(workspace: Arc<Workspace>, draft: Draft, settings: Settings, theme: Theme) -> Self {
        let judged = settings.request(draft.written().clone()).judge(None);
        Self {
            workspace,
            has_unsaved_work: false,
            resumed_from: None,
            folder: PathBuf::new(),
            config: Config::default(),
            opened: OpenedFiles::default(),
            is_reading: false,
            overview: None,
            figures: Figures::default(),
            revision: 0,
            named_paths: Vec::new(),
            offered_values: None,
            has_work_besides_indexes: false,
            inputs: Vec::new(),
            draft,
            settings,
            traffic: Vec::new(),
            source: None,
            verdicts: judged.verdicts(),
            outlook: Outlook { judged, route: None, fixes: Vec::new() },
            shown: None,
            stale: false,
            work_before: None,
            distributions: HashMap::new(),
            facets: None,
            first_rows: PAGE,
            server: None,
            theme,
        }
    }

    /// Whether the workspace is a file of the user's, which keeps every change.
    pub fn is_kept(&self) -> bool {
        self.workspace.path().is_some() && self.resumed_from.is_none()
    }

    pub fn note_work(&mut self, is_only_of_indexes: bool) {
        self.has_unsaved_work = !self.is_kept();
        self.has_work_besides_indexes |= !is_only_of_indexes;
    }

    pub fn note_import(&mut self, imported: &Imported) -> Result<(), Error> {
        self.named_paths.extend(imported.named.iter().cloned());
        self.inputs.extend(imported.inputs.iter().cloned());
        let statements = &imported.codebase.workload.statements;
        self.inputs.extend(statements.iter().map(|statement| PathBuf::from(&statement.file)));
        self.opened.note_import(imported, &self.setup())
    }

    /// The settings that the application's files are read and audited under. They have no trial, and
    /// none of the values that the builder's query has been given.
    pub fn setup(&self) -> Setup {
        let settings = Settings {
            bindings: Default::default(),
            indexes: None,
            switched_off_indexes: Vec::new(),
            sees_unindexed: false,
            ..self.settings.clone()
        };
        Setup { config: self.config.clone(), settings, defaults: self.draft.defaults().clone() }
    }

    /// The file that has the settings, or that would.
    pub fn config_path(&self) -> PathBuf {
        let usual = self.opened.folder().unwrap_or(&self.folder).join(CONFIG_FILE);
        self.config.path.clone().unwrap_or(usual)
    }

    /// The application as its files have it, with the server's traffic.
    pub fn application(&self) -> Result<Application, Error> {
        self.application_reader()()
    }

    /// The same, for another thread to put together.
    pub fn application_reader(&self) -> impl FnOnce() -> Result<Application, Error> + use<> {
        let opened = self.opened.clone();
        let workspace = self.workspace.clone();
        let setup = self.setup();
        let server = self.server.clone();
        move || {
            let mut application = opened.application(&workspace, setup)?;
            if let Some(server) = server {
                application.add_traffic(&server.service.traffic());
            }
            Ok(application)
        }
    }

    /// Has the workspace stand in for the kinds that have no data, and returns those of which
    /// something else is assumed than before. With no application, only the settings can name one.
    pub fn assume(&self) -> Result<Vec<String>, Error> {
        let setup = self.setup();
        let mut workload = self.opened.workload(&self.workspace, &setup)?;
        let mut indexes = self.opened.in_index_file();
        if !self.opened.is_application() && workload.statements.iter().all(|it| it.source.is_none())
        {
            workload = Workload::default();
            indexes = &[];
        }
        Ok(self.workspace.assume(setup.known_parts(&workload, indexes, None)))
    }

    /// Lends `read` all that the application's tables are made from, if there is an overview yet.
    pub fn with_facts<T>(&self, read: impl FnOnce(OverviewFacts<'_>) -> T) -> Option<T> {
        let overview = self.overview.as_ref()?;
        let traffic = self.server.as_ref().map(|server| server.service.traffic());
        Some(read(OverviewFacts {
            overview,
            figures: &self.figures,
            traffic: traffic.as_deref(),
            roots: &self.opened.roots,
        }))
    }

    /// The composite indexes of every kind, with those that are switched off.
    pub fn declared_indexes(&self) -> Vec<Index> {
        // If the workspace cannot be read, the query's own run says so.
        self.opened.indexes_in_force(&self.workspace).unwrap_or_default()
    }

    pub fn indexes_in_force(&self) -> Vec<Index> {
        lacking(&self.settings.switched_off_indexes, &self.declared_indexes())
    }

    /// What the current query runs on: the workspace, or its kind's stand-in once that is built.
    pub fn data(&self) -> Arc<Snapshot> {
        self.workspace.data_at_hand(self.partition(), self.kind())
    }

    pub fn stand_in(&self) -> Option<StandIn> {
        self.workspace.stand_in_for(self.kind())
    }

    /// What stands before a figure of the shown run: a tilde if it is an estimate.
    pub fn about(&self) -> &'static str {
        stand_in::about(self.shown.as_ref().and_then(|report| report.judged().stand_in()))
    }

    /// Gives the current text its verdict. This is quick enough for every keystroke.
    pub fn judge_again(&mut self) {
        // Another query's work is nothing to compare with.
        if *self.judged().request.written.text != *self.draft.written().text {
            self.work_before = None;
        } else if let Some(work) = self.work() {
            self.work_before = Some(work);
        }

        // The index file may have changed since it was imported, and a server builds indexes that
        // the application has not declared.
        if self.opened.index_file().is_some() || self.server.is_some() {
            self.settings.indexes = Some(self.declared_indexes().into());
        }
        let judged = self.request().judge(Some(self.data()));
        self.verdicts = judged.verdicts();
        self.stale = true;
        self.facets = None;
        self.set_outlook(Outlook { judged, route: None, fixes: Vec::new() });
    }

    /// Takes an outlook, and adds what the source's models say of the query.
    pub fn set_outlook(&mut self, mut outlook: Outlook) {
        if let Some(source) = &self.source {
            let diagnostics = unindexed_diagnostics(&outlook.judged, &source.unindexed);
            outlook.judged.note(diagnostics);
        }
        self.outlook = outlook;
    }

    pub fn request(&self) -> Request {
        self.settings.request(self.draft.written().clone())
    }

    pub fn judged(&self) -> &Judged {
        &self.outlook.judged
    }

    /// The answer in the shown report, unless that was a refusal.
    pub fn answered(&self) -> Option<&Answered> {
        self.shown.as_ref()?.answered()
    }

    /// The work of the current query, once all of it has been counted.
    pub fn work(&self) -> Option<QueryWorkDone> {
        let answered = self.answered()?;
        if self.stale || !answered.run.complete {
            return None;
        }
        Some(QueryWorkDone { entries: answered.run.tree.entries, reads: answered.reads() })
    }

    pub fn tree(&self) -> &Query {
        self.draft.tree()
    }

    pub fn partition(&self) -> &Partition {
        &self.draft.defaults().partition
    }

    pub fn kind(&self) -> &str {
        self.tree().kind_name().unwrap_or_default()
    }

    /// The statistics of the current kind. They are empty if it has no data.
    pub fn stats(&self) -> KindStats {
        match self.data().kind(self.partition(), self.kind()) {
            Some(kind) => kind.stats.clone(),
            None => KindStats::default(),
        }
    }

    /// Reads a key in any spelling, including the short one that the results show.
    pub fn read_key(&self, text: &str) -> Result<Key, String> {
        let mut shown_rows = self.shown.iter().flat_map(|report| &report.results);
        if let Some(row) = shown_rows.find(|row| row.key.label() == text.trim()) {
            return Ok(row.key.clone());
        }
        self.workspace.read_key(text, self.draft.defaults()).map_err(|error| error.message)
    }

    /// The route, if Datastore refuses the query as written and a rewrite answers it instead.
    pub fn rewritten_route(&self) -> Option<&Route> {
        let route = self.outlook.route.as_ref()?;
        let is_refused = self.judged().verdict() != Verdict::Ok;
        let is_rewritten = !matches!(route.strategy(), Strategy::AsWritten | Strategy::Scan);
        if is_refused && is_rewritten { Some(route) } else { None }
    }

    /// Why there is no run to show.
    pub fn why_no_run(&self) -> String {
        match self.judged().diagnostics.iter().find(|diagnostic| diagnostic.is_error()) {
            Some(error) => format!("Nothing has run: {}. w explains.", error.message),
            None => "running…".to_owned(),
        }
    }

    pub fn type_of(&self, property: &str) -> Option<Type> {
        if property == KEY { Some(Type::Key) } else { self.stats().main_type(property) }
    }

    /// Whether the query is still the one that an empty workspace opens with.
    pub fn awaits_data(&self) -> bool {
        self.draft.text() == Query::of_kind_in(ANY_KIND, self.partition()).to_string()
    }

    /// The query for every entity of the wanted kind, or else of the first kind.
    pub fn whole_kind(&self, wanted: Option<&str>) -> Query {
        if let Some(stand_in) = wanted.and_then(|kind| self.workspace.stand_in_for(kind)) {
            return Query::of_kind_in(&stand_in.kind, self.partition());
        }
        let snapshot = self.workspace.snapshot();
        // Having the wanted name counts for most, and then being in the current namespace.
        let best = snapshot.kinds().min_by_key(|kind| {
            let has_other_name = Some(&*kind.name) != wanted;
            let is_elsewhere = kind.partition != *self.partition();
            (has_other_name, is_elsewhere)
        });
        if let Some(kind) = best {
            return Query::of_kind_in(&kind.name, &kind.partition);
        }

        // With no data, an index may still name a kind.
        let declared = snapshot.indexes().first().map(|index| &*index.kind);
        Query::of_kind_in(wanted.or(declared).unwrap_or(ANY_KIND), self.partition())
    }
}
