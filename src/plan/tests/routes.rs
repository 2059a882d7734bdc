//! The choice of route, its bill, its cursors and its fixes, on data small enough to count by hand.

use crate::engine::{Absence, Presence, Remedy, Report, Request, Routing};
use crate::model::text::joined;
use crate::model::{Entity, Key, Partition, Progress, Value};
use crate::plan::{Planner, Strategy};
use crate::present::{fix, route};
use crate::query::{Defaults, Written};
use crate::rules::{Effect, Profile};
use crate::testing::fixture::{Fixture, entity, index, key, recipe, request};
use crate::workspace::KindView;
use crate::{ErrorKind, Workspace};

/// 600 books in six categories, whose ids rise with `created`. One in three is gone.
fn books(indexes: &[&str]) -> Fixture {
    let mut entities = Vec::new();
    for id in 1..=600 {
        let category = id % 6;
        let status = ["gone", "new", "used"][id / 6 % 3];
        let properties = format!("category = {category}; status = '{status}'; created = {id}");
        entities.push(entity(&format!("Book, {id}"), &properties));
    }
    let indexes = indexes.iter().map(|columns| index("Book", columns)).collect();
    Fixture::new(&entities, indexes)
}

/// The same books with a flag, `listed`, for those that are not gone.
fn flagged_books(indexes: &[&str]) -> Fixture {
    let mut fixture = books(indexes);
    let flag = recipe("Book", "listed", "type = 'flag', when = \"status != 'gone'\"");
    fixture.declare(&[], &[flag]).unwrap();
    fixture
}

/// Runs a query under `legacy`, by a query for each of its branches.
fn run_by_subqueries(fixture: &Fixture, gql: &str) -> Report {
    let asked = request(gql, &Profile::LEGACY);
    fixture.run(&asked.with(|settings| settings.strategy = Some(Strategy::Subqueries)))
}

/// The GQL that resumes a query where this report of it ended.
fn after(report: &Report) -> String {
    format!("OFFSET CURSOR('{}')", report.run().end_cursor.as_ref().unwrap())
}

fn ids(report: &Report) -> String {
    joined(report.results.iter().map(|entity| entity.key.label()), " ")
}

fn reads(report: &Report) -> u64 {
    report.answered().unwrap().reads()
}

fn rules(report: &Report) -> Vec<&str> {
    report.judged().diagnostics.iter().map(|diagnostic| diagnostic.rule.id).collect()
}

const NEWEST: &str = "SELECT * FROM Book WHERE status != 'gone' ORDER BY created DESC LIMIT 20";
const IN_FIVE: &str = "SELECT * FROM Book WHERE category IN ARRAY(0, 1, 2, 3, 4) ORDER BY created";

#[test]
fn a_flag_and_its_index_read_only_the_page_in_every_era() {
    let fixture = flagged_books(&["listed -created"]);
    for profile in Profile::ALL {
        let report = fixture.run(&request(NEWEST, profile));
        assert_eq!(report.route().strategy(), Strategy::Equalities);
        assert_eq!(reads(&report), 20 + profile.billing.reads_per_query);
    }
}

#[test]
fn the_cheapest_route_wins_and_a_plan_can_still_be_forced() {
    let fixture = flagged_books(&[]);
    let asked = request(NEWEST, &Profile::LEGACY);

    // 32 entities hold the newest 20 that are listed. Their keys come in two batches.
    let chosen = fixture.run(&asked);
    assert_eq!(route::title(chosen.route()), "a scan, filtered in the client");
    assert_eq!(reads(&chosen), 2 + 32);

    let forced =
        fixture.run(&asked.with(|settings| settings.strategy = Some(Strategy::Equalities)));
    assert_eq!(ids(&forced), ids(&chosen));
    assert_eq!(reads(&forced), 1 + 397);
}

#[test]
fn a_fan_out_fetches_sort_values_and_looks_up_only_the_page() {
    let report = run_by_subqueries(&books(&["category created"]), &format!("{IN_FIVE} LIMIT 20"));
    assert_eq!(
        report.route().sent[0].query.to_string(),
        "SELECT created FROM Book WHERE category = 0 ORDER BY created LIMIT 20"
    );

    let fetched: Vec<_> = report.run().requests().map(|usage| usage.rows).collect();
    assert_eq!(fetched, [20; 5]);
    assert_eq!(report.run().looked_up, 20);
    assert_eq!(reads(&report), 5 + 20);
}

#[test]
fn whole_entities_are_billed_for_every_batch_in_full() {
    // A projection is made from whole entities, so each query fetches a page of them.
    let gql = IN_FIVE.replace('*', "status") + " LIMIT 4";
    let report = run_by_subqueries(&books(&["category created"]), &gql);
    assert_eq!(ids(&report), "1 2 3 4");
    assert_eq!(reads(&report), 5 * (1 + 4));
}

#[test]
fn a_merge_is_paged_and_an_empty_page_keeps_its_place() {
    let fixture = books(&["category created"]);
    let page = |paging: &str| run_by_subqueries(&fixture, &format!("{IN_FIVE} {paging}"));

    let after_three = after(&page("LIMIT 3"));
    assert_eq!(ids(&page(&format!("LIMIT 3 {after_three}"))), "4 6 7");

    let at_the_end = after(&page(""));
    let empty = page(&at_the_end);
    assert_eq!(ids(&empty), "");
    assert_eq!(after(&empty), at_the_end);

    let in_other_order = format!("SELECT * FROM Book ORDER BY status {after_three}");
    let refused = fixture.run(&Request::new(in_other_order));
    assert_eq!(rules(&refused)[0], "bad-cursor");
    assert!(refused.answered().is_none());
}

#[test]
fn a_count_over_a_list_is_datastores_on_every_route() {
    let entities = [entity("K, 1", "s = 1; l = [1, 2, 3]"), entity("K, 2", "s = 1; l = [0, 5]")];
    let fixture = Fixture::new(&entities, Vec::new());
    let mut asked = Request::new("SELECT COUNT(*) FROM K WHERE s = 1 AND l >= 1");
    asked.settings.auto_index = true;

    for strategy in [Strategy::AsWritten, Strategy::Subqueries, Strategy::Scan] {
        asked.settings.strategy = Some(strategy);
        let report = fixture.run(&asked);
        assert_eq!(report.route().strategy(), strategy);
        assert_eq!(report.run().aggregates[0].1, Value::Int(4));
    }
}

#[test]
fn fixes_that_keep_the_answer_come_first_by_what_they_save() {
    let gql = "SELECT * FROM Book WHERE category = 2 AND status > 'n' ORDER BY created LIMIT 5";
    let fixture = books(&[]);
    let fixes = fixture.route(&request(gql, &Profile::LEGACY)).fixes();
    assert!(matches!(fixes[0].remedy, Remedy::Build(..)), "{fixes:#?}");
    assert!(fixes[0].saves > 0.0, "{fixes:#?}");

    let first_changing = fixes.partition_point(|fix| fix.effect == Effect::KeepsAnswer);
    let (keeping, changing) = fixes.split_at(first_changing);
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

    let sorted = Request::new("SELECT * FROM K ORDER BY a, b");
    let tried = fixture.run(&sorted.with(|settings| settings.auto_index = true));
    assert_eq!(ids(&tried), "1");
    assert!(rules(&tried).contains(&"index-limit"));
}

#[test]
fn a_key_can_name_the_default_namespace_from_another() {
    let elsewhere = |id: u8, target: Key| {
        let mut stored = entity(&format!("K, {id}"), "");
        stored.properties.set("to", Value::Key(target));
        Entity { key: Key { partition: Partition::of_namespace("n"), ..stored.key }, ..stored }
    };
    let entities = [elsewhere(1, key("P, 1")), elsewhere(2, key("NAMESPACE('n'), P, 1"))];
    let fixture = Fixture::new(&entities, Vec::new());

    let namespace = Partition::of_namespace("n");
    let defaults = Defaults { kind: Some("K".into()), ..Defaults::within(&namespace) };
    for (literal, wanted) in [("KEY(NAMESPACE(''), P, 1)", "1"), ("KEY(P, 1)", "2")] {
        let written = Written::parse(&format!("WHERE to = {literal}"), &defaults);
        assert_eq!(ids(&fixture.run(&Request::new("").settings.request(written))), wanted);
    }
}

#[test]
fn a_cursor_hides_earlier_rows_from_why_not_and_warns_of_repeats_on_a_list() {
    let fixture =
        Fixture::new(&[entity("K, 1", "l = [1, 3]"), entity("K, 2", "l = [2]")], Vec::new());
    let second_page = |gql: &str| {
        let first_page = fixture.run(&Request::new(format!("{gql} LIMIT 1")));
        Request::new(format!("{gql} {}", after(&first_page)))
    };

    let Routing::Routed(routed) = fixture.route(&second_page("SELECT * FROM K")) else {
        panic!("refused")
    };
    let presence = |path| routed.why_not(&key(path), &Progress::default()).unwrap();
    assert!(
        matches!(presence("K, 1"), Presence::Absent(why) if matches!(why[..], [Absence::OutsideCursors]))
    );
    assert!(matches!(presence("K, 2"), Presence::Row(1)));

    let repeating = fixture.run(&second_page("SELECT * FROM K ORDER BY l"));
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
