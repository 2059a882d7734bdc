//! The Admin APIs' form of an index, Datastore's or Firestore's: their replies, gcloud's listings in
//! JSON or YAML, and firestore.indexes.json. JSON is read as YAML, for the sake of its lines.

use std::ops::Range;

use serde::Deserialize;
use serde_json::{Value as Json, json};
use serde_saphyr::Spanned;

use super::yaml::{self, VectorConfig};
use super::{Entry, FIRESTORE_KEY, Flaw, Mode, Parsed};
use crate::formats::{Place, Result};
use crate::model::{Direction, Index, KEY};

pub const DATASTORE_MODE: &str = "DATASTORE_MODE_API";

#[derive(Deserialize)]
struct Wrapper {
    indexes: Option<Vec<Spanned<Listed>>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Listed {
    #[serde(alias = "collectionGroup", alias = "collectionId")]
    kind: Option<String>,
    /// `projects/P/databases/D/collectionGroups/KIND/indexes/ID`.
    name: Option<String>,
    index_id: Option<String>,
    #[serde(alias = "queryScope")]
    ancestor: Option<String>,
    api_scope: Option<String>,
    #[serde(default)]
    properties: Vec<Field>,
    #[serde(default)]
    fields: Vec<Field>,
    state: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Field {
    #[serde(alias = "fieldPath")]
    name: String,
    #[serde(alias = "order")]
    direction: Option<String>,
    vector_config: Option<VectorConfig>,
}

/// Whether the text tells what is deployed, as opposed to declaring it.
pub fn is_listing(text: &str) -> bool {
    ["indexId", "state"].iter().any(|field| {
        text.contains(&format!("\"{field}\":")) || text.contains(&format!("\n{field}: "))
    })
}

pub fn parse(text: &str) -> Result<Parsed> {
    // The Firebase CLI takes comments, and starts a new file with some.
    let uncommented = |line| if str::trim_start(line).starts_with("//") { "" } else { line };
    let text = text.lines().map(uncommented).collect::<Vec<_>>().join("\n");
    let is_wrapped = text.contains("\"indexes\"") || text.split_whitespace().eq(["{}"]);
    let listed = match text.trim_start().chars().next() {
        Some('[') => serde_saphyr::from_str(&text),
        Some('{') if is_wrapped => {
            serde_saphyr::from_str(&text).map(|it: Wrapper| it.indexes.unwrap_or_default())
        }
        _ => serde_saphyr::from_multiple(&text),
    };
    let mut parsed = Parsed::default();
    for Spanned { value: listed, referenced, .. } in listed.map_err(yaml::fault)? {
        let line = referenced.line();
        let entry = listed.entry(line).map_err(|cause| Place::Line(line).fault(cause))?;
        if listed.is_native() {
            parsed.flaws.push((line, Flaw::NativeMode(entry.index.clone())));
        }
        match listed.state.filter(|state| state != "READY") {
            Some(state) => parsed.flaws.push((line, Flaw::NotReady(entry.index, state))),
            None => parsed.entries.push(entry),
        }
    }
    Ok(parsed)
}

/// Of one page of either Admin API: the indexes that serve Datastore's queries now.
pub fn ready_with_ids(reply: &Json) -> Vec<(String, Index)> {
    let ready = |json: &Json| {
        let listed = Listed::deserialize(json).ok()?;
        let entry = listed.entry(1).ok().filter(|entry| entry.modes.is_empty())?;
        let in_name = listed.name.as_deref().and_then(|name| name.rsplit('/').next());
        let id = listed.index_id.as_deref().or(in_name).unwrap_or_default();
        let serves = listed.state.as_deref() == Some("READY") && !listed.is_native();
        serves.then(|| (id.to_owned(), entry.index.normalized()))
    };
    reply["indexes"].as_array().into_iter().flatten().filter_map(ready).collect()
}

impl Listed {
    fn is_native(&self) -> bool {
        !self.fields.is_empty() && self.api_scope.as_deref() != Some(DATASTORE_MODE)
    }

    fn entry(&self, line: u64) -> Result<Entry, String> {
        let in_name = self.name.as_deref().and_then(|name| {
            Some(name.split_once("/collectionGroups/")?.1.rsplit_once("/indexes/")?.0)
        });
        let kind = self.kind.as_deref().or(in_name).ok_or("expected an index, with its kind")?;
        let mut entry = Entry::new(kind, has_ancestor(self.ancestor.as_deref())?, line);
        for field in self.properties.iter().chain(&self.fields) {
            let mode = field.vector_config.as_ref().map(Mode::from);
            let name = if self.fields.is_empty() { &field.name } else { unquoted(&field.name) };
            entry.push(name, direction(field.direction.as_deref())?, mode);
        }
        Ok(entry)
    }
}

/// Firestore puts a name that is not an identifier in backquotes.
pub fn unquoted(field_path: &str) -> &str {
    let inner = field_path.strip_prefix('`').and_then(|rest| rest.strip_suffix('`'));
    inner.filter(|inner| !inner.contains('`')).unwrap_or(field_path)
}

/// From Datastore's `ancestor`, or Firestore's `queryScope`.
pub fn has_ancestor(scope: Option<&str>) -> Result<bool, String> {
    match scope.unwrap_or("NONE") {
        "ALL_ANCESTORS" | "COLLECTION_RECURSIVE" | "true" => Ok(true),
        "NONE" | "COLLECTION_GROUP" | "COLLECTION" | "false" => Ok(false),
        other => Err(format!("expected NONE, ALL_ANCESTORS or a query scope, found {other:?}")),
    }
}

pub fn direction(word: Option<&str>) -> Result<Direction, String> {
    match word.unwrap_or("ASCENDING") {
        "ASCENDING" | "asc" => Ok(Direction::Asc),
        "DESCENDING" | "desc" => Ok(Direction::Desc),
        other => Err(format!("expected ASCENDING or DESCENDING, found {other:?}")),
    }
}

pub fn direction_word(direction: Direction) -> &'static str {
    if direction == Direction::Asc { "ASCENDING" } else { "DESCENDING" }
}

pub fn query_scope(index: &Index) -> &'static str {
    if index.ancestor { "COLLECTION_RECURSIVE" } else { "COLLECTION_GROUP" }
}

pub fn field_path(name: &str) -> &str {
    if name == KEY { FIRESTORE_KEY } else { name }
}

fn to_json(entry: &Entry) -> Json {
    let fields = entry.columns().map(|(column, mode)| match mode {
        Some(Mode::Vector { dimension }) => {
            json!({"fieldPath": column.name, "vectorConfig": {"dimension": dimension, "flat": {}}})
        }
        _ => json!({"fieldPath": field_path(&column.name), "order": direction_word(column.direction)}),
    });
    json!({
        "collectionGroup": entry.index.kind,
        "queryScope": query_scope(&entry.index),
        "apiScope": DATASTORE_MODE,
        "fields": fields.collect::<Vec<_>>(),
    })
}

pub fn write(entries: &[Entry]) -> String {
    let indexes: Vec<_> = entries.iter().map(to_json).collect();
    format!("{:#}\n", json!({"indexes": indexes, "fieldOverrides": []}))
}

/// What to replace, and with what. New indexes go first, where no commas need to be moved.
pub fn insertion(text: &str, entries: &[Entry]) -> (Range<usize>, String) {
    let is_commented =
        |at: usize| text[..at].rsplit('\n').next().is_some_and(|it| it.contains("//"));
    let field = text.match_indices("\"indexes\"").map(|(at, _)| at).find(|at| !is_commented(*at));
    let Some(at) = field.and_then(|field| Some(field + text[field..].find('[')? + 1)) else {
        return (0..0, String::new());
    };
    let items =
        entries.iter().map(|entry| format!("\n{:#}", to_json(entry)).replace('\n', "\n    "));
    let end = if text[at..].trim_start().starts_with(']') { "\n  " } else { "," };
    (at..at, items.collect::<Vec<_>>().join(",") + end)
}
