//! What every pane may read: the workspace, the query, and what is known of its answer.

use std::collections::HashMap;
use std::net::SocketAddr;
use std::sync::Arc;

use super::draft::Draft;
use super::paint::Theme;
use crate::engine::{Answered, Facets, Fix, Judged, Report, Request, Settings, Verdict};
use crate::model::{KEY, Key, KindStats, Partition, Type};
use crate::plan::{Route, Strategy};
use crate::query::Query;
use crate::rules::Profile;
use crate::serve::Service;
use crate::workspace::{Distribution, SavedQuery, Workspace};

/// Stands in the query until there is data.
const ANY_KIND: &str = "Kind";

/// Rows fetched at a time.
pub const PAGE: u64 = 200;

pub struct Session {
    pub workspace: Arc<Workspace>,
    pub draft: Draft,
    pub settings: Settings,
    /// Comments such as `-- runs: 200/day`, which give the query's traffic as a file would.
    pub traffic: Vec<String>,
    /// The saved query that this one started as.
    pub opened: SavedQuery,
    pub outlook: Outlook,
    pub verdicts: [(&'static Profile, Verdict); 3],
    /// The last report that ran, and whether the query has changed since.
    pub shown: Option<Report>,
    pub stale: bool,
    /// By property, for the current kind.
    pub distributions: HashMap<String, Arc<Distribution>>,
    /// Of the property that the schema has selected, over the current results.
    pub facets: Option<Result<Arc<Facets>, String>>,
    /// How many rows the next run should fetch at once.
    pub first_rows: u64,
    pub server: Option<Served>,
    pub theme: Theme,
}

#[derive(Clone)]
pub struct Served {
    pub address: SocketAddr,
    pub service: Arc<Service>,
}

/// Of the current text. It has its verdict at once, and its route and fixes soon after.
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
            draft,
            settings,
            traffic: Vec::new(),
            opened: SavedQuery::default(),
            verdicts: judged.verdicts(),
            outlook: Outlook { judged, route: None, fixes: Vec::new() },
            shown: None,
            stale: false,
            distributions: HashMap::new(),
            facets: None,
            first_rows: PAGE,
            server: None,
            theme,
        }
    }

    /// Quick enough for every keystroke.
    pub fn judge_again(&mut self) {
        let judged = self.request().judge(Some(self.workspace.snapshot()));
        (self.verdicts, self.stale, self.facets) = (judged.verdicts(), true, None);
        self.outlook = Outlook { judged, route: None, fixes: Vec::new() };
    }

    pub fn request(&self) -> Request {
        self.settings.request(self.draft.written().clone())
    }

    pub fn judged(&self) -> &Judged {
        &self.outlook.judged
    }

    /// Of the shown report.
    pub fn answered(&self) -> Option<&Answered> {
        self.shown.as_ref()?.answered()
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

    pub fn stats(&self) -> KindStats {
        let snapshot = self.workspace.snapshot();
        snapshot
            .kind(self.partition(), self.kind())
            .map(|kind| kind.stats.clone())
            .unwrap_or_default()
    }

    /// In any spelling, the results' own included.
    pub fn read_key(&self, text: &str) -> Result<Key, String> {
        let mut shown = self.shown.iter().flat_map(|report| &report.results).map(|row| &row.key);
        let labelled = shown.find(|key| key.label() == text.trim()).cloned();
        labelled.map_or_else(
            || self.workspace.read_key(text, self.draft.defaults()).map_err(|it| it.message),
            Ok,
        )
    }

    /// The route, if it answers by derived properties or subqueries what Datastore refuses as written.
    pub fn rescue(&self) -> Option<&Route> {
        let is_rescue =
            |route: &&Route| !matches!(route.strategy(), Strategy::AsWritten | Strategy::Scan);
        self.outlook
            .route
            .as_ref()
            .filter(is_rescue)
            .filter(|_| self.judged().verdict() != Verdict::Ok)
    }

    /// Why there is no run to show.
    pub fn why_no_run(&self) -> String {
        match self.judged().diagnostics.iter().find(|it| it.is_error()) {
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

    /// All of the named kind or else of the first, in this namespace if it has any.
    pub fn whole_kind(&self, wanted: Option<&str>) -> Query {
        let snapshot = self.workspace.snapshot();
        let first = snapshot
            .kinds()
            .min_by_key(|it| (Some(&*it.name) != wanted, it.partition != *self.partition()));
        let declared = snapshot.indexes().first().map(|index| &*index.kind);
        match first {
            Some(kind) => Query::of_kind_in(&kind.name, &kind.partition),
            None => Query::of_kind_in(wanted.or(declared).unwrap_or(ANY_KIND), self.partition()),
        }
    }
}
