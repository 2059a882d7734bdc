//! A filter compiled for testing: comparisons become sets of values, and patterns are parsed once.

use foldhash::{HashMap, HashSet};

use super::{Chosen, Matcher};
use crate::model::{Column, Direction, Entity, KEY, Key, Value};
use crate::query::pattern::{self, Pattern};
use crate::query::{Area, Filter, Location, Op, Test, ValueSet};

pub(super) enum Predicate {
    All(Vec<Predicate>),
    Any(Vec<Predicate>),
    /// What is under a NOT chooses its own values, so it is a matcher of its own.
    Not(Box<Matcher>),
    /// The value chosen for the slot is in the set.
    Range {
        slot: usize,
        set: ValueSet,
    },
    /// Some indexed value of the property is in the set.
    Equal {
        property: String,
        set: ValueSet,
        /// Its column, if the property is sorted or selected.
        column: Option<ColumnSlot>,
    },
    Ancestor(Key),
    Like {
        property: String,
        pattern: Pattern,
    },
    HasWords {
        property: String,
        words: Vec<String>,
    },
    Within {
        property: String,
        area: Area,
    },
    Missing {
        property: String,
    },
}

#[derive(Clone, Copy)]
pub(super) struct ColumnSlot {
    pub slot: usize,
    pub direction: Direction,
}

impl Predicate {
    /// An OR of nothing, which no entity meets.
    const NEVER: Self = Self::Any(Vec::new());

    /// `slots` gives the number of each slot by its property. The first slots are the `columns`.
    pub fn compile(filter: &Filter, slots: &HashMap<&str, usize>, columns: &[Column]) -> Self {
        let parts = filter.children().iter().map(|part| Self::compile(part, slots, columns));
        match filter {
            Filter::And(_) => Self::All(parts.collect()),
            Filter::Or(_) => Self::Any(parts.collect()),
            Filter::Not(inner, _) => Self::Not(Box::new(Matcher::new(inner))),
            Filter::Test(test) => match ValueSet::of_op(&test.op) {
                Some(set) => {
                    let slot = slots.get(test.property.as_str()).copied();
                    Self::comparison(test, set, slot, columns)
                }
                None => Self::other_test(test).unwrap_or(Self::NEVER),
            },
        }
    }

    /// An inequality tests the value chosen for its slot, and an equality tests all of the values.
    fn comparison(test: &Test, set: ValueSet, slot: Option<usize>, columns: &[Column]) -> Self {
        let mut column = None;
        if let Some(slot) = slot {
            if test.op.is_inequality() {
                return Self::Range { slot, set };
            }
            column = columns.get(slot).map(|own| ColumnSlot { slot, direction: own.direction });
        }
        Self::Equal { property: test.property.clone(), set, column }
    }

    /// `None` if the test's operand is unbound, or of the wrong type.
    fn other_test(Test { property, op, .. }: &Test) -> Option<Self> {
        let property = property.clone();
        match op {
            Op::HasAncestor(operand) => match operand.value()? {
                Value::Key(key) => Some(Self::Ancestor(key.clone())),
                _ => None,
            },
            Op::Match(operand) => {
                let words = pattern::words(operand.value()?.as_text()?);
                Some(Self::HasWords { property, words })
            }
            Op::Near { .. } | Op::InBox { .. } => {
                Some(Self::Within { property, area: Area::of(op)? })
            }
            Op::Missing => Some(Self::Missing { property }),
            _ => Some(Self::Like { property, pattern: Pattern::of(op)? }),
        }
    }

    /// Adds the set of each test whose outcome depends on the value chosen for a slot.
    pub fn collect_sets<'a>(&'a self, wanted_slot: usize, sets: &mut Vec<&'a ValueSet>) {
        match self {
            Self::All(parts) | Self::Any(parts) => {
                for part in parts {
                    part.collect_sets(wanted_slot, sets);
                }
            }
            Self::Range { slot, set }
            | Self::Equal { set, column: Some(ColumnSlot { slot, .. }), .. }
                if *slot == wanted_slot =>
            {
                sets.push(set);
            }
            _ => {}
        }
    }

    /// This is exact once every slot has been chosen. Until then, a range on a slot that is still
    /// open is taken to hold, so false means that no further choice can help.
    pub fn may_hold(&self, entity: &Entity, chosen: &Chosen<'_>) -> bool {
        match self {
            Self::All(parts) => parts.iter().all(|part| part.may_hold(entity, chosen)),
            Self::Any(parts) => parts.iter().any(|part| part.may_hold(entity, chosen)),
            Self::Not(inner) => !inner.matches(entity),
            Self::Range { slot, set } => match chosen.get(*slot) {
                Some(Some(value)) => set.contains(value),
                // The entity has no value for the slot.
                Some(None) => false,
                // The slot has not been chosen yet.
                None => true,
            },
            Self::Equal { property, set, .. } => has_indexed_value_in(entity, property, set),
            Self::Ancestor(ancestor) => entity.key.has_ancestor(ancestor),
            Self::Like { property, pattern } => has_text_like(entity, property, pattern),
            Self::HasWords { property, words } => has_words(entity, property, words),
            Self::Within { property, area } => has_point_in(entity, property, area),
            // Every entity has a key, though it is not among the properties.
            Self::Missing { property } => property != KEY && !entity.properties.has(property),
        }
    }
}

fn has_indexed_value_in(entity: &Entity, property: &str, set: &ValueSet) -> bool {
    if property == KEY {
        return set.contains(&Value::Key(entity.key.clone()));
    }
    let mut found = false;
    entity.properties.visit_path(property, &mut |value, is_indexed| {
        found = found || (is_indexed && set.contains(value));
    });
    found
}

fn has_point_in(entity: &Entity, property: &str, area: &Area) -> bool {
    let mut found = false;
    entity.properties.visit_path(property, &mut |value, _| {
        found = found || Location::of(value).is_some_and(|location| area.contains(location));
    });
    found
}

/// A blob whose bytes are UTF-8 is matched as that text. Any other blob matches no pattern.
fn has_text_like(entity: &Entity, property: &str, pattern: &Pattern) -> bool {
    let mut found = false;
    entity.properties.visit_path(property, &mut |value, _| {
        found = found || value.as_text().is_some_and(|text| pattern.matches(text));
    });
    found
}

/// The words may come from different elements of a list. A search for no words finds nothing.
fn has_words(entity: &Entity, property: &str, wanted: &[String]) -> bool {
    let mut present = HashSet::default();
    entity.properties.visit_path(property, &mut |value, _| {
        if let Some(text) = value.as_text() {
            present.extend(pattern::words(text));
        }
    });
    !wanted.is_empty() && wanted.iter().all(|word| present.contains(word))
}
