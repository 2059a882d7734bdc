//! The methods' semantics, with no socket in between.

#![allow(clippy::unwrap_used)]

use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value as Json, json};

use super::status::{Code, Result};
use super::{Options, Service};
use crate::engine::Settings;
use crate::formats::rest::items;
use crate::model::{Column, Direction, Index};
use crate::rules::Profile;
use crate::store::Store;
use crate::wire::{self, Unknown};
use crate::workspace::{Change, Workspace};

struct App(Service);

impl App {
    fn new(profile: &'static Profile) -> Self {
        let workspace = Arc::new(Workspace::over(Store::in_memory()).unwrap());
        let service = Service::new(workspace, Options::under(profile)).unwrap();
        service.state().unwrap().transactions.timeouts.lock = Duration::from_millis(50);
        Self(service)
    }

    fn call(&self, method: &str, mut body: Json) -> Result<Json> {
        body.as_object_mut().unwrap().entry("projectId").or_insert("shop".into());
        let request = wire::json_to_bytes(&format!("{method}Request"), &body, Unknown::Refuse)?;
        Ok(wire::bytes_to_json(&format!("{method}Response"), &self.0.call(method, &request)?)?)
    }

    fn write(&self, mutations: Json) -> Result<Json> {
        self.call("Commit", json!({"mode": "NON_TRANSACTIONAL", "mutations": mutations}))
    }

    fn fill(&self, count: i64) {
        self.write((1..=count).map(|id| json!({"upsert": task(id, id)})).collect()).unwrap();
    }

    fn begin(&self) -> Json {
        self.call("BeginTransaction", json!({})).unwrap()["transaction"].take()
    }

    fn commit(&self, transaction: &Json, id: i64, n: i64) -> std::result::Result<(), Code> {
        let body = json!({"transaction": transaction, "mutations": [{"upsert": task(id, n)}]});
        self.call("Commit", body).map(drop).map_err(|status| status.code)
    }

    fn get(&self, id: i64, options: Json) -> Json {
        let reply = self.call("Lookup", json!({"keys": [key(id)], "readOptions": options}));
        reply.unwrap().pointer("/found/0/entity/properties").cloned().unwrap_or_default()
    }

    fn gql(&self, text: &str, options: Json) -> Result<Json> {
        let query = json!({"queryString": text, "allowLiterals": true});
        Ok(self.call("RunQuery", json!({"gqlQuery": query, "readOptions": options}))?["batch"]
            .take())
    }

    fn habits(&self) -> Vec<&'static str> {
        let traffic = self.0.traffic();
        traffic
            .shapes
            .iter()
            .flat_map(|shape| traffic.habits(shape))
            .map(|it| it.rule().id)
            .collect()
    }
}

fn key(id: i64) -> Json {
    json!({"path": [{"kind": "Task", "id": id}]})
}

fn int(n: i64) -> Json {
    json!({"integerValue": n.to_string()})
}

fn task(id: i64, n: i64) -> Json {
    json!({"key": key(id), "properties": {"n": int(n), "odd": int(n % 2), "even": int(1 - n % 2)}})
}

#[test]
fn preconditions_decide_what_a_mutation_does() {
    let app = App::new(&Profile::FIRESTORE);
    let code = |mutation: Json| app.write(json!([mutation])).unwrap_err().code;
    let version =
        app.write(json!([{"insert": task(1, 1)}])).unwrap()["mutationResults"][0]["version"].take();
    assert_eq!(code(json!({"insert": task(1, 2)})), Code::AlreadyExists);
    assert_eq!(code(json!({"update": task(2, 2)})), Code::NotFound);
    app.write(json!([{"update": task(1, 2), "baseVersion": version}])).unwrap();

    let stale = app.write(json!([{"update": task(1, 3), "baseVersion": version}])).unwrap();
    assert_eq!(stale["mutationResults"][0]["conflictDetected"], true);
    let failing =
        json!({"delete": key(1), "baseVersion": version, "conflictResolutionStrategy": "FAIL"});
    assert_eq!(code(failing), Code::FailedPrecondition);
    assert_eq!(app.get(1, json!({}))["n"], int(2));
}

#[test]
fn a_mask_and_transforms_change_only_what_they_name() {
    let app = App::new(&Profile::FIRESTORE);
    app.fill(1);
    let transforms = json!([
        {"property": "n", "increment": int(i64::MAX)},
        {"property": "about.tags", "appendMissingElements": {"values": [int(3), {"doubleValue": 3.0}]}},
    ]);
    let mutation = json!({"update": {"key": key(1)}, "propertyMask": {"paths": ["odd"]}, "propertyTransforms": transforms});
    app.write(json!([mutation])).unwrap();
    let about =
        json!({"entityValue": {"properties": {"tags": {"arrayValue": {"values": [int(3)]}}}}});
    assert_eq!(app.get(1, json!({})), json!({"n": int(i64::MAX), "even": int(0), "about": about}));
}

#[test]
fn projects_and_databases_are_apart_and_references_between_them_stay() {
    let app = App::new(&Profile::FIRESTORE);
    let abroad = json!({"keyValue": {"partitionId": {"projectId": "other"}, "path": [{"kind": "Task", "id": "1"}]}});
    app.write(json!([{"upsert": {"key": key(1), "properties": {"of": abroad}}}])).unwrap();
    assert_eq!(app.get(1, json!({}))["of"], abroad);
    for place in [json!({"projectId": "other"}), json!({"databaseId": "eu"})] {
        let mut request = place.clone();
        request["query"] = json!({"kind": [{"name": "Task"}]});
        assert_eq!(
            app.call("RunQuery", request).unwrap()["batch"]["entityResults"],
            Json::Null,
            "{place}"
        );
    }
}

#[test]
fn batches_make_up_the_whole_answer_and_count_as_one_run() {
    let app = App::new(&Profile::FIRESTORE);
    app.fill(2500);
    let (mut query, mut found, mut batches) =
        (json!({"kind": [{"name": "Task"}], "offset": 1200, "limit": 700}), Vec::new(), 0);
    loop {
        let batch = app.call("RunQuery", json!({"query": query})).unwrap()["batch"].take();
        found.extend(
            items(&batch["entityResults"]).iter().map(|it| it["entity"]["properties"]["n"].clone()),
        );
        batches += 1;
        if batch["moreResults"] != "NOT_FINISHED" {
            break assert_eq!(batch["moreResults"], "MORE_RESULTS_AFTER_LIMIT");
        }
        query["offset"] = (query["offset"].as_i64().unwrap()
            - batch["skippedResults"].as_i64().unwrap_or(0))
        .into();
        (query["limit"], query["startCursor"]) =
            ((700 - found.len()).into(), batch["endCursor"].clone());
    }
    assert_eq!((found, batches), ((1201..=1900).map(int).collect(), 4));
    let counts = app.0.traffic().shapes[1].counts;
    assert_eq!((counts.runs, counts.rows, counts.skipped, counts.reads), (1, 700, 1200, 1900));
}

#[test]
fn what_is_not_built_or_not_allowed_is_refused_by_name() {
    let app = App::new(&Profile::LEGACY);
    let refusals = [
        (json!({"query": {"findNearest": {}}}), "nearest-neighbour"),
        (json!({"query": {"limit": -1}}), "negative"),
        (json!({"gqlQuery": {"queryString": "SELECT * FROM T WHERE a = 1"}}), "Disallowed literal"),
        (json!({"gqlQuery": {"queryString": "SELECT * FROM T WHERE a = :a"}}), "a binding with @"),
        (
            json!({"gqlQuery": {"queryString": "SELECT * FROM T WHERE a > 1 AND b > 1", "allowLiterals": true}}),
            "Encountered both a and b",
        ),
    ];
    for (request, words) in refusals {
        let status = app.call("RunQuery", request).unwrap_err();
        assert!(
            status.code == Code::InvalidArgument && status.message.contains(words),
            "{status:?}"
        );
    }
}

#[test]
fn a_reader_keeps_younger_writers_out_and_a_deadlock_aborts_the_younger() {
    let app = App::new(&Profile::FIRESTORE);
    app.fill(2);
    let [older, younger] = [app.begin(), app.begin()];
    app.get(1, json!({"transaction": older}));
    app.get(2, json!({"transaction": younger}));
    assert_eq!(app.write(json!([{"delete": key(1)}])).unwrap_err().code, Code::Aborted);
    assert_eq!(app.commit(&older, 2, 20), Ok(()));
    assert_eq!(app.get(2, json!({"transaction": younger}))["n"], int(2));
    assert_eq!(app.commit(&younger, 1, 10), Err(Code::Aborted));
}

#[test]
fn a_row_that_appears_in_a_transactions_query_aborts_it() {
    let app = App::new(&Profile::FIRESTORE);
    for (n, outcome) in [(1, Ok(())), (100, Err(Code::Aborted))] {
        let transaction = app.begin();
        app.gql("SELECT * FROM Task WHERE n > 50", json!({"transaction": transaction})).unwrap();
        app.write(json!([{"upsert": task(n, n)}])).unwrap();
        assert_eq!(app.commit(&transaction, 7, 7), outcome);
    }
}

#[test]
fn older_eras_have_entity_groups() {
    let app = App::new(&Profile::LEGACY);
    let transaction = app.begin();
    let options = json!({"transaction": transaction});
    assert!(
        app.gql("SELECT * FROM Task", options.clone())
            .unwrap_err()
            .message
            .contains("Only ancestor")
    );
    app.get(1, options);
    let child = json!({"path": [{"kind": "Task", "id": 1}, {"kind": "Note", "id": 1}]});
    app.write(json!([{"upsert": {"key": child}}])).unwrap();
    assert_eq!(app.commit(&transaction, 1, 1), Err(Code::Aborted));

    let request =
        json!({"keys": (1..=26).map(key).collect::<Json>(), "readOptions": {"newTransaction": {}}});
    assert!(app.call("Lookup", request).unwrap_err().message.contains("too many entity groups"));
}

#[test]
fn an_idle_transaction_expires_and_lets_go() {
    let app = App::new(&Profile::FIRESTORE);
    let transaction = app.begin();
    app.get(1, json!({"transaction": transaction}));
    app.0.state().unwrap().transactions.timeouts.idle = Duration::ZERO;
    app.fill(1);
    assert_eq!(app.commit(&transaction, 1, 2), Err(Code::InvalidArgument));
}

#[test]
fn a_read_time_sees_the_past_for_as_long_as_it_is_kept() {
    let app = App::new(&Profile::FIRESTORE);
    let then =
        app.write(json!([{"upsert": task(1, 1)}])).unwrap()["mutationResults"][0]["updateTime"]
            .take();
    app.write(json!([{"upsert": task(1, 2)}])).unwrap();
    assert_eq!(app.get(1, json!({"readTime": then}))["n"], int(1));
    (0..600).for_each(|n| drop(app.write(json!([{"upsert": task(1, n)}])).unwrap()));
    assert_eq!(
        app.gql("SELECT * FROM Task", json!({"readTime": then})).unwrap_err().code,
        Code::FailedPrecondition
    );
}

#[test]
fn each_habit_is_named_and_good_habits_are_not() {
    let found = |traffic: &dyn Fn(&App)| {
        let app = App::new(&Profile::FIRESTORE);
        app.fill(400);
        traffic(&app);
        app.habits()
    };
    let ask = |app: &App, gql: &str| drop(app.gql(gql, json!({})).unwrap());
    let page = "SELECT * FROM Task LIMIT 10";
    let one_by_one = |app: &App| {
        ask(app, page);
        (1..=10).for_each(|id| drop(app.get(id, json!({}))));
    };
    let together = |app: &App| {
        ask(app, page);
        app.call("Lookup", json!({"keys": (1..=10).map(key).collect::<Json>()})).unwrap();
        (300..310).for_each(|id| drop(app.get(id, json!({}))));
    };
    assert_eq!(found(&one_by_one), ["call-per-row"]);
    assert_eq!(found(&together), [""; 0]);
    assert_eq!(
        found(&|app| [10, 20].iter().for_each(|n| ask(app, &format!("{page} OFFSET {n}")))),
        ["offset-paging"]
    );
    assert_eq!(
        found(&|app| ask(app, "SELECT __key__ FROM Task WHERE odd = 1")),
        ["fetch-to-count"]
    );
    assert_eq!(found(&|app| ask(app, "SELECT * FROM Task WHERE n > 390")), ["no-limit"]);
    assert_eq!(
        found(&|app| ask(app, "SELECT * FROM Task WHERE odd = 1 AND even = 1 LIMIT 5")),
        ["wasteful-merge"]
    );
}

fn in_place(project: &str, database: &str, n: i64) -> Json {
    let upsert = json!([{"upsert": task(1, n)}]);
    json!({"projectId": project, "databaseId": database, "mode": "NON_TRANSACTIONAL", "mutations": upsert})
}

impl App {
    /// Another run on the same data.
    fn restarted(&self, options: Options) -> Self {
        Self(Service::new(self.0.workspace.clone(), options).unwrap())
    }

    /// The `n` of the first task that a query finds there, and the project in its key.
    fn first_in(&self, project: &str, database: &str) -> (Json, Json) {
        let request = json!({"projectId": project, "databaseId": database, "query": {"kind": [{"name": "Task"}]}});
        let entity =
            &self.call("RunQuery", request).unwrap()["batch"]["entityResults"][0]["entity"];
        (entity["properties"]["n"].clone(), entity["key"]["partitionId"]["projectId"].clone())
    }
}

#[test]
fn a_restart_gives_no_project_the_data_of_another() {
    let (app, today) = (App::new(&Profile::FIRESTORE), || Options::under(&Profile::FIRESTORE));
    for (project, database, n) in [("aa", "", 1), ("aa", "eu", 2), ("bb", "", 3)] {
        app.call("Commit", in_place(project, database, n)).unwrap();
    }
    assert_eq!(app.restarted(today()).first_in("cc", ""), (Json::Null, Json::Null));
    let as_project = |name: &str| app.restarted(Options { project: Some(name.into()), ..today() });
    assert_eq!(as_project("bb").first_in("bb", ""), (int(3), "bb".into()));
    assert_eq!(as_project("dev").first_in("dev", ""), (int(1), "dev".into()));
    assert_eq!(as_project("dev").first_in("dev", "eu"), (int(2), "dev".into()));
}

#[test]
fn a_named_home_is_not_the_default_database() {
    let workspace = Arc::new(Workspace::over(Store::in_memory()).unwrap());
    let mut entity = task(1, 1);
    entity["key"]["partitionId"] = json!({"projectId": "shop", "databaseId": "eu"});
    let entity = crate::formats::rest::entity_from_json(&entity).unwrap();
    workspace.replace_entity(None, Some(&entity), &Default::default()).unwrap();
    let app = App(Service::new(workspace, Options::under(&Profile::FIRESTORE)).unwrap());
    assert_eq!([app.first_in("shop", "").0, app.first_in("shop", "eu").0], [Json::Null, int(1)]);
}

#[test]
fn a_transaction_never_sees_two_states() {
    let app = App::new(&Profile::FIRESTORE);
    app.fill(2);
    let transaction = app.begin();
    let rows = || {
        let batch = app.gql("SELECT * FROM Task", json!({"transaction": transaction})).unwrap();
        items(&batch["entityResults"]).len()
    };
    assert_eq!(rows(), 2);
    app.write(json!([{"upsert": task(3, 3)}])).unwrap();
    assert_eq!(rows(), 2);
    assert_eq!(app.commit(&transaction, 1, 9), Err(Code::Aborted));
}

#[test]
fn a_time_whose_state_was_never_seen_is_too_old() {
    let folder = tempfile::tempdir().unwrap();
    let workspace = Workspace::over(Store::create(&folder.path().join("w.redb")).unwrap()).unwrap();
    let today = || Options::under(&Profile::FIRESTORE);
    let writer = App(Service::new(Arc::new(workspace), today()).unwrap());
    writer.fill(1);
    let idle = writer.restarted(today());
    let save = |n| {
        writer.write(json!([{"upsert": task(1, n)}])).unwrap()["mutationResults"][0]["updateTime"]
            .take()
    };
    let (between, last) = (save(2), save(3));
    for reader in [idle, writer.restarted(today())] {
        let status = reader.gql("SELECT * FROM Task", json!({"readTime": between})).unwrap_err();
        assert_eq!(status.code, Code::FailedPrecondition);
        assert_eq!(reader.get(1, json!({"readTime": last}))["n"], int(3));
    }
}

#[test]
fn a_query_refused_in_a_new_transaction_is_reported_and_leaves_none_open() {
    let app = App::new(&Profile::LEGACY);
    for _ in 0..2001 {
        let status = app.gql("SELECT * FROM Task", json!({"newTransaction": {}})).unwrap_err();
        assert_eq!(status.code, Code::InvalidArgument);
    }
    assert_eq!(app.0.traffic().refusals().count(), 1);
}

#[test]
fn the_indexes_that_a_server_builds_are_not_the_users() {
    let app = App::new(&Profile::FIRESTORE);
    app.fill(3);
    let missing_after_a_query = |app: &App| {
        app.gql("SELECT * FROM Task WHERE odd = 1 ORDER BY n", json!({})).unwrap();
        app.0.traffic().missing.len()
    };
    let today = || Options::under(&Profile::FIRESTORE);
    assert_eq!(missing_after_a_query(&app), 1);
    assert_eq!(missing_after_a_query(&app.restarted(today())), 1);

    let own = Index::new("Task", ["even", "n"].map(|name| Column::new(name, Direction::Asc)));
    let saving = Settings::under(&Profile::FIRESTORE).saving();
    app.0.workspace.apply(Change::Build(vec![own.clone()]), saving, &Default::default()).unwrap();
    let file = tempfile::NamedTempFile::new().unwrap();
    app.restarted(Options { indexes: Some(file.path().into()), ..today() });
    assert_eq!(app.0.workspace.snapshot().indexes(), [own]);
}
