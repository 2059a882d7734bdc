//! Every `dslens` line in a `sh` block of the manual is run, page by page and in order.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::path::{Path, PathBuf};

/// The files that the examples speak of.
const FILES: [(&str, &str); 4] = [
    ("books.csv", "isbn,title,price,tags\n0001,Apple pie,1200,food;sweet\n0002,Maps,800,travel\n"),
    ("queries.gql", "SELECT * FROM Book WHERE category = @c;\n"),
    ("app.py", "def shelf(client):\n    return client.query(kind='Book').fetch()\n"),
    ("index.yaml", include_str!("../../sample-data/index.yaml")),
];
const STAND_IN: &str = "this server is a stand-in";

/// Refuses every request, which shows that an example for a live database got as far as asking.
fn stand_in_server() -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    std::thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let mut lines = BufReader::new(&stream).lines();
            lines.find(|line| line.as_ref().is_ok_and(String::is_empty));
            let body = format!(
                r#"{{"error": {{"code": 403, "status": "PERMISSION_DENIED", "message": "{STAND_IN}"}}}}"#
            );
            let _ = write!(
                &stream,
                "HTTP/1.1 403 Forbidden\r\nConnection: close\r\nContent-Length: {}\r\n\r\n{body}",
                body.len()
            );
            lines.for_each(drop);
        }
    });
    address
}

fn examples(page: &Path) -> Vec<String> {
    let text = std::fs::read_to_string(page).unwrap().replace("\\\n", " ");
    let blocks = text.split("```sh\n").skip(1).filter_map(|rest| rest.split("```").next());
    blocks
        .flat_map(str::lines)
        .filter(|line| line.starts_with("dslens"))
        .map(str::to_owned)
        .collect()
}

/// A server runs a command that is surely there and soon over, on a free port.
fn with_an_end(arguments: &[String]) -> Vec<String> {
    if arguments.first().is_none_or(|first| first != "serve") {
        return arguments.to_vec();
    }
    let own = arguments.iter().take_while(|word| *word != "--").cloned();
    own.chain(["--", env!("CARGO_BIN_EXE_dslens"), "--version"].map(str::to_owned)).collect()
}

#[test]
fn every_example_runs() {
    let mut pages: Vec<PathBuf> =
        std::fs::read_dir("docs").unwrap().map(|entry| entry.unwrap().path()).collect();
    pages.push("README.md".into());
    let (server, mut ran) = (stand_in_server(), 0);
    for page in pages {
        let folder = tempfile::tempdir().unwrap();
        FILES
            .iter()
            .for_each(|(name, text)| std::fs::write(folder.path().join(name), text).unwrap());
        for line in examples(&page) {
            let words = shlex::split(&line).unwrap();
            let (command, redirect) =
                words.split_at(words.iter().position(|word| word == ">").unwrap_or(words.len()));
            let output = super::dslens(folder.path(), &with_an_end(&command[1..]))
                .env("DATASTORE_EMULATOR_HOST", &server)
                .env("DSLENS_ACCESS_TOKEN", "unused")
                .output()
                .unwrap();
            let complaint = String::from_utf8_lossy(&output.stderr);
            let as_far_as_it_can =
                complaint.contains("needs a terminal") || complaint.contains(STAND_IN);
            assert!(
                output.status.success() || as_far_as_it_can,
                "{}: {line}\n{complaint}",
                page.display()
            );
            redirect
                .get(1)
                .into_iter()
                .for_each(|file| std::fs::write(folder.path().join(file), &output.stdout).unwrap());
            ran += 1;
        }
    }
    assert!(ran > 20, "only {ran} examples were found");
}
