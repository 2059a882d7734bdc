//! The composite indexes that come with a pull, and their statistics.

use serde_json::{Value as Json, json};

use crate::BOOKS;
use crate::mock::{Mock, Scripted, batch_of, last};

/// A page of the list of indexes, with one on `a` and then `second`, descending.
fn index_page(second: &str, state: &str, next_page: &str) -> Scripted {
    let properties = json!([
        {"name": "a", "direction": "ASCENDING"},
        {"name": second, "direction": "DESCENDING"},
    ]);
    let index =
        json!({"kind": "Book", "ancestor": "NONE", "state": state, "properties": properties});
    Scripted::Json(200, json!({"indexes": [index], "nextPageToken": next_page}))
}

/// One day's statistics of the index with the id `CIC`.
fn index_statistics(day: &str, last_use: Json) -> Json {
    json!({
        "key": {"path": [{"kind": "__Stat_Kind_CompositeIndex__", "name": day}]},
        "properties": {
            "alphanumeric_id": {"stringValue": "CIC"},
            "count": {"integerValue": "9"},
            "bytes": {"integerValue": "2048"},
            "timestamp": {"timestampValue": format!("{day}T00:00:00Z")},
            "last_known_usage_timestamp": last_use,
        },
    })
}

#[test]
fn ready_indexes_are_imported_from_every_page() {
    let pages = vec![index_page("b", "CREATING", "x+y"), index_page("c", "READY", "")];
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
    let index = json!({
        "name": "projects/shop/databases/eu/collectionGroups/Book/indexes/CIC",
        "state": "READY",
        "apiScope": "DATASTORE_MODE_API",
        "queryScope": "COLLECTION_GROUP",
        "fields": [
            {"fieldPath": "a", "order": "ASCENDING"},
            {"fieldPath": "b", "order": "ASCENDING"},
            {"fieldPath": "__name__", "order": "ASCENDING"},
        ],
    });
    let stats = [
        index_statistics("2026-01-01", json!({"nullValue": null})),
        index_statistics("2026-01-02", json!({"timestampValue": "2025-11-30T10:00:00Z"})),
    ];
    let queries = vec![Scripted::Json(200, batch_of(stats, "", "NO_MORE_RESULTS")), last(&[1])];
    let mock = Mock::with_indexes(queries, vec![Scripted::Json(200, json!({"indexes": [index]}))]);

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
