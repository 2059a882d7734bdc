//! Indexes that are built on demand, and how no answer depends on them.

use super::*;
use crate::engine::Settings;
use crate::model::{Column, Index};
use crate::workspace::Change;

#[test]
fn the_indexes_that_a_server_builds_are_not_the_users() {
    let first = TestClient::new(&Profile::FIRESTORE);
    first.fill(3);
    let workspace = &first.service.workspace;
    first.gql("SELECT * FROM Task WHERE odd = 1 ORDER BY n", json!({})).unwrap();
    assert_eq!(workspace.snapshot().indexes().len(), 1);
    assert_eq!(first.service.traffic().declared, []);

    let second = first.restarted(today());
    second.gql("SELECT * FROM Task WHERE odd = 1 ORDER BY n", json!({})).unwrap();
    assert_eq!(second.service.traffic().declared, []);

    let own = Index::new("Task", ["even", "n"].map(Column::asc));
    let saving = Settings::under(&Profile::FIRESTORE).saving();
    workspace.apply(Change::Build(vec![own.clone()]), saving, &Progress::default()).unwrap();
    let empty_file = tempfile::NamedTempFile::new().unwrap();
    first.restarted(Options { indexes: Some(empty_file.path().into()), ..today() });
    assert_eq!(workspace.snapshot().indexes(), [own]);
}

#[test]
fn an_index_that_a_server_built_is_the_users_once_they_declare_it() {
    let client = TestClient::new(&Profile::FIRESTORE);
    client.fill(3);
    client.gql("SELECT * FROM Task WHERE odd = 1 ORDER BY n", json!({})).unwrap();

    let workspace = &client.service.workspace;
    let built = workspace.snapshot().indexes().to_vec();
    let saving = Settings::under(&Profile::FIRESTORE).saving();
    workspace.apply(Change::Build(built.clone()), saving, &Progress::default()).unwrap();

    let empty_file = tempfile::NamedTempFile::new().unwrap();
    client.restarted(Options { indexes: Some(empty_file.path().into()), ..today() });
    assert_eq!(workspace.snapshot().indexes(), built);
}

/// A query's rows, cursors, plan and figures.
fn explained(client: &TestClient, gql: &str) -> Json {
    let request = json!({"gqlQuery": gql_query(gql), "explainOptions": {"analyze": true}});
    let mut reply = client.call("RunQuery", request).unwrap();
    reply["explainMetrics"]["executionStats"]["executionDuration"].take();

    let batch = &reply["batch"];
    json!([ids_in(batch), batch["endCursor"], reply["explainMetrics"]])
}

#[test]
fn no_answer_depends_on_the_queries_before_it() {
    let queries = [
        "SELECT * FROM Task WHERE odd = 1 ORDER BY n DESC",
        "SELECT * FROM Task WHERE even = 0 ORDER BY n DESC",
        "SELECT * FROM Task WHERE odd = 1 AND n > 0 LIMIT 3",
        "SELECT * FROM Task WHERE odd = 1 AND even = 0 ORDER BY n DESC",
        "SELECT odd, n FROM Task",
        "SELECT * FROM Task WHERE odd = 1 AND tags > 0",
    ];
    let with_data = || {
        let client = TestClient::new(&Profile::FIRESTORE);
        client.fill(10);
        client.save_all([
            json!({"key": key(11), "properties": {"odd": int(1), "tags": int_list([1, 2])}}),
        ]);
        client
    };

    let used = with_data();
    used.gql("SELECT * FROM Task WHERE odd = 1 ORDER BY tags DESC", json!({})).unwrap();
    for gql in queries {
        let alone = explained(&with_data(), gql);
        assert_eq!(explained(&used, gql), alone, "{gql}");
        assert_eq!(explained(&used.restarted(today()), gql), alone, "{gql}");
    }
}

#[test]
fn a_cursor_outlives_other_queries_and_a_restart() {
    let client = TestClient::new(&Profile::FIRESTORE);
    client.fill(10);
    client.gql("SELECT * FROM Task WHERE odd = 1 ORDER BY n DESC", json!({})).unwrap();
    let range = gql_query("SELECT * FROM Task WHERE odd = 1 AND n > 0 LIMIT 3");
    let mut first = client.call("RunQuery", json!({"gqlQuery": range})).unwrap();
    client.gql("SELECT * FROM Task WHERE odd = 1 ORDER BY n", json!({})).unwrap();

    let mut query = first["query"].take();
    query["startCursor"] = first["batch"]["endCursor"].take();
    let second = client.restarted(today()).call("RunQuery", json!({"query": query})).unwrap();
    assert_eq!([ids_in(&first["batch"]), ids_in(&second["batch"])].concat(), [1, 3, 5, 7, 9]);
}

#[test]
fn an_index_built_for_one_query_makes_no_write_or_other_query_fail() {
    let client = TestClient::new(&Profile::GAE2009);
    let with_lists = |length: i64| {
        let properties = json!({"a": int_list(0..length), "b": int_list(0..length)});
        json!({"key": key(1), "properties": properties})
    };
    let ascending = "SELECT * FROM Task WHERE a = 1 ORDER BY b";
    let descending = "SELECT * FROM Task WHERE a = 1 ORDER BY b DESC";

    // The limit of 5,000 entries has room for one index of 60 × 60, and for none of 80 × 80.
    client.save_all([with_lists(60)]);
    for gql in [ascending, descending, ascending] {
        assert_eq!(ids_in(&client.gql(gql, json!({})).unwrap()), [1]);
    }
    client.save_all([with_lists(80)]);
    assert_eq!(client.gql(ascending, json!({})).unwrap_err().code, Code::FailedPrecondition);
}
