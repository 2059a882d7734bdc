//! `--live`, which runs a workspace's plan on the server.

use serde_json::{Value as Json, json};

use crate::BOOKS;
use crate::mock::{Mock, Scripted, batch, batch_of, book, last};

/// Three books, with the figures of Query Explain.
fn explained() -> Scripted {
    let books = [book(7, "apple"), book(8, "pear"), book(9, "happy")];
    let mut reply = batch_of(books, "YQ==", "NO_MORE_RESULTS");
    reply["explainMetrics"] = json!({
        "planSummary": {
            "indexesUsed": [{"query_scope": "Collection group", "properties": "(__name__ ASC)"}],
        },
        "executionStats": {
            "resultsReturned": "3",
            "readOperations": "3",
            "executionDuration": "0.118882s",
            "debugStats": {"index_entries_scanned": "16500", "documents_scanned": "3"},
        },
    });
    Scripted::Json(200, reply)
}

#[test]
fn a_live_query_stops_at_its_limit_and_fails_at_the_cap() {
    let page = || batch(&[1, 2], "YQ==", "MORE_RESULTS_AFTER_LIMIT");
    let mock = Mock::new(vec![last(&[1]), page(), page()]);
    mock.pull(BOOKS).expect(0, "");
    let live = |gql| mock.run(&["query", "--db", "w.db", "--live", "--live-limit", "2", gql], &[]);
    live("SELECT * FROM Book WHERE title LIKE '%t%' LIMIT 2").expect(0, "2 results");
    live("SELECT * FROM Book WHERE title LIKE '%t%' LIMIT 3").expect(1, "may be incomplete");
    assert_eq!(mock.queries().len(), 3);
}

#[test]
fn a_live_query_filters_the_servers_rows_and_reports_its_figures() {
    let mock = Mock::new(vec![last(&[1]), explained(), explained(), last(&[5])]);
    mock.pull(BOOKS).expect(0, "");
    let gql = "SELECT * FROM Book WHERE title LIKE '%app%'";
    let outcome = mock.run(&["query", "--db", "w.db", "--live", "--format", "json", gql], &[]);
    let report: Json = serde_json::from_str(&outcome.expect(0, "").stdout).unwrap();
    assert_eq!(report["results"], json!([book(7, "apple"), book(9, "happy")]));
    assert_eq!(report["stats"]["entities_read"], 1);
    assert_eq!(report["live"]["discarded"], 1);
    let execution = &report["live"]["queries"][0]["explain"]["execution"];
    assert_eq!(
        (&execution["index_entries_scanned"], &execution["elapsed_us"]),
        (&json!(16500), &json!(118_882))
    );
    assert_eq!(mock.queries()[1].body["explainOptions"], json!({"analyze": true}));

    let explain = || mock.run(&["explain", "--db", "w.db", "--live", gql], &[]);
    explain().expect(0, "16,500").expect(0, "(__name__ ASC)");
    explain().expect(0, "no Query Explain figures");
    assert!(
        mock.queries().iter().all(|it| it.head.starts_with("post /v1/projects/shop:runquery "))
    );
}
