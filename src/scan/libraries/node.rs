//! The Cloud client for Node, which serves JavaScript and TypeScript.

use super::{
    ArgumentRole::*, CalledOn, ClauseBuilder, Library, ModelStyle, OperatorSpelling, adds,
    replaces, runs, start,
};
use crate::scan::gstore;
use crate::scan::readers::SourceLanguage;

pub static CLIENT: Library = COMMON;

const COMMON: Library = Library {
    name: "@google-cloud/datastore",
    language: SourceLanguage::JavaScript,
    import_paths: "@google-cloud/datastore",
    telltale_imports: "",
    is_mutable: true,
    splits_or: false,
    indexes_null: false,
    operators: OperatorSpelling::exactly("= != < <= > >= IN NOT_IN HAS_ANCESTOR"),
    quirks: &[],
    starts: &[start("createQuery", CalledOn::Client, &[LastKind])],
    methods: &[
        adds("filter", &[Condition]),
        adds("hasAncestor", &[Ancestor]),
        adds("order", &[Sort]),
        replaces("select", &[Projections]),
        replaces("groupBy", &[DistinctOn]),
        adds("limit", &[Limit]),
        adds("count", &[Count]),
        adds("sum", &[Sum]),
        adds("average", &[Average]),
        adds("addAggregation addAggregations", &[Aggregates]),
        adds("start end offset", &[]),
        runs("run runStream", &[]),
    ],
    options: &[],
    builders: &[
        ("and", ClauseBuilder::All),
        ("or", ClauseBuilder::Any),
        ("PropertyFilter", ClauseBuilder::Condition),
        ("count", ClauseBuilder::Count),
        ("sum", ClauseBuilder::Sum),
        ("average", ClauseBuilder::Average),
        ("alias", ClauseBuilder::SameAsReceiver),
    ],
    aggregation_wrappers: "createAggregationQuery",
    model_style: ModelStyle::None,
};

/// A model of gstore-node hands out the client's own query. `gstore` reads its calls as this start.
pub static GSTORE: Library = Library {
    name: gstore::LIBRARY,
    import_paths: gstore::LIBRARY,
    starts: &[start(gstore::START, CalledOn::Package, &[Kind])],
    ..COMMON
};
