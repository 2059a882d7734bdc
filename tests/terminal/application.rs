//! An application in the explorer, while its files change and its code sends queries.

use crate::pty::Pty;
use crate::{dslens, printed};

const APP: &str = "def newest(client):
    query = client.query(kind='Note', order=['-created'])
    query.add_filter('owner', '=', 'me')
    return query.fetch()
";
const INDEXES: &str = "indexes:
- kind: Note
  properties: [{name: owner}, {name: created, direction: desc}]
";

fn application() -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    let source = format!("from google.cloud import datastore\n\n{APP}");
    std::fs::write(folder.path().join("app.py"), source).unwrap();
    std::fs::write(folder.path().join("index.yaml"), INDEXES).unwrap();
    folder
}

#[test]
fn a_saved_file_shows_by_itself() {
    let folder = application();
    let mut pty = Pty::start(folder.path(), &["."]);
    pty.wait_for("no query will fail").let_rest();
    std::fs::write(folder.path().join("index.yaml"), "indexes:\n").unwrap();
    pty.wait_for("1 will fail").send("q").assert_restored();
}

#[test]
fn traffic_fills_in_the_tables_and_quitting_prints_the_report() {
    let folder = application();
    let mut pty = Pty::start(folder.path(), &[".", "--serve", "--host-port", "127.0.0.1:0"]);
    let screen = pty.wait_for("app.py:4").terminal.screen().contents();
    let address = screen.split_whitespace().find(|word| word.starts_with("127.0.0.1:")).unwrap();

    let gql = "SELECT * FROM Note WHERE tag = 'a' ORDER BY rank";
    let mut client =
        dslens(folder.path(), &["pull", "--project", "p", "--db", "w.redb", "--query", gql]);
    printed(client.env("DATASTORE_EMULATOR_HOST", address));
    pty.wait_for("1 will fail").send("i").assert_row(&["missing", "Note(tag,", "rank)"]);
    pty.send("q").wait_for("Missing indexes").assert_restored();
}
