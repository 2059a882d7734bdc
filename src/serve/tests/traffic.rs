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
        (&["SELECT * FROM Task WHERE n > 390"], "no-limit"),
        (&["SELECT * FROM Task WHERE odd = 1 AND even = 1 LIMIT 5"], "wasteful-merge"),
    ];
    for (queries, habit) in cases {
        assert_eq!(habits_after(queries, &[]), [habit]);
    }
}
