//! A set of indexes for an application, compared with the set that it has.

use super::Unqueried;
use super::index_set::{self, IndexGoal, IndexSet, Measurement};
use crate::audit::{Audit, Demand, Demands};
use crate::engine::Settings;
use crate::error::{Cause, Result};
use crate::exec::Window;
use crate::model::{Index, IndexLoad, Progress, unique};
use crate::plan::Planner;
use crate::query::Query;
use crate::store::Snapshot;
use crate::workspace::{Explosion, Workspace};

pub struct Advice {
    pub goal: IndexGoal,
    pub existing: Vec<Index>,
    pub indexes: Vec<Index>,
    /// Those of `indexes` that are kept whatever the queries need, since a blind spot could be
    /// using them. With no query at all, that is every existing index.
    pub kept_unjudged: Vec<Index>,
    /// False if the search for a smaller set was cut short.
    pub is_minimum: bool,
    /// What the indexes hold, if there is data to measure on.
    pub loads: Option<IndexLoads>,
    pub comparisons: Vec<Comparison>,
    pub unqueried: Vec<Unqueried>,
}

/// What the composite indexes hold, before and after the advice is taken.
#[derive(Clone, Copy)]
pub struct IndexLoads {
    /// How many entities the indexed kinds have.
    pub entities: u64,
    pub before: IndexLoad,
    pub after: IndexLoad,
}

/// One query's effort, before and after the advice is taken.
pub struct Comparison {
    pub label: String,
    /// `None` if the existing indexes do not serve it.
    pub before: Option<QueryEffort>,
    pub after: QueryEffort,
}

#[derive(Clone, Copy)]
pub struct QueryEffort {
    pub scans: u64,
    /// How many entries it scanned, if there are data and values to measure with.
    pub entries: Option<u64>,
}

struct Adviser<'a> {
    audit: &'a Audit,
    demands: &'a Demands,
    /// Where to run queries, if not on the audit's own data.
    workspace: Option<&'a Workspace>,
    progress: &'a Progress,
}

impl Advice {
    pub fn of(
        audit: &Audit,
        demands: &Demands,
        goal: IndexGoal,
        progress: &Progress,
    ) -> Result<Self> {
        Self::by(&Adviser { audit, demands, workspace: None, progress }, goal)
    }

    /// The same, with the queries run in a workspace, which has stand-ins for the data that it lacks.
    pub fn measured_on(
        workspace: &Workspace,
        audit: &Audit,
        demands: &Demands,
        goal: IndexGoal,
        progress: &Progress,
    ) -> Result<Self> {
        Self::by(&Adviser { audit, demands, workspace: Some(workspace), progress }, goal)
    }

    fn by(adviser: &Adviser<'_>, goal: IndexGoal) -> Result<Self> {
        let kept_unjudged = adviser.unjudged_indexes();
        let IndexSet { indexes, is_minimum } = adviser.choose(goal, &kept_unjudged)?;
        Ok(Self {
            goal,
            existing: adviser.audit.indexes().to_vec(),
            is_minimum,
            comparisons: adviser.compare(&indexes)?,
            loads: adviser.loads(&indexes)?,
            unqueried: adviser.unqueried(),
            indexes,
            kept_unjudged,
        })
    }
}

impl Adviser<'_> {
    fn data(&self) -> Option<&Snapshot> {
        self.audit.application.data.as_deref()
    }

    fn unjudged_indexes(&self) -> Vec<Index> {
        let mut indexes = unique(self.audit.indexes().iter().map(Index::normalized));
        indexes.retain(|index| !index.is_built_in());
        if !self.audit.application.has_no_queries() {
            indexes.retain(|index| !self.audit.blind_spots_of(index).is_empty());
        }
        indexes
    }

    /// The demands that still need indexes chosen for them, given that `kept` stay in any case.
    fn open_demands(&self, goal: IndexGoal, kept: &[Index]) -> Vec<Demand> {
        // With no data to measure on, the balanced goal is the same as the fewest.
        let accepts_any_merge =
            goal == IndexGoal::Fewest || (goal == IndexGoal::Balanced && self.data().is_none());
        let planner = Planner::new(self.audit.settings.profile, kept);
        let mut open = Vec::new();
        for demand in &self.demands.ideal {
            let plan = planner.plan(&demand.query);
            let merges = plan.branches.iter().any(|branch| branch.scans.len() > 1);
            if !plan.is_served() || (merges && !accepts_any_merge) {
                open.push(demand.clone());
            }
        }
        open
    }

    fn choose(&self, goal: IndexGoal, kept: &[Index]) -> Result<IndexSet> {
        let measure = |query: &Query, indexes: &[Index]| self.measure(query, indexes);
        let measure: Option<index_set::Measure<'_, _>> = match self.data() {
            Some(_) => Some(&measure),
            None => None,
        };
        let existing = self.audit.indexes();
        let profile = self.audit.settings.profile;
        let open = self.open_demands(goal, kept);
        let mut set = index_set::choose(&open, profile, goal, existing, measure)?;
        set.indexes.extend_from_slice(kept);

        // The queries of an ignored kind were not looked at, so its indexes are left as they are.
        let config = &self.audit.application.setup.config;
        let ignored = existing.iter().filter(|index| config.ignores(&index.kind));
        set.indexes.extend(ignored.map(Index::normalized));
        set.indexes = unique(set.indexes);
        set.indexes.sort();
        Ok(set)
    }

    /// Runs a query as written on the data, with only these indexes. A refused one measures zero.
    fn measure(&self, query: &Query, indexes: &[Index]) -> Result<Measurement> {
        let settings = Settings {
            indexes: Some(indexes.into()),
            rewrite: false,
            ..self.audit.settings.clone()
        };
        let request = settings.request(query.clone());
        let judged = match self.workspace {
            Some(workspace) => workspace.judge(request, self.progress)?,
            None => request.judge(self.audit.application.data.clone()),
        };
        let report = judged.route(self.progress)?.collect(&Window::COUNT_ONLY, self.progress)?;
        Ok(match report.answered() {
            Some(answered) => {
                Measurement { entries: answered.run.tree.entries, rows: answered.run.rows }
            }
            None => Measurement::default(),
        })
    }

    fn compare(&self, advised: &[Index]) -> Result<Vec<Comparison>> {
        let mut comparisons = Vec::new();
        for demand in &self.demands.ideal {
            // The advice is given only if the planner confirms that it serves every query.
            let Some(after) = self.effort(demand, advised)? else {
                return Err(Cause::Unserved(demand.label.clone()).into());
            };
            let before = self.effort(demand, self.audit.indexes())?;
            comparisons.push(Comparison { label: demand.label.clone(), before, after });
        }
        Ok(comparisons)
    }

    /// `None` if the indexes do not serve the query.
    fn effort(&self, demand: &Demand, indexes: &[Index]) -> Result<Option<QueryEffort>> {
        let plan = Planner::new(self.audit.settings.profile, indexes).plan(&demand.query);
        if !plan.is_served() {
            return Ok(None);
        }
        let scans = plan.branches.iter().map(|branch| branch.scans.len() as u64).sum();
        let mut effort = QueryEffort { scans, entries: None };
        if self.data().is_some() && demand.has_values {
            effort.entries = Some(self.measure(&demand.query, indexes)?.entries);
        }
        Ok(Some(effort))
    }

    fn loads(&self, advised: &[Index]) -> Result<Option<IndexLoads>> {
        let Some(data) = self.data() else { return Ok(None) };
        let existing = self.audit.indexes();
        let mut entities = 0;
        for kind in data.kinds() {
            if existing.iter().chain(advised).any(|index| index.kind == kind.name) {
                entities += kind.stats.entities;
            }
        }
        let before = self.load(existing, data)?;
        let after = self.load(advised, data)?;
        Ok(Some(IndexLoads { entities, before, after }))
    }

    fn load(&self, indexes: &[Index], data: &Snapshot) -> Result<IndexLoad> {
        let limits = &self.audit.settings.profile.write_limits;
        let mut total = IndexLoad::default();
        for explosion in Explosion::of(indexes, data, limits, self.progress)? {
            total += explosion.total;
        }
        Ok(total)
    }

    /// Only the kinds that are queried are looked at, since the others may belong to other code.
    fn unqueried(&self) -> Vec<Unqueried> {
        let mut all = Vec::new();
        for kind in self.data().iter().flat_map(|data| data.kinds()) {
            // A blind spot could be naming any property of its kinds.
            if self
                .audit
                .application
                .workload()
                .unresolved
                .iter()
                .any(|it| it.could_query(&kind.name))
            {
                continue;
            }
            let mut demands = self.demands.ideal.iter();
            if !demands.any(|demand| demand.query.kind_name() == Some(&kind.name)) {
                continue;
            }
            let unqueried = Unqueried::among(&kind.name, &kind.stats, |property| {
                self.demands.named.contains(&(kind.name.clone(), property.to_owned()))
            });
            if !unqueried.properties.is_empty() {
                all.push(unqueried);
            }
        }
        all
    }
}
