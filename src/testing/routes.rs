//! The choice of route, its bill, its cursors and its fixes, on data small enough to count by hand.

use super::fixture::{Fixture, entity, index, key, recipe, request};
use crate::engine::{Absence, Presence, Remedy, Report, Request, Routing};
use crate::model::text::joined;
use crate::model::{Entity, Key, Partition, Progress, Value};
use crate::plan::{Planner, Strategy};
use crate::present::{fix, route};
use crate::query::{Defaults, Written};
use crate::rules::{Effect, Profile};
use crate::workspace::KindView;
use crate::{ErrorKind, Workspace};

/// 600 books in six categories, by `created`. One in three is gone.
fn books(indexes: &[&str]) -> Fixture {
    let book = |n: u32| {
        let status = ["gone", "new", "used"][(n / 6 % 3) as usize];
        entity(
            &format!("Book, {n}"),
            &format!("category = {}; status = '{status}'; created = {n}", n % 6),
        )
    };
    let indexes = indexes.iter().map(|columns| index("Book", columns)).collect();
    Fixture::new(&(1..=600).map(book).collect::<Vec<_>>(), indexes)
}

fn ids(report: &Report) -> String {
    joined(report.results.iter().map(|entity| entity.key.label()), " ")
}

fn reads(report: &Report) -> u64 {
    report.answered().unwrap().reads()
}

fn rules(report: &Report) -> Vec<&str> {
    report.judged().diagnostics.iter().map(|it| it.rule.id).collect()
}

const NEWEST: &str = "SELECT * FROM Book WHERE status != 'gone' ORDER BY created DESC LIMIT 20";
const IN_FIVE: &str = "SELECT * FROM Book WHERE category IN ARRAY(0, 1, 2, 3, 4) ORDER BY created";

#[test]
fn a_flag_and_its_index_read_only_the_page_in_every_era() {
    let mut fixture = books(&["listed -created"]);
    fixture
        .declare(&[], &[recipe("Book", "listed", "type = 'flag', when = \"status != 'gone'\"")])
        .unwrap();
    for profile in Profile::ALL {
        let report = fixture.run(&request(NEWEST, profile));
        assert_eq!(report.route().strategy(), Strategy::Equalities);
        assert_eq!(reads(&report), 20 + profile.billing.reads_per_query);
    }
}

#[test]
fn the_cheapest_route_wins_and_a_plan_can_still_be_forced() {
    let mut fixture = books(&[]);
    fixture
        .declare(&[], &[recipe("Book", "listed", "type = 'flag', when = \"status != 'gone'\"")])
        .unwrap();
    let asked = request(NEWEST, &Profile::LEGACY);
    let (chosen, forced) = (
        fixture.run(&asked),
        fixture.run(&asked.with(|it| it.strategy = Some(Strategy::Equalities))),
    );
    assert_eq!(ids(&chosen), ids(&forced));
    // 32 entities hold the newest 20 that are listed. Their keys come in two batches.
    assert_eq!(
        (route::title(chosen.route()), reads(&chosen)),
        ("a scan, filtered in the client".into(), 2 + 32)
    );
    assert_eq!(reads(&forced), 1 + 397);
}

#[test]
fn a_fan_out_fetches_sort_values_and_looks_up_only_the_page() {
    let fixture = books(&["category created"]);
    let asked = request(&format!("{IN_FIVE} LIMIT 20"), &Profile::LEGACY);
    let report = fixture.run(&asked.with(|it| it.strategy = Some(Strategy::Subqueries)));
    assert_eq!(
        report.route().sent[0].query.to_string(),
        "SELECT created FROM Book WHERE category = 0 ORDER BY created LIMIT 20"
    );
    let fetched: Vec<_> = report.run().requests().map(|usage| usage.rows).collect();
    assert_eq!((fetched, report.run().looked_up, reads(&report)), (vec![20; 5], 20, 5 + 20));
}

#[test]
fn whole_entities_are_billed_for_every_batch_in_full() {
    let fixture = books(&["category created"]);
    // A projection is made from whole entities, so each query fetches a page of them.
    let gql = IN_FIVE.replace('*', "status") + " LIMIT 4";
    let report = fixture
        .run(&request(&gql, &Profile::LEGACY).with(|it| it.strategy = Some(Strategy::Subqueries)));
    assert_eq!((ids(&report), reads(&report)), ("1 2 3 4".to_owned(), 5 * (1 + 4)));
}

#[test]
fn a_merge_is_paged_and_an_empty_page_keeps_its_place() {
    let fixture = books(&["category created"]);
    let page = |paging: &str| {
        let asked = request(&format!("{IN_FIVE} {paging}"), &Profile::LEGACY);
        let report = fixture.run(&asked.with(|it| it.strategy = Some(Strategy::Subqueries)));
        (ids(&report), format!("OFFSET CURSOR('{}')", report.run().end_cursor.as_ref().unwrap()))
    };
    let (_, after_three) = page("LIMIT 3");
    assert_eq!(page(&format!("LIMIT 3 {after_three}")).0, "4 6 7");
    let (_, at_the_end) = page("");
    assert_eq!(page(&at_the_end), (String::new(), at_the_end.clone()));

    let other =
        fixture.run(&Request::new(format!("SELECT * FROM Book ORDER BY status {after_three}")));
    assert_eq!((rules(&other)[0], other.answered().is_none()), ("bad-cursor", true));
}

#[test]
fn a_count_over_a_list_is_datastores_on_every_route() {
    let entities = [entity("K, 1", "s = 1; l = [1, 2, 3]"), entity("K, 2", "s = 1; l = [0, 5]")];
    let (fixture, asked) = (
        Fixture::new(&entities, Vec::new()),
        Request::new("SELECT COUNT(*) FROM K WHERE s = 1 AND l >= 1"),
    );
    for strategy in [Strategy::AsWritten, Strategy::Subqueries, Strategy::Scan] {
        let report =
            fixture.run(&asked.with(|it| (it.strategy, it.auto_index) = (Some(strategy), true)));
        assert_eq!(
            (report.route().strategy(), &report.run().aggregates[0].1),
            (strategy, &Value::Int(4))
        );
    }
}

#[test]
fn fixes_that_keep_the_answer_come_first_by_what_they_save() {
    let gql = "SELECT * FROM Book WHERE category = 2 AND status > 'n' ORDER BY created LIMIT 5";
    let fixture = books(&[]);
    let fixes = fixture.route(&request(gql, &Profile::LEGACY)).fixes();
    assert!(matches!(fixes[0].remedy, Remedy::Build(..)) && fixes[0].saves > 0.0, "{fixes:#?}");
    let (keeping, changing) =
        fixes.split_at(fixes.partition_point(|it| it.effect == Effect::KeepsAnswer));
    assert!(keeping.is_sorted_by(|a, b| a.saves >= b.saves));
    let titles: Vec<_> = changing.iter().map(fix::title).collect();
    assert_eq!(
        titles,
        [
            "sort by status first (changes the question)",
            "switch to firestore, which allows this (changes the question)"
        ]
    );
}

/// Each entity has a billion combinations, so any work for each would never end.
#[test]
fn long_lists_cost_their_lengths_and_not_their_product() {
    let list = format!("[{}]", joined(0..1000, ", "));
    let fixture =
        Fixture::new(&[entity("K, 1", &format!("a = {list}; b = {list}; c = {list}"))], Vec::new());
    let rows = |gql| fixture.run(&Request::new(gql)).run().rows;
    assert_eq!(rows("SELECT a, b, c FROM K LIMIT 3"), 3);
    assert_eq!(rows("SELECT * FROM K WHERE a > 5 OR b > 5 ORDER BY a, b, c"), 1);
    assert_eq!(rows("SELECT COUNT(*) FROM K WHERE a >= 0 AND b >= 0 AND c >= 0"), 1_000_000_000);
    let tried =
        fixture.run(&Request::new("SELECT * FROM K ORDER BY a, b").with(|it| it.auto_index = true));
    assert_eq!((ids(&tried), rules(&tried).contains(&"index-limit")), ("1".to_owned(), true));
}

#[test]
fn a_key_can_name_the_default_namespace_from_another() {
    let elsewhere = |id: u8, target: Key| {
        let mut stored = entity(&format!("K, {id}"), "");
        stored.properties.set("to", Value::Key(target));
        Entity { key: Key { partition: Partition::of_namespace("n"), ..stored.key }, ..stored }
    };
    let entities = [elsewhere(1, key("P, 1")), elsewhere(2, key("NAMESPACE('n'), P, 1"))];
    let (fixture, defaults) = (
        Fixture::new(&entities, Vec::new()),
        Defaults { kind: Some("K".into()), ..Defaults::within(&Partition::of_namespace("n")) },
    );
    for (literal, wanted) in [("KEY(NAMESPACE(''), P, 1)", "1"), ("KEY(P, 1)", "2")] {
        let written = Written::parse(&format!("WHERE to = {literal}"), &defaults);
        assert_eq!(ids(&fixture.run(&Request::new("").settings.request(written))), wanted);
    }
}

#[test]
fn a_cursor_hides_earlier_rows_from_why_not_and_warns_of_repeats_on_a_list() {
    let fixture =
        Fixture::new(&[entity("K, 1", "l = [1, 3]"), entity("K, 2", "l = [2]")], Vec::new());
    let after = |gql: &str| {
        let cursor =
            fixture.run(&Request::new(format!("{gql} LIMIT 1"))).run().end_cursor.clone().unwrap();
        Request::new(format!("{gql} OFFSET CURSOR('{cursor}')"))
    };
    let Routing::Routed(routed) = fixture.route(&after("SELECT * FROM K")) else {
        panic!("refused")
    };
    let presence = |path| routed.why_not(&key(path), &Progress::default()).unwrap();
    assert!(
        matches!(presence("K, 1"), Presence::Absent(why) if matches!(why[..], [Absence::OutsideCursors]))
    );
    assert!(matches!(presence("K, 2"), Presence::Row(1)));

    let repeating = fixture.run(&after("SELECT * FROM K ORDER BY l"));
    assert_eq!(
        (ids(&repeating), rules(&repeating).contains(&"cursor-repeats")),
        ("2 1".to_owned(), true)
    );
}

#[test]
fn an_error_has_a_kind_to_match_on() {
    let workspace = Workspace::over(books(&[]).store).unwrap();
    let (progress, book) = (Progress::default(), entity("Book, 1", ""));
    assert_eq!(workspace.inspect(&key("Book, 601")).err().unwrap().kind(), ErrorKind::NotFound);
    assert_eq!(
        workspace.replace_entity(None, Some(&book), &progress).err().unwrap().kind(),
        ErrorKind::AlreadyExists
    );
    assert_eq!(Workspace::open("no such file").err().unwrap().kind(), ErrorKind::Storage);
}

#[test]
fn an_estimate_from_exact_counts_is_the_bill() {
    let fixture = books(&["category created"]);
    let snapshot = &fixture.snapshot;
    let profile = &Profile::FIRESTORE;
    let view = KindView::of(snapshot, &Partition::default(), "Book").unwrap();
    let planner = Planner { statistics: Some(&view), ..Planner::new(profile, snapshot.indexes()) };
    for gql in [
        "SELECT * FROM Book WHERE created = 7",
        "SELECT * FROM Book WHERE category >= 0 AND created >= 0 LIMIT 20",
    ] {
        let report = fixture.run(&request(gql, profile));
        assert_eq!(planner.estimate(report.route()).reads, reads(&report) as f64, "{gql}");
    }
}
