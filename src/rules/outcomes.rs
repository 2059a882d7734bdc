//! Rules that only a later stage can find broken: the parser, the planner or the executor.

use super::{GQL_REFERENCE, INDEX_DOCS, RULE, Rule, SDK_NOTES, Severity};

pub(super) static RULES: [&Rule; 8] = [
    &SYNTAX,
    &UNBOUND,
    &MISSING_INDEX,
    &NO_REWRITE,
    &INDEX_LIMIT,
    &ROW_CAP,
    &SEQUENCE_UNUSABLE,
    &STALE_RECIPE,
];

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

pub static NO_REWRITE: Rule = Rule {
    id: "cursor-lost",
    reason: "A cursor is a position in one index scan. Rows that the client merges or sorts have \
             no such position.",
    remedy: "Page by the last row's sort value and key, or make the rewrite a single query.",
    lesson: "counting-and-paging",
    ..RULE
};

pub static INDEX_LIMIT: Rule = Rule {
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

pub static ROW_CAP: Rule = Rule {
    id: "row-cap",
    severity: Severity::Warning,
    holds_in: |profile| profile.row_cap.is_some(),
    reason: "Until 2010 a query returned or counted at most 1,000 rows, and stopped silently.",
    remedy: "Continue from the last key, or count and page by a sequence id.",
    source: SDK_NOTES,
    lesson: "counting-and-paging",
    ..RULE
};

pub static SEQUENCE_UNUSABLE: Rule = Rule {
    id: "sequence-unusable",
    severity: Severity::Note,
    reason: "A sequence id says how many entities come before one only if it numbers exactly the \
             rows asked for, in their order and without a gap.",
    remedy: "Count keys in the client and page by cursor, or number the entities again.",
    source: "dslens",
    lesson: "counting-and-paging",
    ..RULE
};

pub static STALE_RECIPE: Rule = Rule {
    id: "stale-recipe",
    severity: Severity::Note,
    reason: "A derived value is true of the moment it was saved. A flag that uses the clock goes \
             stale as the clock moves.",
    remedy: "Run `dslens refresh` from cron, or rely on the residual filter.",
    source: "dslens",
    lesson: "buckets",
    ..RULE
};
