//! Judges a report's rows against the plain evaluator, leaving open what a query leaves open.

use std::collections::BTreeMap;

use crate::explore::Report;
use crate::model::encoding::{self, Decoder};
use crate::model::text::joined;
use crate::model::{Direction, Entity, Value};
use crate::plan::Strategy;
use crate::query::{Evaluator, Function, Literal, Op, Query};

/// One row of the answer, before OFFSET and LIMIT.
struct Place {
    /// Places of one rank may come in any order.
    rank: Vec<u8>,
    /// The rows that may stand here. Only DISTINCT leaves a choice.
    rows: Vec<String>,
    outputs: Vec<Value>,
}

/// The key and the projected values. An index holds one zero, so they are shown as it has them.
fn shown<'a>(entity: &Entity, values: impl Iterator<Item = &'a Value>) -> String {
    let indexed = |value| {
        let bytes = encoding::encode(value, Direction::Asc);
        format!(" {}", Literal(&Decoder::new(&bytes).column(Direction::Asc).unwrap()))
    };
    format!("{}{}", entity.key, joined(values.map(indexed), ""))
}

pub fn rows_of(report: &Report) -> Vec<String> {
    let query = report.query.as_ref().unwrap();
    let row = |entity: &Entity| {
        let fields = query.projection().filter_map(|it| entity.properties.get(&it.name));
        shown(entity, fields.map(|field| &field.value))
    };
    report.results.iter().map(row).collect()
}

fn places(report: &Report, query: &Query, entities: &[Entity]) -> Vec<Place> {
    let (evaluator, names) = (Evaluator::new(query), query.output_properties());
    let sorts = report.query.as_ref().unwrap().effective_order();
    // An index breaks ties by its projected columns, in whatever order it has them.
    let rank = |position: &[u8]| {
        let mut decoder = Decoder::new(position);
        sorts.iter().for_each(|sort| assert!(decoder.raw_column(sort.direction).is_some()));
        let is_total = !sorts.is_empty() && names.is_empty();
        position[..position.len() - if is_total { 0 } else { decoder.rest().len() }].to_vec()
    };
    let mut groups = BTreeMap::new();
    let of_kind = |it: &&Entity| query.kind_name().is_none_or(|kind| kind == it.key.kind());
    for entity in entities.iter().filter(of_kind) {
        for row in evaluator.rows(entity) {
            let output =
                |name: &str| &row.outputs[names.iter().position(|it| *it == name).unwrap()];
            let mut group = Vec::new();
            query
                .distinct_on
                .iter()
                .for_each(|it| encoding::put_value(&mut group, output(&it.name)));
            let group = if group.is_empty() { row.position.clone() } else { group };
            let text = shown(entity, query.projection().map(|it| output(&it.name)));
            let new = Place { rank: rank(&row.position), rows: Vec::new(), outputs: row.outputs };
            let rank = new.rank.clone();
            if groups.get(&group).is_none_or(|old: &Place| rank < old.rank) {
                groups.insert(group.clone(), new);
            }
            let place = groups.get_mut(&group).unwrap();
            place.rows.extend((place.rank == rank).then_some(text));
        }
    }
    let mut places: Vec<_> = groups.into_values().collect();
    places.sort_by(|a, b| a.rank.cmp(&b.rank));
    places
}

/// Gives row `at` a place of its own among its `options`, moving earlier rows if need be.
fn seat(
    at: usize,
    options: &[Vec<usize>],
    seated: &mut [Option<usize>],
    tried: &mut [bool],
) -> bool {
    options[at].iter().any(|place| {
        let found = !std::mem::replace(&mut tried[*place], true)
            && seated[*place].is_none_or(|other| seat(other, options, seated, tried));
        if found {
            seated[*place] = Some(at);
        }
        found
    })
}

/// `SUM(l) … WHERE l = 1 AND l = 2`: the merge has one row for the entity, and nothing documents
/// which of the two values that row has.
fn outputs_a_held_list(report: &Report) -> bool {
    let mut branches = report.plan.iter().flat_map(|plan| &plan.branches);
    let outputs = report.query.as_ref().unwrap().output_properties();
    report.strategy() == Some(Strategy::AsWritten)
        && branches.any(|branch| {
            let held = |name: &str| branch.need.equalities.iter().filter(|it| it.0 == name).count();
            outputs.iter().any(|name| held(name) > 1)
        })
}

/// `report` has been executed, and `entities` are all those in its namespace.
pub fn check(report: &Report, entities: &[Entity]) -> Result<(), String> {
    let query = report.meaning().unwrap();
    if outputs_a_held_list(report) {
        return Ok(());
    }
    let all = places(report, &query, entities);
    let skipped = all.len().min(query.offset.count().unwrap_or(0) as usize);
    let count = (all.len() - skipped).min(query.limit.count().unwrap_or(u64::MAX) as usize);
    let page = &all[skipped..][..count];
    if !query.aggregates.is_empty() {
        return check_aggregates(report, &query, page, page.len() == all.len());
    }
    let rows = rows_of(report);
    let options = rows.iter().zip(page).map(|(row, wanted)| {
        let fits = |at: &usize| all[*at].rank == wanted.rank && all[*at].rows.contains(row);
        (0..all.len()).filter(fits).collect()
    });
    let (options, mut seated): (Vec<_>, _) = (options.collect(), vec![None; all.len()]);
    let mut is_seated = |at| seat(at, &options, &mut seated, &mut vec![false; all.len()]);
    if rows.len() == page.len() && (0..rows.len()).all(&mut is_seated) {
        return Ok(());
    }
    let wanted = joined(page.iter().map(|place| place.rows.join(" or ")), "; ");
    Err(format!("got    {}\nwanted {wanted}", rows.join("; ")))
}

/// Datastore aggregates index rows, so it sees an entity once for each matching list element.
fn counts_elements(report: &Report) -> bool {
    let query = report.query.as_ref().unwrap();
    let kind = report.snapshot.0.as_ref().and_then(|it| it.kind("", query.kind_name()?));
    let tests =
        query.filter.tests().filter(|it| it.op.is_inequality() || matches!(it.op, Op::In(_)));
    let mut names = tests.map(|it| &it.property).chain(query.order.iter().map(|it| &it.property));
    report.strategy() == Some(Strategy::AsWritten)
        && names.any(|name| kind.is_some_and(|kind| kind.stats.is_list(name)))
}

fn check_aggregates(
    report: &Report,
    query: &Query,
    page: &[Place],
    is_whole: bool,
) -> Result<(), String> {
    let (names, repeats) = (query.output_properties(), counts_elements(report));
    let results = &report.run.as_ref().unwrap().aggregates;
    assert_eq!(results.len(), query.aggregates.len());
    for (aggregate, (_, got)) in query.aggregates.iter().zip(results) {
        let wanted = match &aggregate.function {
            Function::Count => Value::Int(page.len() as i64),
            Function::CountUpTo(most) => Value::Int((page.len() as i64).min(*most as i64)),
            // Which of several tied rows are summed is open.
            _ if repeats || !is_whole || !query.distinct_on.is_empty() => continue,
            Function::Sum(name) | Function::Avg(name) => {
                let at = names.iter().position(|it| it == name).unwrap();
                let values = || page.iter().map(|place| &place.outputs[at]);
                let integers: Vec<_> = values().filter_map(Value::as_int).collect();
                let double = |it: &Value| if let Value::Double(x) = it { Some(*x) } else { None };
                let doubles: Vec<_> = values().filter_map(double).collect();
                let whole: i64 = integers.iter().sum();
                let sum = whole as f64 + doubles.iter().sum::<f64>();
                match (&aggregate.function, integers.len() + doubles.len()) {
                    (Function::Avg(_), 0) => Value::Null,
                    (Function::Avg(_), count) => Value::Double(sum / count as f64),
                    _ if doubles.is_empty() => Value::Int(whole),
                    _ => Value::Double(sum),
                }
            }
        };
        let order = got.index_cmp(&wanted);
        if order.is_lt() || order.is_gt() && !repeats {
            return Err(format!("{aggregate} is {got:?}, wanted {wanted:?}"));
        }
    }
    Ok(())
}
