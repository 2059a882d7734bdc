//! What is wrong with a set of indexes, or with the file that declares them.

use similar::{ChangeTag, TextDiff};

use super::{Line, Tone, fix};
use crate::audit::IndexFault;
use crate::formats::index_file::Flaw;
use crate::model::text::{counted, joined, thousands};
use crate::model::{Index, unique};

pub const AFTER_REMOVING: &str = "A deploy of index.yaml deletes no index from production. \
                                  `gcloud datastore indexes cleanup` does that.";

/// The lines that an edit of an index file removes and adds, with a few of those around them.
pub fn diff(old: &str, new: &str) -> Vec<Line> {
    const CONTEXT_LINES: usize = 2;
    let diff = TextDiff::configure().algorithm(similar::Algorithm::Patience).diff_lines(old, new);
    let mut lines = Vec::new();
    for group in diff.grouped_ops(CONTEXT_LINES) {
        let first_line = group.first().map_or(0, |operation| operation.old_range().start) + 1;
        lines.push(Tone::Accent.line(format!("line {first_line}")));
        for change in group.iter().flat_map(|operation| diff.iter_changes(operation)) {
            let (tone, sign) = match change.tag() {
                ChangeTag::Equal => (Tone::Dim, ' '),
                ChangeTag::Delete => (Tone::Bad, '−'),
                ChangeTag::Insert => (Tone::Good, '+'),
            };
            lines.push(tone.line(format!("{sign} {}", change.value().trim_end())));
        }
    }
    lines
}

pub fn fault(fault: &IndexFault) -> String {
    match fault {
        IndexFault::InFile(in_file) => flaw(in_file),
        IndexFault::Duplicate(index) => {
            format!("{index} is declared twice; a deploy folds the two into one")
        }
        IndexFault::BuiltIn { index, stops_deploy: true } => format!(
            "{index} is a built-in index, and production refuses the whole deploy for it (INVALID_ARGUMENT); remove it"
        ),
        IndexFault::BuiltIn { index, stops_deploy: false } => {
            format!("{index} adds nothing: a built-in index has the same rows")
        }
        IndexFault::TooManyColumns { columns, limit } => {
            format!("this index has {columns} properties, over the limit of {limit}")
        }
        IndexFault::OverQuota { indexes, limit } => over_quota(*indexes, *limit),
        IndexFault::OverFreeQuota { indexes, limit } => {
            over_quota(*indexes, *limit) + " for a project without billing"
        }
        IndexFault::Mergeable { index, held, others } => mergeable(index, *held, others),
        IndexFault::Exploding(explosion) => {
            let figures = fix::explosion(explosion).join("; ");
            format!("{} multiplies lists: {figures}", explosion.index)
        }
    }
}

pub fn flaw(flaw: &Flaw) -> String {
    match flaw {
        Flaw::Empty => "Google's tools refuse an empty file; write `indexes:` in it".to_owned(),
        Flaw::NoHeading => {
            "Google's parser refuses a bare list; write `indexes:` above it".to_owned()
        }
        Flaw::Misspelt { found, wanted } => {
            format!("Google's parser refuses {found} here; write {wanted}")
        }
        Flaw::Unquoted(name) => {
            format!("Google's parser does not take {name} for text; put it in quotes")
        }
        Flaw::Refused(reason) => reason.clone(),
        Flaw::NativeMode(index) => format!(
            "{index} serves no Datastore query: its API scope is not DATASTORE_MODE_API, so it is for Firestore's Native mode"
        ),
        Flaw::Conditional(index) => format!(
            "{index} is left out, since its count or for_each may make none, and Terraform is not evaluated"
        ),
        Flaw::AnotherDatabase(name) => {
            format!("the indexes of the database {name} are left out; --database chooses them")
        }
        Flaw::NotReady(index, state) => {
            format!("{index} is {state}, so it serves no query and is left out")
        }
    }
}

fn over_quota(indexes: usize, limit: usize) -> String {
    let indexes = counted(indexes as u64, "composite index");
    format!("{indexes} are over the quota of {}", thousands(limit as u64))
}

/// Says that `others` could replace an index, for queries that hold its first `held` columns equal.
fn mergeable(index: &Index, held: usize, others: &[Index]) -> String {
    let (prefix, suffix) = index.columns.split_at(held);
    let names = joined(prefix.iter().map(|column| &column.name), ", ");
    let suffix = joined(suffix, ", ");
    let replacement = match others {
        [only] => only.to_string(),
        _ => format!("a merge of {}", joined(unique(others), " and ")),
    };
    let mut text = format!(
        "{index}: {replacement} also serves queries that hold {names} equal and sort or range by {suffix}. \
         Any that sort or range by one of {names} may still need this index."
    );
    if others.len() > 1 {
        text += " A merge is slower when each filter matches many entities and few match all.";
    }
    text
}
