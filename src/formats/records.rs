//! Plain rows and objects as entities. A first pass gathers evidence on each column; a second
//! converts with the one type that was settled for it.

use std::collections::BTreeMap;

use serde_json::{Map, Value as Json};

use super::infer::{Conversion, Evidence, Interpretation, is_placeholder};
use super::{ImportOptions, Place, Result, parse_as};
use crate::model::text::{clipped, counted, nearest};
use crate::model::{
    Embedded, Entity, Field, Id, KEY, Key, MAX_NESTING, Name, PathElement, Properties, Type, Value,
    WriteLimits,
};

pub struct Column {
    path: Name,
    evidence: Evidence,
    conversion: Conversion,
    /// Whether a flag named its type.
    forced: bool,
    /// JSON's own types, apart from strings.
    native: BTreeMap<Type, u64>,
    strings: u64,
    long_texts: u64,
    is_list: bool,
    separator: Option<String>,
    unindexed: bool,
}

/// The columns of one file, by dotted path, in the order met.
pub struct Schema<'a> {
    options: &'a ImportOptions,
    kind: Name,
    columns: Vec<Column>,
    numbers: foldhash::HashMap<Name, usize>,
    pub notes: Vec<String>,
}

impl Column {
    fn parts<'t>(&self, text: &'t str) -> impl Iterator<Item = &'t str> + use<'t> {
        let split = self
            .separator
            .as_ref()
            .map(|separator| text.split(separator.as_str()).map(str::trim).collect::<Vec<_>>());
        let whole = split.is_none().then_some(text);
        whole.into_iter().chain(split.into_iter().flatten().filter(|part| !part.is_empty()))
    }

    fn observe_text(&mut self, text: &str, line: u64) {
        match self.separator {
            None => self.observe_part(text, line),
            Some(_) => self.parts(text).for_each(|part| self.observe_part(part, line)),
        }
    }

    fn observe_part(&mut self, part: &str, line: u64) {
        self.strings += 1;
        self.long_texts += u64::from(part.len() > WriteLimits::TODAY.indexed_value_bytes);
        let part = part.trim();
        if !part.is_empty() {
            self.evidence.observe(part, line);
        }
    }

    fn field(&self, value: Value) -> Field {
        let fits = WriteLimits::TODAY.check_value("", &value).is_ok();
        Field { indexed: fits && !self.unindexed, ..value.into() }
    }

    /// `None` if the text stands for no value.
    fn convert_one(&self, text: &str) -> Result<Option<Field>, String> {
        let to = self.conversion.to;
        if to != Type::String && (text.trim().is_empty() || is_placeholder(text.trim())) {
            return Ok(None);
        }
        let value = self
            .conversion
            .apply(text)
            .ok_or_else(|| format!("{}: {text:?} is not of type {to}", self.path))?;
        Ok(Some(self.field(value)))
    }

    fn convert(&self, text: &str) -> Result<Option<Field>, String> {
        if self.separator.is_none() {
            return self.convert_one(text);
        }
        let elements = self.parts(text).filter_map(|part| self.convert_one(part).transpose());
        Ok(Some(Value::List(elements.collect::<Result<_, _>>()?).into()))
    }

    fn mixes_numbers(&self) -> bool {
        [Type::Integer, Type::Double].iter().all(|of| self.native.contains_key(of))
    }

    fn types(&self) -> Vec<String> {
        let native = self.native.keys().filter(|of| {
            (!self.forced || **of == Type::Null) && !(**of == Type::Integer && self.mixes_numbers())
        });
        let converted = (self.strings > 0 || self.forced).then_some(&self.conversion.to);
        converted.into_iter().chain(native.rev()).map(Type::to_string).collect()
    }
}

impl<'a> Schema<'a> {
    pub fn new(kind: &str, options: &'a ImportOptions) -> Self {
        Self {
            options,
            kind: kind.into(),
            columns: Vec::new(),
            numbers: Default::default(),
            notes: Vec::new(),
        }
    }

    fn column(&mut self, path: &str, evidence: fn() -> Evidence) -> &mut Column {
        let number = self.numbers.get(path).copied().unwrap_or_else(|| {
            let within = |name: &String| {
                path.strip_prefix(name.as_str())
                    .is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
            };
            let separator = self
                .options
                .lists
                .iter()
                .find(|(name, _)| name == path)
                .map(|(_, separator)| separator.clone());
            self.columns.push(Column {
                path: path.into(),
                evidence: if separator.is_some() { Evidence::default() } else { evidence() },
                conversion: Conversion { to: Type::String, reading: None },
                forced: false,
                native: BTreeMap::new(),
                strings: 0,
                long_texts: 0,
                is_list: separator.is_some(),
                separator,
                unindexed: self.options.unindexed.iter().any(within),
            });
            self.numbers.insert(path.into(), self.columns.len() - 1);
            self.columns.len() - 1
        });
        &mut self.columns[number]
    }

    /// Makes a column for each named cell of a header. Returns each cell's column.
    pub fn header(&mut self, names: &[String]) -> Vec<Option<usize>> {
        let mut number = |name: &String| {
            self.column(name, Evidence::default);
            self.columns.len() - 1
        };
        names.iter().map(|name| (!name.is_empty()).then(|| number(name))).collect()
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

        for column in &mut self.columns {
            let path = column.path.clone();
            let fault =
                |(line, cause): (u64, String)| Place::Line(line).fault(format!("{path}: {cause}"));
            let forced =
                self.options.types.iter().find(|(name, _)| **name == *path).map(|(_, to)| *to);
            let by_habit = usual
                .filter(|_| column.evidence.disputes_a_point())
                .and_then(|usual| unopposed(&usual));
            let inferred = column
                .evidence
                .conclude(&[&ruled_out[..], by_habit.as_slice()].concat(), &excluded);
            column.forced = forced.is_some();
            column.conversion = match forced {
                Some(to @ (Type::Integer | Type::Double | Type::Timestamp)) => {
                    Conversion { to, ..inferred.map_err(fault)? }
                }
                Some(to) => Conversion { to, reading: None },
                None => inferred.map_err(fault)?,
            };
            let rounds = column.conversion.to == Type::Double || column.mixes_numbers();
            if let Some((line, text)) =
                column.evidence.too_precise.as_ref().filter(|_| rounds && !column.forced)
            {
                return Err(fault((
                    *line,
                    format!(
                        "{text} would be rounded to fit a column of doubles; pass --type {path}=double or --type {path}=string"
                    ),
                )));
            }
            self.notes.extend(notes(column).into_iter().map(|note| format!("{path}: {note}")));
        }
        Ok(())
    }

    fn check_flags(&self) -> Result<()> {
        let ImportOptions { key, parent, types, lists, unindexed, .. } = self.options;
        let named = key.iter().chain(parent.iter().map(|(_, column)| column)).chain(unindexed);
        let paths = || self.columns.iter().map(|column| &*column.path);
        let exists = |name: &&String| {
            paths().any(|path| {
                path.strip_prefix(name.as_str())
                    .is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
            })
        };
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
            _ if column()?.forced => return column()?.convert(&json.to_string()),
            Json::Bool(truth) => Value::Bool(*truth),
            Json::Number(number) => match (number.as_i64(), number.as_f64()) {
                (Some(n), _) if !column()?.mixes_numbers() => Value::Int(n),
                (_, Some(x)) if column()?.native.contains_key(&Type::Double) => Value::Double(x),
                _ => {
                    return Err(format!(
                        "{path}: {number} does not fit in 64 bits; pass --type {path}=string or --type {path}=double"
                    ));
                }
            },
        };
        Ok(Some(column()?.field(value)))
    }

    /// Moves the key column, if any, from the properties into the key. `row_id` is used without one.
    pub fn entity(&self, mut properties: Properties, row_id: i64) -> Result<Entity, String> {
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

/// What a user would want to know of how a column was read.
fn notes(column: &Column) -> Vec<String> {
    let (to, evidence) = (column.conversion.to, &column.evidence);
    let mut notes = Vec::new();
    match evidence.spoiler() {
        _ if to != Type::String || column.forced || *column.path == *KEY => {}
        Some((line, text)) => {
            notes.push(format!("kept as strings because of {:?} on line {line}", clipped(text, 40)))
        }
        None if evidence.looks_numeric() => notes.push(
            "these look like numbers, but have leading zeros, quotes or units, so they are kept as strings"
                .to_owned(),
        ),
        None => {}
    }
    if to != Type::String && evidence.placeholders > 0 {
        notes.push(format!(
            "{} such as NA or - read as missing",
            counted(evidence.placeholders, "value")
        ));
    }
    if column.long_texts > 0 && !column.unindexed {
        notes.push(format!(
            "{} over 1,500 bytes stored unindexed",
            counted(column.long_texts, "value")
        ));
    }
    if column.types().iter().filter(|name| *name != "null").count() > 1 {
        notes.push(format!(
            "mixes types, and a filter sees one at a time; --type {}=TYPE makes them one",
            column.path
        ));
    }
    notes
}
