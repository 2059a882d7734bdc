//! Files that must be refused and left alone, and indexes that `verify` must catch.

use redb::{ReadableTable, TableDefinition};

use crate::{COUNT, DB, Desk, IMPORT, text};

const META: TableDefinition<'_, &str, &[u8]> = TableDefinition::new("meta");

#[track_caller]
fn assert_refused(desk: &Desk, content: &[u8], causes: &[&str]) {
    desk.set_bytes(content);
    for args in [&["query", COUNT], IMPORT, &["verify", "--rebuild"]] {
        let output = desk.run(args);
        let (message, len) = (text(&output.stderr), content.len());
        assert_eq!(output.status.code(), Some(2), "{args:?} on {len} bytes: {message}");
        assert!(
            message.contains(DB) && causes.iter().any(|cause| message.contains(cause)),
            "{len} bytes: {message}"
        );
        assert!(desk.bytes() == content, "{args:?} changed {len} bytes");
    }
}

/// The file after `change`: as it is once closed, and as a killed writer would leave it.
fn closed_and_unclosed(desk: &Desk, change: impl FnOnce(&redb::WriteTransaction)) -> [Vec<u8>; 2] {
    let database = desk.database();
    let txn = database.begin_write().unwrap();
    change(&txn);
    txn.commit().unwrap();
    let unclosed = desk.bytes();
    drop(database);
    [desk.bytes(), unclosed]
}

#[test]
fn other_files_are_not_workspaces() {
    let desk = Desk::with_books(10);
    std::fs::remove_file(desk.path(DB)).unwrap();
    let foreign = closed_and_unclosed(&desk, |txn| {
        txn.open_table(TableDefinition::<u64, u64>::new("meta")).unwrap().insert(1, 2).unwrap();
    });
    for content in foreign.into_iter().chain([b"title,shelf\nx,1\n".to_vec(), vec![0; 10_000]]) {
        assert_refused(&desk, &content, &["not a dslens workspace"]);
    }
}

#[test]
fn a_newer_format_asks_for_an_upgrade() {
    let desk = Desk::with_books(10);
    let newer = |txn: &redb::WriteTransaction| {
        drop(txn.open_table(META).unwrap().insert("format", &b"999"[..]).unwrap())
    };
    for content in closed_and_unclosed(&desk, newer) {
        assert_refused(&desk, &content, &["upgrade dslens"]);
    }
}

#[test]
fn a_file_cut_at_any_length_is_refused() {
    let desk = Desk::with_books(1000);
    let [closed, unclosed] = closed_and_unclosed(&desk, |_| ());
    let within_header = [1, 8, 9, 31, 32, 64, 319, 320, 4095];
    let pages = (4096..closed.len()).step_by(closed.len() / 4096 / 8 * 4096);
    let lengths = within_header.into_iter().chain(pages.flat_map(|len| [len, len + 100]));
    for len in lengths.chain([closed.len() - 4096, closed.len() - 1]) {
        assert_refused(&desk, &closed[..len], &["cut short", "not a dslens workspace"]);
    }
    // The end of an unclosed file is spare room, so only cuts into its first pages are sure to hurt.
    for len in [100, 4096, 8192, 20_000, 32_768] {
        assert_refused(&desk, &unclosed[..len], &["cut short"]);
    }
    desk.set_bytes(&unclosed);
    assert_eq!(desk.count(), 1000);
}

#[test]
fn verify_finds_an_altered_page() {
    let desk = Desk::with_books(1000);
    let title = desk.report("SELECT * FROM Book LIMIT 1")["results"][0]["properties"]["title"]["stringValue"].clone();
    let (title, mut content) = (title.as_str().unwrap().as_bytes(), desk.bytes());
    let at = content.windows(title.len()).position(|window| window == title).unwrap();
    content[at] ^= 1;
    desk.set_bytes(&content);
    assert!(text(&desk.run(&["verify", "--rebuild"]).stderr).contains("damaged"));
    assert!(desk.bytes() == content);
}

#[test]
fn verify_finds_and_rebuilds_an_index_that_has_lost_rows() {
    let desk = Desk::with_books(1000);
    let by_title = || desk.report("SELECT __key__ FROM Book ORDER BY title")["results"].clone();
    let whole = by_title();
    closed_and_unclosed(&desk, |txn| {
        let catalog =
            txn.open_table(META).unwrap().get("catalog").unwrap().unwrap().value().to_vec();
        let catalog: serde_json::Value = serde_json::from_slice(&catalog).unwrap();
        let name = format!("rows/{}", catalog["kinds"][0]["built_in"]["title"]);
        txn.open_table(TableDefinition::<&[u8], &[u8]>::new(&name)).unwrap().pop_first().unwrap();
    });
    // Twice, because checking alone must repair nothing.
    for _ in 0..2 {
        let output = desk.run(&["verify"]);
        assert_eq!(output.status.code(), Some(1));
        assert!(text(&output.stdout).contains("differs: index Book(title)"), "{output:?}");
        assert!(by_title() != whole);
    }
    desk.ok(&["verify", "--rebuild"]);
    desk.ok(&["verify"]);
    assert!(by_title() == whole);
}

#[test]
fn a_workspace_ends_where_its_data_does() {
    let desk = Desk::with_books(20_000);
    desk.ok(crate::DERIVE);
    let content = desk.bytes();
    let blank = content.chunks(4096).filter(|page| page.iter().all(|byte| *byte == 0)).count();
    assert!(blank * 4096 < content.len() / 10, "{blank} blank pages in {} bytes", content.len());
}
