//! The generated Python and Go, run against their vectors.

use std::path::Path;
use std::process::Command;

use crate::fixture::{self, Folder, RECIPES, said, succeed};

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

/// Passes as generated, and fails once `wrong` has replaced `right` in `file`.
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
