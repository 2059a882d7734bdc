//! The oracle passes what a query leaves open, and nothing else.

use super::{aggregates, check, meaning, seats};
use crate::engine::Request;
use crate::model::{Entity, Properties, Value};
use crate::plan::Strategy;
use crate::testing::fixture::{Fixture, entity};

fn three_entities() -> [Entity; 3] {
    [
        entity("K, 1", "n = 1; l = [1, 2]"),
        entity("K, 2", "n = 2; l = [10]"),
        entity("K, 3", "n = 2; l = [100, 200]"),
    ]
}

#[test]
fn rows_may_differ_only_in_how_ties_fall() {
    let entities = three_entities();
    let request = Request::new("SELECT * FROM K WHERE NOT n = 0 ORDER BY n LIMIT 2");
    let mut report = Fixture::new(&entities, Vec::new()).run(&request);
    for (rows, is_right) in [
        (&[0, 1][..], true),
        (&[0, 2], true),
        (&[1, 0], false),
        (&[1, 2], false),
        (&[0, 0], false),
        (&[0], false),
        (&[0, 1, 2], false),
    ] {
        report.results = rows.iter().map(|index| entities[*index].clone()).collect();
        assert_eq!(check(&report, &entities).is_ok(), is_right, "{rows:?}");
    }

    report.results = entities[..2].to_vec();
    report.results[0].properties = Properties::default();
    assert!(check(&report, &entities).is_err());
}

#[test]
fn an_aggregate_must_be_exact_over_lists_and_pages() {
    let entities = three_entities();
    let fixture = Fixture::new(&entities, Vec::new());
    // Each case has the rows that its limit leaves, and the values that are right.
    for (gql, page_length, right) in [
        ("SELECT COUNT(*) FROM K WHERE l > 1", 4, &[4][..]),
        ("SELECT COUNT(*) FROM K WHERE l IN ARRAY(1, 2, 10)", 2, &[2]),
        ("SELECT SUM(n) FROM K WHERE l > 1", 4, &[7]),
        ("AGGREGATE SUM(l) OVER (SELECT * FROM K ORDER BY n LIMIT 3)", 3, &[13, 103, 203]),
    ] {
        let request = Request::new(gql).with(|settings| settings.strategy = Some(Strategy::Scan));
        let report = fixture.run(&request);
        assert_eq!(check(&report, &entities), Ok(()));

        let (query, ties) = meaning(&report);
        let seats = seats(&query, ties, &entities.each_ref());
        let passes = |value: &i64| {
            let results = [(String::new(), Value::Int(*value))];
            aggregates::check(&results, &query, &seats, &seats[..page_length]).is_ok()
        };
        assert_eq!((0..400).filter(passes).collect::<Vec<_>>(), right, "{gql}");
    }
}
