//! The one query tree that the parser, the builder, the rules and the planner share.

use super::Paging;
use super::calendar::Calendar;
use crate::model::{Column, Direction, KEY, Partition, Value, unique};

/// Byte offsets into the GQL. All spans are equal, so that trees compare by meaning.
#[derive(Clone, Copy, Debug, Default)]
pub struct Span {
    pub start: usize,
    pub end: usize,
}

impl PartialEq for Span {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Span {
    pub fn to(self, other: Self) -> Self {
        Self { start: self.start.min(other.start), end: self.end.max(other.end) }
    }

    pub fn range(self) -> std::ops::Range<usize> {
        self.start..self.end
    }

    pub fn overlaps(self, other: Self) -> bool {
        self.start < other.end && other.start < self.end
    }
}

/// A kind, or a property's dotted path.
#[derive(Clone, Debug, PartialEq)]
pub struct Ident {
    pub name: String,
    pub span: Span,
}

impl From<&str> for Ident {
    fn from(name: &str) -> Self {
        Self { name: name.to_owned(), span: Span::default() }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Query {
    /// Empty for the default one.
    pub partition: Partition,
    /// Computed over the rows that the rest of the query gives.
    pub aggregates: Vec<Aggregate>,
    pub select: Select,
    pub distinct_on: Vec<Ident>,
    pub kind: Option<Ident>,
    pub filter: Filter,
    pub order: Vec<Sort>,
    pub paging: Paging,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Select {
    #[default]
    Entities,
    Keys,
    Properties(Vec<Ident>),
}

impl Select {
    pub fn of(properties: Vec<Ident>) -> Self {
        match &properties[..] {
            [] => Self::Entities,
            [only] if only.name == KEY => Self::Keys,
            _ => Self::Properties(properties),
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Aggregate {
    pub function: Function,
    pub alias: Option<String>,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Function {
    Count,
    CountUpTo(u64),
    Sum(String),
    Avg(String),
}

impl Function {
    pub fn property(&self) -> Option<&str> {
        match self {
            Self::Sum(property) | Self::Avg(property) => Some(property),
            Self::Count | Self::CountUpTo(_) => None,
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Sort {
    pub property: String,
    pub direction: Direction,
    pub span: Span,
}

impl From<&Column> for Sort {
    fn from(column: &Column) -> Self {
        Self::new(&column.name, column.direction)
    }
}

impl Sort {
    pub fn new(property: &str, direction: Direction) -> Self {
        Self { property: property.to_owned(), direction, span: Span::default() }
    }
}

/// Build with [`Filter::all`] and [`Filter::any`], which keep the tree flat.
#[derive(Clone, Debug, PartialEq)]
pub enum Filter {
    Test(Test),
    /// Empty when there is no filter.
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
    /// `fold` makes it ILIKE.
    Like {
        pattern: Operand,
        escape: Option<char>,
        fold: bool,
    },
    Match(Operand),
    Missing,
    /// In the same year, month, week or day as the operand.
    Within(Calendar, Operand),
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
    /// Microseconds from now.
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

/// An operator's operands, borrowed as the operator is.
macro_rules! operands {
    ($op:expr) => {{
        let (first, second) = match $op {
            Op::Between(low, high) => (Some(low), Some(high)),
            Op::Missing => (None, None),
            Op::Compare(_, one)
            | Op::In(one)
            | Op::NotIn(one)
            | Op::HasAncestor(one)
            | Op::Like { pattern: one, .. }
            | Op::Match(one)
            | Op::Within(_, one) => (Some(one), None),
        };
        first.into_iter().chain(second)
    }};
}

impl Op {
    pub fn operands(&self) -> impl Iterator<Item = &Operand> {
        operands!(self)
    }

    pub fn operands_mut(&mut self) -> impl Iterator<Item = &mut Operand> {
        operands!(self)
    }

    /// `=` or IN: each may be met by a different element of a list.
    pub fn is_equality(&self) -> bool {
        matches!(self, Self::Compare(Cmp::Eq, _) | Self::In(_))
    }

    /// Reads a range of an index: all those on one property must be met by one element.
    pub fn is_inequality(&self) -> bool {
        match self {
            Self::Compare(cmp, _) => *cmp != Cmp::Eq,
            Self::NotIn(_) | Self::Between(..) | Self::Within(..) => true,
            _ => false,
        }
    }

    pub fn is_negation(&self) -> bool {
        matches!(self, Self::Compare(Cmp::Ne, _) | Self::NotIn(_))
    }

    pub fn moves_with_clock(&self) -> bool {
        self.operands().flat_map(Operand::members).any(|one| matches!(one, Operand::Now(_)))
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
        Self::test(
            property,
            Op::In(Operand::List(values.into_iter().map(Operand::Value).collect())),
        )
    }

    pub fn negated(self) -> Self {
        Self::Not(Box::new(self), Span::default())
    }

    pub fn all(parts: impl IntoIterator<Item = Self>) -> Self {
        let flatten = |part| if let Self::And(inner) = part { inner } else { vec![part] };
        let mut parts: Vec<_> = parts.into_iter().flat_map(flatten).collect();
        if parts.len() == 1 { parts.remove(0) } else { Self::And(parts) }
    }

    pub fn any(parts: impl IntoIterator<Item = Self>) -> Self {
        let flatten = |part| if let Self::Or(inner) = part { inner } else { vec![part] };
        let mut parts: Vec<_> = parts.into_iter().flat_map(flatten).collect();
        if parts.len() == 1 { parts.remove(0) } else { Self::Or(parts) }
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
        // Most rules walk the filter, and one that is not nested takes no allocation.
        let (mut siblings, mut later) = (std::slice::from_ref(self), Vec::new());
        std::iter::from_fn(move || {
            if siblings.is_empty() {
                siblings = later.pop()?;
            }
            let node = siblings.split_off_first()?;
            if !node.children().is_empty() {
                let rest = std::mem::replace(&mut siblings, node.children());
                later.extend(Some(rest).filter(|rest| !rest.is_empty()));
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

impl Query {
    pub fn of_kind(kind: &str) -> Self {
        Self { kind: Some(kind.into()), ..Self::default() }
    }

    /// Every entity that this query could return.
    pub fn over_same_kind(&self) -> Self {
        Self { partition: self.partition.clone(), kind: self.kind.clone(), ..Self::default() }
    }

    pub fn of_kind_in(kind: &str, partition: &Partition) -> Self {
        Self { partition: partition.clone(), ..Self::of_kind(kind) }
    }

    /// Of each aggregate. Those without one are `property_1` and on, past any such name that is taken.
    pub fn aliases(&self) -> Vec<String> {
        let given = || self.aggregates.iter().map(|aggregate| aggregate.alias.clone());
        let numbered = (1..).map(|number: u32| Some(format!("property_{number}")));
        let mut free = numbered.filter(|name| given().all(|alias| alias != *name)).flatten();
        given().filter_map(|alias| alias.or_else(|| free.next())).collect()
    }

    pub fn kind_name(&self) -> Option<&str> {
        self.kind.as_ref().map(|kind| kind.name.as_str())
    }

    /// The projected properties, without the key, which every result has.
    pub fn projection(&self) -> impl Iterator<Item = &Ident> {
        let properties = match &self.select {
            Select::Properties(properties) => &properties[..],
            _ => &[],
        };
        properties.iter().filter(|property| property.name != KEY)
    }

    /// Properties whose values the answer needs from the index: projected, distinct or aggregated.
    pub fn output_properties(&self) -> Vec<&str> {
        let named = self.distinct_on.iter().chain(self.projection()).map(|p| p.name.as_str());
        unique(named.chain(self.aggregates.iter().filter_map(|a| a.function.property())))
    }

    /// How many rows settle every aggregate, if all are COUNT_UP_TO.
    pub fn rows_that_settle_aggregates(&self) -> Option<u64> {
        let mut enough = None;
        for aggregate in &self.aggregates {
            let Function::CountUpTo(most) = aggregate.function else { return None };
            enough = enough.max(Some(most));
        }
        enough
    }

    /// Each place that names a property.
    pub fn mentions(&self) -> impl Iterator<Item = (&str, Span)> {
        let tests = self.filter.tests().map(|test| (test.property.as_str(), test.span));
        let sorts = self.order.iter().map(|sort| (sort.property.as_str(), sort.span));
        let named = self.distinct_on.iter().chain(self.projection()).map(|p| (&*p.name, p.span));
        let summed = self.aggregates.iter().filter_map(|a| Some((a.function.property()?, a.span)));
        named.chain(summed).chain(tests).chain(sorts)
    }

    pub fn rename(&mut self, from: &str, to: &str) {
        let names = self.names_mut().into_iter();
        names.filter(|name| *name == from).for_each(|name| to.clone_into(name));
    }

    pub(super) fn names_mut(&mut self) -> Vec<&mut String> {
        let mut names: Vec<&mut String> = Vec::new();
        names.extend(self.filter.tests_mut().into_iter().map(|test| &mut test.property));
        names.extend(self.order.iter_mut().map(|sort| &mut sort.property));
        names.extend(self.distinct_on.iter_mut().map(|property| &mut property.name));
        if let Select::Properties(properties) = &mut self.select {
            names.extend(properties.iter_mut().map(|property| &mut property.name));
        }
        for aggregate in &mut self.aggregates {
            if let Function::Sum(name) | Function::Avg(name) = &mut aggregate.function {
                names.push(name);
            }
        }
        names
    }

    /// The sorts that take effect. Datastore drops a repeated sort, any after the key, and all of
    /// them beside an equality on the key.
    pub fn effective_order(&self) -> Vec<Column> {
        let mut tests = self.filter.conjuncts().iter().filter_map(Filter::as_test);
        if tests.any(|test| test.property == KEY && matches!(test.op, Op::Compare(Cmp::Eq, _))) {
            return Vec::new();
        }
        let mut seen = foldhash::HashSet::default();
        let mut columns = Vec::new();
        for sort in self.order.iter().filter(|sort| seen.insert(&sort.property)) {
            columns.push(Column::new(&sort.property, sort.direction));
            if sort.property == KEY {
                break;
            }
        }
        columns
    }
}
