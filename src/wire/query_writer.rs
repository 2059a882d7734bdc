//! From the crate's query tree to the API's messages.
//!
//! The query should be one that some profile accepts. An operator that the API lacks, such as
//! `LIKE`, is written as unspecified, which any server refuses.

use super::pb;
use super::pb::aggregation::Function as WireFunction;
use super::pb::composite_filter::Operator as CompositeOperator;
use super::pb::filter::Shape;
use super::pb::property_filter::Operator;
use crate::model::{Direction, KEY, Value};
use crate::query::{
    Aggregate, Cmp, Cursor, Filter, Function, Op, Operand, Query, Select, Sort, Test,
};

impl From<&Query> for pb::Query {
    fn from(query: &Query) -> Self {
        let projection = match &query.select {
            Select::Entities => Vec::new(),
            Select::Keys => vec![of_property(KEY)],
            Select::Properties(names) => names.iter().map(|it| of_property(&it.name)).collect(),
        };
        let filter = if query.filter.is_empty() { None } else { Some((&query.filter).into()) };
        let paging = &query.paging;

        Self {
            projection,
            kind: query.kind.iter().map(|kind| pb::Kind { name: kind.name.clone() }).collect(),
            filter,
            order: query.order.iter().map(order).collect(),
            distinct_on: query.distinct_on.iter().map(|it| property(&it.name)).collect(),
            start_cursor: cursor_bytes(paging.start.as_ref()),
            end_cursor: cursor_bytes(paging.end.as_ref()),
            offset: paging.offset.map_or(0, clamped),
            limit: paging.limit.map(clamped),
            find_nearest: None,
        }
    }
}

impl From<&Query> for pb::AggregationQuery {
    fn from(query: &Query) -> Self {
        Self {
            nested_query: Some(query.into()),
            aggregations: query.aggregates.iter().map(aggregation).collect(),
        }
    }
}

impl From<&Filter> for pb::Filter {
    fn from(filter: &Filter) -> Self {
        let shape = match filter {
            Filter::Test(test) => Shape::PropertyFilter(property_filter(test)),
            Filter::Or(_) => composite_filter(CompositeOperator::Or, filter),
            _ => composite_filter(CompositeOperator::And, filter),
        };
        Self { shape: Some(shape) }
    }
}

fn composite_filter(operator: CompositeOperator, filter: &Filter) -> Shape {
    let filters = filter.children().iter().map(pb::Filter::from).collect();
    Shape::CompositeFilter(pb::CompositeFilter { op: operator.into(), filters })
}

fn property_filter(test: &Test) -> pb::PropertyFilter {
    let operator = match &test.op {
        Op::Compare(Cmp::Eq, _) => Operator::Equal,
        Op::Compare(Cmp::Ne, _) => Operator::NotEqual,
        Op::Compare(Cmp::Lt, _) => Operator::LessThan,
        Op::Compare(Cmp::Le, _) => Operator::LessThanOrEqual,
        Op::Compare(Cmp::Gt, _) => Operator::GreaterThan,
        Op::Compare(Cmp::Ge, _) => Operator::GreaterThanOrEqual,
        Op::In(_) => Operator::In,
        Op::NotIn(_) => Operator::NotIn,
        Op::HasAncestor(_) => Operator::HasAncestor,
        _ => Operator::Unspecified,
    };
    let value = match test.op.operands().next() {
        Some(Operand::Value(value)) => value.clone(),
        Some(list) => Value::list(list.values().cloned()),
        None => Value::list([]),
    };
    pb::PropertyFilter {
        property: Some(property(&test.property)),
        op: operator.into(),
        value: Some(value.into()),
    }
}

fn aggregation(aggregate: &Aggregate) -> pb::Aggregation {
    let function = match &aggregate.function {
        Function::Count => WireFunction::Count(pb::Count { up_to: None }),
        Function::CountUpTo(most) => {
            let most = i64::try_from(*most).unwrap_or(i64::MAX);
            WireFunction::Count(pb::Count { up_to: Some(most) })
        }
        Function::Sum(name) => WireFunction::Sum(of_property(name)),
        Function::Avg(name) => WireFunction::Avg(of_property(name)),
    };
    pb::Aggregation { function: Some(function), alias: aggregate.alias.clone().unwrap_or_default() }
}

fn order(sort: &Sort) -> pb::Order {
    let direction = match sort.direction {
        Direction::Asc => pb::Direction::Ascending,
        Direction::Desc => pb::Direction::Descending,
    };
    pb::Order { property: Some(property(&sort.property)), direction: direction.into() }
}

fn property(name: &str) -> pb::Property {
    pb::Property { name: name.to_owned() }
}

fn of_property(name: &str) -> pb::OfProperty {
    pb::OfProperty { property: Some(property(name)) }
}

fn cursor_bytes(cursor: Option<&Cursor>) -> Vec<u8> {
    cursor.map(|cursor| cursor.0.clone()).unwrap_or_default()
}

/// The API's counts have 32 bits.
fn clamped(count: u64) -> i32 {
    i32::try_from(count).unwrap_or(i32::MAX)
}
