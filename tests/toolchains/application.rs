//! A design's generated code, run with Google's client libraries against Google's emulators.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::process::Command;

use serde_json::{Value as Json, json};

use crate::emulator::Emulator;
use crate::fixture::{Folder, PROJECT, go, succeed};

const PAGES: &str = include_str!("application/pages.gql");
const BOOKS: usize = 300;
const PAGES_READ: usize = 4;
/// The first few books get this title through the generated save code, after the backfill.
const RETITLED: (usize, &str) = (12, "Apple 100%_ pie");
/// Each function, with what its GQL starts with, its page size, and its orders.
const FUNCTIONS: [(&str, &str, usize, &[&str]); 4] = [
    ("search_books", "status", 7, &["published DESC", "price"]),
    ("browse_shop", "__key__", 6, &[]),
    ("new_releases", "published", 5, &[]),
    ("leftovers", "category", 9, &["category", "title DESC"]),
];

fn bindings() -> [Json; 2] {
    [
        json!({
            "categories": ["art", "cooking", "none"], "low": 1000, "high": 5000, "text": "ppl", "shop": "s1",
            "tags": ["a", "b"], "rating": 2, "start": "ap", "count": 6, "category": "art", "ending": "pie",
            "since": "2020-02-01T00:00:00Z", "until": "2020-09-01T00:00:00Z",
        }),
        json!({
            "categories": ["travel"], "low": 700, "high": 3001, "text": "0%_ p", "shop": "s0",
            "tags": ["c"], "rating": 3.5, "start": "京都", "count": 6, "category": "travel", "ending": "大学",
            "since": "2020-01-15T00:00:00Z", "until": "2020-12-20T00:00:00Z",
        }),
    ]
}

fn books(retitled: usize) -> Vec<Json> {
    let mut random = fastrand::Rng::with_seed(3);
    let titles =
        "apple pie;Happy apples;papp ppl;APPLE 100% tart;京都の大学;京都 apple;plum pie;100x_ p";
    let book = |at: usize| {
        let mut pick =
            |all: &str| random.choice(all.split(';').collect::<Vec<_>>()).unwrap().to_owned();
        let (title, price) = (pick(titles), pick("0;700;1000;2999;3000;4200;5000;12000;null"));
        let tags = [pick("a;b;c"), pick("b;d;e")].map(|tag| json!({"stringValue": tag}));
        let properties = json!({
            "title": {"stringValue": if at < retitled { RETITLED.1 } else { &title }},
            "status": {"stringValue": pick("draft;published;published;withdrawn")},
            "category": {"stringValue": pick("art;cooking;history;poetry;sports;travel")},
            "tags": {"arrayValue": {"values": tags}},
            "price": if price == "null" { json!({"nullValue": null}) } else { json!({"integerValue": price}) },
            "rating": {"doubleValue": pick("1;2;2.5;3.5;4;5").parse::<f64>().unwrap()},
            "signed": {"booleanValue": pick("yes;no") == "yes"},
            "published": {"timestampValue": format!("2020-{}-{}T00:00:00Z", pick("01;02;03;06;08;09;12"), pick("01;15;28"))},
            "publisher": {"keyValue": {"path": [{"kind": "Publisher", "name": pick("p1;p1;p2")}]}},
            "printed_at": {"geoPointValue": {"latitude": 35.5, "longitude": 139.5}},
        });
        let [shop, name] = path_of(at);
        json!({"key": {"path": [{"kind": "Shop", "name": shop}, {"kind": "Book", "name": name}]}, "properties": properties})
    };
    (0..BOOKS).map(book).collect()
}

fn path_of(at: usize) -> [String; 2] {
    [format!("s{}", at % 2), format!("b{at}")]
}

fn literal(name: &str, value: &Json) -> String {
    match value {
        Json::Array(members) => {
            format!("ARRAY({})", members.iter().map(Json::to_string).collect::<Vec<_>>().join(", "))
        }
        Json::Number(n) if name == "rating" => format!("{:?}", n.as_f64().unwrap()),
        _ if ["since", "until"].contains(&name) => format!("DATETIME({value})"),
        _ => value.to_string(),
    }
}

struct Search {
    gql: String,
    call: Json,
    pages: Vec<Vec<String>>,
    /// What each of dslens's rows sorts by. Rows that tie may come in any order.
    places: BTreeMap<String, Vec<Json>>,
}

impl Search {
    fn places_of(&self, pages: &[Vec<String>]) -> Vec<Vec<Option<&Vec<Json>>>> {
        pages.iter().map(|page| page.iter().map(|name| self.places.get(name)).collect()).collect()
    }
}

/// The call that a shape stands for, and the pages that dslens's rows make.
fn search(folder: &Folder, gql: &str, bindings: &Json) -> Search {
    let (function, _, size, orders) =
        FUNCTIONS.into_iter().find(|it| gql.contains(&format!("WHERE {}", it.1))).unwrap();
    let is_named =
        |name: &&String| gql.split([' ', ',', ')', '(']).any(|word| word == format!("@{name}"));
    let mut arguments: BTreeMap<_, _> = bindings
        .as_object()
        .unwrap()
        .iter()
        .filter(|(name, _)| is_named(name))
        .map(|(name, value)| (name.clone(), value.clone()))
        .collect();
    let mut query = folder.dslens(&[
        "query",
        "--db",
        "books.db",
        "-f",
        "json",
        gql.split(" LIMIT").next().unwrap(),
    ]);
    for (name, value) in arguments.iter().filter(|(name, _)| *name != "count") {
        query.args(["--bind", &format!("{name}={}", literal(name, value))]);
    }
    let answer: Json = serde_json::from_str(&succeed(&mut query)).unwrap();
    let name = |book: &Json| book["key"]["path"][1]["name"].as_str().unwrap().to_owned();
    let books = answer["results"].as_array().unwrap();
    let names: Vec<_> = books.iter().map(name).collect();
    let sorts = gql.split(" ORDER BY ").nth(1).unwrap().split(", ");
    let place = |book: &Json| {
        let sorted = sorts.clone().map(|sort| sort.split(' ').next().unwrap());
        sorted.map(|name| book["properties"].get(name).unwrap().clone()).collect()
    };

    let order = orders.iter().position(|order| gql.contains(&format!("ORDER BY {order}")));
    arguments.extend(
        order.map(|at| ("order".to_owned(), orders[at].to_lowercase().replace(' ', "_").into())),
    );
    if gql.contains("signed") {
        arguments.insert("signed".to_owned(), true.into());
    }
    Search {
        gql: gql.to_owned(),
        call: json!({"function": function, "arguments": arguments, "order": order.unwrap_or(0)}),
        pages: names.chunks(size).take(PAGES_READ).map(<[_]>::to_vec).collect(),
        places: books.iter().map(|book| (name(book), place(book))).collect(),
    }
}

fn design(folder: &Folder, profile: &str, goal: &str, language: &str) -> Json {
    let out = format!("{language}/src/recipes");
    let choices = ["-p", profile, "--goal", goal, "--language", language, "--out", &out];
    let report = folder
        .run(&[&["design", "--db", "books.db", "-f", "json", "pages.gql"], &choices[..]].concat());
    let report: Json = serde_json::from_str(&report).unwrap();
    report["designs"][report["chosen"].as_u64().unwrap() as usize].clone()
}

fn workspace() -> Folder {
    let folder = Folder::new();
    folder.write("pages.gql", PAGES);
    folder.write(
        "books.jsonl",
        &books(RETITLED.0).iter().map(|book| format!("{book}\n")).collect::<String>(),
    );
    folder.run(&["import", "--db", "books.db", "books.jsonl"]);
    folder
}

fn driver(language: &str, folder: &Folder, saves: bool) -> Command {
    let drivers = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/toolchains/application");
    if language == "go" {
        let mut command = go(&[&folder.path("go")]);
        command
            .arg("run")
            .arg(drivers.join("with_go.go"))
            .args(saves.then(|| drivers.join("saving.go")));
        return command;
    }
    let mut command = Command::new("python3");
    command.arg("-B").arg(drivers.join(if language == "ndb" {
        "with_ndb.py"
    } else {
        "with_client.py"
    }));
    command.env("PYTHONPATH", folder.path(language).join("src/recipes"));
    command
}

fn every_page_matches(language: &str, profile: &str, goal: &str) {
    let folder = workspace();
    let design = design(&folder, profile, goal, language);
    let shapes =
        design["shapes"].as_array().unwrap().iter().map(|shape| shape["gql"].as_str().unwrap());
    let searches: Vec<_> =
        shapes.flat_map(|gql| bindings().map(|it| search(&folder, gql, &it))).collect();
    assert!(searches.iter().filter(|it| it.pages.len() > 1).count() > searches.len() / 3);

    let indexes =
        std::fs::read_to_string(folder.path(language).join("src/recipes/index.yaml")).unwrap();
    let emulator =
        if profile == "legacy" { Emulator::legacy(Some(&indexes)) } else { Emulator::firestore() };
    let saves = design["recipes"] != json!([]);
    emulator.put(&books(if saves { 0 } else { RETITLED.0 }));
    let (calls, saved): (Json, Json) = (
        searches.iter().map(|it| it.call.clone()).collect(),
        (0..RETITLED.0).map(|at| json!(path_of(at))).collect(),
    );
    let job = json!({"project": PROJECT, "saved": saved, "title": RETITLED.1, "pages": PAGES_READ, "calls": calls});
    folder.write("job.json", &job.to_string());

    let mut command = driver(language, &folder, saves);
    command.current_dir(folder.path("")).env("DATASTORE_EMULATOR_HOST", &emulator.address);
    let printed = succeed(command.env("NO_GCE_CHECK", "true").env("no_proxy", "127.0.0.1"));
    assert_eq!(printed.lines().count(), searches.len());
    for (line, search) in printed.lines().zip(&searches) {
        let mut pages: Vec<Vec<String>> = serde_json::from_str(line).unwrap();
        // A full page cannot know that it is the last.
        pages.pop_if(|page| page.is_empty());
        let context = format!("{profile}, {goal}: {}\n{}\n{pages:?}", search.gql, search.call);
        assert_eq!(search.places_of(&pages), search.places_of(&search.pages), "{context}");
        let names = pages.concat();
        assert_eq!(names.iter().collect::<BTreeSet<_>>().len(), names.len(), "{context}");
    }
}

fn in_both_eras(language: &str) {
    for (profile, goal) in [
        ("legacy", "balanced"),
        ("legacy", "plain"),
        ("firestore", "balanced"),
        ("firestore", "plain"),
    ] {
        every_page_matches(language, profile, goal);
    }
}

#[test]
#[ignore = "needs the emulators and google-cloud-datastore"]
fn python_pages_match() {
    in_both_eras("python");
}

#[test]
#[ignore = "needs the emulators and google-cloud-ndb"]
fn python_ndb_pages_match() {
    in_both_eras("ndb");
}

#[test]
#[ignore = "needs the emulators, Go and cloud.google.com/go/datastore"]
fn go_pages_match() {
    in_both_eras("go");
}

#[test]
#[ignore = "needs mypy, google-cloud-datastore and google-cloud-ndb"]
fn python_is_well_typed_and_has_only_what_it_uses() {
    let folder = workspace();
    for (language, goal) in [("python", "balanced"), ("ndb", "balanced"), ("python", "plain")] {
        design(&folder, "legacy", goal, language);
        let out = folder.path(language).join("src/recipes");
        // Google's libraries are largely untyped.
        let lenient = "--ignore-missing-imports --allow-untyped-calls --allow-untyped-decorators --allow-subclassing-any";
        succeed(
            Command::new("mypy").args(["--strict", "."]).args(lenient.split(' ')).current_dir(&out),
        );
        let support = std::fs::read_to_string(out.join("dslens_support.py")).unwrap();
        assert_eq!(support.contains("class Ngrams"), goal == "balanced");
        assert!(!support.contains("class Bitmask") && !support.contains("def words"));
    }
}

#[test]
#[ignore = "needs Go"]
fn go_is_formatted_and_has_only_what_it_uses() {
    let folder = workspace();
    for goal in ["balanced", "plain"] {
        design(&folder, "legacy", goal, "go");
        assert_eq!(
            succeed(Command::new("gofmt").args(["-d", "go"]).current_dir(folder.path(""))),
            ""
        );
        succeed(go(&[&folder.path("go")]).args(["vet", "recipes"]));
        let support = std::fs::read_to_string(folder.path("go/src/recipes/support.go")).unwrap();
        assert_eq!(support.contains("type Ngrams"), goal == "balanced");
        assert!(!support.contains("type Bitmask") && !support.contains("func words"));
    }
}
