//! Lint and index advice for a workload, measured on the data where there is some.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::{BindingSampler, Demand, Finding, Goal, IndexUse, index_set, lint};
use crate::engine::{Judged, Routing, Settings, Verdict};
use crate::error::{Cause, Result};
use crate::exec::Window;
use crate::model::{Entity, Index, IndexLoad, IndexStats, KindStats, Progress};
use crate::plan::{Planner, Route};
use crate::query::{Query, Statement};
use crate::rules::Diagnostic;
use crate::store::{Kind, Snapshot};
use crate::workspace::{Explosion, KindView, index_stats};

/// Entities that a binding's example value is drawn from.
const EXAMPLES: u64 = 200;
/// A rewrite is advised other indexes only if they would bring its reads under this share.
const WORTH_A_CHANGE: f64 = 0.9;

/// By kind.
type Examples = BTreeMap<String, Vec<Entity>>;

pub struct Review {
    pub settings: Settings,
    existing: Vec<Index>,
    snapshot: Option<Arc<Snapshot>>,
    /// What Datastore should be asked, and what it is asked with the existing indexes.
    demands: Vec<Demand>,
    today: Vec<Demand>,
    /// By kind and name.
    named: BTreeSet<(String, String)>,
    pub rejected: Vec<Rejection>,
    /// What a pull brought with the indexes.
    pub production: Vec<IndexStats>,
}

/// A shape that no index lets Datastore run as written.
pub struct Rejection {
    pub label: String,
    pub why: Diagnostic,
    /// Then its rewrite's queries stand in for it.
    pub is_rewritten: bool,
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
    /// `existing` are the indexes that the application has now.
    pub fn new(
        statements: &[Statement],
        settings: &Settings,
        existing: &[Index],
        snapshot: Option<Arc<Snapshot>>,
        progress: &Progress,
    ) -> Result<Self> {
        let settings =
            Settings { indexes: Some(existing.into()), strategy: None, ..settings.clone() };
        let (demands, today, rejected) = (Vec::new(), Vec::new(), Vec::new());
        let mut review = Self {
            production: snapshot.as_deref().map_or(Ok(Vec::new()), index_stats)?,
            settings,
            existing: existing.to_vec(),
            snapshot,
            demands,
            today,
            named: BTreeSet::new(),
            rejected,
        };
        let mut examples = BTreeMap::new();
        for statement in statements {
            for (label, shape) in statement.shapes() {
                let weight = statement.traffic() / Statement::USUAL_RUNS_A_DAY * shape.share;
                for written in statement.sent(&shape.written) {
                    let judged = review.settings.request(written).judge(None);
                    let rewrite = review.rewrite_of(&judged, statement, &mut examples, progress)?;
                    review.add(&judged, rewrite, label.clone(), weight);
                }
            }
        }
        Ok(review)
    }

    /// The route that it takes now and the best that it could take, if it is to be rewritten.
    fn rewrite_of(
        &self,
        judged: &Judged,
        statement: &Statement,
        examples: &mut Examples,
        progress: &Progress,
    ) -> Result<Option<[Route; 2]>> {
        let has_recipes = self.snapshot.as_ref().is_some_and(|it| !it.recipes().is_empty());
        let Some(query) =
            judged.query().filter(|_| judged.verdict() == Verdict::Rejected || has_recipes)
        else {
            return Ok(None);
        };
        let mut example = query.clone();
        if let Some(view) = self
            .snapshot
            .as_ref()
            .and_then(|it| KindView::of(it, &query.partition, query.kind_name()?))
            && !query.unbound().is_empty()
        {
            let entities = match examples.entry(view.kind.name.clone()) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(new) => new.insert(view.spread(EXAMPLES, progress)?),
            };
            example.bind(&BindingSampler::new(statement, entities, &view.kind.stats, 0).draw())?;
        }
        example.paging.unbound.clear();
        let routing = self
            .settings
            .request(example.with_placeholders())
            .judge(self.snapshot.clone())
            .route(progress)?;
        let Routing::Routed(routed) = routing else { return Ok(None) };
        let now = routed.route.clone();
        // An accepted query stays as written, unless a rewrite is all that uses some index.
        if judged.verdict() != Verdict::Rejected
            && (now.recipes().is_empty() || now.composites().is_empty())
        {
            return Ok(None);
        }
        let best = routed.ideal_rewrite(progress).filter(|ideal| {
            routed.estimate(ideal).reads < routed.estimate(&now).reads * WORTH_A_CHANGE
        });
        Ok(Some([now.clone(), best.unwrap_or(now)]))
    }

    fn add(&mut self, judged: &Judged, rewrite: Option<[Route; 2]>, label: String, weight: f64) {
        let has_values = judged.query().is_some_and(|query| query.unbound().is_empty());
        let demand = |query: &Query| Demand {
            label: label.clone(),
            query: query.with_placeholders(),
            weight,
            has_values,
        };
        if judged.verdict() == Verdict::Rejected
            && let Some(why) = judged.diagnostics.first()
        {
            self.rejected.push(Rejection {
                label: label.clone(),
                why: why.clone(),
                is_rewritten: rewrite.is_some(),
            });
        }
        let Some(query) = judged.query() else { return };
        let mut queries = vec![query];
        if let Some([now, best]) = &rewrite {
            self.today.extend(now.sent.iter().map(|sent| demand(&sent.query)));
            // Branches that differ only in their values want the same indexes.
            let mut seen = BTreeSet::new();
            let distinct = best.sent.iter().filter(|sent| seen.insert(sent.plan.indexes()));
            self.demands.extend(distinct.map(|sent| demand(&sent.query)));
            queries.extend(best.sent.iter().map(|sent| &sent.query));
        } else if judged.verdict() != Verdict::Rejected {
            self.today.push(demand(query));
            self.demands.push(demand(query));
        }
        let kind = query.kind_name().unwrap_or_default();
        self.named.extend(
            queries
                .iter()
                .flat_map(|it| it.mentions())
                .map(|(name, _)| (kind.to_owned(), name.to_owned())),
        );
    }

    fn kinds(&self) -> impl Iterator<Item = &Kind> {
        self.snapshot.iter().flat_map(|snapshot| snapshot.kinds())
    }

    fn explosions(&self, indexes: &[Index], progress: &Progress) -> Result<Vec<Explosion>> {
        let Some(snapshot) = &self.snapshot else { return Ok(Vec::new()) };
        Explosion::of(indexes, snapshot, &self.settings.profile.write_limits, progress)
    }

    pub fn lint(&self, progress: &Progress) -> Result<Vec<Finding>> {
        let indexes = &self.existing;
        Ok(lint::lint(indexes, self.settings.profile, &self.explosions(indexes, progress)?))
    }

    /// What each index does for the workload, if there is one.
    pub fn usage(&self) -> Vec<IndexUse> {
        if self.today.is_empty() {
            return Vec::new();
        }
        lint::usage(&self.existing, self.settings.profile, &self.today, &self.production)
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

    pub fn advise(&self, goal: Goal, progress: &Progress) -> Result<Advice> {
        let existing = &self.existing[..];
        let measure = |query: &Query, indexes: &[Index]| self.measure(query, indexes, progress);
        let measure = self.snapshot.as_ref().map(|_| &measure as index_set::Measure<'_, _>);
        let index_set::IndexSet { indexes, is_minimum } =
            index_set::choose(&self.demands, self.settings.profile, goal, existing, measure)?;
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
        let idle = Unqueried::among(&kind.name, &kind.stats, |name| {
            self.named.contains(&(kind.name.clone(), name.to_owned()))
        });
        let is_queried = self.demands.iter().any(|it| it.query.kind_name() == Some(&kind.name));
        if is_queried && !idle.properties.is_empty() { Some(idle) } else { None }
    }
}

impl Unqueried {
    pub fn among(kind: &str, stats: &KindStats, is_named: impl Fn(&str) -> bool) -> Self {
        let mut idle = Self { kind: kind.to_owned(), properties: Vec::new(), bytes: 0 };
        for (name, stats) in &stats.properties {
            if stats.indexed > 0 && !stats.derived && !is_named(name) {
                idle.properties.push(name.clone());
                idle.bytes += stats.load.bytes;
            }
        }
        idle
    }
}
