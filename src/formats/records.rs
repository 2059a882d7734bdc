//! Plain rows and objects as entities. A first pass gathers evidence on each column; a second
//! converts with the one type that was settled for it.

use serde_json::{Map, Value as Json};

use super::column::{Column, Hints, is_within};
use super::delimited::Table;
use super::infer::{Evidence, Interpretation};
use super::replies::{BIGQUERY_FIELDS, bigquery_key};
use super::{ImportOptions, Place, Result, Stored, parse_as};
use crate::model::text::nearest;
use crate::model::{
    Embedded, Entity, Field, Id, KEY, Key, MAX_NESTING, Name, PathElement, Properties, Type, Value,
};

const BIGQUERY_PATH: &str = "__key__.path";

/// The columns of one file, by dotted path, in the order met.
pub struct Schema<'a> {
    options: &'a ImportOptions,
    stored: &'a Stored,
    kind: Name,
    columns: Vec<Column>,
    numbers: foldhash::HashMap<Name, usize>,
    has_bigquery_columns: bool,
    pub notes: Vec<String>,
}

impl<'a> Schema<'a> {
    pub fn new(kind: &str, options: &'a ImportOptions, stored: &'a Stored) -> Self {
        Self {
            options,
            stored,
            kind: kind.into(),
            columns: Vec::new(),
            numbers: Default::default(),
            has_bigquery_columns: false,
            notes: Vec::new(),
        }
    }

    fn column(&mut self, path: &str, evidence: fn() -> Evidence) -> &mut Column {
        let number = self.numbers.get(path).copied().unwrap_or_else(|| {
            self.columns.push(Column::new(path, evidence, self.options));
            self.numbers.insert(path.into(), self.columns.len() - 1);
            self.columns.len() - 1
        });
        &mut self.columns[number]
    }

    /// Makes a column for each named cell of a header. Returns each cell's column.
    pub fn header(&mut self, table: &Table) -> Vec<Option<usize>> {
        let mut number = |at: usize| {
            let column = self.column(&table.header[at], Evidence::default);
            if let Some(Some(declared)) = table.types.get(at) {
                column.named_type = column.named_type.or(declared.of);
                column.unindexed |= declared.is_unindexed;
            }
            self.columns.len() - 1
        };
        (0..table.header.len())
            .map(|at| (!table.header[at].is_empty()).then(|| number(at)))
            .collect()
    }

    pub fn observe_row<'t>(
        &mut self,
        cells: impl Iterator<Item = (Option<usize>, &'t str)>,
        line: u64,
    ) {
        for (number, text) in cells.filter(|(_, text)| !text.is_empty()) {
            number.into_iter().for_each(|number| self.columns[number].observe_text(text, line));
        }
    }

    pub fn observe_object(
        &mut self,
        object: &Map<String, Json>,
        outer: &str,
        in_list: bool,
        depth: usize,
        line: u64,
    ) -> Result<()> {
        for (name, json) in object {
            let path = if outer.is_empty() { name.clone() } else { format!("{outer}.{name}") };
            let fault = |cause: &str| Err(Place::Line(line).fault(format!("{path}: {cause}")));
            let in_list = in_list || json.is_array();
            for element in json.as_array().map_or(std::slice::from_ref(json), Vec::as_slice) {
                let native = match element {
                    _ if name.is_empty() => return fault("a property needs a name"),
                    Json::Array(_) => {
                        return fault(
                            "Datastore has no lists within lists; wrap the inner ones in objects",
                        );
                    }
                    Json::Object(_) if depth == MAX_NESTING => {
                        return fault("objects are nested deeper than the limit of 20");
                    }
                    Json::Object(inner) => {
                        self.observe_object(inner, &path, in_list, depth + 1, line)?;
                        continue;
                    }
                    Json::String(_) => None,
                    Json::Null => Some(Type::Null),
                    Json::Bool(_) => Some(Type::Boolean),
                    Json::Number(number) => {
                        Some(if number.is_f64() { Type::Double } else { Type::Integer })
                    }
                };
                let column = self.column(&path, Evidence::dates_only);
                column.is_list |= in_list;
                native.into_iter().for_each(|of| *column.native.entry(of).or_default() += 1);
                element.as_str().into_iter().for_each(|text| column.observe_text(text, line));
                if native == Some(Type::Integer)
                    && element.as_i64().is_none_or(|n| n.unsigned_abs() > 1 << 53)
                {
                    column.evidence.too_precise.get_or_insert_with(|| (line, element.to_string()));
                }
            }
        }
        Ok(())
    }

    /// Settles each column's type. `usual` is the decimal mark that the file's delimiter suggests.
    pub fn conclude(&mut self, usual: Option<Interpretation>) -> Result<()> {
        self.check_flags()?;
        self.has_bigquery_columns = self.numbers.contains_key(BIGQUERY_PATH);
        let chosen = self
            .options
            .decimal
            .map(Interpretation::Number)
            .into_iter()
            .chain(self.options.dates.map(Interpretation::Date));
        let excluded: Vec<_> = chosen.filter_map(Interpretation::rival).collect();
        // A column that fits one reading only settles it for the columns that fit both.
        let only = |column: &Column| {
            if let [only] = column.evidence.fitting()[..] { Some(only) } else { None }
        };
        let settled: Vec<_> = self.columns.iter().filter_map(only).collect();
        let unopposed =
            |reading: &Interpretation| reading.rival().filter(|rival| !settled.contains(rival));
        let ruled_out: Vec<_> = settled.iter().filter_map(unopposed).collect();

        let key = self.key_column().map(str::to_owned);
        for column in &mut self.columns {
            let by_habit = usual
                .filter(|_| column.evidence.disputes_a_point())
                .and_then(|usual| unopposed(&usual));
            let stored = match key.as_deref() == Some(&column.path) {
                // A name of digits is not the id that it looks like.
                true => (self.stored.stats.entities > 0 && self.stored.last_id == 0)
                    .then_some(Type::String),
                false => self
                    .stored
                    .stats
                    .properties
                    .get(&*column.path)
                    .filter(|it| !it.derived)
                    .and_then(|it| it.main_type()),
            };
            if key.as_deref() == Some(&column.path) {
                column.named_type =
                    column.named_type.or(stored.filter(|_| !column.native.is_empty()));
            } else if let Some(kept) = self.stored.stats.properties.get(&*column.path) {
                self.notes
                    .extend(column.follow(kept).map(|note| format!("{}: {note}", column.path)));
            }
            let hints = Hints {
                ruled_out: &[&ruled_out[..], by_habit.as_slice()].concat(),
                excluded: &excluded,
                stored,
            };
            let notes = column.settle(self.options, &hints).map_err(|(line, cause)| {
                Place::Line(line).fault(format!("{}: {cause}", column.path))
            })?;
            self.notes.extend(notes.into_iter().map(|note| format!("{}: {note}", column.path)));
        }
        Ok(())
    }

    fn check_flags(&self) -> Result<()> {
        let ImportOptions { key, parent, types, lists, unindexed, .. } = self.options;
        let named = key.iter().chain(parent.iter().map(|(_, column)| column)).chain(unindexed);
        let paths = || self.columns.iter().map(|column| &*column.path);
        let exists = |name: &&String| paths().any(|path| is_within(path, name));
        let mut named = named
            .chain(types.iter().map(|(name, _)| name))
            .chain(lists.iter().map(|(name, _)| name));
        let Some(unknown) = named.find(|name| !exists(name)).filter(|_| !self.columns.is_empty())
        else {
            return Ok(());
        };
        let hint = nearest(unknown, paths())
            .map(|near| format!("; did you mean {near}?"))
            .unwrap_or_default();
        Err(Place::File.fault(format!("there is no column {unknown}{hint}")))
    }

    /// Each column with its type in words.
    pub fn describe(&self) -> Vec<(String, String)> {
        let describe = |column: &Column| {
            let role = match &*column.path {
                path if Some(path) == self.key_column() => ", the key",
                _ if column.unindexed => ", unindexed",
                _ => "",
            };
            let types = if column.types().is_empty() {
                "empty".to_owned()
            } else {
                column.types().join(" | ")
            };
            (
                column.path.to_string(),
                format!("{types}{}{role}", if column.is_list { " list" } else { "" }),
            )
        };
        self.columns.iter().map(describe).collect()
    }

    pub fn key_column(&self) -> Option<&str> {
        self.options.key.as_deref().or(self.numbers.contains_key(KEY).then_some(KEY))
    }

    /// Copies the names that entities share. Counting references to one, while another thread reads
    /// the entities before, would have the two fighting over its cache line.
    pub fn renew_names(&mut self) {
        let paths = self.columns.iter_mut().map(|column| &mut column.path);
        paths.chain([&mut self.kind]).for_each(|name| *name = Name::from(&**name));
    }

    pub fn row_properties<'t>(
        &self,
        cells: impl Iterator<Item = (Option<usize>, &'t str)>,
        line: u64,
    ) -> Result<Properties> {
        let mut fields = Vec::with_capacity(self.columns.len());
        for (at, (number, text)) in cells.enumerate() {
            let Some(column) =
                number.filter(|_| !text.is_empty()).map(|number| &self.columns[number])
            else {
                continue;
            };
            let field = column
                .convert(text)
                .map_err(|cause| Place::At(line, at as u64 + 1).fault(cause))?;
            fields.extend(field.map(|field| (column.path.clone(), field)));
        }
        Ok(Properties(fields))
    }

    pub fn object_properties(
        &self,
        object: &Map<String, Json>,
        outer: &str,
    ) -> Result<Properties, String> {
        let mut fields = Vec::with_capacity(object.len());
        for (name, json) in object {
            let path = if outer.is_empty() {
                name.into()
            } else {
                std::borrow::Cow::from(format!("{outer}.{name}"))
            };
            let shared = self
                .numbers
                .get_key_value(name.as_str())
                .map_or_else(|| name.as_str().into(), |(shared, _)| shared.clone());
            fields.extend(self.json_field(json, &path)?.map(|field| (shared, field)));
        }
        Ok(Properties(fields))
    }

    fn json_field(&self, json: &Json, path: &str) -> Result<Option<Field>, String> {
        let column = || {
            self.numbers
                .get(path)
                .map(|number| &self.columns[*number])
                .ok_or("the file changed while it was being read")
        };
        let value = match json {
            Json::Array(elements) => {
                let fields: Vec<_> = elements
                    .iter()
                    .filter_map(|it| self.json_field(it, path).transpose())
                    .collect::<Result<_, _>>()?;
                let flatten = |field: Field| {
                    if let Value::List(split) = field.value { split } else { vec![field] }
                };
                return Ok(Some(
                    Value::List(fields.into_iter().flat_map(flatten).collect()).into(),
                ));
            }
            Json::Object(inner) => {
                let inner =
                    Embedded { key: None, properties: self.object_properties(inner, path)? };
                return Ok(Some(Value::Entity(Box::new(inner)).into()));
            }
            Json::String(text) => return column()?.convert(text),
            Json::Null => Value::Null,
            _ if column()?.named_type.is_some() => return column()?.convert(&json.to_string()),
            Json::Bool(truth) => Value::Bool(*truth),
            Json::Number(number) => match (number.as_i64(), number.as_f64()) {
                (Some(n), _) if !column()?.widens() => Value::Int(n),
                (_, Some(x))
                    if column()?.widens() || column()?.native.contains_key(&Type::Double) =>
                {
                    Value::Double(x)
                }
                _ => {
                    return Err(format!(
                        "{path}: {number} does not fit in 64 bits; pass --type {path}=string or --type {path}=double"
                    ));
                }
            },
        };
        Ok(Some(column()?.field(value)))
    }

    fn keeps_ids(&self, column: &str) -> bool {
        self.stored.last_id > 0
            && self.key_column() == Some(column)
            && self.options.types.iter().all(|(name, _)| name != column)
    }

    /// Moves the key column, if any, from the properties into the key. `row_id` is used without one.
    pub fn entity(&self, mut properties: Properties, row_id: i64) -> Result<Entity, String> {
        if self.has_bigquery_columns
            && let Some(key) = take_bigquery_key(&mut properties)
        {
            return Ok(Entity { key, properties });
        }
        let mut take = |name: &str| {
            let at = properties.0.iter().position(|(own, _)| **own == *name);
            at.map(|at| properties.0.remove(at).1.value)
                .ok_or_else(|| format!("{name} is empty, and the key needs it"))
        };
        let element = |kind: Name, name: &str, value: Value| match value {
            Value::Int(0) => Err(format!(
                "{name} is 0, which cannot be an id; pass --type {name}=string to use names"
            )),
            Value::Int(id) => Ok(PathElement { kind, id: Id::Int(id) }),
            // Where ids are stored, 7 stays that entity though other rows have names.
            Value::Text(text)
                if self.keeps_ids(name)
                    && let Some(id) = as_id(&text) =>
            {
                Ok(PathElement { kind, id: Id::Int(id) })
            }
            Value::Text(text) => Ok(PathElement { kind, id: Id::Name(text) }),
            other => Err(format!(
                "{name} is of type {}; pass --type {name}=string to use it as a name",
                other.type_of()
            )),
        };
        let literal = |value: &Value| {
            let spelt = value.as_text().filter(|text| text.starts_with("KEY("));
            match spelt.and_then(|text| parse_as(text, Type::Key)).as_ref().unwrap_or(value) {
                Value::Key(key) => Some(key.clone()),
                _ => None,
            }
        };
        let mut key =
            Key { partition: self.options.partition.clone(), path: Vec::with_capacity(1) };
        if let Some((kind, column)) = &self.options.parent {
            let value = take(column)?;
            key.path = match (kind, literal(&value)) {
                (_, Some(parent)) => parent.path,
                (Some(kind), None) => vec![element(kind.as_str().into(), column, value)?],
                (None, None) => {
                    return Err(format!(
                        "{column} is not a KEY(…); name the parent's kind, as in --parent Kind={column}"
                    ));
                }
            };
        }
        let name = self.key_column();
        let value = name.map_or(Ok(Value::Int(row_id)), &mut take)?;
        match literal(&value) {
            Some(whole) if whole.partition.is_default() => key.path = whole.path,
            Some(whole) => key = whole,
            None => key.path.push(element(self.kind.clone(), name.unwrap_or_default(), value)?),
        }
        if properties.get(KEY).is_some() {
            return Err(format!("{KEY} cannot be a property; use it as the key"));
        }
        Ok(Entity { key, properties })
    }
}

fn as_id(text: &str) -> Option<i64> {
    text.parse().ok().filter(|id: &i64| *id > 0 && id.to_string() == text)
}

/// In CSV, BigQuery spreads a key's record over columns.
fn take_bigquery_key(properties: &mut Properties) -> Option<Key> {
    let text = |name| properties.get(name).and_then(|field| field.value.as_text());
    let key = bigquery_key(text(BIGQUERY_PATH)?, text("__key__.namespace").unwrap_or_default())?;
    properties.0.retain(|(name, _)| !is_within(name, KEY) && !BIGQUERY_FIELDS.contains(&&**name));
    Some(key)
}
