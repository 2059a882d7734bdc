//! A missing index, explained: the clause behind each column, and why the nearest one will not do.

use crate::model::text::nearest;
use crate::model::{Column, Index, KEY};
use crate::plan::{Need, Plan};
use crate::query::{Op, Query, Sort, Test};

#[derive(Clone, Debug)]
pub struct Missing {
    pub index: Index,
    pub columns: Vec<Origin>,
    /// The declared index most like it, and why it fails.
    pub nearest: Option<(Index, Vec<Mismatch>)>,
    /// A smaller index that would do, in a merge with those declared.
    pub completion: Option<Index>,
    /// Declared indexes that have its columns between them, and the ending that a merge would need.
    pub unmerged: Option<(Vec<Index>, Vec<Column>)>,
    /// The same columns, declared for a kind whose name is much like this one's.
    pub under_other_kind: Option<Index>,
}

/// The clauses that put a column in an index. With none, the query selects it.
#[derive(Clone, Debug)]
pub struct Origin {
    /// `None` for the ancestor.
    pub column: Option<Column>,
    pub tests: Vec<Test>,
    pub sort: Option<Sort>,
}

#[derive(Clone, Debug)]
pub enum Mismatch {
    NeedlessAncestor,
    NoAncestor,
    Extra(Vec<String>),
    Lacks(Vec<String>),
    Reversed(String),
    MustEndWith(Vec<Column>),
    /// It has a list once, and the query holds that equal to several values.
    TooFewOfAList,
}

impl Missing {
    /// `declared` are those of the query's kind, and `all_kinds` every kind's.
    pub fn of(query: &Query, plan: &Plan, declared: &[Index], all_kinds: &[Index]) -> Vec<Self> {
        let mut all: Vec<Self> = Vec::new();
        for branch in &plan.branches {
            let (Some(completion), Some(scan)) = (&branch.completion, branch.scans.first()) else {
                continue;
            };
            if all.iter().all(|missing| missing.index != scan.index) {
                all.push(Self {
                    columns: origins(query, &branch.need, &scan.index),
                    nearest: nearest_index(&branch.need.suffix, &scan.index, declared),
                    completion: Some(completion.clone()).filter(|smaller| *smaller != scan.index),
                    unmerged: unmerged(&branch.need, &scan.index, declared)
                        .map(|it| (it, branch.need.suffix.clone())),
                    under_other_kind: under_other_kind(&scan.index, all_kinds),
                    index: scan.index.clone(),
                });
            }
        }
        all
    }
}

/// Two or more that look as if a merge could join them: none has a column too many, and together they lack none.
fn unmerged(need: &Need, wanted: &Index, declared: &[Index]) -> Option<Vec<Index>> {
    let is_part = |index: &&Index| {
        let columns = index.significant_columns();
        !index.is_built_in()
            && columns.len() < wanted.columns.len()
            && columns.iter().all(|it| wanted.mentions(&it.name))
    };
    let parts: Vec<_> = declared.iter().filter(is_part).cloned().collect();
    let is_whole =
        wanted.columns.iter().all(|column| parts.iter().any(|it| it.mentions(&column.name)));
    (parts.len() > 1 && is_whole && !need.suffix.is_empty()).then_some(parts)
}

fn under_other_kind(wanted: &Index, all_kinds: &[Index]) -> Option<Index> {
    let last_word =
        |kind: &str| kind.rsplit(['.', '$', ':', '/']).next().unwrap_or_default().to_lowercase();
    let is_namesake = |kind: &str| {
        let [own, other] = [&*wanted.kind, kind].map(last_word);
        nearest(&own, [&*other]).is_some() || own == other
    };
    let is_twin = |it: &&Index| {
        it.ancestor == wanted.ancestor && it.significant_columns() == wanted.significant_columns()
    };
    all_kinds
        .iter()
        .filter(is_twin)
        .find(|it| it.kind != wanted.kind && is_namesake(&it.kind))
        .cloned()
}

fn origins(query: &Query, need: &Need, index: &Index) -> Vec<Origin> {
    let tests = |name: &str, wanted: fn(&Op) -> bool| {
        query
            .filter
            .tests()
            .filter(|test| test.property == name && wanted(&test.op))
            .cloned()
            .collect()
    };
    let mut origins = Vec::new();
    if index.ancestor {
        origins.push(Origin {
            column: None,
            tests: tests(KEY, |op| matches!(op, Op::HasAncestor(_))),
            sort: None,
        });
    }
    let (held, suffix) = index.columns.split_at(index.columns.len() - need.suffix.len());
    for column in held {
        origins.push(Origin {
            column: Some(column.clone()),
            tests: tests(&column.name, Op::is_equality),
            sort: None,
        });
    }
    for column in suffix {
        let sort = query.order.iter().find(|sort| sort.property == column.name).cloned();
        origins.push(Origin {
            column: Some(column.clone()),
            tests: tests(&column.name, Op::is_inequality),
            sort,
        });
    }
    origins
}

/// `suffix` is the columns of `wanted` whose order and direction matter.
pub fn nearest_index(
    suffix: &[Column],
    wanted: &Index,
    declared: &[Index],
) -> Option<(Index, Vec<Mismatch>)> {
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
    if index.ancestor != wanted.ancestor {
        faults.push(if index.ancestor { Mismatch::NeedlessAncestor } else { Mismatch::NoAncestor });
    }
    let (extra, lacking) = (absent(wanted, index), absent(index, wanted));
    let has_same_columns = extra.is_empty() && lacking.is_empty();
    if !extra.is_empty() {
        faults.push(Mismatch::Extra(extra));
    }
    if !lacking.is_empty() {
        faults.push(Mismatch::Lacks(lacking));
    }
    for column in suffix {
        if index.mentions(&column.name) && !index.columns.contains(column) {
            faults.push(Mismatch::Reversed(column.name.clone()));
        }
    }
    let ending = index.significant_columns().iter().rev().take(suffix.len());
    if has_same_columns && !ending.map(|it| &it.name).eq(suffix.iter().rev().map(|it| &it.name)) {
        faults.push(Mismatch::MustEndWith(suffix.to_vec()));
    }
    if faults.is_empty() {
        faults.push(Mismatch::TooFewOfAList);
    }
    Some((index.clone(), faults))
}
