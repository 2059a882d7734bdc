//! `dslens check` on a large application's worth of queries and indexes.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::binary;

pub const WORK: &str = "Check 1,000 queries against 200 indexes";

pub fn time(folder: &Path) -> Duration {
    binary::run(&write_application(folder), &["check", "."]).time
}

/// All on one kind, so that every index is a candidate for every query. Each query needs one.
/// Returns the application's own folder.
pub fn write_application(parent: &Path) -> PathBuf {
    let (mut indexes, mut queries) = ("indexes:\n".to_owned(), String::new());
    for number in 0..200 {
        let (a, b, sort) = (number % 10, number / 10 % 5, number / 50);
        writeln!(
            indexes,
            "- kind: Book\n  properties:\n  - name: a{a}\n  - name: b{b}\n  - name: sort{sort}\n    direction: desc"
        )
        .unwrap();
        let other = (a + 1) % 10;
        for filter in [
            format!("a{a} = 1 AND b{b} = 'x'"),
            format!("b{b} = 'y' AND a{a} = @wanted"),
            format!("a{a} = 2 AND b{b} = 'x' AND sort{sort} < 100"),
            format!("a{a} IN ARRAY(1, 2, 3) AND b{b} = 'x'"),
            format!("a{a} = 1 AND a{other} = 2 AND b{b} = 'x'"),
        ] {
            writeln!(
                queries,
                "SELECT * FROM Book WHERE {filter} ORDER BY sort{sort} DESC LIMIT 20;"
            )
            .unwrap();
        }
    }
    let folder = parent.join("many");
    std::fs::create_dir_all(&folder).unwrap();
    std::fs::write(folder.join("index.yaml"), indexes).unwrap();
    std::fs::write(folder.join("queries.gql"), queries).unwrap();
    folder
}
