//! The parts of a filter that an entity fails, and what it holds where they looked.

use crate::model::text::nearest;
use crate::model::{Entity, KEY, Key, Type, Value};
use crate::query::{Filter, Matcher, Op, Test};

pub enum Failure {
    Test(Test, Held),
    /// What is under a NOT holds.
    Negated {
        whole: Filter,
        inner: Filter,
    },
    /// One side of an OR, all of whose sides fail.
    InOr(Box<Failure>),
    /// Each bound is met by some element of these lists, but no element meets them all.
    NoSingleElement(Filter, Vec<(String, Vec<Value>)>),
}

/// What the entity has where a test looked.
pub enum Held {
    Key(Key),
    Gap(Gap),
    /// Each value with whether the test can see it, and the test's type if no value has that.
    Values(Vec<(Value, bool)>, Option<Type>),
}

/// Why an index on a property has no row for an entity.
pub enum Gap {
    Unindexed,
    /// It holds an empty list or an embedded entity.
    NoRow(Value),
    Missing {
        /// A property of the entity with a similar name.
        near: Option<String>,
    },
}

impl Failure {
    /// The smallest parts of `filter` that the entity fails. It is empty if the entity matches.
    pub(super) fn all(filter: &Filter, entity: &Entity) -> Vec<Self> {
        if Matcher::new(filter).matches(entity) {
            return Vec::new();
        }
        match filter {
            Filter::Test(test) => vec![Self::Test(test.clone(), Held::of(test, entity))],
            Filter::Not(inner, _) => {
                vec![Self::Negated { whole: filter.clone(), inner: Filter::clone(inner) }]
            }
            Filter::Or(sides) => {
                let failures = Self::in_each(sides, entity).into_iter();
                failures.map(|failure| Self::InOr(Box::new(failure))).collect()
            }
            Filter::And(_) => {
                let clauses = filter.clauses().into_iter();
                clauses.flat_map(|clause| Self::in_clause(clause, entity)).collect()
            }
        }
    }

    fn in_each(parts: &[Filter], entity: &Entity) -> Vec<Self> {
        parts.iter().flat_map(|part| Self::all(part, entity)).collect()
    }

    /// A clause's ranges must be met by one element of a list, so it can fail though no part does.
    fn in_clause(clause: Filter, entity: &Entity) -> Vec<Self> {
        if Matcher::new(&clause).matches(entity) {
            return Vec::new();
        }
        let failed_parts = Self::in_each(clause.conjuncts(), entity);
        if !failed_parts.is_empty() {
            return failed_parts;
        }
        let mut lists = Vec::new();
        for name in clause.ranged_properties() {
            lists.push((name.to_owned(), entity.indexed_values(name)));
        }
        vec![Self::NoSingleElement(clause, lists)]
    }
}

impl Held {
    fn of(Test { property, op, .. }: &Test, entity: &Entity) -> Self {
        if property == KEY {
            return Self::Key(entity.key.clone());
        }

        // Comparisons read an index. The other tests, such as LIKE, read the entity itself.
        let sees_unindexed = !op.is_equality() && !op.is_inequality();
        let mut values = Vec::new();
        entity.properties.visit_path(property, &mut |value, is_indexed| {
            values.push((value.clone(), is_indexed || sees_unindexed));
        });
        let sees_a_value = values.iter().any(|(_, is_visible)| *is_visible);
        // IS MISSING fails because the property is there, so a gap cannot be its reason.
        if !sees_a_value && *op != Op::Missing {
            return Self::Gap(Gap::of(entity, property));
        }

        // Look for a type that the test asks for and no value has. Types of one rank compare with
        // each other, and null may be asked of any property.
        let mut asked_types = op.compared_values().map(Value::type_of);
        let foreign_type = asked_types.find(|asked| {
            let is_held = values.iter().any(|(value, _)| value.type_of().rank() == asked.rank());
            *asked != Type::Null && !is_held
        });
        Self::Values(values, foreign_type)
    }
}

impl Gap {
    /// Says why an index has no row for the entity, which must have no indexed value for
    /// `property`.
    pub(super) fn of(entity: &Entity, property: &str) -> Self {
        let mut has_value = false;
        entity.properties.visit_path(property, &mut |_, _| has_value = true);
        if has_value {
            return Self::Unindexed;
        }
        if let Some(field) = entity.properties.get(property) {
            return Self::NoRow(field.value.clone());
        }
        let own_names = entity.properties.0.iter().map(|(name, _)| &**name);
        Self::Missing { near: nearest(property, own_names).map(str::to_owned) }
    }
}
