//! The report on one query, and its first stage: the verdict.

use std::sync::Arc;

use super::{Alternative, Fix, Request};
use crate::advise::Missing;
use crate::exec::{Route, Run};
use crate::model::text::joined;
use crate::model::{Entity, Index, KEY, Value};
use crate::plan::{Plan, Planner, Strategy};
use crate::query::{self, Cmp, Filter, Query, Sort, Span, SyntaxError};
use crate::rules::{self, Data, Diagnostic, Profile, Subject};
use crate::store::Snapshot;

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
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

    pub fn mark(self) -> &'static str {
        match self {
            Self::Ok => "✓",
            Self::NeedsIndex => "△",
            Self::Rejected => "✗",
        }
    }
}

/// What Datastore would say to a query, what dslens ran instead, what that cost, and the rows.
#[derive(Clone, Debug)]
pub struct Report {
    /// With its clock fixed, so that every stage sees the same time.
    pub(crate) request: Request,
    /// As written, with its bindings filled in. `None` if it does not parse.
    pub(crate) query: Option<Query>,
    pub(crate) verdict: Verdict,
    pub(crate) diagnostics: Vec<Diagnostic>,
    pub(crate) missing: Vec<Missing>,
    /// Of the query as written, unless it is rejected.
    pub(crate) plan: Option<Plan>,
    /// The kind's composite indexes that count as declared.
    pub(crate) declared: Vec<Index>,
    pub(crate) snapshot: Source,
    /// `None` until it is prepared, and if it is refused.
    pub(crate) route: Option<Route>,
    pub(crate) fixes: Vec<Fix>,
    pub(crate) run: Option<Run>,
    pub(crate) results: Vec<Entity>,
    pub(crate) alternatives: Vec<Alternative>,
}

/// The data that a report is about, if there is any.
#[derive(Clone)]
pub struct Source(pub Option<Arc<Snapshot>>);

impl std::fmt::Debug for Source {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(if self.0.is_some() { "a workspace" } else { "no data" })
    }
}

impl Report {
    /// Parses, checks the rules and selects indexes. It reads no index, so it suits every keystroke.
    pub(crate) fn judge(request: &Request, snapshot: Option<Arc<Snapshot>>) -> Self {
        let mut report = Self {
            request: Request { now: Some(request.clock()), ..request.clone() },
            query: None,
            verdict: Verdict::Rejected,
            diagnostics: Vec::new(),
            missing: Vec::new(),
            plan: None,
            declared: Vec::new(),
            snapshot: Source(snapshot.clone()),
            route: None,
            fixes: Vec::new(),
            run: None,
            results: Vec::new(),
            alternatives: Vec::new(),
        };
        let parsed = query::parse(&request.gql, request.default_kind.as_deref());
        let parsed = parsed.and_then(|mut parsed| {
            parsed.query.bind(&request.bindings, &request.namespace).map(|()| parsed)
        });
        let query::Parsed { mut query, spellings } = match parsed {
            Ok(parsed) => parsed,
            Err(SyntaxError { span, message }) => {
                return Self { diagnostics: vec![rules::SYNTAX.at(span, message)], ..report };
            }
        };
        if let Some(cursor) = &request.cursor {
            query.offset.set_cursor(cursor.clone());
        }

        let snapshot = snapshot.as_deref();
        let stored: Vec<_> = snapshot
            .into_iter()
            .flat_map(Snapshot::kinds)
            .filter(|kind| kind.namespace == request.namespace)
            .collect();
        let kinds: Vec<_> = stored.iter().map(|kind| kind.name.as_str()).collect();
        let stats = stored
            .iter()
            .find(|kind| Some(&*kind.name) == query.kind_name())
            .map(|kind| &kind.stats);
        let data = snapshot.map(|_| Data { kinds: &kinds, stats });
        report.diagnostics = Subject {
            spellings: &spellings,
            data,
            ..Subject::new(&query, request.profile, &request.namespace)
        }
        .diagnose();

        let all =
            request.indexes.as_deref().or(snapshot.map(Snapshot::indexes)).unwrap_or_default();
        let on = |index: &&Index| {
            Some(&*index.kind) == query.kind_name() && !request.switched_off_indexes.contains(index)
        };
        report.declared = all.iter().filter(on).cloned().collect();
        if !report.diagnostics.iter().any(Diagnostic::is_error) {
            report.select_indexes(&query);
        }
        Self { query: Some(query), ..report }
    }

    fn select_indexes(&mut self, query: &Query) {
        let plan = Planner::new(self.request.profile, &self.declared)
            .plan(&query.with_placeholders(&self.request.namespace));
        self.verdict = if plan.is_served() || self.request.auto_index {
            Verdict::Ok
        } else {
            Verdict::NeedsIndex
        };
        if self.verdict == Verdict::NeedsIndex {
            self.missing = Missing::of(query, &plan, &self.declared);
            let mut diagnostic = rules::MISSING_INDEX.at(
                Span::default(),
                format!("no index serves this; it needs {}", joined(plan.missing(), " and ")),
            );
            let is_column = |name: &str| {
                self.missing.iter().any(|missing| name == KEY || missing.index.mentions(name))
            };
            diagnostic.spans = query
                .mentions()
                .filter(|(name, _)| is_column(name))
                .map(|(_, span)| span)
                .collect();
            self.diagnostics.insert(0, diagnostic);
        }
        self.plan = Some(plan);
    }

    pub(crate) fn profile(&self) -> &'static Profile {
        self.request.profile
    }

    /// The verdict of each era, oldest first.
    pub(crate) fn verdicts(&self) -> [(&'static Profile, Verdict); 3] {
        Profile::ALL.map(|profile| {
            let judged = || {
                Self::judge(&Request { profile, ..self.request.clone() }, self.snapshot.0.clone())
                    .verdict
            };
            (profile, if profile == self.profile() { self.verdict } else { judged() })
        })
    }

    pub(crate) fn strategy(&self) -> Option<Strategy> {
        Some(
            self.route
                .as_ref()?
                .rewrite
                .as_ref()
                .map_or(Strategy::AsWritten, |rewrite| rewrite.strategy),
        )
    }

    /// The query that every route must answer: at this time, and with what Datastore leaves implicit
    /// spelt out. An inequality that it accepts is also a sort, which breaks ties and drops the
    /// entities without that property even from other branches of an OR.
    pub(crate) fn meaning(&self) -> Option<Query> {
        let written = self.query.as_ref()?;
        let mut query =
            Query { filter: written.filter.at(self.request.clock()), ..written.clone() };
        let Some(plan) = &self.plan else { return Some(query) };
        let ranged = written.filter.ranged_properties();
        for column in
            plan.order.iter().filter(|column| ranged.contains(&&*column.name) && column.name != KEY)
        {
            if !written.order.is_empty()
                && query.order.iter().all(|sort| sort.property != column.name)
            {
                query.order.push(Sort::new(&column.name, column.direction));
            }
            // A sort or an output drops them by itself. On a list, a range beside it would also
            // let in the elements that an equality rules out.
            let is_column = query.effective_order().contains(column)
                || query.output_properties().contains(&&*column.name);
            let is_tested = written.filter.always_has(&|test| {
                test.property == column.name && (test.op.is_inequality() || test.op.is_equality())
            });
            if !is_column && !is_tested {
                query.filter = Filter::all([
                    query.filter,
                    Filter::compare(&column.name, Cmp::Ge, Value::Null),
                ]);
            }
        }
        Some(query)
    }
}
