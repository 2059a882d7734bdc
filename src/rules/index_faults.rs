//! Faults of a set of indexes, and of the file that declares them. The audit finds these.

use super::{INDEX_DOCS, RULE, Rule, Severity};

const INDEX_RULE: Rule = Rule { source: INDEX_DOCS, lesson: "index-yaml", ..RULE };
const INDEX_WARNING: Rule = Rule { severity: Severity::Warning, ..INDEX_RULE };

const INDEX_FILE_DOCS: &str = "https://cloud.google.com/datastore/docs/tools/indexconfig";
const FIRESTORE_INDEX_DOCS: &str = "https://cloud.google.com/firestore/docs/reference/rest/v1/projects.databases.collectionGroups.indexes";

pub(super) static RULES: [&Rule; 13] = [
    &INDEX_SYNTAX,
    &BUILT_IN_INDEX,
    &INDEX_QUOTA,
    &EXPLODING_INDEX,
    &DUPLICATE_INDEX,
    &NATIVE_MODE_INDEX,
    &CONDITIONAL_INDEX,
    &INDEX_NOT_READY,
    &SEVERAL_DATABASES,
    &MERGEABLE_INDEX,
    &UNRESOLVED,
    &UNREAD_LIBRARY,
    &NO_QUERIES,
];

pub static INDEX_SYNTAX: Rule = Rule {
    id: "index-syntax",
    reason: "dslens reads more spellings than the tool that deploys this file does. That tool \
             refuses the whole file, so none of its new indexes would be built.",
    remedy: "Correct the file at the line given.",
    source: INDEX_FILE_DOCS,
    ..INDEX_RULE
};

pub static BUILT_IN_INDEX: Rule = Rule {
    id: "built-in-index",
    reason: "Every property has a built-in index in each direction, so a declared index on one \
             property has the same rows. Firestore refuses the whole deploy for it. In the older \
             eras it is only a warning.",
    remedy: "Remove the index from the file.",
    source: "https://github.com/googleapis/google-cloud-go/issues/1979",
    ..INDEX_RULE
};

pub static INDEX_QUOTA: Rule = Rule {
    id: "index-quota",
    reason: "A database has a quota of composite indexes, and an index may have 100 properties. \
             Passing 200 indexes is only a warning where a project with billing may have more.",
    remedy: "Remove the unused indexes, and let merges take the place of others.",
    source: "https://cloud.google.com/datastore/docs/concepts/limits",
    ..INDEX_RULE
};

pub static EXPLODING_INDEX: Rule = Rule {
    id: "exploding-index",
    reason: "An index on several lists has a row for each combination of their values. It is an \
             error if an entity in the data could not be saved with it, and else a warning.",
    remedy: "Give each list an index of its own, and let a merge join combine them.",
    lesson: "lists",
    ..INDEX_RULE
};

pub static DUPLICATE_INDEX: Rule = Rule {
    id: "duplicate-index",
    reason: "A deploy folds the two declarations into one index. Whoever later removes one of \
             them will think that the index is gone.",
    remedy: "Remove the second declaration.",
    ..INDEX_WARNING
};

pub static NATIVE_MODE_INDEX: Rule = Rule {
    id: "native-mode-index",
    reason: "A Firestore index serves the Datastore API only if its API scope says so. This one is \
             kept in the file, but it serves no query.",
    remedy: "Set its API scope to DATASTORE_MODE_API.",
    source: FIRESTORE_INDEX_DOCS,
    ..INDEX_WARNING
};

pub static CONDITIONAL_INDEX: Rule = Rule {
    id: "conditional-index",
    reason: "A Terraform resource with count or for_each may make no index. dslens does not \
             evaluate Terraform, so it takes the index not to exist.",
    remedy: "Check against a listing of the deployed indexes, or write the resource out.",
    source: "dslens",
    ..INDEX_WARNING
};

pub static INDEX_NOT_READY: Rule = Rule {
    id: "index-not-ready",
    reason: "An index serves no query while it is being built or deleted, or after it has failed.",
    remedy: "Wait for the index, or deploy it again.",
    source: FIRESTORE_INDEX_DOCS,
    ..INDEX_WARNING
};

pub static SEVERAL_DATABASES: Rule = Rule {
    id: "several-databases",
    severity: Severity::Note,
    reason: "An index serves only its own database, so those of the others are left out.",
    remedy: "Choose the database with --database.",
    source: FIRESTORE_INDEX_DOCS,
    ..INDEX_RULE
};

pub static MERGEABLE_INDEX: Rule = Rule {
    id: "mergeable-index",
    severity: Severity::Note,
    holds_in: |profile| profile.merges_composites,
    reason: "Indexes that end in the same columns can be merged, so others also serve the queries \
             that the message describes. That holds even if every such note is followed. A merge \
             can be slower, and the index may serve other queries too.",
    remedy: "Give lint the application's queries, to see whether any would break without it.",
    source: "https://cloud.google.com/datastore/docs/concepts/optimize-indexes",
    lesson: "zig-zag",
    ..INDEX_RULE
};

pub static UNRESOLVED: Rule = Rule {
    id: "unresolved",
    severity: Severity::Note,
    reason: "This place may send queries that could not be read from the source. They were not \
             checked, and they could be using an index that no other query does.",
    remedy: "Give its GQL in a comment that starts with `dslens:`, or record it with `serve --record`.",
    source: "dslens",
    ..INDEX_RULE
};

const RECORD_THE_QUERIES: &str = "Run your tests under `dslens serve --record queries.gql -- COMMAND`, and commit that file \
     with the source. Or let it pass unchecked, with `dslens check --accept`.";

pub static UNREAD_LIBRARY: Rule = Rule {
    id: "unread-library",
    reason: "dslens cannot read the queries of this library or language, so a pass would say nothing \
             of them. It is only a note once a file of queries supplies them.",
    remedy: RECORD_THE_QUERIES,
    source: "dslens",
    ..INDEX_RULE
};

pub static NO_QUERIES: Rule = Rule {
    id: "no-queries",
    reason: "Indexes are declared for queries, so the application makes its queries somewhere else, \
             or in a way that dslens does not recognise. A pass would say nothing of them.",
    remedy: RECORD_THE_QUERIES,
    source: "dslens",
    ..INDEX_RULE
};
