//! Which ids new entities get, before and after a reset.

use super::*;

fn sequential() -> Options {
    Options { ids: IdPolicy::Sequential, ..today() }
}

#[test]
fn sequential_ids_pass_over_those_that_are_used_or_reserved() {
    let client = TestClient::over(in_memory(), sequential());
    client.save_all([task(2, 0)]);
    assert_eq!([client.insert_new(), client.insert_new()], [1, 3]);
    client.call("ReserveIds", json!({"keys": [key(7)]})).unwrap();
    assert_eq!(client.insert_new(), 8);
}

#[test]
fn after_a_reset_the_same_writes_get_the_same_ids() {
    for options in [today(), sequential()] {
        let client = TestClient::over(in_memory(), options);
        let first = [client.insert_new(), client.insert_new()];
        for _ in 0..2 {
            client.service.reset().unwrap();
            assert_eq!([client.insert_new(), client.insert_new()], first);
        }
    }
}

#[test]
fn a_reset_does_not_give_out_again_an_id_that_another_server_gave() {
    let client = TestClient::over(in_memory(), sequential());
    assert_eq!(client.insert_new(), 1);
    let incomplete = json!({"keys": [{"path": [{"kind": "Task"}]}]});
    let allocated = client.restarted(sequential()).call("AllocateIds", incomplete).unwrap();
    assert_eq!(allocated["keys"][0]["path"][0]["id"], "2");

    for _ in 0..2 {
        assert_eq!(client.insert_new(), 3);
        client.service.reset().unwrap();
    }
}
