//! Faults in a set of indexes, and what each does for a workload.
//!
//! SQL's leftmost-prefix rule does not hold here: `(a, b, c)` cannot stand in for `(a, b)`. Every
//! claim that one index can replace another is made by the planner, for a query that is spelt out.

use serde::Serialize;

use super::{Demand, Explosion};
use crate::model::text::{counted, joined, thousands};
use crate::model::{Id, Index, KEY, Key, Value};
use crate::plan::{Need, Planner};
use crate::rules::{Profile, Severity};

const MAX_COLUMNS: usize = 100;
/// The quota of a project without billing.
const FREE_INDEXES: usize = 200;

#[derive(Clone, Debug, Serialize)]
pub struct Finding {
    pub rule: &'static str,
    pub severity: Severity,
    /// The index's place in the set. `None` for the set as a whole.
    #[serde(skip)]
    pub at: Option<usize>,
    pub message: String,
}

pub fn lint(indexes: &[Index], profile: &Profile, explosions: &[Explosion]) -> Vec<Finding> {
    let mut findings = Vec::new();
    let mut seen = foldhash::HashSet::default();
    let mut pool: Vec<_> = indexes
        .iter()
        .map(Index::normalized)
        .filter(|index| !index.is_built_in() && seen.insert(index.clone()))
        .collect();
    let distinct = pool.len();
    seen.clear();
    for (at, index) in indexes.iter().enumerate() {
        let mut report = |rule, severity, message| {
            findings.push(Finding { rule, severity, at: Some(at), message })
        };
        let normal = index.normalized();
        if !seen.insert(normal.clone()) {
            report("duplicate-index", Severity::Error, format!("{index} is declared twice"));
        } else if index.is_built_in() {
            report(
                "built-in-index",
                Severity::Warning,
                format!("{index} adds nothing: a built-in index has the same rows"),
            );
        } else if index.columns.len() > MAX_COLUMNS {
            report(
                "index-quota",
                Severity::Error,
                format!(
                    "this index has {} properties, over the limit of {MAX_COLUMNS}",
                    index.columns.len()
                ),
            );
        } else if let Some(message) = (distinct <= profile.composite_indexes)
            .then(|| stand_in(&normal, &pool, profile))
            .flatten()
        {
            // So that two indexes are never each said to replace the other.
            pool.retain(|other| *other != normal);
            report("mergeable-index", Severity::Note, message);
        }
        if let Some(explosion) = explosions
            .iter()
            .find(|it| it.index == *index && (it.over_limit.is_some() || it.split().is_some()))
        {
            let severity =
                if explosion.over_limit.is_some() { Severity::Error } else { Severity::Warning };
            report(
                "exploding-index",
                severity,
                format!("{index} multiplies lists: {}", explosion.describe().join("; ")),
            );
        }
    }
    let quota = |severity, limit: usize, whose: &str| {
        let message = format!(
            "{} are over the quota of {}{whose}",
            counted(distinct as u64, "composite index"),
            thousands(limit as u64)
        );
        (distinct > limit).then_some(Finding { rule: "index-quota", severity, at: None, message })
    };
    findings.extend(
        quota(Severity::Error, profile.composite_indexes, "")
            .or_else(|| quota(Severity::Warning, FREE_INDEXES, " for a project without billing")),
    );
    findings
}

/// Which of the queries that `index` serves the others could serve too, in words.
fn stand_in(index: &Index, pool: &[Index], profile: &Profile) -> Option<String> {
    let others: Vec<_> =
        pool.iter().filter(|other| other.kind == index.kind && *other != index).cloned().collect();
    (1..index.columns.len()).find_map(|held| {
        let (prefix, suffix) = index.columns.split_at(held);
        let need = Need {
            kind: index.kind.clone(),
            ancestor: index.ancestor.then(|| Key::root("Parent", Id::Int(1))),
            equalities: prefix.iter().zip(0..).map(|(column, n)| (column.name.clone(), Value::Int(n))).collect(),
            suffix: suffix.to_vec(),
        };
        let scans = need.serve(&others, profile).ok().filter(|_| prefix.iter().all(|column| column.name != KEY))?;
        // The same columns facing another way are there for another sort, not by mistake.
        let names = |index: &Index| index.columns.iter().map(|column| column.name.clone()).collect::<Vec<_>>();
        if scans.iter().any(|scan| names(&scan.index) == names(index)) {
            return None;
        }
        let mut used: Vec<_> = scans.iter().map(|scan| scan.index.to_string()).collect();
        used.dedup();
        let (how, caveat) = match scans.len() {
            1 => (used.join(""), ""),
            _ => (format!("a merge of {}", used.join(" and ")), " A merge is slower when each filter matches many entities and few match all."),
        };
        let names = joined(prefix.iter().map(|column| &column.name), ", ");
        Some(format!(
            "{index}: {how} also serves queries that hold {names} equal and sort or range by {}. Any that sort or range by one of {names} may still need this index.{caveat}",
            joined(suffix, ", ")
        ))
    })
}

#[derive(Clone, Debug, Serialize)]
pub struct IndexUse {
    pub index: Index,
    /// The labels of the queries whose plans scan it.
    pub used_by: Vec<String>,
    /// Those that no other declared index would serve.
    pub would_break: Vec<String>,
}

pub fn usage(indexes: &[Index], profile: &Profile, workload: &[Demand]) -> Vec<IndexUse> {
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
            would_break: broken.map(|demand| demand.label.clone()).collect(),
            used_by: users.iter().map(|demand| demand.label.clone()).collect(),
        }
    };
    indexes.iter().map(use_of).collect()
}
