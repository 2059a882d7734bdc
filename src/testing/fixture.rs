//! A store in memory, and short ways to write what goes into it.

use std::sync::Arc;

use crate::derive::Recipe;
use crate::engine::{Judged, Report, Request, Routing, Settings};
use crate::exec::Run;
use crate::exec::Window;
use crate::formats::recipe_file;
use crate::model::{
    Column, Direction, Entity, Index, Key, Progress, Properties, Value, WriteLimits,
};
use crate::plan::Route;
use crate::query::{self, Operand, Query};
use crate::rules::Profile;
use crate::store::{Snapshot, Store, StoreError, Writer};

pub struct Fixture {
    pub snapshot: Arc<Snapshot>,
    pub store: Store,
}

impl Fixture {
    pub fn new(entities: &[Entity], indexes: Vec<Index>) -> Self {
        let store = Store::in_memory();
        let mut fixture = Self { snapshot: Arc::new(store.snapshot().unwrap()), store };
        let fill = |writer: &mut Writer<'_>| {
            writer.define(indexes, Vec::new())?;
            entities.iter().try_for_each(|entity| writer.put(entity).map(drop))
        };
        fixture.write(fill).unwrap();
        fixture
    }

    pub fn write<T>(
        &mut self,
        change: impl FnOnce(&mut Writer<'_>) -> Result<T, StoreError>,
    ) -> Result<T, StoreError> {
        let outcome = self.store.write(WriteLimits::TODAY, &Progress::default(), change);
        self.snapshot = Arc::new(self.store.snapshot().unwrap());
        outcome
    }

    /// Adds to what is declared.
    pub fn declare(&mut self, indexes: &[Index], recipes: &[Recipe]) -> Result<(), StoreError> {
        let indexes = [self.snapshot.indexes(), indexes].concat();
        let recipes = [self.snapshot.recipes(), recipes].concat();
        self.write(|writer| writer.define(indexes, recipes))
    }

    pub fn entities(&self) -> Vec<Entity> {
        stored(&self.snapshot)
    }

    pub fn judge(&self, request: &Request) -> Judged {
        request.clone().judge(Some(self.snapshot.clone()))
    }

    pub fn route(&self, request: &Request) -> Routing {
        self.judge(request).route(&Progress::default()).unwrap()
    }

    pub fn derive_for(&mut self, request: &Request) {
        self.declare(&[], &self.judge(request).wanted_recipes(&Progress::default()).unwrap())
            .unwrap();
    }

    pub fn run(&self, request: &Request) -> Report {
        self.route(request).collect(&Window::ALL, &Progress::default()).unwrap()
    }
}

impl Request {
    pub(crate) fn with(&self, change: impl FnOnce(&mut Settings)) -> Self {
        let mut changed = self.clone();
        change(&mut changed.settings);
        changed
    }

    /// Other text under the same settings.
    pub(crate) fn asking(&self, gql: &str) -> Self {
        self.settings.request(Self::new(gql).written)
    }

    pub(crate) fn heading(&self) -> String {
        format!("{}: {}", self.settings.profile.name, self.written.text)
    }
}

impl Report {
    pub(crate) fn run(&self) -> &Run {
        &self.answered().unwrap_or_else(|| panic!("refused: {:?}", self.judged().diagnostics)).run
    }

    pub(crate) fn route(&self) -> &Route {
        &self.answered().unwrap().routed().route
    }
}

/// Every entity, in key order.
pub fn stored(snapshot: &Snapshot) -> Vec<Entity> {
    let mut entities = Vec::new();
    for kind in snapshot.kinds() {
        let keep = |entity| {
            entities.push(entity);
            Ok::<_, StoreError>(())
        };
        snapshot.each_entity(kind, &Progress::default(), keep).unwrap();
    }
    entities.sort_by(|a, b| a.key.cmp(&b.key));
    entities
}

pub fn request(gql: &str, profile: &'static Profile) -> Request {
    Request::new(gql).with(|it| it.profile = profile)
}

pub fn parsed(gql: &str) -> Query {
    Request::new(gql).written.query.unwrap()
}

/// From a GQL literal.
pub fn value(literal: &str) -> Value {
    match query::parse_value(literal).unwrap() {
        Operand::Value(value) => value,
        list => Value::list(list.values().cloned()),
    }
}

/// From a path such as `Book, 1`.
pub fn key(path: &str) -> Key {
    let Value::Key(key) = value(&format!("KEY({path})")) else { unreachable!() };
    key
}

/// From a path, and properties such as `a = 1; tags = ['x', 'y']`.
pub fn entity(path: &str, properties: &str) -> Entity {
    let pairs = properties.split_terminator("; ").map(|pair| pair.split_once(" = ").unwrap());
    let fields = pairs.map(|(name, literal)| (name.into(), value(literal).into()));
    Entity { key: key(path), properties: Properties(fields.collect()) }
}

/// From columns such as `ancestor a -b`.
pub fn index(kind: &str, columns: &str) -> Index {
    let column = |name: &str| match name.strip_prefix('-') {
        Some(name) => Column::new(name, Direction::Desc),
        None => Column::asc(name),
    };
    let rest = columns.strip_prefix("ancestor ");
    let columns = rest.unwrap_or(columns).split_whitespace().map(column);
    Index { ancestor: rest.is_some(), ..Index::new(kind, columns) }
}

/// From the fields of an inline TOML table.
pub fn recipe(kind: &str, name: &str, technique: &str) -> Recipe {
    let text = format!("recipe = [{{ kind = '{kind}', name = '{name}', {technique} }}]");
    recipe_file::parse(&text).unwrap_or_else(|error| panic!("{text}: {error}")).remove(0)
}
