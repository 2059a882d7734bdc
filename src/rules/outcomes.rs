//! Rules that only a later stage can find broken: the parser, the planner or the executor.

use super::{Diagnostic, GQL_REFERENCE, INDEX_DOCS, RULE, Rule, SDK_NOTES, Severity};
use crate::model::text::{counted, joined, thousands};
use crate::model::{Index, LimitError};
use crate::query::{Refusal, Span, Unindexed};

pub(super) static RULES: [&Rule; 12] = [
    &SYNTAX,
    &UNBOUND,
    &MISSING_INDEX,
    &UNINDEXED_IN_MODEL,
    &REFUSED_BY_LIBRARY,
    &BAD_CURSOR,
    &CURSOR_LOST,
    &CURSOR_REPEATS,
    &INDEX_LIMIT,
    &ROW_CAP,
    &SEQUENCE_UNUSABLE,
    &STALE_RECIPE,
];

/// What a later stage found.
pub enum LateDiagnostic<'a> {
    Unbound(&'a str),
    MissingIndexes(&'a [Index]),
    Unindexed(&'a Unindexed),
    Refused(&'a Refusal),
    BadCursor,
    CursorLost,
    /// The list that is part of the order.
    CursorRepeats(&'a str),
    IndexLimit(&'a Index, &'a LimitError),
    StoppedAtCap(u64),
    ReadPastCap(u64),
    /// The property that holds the sequence id, and why it cannot serve.
    SequenceUnusable(&'a str, &'a SequenceBar),
    /// The flag, and how many entities it has wrong.
    StaleFlag(&'a str, u64),
}

/// Why a sequence id cannot serve a count or an offset.
#[derive(Clone, Debug, PartialEq)]
pub enum SequenceBar {
    Filtered,
    OtherOrder,
    Broken(String),
}

impl LateDiagnostic<'_> {
    pub fn at(self, span: Span) -> Diagnostic {
        let (rule, message) = match self {
            Self::Unbound(name) => (&UNBOUND, format!("@{name} has no value")),
            Self::MissingIndexes(indexes) => (
                &MISSING_INDEX,
                format!("no index serves this; it needs {}", joined(indexes, " and ")),
            ),
            Self::Unindexed(Unindexed { kind, property, file, line }) => (
                &UNINDEXED_IN_MODEL,
                format!(
                    "this finds nothing: {kind}.{property} is declared unindexed at {file}:{line}"
                ),
            ),
            Self::Refused(refusal) => (&REFUSED_BY_LIBRARY, refusal.to_string()),
            Self::BadCursor => {
                (&BAD_CURSOR, "this cursor comes from another query, or is damaged".into())
            }
            Self::CursorLost => (&CURSOR_LOST, "no rewrite of this query keeps its cursor".into()),
            Self::CursorRepeats(list) => (
                &CURSOR_REPEATS,
                format!("{list} is a list, so an entity from an earlier page may come again"),
            ),
            Self::IndexLimit(index, fault) => {
                (&INDEX_LIMIT, format!("{index} cannot be built: for one entity, {fault}"))
            }
            Self::StoppedAtCap(cap) => (
                &ROW_CAP,
                format!("this stopped at the cap of {}, and there are more", thousands(cap)),
            ),
            Self::ReadPastCap(cap) => {
                let cap = thousands(cap);
                (
                    &ROW_CAP,
                    format!(
                        "the rewrite reads past the cap of {cap}, so a client must page through it by key"
                    ),
                )
            }
            Self::SequenceUnusable(id, bar) => {
                let why = match bar {
                    SequenceBar::Filtered => "it numbers the whole kind, so a filter leaves gaps",
                    SequenceBar::OtherOrder => "the entities were numbered in another order",
                    SequenceBar::Broken(why) => why,
                };
                (&SEQUENCE_UNUSABLE, format!("the sequence in {id} cannot serve this: {why}"))
            }
            Self::StaleFlag(name, count) => {
                (&STALE_RECIPE, format!("the flag {name} is stale in {}", counted(count, "entity")))
            }
        };
        rule.at(span, message)
    }
}

pub static SYNTAX: Rule = Rule {
    id: "syntax",
    reason: "The text is not GQL in either dialect, or is over 1 MiB or 64 levels of nesting.",
    remedy: "Correct the text at the caret.",
    source: GQL_REFERENCE,
    ..RULE
};

pub static UNBOUND: Rule = Rule {
    id: "unbound",
    reason: "A binding's value decides where a scan starts, so the query cannot run without it. \
             Its verdict and its indexes do not depend on the value.",
    remedy: "Give the value with --bind NAME=VALUE, or at the explorer's prompt.",
    source: GQL_REFERENCE,
    ..RULE
};

pub static MISSING_INDEX: Rule = Rule {
    id: "missing-index",
    reason: "The results must lie side by side in an index: equality columns first, then the \
             sorts and ranges in order. Built-in indexes have one column each.",
    remedy: "Add the index to index.yaml and deploy it.",
    datastore_says: Some("no matching index found. recommended index is: …"),
    source: INDEX_DOCS,
    lesson: "index-yaml",
    ..RULE
};

pub static UNINDEXED_IN_MODEL: Rule = Rule {
    id: "unindexed-in-model",
    reason: "The model saves this property with no index row, so a filter, a sort or a projection \
             on it matches no entity. Datastore gives no error, though ndb and db raise one.",
    remedy: "Index the property in the model, and save the entities again.",
    source: INDEX_DOCS,
    lesson: "missing-and-null",
    ..RULE
};

static REFUSED_BY_LIBRARY: Rule = Rule {
    id: "refused-by-library",
    reason: "The client library raises an error in place of sending this query, so no index can \
             help it.",
    remedy: "Write the query in a form that the library takes.",
    source: "https://cloud.google.com/datastore/docs/reference/libraries",
    lesson: "or-and-in",
    ..RULE
};

pub static BAD_CURSOR: Rule = Rule {
    id: "bad-cursor",
    reason: "A cursor is a position in one order of rows, and means nothing in another.",
    remedy: "Pass the end cursor of the same query. Only its limit and offset may change.",
    lesson: "counting-and-paging",
    ..RULE
};

static CURSOR_LOST: Rule = Rule {
    id: "cursor-lost",
    reason: "A cursor is a position among entities. Rows that the client groups for DISTINCT, or \
             makes out of a list's elements, have no such position.",
    remedy: "Declare the index that lets Datastore run the query, or page by OFFSET.",
    lesson: "counting-and-paging",
    ..RULE
};

static CURSOR_REPEATS: Rule = Rule {
    id: "cursor-repeats",
    severity: Severity::Warning,
    holds_in: |profile| profile.cursors,
    reason: "An entity has an index row for each element of a list. A query drops the later rows \
             of an entity that it has returned, but a cursor does not remember which those were.",
    remedy: "Sort by a single value, such as the list's least, or drop repeats in the client.",
    lesson: "lists",
    ..RULE
};

static INDEX_LIMIT: Rule = Rule {
    id: "index-limit",
    severity: Severity::Warning,
    reason: "An index holds a row for each combination of an entity's values, so lists multiply. \
             Past the limit on entries, writes fail and a new index never finishes building.",
    remedy: "Give each list an index of its own, and let a merge join combine them.",
    datastore_says: Some("Too many indexed properties"),
    source: INDEX_DOCS,
    lesson: "lists",
    ..RULE
};

static ROW_CAP: Rule = Rule {
    id: "row-cap",
    severity: Severity::Warning,
    holds_in: |profile| profile.row_cap.is_some(),
    reason: "Until 2010 a query returned or counted at most 1,000 rows, and stopped silently.",
    remedy: "Continue from the last key, or count and page by a sequence id.",
    source: SDK_NOTES,
    lesson: "counting-and-paging",
    ..RULE
};

static SEQUENCE_UNUSABLE: Rule = Rule {
    id: "sequence-unusable",
    severity: Severity::Note,
    reason: "A sequence id says how many entities come before one only if it numbers exactly the \
             rows asked for, in their order and without a gap.",
    remedy: "Count keys in the client and page by cursor, or number the entities again.",
    source: "dslens",
    lesson: "counting-and-paging",
    ..RULE
};

static STALE_RECIPE: Rule = Rule {
    id: "stale-recipe",
    severity: Severity::Note,
    reason: "A derived value is true of the moment it was saved. A flag that uses the clock goes \
             stale as the clock moves.",
    remedy: "Run `dslens refresh` from cron, or rely on the residual filter.",
    source: "dslens",
    lesson: "buckets",
    ..RULE
};
