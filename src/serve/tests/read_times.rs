//! Reads at an earlier time.

use super::*;

/// Saves the first task, and gives the time of that commit.
fn save_first(client: &TestClient, n: i64) -> Json {
    client.mutate(json!({"upsert": task(1, n)}))["updateTime"].take()
}

#[test]
fn a_read_time_sees_the_past_for_as_long_as_it_is_kept() {
    let client = TestClient::new(&Profile::FIRESTORE);
    let then = json!({"readTime": save_first(&client, 1)});
    save_first(&client, 2);
    assert_eq!(client.get(1, then.clone())["n"], int(1));

    for n in 0..600 {
        save_first(&client, n);
    }
    let refusal = client.gql("SELECT * FROM Task", then).unwrap_err();
    assert_eq!(refusal.code, Code::FailedPrecondition);
}

#[test]
fn a_time_whose_state_was_never_seen_is_too_old() {
    let folder = tempfile::tempdir().unwrap();
    let writer = TestClient::over(on_file(&folder.path().join("w.redb")), today());
    writer.fill(1);
    let idle = writer.restarted(today());
    let between = save_first(&writer, 2);
    let last = save_first(&writer, 3);

    for reader in [idle, writer.restarted(today())] {
        let refusal = reader.gql("SELECT * FROM Task", json!({"readTime": between})).unwrap_err();
        assert_eq!(refusal.code, Code::FailedPrecondition);
        assert_eq!(reader.get(1, json!({"readTime": last}))["n"], int(3));
    }
}
