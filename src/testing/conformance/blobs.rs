//! Blobs among strings. Both emulators keep the two as one class, in the order of their bytes.

use crate::engine::Request;
use crate::plan::Strategy;
use crate::testing::fixture::{Fixture, entity};
use crate::testing::{oracle, world};

/// Each value is that of `a` in one entity. The ids count from 1.
fn holding(values: &[&str]) -> Fixture {
    let mut entities = Vec::new();
    for (id, value) in (1..).zip(values) {
        entities.push(entity(&format!("K, {id}"), &format!("a = {value}")));
    }
    Fixture::new(&entities, Vec::new())
}

/// Checks that every route gives the rows, and that the evaluator does.
fn assert_rows(fixture: &Fixture, gql: &str, rows: &[&str]) {
    for strategy in Strategy::ALL {
        let request = Request::new(gql).with(|settings| settings.strategy = Some(strategy));
        let report = fixture.run(&request);
        assert_eq!(oracle::rows_of(&report), rows, "{strategy:?}: {gql}");
        assert_eq!(oracle::check(&report, &world::visible(fixture)), Ok(()));
    }
}

#[test]
fn blobs_sort_among_strings_and_are_projected_as_text_where_they_can_be() {
    let fixture = holding(&["'c'", "BLOB('_w')", "BLOB('Yg')", "'a'"]);
    let rows = ["KEY(K, 4) 'a'", "KEY(K, 3) 'b'", "KEY(K, 1) 'c'", "KEY(K, 2) BLOB('_w')"];
    assert_rows(&fixture, "SELECT a FROM K ORDER BY a", &rows);
}

#[test]
fn a_filter_or_a_pattern_finds_a_blob_as_it_would_its_text() {
    // The blob has the bytes of "ab".
    let fixture = holding(&["BLOB('YWI')", "'ab'", "'b'"]);
    for filter in ["a = 'ab'", "a = BLOB('YWI')", "a != 'b'", "a LIKE 'a%'", "a LIKE 'ab'"] {
        let gql = format!("SELECT * FROM K WHERE {filter} ORDER BY __key__");
        assert_rows(&fixture, &gql, &["KEY(K, 1)", "KEY(K, 2)"]);
    }
}

#[test]
fn a_prefix_range_leaves_out_the_blobs_in_it_that_are_not_text() {
    // The blob has the bytes of "ab" and then 0xff.
    let fixture = holding(&["BLOB('YWL_')", "'ab'", "'b'"]);
    assert_rows(&fixture, "SELECT * FROM K WHERE a LIKE 'a%'", &["KEY(K, 2)"]);
}

#[test]
fn asking_for_a_blob_by_a_string_is_no_mismatch_of_types() {
    for (values, filter, is_mismatch) in [
        (&["BLOB('YWI')"][..], "a = 'ab'", false),
        (&["'ab'"], "a = BLOB('YWI')", false),
        (&["'ab'", "BLOB('YWI')"], "a > 'a'", false),
        (&["BLOB('YWI')"], "a = 1", true),
        (&["1", "BLOB('YWI')"], "a = 'ab'", true),
    ] {
        let request = Request::new(format!("SELECT * FROM K WHERE {filter}"));
        let diagnostics = holding(values).judge(&request).diagnostics;
        let is_warned = diagnostics.iter().any(|found| found.rule.id == "type-mismatch");
        assert_eq!(is_warned, is_mismatch, "{filter} over {values:?}");
    }
}
