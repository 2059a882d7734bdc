//! What the server refuses, and the habits that it finds in an application's calls.

use super::*;

#[test]
fn what_is_not_built_or_not_allowed_is_refused_by_name() {
    let client = TestClient::new(&Profile::LEGACY);
    let two_ranges = gql_query("SELECT * FROM T WHERE a > 1 AND b > 1");
    let refusals = [
        (json!({"query": {"findNearest": {}}}), "nearest-neighbour"),
        (json!({"query": {"limit": -1}}), "negative"),
        (json!({"gqlQuery": {"queryString": "SELECT * FROM T WHERE a = 1"}}), "Disallowed literal"),
        (json!({"gqlQuery": {"queryString": "SELECT * FROM T WHERE a = :a"}}), "a binding with @"),
        (json!({"gqlQuery": two_ranges}), "Encountered both a and b"),
    ];
    for (request, words) in refusals {
        let status = client.call("RunQuery", request).unwrap_err();
        assert_eq!(status.code, Code::InvalidArgument);
        assert!(status.message.contains(words), "{status:?}");
    }
}

const PAGE: &str = "SELECT * FROM Task LIMIT 10";

/// The habits that are named after these queries, and then these lookups of tasks.
fn habits_after(queries: &[&str], lookups: &[Vec<i64>]) -> Vec<&'static str> {
    let client = TestClient::new(&Profile::FIRESTORE);
    client.fill(400);
    for query in queries {
        client.gql(query, json!({})).unwrap();
    }
    for ids in lookups {
        let keys: Json = ids.iter().copied().map(key).collect();
        client.call("Lookup", json!({"keys": keys})).unwrap();
    }

    habits_of(&client)
}

fn habits_of(client: &TestClient) -> Vec<&'static str> {
    let traffic = client.service.traffic();
    let habits = traffic.shapes.iter().flat_map(|shape| traffic.habits(shape));
    habits.map(|habit| habit.rule().id).collect()
}

#[test]
fn a_lookup_for_each_row_is_a_habit_and_one_for_all_is_not() {
    let one_by_one: Vec<_> = (1..=10).map(|id| vec![id]).collect();
    assert_eq!(habits_after(&[PAGE], &one_by_one), ["call-per-row"]);

    let mut together = vec![(1..=10).collect()];
    together.extend((300..310).map(|unrelated| vec![unrelated]));
    assert_eq!(habits_after(&[PAGE], &together), [""; 0]);
}

#[test]
fn each_habit_of_queries_is_named() {
    let cases: [(&[&str], &str); 4] = [
        (&[&format!("{PAGE} OFFSET 10"), &format!("{PAGE} OFFSET 20")], "offset-paging"),
        (&["SELECT __key__ FROM Task WHERE odd = 1"], "fetch-to-count"),
        (&["SELECT * FROM Task WHERE n > 290"], "no-limit"),
        (&["SELECT * FROM Task WHERE odd = 1 AND even = 1 LIMIT 5"], "wasteful-merge"),
    ];
    for (queries, habit) in cases {
        assert_eq!(habits_after(queries, &[]), [habit]);
    }
}

#[test]
fn a_query_that_has_returned_few_rows_needs_no_limit() {
    assert_eq!(habits_after(&["SELECT * FROM Task WHERE n > 390"], &[]), [""; 0]);
}

#[test]
fn entities_without_properties_could_be_keys() {
    let client = TestClient::new(&Profile::FIRESTORE);
    client.save_all((1..=100).map(|id| json!({"key": key(id)})));
    client.gql("SELECT * FROM Task LIMIT 200", json!({})).unwrap();
    assert_eq!(habits_of(&client), ["keys-would-do"]);
}

#[test]
fn the_calls_of_a_later_test_are_not_for_the_rows_of_an_earlier_one() {
    let ways_to_clean_up: [fn(&TestClient); 2] = [
        |client| client.service.reset().unwrap(),
        |client| drop(client.write((1..=10).map(|id| json!({"delete": key(id)})).collect())),
    ];
    for clean_up in ways_to_clean_up {
        let client = TestClient::new(&Profile::FIRESTORE);
        client.fill(10);
        client.gql(PAGE, json!({})).unwrap();
        clean_up(&client);
        for id in 1..=10 {
            client.get(id, json!({}));
        }
        assert_eq!(habits_of(&client), [""; 0]);
    }
}

#[test]
fn another_kinds_key_is_from_a_row_only_if_a_property_holds_its_id() {
    for (first_n, expected) in [(1, vec!["call-per-row"]), (101, vec![])] {
        let client = TestClient::new(&Profile::FIRESTORE);
        client.save_all((0..10).map(|step| task(1 + step, first_n + step)));
        client.gql(PAGE, json!({})).unwrap();
        for id in 2..=10 {
            client
                .call("Lookup", json!({"keys": [{"path": [{"kind": "Owner", "id": id}]}]}))
                .unwrap();
        }
        assert_eq!(habits_of(&client), expected);
    }
}
