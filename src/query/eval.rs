//! The plain evaluator: what a query means for one entity, with no index in sight. It is the
//! residual filter, the engine of why-not, and the oracle that every plan is tested against.
//!
//! An entity matches if one value can be chosen for each ranged or sorted property so that the
//! filter holds. Inequalities see only the chosen value; other tests see any. Each such choice is
//! one index row. Comparisons see indexed values only, while LIKE, MATCH and IS MISSING see all.

use foldhash::HashSet;

use super::pattern::{self, Pattern};
use super::{Filter, Op, Query, Test, ValueSet};
use crate::model::{Column, Direction, Entity, Key, Value, encoding};

/// A filter made ready for testing many entities. Unbound operands match nothing.
pub struct Matcher {
    /// The properties for which a value is chosen.
    slots: Vec<String>,
    root: Node,
}

enum Node {
    All(Vec<Node>),
    Any(Vec<Node>),
    Not(Box<Matcher>),
    Range { slot: usize, set: ValueSet },
    Equal { property: String, slot: Option<usize>, set: ValueSet },
    Ancestor(Key),
    Like(String, Pattern),
    Words(String, Vec<String>),
    Missing(String),
}

/// For one way of meeting the filter, bit sets of slots: those that an equality names, and those
/// whose chosen value a test accepted. An index sorts `tags = 'b'` by 'b' and by no other tag, so
/// a row exists only if every named slot is accepted.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Way {
    named: u64,
    accepted: u64,
}

/// The values chosen so far, by slot. `None` where the entity has none.
type Choice<'a> = [Option<&'a Value>];

impl Matcher {
    pub fn new(filter: &Filter) -> Self {
        Self::with_slots(filter, Vec::new())
    }

    fn with_slots(filter: &Filter, mut slots: Vec<String>) -> Self {
        let columns = slots.clone();
        let ranged = filter.ranged_properties().into_iter().map(str::to_owned);
        slots.extend(ranged.filter(|property| !columns.contains(property)));
        let numbers = slots.iter().map(String::as_str).zip(0..).collect();
        let root = Node::compile(filter, &numbers, columns.len());
        Self { slots, root }
    }

    pub fn matches(&self, entity: &Entity) -> bool {
        if self.slots.is_empty() {
            return self.root.may_hold(entity, &[]);
        }
        self.completes(entity, &self.candidates(entity), &mut Vec::new(), false)
    }

    fn candidates(&self, entity: &Entity) -> Vec<Vec<Value>> {
        self.slots.iter().map(|property| entity.indexed_values(property)).collect()
    }

    /// Whether the remaining slots can be filled so that the filter holds.
    fn completes<'a>(
        &self,
        entity: &Entity,
        candidates: &'a [Vec<Value>],
        chosen: &mut Vec<Option<&'a Value>>,
        as_row: bool,
    ) -> bool {
        let depth = chosen.len();
        // Only lists need a search, and only they recurse.
        let scalars = candidates[depth..].iter().take_while(|values| values.len() <= 1);
        chosen.extend(scalars.map(|values| values.first()));
        let holds = self.root.may_hold(entity, chosen)
            && match candidates.get(chosen.len()) {
                Some(values) => values.iter().any(|value| {
                    chosen.push(Some(value));
                    let holds = self.completes(entity, candidates, chosen, as_row);
                    chosen.pop();
                    holds
                }),
                None if as_row => {
                    self.root.ways(entity, chosen).iter().any(|way| way.named & !way.accepted == 0)
                }
                None => true,
            };
        chosen.truncate(depth);
        holds
    }
}

impl Node {
    fn compile(filter: &Filter, slots: &foldhash::HashMap<&str, usize>, columns: usize) -> Self {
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
                Self::Equal { property, slot: slot.filter(|slot| *slot < columns), set }
            }
            (Op::HasAncestor(_), Some(Value::Key(key)), ..) => Self::Ancestor(key.clone()),
            (Op::Match(_), Some(Value::Text(text)), ..) => {
                Self::Words(property, pattern::words(text))
            }
            (Op::Missing, ..) => Self::Missing(property),
            _ => Pattern::of(op).map_or(Self::Any(Vec::new()), |it| Self::Like(property, it)),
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
                let both = |a: Way, b: &Way| Way {
                    named: a.named | b.named,
                    accepted: a.accepted | b.accepted,
                };
                distinct(lefts.iter().flat_map(|a| rights.iter().map(|b| both(*a, b))).collect())
            }),
            _ if !self.may_hold(entity, chosen) => Vec::new(),
            Self::Range { slot, .. } => vec![Way { named: 0, accepted: bit(*slot) }],
            Self::Equal { slot: Some(slot), set, .. } => {
                let accepts = chosen[*slot].is_some_and(|value| set.contains(value));
                vec![Way { named: bit(*slot), accepted: if accepts { bit(*slot) } else { 0 } }]
            }
            _ => vec![Way::default()],
        }
    }
}

/// One result before DISTINCT, OFFSET and LIMIT.
#[derive(Clone, Debug)]
pub struct Row {
    /// Rows sort by this: the sort values, the key, then the outputs.
    pub position: Vec<u8>,
    /// One for each of [`Query::output_properties`]. Timestamps are integers, as in an index.
    pub outputs: Vec<Value>,
}

pub struct Evaluator {
    /// Its first slots are the sorts, then the other outputs.
    matcher: Matcher,
    order: Vec<Column>,
    output_slots: Vec<usize>,
    columns: usize,
}

impl Evaluator {
    pub fn new(query: &Query) -> Self {
        let order = query.effective_order();
        let mut slots: Vec<String> = order.iter().map(|column| column.name.clone()).collect();
        let mut slot_of = |name: &str| {
            slots.iter().position(|slot| slot == name).unwrap_or_else(|| {
                slots.push(name.to_owned());
                slots.len() - 1
            })
        };
        let output_slots = query.output_properties().into_iter().map(&mut slot_of).collect();
        let columns = slots.len();
        Self { matcher: Matcher::with_slots(&query.filter, slots), order, output_slots, columns }
    }

    /// The entity's rows in order: one for each combination of output values, at the first place
    /// that it takes in the sort. Empty if it does not match or lacks a sorted or output property.
    pub fn rows(&self, entity: &Entity) -> Vec<Row> {
        let mut candidates = self.matcher.candidates(entity);
        if candidates[..self.columns].iter().any(Vec::is_empty) {
            return Vec::new();
        }
        for (values, column) in candidates.iter_mut().zip(&self.order) {
            if column.direction == Direction::Desc {
                values.reverse();
            }
        }
        let mut found = Found::default();
        self.search(entity, &candidates, &mut Vec::new(), &mut found);
        found.rows.sort_by(|a, b| a.position.cmp(&b.position));
        found.rows
    }

    fn search<'a>(
        &self,
        entity: &Entity,
        candidates: &'a [Vec<Value>],
        chosen: &mut Vec<Option<&'a Value>>,
        found: &mut Found,
    ) {
        if chosen.len() == self.columns {
            if self.matcher.completes(entity, candidates, chosen, self.columns > 0) {
                self.record(entity, chosen, found);
            }
            return;
        }
        let values = &candidates[chosen.len()];
        for value in values {
            chosen.push(Some(value));
            if values.len() == 1 || self.matcher.root.may_hold(entity, chosen) {
                self.search(entity, candidates, chosen, found);
            }
            chosen.pop();
            if self.output_slots.is_empty() && !found.rows.is_empty() {
                return;
            }
        }
    }

    fn record(&self, entity: &Entity, chosen: &Choice<'_>, found: &mut Found) {
        let as_indexed = |value: &Value| value.as_int().map_or_else(|| value.clone(), Value::Int);
        let outputs: Vec<_> =
            self.output_slots.iter().filter_map(|slot| chosen[*slot]).map(as_indexed).collect();
        let mut position = Vec::new();
        for (value, column) in chosen.iter().flatten().zip(&self.order) {
            encoding::put_column(&mut position, value, column.direction);
        }
        encoding::put_path(&mut position, &entity.key);
        let start = position.len();
        outputs.iter().for_each(|value| encoding::put_value(&mut position, value));
        if outputs.is_empty() || found.combinations.insert(position[start..].to_vec()) {
            found.rows.push(Row { position, outputs });
        }
    }
}

#[derive(Default)]
struct Found {
    rows: Vec<Row>,
    combinations: HashSet<Vec<u8>>,
}
