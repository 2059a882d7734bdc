//! Lint and advice for a workload, measured on the data where there is some.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::prose::{Line, Tone, table};
use super::survey::KindView;
use super::{Error, Report, Request, Result, Verdict};
use crate::advise::{self, Demand, Explosion, Finding, Goal, IndexUse};
use crate::exec::Window;
use crate::formats::workload::Statement;
use crate::model::text::{bytes, counted, joined, thousands};
use crate::model::{Index, IndexLoad, Progress};
use crate::plan::Planner;
use crate::query::Query;
use crate::store::Snapshot;

pub struct Workload {
    base: Request,
    snapshot: Option<Arc<Snapshot>>,
    demands: Vec<Demand>,
    /// By kind and name, in rejected queries too: their rewrites will need the indexes.
    named: BTreeSet<(String, String)>,
    /// The statements that no index can help, each with why.
    pub rejected: Vec<(String, String)>,
}

pub struct Advice {
    pub indexes: Vec<Index>,
    /// Before and after, for people.
    pub summary: Vec<Line>,
}

impl Request {
    pub(crate) fn for_statement(&self, statement: &Statement) -> Self {
        let namespace = statement.namespace.clone().unwrap_or_else(|| self.namespace.clone());
        Self { gql: statement.gql.clone(), namespace, ..self.clone() }
    }
}

impl Workload {
    pub fn new(statements: &[Statement], base: &Request, snapshot: Option<Arc<Snapshot>>) -> Self {
        let mut workload = Self {
            base: base.clone(),
            snapshot,
            demands: Vec::new(),
            named: BTreeSet::new(),
            rejected: Vec::new(),
        };
        for statement in statements {
            let (report, label) =
                (Report::judge(&base.for_statement(statement), None), statement.label());
            if let Some((kind, query)) =
                report.query.as_ref().and_then(|query| Some((query.kind_name()?, query)))
            {
                workload
                    .named
                    .extend(query.mentions().map(|(name, _)| (kind.to_owned(), name.to_owned())));
            }
            match report.query.filter(|_| report.verdict != Verdict::Rejected) {
                Some(query) => workload.demands.push(Demand {
                    label,
                    has_values: query.unbound().is_empty(),
                    query: query.with_placeholders(&report.request.namespace),
                    weight: statement.weight,
                }),
                None => workload.rejected.extend(
                    report.diagnostics.into_iter().next().map(|first| (label, first.message)),
                ),
            }
        }
        workload
    }

    fn views(&self) -> impl Iterator<Item = KindView<'_>> {
        self.snapshot
            .iter()
            .flat_map(|snapshot| snapshot.kinds().map(|kind| KindView { snapshot, kind }))
    }

    pub fn explosions(&self, indexes: &[Index], progress: &Progress) -> Result<Vec<Explosion>> {
        let per_kind = self
            .views()
            .map(|view| view.explosions(indexes, &self.base.profile.write_limits, progress));
        Ok(per_kind.collect::<Result<Vec<_>>>()?.concat())
    }

    /// The findings, and what each index does for the workload if there is one.
    pub fn lint(
        &self,
        indexes: &[Index],
        progress: &Progress,
    ) -> Result<(Vec<Finding>, Vec<IndexUse>)> {
        let findings =
            advise::lint(indexes, self.base.profile, &self.explosions(indexes, progress)?);
        Ok((
            findings,
            if self.demands.is_empty() {
                Vec::new()
            } else {
                advise::usage(indexes, self.base.profile, &self.demands)
            },
        ))
    }

    /// Entries scanned and rows returned. The indexes must serve the query.
    fn measure(&self, query: &Query, indexes: &[Index], progress: &Progress) -> Result<(u64, u64)> {
        let request = Request {
            gql: query.to_string(),
            indexes: Some(indexes.into()),
            rewrite: false,
            strategy: None,
            ..self.base.clone()
        };
        let mut report = Report::judge(&request, self.snapshot.clone());
        report.prepare(progress)?;
        report.execute(&Window::COUNT_ONLY, progress)?;
        Ok(report.run.map_or((0, 0), |run| (run.tree.entries, run.rows)))
    }

    pub fn advise(&self, goal: Goal, existing: &[Index], progress: &Progress) -> Result<Advice> {
        let profile = self.base.profile;
        let measure = |query: &Query, indexes: &[Index]| self.measure(query, indexes, progress);
        let design = advise::design(
            &self.demands,
            profile,
            goal,
            existing,
            self.snapshot.is_some().then_some(&measure),
        )?;
        let cost = |demand: &Demand, indexes: &[Index]| -> Result<Option<String>> {
            let plan = Planner::new(profile, indexes).plan(&demand.query);
            let scans =
                counted(plan.branches.iter().map(|branch| branch.scans.len() as u64).sum(), "scan");
            Ok(match plan.is_served() {
                true if self.snapshot.is_some() && demand.has_values => Some(format!(
                    "{} in {scans}",
                    counted(measure(&demand.query, indexes)?.0, "entry")
                )),
                served => served.then_some(scans),
            })
        };

        let mut rows = vec![["", "before", "after"].map(str::to_owned).to_vec()];
        rows.push(vec![
            "composite indexes".to_owned(),
            existing.len().to_string(),
            design.indexes.len().to_string(),
        ]);
        if self.snapshot.is_some() {
            let (before, after) =
                (self.load(existing, progress)?, self.load(&design.indexes, progress)?);
            let entities = self.views().filter(|view| {
                existing.iter().chain(&design.indexes).any(|index| index.kind == view.kind.name)
            });
            let entities = entities.map(|view| view.kind.stats.entities).sum::<u64>().max(1) as f64;
            let each = |load: IndexLoad| format!("{:.1}", load.entries as f64 / entities);
            rows.push(vec![
                "composite entries for each entity".to_owned(),
                each(before),
                each(after),
            ]);
            rows.push(vec!["composite bytes".to_owned(), bytes(before.bytes), bytes(after.bytes)]);
        }
        for demand in &self.demands {
            // The advice is printed only if the planner confirms it.
            let after = cost(demand, &design.indexes)?.ok_or_else(|| {
                Error::request(format!("found no index set that serves {}", demand.label))
            })?;
            rows.push(vec![
                demand.label.clone(),
                cost(demand, existing)?.unwrap_or_else(|| "needs an index".to_owned()),
                after,
            ]);
        }

        let mut summary = table(&rows);
        let mut note = |tone: Tone, text: String| summary.push(tone.line(text));
        self.rejected.iter().for_each(|(label, why)| {
            note(Tone::Bad, format!("✗ {label} is left out, because no index can serve it: {why}"))
        });
        if goal == Goal::Balanced && self.snapshot.is_none() {
            note(
                Tone::Dim,
                "With no data to measure (--db), balanced is the same as fewest.".to_owned(),
            );
        }
        if !design.is_minimum {
            note(Tone::Dim, "No index can be removed from this set, but the search for a smaller set was cut short.".to_owned());
        }
        if design.indexes.len() > profile.composite_indexes {
            note(
                Tone::Bad,
                format!(
                    "✗ this is over the quota of {} composite indexes",
                    thousands(profile.composite_indexes as u64)
                ),
            );
        }
        let left_out: Vec<_> =
            existing.iter().filter(|index| !design.indexes.contains(&index.normalized())).collect();
        if !left_out.is_empty() {
            note(
                Tone::Warn,
                format!("Left out, as not needed by these queries: {}", joined(left_out, ", ")),
            );
        }
        self.unqueried().into_iter().for_each(|line| note(Tone::Plain, line));
        Ok(Advice { indexes: design.indexes, summary })
    }

    fn load(&self, indexes: &[Index], progress: &Progress) -> Result<IndexLoad> {
        let mut total = IndexLoad::default();
        self.explosions(indexes, progress)?.iter().for_each(|explosion| total += explosion.total);
        Ok(total)
    }

    /// For each queried kind, the indexed properties that no query names.
    fn unqueried(&self) -> Vec<String> {
        let line = |view: KindView<'_>| {
            let kind = &view.kind.name;
            let is_idle = |name: &String| !self.named.contains(&(kind.clone(), name.clone()));
            let stored = view
                .kind
                .stats
                .properties
                .iter()
                .filter(|(_, stats)| stats.indexed > 0 && !stats.derived);
            let idle: Vec<_> = stored.filter(|(name, _)| is_idle(name)).collect();
            let (names, saved) = (
                joined(idle.iter().map(|(name, _)| name), ", "),
                bytes(idle.iter().map(|(_, stats)| stats.load.bytes).sum()),
            );
            let is_queried =
                self.demands.iter().any(|demand| demand.query.kind_name() == Some(kind));
            (is_queried && !idle.is_empty()).then(|| {
                format!(
                    "These queries need no index on {kind}: {names} ({saved} of built-in entries)"
                )
            })
        };
        self.views().filter_map(line).collect()
    }
}

impl IndexUse {
    pub fn line(&self) -> Line {
        match (&self.used_by[..], &self.would_break[..]) {
            ([], _) => Tone::Warn.line(format!("{}: unused by these queries", self.index)),
            (users, []) => Tone::Plain.line(format!(
                "{}: used by {}; other indexes would serve without it",
                self.index,
                users.join(", ")
            )),
            (users, broken) if users == broken => {
                Tone::Plain.line(format!("{}: needed by {}", self.index, users.join(", ")))
            }
            (users, broken) => Tone::Plain.line(format!(
                "{}: used by {}; without it {} would break",
                self.index,
                users.join(", "),
                broken.join(", ")
            )),
        }
    }
}
