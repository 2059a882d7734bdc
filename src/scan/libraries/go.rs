//! Go's two libraries, which are written alike and are told apart by their import paths.

use super::{
    ArgumentRole::*, CalledOn, ClauseBuilder, Library, ModelStyle, adds, replaces, runs, start,
};
use crate::scan::readers::SourceLanguage;

const COMMON: Library = Library {
    name: "cloud.google.com/go/datastore",
    language: SourceLanguage::Go,
    import_paths: "datastore",
    is_mutable: false,
    splits_or: false,
    indexes_null: false,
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

pub static APP_ENGINE: Library = Library {
    name: "appengine/datastore",
    import_paths: "appengine/datastore appengine/v2/datastore",
    ..COMMON
};
