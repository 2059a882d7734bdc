use std::path::Path;

use super::*;
use crate::application::{ApplicationParts, Setup};
use crate::engine::Settings;
use crate::rules::Profile;
use crate::traffic::Traffic;

const APP: &str = r#"
from google.cloud import ndb

class Note(ndb.Model):
    body = ndb.StringProperty(indexed=False)

def by_body(text):
    return Note.query(Note.body == text).fetch(10)

def search(owner, newest):
    query = Note.query()
    if owner:
        query = query.filter(Note.owner == owner)
    if newest:
        query = query.order(-Note.created)
    return query.fetch(10)

def by_tag(tag, chosen):
    return Tag.query(Tag.name == tag).order(chosen()).fetch(10)

class Tag(ndb.Model):
    pass
"#;

const INDEXES: &str = "indexes:
- kind: Note
  properties: [{name: a}, {name: b}]
- kind: Tag
  properties: [{name: name}, {name: count}]
";

fn application(folder: &Path, settings: &str) -> Application {
    for (name, text) in [("app.py", APP), ("index.yaml", INDEXES), ("dslens.toml", settings)] {
        std::fs::write(folder.join(name), text).unwrap();
    }
    let config = crate::formats::config::Config::find(folder).unwrap();
    let setup = Setup { config, ..Setup::under(&Profile::FIRESTORE) };
    let parts = ApplicationParts { paths: &[folder.to_owned()], ..ApplicationParts::default() };
    Application::read(parts, setup, &Progress::default()).unwrap()
}

fn findings(audit: &Audit) -> Vec<(&'static str, Severity, Option<u64>)> {
    audit.findings().iter().map(|it| (it.rule.id, it.severity, it.line)).collect()
}

fn traffic_of(gql: &str) -> Traffic {
    let written = crate::query::Written::parse(gql, &Default::default());
    let mut traffic = Traffic::new(&Profile::FIRESTORE);
    traffic.refused(&Settings::under(&Profile::FIRESTORE).request(written).judge(None), "");
    traffic
}

#[test]
fn a_request_makes_a_possible_fault_certain_and_gets_its_line() {
    let folder = tempfile::tempdir().unwrap();
    let mut application = application(folder.path(), "");
    let from_source = Audit::of(application.clone(), Strictness::Lenient);
    let unindexed = ("unindexed-in-model", Severity::Error, Some(8));
    assert_eq!(findings(&from_source), [unindexed, ("missing-index", Severity::Warning, Some(11))]);

    let traffic = traffic_of("SELECT * FROM Note WHERE owner = 7 ORDER BY created DESC");
    application.add_traffic(&traffic);
    assert_eq!(application.statements().len(), from_source.application.statements().len());
    let with_traffic = Audit::of(application, Strictness::Lenient);
    assert_eq!(findings(&with_traffic), [unindexed, ("missing-index", Severity::Error, Some(11))]);
    let run = with_traffic.review_run(&traffic, &Progress::default()).unwrap();
    assert_eq!(run.missing_indexes()[0].to_string(), "Note(owner, created desc)");
}

#[test]
fn a_model_holds_for_a_statement_of_any_origin() {
    let folder = tempfile::tempdir().unwrap();
    let mut application = application(folder.path(), "");
    application.add_traffic(&traffic_of("SELECT * FROM Note ORDER BY body"));
    let audit = Audit::of(application, Strictness::Lenient);
    assert!(findings(&audit).contains(&("unindexed-in-model", Severity::Error, None)));
}

#[test]
fn an_index_that_a_blind_spot_could_use_is_unknown_and_an_ignored_kind_has_no_standing() {
    let standings = |settings| {
        let folder = tempfile::tempdir().unwrap();
        let audit = Audit::of(application(folder.path(), settings), Strictness::Lenient);
        let review = audit.review_indexes(&Progress::default()).unwrap();
        (review.uses.iter().map(|it| it.standing).collect::<Vec<_>>(), audit.findings().len())
    };
    assert_eq!(standings(""), (vec![Standing::Unused, Standing::Unknown], 2));
    assert_eq!(standings("kinds.Note.ignore = true"), (vec![Standing::Unknown], 0));
}
