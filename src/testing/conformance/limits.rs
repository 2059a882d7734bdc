//! The longest values and names that a query may have. Both emulators take 1,500 bytes, and refuse
//! 1,501 in the words that are asserted here.

use std::sync::Arc;

use serde_json::{Value as Json, json};

use super::with_server;
use crate::engine::Request;
use crate::model::{Entity, Field, Value};
use crate::plan::Strategy;
use crate::query::{Literal, Operand};
use crate::rules::Profile;
use crate::store::Store;
use crate::testing::fixture::{Fixture, entity, recipe, request};
use crate::testing::{oracle, world};
use crate::workspace::Workspace;

fn breaks(rule: &str, request: Request) -> bool {
    request.judge(None).diagnostics.iter().any(|diagnostic| diagnostic.rule.id == rule)
}

/// A string of one-byte characters, one of mostly three-byte characters, and a blob.
fn values_of_length(bytes: usize) -> [Value; 3] {
    [
        Value::Text("x".repeat(bytes)),
        Value::Text("あ".repeat(bytes / 3) + &"x".repeat(bytes % 3)),
        Value::Blob(vec![0xff; bytes]),
    ]
}

/// A request for each operator with the value written out, and one with the value bound.
fn requests_comparing_with(value: &Value, profile: &'static Profile) -> Vec<Request> {
    let mut requests = Vec::new();
    for filter in [
        "a = @v",
        "a < @v",
        "a >= @v",
        "a != @v",
        "a IN ARRAY('b', @v)",
        "a NOT IN ARRAY('b', @v)",
        "a BETWEEN 'b' AND @v",
        "b = 1 OR a = @v",
    ] {
        let gql = format!("SELECT * FROM K WHERE {filter}");
        requests.push(request(&gql.replace("@v", &Literal(value).to_string()), profile));
        requests.push(request(&gql, profile).with(|settings| {
            settings.bindings.insert("v".to_owned(), Operand::Value(value.clone()));
        }));
    }
    requests
}

#[test]
fn a_value_is_refused_from_one_byte_over_the_profiles_limit() {
    for (profile, limit) in Profile::ALL.into_iter().zip([500, 1500, 1500]) {
        for bytes in [limit, limit + 1] {
            for value in values_of_length(bytes) {
                for request in requests_comparing_with(&value, profile) {
                    let heading = request.heading();
                    assert_eq!(breaks("value-too-long", request), bytes > limit, "{heading}");
                }
            }
        }
    }
}

#[test]
fn a_name_is_refused_from_1501_bytes() {
    for template in [
        "SELECT * FROM NAME",
        "SELECT * FROM K WHERE NAME = 1",
        "SELECT * FROM K ORDER BY NAME",
        "SELECT NAME FROM K",
        "SELECT DISTINCT ON (NAME) * FROM K",
        "SELECT SUM(NAME) FROM K",
        "SELECT COUNT(*) AS NAME FROM K",
    ] {
        for bytes in [1500, 1501] {
            let request = Request::new(template.replace("NAME", &"x".repeat(bytes)));
            assert_eq!(breaks("name-too-long", request), bytes > 1500, "{bytes}: {template}");
        }
    }
}

#[test]
fn the_server_refuses_them_in_the_emulators_words() {
    let workspace = Arc::new(Workspace::over(Store::in_memory()).unwrap());
    with_server(workspace, &Profile::FIRESTORE, |post| {
        let filtering_by = |value: Json| {
            let test = json!({"property": {"name": "a"}, "op": "EQUAL", "value": value});
            let query = json!({"kind": [{"name": "K"}], "filter": {"propertyFilter": test}});
            post("runQuery", &json!({"query": query}))
        };
        let key = |element: Json| json!({"keyValue": {"path": [element]}});
        let long = "x".repeat(1501);

        assert!(filtering_by(json!({"stringValue": long[1..]}))["batch"].is_object());
        for (value, words) in [
            (
                json!({"stringValue": long}),
                "The value of property \"a\" is longer than 1500 bytes.",
            ),
            (key(json!({"kind": "K", "name": long})), "The key path element name is longer than"),
            (key(json!({"kind": long, "id": "1"})), "The kind is longer than 1500 bytes."),
        ] {
            let error = &filtering_by(value)["error"];
            assert_eq!(error["status"], "INVALID_ARGUMENT");
            assert!(error["message"].as_str().unwrap().starts_with(words), "{error}");
        }
        assert_eq!(filtering_by(key(json!({"kind": "K"})))["error"]["status"], "INVALID_ARGUMENT");
    });
}

#[test]
fn a_rewrite_sends_no_overlong_value_and_still_finds_the_rows() {
    let long = "x".repeat(1501);
    let with_body = |id: u8, title: &str, body: &str| -> Entity {
        let mut book = entity(&format!("K, {id}"), &format!("n = 1; title = '{title}'"));
        book.properties.set("body", Field { indexed: false, ..Value::text(body).into() });
        book
    };
    let books = [with_body(1, "a", &long), with_body(2, &long[1..], "x"), with_body(3, "y", "y")];
    let mut fixture = Fixture::new(&books, Vec::new());
    fixture.declare(&[], &[recipe("K", "starts", "type = 'prefixes', source = 'body'")]).unwrap();
    let entities = world::visible(&fixture);

    for (filter, rows) in [
        (format!("title < '{long}' AND n = 1"), 2),
        (format!("title != '{long}'"), 3),
        (format!("title IN ARRAY('a', '{long}')"), 1),
        (format!("title LIKE '{long}%'"), 0),
        (format!("body LIKE '{long}%'"), 1),
        (format!("body LIKE '{long}'"), 1),
    ] {
        for strategy in Strategy::ALL {
            let request = Request::new(format!("SELECT * FROM K WHERE {filter}"))
                .with(|settings| settings.strategy = Some(strategy));
            let report = fixture.run(&request);
            assert_eq!(oracle::check(&report, &entities), Ok(()));
            assert_eq!(report.results.len(), rows);
            assert!(report.route().sent.iter().all(|sent| !sent.query.to_string().contains(&long)));
        }
    }
}
