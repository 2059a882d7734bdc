//! Contention, and the patterns that limit the rate of writes.

use super::*;
use crate::present::{self, ReportDetail};

/// The habits after 120 commits, each of the entity that `entity_at` gives for its number.
fn habits_after(options: Options, entity_at: impl Fn(i64) -> Json) -> Vec<&'static str> {
    let client = TestClient::over(in_memory(), options);
    for step in 1..=120 {
        client.save_all([entity_at(step)]);
    }
    habits_of(&client)
}

/// Only the property `n` is taken to be queried.
fn habits_of(client: &TestClient) -> Vec<&'static str> {
    let traffic = client.service.traffic();
    let habits = traffic.writes.habits(|_, property| property == "n");
    habits.iter().map(|habit| habit.rule().id).collect()
}

fn new_task(properties: Json) -> Json {
    json!({"key": {"path": [{"kind": "Task"}]}, "properties": properties})
}

/// Numbers that are all different, and in no order.
fn shuffled(step: i64) -> i64 {
    step * 389 % 1009
}

#[test]
fn keys_that_count_up_are_named_unless_the_server_made_them() {
    let named = |step| json!({"key": {"path": [{"kind": "Task", "name": format!("task{step}")}]}});
    assert_eq!(habits_after(today(), named), ["keys-count-up"]);
    assert_eq!(habits_after(today(), |step| json!({"key": key(step)})), ["keys-count-up"]);
    assert_eq!(habits_after(today(), |step| json!({"key": key(shuffled(step))})), [""; 0]);

    // Each task refers to the one before it by the id that the server gave.
    let sequential = Options { ids: IdPolicy::Sequential, ..today() };
    assert_eq!(habits_after(sequential, |step| new_task(json!({"n": int(step - 1)}))), [""; 0]);
}

#[test]
fn a_value_that_moves_one_way_is_named_if_it_is_indexed() {
    assert_eq!(habits_after(today(), |step| new_task(json!({"n": int(step)}))), ["rising-index"]);
    assert_eq!(habits_after(today(), |step| new_task(json!({"n": int(-step)}))), ["rising-index"]);
    assert_eq!(habits_after(today(), |step| new_task(json!({"n": int(shuffled(step))}))), [""; 0]);

    let unindexed =
        |step| new_task(json!({"n": {"integerValue": step, "excludeFromIndexes": true}}));
    assert_eq!(habits_after(today(), unindexed), [""; 0]);
}

#[test]
fn a_group_is_hot_only_where_groups_are_held_and_an_entity_only_if_it_changes() {
    let child = |_| json!({"key": {"path": [{"kind": "List", "id": 1}, {"kind": "Task"}]}});
    assert_eq!(habits_after(Options::under(&Profile::LEGACY), child), ["hot-entity-group"]);
    assert_eq!(habits_after(today(), child), [""; 0]);

    assert_eq!(habits_after(today(), |step| task(1, shuffled(step))), ["hot-entity"]);
    assert_eq!(habits_after(today(), |_| task(1, 1)), [""; 0]);
}

#[test]
fn many_index_entries_are_named_unless_a_query_needs_them() {
    let unqueried = habits_after(today(), |_| new_task(json!({"words": int_list(0..30)})));
    assert_eq!(unqueried, ["unqueried-entries"]);
    assert_eq!(habits_after(today(), |_| new_task(json!({"n": int_list(0..30)}))), [""; 0]);
}

#[test]
fn fixtures_and_bulk_loads_show_no_habit() {
    let client = TestClient::new(&Profile::FIRESTORE);
    client.fill(400);
    for _ in 0..4 {
        client.service.reset().unwrap();
        for step in 1..=40 {
            client.save_all([task(step + 1, step), task(1, step)]);
        }
    }
    assert_eq!(habits_of(&client), [""; 0]);
}

fn contention_lines(client: &TestClient) -> Vec<String> {
    let section =
        present::writes::contention(&client.service.traffic().contention, ReportDetail::Folded);
    section.lines().into_iter().map(|line| line.text).collect()
}

#[test]
fn an_abort_is_reported_with_its_key_and_both_transactions() {
    let options = Options { concurrency: Concurrency::Optimistic, ..today() };
    let client = TestClient::over(in_memory(), options);
    for n in 0..3 {
        let both = [client.begin(), client.begin()];
        for transaction in &both {
            client.get(1, json!({"transaction": transaction}));
        }
        assert_eq!(both.map(|it| client.commit(&it, 1, n)), [Ok(()), Err(Code::Aborted)]);
    }
    let expected = [
        "! aborted: 3 of 6 transactions that wrote",
        "Task: 3 aborts, on KEY(Task, 1) ×3",
        "  a transaction that reads Task and writes Task gave way to another like it  ×3",
    ];
    assert_eq!(contention_lines(&client)[1..4], expected);
}

#[test]
fn a_wait_names_the_holder_and_a_new_row_names_its_kind() {
    let client = TestClient::new(&Profile::FIRESTORE);
    client.get(1, json!({"transaction": client.begin()}));
    client.write(json!([{"upsert": task(1, 1)}])).unwrap_err();
    let lines = contention_lines(&client);
    assert!(lines[1].starts_with("Task: 1 abort, 1 wait of "), "{lines:?}");
    assert_eq!(lines[2], "  a plain commit of Task gave way to a transaction that reads Task  ×1");

    let client = TestClient::new(&Profile::FIRESTORE);
    let transaction = client.begin();
    client.gql("SELECT * FROM Task", json!({"transaction": transaction})).unwrap();
    client.fill(1);
    assert_eq!(client.commit(&transaction, 7, 7), Err(Code::Aborted));
    assert_eq!(contention_lines(&client)[2], "Task: 1 abort, on the rows of a query");
}
