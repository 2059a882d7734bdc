//! Recipes: how to derive a property when an entity is saved, and how to ask for it with
//! equality filters. Nothing here knows the store.
//!
//! Each technique's two halves sit in one [`Derivation`], and they share one invariant: every
//! entity that meets a clause has the terms that `lookup` gives for it. Where the lookup is exact,
//! no other entity has them.
//!
//! For example, bigrams save `a`, `p`, `ap` and `pp` for the title "app". `title LIKE '%app%'` is
//! looked up as `ap` and `pp`. That is not exact, because "ppap" has both too, so the client tests
//! each result against the clause.

mod bitmask;
mod buckets;
mod calendar;
mod cells;
mod flag;
mod lookup;
mod naming;
mod open;
mod propose;
mod scalar;
mod sequence;
mod shard;
mod text;
mod tokens;

#[cfg(test)]
mod tests;

use serde::{Deserialize, Serialize};

pub use bitmask::Bitmask;
pub use buckets::Buckets;
pub use calendar::CalendarBuckets;
pub use cells::Cells;
pub use flag::Flag;
pub use lookup::{Lookup, Term, Terms};
pub use open::{Ask, RangeEnd, copy_of, for_any_value};
pub use propose::{Survey, for_literal, propose, techniques_for};
pub use scalar::Scalar;
pub use sequence::{Sequence, SequenceState};
pub use shard::Shard;
pub use text::{Affixes, Extension, Ngrams, Reversed, Suffixes, Words};
pub use tokens::{Exact, Part, Tokens};

use crate::model::{Entity, KindStats, Value};
use crate::query::{Filter, ValueSet};

/// Raised whenever a technique could derive other values than before, as with new Unicode tables.
/// Rows built under another version serve no query until they are built again.
pub const VERSION: u32 = 2;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Recipe {
    pub kind: String,
    /// The name of the derived property.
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
    Cells(Cells),
    Ngrams(Ngrams),
    Words(Words),
    Prefixes(Affixes),
    Suffixes(Suffixes),
    Reversed(Reversed),
    Extension(Extension),
    Value(Exact),
    Tokens(Tokens),
    Sequence(Sequence),
    Shard(Shard),
}

/// A technique has the methods of its [`Derivation`].
impl std::ops::Deref for Technique {
    type Target = dyn Derivation;

    fn deref(&self) -> &Self::Target {
        match self {
            Self::Flag(flag) => flag,
            Self::Bitmask(bitmask) => bitmask,
            Self::Buckets(buckets) => buckets,
            Self::Calendar(calendar) => calendar,
            Self::Cells(cells) => cells,
            Self::Ngrams(ngrams) => ngrams,
            Self::Words(words) => words,
            Self::Prefixes(prefixes) => prefixes,
            Self::Suffixes(suffixes) => suffixes,
            Self::Reversed(reversed) => reversed,
            Self::Extension(extension) => extension,
            Self::Value(copy) => copy,
            Self::Tokens(tokens) => tokens,
            Self::Sequence(sequence) => sequence,
            Self::Shard(shard) => shard,
        }
    }
}

/// One technique's two halves: what an entity saves, and what a search asks for.
pub trait Derivation {
    /// Says what is saved, in words such as `bigrams of title`.
    fn describe(&self) -> String;

    /// The paths of the properties that it reads. A path may come more than once.
    fn sources(&self) -> Vec<&str>;

    /// Emits the entity's derived values, in any order and perhaps with repeats.
    fn derive(&self, entity: &Entity, emit: &mut dyn FnMut(Term<'_>));

    /// How to find the entities that meet `clause`, if this property can.
    fn lookup(&self, clause: &Filter) -> Option<Lookup>;

    /// Whether the property is saved as a list even when it has one value.
    fn is_list(&self) -> bool {
        true
    }

    /// Says what is wrong with the settings, if anything is.
    fn validate(&self) -> Result<(), String> {
        Ok(())
    }
}

impl Recipe {
    /// Whether some entity of a kind with these statistics may get several values.
    pub fn saves_list(&self, stats: &KindStats) -> bool {
        match &self.technique {
            // A flag is one truth value for the whole entity, even if its sources are lists.
            Technique::Flag(_) => false,
            technique => {
                technique.is_list() || technique.sources().iter().any(|path| stats.is_list(path))
            }
        }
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

    pub fn shard(&self) -> Option<&Shard> {
        match &self.technique {
            Technique::Shard(shard) => Some(shard),
            _ => None,
        }
    }

    pub fn moves_with_clock(&self) -> bool {
        self.flag().is_some_and(|flag| flag.when().moves_with_clock())
    }

    /// The recipe with its clock set to `now`. With `None`, it is the recipe as a user writes it.
    pub fn as_of(&self, now: Option<i64>) -> Self {
        match self.flag() {
            Some(flag) => Self { technique: Technique::Flag(flag.as_of(now)), ..self.clone() },
            None => self.clone(),
        }
    }

    pub fn validate(&self) -> Result<(), String> {
        let is_reserved = self.name.starts_with("__") && self.name.ends_with("__");
        if self.kind.is_empty() || self.name.is_empty() || self.name.contains('.') || is_reserved {
            return Err(
                "a recipe needs a kind, and a name without dots that is not reserved".to_owned()
            );
        }
        self.technique.validate()
    }

    /// The index entries for each entity, if they are so many as to deserve a warning.
    pub fn runaway_entries(&self) -> Option<u64> {
        match &self.technique {
            Technique::Bitmask(masks) if masks.options.len() > Bitmask::COMFORTABLE_OPTIONS => {
                Some(masks.entries())
            }
            _ => None,
        }
    }

    /// The entity's derived values, in index order and each once.
    pub fn values(&self, entity: &Entity) -> Vec<Value> {
        let mut values = Vec::new();
        self.technique.derive(entity, &mut |term| values.push(term.to_value()));
        values.sort_by(Value::index_cmp);
        values.dedup();
        values
    }
}

/// Makes the entity what an application that follows `recipes` would save.
pub fn attach<'a>(entity: &mut Entity, recipes: impl IntoIterator<Item = &'a Recipe>) {
    // Everything is derived before anything is set, so that no recipe sees another's values.
    let mut derived = Vec::new();
    for recipe in recipes {
        if recipe.kind == entity.key.kind() {
            derived.push((recipe, recipe.values(entity)));
        }
    }

    for (recipe, mut values) in derived {
        let saved = match values.len() {
            0 => continue,
            1 if !recipe.technique.is_list() => values.remove(0),
            _ => Value::list(values),
        };
        entity.properties.set(&recipe.name, saved);
    }
}

/// Calls `visit` with each value of `source` that a comparison can see.
fn each_indexed(entity: &Entity, source: &str, mut visit: impl FnMut(&Value)) {
    entity.properties.visit_path(source, &mut |value, is_indexed| {
        if is_indexed {
            visit(value);
        }
    });
}

/// The values that `clause` accepts, if it is about `source` alone.
fn wanted_values(clause: &Filter, source: &str) -> Option<ValueSet> {
    let (property, wanted) = ValueSet::of(clause)?;
    if property == source { Some(wanted) } else { None }
}

/// As [`wanted_values`], but only for a range. A list of single values needs no buckets.
fn wanted_range(clause: &Filter, source: &str) -> Option<ValueSet> {
    wanted_values(clause, source).filter(|wanted| wanted.points().is_none())
}
