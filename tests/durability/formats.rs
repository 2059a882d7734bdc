//! A committed workspace of each format version must still open whole.

use std::io::Read;
use std::path::Path;

use crate::Sandbox;

fn read(name: &str) -> Vec<u8> {
    std::fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/workspaces").join(name))
        .unwrap()
}

pub fn unpacked(format: u32) -> Vec<u8> {
    let (packed, mut content) = (read(&format!("format-{format}.redb.gz")), Vec::new());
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
    for format in [1, 2] {
        let (sandbox, content) = (Sandbox::empty(), unpacked(format));
        sandbox.set_bytes(&content);
        assert_whole(&sandbox);
        assert!(sandbox.bytes() == content, "reading format {format} changed it");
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
