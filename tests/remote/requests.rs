//! What is sent, and what never is.

use serde_json::json;

use crate::mock::{Mock, last};

#[test]
fn a_query_that_datastore_would_reject_is_not_sent() {
    let mock = Mock::new(Vec::new());
    mock.pull(&["--query", "SELECT * FROM Book WHERE title LIKE '%a%'"]).expect(1, "LIKE");
    mock.pull(&["--query", "SELECT title FROM Book"]).expect(2, "whole entities");
    mock.pull(&["--project", "a/../b:commit#"]).expect(2, "not a project id");
    mock.run(&["query", "--project", "p1", "SELECT * FROM Book"], &[]).expect(2, "--live");
    assert!(mock.requests().is_empty());
}

#[test]
fn a_database_and_a_namespace_go_in_the_body_and_the_header() {
    let mock = Mock::new(vec![last(&[])]);
    let gql = "SELECT * FROM Book WHERE __key__ > KEY(Book, 1)";
    mock.pull(&["--project", "p1", "--database", "eu", "--namespace", "n", "--query", gql])
        .expect(0, "");
    let request = &mock.queries()[0];
    let partition = json!({"projectId": "p1", "databaseId": "eu", "namespaceId": "n"});
    assert!(request.head.starts_with("post /v1/projects/p1:runquery "));
    assert!(request.head.contains("x-goog-request-params: project_id=p1&database_id=eu\r"));
    assert!(!request.head.contains("authorization"));
    assert_eq!(request.body["partitionId"], partition);
    assert_eq!(request.body["databaseId"], "eu");
    let filter = &request.body["query"]["filter"]["propertyFilter"];
    assert_eq!(filter["value"]["keyValue"]["partitionId"], partition);
}

#[test]
fn another_projects_key_is_sent_as_it_is() {
    let mock = Mock::new(vec![last(&[])]);
    let gql = "SELECT * FROM Book WHERE shelf = KEY(PROJECT('other'), Shelf, 1)";
    mock.run(&["query", "--live", gql], &[]).expect(0, "");
    let filter = &mock.queries()[0].body["query"]["filter"]["propertyFilter"];
    assert_eq!(filter["value"]["keyValue"]["partitionId"], json!({"projectId": "other"}));
}
