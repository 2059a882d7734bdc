//! Entities, and the dotted paths under which an index sees their values.

use super::{Field, Key, Name, Value};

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
    /// Its own, its references and those of its embedded entities.
    pub fn each_key_mut(&mut self, visit: &mut dyn FnMut(&mut Key)) {
        visit(&mut self.key);
        self.properties.0.iter_mut().for_each(|(_, field)| field.value.each_key_mut(visit));
    }

    /// In a file or a request, a reference that names no database is into its entity's.
    pub fn with_references_placed(mut self) -> Self {
        if let Some(own) = self.key.partition.database.clone() {
            self.each_key_mut(&mut |key| {
                key.partition.database.get_or_insert_with(|| own.clone());
            });
        }
        self
    }

    /// Whether any of those keys names a database.
    pub fn names_a_database(&self) -> bool {
        self.key.partition.database.is_some()
            || self.properties.0.iter().any(|(_, it)| it.value.names_a_database())
    }

    /// Bytes by Google's storage formulas.
    pub fn size(&self) -> u64 {
        self.key.size() + self.properties.size() + 32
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
    pub(super) fn indexed_values_as_stored(&self, path: &str) -> Vec<Value> {
        if path == super::KEY {
            return vec![Value::Key(self.key.clone())];
        }
        let mut values = Vec::new();
        self.properties.visit_path(path, &mut |value, indexed| {
            if indexed {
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

/// A value that is neither a list nor an embedded entity, with the place it was found.
pub struct Leaf<'a> {
    pub path: &'a str,
    pub value: &'a Value,
    pub indexed: bool,
    pub in_list: bool,
}

impl Properties {
    pub fn get(&self, name: &str) -> Option<&Field> {
        self.0.iter().find(|(own, _)| **own == *name).map(|(_, field)| field)
    }

    pub fn set(&mut self, name: &str, field: impl Into<Field>) {
        match self.0.iter_mut().find(|(own, _)| **own == *name) {
            Some((_, slot)) => *slot = field.into(),
            None => self.0.push((name.into(), field.into())),
        }
    }

    pub fn index_everything(&mut self) {
        fn index(field: &mut Field) {
            field.indexed = true;
            match &mut field.value {
                Value::List(elements) => elements.iter_mut().for_each(index),
                Value::Entity(inner) => inner.properties.index_everything(),
                _ => {}
            }
        }
        self.0.iter_mut().for_each(|(_, field)| index(field));
    }

    /// Stricter than `==`, which takes the two zeros for one.
    pub fn is_identical(&self, other: &Self) -> bool {
        let signs = |properties: &Self| {
            let mut signs = Vec::new();
            properties.visit_leaves(&mut |leaf| match *leaf.value {
                Value::Double(x) => signs.push(x.is_sign_negative()),
                Value::Point(x, y) => signs.extend([x, y].map(f64::is_sign_negative)),
                _ => {}
            });
            signs
        };
        self == other && signs(self) == signs(other)
    }

    pub fn size(&self) -> u64 {
        self.0.iter().map(|(name, field)| name.len() as u64 + 1 + field.value.size()).sum()
    }

    /// Calls `visit` with each leaf under a dotted path, and whether it is indexed.
    /// A name with a literal dot shares the path of the embedded property that it looks like.
    pub fn visit_path<'a>(&'a self, path: &str, visit: &mut dyn FnMut(&'a Value, bool)) {
        self.descend(path, true, visit);
    }

    fn descend<'a>(&'a self, path: &str, indexed: bool, visit: &mut dyn FnMut(&'a Value, bool)) {
        for (name, field) in &self.0 {
            let Some(rest) = path.strip_prefix(&**name) else { continue };
            for element in elements(field) {
                let indexed = indexed && element.indexed;
                match (&element.value, rest.strip_prefix('.')) {
                    (Value::Entity(inner), Some(rest)) => {
                        inner.properties.descend(rest, indexed, visit);
                    }
                    (Value::Entity(_), None) => {
                        if let Some(email) = user_email(element).filter(|_| rest.is_empty()) {
                            visit(email, indexed);
                        }
                    }
                    (value, _) if rest.is_empty() => visit(value, indexed),
                    _ => {}
                }
            }
        }
    }

    /// Whether anything is stored under a dotted path: a null and an embedded entity count,
    /// an empty list does not.
    pub fn has(&self, path: &str) -> bool {
        self.0.iter().any(|(name, field)| match path.strip_prefix(&**name) {
            Some("") => !elements(field).is_empty(),
            Some(rest) => elements(field).iter().any(|element| match &element.value {
                Value::Entity(inner) => {
                    rest.strip_prefix('.').is_some_and(|rest| inner.properties.has(rest))
                }
                _ => false,
            }),
            None => false,
        })
    }

    pub fn visit_leaves(&self, visit: &mut dyn FnMut(Leaf<'_>)) {
        self.walk("", true, false, visit);
    }

    fn walk(&self, outer: &str, indexed: bool, in_list: bool, visit: &mut dyn FnMut(Leaf<'_>)) {
        for (name, field) in &self.0 {
            let joined;
            let path = if outer.is_empty() {
                &**name
            } else {
                joined = format!("{outer}.{name}");
                &joined
            };
            let in_list = in_list || matches!(field.value, Value::List(_));
            for element in elements(field) {
                let indexed = indexed && element.indexed;
                match &element.value {
                    Value::Entity(inner) => {
                        if let Some(value) = user_email(element) {
                            visit(Leaf { path, value, indexed, in_list });
                        }
                        inner.properties.walk(path, indexed, in_list, visit)
                    }
                    value => visit(Leaf { path, value, indexed, in_list }),
                }
            }
        }
    }
}

/// The meaning of an embedded entity that stands for one of App Engine's users.
pub const USER_MEANING: i32 = 20;

/// A user is one value to an index. GQL's `USER(…)` gives the address, so that is the value here.
fn user_email(field: &Field) -> Option<&Value> {
    let Field { value: Value::Entity(user), meaning: USER_MEANING, .. } = field else {
        return None;
    };
    user.properties.get("email").map(|email| &email.value).filter(|it| it.as_text().is_some())
}

/// A list's elements, or the lone field.
fn elements(field: &Field) -> &[Field] {
    match &field.value {
        Value::List(elements) => elements,
        _ => std::slice::from_ref(field),
    }
}
