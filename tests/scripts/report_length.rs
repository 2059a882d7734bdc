//! However much is wrong with an application, the report of `check` fits in a hundred lines.

use crate::{dslens, transcript};

const PLACES: usize = 40;

/// Code with a certain error, a possible one and an unresolved site, each of its own for each number.
fn faulty_code(number: usize) -> String {
    format!(
        "
def certain_{number}(x):
    return Ad.query(Ad.a{number} == x).order(Ad.price).fetch()
def possible_{number}(x, y):
    query = Ad.query()
    if x: query = query.filter(Ad.b{number} == x)
    if y: query = query.order(Ad.c{number})
    return query.fetch()
def unresolved_{number}(chosen_{number}):
    return Ad.query(chosen_{number}).fetch()
"
    )
}

#[test]
fn the_folded_report_is_short_and_counts_what_it_leaves_to_the_flag() {
    let folder = tempfile::tempdir().unwrap();
    let mut code = "from google.cloud import ndb\nclass Ad(ndb.Model): pass\n".to_owned();
    let mut accepted = "version = 1\n[files.'app.py'.missing-index]\n".to_owned();
    let mut indexes = "indexes:\n".to_owned();
    for number in 0..PLACES {
        code += &faulty_code(number);
        accepted += &format!("'SELECT * FROM Gone{number}' = 1\n");
        indexes += "- kind: Twice\n  properties: [{name: a}, {name: b}]\n";
    }
    for (name, text) in
        [("app.py", code), ("dslens-accepted.toml", accepted), ("index.yaml", indexes)]
    {
        std::fs::write(folder.path().join(name), text).unwrap();
    }
    let check = |flags: &[&str]| {
        let mut command = dslens(folder.path(), &["check".to_owned(), ".".to_owned()]);
        transcript(command.args(flags)).unwrap()
    };

    let folded = check(&[]);
    assert!(folded.lines().count() <= 100, "{folded}");
    assert_eq!(folded.matches("must lie side by side").count(), 1, "{folded}");
    for counted in ["20 more places", "40 more places", "39 more places", "80 of 120 sites checked"]
    {
        assert!(folded.contains(counted), "{counted} is not in {folded}");
    }

    let everything = check(&["--all"]);
    for start in ["error[missing-index]", "warning[missing-index]", "  unresolved app.py"] {
        assert_eq!(everything.lines().filter(|line| line.starts_with(start)).count(), PLACES);
    }
}
