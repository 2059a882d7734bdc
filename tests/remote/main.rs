//! `pull` and `--live` against a scripted server on loopback.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod mock;

use mock::{Mock, Reply, batch, batch_of, book, error, last};
use serde_json::{Value as Json, json};

const BOOKS: &[&str] = &["--kind", "Book"];
const PULL_BOOKS: &[&str] = &["pull", "--db", "w.db", "--kind", "Book"];
const SECRET: &str = "ya29.s3cr3t";

fn sent(mock: &Mock, field: &str) -> Json {
    mock.queries().iter().map(|request| request.body["query"][field].clone()).collect()
}

#[test]
fn paging_goes_on_through_empty_batches_and_skipped_results() {
    let skipping = |count: u32, cursor: &str| {
        let batch =
            json!({"skippedResults": count, "endCursor": cursor, "moreResults": "NOT_FINISHED"});
        Reply::Json(200, json!({"batch": batch}))
    };
    let mock = Mock::new(vec![
        skipping(1000, "YQ=="),
        skipping(200, "Yg=="),
        batch(&[1, 2], "Yw==", "NOT_FINISHED"),
        batch(&[], "ZA==", "NOT_FINISHED"),
        batch(&[3], "ZQ==", "MORE_RESULTS_AFTER_LIMIT"),
    ]);
    mock.pull(&["--query", "SELECT * FROM Book LIMIT 3 OFFSET 1200"]).expect(0, "3 entities");
    assert_eq!(mock.pulled(), [1, 2, 3]);
    assert_eq!(sent(&mock, "startCursor"), json!([null, "YQ==", "Yg==", "Yw==", "ZA=="]));
    assert_eq!(sent(&mock, "offset"), json!([1200, 200, null, null, null]));
    assert_eq!(sent(&mock, "limit"), json!([3, 3, 3, 1, 1]));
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
    assert!(
        outcome.stderr.lines().next().unwrap().contains("at most 2 entities"),
        "{}",
        outcome.stderr
    );
    assert_eq!(sent(&mock, "limit"), json!([2]));

    let outcome = Mock::new(vec![last(&[1])]).pull(BOOKS);
    assert!(!outcome.expect(0, "at most 10,000 entities").stderr.contains("stopped"));
}

#[test]
fn passing_faults_are_retried() {
    let mock = Mock::new(vec![
        error(429, "RESOURCE_EXHAUSTED", "slow down"),
        error(503, "UNAVAILABLE", "later"),
        batch(&[1], "YQ==", "NOT_FINISHED"),
        Reply::Raw(String::new()),
        Reply::Raw("HTTP/1.1 200 OK\r\ncontent-length: 99\r\n\r\n{\"batch\"".to_owned()),
        last(&[2]),
    ]);
    mock.pull(BOOKS).expect(0, "2 entities");
    assert_eq!(sent(&mock, "startCursor"), json!([null, null, null, "YQ==", "YQ==", "YQ=="]));
}

#[test]
fn each_fault_has_its_number_of_attempts() {
    for (code, status, message, attempts) in [
        (401, "UNAUTHENTICATED", "expired", 1),
        (403, "PERMISSION_DENIED", "not yours", 1),
        (429, "RESOURCE_EXHAUSTED", "Quota exceeded.", 1),
        (500, "INTERNAL", "oops", 2),
        (503, "UNAVAILABLE", "later", 5),
    ] {
        let mock = Mock::new((0..9).map(|_| error(code, status, message)).collect());
        mock.pull(BOOKS).expect(2, message);
        assert_eq!(mock.queries().len(), attempts, "{status}");
    }
}

#[test]
fn a_pull_that_fails_changes_nothing() {
    let denied = error(403, "PERMISSION_DENIED", "no");
    let mock = Mock::new(vec![last(&[1]), batch(&[2], "YQ==", "NOT_FINISHED"), denied]);
    mock.pull(BOOKS).expect(0, "1 entity");
    mock.pull(BOOKS).expect(2, "PERMISSION_DENIED");
    assert_eq!(mock.pulled(), [1]);
}

#[test]
fn a_missing_index_names_the_recommended_one() {
    let message = "no matching index found. recommended index is:\n- kind: Book\n  properties:\n  \
                   - name: a\n  - name: b\n    direction: desc\n";
    let mock = Mock::new(vec![error(400, "FAILED_PRECONDITION", message)]);
    mock.pull(&["--query", "SELECT * FROM Book WHERE a = 1 ORDER BY b DESC"])
        .expect(1, "Book(a, b desc)");
}

#[test]
fn a_query_that_datastore_would_reject_is_not_sent() {
    let mock = Mock::new(Vec::new());
    mock.pull(&["--query", "SELECT * FROM Book WHERE title LIKE '%a%'"]).expect(1, "LIKE");
    mock.pull(&["--query", "SELECT title FROM Book"]).expect(2, "whole entities");
    mock.pull(&["--project", "a/../b:commit#"]).expect(2, "not a project id");
    mock.run(&["query", "--project", "p1", "SELECT * FROM Book"], &[]).expect(2, "--live");
    assert!(mock.requests().is_empty());
}

#[test]
fn a_database_and_a_namespace_go_in_the_body_and_the_header() {
    let mock = Mock::new(vec![last(&[])]);
    let gql = "SELECT * FROM Book WHERE __key__ > KEY(Book, 1)";
    mock.pull(&["--project", "p1", "--database", "eu", "--namespace", "n", "--query", gql])
        .expect(0, "");
    let request = &mock.queries()[0];
    let partition = json!({"projectId": "p1", "databaseId": "eu", "namespaceId": "n"});
    assert!(request.head.starts_with("post /v1/projects/p1:runquery "));
    assert!(request.head.contains("x-goog-request-params: project_id=p1&database_id=eu\r"));
    assert!(!request.head.contains("authorization"));
    assert_eq!(
        (&request.body["partitionId"], &request.body["databaseId"]),
        (&partition, &json!("eu"))
    );
    assert_eq!(
        request.body["query"]["filter"]["propertyFilter"]["value"]["keyValue"]["partitionId"],
        partition
    );
}

#[test]
fn ready_indexes_are_imported_from_every_page() {
    let page = |second: &str, state: &str, next: &str| {
        let properties = json!([{"name": "a", "direction": "ASCENDING"}, {"name": second, "direction": "DESCENDING"}]);
        let index =
            json!({"kind": "Book", "ancestor": "NONE", "state": state, "properties": properties});
        Reply::Json(200, json!({"indexes": [index], "nextPageToken": next}))
    };
    let pages = vec![page("b", "CREATING", "x+y"), page("c", "READY", "")];
    let mock = Mock::with_indexes(vec![last(&[]), last(&[1])], pages);
    mock.pull(BOOKS).expect(0, "1 composite index");
    assert!(mock.requests().iter().any(|it| it.head.contains("/indexes?pagetoken=x%2by ")));
    for (sort, code) in [("b", 1), ("c", 0)] {
        let gql = format!("SELECT * FROM Book WHERE a = 1 ORDER BY {sort} DESC");
        mock.run(&["query", "--db", "w.db", "--no-rewrite", &gql], &[]).expect(code, "");
    }
}

#[test]
fn a_named_databases_indexes_come_with_their_use_in_production() {
    let fields = json!([{"fieldPath": "a", "order": "ASCENDING"}, {"fieldPath": "b", "order": "ASCENDING"}, {"fieldPath": "__name__", "order": "ASCENDING"}]);
    let index = json!({"name": "projects/shop/databases/eu/collectionGroups/Book/indexes/CIC", "state": "READY",
        "apiScope": "DATASTORE_MODE_API", "queryScope": "COLLECTION_GROUP", "fields": fields});
    let stat = |day: &str, last_use: Json| {
        json!({"key": {"path": [{"kind": "__Stat_Kind_CompositeIndex__", "name": day}]}, "properties": {
            "alphanumeric_id": {"stringValue": "CIC"}, "count": {"integerValue": "9"}, "bytes": {"integerValue": "2048"},
            "timestamp": {"timestampValue": format!("{day}T00:00:00Z")}, "last_known_usage_timestamp": last_use}})
    };
    let stats = [
        stat("2026-01-01", json!({"nullValue": null})),
        stat("2026-01-02", json!({"timestampValue": "2025-11-30T10:00:00Z"})),
    ];
    let queries = vec![Reply::Json(200, batch_of(stats, "", "NO_MORE_RESULTS")), last(&[1])];
    let mock = Mock::with_indexes(queries, vec![Reply::Json(200, json!({"indexes": [index]}))]);
    mock.pull(&["--database", "eu", "--namespace", "n", "--kind", "Book"])
        .expect(0, "last use of 1 index");
    assert!(
        mock.requests()[0]
            .head
            .starts_with("get /v1/projects/shop/databases/eu/collectiongroups/-/indexes ")
    );
    assert!(mock.queries()[0].body["partitionId"]["namespaceId"].is_null());

    let declared = mock.run(&["indexes", "--db", "w.db"], &[]).stdout;
    std::fs::write(mock.folder.path().join("index.yaml"), declared).unwrap();
    std::fs::write(mock.folder.path().join("q.gql"), "SELECT * FROM Book").unwrap();
    mock.run(&["lint", "index.yaml", "--db", "w.db", "--workload", "q.gql"], &[]).expect(
        0,
        "Book(a, b): unused by these queries; in production on 2026-01-02 it held 2.0 KiB and was last used on 2025-11-30",
    );
}

#[test]
fn a_pull_reads_at_the_time_of_its_first_batch() {
    let time = "2026-01-02T03:04:05.678901Z";
    let mut first = batch_of([book(1, "t")], "YQ==", "NOT_FINISHED");
    first["batch"]["readTime"] = time.into();
    let mock = Mock::new(vec![Reply::Json(200, first), last(&[2]), last(&[])]);
    mock.pull(&["--kind", "Book", "--kind", "Shelf"])
        .expect(0, &format!("a snapshot, as of {time}"));
    let times: Json =
        mock.queries().iter().map(|it| it.body["readOptions"]["readTime"].clone()).collect();
    assert_eq!(times, json!([null, time, time]));
    Mock::new(vec![last(&[1])]).pull(BOOKS).expect(0, "not a snapshot");
}

#[test]
fn another_projects_key_is_sent_as_it_is() {
    let mock = Mock::new(vec![last(&[])]);
    let gql = "SELECT * FROM Book WHERE shelf = KEY(PROJECT('other'), Shelf, 1)";
    mock.run(&["query", "--live", gql], &[]).expect(0, "");
    let filter = &mock.queries()[0].body["query"]["filter"]["propertyFilter"];
    assert_eq!(filter["value"]["keyValue"]["partitionId"], json!({"projectId": "other"}));
}

#[test]
fn the_token_is_sent_but_never_shown_or_stored() {
    let quoting = error(401, "UNAUTHENTICATED", &format!("bad header Bearer {SECRET}"));
    let mock = Mock::new(vec![last(&[1]), quoting]);
    for (code, words) in [(0, "1 entity"), (2, "did not accept the access token")] {
        let outcome = mock.run(PULL_BOOKS, &[("DSLENS_ACCESS_TOKEN", SECRET)]);
        outcome.expect(code, words);
        assert!(!(outcome.stdout + &outcome.stderr).contains(SECRET));
    }
    assert!(
        mock.requests()
            .iter()
            .all(|it| it.head.contains(&format!("authorization: bearer {SECRET}\r")))
    );
    let workspace = std::fs::read(mock.folder.path().join("w.db")).unwrap();
    assert!(!workspace.windows(SECRET.len()).any(|bytes| bytes == SECRET.as_bytes()));
}

#[test]
fn the_token_follows_no_redirect_and_no_proxy() {
    let other = Mock::new(vec![last(&[1])]);
    let url = format!("http://{}/", other.address);
    let mock = Mock::new(vec![Reply::Raw(format!(
        "HTTP/1.1 302 Found\r\nlocation: {url}\r\ncontent-length: 0\r\n\r\n"
    ))]);
    let environment = [("DSLENS_ACCESS_TOKEN", SECRET), ("ALL_PROXY", &url), ("HTTP_PROXY", &url)];
    mock.run(PULL_BOOKS, &environment).expect(2, "HTTP 302");
    assert!(other.requests().is_empty());
}

#[cfg(unix)]
#[test]
fn a_token_command_runs_without_a_shell_and_again_when_its_token_expires() {
    let mock = Mock::new(vec![last(&[1]), error(401, "UNAUTHENTICATED", "expired"), last(&[2])]);
    mock.pull(&["--kind", "Book", "--token-command", "/bin/echo '$HOME;x'"]).expect(0, "");
    // Each run prints its own process id.
    mock.pull(&["--kind", "Book", "--token-command", "/bin/sh -c 'echo t$$'"]).expect(0, "");
    let token =
        |head: &str| head.split_once("bearer ").unwrap().1.lines().next().unwrap().to_owned();
    let tokens: Vec<_> = mock.queries().iter().map(|it| token(&it.head)).collect();
    assert!(tokens[0] == "$home;x" && tokens[1] != tokens[2], "{tokens:?}");

    let failing = format!("/bin/sh -c 'echo {SECRET}; echo {SECRET} >&2; exit 3'");
    let outcome = mock.pull(&["--kind", "Book", "--token-command", &failing]);
    assert!(!outcome.expect(2, "/bin/sh failed").stderr.contains(SECRET));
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
    let explained = || {
        let mut reply = batch_of(
            [book(7, "apple"), book(8, "pear"), book(9, "happy")],
            "YQ==",
            "NO_MORE_RESULTS",
        );
        reply["explainMetrics"] = json!({
            "planSummary": {"indexesUsed": [{"query_scope": "Collection group", "properties": "(__name__ ASC)"}]},
            "executionStats": {"resultsReturned": "3", "readOperations": "3", "executionDuration": "0.118882s",
                "debugStats": {"index_entries_scanned": "16500", "documents_scanned": "3"}},
        });
        Reply::Json(200, reply)
    };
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
