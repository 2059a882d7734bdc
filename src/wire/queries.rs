//! Queries, to the wire and from it.

use serde_json::Value as Json;

use super::pb::aggregation::Function as Computed;
use super::pb::binding::Bound;
use super::pb::composite_filter::Operator as Join;
use super::pb::filter::Shape;
use super::pb::property_filter::Operator;
use super::{Result, Unknown, from_json, malformed, pb};
use crate::model::{Direction, Field, KEY, Partition, Value};
use crate::query::{
    Aggregate, Bindings, Cmp, Cursor, Defaults, Dialect, Filter, Function, Ident, Op, Operand,
    Paging, Query, Select, Sort, Span, SyntaxError, Written,
};

const COMPARISONS: [(Operator, Cmp); 6] = [
    (Operator::Equal, Cmp::Eq),
    (Operator::NotEqual, Cmp::Ne),
    (Operator::LessThan, Cmp::Lt),
    (Operator::LessThanOrEqual, Cmp::Le),
    (Operator::GreaterThan, Cmp::Gt),
    (Operator::GreaterThanOrEqual, Cmp::Ge),
];

/// The query of either request that runs one.
pub enum Asked {
    Rows(pb::Query),
    Aggregates(pb::AggregationQuery),
    Gql(pb::GqlQuery),
}

impl From<pb::run_query_request::Asked> for Asked {
    fn from(asked: pb::run_query_request::Asked) -> Self {
        match asked {
            pb::run_query_request::Asked::Query(query) => Self::Rows(query),
            pb::run_query_request::Asked::GqlQuery(gql) => Self::Gql(gql),
        }
    }
}

impl From<pb::run_aggregation_query_request::Asked> for Asked {
    fn from(asked: pb::run_aggregation_query_request::Asked) -> Self {
        match asked {
            pb::run_aggregation_query_request::Asked::AggregationQuery(query) => {
                Self::Aggregates(query)
            }
            pb::run_aggregation_query_request::Asked::GqlQuery(gql) => Self::Gql(gql),
        }
    }
}

/// The query that the JSON body of either request asks for.
pub fn from_request(body: &Json, defaults: &Defaults) -> Result<Written> {
    let is_aggregation =
        ["aggregationQuery", "aggregation_query"].iter().any(|it| body.get(it).is_some());
    let (asked, partition) = if is_aggregation {
        let request: pb::RunAggregationQueryRequest = from_json(body, Unknown::Refuse)?;
        (request.asked.map(Asked::from), request.partition_id)
    } else {
        let request: pb::RunQueryRequest = from_json(body, Unknown::Refuse)?;
        (request.asked.map(Asked::from), request.partition_id)
    };
    let asked = asked.ok_or_else(|| {
        malformed("expected a request body with query, gqlQuery or aggregationQuery")
    })?;
    asked.read(partition.as_ref().map_or_else(|| defaults.partition.clone(), Partition::from))
}

impl Asked {
    /// GQL that the API would refuse gives a query with a syntax error.
    pub fn read(self, partition: Partition) -> Result<Written> {
        let mut query = match self {
            Self::Gql(gql) => return read_gql(gql, partition),
            Self::Rows(query) => read_query(query)?,
            Self::Aggregates(pb::AggregationQuery { nested_query, aggregations }) => {
                if aggregations.is_empty() {
                    return Err(malformed("an aggregation query needs an aggregation"));
                }
                let aggregates =
                    aggregations.into_iter().map(read_aggregate).collect::<Result<_>>()?;
                Query { aggregates, ..read_query(nested_query.unwrap_or_default())? }
            }
        };
        // A key without a partition is in the request's.
        for test in query.filter.tests_mut().into_iter().filter(|test| test.property == KEY) {
            test.op.each_key_mut(&|key| {
                if key.partition.is_default() {
                    key.partition.clone_from(&partition);
                }
            });
        }
        Ok(Query { partition, ..query }.into())
    }
}

fn read_gql(gql: pb::GqlQuery, partition: Partition) -> Result<Written> {
    let places = 1..=gql.positional_bindings.len();
    let positional = (1..).map(|place: u32| place.to_string()).zip(gql.positional_bindings);
    let mut bindings = Bindings::new();
    for (name, binding) in gql.named_bindings.into_iter().chain(positional) {
        let operand =
            match binding.bound.ok_or_else(|| malformed(format!("@{name} has no value")))? {
                Bound::Value(value) => read_operand(value)?,
                Bound::Cursor(bytes) => Operand::Value(Value::Blob(bytes)),
            };
        bindings.insert(name, operand);
    }
    let mut written = Written::plain(
        gql.query_string.as_str().into(),
        &gql.query_string,
        &Defaults { kind: None, partition, dialect: Dialect::Cloud },
    );
    written.query = written.query.and_then(|mut query| {
        if let Some(span) = query.first_literal().filter(|_| !gql.allow_literals) {
            let message = "Disallowed literal: bind the value, or set allowLiterals".to_owned();
            return Err(SyntaxError { span, message });
        }
        let used = query.unbound();
        if let Some((name, span)) = used.iter().find(|(name, _)| !bindings.contains_key(*name)) {
            return Err(SyntaxError {
                span: *span,
                message: format!("@{name} has no value in this request"),
            });
        }
        let used: foldhash::HashSet<usize> =
            used.iter().filter_map(|(name, _)| name.parse().ok()).collect();
        if let Some(place) = places.into_iter().find(|place| !used.contains(place)) {
            let message =
                format!("positional binding {place} is given, and the query does not use it");
            return Err(SyntaxError { span: Default::default(), message });
        }
        query.bind(&bindings).map(|()| query)
    });
    Ok(written)
}

fn name(property: Option<pb::Property>) -> Result<String> {
    let name = property.map(|it| it.name).filter(|name| !name.is_empty());
    name.ok_or_else(|| malformed("a property needs a name"))
}

fn count(number: i32, what: &str) -> Result<u64> {
    number.try_into().map_err(|_| malformed(format!("the {what} cannot be negative")))
}

fn read_query(query: pb::Query) -> Result<Query> {
    if query.find_nearest.is_some() {
        return Err(malformed("dslens has no nearest-neighbour search (findNearest)"));
    }
    let kind = match &query.kind[..] {
        [] => None,
        [only] if !only.name.is_empty() => Some(Ident::from(&*only.name)),
        [_] => return Err(malformed("a kind needs a name")),
        _ => return Err(malformed("a query has at most one kind")),
    };
    let ident = |property| name(property).map(|name| Ident::from(&*name));
    let sort = |order: pb::Order| {
        let direction = match pb::Direction::try_from(order.direction).map_err(malformed)? {
            pb::Direction::Descending => Direction::Desc,
            pb::Direction::Ascending | pb::Direction::Unspecified => Direction::Asc,
        };
        Ok(Sort::new(&name(order.property)?, direction))
    };
    let cursor = |bytes: Vec<u8>| (!bytes.is_empty()).then_some(Cursor(bytes));
    Ok(Query {
        select: Select::of(
            query.projection.into_iter().map(|it| ident(it.property)).collect::<Result<_>>()?,
        ),
        distinct_on: query
            .distinct_on
            .into_iter()
            .map(|it| ident(Some(it)))
            .collect::<Result<_>>()?,
        kind,
        filter: query.filter.map(read_filter).transpose()?.unwrap_or_default(),
        order: query.order.into_iter().map(sort).collect::<Result<_>>()?,
        paging: Paging {
            limit: query.limit.map(|limit| count(limit, "limit")).transpose()?,
            offset: Some(count(query.offset, "offset")?).filter(|offset| *offset > 0),
            start: cursor(query.start_cursor),
            end: cursor(query.end_cursor),
            ..Paging::default()
        },
        ..Query::default()
    })
}

fn read_aggregate(pb::Aggregation { function, alias }: pb::Aggregation) -> Result<Aggregate> {
    let function =
        match function.ok_or_else(|| malformed("an aggregation is a count, a sum or an avg"))? {
            Computed::Count(pb::Count { up_to: None }) => Function::Count,
            Computed::Count(pb::Count { up_to: Some(most) }) => Function::CountUpTo(
                most.try_into().map_err(|_| malformed("upTo cannot be negative"))?,
            ),
            Computed::Sum(of) => Function::Sum(name(of.property)?),
            Computed::Avg(of) => Function::Avg(name(of.property)?),
        };
    Ok(Aggregate {
        function,
        alias: Some(alias).filter(|it| !it.is_empty()),
        span: Span::default(),
    })
}

fn read_operand(value: pb::Value) -> Result<Operand> {
    Ok(match Field::try_from(value)?.value {
        Value::List(elements) => {
            Operand::List(elements.into_iter().map(|it| Operand::Value(it.value)).collect())
        }
        value => Operand::Value(value),
    })
}

fn read_filter(filter: pb::Filter) -> Result<Filter> {
    let test = match filter
        .shape
        .ok_or_else(|| malformed("expected a propertyFilter or a compositeFilter"))?
    {
        Shape::PropertyFilter(test) => test,
        Shape::CompositeFilter(composite) => {
            let join = composite.op();
            let parts: Vec<_> =
                composite.filters.into_iter().map(read_filter).collect::<Result<_>>()?;
            return match join {
                Join::And if !parts.is_empty() => Ok(Filter::all(parts)),
                Join::Or if !parts.is_empty() => Ok(Filter::any(parts)),
                _ => Err(malformed("a compositeFilter needs filters, and AND or OR as its op")),
            };
        }
    };
    let (operator, operand) = (test.op(), read_operand(test.value.unwrap_or_default())?);
    let mut op = match operator {
        Operator::In => Op::In(operand),
        Operator::NotIn => Op::NotIn(operand),
        Operator::HasAncestor => Op::HasAncestor(operand),
        _ => {
            let named = COMPARISONS.iter().find(|(own, _)| *own == operator);
            Op::Compare(named.ok_or_else(|| malformed("a propertyFilter needs an op"))?.1, operand)
        }
    };
    op.settle().map_err(malformed)?;
    Ok(Filter::test(&name(test.property)?, op))
}

fn property(name: &str) -> Option<pb::Property> {
    Some(pb::Property { name: name.to_owned() })
}

/// It must be one that some profile accepts.
impl From<&Query> for pb::Query {
    fn from(query: &Query) -> Self {
        let projected: Vec<_> = match &query.select {
            Select::Entities => Vec::new(),
            Select::Keys => vec![KEY],
            Select::Properties(properties) => {
                properties.iter().map(|it| it.name.as_str()).collect()
            }
        };
        let order = |sort: &Sort| {
            let direction = if sort.direction == Direction::Asc {
                pb::Direction::Ascending
            } else {
                pb::Direction::Descending
            };
            pb::Order { property: property(&sort.property), direction: direction.into() }
        };
        let count = |count: u64| i32::try_from(count).unwrap_or(i32::MAX);
        let bytes = |cursor: &Option<Cursor>| cursor.clone().map(|it| it.0).unwrap_or_default();
        Self {
            projection: projected
                .into_iter()
                .map(|name| pb::OfProperty { property: property(name) })
                .collect(),
            kind: query.kind.iter().map(|kind| pb::Kind { name: kind.name.clone() }).collect(),
            filter: (!query.filter.is_empty()).then(|| (&query.filter).into()),
            order: query.order.iter().map(order).collect(),
            distinct_on: query.distinct_on.iter().filter_map(|it| property(&it.name)).collect(),
            start_cursor: bytes(&query.paging.start),
            end_cursor: bytes(&query.paging.end),
            offset: query.paging.offset.map_or(0, count),
            limit: query.paging.limit.map(count),
            find_nearest: None,
        }
    }
}

impl From<&Query> for pb::AggregationQuery {
    fn from(query: &Query) -> Self {
        let aggregation = |Aggregate { function, alias, .. }: &Aggregate| {
            let function = match function {
                Function::Count => Computed::Count(pb::Count { up_to: None }),
                Function::CountUpTo(most) => Computed::Count(pb::Count {
                    up_to: Some((*most).try_into().unwrap_or(i64::MAX)),
                }),
                Function::Sum(name) => Computed::Sum(pb::OfProperty { property: property(name) }),
                Function::Avg(name) => Computed::Avg(pb::OfProperty { property: property(name) }),
            };
            pb::Aggregation { function: Some(function), alias: alias.clone().unwrap_or_default() }
        };
        Self {
            nested_query: Some(query.into()),
            aggregations: query.aggregates.iter().map(aggregation).collect(),
        }
    }
}

impl From<&Filter> for pb::Filter {
    fn from(filter: &Filter) -> Self {
        let Filter::Test(test) = filter else {
            let op = if matches!(filter, Filter::Or(_)) { Join::Or } else { Join::And };
            let filters = filter.children().iter().map(Self::from).collect();
            return Self {
                shape: Some(Shape::CompositeFilter(pb::CompositeFilter { op: op.into(), filters })),
            };
        };
        let op = match &test.op {
            Op::Compare(cmp, _) => {
                COMPARISONS.iter().find(|(_, own)| own == cmp).map(|(op, _)| *op)
            }
            Op::In(_) => Some(Operator::In),
            Op::NotIn(_) => Some(Operator::NotIn),
            Op::HasAncestor(_) => Some(Operator::HasAncestor),
            _ => None,
        };
        let value = match test.op.operands().next() {
            Some(Operand::Value(value)) => value.clone(),
            list => Value::list(list.into_iter().flat_map(Operand::values).cloned()),
        };
        let (property, value) = (property(&test.property), Some(value.into()));
        let test = pb::PropertyFilter { property, op: op.unwrap_or_default().into(), value };
        Self { shape: Some(Shape::PropertyFilter(test)) }
    }
}
