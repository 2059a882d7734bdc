//! `dslens-accepted.toml`: the findings and blind spots that a team has decided to live with.
//!
//! ```toml
//! version = 1
//!
//! [files."shelf/pages.py".missing-index]
//! "SELECT * FROM Loan WHERE reader = @reader ORDER BY due DESC" = 1  # Only admins run it.
//! ```
//!
//! A table names a file and a rule. Each line in it says what the rule holds of, and at how many
//! places in that file. There are no line numbers, so moving code changes nothing here. Everything is
//! sorted, so that one finding more or less is one line of a diff.

use std::collections::BTreeMap;
use std::num::NonZeroU32;

use serde::Deserialize;
use toml_edit::{DocumentMut, Item, Key, Table, Value};

use super::{Place, Result, toml};
use crate::model::text::joined;

pub const ACCEPTED_FILE: &str = "dslens-accepted.toml";
const VERSION: i64 = 1;
const HEADING: &str = "\
# These findings and blind spots do not fail `dslens check`. Each number counts places in the file.
# `dslens check --accept` brings this up to date, and keeps your comments.
";

/// What identifies a finding or a blind spot from one run to the next.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct AcceptedKey {
    /// The way to the file from the folder of `dslens-accepted.toml`, with `/` between its parts.
    pub file: String,
    pub rule: String,
    /// A shape's GQL, an index, a line of code or the name of a library.
    pub subject: String,
}

/// At how many places each is accepted.
pub type AcceptedCounts = BTreeMap<AcceptedKey, u32>;

/// The version is read alone first, because another version may have any other keys.
#[derive(Deserialize)]
struct StatedVersion {
    version: i64,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct StoredAccepted {
    #[serde(rename = "version")]
    _version: i64,
    #[serde(default)]
    files: BTreeMap<String, SubjectsByRule>,
}

type SubjectsByRule = BTreeMap<String, BTreeMap<String, NonZeroU32>>;

pub fn parse(text: &str) -> Result<AcceptedCounts> {
    let mut counts = AcceptedCounts::new();
    if text.trim().is_empty() {
        return Ok(counts);
    }
    let StatedVersion { version } = toml::parse(text)?;
    if version != VERSION {
        let cause = format!("it has version {version}, and this dslens reads version {VERSION}");
        return Err(Place::File.fault(cause));
    }

    let stored: StoredAccepted = toml::parse(text)?;
    for (file, rules) in stored.files {
        for (rule, subjects) in rules {
            for (subject, count) in subjects {
                let key = AcceptedKey { file: file.clone(), rule: rule.clone(), subject };
                counts.insert(key, count.get());
            }
        }
    }
    Ok(counts)
}

/// The text of a file that holds exactly `counts`. Whatever it shares with `old_text` keeps the
/// comments that it has there.
pub fn rewritten(old_text: &str, counts: &AcceptedCounts) -> Result<String> {
    let old_body = old_text.trim_start_matches('\u{feff}');
    // A file that cannot be understood is not replaced.
    parse(old_body)?;
    let old = old_body.parse::<DocumentMut>().map_err(|error| Place::File.fault(error))?;

    let mut new = DocumentMut::new();
    let mut version = Key::new("version");
    version.leaf_decor_mut().set_prefix(HEADING);
    insert_number(&mut new, version, VERSION, Some(old.as_table()));
    new.set_trailing(old.trailing().as_str().unwrap_or_default());

    let entries: Vec<_> = counts.iter().collect();
    let mut files = without_heading();
    for of_file in entries.chunk_by(|(first, _), (second, _)| first.file == second.file) {
        let file = &of_file[0].0.file;
        let old_rules = old.get("files").and_then(|files| files.get(file));
        let mut rules = without_heading();
        for of_rule in of_file.chunk_by(|(first, _), (second, _)| first.rule == second.rule) {
            let rule = &of_rule[0].0.rule;
            let old_table = old_rules.and_then(|rules| rules.get(rule)).and_then(Item::as_table);
            rules.insert(rule, Item::Table(table_of(of_rule, old_table)));
        }
        files.insert(file, Item::Table(rules));
    }
    new.insert("files", Item::Table(files));

    let text = new.to_string();
    Ok(if old_text.contains("\r\n") { joined(text.lines(), "\r\n") + "\r\n" } else { text })
}

/// A table that holds only other tables, and so needs no heading of its own.
fn without_heading() -> Table {
    let mut table = Table::new();
    table.set_implicit(true);
    table
}

/// The table of one rule in one file.
fn table_of(entries: &[(&AcceptedKey, &u32)], old: Option<&Table>) -> Table {
    let mut table = Table::new();
    if let Some(old) = old {
        *table.decor_mut() = old.decor().clone();
    }
    for (key, count) in entries {
        insert_number(&mut table, Key::new(&key.subject), i64::from(**count), old);
    }
    table
}

/// Adds a line to a table, with the comments above and beside the same line of the old table.
fn insert_number(table: &mut Table, mut key: Key, number: i64, old: Option<&Table>) {
    let mut value = Value::from(number);
    if let Some((old_key, Item::Value(old_value))) = old.and_then(|old| old.get_key_value(&key)) {
        *key.leaf_decor_mut() = old_key.leaf_decor().clone();
        *value.decor_mut() = old_value.decor().clone();
    }
    table.insert_formatted(&key, Item::Value(value));
}

#[cfg(test)]
mod tests {
    use super::*;

    const FILE: &str = r#"# Ours.
version = 1

# The old pages.
[files."a.py".missing-index]
# Gone soon.
"SELECT * FROM A" = 1
"SELECT * FROM C" = 2 # Only admins.
"#;

    fn key(file: &str, rule: &str, subject: &str) -> AcceptedKey {
        AcceptedKey { file: file.into(), rule: rule.into(), subject: subject.into() }
    }

    #[test]
    fn a_rewrite_changes_only_the_lines_that_differ() {
        let mut counts = parse(FILE).unwrap();
        assert_eq!(rewritten(FILE, &counts).unwrap(), FILE);

        counts.remove(&key("a.py", "missing-index", "SELECT * FROM A"));
        counts.insert(key("a.py", "missing-index", "SELECT * FROM B"), 1);
        let expected = FILE.replace("# Gone soon.\n", "").replace("FROM A", "FROM B");
        assert_eq!(rewritten(FILE, &counts).unwrap(), expected);

        let from_windows = format!("\u{feff}{}", FILE.replace('\n', "\r\n"));
        assert_eq!(rewritten(&from_windows, &counts).unwrap(), expected.replace('\n', "\r\n"));
    }

    #[test]
    fn users_text_stays_text() {
        for text in ["a\"b'c", "x\n[files.y]", "\u{1b}[2J", "", "京都.py", "a\\b # c"] {
            let counts = AcceptedCounts::from([(key(text, text, text), 3)]);
            assert_eq!(parse(&rewritten("", &counts).unwrap()).unwrap(), counts);
        }
    }

    #[test]
    fn a_fault_has_its_cause_and_the_file_is_not_replaced() {
        for (right, wrong, cause) in [
            ("version = 1", "version = 2\nother = true", "it has version 2"),
            ("version = 1", "", "missing field `version`"),
            ("[files.", "[file.", "line 5, column 2: unknown field `file`"),
            ("= 2", "= 0", "line 8, column 21: invalid value"),
            ("# Gone soon.", "<<<<<<< HEAD", "line 6"),
        ] {
            let error = rewritten(&FILE.replace(right, wrong), &AcceptedCounts::new()).unwrap_err();
            assert!(error.to_string().contains(cause), "{error}");
        }
    }
}
