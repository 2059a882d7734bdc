//! Decodes filters, in each of the ways that the libraries let them be written:
//!
//! ```text
//! Book.price < 5                     a comparison with a model's property
//! filter("price <", 5)               a condition: a property, an operator and a value
//! PropertyFilter.lt("price", 5)      a call of one of the library's builders
//! filters=[("price", "<", 5)]        a condition as a tuple
//! ```

use super::QueryDecoder;
use crate::model::{KEY, Value};
use crate::query::{Cmp, Filter, Op, Operand, RefusalCause};
use crate::scan::Doubt;
use crate::scan::interpreter::GENERIC_PROPERTY;
use crate::scan::libraries::{ArgumentRole, ClauseBuilder, FilterOp, OperatorAfterProperty};
use crate::scan::symbolic::{Arguments, OpaqueCall, Symbolic, SymbolicValue};
use crate::scan::syntax::BinaryOp;

/// Filters may be nested in ANDs and ORs this deeply.
const MAX_DEPTH: usize = 20;
/// The keywords by which the libraries take a condition's property, its operator and its value.
const CONDITION_KEYWORDS: [&[&str]; 3] = [
    &["property_name", "FieldName", "name"],
    &["operator", "Operator", "opsymbol"],
    &["value", "Value"],
];

#[derive(Clone, Copy)]
enum Connective {
    And,
    Or,
}

impl Connective {
    /// Reads one of Java's constants, such as `CompositeFilterOperator.OR`.
    fn of_constant(constant: &Symbolic<'_>) -> Option<Self> {
        match constant.name() {
            "AND" => Some(Self::And),
            "OR" => Some(Self::Or),
            _ => None,
        }
    }
}

// Conditions, which come as separate arguments.
impl<'s> QueryDecoder<'_, 's> {
    /// Decodes `("a", ">", 1)`, `("a >", 1)` or `("a", 1)`, by position or by keyword. Any other
    /// number of arguments is taken as whole filters.
    pub(super) fn condition(
        &mut self,
        positional: &[SymbolicValue<'s>],
        arguments: &Arguments<'s>,
    ) -> Vec<Filter> {
        let mut values = positional.to_vec();
        for keywords in CONDITION_KEYWORDS {
            if let Some(value) = keywords.iter().find_map(|keyword| arguments.get(keyword)) {
                values.push(value.clone());
            }
        }

        match &values[..] {
            [property, operator, value] => {
                Vec::from_iter(self.three_part_condition(property, operator, value))
            }
            [property_and_operator, value] => {
                Vec::from_iter(self.two_part_condition(property_and_operator, value))
            }
            _ => self.whole_filters(&values),
        }
    }

    fn three_part_condition(
        &mut self,
        property: &SymbolicValue<'s>,
        operator: &SymbolicValue<'s>,
        value: &SymbolicValue<'s>,
    ) -> Option<Filter> {
        // Both are decoded before either is checked, so that each can add its own doubt.
        let property = self.property_name(property);
        let operator = self.operator(operator);
        Some(self.test(&property?, operator?, value))
    }

    fn two_part_condition(
        &mut self,
        property_and_operator: &SymbolicValue<'s>,
        value: &SymbolicValue<'s>,
    ) -> Option<Filter> {
        let Some(text) = self.path.text(property_and_operator) else {
            self.add_doubt(Doubt::Property, property_and_operator);
            return None;
        };
        let placement = self.library.operators.after_property;
        let (name, symbol) = split_off_operator(text.trim(), placement);
        let operator = if symbol.is_empty() {
            if placement == OperatorAfterProperty::Required {
                self.refuse(RefusalCause::NoOperator(text.clone()));
            }
            FilterOp::EQUAL
        } else {
            self.written_operator(symbol, property_and_operator)?
        };
        let property = self.stored_name(name.trim_matches(['"', '`']));
        Some(self.test(&property, operator, value))
    }

    /// Decodes LUCI's `Eq("a", 1, 2)`, which is two filters, and `In("a", 1, 2)`, which is one.
    pub(super) fn tests_of_each_value(
        &mut self,
        operator: FilterOp,
        arguments: &[SymbolicValue<'s>],
    ) -> Vec<Filter> {
        let [property, values @ ..] = arguments else { return Vec::new() };
        let Some(property) = self.property_name(property) else { return Vec::new() };
        if operator == FilterOp::In {
            let list = Symbolic::list(values.iter().cloned());
            return vec![property_test(&property, operator, &list)];
        }
        values.iter().map(|value| property_test(&property, operator, value)).collect()
    }

    /// Makes a filter, and notes an IN that is known to have only one member.
    fn test(&mut self, property: &str, operator: FilterOp, value: &Symbolic<'s>) -> Filter {
        if operator == FilterOp::In
            && let Symbolic::List(items) = value
            && let [only] = &items[..]
            && only.guard.is_none()
        {
            self.list_tests.of_one_member.push(property.to_owned());
        }
        property_test(property, operator, value)
    }

    /// Decodes `(key)`, `(operator, key)` or `(key, operator)`.
    pub(super) fn key_condition(
        &mut self,
        positional: &[SymbolicValue<'s>],
        arguments: &Arguments<'s>,
    ) -> Option<Filter> {
        let values = positional.iter().chain(arguments.named_values());
        let values: Vec<_> = values.map(|value| self.path.resolve(value)).collect();
        let (operator, key) = match &values[..] {
            [key] => (FilterOp::EQUAL, key),
            [operator, key] if operator.as_text().is_some() => (self.operator(operator)?, key),
            [key, operator] => (self.operator(operator)?, key),
            _ => return None,
        };
        Some(property_test(KEY, operator, key))
    }

    pub(super) fn add_ancestor(&mut self, key: &SymbolicValue<'s>) {
        let filter = self.ancestor_filter(key);
        self.add_filters(ArgumentRole::Ancestor, filter);
    }

    /// A null ancestor means that there is no such filter.
    fn ancestor_filter(&mut self, key: &SymbolicValue<'s>) -> Option<Filter> {
        let key = self.path.resolve(key);
        if key.is_null() {
            return None;
        }
        Some(property_test(KEY, FilterOp::HasAncestor, &key))
    }

    /// Decodes an operator that is a string, or a constant such as `FilterOperator.LESS_THAN`.
    fn operator(&mut self, value: &SymbolicValue<'s>) -> Option<FilterOp> {
        let value = self.path.resolve(value);
        if let Some(symbol) = self.path.text(&value) {
            return self.written_operator(symbol.trim(), &value);
        }
        let operator = FilterOp::parse(value.name());
        if operator.is_none() {
            self.add_doubt(Doubt::Operator, &value);
        }
        operator
    }

    /// Decodes an operator that is written in a string, which `source` gave. One that the library
    /// lacks is a refusal, and is read as what was meant by it.
    fn written_operator(&mut self, symbol: &str, source: &SymbolicValue<'s>) -> Option<FilterOp> {
        if !self.library.operators.accepts(symbol) {
            self.refuse(RefusalCause::Operator(symbol.to_owned()));
        }
        let operator = FilterOp::parse(symbol);
        if operator.is_none() {
            self.add_doubt(Doubt::Operator, source);
        }
        operator
    }
}

// Whole filters, each of which is one value.
impl<'s> QueryDecoder<'_, 's> {
    pub(super) fn whole_filters(&mut self, values: &[SymbolicValue<'s>]) -> Vec<Filter> {
        self.nested_filters(values, MAX_DEPTH)
    }

    fn nested_filters(&mut self, values: &[SymbolicValue<'s>], depth: usize) -> Vec<Filter> {
        let mut filters = Vec::new();
        for value in self.flatten(values) {
            match self.conjuncts(&value, depth) {
                None => self.add_doubt(Doubt::Filter, &value),
                Some(conjuncts) if conjuncts.is_empty() => {}
                Some(conjuncts) => filters.push(Filter::all(conjuncts)),
            }
        }
        filters
    }

    /// The filters whose conjunction a value stands for, or `None` if it is no filter that can be
    /// read. A part that cannot be read, such as a property, adds its own doubt and is left out.
    fn conjuncts(&mut self, value: &SymbolicValue<'s>, depth: usize) -> Option<Vec<Filter>> {
        if depth == 0 || !self.path.try_step() {
            return None;
        }
        match &**value {
            Symbolic::Binary(operator, left, right) => {
                let cmp = as_cmp(*operator)?;
                Some(Vec::from_iter(self.comparison(left, cmp, right)))
            }
            Symbolic::List(items) => {
                let tuple = self.path.present_items(items);
                let [property, operator, operand] = &tuple[..] else { return None };
                Some(Vec::from_iter(self.three_part_condition(property, operator, operand)))
            }
            Symbolic::Opaque(call) => {
                let filters = self.built_filter(call, depth - 1)?;
                self.note_server_operation(call, &filters);
                Some(filters)
            }
            _ => None,
        }
    }

    /// Cloud ndb leaves an IN to Datastore if it is told to, by `IN(values, server_op=True)`.
    fn note_server_operation(&mut self, call: &OpaqueCall<'s>, filters: &[Filter]) {
        let [Filter::Test(test)] = filters else { return };
        let mut flag = call.arguments.get("server_op");
        if flag.is_none() && self.has_property_objects() && call.name.ends_with("IN") {
            flag = call.arguments.at(1);
        }
        if matches!(test.op, Op::In(_)) && flag.is_some_and(|flag| self.path.holds(flag)) {
            self.list_tests.sent_whole.push(test.property.clone());
        }
    }

    /// Whether the library names a property by an object, as ndb does, and not only by a string.
    pub(super) fn has_property_objects(&self) -> bool {
        self.library.builder(GENERIC_PROPERTY).is_some()
    }

    /// Decodes a call of one of the library's builders.
    fn built_filter(&mut self, call: &OpaqueCall<'s>, depth: usize) -> Option<Vec<Filter>> {
        let values = self.path.present_items(&call.arguments.positional);
        match self.library.builder(call.name)? {
            ClauseBuilder::All => Some(self.composite(Connective::And, &values, call, depth)),
            ClauseBuilder::Any => Some(self.composite(Connective::Or, &values, call, depth)),
            ClauseBuilder::Combined => {
                let (constant, parts) = values.split_first()?;
                let constant = self.path.resolve(constant);
                let connective = Connective::of_constant(&constant).unwrap_or(Connective::And);
                Some(self.composite(connective, parts, call, depth))
            }
            ClauseBuilder::OfReceiver => {
                let constant = call.receiver.as_ref()?;
                if let Some(connective) = Connective::of_constant(constant) {
                    return Some(self.composite(connective, &values, call, depth));
                }
                let property = self.property_name(values.first()?)?;
                let operator = self.operator(constant)?;
                Some(vec![property_test(&property, operator, values.last()?)])
            }
            // A condition needs at least a property and a value.
            ClauseBuilder::Condition if values.len() + call.arguments.named.len() > 1 => {
                Some(self.condition(&values, &call.arguments))
            }
            ClauseBuilder::Test(FilterOp::HasAncestor) => {
                Some(Vec::from_iter(self.ancestor_filter(values.first()?)))
            }
            ClauseBuilder::Test(operator) => self.built_test(operator, &values, call),
            _ => None,
        }
    }

    /// Decodes the parts of an AND or an OR. Go gives them as a named field, and not by position.
    fn composite(
        &mut self,
        connective: Connective,
        positional: &[SymbolicValue<'s>],
        call: &OpaqueCall<'s>,
        depth: usize,
    ) -> Vec<Filter> {
        let mut values = positional.to_vec();
        values.extend(call.arguments.named_values().cloned());
        let parts = self.nested_filters(&values, depth);
        match connective {
            Connective::Or if !parts.is_empty() => vec![Filter::any(parts)],
            Connective::And | Connective::Or => parts,
        }
    }

    /// Decodes `Book.tags.IN(values)`, `PropertyFilter.eq("a", 1)` or `PropertyFilter.isNull("a")`.
    fn built_test(
        &mut self,
        operator: FilterOp,
        values: &[SymbolicValue<'s>],
        call: &OpaqueCall<'s>,
    ) -> Option<Vec<Filter>> {
        let (property, operand) = if self.has_property_objects() {
            (call.receiver.as_ref()?, values.first().or(call.arguments.get("value"))?)
        } else {
            (values.first()?, values.last()?)
        };
        match self.property_name(property) {
            Some(property) => Some(vec![self.test(&property, operator, operand)]),
            None => Some(Vec::new()),
        }
    }

    /// Decodes `Book.price < 5`, or `5 > Book.price`.
    fn comparison(
        &mut self,
        left: &SymbolicValue<'s>,
        cmp: Cmp,
        right: &SymbolicValue<'s>,
    ) -> Option<Filter> {
        if is_model_property(right) && !is_model_property(left) {
            return self.comparison(right, mirrored(cmp), left);
        }
        let property = self.property_name(left)?;
        if let Some(filter) = self.structured_comparison(left, right) {
            return Some(filter);
        }
        Some(property_test(&property, FilterOp::Compare(cmp), right))
    }

    /// ndb compares a structured property field by field. So `Contact.home == Address(city=c)`
    /// filters by `home.city`.
    fn structured_comparison(
        &self,
        property: &SymbolicValue<'s>,
        value: &SymbolicValue<'s>,
    ) -> Option<Filter> {
        let Symbolic::Model(_, path) = &**property else { return None };
        let Symbolic::Object(entity) = &**value else { return None };
        let model = self.model.as_ref()?;

        let mut tests = Vec::new();
        for (field, _) in entity.fields.entries() {
            let attribute = format!("{path}.{field}");
            if model.has_attribute(&attribute) {
                let stored = model.stored_name(&attribute);
                tests.push(property_test(stored, FilterOp::EQUAL, &Symbolic::unknown()));
            }
        }
        if tests.is_empty() { None } else { Some(Filter::all(tests)) }
    }
}

/// Makes the filter `property operator value`. The value never makes a shape of its own, so
/// anything but a plain literal becomes a binding.
fn property_test(property: &str, operator: FilterOp, value: &Symbolic<'_>) -> Filter {
    let operand = match operator {
        // No literal in the source is a key.
        _ if property == KEY => None,
        FilterOp::In | FilterOp::NotIn => literal_list(value),
        _ => literal(value),
    };
    let operand = operand.unwrap_or(Operand::Binding(String::new()));

    let op = match operator {
        FilterOp::Compare(cmp) => Op::Compare(cmp, operand),
        FilterOp::In => Op::In(operand),
        FilterOp::NotIn => Op::NotIn(operand),
        FilterOp::IsNull => Op::Compare(Cmp::Eq, Operand::Value(Value::Null)),
        FilterOp::HasAncestor => Op::HasAncestor(Operand::Binding(String::new())),
    };
    Filter::test(property, op)
}

fn literal(value: &Symbolic<'_>) -> Option<Operand> {
    match value {
        Symbolic::Literal(literal) => Some(Operand::Value(literal.clone())),
        _ => None,
    }
}

/// A list of one or more literals, which are all there on every path.
fn literal_list(value: &Symbolic<'_>) -> Option<Operand> {
    let Symbolic::List(items) = value else { return None };
    if items.is_empty() || items.iter().any(|item| item.guard.is_some()) {
        return None;
    }
    let members = items.iter().map(|item| literal(&item.value)).collect::<Option<_>>()?;
    Some(Operand::List(members))
}

/// Splits `price >=`, `price>=` or `tags IN` into a name and an operator, which may be empty.
fn split_off_operator(text: &str, placement: OperatorAfterProperty) -> (&str, &str) {
    match placement {
        OperatorAfterProperty::Never => (text, ""),
        OperatorAfterProperty::Optional => match text.split_once(' ') {
            Some((name, symbol)) => (name, symbol.trim_start()),
            None => (text, ""),
        },
        OperatorAfterProperty::Required => {
            let name = text.trim_end_matches([' ', '<', '>', '=', '!']);
            (name, text[name.len()..].trim_start())
        }
    }
}

fn is_model_property(value: &Symbolic<'_>) -> bool {
    matches!(value, Symbolic::Model(_, path) if !path.is_empty())
}

fn as_cmp(operator: BinaryOp) -> Option<Cmp> {
    match operator {
        BinaryOp::Equal => Some(Cmp::Eq),
        BinaryOp::NotEqual => Some(Cmp::Ne),
        BinaryOp::Less => Some(Cmp::Lt),
        BinaryOp::AtMost => Some(Cmp::Le),
        BinaryOp::Greater => Some(Cmp::Gt),
        BinaryOp::AtLeast => Some(Cmp::Ge),
        _ => None,
    }
}

/// The comparison that means the same with its operands swapped.
fn mirrored(cmp: Cmp) -> Cmp {
    match cmp {
        Cmp::Lt => Cmp::Gt,
        Cmp::Le => Cmp::Ge,
        Cmp::Gt => Cmp::Lt,
        Cmp::Ge => Cmp::Le,
        Cmp::Eq | Cmp::Ne => cmp,
    }
}
