//! A committed workspace of each format version must still open whole.

use std::io::Read;
use std::path::Path;

use crate::Sandbox;

fn read(name: &str) -> Vec<u8> {
    std::fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/workspaces").join(name))
        .unwrap()
}

fn json_lines(text: &[u8]) -> Vec<serde_json::Value> {
    serde_json::Deserializer::from_slice(text).into_iter().map(Result::unwrap).collect()
}

#[test]
fn format_1_opens_whole() {
    let (sandbox, mut content) = (Sandbox::empty(), Vec::new());
    flate2::read::GzDecoder::new(&read("format-1.redb.gz")[..]).read_to_end(&mut content).unwrap();
    sandbox.set_bytes(&content);

    let exported = sandbox.ok(&["export", "--no-derived"]);
    assert_eq!(json_lines(exported.as_bytes()), json_lines(&read("source/entities.jsonl")));
    assert!(sandbox.ok(&["recipes"]).contains("# Finds any part of a title."));

    let by_index = sandbox.report("SELECT * FROM Book WHERE tags = 'classic' ORDER BY price DESC");
    assert_eq!((&by_index["verdict"], &by_index["stats"]["rows"]), (&"ok".into(), &2.into()));
    sandbox.ok(&["verify"]);
    let by_recipe = sandbox.report("SELECT * FROM Book WHERE title LIKE '%猫で%'");
    assert_eq!(by_recipe["rewrite"]["steps"][0]["recipe"], "title_grams");
    assert_eq!(by_recipe["stats"]["rows"], 1);

    // Only the explorer shows saved queries, so this one is read where they are kept.
    let database = sandbox.database();
    let txn = redb::ReadableDatabase::begin_read(&database).unwrap();
    let meta = txn.open_table(redb::TableDefinition::<&str, &[u8]>::new("meta")).unwrap();
    let saved =
        json_lines(redb::ReadableTable::get(&meta, "note/queries").unwrap().unwrap().value());
    assert_eq!(saved[0][0]["name"], "Dearest classics");
}
