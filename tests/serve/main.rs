//! `dslens serve` as a process: its port, its guards, its files and its report.

#![cfg(unix)]
#![allow(clippy::unwrap_used, clippy::panic)]

mod bank;
mod server;

use std::io::{Read, Write};
use std::path::Path;

use serde_json::json;
use server::{ServerProcess, dslens};
use tempfile::tempdir;

const BOOKS: &str = "shelf,price\nsecret,1\nsecret,2\nopen,3\n";
const SORTED: &str = "SELECT * FROM Book WHERE shelf = 'secret' ORDER BY price DESC LIMIT 5";
/// The index that `SORTED` needs.
const INDEX: &str =
    "- kind: Book\n  properties:\n  - name: shelf\n  - name: price\n    direction: desc\n";

fn write(folder: &Path, name: &str, text: &str) {
    std::fs::write(folder.join(name), text).unwrap();
}

#[test]
fn an_edit_to_the_index_file_takes_effect_and_the_run_is_recorded() {
    let folder = tempdir().unwrap();
    let folder = folder.path();
    write(folder, "Book.csv", BOOKS);
    write(folder, "index.yaml", "indexes:\n- kind: Old\n  properties:\n  - name: a\n  - name: b\n");
    let flags = ["Book.csv", "--indexes", "index.yaml", "--record", "run.gql"];
    let server = ServerProcess::start(folder, &flags);

    let refusal = server.gql(SORTED)["error"].take();
    assert_eq!(refusal["status"], "FAILED_PRECONDITION");
    assert_eq!(
        refusal["message"],
        format!("no matching index found. recommended index is:\n{INDEX}")
    );

    write(folder, "index.yaml", &format!("indexes:\n{INDEX}"));
    let first = &server.gql(SORTED)["batch"]["entityResults"][0]["entity"];
    assert_eq!(
        first["key"],
        json!({"partitionId": {"projectId": "shop"}, "path": [{"kind": "Book", "id": "2"}]})
    );

    let report = server.shut_down();
    assert!(report.contains("Missing indexes") && report.contains("direction: desc"), "{report}");
    assert_eq!(
        std::fs::read_to_string(folder.join("run.gql")).unwrap(),
        "-- weight: 2\nSELECT * FROM Book WHERE shelf = @shelf ORDER BY price DESC LIMIT 5;\n"
    );
    let advice = dslens(folder, &["advise", "run.gql"]).output().unwrap();
    assert!(String::from_utf8_lossy(&advice.stdout).contains(INDEX));
}

#[test]
fn a_reset_brings_the_seed_data_back_and_keeps_another_processs_import() {
    let folder = tempdir().unwrap();
    let folder = folder.path();
    write(folder, "Book.csv", BOOKS);
    write(folder, "Shelf.csv", "floor\n1\n");
    let server = ServerProcess::start(folder, &["Book.csv", "--db", "w.redb"]);
    let count = |kind: &str| {
        let reply = server.gql(&format!("SELECT * FROM {kind}"));
        reply["batch"]["entityResults"].as_array().map_or(0, Vec::len)
    };

    let mutations = json!([
        {"delete": {"path": [{"kind": "Book", "id": 1}]}},
        {"insert": {"key": {"path": [{"kind": "Loan"}]}}},
    ]);
    server.call("commit", &json!({"mode": "NON_TRANSACTIONAL", "mutations": mutations})).unwrap();
    let import = dslens(folder, &["import", "--db", "w.redb", "Shelf.csv"]).output().unwrap();
    assert!(import.status.success());
    assert_eq!(["Book", "Loan", "Shelf"].map(count), [2, 1, 1]);

    let answer = server.post("reset", &[], "").unwrap();
    assert_eq!((answer.status, answer.text.as_str()), (200, "Resetting...\n"));
    assert_eq!(["Book", "Loan", "Shelf"].map(count), [3, 0, 1]);
}

/// Gives the exit status of `serve` around a shell script, which finds `SORTED` in `$GQL`.
fn status_around(folder: &Path, flags: &[&str], script: &str) -> Option<i32> {
    let mut command = dslens(folder, &["serve"]);
    command.env("DSLENS", env!("CARGO_BIN_EXE_dslens")).env("GQL", SORTED);
    command.args(flags).args(["--", "sh", "-c", script]);
    command.output().unwrap().status.code()
}

#[test]
fn the_exit_status_is_the_commands_or_one_for_a_refusal() {
    let folder = tempdir().unwrap();
    let folder = folder.path();
    write(folder, "index.yaml", "indexes:\n");
    let asks = r#""$DSLENS" pull --db w.redb --query "$GQL""#;
    let asks_and_passes = format!("{asks}; true");

    assert_eq!(status_around(folder, &[], asks), Some(0));
    assert_eq!(status_around(folder, &["--indexes", "index.yaml"], &asks_and_passes), Some(1));
    assert_eq!(status_around(folder, &[], "exit 7"), Some(7));
}

#[test]
fn a_web_page_is_refused_unless_it_is_allowed() {
    let folder = tempdir().unwrap();
    let server = ServerProcess::start(folder.path(), &["--allow-origin", "http://localhost:3000"]);
    let origins = [("http://example.com", 403), ("null", 403), ("http://localhost:3000", 200)];
    for (origin, status) in origins {
        assert_eq!(server.post("reset", &[("origin", origin)], "").unwrap().status, status);
    }
}

#[test]
fn bad_requests_are_refused_and_it_lives_on() {
    let folder = tempdir().unwrap();
    let server = ServerProcess::start(folder.path(), &[]);

    let nested_filters = r#"{"compositeFilter":{"filters":["#.repeat(5000);
    let too_deep = format!(r#"{{"query":{{"filter":{nested_filters}"#);
    let too_long = " ".repeat((10 << 20) + 1);
    let bodies = [
        ("{", "EOF"),
        (r#"{"querry": {}}"#, "querry"),
        (&too_deep, "recursion"),
        (&too_long, "10 MiB"),
    ];
    for (body, words) in bodies {
        let answer = server.post("v1/projects/shop:runQuery", &[], body).unwrap();
        assert!(answer.status == 400 && answer.text.contains(words), "{answer:?}");
    }

    let as_protobuf = [("content-type", "application/x-protobuf")];
    let answer = server.post("v1/projects/shop:commit", &as_protobuf, "\u{7f}\u{7f}").unwrap();
    assert_eq!(answer.status, 400);

    let mut stream = std::net::TcpStream::connect(&server.address).unwrap();
    stream.write_all(b"\x16\x03\x01 not http\r\n\r\n").unwrap();
    let _ = stream.read_to_end(&mut Vec::new());

    assert_eq!(server.gql("SELECT * FROM Book")["batch"]["moreResults"], "NO_MORE_RESULTS");
}
