//! Entities, and the dotted paths under which an index sees their values.
//!
//! An index sees through lists and embedded entities. `{tags: ['a', 'b'], size: {pages: 880}}` has
//! two values under the path `tags`, one under `size.pages`, and none under `size`.

use super::{Field, KEY, Key, Name, Value};

/// The meaning of an embedded entity that stands for one of App Engine's users.
pub const USER_MEANING: i32 = 20;
/// The meaning of a blob that ndb has compressed with zlib.
pub const ZLIB_MEANING: i32 = 22;

#[derive(Clone, Debug, PartialEq)]
pub struct Entity {
    pub key: Key,
    pub properties: Properties,
}

/// When an entity was written. Times are in microseconds, and 0 if they were never recorded.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Stamp {
    /// The number of the commit that last saved it.
    pub version: u64,
    pub created: i64,
    pub updated: i64,
}

impl Entity {
    /// Visits its own key, its references, and the keys of its embedded entities.
    pub fn each_key_mut(&mut self, visit: &mut dyn FnMut(&mut Key)) {
        visit(&mut self.key);
        self.properties.each_key_mut(visit);
    }

    /// In a file or a request, a reference that names no database is into its entity's own. This
    /// writes that database into each such reference.
    pub fn with_references_placed(mut self) -> Self {
        if let Some(own) = self.key.partition.database.clone() {
            self.each_key_mut(&mut |key| {
                key.partition.database.get_or_insert_with(|| own.clone());
            });
        }
        self
    }

    /// Whether its own key, or any key among its values, names a database.
    pub fn names_a_database(&self) -> bool {
        self.key.partition.database.is_some() || self.properties.names_a_database()
    }

    /// Its size in bytes, by Google's storage formulas.
    pub fn size(&self) -> u64 {
        self.key.size() + self.properties.size() + Properties::OVERHEAD_BYTES
    }

    /// The values that an index on `path` holds for this entity: distinct and in index order.
    /// A blob whose bytes are UTF-8 comes as a string, as it does from a projection.
    pub fn indexed_values(&self, path: &str) -> Vec<Value> {
        let mut values = self.indexed_values_as_stored(path);
        for value in &mut values {
            if let Value::Blob(bytes) = value {
                *value = Value::from_index_bytes(std::mem::take(bytes));
            }
        }
        values
    }

    /// Like [`Self::indexed_values`], but each value keeps its type, which its size depends on.
    pub fn indexed_values_as_stored(&self, path: &str) -> Vec<Value> {
        if path == KEY {
            return vec![Value::Key(self.key.clone())];
        }
        let mut values = Vec::new();
        self.properties.visit_path(path, &mut |value, is_indexed| {
            if is_indexed {
                values.push(value.clone());
            }
        });
        values.sort_by(Value::index_cmp);
        values.dedup_by(|a, b| a.index_eq(b));
        values
    }
}

/// Named fields in the order that they were written. Names are unique.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Properties(pub Vec<(Name, Field)>);

/// A value that is neither a list nor an embedded entity, with the place where it was found.
pub struct Leaf<'a> {
    pub path: &'a str,
    pub value: &'a Value,
    /// This is false if the value, or any entity that it is inside, is excluded from indexes.
    pub indexed: bool,
    /// This is true if the value, or any entity that it is inside, is in a list.
    pub in_list: bool,
}

/// What the leaves of an embedded entity inherit from where it is.
#[derive(Clone, Copy)]
struct LeafContext<'a> {
    path: &'a str,
    indexed: bool,
    in_list: bool,
}

impl Properties {
    /// Google's fixed charge for each entity, embedded or not.
    pub(super) const OVERHEAD_BYTES: u64 = 32;

    pub fn get(&self, name: &str) -> Option<&Field> {
        self.0.iter().find(|(own, _)| **own == *name).map(|(_, field)| field)
    }

    /// Replaces a field in its place, or adds it at the end.
    pub fn set(&mut self, name: &str, field: impl Into<Field>) {
        match self.0.iter_mut().find(|(own, _)| **own == *name) {
            Some((_, existing)) => *existing = field.into(),
            None => self.0.push((name.into(), field.into())),
        }
    }

    /// Marks every value as indexed, however deep it is.
    pub fn index_everything(&mut self) {
        for (_, field) in &mut self.0 {
            field.index_everything();
        }
    }

    pub(super) fn each_key_mut(&mut self, visit: &mut dyn FnMut(&mut Key)) {
        for (_, field) in &mut self.0 {
            field.value.each_key_mut(visit);
        }
    }

    pub(super) fn names_a_database(&self) -> bool {
        self.0.iter().any(|(_, field)| field.value.names_a_database())
    }

    /// This is stricter than `==`, which takes the two zeros for one.
    pub fn is_identical(&self, other: &Self) -> bool {
        self == other && self.signs() == other.signs()
    }

    /// Whether each floating-point number is negative, in order.
    fn signs(&self) -> Vec<bool> {
        let mut signs = Vec::new();
        self.visit_leaves(&mut |leaf| match *leaf.value {
            Value::Double(number) => signs.push(number.is_sign_negative()),
            Value::Point(latitude, longitude) => {
                signs.push(latitude.is_sign_negative());
                signs.push(longitude.is_sign_negative());
            }
            _ => {}
        });
        signs
    }

    /// The size of the names and values in bytes, by Google's storage formulas.
    pub fn size(&self) -> u64 {
        // A name is charged as a string is: its bytes, and one more.
        self.0.iter().map(|(name, field)| name.len() as u64 + 1 + field.value.size()).sum()
    }

    /// Calls `visit` with each leaf under a dotted path, and whether it is indexed.
    /// A name with a literal dot shares the path of the embedded property that it looks like.
    pub fn visit_path<'a>(&'a self, path: &str, visit: &mut dyn FnMut(&'a Value, bool)) {
        self.visit_path_within(path, true, visit);
    }

    fn visit_path_within<'a>(
        &'a self,
        path: &str,
        is_outer_indexed: bool,
        visit: &mut dyn FnMut(&'a Value, bool),
    ) {
        for (name, field) in &self.0 {
            let Some(rest) = path.strip_prefix(&**name) else { continue };
            for element in field.elements() {
                let is_indexed = is_outer_indexed && element.indexed;
                if rest.is_empty() {
                    if let Some(value) = index_value_of(element) {
                        visit(value, is_indexed);
                    }
                } else if let Value::Entity(inner) = &element.value
                    && let Some(inner_path) = rest.strip_prefix('.')
                {
                    inner.properties.visit_path_within(inner_path, is_indexed, visit);
                }
            }
        }
    }

    /// Whether anything is stored under a dotted path. A null and an embedded entity count, and an
    /// empty list does not.
    pub fn has(&self, path: &str) -> bool {
        for (name, field) in &self.0 {
            let Some(rest) = path.strip_prefix(&**name) else { continue };
            for element in field.elements() {
                if rest.is_empty() {
                    return true;
                }
                if let Value::Entity(inner) = &element.value
                    && let Some(inner_path) = rest.strip_prefix('.')
                    && inner.properties.has(inner_path)
                {
                    return true;
                }
            }
        }
        false
    }

    /// Visits every leaf, in the order that they were written.
    pub fn visit_leaves(&self, visit: &mut dyn FnMut(Leaf<'_>)) {
        self.visit_leaves_within(LeafContext { path: "", indexed: true, in_list: false }, visit);
    }

    fn visit_leaves_within(&self, outer: LeafContext<'_>, visit: &mut dyn FnMut(Leaf<'_>)) {
        for (name, field) in &self.0 {
            let dotted;
            let path = if outer.path.is_empty() {
                &**name
            } else {
                dotted = format!("{}.{name}", outer.path);
                &dotted
            };
            let in_list = outer.in_list || matches!(field.value, Value::List(_));
            for element in field.elements() {
                let indexed = outer.indexed && element.indexed;
                if let Some(value) = index_value_of(element) {
                    visit(Leaf { path, value, indexed, in_list });
                }
                if let Value::Entity(inner) = &element.value {
                    let context = LeafContext { path, indexed, in_list };
                    inner.properties.visit_leaves_within(context, visit);
                }
            }
        }
    }
}

/// The value that an index sees under an element's own path. An embedded entity has none, unless
/// it is a user. GQL's `USER(…)` gives the address, so that is a user's value here.
#[inline]
fn index_value_of(element: &Field) -> Option<&Value> {
    let Value::Entity(inner) = &element.value else { return Some(&element.value) };
    if element.meaning != USER_MEANING {
        return None;
    }
    let email = &inner.properties.get("email")?.value;
    if matches!(email, Value::Text(_)) { Some(email) } else { None }
}
