//! The first stage: what Datastore would say to the query as written.

use std::borrow::Cow;
use std::sync::Arc;

use super::{Missing, Request, Settings};
use crate::model::{Index, KEY, is_metadata, unique};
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
    /// With its clock fixed, so that every stage sees the same time.
    pub request: Request,
    pub snapshot: Option<Arc<Snapshot>>,
    /// The kind's composite indexes that count as declared.
    pub declared: Vec<Index>,
    /// Errors first. Later stages add theirs.
    pub diagnostics: Vec<Diagnostic>,
    ruling: Ruling,
}

/// Each query has its bindings filled in.
#[derive(Clone, Debug)]
enum Ruling {
    Unreadable,
    Rejected(Query),
    Accepted { query: Query, plan: Plan, missing: Vec<Missing> },
}

impl Request {
    /// With no data, the rules that need some are left out.
    pub(crate) fn judge(mut self, snapshot: Option<Arc<Snapshot>>) -> Judged {
        self.settings.now = Some(self.settings.clock());
        let bound = self.written.query.clone().and_then(|mut query| {
            query.bind(&self.settings.bindings)?;
            if self.settings.guesses_databases {
                let stored = snapshot.as_ref().map(|it| Cow::Borrowed(it.databases()));
                let stored = stored.unwrap_or_else(|| Cow::Owned(query.implied_databases()));
                stored.resolve(&mut query.partition);
                query.resolve_keys(self.settings.databases.as_ref().unwrap_or(&stored));
            }
            Ok(query)
        });
        let (declared, diagnostics) = (Vec::new(), Vec::new());
        let mut judged =
            Judged { request: self, snapshot, declared, diagnostics, ruling: Ruling::Unreadable };
        match bound {
            Ok(query) => {
                if let Some((data, kind)) =
                    judged.snapshot.clone().zip(query.kind_name().filter(|it| is_metadata(it)))
                {
                    judged.snapshot = data.metadata(&query.partition, kind).ok().map(Arc::new);
                }
                judged.declared = judged.indexes_for(&query);
                judged.diagnostics = judged.diagnose(&query);
                judged.ruling = judged.rule_on(query);
            }
            Err(SyntaxError { span, message }) => {
                judged.diagnostics.push(rules::SYNTAX.at(span, message))
            }
        }
        judged
    }
}

impl Judged {
    fn all_indexes(&self) -> &[Index] {
        let stored = self.snapshot.as_deref().map(Snapshot::indexes);
        self.settings().indexes.as_deref().or(stored).unwrap_or_default()
    }

    fn indexes_for(&self, query: &Query) -> Vec<Index> {
        let of_kind = self.all_indexes().iter().filter(|it| Some(&*it.kind) == query.kind_name());
        of_kind
            .filter(|index| !self.settings().switched_off_indexes.contains(index))
            .cloned()
            .collect()
    }

    fn kinds_beside<'a>(&'a self, query: &'a Query) -> impl Iterator<Item = &'a Kind> {
        self.snapshot.iter().flat_map(|snapshot| snapshot.kinds_in(&query.partition))
    }

    fn diagnose(&self, query: &Query) -> Vec<Diagnostic> {
        let kinds: Vec<_> = self.kinds_beside(query).map(|kind| kind.name.as_str()).collect();
        let own = self.kinds_beside(query).find(|kind| Some(&*kind.name) == query.kind_name());
        let everywhere = self.snapshot.iter().filter(|_| own.is_none()).flat_map(|it| it.kinds());
        let namesakes = everywhere.filter(|kind| Some(&*kind.name) == query.kind_name());
        let data = Data {
            kinds: &kinds,
            stats: own.map(|kind| &kind.stats),
            elsewhere: &namesakes.map(|kind| &kind.partition).collect::<Vec<_>>(),
            has_entity: &|key| {
                self.snapshot.as_ref().is_some_and(|it| matches!(it.entity(key), Ok(Some(_))))
            },
        };
        let subject = Subject {
            spellings: &self.request.written.spellings,
            data: self.snapshot.as_ref().and_then(|it| it.kinds().next()).map(|_| data),
            ..Subject::new(query, self.profile())
        };
        subject.diagnose()
    }

    fn rule_on(&mut self, query: Query) -> Ruling {
        if self.diagnostics.iter().any(Diagnostic::is_error) {
            return Ruling::Rejected(query);
        }
        let plan = Planner::new(self.profile(), &self.declared).plan(&query.with_placeholders());
        if plan.is_served() || self.settings().auto_index {
            return Ruling::Accepted { query, plan, missing: Vec::new() };
        }
        let missing = Missing::of(&query, &plan, &self.declared, self.all_indexes());
        let is_column =
            |name: &str| name == KEY || missing.iter().any(|it| it.index.mentions(name));
        let spans =
            query.mentions().filter(|(name, _)| is_column(name)).map(|(_, span)| span).collect();
        let diagnostic = LateDiagnostic::MissingIndexes(&plan.missing()).at(Span::default());
        self.diagnostics.insert(0, Diagnostic { spans, ..diagnostic });
        Ruling::Accepted { query, plan, missing }
    }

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
        Profile::ALL.map(|profile| {
            if profile == self.profile() {
                return (profile, self.verdict());
            }
            let mut request = self.request.clone();
            request.settings.profile = profile;
            (profile, request.judge(self.snapshot.clone()).verdict())
        })
    }

    /// `None` if the text does not parse.
    pub fn query(&self) -> Option<&Query> {
        match &self.ruling {
            Ruling::Unreadable => None,
            Ruling::Rejected(query) | Ruling::Accepted { query, .. } => Some(query),
        }
    }

    /// Of the query as written, unless it is rejected.
    pub fn plan(&self) -> Option<&Plan> {
        match &self.ruling {
            Ruling::Accepted { plan, .. } => Some(plan),
            _ => None,
        }
    }

    /// Whether every route must give Datastore's answer to it, and not its plain meaning.
    pub fn has_datastores_meaning(&self) -> bool {
        match &self.ruling {
            Ruling::Unreadable => false,
            Ruling::Rejected(query) => Subject::new(query, self.profile()).has_datastores_meaning(),
            Ruling::Accepted { .. } => true,
        }
    }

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

    /// The properties that it names which have values, and none of them in an index.
    pub fn unindexed(&self) -> Vec<&str> {
        let (Some(query), Some(view)) = (self.query(), self.view()) else { return Vec::new() };
        let is_unindexed =
            |name: &&str| view.kind.stats.properties.get(*name).is_some_and(|it| it.indexed == 0);
        unique(query.mentions().map(|(name, _)| name).filter(is_unindexed))
    }

    /// The top-level properties that its rows can have, in the order first stored.
    pub fn columns(&self) -> Vec<String> {
        let Some(query) = self.query() else { return Vec::new() };
        if query.select != Select::Entities {
            return query.projection().map(|property| property.name.clone()).collect();
        }
        let is_queried = |kind: &&Kind| query.kind_name().is_none_or(|name| name == kind.name);
        unique(self.kinds_beside(query).filter(is_queried).flat_map(Kind::columns))
    }
}
