//! Which faults are retried, and what a failure leaves behind.

use serde_json::json;

use crate::BOOKS;
use crate::mock::{Mock, Scripted, batch, error, last};

#[test]
fn passing_faults_are_retried() {
    let mock = Mock::new(vec![
        error(429, "RESOURCE_EXHAUSTED", "slow down"),
        error(503, "UNAVAILABLE", "later"),
        batch(&[1], "YQ==", "NOT_FINISHED"),
        Scripted::Raw(String::new()),
        Scripted::Raw("HTTP/1.1 200 OK\r\ncontent-length: 99\r\n\r\n{\"batch\"".to_owned()),
        last(&[2]),
    ]);
    mock.pull(BOOKS).expect(0, "2 entities");
    assert_eq!(mock.sent("startCursor"), json!([null, null, null, "YQ==", "YQ==", "YQ=="]));
}

#[test]
fn each_fault_has_its_number_of_attempts() {
    for (code, status, message, attempts) in [
        (401, "UNAUTHENTICATED", "expired", 1),
        (403, "PERMISSION_DENIED", "not yours", 1),
        (429, "RESOURCE_EXHAUSTED", "Quota exceeded.", 1),
        (500, "INTERNAL", "oops", 2),
        (503, "UNAVAILABLE", "later", 5),
    ] {
        let mock = Mock::new((0..9).map(|_| error(code, status, message)).collect());
        mock.pull(BOOKS).expect(2, message);
        assert_eq!(mock.queries().len(), attempts, "{status}");
    }
}

#[test]
fn a_pull_that_fails_changes_nothing() {
    let denied = error(403, "PERMISSION_DENIED", "no");
    let mock = Mock::new(vec![last(&[1]), batch(&[2], "YQ==", "NOT_FINISHED"), denied]);
    mock.pull(BOOKS).expect(0, "1 entity");
    mock.pull(BOOKS).expect(2, "PERMISSION_DENIED");
    assert_eq!(mock.pulled(), [1]);
}

#[test]
fn a_missing_index_names_the_recommended_one() {
    let message = "no matching index found. recommended index is:\n- kind: Book\n  properties:\n  \
                   - name: a\n  - name: b\n    direction: desc\n";
    let mock = Mock::new(vec![error(400, "FAILED_PRECONDITION", message)]);
    mock.pull(&["--query", "SELECT * FROM Book WHERE a = 1 ORDER BY b DESC"])
        .expect(1, "Book(a, b desc)");
}
