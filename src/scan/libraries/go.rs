//! Go's libraries, which all start a query by `NewQuery` and are told apart by their import paths.
//! goon has no table, since it runs the queries of App Engine's package. It only names their kinds.

use super::{
    ArgumentRole::*, CalledOn, ClauseBuilder, FilterOp, Library, ModelStyle, OperatorAfterProperty,
    OperatorSpelling, QueryMethod, Quirk, adds, replaces, runs, start,
};
use crate::query::Cmp;
use crate::scan::readers::SourceLanguage;

const COMMON: Library = Library {
    name: "cloud.google.com/go/datastore",
    language: SourceLanguage::Go,
    import_paths: "datastore",
    telltale_imports: "",
    is_mutable: false,
    splits_or: false,
    indexes_null: false,
    operators: OperatorSpelling {
        symbols: "= != < <= > >= in not-in",
        ignores_case: false,
        after_property: OperatorAfterProperty::Required,
    },
    quirks: &[Quirk::RefusesKeysOnlyProjection],
    starts: &[start("NewQuery", CalledOn::Package, &[Kind])],
    methods: &[
        adds("Filter FilterField FilterEntity", &[Condition]),
        replaces("Ancestor", &[Ancestor]),
        adds("Order", &[Sorts]),
        replaces("Project", &[Projections]),
        replaces("DistinctOn", &[DistinctOn]),
        adds("Distinct", &[Distinct]),
        adds("KeysOnly", &[KeysOnly]),
        adds("Limit", &[Limit]),
        adds("WithCount", &[Count]),
        adds("WithSum", &[Sum]),
        adds("WithAvg", &[Average]),
        adds("Start End Offset BatchSize EventualConsistency Namespace Transaction", &[]),
        adds("NewAggregationQuery", &[]),
        runs("GetAll Run Count", &[]),
    ],
    options: &[],
    builders: &[
        ("AndFilter", ClauseBuilder::All),
        ("OrFilter", ClauseBuilder::Any),
        ("PropertyFilter", ClauseBuilder::Condition),
    ],
    aggregation_wrappers: "",
    model_style: ModelStyle::StructTags,
};

pub static CLOUD: Library = COMMON;

const APP_ENGINE_PATHS: &str = "appengine/datastore appengine/v2/datastore";

pub static APP_ENGINE: Library = Library {
    name: "appengine/datastore",
    import_paths: APP_ENGINE_PATHS,
    telltale_imports: APP_ENGINE_PATHS,
    operators: OperatorSpelling { symbols: "= < <= > >=", ..COMMON.operators },
    ..COMMON
};

const LUCI_PATH: &str = "gae/service/datastore";

const LUCI_METHODS: &[QueryMethod] = &[
    replaces("Kind", &[Kind]),
    replaces("Ancestor", &[Ancestor]),
    adds("Eq", &[PropertyAndValues(FilterOp::Compare(Cmp::Eq))]),
    adds("Lt", &[PropertyAndValues(FilterOp::Compare(Cmp::Lt))]),
    adds("Lte", &[PropertyAndValues(FilterOp::Compare(Cmp::Le))]),
    adds("Gt", &[PropertyAndValues(FilterOp::Compare(Cmp::Gt))]),
    adds("Gte", &[PropertyAndValues(FilterOp::Compare(Cmp::Ge))]),
    adds("In", &[PropertyAndValues(FilterOp::In)]),
    replaces("ClearFilters", &[Filters]),
    adds("Order", &[Sorts]),
    replaces("ClearOrder", &[Sorts]),
    adds("Project", &[Projections]),
    replaces("ClearProject", &[Projections]),
    adds("Distinct", &[Distinct]),
    adds("KeysOnly", &[KeysOnly]),
    adds("Limit", &[Limit]),
    adds("Start End Offset EventualConsistency FirestoreMode", &[]),
    runs("Finalize", &[]),
];

pub static LUCI: Library = Library {
    name: "luci/gae/service/datastore",
    import_paths: LUCI_PATH,
    telltale_imports: LUCI_PATH,
    operators: OperatorSpelling::NONE,
    quirks: &[Quirk::CompletesSorts, Quirk::RefusesSecondRange, Quirk::RefusesKeysOnlyProjection],
    methods: LUCI_METHODS,
    builders: &[],
    ..COMMON
};
