//! Locks, entity groups, and what aborts a transaction.

use super::*;

#[test]
fn a_reader_keeps_younger_writers_out_and_a_deadlock_aborts_the_younger() {
    let client = TestClient::new(&Profile::FIRESTORE);
    client.fill(2);
    let older = client.begin();
    let younger = client.begin();
    client.get(1, json!({"transaction": older}));
    client.get(2, json!({"transaction": younger}));

    assert_eq!(client.write(json!([{"delete": key(1)}])).unwrap_err().code, Code::Aborted);
    assert_eq!(client.commit(&older, 2, 20), Ok(()));
    assert_eq!(client.get(2, json!({"transaction": younger}))["n"], int(2));
    assert_eq!(client.commit(&younger, 1, 10), Err(Code::Aborted));
}

#[test]
fn a_row_that_appears_in_a_transactions_query_aborts_it() {
    let client = TestClient::new(&Profile::FIRESTORE);
    for (n, outcome) in [(1, Ok(())), (100, Err(Code::Aborted))] {
        let transaction = client.begin();
        client.gql("SELECT * FROM Task WHERE n > 50", json!({"transaction": transaction})).unwrap();
        client.save_all([task(n, n)]);
        assert_eq!(client.commit(&transaction, 7, 7), outcome);
    }
}

/// Commits the transaction while `other` holds the write lock and saves `entity`. So the commit
/// cannot see that entity until it has the lock itself.
fn commit_behind(
    client: &TestClient,
    transaction: &Json,
    other: &Workspace,
    entity: &Json,
) -> Result<(), Code> {
    let entity = entity_from_json(entity).unwrap();
    std::thread::scope(|scope| {
        let commit: Result<_> =
            other.transact(WriteLimits::TODAY, &Progress::default(), |writer| {
                writer.upsert(&entity, &[])?;
                let commit = scope.spawn(|| client.commit(transaction, 7, 7));
                // This lets the commit reach the lock. Its outcome is the same if it comes later.
                std::thread::sleep(Duration::from_millis(100));
                Ok(commit)
            });
        commit.unwrap().join().unwrap()
    })
}

#[test]
fn reads_are_checked_against_a_writer_that_commits_at_the_last_moment() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("w.redb");
    let shared = in_memory();

    for (own, other) in [(shared.clone(), shared), (on_file(&path), on_file(&path))] {
        let client = TestClient::over(own, today());
        let cases = [
            (task(1, 1), Ok(())),
            (task(100, 100), Err(Code::Aborted)),
            (task(2, 2), Err(Code::Aborted)),
        ];
        for (saved, outcome) in cases {
            let transaction = client.begin();
            let options = json!({"transaction": transaction});
            client.gql("SELECT * FROM Task WHERE n > 50", options.clone()).unwrap();
            client.get(2, options);
            assert_eq!(commit_behind(&client, &transaction, &other, &saved), outcome, "{saved}");
        }
    }
}

#[test]
fn a_transaction_never_sees_two_states() {
    let client = TestClient::new(&Profile::FIRESTORE);
    client.fill(2);
    let transaction = client.begin();
    let options = json!({"transaction": transaction});

    assert_eq!(ids_in(&client.gql("SELECT * FROM Task", options.clone()).unwrap()), [1, 2]);
    client.save_all([task(3, 3)]);
    assert_eq!(ids_in(&client.gql("SELECT * FROM Task", options).unwrap()), [1, 2]);
    assert_eq!(client.commit(&transaction, 1, 9), Err(Code::Aborted));
}

#[test]
fn older_eras_have_entity_groups() {
    let client = TestClient::new(&Profile::LEGACY);
    let transaction = client.begin();
    let options = json!({"transaction": transaction});
    let refusal = client.gql("SELECT * FROM Task", options.clone()).unwrap_err();
    assert!(refusal.message.contains("Only ancestor"));

    client.get(1, options);
    let child = json!({"path": [{"kind": "Task", "id": 1}, {"kind": "Note", "id": 1}]});
    client.save_all([json!({"key": child})]);
    assert_eq!(client.commit(&transaction, 1, 1), Err(Code::Aborted));

    let keys: Json = (1..=26).map(key).collect();
    let request = json!({"keys": keys, "readOptions": {"newTransaction": {}}});
    assert!(client.call("Lookup", request).unwrap_err().message.contains("too many entity groups"));
}

#[test]
fn an_idle_transaction_expires_and_lets_go() {
    let client = TestClient::new(&Profile::FIRESTORE);
    let transaction = client.begin();
    client.get(1, json!({"transaction": transaction}));
    client.service.state().unwrap().transactions.timeouts.idle = Duration::ZERO;

    client.fill(1);
    assert_eq!(client.commit(&transaction, 1, 2), Err(Code::InvalidArgument));
}

#[test]
fn a_query_refused_in_a_new_transaction_is_reported_and_leaves_none_open() {
    let client = TestClient::new(&Profile::LEGACY);
    for _ in 0..2001 {
        let refusal = client.gql("SELECT * FROM Task", json!({"newTransaction": {}})).unwrap_err();
        assert_eq!(refusal.code, Code::InvalidArgument);
    }
    assert_eq!(client.service.traffic().shapes.iter().filter(|it| it.refusal.is_some()).count(), 1);
}

#[test]
fn an_optimistic_database_lets_the_first_committer_win_under_todays_query_rules() {
    let options = Options { concurrency: Concurrency::Optimistic, ..today() };
    let client = TestClient::over(in_memory(), options);
    client.fill(1);
    let older = client.begin();
    let younger = client.begin();
    for transaction in [&older, &younger] {
        client.gql("SELECT * FROM Task WHERE n != 0", json!({"transaction": transaction})).unwrap();
    }
    assert_eq!(client.commit(&younger, 1, 10), Ok(()));
    assert_eq!(client.commit(&older, 1, 20), Err(Code::Aborted));
}
