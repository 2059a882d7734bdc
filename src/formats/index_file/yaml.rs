//! index.yaml. It is edited as text, so that comments and order survive.

use std::ops::Range;

use serde::Deserialize;
use serde_saphyr::Spanned;

use crate::formats::{Place, Result};
use crate::model::{Column, Direction, Index};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    indexes: Option<Vec<Item>>,
    #[serde(rename = "application")]
    _application: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Item {
    kind: Spanned<String>,
    /// Written `yes` or `no`, as in YAML 1.1.
    ancestor: Option<Spanned<String>>,
    properties: Option<Vec<Property>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Property {
    name: String,
    direction: Option<Spanned<String>>,
    #[serde(rename = "mode")]
    _mode: Option<String>,
}

fn content_lines(text: &str) -> impl Iterator<Item = &str> {
    text.lines().filter(|line| {
        !matches!(line.trim_start_matches('\u{feff}').trim().chars().next(), None | Some('#'))
            && line.trim() != "---"
    })
}

pub fn parse(text: &str) -> Result<Vec<(Index, u64)>> {
    let items = match content_lines(text).next() {
        None => Ok(Vec::new()),
        Some(first) if first.trim_start().starts_with('-') => serde_saphyr::from_str(text),
        Some(_) => serde_saphyr::from_str(text).map(|file: File| file.indexes.unwrap_or_default()),
    };
    let items = items.map_err(|error| {
        let place = error.location().map_or(Place::File, |at| Place::At(at.line(), at.column()));
        let message = error.without_snippet().to_string();
        place.fault(message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause))
    })?;
    items.into_iter().map(index).collect()
}

/// Whether the word is one of `yes`; an error unless it is that or one of `no`.
fn choice(word: Option<Spanned<String>>, yes: &[&str], no: &[&str]) -> Result<bool> {
    let Some(Spanned { value, referenced: at, .. }) = word else { return Ok(false) };
    match value.to_ascii_lowercase().as_str() {
        word if yes.contains(&word) || no.contains(&word) => Ok(yes.contains(&word)),
        _ => Err(Place::At(at.line(), at.column())
            .fault(format!("expected {} or {}, found {value:?}", yes[0], no[0]))),
    }
}

fn index(item: Item) -> Result<(Index, u64)> {
    let column = |property: Property| {
        let descending =
            choice(property.direction, &["desc", "descending"], &["asc", "ascending"])?;
        Ok(Column::new(property.name, if descending { Direction::Desc } else { Direction::Asc }))
    };
    let index = Index {
        kind: item.kind.value,
        ancestor: choice(item.ancestor, &["yes", "true", "on"], &["no", "false", "off"])?,
        columns: item
            .properties
            .unwrap_or_default()
            .into_iter()
            .map(column)
            .collect::<Result<_>>()?,
    };
    Ok((index, item.kind.referenced.line()))
}

/// The list item at the start of a pasted message, without what follows it.
pub fn first_item(text: &str) -> String {
    let fields = ["- kind:", "ancestor:", "properties:", "- name:", "direction:"];
    let lines = content_lines(text)
        .take_while(|line| fields.iter().any(|field| line.trim_start().starts_with(field)));
    // Logs lose indentation, so it is made again.
    let indent = |line: &str| {
        fields
            .iter()
            .position(|field| line.starts_with(field))
            .map_or("", |at| ["", "  ", "  ", "  ", "    "][at])
    };
    lines.map(str::trim).map(|line| format!("{}{line}\n", indent(line))).collect()
}

/// Plain only where no YAML version could read it as anything but this string.
fn scalar(text: &str) -> String {
    let words = ["y", "n", "yes", "no", "on", "off", "true", "false", "null"];
    let plain = text.starts_with(|c: char| c.is_alphabetic() || c == '_')
        && text.chars().all(|c| c.is_alphanumeric() || matches!(c, '_' | '.' | '-'))
        && !words.contains(&text.to_ascii_lowercase().as_str());
    if plain {
        return text.to_owned();
    }
    let escape = |c: char| match c {
        '"' | '\\' => format!("\\{c}"),
        _ if c.is_control()
            || matches!(c, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}') =>
        {
            format!("\\u{:04x}", u32::from(c))
        }
        _ => c.to_string(),
    };
    format!("\"{}\"", text.chars().map(escape).collect::<String>())
}

/// One entry of the `indexes` list, as Datastore's own errors write it.
pub fn item(index: &Index) -> String {
    let mut text = format!("- kind: {}\n", scalar(&index.kind));
    if index.ancestor {
        text += "  ancestor: yes\n";
    }
    text += "  properties:\n";
    for column in &index.columns {
        text += &format!("  - name: {}\n", scalar(&column.name));
        if column.direction == Direction::Desc {
            text += "    direction: desc\n";
        }
    }
    text
}

/// What to replace, and with what. New indexes go above `# AUTOGENERATED`, since emulators rewrite
/// what is below it.
pub fn insertion(text: &str, indexes: &[Index]) -> (Range<usize>, String) {
    let first_item = content_lines(text).find(|line| line.trim_start().starts_with('-'));
    let indent = first_item.map_or("", |line| &line[..line.len() - line.trim_start().len()]);
    let indented =
        |index| item(index).lines().map(|line| format!("{indent}{line}\n")).collect::<String>();
    let items: Vec<_> = indexes.iter().map(indented).collect();
    if let Some(at) = text.find("indexes: []") {
        return (
            at + "indexes:".len()..at + "indexes: []".len(),
            format!("\n{}", items.join("\n").trim_end()),
        );
    }
    let is_marker =
        |at: &usize| text[..*at].ends_with('\n') && content_lines(&text[..*at]).next().is_some();
    match text.match_indices("# AUTOGENERATED").map(|(at, _)| at).find(is_marker) {
        Some(at) => (at..at, items.join("\n") + "\n"),
        None => {
            let newline = if text.ends_with('\n') { "" } else { "\n" };
            let heading = if content_lines(text).next().is_none() { "indexes:\n" } else { "" };
            (text.len()..text.len(), format!("{newline}{heading}\n{}", items.join("\n")))
        }
    }
}
