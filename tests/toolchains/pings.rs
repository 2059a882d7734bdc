//! The generated code for shards, cells, totals and ranges with one end, on `dslens serve` and on
//! Google's emulators. Each answer is compared with that of a plain query.

use serde_json::{Value as Json, json};

use crate::application::{out_folder, pass_review, runner, under_server};
use crate::emulator::Emulator;
use crate::fixture::{Folder, PROJECT, succeed};

const PINGS: usize = 240;

/// The pings cluster in Tokyo, on the 180th meridian and around the north pole.
fn ping(at: usize, random: &mut fastrand::Rng) -> Json {
    let north = random.f64() * 0.4 - 0.2;
    let east = random.f64() * 0.4 - 0.2;
    let (latitude, longitude) = match at % 3 {
        0 => (35.68 + north, 139.76 + east),
        1 => (-16.8 + north, east - 180f64.copysign(east)),
        _ => (90.0 - north.abs(), east * 900.0),
    };
    json!({
        "sent": format!("2024-01-01T{:02}:{:02}:00Z", at / 60, at % 60),
        "latitude": latitude,
        "longitude": longitude,
        "level": random.u8(..4),
        // No two have the same size, so no order has ties.
        "size": at * 77 % PINGS,
        "number": at + 1,
    })
}

/// Each call of the generated code, with a query that asks the same.
fn calls() -> Vec<(&'static str, Json, String)> {
    let noon = "2024-01-01T01:00:00Z";
    let later = "2024-01-01T01:40:00Z";
    let rows =
        |filter: &str, order: &str| format!("SELECT * FROM Ping WHERE {filter} ORDER BY {order}");
    let count = |filter: &str| format!("SELECT COUNT(*) FROM Ping WHERE {filter}");
    let since = format!("sent >= DATETIME('{noon}')");
    let until = format!("sent < DATETIME('{later}')");

    let mut calls = vec![
        ("latest", json!({}), rows("number > 0", "sent DESC")),
        ("latest", json!({"levels": [1, 3]}), rows("level IN ARRAY(1, 3)", "sent DESC")),
        (
            "latest",
            json!({"since": noon, "until": later}),
            rows(&format!("{since} AND {until}"), "sent DESC"),
        ),
        (
            "latest",
            json!({"since": noon, "levels": [2]}),
            rows(&format!("{since} AND level = 2"), "sent DESC"),
        ),
        ("latest", json!({"until": later}), rows(&until, "sent DESC")),
        ("sized", json!({"low": 30, "high": 60}), rows("size >= 30 AND size < 60", "number DESC")),
        ("sized", json!({"low": 200}), rows("size >= 200", "number DESC")),
        ("sized", json!({"high": 5000}), rows("size < 5000", "number DESC")),
        (
            "in_view",
            json!({"south": -16.9, "west": 179.9, "north": -16.7, "east": -179.85}),
            rows("at WITHIN BOX(GEOPT(-16.9, 179.9), GEOPT(-16.7, -179.85))", "size"),
        ),
        ("total", json!({}), count("level != 0")),
        ("total", json!({"up_to": 50}), count("number <= 50")),
        ("total", json!({"low": 100}), count("level != 0 AND size >= 100")),
        ("total", json!({"low": 10, "high": 90}), count("level != 0 AND size >= 10 AND size < 90")),
        ("all_pings", json!({}), count("number > 0")),
    ];
    for (latitude, longitude) in [(35.68, 139.76), (-16.8, 180.0), (89.95, 20.0)] {
        let arguments = json!({"metres": 15000, "latitude": latitude, "longitude": longitude});
        let within = format!("at WITHIN 15000 OF GEOPT({latitude}, {longitude})");
        calls.push(("nearby", arguments.clone(), rows(&within, "size")));
        calls.push(("total_nearby", arguments, count(&within)));
    }
    calls
}

/// A folder with the pings in a workspace, the page, and the job for the client.
fn prepared() -> Folder {
    let mut random = fastrand::Rng::with_seed(5);
    let pings: Vec<_> = (0..PINGS).map(|at| ping(at, &mut random)).collect();
    let mut table = "id,sent,at,level,size,number\n".to_owned();
    for ping in &pings {
        let [latitude, longitude, level, size, number] =
            ["latitude", "longitude", "level", "size", "number"].map(|name| &ping[name]);
        let sent = ping["sent"].as_str().unwrap();
        table += &format!(
            "{number},{sent},\"GEOPT({latitude}, {longitude})\",{level},{size},{number}\n"
        );
    }

    let folder = Folder::new();
    folder.write("Ping.csv", &table);
    folder
        .write("recipes.toml", "recipe = [{ kind = 'Ping', name = 'number', type = 'sequence' }]");
    folder.write("pings.gql", include_str!("application/pings.gql"));
    folder.run(&["import", "--db", "pings.db", "Ping.csv", "--key", "id"]);
    folder.run(&["import", "--db", "pings.db", "recipes.toml"]);

    let calls =
        calls().into_iter().map(|(name, given, _)| json!({"function": name, "arguments": given}));
    let job = json!({"project": PROJECT, "pings": pings, "calls": Vec::from_iter(calls)});
    folder.write("job.json", &job.to_string());
    folder
}

fn plain_answer(folder: &Folder, gql: &str) -> Json {
    let rows = gql.replace("COUNT(*)", "*");
    let printed = succeed(&mut folder.dslens(&["query", "--db", "pings.db", "-f", "json", &rows]));
    let report: Json = serde_json::from_str(&printed).unwrap();
    let mut numbers = Vec::new();
    for ping in report["results"].as_array().unwrap() {
        let number = ping["properties"]["number"]["integerValue"].as_str().unwrap();
        numbers.push(number.parse::<u64>().unwrap());
    }
    assert!(numbers.len() > 7, "{gql} should fill more than a page");
    if rows == gql { json!(numbers) } else { json!(numbers.len()) }
}

/// Designs the page, and then runs its code wherever `run` says.
fn answers_match(language: &str, profile: &str, run: fn(&Folder, &str, &str) -> String) {
    let folder = prepared();
    let out = out_folder(language);
    let mut design = folder.dslens(&["design", "--db", "pings.db", "pings.gql", "-p", profile]);
    let report = succeed(design.args(["--language", language, "--out", &out]));
    for part in ["sent_sharded", "at_cells", "by number"] {
        assert!(report.contains(part), "{report}");
    }

    let answers: Vec<Json> = serde_json::from_str(&run(&folder, language, profile)).unwrap();
    assert_eq!(answers.len(), calls().len());
    for (answer, (_, _, gql)) in answers.iter().zip(calls()) {
        assert_eq!(*answer, plain_answer(&folder, &gql), "{language}, {profile}: {gql}");
    }
}

fn client(folder: &Folder, language: &str) -> std::process::Command {
    let mut command =
        runner(language, folder, &[if language == "go" { "pings.go" } else { "pings.py" }]);
    command.arg(language);
    command
}

/// The server refuses any query that the design's indexes do not serve.
fn on_dslens(folder: &Folder, language: &str, profile: &str) -> String {
    if profile == "firestore" {
        pass_review(folder, language);
    }
    let indexes = format!("{}/index.yaml", out_folder(language));
    succeed(&mut under_server(
        folder,
        &["-p", profile, "--indexes", &indexes],
        &client(folder, language),
    ))
}

fn on_an_emulator(folder: &Folder, language: &str, profile: &str) -> String {
    let indexes = folder.read(&format!("{}/index.yaml", out_folder(language)));
    let emulator =
        if profile == "legacy" { Emulator::legacy(Some(&indexes)) } else { Emulator::firestore() };
    succeed(client(folder, language).env("DATASTORE_EMULATOR_HOST", &emulator.address))
}

fn in_both_eras(languages: &[&str], run: fn(&Folder, &str, &str) -> String) {
    for language in languages {
        for profile in ["firestore", "legacy"] {
            answers_match(language, profile, run);
        }
    }
}

#[test]
#[ignore = "needs mypy, ruff, google-cloud-datastore and google-cloud-ndb"]
fn python_on_dslens() {
    in_both_eras(&["python", "ndb"], on_dslens);
}

#[test]
#[ignore = "needs the emulators, google-cloud-datastore and google-cloud-ndb"]
fn python_on_the_emulators() {
    in_both_eras(&["python", "ndb"], on_an_emulator);
}

#[test]
#[ignore = "needs Go, and version 1.9 or later of cloud.google.com/go/datastore"]
fn go_on_dslens() {
    in_both_eras(&["go"], on_dslens);
}

#[test]
#[ignore = "needs the emulators, Go, and version 1.9 or later of cloud.google.com/go/datastore"]
fn go_on_the_emulators() {
    in_both_eras(&["go"], on_an_emulator);
}
