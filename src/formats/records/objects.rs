//! The objects of a JSON file, in both passes. Each leaf belongs to the column of its dotted path.

use std::borrow::Cow;

use serde_json::{Map, Value as Json};

use super::{Provenance, Schema};
use crate::formats::column::PlainColumn;
use crate::formats::infer::Evidence;
use crate::formats::write::exact_json;
use crate::formats::{Place, Result};
use crate::model::{Embedded, Field, KEY, MAX_NESTING, Name, Properties, Type, Value};

/// Where a value is in its record.
#[derive(Clone, Copy)]
struct JsonPosition<'a> {
    path: &'a str,
    /// How many embedded entities it is inside.
    depth: usize,
    is_in_list: bool,
    line: u64,
}

impl JsonPosition<'_> {
    fn refuse(self, cause: &str) -> Result<()> {
        Err(Place::Line(self.line).fault(format!("{}: {cause}", self.path)))
    }
}

/// What a value of JSON stands for, if it is not a list.
enum JsonElement<'a> {
    /// A string whose type its column decides.
    Text(&'a str),
    Typed(Value),
    /// An integer from 2⁶³ to 2⁶⁴, which Datastore has no type for.
    HugeInteger(&'a serde_json::Number),
    Object(&'a Map<String, Json>),
}

impl Schema<'_> {
    pub fn observe_object(&mut self, object: &Map<String, Json>, line: u64) -> Result<()> {
        self.observe_members(object, JsonPosition { path: "", depth: 0, is_in_list: false, line })
    }

    /// Observes the JSON in one cell of an exported table.
    pub(super) fn observe_cell_json(&mut self, json: &Json, path: &str, line: u64) -> Result<()> {
        self.observe_json(json, JsonPosition { path, depth: 0, is_in_list: false, line })
    }

    fn observe_members(
        &mut self,
        object: &Map<String, Json>,
        outer: JsonPosition<'_>,
    ) -> Result<()> {
        for (name, json) in object {
            if self.is_embedded_key(name, json, outer.path) {
                continue;
            }
            let path = path_within(outer.path, name);
            let position = JsonPosition { path: &path, ..outer };
            if name.is_empty() {
                return position.refuse("a property needs a name");
            }
            self.observe_json(json, position)?;
        }
        Ok(())
    }

    fn observe_json(&mut self, json: &Json, position: JsonPosition<'_>) -> Result<()> {
        let Json::Array(elements) = json else {
            return self.observe_element(json, position);
        };
        for element in elements {
            self.observe_element(element, JsonPosition { is_in_list: true, ..position })?;
        }
        Ok(())
    }

    fn observe_element(&mut self, json: &Json, position: JsonPosition<'_>) -> Result<()> {
        let line = position.line;
        match self.element(json, position.path) {
            Some(JsonElement::Text(text)) => self.column_at(position).observe_text(text, line),
            Some(JsonElement::Typed(value)) => self.column_at(position).observe_value(&value, line),
            Some(JsonElement::HugeInteger(number)) => {
                let column = self.column_at(position);
                column.value_types.insert(Type::Integer);
                column.evidence.observe_integer(None, number, line);
            }
            Some(JsonElement::Object(_)) if position.depth == MAX_NESTING => {
                return position.refuse("objects are nested deeper than the limit of 20");
            }
            Some(JsonElement::Object(inner)) => {
                self.observe_members(
                    inner,
                    JsonPosition { depth: position.depth + 1, ..position },
                )?;
            }
            None => {
                let cause = "Datastore has no lists within lists; wrap the inner ones in objects";
                return position.refuse(cause);
            }
        }
        Ok(())
    }

    fn column_at(&mut self, position: JsonPosition<'_>) -> &mut PlainColumn {
        let column_position = self.position_of(position.path, Evidence::of_json_strings);
        let column = &mut self.columns[column_position];
        column.is_list |= position.is_in_list;
        column
    }

    /// Returns `None` for an array.
    fn element<'j>(&self, json: &'j Json, path: &str) -> Option<JsonElement<'j>> {
        let is_export = self.provenance != Provenance::Foreign;
        Some(match json {
            Json::Array(_) => return None,
            Json::Null => JsonElement::Typed(Value::Null),
            Json::Bool(truth) => JsonElement::Typed(Value::Bool(*truth)),
            Json::Number(number) => match (number.as_i64(), number.as_f64()) {
                (Some(integer), _) => JsonElement::Typed(Value::Int(integer)),
                (None, Some(double)) if number.is_f64() => {
                    JsonElement::Typed(Value::Double(double))
                }
                _ => JsonElement::HugeInteger(number),
            },
            Json::String(text) if is_export && self.stores_only_strings(path) => {
                JsonElement::Typed(Value::text(text))
            }
            Json::String(text) if is_export => JsonElement::Typed(exact_json::read_string(text)),
            Json::String(text) => JsonElement::Text(text),
            Json::Object(object) if is_export => match exact_json::read_scalar(object) {
                Some(value) => JsonElement::Typed(value),
                None => JsonElement::Object(exact_json::members(object)),
            },
            Json::Object(object) => match exact_json::read_scalar(object) {
                // Such an object may well be an embedded entity, so only the user can say.
                Some(point @ Value::Point(..)) if self.is_said_to_be_points(path) => {
                    JsonElement::Typed(point)
                }
                _ => JsonElement::Object(object),
            },
        })
    }

    fn is_said_to_be_points(&self, path: &str) -> bool {
        self.options.types.iter().any(|(name, wanted)| name == path && *wanted == Type::Point)
    }

    fn stores_only_strings(&self, path: &str) -> bool {
        let stored = self.stored.stats.properties.get(path);
        stored.and_then(super::imposed_type) == Some(Type::String)
    }

    /// Whether a member is the key of an exported embedded entity, and so none of its properties.
    fn is_embedded_key(&self, name: &str, json: &Json, outer_path: &str) -> bool {
        self.provenance != Provenance::Foreign
            && name == KEY
            && !outer_path.is_empty()
            && exact_json::read_embedded_key(json).is_some()
    }

    /// Converts an object's members. `outer_path` is empty for a whole record.
    pub fn object_properties(
        &self,
        object: &Map<String, Json>,
        outer_path: &str,
    ) -> Result<Properties, String> {
        let mut fields = Vec::with_capacity(object.len());
        for (name, json) in object {
            if self.is_embedded_key(name, json, outer_path) {
                continue;
            }
            if let Some(field) = self.json_field(json, &path_within(outer_path, name))? {
                fields.push((self.shared_name(name), field));
            }
        }
        Ok(Properties(fields))
    }

    /// Uses a column's copy of the name where there is one, which saves an allocation.
    fn shared_name(&self, name: &str) -> Name {
        match self.positions.get_key_value(name) {
            Some((shared, _)) => shared.clone(),
            None => name.into(),
        }
    }

    /// `None` means that the JSON stands for no value.
    pub(super) fn json_field(&self, json: &Json, path: &str) -> Result<Option<Field>, String> {
        match self.element(json, path) {
            Some(JsonElement::Text(text)) => self.known_column(path)?.convert_text(text),
            Some(JsonElement::Typed(value)) => self.known_column(path)?.convert_value(value),
            Some(JsonElement::HugeInteger(number)) => {
                let column = self.known_column(path)?;
                if column.named_type.is_none() {
                    let flags = format!("--type {path}=string or --type {path}=double");
                    return Err(format!("{path}: {number} does not fit in 64 bits; pass {flags}"));
                }
                column.convert_text(&number.to_string())
            }
            Some(JsonElement::Object(object)) => self.embedded_field(object, path).map(Some),
            None => self.list_field(json.as_array().into_iter().flatten(), path).map(Some),
        }
    }

    fn embedded_field(&self, object: &Map<String, Json>, path: &str) -> Result<Field, String> {
        let mut embedded =
            Embedded { key: None, properties: self.object_properties(object, path)? };
        if self.provenance != Provenance::Foreign {
            embedded.key = object.get(KEY).and_then(exact_json::read_embedded_key);
        }
        Ok(Value::Entity(Box::new(embedded)).into())
    }

    fn list_field<'j>(
        &self,
        elements: impl Iterator<Item = &'j Json>,
        path: &str,
    ) -> Result<Field, String> {
        let mut fields = Vec::new();
        for element in elements {
            match self.json_field(element, path)? {
                // `--list` has split this element's text.
                Some(Field { value: Value::List(parts), .. }) => fields.extend(parts),
                Some(field) => fields.push(field),
                None => {}
            }
        }
        Ok(Value::List(fields).into())
    }

    fn known_column(&self, path: &str) -> Result<&PlainColumn, String> {
        match self.positions.get(path) {
            Some(position) => Ok(&self.columns[*position]),
            None => Err("the file changed while it was being read".to_owned()),
        }
    }
}

fn path_within<'a>(outer_path: &str, name: &'a str) -> Cow<'a, str> {
    if outer_path.is_empty() { name.into() } else { format!("{outer_path}.{name}").into() }
}
