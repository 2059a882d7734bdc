//! The Admin APIs' form of an index, Datastore's or Firestore's: their replies, gcloud's listings in
//! JSON or YAML, and firestore.indexes.json. JSON is read as YAML, whose parser gives each index's
//! line.

use std::ops::Range;

use serde::Deserialize;
use serde_json::{Value as Json, json};
use serde_saphyr::Spanned;

use super::database::{IndexDatabase, IndexHome};
use super::firestore::{self, ANCESTOR_SCOPE, FirestoreField, FirestoreIndex, direction_word};
use super::yaml::{self, VectorConfig};
use super::{Entry, Flaw, IndexDeclaration, IndexDeclarations, IndexInsertion, Mode};
use crate::formats::escape_json;
use crate::formats::{Place, Result};
use crate::model::{Direction, Index};

/// A reply of either API, or a firestore.indexes.json.
#[derive(Deserialize)]
struct ListedIndexes {
    indexes: Option<Vec<Spanned<ListedIndex>>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ListedIndex {
    state: Option<String>,

    // The Datastore Admin API has these.
    kind: Option<String>,
    index_id: Option<String>,
    ancestor: Option<String>,
    #[serde(default)]
    properties: Vec<ListedProperty>,

    // The Firestore Admin API has these.
    /// This is `projects/P/databases/D/collectionGroups/KIND/indexes/ID`.
    name: Option<String>,
    query_scope: Option<String>,
    api_scope: Option<String>,
    #[serde(default)]
    fields: Vec<ListedField>,
    density: Option<Json>,
    multikey: Option<Json>,
    unique: Option<Json>,

    /// The Firebase CLI has this in place of `name`. Its first files called it `collectionId`.
    #[serde(alias = "collectionId")]
    collection_group: Option<String>,
}

#[derive(Deserialize)]
struct ListedProperty {
    name: String,
    direction: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ListedField {
    field_path: String,
    order: Option<String>,
    array_config: Option<String>,
    vector_config: Option<VectorConfig>,
    search_config: Option<Json>,
    /// The Firebase CLI still takes this from its first files, for an order or `ARRAY_CONTAINS`.
    mode: Option<String>,
}

/// The parts of a Firestore index's resource name.
struct IndexResourceName<'a> {
    project: &'a str,
    database: &'a str,
    kind: &'a str,
    id: &'a str,
}

impl<'a> IndexResourceName<'a> {
    fn parse(name: &'a str) -> Option<Self> {
        let (project, rest) = name.strip_prefix("projects/")?.split_once("/databases/")?;
        let (database, rest) = rest.split_once("/collectionGroups/")?;
        let (kind, id) = rest.rsplit_once("/indexes/")?;
        Some(Self { project, database, kind, id })
    }
}

/// Whether the text tells what is deployed, as opposed to declaring it.
pub fn is_listing(text: &str) -> bool {
    let text = without_comments(text);
    ["indexId", "state"].iter().any(|field| {
        text.contains(&format!("\"{field}\":")) || text.contains(&format!("\n{field}: "))
    })
}

pub fn parse(text: &str) -> Result<IndexDeclarations> {
    let text = without_comments(text);
    let mut found = IndexDeclarations::default();
    if text.trim().is_empty() {
        found.refuse(1, "the Firebase CLI refuses an empty file; write {\"indexes\": []} in it");
        return Ok(found);
    }

    let mut is_for_firebase = false;
    for listed in parse_list(&text).map_err(yaml::fault)? {
        let line = listed.referenced.line();
        let declaration = listed.value.declaration(line, &mut found);
        found.declared.push(declaration.map_err(|cause| Place::Line(line).fault(cause))?);
        is_for_firebase |= listed.value.collection_group.is_some();
    }
    // Only the Firebase CLI's files have `collectionGroup`. The others list what is deployed.
    if is_for_firebase {
        found.refuse_repeats("the Firebase CLI");
    }
    Ok(found)
}

/// The indexes may be in an array, under `indexes`, or each in a document of its own.
fn parse_list(text: &str) -> Result<Vec<Spanned<ListedIndex>>, serde_saphyr::Error> {
    let start = text.trim_start();
    if start.starts_with('[') {
        return serde_saphyr::from_str(text);
    }
    // A firestore.indexes.json may have only overrides, or be an empty object.
    let is_wrapped = text.contains("\"indexes\"")
        || text.contains("\"fieldOverrides\"")
        || text.split_whitespace().collect::<String>() == "{}";
    if start.starts_with('{') && is_wrapped {
        let wrapper: ListedIndexes = serde_saphyr::from_str(text)?;
        return Ok(wrapper.indexes.unwrap_or_default());
    }
    serde_saphyr::from_multiple(text)
}

/// Replaces the `//` and `/* */` comments that the Firebase CLI allows in JSON with spaces. Every
/// other byte keeps its offset and its line. YAML is returned as it is.
fn without_comments(text: &str) -> String {
    if !text.trim_start_matches(super::BYTE_ORDER_MARK).trim_start().starts_with(['{', '[', '/']) {
        return text.to_owned();
    }
    let mut kept = String::with_capacity(text.len());
    let mut rest = text;
    while let Some(first) = rest.chars().next() {
        let comment = comment_len(rest);
        let len = match comment {
            Some(len) => len,
            None if first == '"' => string_len(rest),
            None => first.len_utf8(),
        };
        let (piece, after) = rest.split_at(len);
        if comment.is_some() {
            kept.extend(piece.bytes().map(|byte| if byte == b'\n' { '\n' } else { ' ' }));
        } else {
            kept.push_str(piece);
        }
        rest = after;
    }
    kept
}

/// The length in bytes of the comment that `text` starts with, if it starts with one.
fn comment_len(text: &str) -> Option<usize> {
    if text.starts_with("//") {
        return Some(text.find('\n').unwrap_or(text.len()));
    }
    let inside = text.strip_prefix("/*")?;
    Some(inside.find("*/").map_or(text.len(), |end| end + "/**/".len()))
}

/// The length in bytes of the JSON string that `text` starts with.
fn string_len(text: &str) -> usize {
    let mut chars = text.char_indices().skip(1);
    while let Some((offset, c)) = chars.next() {
        if c == '"' {
            return offset + 1;
        }
        if c == '\\' {
            chars.next();
        }
    }
    text.len()
}

/// The indexes in one page of either Admin API that serve Datastore's queries now.
pub fn ready_with_ids(reply: &Json) -> Vec<(String, Index)> {
    let listed = reply["indexes"].as_array().into_iter().flatten();
    listed.filter_map(ready_with_id).collect()
}

fn ready_with_id(json: &Json) -> Option<(String, Index)> {
    let listed = ListedIndex::deserialize(json).ok()?;
    // A reply has no lines, and its flaws are of no interest here.
    let entry = listed.entry(1, &mut IndexDeclarations::default()).ok()?;
    if listed.state.as_deref() != Some("READY") || !entry.serves_queries() {
        return None;
    }
    let id_in_name = listed.resource_name().map(|name| name.id);
    let id = listed.index_id.as_deref().or(id_in_name).unwrap_or_default();
    Some((id.to_owned(), entry.index.normalized()))
}

impl ListedIndex {
    fn resource_name(&self) -> Option<IndexResourceName<'_>> {
        IndexResourceName::parse(self.name.as_deref()?)
    }

    fn declaration(
        &self,
        line: u64,
        found: &mut IndexDeclarations,
    ) -> Result<IndexDeclaration, String> {
        let mut declaration = IndexDeclaration::from(self.entry(line, found)?);
        if let Some(name) = self.resource_name() {
            declaration.home = IndexHome {
                project: Some(name.project.to_owned()),
                is_project_known: true,
                database: Some(IndexDatabase::named(name.database)),
            };
        }
        if let Some(state) = &self.state
            && state != "READY"
        {
            let index = declaration.entry.index.clone();
            declaration.absence = Some(Flaw::NotReady(index, state.clone()));
        }
        if self.collection_group.is_some() && declaration.entry.index.ancestor {
            let reason = format!(
                "the Firebase CLI refuses the whole file for the scope {ANCESTOR_SCOPE}; \
                 declare ancestor indexes in index.yaml or in Terraform"
            );
            found.refuse(line, reason);
        }
        Ok(declaration)
    }

    fn entry(&self, line: u64, found: &mut IndexDeclarations) -> Result<Entry, String> {
        if let Some(kind) = &self.kind {
            return self.datastore_entry(kind, line, found);
        }
        let kind_in_name = self.resource_name().map(|name| name.kind);
        let Some(collection) = self.collection_group.as_deref().or(kind_in_name) else {
            return Err("expected an index, with its kind".to_owned());
        };

        let mut settings = Vec::new();
        let values = [&self.density, &self.multikey, &self.unique];
        for (name, value) in firestore::SETTINGS.into_iter().zip(values) {
            if let Some(value) = value {
                settings.push((name, value.clone()));
            }
        }
        let index = FirestoreIndex {
            collection,
            query_scope: self.query_scope.as_deref(),
            api_scope: self.api_scope.as_deref(),
            fields: self.fields.iter().map(ListedField::read).collect(),
            settings,
        };
        index.into_entry(line, found)
    }

    fn datastore_entry(
        &self,
        kind: &str,
        line: u64,
        found: &mut IndexDeclarations,
    ) -> Result<Entry, String> {
        let mut entry = Entry::of(Index::new(kind, []), line);
        entry.index.ancestor = firestore::has_ancestor(self.ancestor.as_deref())?;
        for property in &self.properties {
            let direction = match &property.direction {
                Some(word) => firestore::direction(word, line, found)?,
                None => Direction::Asc,
            };
            entry.push(&property.name, direction, None);
        }
        Ok(entry)
    }
}

impl ListedField {
    fn read(&self) -> FirestoreField<'_> {
        let old_mode = self.mode.as_deref();
        let mode = if let Some(config) = &self.vector_config {
            Some(Mode::from(config))
        } else if self.array_config.is_some() || old_mode == Some("ARRAY_CONTAINS") {
            Some(Mode::Contains)
        } else if self.search_config.is_some() {
            Some(Mode::Search)
        } else {
            None
        };
        let old_order = if mode.is_none() { old_mode } else { None };
        FirestoreField { path: &self.field_path, order: self.order.as_deref().or(old_order), mode }
    }
}

fn to_json(entry: &Entry) -> Json {
    let mut fields = Vec::new();
    for (field, mode) in firestore::fields(entry) {
        let mut json = json!({"fieldPath": field.name});
        match mode {
            Some(Mode::Vector { dimension }) => {
                json["vectorConfig"] = json!({"dimension": dimension, "flat": {}});
            }
            Some(Mode::Contains) => json["arrayConfig"] = json!("CONTAINS"),
            _ => json["order"] = json!(direction_word(field.direction)),
        }
        fields.push(json);
    }

    let mut json = json!({
        "collectionGroup": entry.index.kind,
        "queryScope": firestore::query_scope(entry),
        "apiScope": firestore::api_scope(entry),
        "fields": fields,
    });
    for (name, value) in firestore::settings(entry) {
        json[*name] = value.clone();
    }
    json
}

fn pretty(json: &Json) -> String {
    escape_json(&format!("{json:#}")).into_owned()
}

pub fn write(entries: &[Entry]) -> String {
    let indexes: Vec<_> = entries.iter().map(to_json).collect();
    pretty(&json!({"indexes": indexes, "fieldOverrides": []})) + "\n"
}

/// New indexes go first in the file's list, where no comma needs to be moved.
pub fn insertion(text: &str, entries: &[Entry]) -> Option<IndexInsertion> {
    let items: Vec<_> = entries
        .iter()
        .map(|entry| format!("\n{}", pretty(&to_json(entry))).replace('\n', "\n    "))
        .collect();
    let items = items.join(",");

    let json = without_comments(text);
    if let Some(start) = start_of_index_list(&json) {
        let is_empty = json[start..].trim_start().starts_with(']');
        let end = if is_empty { "\n  " } else { "," };
        return Some(IndexInsertion::at(start, items + end));
    }
    // The file has no list yet, so one is added just inside its opening brace.
    let start = json.find('{')? + 1;
    let is_empty = json[start..].trim_start().starts_with('}');
    let end = if is_empty { "\n" } else { "," };
    Some(IndexInsertion::at(start, format!("\n  \"indexes\": [{items}\n  ]{end}")))
}

/// The bytes of the first index that starts at or after an offset, and of the comma that goes with
/// it, in their order.
pub fn item_and_comma_from(text: &str, offset: usize) -> Option<Vec<Range<usize>>> {
    let json = without_comments(text);
    let from = offset.max(start_of_index_list(&json).unwrap_or(0));
    let start = from + json[from..].find('{')?;

    let mut depth = 0;
    let mut end = start;
    while end == start || depth > 0 {
        let first = json[end..].chars().next()?;
        match first {
            '{' => depth += 1,
            '}' => depth -= 1,
            _ => {}
        }
        end += if first == '"' { string_len(&json[end..]) } else { first.len_utf8() };
    }

    // The comma after it goes with it. The last in the list takes the one before it instead.
    let after = json[end..].trim_start();
    let before = json[..start].trim_end();
    let item = start..end;
    if after.starts_with(',') {
        let comma = json.len() - after.len();
        Some(vec![item, comma..comma + 1])
    } else if before.ends_with(',') {
        Some(vec![before.len() - 1..before.len(), item])
    } else {
        Some(vec![item])
    }
}

/// The offset just inside the outermost object's `indexes`. Each field override has a list of the
/// same name, deeper in.
fn start_of_index_list(json: &str) -> Option<usize> {
    let mut depth = 0;
    let mut rest = json;
    while let Some(first) = rest.chars().next() {
        let len = if first == '"' { string_len(rest) } else { first.len_utf8() };
        let (token, after) = rest.split_at(len);
        match token {
            "{" | "[" => depth += 1,
            "}" | "]" => depth -= 1,
            "\"indexes\"" if depth == 1 => {
                let value = after.trim_start().strip_prefix(':')?;
                let inside = value.trim_start().strip_prefix('[')?;
                return Some(json.len() - inside.len());
            }
            _ => {}
        }
        rest = after;
    }
    None
}
