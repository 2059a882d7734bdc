//! What is known or assumed of each kind, gathered from the models, the queries and the settings.

use std::collections::BTreeMap;

use super::{MAX_GENERATED, USUAL_ENTITIES};
use crate::formats::config::Config;
use crate::model::{Index, KEY, StandIn, Type, Value, is_metadata};
use crate::query::pattern::{Pattern, Piece};
use crate::query::{DeclaredProperty, Filter, Op, Operand, Query, Test, Workload, parse_filter};

const MICROS_IN_A_DAY: i64 = 86_400_000_000;
/// A stand-in has no more properties than this, unless queries or indexes name them.
const MAX_PROPERTIES: usize = 200;

/// The parts of an application that say anything of its data.
#[derive(Clone, Copy)]
pub struct KnownParts<'a> {
    pub workload: &'a Workload,
    pub indexes: &'a [Index],
    pub config: &'a Config,
    /// A query that is about to be run. It adds to what is known of a kind, but names no new one.
    pub asked: Option<&'a Query>,
    /// The time that `NOW()` stands for.
    pub now: i64,
}

/// All that a kind's stand-in is made from.
#[derive(Clone, Debug, PartialEq)]
pub struct Assumptions {
    pub mark: StandIn,
    pub(super) properties: Vec<PropertySketch>,
    /// The keys of the entities' parents, if some query or index has an ancestor.
    pub(super) parents: Option<PropertySketch>,
    /// The conditions of [`StandIn::shares`], in the same order.
    pub(super) conditions: Vec<Filter>,
    /// The start of today. Times are made up before it, so a stand-in is the same all day.
    pub(super) today: i64,
}

/// What the application shows of one property.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct PropertySketch {
    pub name: String,
    pub declared_type: Option<Type>,
    pub is_list: bool,
    pub is_unindexed: bool,
    /// The values that some condition asks for. Each of them occurs in the data.
    pub literals: Vec<Value>,
    /// The ends of the ranges that conditions ask for.
    pub bounds: Vec<Value>,
    /// Whether some query tests it for equality with a parameter.
    pub is_looked_up: bool,
    /// Whether some query sorts by it, or asks for a range of it.
    pub is_ordered: bool,
    /// Whether some query searches inside its text.
    pub is_searched: bool,
    /// Whether some condition asks for the entities that lack it.
    pub may_be_missing: bool,
    /// The kind that its keys refer to, if a query says.
    pub referenced_kind: Option<String>,
}

impl Assumptions {
    /// The assumptions for each kind that some part names, by the kind's name.
    pub fn of_every_kind(parts: KnownParts<'_>) -> BTreeMap<String, Self> {
        let mut all = KindsSoFar { parts, kinds: BTreeMap::new() };
        for statement in &parts.workload.statements {
            for query in statement.template.shapes.iter().flat_map(|shape| &shape.written.query) {
                all.note_query(query);
            }
        }
        for index in parts.indexes {
            all.note_index(index);
        }
        for kind in parts.config.kinds.keys() {
            all.kind(kind);
        }
        for (kind, properties) in &parts.workload.models {
            all.kind(kind).note_model(properties);
        }
        if let Some(query) = parts.asked
            && query.kind_name().is_some_and(|kind| all.kinds.contains_key(kind))
        {
            all.note_query(query);
        }

        all.kinds.retain(|kind, _| !is_metadata(kind) && !parts.config.ignores(kind));
        all.kinds
    }

    /// What the settings alone say of a kind.
    fn stated(kind: &str, parts: KnownParts<'_>) -> Self {
        let settings = parts.config.kinds.get(kind).cloned().unwrap_or_default();
        // A query file that states a size wins over the settings, as it does for a design.
        let in_workload = parts.workload.entities.get(kind).copied();
        let stated_size = in_workload.or(settings.entities.map(u64::from));
        let entities = stated_size.unwrap_or(USUAL_ENTITIES).max(1);

        let mut assumptions = Self {
            mark: StandIn {
                kind: kind.to_owned(),
                entities,
                is_size_stated: stated_size.is_some(),
                generated: entities.min(MAX_GENERATED),
                shares: Vec::new(),
            },
            properties: Vec::new(),
            parents: None,
            conditions: Vec::new(),
            today: parts.now - parts.now.rem_euclid(MICROS_IN_A_DAY),
        };
        for (condition, share) in &settings.shares {
            // Each condition was checked when the settings were read.
            let Ok(filter) = parse_filter(condition.gql()) else { continue };
            let filter = filter.at(assumptions.today);
            assumptions.note_filter(&filter);
            assumptions.conditions.push(filter);
            assumptions.mark.shares.push((condition.gql().to_owned(), share.get()));
        }
        assumptions
    }

    /// The sketch of a property, which is begun if there is none. The key is not a property.
    fn property(&mut self, name: &str) -> Option<&mut PropertySketch> {
        if name.starts_with("__") && name.ends_with("__") {
            return None;
        }
        if self.properties.iter().all(|sketch| sketch.name != name) {
            self.properties.push(PropertySketch { name: name.to_owned(), ..Default::default() });
        }
        self.properties.iter_mut().find(|sketch| sketch.name == name)
    }

    fn parents(&mut self) -> &mut PropertySketch {
        self.parents.get_or_insert_with(|| PropertySketch {
            name: "Parent".to_owned(),
            declared_type: Some(Type::Key),
            ..Default::default()
        })
    }

    fn note_filter(&mut self, filter: &Filter) {
        for test in filter.tests() {
            if let Op::HasAncestor(ancestor) = &test.op {
                self.parents().note_equal_to(ancestor);
            } else if let Some(sketch) = self.property(&test.property) {
                sketch.note_test(test);
            }
        }
    }

    /// Only a list can equal two things at once, so a query that asks for that shows a list.
    fn note_lists_in(&mut self, filter: &Filter) {
        let mut tests: Vec<&Test> = filter.conjuncts().iter().filter_map(Filter::as_test).collect();
        tests.retain(|test| test.op.is_equality());
        for test in &tests {
            let mut others = tests.iter();
            if others.any(|other| other.property == test.property && other.op != test.op)
                && let Some(sketch) = self.property(&test.property)
            {
                sketch.is_list = true;
            }
        }
    }

    /// A model knows better than the queries what a property holds.
    fn note_model(&mut self, declared: &[DeclaredProperty]) {
        for property in declared {
            let is_known = self.properties.iter().any(|sketch| sketch.name == property.name);
            let has_room = is_known || self.properties.len() < MAX_PROPERTIES;
            // A structured property's own parts are declared too, under dotted names.
            let is_structured = property.holds.of_value == Some(Type::Entity);
            if has_room
                && !is_structured
                && let Some(sketch) = self.property(&property.name)
            {
                sketch.declared_type = property.holds.of_value;
                sketch.is_list |= property.holds.is_list;
                sketch.is_unindexed = !property.is_indexed;
            }
        }
    }
}

struct KindsSoFar<'a> {
    parts: KnownParts<'a>,
    kinds: BTreeMap<String, Assumptions>,
}

impl KindsSoFar<'_> {
    fn kind(&mut self, name: &str) -> &mut Assumptions {
        self.kinds.entry(name.to_owned()).or_insert_with(|| Assumptions::stated(name, self.parts))
    }

    fn note_query(&mut self, query: &Query) {
        let Some(name) = query.kind_name() else { return };
        let kind = self.kind(name);
        let filter = query.filter.at(kind.today);
        kind.note_filter(&filter);
        kind.note_lists_in(&filter);

        for sort in &query.order {
            if let Some(sketch) = kind.property(&sort.property) {
                sketch.is_ordered = true;
            }
        }
        for property in query.output_properties() {
            kind.property(property);
        }
    }

    /// An index is nearly always for equalities on its first columns and an order by its last.
    fn note_index(&mut self, index: &Index) {
        let kind = self.kind(&index.kind);
        if index.ancestor {
            kind.parents();
        }
        for (position, column) in index.columns.iter().enumerate() {
            let is_new = kind.properties.iter().all(|sketch| sketch.name != column.name);
            if is_new
                && column.name != KEY
                && let Some(sketch) = kind.property(&column.name)
            {
                sketch.is_looked_up = position + 1 < index.columns.len();
            }
        }
    }
}

impl PropertySketch {
    fn note_test(&mut self, test: &Test) {
        let members = test.op.operands().flat_map(Operand::members);
        match &test.op {
            Op::Missing => self.may_be_missing = true,
            Op::Near { .. } | Op::InBox { .. } => {
                self.declared_type.get_or_insert(Type::Point);
            }
            Op::Like { .. } | Op::Match(_) => {
                self.is_searched = true;
                if let Some(text) = text_that_meets(&test.op) {
                    add_once(&mut self.literals, Value::Text(text));
                }
            }
            op if op.is_equality() || op.is_negation() => {
                for member in members {
                    self.note_equal_to(member);
                }
            }
            _ => {
                self.is_ordered = true;
                for bound in members.filter_map(Operand::value) {
                    add_once(&mut self.bounds, bound.clone());
                }
            }
        }
    }

    fn note_equal_to(&mut self, operand: &Operand) {
        match operand {
            Operand::Value(Value::List(_) | Value::Entity(_)) => {}
            Operand::Value(value) => {
                if let Value::Key(key) = value {
                    self.referenced_kind = Some(key.kind().to_owned());
                }
                add_once(&mut self.literals, value.clone());
            }
            // This is a key with an open id, such as `KEY(User, @id)`.
            Operand::Call(name, arguments) if name == "KEY" => {
                let kind = arguments.first().and_then(Operand::value).and_then(Value::as_text);
                self.referenced_kind = kind.map(str::to_owned);
                self.declared_type = Some(Type::Key);
                self.is_looked_up = true;
            }
            _ => self.is_looked_up = true,
        }
    }
}

/// Some text that a LIKE or a MATCH accepts, unless what it looks for is a parameter.
fn text_that_meets(op: &Op) -> Option<String> {
    if let Op::Match(words) = op {
        return Some(words.value()?.as_text()?.to_owned());
    }
    let mut text = String::new();
    for piece in &Pattern::of(op)?.pieces {
        match piece {
            Piece::Text(literal) => text += literal,
            Piece::One => text.push('x'),
            Piece::Any => {}
        }
    }
    Some(text)
}

fn add_once(values: &mut Vec<Value>, value: Value) {
    if !values.contains(&value) {
        values.push(value);
    }
}
