//! What Beam and mappers ask for, to split a scan.

use super::*;

fn first_properties(client: &TestClient, gql: &str) -> Json {
    client.gql(gql, json!({})).unwrap()["entityResults"][0]["entity"]["properties"].take()
}

#[test]
fn a_kinds_statistics_are_found_by_the_totals_time_even_after_a_commit() {
    let client = TestClient::new(&Profile::FIRESTORE);
    client.fill(3);
    let elsewhere = json!({"partitionId": {"namespaceId": "north"}, "path": key(1)["path"]});
    client.save_all([json!({"key": elsewhere}), json!({"key": {"path": [{"kind": "Note"}]}})]);

    let total =
        first_properties(&client, "SELECT * FROM __Stat_Total__ ORDER BY timestamp DESC LIMIT 1");
    assert_eq!(total["count"], int(5));
    assert_eq!(total["builtin_index_count"], int(9));

    client.fill(4);
    let time = total["timestamp"]["timestampValue"].as_str().unwrap();
    // The test may run across midnight, when the time does move.
    let of_kind = format!("WHERE kind_name = 'Task' AND timestamp >= DATETIME('{time}')");
    let tasks = first_properties(&client, &format!("SELECT * FROM __Stat_Kind__ {of_kind}"));
    assert_eq!(tasks["count"], int(5));
    assert!(tasks["timestamp"]["timestampValue"].as_str().unwrap().ends_with("T00:00:00Z"));
    let here = first_properties(&client, &format!("SELECT * FROM __Stat_Ns_Kind__ {of_kind}"));
    assert_eq!(here["count"], int(4));

    let by_key = json!({"keys": [{"path": [{"kind": "__Stat_Namespace__", "name": "north"}]}]});
    let found = client.call("Lookup", by_key).unwrap();
    assert_eq!(found["found"][0]["entity"]["properties"]["count"], int(1));
}

#[test]
fn a_sort_by_scatter_gives_a_small_sample_from_all_over_the_kind() {
    let client = TestClient::new(&Profile::FIRESTORE);
    client.fill(4000);
    let gql = "SELECT __key__ FROM Task ORDER BY __scatter__";
    let sample = ids_in(&client.gql(gql, json!({})).unwrap());

    assert!((20..45).contains(&sample.len()), "{sample:?}");
    assert!(!sample.is_sorted());
    for quarter in [1..1000, 1000..2000, 2000..3000, 3000..4001] {
        assert!(sample.iter().any(|id| quarter.contains(id)), "{sample:?}");
    }
}
