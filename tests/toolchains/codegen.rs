//! Recipes as Python and Go, run against their vectors; and what generated files must not hold.

use std::path::Path;
use std::process::Command;

use serde_json::{Value as Json, json};

use crate::fixture::{self, Folder, RECIPES, program, said, succeed};

const CONDITIONS: &str = include_str!("conditions.toml");

fn generate(language: &str, recipes: &str) -> Folder {
    let folder = Folder::with_items(30, recipes);
    folder.run(&["codegen", "--db", "items.db", "--language", language, "--out", "out"]);
    folder
}

fn python(out: &Path) -> Command {
    let mut command = Command::new("python3");
    command.args(["-B", "test_recipes.py"]).current_dir(out);
    command
}

fn go(out: &Path) -> Command {
    assert_eq!(succeed(Command::new("gofmt").arg("-d").arg(out)), "");
    let mut command = fixture::go(&[]);
    command.args(["test", "-count=1", "-v"]).current_dir(out);
    command
}

/// Checks that the vectors pass as generated, and fail once `wrong` has replaced `right` in `file`.
fn check(
    language: &str,
    runner: fn(&Path) -> Command,
    recipes: &str,
    [file, right, wrong]: [&str; 3],
) {
    let folder = generate(language, recipes);
    let out = folder.path("out");
    let report = succeed(&mut runner(&out));
    assert!(report.contains("word boundaries are taken from the vectors"), "{report}");
    println!("{report}");

    let code = std::fs::read_to_string(out.join(file)).unwrap();
    assert!(code.contains(right), "{right} is not in {file}");
    std::fs::write(out.join(file), code.replace(right, wrong)).unwrap();
    let output = runner(&out).output().unwrap();
    assert!(!output.status.success() && said(&output).contains(" gave "), "{}", said(&output));
}

#[test]
#[ignore = "needs Python"]
fn python_agrees_on_every_technique_and_condition() {
    check("python", python, RECIPES, ["recipes.py", "at_least(3000)", "above(3000)"]);
    check("python", python, CONDITIONS, ["dslens_values.py", "\"NFKC\"", "\"NFC\""]);
}

#[test]
#[ignore = "needs Go and golang.org/x/text"]
fn go_agrees_on_every_technique_and_condition() {
    check("go", go, RECIPES, ["recipes.go", "AtLeast(3000)", "Above(3000)"]);
    check("go", go, CONDITIONS, ["values.go", "norm.NFKC", "norm.NFC"]);
}

#[test]
#[ignore = "needs Python"]
fn python_without_a_segmenter_says_that_it_needs_one() {
    let folder = generate("python", RECIPES);
    let code = "import recipes; import datetime; recipes.derive_item({'title': 'a b'}, datetime.datetime.now())";
    let output =
        Command::new("python3").args(["-c", code]).current_dir(folder.path("out")).output();
    assert!(said(&output.unwrap()).contains("word recipes need a library"));
}

#[test]
#[ignore = "needs mypy"]
fn mypy_accepts_the_python() {
    for recipes in [RECIPES, CONDITIONS] {
        let folder = generate("python", recipes);
        succeed(Command::new("mypy").args(["--strict", "."]).current_dir(folder.path("out")));
    }
}

#[test]
#[ignore = "needs Python"]
fn python_builders_check_their_arguments() {
    let folder = generate("python", RECIPES);
    let mut command = Command::new("python3");
    succeed(command.arg("-B").arg(program("builders.py")).env("PYTHONPATH", folder.path("out")));
}

#[test]
#[ignore = "needs Go and golang.org/x/text"]
fn go_builders_check_their_arguments() {
    let folder = generate("go", RECIPES);
    std::fs::copy(program("builders_test.go"), folder.path("out/builders_test.go")).unwrap();
    let report = succeed(go(&folder.path("out")).args(["-run", "TestBuilders"]));
    assert!(report.contains("PASS: TestBuilders"), "{report}");
}

/// How each planted value would be spelled in a file. `c2VjcmV0` is "secret" in base64, and the
/// long number is the start of the timestamps in microseconds.
const SECRETS: [&str; 11] = [
    "secret",
    "c2VjcmV0",
    "115, 101, 99",
    "7391",
    "7392",
    "7393",
    "73.94",
    "1973-09",
    "1973, 9",
    "1160352000",
    "7395",
];

/// An entity with a secret in its key, and in a value of every type.
fn secret_entity(number: u32) -> Json {
    let text = json!({"stringValue": format!("secret {}", number % 5)});
    let path = json!([
        {"kind": "Owner", "name": format!("secret-owner-{}", number % 2)},
        {"kind": "Item", "id": format!("7391{number:03}")},
    ]);
    let properties = json!({
        "text": text,
        "blurb": {"stringValue": "a secret.png", "excludeFromIndexes": true},
        "list": {"arrayValue": {"values": [text, {"integerValue": "7395001"}]}},
        "inner": {"entityValue": {"properties": {"text": text}}},
        "integer": {"integerValue": format!("7392{number:03}")},
        "double": {"doubleValue": 7393.0625 + f64::from(number) / 128.0},
        "time": {"timestampValue": format!("1973-09-05T00:00:{number:02}Z")},
        "blob": {"blobValue": "c2VjcmV0"},
        "point": {"geoPointValue": {"latitude": 73.94, "longitude": 73.94}},
        "owner": {"keyValue": {"path": [{"kind": "Owner", "name": "secret-owner-0"}]}},
    });
    json!({"key": {"path": path}, "properties": properties})
}

const RECIPES_OVER_SECRETS: &str = r#"recipe = [
  { kind = "Item", name = "a", type = "ngrams", source = "text" },
  { kind = "Item", name = "b", type = "words", source = "blurb" },
  { kind = "Item", name = "c", type = "value", source = "list" },
  { kind = "Item", name = "d", type = "prefixes", source = "inner.text" },
  { kind = "Item", name = "e", type = "buckets", source = "integer", edges = [10] },
  { kind = "Item", name = "f", type = "buckets", source = "double", edges = [0.5] },
  { kind = "Item", name = "g", type = "calendar", source = "time", unit = "day" },
  { kind = "Item", name = "h", type = "flag", when = "blob != NULL OR point != NULL OR owner != NULL" },
  { kind = "Item", name = "i", type = "flag", when = "__key__ > KEY(Item, 1)" },
]"#;

const SEARCHES_OVER_SECRETS: &str = "-- entities: Item 5000000
-- name: find
-- runs: 1000000/day
SELECT * FROM Item WHERE __key__ HAS ANCESTOR @parent AND text LIKE CONCAT('%', @part, '%')
  AND integer >= @low AND double < @high ORDER BY time LIMIT 5;
-- name: others
-- runs: 1000000/day
-- @texts: 'stated'
SELECT * FROM Item WHERE text IN @texts AND blob = @blob AND point = @point AND owner = @owner
  AND time >= @since AND time < @until ORDER BY integer LIMIT 5;";

#[test]
fn no_stored_value_reaches_a_generated_file() {
    let folder = Folder::new();
    folder.import("items.db", &Vec::from_iter((0..40).map(secret_entity)));
    folder.write("searches.gql", SEARCHES_OVER_SECRETS);
    folder.write("recipes.toml", RECIPES_OVER_SECRETS);

    let mut files = Vec::new();
    let mut write = |command: &[&str], language: &str| {
        let out = format!("{}-{language}", command[0]);
        folder
            .run(&[command, &["--db", "items.db", "--language", language, "--out", &out]].concat());
        files.extend(folder.path(&out).read_dir().unwrap().map(|entry| entry.unwrap().path()));
    };
    for language in ["python", "ndb", "go"] {
        write(&["design", "searches.gql"], language);
    }
    folder.run(&["recipes", "--db", "items.db", "--apply", "recipes.toml"]);
    for language in ["python", "go"] {
        write(&["codegen"], language);
    }

    for name in ["vectors.json", "searches.py", "searches.go", "design.md", "recipes.toml"] {
        assert!(files.iter().any(|file| file.ends_with(name)), "{name} was not written");
    }
    for file in files {
        let text = std::fs::read_to_string(&file).unwrap();
        // The first line has a checksum, whose digits could spell anything.
        for line in text.lines().skip(1).filter(|line| !line.contains("\"generated_by\"")) {
            let leaked = SECRETS.iter().find(|secret| line.contains(**secret));
            assert_eq!(leaked, None, "{}: {line}", file.display());
        }
    }
}
