//! A server that stands in for the Datastore emulator, beside one that does not.

use super::*;

fn imitating(workspace: Arc<Workspace>) -> TestClient {
    let emulator = ImitatedEmulator::Datastore;
    TestClient::over(
        workspace,
        Options { imitates: Some(emulator), ids: emulator.ids(), ..today() },
    )
}

#[test]
fn only_the_emulator_finds_an_empty_list_as_null_and_never_ends_on_a_full_page() {
    let cases = [
        (imitating(in_memory()), vec![1], "MORE_RESULTS_AFTER_LIMIT"),
        (TestClient::new(&Profile::FIRESTORE), vec![], "NO_MORE_RESULTS"),
    ];
    for (client, with_null, more_results) in cases {
        client.save_all([json!({"key": key(1), "properties": {"tags": int_list([])}})]);
        assert_eq!(client.get(1, json!({}))["tags"], json!({"arrayValue": {}}));

        let batch = client.gql("SELECT * FROM Task WHERE tags = NULL", json!({})).unwrap();
        assert_eq!(ids_in(&batch), with_null);
        let page = client.gql("SELECT * FROM Task LIMIT 1", json!({})).unwrap();
        assert_eq!(page["moreResults"], more_results);
    }
}

#[test]
fn the_emulators_reset_keeps_nothing_that_it_started_with() {
    let workspace = in_memory();
    save_directly(&workspace, &task(1, 1));
    let client = imitating(workspace);
    assert_eq!(client.insert_new(), 2);
    client.service.reset().unwrap();
    assert_eq!(client.get(1, json!({})), Json::Null);
    assert_eq!(client.insert_new(), 1);
}
