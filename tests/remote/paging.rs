//! How a pull pages through a server's batches.

use serde_json::{Value as Json, json};

use crate::BOOKS;
use crate::mock::{Mock, Scripted, batch, batch_of, book, last};

/// A batch that skips rows and returns none.
fn skipping(count: u32, cursor: &str) -> Scripted {
    let batch =
        json!({"skippedResults": count, "endCursor": cursor, "moreResults": "NOT_FINISHED"});
    Scripted::Json(200, json!({"batch": batch}))
}

#[test]
fn paging_goes_on_through_empty_batches_and_skipped_results() {
    let mock = Mock::new(vec![
        skipping(1000, "YQ=="),
        skipping(200, "Yg=="),
        batch(&[1, 2], "Yw==", "NOT_FINISHED"),
        batch(&[], "ZA==", "NOT_FINISHED"),
        batch(&[3], "ZQ==", "MORE_RESULTS_AFTER_LIMIT"),
    ]);
    mock.pull(&["--query", "SELECT * FROM Book LIMIT 3 OFFSET 1200"]).expect(0, "3 entities");
    assert_eq!(mock.pulled(), [1, 2, 3]);
    assert_eq!(mock.sent("startCursor"), json!([null, "YQ==", "Yg==", "Yw==", "ZA=="]));
    assert_eq!(mock.sent("offset"), json!([1200, 200, null, null, null]));
    assert_eq!(mock.sent("limit"), json!([3, 3, 3, 1, 1]));
}

#[test]
fn a_server_that_never_finishes_is_left_at_its_first_empty_batch() {
    let more = "MORE_RESULTS_AFTER_LIMIT";
    let mock = Mock::new(vec![
        batch(&[1], "YQ==", more),
        batch(&[2], "Yg==", more),
        batch(&[], "Yg==", more),
    ]);
    mock.pull(BOOKS).expect(0, "2 entities");
    assert_eq!(mock.queries().len(), 3);
}

#[test]
fn a_cursor_that_does_not_move_is_an_error() {
    let mock = Mock::new((0..20).map(|_| batch(&[], "YQ==", "NOT_FINISHED")).collect());
    mock.pull(BOOKS).expect(2, "cursor does not move");
}

#[test]
fn the_reads_are_stated_first_and_the_cap_is_reported() {
    let mock = Mock::new(vec![batch(&[1, 2], "YQ==", "MORE_RESULTS_AFTER_LIMIT")]);
    let outcome = mock.pull(&["--kind", "Book", "--limit", "2"]);
    outcome.expect(0, "stopped at the cap of 2");
    let first_line = outcome.stderr.lines().next().unwrap();
    assert!(first_line.contains("at most 2 entities"), "{}", outcome.stderr);
    assert_eq!(mock.sent("limit"), json!([2]));

    let outcome = Mock::new(vec![last(&[1])]).pull(BOOKS);
    assert!(!outcome.expect(0, "at most 10,000 entities").stderr.contains("stopped"));
}

#[test]
fn a_pull_reads_at_the_time_of_its_first_batch() {
    let time = "2026-01-02T03:04:05.678901Z";
    let mut first = batch_of([book(1, "t")], "YQ==", "NOT_FINISHED");
    first["batch"]["readTime"] = time.into();
    let mock = Mock::new(vec![Scripted::Json(200, first), last(&[2]), last(&[])]);
    mock.pull(&["--kind", "Book", "--kind", "Shelf"])
        .expect(0, &format!("a snapshot, as of {time}"));
    let times: Json =
        mock.queries().iter().map(|it| it.body["readOptions"]["readTime"].clone()).collect();
    assert_eq!(times, json!([null, time, time]));
    Mock::new(vec![last(&[1])]).pull(BOOKS).expect(0, "not a snapshot");
}

#[test]
fn a_reply_may_have_fields_that_are_not_known_yet() {
    let mut entity = book(1, "t");
    entity["key"]["path"][0]["shard"] = 3.into();
    entity["properties"]["title"]["language"] = "en".into();
    let mut reply = batch_of([entity], "YQ==", "A_NEW_WAY_TO_END");
    reply["batch"]["entityResults"][0]["score"] = 0.5.into();
    reply["usage"] = json!({"units": 1});

    let mock = Mock::new(vec![Scripted::Json(200, reply), last(&[])]);
    mock.pull(BOOKS).expect(0, "1 entity");
    assert_eq!(mock.pulled(), [1]);
}

#[test]
fn a_reply_is_read_in_any_spelling_of_protobufs_json() {
    let results = json!([{"entity": book(1, "t")}]);
    let not_finished = json!({"entity_results": results, "end_cursor": "-_8", "more_results": 1});
    let mock = Mock::new(vec![Scripted::Json(200, json!({"batch": not_finished})), last(&[2])]);

    mock.pull(BOOKS).expect(0, "2 entities");
    assert_eq!(mock.sent("startCursor"), json!([null, "+/8="]));
}
