//! The explorer on a whole application, against `dslens check` on the same.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use crate::binary::DSLENS;
use crate::check;
use crate::explorer::Launched;
use crate::table::{Figure, Table, median};

const LAUNCHES: usize = 7;
/// The heading of a column of the Queries table, which is drawn with the table's first rows.
const FIRST_TABLE: &str = "served by";

/// A real application may fail its check, so the status is not looked at.
fn time_check(folder: &Path) -> Duration {
    let started = Instant::now();
    Command::new(DSLENS).args(["check", "."]).current_dir(folder).output().unwrap();
    started.elapsed()
}

/// Adds the row for the first frame, and returns the time of `check`.
fn compare_opening(table: &mut Table, folder: &Path, name: &str) -> Figure {
    let mut openings = Vec::new();
    let mut checks = Vec::new();
    for _ in 0..LAUNCHES {
        openings.push(Launched::in_folder(folder, &["."]).wait_for(FIRST_TABLE));
        checks.push(time_check(folder));
    }
    let check = median(checks);
    table.row(&format!("Draw the tables of {name}"), median(openings), ("`check .`", check), 1.2);
    check
}

pub fn compare(table: &mut Table, folder: &Path, repositories: &[PathBuf]) {
    for repository in repositories {
        compare_opening(table, repository, &repository.file_name().unwrap().to_string_lossy());
    }
    let folder = check::write_application(folder);
    let check = compare_opening(table, &folder, "1,000 queries");

    let mut explorer = Launched::in_folder(&folder, &["."]);
    explorer.wait_for(FIRST_TABLE);
    explorer.press("i", "used");
    let mut switches = Vec::new();
    for switched in 1..=LAUNCHES {
        explorer.let_rest();
        switches.push(explorer.press(" ", &format!("What if: {switched} index")));
        explorer.press("j", "");
    }
    table.row(
        "Switch an index off among 1,000 queries",
        median(switches),
        ("`check .`", check),
        0.1,
    );
}
