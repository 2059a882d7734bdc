//! Files that must be refused and left alone, and indexes that `verify` must catch.

use redb::{ReadableTable, TableDefinition};

use crate::{COUNT, DB, IMPORT, Sandbox, text};

const META: TableDefinition<'_, &str, &[u8]> = TableDefinition::new("meta");

#[track_caller]
fn assert_refused(sandbox: &Sandbox, content: &[u8], causes: &[&str]) {
    sandbox.set_bytes(content);
    for args in [&["query", COUNT], IMPORT, &["verify", "--rebuild"]] {
        let output = sandbox.run(args);
        let (message, len) = (text(&output.stderr), content.len());
        assert_eq!(output.status.code(), Some(2), "{args:?} on {len} bytes: {message}");
        assert!(
            message.contains(DB) && causes.iter().any(|cause| message.contains(cause)),
            "{len} bytes: {message}"
        );
        assert!(sandbox.bytes() == content, "{args:?} changed {len} bytes");
    }
}

/// The file after `change`: as it is once closed, and as a killed writer would leave it.
fn closed_and_unclosed(
    sandbox: &Sandbox,
    change: impl FnOnce(&redb::WriteTransaction),
) -> [Vec<u8>; 2] {
    let database = sandbox.database();
    let txn = database.begin_write().unwrap();
    change(&txn);
    txn.commit().unwrap();
    let unclosed = sandbox.bytes();
    drop(database);
    [sandbox.bytes(), unclosed]
}

#[test]
fn other_files_are_not_workspaces() {
    let sandbox = Sandbox::with_books(10);
    std::fs::remove_file(sandbox.path(DB)).unwrap();
    let foreign = closed_and_unclosed(&sandbox, |txn| {
        txn.open_table(TableDefinition::<u64, u64>::new("meta")).unwrap().insert(1, 2).unwrap();
    });
    for content in foreign.into_iter().chain([b"title,shelf\nx,1\n".to_vec(), vec![0; 10_000]]) {
        assert_refused(&sandbox, &content, &["not a dslens workspace"]);
    }
}

#[test]
fn a_newer_format_asks_for_an_upgrade() {
    let sandbox = Sandbox::with_books(10);
    let newer = |txn: &redb::WriteTransaction| {
        drop(txn.open_table(META).unwrap().insert("format", &b"999"[..]).unwrap())
    };
    for content in closed_and_unclosed(&sandbox, newer) {
        assert_refused(&sandbox, &content, &["upgrade dslens"]);
    }
}

#[test]
fn a_file_cut_at_any_length_is_refused() {
    let sandbox = Sandbox::with_books(1000);
    let [closed, unclosed] = closed_and_unclosed(&sandbox, |_| ());
    let within_header = [1, 8, 9, 31, 32, 64, 319, 320, 4095];
    let pages = (4096..closed.len()).step_by(closed.len() / 4096 / 8 * 4096);
    let lengths = within_header.into_iter().chain(pages.flat_map(|len| [len, len + 100]));
    for len in lengths.chain([closed.len() - 4096, closed.len() - 1]) {
        assert_refused(&sandbox, &closed[..len], &["cut short", "not a dslens workspace"]);
    }
    // The end of an unclosed file is spare room, so only cuts into its first pages are sure to hurt.
    for len in [100, 4096, 8192, 20_000, 32_768] {
        assert_refused(&sandbox, &unclosed[..len], &["cut short"]);
    }
    sandbox.set_bytes(&unclosed);
    assert_eq!(sandbox.count(), 1000);
}

#[test]
fn verify_finds_an_altered_page() {
    let sandbox = Sandbox::with_books(1000);
    let title = sandbox.report("SELECT * FROM Book LIMIT 1")["results"][0]["properties"]["title"]["stringValue"].clone();
    let (title, mut content) = (title.as_str().unwrap().as_bytes(), sandbox.bytes());
    let at = content.windows(title.len()).position(|window| window == title).unwrap();
    content[at] ^= 1;
    sandbox.set_bytes(&content);
    assert!(text(&sandbox.run(&["verify", "--rebuild"]).stderr).contains("damaged"));
    assert!(sandbox.bytes() == content);
}

#[test]
fn verify_finds_and_rebuilds_an_index_that_has_lost_rows() {
    let sandbox = Sandbox::with_books(1000);
    let by_title = || sandbox.report("SELECT __key__ FROM Book ORDER BY title")["results"].clone();
    let whole = by_title();
    closed_and_unclosed(&sandbox, |txn| {
        let catalog =
            txn.open_table(META).unwrap().get("catalog").unwrap().unwrap().value().to_vec();
        let catalog: serde_json::Value = serde_json::from_slice(&catalog).unwrap();
        let name = format!("rows/{}", catalog["kinds"][0]["built_in"]["title"]);
        txn.open_table(TableDefinition::<&[u8], &[u8]>::new(&name)).unwrap().pop_first().unwrap();
    });
    // Twice, because checking alone must repair nothing.
    for _ in 0..2 {
        let output = sandbox.run(&["verify"]);
        assert_eq!(output.status.code(), Some(1));
        assert!(text(&output.stdout).contains("differs: index Book(title)"), "{output:?}");
        assert!(by_title() != whole);
    }
    sandbox.ok(&["verify", "--rebuild"]);
    sandbox.ok(&["verify"]);
    assert!(by_title() == whole);
}

#[test]
fn a_workspace_ends_where_its_data_does() {
    let sandbox = Sandbox::with_books(20_000);
    sandbox.ok(crate::DERIVE);
    let content = sandbox.bytes();
    let blank = content.chunks(4096).filter(|page| page.iter().all(|byte| *byte == 0)).count();
    assert!(blank * 4096 < content.len() / 10, "{blank} blank pages in {} bytes", content.len());
}
