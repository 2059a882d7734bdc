//! A missing index, explained: the clause behind each column, and why the nearest one will not do.

use serde::Serialize;

use crate::model::text::joined;
use crate::model::{Column, Index};
use crate::plan::{Need, Plan};
use crate::query::{Op, Query};

#[derive(Clone, Debug, Serialize)]
pub struct Missing {
    pub index: Index,
    /// Each column, with the clause that puts it there.
    pub columns: Vec<(String, String)>,
    /// The declared index most like it, and why it fails.
    pub nearest: Option<(Index, String)>,
    /// A smaller index that would do, in a merge with those declared.
    pub completion: Option<Index>,
}

impl Missing {
    pub fn of(query: &Query, plan: &Plan, declared: &[Index]) -> Vec<Self> {
        let mut all: Vec<Self> = Vec::new();
        for branch in &plan.branches {
            let (Some(completion), Some(scan)) = (&branch.completion, branch.scans.first()) else {
                continue;
            };
            if all.iter().all(|missing| missing.index != scan.index) {
                all.push(Self {
                    columns: clauses(query, &branch.need, &scan.index),
                    nearest: nearest(&branch.need, &scan.index, declared),
                    completion: Some(completion.clone()).filter(|smaller| *smaller != scan.index),
                    index: scan.index.clone(),
                });
            }
        }
        all
    }
}

fn clauses(query: &Query, need: &Need, index: &Index) -> Vec<(String, String)> {
    let tests = |name: &str, wanted: fn(&Op) -> bool| -> Vec<String> {
        query
            .filter
            .tests()
            .filter(|test| test.property == name && wanted(&test.op))
            .map(ToString::to_string)
            .collect()
    };
    let equalities = index.columns.len() - need.suffix.len();
    let clause = |(at, column): (usize, &Column)| {
        let mut reasons =
            tests(&column.name, if at < equalities { Op::is_equality } else { Op::is_inequality });
        let sort = query.order.iter().find(|sort| at >= equalities && sort.property == column.name);
        reasons.extend(sort.map(|sort| format!("ORDER BY {sort}")));
        (
            column.to_string(),
            if reasons.is_empty() {
                format!("SELECT needs {}", column.name)
            } else {
                reasons.join(", ")
            },
        )
    };
    let ancestor = index.ancestor.then(|| {
        (
            "ancestor".to_owned(),
            tests(crate::model::KEY, |op| matches!(op, Op::HasAncestor(_))).join(", "),
        )
    });
    ancestor.into_iter().chain(index.columns.iter().enumerate().map(clause)).collect()
}

fn nearest(need: &Need, wanted: &Index, declared: &[Index]) -> Option<(Index, String)> {
    let absent = |from: &Index, of: &Index| -> Vec<String> {
        of.significant_columns()
            .iter()
            .filter(|column| !from.mentions(&column.name))
            .map(|column| column.name.clone())
            .collect()
    };
    let related = declared.iter().filter(|index| {
        index.kind == wanted.kind
            && !index.is_built_in()
            && absent(index, wanted).len() < wanted.columns.len()
    });
    let index = related.min_by_key(|index| {
        2 * (absent(index, wanted).len() + absent(wanted, index).len())
            + usize::from(index.ancestor != wanted.ancestor)
    })?;

    let mut faults = Vec::new();
    match (index.ancestor, wanted.ancestor) {
        (true, false) => {
            faults.push("it is an ancestor index, and the query has no ancestor".to_owned())
        }
        (false, true) => faults.push("it is not an ancestor index".to_owned()),
        _ => {}
    }
    let (extra, lacking) = (absent(wanted, index), absent(index, wanted));
    if !extra.is_empty() {
        faults.push(format!(
            "it has an extra column ({}), and an index must match whole",
            extra.join(", ")
        ));
    }
    if !lacking.is_empty() {
        faults.push(format!("it lacks {}", lacking.join(", ")));
    }
    let reversed = need
        .suffix
        .iter()
        .filter(|column| index.mentions(&column.name) && !index.columns.contains(column));
    faults.extend(reversed.map(|column| {
        format!("{} has the other direction, and an index is never read backwards", column.name)
    }));
    let ending =
        index.significant_columns().iter().rev().take(need.suffix.len()).map(|column| &column.name);
    if extra.is_empty()
        && lacking.is_empty()
        && !ending.eq(need.suffix.iter().rev().map(|column| &column.name))
    {
        faults.push(format!(
            "its columns are in another order: it must end with {}",
            joined(&need.suffix, ", ")
        ));
    }
    if faults.is_empty() {
        faults.push("it needs one column for each filter on a list".to_owned());
    }
    Some((index.clone(), faults.join("; ")))
}
