//! What every pane may read: the workspace, the query, and what is known of its answer.

use std::collections::HashMap;
use std::sync::Arc;

use super::draft::Draft;
use super::paint::Theme;
use crate::engine::{Answered, Fix, Judged, Report, Request, Settings, Verdict};
use crate::model::{KEY, KindStats, Partition, Type};
use crate::plan::Route;
use crate::query::Query;
use crate::rules::Profile;
use crate::workspace::{Distribution, SavedQuery, Workspace};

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
    pub theme: Theme,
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
            theme,
        }
    }

    /// Quick enough for every keystroke.
    pub fn judge_again(&mut self) {
        let judged = self.request().judge(Some(self.workspace.snapshot()));
        (self.verdicts, self.stale) = (judged.verdicts(), true);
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

    pub fn type_of(&self, property: &str) -> Option<Type> {
        if property == KEY { Some(Type::Key) } else { self.stats().main_type(property) }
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
            None => Query::of_kind_in(wanted.or(declared).unwrap_or("Kind"), self.partition()),
        }
    }
}
