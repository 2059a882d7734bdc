//! The first stage: what Datastore would say to the query as written.
//!
//! The bindings are filled in, the rules are applied, and a query that breaks none is planned
//! against the declared indexes. No index row is read.

use std::borrow::Cow;
use std::sync::Arc;

use super::{Missing, Request, Settings};
use crate::error::{Cause, Error};
use crate::model::{Index, KEY, Key, Partition, StandIn, is_metadata, unique};
use crate::plan::{Plan, Planner};
use crate::query::{Query, Select, Span, SyntaxError};
use crate::rules::{self, Data, Diagnostic, LateDiagnostic, Profile, Subject};
use crate::store::{Kind, Snapshot};
use crate::workspace::KindView;

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize,
)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    Ok,
    NeedsIndex,
    Rejected,
}

impl Verdict {
    pub fn name(self) -> &'static str {
        match self {
            Self::Ok => "ok",
            Self::NeedsIndex => "needs-index",
            Self::Rejected => "rejected",
        }
    }
}

#[derive(Clone, Debug)]
pub struct Judged {
    /// The request with its clock fixed, so that every stage sees the same time.
    pub request: Request,
    pub snapshot: Option<Arc<Snapshot>>,
    /// The kind's composite indexes that count as declared.
    pub declared: Arc<[Index]>,
    /// The errors come first. Later stages add their own diagnostics.
    pub diagnostics: Vec<Diagnostic>,
    ruling: Ruling,
}

/// How far the query got. Each query here has its bindings filled in.
#[derive(Clone, Debug)]
enum Ruling {
    Unreadable,
    Rejected(Query),
    Accepted { query: Query, plan: Plan, missing: Vec<Missing> },
}

impl Request {
    /// Without a snapshot, the rules that need data are left out.
    pub(crate) fn judge(mut self, snapshot: Option<Arc<Snapshot>>) -> Judged {
        self.settings.now = Some(self.settings.clock());
        let bound = self.bound_query(snapshot.as_deref());
        let mut judged = Judged {
            request: self,
            snapshot,
            declared: Arc::default(),
            diagnostics: Vec::new(),
            ruling: Ruling::Unreadable,
        };
        match bound {
            Ok(query) => {
                judged.switch_to_metadata(&query);
                judged.declared = judged.indexes_for(&query);
                judged.diagnostics = judged.diagnose(&query);
                judged.ruling = judged.rule_on(query);
            }
            Err(SyntaxError { span, message }) => {
                judged.diagnostics.push(rules::SYNTAX.at(span, message));
            }
        }
        judged
    }

    /// The query with its bindings filled in, and with its databases named as they are stored.
    fn bound_query(&self, snapshot: Option<&Snapshot>) -> Result<Query, SyntaxError> {
        let mut query = self.written.query.clone()?;
        query.bind(&self.settings.bindings)?;
        if self.settings.guesses_databases {
            let stored = match snapshot {
                Some(snapshot) => Cow::Borrowed(snapshot.databases()),
                None => Cow::Owned(query.implied_databases()),
            };
            stored.resolve(&mut query.partition);
            query.resolve_keys(self.settings.databases.as_ref().unwrap_or(&stored));
        }
        Ok(query)
    }
}

/// The steps of judging.
impl Judged {
    /// Metadata, statistics and `__scatter__` are not stored. A query on one of them runs on a
    /// snapshot that is made for it.
    fn switch_to_metadata(&mut self, query: &Query) {
        let Some(snapshot) = &self.snapshot else { return };
        let Some(kind) = query.kind_name() else { return };
        let made = if is_metadata(kind) {
            snapshot.metadata(&query.partition, kind).map(Some)
        } else if query.names_scatter() {
            snapshot.scatter_sample(&query.partition, kind)
        } else {
            snapshot.statistics(&query.partition, kind)
        };
        if let Some(made) = made.transpose() {
            self.snapshot = made.ok().map(Arc::new);
        }
    }

    /// The indexes of every kind: those that the request brings, or else the workspace's.
    fn all_indexes(&self) -> &[Index] {
        let stored = self.snapshot.as_deref().map(Snapshot::indexes);
        self.settings().indexes.as_deref().or(stored).unwrap_or_default()
    }

    /// The composite indexes of the query's kind, without those that the request switches off.
    fn indexes_for(&self, query: &Query) -> Arc<[Index]> {
        let switched_off = &self.settings().switched_off_indexes;
        let is_in_force =
            |index: &Index| query.kind_name() == Some(&index.kind) && !switched_off.contains(index);
        // An audit keeps thousands of judgements, so they share the list where they can.
        if let Some(all) = &self.settings().indexes
            && all.iter().all(is_in_force)
        {
            return all.clone();
        }
        self.all_indexes().iter().filter(|index| is_in_force(index)).cloned().collect()
    }

    fn diagnose(&self, query: &Query) -> Vec<Diagnostic> {
        let subject = Subject {
            spellings: &self.request.written.spellings,
            wants_warnings: self.settings().wants_warnings,
            ..Subject::new(query, self.profile())
        };
        match self.snapshot.as_deref() {
            Some(snapshot) if snapshot.kinds().next().is_some() => diagnose_with(snapshot, subject),
            // In an empty workspace every name would be unknown, which tells the user nothing.
            _ => subject.diagnose(),
        }
    }

    /// Plans a query that breaks no rule, and adds the error for any index that it lacks.
    fn rule_on(&mut self, query: Query) -> Ruling {
        if self.diagnostics.iter().any(Diagnostic::is_error) {
            return Ruling::Rejected(query);
        }
        let plan = Planner::new(self.profile(), &self.declared).plan(&query.with_placeholders());
        if plan.is_served() || self.settings().auto_index {
            return Ruling::Accepted { query, plan, missing: Vec::new() };
        }

        let missing = Missing::of(&query, &plan, &self.declared, self.all_indexes());
        // The error points at each clause that names a column of a missing index. Those on the key
        // always count, since an ancestor is a test of the key.
        let mut spans = Vec::new();
        for (name, span) in query.mentions() {
            if name == KEY || missing.iter().any(|wanted| wanted.index.mentions(name)) {
                spans.push(span);
            }
        }
        let diagnostic = LateDiagnostic::MissingIndexes(&plan.missing()).at(Span::default());
        self.diagnostics.insert(0, Diagnostic { spans, ..diagnostic });
        Ruling::Accepted { query, plan, missing }
    }
}

/// Applies the rules, giving them the facts about what is stored.
fn diagnose_with(snapshot: &Snapshot, subject: Subject<'_>) -> Vec<Diagnostic> {
    let query = subject.query;
    let is_queried = |kind: &&Kind| query.kind_name() == Some(&kind.name);
    let queried_kind = snapshot.kinds_in(&query.partition).find(is_queried);
    let kind_names: Vec<&str> =
        snapshot.kinds_in(&query.partition).map(|kind| kind.name.as_str()).collect();

    let mut elsewhere: Vec<&Partition> = Vec::new();
    if queried_kind.is_none() {
        elsewhere.extend(snapshot.kinds().filter(is_queried).map(|kind| &kind.partition));
    }
    let data = Data {
        kinds: &kind_names,
        stats: queried_kind.map(|kind| &kind.stats),
        elsewhere: &elsewhere,
        has_entity: &|key: &Key| matches!(snapshot.entity(key), Ok(Some(_))),
    };
    Subject { data: Some(data), ..subject }.diagnose()
}

impl Judged {
    /// Adds a later stage's diagnostics, keeping the most severe first.
    pub fn note(&mut self, found: impl IntoIterator<Item = Diagnostic>) {
        self.diagnostics.extend(found);
        self.diagnostics.sort_by_key(|diagnostic| diagnostic.rule.severity);
    }

    pub fn settings(&self) -> &Settings {
        &self.request.settings
    }

    pub fn profile(&self) -> &'static Profile {
        self.settings().profile
    }

    pub fn verdict(&self) -> Verdict {
        match &self.ruling {
            Ruling::Unreadable | Ruling::Rejected(_) => Verdict::Rejected,
            Ruling::Accepted { missing, .. } if missing.is_empty() => Verdict::Ok,
            Ruling::Accepted { .. } => Verdict::NeedsIndex,
        }
    }

    /// The verdict of each era, oldest first.
    pub fn verdicts(&self) -> [(&'static Profile, Verdict); 3] {
        Profile::ALL.map(|profile| (profile, self.verdict_under(profile)))
    }

    fn verdict_under(&self, profile: &'static Profile) -> Verdict {
        if profile == self.profile() {
            return self.verdict();
        }
        let mut request = self.request.clone();
        request.settings.profile = profile;
        request.judge(self.snapshot.clone()).verdict()
    }

    /// The query with its bindings filled in. `None` if the text does not parse.
    pub fn query(&self) -> Option<&Query> {
        match &self.ruling {
            Ruling::Unreadable => None,
            Ruling::Rejected(query) | Ruling::Accepted { query, .. } => Some(query),
        }
    }

    /// The plan of the query as written. `None` if it is rejected.
    pub fn plan(&self) -> Option<&Plan> {
        match &self.ruling {
            Ruling::Accepted { plan, .. } => Some(plan),
            _ => None,
        }
    }

    /// Whether every route must give the answer that Datastore would, quirks included, and not the
    /// query's plain meaning.
    pub fn has_datastores_meaning(&self) -> bool {
        match &self.ruling {
            Ruling::Unreadable => false,
            Ruling::Rejected(query) => Subject::new(query, self.profile()).has_datastores_meaning(),
            Ruling::Accepted { .. } => true,
        }
    }

    /// The indexes that the query as written lacks, each with its explanation.
    pub fn missing(&self) -> &[Missing] {
        match &self.ruling {
            Ruling::Accepted { missing, .. } => missing,
            _ => &[],
        }
    }

    pub fn missing_indexes(&self) -> Vec<Index> {
        self.missing().iter().map(|missing| missing.index.clone()).collect()
    }

    /// The queried kind, if it has entities.
    pub fn view(&self) -> Option<KindView<'_>> {
        let query = self.query()?;
        KindView::of(self.snapshot.as_deref()?, &query.partition, query.kind_name()?)
    }

    /// This is set if the query is judged, and will be run, on made-up entities.
    pub fn stand_in(&self) -> Option<&StandIn> {
        self.snapshot.as_deref()?.stand_in()
    }

    /// Fails for a stand-in, whose rows must never leave as if they were data.
    pub fn require_real_data(&self) -> Result<(), Error> {
        match self.stand_in() {
            Some(stand_in) => Err(Cause::MadeUpRows(stand_in.kind.clone()).into()),
            None => Ok(()),
        }
    }

    /// Whether there are any entities that the query could find. Without some, running it says
    /// nothing of its cost.
    pub fn has_data(&self) -> bool {
        match (self.query(), &self.snapshot) {
            (Some(query), Some(snapshot)) if query.kind.is_none() => {
                snapshot.kinds_in(&query.partition).next().is_some()
            }
            _ => self.view().is_some(),
        }
    }

    /// The properties that the query names which have values, but none of them in an index.
    pub fn unindexed(&self) -> Vec<&str> {
        let (Some(query), Some(view)) = (self.query(), self.view()) else { return Vec::new() };
        let stored = &view.kind.stats.properties;
        let mut names = unique(query.mentions().map(|(name, _)| name));
        names.retain(|name| stored.get(*name).is_some_and(|stats| stats.indexed == 0));
        names
    }

    /// The top-level properties that its rows can have, in the order first stored.
    pub fn columns(&self) -> Vec<String> {
        let Some(query) = self.query() else { return Vec::new() };
        if query.select != Select::Entities {
            return query.projection().map(|property| property.name.clone()).collect();
        }
        let Some(snapshot) = &self.snapshot else { return Vec::new() };
        let queried_kinds = snapshot
            .kinds_in(&query.partition)
            .filter(|kind| query.kind_name().is_none_or(|name| name == kind.name));
        unique(queried_kinds.flat_map(Kind::columns))
    }
}
