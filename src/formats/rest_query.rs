//! Queries in the JSON of Datastore's REST API.

use serde_json::{Value as Json, json};

use super::rest::{integer, items, value_from_json, value_to_json};
use crate::model::{Direction, KEY, Value};
use crate::query::{
    Aggregate, Cmp, Defaults, Filter, Function, Ident, Op, Operand, Paging, Query, Select, Sort,
    Span, Written,
};

const COMPARISONS: [(&str, Cmp); 6] = [
    ("EQUAL", Cmp::Eq),
    ("NOT_EQUAL", Cmp::Ne),
    ("LESS_THAN", Cmp::Lt),
    ("LESS_THAN_OR_EQUAL", Cmp::Le),
    ("GREATER_THAN", Cmp::Gt),
    ("GREATER_THAN_OR_EQUAL", Cmp::Ge),
];

/// The `query` of a `runQuery` request. `query` must be one that some profile accepts.
pub fn query_to_json(query: &Query) -> Json {
    let projected: Vec<_> = match &query.select {
        Select::Entities => Vec::new(),
        Select::Keys => vec![KEY],
        Select::Properties(properties) => {
            properties.iter().map(|property| property.name.as_str()).collect()
        }
    };
    let sort = |sort: &Sort| {
        let direction = if sort.direction == Direction::Asc { "ASCENDING" } else { "DESCENDING" };
        json!({"property": {"name": sort.property}, "direction": direction})
    };
    let mut json = json!({
        "kind": query.kind.iter().map(|kind| json!({"name": kind.name})).collect::<Json>(),
        "projection": projected.iter().map(|name| json!({"property": {"name": name}})).collect::<Json>(),
        "distinctOn": query.distinct_on.iter().map(|property| json!({"name": property.name})).collect::<Json>(),
        "order": query.order.iter().map(sort).collect::<Json>(),
    });
    if !query.filter.is_empty() {
        json["filter"] = filter_to_json(&query.filter);
    }
    for (name, count) in [("limit", query.paging.limit), ("offset", query.paging.offset)] {
        if let Some(count) = count {
            json[name] = count.min(i32::MAX as u64).into();
        }
    }
    json
}

/// The `aggregationQuery` of a `runAggregationQuery` request.
pub fn aggregation_to_json(query: &Query) -> Json {
    let aggregation = |aggregate: &Aggregate| {
        let mut json = match &aggregate.function {
            Function::Count => json!({"count": {}}),
            Function::CountUpTo(most) => json!({"count": {"upTo": most.to_string()}}),
            Function::Sum(name) => json!({"sum": {"property": {"name": name}}}),
            Function::Avg(name) => json!({"avg": {"property": {"name": name}}}),
        };
        if let Some(alias) = &aggregate.alias {
            json["alias"] = alias.as_str().into();
        }
        json
    };
    json!({"nestedQuery": query_to_json(query), "aggregations": query.aggregates.iter().map(aggregation).collect::<Json>()})
}

fn filter_to_json(filter: &Filter) -> Json {
    let Filter::Test(test) = filter else {
        let op = if matches!(filter, Filter::Or(_)) { "OR" } else { "AND" };
        return json!({"compositeFilter": {"op": op, "filters": filter.children().iter().map(filter_to_json).collect::<Json>()}});
    };
    let named =
        COMPARISONS.iter().find(|(_, cmp)| matches!(&test.op, Op::Compare(own, _) if own == cmp));
    let op =
        named.map_or_else(|| test.op.keyword().replace(' ', "_"), |(name, _)| (*name).to_owned());
    let value = match test.op.operands().next() {
        Some(Operand::Value(value)) => value.clone(),
        list => Value::list(list.into_iter().flat_map(Operand::values).cloned()),
    };
    json!({"propertyFilter": {"property": {"name": test.property}, "op": op, "value": value_to_json(&value)}})
}

/// The query that a `runQuery` or `runAggregationQuery` request body asks for.
pub fn from_request(body: &Json, defaults: &Defaults) -> Result<Written, String> {
    let partition = body
        .get("partitionId")
        .map_or_else(|| defaults.partition.clone(), super::rest::partition_from_json);
    if let Some(gql) = body["gqlQuery"]["queryString"].as_str() {
        return Ok(Written::parse(gql, &Defaults { partition, ..defaults.clone() }));
    }
    let aggregation = &body["aggregationQuery"];
    let json =
        body.get("query").or(aggregation.get("nestedQuery")).filter(|query| query.is_object());
    let json = json.ok_or("expected a request body with query, gqlQuery or aggregationQuery")?;
    let idents = |list: &Json, inner: fn(&Json) -> &Json| {
        items(list).iter().map(|it| name(inner(it)).map(Ident::from)).collect::<Result<Vec<_>, _>>()
    };
    let projected = idents(&json["projection"], |it| &it["property"])?;
    let sort = |json: &Json| {
        let direction =
            if json["direction"] == "DESCENDING" { Direction::Desc } else { Direction::Asc };
        name(&json["property"]).map(|name| Sort::new(name, direction))
    };
    let count = |json: &Json| integer(json).and_then(|count| count.try_into().ok());
    let mut query = Query {
        aggregates: items(&aggregation["aggregations"])
            .iter()
            .map(aggregate_from_json)
            .collect::<Result<_, _>>()?,
        select: Select::of(projected),
        distinct_on: idents(&json["distinctOn"], |it| it)?,
        kind: idents(&json["kind"], |it| it)?.pop(),
        filter: json.get("filter").map(filter_from_json).transpose()?.unwrap_or_default(),
        order: items(&json["order"]).iter().map(sort).collect::<Result<_, _>>()?,
        paging: Paging {
            limit: count(&json["limit"]),
            offset: count(&json["offset"]),
            ..Paging::default()
        },
        partition,
    };
    // A key without a partition is in the request's.
    for test in query.filter.tests_mut().into_iter().filter(|test| test.property == KEY) {
        for operand in test.op.operands_mut() {
            operand.for_each_member(&|member| {
                if let Operand::Value(Value::Key(key)) = member
                    && key.partition.is_default()
                {
                    key.partition.clone_from(&query.partition);
                }
            });
        }
    }
    Ok(query.into())
}

fn name(reference: &Json) -> Result<&str, String> {
    reference["name"].as_str().ok_or_else(|| "a kind or property needs a name".to_owned())
}

fn aggregate_from_json(json: &Json) -> Result<Aggregate, String> {
    let function = match (json.get("count"), json.get("sum")) {
        (Some(count), _) => integer(&count["upTo"])
            .map_or(Function::Count, |most| Function::CountUpTo(most.unsigned_abs())),
        (_, Some(sum)) => Function::Sum(name(&sum["property"])?.to_owned()),
        _ => Function::Avg(name(&json["avg"]["property"])?.to_owned()),
    };
    Ok(Aggregate {
        function,
        alias: json["alias"].as_str().map(str::to_owned),
        span: Span::default(),
    })
}

fn filter_from_json(json: &Json) -> Result<Filter, String> {
    if let Some(composite) = json.get("compositeFilter") {
        let parts: Vec<_> =
            items(&composite["filters"]).iter().map(filter_from_json).collect::<Result<_, _>>()?;
        return match composite["op"].as_str() {
            Some("AND") if !parts.is_empty() => Ok(Filter::all(parts)),
            Some("OR") if !parts.is_empty() => Ok(Filter::any(parts)),
            _ => Err("a compositeFilter needs filters, and AND or OR as its op".to_owned()),
        };
    }
    let test =
        json.get("propertyFilter").ok_or("expected a propertyFilter or a compositeFilter")?;
    let operand = match value_from_json(&test["value"])? {
        Value::List(elements) => Operand::List(
            elements.into_iter().map(|element| Operand::Value(element.value)).collect(),
        ),
        value => Operand::Value(value),
    };
    let op = match test["op"].as_str().unwrap_or_default() {
        "IN" => Op::In(operand),
        "NOT_IN" => Op::NotIn(operand),
        "HAS_ANCESTOR" => Op::HasAncestor(operand),
        other => Op::Compare(
            COMPARISONS
                .iter()
                .find(|(name, _)| *name == other)
                .ok_or(format!("unknown op {other:?}"))?
                .1,
            operand,
        ),
    };
    Ok(Filter::test(name(&test["property"])?, op))
}
