//! Lint and index advice for a workload, measured on the data where there is some.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::{Demand, Finding, Goal, IndexUse, design, lint};
use crate::engine::{Settings, Verdict};
use crate::error::{Cause, Result};
use crate::exec::Window;
use crate::model::{Index, IndexLoad, Progress};
use crate::plan::Planner;
use crate::query::{Query, Statement};
use crate::rules::Diagnostic;
use crate::store::{Kind, Snapshot};
use crate::workspace::Explosion;

pub struct Review {
    pub settings: Settings,
    snapshot: Option<Arc<Snapshot>>,
    demands: Vec<Demand>,
    /// By kind and name, in rejected queries too: their rewrites will need the indexes.
    named: BTreeSet<(String, String)>,
    /// The statements that no index can help, each with why.
    pub rejected: Vec<(String, Diagnostic)>,
}

/// Pairs are before and after.
pub struct Advice {
    pub goal: Goal,
    pub existing: Vec<Index>,
    pub indexes: Vec<Index>,
    pub is_minimum: bool,
    /// With data: the entities of the indexed kinds, and what the composite indexes hold.
    pub loads: Option<(u64, [IndexLoad; 2])>,
    /// By label. Before, a query may have had no index.
    pub efforts: Vec<(String, Option<Effort>, Effort)>,
    pub unqueried: Vec<Unqueried>,
}

#[derive(Clone, Copy)]
pub struct Effort {
    pub scans: u64,
    /// If there are data and values to measure with.
    pub entries: Option<u64>,
}

/// A queried kind's indexed properties that no query names.
pub struct Unqueried {
    pub kind: String,
    pub properties: Vec<String>,
    pub bytes: u64,
}

impl Review {
    pub fn new(
        statements: &[Statement],
        settings: &Settings,
        snapshot: Option<Arc<Snapshot>>,
    ) -> Self {
        let (mut demands, mut named, mut rejected) = (Vec::new(), BTreeSet::new(), Vec::new());
        for statement in statements {
            let (judged, label) =
                (settings.request(statement.written.clone()).judge(None), statement.label());
            if let Some(query) = judged.query()
                && let Some(kind) = query.kind_name()
            {
                named.extend(query.mentions().map(|(name, _)| (kind.to_owned(), name.to_owned())));
            }
            match judged.query() {
                Some(query) if judged.verdict() != Verdict::Rejected => demands.push(Demand {
                    label,
                    has_values: query.unbound().is_empty(),
                    query: query.with_placeholders(),
                    weight: statement.weight,
                }),
                _ => rejected.extend(judged.diagnostics.first().map(|why| (label, why.clone()))),
            }
        }
        Self { settings: settings.clone(), snapshot, demands, named, rejected }
    }

    fn kinds(&self) -> impl Iterator<Item = &Kind> {
        self.snapshot.iter().flat_map(|snapshot| snapshot.kinds())
    }

    fn explosions(&self, indexes: &[Index], progress: &Progress) -> Result<Vec<Explosion>> {
        let Some(snapshot) = &self.snapshot else { return Ok(Vec::new()) };
        Explosion::of(indexes, snapshot, &self.settings.profile.write_limits, progress)
    }

    pub fn lint(&self, indexes: &[Index], progress: &Progress) -> Result<Vec<Finding>> {
        Ok(lint::lint(indexes, self.settings.profile, &self.explosions(indexes, progress)?))
    }

    /// What each index does for the workload, if there is one.
    pub fn usage(&self, indexes: &[Index]) -> Vec<IndexUse> {
        if self.demands.is_empty() {
            return Vec::new();
        }
        lint::usage(indexes, self.settings.profile, &self.demands)
    }

    /// Entries scanned and rows returned. The indexes must serve the query.
    fn measure(&self, query: &Query, indexes: &[Index], progress: &Progress) -> Result<(u64, u64)> {
        let settings = Settings {
            indexes: Some(indexes.into()),
            rewrite: false,
            strategy: None,
            ..self.settings.clone()
        };
        let routing =
            settings.request(query.clone()).judge(self.snapshot.clone()).route(progress)?;
        let report = routing.collect(&Window::COUNT_ONLY, progress)?;
        Ok(report.answered().map_or((0, 0), |it| (it.run.tree.entries, it.run.rows)))
    }

    /// `None` if the indexes do not serve it.
    fn effort(
        &self,
        demand: &Demand,
        indexes: &[Index],
        progress: &Progress,
    ) -> Result<Option<Effort>> {
        let plan = Planner::new(self.settings.profile, indexes).plan(&demand.query);
        if !plan.is_served() {
            return Ok(None);
        }
        let mut effort = Effort {
            scans: plan.branches.iter().map(|it| it.scans.len() as u64).sum(),
            entries: None,
        };
        if self.snapshot.is_some() && demand.has_values {
            effort.entries = Some(self.measure(&demand.query, indexes, progress)?.0);
        }
        Ok(Some(effort))
    }

    pub fn advise(&self, goal: Goal, existing: &[Index], progress: &Progress) -> Result<Advice> {
        let measure = |query: &Query, indexes: &[Index]| self.measure(query, indexes, progress);
        let measure = self.snapshot.as_ref().map(|_| &measure as design::Measure<'_, _>);
        let design::Design { indexes, is_minimum } =
            design::design(&self.demands, self.settings.profile, goal, existing, measure)?;
        let mut efforts = Vec::new();
        for demand in &self.demands {
            // The advice is given only if the planner confirms it.
            let after = self
                .effort(demand, &indexes, progress)?
                .ok_or_else(|| Cause::Unserved(demand.label.clone()))?;
            efforts.push((demand.label.clone(), self.effort(demand, existing, progress)?, after));
        }
        let mut loads = None;
        if self.snapshot.is_some() {
            let is_indexed =
                |kind: &&Kind| existing.iter().chain(&indexes).any(|it| it.kind == kind.name);
            let entities = self.kinds().filter(is_indexed).map(|kind| kind.stats.entities).sum();
            loads =
                Some((entities, [self.load(existing, progress)?, self.load(&indexes, progress)?]));
        }
        let unqueried = self.kinds().filter_map(|kind| self.unqueried(kind)).collect();
        Ok(Advice {
            goal,
            existing: existing.to_vec(),
            indexes,
            is_minimum,
            loads,
            efforts,
            unqueried,
        })
    }

    fn load(&self, indexes: &[Index], progress: &Progress) -> Result<IndexLoad> {
        let mut total = IndexLoad::default();
        self.explosions(indexes, progress)?.iter().for_each(|explosion| total += explosion.total);
        Ok(total)
    }

    fn unqueried(&self, kind: &Kind) -> Option<Unqueried> {
        let mut idle = Unqueried { kind: kind.name.clone(), properties: Vec::new(), bytes: 0 };
        for (name, stats) in &kind.stats.properties {
            if stats.indexed > 0
                && !stats.derived
                && !self.named.contains(&(kind.name.clone(), name.clone()))
            {
                idle.properties.push(name.clone());
                idle.bytes += stats.load.bytes;
            }
        }
        let is_queried =
            self.demands.iter().any(|demand| demand.query.kind_name() == Some(&kind.name));
        if is_queried && !idle.properties.is_empty() { Some(idle) } else { None }
    }
}
