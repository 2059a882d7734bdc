//! Whole flows through the explorer, as a user's terminal sees them.

#![cfg(unix)]
#![allow(clippy::unwrap_used, clippy::panic)]

mod application;
mod exploring;
mod keeping;
mod manual;
mod one_audit;
mod pty;
mod shown_output;
mod svg;

use std::path::Path;

use pty::Pty;
use tempfile::tempdir;

/// The binary, to be run to its end in a folder that also holds its state.
fn dslens(folder: &Path, arguments: &[&str]) -> std::process::Command {
    let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_dslens"));
    command.args(arguments).current_dir(folder).env("DSLENS_STATE_DIR", folder);
    command
}

/// Everything that a command printed, on both streams.
fn printed(command: &mut std::process::Command) -> String {
    let output = command.output().unwrap();
    String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
}

#[test]
fn two_inequalities_are_built_without_gql_and_fixed_with_one_key() {
    let folder = tempdir().unwrap();
    let mut pty = Pty::start(folder.path(), &[]);
    pty.wait_for("zig-zag merge");
    pty.send("pKquake\ramag\r>=\r4.5\radepth\r<\r70\r");
    pty.wait_for("SELECT * FROM Quake WHERE mag >= 4.5 AND depth < 70.0")
        .wait_for("derive flag for");
    let screen = pty.terminal.screen().contents();
    assert!(
        ["where  mag >= 4.5", "and    depth < 70.0"]
            .iter()
            .all(|clause| screen.lines().any(|line| line.contains(clause) && line.contains("✗ ┃")))
    );
    pty.send("1").wait_for("depth_lt_70 = TRUE").wait_for("59 rows for 60 reads");
    pty.send("q").wait_for("has unsaved work").send("quit without\r").assert_restored();
}

#[test]
fn a_sort_is_swapped_and_its_index_built_and_saved() {
    let folder = tempdir().unwrap();
    let gql = "SELECT * FROM Person WHERE birth_year >= 1980 ORDER BY last_name, birth_year";
    let mut pty = Pty::start(folder.path(), &["--profile", "legacy", "--query", gql]);
    pty.wait_for("2  sort by birth_year first").send("2");
    pty.wait_for("181 rows for 182 reads")
        .wait_for("1  build Person(birth_year, last_name)")
        .send("1");
    pty.wait_for("legacy runs this as written").send("iW\r").wait_for("added 6 indexes");
    let saved = std::fs::read_to_string(folder.path().join("index.yaml")).unwrap();
    assert!(
        saved
            .contains("- kind: Person\n  properties:\n  - name: birth_year\n  - name: last_name\n")
    );
}

#[test]
fn a_file_is_opened_searched_and_exported() {
    let folder = tempdir().unwrap();
    let rows = "name;born;about\nAda;1901-05-01;crystal structure\nBo;1899-01-01;structure\nCy;1950-02-03;=structures\nDi;1960-01-01;light\n";
    std::fs::write(folder.path().join("people.csv"), rows).unwrap();
    let mut pty = Pty::start(folder.path(), &["people.csv"]);
    pty.wait_for("read 4 entities")
        .send("aborn\r>\r1900\raabout\rcontains\rstructure\rSborn\rnewest\r");
    pty.wait_for("sort   born DESC").wait_for("derive bigrams of about").send("1");
    pty.wait_for("about_grams = 'st'").send("X\r").wait_for("wrote 2 rows");
    let expected = "__key__,name,born,about\n\"KEY(people, 3)\",Cy,1950-02-03T00:00:00Z,'=structures\n\"KEY(people, 1)\",Ada,1901-05-01T00:00:00Z,crystal structure\n";
    assert_eq!(std::fs::read_to_string(folder.path().join("results.csv")).unwrap(), expected);
}

#[test]
fn a_lesson_is_predicted_solved_and_remembered() {
    let folder = tempdir().unwrap();
    let mut pty = Pty::start(folder.path(), &["learn", "missing-and-null"]);
    pty.wait_for("predict the verdict")
        .send("\r")
        .wait_for("What will firestore say?")
        .send("runs\r");
    pty.wait_for("Right").send("e.0\r").wait_for("Passed!").send("q").assert_restored();
    Pty::start(folder.path(), &["learn", "--list"]).wait_for("✓  5  missing-and-null");
}

#[test]
fn an_outside_editor_gets_the_terminal_and_a_signal_restores_it() {
    let folder = tempdir().unwrap();
    let mut pty = Pty::start(folder.path(), &[]);
    pty.wait_for("zig-zag merge").send("E").wait_for("results 7");
    pty.signal("TERM");
    pty.assert_restored();
}

#[test]
fn an_idle_explorer_shows_imports_and_costs_them_no_space() {
    let imports = std::env::var("DSLENS_IMPORTS").map_or(40, |count| count.parse().unwrap());
    let [alone, watched] = [false, true].map(|is_watched| {
        let folder = tempdir().unwrap();
        std::fs::write(folder.path().join("Note.csv"), "text,rank\nhello,1\n").unwrap();
        let import = || {
            let mut dslens = std::process::Command::new(env!("CARGO_BIN_EXE_dslens"));
            let args = ["import", "Note.csv", "--db", "w.redb", "--force"];
            assert!(dslens.current_dir(&folder).args(args).output().unwrap().status.success());
        };
        import();
        let mut pty = is_watched.then(|| Pty::start(folder.path(), &["w.redb"]));
        pty.iter_mut().for_each(|pty| pty.wait_for("1 entity").let_rest());
        (1..imports).for_each(|_| import());
        if let Some(pty) = &mut pty {
            pty.wait_for(&format!("{imports} entities")).wait_for(&format!("results {imports}"));
        }
        folder.path().join("w.redb").metadata().unwrap().len()
    });
    println!("{imports} imports: {alone} bytes alone, {watched} beside an explorer");
    assert!(watched <= alone + 1_000_000, "{watched} against {alone}");
}

#[test]
#[ignore = "rewrites the pictures in assets/"]
fn screenshots() {
    let (folder, assets) =
        (tempdir().unwrap(), Path::new(env!("CARGO_MANIFEST_DIR")).join("assets"));
    let mut pty = Pty::start(folder.path(), &[]);
    let save = |pty: &mut Pty, name: &str| {
        pty.let_rest();
        std::fs::write(assets.join(name), svg::render(pty.terminal.screen())).unwrap();
    };
    save(pty.wait_for("zig-zag merge"), "explorer.svg");
    pty.send("e\u{15}SELECT * FROM Book WHERE category = 'cooking' AND tags = 'signed' AND status = 'published'\r");
    pty.wait_for("merge of 3 scans").let_rest();
    save(pty.send("tmmmmm").wait_for("Every scan"), "trace.svg");
    pty.send("T/whole search\r\r").wait_for("[[AND").let_rest();
    save(pty.send("v").wait_for("16 shapes"), "design.svg");

    let mut pty = Pty::start(&assets.join("../sample-data/helpdesk"), &["."]);
    save(pty.wait_for("1 replaceable").wait_for("~1.0"), "application.svg");
}
