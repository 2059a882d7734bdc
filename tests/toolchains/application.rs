//! A design's generated code, run with Google's client libraries. Its pages are compared with
//! dslens's rows on Google's emulators, and its checks of arguments are tried on `dslens serve`.

mod books;

use std::collections::BTreeSet;
use std::process::Command;

use serde_json::{Value as Json, json};

use crate::emulator::Emulator;
use crate::fixture::{Folder, PROJECT, go, program, succeed};
use books::{ExpectedSearch, NEW_TITLE, PAGES_READ, RETITLED};

/// Where a design's files go. Go finds a package only under the `src` of one of its roots.
pub fn out_folder(language: &str) -> String {
    format!("{language}/src/recipes")
}

/// Writes the code for the books' pages, and returns the design that was chosen.
fn design(folder: &Folder, profile: &str, goal: &str, language: &str) -> Json {
    let mut command = folder.dslens(&["design", "--db", "books.db", "-f", "json", "pages.gql"]);
    command.args(["-p", profile, "--goal", goal, "--language", language]);
    command.args(["--out", &out_folder(language)]);

    let report: Json = serde_json::from_str(&succeed(&mut command)).unwrap();
    let chosen = report["chosen"].as_u64().unwrap() as usize;
    report["designs"][chosen].clone()
}

/// The command that runs these programs of `application/` on the generated code.
pub fn runner(language: &str, folder: &Folder, programs: &[&str]) -> Command {
    let mut command = if language == "go" {
        let mut command = go(&[&folder.path("go")]);
        command.arg("run");
        command
    } else {
        let mut command = Command::new("python3");
        command.arg("-B").env("PYTHONPATH", folder.path(&out_folder(language)));
        command
    };
    command.args(programs.iter().map(|name| program(name))).current_dir(folder.path(""));
    // No client may look for credentials on a metadata server.
    command.env("NO_GCE_CHECK", "true").env("no_proxy", "127.0.0.1");
    command
}

fn expected_searches(folder: &Folder, design: &Json) -> Vec<ExpectedSearch> {
    let mut searches = Vec::new();
    for shape in design["shapes"].as_array().unwrap() {
        for bindings in books::bindings() {
            searches.push(ExpectedSearch::of(folder, shape["gql"].as_str().unwrap(), &bindings));
        }
    }
    let with_several_pages = searches.iter().filter(|search| search.pages.len() > 1).count();
    assert!(with_several_pages > searches.len() / 3);
    searches
}

/// Tells the program which books to retitle and which searches to run.
fn write_job(folder: &Folder, searches: &[ExpectedSearch]) {
    let job = json!({
        "project": PROJECT,
        "saved": Vec::from_iter((0..RETITLED).map(books::path_of)),
        "title": NEW_TITLE,
        "pages": PAGES_READ,
        "calls": Vec::from_iter(searches.iter().map(|search| &search.call)),
    });
    folder.write("job.json", &job.to_string());
}

fn every_page_matches(language: &str, profile: &str, goal: &str) {
    let folder = books::workspace();
    let design = design(&folder, profile, goal, language);
    let searches = expected_searches(&folder, &design);
    write_job(&folder, &searches);

    let indexes = folder.read(&format!("{}/index.yaml", out_folder(language)));
    let emulator =
        if profile == "legacy" { Emulator::legacy(Some(&indexes)) } else { Emulator::firestore() };
    // A design with no recipes has no code to save with, so its books are retitled beforehand.
    let has_recipes = design["recipes"] != json!([]);
    emulator.put(&books::books(if has_recipes { 0 } else { RETITLED }));

    let programs: &[&str] = match language {
        "go" if has_recipes => &["with_go.go", "saving.go"],
        "go" => &["with_go.go"],
        "ndb" => &["with_ndb.py"],
        _ => &["with_client.py"],
    };
    let mut command = runner(language, &folder, programs);
    let printed = succeed(command.env("DATASTORE_EMULATOR_HOST", &emulator.address));
    assert_eq!(printed.lines().count(), searches.len());

    for (line, search) in printed.lines().zip(&searches) {
        let mut pages: Vec<Vec<String>> = serde_json::from_str(line).unwrap();
        // A full page cannot know that it is the last.
        pages.pop_if(|page| page.is_empty());
        let context = format!("{profile}, {goal}: {}\n{}\n{pages:?}", search.gql, search.call);
        assert_eq!(
            search.sort_values_of(&pages),
            search.sort_values_of(&search.pages),
            "{context}"
        );

        let names = pages.concat();
        assert_eq!(BTreeSet::from_iter(&names).len(), names.len(), "{context}");
    }
}

fn in_both_eras(language: &str) {
    for profile in ["legacy", "firestore"] {
        for goal in ["balanced", "plain"] {
            every_page_matches(language, profile, goal);
        }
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

/// Holds a design's files to the language's own checkers, and to dslens's.
pub fn pass_review(folder: &Folder, language: &str) {
    let out = out_folder(language);
    let in_folder = |program: &str, arguments: &str| {
        succeed(Command::new(program).args(arguments.split(' ')).current_dir(folder.path(&out)))
    };
    if language == "go" {
        assert_eq!(in_folder("gofmt", "-d ."), "");
        succeed(go(&[&folder.path("go")]).args(["vet", "recipes"]));
    } else {
        // Google's libraries are largely untyped.
        let lenient = "--ignore-missing-imports --allow-untyped-calls --allow-untyped-decorators --allow-subclassing-any";
        in_folder("mypy", &format!("--strict . {lenient}"));
        in_folder("ruff", "check --isolated --no-cache --target-version py39 .");
    }

    folder.run(&["check", "--strict", &out]);
    let index_file = format!("{out}/index.yaml");
    let uses = succeed(&mut folder.dslens(&["lint", &index_file, "--workload", &out]));
    assert!(!uses.contains("unused") && !uses.contains("unknown"), "{uses}");
}

#[test]
#[ignore = "needs mypy, ruff, google-cloud-datastore and google-cloud-ndb"]
fn python_is_well_typed_and_has_only_what_it_uses() {
    for (language, goal) in [("python", "balanced"), ("ndb", "balanced"), ("python", "plain")] {
        let folder = books::workspace();
        design(&folder, "legacy", goal, language);
        let out = folder.path(&out_folder(language));
        pass_review(&folder, language);
        let support = std::fs::read_to_string(out.join("dslens_support.py")).unwrap();
        assert_eq!(support.contains("class Ngrams"), goal == "balanced");
        assert!(!support.contains("class Bitmask") && !support.contains("def words"));
    }
}

#[test]
#[ignore = "needs Go"]
fn go_is_formatted_and_has_only_what_it_uses() {
    for goal in ["balanced", "plain"] {
        let folder = books::workspace();
        design(&folder, "legacy", goal, "go");
        pass_review(&folder, "go");
        let support = folder.read("go/src/recipes/support.go");
        assert_eq!(support.contains("type Ngrams"), goal == "balanced");
        assert!(!support.contains("type Bitmask") && !support.contains("func words"));
    }
}

/// The sales that `strict.py` describes. `code` holds integers and strings.
fn sale(number: u32) -> Json {
    let code = if number.is_multiple_of(10) {
        json!({"integerValue": number.to_string()})
    } else {
        json!({"stringValue": format!("c{number}")})
    };
    let path = json!([
        {"kind": "Shop", "name": format!("s{}", number % 2)},
        {"kind": "Sale", "name": format!("{number:02}")},
    ]);
    let properties = json!({
        "total": {"integerValue": number.to_string()},
        "weight": {"doubleValue": f64::from(number)},
        "paid": {"booleanValue": number.is_multiple_of(3)},
        "state": {"stringValue": if number.is_multiple_of(2) { "a" } else { "b" }},
        "title": {"stringValue": format!("{:x} title {number:02}", number * 7_654_321)},
        "sold": {"timestampValue": format!("2020-01-01T00:{number:02}:00Z")},
        "code": code,
    });
    json!({"key": {"path": path}, "properties": properties})
}

/// Runs `strict.py` or `strict.go`, which holds the assertions, against a server with the sales.
fn arguments_are_checked(language: &str) {
    let folder = Folder::new();
    folder.write("sales.gql", include_str!("application/sales.gql"));
    folder.import("sales.db", &Vec::from_iter((0..60).map(sale)));
    let out = out_folder(language);
    folder.run(&["design", "--db", "sales.db", "sales.gql", "--language", language, "--out", &out]);

    let mut client =
        runner(language, &folder, &[if language == "go" { "strict.go" } else { "strict.py" }]);
    client.arg(language);

    assert_eq!(succeed(&mut under_server(&folder, &["--db", "sales.db"], &client)), "all held\n");
}

/// The command that runs `client` against `dslens serve`, which gets these flags.
pub fn under_server(folder: &Folder, flags: &[&str], client: &Command) -> Command {
    let mut serve = folder.dslens(&["serve"]);
    serve.args(flags).arg("--").arg(client.get_program()).args(client.get_args());
    serve.envs(client.get_envs().filter_map(|(name, value)| Some((name, value?))));
    serve.envs(std::env::vars().filter(|(name, _)| ["PATH", "GOCACHE"].contains(&name.as_str())));
    serve
}

#[test]
#[ignore = "needs google-cloud-datastore and google-cloud-ndb"]
fn python_is_strict_about_its_arguments() {
    arguments_are_checked("python");
    arguments_are_checked("ndb");
}

#[test]
#[ignore = "needs Go and cloud.google.com/go/datastore"]
fn go_is_strict_about_its_arguments() {
    arguments_are_checked("go");
}
