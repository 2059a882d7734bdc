//! JSON fixtures whose rows name their own kinds, in the form of appengine-fixture-loader.
//!
//! ```text
//! {"__kind__": "Person", "__id__": "ann", "age": 31, "__children__": [{"__kind__": "Dog"}]}
//! ```
//!
//! Each kind has a schema of its own, as if it were in a file of its own.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Map, Value as Json};

use super::{DatasetReader, Stored, StoredKinds, Summary};
use crate::formats::infer::Interpretation;
use crate::formats::records::Schema;
use crate::formats::{Place, Result, Visit, json};
use crate::model::{Entity, Id, Key, Value};

const KIND: &str = "__kind__";
const ID: &str = "__id__";
/// The rows under this member have the row as their ancestor. Those under `__children__owner__`
/// have no ancestor, and refer to the row by their property `owner`.
const CHILDREN: &str = "__children__";

/// One row, with its markers taken apart from its properties.
struct FixtureRow {
    kind: String,
    id: Option<Id>,
    members: Map<String, Json>,
    children: Vec<(Kinship, FixtureRow)>,
}

/// How a child's entity is tied to its parent's.
#[derive(Clone)]
enum Kinship {
    Ancestor,
    Property(String),
}

/// One kind, while the file is read.
struct FixtureKind<'a> {
    schema: Schema<'a>,
    /// Rows without an id get those after this one.
    last_id: i64,
}

type FixtureKinds<'a> = BTreeMap<String, FixtureKind<'a>>;

impl FixtureRow {
    fn read(json: Json) -> Result<Self, String> {
        let Json::Object(object) = json else { return Err("expected an object".to_owned()) };
        let mut row =
            Self { kind: String::new(), id: None, members: Map::new(), children: Vec::new() };
        for (name, value) in object {
            if name == KIND {
                row.kind = value.as_str().unwrap_or_default().to_owned();
            } else if name == ID {
                row.id = Some(read_id(&value)?);
            } else if let Some(kinship) = Kinship::of_member(&name) {
                let Json::Array(children) = value else {
                    return Err(format!("{name} must be a list of rows"));
                };
                for child in children {
                    row.children.push((kinship.clone(), Self::read(child)?));
                }
            } else {
                row.members.insert(name, value);
            }
        }
        if row.kind.is_empty() {
            return Err(format!("the first row names its kind in {KIND}, so every row must"));
        }
        Ok(row)
    }

    /// This row and all its descendants.
    fn family(&self) -> Vec<&Self> {
        let mut rows = vec![self];
        for (_, child) in &self.children {
            rows.extend(child.family());
        }
        rows
    }

    /// Adds this row's entity to `entities`, and then those of its descendants.
    fn convert(
        &self,
        parent: Option<(&Kinship, &Key)>,
        kinds: &mut FixtureKinds<'_>,
        entities: &mut Vec<Entity>,
    ) -> Result<(), String> {
        let kind = kinds.get_mut(&self.kind).ok_or("the file changed while it was being read")?;
        if self.id.is_none() {
            kind.last_id = kind.last_id.saturating_add(1);
        }
        let properties = kind.schema.object_properties(&self.members, "")?;
        let mut entity = kind.schema.entity(properties, kind.last_id)?;
        if let Some(id) = &self.id
            && let Some(own_element) = entity.key.path.last_mut()
        {
            own_element.id = id.clone();
        }
        match parent {
            Some((Kinship::Ancestor, parent)) => {
                entity.key.path = [&parent.path[..], &entity.key.path].concat();
            }
            Some((Kinship::Property(name), parent)) => {
                entity.properties.set(name, Value::Key(parent.clone()));
            }
            None => {}
        }

        let key = entity.key.clone();
        entities.push(entity);
        for (kinship, child) in &self.children {
            child.convert(Some((kinship, &key)), kinds, entities)?;
        }
        Ok(())
    }
}

impl Kinship {
    fn of_member(name: &str) -> Option<Self> {
        match name.strip_prefix(CHILDREN)? {
            "" => Some(Self::Ancestor),
            rest => Some(Self::Property(rest.strip_suffix("__")?.to_owned())),
        }
    }
}

fn read_id(json: &Json) -> Result<Id, String> {
    if let Some(name) = json.as_str() {
        return Ok(Id::Name(name.to_owned()));
    }
    json.as_i64().map(Id::Int).ok_or_else(|| format!("{ID} must be a string or an integer"))
}

impl DatasetReader<'_> {
    /// The first row decides. A record can be the whole file, so it is parsed only if the file's
    /// start has the marker.
    pub(super) fn is_fixture_file(&self) -> Result<bool> {
        if self.options.rows.is_some() || self.is_shard()? || !self.is_json()? {
            return Ok(false);
        }
        if !self.input.start()?.contains(&format!("\"{KIND}\"")) {
            return Ok(false);
        }
        let first = json::first_values(self.pass("reading")?, 1);
        Ok(first.first().is_some_and(|row| row.get(KIND).is_some()))
    }

    /// The kinds that the rows name. `None` if this is not a file of fixtures.
    pub(super) fn fixture_kinds(&self) -> Result<Option<Vec<String>>> {
        if !self.is_fixture_file()? {
            return Ok(None);
        }
        let mut kinds = BTreeSet::new();
        self.each_fixture(|row, _| {
            kinds.extend(row.family().into_iter().map(|row| row.kind.clone()));
            Ok(())
        })?;
        Ok(Some(kinds.into_iter().collect()))
    }

    pub(super) fn read_fixtures(&self, stored: &StoredKinds, visit: Visit<'_>) -> Result<Summary> {
        let nothing = Stored::default();
        let mut kinds = FixtureKinds::new();
        self.each_fixture(|top, line| {
            for row in top.family() {
                let kind = kinds.entry(row.kind.clone()).or_insert_with(|| {
                    let stored = stored.get(&row.kind).unwrap_or(&nothing);
                    let schema = Schema::new(&row.kind, self.options, stored);
                    FixtureKind { schema, last_id: stored.last_id }
                });
                if let Some(Id::Int(id)) = row.id {
                    kind.last_id = kind.last_id.max(id);
                }
                kind.schema.observe_object(&row.members, line)?;
            }
            Ok(())
        })?;

        Schema::check_flags(self.options, kinds.values().map(|kind| &kind.schema))?;
        for kind in kinds.values_mut() {
            kind.schema.settle_columns(Some(Interpretation::Number('.')))?;
        }

        self.each_fixture(|row, line| {
            let place = Place::Line(line);
            let mut entities = Vec::new();
            row.convert(None, &mut kinds, &mut entities).map_err(|cause| place.fault(cause))?;
            entities.into_iter().try_for_each(|entity| visit(entity, place))
        })?;
        Ok(self.summary_of(kinds))
    }

    fn each_fixture(&self, mut visit: impl FnMut(FixtureRow, u64) -> Result<()>) -> Result<()> {
        json::each_value(self.pass("reading")?, &mut |json, line| {
            let row = FixtureRow::read(json).map_err(|cause| Place::Line(line).fault(cause))?;
            visit(row, line)
        })
    }

    fn summary_of(&self, kinds: FixtureKinds<'_>) -> Summary {
        let mut summary = Summary::default();
        if self.options.kind.is_some() {
            summary.notes.push(format!("the rows have a {KIND}, so --kind does not apply"));
        }
        for (kind, FixtureKind { schema, .. }) in kinds {
            for (column, types) in schema.describe() {
                summary.columns.push((format!("{kind}.{column}"), types));
            }
            summary.notes.extend(schema.notes.iter().map(|note| format!("{kind}.{note}")));
        }
        summary
    }
}
