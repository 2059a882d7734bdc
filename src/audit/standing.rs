//! What each declared index does for an application.

use serde::Serialize;

use super::{Audit, Demand, Demands};
use crate::error::Result;
use crate::model::{Index, IndexStats, unique};
use crate::plan::Planner;
use crate::query::BlindSpot;
use crate::workspace::index_stats;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Standing {
    /// Some query would fail without it.
    Used,
    /// Queries scan it, but other declared indexes would serve them all.
    Replaceable,
    /// No query scans it.
    Unused,
    /// No query that was read needs it, but a blind spot could.
    Unknown,
}

#[derive(Clone, Debug, Serialize)]
pub struct IndexUse {
    pub index: Index,
    pub standing: Standing,
    /// The labels of the queries whose plans scan it.
    pub used_by: Vec<String>,
    /// Those of them that no other declared index would serve.
    pub would_break: Vec<String>,
    /// What a pull learnt of its size and its last use.
    pub production: Option<IndexStats>,
    /// The names of the blind spots that could be using it.
    #[serde(rename = "unresolved")]
    pub blind_spots: Vec<String>,
}

/// A demand that the declared indexes serve, with those that its plan scans.
struct ServedDemand<'a> {
    demand: &'a Demand,
    scanned: Vec<Index>,
}

impl Audit {
    /// The use of each declared index. With no query to judge by, no index has a standing.
    pub(super) fn index_uses(&self, demands: &Demands, production: &[IndexStats]) -> Vec<IndexUse> {
        if self.application.has_no_queries() {
            return Vec::new();
        }
        let planner = Planner::new(self.settings.profile, self.indexes());
        let mut served = Vec::new();
        for demand in &demands.today {
            let plan = planner.plan(&demand.query);
            if plan.is_served() {
                served.push(ServedDemand { demand, scanned: plan.indexes() });
            }
        }

        let config = &self.application.setup.config;
        let audited = self.indexes().iter().filter(|index| !config.ignores(&index.kind));
        audited.map(|index| self.use_of(index, &served, production)).collect()
    }

    /// What a pull brought with the indexes, if the data came from one.
    pub(super) fn production_stats(&self) -> Result<Vec<IndexStats>> {
        match &self.application.data {
            Some(data) => index_stats(data),
            None => Ok(Vec::new()),
        }
    }

    /// The names of the blind spots that could be sending a query which this index serves.
    pub fn blind_spots_of(&self, index: &Index) -> Vec<String> {
        let blind_spots = &self.application.workload().unresolved;
        blind_spots.iter().filter(|spot| spot.could_use(index)).map(BlindSpot::name).collect()
    }

    fn use_of(
        &self,
        index: &Index,
        served: &[ServedDemand<'_>],
        production: &[IndexStats],
    ) -> IndexUse {
        let normal = index.normalized();
        let is_another = |other: &&Index| other.kind == index.kind && other.normalized() != normal;
        let others: Vec<_> = self.indexes().iter().filter(is_another).cloned().collect();
        let planner_without_it = Planner::new(self.settings.profile, &others);

        let mut used_by = Vec::new();
        let mut would_break = Vec::new();
        for ServedDemand { demand, scanned } in served {
            if !scanned.contains(&normal) {
                continue;
            }
            used_by.push(demand.label.clone());
            if !planner_without_it.plan(&demand.query).is_served() {
                would_break.push(demand.label.clone());
            }
        }

        let blind_spots = self.blind_spots_of(index);
        let standing = if !would_break.is_empty() {
            Standing::Used
        } else if !blind_spots.is_empty() {
            Standing::Unknown
        } else if !used_by.is_empty() {
            Standing::Replaceable
        } else {
            Standing::Unused
        };
        IndexUse {
            index: index.clone(),
            standing,
            used_by: unique(used_by),
            would_break: unique(would_break),
            production: production.iter().find(|stats| stats.index == normal).cloned(),
            blind_spots,
        }
    }
}
