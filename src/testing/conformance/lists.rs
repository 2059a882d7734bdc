//! Lists, where an entity has several index rows: what aggregations count, and what pages repeat.

use fastrand::Rng;

use super::observed::Observed;
use super::{cases, disagreements, gql_of, load};
use crate::engine::{Remedy, Report, Request};
use crate::model::Value;
use crate::plan::Strategy;
use crate::query::{Cmp, Filter, Op, Operand, Paging, Query};
use crate::rules::{Effect, Profile};
use crate::testing::fixture::{Fixture, entity, parsed, request};
use crate::testing::random::{self, Dice, NOW};
use crate::testing::{assert_no_faults, oracle, seeds, world};

const STRATEGIES: [Strategy; 3] = [Strategy::AsWritten, Strategy::Subqueries, Strategy::Scan];

fn by_strategy(request: &Request, strategy: Strategy) -> Request {
    request.with(|settings| {
        settings.strategy = Some(strategy);
        settings.auto_index = true;
        settings.now = Some(NOW);
    })
}

#[test]
fn aggregations_agree_with_the_firestore_emulator_on_every_route() {
    let workspace = load("list_entities.jsonl");
    let cases = cases("lists", 139);
    for strategy in STRATEGIES {
        assert_no_faults(disagreements(&cases, |case| {
            let request = by_strategy(&Request::new(gql_of(case)), strategy);
            Observed::in_report(&workspace.run(&request).unwrap(), case)
        }));
    }
}

/// The same filter in other operators: IN as OR, `!=` as two ranges, and BETWEEN as two bounds.
fn respelt(filter: &Filter) -> Filter {
    let test = match filter {
        Filter::And(parts) => return Filter::all(parts.iter().map(respelt)),
        Filter::Or(parts) => return Filter::any(parts.iter().map(respelt)),
        Filter::Not(..) => return filter.clone(),
        Filter::Test(test) => test,
    };
    let compare =
        |cmp, operand: &Operand| Filter::test(&test.property, Op::Compare(cmp, operand.clone()));
    match &test.op {
        Op::In(list) => Filter::any(list.members().iter().map(|one| compare(Cmp::Eq, one))),
        Op::NotIn(list) => Filter::all(list.members().iter().map(|one| compare(Cmp::Ne, one))),
        Op::Compare(Cmp::Ne, one) => Filter::any([compare(Cmp::Lt, one), compare(Cmp::Gt, one)]),
        Op::Between(low, high) => Filter::all([compare(Cmp::Ge, low), compare(Cmp::Le, high)]),
        _ => filter.clone(),
    }
}

/// A test on a list, and never on the key: an equality there cancels the sorts, and an IN does not.
fn test_on_list(rng: &mut Rng) -> String {
    match rng.u8(..6) {
        0 => format!("l NOT IN ARRAY({}, {})", rng.u8(..6), rng.u8(..6)),
        1 => format!("l IN ARRAY({}, {}, {})", rng.u8(..6), rng.u8(..6), rng.u8(..6)),
        _ => random::list_test(rng),
    }
}

#[test]
fn equivalent_spellings_of_a_filter_give_one_aggregate_on_every_route() {
    let mut faults = Vec::new();
    let mut compared = 0;
    for mut rng in seeds(8) {
        let fixture = world::fixture(&mut rng);
        let entities = world::visible(&fixture);
        for _ in 0..25 {
            let aggregates = rng.pick(&["COUNT(*)", "COUNT(*), SUM(n)", "SUM(l), AVG(l)"]);
            let clauses = rng.several(1, 2, |rng| random::condition(rng, 1, false, &test_on_list));
            let order = rng.pick(&["", "", "ORDER BY l", "ORDER BY n DESC"]);
            let rows = format!("SELECT * FROM K WHERE {} {order}", clauses.join(" AND "));
            let written = parsed(&format!("AGGREGATE {aggregates} OVER ({rows})"));
            let other = Query { filter: respelt(&written.filter), ..written.clone() };

            let settings = Request::new("").settings;
            let spellings = [settings.request(written), settings.request(other)];
            // One spelling may multiply out to more branches than Datastore takes.
            if !spellings.iter().all(|request| fixture.judge(request).has_datastores_meaning()) {
                continue;
            }
            let mut answers = Vec::new();
            for request in &spellings {
                for strategy in STRATEGIES {
                    let report = fixture.run(&by_strategy(request, strategy));
                    if let Err(fault) = oracle::check(&report, &entities) {
                        faults.push(format!("{strategy:?} {}\n{fault}", request.heading()));
                    }
                    answers.push(report.run().aggregates.clone());
                }
            }
            answers.dedup();
            if answers.len() > 1 {
                faults.push(format!("{}\nhas the answers {answers:?}", spellings[0].heading()));
            }
            compared += 1;
        }
    }
    assert_no_faults(faults);
    assert!(compared > 100, "{compared}");
}

#[test]
fn a_period_and_the_clock_count_as_the_range_that_they_stand_for() {
    let times = "t = [DATE('2021-01-02'), DATE('2021-01-03'), DATE('2019-01-01')]";
    let fixture = Fixture::new(&[entity("K, 1", times)], Vec::new());
    for filter in ["t >= DATE('2021-01-01')", "t IN YEAR(2021)", "t >= NOW()"] {
        let request = Request::new(format!("SELECT COUNT(*) FROM K WHERE {filter}"))
            .with(|settings| settings.now = Some(NOW));
        assert_eq!(fixture.run(&request).run().aggregates[0].1, Value::Int(2), "{filter}");
    }
}

#[test]
fn spelling_out_between_is_said_to_change_the_question_where_it_would_drop_entities() {
    for (filter, effect) in [
        ("a = 1 AND b BETWEEN 1 AND 2", Effect::KeepsAnswer),
        ("a = 1 OR b BETWEEN 1 AND 2", Effect::ChangesQuestion),
    ] {
        let judged = Request::new(format!("SELECT * FROM K WHERE {filter}")).judge(None);
        assert_eq!(judged.diagnostics[0].edits[0].effect, effect, "{filter}");
    }
}

#[test]
fn a_rewrite_is_not_offered_as_a_query_that_would_count_otherwise() {
    let fixture = Fixture::new(&[entity("K, 1", "n = 1; l = [1, 2]")], Vec::new());
    for (range, is_offered) in [("n > 0", true), ("l > 0", false)] {
        let gql = format!("SELECT COUNT(*) FROM K WHERE l IN ARRAY(1) AND {range}");
        let request = by_strategy(&request(&gql, &Profile::GAE2009), Strategy::Subqueries);
        let fixes = fixture.route(&request).fixes();
        let offers = fixes.iter().any(|fix| matches!(fix.remedy, Remedy::UseRewrite(_)));
        assert_eq!(offers, is_offered, "{gql}");
    }
}

/// Runs the request a page at a time, and gives the first page's report with the rows of them all.
/// `None` if some page is not a rewrite with a cursor.
fn all_pages(fixture: &Fixture, request: &Request, page_size: u64) -> Option<Report> {
    let query = request.written.query.clone().unwrap();
    let mut whole = fixture.run(request);
    let most_rows = whole.results.len();
    whole.results.clear();

    let mut start = None;
    while whole.results.len() <= most_rows {
        let paging = Paging { start, ..Paging::limited(Some(page_size)) };
        let page = fixture.run(&request.settings.request(Query { paging, ..query.clone() }));
        page.route().rewrite.as_ref()?;
        assert!(page.judged().diagnostics.iter().all(|found| found.rule.id != "cursor-repeats"));
        start = Some(page.run().end_cursor.clone()?);
        if page.results.is_empty() {
            break;
        }
        whole.results.extend(page.results);
    }
    Some(whole)
}

#[test]
fn the_pages_of_a_rewrite_repeat_no_entity() {
    let mut faults = Vec::new();
    let mut rows_paged = 0;
    for mut rng in seeds(6) {
        let fixture = world::fixture(&mut rng);
        let entities = world::visible(&fixture);
        for _ in 0..25 {
            let select = rng.pick(&["*", "__key__"]);
            let filter = random::condition(&mut rng, 1, false, &test_on_list);
            let residual = rng.pick(&["", "AND NOT t IS MISSING"]);
            let order = rng.pick(&["", "", "ORDER BY m", "ORDER BY l DESC", "ORDER BY n"]);
            let gql = format!("SELECT {select} FROM K WHERE {filter} {residual} {order}");
            let profile = rng.pick(&[&Profile::LEGACY, &Profile::FIRESTORE]);
            let strategy = rng.pick(&[Strategy::Subqueries, Strategy::Subqueries, Strategy::Scan]);
            let request = by_strategy(&request(&gql, profile), strategy);

            let Some(whole) = all_pages(&fixture, &request, rng.u64(1..4)) else { continue };
            rows_paged += whole.results.len();
            if let Err(fault) = oracle::check(&whole, &entities) {
                faults.push(format!("{strategy:?} {}\n{fault}", request.heading()));
            }
        }
    }
    assert_no_faults(faults);
    assert!(rows_paged > 300, "{rows_paged}");
}

#[test]
fn a_later_page_of_keys_pays_to_look_up_what_it_may_have_had() {
    let entities = [entity("K, 1", "l = [1, 3]"), entity("K, 2", "l = [2]")];
    let fixture = Fixture::new(&entities, Vec::new());
    let gql = "SELECT __key__ FROM K WHERE l != 0";
    let first = fixture.run(&request(&format!("{gql} LIMIT 1"), &Profile::LEGACY));
    let cursor = first.run().end_cursor.as_ref().unwrap();
    let rest = fixture.run(&request(&format!("{gql} OFFSET CURSOR('{cursor}')"), &Profile::LEGACY));

    assert_eq!(oracle::rows_of(&rest), ["KEY(K, 2)"]);
    assert_eq!([first.run().looked_up, rest.run().looked_up], [0, 2]);
}
