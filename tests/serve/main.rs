//! `dslens serve` as a process: its port, its guards, its files and its report.

#![cfg(unix)]
#![allow(clippy::unwrap_used, clippy::panic)]

mod bank;
mod server;

use std::io::{Read, Write};
use std::process::Command;

use serde_json::json;
use server::Server;
use tempfile::tempdir;

const SORTED: &str = "SELECT * FROM Book WHERE shelf = 'secret' ORDER BY price DESC LIMIT 5";
const INDEX: &str =
    "- kind: Book\n  properties:\n  - name: shelf\n  - name: price\n    direction: desc\n";

#[test]
fn an_edit_to_the_index_file_takes_effect_and_the_run_is_recorded() {
    let folder = tempdir().unwrap();
    let write = |name: &str, text: &str| std::fs::write(folder.path().join(name), text).unwrap();
    write("Book.csv", "shelf,price\nsecret,1\nsecret,2\nopen,3\n");
    write("index.yaml", "indexes:\n- kind: Old\n  properties:\n  - name: a\n  - name: b\n");
    let server = Server::start(
        folder.path(),
        &["Book.csv", "--indexes", "index.yaml", "--record", "run.gql"],
    );
    let refusal = server.gql(SORTED)["error"].take();
    assert_eq!(refusal["status"], "FAILED_PRECONDITION");
    assert_eq!(
        refusal["message"],
        format!("no matching index found. recommended index is:\n{INDEX}")
    );

    write("index.yaml", &format!("indexes:\n{INDEX}"));
    let first = &server.gql(SORTED)["batch"]["entityResults"][0]["entity"];
    assert_eq!(
        first["key"],
        json!({"partitionId": {"projectId": "shop"}, "path": [{"kind": "Book", "id": "2"}]})
    );
    assert_eq!(server.post("reset", &[], "").unwrap(), (200, "Resetting...\n".to_owned()));
    assert!(server.gql(SORTED)["batch"]["entityResults"].is_null());

    let report = server.shut_down();
    assert!(report.contains("Missing indexes") && report.contains("direction: desc"), "{report}");
    let recorded = std::fs::read_to_string(folder.path().join("run.gql")).unwrap();
    assert_eq!(
        recorded,
        "-- weight: 3\nSELECT * FROM Book WHERE shelf = @shelf ORDER BY price DESC LIMIT 5;\n"
    );
    let advice = server::dslens(folder.path(), &["advise", "run.gql"]).output().unwrap();
    assert!(String::from_utf8_lossy(&advice.stdout).contains(INDEX));
}

#[test]
fn the_exit_status_is_the_commands_or_one_for_a_refusal() {
    let folder = tempdir().unwrap();
    std::fs::write(folder.path().join("index.yaml"), "indexes:\n").unwrap();
    let status = |flags: &[&str], script: &str| {
        let mut command: Command = server::dslens(folder.path(), &["serve"]);
        command.env("DSLENS", env!("CARGO_BIN_EXE_dslens")).env("GQL", SORTED);
        command.args(flags).args(["--", "sh", "-c", script]).output().unwrap().status.code()
    };
    let asks = r#""$DSLENS" pull --db w.redb --query "$GQL""#;
    assert_eq!(status(&[], asks), Some(0));
    assert_eq!(status(&["--indexes", "index.yaml"], &format!("{asks}; true")), Some(1));
    assert_eq!(status(&[], "exit 7"), Some(7));
}

#[test]
fn web_pages_and_bad_requests_are_refused_and_it_lives_on() {
    let folder = tempdir().unwrap();
    let server = Server::start(folder.path(), &["--allow-origin", "http://localhost:3000"]);
    let from = |origin| server.post("reset", &[("origin", origin)], "").unwrap().0;
    assert_eq!(
        [from("http://example.com"), from("null"), from("http://localhost:3000")],
        [403, 403, 200]
    );

    let deep =
        format!("{{\"query\":{{\"filter\":{}", "{\"compositeFilter\":{\"filters\":[".repeat(5000));
    for (body, words) in [
        ("{", "EOF"),
        (r#"{"querry": {}}"#, "querry"),
        (&deep, "recursion"),
        (&" ".repeat((10 << 20) + 1), "10 MiB"),
    ] {
        let (status, text) = server.post("v1/projects/shop:runQuery", &[], body).unwrap();
        assert!(status == 400 && text.contains(words), "{status} {text}");
    }
    let as_protobuf = [("content-type", "application/x-protobuf")];
    assert_eq!(
        server.post("v1/projects/shop:commit", &as_protobuf, "\u{7f}\u{7f}").unwrap().0,
        400
    );
    let mut stream = std::net::TcpStream::connect(&server.address).unwrap();
    stream.write_all(b"\x16\x03\x01 not http\r\n\r\n").unwrap();
    let _ = stream.read_to_end(&mut Vec::new());
    assert_eq!(server.gql("SELECT * FROM Book")["batch"]["moreResults"], "NO_MORE_RESULTS");
}
