//! What a commit's mutations do, and what it says of them.

use super::*;

#[test]
fn preconditions_decide_what_a_mutation_does() {
    let client = TestClient::new(&Profile::FIRESTORE);
    let code_of = |mutation: Json| client.write(json!([mutation])).unwrap_err().code;
    let version = client.mutate(json!({"insert": task(1, 1)}))["version"].take();
    assert_eq!(code_of(json!({"insert": task(1, 2)})), Code::AlreadyExists);
    assert_eq!(code_of(json!({"update": task(2, 2)})), Code::NotFound);
    client.mutate(json!({"update": task(1, 2), "baseVersion": version}));

    let stale = client.mutate(json!({"update": task(1, 3), "baseVersion": version}));
    assert_eq!(stale["conflictDetected"], true);
    let failing =
        json!({"delete": key(1), "baseVersion": version, "conflictResolutionStrategy": "FAIL"});
    assert_eq!(code_of(failing), Code::FailedPrecondition);
    assert_eq!(client.get(1, json!({}))["n"], int(2));
}

#[test]
fn a_missing_entitys_version_is_a_base_for_as_long_as_it_is_missing() {
    let client = TestClient::new(&Profile::FIRESTORE);
    let conflicts = |id: i64, base: &Json| {
        client.mutate(json!({"upsert": task(id, 0), "baseVersion": base}))["conflictDetected"]
            == true
    };
    let saved = client.mutate(json!({"insert": task(1, 1)}))["version"].take();
    let lookup = client.call("Lookup", json!({"keys": [key(2)]})).unwrap();
    let missing = &lookup["missing"][0]["version"];

    let deleted = client.mutate(json!({"delete": key(1)}))["version"].take();
    assert!(conflicts(1, &saved));
    assert!(!conflicts(1, &deleted));
    assert!(conflicts(1, &deleted));

    assert!(!conflicts(2, missing));
    assert!(conflicts(2, missing));
}

#[test]
fn a_mask_and_transforms_change_only_what_they_name() {
    let client = TestClient::new(&Profile::FIRESTORE);
    client.fill(1);
    client.mutate(json!({
        "update": {"key": key(1)},
        "propertyMask": {"paths": ["odd"]},
        "propertyTransforms": [
            {"property": "n", "increment": int(i64::MAX)},
            {
                "property": "about.tags",
                "appendMissingElements": {"values": [int(3), {"doubleValue": 3.0}]},
            },
        ],
    }));

    let about = json!({"entityValue": {"properties": {"tags": int_list([3])}}});
    let expected = json!({"n": int(i64::MAX), "even": int(0), "about": about});
    assert_eq!(client.get(1, json!({})), expected);
}

#[test]
fn index_updates_count_the_rows_that_change() {
    let index_file = tempfile::NamedTempFile::new().unwrap();
    let index = "indexes:\n- kind: Task\n  properties:\n  - name: a\n  - name: b\n";
    std::fs::write(&index_file, index).unwrap();
    let options = Options { indexes: Some(index_file.path().into()), ..today() };
    let client = TestClient::over(in_memory(), options);

    let updates = |mutation: Json| client.write(json!([mutation])).unwrap()["indexUpdates"].take();
    let saving = |b: Json| json!({"upsert": {"key": key(1), "properties": {"a": int(1), "b": b, "c": padding(1)}}});
    assert_eq!(updates(saving(int(2))), 1 + 4 + 1);
    assert_eq!(updates(saving(int(2))), Json::Null);
    assert_eq!(updates(saving(int_list([2, 3, 3]))), 2 + 1);
    assert_eq!(updates(saving(int(4))), 6 + 3);
    assert_eq!(updates(json!({"delete": key(1)})), 1 + 4 + 1);
}

#[test]
fn two_servers_on_one_file_never_allocate_the_same_id() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("w.redb");
    let clients = [(); 2].map(|()| TestClient::over(on_file(&path), today()));
    let incomplete = json!({"path": [{"kind": "Task"}]});

    let mut keys = std::collections::BTreeSet::new();
    for client in clients.iter().cycle().take(6) {
        let allocated = client.call("AllocateIds", json!({"keys": [incomplete]})).unwrap();
        keys.insert(allocated["keys"][0].to_string());
        keys.insert(client.mutate(json!({"insert": {"key": incomplete}}))["key"].to_string());
    }
    assert_eq!(keys.len(), 12);
}
