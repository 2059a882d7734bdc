//! The declared index that is most like a missing one, and why it will not do.
//!
//! ```text
//! wanted     (team, created desc)
//! declared   (team, created)           created is reversed
//!            (team, rev, created desc) it has the extra column rev
//! ```

use crate::model::{Column, Index};

#[derive(Clone, Debug)]
pub enum Mismatch {
    NeedlessAncestor,
    NoAncestor,
    Extra(Vec<String>),
    Lacks(Vec<String>),
    /// It has this column in the other direction.
    Reversed(String),
    /// It has the right columns in the wrong order.
    MustEndWith(Vec<Column>),
    /// It has a list once, and the query holds that equal to several values.
    TooFewOfAList,
}

/// `suffix` is the columns of `wanted` whose order and direction matter. `None` if no declared
/// composite index shares a column with it.
pub fn nearest_index(
    suffix: &[Column],
    wanted: &Index,
    declared: &[Index],
) -> Option<(Index, Vec<Mismatch>)> {
    let related = declared.iter().filter(|index| {
        let shares_a_column = columns_absent_from(index, wanted).len() < wanted.columns.len();
        index.kind == wanted.kind && !index.is_built_in() && shares_a_column
    });
    // The fewest differing columns win, and the ancestor breaks a tie.
    let nearest = related.min_by_key(|index| {
        let lacking = columns_absent_from(index, wanted).len();
        let extra = columns_absent_from(wanted, index).len();
        (lacking + extra, index.ancestor != wanted.ancestor)
    })?;
    Some((nearest.clone(), mismatches(nearest, wanted, suffix)))
}

/// The names of the columns that `other` has and `index` has not.
fn columns_absent_from(index: &Index, other: &Index) -> Vec<String> {
    let names = other.significant_columns().iter().map(|column| &column.name);
    names.filter(|name| !index.mentions(name)).cloned().collect()
}

/// Each way in which the declared `index` differs from `wanted`. There is always at least one.
fn mismatches(index: &Index, wanted: &Index, suffix: &[Column]) -> Vec<Mismatch> {
    let mut found = Vec::new();
    match (index.ancestor, wanted.ancestor) {
        (true, false) => found.push(Mismatch::NeedlessAncestor),
        (false, true) => found.push(Mismatch::NoAncestor),
        _ => {}
    }

    let extra = columns_absent_from(wanted, index);
    let lacking = columns_absent_from(index, wanted);
    let has_same_columns = extra.is_empty() && lacking.is_empty();
    if !extra.is_empty() {
        found.push(Mismatch::Extra(extra));
    }
    if !lacking.is_empty() {
        found.push(Mismatch::Lacks(lacking));
    }

    for column in suffix {
        if index.mentions(&column.name) && !index.columns.contains(column) {
            found.push(Mismatch::Reversed(column.name.clone()));
        }
    }
    if has_same_columns && !names(index.significant_columns()).ends_with(&names(suffix)) {
        found.push(Mismatch::MustEndWith(suffix.to_vec()));
    }

    // No other difference is left that could keep it from serving.
    if found.is_empty() {
        found.push(Mismatch::TooFewOfAList);
    }
    found
}

fn names(columns: &[Column]) -> Vec<&str> {
    columns.iter().map(|column| column.name.as_str()).collect()
}
