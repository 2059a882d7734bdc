//! Work is kept when the terminal closes, and yesterday's command works today.

use tempfile::{TempDir, tempdir};

use crate::pty::Pty;
use crate::{dslens, printed};

const EDIT: &str = "r\r=age = 7777\r";

fn folder_with_pets() -> TempDir {
    let folder = tempdir().unwrap();
    std::fs::write(folder.path().join("pets.csv"), "name,age\nrex,3\ntom,5\n").unwrap();
    folder
}

#[test]
fn work_is_kept_when_the_terminal_closes_and_is_offered_until_it_is_saved() {
    let folder = folder_with_pets();
    let mut pty = Pty::start(folder.path(), &["pets.csv"]);
    pty.wait_for("results 2").send(EDIT).wait_for("u undoes it").signal("HUP");
    pty.wait_for("unsaved work is kept in").assert_restored();

    let mut pty = Pty::start(folder.path(), &["pets.csv"]);
    pty.wait_for("J opens it")
        .send("J")
        .wait_for("delete it")
        .send("\r")
        .wait_for("7777")
        .wait_for("unsaved");
    pty.send("q").wait_for("has unsaved work").send("\r\r").assert_restored();

    let exported = printed(&mut dslens(folder.path(), &["export", "--db", "workspace.redb"]));
    assert!(exported.contains("7777"), "{exported}");
    assert_eq!(folder.path().join("unsaved").read_dir().unwrap().count(), 0);
}

#[test]
fn the_same_command_line_keeps_edits_whether_or_not_the_file_has_changed() {
    let folder = folder_with_pets();
    let open = || Pty::start(folder.path(), &["pets.csv", "--db", "w.redb"]);
    open().wait_for("results 2").send(EDIT).wait_for("u undoes it").send("qq").assert_restored();
    open().wait_for("has these files already").wait_for("results 2").wait_for("7777");

    std::fs::write(folder.path().join("pets.csv"), "name,age\nrex,4\n").unwrap();
    let mut pty = open();
    pty.wait_for("has changed since it was imported").send("q");
    pty.wait_for("results 2").wait_for("7777");
}
