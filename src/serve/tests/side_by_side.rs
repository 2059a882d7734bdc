//! Reads while another call has the server's state.

use std::sync::mpsc;

use super::*;

#[test]
fn a_read_is_answered_in_the_middle_of_a_write_and_does_not_see_it() {
    let client = TestClient::new(&Profile::FIRESTORE);
    client.fill(1);
    let unfinished = entity_from_json(&task(2, 2)).unwrap();

    let (send, receive) = mpsc::channel();
    let answer = std::thread::scope(|scope| {
        let mut state = client.service.state().unwrap();
        client.service.write(&mut state, WriteLimits::TODAY, |writer, _| -> Result<_> {
            writer.upsert(&unfinished, &[])?;
            scope.spawn(|| {
                let rows = client.gql("SELECT * FROM Task", json!({})).unwrap();
                send.send((ids_in(&rows), client.get(2, json!({}))))
            });
            // A read that waits for this write would never answer. The timeout only ends that.
            Ok(receive.recv_timeout(Duration::from_secs(60)))
        })
    });
    assert_eq!(answer.unwrap().unwrap(), (vec![1], Json::Null));
    assert_eq!(client.get(2, json!({}))["n"], int(2));
}

#[test]
fn a_read_beside_a_busy_server_still_sees_what_another_process_has_committed() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("w.redb");
    let client = TestClient::over(on_file(&path), today());
    client.fill(1);

    let state = client.service.state().unwrap();
    assert!(client.service.latest_while_busy().unwrap().is_some());
    save_directly(&on_file(&path), &task(2, 2));
    assert!(client.service.latest_while_busy().unwrap().is_none());
    drop(state);
    assert_eq!(client.get(2, json!({}))["n"], int(2));
}
