//! The indexes that errors recommend, after whatever a log did to the text.

use super::{Entry, xml};
use crate::formats::{Place, Result};
use crate::model::{Column, Direction, Index, unique};

pub const NATIVE_MODE: &str = "A database in Firestore's Native mode answers the Datastore API this way, \
    and index.yaml does not apply to it: check the database's mode in the console";

/// What comes just before a recommendation.
const LEADS: [&str; 3] = ["recommended index is", "index for this query is", "needs this index"];
const SIGNS: [&str; 5] =
    ["no matching index", "NEED_INDEX", "NeedIndex", "requires an index", "not ready to serve"];
/// How logs, pages and JSON spell what the service sent. The longer of two is first.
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
const FIELDS: [&str; 5] = ["kind:", "ancestor:", "properties:", "name:", "direction:"];
/// Past this, a log's lines are no longer those of one recommendation.
const MAX_BYTES: usize = 64 << 10;

/// An index file may quote an error in a comment, and is still a file.
pub fn is_error(text: &str) -> bool {
    let lines = || text.lines().map(|line| line.trim_start_matches('\u{feff}').trim());
    let first = lines().find(|line| !line.is_empty() && !line.starts_with('#'));
    let is_file = first
        .is_some_and(|line| line.starts_with("- kind:") || line.starts_with("indexes:"))
        || text.contains("<datastore-indexes");
    !is_file && LEADS.iter().chain(&SIGNS).any(|words| text.contains(words))
}

pub fn is_bare_error(text: &str) -> bool {
    is_error(text) && !LEADS.iter().any(|lead| text.contains(lead))
}

/// Each once, since a log repeats its errors.
pub fn parse(text: &str) -> Result<Vec<Entry>> {
    let mut text = text.to_owned();
    for (meaning, spellings) in SPELLINGS {
        spellings.iter().for_each(|spelling| text = text.replace(spelling, meaning));
    }
    LEADS[1..].iter().for_each(|lead| text = text.replace(lead, LEADS[0]));
    let recommendations: Vec<_> = text.split(LEADS[0]).skip(1).collect();
    let indexes = unique(
        recommendations
            .iter()
            .filter_map(|it| recommended(&it[..it.floor_char_boundary(MAX_BYTES)])),
    );
    match (&indexes[..], &recommendations[..]) {
        ([], []) => {
            Err(Place::File.fault(format!("this error recommends no index. {NATIVE_MODE}")))
        }
        ([], _) => Err(Place::File
            .fault("this error recommends an index, but it is cut short or cannot be read")),
        _ => Ok(indexes.iter().map(Entry::from).collect()),
    }
}

fn recommended(text: &str) -> Option<Index> {
    let index = match text.find("<datastore-index ") {
        Some(start) => {
            let element = text[start..].split_inclusive("</datastore-index>").next()?;
            xml::parse(element).ok()?.pop()?.index
        }
        None => from_fields(text)?,
    };
    Some(index).filter(|it| !it.columns.is_empty())
}

fn from_fields(text: &str) -> Option<Index> {
    let mut index: Option<Index> = None;
    for line in text.lines().filter(|line| !line.trim().is_empty()).take(250) {
        let fields = fields_in(line);
        if fields.is_empty() && index.is_some() {
            break;
        }
        for (field, value) in fields {
            match (field, &mut index) {
                ("kind:", None) => index = Some(Index::new(value, [])),
                ("kind:", Some(_)) => return index,
                ("ancestor:", Some(index)) => index.ancestor = matches!(value, "yes" | "true"),
                ("name:", Some(index)) => index
                    .columns
                    .push(Column::asc(value.replace(super::FIRESTORE_KEY, crate::model::KEY))),
                ("direction:", Some(index)) if value.starts_with("desc") => {
                    index.columns.last_mut()?.direction = Direction::Desc
                }
                _ => {}
            }
        }
    }
    index
}

/// Whatever comes before the first is the log's own.
fn fields_in(line: &str) -> Vec<(&'static str, &str)> {
    let starts_word = |at: usize| at == 0 || line[..at].ends_with([' ', '-', '"', '\'']);
    let found =
        FIELDS.iter().flat_map(|field| line.match_indices(field).map(|(at, _)| (at, *field)));
    let mut marks: Vec<_> = found.filter(|(at, _)| starts_word(*at)).collect();
    marks.sort();
    let ends = marks.iter().skip(1).map(|(at, _)| *at).chain([line.len()]);
    let field = |((at, field), end): (&(usize, &'static str), usize)| {
        let text = line[at + field.len()..end].trim_start();
        // On one line, nothing but a space parts the last name from the rest of the message.
        let is_open_ended = marks.len() > 1 && end == line.len();
        (*field, value_in(text, is_open_ended))
    };
    marks.iter().zip(ends).map(field).collect()
}

fn value_in(text: &str, ends_at_space: bool) -> &str {
    if let Some(quote @ ('"' | '\'')) = text.chars().next() {
        return text[1..].split(quote).next().unwrap_or_default();
    }
    let is_end = |c: char| "\"'`\\<>(){}[],;|".contains(c) || (ends_at_space && c == ' ');
    let value =
        text.split(is_end).next().unwrap_or_default().split("  ").next().unwrap_or_default();
    value.trim_end().trim_end_matches(" -").trim_end_matches('.')
}

#[cfg(test)]
mod tests {
    use super::super::{IndexFile, yaml_item};
    use super::*;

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
