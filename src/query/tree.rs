//! The one query tree that the parser, the builder, the rules and the planner share.
//!
//! A tree says what is asked, and not how it was spelt. It may hold what Datastore refuses, such as
//! LIKE, so that the rules can say why and the planner can rewrite it.

use super::{Cmp, Filter, Op, Paging};
use crate::model::{Column, Direction, KEY, Partition, unique};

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
    /// The shortest span that covers both.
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
    pub partition: Partition,
    /// These are computed over the rows that the rest of the query gives.
    pub aggregates: Vec<Aggregate>,
    pub select: Select,
    pub distinct_on: Vec<Ident>,
    /// `None` for a kindless query.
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
    /// Selecting nothing is selecting entities, and selecting the key alone is a keys-only query.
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

    /// The name of each aggregate. Those with no alias are `property_1`, `property_2` and so on,
    /// passing over any such name that is another's alias.
    pub fn aliases(&self) -> Vec<String> {
        let given: Vec<_> = self.aggregates.iter().filter_map(|it| it.alias.as_ref()).collect();
        let numbered = (1u32..).map(|number| format!("property_{number}"));
        let mut free_names = numbered.filter(|name| !given.contains(&name));

        let mut aliases = Vec::new();
        for aggregate in &self.aggregates {
            match &aggregate.alias {
                Some(alias) => aliases.push(alias.clone()),
                None => aliases.extend(free_names.next()),
            }
        }
        aliases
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
        unique(self.output_mentions().map(|(name, _)| name))
    }

    fn output_mentions(&self) -> impl Iterator<Item = (&str, Span)> {
        let selected = self.distinct_on.iter().chain(self.projection());
        let selected = selected.map(|property| (property.name.as_str(), property.span));
        let aggregated = self
            .aggregates
            .iter()
            .filter_map(|aggregate| Some((aggregate.function.property()?, aggregate.span)));
        selected.chain(aggregated)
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
        self.output_mentions().chain(tests).chain(sorts)
    }

    /// Whether it can match only the sample of entities that have `__scatter__`.
    pub fn names_scatter(&self) -> bool {
        self.mentions().any(|(name, _)| name == crate::model::SCATTER)
    }

    /// Renames a property wherever it is named.
    pub fn rename(&mut self, from: &str, to: &str) {
        for name in self.property_names_mut() {
            if name == from {
                to.clone_into(name);
            }
        }
    }

    fn property_names_mut(&mut self) -> Vec<&mut String> {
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
        for sort in &self.order {
            if seen.insert(&sort.property) {
                columns.push(Column::new(&sort.property, sort.direction));
            }
            if sort.property == KEY {
                break;
            }
        }
        columns
    }
}
