//! Every `dslens` line in a `sh` block of the manual is run, page by page and in order, and how its
//! output starts is held to a snapshot. One that opens the explorer runs in a pseudo-terminal.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::path::{Path, PathBuf};

use crate::dslens;
use crate::pty::Pty;

/// The files that the examples speak of.
const FILES: [(&str, &str); 4] = [
    ("books.csv", "isbn,title,price,tags\n0001,Apple pie,1200,food;sweet\n0002,Maps,800,travel\n"),
    ("queries.gql", "SELECT * FROM Book WHERE category = @c;\n"),
    ("app.py", "def shelf(client):\n    return client.query(kind='Book').fetch()\n"),
    ("index.yaml", include_str!("../../sample-data/index.yaml")),
];
const SHOWN_LINES: usize = 2;
const SHOWN_CHARACTERS: usize = 90;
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

pub fn pages() -> Vec<PathBuf> {
    let entries = std::fs::read_dir("docs").unwrap().map(|entry| entry.unwrap().path());
    let mut pages: Vec<_> = entries.filter(|path| path.is_file()).collect();
    pages.sort();
    pages.push("README.md".into());
    pages
}

pub fn folder_for_examples() -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in FILES {
        std::fs::write(folder.path().join(name), text).unwrap();
    }
    folder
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

/// The explorer opens unless the first word is a subcommand. `learn` opens it too.
fn opens_the_explorer(arguments: &[&str]) -> bool {
    match arguments {
        ["learn", rest @ ..] => {
            !["--list", "--handout", "--answers"].iter().any(|flag| rest.contains(flag))
        }
        [first, ..] => first.starts_with('-') || first.contains('.'),
        [] => true,
    }
}

/// Opens the explorer, quits it, and returns how its top line started.
fn explore(folder: &Path, arguments: &[&str]) -> String {
    let mut arguments = arguments.to_vec();
    if arguments.contains(&"--serve") {
        arguments.extend(["--host-port", "127.0.0.1:0"]);
    }
    let mut pty = Pty::start(folder, &arguments);
    let opening = if arguments.first() == Some(&"learn") {
        pty.wait_for("predict the verdict");
        "a lesson".to_owned()
    } else {
        let screen = pty.wait_for(" dslens  ").wait_for(" indexes ").terminal.screen().contents();
        what_is_open(&screen)
    };
    pty.signal("TERM");
    assert!(pty.child.wait().unwrap().success());
    opening
}

fn what_is_open(screen: &str) -> String {
    // The tables' top line has the temporary folder's name, and totals that come a little later.
    if screen.contains(" queries ━ indexes ") {
        return "an application's tables".to_owned();
    }
    let words = screen.lines().next().unwrap().split_whitespace();
    let before_the_rules =
        words.take_while(|word| !["serving", "gae2009", "firestore"].contains(word));
    before_the_rules.collect::<Vec<_>>().join(" ")
}

/// Runs a command to its end, and returns how its output started.
fn run(folder: &Path, arguments: &[&str], redirect: Option<&str>, server: &str) -> String {
    let mut arguments = arguments.to_vec();
    if arguments[0] == "serve" {
        // A server runs a command that is surely there and soon over, on a free port.
        arguments.truncate(arguments.iter().position(|it| *it == "--").unwrap_or(arguments.len()));
        arguments.extend(["--", env!("CARGO_BIN_EXE_dslens"), "key", "A/1", "--to", "gql"]);
    }
    let mut command = dslens(folder, &arguments);
    command.env("DATASTORE_EMULATOR_HOST", server).env("DSLENS_ACCESS_TOKEN", "unused");
    let output = command.output().unwrap();
    let complaint = String::from_utf8(output.stderr).unwrap();
    if arguments[0] == "pull" || arguments.contains(&"--live") {
        assert!(complaint.contains(STAND_IN), "{arguments:?} asked nothing: {complaint}");
        return "asks the server".to_owned();
    }
    assert!(output.status.success(), "{arguments:?}: {complaint}");
    if let Some(file) = redirect {
        std::fs::write(folder.join(file), &output.stdout).unwrap();
    }

    let text = String::from_utf8(output.stdout).unwrap() + &complaint;
    let lines = text.lines().filter(|line| !line.trim().is_empty()).take(SHOWN_LINES);
    let starts = lines.map(|line| line.chars().take(SHOWN_CHARACTERS).collect::<String>());
    starts.map(|start| start.trim_end().to_owned()).collect::<Vec<_>>().join("\n  ")
}

#[test]
fn every_example_does_what_it_did() {
    let server = stand_in_server();
    let mut transcript = String::new();
    for page in pages() {
        let folder = folder_for_examples();
        for line in examples(&page) {
            let words = shlex::split(&line).unwrap();
            let words: Vec<_> = words[1..].iter().map(String::as_str).collect();
            let (arguments, redirect) = match &words[..] {
                [arguments @ .., ">", file] => (arguments, Some(*file)),
                arguments => (arguments, None),
            };
            let outcome = if opens_the_explorer(arguments) {
                explore(folder.path(), arguments)
            } else {
                run(folder.path(), arguments, redirect, &server)
            };
            transcript += &format!("{}: dslens {}\n  {outcome}\n", page.display(), words.join(" "));
        }
    }
    insta::assert_snapshot!(transcript);
}
