//! Making an entity's key from the columns of its row.

use super::Schema;
use crate::formats::column::is_within;
use crate::formats::infer::key_literal;
use crate::formats::replies::{BIGQUERY_FIELDS, bigquery_key};
use crate::model::{Entity, Id, KEY, Key, Name, PathElement, Properties, Value};

/// In CSV, BigQuery spreads a key's record over these columns and some that repeat them.
pub const BIGQUERY_PATH: &str = "__key__.path";
const BIGQUERY_NAMESPACE: &str = "__key__.namespace";

impl Schema<'_> {
    /// Moves the key's columns from the properties into the key. Without one, the id is `row_id`.
    pub fn entity(&self, mut properties: Properties, row_id: i64) -> Result<Entity, String> {
        if self.has_bigquery_key
            && let Some(key) = take_bigquery_key(&mut properties)
        {
            return Ok(Entity { key, properties });
        }

        let path = self.take_parent(&mut properties)?;
        let mut key = Key { partition: self.options.partition.clone(), path };
        if let Some(column) = self.key_column() {
            match with_key_parsed(take(&mut properties, column)?) {
                // A key that names no partition goes in the one that the import is for.
                Value::Key(whole) if whole.partition.is_default() => key.path = whole.path,
                Value::Key(whole) => key = whole,
                value => key.path.push(self.path_element(self.kind.clone(), column, value)?),
            }
        } else {
            key.path.push(PathElement { kind: self.kind.clone(), id: Id::Int(row_id) });
        }

        if properties.get(KEY).is_some() {
            return Err(format!("{KEY} cannot be a property; use it as the key"));
        }
        Ok(Entity { key, properties })
    }

    /// The path of the parent that `--parent` names, which is empty without that flag.
    fn take_parent(&self, properties: &mut Properties) -> Result<Vec<PathElement>, String> {
        let Some((kind, column)) = &self.options.parent else {
            // The room is for the entity's own element, which the caller adds.
            return Ok(Vec::with_capacity(1));
        };
        match (kind, with_key_parsed(take(properties, column)?)) {
            (_, Value::Key(parent)) => Ok(parent.path),
            (Some(kind), value) => {
                Ok(vec![self.path_element(kind.as_str().into(), column, value)?])
            }
            (None, _) => Err(format!(
                "{column} is not a KEY(…); name the parent's kind, as in --parent Kind={column}"
            )),
        }
    }

    fn path_element(&self, kind: Name, column: &str, value: Value) -> Result<PathElement, String> {
        let id = match value {
            Value::Int(0) => {
                return Err(format!(
                    "{column} is 0, which cannot be an id; pass --type {column}=string to use names"
                ));
            }
            Value::Int(id) => Id::Int(id),
            Value::Text(text) => match self.stored_id(column, &text) {
                Some(id) => Id::Int(id),
                None => Id::Name(text),
            },
            other => {
                return Err(format!(
                    "{column} is of type {}; pass --type {column}=string to use it as a name",
                    other.type_of()
                ));
            }
        };
        Ok(PathElement { kind, id })
    }

    /// Where the stored keys have ids, `7` stays that entity though other rows have names.
    fn stored_id(&self, column: &str, text: &str) -> Option<i64> {
        if self.stored.last_id <= 0 || self.key_column() != Some(column) {
            return None;
        }
        if self.options.types.iter().any(|(name, _)| name == column) {
            return None;
        }
        let id: i64 = text.parse().ok()?;
        if id > 0 && id.to_string() == text { Some(id) } else { None }
    }
}

fn take(properties: &mut Properties, column: &str) -> Result<Value, String> {
    let Some(position) = properties.0.iter().position(|(name, _)| **name == *column) else {
        return Err(format!("{column} is empty, and the key needs it"));
    };
    let (_, field) = properties.0.remove(position);
    Ok(field.value)
}

/// A column of names may have a whole `KEY(…)` among them.
fn with_key_parsed(value: Value) -> Value {
    value.as_text().and_then(key_literal).unwrap_or(value)
}

/// Reads the key from BigQuery's columns, and removes those and the fields that BigQuery added.
fn take_bigquery_key(properties: &mut Properties) -> Option<Key> {
    let path = properties.get(BIGQUERY_PATH)?.value.as_text()?;
    let namespace = properties.get(BIGQUERY_NAMESPACE).and_then(|field| field.value.as_text());
    let key = bigquery_key(path, namespace.unwrap_or_default())?;
    properties.0.retain(|(name, _)| !is_within(name, KEY) && !BIGQUERY_FIELDS.contains(&&**name));
    Some(key)
}
