//! The indexes that errors recommend, after whatever a log did to the text.
//!
//! A log may escape the error, put it on one line, or start each line with a prefix of its own, so
//! the recommendation is no longer YAML. It is read as a series of labels and values: the line
//! `web[1]: - kind: Task properties: - name: due` has the kind `Task` and the name `due`.

use super::{BYTE_ORDER_MARK, Entry, IndexDeclarations, xml};
use crate::formats::{Place, Result};
use crate::model::{Direction, Index, unique};

pub const NATIVE_MODE: &str = "A database in Firestore's Native mode answers the Datastore API this way, \
    and index.yaml does not apply to it: check the database's mode in the console";

/// One of these comes just before each recommendation.
const LEADS: [&str; 3] = ["recommended index is", "index for this query is", "needs this index"];
/// These mark an error about an index, whether or not it recommends one.
const SIGNS: [&str; 5] =
    ["no matching index", "NEED_INDEX", "NeedIndex", "requires an index", "not ready to serve"];
/// How logs, pages and JSON spell what the service sent. Where one spelling holds another, the
/// longer comes first.
const SPELLINGS: [(&str, &[&str]); 6] = [
    (
        "\n",
        &[
            "\\\\n", "\\r\\n", "\\n", "\r\n", "\r", "<br>", "<br/>", "<br />", "<BR>", "&#10;",
            "&#xA;", "#012", "%0A",
        ],
    ),
    (" ", &["&nbsp;", "\u{a0}", "\\t", "\t"]),
    ("\"", &["\\\\\\\"", "\\\"", "&quot;", "&#34;"]),
    ("'", &["\\'", "&#39;"]),
    ("<", &["&lt;", "\\u003c"]),
    (">", &["&gt;", "\\u003e"]),
];
const LABELS: [&str; 5] = ["kind:", "ancestor:", "properties:", "name:", "direction:"];
/// Past this, a log's lines are no longer those of one recommendation.
const MAX_BYTES: usize = 64 << 10;
/// An index has at most 100 properties, of two lines each.
const MAX_LINES: usize = 250;

/// Whether the text is an error about an index. An index file that quotes one in a comment is not.
pub fn is_error(text: &str) -> bool {
    let mut lines = text.lines().map(|line| line.trim_start_matches(BYTE_ORDER_MARK).trim());
    let first = lines.find(|line| !line.is_empty() && !line.starts_with('#')).unwrap_or_default();
    let is_yaml_file = first.starts_with("- kind:") || first.starts_with("indexes:");
    if is_yaml_file || text.contains("<datastore-indexes") {
        return false;
    }
    LEADS.iter().chain(&SIGNS).any(|words| text.contains(words))
}

/// Whether the text is an error about an index that recommends none.
pub fn is_bare_error(text: &str) -> bool {
    is_error(text) && !LEADS.iter().any(|lead| text.contains(lead))
}

/// Gives each recommended index once, since a log repeats its errors.
pub(super) fn parse(text: &str) -> Result<IndexDeclarations> {
    let text = as_sent(text);
    // `as_sent` has turned every lead into the first, and each recommendation follows one.
    let recommendations: Vec<_> = text.split(LEADS[0]).skip(1).collect();
    if recommendations.is_empty() {
        return Err(Place::File.fault(format!("this error recommends no index. {NATIVE_MODE}")));
    }

    let indexes = unique(recommendations.into_iter().filter_map(recommended));
    if indexes.is_empty() {
        let cause = "this error recommends an index, but it is cut short or cannot be read";
        return Err(Place::File.fault(cause));
    }
    let declared = indexes.iter().map(|index| Entry::from(index).into()).collect();
    Ok(IndexDeclarations { declared, flaws: Vec::new() })
}

/// Undoes a log's escapes, and gives every recommendation the same lead.
fn as_sent(logged: &str) -> String {
    let mut text = logged.to_owned();
    for (meaning, spellings) in SPELLINGS {
        for spelling in spellings {
            text = text.replace(spelling, meaning);
        }
    }
    for lead in &LEADS[1..] {
        text = text.replace(lead, LEADS[0]);
    }
    text
}

/// The index at the start of the text, in XML or in what was YAML.
fn recommended(text: &str) -> Option<Index> {
    let text = &text[..text.floor_char_boundary(MAX_BYTES)];
    let index = match text.find("<datastore-index ") {
        Some(start) => {
            let element = text[start..].split_inclusive("</datastore-index>").next()?;
            xml::parse(element).ok()?.declared.pop()?.entry.index
        }
        None => from_labels(text)?.index,
    };
    if index.columns.is_empty() { None } else { Some(index) }
}

/// Reads one index from its labels. It ends at a second `kind:`, or at a line without a label.
fn from_labels(text: &str) -> Option<Entry> {
    let mut entry: Option<Entry> = None;
    for line in text.lines().filter(|line| !line.trim().is_empty()).take(MAX_LINES) {
        let values = labelled_values(line);
        if values.is_empty() && entry.is_some() {
            break;
        }
        for (label, value) in values {
            match (label, &mut entry) {
                ("kind:", None) => entry = Some(Entry::of(Index::new(value, []), 1)),
                ("kind:", Some(_)) => return entry,
                ("ancestor:", Some(entry)) => {
                    entry.index.ancestor = matches!(value, "yes" | "true")
                }
                ("name:", Some(entry)) => entry.push(value, Direction::Asc, None),
                ("direction:", Some(entry)) if value.starts_with("desc") => {
                    entry.index.columns.last_mut()?.direction = Direction::Desc;
                }
                _ => {}
            }
        }
    }
    entry
}

/// Each label in the line, with its value. Whatever comes before the first is the log's own.
fn labelled_values(line: &str) -> Vec<(&'static str, &str)> {
    let labels = labels_in(line);
    let mut values = Vec::new();
    for (position, &(start, label)) in labels.iter().enumerate() {
        let next = labels.get(position + 1);
        let end = next.map_or(line.len(), |(next_start, _)| *next_start);
        let text = line[start + label.len()..end].trim_start();

        let value = if let Some(quoted) = quoted_value(text) {
            quoted
        } else if next.is_none() && labels.len() > 1 {
            // On one line, only a space parts the last name from the rest of the message.
            bare_value(text.split(' ').next().unwrap_or_default())
        } else {
            bare_value(text)
        };
        values.push((label, value));
    }
    values
}

/// The labels that start a word in the line, in order, each with its offset.
fn labels_in(line: &str) -> Vec<(usize, &'static str)> {
    let mut labels = Vec::new();
    for label in LABELS {
        for (start, _) in line.match_indices(label) {
            if start == 0 || line[..start].ends_with([' ', '-', '"', '\'']) {
                labels.push((start, label));
            }
        }
    }
    labels.sort();
    labels
}

/// What is inside the quotes, if the text starts with one.
fn quoted_value(text: &str) -> Option<&str> {
    let quote = text.chars().next().filter(|c| matches!(c, '"' | '\''))?;
    text[1..].split(quote).next()
}

/// A value without quotes ends at punctuation that names do not have, or at two spaces.
fn bare_value(text: &str) -> &str {
    let end = text.find(|c| "\"'`\\<>(){}[],;|".contains(c)).unwrap_or(text.len());
    let value = text[..end].split("  ").next().unwrap_or_default();
    // A last dash starts the next YAML item, and a full stop ends the message's sentence.
    value.trim_end().trim_end_matches(" -").trim_end_matches('.')
}

#[cfg(test)]
mod tests {
    use super::super::{IndexFile, yaml_item};
    use super::*;
    use crate::model::Column;

    #[test]
    fn an_error_reads_alike_however_it_was_logged() {
        let columns =
            [Column::asc("done"), Column::new("at.day", Direction::Desc), Column::asc("name")];
        let wanted = Index { ancestor: true, ..Index::new("Task", columns) };
        let error =
            format!("400 no matching index found. recommended index is:\n{}", yaml_item(&wanted));
        let prefixed =
            |prefix: &str| error.lines().map(|line| format!("{prefix}{line}\r\n")).collect();
        let element = "<datastore-index kind=\"Task\" ancestor=\"true\"><property name=\"done\"/>\n\
            INFO <property name=\"at.day\" direction=\"desc\"/><property name=\"name\"/></datastore-index>";
        for pasted in [
            format!("{error}\n\tat Foo.bar(name: x)\n{error}"),
            format!("{} at Foo.bar", error.replace('\n', " ")),
            format!("<pre>{}</pre>", error.replace('\n', "<br>").replace("  ", "&nbsp;&nbsp;")),
            format!("rpc error: desc = \"{}\"", error.trim_end()),
            format!("Error: '{}',", error.trim_end().replace('\n', "' +\n    '")),
            serde_json::json!({"message": error, "status": "FAILED_PRECONDITION"}).to_string(),
            serde_json::json!({"log": serde_json::json!({"message": error.trim_end()}).to_string()}).to_string(),
            prefixed("# "),
            prefixed("> "),
            prefixed("2026-01-02T03:04:05Z web[1]: "),
            error.replace("recommended index is", "\nThis query needs this index").replace("- ", ""),
            format!("The suggested index for this query is:\n {element}\n at <init>"),
            format!("The suggested index for this query is: {}", element.replace('<', "&lt;").replace('"', "&quot;")),
        ] {
            assert_eq!(IndexFile::parse(&pasted).unwrap().indexes, std::slice::from_ref(&wanted), "{pasted}");
        }
    }

    #[test]
    fn an_error_with_no_index_is_never_an_empty_list() {
        let cause = |text| IndexFile::parse(text).unwrap_err().cause;
        assert!(cause("9 FAILED_PRECONDITION: no matching index found.").contains("Native mode"));
        assert!(cause("# recommended index is:\n# - kind: Task\n#   prop…").contains("cut short"));
        let file = IndexFile::parse("# no matching index found\nindexes:\n").unwrap();
        assert!(!file.is_from_error);
    }
}
