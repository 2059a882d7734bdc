//! `POST /reset` takes back this server's changes to entities, and nothing else.

use super::*;
use crate::engine::Settings;
use crate::model::{Column, Index};
use crate::workspace::Change;

/// Each task's id and `n`.
fn tasks(client: &TestClient) -> Vec<(i64, Json)> {
    let ids = ids_in(&client.gql("SELECT __key__ FROM Task", json!({})).unwrap());
    ids.into_iter().map(|id| (id, client.get(id, json!({}))["n"].take())).collect()
}

#[test]
fn a_reset_returns_to_the_start_and_keeps_what_others_saved() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("w.redb");
    let shared = in_memory();

    for (own, other) in [(shared.clone(), shared), (on_file(&path), on_file(&path))] {
        for id in 1..=4 {
            save_directly(&own, &task(id, id));
        }
        let client = TestClient::over(own.clone(), today());
        let index = Index::new("Task", ["even", "n"].map(Column::asc));

        for round in [100, 200] {
            client.save_all([task(1, 10), task(5, 50)]);
            client.write(json!([{"upsert": task(1, 11)}, {"delete": key(2)}])).unwrap();
            client.mutate(json!({"insert": {"key": {"path": [{"kind": "Task"}]}}}));
            // A commit that fails has touched nothing.
            client.write(json!([{"upsert": task(3, 30)}, {"insert": task(4, 40)}])).unwrap_err();

            save_directly(&other, &task(3, round));
            save_directly(&other, &task(6, round));
            save_directly(&other, &task(1, round));
            let saving = Settings::under(&Profile::FIRESTORE).saving();
            other.apply(Change::Build(vec![index.clone()]), saving, &Progress::default()).unwrap();
            client.save_all([task(1, 12), task(2, 20)]);

            client.service.reset().unwrap();
            let expected = [(1, 1), (2, 2), (3, round), (4, 4), (6, round)];
            assert_eq!(tasks(&client), expected.map(|(id, n)| (id, int(n))));
            assert_eq!(own.snapshot().indexes(), std::slice::from_ref(&index));
        }
    }
}

#[test]
fn a_server_that_started_empty_keeps_a_second_servers_entities() {
    let client = TestClient::new(&Profile::FIRESTORE);
    client.fill(2);
    client.service.reset().unwrap();
    assert_eq!(tasks(&client), []);

    client.fill(2);
    client.restarted(today()).save_all([task(3, 3)]);
    client.service.reset().unwrap();
    assert_eq!(tasks(&client), [(3, int(3))]);
}

#[test]
fn seed_data_comes_back_exactly_even_from_a_journal_on_disk() {
    let workspace = in_memory();
    let inner = json!({"entityValue": {"properties": {"z": int(1), "a": int_list([2, 1])}}});
    let long_text = json!({"stringValue": "y".repeat(1000)});
    let mut seeds = Vec::new();
    for id in 1..=12 {
        let properties = json!({"text": long_text, "padding": padding(900_000), "inner": inner});
        seeds.push(save_directly(&workspace, &json!({"key": key(id), "properties": properties})));
    }

    // This profile would refuse to save the long text.
    let client = TestClient::over(workspace.clone(), Options::under(&Profile::GAE2009));
    client.fill(12);
    client.service.reset().unwrap();
    for seed in seeds {
        assert!(workspace.snapshot().entity(&seed.key).unwrap() == Some(seed));
    }
}
