//! Lint findings, and advice on a workload's indexes.

use super::{Line, Tone, fix, source, table};
use crate::advise::{Advice, Effort, Fault, Goal, IndexUse, Review};
use crate::formats::index_file::Flaw;
use crate::model::text::{bytes, counted, joined, thousands};
use crate::model::{Index, IndexStats, time, unique};
use crate::query::BlindSpot;

const SHOWN_LABELS: usize = 6;

pub fn fault(fault: &Fault) -> String {
    let over = |indexes: &usize, limit: &usize| {
        format!(
            "{} are over the quota of {}",
            counted(*indexes as u64, "composite index"),
            thousands(*limit as u64)
        )
    };
    match fault {
        Fault::Duplicate(index) => {
            format!("{index} is declared twice; a deploy folds the two into one")
        }
        Fault::InFile(it) => flaw(it),
        Fault::BuiltIn(index, true) => format!(
            "{index} is a built-in index, and production refuses the whole deploy for it (INVALID_ARGUMENT); remove it"
        ),
        Fault::BuiltIn(index, false) => {
            format!("{index} adds nothing: a built-in index has the same rows")
        }
        Fault::TooManyColumns { columns, limit } => {
            format!("this index has {columns} properties, over the limit of {limit}")
        }
        Fault::Mergeable { index, held, others } => mergeable(index, *held, others),
        Fault::Exploding(it) => {
            format!("{} multiplies lists: {}", it.index, fix::explosion(it).join("; "))
        }
        Fault::OverQuota { indexes, limit } => over(indexes, limit),
        Fault::OverFreeQuota { indexes, limit } => {
            over(indexes, limit) + " for a project without billing"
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
        Flaw::NativeMode(index) => {
            format!(
                "{index} serves no Datastore query: its API scope is not DATASTORE_MODE_API, so it is for Firestore's Native mode"
            )
        }
        Flaw::Conditional(index) => {
            format!(
                "{index} is left out, since its count or for_each may make none, and Terraform is not evaluated"
            )
        }
        Flaw::AnotherDatabase(name) => {
            format!("the indexes of the database {name} are left out; --database chooses them")
        }
        Flaw::NotReady(index, state) => {
            format!("{index} is {state}, so it serves no query and is left out")
        }
    }
}

/// What Datastore's own statistics say of an index.
pub fn in_production(stats: &IndexStats) -> String {
    let day = |micros: i64| time::format(micros).chars().take(10).collect::<String>();
    let last_use = match (stats.last_used, stats.tracked_since) {
        (Some(last), _) => format!("was last used on {}", day(last)),
        (None, Some(since)) => format!("has not been used since tracking began on {}", day(since)),
        (None, None) => "has no record of its use".to_owned(),
    };
    format!(
        "in production on {} it held {} and {last_use}",
        day(stats.measured),
        bytes(stats.bytes)
    )
}

fn mergeable(index: &Index, held: usize, others: &[Index]) -> String {
    let (prefix, suffix) = index.columns.split_at(held);
    let (names, suffix) =
        (joined(prefix.iter().map(|column| &column.name), ", "), joined(suffix, ", "));
    let (how, caveat) = match others {
        [only] => (only.to_string(), ""),
        _ => (
            format!("a merge of {}", joined(unique(others), " and ")),
            " A merge is slower when each filter matches many entities and few match all.",
        ),
    };
    format!(
        "{index}: {how} also serves queries that hold {names} equal and sort or range by {suffix}. \
         Any that sort or range by one of {names} may still need this index.{caveat}"
    )
}

/// `unresolved` is `None` unless the workload was read from source.
pub fn index_use(
    IndexUse { index, used_by, would_break, production }: &IndexUse,
    unresolved: Option<&[BlindSpot]>,
) -> Line {
    let (users, broken) = (labels(used_by), labels(would_break));
    let mut parts = Vec::new();
    if used_by.is_empty() {
        parts.push("unused by these queries".to_owned());
        parts.extend(unresolved.map(|it| source::could_use(index, it)));
    } else if would_break.is_empty() {
        parts.push(format!("used by {users}; other indexes would serve without it"));
    } else if used_by == would_break {
        parts.push(format!("needed by {users}"));
    } else {
        parts.push(format!("used by {users}; without it {broken} would break"));
    }
    parts.extend(production.as_ref().map(in_production));
    let tone = if used_by.is_empty() { Tone::Warn } else { Tone::Plain };
    tone.line(format!("{index}: {}", parts.join("; ")))
}

fn effort(effort: Option<Effort>) -> String {
    match effort {
        None => "needs an index".to_owned(),
        Some(Effort { scans, entries: None }) => counted(scans, "scan"),
        Some(Effort { scans, entries: Some(entries) }) => {
            format!("{} in {}", counted(entries, "entry"), counted(scans, "scan"))
        }
    }
}

fn before_and_after(advice: &Advice) -> Vec<Line> {
    let row = |name: &str, [before, after]: [String; 2]| vec![name.to_owned(), before, after];
    let mut rows = vec![
        row("", ["before", "after"].map(str::to_owned)),
        row(
            "composite indexes",
            [&advice.existing, &advice.indexes].map(|it| it.len().to_string()),
        ),
    ];
    if let Some((entities, loads)) = advice.loads {
        let each = loads.map(|load| format!("{:.1}", load.entries as f64 / entities.max(1) as f64));
        rows.push(row("composite entries for each entity", each));
        rows.push(row("composite bytes", loads.map(|load| bytes(load.bytes))));
    }
    for (label, before, after) in &advice.efforts {
        rows.push(row(label, [*before, Some(*after)].map(effort)));
    }
    table(&rows)
}

/// One line for each reason, since a page's shapes tend to share theirs.
pub fn rejections(review: &Review) -> Vec<Line> {
    let mut lines = Vec::new();
    for (why, is_rewritten) in
        unique(review.rejected.iter().map(|it| (&it.why.message, it.is_rewritten)))
    {
        let alike = review
            .rejected
            .iter()
            .filter(|it| (&it.why.message, it.is_rewritten) == (why, is_rewritten));
        let labels = labels(&alike.map(|it| it.label.clone()).collect::<Vec<_>>());
        lines.push(match is_rewritten {
            true => Tone::Warn.line(format!(
                "△ {labels}: {why}, so the queries of its rewrite count in its place"
            )),
            false => Tone::Bad.line(format!("✗ {labels} is left out: {why}")),
        });
    }
    lines
}

pub(super) fn labels(all: &[String]) -> String {
    match all.len().checked_sub(SHOWN_LABELS + 1) {
        Some(more) => format!("{} and {} more", all[..SHOWN_LABELS].join(", "), more + 1),
        None => all.join(", "),
    }
}

pub fn summary(review: &Review, advice: &Advice) -> Vec<Line> {
    let mut lines = before_and_after(advice);
    lines.extend(rejections(review));
    if advice.goal == Goal::Balanced && advice.loads.is_none() {
        lines.push(
            Tone::Dim.line("With no data to measure (--db), balanced is the same as fewest."),
        );
    }
    if !advice.is_minimum {
        lines.push(Tone::Dim.line("No index can be removed from this set, but the search for a smaller set was cut short."));
    }
    let quota = review.settings.profile.composite_indexes;
    if advice.indexes.len() > quota {
        lines.push(Tone::Bad.line(format!(
            "✗ this is over the quota of {} composite indexes",
            thousands(quota as u64)
        )));
    }
    let left_out: Vec<_> =
        advice.existing.iter().filter(|it| !advice.indexes.contains(&it.normalized())).collect();
    if !left_out.is_empty() {
        lines.push(
            Tone::Warn.line(format!(
                "Left out, as not needed by these queries: {}",
                joined(left_out, ", ")
            )),
        );
    }
    for idle in &advice.unqueried {
        let (kind, names, size) = (&idle.kind, idle.properties.join(", "), bytes(idle.bytes));
        lines.push(Tone::Plain.line(format!(
            "These queries need no index on {kind}: {names} ({size} of built-in entries)"
        )));
    }
    lines
}
