//! Queries that Datastore accepts: their plans' rows, and their cursors.

use std::collections::BTreeSet;

use fastrand::Rng;

use crate::engine::{Judged, Report, Request, Settings, Verdict};
use crate::model::{Column, Direction, Index, KEY};
use crate::plan::{Route, Strategy};
use crate::query::{Paging, Query, Sort};
use crate::rules::Profile;
use crate::testing::fixture::{Fixture, request};
use crate::testing::random::{self, Dice, KIND, NOW, PROPERTIES};
use crate::testing::{assert_no_faults, oracle, seeds, world};

/// A random query that its profile accepts, to be run as written with whatever indexes it needs.
fn accepted_request(rng: &mut Rng, fixture: &Fixture) -> Request {
    let profile =
        rng.pick(&[&Profile::GAE2009, &Profile::LEGACY, &Profile::FIRESTORE, &Profile::FIRESTORE]);
    loop {
        let test = rng.pick(&[random::native_test, random::native_test, random::list_test]);
        let clauses = rng.several(0, 3, |rng| random::condition(rng, 2, false, &test));
        let gql = random::query(rng, clauses, PROPERTIES);

        let mut request = request(&gql, profile);
        request.settings.rewrite = false;
        request.settings.auto_index = true;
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
    let mut faults = Vec::new();
    let mut operators = BTreeSet::new();
    for mut rng in seeds(15) {
        let fixture = world::fixture(&mut rng);
        let entities = world::visible(&fixture);
        for _ in 0..40 {
            let mut request = accepted_request(&mut rng, &fixture);
            if rng.bool() {
                let indexes = variations(&mut rng, &fixture.judge(&request));
                request.settings.indexes = Some(indexes.into());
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
        let was_reached = operators.iter().any(|reached| reached.starts_with(operator));
        assert!(was_reached, "no rows came by {operator}");
    }
}

fn is_list(fixture: &Fixture, column: &Column) -> bool {
    let kind = fixture.snapshot.kind(&Default::default(), KIND);
    kind.is_some_and(|kind| kind.stats.is_list(&column.name))
}

/// Whether a list takes part in the route's order, so that a later page may repeat an entity.
fn is_in_order_of_list(fixture: &Fixture, route: &Route) -> bool {
    let mut columns = route.sent.iter().flat_map(|sent| &sent.plan.order);
    columns.any(|column| is_list(fixture, column))
}

/// A query without its paging, and the settings to run its pages under.
struct Pager<'a> {
    fixture: &'a Fixture,
    settings: Settings,
    query: Query,
}

impl<'a> Pager<'a> {
    /// `None` if the request has no cursors, or a list takes part in its order.
    fn of(fixture: &'a Fixture, request: &Request) -> Option<Self> {
        fixture.snapshot.kind(&Default::default(), KIND)?;
        let routing = fixture.route(request);
        let route = routing.route()?;
        let query = Query { paging: Paging::default(), ..routing.judged().query()?.clone() };

        let has_cursors = request.settings.profile.cursors && query.aggregates.is_empty();
        let sorts_by_list = query.effective_order().iter().any(|sort| is_list(fixture, sort));
        if !has_cursors || sorts_by_list || is_in_order_of_list(fixture, route) {
            return None;
        }
        Some(Self { fixture, settings: request.settings.clone(), query })
    }

    fn page(&self, paging: Paging) -> Report {
        self.fixture.run(&self.settings.request(Query { paging, ..self.query.clone() }))
    }
}

/// A random request of any sort: one that runs as written, a rewrite, or an OR that runs in turn.
fn request_to_page(rng: &mut Rng, fixture: &Fixture) -> Request {
    let mut request = accepted_request(rng, fixture);
    if !rng.one_in(3) {
        let clauses = rng.several(1, 2, |rng| random::condition(rng, 1, true, &random::any_test));
        request = request.asking(&random::query(rng, clauses, PROPERTIES));
        request.settings.rewrite = true;
        request.settings.auto_index = rng.bool();
        request.settings.now = Some(NOW);
    }
    if rng.one_in(8) {
        let sides = ["n", "s", "t"].map(|name| format!("{name} >= {}", random::literal(rng, name)));
        request = request.asking(&format!("SELECT * FROM K WHERE {}", sides.join(" OR ")));
        request.settings.rewrite = true;
        request.settings.strategy = Some(Strategy::Subqueries);
    }
    request
}

/// Which of the ways to resume from a cursor the route takes.
fn way_of_resuming(route: &Route) -> &'static str {
    match &route.rewrite {
        None => "as written",
        Some(rewrite) if rewrite.client_sort => "client sort",
        Some(_) if route.sent.len() == 1 => "one query",
        Some(_) if route.runs_in_turn() => "in turn",
        Some(_) => "merge",
    }
}

/// Ties fall by the route, and a LIMIT can change the route. So the pages, put together, are
/// judged as one answer would be.
#[test]
fn pages_by_cursor_make_up_the_whole_answer() {
    let mut faults = Vec::new();
    let mut reached = BTreeSet::new();
    for mut rng in seeds(20) {
        let fixture = world::fixture(&mut rng);
        let entities = world::visible(&fixture);
        for _ in 0..40 {
            let request = request_to_page(&mut rng, &fixture);
            let Some(pager) = Pager::of(&fixture, &request) else { continue };
            let one_page = Paging::limited(Some(rng.u64(1..5)));
            let first = pager.page(one_page.clone());
            let heading = first.judged().request.heading();

            let Some(first_end) = first.run().end_cursor.clone() else { continue };
            if is_in_order_of_list(&fixture, first.route()) {
                continue;
            }

            let until_end =
                pager.page(Paging { end: Some(first_end.clone()), ..Paging::default() });
            if oracle::rows_of(&until_end) != oracle::rows_of(&first) {
                faults.push(format!("{heading}\nends elsewhere"));
            }

            // Put the pages in place of the whole answer's rows. Stop if they come to too many.
            let mut whole = pager.page(Paging::default());
            let expected_rows = whole.results.len();
            whole.results.clone_from(&first.results);
            let mut start = Some(first_end);
            while whole.results.len() <= expected_rows {
                let page = pager.page(Paging { start, ..one_page.clone() });
                start = page.run().end_cursor.clone();
                assert!(start.is_some(), "{heading}: a page lost its cursor");
                if page.results.is_empty() {
                    break;
                }
                reached.insert(way_of_resuming(first.route()));
                whole.results.extend(page.results);
            }

            if let Err(fault) = oracle::check(&whole, &entities) {
                faults.push(format!("{heading}\n{fault}"));
            }
        }
    }

    assert_no_faults(faults);
    assert_eq!(
        Vec::from_iter(reached),
        ["as written", "client sort", "in turn", "merge", "one query"]
    );
}

/// Names every column of the query's order as a sort, and ends with the key. Columns that the
/// planner added after the sorts would not turn round with them.
fn with_whole_order(mut query: Query, key_direction: Direction) -> Query {
    let added = query.filter.ranged_properties().into_iter().chain(query.output_properties());
    let added: Vec<_> = added.map(|name| Sort::new(name, Direction::Asc)).collect();
    query.order.extend(added);

    let mut seen = BTreeSet::from([KEY.to_owned()]);
    query.order.retain(|sort| seen.insert(sort.property.clone()));
    query.order.push(Sort::new(KEY, key_direction));
    query
}

#[test]
fn a_cursor_turns_round_when_the_last_sort_is_the_key() {
    let mut faults = Vec::new();
    let mut rows_turned = 0;
    for mut rng in seeds(6) {
        let fixture = world::fixture(&mut rng);
        for _ in 0..30 {
            let accepted = accepted_request(&mut rng, &fixture);
            let query = fixture.judge(&accepted).query().unwrap().clone();
            let query = with_whole_order(query, rng.pick(&[Direction::Asc, Direction::Desc]));
            let request = accepted.settings.request(query);

            let Some(mut pager) = Pager::of(&fixture, &request) else { continue };
            let query = pager.query.clone();
            let has_order = query.kind.is_some() && !query.effective_order().is_empty();
            if !has_order || !query.distinct_on.is_empty() {
                continue;
            }

            let forwards = pager.page(Paging::limited(Some(rng.u64(1..6))));
            let mut wanted = oracle::rows_of(&forwards);
            wanted.reverse();
            rows_turned += wanted.len();

            for sort in &mut pager.query.order {
                sort.direction = sort.direction.reversed();
            }
            let start = forwards.run().end_cursor.clone();
            let backwards = oracle::rows_of(&pager.page(Paging { start, ..Paging::default() }));
            if backwards != wanted {
                faults.push(format!("{query}\nback {backwards:?}\nwanted {wanted:?}"));
            }
        }
    }

    assert_no_faults(faults);
    assert!(rows_turned > 20);
}
