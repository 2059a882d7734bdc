//! From the query in a request to the crate's own tree.
//!
//! Only what can mean nothing is refused here. Whether Datastore would run the query is for the
//! rules to say.

use foldhash::HashSet;
use serde_json::Value as Json;

use super::pb::aggregation::Function as WireFunction;
use super::pb::binding::Bound;
use super::pb::composite_filter::Operator as CompositeOperator;
use super::pb::filter::Shape;
use super::pb::property_filter::Operator;
use super::{Result, Unknown, from_json, malformed, pb};
use crate::model::{Direction, Field, KEY, Partition, Value};
use crate::query::{
    Aggregate, Bindings, Cmp, Cursor, Defaults, Dialect, Filter, Function, Ident, Op, Operand,
    Paging, Query, Select, Sort, Span, SyntaxError, Written,
};

/// The query of either request that runs one.
pub enum Asked {
    Rows(pb::Query),
    Aggregates(pb::AggregationQuery),
    Gql(pb::GqlQuery),
}

impl From<pb::run_query_request::Asked> for Asked {
    fn from(asked: pb::run_query_request::Asked) -> Self {
        use pb::run_query_request::Asked as Sent;
        match asked {
            Sent::Query(query) => Self::Rows(query),
            Sent::GqlQuery(gql) => Self::Gql(gql),
        }
    }
}

impl From<pb::run_aggregation_query_request::Asked> for Asked {
    fn from(asked: pb::run_aggregation_query_request::Asked) -> Self {
        use pb::run_aggregation_query_request::Asked as Sent;
        match asked {
            Sent::AggregationQuery(query) => Self::Aggregates(query),
            Sent::GqlQuery(gql) => Self::Gql(gql),
        }
    }
}

/// Reads the query in the JSON body of a `runQuery` or a `runAggregationQuery`.
pub fn from_request(body: &Json, defaults: &Defaults) -> Result<Written> {
    let is_aggregation = body.get("aggregationQuery").or(body.get("aggregation_query")).is_some();
    let (asked, partition_id) = if is_aggregation {
        let request: pb::RunAggregationQueryRequest = from_json(body, Unknown::Refuse)?;
        (request.asked.map(Asked::from), request.partition_id)
    } else {
        let request: pb::RunQueryRequest = from_json(body, Unknown::Refuse)?;
        (request.asked.map(Asked::from), request.partition_id)
    };

    let Some(asked) = asked else {
        return Err(malformed("expected a request body with query, gqlQuery or aggregationQuery"));
    };
    let partition = match &partition_id {
        Some(id) => Partition::from(id),
        None => defaults.partition.clone(),
    };
    asked.read(partition)
}

impl Asked {
    /// GQL that the API would refuse is no error here, but gives a query with a syntax error.
    pub fn read(self, partition: Partition) -> Result<Written> {
        let mut query = match self {
            Self::Gql(gql) => return read_gql(gql, partition),
            Self::Rows(query) => read_query(query)?,
            Self::Aggregates(query) => read_aggregation_query(query)?,
        };

        // In a filter on the key, a key without a partition is in the request's.
        for test in query.filter.tests_mut() {
            if test.property != KEY {
                continue;
            }
            test.op.each_key_mut(&|key| {
                if key.partition.is_default() {
                    key.partition.clone_from(&partition);
                }
            });
        }
        query.partition = partition;
        Ok(query.into())
    }
}

fn read_gql(gql: pb::GqlQuery, partition: Partition) -> Result<Written> {
    let positional_count = gql.positional_bindings.len();
    let mut bindings = Bindings::new();
    for (name, binding) in gql.named_bindings {
        let operand = read_binding(&name, binding)?;
        bindings.insert(name, operand);
    }
    // GQL numbers its positional bindings from `@1`.
    for (position, binding) in (1u32..).zip(gql.positional_bindings) {
        let name = position.to_string();
        let operand = read_binding(&name, binding)?;
        bindings.insert(name, operand);
    }

    let text = gql.query_string.as_str();
    let defaults = Defaults { kind: None, partition, dialect: Dialect::Cloud };
    let mut written = Written::plain(text.into(), text, &defaults);
    written.query = written.query.and_then(|mut query| {
        if !gql.allow_literals {
            refuse_literals(&query)?;
        }
        check_bindings(&query, &bindings, positional_count)?;
        query.bind(&bindings)?;
        Ok(query)
    });
    Ok(written)
}

fn read_binding(name: &str, binding: pb::Binding) -> Result<Operand> {
    match binding.bound {
        Some(Bound::Value(value)) => read_operand(value),
        Some(Bound::Cursor(bytes)) => Ok(Operand::Value(Value::Blob(bytes))),
        None => Err(malformed(format!("@{name} has no value"))),
    }
}

fn refuse_literals(query: &Query) -> std::result::Result<(), SyntaxError> {
    let Some(span) = query.first_literal() else { return Ok(()) };
    let message = "Disallowed literal: bind the value, or set allowLiterals".to_owned();
    Err(SyntaxError { span, message })
}

/// Every binding that the query uses must be given, and every positional one must be used.
fn check_bindings(
    query: &Query,
    bindings: &Bindings,
    positional_count: usize,
) -> std::result::Result<(), SyntaxError> {
    let mut positions_used = HashSet::default();
    for (name, span) in query.unbound() {
        if !bindings.contains_key(name) {
            let message = format!("@{name} has no value in this request");
            return Err(SyntaxError { span, message });
        }
        if let Ok(position) = name.parse::<usize>() {
            positions_used.insert(position);
        }
    }

    for position in 1..=positional_count {
        if !positions_used.contains(&position) {
            let message =
                format!("positional binding {position} is given, and the query does not use it");
            return Err(SyntaxError { span: Span::default(), message });
        }
    }
    Ok(())
}

fn read_aggregation_query(query: pb::AggregationQuery) -> Result<Query> {
    if query.aggregations.is_empty() {
        return Err(malformed("an aggregation query needs an aggregation"));
    }
    let aggregates = query.aggregations.into_iter().map(read_aggregate).collect::<Result<_>>()?;
    Ok(Query { aggregates, ..read_query(query.nested_query.unwrap_or_default())? })
}

fn read_aggregate(aggregation: pb::Aggregation) -> Result<Aggregate> {
    let function = match aggregation.function {
        None => return Err(malformed("an aggregation is a count, a sum or an avg")),
        Some(WireFunction::Count(pb::Count { up_to: None })) => Function::Count,
        Some(WireFunction::Count(pb::Count { up_to: Some(most) })) => {
            Function::CountUpTo(read_count(most, "upTo")?)
        }
        Some(WireFunction::Sum(of)) => Function::Sum(read_name(of.property)?),
        Some(WireFunction::Avg(of)) => Function::Avg(read_name(of.property)?),
    };
    let alias = Some(aggregation.alias).filter(|alias| !alias.is_empty());
    Ok(Aggregate { function, alias, span: Span::default() })
}

fn read_query(query: pb::Query) -> Result<Query> {
    if query.find_nearest.is_some() {
        return Err(malformed("dslens has no nearest-neighbour search (findNearest)"));
    }
    let kind = match &query.kind[..] {
        [] => None,
        [only] if only.name.is_empty() => return Err(malformed("a kind needs a name")),
        [only] => Some(Ident::from(only.name.as_str())),
        _ => return Err(malformed("a query has at most one kind")),
    };

    let mut projection = Vec::new();
    for projected in query.projection {
        projection.push(Ident::from(read_name(projected.property)?.as_str()));
    }
    let mut distinct_on = Vec::new();
    for property in query.distinct_on {
        distinct_on.push(Ident::from(read_name(Some(property))?.as_str()));
    }
    let filter = query.filter.map(read_filter).transpose()?.unwrap_or_default();
    let order = query.order.into_iter().map(read_sort).collect::<Result<_>>()?;

    let mut paging = Paging {
        start: read_cursor(query.start_cursor),
        end: read_cursor(query.end_cursor),
        ..Paging::default()
    };
    if let Some(limit) = query.limit {
        paging.limit = Some(read_count(limit.into(), "the limit")?);
    }
    // Protobuf cannot tell an offset of 0 from none.
    if query.offset != 0 {
        paging.offset = Some(read_count(query.offset.into(), "the offset")?);
    }

    let select = Select::of(projection);
    Ok(Query { select, distinct_on, kind, filter, order, paging, ..Query::default() })
}

fn read_name(property: Option<pb::Property>) -> Result<String> {
    match property {
        Some(property) if !property.name.is_empty() => Ok(property.name),
        _ => Err(malformed("a property needs a name")),
    }
}

fn read_count(number: i64, what: &str) -> Result<u64> {
    number.try_into().map_err(|_| malformed(format!("{what} cannot be negative")))
}

fn read_cursor(bytes: Vec<u8>) -> Option<Cursor> {
    if bytes.is_empty() { None } else { Some(Cursor(bytes)) }
}

fn read_sort(order: pb::Order) -> Result<Sort> {
    let direction = match pb::Direction::try_from(order.direction).map_err(malformed)? {
        pb::Direction::Descending => Direction::Desc,
        pb::Direction::Ascending | pb::Direction::Unspecified => Direction::Asc,
    };
    Ok(Sort::new(&read_name(order.property)?, direction))
}

fn read_filter(filter: pb::Filter) -> Result<Filter> {
    match filter.shape {
        Some(Shape::PropertyFilter(test)) => read_property_filter(test),
        Some(Shape::CompositeFilter(composite)) => read_composite_filter(composite),
        None => Err(malformed("expected a propertyFilter or a compositeFilter")),
    }
}

fn read_composite_filter(composite: pb::CompositeFilter) -> Result<Filter> {
    let operator = composite.op();
    let parts: Vec<Filter> =
        composite.filters.into_iter().map(read_filter).collect::<Result<_>>()?;
    match operator {
        CompositeOperator::And if !parts.is_empty() => Ok(Filter::all(parts)),
        CompositeOperator::Or if !parts.is_empty() => Ok(Filter::any(parts)),
        _ => Err(malformed("a compositeFilter needs filters, and AND or OR as its op")),
    }
}

fn read_property_filter(test: pb::PropertyFilter) -> Result<Filter> {
    let operator = test.op();
    let value = test.value.unwrap_or_default();
    if value.exclude_from_indexes {
        return Err(malformed("a filter value must be indexed"));
    }
    let operand = read_operand(value)?;
    let mut op = match operator {
        Operator::Equal => Op::Compare(Cmp::Eq, operand),
        Operator::NotEqual => Op::Compare(Cmp::Ne, operand),
        Operator::LessThan => Op::Compare(Cmp::Lt, operand),
        Operator::LessThanOrEqual => Op::Compare(Cmp::Le, operand),
        Operator::GreaterThan => Op::Compare(Cmp::Gt, operand),
        Operator::GreaterThanOrEqual => Op::Compare(Cmp::Ge, operand),
        Operator::In => Op::In(operand),
        Operator::NotIn => Op::NotIn(operand),
        Operator::HasAncestor => Op::HasAncestor(operand),
        Operator::Unspecified => return Err(malformed("a propertyFilter needs an op")),
    };
    op.settle().map_err(malformed)?;
    Ok(Filter::test(&read_name(test.property)?, op))
}

fn read_operand(value: pb::Value) -> Result<Operand> {
    match Field::try_from(value)?.value {
        Value::List(elements) => {
            let operands = elements.into_iter().map(|element| Operand::Value(element.value));
            Ok(Operand::List(operands.collect()))
        }
        value => Ok(Operand::Value(value)),
    }
}
