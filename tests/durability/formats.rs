//! A committed workspace of each format version must still open whole.

use std::io::Read;
use std::path::Path;

use crate::Sandbox;

fn read(name: &str) -> Vec<u8> {
    std::fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/workspaces").join(name))
        .unwrap()
}

/// The bytes of a committed workspace.
pub fn unpacked(name: &str) -> Vec<u8> {
    let packed = read(&format!("{name}.redb.gz"));
    let mut content = Vec::new();
    flate2::read::GzDecoder::new(&packed[..]).read_to_end(&mut content).unwrap();
    content
}

fn json_lines(text: &[u8]) -> Vec<serde_json::Value> {
    serde_json::Deserializer::from_slice(text).into_iter().map(Result::unwrap).collect()
}

fn assert_whole(sandbox: &Sandbox) {
    let exported = sandbox.ok(&["export", "--no-derived"]);
    assert_eq!(json_lines(exported.as_bytes()), json_lines(&read("source/entities.jsonl")));
    assert!(sandbox.ok(&["recipes"]).contains("# Finds any part of a title."));

    let by_index = sandbox.report("SELECT * FROM Book WHERE tags = 'classic' ORDER BY price DESC");
    assert_eq!((&by_index["verdict"], &by_index["stats"]["rows"]), (&"ok".into(), &2.into()));
    sandbox.ok(&["verify"]);
    let by_recipe = sandbox.report("SELECT * FROM Book WHERE title LIKE '%猫で%'");
    assert_eq!(by_recipe["rewrite"]["steps"][0]["recipe"], "title_grams");
    assert_eq!(by_recipe["stats"]["rows"], 1);
}

#[test]
fn each_format_is_read_unchanged_and_is_whole_after_its_first_change() {
    for format in ["format-1", "format-2", "format-3"] {
        let sandbox = Sandbox::empty();
        let content = unpacked(format);
        sandbox.set_bytes(&content);
        assert_whole(&sandbox);
        assert!(sandbox.bytes() == content, "reading {format} changed it");
        sandbox.ok(&["compact"]);
        assert_whole(&sandbox);
        sandbox.ok(&["verify", "--rebuild"]);
        assert_whole(&sandbox);

        // Only the explorer shows saved queries, so this one is read where they are kept.
        let database = sandbox.database();
        let txn = redb::ReadableDatabase::begin_read(&database).unwrap();
        let entries =
            txn.open_table(redb::TableDefinition::<&[u8], &[u8]>::new("entries")).unwrap();
        let saved = redb::ReadableTable::get(&entries, &b"nqueries"[..]).unwrap().unwrap();
        assert!(crate::text(saved.value()).contains(r#""name":"Dearest classics""#));
    }
}

/// The ids of the entities that a query gives, in order.
fn ids(sandbox: &Sandbox, gql: &str) -> Vec<String> {
    let report = sandbox.report(gql);
    assert_eq!(report["verdict"], "ok");
    let results = report["results"].as_array().unwrap();
    results.iter().map(|entity| entity["key"]["path"][0]["id"].as_str().unwrap().into()).collect()
}

fn assert_blobs_are_among_strings(sandbox: &Sandbox) {
    let exported = sandbox.ok(&["export"]);
    assert_eq!(json_lines(exported.as_bytes()), json_lines(&read("blobs/pets.jsonl")));
    assert_eq!(ids(sandbox, "SELECT * FROM Pet WHERE tag = 'rex'"), ["2", "3"]);
    assert_eq!(ids(sandbox, "SELECT * FROM Pet WHERE tag = BLOB('cmV4')"), ["2", "3"]);
    assert_eq!(ids(sandbox, "SELECT * FROM Pet WHERE tag = 'rex' AND owner = 'ann'"), ["2", "3"]);
    assert_eq!(ids(sandbox, "SELECT DISTINCT tag FROM Pet"), ["1", "2", "4"]);
    let by_composite = ids(sandbox, "SELECT * FROM Pet WHERE owner = 'ann' ORDER BY tag DESC");
    assert_eq!(by_composite, ["4", "2", "3", "1"]);
    sandbox.ok(&["verify"]);
}

/// Format 2 kept blobs before strings in its index rows.
#[test]
fn the_indexed_blobs_of_format_2_match_strings_before_and_after_the_upgrade() {
    let sandbox = Sandbox::empty();
    let content = unpacked("format-2-blobs");
    sandbox.set_bytes(&content);
    assert_blobs_are_among_strings(&sandbox);
    assert!(sandbox.bytes() == content, "reading changed it");

    sandbox.ok(&["compact"]);
    assert_blobs_are_among_strings(&sandbox);

    // This number is what stops an older dslens from misreading the new rows.
    let database = sandbox.database();
    let transaction = redb::ReadableDatabase::begin_read(&database).unwrap();
    let meta = transaction.open_table(crate::damage::META).unwrap();
    assert_eq!(redb::ReadableTable::get(&meta, "format").unwrap().unwrap().value(), b"3");
}
