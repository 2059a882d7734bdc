//! Queries that Datastore accepts: their plans' rows, and their cursors.

use std::collections::BTreeSet;

use fastrand::Rng;

use super::fixture::{Fixture, request};
use super::random::{self, Dice, KIND, NOW, PROPERTIES};
use super::{assert_no_faults, oracle, seeds, world};
use crate::exec::Operator;
use crate::explore::{Report, Request, Verdict};
use crate::model::{Direction, Index, KEY};
use crate::query::{Position, Query, Sort};
use crate::rules::Profile;

fn accepted_request(rng: &mut Rng, fixture: &Fixture) -> Request {
    let profile =
        rng.pick(&[&Profile::GAE2009, &Profile::LEGACY, &Profile::FIRESTORE, &Profile::FIRESTORE]);
    loop {
        let test = rng.pick(&[random::native_test, random::native_test, random::list_test]);
        let clause = |rng: &mut Rng| random::condition(rng, 2, false, &test);
        let clauses = rng.several(0, 3, clause);
        let gql = random::query(rng, clauses, PROPERTIES);
        let request = Request { rewrite: false, auto_index: true, ..request(&gql, profile) };
        if fixture.judge(&request).verdict == Verdict::Ok {
            return request;
        }
    }
}

/// Indexes that a plan could use in place of its perfect ones: split for a merge, or turned round.
fn variations(rng: &mut Rng, report: &Report) -> Vec<Index> {
    let mut indexes = Vec::new();
    for need in report.plan.iter().flat_map(|plan| &plan.branches).map(|branch| &branch.need) {
        for (name, _) in &need.equalities {
            indexes.push(need.index_on([name.as_str()], need.ancestor.is_some() && rng.bool()));
        }
        indexes.push(need.index_on([], need.ancestor.is_some()));
    }
    let turned = rng.pick(PROPERTIES);
    for column in indexes.iter_mut().flat_map(|index| &mut index.columns) {
        if column.name == turned {
            column.direction = Direction::Desc;
        }
    }
    indexes
}

#[test]
fn every_accepted_plan_returns_the_evaluators_rows() {
    let (mut faults, mut operators) = (Vec::new(), BTreeSet::new());
    for mut rng in seeds(15) {
        let fixture = world::fixture(&mut rng);
        let entities = world::visible(&fixture);
        for _ in 0..40 {
            let mut request = accepted_request(&mut rng, &fixture);
            if rng.bool() {
                request.indexes = Some(variations(&mut rng, &fixture.judge(&request)).into());
            }
            let report = fixture.run(&request);
            if let Err(fault) = oracle::check(&report, &entities) {
                faults.push(format!("{}: {}\n{fault}", request.profile.name, request.gql));
            }
            let fruitful = report.run.as_ref().unwrap().tree.nodes().filter(|node| node.rows > 0);
            operators.extend(fruitful.map(|node| format!("{:?}", node.operator)));
        }
    }
    assert_no_faults(faults);
    for operator in [Operator::Scan, Operator::ZigZag, Operator::Sieve, Operator::Union] {
        assert!(operators.contains(&format!("{operator:?}")), "no rows came by {operator:?}");
    }
}

/// The query without its paging, unless it aggregates or a list takes part in its order.
fn pageable(fixture: &Fixture, request: &Request) -> Option<Query> {
    let report = fixture.prepare(request);
    let stats = &fixture.snapshot.kind("", KIND)?.stats;
    let route = report.route?;
    let sorts = route.query.effective_order();
    let mut columns = route.sent.iter().flat_map(|(_, plan)| &plan.order).chain(&sorts);
    let query = Query { limit: Position::default(), offset: Position::default(), ..report.query? };
    (request.profile.cursors
        && query.aggregates.is_empty()
        && !columns.any(|it| stats.is_list(&it.name)))
    .then_some(query)
}

/// Up to `limit` rows from `cursor`, and the cursor after them.
fn fetch(
    fixture: &Fixture,
    (base, query): (&Request, &Query),
    cursor: Option<Vec<u8>>,
    limit: Option<u64>,
) -> (Vec<String>, Option<Vec<u8>>) {
    let gql = Query { limit: Position::at(limit), ..query.clone() }.to_string();
    let report = fixture.run(&Request { gql, cursor, ..base.clone() });
    (oracle::rows_of(&report), report.run.and_then(|run| run.end_cursor))
}

#[test]
fn paging_by_cursor_equals_one_fetch() {
    let (mut faults, mut paged) = (Vec::new(), [0, 0]);
    for mut rng in seeds(14) {
        let fixture = world::fixture(&mut rng);
        for _ in 0..30 {
            let mut request = accepted_request(&mut rng, &fixture);
            let is_rewritten = rng.bool();
            if is_rewritten {
                let clauses = rng.several(1, 2, random::any_test);
                let gql = random::query(&mut rng, clauses, PROPERTIES);
                request = Request { gql, rewrite: true, now: Some(NOW), ..request };
            }
            let Some(query) = pageable(&fixture, &request) else { continue };
            let (whole, _) = fetch(&fixture, (&request, &query), None, None);
            let size = rng.u64(1..5);
            let (mut rows, mut cursor) = fetch(&fixture, (&request, &query), None, Some(size));
            let Some(first) = cursor.clone() else { continue };

            let mut ended = query.clone();
            ended.limit.set_cursor(first);
            let until = fixture.run(&Request { gql: ended.to_string(), ..request.clone() });
            if oracle::rows_of(&until) != rows {
                faults.push(format!("{}: {query}\nends elsewhere", request.profile.name));
            }
            while cursor.is_some() && rows.len() <= whole.len() {
                let (page, next) = fetch(&fixture, (&request, &query), cursor, Some(size));
                cursor = next.filter(|_| !page.is_empty());
                paged[usize::from(is_rewritten)] += page.len();
                rows.extend(page);
            }
            if rows != whole {
                let profile = request.profile.name;
                faults
                    .push(format!("{profile}: {query}\npages of {size} {rows:?}\nwhole {whole:?}"));
            }
        }
    }
    assert_no_faults(faults);
    assert!(paged.iter().all(|rows| *rows > 20), "too few rows came by cursor: {paged:?}");
}

#[test]
fn a_cursor_turns_round_when_the_last_sort_is_the_key() {
    let (mut faults, mut turned) = (Vec::new(), 0);
    for mut rng in seeds(6) {
        let fixture = world::fixture(&mut rng);
        for _ in 0..30 {
            let request = accepted_request(&mut rng, &fixture);
            let mut query = fixture.judge(&request).query.unwrap();
            // Columns that the planner adds after the sorts would not turn round with them.
            let columns =
                query.filter.ranged_properties().into_iter().chain(query.output_properties());
            let implied: Vec<_> = columns.map(|name| Sort::new(name, Direction::Asc)).collect();
            query.order.extend(implied);
            let mut seen = BTreeSet::from([KEY.to_owned()]);
            query.order.retain(|sort| seen.insert(sort.property.clone()));
            query.order.push(Sort::new(KEY, rng.pick(&[Direction::Asc, Direction::Desc])));
            let request = Request { gql: query.to_string(), ..request };
            let Some(query) = pageable(&fixture, &request) else { continue };
            if query.kind.is_none()
                || !query.distinct_on.is_empty()
                || query.effective_order().is_empty()
            {
                continue;
            }
            let (mut rows, cursor) = fetch(&fixture, (&request, &query), None, Some(rng.u64(1..6)));
            let mut back = query.clone();
            back.order.iter_mut().for_each(|sort| sort.direction = sort.direction.reversed());
            let (before, _) = fetch(&fixture, (&request, &back), cursor, None);
            rows.reverse();
            turned += rows.len();
            if before != rows {
                faults.push(format!("{query}\nback {before:?}\nwanted {rows:?}"));
            }
        }
    }
    assert_no_faults(faults);
    assert!(turned > 20);
}
