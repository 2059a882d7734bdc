//! A missing index, explained: the clause behind each column, and the declared indexes that look as
//! if they should serve.

use super::{Mismatch, nearest_index};
use crate::model::text::nearest;
use crate::model::{Column, Index, KEY};
use crate::plan::{Need, Plan};
use crate::query::{Op, Query, Sort, Test};

#[derive(Clone, Debug)]
pub struct Missing {
    pub index: Index,
    /// One for the ancestor, if the index has one, and then one for each column.
    pub columns: Vec<ColumnOrigin>,
    /// The declared index most like it, and why that fails.
    pub nearest: Option<(Index, Vec<Mismatch>)>,
    /// A smaller index that would do, in a merge with those declared.
    pub completion: Option<Index>,
    /// Declared indexes that have its columns between them, and the ending that a merge would need.
    pub unmerged: Option<(Vec<Index>, Vec<Column>)>,
    /// The same columns, declared for a kind whose name is much like this one's.
    pub under_other_kind: Option<Index>,
}

/// The clauses that put a column in an index. If there are none, the query selects that property.
#[derive(Clone, Debug)]
pub struct ColumnOrigin {
    /// `None` for the ancestor.
    pub column: Option<Column>,
    pub tests: Vec<Test>,
    pub sort: Option<Sort>,
}

impl Missing {
    /// Explains each index that the plan lacks. `declared` are the indexes of the query's kind, and
    /// `all_kinds` are those of every kind.
    pub fn of(query: &Query, plan: &Plan, declared: &[Index], all_kinds: &[Index]) -> Vec<Self> {
        let mut explained: Vec<Self> = Vec::new();
        for branch in &plan.branches {
            // An unserved branch has a completion, and scans the index that would serve it alone.
            let (Some(completion), Some(scan)) = (&branch.completion, branch.scans.first()) else {
                continue;
            };
            let index = &scan.index;
            if explained.iter().any(|missing| missing.index == *index) {
                continue;
            }
            explained.push(Self {
                index: index.clone(),
                columns: origins(query, &branch.need, index),
                nearest: nearest_index(&branch.need.suffix, index, declared),
                completion: if completion == index { None } else { Some(completion.clone()) },
                unmerged: unmerged(&branch.need, index, declared),
                under_other_kind: under_other_kind(index, all_kinds),
            });
        }
        explained
    }
}

/// The clauses behind the index's ancestor, if it has one, and then behind each of its columns.
fn origins(query: &Query, need: &Need, index: &Index) -> Vec<ColumnOrigin> {
    let mut origins = Vec::new();
    if index.ancestor {
        let tests = tests_on(query, KEY, |op| matches!(op, Op::HasAncestor(_)));
        origins.push(ColumnOrigin { column: None, tests, sort: None });
    }
    let (held_equal, suffix) = index.columns.split_at(index.columns.len() - need.suffix.len());
    for column in held_equal {
        let tests = tests_on(query, &column.name, Op::is_equality);
        origins.push(ColumnOrigin { column: Some(column.clone()), tests, sort: None });
    }
    for column in suffix {
        let tests = tests_on(query, &column.name, Op::is_inequality);
        let sort = query.order.iter().find(|sort| sort.property == column.name).cloned();
        origins.push(ColumnOrigin { column: Some(column.clone()), tests, sort });
    }
    origins
}

fn tests_on(query: &Query, property: &str, is_wanted: fn(&Op) -> bool) -> Vec<Test> {
    let on_property = query.filter.tests().filter(|test| test.property == property);
    on_property.filter(|test| is_wanted(&test.op)).cloned().collect()
}

/// Two or more indexes that look as if a merge could join them, and the suffix that they would have
/// to share. None of them has a column too many, and together they lack none.
fn unmerged(need: &Need, wanted: &Index, declared: &[Index]) -> Option<(Vec<Index>, Vec<Column>)> {
    let mut parts = Vec::new();
    for index in declared {
        let columns = index.significant_columns();
        let is_part = columns.len() < wanted.columns.len()
            && columns.iter().all(|column| wanted.mentions(&column.name));
        if is_part && !index.is_built_in() {
            parts.push(index.clone());
        }
    }
    let have_every_column =
        wanted.columns.iter().all(|column| parts.iter().any(|part| part.mentions(&column.name)));
    // With no suffix the rows come in key order, so there is no shared ending to ask for.
    if parts.len() < 2 || !have_every_column || need.suffix.is_empty() {
        return None;
    }
    Some((parts, need.suffix.clone()))
}

/// The wanted index under a kind that may be this one before it was renamed or moved.
fn under_other_kind(wanted: &Index, all_kinds: &[Index]) -> Option<Index> {
    let twin = all_kinds.iter().find(|index| {
        index.ancestor == wanted.ancestor
            && index.significant_columns() == wanted.significant_columns()
            && index.kind != wanted.kind
            && are_alike(&wanted.kind, &index.kind)
    });
    twin.cloned()
}

/// Compares kinds without their packages, so that `old.Run` is like `new.Run`.
fn are_alike(kind: &str, other_kind: &str) -> bool {
    let own = unqualified(kind);
    let other = unqualified(other_kind);
    own == other || nearest(&own, [other.as_str()]).is_some()
}

fn unqualified(kind: &str) -> String {
    kind.rsplit(['.', '$', ':', '/']).next().unwrap_or_default().to_lowercase()
}
