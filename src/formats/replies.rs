//! JSON that another service wrote: the rows inside an API's reply, and BigQuery's records for keys.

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
/// The fields that BigQuery adds to a row of a Datastore export.
pub const BIGQUERY_FIELDS: [&str; 2] = ["__error__", "__has_error__"];

/// Where each top-level value has its rows. With no names, it is a row itself.
pub struct Rows(Vec<String>);

fn is_list_of_rows(json: &Json) -> bool {
    json.as_array().is_some_and(|rows| !rows.is_empty() && rows.iter().all(Json::is_object))
}

/// The paths of such lists, at the top or one object down.
fn lists_in(object: &Map<String, Json>) -> Vec<Vec<String>> {
    let mut paths = Vec::new();
    for (name, json) in object {
        paths.extend(is_list_of_rows(json).then(|| vec![name.clone()]));
        let inner =
            json.as_object().into_iter().flatten().filter(|(_, json)| is_list_of_rows(json));
        paths.extend(inner.map(|(inner, _)| vec![name.clone(), inner.clone()]));
    }
    paths
}

impl Rows {
    pub fn find(
        mut text: impl BufRead,
        extension: &str,
        flag: Option<&str>,
        notes: &mut Vec<String>,
    ) -> Result<Self> {
        let is_object = text.fill_buf()?.trim_ascii_start().starts_with(b"{");
        let first_two = json::first_values(text, 2);
        let whole = Self(Vec::new());
        let Some(first @ Json::Object(object)) = first_two.first() else { return Ok(whole) };
        if let Some(path) = flag {
            let rows =
                Self(path.split('.').filter(|it| !it.is_empty()).map(str::to_owned).collect());
            return match rows.0.is_empty() || rows.list(first).is_some() {
                true => Ok(rows),
                false => {
                    Err(Place::File
                        .fault(format!("there is no list at {path}, which --rows names")))
                }
            };
        }
        let (lists, is_alone) = (lists_in(object), is_object && first_two.len() == 1);
        let is_lines = matches!(extension, "jsonl" | "ndjson");
        // A line with more fields is likelier an order with its items.
        let may_be_a_page = !is_lines || object.len() <= 3;
        let is_usual = |path: &&Vec<String>| {
            path.last().is_some_and(|it| USUAL_NAMES.contains(&&*it.to_lowercase()))
        };
        match (&lists[..], &lists.iter().filter(is_usual).collect::<Vec<_>>()[..]) {
            _ if rest::entities_in(first).is_some() => Ok(whole),
            ([only], _)
                if object.len() == 1
                    && only.len() == 1
                    && !is_lines
                    && (is_alone || extension == "json") =>
            {
                Ok(Self(only.clone()))
            }
            (_, [usual]) if is_alone && !is_lines => {
                notes.push(format!("read the rows in {} and nothing beside them; --rows . reads the whole as one entity", usual.join(".")));
                Ok(Self(usual.to_vec()))
            }
            ([first, ..], usual)
                if is_alone || (is_object && may_be_a_page && !usual.is_empty()) =>
            {
                let path = usual.first().copied().unwrap_or(first).join(".");
                notes.push(format!(
                    "each whole object is one entity; if the rows are in {path}, pass --rows {path}"
                ));
                Ok(whole)
            }
            _ if is_alone && !is_lines => {
                let empty =
                    object.iter().filter(|(_, json)| json.as_array().is_some_and(Vec::is_empty));
                let path = empty.map(|(name, _)| vec![name.clone()]).find(|path| is_usual(&path));
                notes.extend(path.iter().map(|path| {
                    format!("{} has no rows; --rows . reads the whole as one entity", path[0])
                }));
                Ok(path.map_or(whole, Self))
            }
            _ => Ok(whole),
        }
    }

    fn list<'a>(&self, json: &'a Json) -> Option<&'a Vec<Json>> {
        self.0.iter().try_fold(json, |json, name| json.get(name))?.as_array()
    }

    pub fn of<'a>(&self, json: &'a Json) -> impl Iterator<Item = &'a Map<String, Json>> + use<'a> {
        let list = self.list(json).filter(|rows| rows.iter().all(Json::is_object));
        list.map_or(std::slice::from_ref(json), Vec::as_slice).iter().filter_map(Json::as_object)
    }
}

/// From a path such as `"Shop", "north", "Item", 12`.
pub fn bigquery_key(path: &str, namespace: &str) -> Option<Key> {
    let parts: Vec<Json> = serde_json::from_str(&format!("[{path}]")).ok()?;
    let element = |pair: &[Json]| {
        let id = match pair.get(1)? {
            Json::String(name) => Id::Name(name.clone()),
            id => Id::Int(id.as_i64()?),
        };
        Some(PathElement { kind: pair[0].as_str()?.into(), id })
    };
    let path =
        parts.chunks(2).map(element).collect::<Option<Vec<_>>>().filter(|path| !path.is_empty())?;
    Some(Key { partition: Partition::of_namespace(namespace), path })
}

/// Turns each of BigQuery's key records into the `KEY(…)` that it stands for.
pub fn spell_keys(json: &mut Json) {
    let key = json.get("kind").and(json.get("app")).and(json.get("path")).and_then(Json::as_str);
    let key =
        key.and_then(|path| bigquery_key(path, json["namespace"].as_str().unwrap_or_default()));
    match (key, json) {
        (Some(key), json) => *json = key.to_string().into(),
        (None, Json::Array(elements)) => elements.iter_mut().for_each(spell_keys),
        (None, Json::Object(fields)) => {
            if fields.contains_key(BIGQUERY_FIELDS[1]) {
                fields.retain(|name, _| !BIGQUERY_FIELDS.contains(&name.as_str()));
            }
            fields.values_mut().for_each(spell_keys)
        }
        _ => {}
    }
}
