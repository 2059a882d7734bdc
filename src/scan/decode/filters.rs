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
use crate::query::{Cmp, Filter, Op, Operand};
use crate::scan::Doubt;
use crate::scan::libraries::{ArgumentRole, ClauseBuilder, FilterOp};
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
        Some(property_test(&property?, operator?, value))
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
        let (name, symbol) = split_off_operator(text.trim());
        let operator =
            if symbol.is_empty() { Some(FilterOp::EQUAL) } else { FilterOp::parse(symbol) };
        let Some(operator) = operator else {
            self.add_doubt(Doubt::Operator, property_and_operator);
            return None;
        };
        let property = self.stored_name(name.trim_matches(['"', '`']));
        Some(property_test(&property, operator, value))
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
        let text = self.path.text(&value);
        let operator = FilterOp::parse(text.as_deref().unwrap_or(value.name()));
        if operator.is_none() {
            self.add_doubt(Doubt::Operator, &value);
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
            Symbolic::Opaque(call) => self.built_filter(call, depth - 1),
            _ => None,
        }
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
        let operand = values.last()?;
        // With one argument the property is the receiver, but `isNull` takes only a property.
        let is_called_on_property = values.len() == 1 && operator != FilterOp::IsNull;
        let property = if is_called_on_property { call.receiver.as_ref()? } else { &values[0] };
        match self.property_name(property) {
            Some(property) => Some(vec![property_test(&property, operator, operand)]),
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
fn split_off_operator(text: &str) -> (&str, &str) {
    if let Some((name, word)) = text.split_once(' ')
        && FilterOp::parse(word).is_some()
    {
        return (name, word);
    }
    let name = text.trim_end_matches(['<', '>', '=', '!']);
    (name.trim_end(), &text[name.len()..])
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
