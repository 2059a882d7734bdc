//! Requests that both of Google's emulators refuse.

use super::*;

#[test]
fn an_invalid_mutation_is_refused_with_its_cause() {
    let with_meaning = json!({"a": {"arrayValue": {"values": [int(1)]}, "meaning": 22}});
    let in_reserved = json!({"partitionId": {"namespaceId": "__x__"}, "path": key(1)["path"]});
    let many = int_list(0..501)["arrayValue"].take();
    let appending = json!([{"property": "a", "appendMissingElements": many}]);
    let cases = [
        (json!({"upsert": {"key": key(1), "properties": with_meaning}}), "only its elements"),
        (json!({"upsert": task(1, 1), "conflictResolutionStrategy": "FAIL"}), "baseVersion"),
        (json!({"upsert": task(1, 1), "propertyMask": {"paths": ["__x__"]}}), "reserved"),
        (json!({"upsert": {"key": in_reserved}}), "reserved"),
        (json!({"delete": {"path": [{"kind": "Task", "name": "__x__"}]}}), "reserves __x__"),
        (json!({"upsert": task(1, 1), "propertyTransforms": appending}), "500 transforms"),
    ];

    let client = TestClient::new(&Profile::FIRESTORE);
    for (mutation, words) in cases {
        let status = client.write(json!([mutation])).unwrap_err();
        assert!(
            status.code == Code::InvalidArgument && status.message.contains(words),
            "{status:?}"
        );
    }
}

#[test]
fn another_invalid_call_is_refused_with_its_cause() {
    let counting = json!({
        "nestedQuery": {"kind": [{"name": "Task"}]},
        "aggregations": [{"count": {}, "alias": "__a__"}],
    });
    let cases = [
        ("AllocateIds", json!({"keys": [{"path": [{"kind": "__x__"}]}]}), "reserves"),
        ("ReserveIds", json!({"keys": [{"path": [{"kind": "__x__", "id": 1}]}]}), "reserves"),
        ("Commit", json!({"singleUseTransaction": {"readOnly": {}}}), "read-write"),
        ("RunAggregationQuery", json!({"aggregationQuery": counting}), "alias"),
    ];

    let client = TestClient::new(&Profile::FIRESTORE);
    for (method, request, words) in cases {
        let status = client.call(method, request).unwrap_err();
        assert!(
            status.code == Code::InvalidArgument && status.message.contains(words),
            "{status:?}"
        );
    }
}

#[test]
fn a_plan_alone_comes_with_no_batch() {
    let request = json!({"gqlQuery": gql_query("SELECT * FROM Task"), "explainOptions": {}});
    let reply = TestClient::new(&Profile::FIRESTORE).call("RunQuery", request).unwrap();
    assert!(reply.get("explainMetrics").is_some() && reply.get("batch").is_none(), "{reply}");
}
