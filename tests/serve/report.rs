//! The report after a run, and what fails one.

use std::path::Path;

use serde_json::{Value as Json, json};
use tempfile::{TempDir, tempdir};

use crate::server::dslens;
use crate::write;

const APP: &str = "from google.cloud import ndb

class Pet(ndb.Model):
    pass

def oldest(owner):
    return Pet.query(Pet.owner == owner).order(Pet.age).fetch(5)

def by_name(colour):
    return Pet.query(Pet.colour == colour).order(Pet.name).fetch(5)
";
/// The second serves `by_name`, and nothing uses the first.
const INDEXES: &str = "indexes:
- {kind: Pet, properties: [{name: a}, {name: b}]}
- {kind: Pet, properties: [{name: colour}, {name: name}]}
";
const OLDEST: &str = "SELECT * FROM Pet WHERE owner = 'a' ORDER BY age LIMIT 5";

fn application() -> TempDir {
    let folder = tempdir().unwrap();
    write(folder.path(), "app.py", APP);
    write(folder.path(), "index.yaml", INDEXES);
    folder
}

/// Runs a command that sends the queries and passes. Gives the exit status and the report.
fn run(folder: &Path, flags: &[&str], queries: &[&str]) -> (i32, String) {
    let script = r#"for gql; do "$0" pull --db w.redb --query "$gql" >/dev/null 2>&1; done; true"#;
    let mut command = dslens(folder, &["serve"]);
    command.args(flags).args(["--", "sh", "-c", script, env!("CARGO_BIN_EXE_dslens")]);
    let output = command.args(queries).output().unwrap();
    (output.status.code().unwrap(), String::from_utf8(output.stderr).unwrap())
}

#[test]
fn a_gap_in_the_index_file_fails_the_run_until_it_is_accepted() {
    let folder = application();
    let folder = folder.path();
    let (status, report) = run(folder, &[], &[OLDEST]);
    assert_eq!(status, 1);
    assert!(report.contains("it exercised 1 of the source's 2 query sites"), "{report}");
    assert_eq!(report.matches("app.py:7").count(), 1, "{report}");
    assert!(report.ends_with("✗ failed: production would refuse 1 query\n"), "{report}");

    assert_eq!(run(folder, &["--accept"], &[OLDEST]).0, 0);
    // The check knows nothing of the traffic, and must leave its entry.
    dslens(folder, &["check", "--accept", "."]).output().unwrap();
    std::fs::remove_file(folder.join("app.py")).unwrap();
    dslens(folder, &["check", "--accept", "."]).output().unwrap();
    let (status, report) = run(folder, &["--indexes", "index.yaml"], &[OLDEST]);
    assert!(status == 0 && report.ends_with("(1 accepted)\n"), "{report}");
    assert_eq!(run(folder, &[], &["SELECT * FROM Pet WHERE owner = 'a' ORDER BY name"]).0, 1);
}

#[test]
fn a_missing_index_does_not_fail_an_ignored_kind_or_an_application_with_no_index_file() {
    let folder = application();
    write(folder.path(), "dslens.toml", "kinds.Pet.ignore = true\n");
    assert_eq!(run(folder.path(), &[], &[OLDEST]).0, 0);

    let (status, report) = run(tempdir().unwrap().path(), &[], &[OLDEST]);
    assert!(status == 0 && report.contains("no index file to check 1 query against"), "{report}");
}

#[test]
fn the_screen_has_the_worst_and_the_file_has_everything() {
    let folder = application();
    let folder = folder.path();
    let queries: Vec<_> = (0..9).map(|n| format!("SELECT * FROM Pet ORDER BY p{n}, q")).collect();
    let queries: Vec<_> = queries.iter().map(String::as_str).chain([OLDEST]).collect();

    let (_, screen) = run(folder, &["--report", "run.json"], &queries);
    assert!(screen.lines().count() <= 40 && screen.contains("and 7 more"), "{screen}");
    let report: Json =
        serde_json::from_slice(&std::fs::read(folder.join("run.json")).unwrap()).unwrap();
    assert_eq!(report["passed"], false);
    assert_eq!(report["faults"][9]["places"], json!(["app.py:7"]));
    assert_eq!(report["missing_indexes"].as_array().unwrap().len(), 10);
    // The run did not use the other index either, but the source does.
    assert_eq!(report["unused_indexes"].as_array().unwrap().len(), 1);

    run(folder, &["--report", "run.md"], &[OLDEST]);
    let markdown = std::fs::read_to_string(folder.join("run.md")).unwrap();
    assert!(markdown.contains("# dslens serve fails") && markdown.contains("Pet(a, b)"));

    write(folder, "notes.md", "Mine.");
    assert_eq!(run(folder, &["--report", "notes.md"], &[]).0, 2);
}

#[test]
fn a_run_that_reads_more_than_its_limit_fails() {
    let folder = tempdir().unwrap();
    write(folder.path(), "Pet.csv", "age\n1\n2\n3\n");
    let all = ["SELECT * FROM Pet"];
    assert_eq!(run(folder.path(), &["Pet.csv", "--max-reads", "3"], &all).0, 0);
    let (status, report) = run(folder.path(), &["Pet.csv", "--max-reads", "2"], &all);
    assert!(status == 1 && report.ends_with("3 reads is over --max-reads 2\n"), "{report}");
}
