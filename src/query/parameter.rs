//! What a shape's bindings are for, and whether a query with values is of that shape.

use std::mem::discriminant;

use super::pattern::{Pattern, Piece};
use super::{Cmp, Filter, Keyword, Op, Operand, Query, Test};

#[derive(Clone, Debug, PartialEq)]
pub struct Parameter {
    pub name: String,
    /// Empty for a limit or an offset.
    pub property: String,
    pub role: Role,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Value,
    List,
    Low,
    High,
    /// Taken literally, in a pattern that fixes neither end, or the start, or the end.
    Part,
    Start,
    End,
    /// A whole pattern, wildcards and all.
    Pattern,
    Words,
    Ancestor,
    /// An id or a name inside `KEY(…)`.
    KeyPart,
    Limit,
    Offset,
}

impl Query {
    /// In the order written, each by its first use.
    pub fn parameters(&self) -> Vec<Parameter> {
        let mut all: Vec<Parameter> = Vec::new();
        let mut add = |name: &str, property: &str, role| {
            if all.iter().all(|known| known.name != name) {
                all.push(Parameter { name: name.to_owned(), property: property.to_owned(), role });
            }
        };
        for test in self.filter.tests() {
            for (at, operand) in test.op.operands().enumerate() {
                operand
                    .unbound()
                    .into_iter()
                    .for_each(|name| add(name, &test.property, role_of(&test.op, at, operand)));
            }
        }
        for (keyword, name) in &self.paging.unbound {
            add(name, "", if *keyword == Keyword::Limit { Role::Limit } else { Role::Offset });
        }
        all
    }

    /// If `query` is this shape with values: for each of its clauses, which of the shape's it is.
    pub fn fit(&self, query: &Query) -> Option<Vec<usize>> {
        let has_open_limit =
            self.paging.unbound.iter().any(|(keyword, _)| *keyword == Keyword::Limit);
        let is_alike = (&self.kind, &self.select, &self.order)
            == (&query.kind, &query.select, &query.order)
            && (&self.aggregates, &self.distinct_on) == (&query.aggregates, &query.distinct_on)
            && (self.paging.limit == query.paging.limit || has_open_limit);
        let (own, theirs) = (self.filter.clauses(), query.filter.clauses());
        if !is_alike || own.len() != theirs.len() {
            return None;
        }
        let mut places = Vec::new();
        for clause in &theirs {
            places.push((0..own.len()).find(|at| !places.contains(at) && fits(&own[*at], clause))?);
        }
        Some(places)
    }
}

fn role_of(op: &Op, at: usize, operand: &Operand) -> Role {
    match (op, operand) {
        (_, Operand::Call(name, _)) if name == "KEY" => Role::KeyPart,
        (Op::Compare(Cmp::Gt | Cmp::Ge, _), _) => Role::Low,
        (Op::Compare(Cmp::Lt | Cmp::Le, _), _) => Role::High,
        (Op::Between(..), _) => [Role::Low, Role::High][at],
        (Op::In(_) | Op::NotIn(_), Operand::Binding(_)) => Role::List,
        (Op::HasAncestor(_), _) => Role::Ancestor,
        (Op::Match(_), _) => Role::Words,
        (Op::Like { .. }, Operand::Call(_, parts)) => match &parts[..] {
            [Operand::Binding(_), ..] => Role::Start,
            [.., Operand::Binding(_)] => Role::End,
            _ => Role::Part,
        },
        (Op::Like { .. }, _) => Role::Pattern,
        _ => Role::Value,
    }
}

fn fits(shape: &Filter, filter: &Filter) -> bool {
    if let (Filter::Test(shape), Filter::Test(test)) = (shape, filter) {
        return test_fits(shape, test);
    }
    let (own, theirs) = (shape.children(), filter.children());
    discriminant(shape) == discriminant(filter)
        && own.len() == theirs.len()
        && own.iter().zip(theirs).all(|(a, b)| fits(a, b))
}

fn test_fits(shape: &Test, test: &Test) -> bool {
    if shape.property != test.property
        || discriminant(&shape.op) != discriminant(&test.op)
        || shape.op.keyword() != test.op.keyword()
    {
        return false;
    }
    if let Op::Like { pattern: Operand::Call(..), .. } = &shape.op {
        let example =
            Query { filter: Filter::Test(shape.clone()), ..Query::default() }.with_placeholders();
        return example.filter.tests().all(|it| wildcards(&it.op) == wildcards(&test.op));
    }
    let mut filled = shape.op.clone();
    for (own, theirs) in filled.operands_mut().zip(test.op.operands()) {
        if !own.unbound().is_empty() || own.members().iter().any(|it| matches!(it, Operand::Now(_)))
        {
            own.clone_from(theirs);
        }
    }
    filled == test.op
}

/// A pattern without its texts.
fn wildcards(op: &Op) -> Vec<std::mem::Discriminant<Piece>> {
    Pattern::of(op).iter().flat_map(|pattern| &pattern.pieces).map(discriminant).collect()
}
