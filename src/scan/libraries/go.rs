use super::{Library, Maker, Models, On, Role::*, adds, replaces, runs, start};
use crate::scan::readers::Language;

const BOTH: Library = Library {
    name: "cloud.google.com/go/datastore",
    language: Language::Go,
    imports: "datastore",
    is_mutable: false,
    splits_or: false,
    indexes_null: false,
    starts: &[start("NewQuery", On::Package, &[Kind])],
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
    makers: &[
        ("AndFilter", Maker::All),
        ("OrFilter", Maker::Any),
        ("PropertyFilter", Maker::Condition),
    ],
    wrappers: "",
    models: Models::StructTags,
};

pub static CLOUD: Library = BOTH;

pub static APP_ENGINE: Library = Library {
    name: "appengine/datastore",
    imports: "appengine/datastore appengine/v2/datastore",
    ..BOTH
};
