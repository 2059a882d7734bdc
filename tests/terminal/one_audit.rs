//! The explorer, `check`, `lint` and the server's report are views of one audit, so they agree.

use std::collections::BTreeSet;

use crate::pty::Pty;
use crate::{dslens, printed};

const APP: &str = "from google.cloud import ndb

class Note(ndb.Model):
    body = ndb.StringProperty(indexed=False)

def by_body(text):
    return Note.query(Note.body == text).fetch(10)

def newest(owner):
    return Note.query(Note.owner == owner).order(-Note.created).fetch(10)

def search(tag, by_rank):
    query = Note.query()
    if tag:
        query = query.filter(Note.tag == tag)
    if by_rank:
        query = query.order(Note.rank)
    return query.fetch(10)

def declared(a):
    return Note.query(Note.a == a).order(Note.b).fetch(10)
";

const INDEXES: &str = "indexes:
- kind: Note
  properties: [{name: a}, {name: b}]
- kind: Note
  properties: [{name: a}, {name: b}]
- kind: Note
  properties: [{name: rank}]
";

const FINDINGS: [&str; 5] = [
    "app.py:10: error[missing-index]",
    "app.py:13: warning[missing-index]",
    "app.py:7: error[unindexed-in-model]",
    "index.yaml:4: warning[duplicate-index]",
    "index.yaml:6: error[built-in-index]",
];

/// Each `FILE:LINE: SEVERITY[RULE]` in some output.
fn findings_in(text: &str) -> Vec<String> {
    let mut findings = BTreeSet::new();
    for line in text.lines() {
        let words: Vec<_> = line.split([' ', '│']).collect();
        for pair in words.windows(2) {
            let is_serious = pair[1].starts_with("error[") || pair[1].starts_with("warning[");
            if is_serious {
                findings.insert(format!("{} {}", pair[0], pair[1].trim_end_matches(':')));
            }
        }
    }
    findings.into_iter().collect()
}

/// Spells `::error file=a.py,line=7,title=rule::…` as the other views do.
fn without_annotations(text: &str) -> String {
    let mut lines = String::new();
    for line in text.lines().filter_map(|line| line.strip_prefix("::")) {
        let parts: Vec<_> = line.split([' ', '=', ',', ':']).collect();
        lines += &format!("{}:{}: {}[{}]\n", parts[2], parts[4], parts[0], parts[6]);
    }
    lines
}

#[test]
fn every_view_has_the_same_findings() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("app.py"), APP).unwrap();
    std::fs::write(folder.path().join("index.yaml"), INDEXES).unwrap();
    let run = |arguments: &[&str]| printed(&mut dslens(folder.path(), arguments));

    let check = run(&["check", ".", "--format", "github"]);
    assert_eq!(findings_in(&without_annotations(&check)), FINDINGS, "{check}");
    let lint = run(&["lint", "."]);
    assert_eq!(findings_in(&lint), FINDINGS, "{lint}");

    // The application sends a query whose index is declared, so the report calls none missing.
    let gql = "SELECT * FROM Note WHERE a = 1 ORDER BY b";
    let client = [env!("CARGO_BIN_EXE_dslens"), "pull", "--db", "w.redb", "--query", gql];
    let report = run(&[&["serve", "--"], &client[..]].concat());
    assert_eq!(findings_in(&report), FINDINGS, "{report}");
    assert!(!report.contains("Missing indexes"), "{report}");

    let mut pty = Pty::start(folder.path(), &["."]);
    pty.wait_for("2 will fail").wait_for("1 may fail");
    for finding in &FINDINGS[..3] {
        let (place, rule) = finding.split_once(": ").unwrap();
        pty.send(&format!("/{place}\t")).wait_for(&format!("╭ {place} ")).wait_for(rule);
        pty.send("\x1b").wait_until_gone(&format!("/ {place}"));
    }
    pty.send("i/Note(a\t").wait_for(FINDINGS[3]).send("\x1b").wait_until_gone("/ Note(a");
    pty.send("/rank\t").wait_for(FINDINGS[4]);
}
