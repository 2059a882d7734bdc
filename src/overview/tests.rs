use std::fmt::Write;

use super::Overview;
use crate::application::{Application, Setup};
use crate::audit::{Audit, Strictness};
use crate::formats::workload;
use crate::model::Index;
use crate::query::Defaults;
use crate::rules::Profile;

fn overview(queries: &str, indexes: &[Index]) -> Overview {
    let mut application = Application::unknown(Setup::under(&Profile::FIRESTORE));
    application.codebase.workload =
        workload::parse("q.gql", queries, &Defaults::default()).unwrap();
    Overview::of(Audit::of(application.with_indexes(indexes), Strictness::Lenient))
}

/// Whether each shape of each query fails.
fn failures(overview: &Overview) -> Vec<bool> {
    let sites = overview.queries.iter().flat_map(|row| &row.site);
    sites.flat_map(|site| site.shapes()).map(|shape| shape.fails()).collect()
}

/// A trial audits only the queries that it can affect, which must come to the same as all of them.
#[test]
fn a_trial_gives_what_a_whole_audit_with_its_indexes_gives() {
    let mut queries = String::new();
    for kind in ["A", "B"] {
        for filter in ["a = 1", "b = 1", "a = 1 AND b = 1", "a = 1 [[AND b = 1]] [[AND c = 1]]"] {
            writeln!(queries, "SELECT * FROM {kind} WHERE {filter} ORDER BY t;").unwrap();
        }
    }
    let mut pool = overview(&queries, &[]).reviewed(&Default::default()).unwrap();
    let pool = pool.standings.take().unwrap().missing.clone();
    assert!(pool.len() >= 6);

    let mut random = fastrand::Rng::with_seed(23);
    let mut some_indexes = || pool.iter().filter(|_| random.bool()).cloned().collect::<Vec<_>>();
    let mut changed_rows = 0;
    for _ in 0..200 {
        let today = overview(&queries, &some_indexes());
        let tried = some_indexes();
        let trial = today.with_indexes(tried.clone());
        let whole = overview(&queries, &tried);

        assert_eq!(failures(&trial), failures(&whole), "{:?} to {tried:?}", today.indexes);
        changed_rows += trial.queries.iter().filter(|row| row.effect().is_some()).count();
    }
    assert!(changed_rows > 200);
}
