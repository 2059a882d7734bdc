//! An IN over any subset of a few options, as one equality.
//!
//! Option `i` is bit `i`, so a subset is a mask. An entity saves every mask that includes one of its
//! values. With the options `a`, `b` and `c`, an entity with `b` saves 2, 3, 6 and 7, and
//! `IN ('b', 'c')` looks up 6.

use serde::{Deserialize, Serialize};

use super::{Derivation, Lookup, Scalar, Technique, Term, each_indexed, wanted_values};
use crate::model::text::thousands;
use crate::model::{Entity, Value, WriteLimits};
use crate::query::Filter;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Bitmask {
    pub source: String,
    pub options: Vec<Scalar>,
}

impl Bitmask {
    /// This many options make 128 entries for an entity. Proposals stop here, and a longer list
    /// earns a warning.
    pub const COMFORTABLE_OPTIONS: usize = 8;

    /// Gives `None` unless the number of options is one that is worth proposing.
    pub(super) fn proposed(source: &str, options: Vec<Scalar>) -> Option<Technique> {
        if !(2..=Self::COMFORTABLE_OPTIONS).contains(&options.len()) {
            return None;
        }
        Some(Technique::Bitmask(Self { source: source.to_owned(), options }))
    }

    /// How many masks an entity with one value saves, which is half of them all.
    pub fn entries(&self) -> u64 {
        let other_options = self.options.len().saturating_sub(1);
        2u64.saturating_pow(other_options as u32)
    }

    /// The place of the first option that equals the value.
    fn place_of(&self, value: &Value) -> Option<usize> {
        self.options.iter().position(|option| option.to_value().index_eq(value))
    }

    fn has_distinct_options(&self) -> bool {
        let mut options = self.options.iter().enumerate();
        options
            .all(|(at, option)| option.is_finite() && self.place_of(&option.to_value()) == Some(at))
    }
}

impl Derivation for Bitmask {
    fn describe(&self) -> String {
        format!("bitmask list of {}", self.source)
    }

    fn sources(&self) -> Vec<&str> {
        vec![&self.source]
    }

    fn derive(&self, entity: &Entity, emit: &mut dyn FnMut(Term<'_>)) {
        let mut own_bits: i64 = 0;
        each_indexed(entity, &self.source, |value| {
            if let Some(place) = self.place_of(value) {
                own_bits |= 1 << place;
            }
        });

        // These are the masks of all the subsets but the empty one.
        for mask in 1..1 << self.options.len() {
            if mask & own_bits != 0 {
                emit(Term::Int(mask));
            }
        }
    }

    fn lookup(&self, clause: &Filter) -> Option<Lookup> {
        let wanted = wanted_values(clause, &self.source)?;
        let mut mask: i64 = 0;
        for value in wanted.points()? {
            mask |= 1 << self.place_of(value)?;
        }
        if mask == 0 { None } else { Some(Lookup::one(Value::Int(mask), true)) }
    }

    fn validate(&self) -> Result<(), String> {
        let limit = WriteLimits::TODAY.entries;
        if self.entries() > limit {
            return Err(format!(
                "{} options make {} entries for each entity, over the limit of {}",
                self.options.len(),
                thousands(self.entries()),
                thousands(limit)
            ));
        }
        if self.options.len() < 2 || !self.has_distinct_options() {
            return Err("a bitmask needs two or more different options".to_owned());
        }
        Ok(())
    }
}
