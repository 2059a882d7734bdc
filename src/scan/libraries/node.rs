use super::{Library, Maker, Models, On, Role::*, adds, replaces, runs, start};
use crate::scan::readers::Language;

pub static CLIENT: Library = Library {
    name: "@google-cloud/datastore",
    language: Language::JavaScript,
    imports: "@google-cloud/datastore",
    is_mutable: true,
    splits_or: false,
    indexes_null: false,
    starts: &[start("createQuery", On::Client, &[LastKind])],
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
    makers: &[
        ("and", Maker::All),
        ("or", Maker::Any),
        ("PropertyFilter", Maker::Condition),
        ("count", Maker::Count),
        ("sum", Maker::Sum),
        ("average", Maker::Average),
        ("alias", Maker::Same),
    ],
    wrappers: "createAggregationQuery",
    models: Models::None,
};
