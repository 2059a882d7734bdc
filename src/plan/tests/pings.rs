//! Shards and cells on data that suits them, held to the plain evaluator.

use fastrand::Rng;
use serde_json::json;

use crate::engine::{Report, Settings};
use crate::formats::{Found, ImportOptions, Input};
use crate::model::{Entity, Key, Progress};
use crate::plan::Strategy;
use crate::query::Query;
use crate::rules::Profile;
use crate::store::Store;
use crate::testing::fixture::{parsed, recipe, stored};
use crate::testing::oracle;
use crate::testing::random::Dice;
use crate::workspace::Workspace;

/// The middles of the clusters: a city, the 180th meridian and both poles.
const CLUSTERS: [(f64, f64); 4] = [(35.68, 139.76), (-16.8, 180.0), (89.9, 0.0), (-89.9, 77.0)];

/// A place within about 30 kilometres of a cluster's middle, and more often near it.
fn place(rng: &mut Rng) -> (f64, f64) {
    let (latitude, longitude) = rng.pick(&CLUSTERS);
    let spread = rng.f64() * 0.5;
    let north = (latitude + (rng.f64() - 0.5) * spread).clamp(-90.0, 90.0);
    let east = longitude + (rng.f64() - 0.5) * spread / latitude.to_radians().cos();
    (north, (east + 180.0).rem_euclid(360.0) - 180.0)
}

/// `sent` has ties, and is sometimes null or missing.
fn pings(rng: &mut Rng, count: usize, technique: &str) -> (Workspace, Vec<Entity>) {
    let mut lines = String::new();
    for _ in 0..count {
        let (latitude, longitude) = place(rng);
        let at = format!("GEOPT({latitude:.6}, {longitude:.6})");
        let mut ping = json!({"at": at, "level": rng.u8(..3), "tags": [rng.u8(..3), rng.u8(..3)]});
        match rng.u8(..10) {
            0 => {}
            1 => ping["sent"] = json!(null),
            _ => ping["sent"] = json!(rng.i32(-20..20)),
        }
        lines += &format!("{ping}\n");
    }

    let mut found = Found::default();
    found.add(Input::embedded("Ping.jsonl", lines.leak().as_bytes()));
    let workspace = Workspace::over(Store::in_memory()).unwrap();
    let progress = Progress::default();
    workspace.import(&found.into(), &ImportOptions::default(), &progress).unwrap();

    let saving = Settings::under(&Profile::FIRESTORE).saving();
    workspace.adopt(&[], &[recipe("Ping", "derived", technique)], &[], saving, &progress).unwrap();
    let entities = stored(&workspace.snapshot());
    (workspace, entities)
}

fn by_recipe(workspace: &Workspace, profile: &'static Profile, query: Query) -> Report {
    let strategy = Some(Strategy::Equalities);
    let settings = Settings { strategy, auto_index: true, ..Settings::under(profile) };
    workspace.run(&settings.request(query)).unwrap()
}

fn keys(report: &Report) -> Vec<Key> {
    report.results.iter().map(|entity| entity.key.clone()).collect()
}

#[test]
fn shards_give_the_evaluators_rows_whole_and_page_by_page() {
    let mut rng = Rng::with_seed(1);
    let (workspace, entities) = pings(&mut rng, 80, "type = 'shard', source = 'sent', shards = 3");
    let on_sent =
        ["", "sent > 3", "sent >= -5 AND sent <= 5", "sent < 0", "sent = 2", "sent = NULL"];
    let others = ["", "level = 1", "level IN ARRAY(0, 2)", "tags IN ARRAY(0, 1)", "NOT level = 1"];

    let mut sharded = 0;
    for _ in 0..150 {
        let mut clauses = vec![rng.pick(&on_sent), rng.pick(&others)];
        clauses.retain(|clause| !clause.is_empty());
        let filter = if clauses.is_empty() {
            String::new()
        } else {
            format!("WHERE {}", clauses.join(" AND "))
        };
        let order =
            rng.pick(&["", "ORDER BY sent", "ORDER BY sent DESC", "ORDER BY sent DESC, level"]);
        let gql = format!("SELECT * FROM Ping {filter} {order} LIMIT 1000");
        let profile = rng.pick(&[&Profile::FIRESTORE, &Profile::LEGACY]);

        let whole = by_recipe(&workspace, profile, parsed(&gql));
        oracle::check(&whole, &entities).unwrap_or_else(|fault| panic!("{gql}: {fault}"));
        if whole.route().shards().is_empty() {
            continue;
        }
        sharded += 1;

        let mut page = parsed(&gql.replace("1000", "7"));
        let mut paged = Vec::new();
        loop {
            let report = by_recipe(&workspace, profile, page.clone());
            if report.results.is_empty() {
                break;
            }
            paged.extend(keys(&report));
            page.paging.start.clone_from(&report.run().end_cursor);
        }
        let mut expected = keys(&whole);
        // Routes of different limits may put ties in different orders.
        expected.sort();
        paged.sort();
        assert_eq!(paged, expected, "{gql}");
    }
    assert!(sharded > 100, "{sharded}");
}

#[test]
fn cells_give_the_evaluators_rows_and_read_at_most_three_entities_for_each() {
    let mut rng = Rng::with_seed(2);
    let (workspace, entities) = pings(&mut rng, 2000, "type = 'cells', source = 'at'");

    let mut read = 0;
    let mut rows = 0;
    for _ in 0..80 {
        let (latitude, longitude) = place(&mut rng);
        let centre = format!("GEOPT({latitude}, {longitude})");
        let area = if rng.one_in(4) {
            let east = (longitude + 180.1).rem_euclid(360.0) - 180.0;
            format!("BOX({centre}, GEOPT({}, {east}))", (latitude + 0.1).min(90.0))
        } else {
            format!("{} OF {centre}", rng.pick(&[500, 2000, 5000, 20_000]))
        };
        let gql = format!("SELECT * FROM Ping WHERE at WITHIN {area}");
        let report = by_recipe(&workspace, rng.pick(&Profile::ALL), parsed(&gql));
        oracle::check(&report, &entities).unwrap_or_else(|fault| panic!("{gql}: {fault}"));
        assert_eq!(report.route().recipes(), ["derived"]);
        read += report.run().entities_fetched();
        rows += report.run().rows;
    }
    assert!(rows > 1000 && read <= rows * 3, "{read} read for {rows} rows");
}
