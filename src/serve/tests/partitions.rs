//! Which project and which database see which data.

use super::*;

impl TestClient {
    /// The `n` of the first task that a query finds there, and the project in its key.
    fn first_in(&self, project: &str, database: &str) -> (Json, Json) {
        let query = json!({"kind": [{"name": "Task"}]});
        let request = json!({"projectId": project, "databaseId": database, "query": query});
        let reply = self.call("RunQuery", request).unwrap();
        let entity = &reply["batch"]["entityResults"][0]["entity"];
        (entity["properties"]["n"].clone(), entity["key"]["partitionId"]["projectId"].clone())
    }

    fn save_in(&self, project: &str, database: &str, n: i64) {
        let request = json!({
            "projectId": project,
            "databaseId": database,
            "mode": "NON_TRANSACTIONAL",
            "mutations": [{"upsert": task(1, n)}],
        });
        self.call("Commit", request).unwrap();
    }
}

#[test]
fn projects_and_databases_are_apart_and_references_between_them_stay() {
    let client = TestClient::new(&Profile::FIRESTORE);
    let path = json!([{"kind": "Task", "id": "1"}]);
    let abroad = json!({"keyValue": {"partitionId": {"projectId": "other"}, "path": path}});
    client.save_all([json!({"key": key(1), "properties": {"of": abroad}})]);

    assert_eq!(client.get(1, json!({}))["of"], abroad);
    assert_eq!(client.first_in("other", ""), (Json::Null, Json::Null));
    assert_eq!(client.first_in("shop", "eu"), (Json::Null, Json::Null));
}

#[test]
fn a_restart_gives_no_project_the_data_of_another() {
    let client = TestClient::new(&Profile::FIRESTORE);
    let started_early = client.restarted(today());
    client.save_in("aa", "", 1);
    client.save_in("aa", "eu", 2);
    client.save_in("bb", "", 3);
    assert_eq!(client.restarted(today()).first_in("cc", ""), (Json::Null, Json::Null));
    assert_eq!(started_early.first_in("cc", ""), (Json::Null, Json::Null));

    let as_project =
        |name: &str| client.restarted(Options { project: Some(name.into()), ..today() });
    assert_eq!(as_project("bb").first_in("bb", ""), (int(3), "bb".into()));
    assert_eq!(as_project("dev").first_in("dev", ""), (int(1), "dev".into()));
    assert_eq!(as_project("dev").first_in("dev", "eu"), (int(2), "dev".into()));
}

#[test]
fn a_named_home_is_not_the_default_database() {
    let workspace = in_memory();
    let mut entity = task(1, 1);
    entity["key"]["partitionId"] = json!({"projectId": "shop", "databaseId": "eu"});
    save_directly(&workspace, &entity);

    let client = TestClient::over(workspace, today());
    assert_eq!(client.first_in("shop", "").0, Json::Null);
    assert_eq!(client.first_in("shop", "eu").0, int(1));
}
