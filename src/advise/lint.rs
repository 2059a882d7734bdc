//! Faults in a set of indexes, and what each does for a workload.
//!
//! SQL's leftmost-prefix rule does not hold here: `(a, b, c)` cannot stand in for `(a, b)`. Every
//! claim that one index can replace another is made by the planner, for a query that is spelt out.

use serde::Serialize;

use super::Demand;
use crate::formats::index_file::Flaw;
use crate::model::{Column, Id, Index, IndexStats, KEY, Key, Value, unique};
use crate::plan::{Need, Planner};
use crate::rules::{Profile, Severity};
use crate::workspace::Explosion;

const MAX_COLUMNS: usize = 100;
/// The quota of a project without billing.
const FREE_INDEXES: usize = 200;

#[derive(Clone, Debug)]
pub struct Finding {
    /// The index's place in the set. `None` for the set as a whole.
    pub at: Option<usize>,
    pub fault: Fault,
}

#[derive(Clone, Debug)]
pub enum Fault {
    Duplicate(Index),
    /// With whether a deploy is refused for it.
    BuiltIn(Index, bool),
    InFile(Flaw),
    TooManyColumns {
        columns: usize,
        limit: usize,
    },
    /// `others` serve the queries that hold the first columns equal and sort or range by the rest.
    Mergeable {
        index: Index,
        held: usize,
        others: Vec<Index>,
    },
    Exploding(Box<Explosion>),
    OverQuota {
        indexes: usize,
        limit: usize,
    },
    OverFreeQuota {
        indexes: usize,
        limit: usize,
    },
}

impl Fault {
    /// Its stable id, and its severity.
    pub fn rule(&self) -> (&'static str, Severity) {
        match self {
            Self::Duplicate(_) => ("duplicate-index", Severity::Warning),
            Self::BuiltIn(_, true) => ("built-in-index", Severity::Error),
            Self::BuiltIn(..) => ("built-in-index", Severity::Warning),
            Self::InFile(flaw) if flaw.stops_deploy() => ("index-syntax", Severity::Error),
            Self::InFile(Flaw::NativeMode(_)) => ("native-mode-index", Severity::Warning),
            Self::InFile(Flaw::NotReady(..)) => ("index-not-ready", Severity::Warning),
            Self::InFile(Flaw::Conditional(_)) => ("conditional-index", Severity::Warning),
            Self::InFile(_) => ("several-databases", Severity::Note),
            Self::TooManyColumns { .. } | Self::OverQuota { .. } => {
                ("index-quota", Severity::Error)
            }
            Self::OverFreeQuota { .. } => ("index-quota", Severity::Warning),
            Self::Mergeable { .. } => ("mergeable-index", Severity::Note),
            Self::Exploding(it) if it.over_limit.is_some() => ("exploding-index", Severity::Error),
            Self::Exploding(_) => ("exploding-index", Severity::Warning),
        }
    }
}

pub fn lint(indexes: &[Index], profile: &Profile, explosions: &[Explosion]) -> Vec<Finding> {
    findings(indexes, profile, explosions, true)
}

/// What a deploy would be refused for.
pub fn deploy_errors(indexes: &[Index], profile: &Profile) -> Vec<Finding> {
    let mut errors = findings(indexes, profile, &[], false);
    errors.retain(|it| it.fault.rule().1 == Severity::Error);
    errors
}

fn findings(
    indexes: &[Index],
    profile: &Profile,
    explosions: &[Explosion],
    seeks_merges: bool,
) -> Vec<Finding> {
    let mut findings = Vec::new();
    let mut pool = unique(indexes.iter().map(Index::normalized).filter(|it| !it.is_built_in()));
    let distinct = pool.len();
    let mut seen = foldhash::HashSet::default();
    let mut relied_on = foldhash::HashSet::default();
    for (at, index) in indexes.iter().enumerate() {
        let mut report = |fault| findings.push(Finding { at: Some(at), fault });
        let normal = index.normalized();
        if !seen.insert(normal.clone()) {
            report(Fault::Duplicate(index.clone()));
        } else if index.is_built_in() {
            let is_refused = profile.refuses_built_in && !index.ancestor;
            report(Fault::BuiltIn(index.clone(), is_refused));
        } else if index.columns.len() > MAX_COLUMNS {
            report(Fault::TooManyColumns { columns: index.columns.len(), limit: MAX_COLUMNS });
        } else if seeks_merges
            && distinct <= profile.composite_indexes
            && !relied_on.contains(&normal)
            && let Some((held, others)) = stand_in(&normal, &pool, profile)
        {
            // The notes must hold together, so none names an index that another would remove.
            pool.retain(|other| *other != normal);
            relied_on.extend(others.iter().cloned());
            report(Fault::Mergeable { index: normal.clone(), held, others });
        }
        let explodes = |it: &&Explosion| {
            it.index == *index && (it.over_limit.is_some() || it.split().is_some())
        };
        if let Some(explosion) = explosions.iter().find(explodes) {
            report(Fault::Exploding(Box::new(explosion.clone())));
        }
    }
    if distinct > profile.composite_indexes {
        findings.push(Finding {
            at: None,
            fault: Fault::OverQuota { indexes: distinct, limit: profile.composite_indexes },
        });
    } else if distinct > FREE_INDEXES {
        findings.push(Finding {
            at: None,
            fault: Fault::OverFreeQuota { indexes: distinct, limit: FREE_INDEXES },
        });
    }
    findings
}

/// How many of its columns a query must hold equal for others to serve it too, and which others.
fn stand_in(index: &Index, pool: &[Index], profile: &Profile) -> Option<(usize, Vec<Index>)> {
    let pool: Vec<_> =
        pool.iter().filter(|it| it.kind == index.kind && *it != index).cloned().collect();
    let has_same_names = |other: &Index| {
        other.columns.iter().map(|it| &it.name).eq(index.columns.iter().map(|it| &it.name))
    };
    for held in 1..index.columns.len() {
        let (prefix, suffix) = index.columns.split_at(held);
        if prefix.iter().any(|column| column.name == KEY) {
            break;
        }
        let equality = |(column, n): (&Column, i64)| (column.name.clone(), Value::Int(n));
        let need = Need {
            kind: index.kind.clone(),
            ancestor: if index.ancestor { Some(Key::root("Parent", Id::Int(1))) } else { None },
            equalities: prefix.iter().zip(0..).map(equality).collect(),
            suffix: suffix.to_vec(),
        };
        let Ok(scans) = need.serve(&pool, profile) else { continue };
        let others: Vec<_> = scans.into_iter().map(|scan| scan.index).collect();
        // The same columns facing another way are there for another sort, not by mistake.
        if !others.iter().any(has_same_names) {
            return Some((held, others));
        }
    }
    None
}

#[derive(Clone, Debug, Serialize)]
pub struct IndexUse {
    pub index: Index,
    /// The labels of the queries whose plans scan it.
    pub used_by: Vec<String>,
    /// Those that no other declared index would serve.
    pub would_break: Vec<String>,
    pub production: Option<IndexStats>,
}

pub fn usage(
    indexes: &[Index],
    profile: &Profile,
    workload: &[Demand],
    production: &[IndexStats],
) -> Vec<IndexUse> {
    let plans: Vec<_> =
        workload.iter().map(|demand| Planner::new(profile, indexes).plan(&demand.query)).collect();
    let served: Vec<_> = workload
        .iter()
        .zip(&plans)
        .filter(|(_, plan)| plan.is_served())
        .map(|(demand, plan)| (demand, plan.indexes()))
        .collect();
    let use_of = |index: &Index| {
        let normal = index.normalized();
        let users: Vec<_> = served
            .iter()
            .filter(|(_, used)| used.contains(&normal))
            .map(|(demand, _)| *demand)
            .collect();
        let others: Vec<_> = indexes
            .iter()
            .filter(|other| other.kind == index.kind && other.normalized() != normal)
            .cloned()
            .collect();
        let broken = users
            .iter()
            .filter(|demand| !Planner::new(profile, &others).plan(&demand.query).is_served());
        IndexUse {
            index: index.clone(),
            production: production.iter().find(|it| it.index == normal).cloned(),
            would_break: unique(broken.map(|demand| demand.label.clone())),
            used_by: unique(users.iter().map(|demand| demand.label.clone())),
        }
    };
    indexes.iter().map(use_of).collect()
}
