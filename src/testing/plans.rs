//! Queries that Datastore accepts: their plans' rows, and their cursors.

use std::collections::BTreeSet;

use fastrand::Rng;

use super::fixture::{Fixture, request};
use super::random::{self, Dice, KIND, NOW, PROPERTIES};
use super::{assert_no_faults, oracle, seeds, world};
use crate::engine::{Judged, Request, Verdict};
use crate::model::{Direction, Index, KEY};
use crate::plan::Strategy;
use crate::query::{Cursor, Paging, Query, Sort};
use crate::rules::Profile;

fn accepted_request(rng: &mut Rng, fixture: &Fixture) -> Request {
    let profile =
        rng.pick(&[&Profile::GAE2009, &Profile::LEGACY, &Profile::FIRESTORE, &Profile::FIRESTORE]);
    loop {
        let test = rng.pick(&[random::native_test, random::native_test, random::list_test]);
        let clause = |rng: &mut Rng| random::condition(rng, 2, false, &test);
        let clauses = rng.several(0, 3, clause);
        let gql = random::query(rng, clauses, PROPERTIES);
        let request = request(&gql, profile).with(|it| (it.rewrite, it.auto_index) = (false, true));
        if fixture.judge(&request).verdict() == Verdict::Ok {
            return request;
        }
    }
}

/// Indexes that a plan could use in place of its perfect ones: split for a merge, or turned round.
fn variations(rng: &mut Rng, judged: &Judged) -> Vec<Index> {
    let mut indexes = Vec::new();
    for need in judged.plan().iter().flat_map(|plan| &plan.branches).map(|branch| &branch.need) {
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
                request.settings.indexes =
                    Some(variations(&mut rng, &fixture.judge(&request)).into());
            }
            let report = fixture.run(&request);
            if let Err(fault) = oracle::check(&report, &entities) {
                faults.push(format!("{}\n{fault}", request.heading()));
            }
            let fruitful = report.run().tree.nodes().into_iter().filter(|node| node.rows > 0);
            operators.extend(fruitful.map(|node| format!("{:?}", node.operator)));
        }
    }
    assert_no_faults(faults);
    for operator in ["Scan", "ZigZag", "Sieve", "Union"] {
        assert!(operators.iter().any(|it| it.starts_with(operator)), "no rows came by {operator}");
    }
}

/// The query without its paging, unless it aggregates or a list takes part in its order.
fn pageable(fixture: &Fixture, request: &Request) -> Option<Query> {
    let routing = fixture.route(request);
    let (stats, route) =
        (&fixture.snapshot.kind(&Default::default(), KIND)?.stats, routing.route()?);
    let query = Query { paging: Paging::default(), ..routing.judged().query()?.clone() };
    let sorts = query.effective_order();
    let mut columns = route.sent.iter().flat_map(|sent| &sent.plan.order).chain(&sorts);
    let has_list = columns.any(|it| stats.is_list(&it.name));
    if request.settings.profile.cursors && query.aggregates.is_empty() && !has_list {
        Some(query)
    } else {
        None
    }
}

fn paged(base: &Request, query: &Query, paging: Paging) -> Request {
    base.settings.request(Query { paging, ..query.clone() })
}

/// Up to `limit` rows from `start`, and the cursor after them.
fn fetch(
    fixture: &Fixture,
    (base, query): (&Request, &Query),
    start: Option<Cursor>,
    limit: Option<u64>,
) -> (Vec<String>, Option<Cursor>) {
    let report = fixture.run(&paged(base, query, Paging { start, ..Paging::limited(limit) }));
    (oracle::rows_of(&report), report.run().end_cursor.clone())
}

/// Ties fall by the route, and a LIMIT can change the route. So the pages, put together, are
/// judged as one answer would be.
#[test]
fn pages_by_cursor_make_up_the_whole_answer() {
    let (mut faults, mut reached) = (Vec::new(), BTreeSet::new());
    for mut rng in seeds(20) {
        let fixture = world::fixture(&mut rng);
        let entities = world::visible(&fixture);
        for _ in 0..40 {
            let mut request = accepted_request(&mut rng, &fixture);
            if !rng.one_in(3) {
                let clauses =
                    rng.several(1, 2, |rng| random::condition(rng, 1, true, &random::any_test));
                let (gql, auto_index) = (random::query(&mut rng, clauses, PROPERTIES), rng.bool());
                request = request
                    .asking(&gql)
                    .with(|it| (it.rewrite, it.auto_index, it.now) = (true, auto_index, Some(NOW)));
            }
            if rng.one_in(8) {
                let sides = ["n", "s", "t"]
                    .map(|name| format!("{name} >= {}", random::literal(&mut rng, name)));
                let gql = format!("SELECT * FROM K WHERE {}", sides.join(" OR "));
                request = request
                    .asking(&gql)
                    .with(|it| (it.rewrite, it.strategy) = (true, Some(Strategy::Subqueries)));
            }
            let Some(query) = pageable(&fixture, &request) else { continue };
            let size = Paging::limited(Some(rng.u64(1..5)));
            let first = fixture.run(&paged(&request, &query, size.clone()));
            let (route, Some(end)) = (first.route(), first.run().end_cursor.clone()) else {
                continue;
            };
            let stats = &fixture.snapshot.kind(&Default::default(), KIND).unwrap().stats;
            if route.sent.iter().flat_map(|it| &it.plan.order).any(|it| stats.is_list(&it.name)) {
                continue;
            }
            let until = fixture.run(&paged(
                &request,
                &query,
                Paging { end: Some(end.clone()), ..Paging::default() },
            ));
            if oracle::rows_of(&until) != oracle::rows_of(&first) {
                faults.push(format!("{}\nends elsewhere", first.judged().request.heading()));
            }

            let mut whole = fixture.run(&paged(&request, &query, Paging::default()));
            let (count, mut start) = (whole.results.len(), Some(end));
            whole.results.clone_from(&first.results);
            while whole.results.len() <= count {
                let page = fixture.run(&paged(&request, &query, Paging { start, ..size.clone() }));
                start = page.run().end_cursor.clone();
                assert!(start.is_some(), "{}: a page lost its cursor", request.heading());
                if page.results.is_empty() {
                    break;
                }
                reached.insert(match &route.rewrite {
                    None => "as written",
                    Some(rewrite) if rewrite.client_sort => "client sort",
                    Some(_) if route.sent.len() == 1 => "one query",
                    Some(_) if route.runs_in_turn() => "in turn",
                    Some(_) => "merge",
                });
                whole.results.extend(page.results);
            }
            if let Err(fault) = oracle::check(&whole, &entities) {
                faults.push(format!("{}\n{fault}", first.judged().request.heading()));
            }
        }
    }
    assert_no_faults(faults);
    assert_eq!(
        Vec::from_iter(reached),
        ["as written", "client sort", "in turn", "merge", "one query"]
    );
}

#[test]
fn a_cursor_turns_round_when_the_last_sort_is_the_key() {
    let (mut faults, mut turned) = (Vec::new(), 0);
    for mut rng in seeds(6) {
        let fixture = world::fixture(&mut rng);
        for _ in 0..30 {
            let request = accepted_request(&mut rng, &fixture);
            let mut query = fixture.judge(&request).query().unwrap().clone();
            // Columns that the planner adds after the sorts would not turn round with them.
            let columns =
                query.filter.ranged_properties().into_iter().chain(query.output_properties());
            let implied: Vec<_> = columns.map(|name| Sort::new(name, Direction::Asc)).collect();
            query.order.extend(implied);
            let mut seen = BTreeSet::from([KEY.to_owned()]);
            query.order.retain(|sort| seen.insert(sort.property.clone()));
            query.order.push(Sort::new(KEY, rng.pick(&[Direction::Asc, Direction::Desc])));
            let request = request.settings.request(query);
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
