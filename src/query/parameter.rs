//! What a shape's bindings are for, and whether a query with values is of that shape.

use std::mem::{Discriminant, discriminant};

use super::pattern::{Pattern, Piece};
use super::{Cmp, Filter, Keyword, Op, Operand, Query, Test};

#[derive(Clone, Debug, PartialEq)]
pub struct Parameter {
    /// The binding's name, without its `@`.
    pub name: String,
    /// The property that it is compared with. Empty for a limit or an offset.
    pub property: String,
    pub role: Role,
}

/// What a binding's value is used as.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Value,
    /// The whole list of an IN or a NOT IN.
    List,
    /// The lower end of a range.
    Low,
    /// The upper end of a range.
    High,
    /// Text that is looked for anywhere, as in `LIKE CONCAT('%', @text, '%')`.
    Part,
    /// Text that is looked for at the start.
    Start,
    /// Text that is looked for at the end.
    End,
    /// A whole pattern, wildcards and all.
    Pattern,
    /// The words of a MATCH.
    Words,
    /// The distance of a WITHIN.
    Metres,
    /// The centre or a corner of a WITHIN.
    Point,
    /// A latitude or a longitude inside `GEOPT(…)`.
    Degrees,
    Ancestor,
    /// An id or a name inside `KEY(…)`.
    KeyPart,
    Limit,
    Offset,
}

impl Query {
    /// The query's bindings, in the order written. One that is used twice has the role of its first
    /// use.
    pub fn parameters(&self) -> Vec<Parameter> {
        let mut parameters = Vec::new();
        for test in self.filter.tests() {
            for (position, operand) in test.op.operands().enumerate() {
                let role = role_of(&test.op, position, operand);
                for name in operand.unbound() {
                    add_if_new(&mut parameters, name, &test.property, role);
                }
            }
        }
        for (keyword, name) in &self.paging.unbound {
            let role = match keyword {
                Keyword::Limit => Role::Limit,
                Keyword::Offset => Role::Offset,
            };
            add_if_new(&mut parameters, name, "", role);
        }
        parameters
    }

    /// If `query` is this shape with values: for each of its clauses, the index of the shape's
    /// clause that it is. The clauses may come in any order.
    pub fn fit(&self, query: &Query) -> Option<Vec<usize>> {
        if !self.is_alike_but_for_filter(query) {
            return None;
        }
        let shape_clauses = self.filter.clauses();
        let query_clauses = query.filter.clauses();
        if shape_clauses.len() != query_clauses.len() {
            return None;
        }

        let mut taken = Vec::new();
        for clause in &query_clauses {
            let mut free = (0..shape_clauses.len()).filter(|index| !taken.contains(index));
            let index = free.find(|index| filter_fits(&shape_clauses[*index], clause))?;
            taken.push(index);
        }
        Some(taken)
    }

    fn is_alike_but_for_filter(&self, query: &Query) -> bool {
        let takes_any_limit =
            self.paging.unbound.iter().any(|(keyword, _)| *keyword == Keyword::Limit);
        self.kind == query.kind
            && self.select == query.select
            && self.distinct_on == query.distinct_on
            && self.aggregates == query.aggregates
            && self.order == query.order
            && (takes_any_limit || self.paging.limit == query.paging.limit)
    }
}

fn add_if_new(parameters: &mut Vec<Parameter>, name: &str, property: &str, role: Role) {
    if parameters.iter().all(|known| known.name != name) {
        parameters.push(Parameter { name: name.to_owned(), property: property.to_owned(), role });
    }
}

/// What the bindings in one operand of `op` are for. `position` tells the two operands of a BETWEEN
/// or a WITHIN apart.
fn role_of(op: &Op, position: usize, operand: &Operand) -> Role {
    match (op, operand) {
        (_, Operand::Call(name, _)) if name == "KEY" => Role::KeyPart,
        (_, Operand::Call(name, _)) if name == "GEOPT" => Role::Degrees,
        (Op::Near { .. }, _) if position == 0 => Role::Metres,
        (Op::Near { .. } | Op::InBox { .. }, _) => Role::Point,
        (Op::Compare(Cmp::Gt | Cmp::Ge, _), _) => Role::Low,
        (Op::Compare(Cmp::Lt | Cmp::Le, _), _) => Role::High,
        (Op::Between(..), _) if position == 0 => Role::Low,
        (Op::Between(..), _) => Role::High,
        (Op::In(_) | Op::NotIn(_), Operand::Binding(_)) => Role::List,
        (Op::HasAncestor(_), _) => Role::Ancestor,
        (Op::Match(_), _) => Role::Words,
        // In a CONCAT, a binding with no wildcard before it must start the text, and one with none
        // after it must end the text.
        (Op::Like { .. }, Operand::Call(_, parts)) => match &parts[..] {
            [Operand::Binding(_), ..] => Role::Start,
            [.., Operand::Binding(_)] => Role::End,
            _ => Role::Part,
        },
        (Op::Like { .. }, _) => Role::Pattern,
        _ => Role::Value,
    }
}

fn filter_fits(shape: &Filter, filter: &Filter) -> bool {
    if let (Filter::Test(shape), Filter::Test(test)) = (shape, filter) {
        return test_fits(shape, test);
    }
    let mut pairs = shape.children().iter().zip(filter.children());
    discriminant(shape) == discriminant(filter)
        && shape.children().len() == filter.children().len()
        && pairs.all(|(shape, filter)| filter_fits(shape, filter))
}

fn test_fits(shape: &Test, test: &Test) -> bool {
    let is_same_operator = discriminant(&shape.op) == discriminant(&test.op)
        && shape.op.keyword() == test.op.keyword();
    if shape.property != test.property || !is_same_operator {
        return false;
    }

    // A pattern that is put together from bindings fits any with the same wildcards.
    if let Op::Like { pattern: Operand::Call(..), .. } = &shape.op {
        let alone = Query { filter: Filter::Test(shape.clone()), ..Query::default() };
        let example = alone.with_placeholders();
        return example.filter.tests().all(|it| wildcards(&it.op) == wildcards(&test.op));
    }

    // What the shape leaves open may be anything, and the rest must be the same.
    let mut filled = shape.op.clone();
    for (own, given) in filled.operands_mut().zip(test.op.operands()) {
        if is_open(own) {
            own.clone_from(given);
        }
    }
    filled == test.op
}

/// Whether its value depends on a binding or on the clock.
fn is_open(operand: &Operand) -> bool {
    let uses_clock = operand.members().iter().any(|member| matches!(member, Operand::Now(_)));
    uses_clock || !operand.unbound().is_empty()
}

/// The kinds of a pattern's pieces, without its texts.
fn wildcards(op: &Op) -> Vec<Discriminant<Piece>> {
    let Some(pattern) = Pattern::of(op) else { return Vec::new() };
    pattern.pieces.iter().map(discriminant).collect()
}
