//! Judges a report's rows against the plain evaluator, leaving open what a query leaves open.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::ControlFlow::Continue;

use crate::engine::Report;
use crate::model::encoding::{self, Decoder};
use crate::model::text::joined;
use crate::model::{Direction, Entity, Value};
use crate::query::{Evaluator, Function, Ident, Literal, Query, Sort};

/// One row of the answer, before OFFSET and LIMIT.
struct Place {
    /// Places of one rank may come in any order.
    rank: Vec<u8>,
    /// The rows that may stand here, each as shown and with its outputs. Only DISTINCT leaves a choice.
    rows: Vec<(String, Vec<Value>)>,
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
    let query = report.judged().query().unwrap();
    let row = |entity: &Entity| {
        let fields = query.projection().filter_map(|it| entity.properties.get(&it.name));
        shown(entity, fields.map(|field| &field.value))
    };
    report.results.iter().map(row).collect()
}

/// What the report must answer, and whether it must also break ties as an index does.
fn meaning(report: &Report) -> (Query, bool) {
    let (judged, route) = (report.judged(), report.route());
    let mut query = judged.query().unwrap().clone();
    query.filter = query.filter.at(judged.settings().clock());
    let Some(plan) = judged.plan() else { return (query, false) };
    let is_total = route.rewrite.is_none()
        && !query.effective_order().is_empty()
        && query.output_properties().is_empty()
        && query.aggregates.is_empty();
    if is_total {
        let implied =
            plan.order.iter().filter(|it| query.order.iter().all(|sort| sort.property != it.name));
        query.order.extend(implied.map(Sort::from).collect::<Vec<_>>());
    }
    let is_list = |name: &str| judged.view().is_some_and(|view| view.kind.stats.is_list(name));
    (query.as_datastore_reads_it(is_list), is_total)
}

/// Asks for every value of every output, so that none of the evaluator's short cuts is trusted.
fn spelt_out(query: &Query) -> Query {
    Query {
        distinct_on: query.output_properties().into_iter().map(Ident::from).collect(),
        ..query.clone()
    }
}

fn places(query: &Query, is_total: bool, entities: &[Entity]) -> Vec<Place> {
    let (evaluator, names, sorts) =
        (Evaluator::new(&spelt_out(query)), query.output_properties(), query.effective_order());
    let rank_of = |position: &[u8]| {
        let mut decoder = Decoder::new(position);
        for (at, sort) in sorts.iter().enumerate() {
            match at + 1 == sorts.len() && sort.is_ascending_key() {
                true => assert!(decoder.key(&Default::default()).is_some()),
                false => assert!(decoder.raw_column(sort.direction).is_some()),
            }
        }
        position[..position.len() - if is_total { 0 } else { decoder.rest().len() }].to_vec()
    };
    let mut groups: BTreeMap<_, Place> = BTreeMap::new();
    for entity in
        entities.iter().filter(|it| query.kind_name().is_none_or(|kind| kind == it.key.kind()))
    {
        evaluator.each_row(entity, &mut |row| {
            assert_eq!(row.times, 1);
            let output =
                |name: &str| &row.outputs[names.iter().position(|it| *it == name).unwrap()];
            let mut group =
                if query.distinct_on.is_empty() { row.position.clone() } else { Vec::new() };
            query
                .distinct_on
                .iter()
                .for_each(|it| encoding::put_value(&mut group, output(&it.name)));
            let (rank, text) = (
                rank_of(&row.position),
                shown(entity, query.projection().map(|it| output(&it.name))),
            );
            let place = groups
                .entry(group)
                .or_insert_with(|| Place { rank: rank.clone(), rows: Vec::new() });
            if rank < place.rank {
                *place = Place { rank: rank.clone(), rows: Vec::new() };
            }
            if rank == place.rank {
                place.rows.push((text, row.outputs));
            }
            Continue(())
        });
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

/// `entities` are all those in the report's namespace.
pub fn check(report: &Report, entities: &[Entity]) -> Result<(), String> {
    let (query, is_total) = meaning(report);
    let all = places(&query, is_total, entities);
    let skipped = all.len().min(query.paging.offset.unwrap_or(0) as usize);
    let count = (all.len() - skipped).min(query.paging.limit.unwrap_or(u64::MAX) as usize);
    let page = &all[skipped..][..count];
    if !query.aggregates.is_empty() {
        return check_aggregates(&report.run().aggregates, &query, &all, page);
    }
    let rows = rows_of(report);
    let options = rows.iter().zip(page).map(|(row, wanted)| {
        let fits = |at: &usize| {
            all[*at].rank == wanted.rank && all[*at].rows.iter().any(|(own, _)| own == row)
        };
        (0..all.len()).filter(fits).collect()
    });
    let (options, mut seated): (Vec<_>, _) = (options.collect(), vec![None; all.len()]);
    let mut is_seated = |at| seat(at, &options, &mut seated, &mut vec![false; all.len()]);
    if rows.len() == page.len() && (0..rows.len()).all(&mut is_seated) {
        return Ok(());
    }
    let wanted = joined(
        page.iter().map(|place| joined(place.rows.iter().map(|(row, _)| row), " or ")),
        "; ",
    );
    Err(format!("got    {}\nwanted {wanted}", rows.join("; ")))
}

/// The numbers among some values. The doubles' sum is held as its bits, so that totals can be ordered.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Total {
    integers: i64,
    doubles: Option<u64>,
    count: u32,
}

impl Total {
    fn plus(self, value: &Value) -> Self {
        let count = self.count + 1;
        match value {
            Value::Int(n) => Self { integers: self.integers + n, count, ..self },
            Value::Double(x) => Self {
                doubles: Some((self.doubles.map_or(0.0, f64::from_bits) + x).to_bits()),
                count,
                ..self
            },
            _ => self,
        }
    }

    fn result(self, function: &Function) -> Value {
        let sum = self.integers as f64 + self.doubles.map_or(0.0, f64::from_bits);
        match function {
            Function::Avg(_) if self.count == 0 => Value::Null,
            Function::Avg(_) => Value::Double(sum / f64::from(self.count)),
            _ if self.doubles.is_none() => Value::Int(self.integers),
            _ => Value::Double(sum),
        }
    }
}

/// Every total that an output can have over the page, whichever of the tied rows are on it.
fn possible_totals(output: usize, all: &[Place], page: &[Place]) -> BTreeSet<Total> {
    let mut totals = BTreeSet::from([Total::default()]);
    for tied in all.chunk_by(|a, b| a.rank == b.rank) {
        let wanted = page.iter().filter(|place| place.rank == tied[0].rank).count();
        let mut ways: BTreeSet<_> = totals.iter().map(|total| (0, *total)).collect();
        for (at, place) in tied.iter().enumerate() {
            for (taken, total) in ways.clone().into_iter().filter(|(taken, _)| *taken < wanted) {
                ways.extend(
                    place.rows.iter().map(|(_, outputs)| (taken + 1, total.plus(&outputs[output]))),
                );
            }
            ways.retain(|(taken, _)| taken + (tied.len() - at - 1) >= wanted);
        }
        totals = ways.into_iter().map(|(_, total)| total).collect();
    }
    totals
}

fn check_aggregates(
    results: &[(String, Value)],
    query: &Query,
    all: &[Place],
    page: &[Place],
) -> Result<(), String> {
    assert_eq!(results.len(), query.aggregates.len());
    for (aggregate, (_, got)) in query.aggregates.iter().zip(results) {
        let allowed = match &aggregate.function {
            Function::Count => vec![Value::Int(page.len() as i64)],
            Function::CountUpTo(most) => vec![Value::Int((page.len() as i64).min(*most as i64))],
            function @ (Function::Sum(name) | Function::Avg(name)) => {
                let output = query.output_properties().iter().position(|it| it == name).unwrap();
                possible_totals(output, all, page)
                    .into_iter()
                    .map(|it| it.result(function))
                    .collect()
            }
        };
        if !allowed.iter().any(|wanted| got.index_eq(wanted)) {
            return Err(format!("{aggregate} is {got:?}, wanted one of {allowed:?}"));
        }
    }
    Ok(())
}
