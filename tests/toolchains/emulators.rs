//! dslens held to Google's emulators: what it pulls, what it rewrites and what it advises.

use std::collections::BTreeSet;

use serde_json::{Value as Json, json};

use crate::emulator::Emulator;
use crate::fixture::{Folder, PROJECT, RECIPES, items, succeed};

/// A query, and the derived property that its rewrite must use, if any.
const REWRITES: [(&str, &str); 24] = [
    ("WHERE status != 'unpublished'", "listed"),
    ("WHERE made < NOW() ORDER BY author", "is_past"),
    ("WHERE category IN ARRAY('sports', 'cooking', 7)", "category_masks"),
    ("WHERE price >= 3000 AND price < 5000 AND weight >= 1.0 AND weight <= 3.0", "price_bucket"),
    ("WHERE price >= 2000 AND price < 9000 ORDER BY author", "price_bucket"),
    ("WHERE weight > 2.0 AND weight < 4.0 ORDER BY author", "weight_buckets"),
    ("WHERE made IN MONTH('2018-02', 'Asia/Tokyo') ORDER BY author", "month"),
    ("WHERE title LIKE '%app%'", "title_grams"),
    ("WHERE title LIKE '%😀%'", "title_grams"),
    ("WHERE title ILIKE '%APPL%'", "title_trigrams"),
    ("WHERE title MATCH '京都'", "title_words"),
    ("WHERE author ILIKE 'tanak%'", "author_prefixes"),
    ("WHERE author LIKE '%aka'", "author_suffixes"),
    ("WHERE mail LIKE '%@example.com'", "mail_reversed"),
    ("WHERE file ILIKE '%.png'", "file_extension"),
    ("WHERE size IN ARRAY('s', 40, TRUE)", ""),
    ("WHERE color = 'r|d' AND note LIKE '%ne%'", "search"),
    ("WHERE note LIKE '%new%' AND stock >= 1 AND stock < 10", "search"),
    ("WHERE cover IS MISSING", "search"),
    ("LIMIT 10 OFFSET 150", "number"),
    ("WHERE author LIKE '田中%'", ""),
    ("WHERE tags != 'b'", ""),
    ("WHERE tags IN ARRAY('a', 'c') ORDER BY __key__", ""),
    ("WHERE tags = 'a' OR status = 'draft'", ""),
];

fn ids<'a>(entities: impl IntoIterator<Item = &'a Json>) -> BTreeSet<String> {
    entities.into_iter().map(|entity| entity["key"]["path"].to_string()).collect()
}

fn results(report: &Json) -> &[Json] {
    report["results"].as_array().unwrap_or_else(|| panic!("{report}"))
}

fn ask(mut command: std::process::Command, gql: &str) -> Json {
    serde_json::from_str(&succeed(command.args(["--format", "json", gql]))).unwrap()
}

/// Takes it out of every key, each of which must name it.
fn forget_project(json: &mut Json, project: &str) {
    let Some(fields) = json.as_object_mut() else { return };
    if fields.contains_key("path") {
        let partition = fields["partitionId"].as_object_mut().unwrap();
        assert_eq!(partition.shift_remove("projectId").unwrap(), project);
        fields.retain(|_, field| *field != json!({}));
    }
    fields.values_mut().for_each(|field| forget_project(field, project));
}

fn pull_returns_what_was_put_in(emulator: &Emulator) {
    let mut entities = items(1250);
    let child = json!({"path": [{"kind": "Item", "id": "1"}, {"kind": "Review", "name": "良い"}]});
    let of = json!({"of": {"keyValue": entities[0]["key"]}});
    entities.push(json!({"key": child, "properties": of}));
    let mut elsewhere = items(1);
    elsewhere[0]["key"]["partitionId"] = json!({"namespaceId": "tenant"});
    emulator.put(&[&entities[..], &elsewhere].concat());

    let folder = Folder::new();
    let pull = |db: &str, arguments: &[&str]| {
        succeed(emulator.dslens(&folder, &["pull", "--db", db]).args(arguments));
        let mut exported = folder.export(db);
        exported.iter_mut().for_each(|entity| forget_project(entity, PROJECT));
        exported
    };
    let sorted = |mut entities: Vec<Json>| {
        entities.sort_by_key(|entity| entity["key"]["path"].to_string());
        entities
    };
    let (pulled, put) = (sorted(pull("all.db", &[])), sorted(entities.clone()));
    assert_eq!(pulled.len(), put.len());
    pulled.iter().zip(&put).for_each(|(pulled, put)| assert_eq!(pulled, put));

    assert_eq!(
        pull("sample.db", &["--kind", "Item", "--kind", "Review", "--sample", "7"]).len(),
        8
    );
    let page = pull("page.db", &["--query", "SELECT * FROM Item LIMIT 600 OFFSET 550"]);
    assert_eq!(ids(&page), ids(&entities[550..1150]));
    let family = "SELECT * FROM Review WHERE __key__ HAS ANCESTOR KEY(Item, 1)";
    assert_eq!(pull("family.db", &["--query", family]), entities[1250..]);
    assert_eq!(pull("tenant.db", &["--namespace", "tenant", "--kind", "Item"]), elsewhere);
}

#[test]
#[ignore = "needs both emulators"]
fn both_emulators_load_a_managed_export() {
    let key = json!({"partitionId": {"projectId": PROJECT}, "path": [{"kind": "Item", "id": "1"}]});
    let properties = json!({
        "blob": {"blobValue": "/w=="},
        "empty": {"arrayValue": {}},
        "inner": {"entityValue": {"properties": {"n": {"integerValue": "0"}}}},
        "list": {"arrayValue": {"values": [{"booleanValue": false}, {"nullValue": null}]}},
        "long": {"stringValue": "x".repeat(70_000), "excludeFromIndexes": true},
        "packed": {"blobValue": "/w==", "meaning": 22, "excludeFromIndexes": true},
        "place": {"geoPointValue": {"longitude": 2.5}},
        "time": {"timestampValue": "1969-07-20T20:17:40Z"},
        "up": {"keyValue": key},
    });
    let entities = [json!({"key": key, "properties": properties})];
    let folder = Folder::new();
    folder.import("items.db", &entities);
    folder.run(&["export", "--db", "items.db", "--managed", "dump"]);

    for start in [|| Emulator::legacy(None), Emulator::firestore] {
        let emulator = start();
        emulator.import(&folder.path("dump/dump.overall_export_metadata"));
        assert_eq!(emulator.gql("SELECT * FROM Item").unwrap(), entities);
    }
}

#[test]
#[ignore = "needs the Datastore emulator"]
fn pull_from_the_legacy_emulator() {
    pull_returns_what_was_put_in(&Emulator::legacy(None));
}

#[test]
#[ignore = "needs the Firestore emulator"]
fn pull_from_the_firestore_emulator() {
    pull_returns_what_was_put_in(&Emulator::firestore());
}

#[test]
#[ignore = "needs the Datastore emulator"]
fn every_rewrite_finds_the_same_candidates_in_the_legacy_emulator() {
    let folder = Folder::with_items(250, RECIPES);
    let proposed = "SELECT * FROM Item WHERE mail LIKE '%ple.o%' AND color != 'red' AND tags IN ARRAY('a', 'b')";
    let emulator = Emulator::legacy(None);
    let compare = |gql: &str, property: &str| {
        // On so few entities another route may cost no more, so the recipe's is asked for.
        let plan: &[&str] = match property {
            "" => &[],
            "number" => &["--plan", "sequence-id"],
            _ => &["--plan", "equalities"],
        };
        let arguments = ["query", "--db", "items.db", "--profile", "legacy", "--auto-index"];
        let report = ask(folder.dslens(&[&arguments, plan].concat()), gql);
        let queries = report["rewrite"]["queries"]
            .as_array()
            .unwrap_or_else(|| panic!("{gql} ran as written"));
        let mut candidates = BTreeSet::new();
        for sent in queries.iter().filter_map(Json::as_str) {
            assert!(sent.contains(property), "{gql} became {sent}");
            let theirs = ids(&emulator.gql(sent).unwrap());
            let ours = ask(folder.dslens(&[&arguments[..], &["--no-rewrite"]].concat()), sent);
            assert_eq!(theirs, ids(results(&ours)), "{sent}");
            candidates.extend(theirs);
        }
        let answer = ids(results(&report));
        assert!(
            !answer.is_empty() && answer.is_subset(&candidates) && candidates.len() < 250,
            "{gql} became {queries:?}: {} rows of {} candidates",
            answer.len(),
            candidates.len()
        );
        // A sort in the client drops the entities that lack its property.
        let discards =
            !report["rewrite"]["residual"].is_null() || report["rewrite"]["client_sort"] == true;
        assert!(answer == candidates || discards, "{gql}");

        let live = ask(emulator.dslens(&folder, &[&arguments, plan, &["--live"]].concat()), gql);
        assert_eq!(ids(results(&live)), answer, "{gql}, live");
        assert_eq!(live["rewrite"]["queries"], report["rewrite"]["queries"], "{gql}, live");
    };
    emulator.put(&folder.export("items.db"));
    folder.deploy_recipes();
    for (clauses, property) in REWRITES {
        compare(&format!("SELECT * FROM Item {clauses}"), property);
    }
    folder.run(&["derive", "--db", "items.db", "--profile", "legacy", "--for", proposed]);
    emulator.put(&folder.export("items.db"));
    folder.deploy_recipes();
    compare(proposed, "mail_");
}

#[test]
#[ignore = "needs the Datastore emulator"]
fn the_legacy_emulator_accepts_64_queries_with_the_advised_indexes() {
    let mut queries = Vec::new();
    for subset in 0..16 {
        let chosen =
            ["a", "b", "c", "d"].into_iter().enumerate().filter(|(at, _)| subset >> at & 1 == 1);
        let filters: Vec<_> = chosen.map(|(_, name)| format!("{name} = 1")).collect();
        let clause =
            if subset == 0 { String::new() } else { format!("WHERE {}", filters.join(" AND ")) };
        for sort in ["price", "price DESC", "made DESC", "rating DESC"] {
            queries.push(format!("SELECT * FROM Item {clause} ORDER BY {sort}"));
        }
    }
    let folder = Folder::new();
    folder.write("queries.gql", &(queries.join(";\n") + ";\n"));
    let refused = |indexes: &str| {
        let emulator = Emulator::legacy(Some(indexes));
        queries.iter().filter_map(|gql| emulator.gql(gql).err()).collect::<Vec<_>>()
    };
    for (goal, count) in [("fastest", 60), ("fewest", 16)] {
        let indexes = folder.run(&["advise", "--profile", "legacy", "--goal", goal, "queries.gql"]);
        assert_eq!(indexes.matches("- kind:").count(), count, "{indexes}");
        assert_eq!(refused(&indexes), [""; 0]);
        // The emulator really is enforcing the file.
        assert!(!refused(&indexes[..indexes.rfind("- kind:").unwrap()]).is_empty());
    }
}

/// The client's share of a live query: merging, sorting, paging, projecting and aggregating.
fn live_answers_are_the_local_ones(emulator: &Emulator, profile: &str, as_written: &[&str]) {
    let folder = Folder::with_items(400, RECIPES);
    emulator.put(&folder.export("items.db"));
    folder.deploy_recipes();
    let rewritten = [
        "SELECT * FROM Item WHERE title LIKE '%app%' LIMIT 7 OFFSET 3",
        "SELECT __key__ FROM Item WHERE mail LIKE '%ple.c%' ORDER BY __key__ LIMIT 130",
        "SELECT * FROM Item WHERE title LIKE '%app%' ORDER BY price DESC, weight LIMIT 20",
        "SELECT * FROM Item WHERE tags IN ARRAY('a', 'c') AND mail LIKE '%ple.c%' ORDER BY number DESC LIMIT 9 OFFSET 2",
        "SELECT __key__ FROM Item WHERE tags IN ARRAY('a', 'c') LIMIT 9",
        "SELECT DISTINCT status FROM Item WHERE title LIKE '%app%' ORDER BY status",
        "SELECT COUNT(*), SUM(stock), AVG(stock) AS mean FROM Item WHERE title LIKE '%app%'",
        "SELECT COUNT(*) FROM Item",
    ];
    for gql in rewritten.iter().chain(as_written) {
        let arguments = ["query", "--db", "items.db", "--profile", profile, "--auto-index"];
        let local = ask(folder.dslens(&arguments), gql);
        let live = ask(emulator.dslens(&folder, &[&arguments[..], &["--live"]].concat()), gql);
        // Entities from the server carry their derived properties too, so keys stand for them.
        let rows = |report: &Json| -> Vec<Json> {
            let row = |it: &Json| {
                if gql.starts_with("SELECT *") { it["key"].clone() } else { it.clone() }
            };
            results(report).iter().map(row).collect()
        };
        assert!(rows(&local).len() > 1 || local["aggregates"] != json!({}), "{gql}");
        assert_eq!(
            (rows(&live), &live["aggregates"]),
            (rows(&local), &local["aggregates"]),
            "{gql}"
        );
    }
}

#[test]
#[ignore = "needs the Datastore emulator"]
fn live_queries_on_the_legacy_emulator() {
    let as_written = ["SELECT * FROM Item ORDER BY number DESC LIMIT 350 OFFSET 5"];
    live_answers_are_the_local_ones(&Emulator::legacy(None), "legacy", &as_written);
}

#[test]
#[ignore = "needs the Firestore emulator"]
fn live_queries_on_the_firestore_emulator() {
    let as_written = ["SELECT SUM(number) AS total, COUNT(*) FROM Item WHERE number > 9"];
    live_answers_are_the_local_ones(&Emulator::firestore(), "firestore", &as_written);
}
