//! Conditions answered when an entity is saved: one as a flag, or every subset as a bitmask list.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Derivation, Lookup, Scalar, Term, each_indexed, wanted_values};
use crate::model::text::thousands;
use crate::model::{Entity, Value, WriteLimits};
use crate::query::{self, Filter, Matcher, Query};

#[derive(Clone, Serialize, Deserialize)]
#[serde(try_from = "FlagText", into = "FlagText")]
pub struct Flag {
    when: Arc<Filter>,
    /// What `NOW()` meant when the flag was last saved. `None` if it does not use the clock.
    as_of: Option<i64>,
    saved: Arc<Filter>,
    matcher: Arc<Matcher>,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct FlagText {
    when: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    as_of: Option<i64>,
}

impl Flag {
    pub fn new(when: Filter, now: Option<i64>) -> Self {
        let as_of = now.filter(|_| when.moves_with_clock());
        let saved = as_of.map_or_else(|| when.clone(), |now| when.at(now));
        Self {
            matcher: Arc::new(Matcher::new(&saved)),
            when: when.into(),
            as_of,
            saved: saved.into(),
        }
    }

    pub(super) fn as_of(&self, now: Option<i64>) -> Self {
        Self::new(self.when().clone(), now)
    }

    pub fn when(&self) -> &Filter {
        &self.when
    }

    /// The fixed condition that the stored values answer.
    pub fn saved(&self) -> &Filter {
        &self.saved
    }

    pub fn holds(&self, entity: &Entity) -> bool {
        self.matcher.matches(entity)
    }
}

impl TryFrom<FlagText> for Flag {
    type Error = String;

    fn try_from(text: FlagText) -> Result<Self, String> {
        let when =
            query::parse_filter(&text.when).map_err(|error| format!("in `when`: {error}"))?;
        Ok(Self::new(when, text.as_of))
    }
}

impl From<Flag> for FlagText {
    fn from(flag: Flag) -> Self {
        Self { when: flag.when.to_string(), as_of: flag.as_of }
    }
}

impl PartialEq for Flag {
    fn eq(&self, other: &Self) -> bool {
        self.when == other.when && self.as_of == other.as_of
    }
}

impl std::fmt::Debug for Flag {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        FlagText::from(self.clone()).fmt(f)
    }
}

impl Derivation for Flag {
    fn describe(&self) -> String {
        format!("flag for {}", self.when)
    }

    fn sources(&self) -> Vec<&str> {
        self.when.tests().map(|test| test.property.as_str()).collect()
    }

    fn derive(&self, entity: &Entity, emit: &mut dyn FnMut(Term<'_>)) {
        emit(Term::Bool(self.holds(entity)));
    }

    fn lookup(&self, clause: &Filter) -> Option<Lookup> {
        if clause.implies(&self.saved) {
            return Some(Lookup::one(Value::Bool(true), self.saved.implies(clause)));
        }
        let Filter::Not(inner, _) = clause else { return None };
        if !self.saved.implies(inner) {
            return None;
        }
        Some(Lookup::one(Value::Bool(false), inner.implies(&self.saved)))
    }

    fn is_list(&self) -> bool {
        false
    }

    fn validate(&self) -> Result<(), String> {
        let query = Query { filter: self.when().clone(), ..Query::default() };
        match query.unbound().first() {
            Some((name, _)) => {
                Err(format!("a flag's condition is fixed, so it cannot use @{name}"))
            }
            None => Ok(()),
        }
    }
}

/// Option `i` is bit `i`. An entity saves every mask that includes one of its values.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Bitmask {
    pub source: String,
    pub options: Vec<Scalar>,
}

impl Bitmask {
    /// 128 entries an entity. Proposals stop here, and longer lists earn a warning.
    pub const COMFORTABLE_OPTIONS: usize = 8;

    /// For an entity with one value.
    pub fn entries(&self) -> u64 {
        2u64.saturating_pow(self.options.len().saturating_sub(1) as u32)
    }

    fn bit(&self, value: &Value) -> Option<i64> {
        self.options.iter().position(|option| option.to_value().index_eq(value)).map(|at| 1 << at)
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
        let mut own = 0;
        each_indexed(entity, &self.source, |value| own |= self.bit(value).unwrap_or(0));
        (1..1 << self.options.len())
            .filter(|mask| mask & own != 0)
            .for_each(|mask| emit(Term::Int(mask)));
    }

    fn lookup(&self, clause: &Filter) -> Option<Lookup> {
        let wanted = wanted_values(clause, &self.source)?;
        let values = wanted.points().filter(|values| !values.is_empty())?;
        let mask = values.into_iter().try_fold(0, |mask, value| Some(mask | self.bit(value)?))?;
        Some(Lookup::one(Value::Int(mask), true))
    }

    fn validate(&self) -> Result<(), String> {
        let limit = WriteLimits::TODAY.entries;
        if self.entries() > limit {
            let (options, entries) = (self.options.len(), thousands(self.entries()));
            return Err(format!(
                "{options} options make {entries} entries for each entity, over the limit of {}",
                thousands(limit)
            ));
        }
        let sound = |(at, option): (usize, &Scalar)| {
            option.is_finite() && self.bit(&option.to_value()) == Some(1 << at)
        };
        if self.options.len() < 2 || !self.options.iter().enumerate().all(sound) {
            return Err("a bitmask needs two or more different options".to_owned());
        }
        Ok(())
    }
}
