//! Java's libraries: Objectify, the Cloud client and App Engine's low-level API.

use super::{
    ArgumentRole::*, CalledOn, ClauseBuilder, FilterOp, Library, ModelStyle, OperatorAfterProperty,
    OperatorSpelling, Quirk, adds, copies, replaces, runs, start,
};
use crate::query::Cmp;
use crate::scan::readers::SourceLanguage;

/// An Objectify query starts on a loader, as in `ofy().load().type(Car.class)`.
const LOADER: CalledOn = CalledOn::ResultOf("load group");

/// The three libraries share one table, since Objectify takes the filters of whichever client it
/// runs on.
const BUILDERS: &[(&str, ClauseBuilder)] = &[
    ("and", ClauseBuilder::All),
    ("or", ClauseBuilder::Any),
    ("CompositeFilter", ClauseBuilder::Combined),
    ("FilterPredicate", ClauseBuilder::Condition),
    ("of", ClauseBuilder::OfReceiver),
    ("eq equalTo", ClauseBuilder::Test(FilterOp::Compare(Cmp::Eq))),
    ("neq notEqualTo", ClauseBuilder::Test(FilterOp::Compare(Cmp::Ne))),
    ("lt lessThan", ClauseBuilder::Test(FilterOp::Compare(Cmp::Lt))),
    ("le lessThanOrEqualTo", ClauseBuilder::Test(FilterOp::Compare(Cmp::Le))),
    ("gt greaterThan", ClauseBuilder::Test(FilterOp::Compare(Cmp::Gt))),
    ("ge greaterThanOrEqualTo", ClauseBuilder::Test(FilterOp::Compare(Cmp::Ge))),
    ("in", ClauseBuilder::Test(FilterOp::In)),
    ("not_in notIn", ClauseBuilder::Test(FilterOp::NotIn)),
    ("isNull", ClauseBuilder::Test(FilterOp::IsNull)),
    ("hasAncestor", ClauseBuilder::Test(FilterOp::HasAncestor)),
    ("PropertyProjection", ClauseBuilder::Property),
    ("asc", ClauseBuilder::Ascending),
    ("desc", ClauseBuilder::Descending),
    ("OrderBy", ClauseBuilder::Sort),
    ("count", ClauseBuilder::Count),
    ("sum", ClauseBuilder::Sum),
    ("avg", ClauseBuilder::Average),
    ("as build", ClauseBuilder::SameAsReceiver),
];

const APP_ENGINE_PATH: &str = "appengine/api/datastore";

/// From version 6, Objectify runs on the Cloud client.
pub static OBJECTIFY: Library = ANY_OBJECTIFY;

/// Up to version 5 it runs on App Engine's API, and sends what that API sends.
pub static OBJECTIFY_5: Library = Library {
    name: "objectify 5",
    telltale_imports: APP_ENGINE_PATH,
    splits_or: true,
    quirks: &[Quirk::SplitsNotEqual],
    ..ANY_OBJECTIFY
};

const ANY_OBJECTIFY: Library = Library {
    name: "objectify",
    language: SourceLanguage::Java,
    import_paths: "googlecode/objectify",
    telltale_imports: "",
    is_mutable: false,
    splits_or: false,
    indexes_null: false,
    operators: OperatorSpelling {
        symbols: "= == != <> < <= > >= in !in",
        ignores_case: true,
        after_property: OperatorAfterProperty::Optional,
    },
    quirks: &[],
    starts: &[
        start("type kind", LOADER, &[Kind]),
        start("ancestor", LOADER, &[Ancestor]),
        start("filterKey", LOADER, &[KeyCondition]),
        start("query", CalledOn::ResultOf("ofy begin"), &[Kind]),
    ],
    methods: &[
        adds("filter", &[Condition]),
        adds("filterKey", &[KeyCondition]),
        replaces("ancestor", &[Ancestor]),
        adds("order", &[Sorts]),
        adds("orderKey", &[KeySort]),
        adds("project", &[Projections]),
        adds("distinct", &[Distinct]),
        adds("limit", &[Limit]),
        adds("offset startAt endAt startCursor endCursor chunk chunkAll chunkSize", &[]),
        adds("hybrid clone", &[]),
        runs("keys listKeys fetchKeys getKey", &[KeysOnly]),
        runs(
            "list first iterable iterator spliterator stream forEach count get fetch explain",
            &[],
        ),
        runs("sum sumLong", &[Sum]),
        runs("avg", &[Average]),
        runs("aggregate", &[Aggregates]),
    ],
    options: &[],
    builders: BUILDERS,
    aggregation_wrappers: "",
    model_style: ModelStyle::Annotations,
};

pub static CLOUD: Library = Library {
    name: "com.google.cloud.datastore",
    language: SourceLanguage::Java,
    import_paths: "google/cloud/datastore",
    telltale_imports: "",
    is_mutable: true,
    splits_or: false,
    indexes_null: false,
    operators: OperatorSpelling::NONE,
    quirks: &[],
    starts: &[
        start("newEntityQueryBuilder newProjectionEntityQueryBuilder", CalledOn::Package, &[]),
        start("newKeyQueryBuilder", CalledOn::Package, &[KeysOnly]),
        start("newGqlQueryBuilder", CalledOn::Package, &[Gql]),
    ],
    methods: &[
        replaces("setKind", &[Kind]),
        replaces("setFilter", &[Filters]),
        replaces("setOrderBy clearOrderBy", &[Sorts]),
        adds("addOrderBy", &[Sorts]),
        replaces("setProjection clearProjection", &[Projections]),
        adds("addProjection", &[Projections]),
        replaces("setDistinctOn clearDistinctOn", &[DistinctOn]),
        adds("addDistinctOn", &[DistinctOn]),
        replaces("setQuery", &[Gql]),
        adds("setLimit", &[Limit]),
        adds("addAggregation addAggregations", &[Aggregates]),
        adds("setNamespace setStartCursor setEndCursor setOffset setAllowLiteral", &[]),
        adds("setBinding addBinding clearBindings setNullBinding", &[]),
        copies("build toBuilder"),
    ],
    options: &[],
    builders: BUILDERS,
    aggregation_wrappers: "over",
    model_style: ModelStyle::None,
};

pub static APP_ENGINE: Library = Library {
    name: "com.google.appengine.api.datastore",
    language: SourceLanguage::Java,
    import_paths: APP_ENGINE_PATH,
    telltale_imports: "",
    is_mutable: true,
    splits_or: true,
    indexes_null: false,
    operators: OperatorSpelling::NONE,
    quirks: &[Quirk::SplitsNotEqual],
    starts: &[start("Query", CalledOn::Package, &[Kind, Ancestor])],
    methods: &[
        replaces("setFilter", &[Filters]),
        adds("addFilter", &[Condition]),
        replaces("setAncestor", &[Ancestor]),
        adds("addSort", &[Sort]),
        adds("addProjection", &[Projections]),
        adds("setDistinct", &[Distinct]),
        adds("setKeysOnly", &[KeysOnly]),
        // Asking for whole entities changes no index.
        adds("clearKeysOnly", &[]),
    ],
    options: &[],
    builders: BUILDERS,
    aggregation_wrappers: "",
    model_style: ModelStyle::None,
};
