//! Ways of using Datastore that pass every test and hurt at scale. Only traffic shows them.

use super::{RULE, Rule, Severity};

const HABIT: Rule = Rule {
    severity: Severity::Warning,
    source: "https://cloud.google.com/datastore/docs/best-practices",
    ..RULE
};

/// Whether a merge scans many entries for each row that it finds, and not just a few in all.
/// `weighted_entries` is the entries of one run, times how much that run matters.
pub fn is_wasteful_merge(entries: f64, rows: f64, weighted_entries: f64) -> bool {
    const ENTRIES_FOR_EACH_ROW: f64 = 10.0;
    const ENTRIES_WORTH_SAVING: f64 = 200.0;
    entries > ENTRIES_FOR_EACH_ROW * rows && weighted_entries > ENTRIES_WORTH_SAVING
}

pub(super) static RULES: [&Rule; 5] =
    [&CALL_PER_ROW, &OFFSET_PAGING, &FETCH_TO_COUNT, &NO_LIMIT, &WASTEFUL_MERGE];

pub static CALL_PER_ROW: Rule = Rule {
    id: "call-per-row",
    reason: "Each call is a round trip, so a page takes longer with every row that it shows.",
    remedy: "Look the keys up in one call, use IN, or save what the page shows on the row itself.",
    ..HABIT
};

pub static OFFSET_PAGING: Rule = Rule {
    id: "offset-paging",
    reason: "The rows that an offset skips are read and billed, so each page costs more than the last.",
    remedy: "Page with the end cursor.",
    ..HABIT
};

pub static FETCH_TO_COUNT: Rule = Rule {
    id: "fetch-to-count",
    reason: "Reading rows only to count them takes a call for each batch, and time for each row.",
    remedy: "Use COUNT(*) where the era has it, or keep a counter.",
    ..HABIT
};

pub static NO_LIMIT: Rule = Rule {
    id: "no-limit",
    reason: "A query without a limit reads every match, and there will be more than in a test.",
    remedy: "Give it a limit, and go on from the end cursor.",
    ..HABIT
};

pub static WASTEFUL_MERGE: Rule = Rule {
    id: "wasteful-merge",
    reason: "A merge walks through its scans until they agree. Where each value is common and the \
             combination rare, that is a long walk.",
    remedy: "Declare the composite index that has all of its equalities.",
    source: "https://cloud.google.com/datastore/docs/concepts/optimize-indexes",
    lesson: "zig-zag",
    ..HABIT
};
