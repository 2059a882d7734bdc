//! Whether an entity meets a filter. This is the residual filter, a flag's condition and the engine
//! of why-not.
//!
//! An entity matches if one value can be chosen for each ranged or sorted property so that the
//! filter holds. Inequalities see only the chosen value; other tests see any. Each such choice is
//! one index row. Comparisons see indexed values only, while LIKE, MATCH and IS MISSING see all.

use foldhash::{HashMap, HashSet};

use super::pattern::{self, Pattern};
use super::{Filter, Op, Test, ValueSet};
use crate::model::{Column, Direction, Entity, Key, Value};

/// A filter made ready for testing many entities. Unbound operands match nothing.
pub struct Matcher {
    /// The properties for which a value is chosen.
    slots: Vec<Column>,
    root: Node,
}

enum Node {
    All(Vec<Node>),
    Any(Vec<Node>),
    Not(Box<Matcher>),
    Range {
        slot: usize,
        set: ValueSet,
    },
    /// `column` is its slot and direction, if the property is sorted or selected.
    Equal {
        property: String,
        column: Option<(usize, Direction)>,
        set: ValueSet,
    },
    Ancestor(Key),
    Like(String, Pattern),
    Words(String, Vec<String>),
    Missing(String),
}

/// What the chosen values must amount to.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Fit {
    Entity,
    /// An index sorts `tags = 'b'` by 'b' and by no other tag.
    Row,
    /// A merge of `tags = 'a' AND tags = 'b'` has one row, at the first of the two.
    AggregatedRow,
}

/// One way of meeting the filter, as bit sets of slots.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Way {
    /// An equality names it.
    named: u64,
    /// An equality accepts the chosen value.
    accepted: u64,
    /// An equality is met only by values before the chosen one.
    passed: u64,
    /// A range accepts the chosen value.
    ranged: u64,
}

impl Way {
    fn and(self, other: Self) -> Self {
        Self {
            named: self.named | other.named,
            accepted: self.accepted | other.accepted,
            passed: self.passed | other.passed,
            ranged: self.ranged | other.ranged,
        }
    }

    fn is_row(self, fit: Fit) -> bool {
        let passed = if fit == Fit::AggregatedRow { self.passed } else { 0 };
        self.named & !self.ranged & (!self.accepted | passed) == 0
    }
}

/// The values chosen so far, by slot. `None` where the entity has none.
type Choice<'a> = [Option<&'a Value>];

impl Matcher {
    pub fn new(filter: &Filter) -> Self {
        Self::with_columns(filter, &[])
    }

    /// `columns` become the first slots.
    pub(super) fn with_columns(filter: &Filter, columns: &[Column]) -> Self {
        let mut slots = columns.to_vec();
        for name in filter.ranged_properties() {
            if columns.iter().all(|column| column.name != name) {
                slots.push(Column::asc(name));
            }
        }
        let numbers = slots.iter().map(|slot| slot.name.as_str()).zip(0..).collect();
        let root = Node::compile(filter, &numbers, columns);
        Self { slots, root }
    }

    pub fn matches(&self, entity: &Entity) -> bool {
        let candidates = |(slot, column): (usize, &Column)| {
            let values = entity.indexed_values(&column.name);
            if values.len() <= 1 {
                return values;
            }
            let classes = self.classes(slot, &values);
            Self::first_of_each_class(&(values, classes))
        };
        let candidates: Vec<_> = self.slots.iter().enumerate().map(candidates).collect();
        self.completes(entity, &candidates, &mut Vec::new(), Fit::Entity)
    }

    /// For each slot, the entity's values in that slot's direction, with their classes.
    pub(super) fn classified_values(&self, entity: &Entity) -> Vec<(Vec<Value>, Vec<usize>)> {
        let classified = |(slot, column): (usize, &Column)| {
            let mut values = entity.indexed_values(&column.name);
            if column.direction == Direction::Desc {
                values.reverse();
            }
            let classes = self.classes(slot, &values);
            (values, classes)
        };
        self.slots.iter().enumerate().map(classified).collect()
    }

    /// For each value, the place of the first one that no test tells apart from it. Trying one
    /// value of each class keeps the search as small as the filter, however long the lists are.
    fn classes(&self, slot: usize, values: &[Value]) -> Vec<usize> {
        let mut sets = Vec::new();
        if values.len() > 1 {
            self.root.collect_sets(slot, &mut sets);
        }
        let last_members: Vec<_> =
            sets.iter().map(|set| values.iter().rposition(|value| set.contains(value))).collect();
        let mut firsts = HashMap::default();
        let class = |(at, value): (usize, &Value)| {
            let tests = sets.iter().zip(&last_members);
            let outcomes = tests.map(|(set, last)| (set.contains(value), Some(at) > *last));
            *firsts.entry(outcomes.collect::<Vec<_>>()).or_insert(at)
        };
        values.iter().enumerate().map(class).collect()
    }

    pub(super) fn first_of_each_class((values, classes): &(Vec<Value>, Vec<usize>)) -> Vec<Value> {
        let firsts = (0..values.len()).filter(|at| classes[*at] == *at);
        firsts.map(|at| values[at].clone()).collect()
    }

    /// Whether the remaining slots can be filled so that the filter holds.
    pub(super) fn completes<'a>(
        &self,
        entity: &Entity,
        candidates: &'a [Vec<Value>],
        chosen: &mut Vec<Option<&'a Value>>,
        fit: Fit,
    ) -> bool {
        let depth = chosen.len();
        // Only lists need a search, and only they recurse.
        let scalars = candidates[depth..].iter().take_while(|values| values.len() <= 1);
        chosen.extend(scalars.map(|values| values.first()));
        let holds = self.root.may_hold(entity, chosen)
            && match candidates.get(chosen.len()) {
                Some(values) => values.iter().any(|value| {
                    chosen.push(Some(value));
                    let holds = self.completes(entity, candidates, chosen, fit);
                    chosen.pop();
                    holds
                }),
                None if fit == Fit::Entity => true,
                None => self.root.ways(entity, chosen).iter().any(|way| way.is_row(fit)),
            };
        chosen.truncate(depth);
        holds
    }
}

impl Node {
    fn compile(filter: &Filter, slots: &HashMap<&str, usize>, columns: &[Column]) -> Self {
        let each =
            |parts: &[Filter]| parts.iter().map(|p| Self::compile(p, slots, columns)).collect();
        let Test { property, op, .. } = match filter {
            Filter::And(parts) => return Self::All(each(parts)),
            Filter::Or(parts) => return Self::Any(each(parts)),
            Filter::Not(inner, _) => return Self::Not(Box::new(Matcher::new(inner))),
            Filter::Test(test) => test,
        };
        let slot = slots.get(property.as_str()).copied();
        let property = property.clone();
        let first = op.operands().next().and_then(|operand| operand.value());
        match (op, first, ValueSet::of_op(op), slot) {
            (_, _, Some(set), Some(slot)) if op.is_inequality() => Self::Range { slot, set },
            (_, _, Some(set), _) => {
                let column = slot.and_then(|slot| Some((slot, columns.get(slot)?.direction)));
                Self::Equal { property, column, set }
            }
            (Op::HasAncestor(_), Some(Value::Key(key)), ..) => Self::Ancestor(key.clone()),
            (Op::Match(_), Some(Value::Text(text)), ..) => {
                Self::Words(property, pattern::words(text))
            }
            (Op::Missing, ..) => Self::Missing(property),
            _ => Pattern::of(op).map_or(Self::Any(Vec::new()), |it| Self::Like(property, it)),
        }
    }

    fn collect_sets<'a>(&'a self, wanted: usize, sets: &mut Vec<&'a ValueSet>) {
        match self {
            Self::All(parts) | Self::Any(parts) => {
                parts.iter().for_each(|part| part.collect_sets(wanted, sets));
            }
            Self::Range { slot, set } | Self::Equal { column: Some((slot, _)), set, .. }
                if *slot == wanted =>
            {
                sets.push(set);
            }
            _ => {}
        }
    }

    /// Exact once every slot is chosen; until then, a range on an open slot is taken to hold.
    fn may_hold(&self, entity: &Entity, chosen: &Choice<'_>) -> bool {
        let any_value = |property: &str, wanted: &dyn Fn(&Value, bool) -> bool| {
            let mut found = false;
            entity.properties.visit_path(property, &mut |value, indexed| {
                found = found || wanted(value, indexed);
            });
            found
        };
        match self {
            Self::All(parts) => parts.iter().all(|part| part.may_hold(entity, chosen)),
            Self::Any(parts) => parts.iter().any(|part| part.may_hold(entity, chosen)),
            Self::Not(inner) => !inner.matches(entity),
            Self::Range { slot, set } => {
                chosen.get(*slot).is_none_or(|value| value.is_some_and(|value| set.contains(value)))
            }
            Self::Equal { property, set, .. } if property == crate::model::KEY => {
                set.contains(&Value::Key(entity.key.clone()))
            }
            Self::Equal { property, set, .. } => {
                any_value(property, &|value, indexed| indexed && set.contains(value))
            }
            Self::Ancestor(ancestor) => entity.key.has_ancestor(ancestor),
            Self::Like(property, pattern) => {
                any_value(property, &|value, _| value.as_text().is_some_and(|t| pattern.matches(t)))
            }
            Self::Words(property, wanted) => {
                let mut present = HashSet::default();
                entity.properties.visit_path(property, &mut |value, _| {
                    present.extend(value.as_text().into_iter().flat_map(pattern::words));
                });
                !wanted.is_empty() && wanted.iter().all(|word| present.contains(word))
            }
            Self::Missing(property) => {
                property != crate::model::KEY && !entity.properties.has(property)
            }
        }
    }

    fn ways(&self, entity: &Entity, chosen: &Choice<'_>) -> Vec<Way> {
        let bit = |slot: usize| 1u64.checked_shl(slot as u32).unwrap_or(0);
        let distinct = |mut ways: Vec<Way>| {
            ways.sort_unstable();
            ways.dedup();
            ways
        };
        match self {
            Self::Any(parts) => {
                distinct(parts.iter().flat_map(|p| p.ways(entity, chosen)).collect())
            }
            Self::All(parts) => parts.iter().fold(vec![Way::default()], |lefts, part| {
                let rights = part.ways(entity, chosen);
                distinct(lefts.iter().flat_map(|a| rights.iter().map(|b| a.and(*b))).collect())
            }),
            _ if !self.may_hold(entity, chosen) => Vec::new(),
            Self::Range { slot, .. } => vec![Way { ranged: bit(*slot), ..Way::default() }],
            Self::Equal { property, column: Some((slot, direction)), set } => {
                let mut way = Way { named: bit(*slot), ..Way::default() };
                let Some(value) = chosen[*slot] else { return vec![way] };
                let is_ahead = |other: &Value| match direction {
                    Direction::Asc => other.index_cmp(value).is_gt(),
                    Direction::Desc => other.index_cmp(value).is_lt(),
                };
                if set.contains(value) {
                    way.accepted = way.named;
                } else if !entity
                    .indexed_values(property)
                    .iter()
                    .any(|it| set.contains(it) && is_ahead(it))
                {
                    way.passed = way.named;
                }
                vec![way]
            }
            _ => vec![Way::default()],
        }
    }
}
