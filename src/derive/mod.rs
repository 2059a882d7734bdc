//! Recipes: how to derive a property when an entity is saved, and how to ask for it with
//! equality filters. Nothing here knows the store.
//!
//! Each technique's two halves sit in one [`Derivation`], and they share one invariant: every
//! entity that meets a clause has the terms that `lookup` gives for it. Where the lookup is exact,
//! no other entity has them.

mod buckets;
mod flags;
mod open;
mod propose;
mod text;
mod tokens;

use serde::{Deserialize, Serialize};

pub use buckets::{Buckets, CalendarBuckets};
pub use flags::{Bitmask, Flag};
pub use open::{Ask, copy_of, for_any_value};
pub use propose::{Survey, for_literal, propose, techniques_for};
pub use text::{Affixes, Extension, Ngrams, Reversed, Suffixes, Words};
pub use tokens::{Exact, Part, Tokens};

use crate::model::{Entity, KindStats, Value, encoding};
use crate::query::{Filter, Interval};

/// Raised whenever a technique could derive other values than before, as with new Unicode tables.
/// Rows built under another version serve no query until they are built again.
pub const VERSION: u32 = 1;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Recipe {
    pub kind: String,
    /// The derived property.
    pub name: String,
    #[serde(flatten)]
    pub technique: Technique,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Technique {
    Flag(Flag),
    Bitmask(Bitmask),
    Buckets(Buckets),
    Calendar(CalendarBuckets),
    Ngrams(Ngrams),
    Words(Words),
    Prefixes(Affixes),
    Suffixes(Suffixes),
    Reversed(Reversed),
    Extension(Extension),
    Value(Exact),
    Tokens(Tokens),
    Sequence(Sequence),
}

impl std::ops::Deref for Technique {
    type Target = dyn Derivation;

    fn deref(&self) -> &Self::Target {
        match self {
            Self::Flag(it) => it,
            Self::Bitmask(it) => it,
            Self::Buckets(it) => it,
            Self::Calendar(it) => it,
            Self::Ngrams(it) => it,
            Self::Words(it) => it,
            Self::Prefixes(it) => it,
            Self::Suffixes(it) => it,
            Self::Reversed(it) => it,
            Self::Extension(it) => it,
            Self::Value(it) => it,
            Self::Tokens(it) => it,
            Self::Sequence(it) => it,
        }
    }
}

pub trait Derivation {
    /// For example `bigrams of title`.
    fn describe(&self) -> String;

    fn sources(&self) -> Vec<&str>;

    /// Emits the entity's values, repeats allowed.
    fn derive(&self, entity: &Entity, emit: &mut dyn FnMut(Term<'_>));

    /// How to find the entities that meet `clause`, if this property can.
    fn lookup(&self, clause: &Filter) -> Option<Lookup>;

    /// Whether the property is saved as a list even when it has one value.
    fn is_list(&self) -> bool {
        true
    }

    fn validate(&self) -> Result<(), String> {
        Ok(())
    }
}

/// A derived value. Borrowed, because n-grams come by the million.
#[derive(Clone, Copy, Debug)]
pub enum Term<'a> {
    Text(&'a str),
    Int(i64),
    Bool(bool),
}

impl<'a> Term<'a> {
    fn of(value: &'a Value) -> Option<Self> {
        match value {
            Value::Text(text) => Some(Self::Text(text)),
            Value::Bool(truth) => Some(Self::Bool(*truth)),
            other => other.as_int().map(Self::Int),
        }
    }

    pub fn to_value(self) -> Value {
        match self {
            Self::Text(text) => Value::text(text),
            Self::Int(n) => Value::Int(n),
            Self::Bool(truth) => Value::Bool(truth),
        }
    }

    #[inline]
    pub fn encode(self, out: &mut Vec<u8>) {
        match self {
            Self::Text(text) => encoding::put_text(out, text),
            other => encoding::put_value(out, &other.to_value()),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Lookup {
    pub terms: Terms,
    /// Whether there are no false positives, so that no residual filter is needed.
    pub exact: bool,
}

#[derive(Clone, Debug)]
pub enum Terms {
    All(Vec<Value>),
    Any(Vec<Value>),
    Range(Interval),
}

impl Lookup {
    fn one(term: Value, exact: bool) -> Self {
        Self { terms: Terms::All(vec![term]), exact }
    }

    /// `None` if there is nothing to look for.
    fn all(terms: Vec<Value>, exact: bool) -> Option<Self> {
        if terms.is_empty() { None } else { Some(Self { terms: Terms::All(terms), exact }) }
    }

    pub fn to_filter(&self, property: &str) -> Filter {
        match &self.terms {
            Terms::All(terms) => {
                Filter::all(terms.iter().map(|term| Filter::one_of(property, vec![term.clone()])))
            }
            Terms::Any(terms) => Filter::one_of(property, terms.clone()),
            Terms::Range(interval) => interval.to_filter(property),
        }
    }
}

/// Numbers 1, 2, 3… given out as entities are saved. They cannot be worked out from an entity, so
/// the store saves them as an ordinary property.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Sequence {
    /// The property in whose order existing entities are numbered; by default, the key.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub by: Option<String>,
}

/// Whether a sequence's numbers can stand in for counting.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum SequenceState {
    /// 1 to n without a gap. Holds the properties, `__key__` included, that sort the same way.
    Dense { agrees_with: Vec<String> },
    /// Why not.
    Broken(String),
}

impl Derivation for Sequence {
    fn describe(&self) -> String {
        format!("sequence id in {} order", self.by.as_deref().unwrap_or("key"))
    }

    fn sources(&self) -> Vec<&str> {
        self.by.as_deref().into_iter().collect()
    }

    fn derive(&self, _: &Entity, _: &mut dyn FnMut(Term<'_>)) {}

    fn lookup(&self, _: &Filter) -> Option<Lookup> {
        None
    }
}

impl Recipe {
    /// Whether some entity of a kind with these statistics may get several values.
    pub fn saves_list(&self, stats: &KindStats) -> bool {
        let has_list_source = self.technique.sources().iter().any(|it| stats.is_list(it));
        self.technique.is_list() || (self.flag().is_none() && has_list_source)
    }

    pub fn is_sequence(&self) -> bool {
        matches!(self.technique, Technique::Sequence(_))
    }

    pub fn flag(&self) -> Option<&Flag> {
        match &self.technique {
            Technique::Flag(flag) => Some(flag),
            _ => None,
        }
    }

    pub fn moves_with_clock(&self) -> bool {
        self.flag().is_some_and(|flag| flag.when().moves_with_clock())
    }

    /// The recipe with its clock set, or with `None` as a user writes it.
    pub fn as_of(&self, now: Option<i64>) -> Self {
        match self.flag() {
            Some(flag) => Self { technique: Technique::Flag(flag.as_of(now)), ..self.clone() },
            None => self.clone(),
        }
    }

    pub fn validate(&self) -> Result<(), String> {
        let reserved = self.name.starts_with("__") && self.name.ends_with("__");
        if self.kind.is_empty() || self.name.is_empty() || self.name.contains('.') || reserved {
            return Err(
                "a recipe needs a kind, and a name without dots that is not reserved".to_owned()
            );
        }
        self.technique.validate()
    }

    /// The entries for each entity, if they are about to get out of hand.
    pub fn runaway_entries(&self) -> Option<u64> {
        match &self.technique {
            Technique::Bitmask(masks) if masks.options.len() > Bitmask::COMFORTABLE_OPTIONS => {
                Some(masks.entries())
            }
            _ => None,
        }
    }

    /// Distinct and in index order.
    pub fn values(&self, entity: &Entity) -> Vec<Value> {
        let mut values = Vec::new();
        self.technique.derive(entity, &mut |term| values.push(term.to_value()));
        values.sort_by(Value::index_cmp);
        values.dedup();
        values
    }
}

/// The entity as an application that follows `recipes` would save it.
pub fn attach<'a>(entity: &mut Entity, recipes: impl IntoIterator<Item = &'a Recipe>) {
    let own = recipes.into_iter().filter(|recipe| recipe.kind == entity.key.kind());
    let derived: Vec<_> = own.map(|recipe| (recipe, recipe.values(entity))).collect();
    for (recipe, mut values) in derived {
        match values.len() {
            0 => {}
            1 if !recipe.technique.is_list() => {
                entity.properties.set(&recipe.name, values.remove(0))
            }
            _ => entity.properties.set(&recipe.name, Value::list(values)),
        }
    }
}

/// A string, number or boolean as a recipe file writes it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Scalar {
    Bool(bool),
    Int(i64),
    Double(f64),
    Text(String),
}

impl Scalar {
    fn of(value: &Value) -> Option<Self> {
        match value {
            Value::Bool(truth) => Some(Self::Bool(*truth)),
            Value::Int(n) => Some(Self::Int(*n)),
            Value::Double(x) if x.is_finite() => Some(Self::Double(*x)),
            Value::Text(text) => Some(Self::Text(text.clone())),
            _ => None,
        }
    }

    fn is_finite(&self) -> bool {
        Self::of(&self.to_value()).is_some()
    }

    pub fn to_value(&self) -> Value {
        match self {
            Self::Bool(truth) => Value::Bool(*truth),
            Self::Int(n) => Value::Int(*n),
            Self::Double(x) => Value::Double(*x),
            Self::Text(text) => Value::text(text),
        }
    }
}

/// Calls `visit` with each value of `source` that a comparison can see.
fn each_indexed(entity: &Entity, source: &str, mut visit: impl FnMut(&Value)) {
    entity.properties.visit_path(source, &mut |value, indexed| {
        if indexed {
            visit(value);
        }
    });
}

/// The values that `clause` accepts, if it is about `source` alone.
fn wanted_values(clause: &Filter, source: &str) -> Option<crate::query::ValueSet> {
    crate::query::ValueSet::of(clause)
        .filter(|(property, _)| *property == source)
        .map(|(_, set)| set)
}
