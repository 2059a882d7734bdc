//! Ways of using Datastore that pass every test and hurt at scale. Only traffic shows them.

use super::{RULE, Rule, Severity};

const HABIT: Rule = Rule {
    severity: Severity::Warning,
    source: "https://cloud.google.com/datastore/docs/best-practices",
    ..RULE
};

const WRITE_HABIT: Rule = Rule { lesson: "hot-spots", ..HABIT };

/// Whether a merge scans many entries for each row that it finds, and not just a few in all.
/// `weighted_entries` is the entries of one run, times how much that run matters.
pub fn is_wasteful_merge(entries: f64, rows: f64, weighted_entries: f64) -> bool {
    const ENTRIES_FOR_EACH_ROW: f64 = 10.0;
    const ENTRIES_WORTH_SAVING: f64 = 200.0;
    entries > ENTRIES_FOR_EACH_ROW * rows && weighted_entries > ENTRIES_WORTH_SAVING
}

pub(super) static RULES: [&Rule; 12] = [
    &CALL_PER_ROW,
    &OFFSET_PAGING,
    &FETCH_TO_COUNT,
    &KEYS_WOULD_DO,
    &NO_LIMIT,
    &WASTEFUL_MERGE,
    &CONTENTION,
    &HOT_ENTITY,
    &HOT_ENTITY_GROUP,
    &KEYS_COUNT_UP,
    &RISING_INDEX,
    &UNQUERIED_ENTRIES,
];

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
    lesson: "counting-and-paging",
    ..HABIT
};

pub static FETCH_TO_COUNT: Rule = Rule {
    id: "fetch-to-count",
    reason: "Reading rows only to count them takes a call for each batch, and time for each row.",
    remedy: "Use COUNT(*) where the era has it, or keep a counter.",
    lesson: "counting-and-paging",
    ..HABIT
};

pub static KEYS_WOULD_DO: Rule = Rule {
    id: "keys-would-do",
    reason: "Each whole entity is a billed read, even one that has nothing but its key.",
    remedy: "Ask for keys only, with SELECT __key__, or use COUNT(*) if the number is enough.",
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

pub static CONTENTION: Rule = Rule {
    id: "contention",
    reason: "Transactions that want the same data take turns or are aborted, so more clients only \
             make more retries.",
    remedy: "Keep transactions short, read only what they need, and split what they all write into \
             shards. Retry an aborted one after a pause.",
    source: "https://cloud.google.com/datastore/docs/concepts/transactions",
    ..WRITE_HABIT
};

pub static HOT_ENTITY: Rule = Rule {
    id: "hot-entity",
    reason: "Writes to one entity take turns, so its rate has a limit that more servers do not raise.",
    remedy: "Split it into shards that are added up when read, or gather its changes and save them \
             together.",
    ..WRITE_HABIT
};

pub static HOT_ENTITY_GROUP: Rule = Rule {
    id: "hot-entity-group",
    reason: "Where transactions hold entity groups, a whole group takes about one commit a second.",
    remedy: "Make the children roots that name their parent in a property, or save many in one commit.",
    source: "https://cloud.google.com/datastore/docs/cloud-datastore-best-practices",
    ..WRITE_HABIT
};

pub static KEYS_COUNT_UP: Rule = Rule {
    id: "keys-count-up",
    reason: "Entities are stored in key order, so keys that count up send every new one to the same \
             server.",
    remedy: "Let Datastore allocate the ids, or start each name with something random or a hash.",
    ..WRITE_HABIT
};

pub static RISING_INDEX: Rule = Rule {
    id: "rising-index",
    reason: "A value that only rises or only falls puts each new entry at one end of its index, which \
             limits the kind to about 500 writes a second.",
    remedy: "If it may be written that fast, exclude the property from indexes. To sort by it, index \
             a copy that starts with a shard number, and query every shard.",
    source: "https://firebase.google.com/docs/firestore/solutions/shard-timestamp",
    ..WRITE_HABIT
};

pub static UNQUERIED_ENTRIES: Rule = Rule {
    id: "unqueried-entries",
    reason: "Each indexed value is written and stored with every save, whether or not a query reads it.",
    remedy: "Exclude those properties from indexes.",
    lesson: "price-of-writes",
    ..HABIT
};
