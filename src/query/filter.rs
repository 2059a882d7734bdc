//! A query's filter: tests of one property each, joined by AND, OR and NOT.
//!
//! The tree is flat: no AND is directly inside an AND, no OR is directly inside an OR, and neither
//! has just one part.

use super::Span;
use super::calendar::Calendar;
use crate::model::Value;

/// Build with [`Filter::all`] and [`Filter::any`], which keep the tree flat.
#[derive(Clone, Debug, PartialEq)]
pub enum Filter {
    Test(Test),
    /// An empty AND is no filter at all.
    And(Vec<Filter>),
    Or(Vec<Filter>),
    Not(Box<Filter>, Span),
}

impl Default for Filter {
    fn default() -> Self {
        Self::And(Vec::new())
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Test {
    pub property: String,
    pub op: Op,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Op {
    Compare(Cmp, Operand),
    In(Operand),
    NotIn(Operand),
    HasAncestor(Operand),
    Between(Operand, Operand),
    Like {
        pattern: Operand,
        escape: Option<char>,
        /// Whether case is ignored, which makes it ILIKE.
        fold: bool,
    },
    Match(Operand),
    Missing,
    /// The value is in the same year, month, week or day as the operand.
    InPeriod(Calendar, Operand),
    /// The value is a point at most this far from the centre.
    Near {
        metres: Operand,
        centre: Operand,
    },
    /// The value is a point in the box that has these corners.
    InBox {
        south_west: Operand,
        north_east: Operand,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cmp {
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Operand {
    Value(Value),
    List(Vec<Operand>),
    /// `@name` or `:1`, without its sigil.
    Binding(String),
    /// A time this many microseconds after the query is run.
    Now(i64),
    /// A constructor such as `KEY('Kind', :1)` whose arguments are not all bound yet.
    Call(String, Vec<Operand>),
}

impl Operand {
    pub fn value(&self) -> Option<&Value> {
        match self {
            Self::Value(value) => Some(value),
            _ => None,
        }
    }

    /// A list's members, or the operand itself.
    pub fn members(&self) -> &[Self] {
        match self {
            Self::List(members) => members,
            _ => std::slice::from_ref(self),
        }
    }

    pub fn values(&self) -> impl Iterator<Item = &Value> {
        self.members().iter().filter_map(Self::value)
    }
}

/// An operator's operands, borrowed as the operator is. A macro lets the shared and the mutable
/// iterator have one body.
macro_rules! operands {
    ($op:expr) => {{
        let (first, second) = match $op {
            Op::Between(first, second)
            | Op::Near { metres: first, centre: second }
            | Op::InBox { south_west: first, north_east: second } => (Some(first), Some(second)),
            Op::Missing => (None, None),
            Op::Compare(_, one)
            | Op::In(one)
            | Op::NotIn(one)
            | Op::HasAncestor(one)
            | Op::Like { pattern: one, .. }
            | Op::Match(one)
            | Op::InPeriod(_, one) => (Some(one), None),
        };
        first.into_iter().chain(second)
    }};
}

impl Op {
    pub fn operands(&self) -> impl Iterator<Item = &Operand> {
        operands!(self)
    }

    /// The values that the property's own are compared with. WITHIN's distance is not one.
    pub fn compared_values(&self) -> impl Iterator<Item = &Value> {
        let distances = usize::from(matches!(self, Self::Near { .. }));
        self.operands().skip(distances).flat_map(Operand::values)
    }

    pub fn operands_mut(&mut self) -> impl Iterator<Item = &mut Operand> {
        operands!(self)
    }

    /// Whether it is `=` or IN. Each of those may be met by a different element of a list.
    pub fn is_equality(&self) -> bool {
        matches!(self, Self::Compare(Cmp::Eq, _) | Self::In(_))
    }

    /// Whether it reads a range of an index. All those on one property must be met by one element.
    pub fn is_inequality(&self) -> bool {
        match self {
            Self::Compare(cmp, _) => *cmp != Cmp::Eq,
            Self::NotIn(_) | Self::Between(..) | Self::InPeriod(..) => true,
            _ => false,
        }
    }

    /// Whether it is either form of WITHIN.
    pub fn is_within(&self) -> bool {
        matches!(self, Self::Near { .. } | Self::InBox { .. })
    }

    pub fn is_negation(&self) -> bool {
        matches!(self, Self::Compare(Cmp::Ne, _) | Self::NotIn(_))
    }

    pub fn moves_with_clock(&self) -> bool {
        let mut members = self.operands().flat_map(Operand::members);
        members.any(|member| matches!(member, Operand::Now(_)))
    }
}

impl Filter {
    pub fn test(property: &str, op: Op) -> Self {
        Self::Test(Test { property: property.to_owned(), op, span: Span::default() })
    }

    pub fn compare(property: &str, cmp: Cmp, value: Value) -> Self {
        Self::test(property, Op::Compare(cmp, Operand::Value(value)))
    }

    /// `=` for one value, IN for several.
    pub fn one_of(property: &str, mut values: Vec<Value>) -> Self {
        if values.len() == 1 {
            return Self::compare(property, Cmp::Eq, values.remove(0));
        }
        let members = values.into_iter().map(Operand::Value).collect();
        Self::test(property, Op::In(Operand::List(members)))
    }

    pub fn negated(self) -> Self {
        Self::Not(Box::new(self), Span::default())
    }

    /// The AND of the parts.
    pub fn all(parts: impl IntoIterator<Item = Self>) -> Self {
        let mut flat = Vec::new();
        for part in parts {
            match part {
                Self::And(inner) => flat.extend(inner),
                other => flat.push(other),
            }
        }
        if flat.len() == 1 { flat.remove(0) } else { Self::And(flat) }
    }

    /// The OR of the parts.
    pub fn any(parts: impl IntoIterator<Item = Self>) -> Self {
        let mut flat = Vec::new();
        for part in parts {
            match part {
                Self::Or(inner) => flat.extend(inner),
                other => flat.push(other),
            }
        }
        if flat.len() == 1 { flat.remove(0) } else { Self::Or(flat) }
    }

    pub fn is_empty(&self) -> bool {
        self.conjuncts().is_empty()
    }

    /// The parts that must all hold.
    pub fn conjuncts(&self) -> &[Self] {
        match self {
            Self::And(parts) => parts,
            _ => std::slice::from_ref(self),
        }
    }

    pub fn children(&self) -> &[Self] {
        match self {
            Self::Test(_) => &[],
            Self::And(parts) | Self::Or(parts) => parts,
            Self::Not(inner, _) => std::slice::from_ref(inner),
        }
    }

    pub fn as_test(&self) -> Option<&Test> {
        match self {
            Self::Test(test) => Some(test),
            _ => None,
        }
    }

    /// This filter and all inside it, in the order written.
    pub fn nodes(&self) -> impl Iterator<Item = &Self> {
        // Most rules walk the filter. Only unfinished lists of siblings are stacked, so a filter
        // that is not nested takes no allocation.
        let mut siblings = std::slice::from_ref(self);
        let mut unfinished = Vec::new();
        std::iter::from_fn(move || {
            if siblings.is_empty() {
                siblings = unfinished.pop()?;
            }
            let node = siblings.split_off_first()?;
            if !node.children().is_empty() {
                if !siblings.is_empty() {
                    unfinished.push(siblings);
                }
                siblings = node.children();
            }
            Some(node)
        })
    }

    pub fn tests(&self) -> impl Iterator<Item = &Test> {
        self.nodes().filter_map(Self::as_test)
    }

    pub fn tests_mut(&mut self) -> Vec<&mut Test> {
        match self {
            Self::Test(test) => vec![test],
            Self::And(parts) | Self::Or(parts) => {
                parts.iter_mut().flat_map(Self::tests_mut).collect()
            }
            Self::Not(inner, _) => inner.tests_mut(),
        }
    }

    pub fn moves_with_clock(&self) -> bool {
        self.tests().any(|test| test.op.moves_with_clock())
    }

    pub fn span(&self) -> Span {
        match self {
            Self::Test(Test { span, .. }) | Self::Not(_, span) => *span,
            Self::And(parts) | Self::Or(parts) => {
                parts.iter().map(Self::span).reduce(Span::to).unwrap_or_default()
            }
        }
    }
}
