//! A fixed condition, answered when an entity is saved.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Derivation, Lookup, Term};
use crate::model::{Entity, Value};
use crate::query::{self, Filter, Matcher, Query};

#[derive(Clone, Serialize, Deserialize)]
#[serde(try_from = "FlagText", into = "FlagText")]
pub struct Flag {
    when: Arc<Filter>,
    /// What `NOW()` meant when the flag was last saved. It is `None` for a flag without `NOW()`.
    as_of: Option<i64>,
    /// `when`, with that time in place of `NOW()`.
    saved: Arc<Filter>,
    matcher: Arc<Matcher>,
}

/// A flag as it is stored, with its condition in GQL.
#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct FlagText {
    when: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    as_of: Option<i64>,
}

impl Flag {
    pub fn new(when: Filter, now: Option<i64>) -> Self {
        let as_of = if when.moves_with_clock() { now } else { None };
        let saved = match as_of {
            Some(now) => when.at(now),
            None => when.clone(),
        };
        let matcher = Arc::new(Matcher::new(&saved));
        Self { when: Arc::new(when), as_of, saved: Arc::new(saved), matcher }
    }

    pub(super) fn as_of(&self, now: Option<i64>) -> Self {
        Self::new(self.when().clone(), now)
    }

    /// The condition as the user wrote it.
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

impl fmt::Debug for Flag {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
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

    /// With a flag for `n > 5`, whatever meets `n > 9` has it true, and whatever meets `NOT n > 1`
    /// has it false. Either is exact only if the two conditions imply each other.
    fn lookup(&self, clause: &Filter) -> Option<Lookup> {
        if clause.implies(&self.saved) {
            return Some(Lookup::one(Value::Bool(true), self.saved.implies(clause)));
        }
        match clause {
            Filter::Not(negated, _) if self.saved.implies(negated) => {
                Some(Lookup::one(Value::Bool(false), negated.implies(&self.saved)))
            }
            _ => None,
        }
    }

    fn is_list(&self) -> bool {
        false
    }

    fn validate(&self) -> Result<(), String> {
        let query = Query { filter: self.when().clone(), ..Query::default() };
        if let Some((name, _)) = query.unbound().first() {
            return Err(format!("a flag's condition is fixed, so it cannot use @{name}"));
        }
        Ok(())
    }
}
