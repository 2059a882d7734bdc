//! A store in memory, and short ways to write what goes into it.

use std::sync::Arc;

use crate::derive::Recipe;
use crate::engine::{Judged, Report, Request, Routing, Settings};
use crate::exec::{Run, Window};
use crate::formats::recipe_file;
use crate::model::{
    Column, Direction, Entity, Index, Key, Progress, Properties, Value, WriteLimits,
};
use crate::plan::Route;
use crate::query::{self, Operand, Query};
use crate::rules::Profile;
use crate::store::{Snapshot, Store, StoreError, Writer};

pub struct Fixture {
    /// The store as of its latest write.
    pub snapshot: Arc<Snapshot>,
    pub store: Store,
}

impl Fixture {
    pub fn new(entities: &[Entity], indexes: Vec<Index>) -> Self {
        let store = Store::in_memory();
        let mut fixture = Self { snapshot: Arc::new(store.snapshot().unwrap()), store };
        let outcome = fixture.write(|writer| {
            writer.define(indexes, Vec::new())?;
            for entity in entities {
                writer.put(entity)?;
            }
            Ok(())
        });
        outcome.unwrap();
        fixture
    }

    /// Makes one change under today's limits, and takes a new snapshot.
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

    /// Declares the recipes that `dslens derive` would propose for the request.
    pub fn derive_for(&mut self, request: &Request) {
        let recipes = self.judge(request).wanted_recipes(&Progress::default()).unwrap();
        self.declare(&[], &recipes).unwrap();
    }

    pub fn run(&self, request: &Request) -> Report {
        self.route(request).collect(&Window::ALL, &Progress::default()).unwrap()
    }
}

impl Request {
    /// The same query under changed settings.
    pub(crate) fn with(&self, change: impl FnOnce(&mut Settings)) -> Self {
        let mut changed = self.clone();
        change(&mut changed.settings);
        changed
    }

    /// Other text under the same settings.
    pub(crate) fn asking(&self, gql: &str) -> Self {
        self.settings.request(Self::new(gql).written)
    }

    /// Names the request in a failure's message.
    pub(crate) fn heading(&self) -> String {
        format!("{}: {}", self.settings.profile.name, self.written.text)
    }
}

impl Report {
    /// Fails the test if the query was refused.
    pub(crate) fn run(&self) -> &Run {
        match self.answered() {
            Some(answered) => &answered.run,
            None => panic!("refused: {:?}", self.judged().diagnostics),
        }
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
    Request::new(gql).with(|settings| settings.profile = profile)
}

pub fn parsed(gql: &str) -> Query {
    Request::new(gql).written.query.unwrap()
}

/// Reads a GQL literal.
pub fn value(literal: &str) -> Value {
    match query::parse_value(literal).unwrap() {
        Operand::Value(value) => value,
        list => Value::list(list.values().cloned()),
    }
}

/// Reads a path such as `Book, 1`.
pub fn key(path: &str) -> Key {
    let Value::Key(key) = value(&format!("KEY({path})")) else { unreachable!() };
    key
}

/// Reads a path, and properties such as `a = 1; tags = ['x', 'y']`.
pub fn entity(path: &str, properties: &str) -> Entity {
    let pairs = properties.split_terminator("; ").map(|pair| pair.split_once(" = ").unwrap());
    let fields = pairs.map(|(name, literal)| (name.into(), value(literal).into()));
    Entity { key: key(path), properties: Properties(fields.collect()) }
}

/// Reads columns such as `ancestor a -b`, where a minus sign makes one descending.
pub fn index(kind: &str, columns: &str) -> Index {
    let after_ancestor = columns.strip_prefix("ancestor ");
    let words = after_ancestor.unwrap_or(columns).split_whitespace();
    Index { ancestor: after_ancestor.is_some(), ..Index::new(kind, words.map(column)) }
}

fn column(word: &str) -> Column {
    match word.strip_prefix('-') {
        Some(name) => Column::new(name, Direction::Desc),
        None => Column::asc(word),
    }
}

/// Reads the fields of an inline TOML table.
pub fn recipe(kind: &str, name: &str, technique: &str) -> Recipe {
    let text = format!("recipe = [{{ kind = '{kind}', name = '{name}', {technique} }}]");
    recipe_file::parse(&text).unwrap_or_else(|error| panic!("{text}: {error}")).remove(0)
}
