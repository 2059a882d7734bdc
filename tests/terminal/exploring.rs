//! Asking about data: counts by a property, links between entities, edits and undo.

use tempfile::{TempDir, tempdir};

use crate::pty::Pty;

const LAUREATES: &str = r#"[
{"gender": "female", "country": "Poland", "years": [1903, 1911]},
{"gender": "female", "country": "Poland", "years": [1996]},
{"gender": "female", "country": "Kenya", "years": [2004]},
{"gender": "male", "country": "Poland", "years": [1905]},
{"gender": "male", "country": "Chile", "years": [1971]}]"#;

const AUTHORS: &str = "__key__,name,mentor
\"KEY(Author, 1)\",Ada,\"KEY(Author, 2)\"
\"KEY(Author, 2)\",Bo,
";

const POSTS: &str = "__key__,title
\"KEY(Author, 1, Post, 7)\",engines
\"KEY(Author, 1, Post, 8)\",notes
\"KEY(Author, 2, Post, 9)\",bridges
";

fn opened_on(files: &[(&str, &str)]) -> (TempDir, Pty) {
    let folder = tempdir().unwrap();
    for (name, text) in files {
        std::fs::write(folder.path().join(name), text).unwrap();
    }
    let names: Vec<_> = files.iter().map(|(name, _)| *name).collect();
    let mut pty = Pty::start(folder.path(), &names);
    pty.wait_for("runs this as written");
    (folder, pty)
}

#[test]
fn values_are_counted_over_the_results_beside_the_whole_kind() {
    let (_folder, mut pty) = opened_on(&[("Laureate.json", LAUREATES)]);
    pty.send("agen=female\r#country\r").wait_for("country in the 3 results of 5");
    pty.assert_row(&["Poland", "2", "3"]).assert_row(&["Kenya", "1", "1"]);
    pty.wait_for("On Datastore: 3 reads");
}

#[test]
fn numbers_are_counted_by_round_steps() {
    let years: Vec<_> = (1903..=2021).map(|year| format!("{{\"year\": {year}}}")).collect();
    let (_folder, mut pty) = opened_on(&[("Prize.jsonl", &years.join("\n"))]);
    pty.send("#year\r").wait_for("1910–1919");
    pty.assert_row(&["1900–1909", "7"]).assert_row(&["1910–1919", "10"]);
}

#[test]
fn a_reference_is_followed_and_retraced() {
    let (_folder, mut pty) = opened_on(&[("Author.csv", AUTHORS)]);
    pty.wait_for("Ada").send("rl\r").wait_for("name: 'Bo'").wait_for("from 1 Author");
    pty.send(",").wait_until_gone("name: 'Bo'").send(".").wait_for("name: 'Bo'");
}

#[test]
fn an_entitys_children_are_listed() {
    let (_folder, mut pty) = opened_on(&[("Author.csv", AUTHORS), ("Post.csv", POSTS)]);
    pty.wait_for("Ada").send("r\r").wait_for("2 Post under it").send("\rPost\r");
    pty.wait_for("HAS ANCESTOR KEY(Author, 1)").wait_for("results 2").wait_for("engines");
    pty.send(",").wait_for("name: 'Ada'");
}

#[test]
fn an_edit_is_undone_and_redone() {
    let (_folder, mut pty) = opened_on(&[("Author.csv", AUTHORS)]);
    pty.wait_for("Ada").send("r=\u{15}name = 'Grace'\r").wait_for("u undoes it").wait_for("Grace");
    pty.send("u").wait_until_gone("Grace").wait_for("Ada").let_rest();
    pty.send("U").wait_for("Grace").let_rest();
    pty.send("=\u{15}Hedy\r").wait_until_gone("Grace").assert_row(&["1", "Hedy"]);
}

#[test]
fn three_filters_and_a_sort_take_under_forty_keys() {
    let folder = tempdir().unwrap();
    let keys = "Kqu\ramag>4\radep<70\ranet=us\rSmag>";
    assert!(keys.len() <= 40);
    Pty::start(folder.path(), &[])
        .wait_for("This is sample data")
        .send(keys)
        .wait_for("WHERE mag > 4.0 AND depth < 70.0 AND net = 'us' ORDER BY mag DESC")
        .wait_for("results 88");
}

#[test]
fn an_empty_workspace_shows_the_first_kind_that_arrives() {
    let folder = tempdir().unwrap();
    let import = |name: &str, rows: &str| {
        std::fs::write(folder.path().join(name), rows).unwrap();
        let mut dslens = std::process::Command::new(env!("CARGO_BIN_EXE_dslens"));
        dslens.current_dir(&folder).args(["import", "--db", "w.redb", name]);
        assert!(dslens.output().unwrap().status.success());
    };
    import("Nothing.csv", "name\n");
    let mut pty = Pty::start(folder.path(), &["w.redb"]);
    pty.wait_for("SELECT * FROM Kind");
    import("Author.csv", AUTHORS);
    pty.wait_for("SELECT * FROM Author").wait_for("Ada");
}
