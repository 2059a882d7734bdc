//! JSON that another service wrote: the rows inside an API's reply, and BigQuery's records for keys.
//!
//! An API usually wraps its rows, as in `{"data": [{…}, {…}], "next": "abc"}`. But an object with
//! a list inside may also be one entity, such as an order with its items. So a list is taken for the
//! rows only where that is all but certain, and otherwise a note tells the user of `--rows`.

use std::io::BufRead;

use serde_json::{Map, Value as Json};

use super::{Place, Result, json, rest};
use crate::model::{Id, Key, Partition, PathElement};

/// What APIs call their list of rows.
const USUAL_NAMES: [&str; 12] = [
    "data",
    "results",
    "items",
    "rows",
    "records",
    "value",
    "values",
    "hits",
    "entries",
    "docs",
    "documents",
    "features",
];
/// A line of JSON Lines with more fields than this is likelier an entity than a page of rows.
const MOST_FIELDS_OF_A_PAGE: usize = 3;
const READS_THE_WHOLE: &str = "--rows . reads the whole as one entity";

/// The fields that BigQuery adds to a row of a Datastore export.
pub const BIGQUERY_FIELDS: [&str; 2] = ["__error__", BIGQUERY_HAS_ERROR];
const BIGQUERY_HAS_ERROR: &str = "__has_error__";

/// The names that lead from a top-level value to its rows. With none, the value is a row itself.
#[derive(Clone, Default)]
pub struct RowsPath(Vec<String>);

/// What the start of a file shows of how its objects are laid out.
struct JsonOutline<'a> {
    first: &'a Map<String, Json>,
    /// Whether the file starts with that object, and not with an array of objects.
    is_bare: bool,
    /// Whether that object is all that the file holds.
    is_alone: bool,
    extension: &'a str,
}

impl RowsPath {
    /// Takes the path that `--rows` gives as `flag`, or else guesses one from the file's start.
    pub fn find(
        mut text: impl BufRead,
        extension: &str,
        flag: Option<&str>,
        notes: &mut Vec<String>,
    ) -> Result<Self> {
        let is_bare = text.fill_buf()?.trim_ascii_start().starts_with(b"{");
        let first_two = json::first_values(text, 2);
        let Some(first @ Json::Object(object)) = first_two.first() else {
            return Ok(Self::default());
        };

        if let Some(flag) = flag {
            return Self::named(flag, first);
        }
        if rest::entities_in(first).is_some() {
            return Ok(Self::default());
        }
        let is_alone = is_bare && first_two.len() == 1;
        Ok(JsonOutline { first: object, is_bare, is_alone, extension }.guess_rows(notes))
    }

    fn named(flag: &str, first: &Json) -> Result<Self> {
        let names = flag.split('.').filter(|name| !name.is_empty());
        let path = Self(names.map(str::to_owned).collect());
        if !path.0.is_empty() && path.list_in(first).is_none() {
            return Err(
                Place::File.fault(format!("there is no list at {flag}, which --rows names"))
            );
        }
        Ok(path)
    }

    fn list_in<'a>(&self, mut json: &'a Json) -> Option<&'a Vec<Json>> {
        for name in &self.0 {
            json = json.get(name)?;
        }
        json.as_array()
    }

    fn has_a_usual_name(&self) -> bool {
        self.0.last().is_some_and(|name| USUAL_NAMES.contains(&name.to_lowercase().as_str()))
    }

    fn dotted(&self) -> String {
        self.0.join(".")
    }

    /// The rows of one top-level value. One that has no list of objects there is a row itself.
    pub fn of<'a>(&self, json: &'a Json) -> impl Iterator<Item = &'a Map<String, Json>> + use<'a> {
        let rows = match self.list_in(json) {
            Some(list) if list.iter().all(Json::is_object) => list.as_slice(),
            _ => std::slice::from_ref(json),
        };
        rows.iter().filter_map(Json::as_object)
    }
}

impl JsonOutline<'_> {
    /// The path of the rows where that is all but certain. Otherwise the path is empty, which makes
    /// each object one entity.
    fn guess_rows(&self, notes: &mut Vec<String>) -> RowsPath {
        let lists = self.lists_of_objects();
        let usual: Vec<&RowsPath> = lists.iter().filter(|path| path.has_a_usual_name()).collect();
        let is_lines = matches!(self.extension, "jsonl" | "ndjson");
        let is_one_document = self.is_alone && !is_lines;

        // An object that holds one list and nothing else is only a wrapper, so nothing is lost.
        if let [only] = &lists[..]
            && only.0.len() == 1
            && self.first.len() == 1
            && (is_one_document || self.extension == "json")
        {
            return only.clone();
        }

        if is_one_document && let [path] = usual[..] {
            let name = path.dotted();
            notes.push(format!(
                "read the rows in {name} and nothing beside them; {READS_THE_WHOLE}"
            ));
            return path.clone();
        }

        let may_be_a_page = self.is_bare
            && !usual.is_empty()
            && (!is_lines || self.first.len() <= MOST_FIELDS_OF_A_PAGE);
        if let Some(likeliest) = usual.first().copied().or(lists.first())
            && (self.is_alone || may_be_a_page)
        {
            let name = likeliest.dotted();
            notes.push(format!(
                "each whole object is one entity; if the rows are in {name}, pass --rows {name}"
            ));
            return RowsPath::default();
        }

        if is_one_document && let Some(path) = self.usual_empty_list() {
            notes.push(format!("{} has no rows; {READS_THE_WHOLE}", path.dotted()));
            return path;
        }
        RowsPath::default()
    }

    /// The paths of the lists of objects, at the top or one object down.
    fn lists_of_objects(&self) -> Vec<RowsPath> {
        let mut paths = Vec::new();
        for (name, json) in self.first {
            if is_list_of_objects(json) {
                paths.push(RowsPath(vec![name.clone()]));
            }
            let Json::Object(inner) = json else { continue };
            for (inner_name, json) in inner {
                if is_list_of_objects(json) {
                    paths.push(RowsPath(vec![name.clone(), inner_name.clone()]));
                }
            }
        }
        paths
    }

    /// Finds where the rows would be in a reply that has none.
    fn usual_empty_list(&self) -> Option<RowsPath> {
        for (name, json) in self.first {
            let path = RowsPath(vec![name.clone()]);
            if json.as_array().is_some_and(Vec::is_empty) && path.has_a_usual_name() {
                return Some(path);
            }
        }
        None
    }
}

fn is_list_of_objects(json: &Json) -> bool {
    json.as_array().is_some_and(|rows| !rows.is_empty() && rows.iter().all(Json::is_object))
}

/// Reads a key from BigQuery's form of its path, such as `"Shop", "north", "Item", 12`.
pub fn bigquery_key(path: &str, namespace: &str) -> Option<Key> {
    let parts: Vec<Json> = serde_json::from_str(&format!("[{path}]")).ok()?;
    let mut elements = Vec::new();
    for pair in parts.chunks(2) {
        let [kind, id] = pair else { return None };
        let id = match id {
            Json::String(name) => Id::Name(name.clone()),
            number => Id::Int(number.as_i64()?),
        };
        elements.push(PathElement { kind: kind.as_str()?.into(), id });
    }

    if elements.is_empty() {
        return None;
    }
    Some(Key { partition: Partition::of_namespace(namespace), path: elements })
}

/// Turns each of BigQuery's key records into the `KEY(…)` that it stands for, and drops the fields
/// that BigQuery has added.
pub fn spell_keys(json: &mut Json) {
    if let Some(key) = key_in_record(json) {
        *json = key.to_string().into();
        return;
    }
    match json {
        Json::Array(elements) => elements.iter_mut().for_each(spell_keys),
        Json::Object(fields) => {
            if fields.contains_key(BIGQUERY_HAS_ERROR) {
                fields.retain(|name, _| !BIGQUERY_FIELDS.contains(&name.as_str()));
            }
            fields.values_mut().for_each(spell_keys);
        }
        _ => {}
    }
}

/// The key that the JSON stands for, if it has the fields of BigQuery's record for one.
fn key_in_record(json: &Json) -> Option<Key> {
    if json.get("kind").is_none() || json.get("app").is_none() {
        return None;
    }
    bigquery_key(json["path"].as_str()?, json["namespace"].as_str().unwrap_or_default())
}
