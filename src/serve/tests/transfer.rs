//! `:export` and `:import`.

use super::*;
use crate::serve::transfer::TransferForm::{Datastore, Firestore};

fn body(json: Json) -> Vec<u8> {
    json.to_string().into_bytes()
}

/// Gives the path of the export's overall metadata.
fn exported(client: &TestClient, request: Json) -> Json {
    let mut reply = client.service.export(Datastore, "shop", &body(request)).unwrap();
    reply["response"]["outputUrl"].take()
}

#[test]
fn every_type_survives_an_export_and_an_import_into_another_project() {
    let folder = tempfile::tempdir().unwrap();
    let client = TestClient::new(&Profile::FIRESTORE);
    let properties = json!({
        "blob": {"blobValue": "/w=="},
        "empty": int_list([]),
        "inner": {"entityValue": {"properties": {"list": int_list([2, 1])}}},
        "long": padding(100_000),
        "null": {"nullValue": null},
        "place": {"geoPointValue": {"longitude": 2.5}},
        "time": {"timestampValue": "1969-07-20T20:17:40Z"},
        "up": {"keyValue": key(9)},
    });
    client.save_all([json!({"key": key(1), "properties": properties})]);
    let path = exported(&client, json!({"outputUrlPrefix": folder.path()}));

    let other = TestClient::new(&Profile::FIRESTORE);
    other.service.import(Datastore, "other", &body(json!({"input_url": path}))).unwrap();
    let reply = other.call("Lookup", json!({"projectId": "other", "keys": [key(1)]})).unwrap();
    let mut expected = client.get(1, json!({}));
    expected["up"]["keyValue"]["partitionId"]["projectId"] = "other".into();
    assert!(reply["found"][0]["entity"]["properties"] == expected);
}

#[test]
fn a_filter_picks_kinds_and_a_reset_takes_an_import_back() {
    let folder = tempfile::tempdir().unwrap();
    let client = TestClient::new(&Profile::FIRESTORE);
    client.save_all([task(1, 1), json!({"key": {"path": [{"kind": "Note", "id": 5}]}})]);
    let path = exported(
        &client,
        json!({"output_url_prefix": folder.path(), "entity_filter": {"kinds": ["Task"]}}),
    );

    let workspace = in_memory();
    save_directly(&workspace, &task(1, 7));
    let seeded = TestClient::over(workspace, today());
    let request = json!({"database": "projects/shop/databases/", "export_directory": path});
    seeded.service.import(Firestore, "shop", &body(request)).unwrap();
    assert_eq!(ids_in(&seeded.gql("SELECT *", json!({})).unwrap()), [1]);
    assert_eq!(seeded.get(1, json!({}))["n"], int(1));
    seeded.service.reset().unwrap();
    assert_eq!(seeded.get(1, json!({}))["n"], int(7));
}

#[test]
fn an_export_never_goes_over_files_or_outside_its_folder() {
    let folder = tempfile::tempdir().unwrap();
    let client = TestClient::new(&Profile::FIRESTORE);
    let unnamed = json!({"output_url_prefix": folder.path()});
    assert_ne!(exported(&client, unnamed.clone()), exported(&client, unnamed));

    let names =
        [("a", None), ("a", Some(Code::AlreadyExists)), ("../b", Some(Code::InvalidArgument))];
    for (name, refusal) in names {
        let request = json!({"export_directory": folder.path().join("in"), "export_name": name});
        let outcome = client.service.export(Firestore, "shop", &body(request));
        assert_eq!(outcome.err().map(|status| status.code), refusal, "{name}");
    }
}

#[test]
fn an_import_takes_only_a_whole_managed_export() {
    let folder = tempfile::tempdir().unwrap();
    let client = TestClient::new(&Profile::FIRESTORE);
    client.fill(3);
    let cut_short = exported(&client, json!({"output_url_prefix": folder.path()}));
    let export = Path::new(cut_short.as_str().unwrap()).parent().unwrap();
    let shard = export.join("all_namespaces/all_kinds/output-0");
    let bytes = std::fs::read(&shard).unwrap();
    std::fs::write(&shard, &bytes[..bytes.len() / 3]).unwrap();
    let table = folder.path().join("Task.csv");
    std::fs::write(&table, "n\n1\n").unwrap();

    client.service.reset().unwrap();
    let cases = [
        (cut_short, "cut short"),
        (json!(table), "no managed export"),
        (json!("gs://bucket/a"), "a path on this machine"),
    ];
    for (url, words) in cases {
        let outcome = client.service.import(Datastore, "shop", &body(json!({"input_url": url})));
        assert!(outcome.as_ref().unwrap_err().message.contains(words), "{outcome:?}");
    }
    assert_eq!(client.get(1, json!({})), Json::Null);
}
