//! Holds the scan's tables to the real clients. Each program of `corpus/` is scanned, and is then run
//! against `dslens serve`. The shapes that arrive must be exactly those that the scan predicted.
//!
//! A program takes every branch that it has, and compares only with values that the scan cannot
//! know. It hands each query that its client refuses to `refused`, which fails unless an error is
//! raised, and prints a line. The scan must have predicted as many refusals as there are lines.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value as Json;

use crate::fixture::{Folder, go, said, succeed};

const RECORDING: &str = "arrived.gql";

fn program(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/toolchains/corpus").join(name)
}

/// What `check` makes of a program or of a recording.
#[derive(Default)]
struct Reading {
    sent: BTreeSet<String>,
    /// The lines of the sites whose queries are refused.
    refused: BTreeSet<u64>,
}

fn read(folder: &Folder, input: &Path) -> Reading {
    folder.write("index.yaml", "indexes: []\n");
    let mut check = folder.dslens(&["check", "--indexes", "index.yaml", "--format", "json"]);
    let output = check.arg(input).output().unwrap();
    assert!(!said(&output).contains("cannot be followed"), "{}", said(&output));

    let mut reading = Reading::default();
    for line in String::from_utf8(output.stdout).unwrap().lines() {
        let shape: Json = serde_json::from_str(line).unwrap();
        let Some(gql) = shape["gql"].as_str() else { continue };
        if line.contains("refused-by-library") {
            reading.refused.insert(shape["line"].as_u64().unwrap());
        } else {
            reading.sent.insert(bare_shape(gql));
        }
    }
    reading
}

/// A query without its limit, its values, its aliases and the order of its filters.
fn bare_shape(gql: &str) -> String {
    let mut words = Vec::new();
    let mut remaining = gql.split(' ');
    while let Some(word) = remaining.next() {
        if word == "AS" {
            // The comma between two aggregates comes after the alias.
            if remaining.next().is_some_and(|alias| alias.ends_with(',')) {
                words.push(",".to_owned());
            }
            continue;
        }
        let closing = &word[word.trim_end_matches(')').len()..];
        if word == "LIMIT" || word == "OFFSET" {
            break;
        }
        let is_value = word.starts_with(['@', '\'']);
        words.push(if is_value { format!("?{closing}") } else { word.to_owned() });
    }

    let text = words.join(" ").replace(" ,", ",");
    let (head, order) = text.split_once(" ORDER BY ").unwrap_or((&text, ""));
    let (select, filter) = head.split_once(" WHERE ").unwrap_or((head, ""));
    let mut conjuncts: Vec<_> = filter.split(" AND ").collect();
    conjuncts.sort_unstable();
    format!("{select} | {} | {order}", conjuncts.join(" AND "))
}

fn assert_predicted(name: &str, client: &mut Command) {
    let folder = Folder::new();
    let predicted = read(&folder, &program(name));
    assert!(predicted.sent.len() >= 10, "{:#?}", predicted.sent);

    client.arg(program(name));
    let mut serve = folder.dslens(&["serve", "--record", RECORDING, "--"]);
    serve.arg(client.get_program()).args(client.get_args());
    serve.envs(client.get_envs().filter_map(|(name, value)| Some((name, value?))));
    let inherited = ["PATH", "NODE_PATH", "GOCACHE"];
    serve.envs(std::env::vars().filter(|(name, _)| inherited.contains(&name.as_str())));
    // No client may look for credentials on a metadata server.
    serve.env("METADATA_SERVER_DETECTION", "none").env("NO_GCE_CHECK", "true");
    let refusals = succeed(&mut serve).lines().count();

    let arrived = read(&folder, &folder.path(RECORDING));
    let unforeseen: Vec<_> = arrived.sent.difference(&predicted.sent).collect();
    let unsent: Vec<_> = predicted.sent.difference(&arrived.sent).collect();
    assert!(
        unforeseen.is_empty() && unsent.is_empty(),
        "arrived, and not predicted: {unforeseen:#?}\npredicted, and did not arrive: {unsent:#?}"
    );
    assert_eq!(predicted.refused.len(), refusals, "predicted at {:?}", predicted.refused);
}

#[test]
#[ignore = "needs google-cloud-datastore"]
fn python_client() {
    assert_predicted("with_client.py", Command::new("python3").arg("-B"));
}

#[test]
#[ignore = "needs google-cloud-ndb"]
fn python_ndb() {
    assert_predicted("with_ndb.py", Command::new("python3").arg("-B"));
}

#[test]
#[ignore = "needs Node, with @google-cloud/datastore in NODE_PATH"]
fn node() {
    assert_predicted("with_node.js", &mut Command::new("node"));
}

#[test]
#[ignore = "needs Go and its Datastore client"]
fn golang() {
    assert_predicted("with_go.go", go(&[]).arg("run"));
}
