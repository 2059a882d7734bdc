//! The Firestore Admin API's form of an index, which Terraform and the Firebase CLI pass on to it.
//!
//! | Field | Default | For a Datastore index |
//! |---|---|---|
//! | API scope | `ANY_API`, which is Native mode | `DATASTORE_MODE_API` |
//! | Query scope | `COLLECTION` | `COLLECTION_GROUP`, or `COLLECTION_RECURSIVE` with an ancestor |
//!
//! An index that does not end in `__name__` gets it added. gcloud relies on that being ascending in
//! Datastore mode, and it is read so here. The API's reference and the Firebase CLI give it the
//! direction of the last field, so it is written out wherever the two would differ.

use serde_json::Value as Json;

use super::entry::{FIRESTORE_KEY, OtherApi};
use super::{Entry, Flaw, IndexDeclarations, Mode};
use crate::model::text::joined;
use crate::model::{Column, Direction, Index, KEY};

pub const DATASTORE_MODE: &str = "DATASTORE_MODE_API";
pub const ANCESTOR_SCOPE: &str = "COLLECTION_RECURSIVE";
const KIND_SCOPE: &str = "COLLECTION_GROUP";
const DEFAULT_QUERY_SCOPE: &str = "COLLECTION";
const DEFAULT_API_SCOPE: &str = "ANY_API";
const API_SCOPES: [&str; 3] = [DEFAULT_API_SCOPE, DATASTORE_MODE, "MONGODB_COMPATIBLE_API"];
/// The names of the settings that only the other APIs' indexes vary.
pub const SETTINGS: [&str; 3] = ["density", "multikey", "unique"];

/// An index as it is written, before defaults are filled in.
pub struct FirestoreIndex<'a> {
    pub collection: &'a str,
    pub query_scope: Option<&'a str>,
    pub api_scope: Option<&'a str>,
    pub fields: Vec<FirestoreField<'a>>,
    pub settings: Vec<(&'static str, Json)>,
}

pub struct FirestoreField<'a> {
    pub path: &'a str,
    pub order: Option<&'a str>,
    pub mode: Option<Mode>,
}

impl FirestoreIndex<'_> {
    /// Reads the index, and notes in `found` whatever a deploy would refuse.
    pub fn into_entry(self, line: u64, found: &mut IndexDeclarations) -> Result<Entry, String> {
        let api_scope = self.api_scope.unwrap_or(DEFAULT_API_SCOPE);
        if !API_SCOPES.contains(&api_scope) {
            return Err(format!("expected {DATASTORE_MODE} or ANY_API, found {api_scope:?}"));
        }
        let query_scope = self.query_scope.unwrap_or(DEFAULT_QUERY_SCOPE);
        if ![DEFAULT_QUERY_SCOPE, KIND_SCOPE, ANCESTOR_SCOPE].contains(&query_scope) {
            return Err(format!(
                "expected {KIND_SCOPE} or {ANCESTOR_SCOPE}, found {query_scope:?}"
            ));
        }
        let is_for_datastore = api_scope == DATASTORE_MODE;

        let mut entry = Entry::of(Index::new(self.collection, []), line);
        entry.index.ancestor = query_scope == ANCESTOR_SCOPE;
        for field in &self.fields {
            let direction = field.direction(line, found)?;
            let name =
                if is_for_datastore { property_name(field.path)? } else { field.path.into() };
            entry.push(&name, direction, field.mode);
        }
        if self.fields.is_empty() {
            found.refuse(line, "an index needs at least one field");
        }

        if !is_for_datastore {
            entry.other_api = Some(OtherApi {
                api_scope: api_scope.to_owned(),
                query_scope: query_scope.to_owned(),
                settings: self.settings,
            });
            return Ok(entry);
        }
        if query_scope == DEFAULT_QUERY_SCOPE {
            let reason = format!(
                "a Datastore mode index cannot have the query scope COLLECTION, which is the \
                 default; write {KIND_SCOPE}"
            );
            found.refuse(line, reason);
        }
        if entry.modes.iter().any(|(_, mode)| *mode == Mode::Contains) {
            found.refuse(line, "Datastore mode indexes a list with an order, and has no CONTAINS");
        }
        if entry.serves_queries() {
            entry.index = entry.index.normalized();
        }
        Ok(entry)
    }
}

impl FirestoreField<'_> {
    fn direction(&self, line: u64, found: &mut IndexDeclarations) -> Result<Direction, String> {
        let path = self.path;
        match (self.order, self.mode) {
            (None, None) => found.refuse(line, format!("the field {path} needs an order")),
            (Some(_), Some(_)) => {
                found.refuse(line, format!("the field {path} has both an order and a config"));
            }
            _ => {}
        }
        match self.order {
            Some(word) => direction(word, line, found),
            None => Ok(Direction::Asc),
        }
    }
}

/// Reads a direction of either Admin API. index.yaml's words for it are noted as a flaw.
pub fn direction(
    word: &str,
    line: u64,
    found: &mut IndexDeclarations,
) -> Result<Direction, String> {
    let direction = match word.to_ascii_lowercase().as_str() {
        "ascending" | "asc" => Direction::Asc,
        "descending" | "desc" => Direction::Desc,
        _ => return Err(format!("expected ASCENDING or DESCENDING, found {word:?}")),
    };
    let wanted = direction_word(direction);
    if word != wanted {
        found.flaws.push((line, Flaw::Misspelt { found: word.to_owned(), wanted }));
    }
    Ok(direction)
}

pub fn direction_word(direction: Direction) -> &'static str {
    match direction {
        Direction::Asc => "ASCENDING",
        Direction::Desc => "DESCENDING",
    }
}

/// Reads the Datastore Admin API's `ancestor`, which `google_datastore_index` shares.
pub fn has_ancestor(word: Option<&str>) -> Result<bool, String> {
    match word {
        None | Some("NONE") => Ok(false),
        Some("ALL_ANCESTORS") => Ok(true),
        Some(other) => Err(format!("expected NONE or ALL_ANCESTORS, found {other:?}")),
    }
}

pub fn api_scope(entry: &Entry) -> &str {
    match &entry.other_api {
        Some(other) => &other.api_scope,
        None => DATASTORE_MODE,
    }
}

pub fn query_scope(entry: &Entry) -> &str {
    match &entry.other_api {
        Some(other) => &other.query_scope,
        None if entry.index.ancestor => ANCESTOR_SCOPE,
        None => KIND_SCOPE,
    }
}

pub fn settings(entry: &Entry) -> &[(&'static str, Json)] {
    match &entry.other_api {
        Some(other) => &other.settings,
        None => &[],
    }
}

/// The fields to write for an entry. Each column's name is its field path.
pub fn fields(entry: &Entry) -> Vec<(Column, Option<Mode>)> {
    let mut fields = Vec::new();
    for (column, mode) in entry.columns() {
        let path = if column.name == KEY {
            FIRESTORE_KEY.to_owned()
        } else if entry.other_api.is_some() {
            column.name.clone()
        } else {
            field_path(&column.name)
        };
        fields.push((Column::new(path, column.direction), mode));
    }

    // Google's tools disagree on the key's direction after a descending field, so it is written
    // out.
    if entry.serves_queries()
        && let Some(last) = entry.index.columns.last()
        && last.name != KEY
        && last.direction == Direction::Desc
    {
        fields.push((Column::asc(FIRESTORE_KEY), None));
    }
    fields
}

/// The field path of a property: `address.post-code` is written ``address.`post-code` ``.
fn field_path(name: &str) -> String {
    if name.split('.').any(str::is_empty) {
        return quoted_segment(name);
    }
    joined(name.split('.').map(quoted_segment), ".")
}

fn quoted_segment(segment: &str) -> String {
    let is_simple = segment.starts_with(|c: char| !c.is_ascii_digit())
        && segment.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    if is_simple {
        return segment.to_owned();
    }
    format!("`{}`", segment.replace('\\', "\\\\").replace('`', "\\`"))
}

/// The property that a field path names. Datastore's indexes do not tell a dot in a name from a
/// dot between names, so `` `a.b` `` and `a.b` are the same property.
fn property_name(path: &str) -> Result<String, String> {
    let mut name = String::new();
    let mut is_in_quotes = false;
    let mut chars = path.chars();
    while let Some(c) = chars.next() {
        match c {
            '`' => is_in_quotes = !is_in_quotes,
            '\\' if is_in_quotes => name.extend(chars.next()),
            _ => name.push(c),
        }
    }
    if is_in_quotes {
        return Err(format!("the field path {path:?} never closes its backtick"));
    }
    Ok(name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_field_path_quotes_each_segment_that_is_not_an_identifier() {
        for (name, path) in [
            ("a_1.b", "a_1.b"),
            ("address.post-code", "address.`post-code`"),
            ("1st", "`1st`"),
            ("a`b\\", "`a\\`b\\\\`"),
            (".a", "`.a`"),
        ] {
            assert_eq!(field_path(name), path);
            assert_eq!(property_name(path).unwrap(), name);
        }
        assert_eq!(property_name("`a.b`.`c`").unwrap(), "a.b.c");
        assert!(property_name("`a").is_err());
    }
}
