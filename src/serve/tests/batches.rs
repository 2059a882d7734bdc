//! How an answer is cut into replies, and that the pieces make up the whole.

use prost::Message;

use super::super::reply_size::WireSizer;
use super::*;
use crate::model::Field;
use crate::wire::pb;

const GRPC_LIMIT: usize = 4 << 20;

impl TestClient {
    /// Runs a query to its end as Google's clients do, and gives its batches. Each must be within
    /// gRPC's limit. `between` runs after each batch but the last.
    fn batches_with(&self, gql: &str, mut between: impl FnMut()) -> Vec<pb::QueryResultBatch> {
        use pb::run_query_request::Asked;

        let mut bytes =
            self.call_for_bytes("RunQuery", json!({"gqlQuery": gql_query(gql)})).unwrap();
        let mut query = pb::RunQueryResponse::decode(&bytes[..]).unwrap().query.unwrap();
        let mut batches = Vec::new();
        loop {
            assert!(bytes.len() <= GRPC_LIMIT, "{gql}: a reply has {} bytes", bytes.len());
            let batch = pb::RunQueryResponse::decode(&bytes[..]).unwrap().batch.unwrap();
            query.offset -= batch.skipped_results;
            query.limit = query.limit.map(|limit| limit - batch.entity_results.len() as i32);
            query.start_cursor = batch.end_cursor.clone();

            let is_finished = batch.more_results() != pb::MoreResults::NotFinished;
            batches.push(batch);
            if is_finished {
                return batches;
            }

            between();
            let request = pb::RunQueryRequest {
                project_id: "shop".to_owned(),
                asked: Some(Asked::Query(query.clone())),
                ..Default::default()
            };
            bytes = self.service.call("RunQuery", &request.encode_to_vec()).unwrap();
        }
    }

    fn batches(&self, gql: &str) -> Vec<pb::QueryResultBatch> {
        self.batches_with(gql, || {})
    }
}

fn ids_of(batches: &[pb::QueryResultBatch]) -> Vec<i64> {
    let mut ids = Vec::new();
    for result in batches.iter().flat_map(|batch| &batch.entity_results) {
        let key = result.entity.as_ref().unwrap().key.as_ref().unwrap();
        if let Some(pb::path_element::IdType::Id(id)) = key.path.last().unwrap().id_type {
            ids.push(id);
        }
    }
    ids
}

fn range(ids: std::ops::RangeInclusive<i64>) -> Vec<i64> {
    ids.collect()
}

#[test]
fn batches_make_up_the_whole_answer_and_count_as_one_run() {
    let client = TestClient::new(&Profile::FIRESTORE);
    client.fill(2500);
    let batches = client.batches("SELECT * FROM Task LIMIT 700 OFFSET 1200");
    assert_eq!(ids_of(&batches), range(1201..=1900));
    assert_eq!(batches.len(), 4);
    assert_eq!(batches[3].more_results(), pb::MoreResults::AfterLimit);

    let counts = client.service.traffic().shapes[1].counts;
    assert_eq!((counts.runs, counts.rows, counts.skipped, counts.reads), (1, 700, 1200, 1900));
}

/// Saves tasks that are small as stored and large on the wire.
fn save_long_lists(client: &TestClient, count: i64) {
    let seat = json!({"booleanValue": true, "excludeFromIndexes": true});
    let seats = json!({"seats": {"arrayValue": {"values": vec![seat; 8000]}}});
    let mut entity = entity_from_json(&json!({"key": key(1), "properties": seats})).unwrap();

    let workspace = &client.service.workspace;
    let saved: Result<()> =
        workspace.transact(WriteLimits::TODAY, &Progress::default(), |writer| {
            for id in 1..=count {
                entity.key.path[0].id = crate::model::Id::Int(id);
                writer.upsert(&entity, &[])?;
            }
            Ok(())
        });
    saved.unwrap();
}

#[test]
fn a_query_is_cut_by_its_size_on_the_wire_in_every_profile() {
    for profile in [&Profile::FIRESTORE, &Profile::GAE2009] {
        let client = TestClient::new(profile);
        save_long_lists(&client, 85);
        assert_eq!(ids_of(&client.batches("SELECT * FROM Task OFFSET 3")), range(4..=85));
    }
}

#[test]
fn the_cap_of_2009_holds_across_batches() {
    let client = TestClient::new(&Profile::GAE2009);
    let tasks: Vec<Json> =
        (1..=1100).map(|id| json!({"key": key(id), "properties": {"p": padding(3000)}})).collect();
    for commit in tasks.chunks(500) {
        client.save_all(commit.to_vec());
    }

    let batches = client.batches("SELECT * FROM Task OFFSET 20");
    assert!(batches.len() > 1);
    assert_eq!(ids_of(&batches), range(21..=1020));
}

#[test]
fn long_cursors_count_towards_a_reply() {
    let client = TestClient::new(&Profile::FIRESTORE);
    let names: Vec<String> = (0..11).map(|column| format!("p{column}")).collect();
    let long_text = json!({"stringValue": "x".repeat(1500)});
    let properties: Json = names.iter().map(|name| (name, long_text.clone())).collect();
    client.save_all((1..=300).map(|id| json!({"key": key(id), "properties": properties})));

    let batches =
        client.batches(&format!("SELECT __key__ FROM Task ORDER BY {}", names.join(", ")));
    assert_eq!(ids_of(&batches), range(1..=300));
    assert_eq!(client.service.traffic().shapes[1].counts.rows, 300);
}

/// Looks keys up until none is deferred, and counts the results. Each reply must be within gRPC's
/// limit.
fn look_up_all(client: &TestClient, keys: Json) -> usize {
    let mut request: pb::LookupRequest =
        wire::from_json(&json!({"projectId": "shop", "keys": keys}), Unknown::Refuse).unwrap();
    let mut results = 0;
    while !request.keys.is_empty() {
        let bytes = client.service.call("Lookup", &request.encode_to_vec()).unwrap();
        assert!(bytes.len() <= GRPC_LIMIT, "a reply has {} bytes", bytes.len());
        let reply = pb::LookupResponse::decode(&bytes[..]).unwrap();
        results += reply.found.len() + reply.missing.len();
        request.keys = reply.deferred;
    }
    results
}

#[test]
fn a_lookup_defers_what_would_not_fit_beside_its_other_keys() {
    let client = TestClient::new(&Profile::FIRESTORE);
    save_long_lists(&client, 85);
    let mut keys: Vec<Json> = (1..=85).map(key).collect();
    assert_eq!(look_up_all(&client, keys.clone().into()), 85);

    let parent = json!({"kind": "Parent", "name": "x".repeat(1500)});
    keys.extend((1..=800).map(|id| json!({"path": [parent, parent, {"kind": "Task", "id": id}]})));
    assert_eq!(look_up_all(&client, keys.into()), 885);
}

#[test]
fn no_value_is_larger_on_the_wire_than_its_bound() {
    let values = json!([
        {"nullValue": null},
        {"booleanValue": true},
        {"integerValue": "-1"},
        {"doubleValue": 1.5},
        {"timestampValue": "0001-01-01T00:00:00.999999Z"},
        {"geoPointValue": {"latitude": 1, "longitude": 2}},
        {"stringValue": "x".repeat(20_000)},
        {"blobValue": "YQ=="},
        {"keyValue": {"partitionId": {"projectId": "p", "namespaceId": "n"}, "path": [{"kind": "K", "id": -1}]}},
        {"entityValue": task(1, -1)},
    ]);
    let sizer = WireSizer { added_name_bytes: 0 };
    for value in items(&values) {
        // With many copies, what the bound allows for the rest of the result can hide nothing.
        let list = json!({"list": {"arrayValue": {"values": vec![value; 200]}}});
        let mut entity = entity_from_json(&json!({"key": key(1), "properties": list})).unwrap();
        if let crate::model::Value::List(elements) = &mut entity.properties.0[0].1.value {
            for element in elements {
                *element = Field { indexed: false, meaning: -1, ..element.clone() };
            }
        }
        assert!(sizer.result(&entity) > pb::Entity::from(entity).encoded_len(), "{value}");
    }
}

/// Twelve large tasks. In the order of `tags`, each comes once early and once late.
fn with_tagged_tasks() -> TestClient {
    let client = TestClient::new(&Profile::FIRESTORE);
    client.save_all((1..=12).map(|id| {
        let properties = json!({"tags": int_list([id, 100 - id]), "padding": padding(600_000)});
        json!({"key": key(id), "properties": properties})
    }));
    client
}

#[test]
fn a_query_sorted_by_a_list_repeats_nothing_between_batches() {
    let client = with_tagged_tasks();
    let batches = client.batches("SELECT * FROM Task ORDER BY tags OFFSET 1");
    assert!(batches.len() > 2);
    assert_eq!(ids_of(&batches), range(2..=12));

    let counts = client.service.traffic().shapes[1].counts;
    assert_eq!((counts.runs, counts.rows, counts.skipped), (1, 11, 1));
    assert_eq!(ids_of(&client.batches("SELECT * FROM Task ORDER BY tags LIMIT 9")), range(1..=9));
}

#[test]
fn deleting_rows_between_batches_loses_none_of_the_rest() {
    let client = with_tagged_tasks();
    let mut deleted = 0;
    let batches = client.batches_with("SELECT * FROM Task ORDER BY tags", || {
        deleted += 1;
        client.mutate(json!({"delete": key(deleted)}));
    });
    assert_eq!(ids_of(&batches), range(1..=12));
}

#[test]
fn scattered_distinct_groups_come_once_in_batches_and_in_pages() {
    let client = TestClient::new(&Profile::FIRESTORE);
    // Every value of `a` comes under both values of `b`.
    client.save_all((1..=800).map(|id| {
        let properties = json!({"a": int((id - 1) % 400), "b": int((id - 1) / 400)});
        json!({"key": key(id), "properties": properties})
    }));
    let gql = "SELECT DISTINCT ON (a) * FROM Task WHERE b IN ARRAY(0, 1) ORDER BY b, a";
    assert_eq!(ids_of(&client.batches(gql)), range(1..=400));

    let first_page = json!({"gqlQuery": gql_query(&format!("{gql} LIMIT 350"))});
    let mut first = client.call("RunQuery", first_page).unwrap();
    let mut query = first["query"].take();
    query["startCursor"] = first["batch"]["entityResults"][349]["cursor"].take();
    let second = client.call("RunQuery", json!({"query": query})).unwrap();
    assert_eq!(ids_in(&second["batch"]), range(351..=400));
}
