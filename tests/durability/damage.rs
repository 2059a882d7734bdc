//! Files that must be refused and left alone, and indexes that `verify` must catch.

use redb::{ReadableTable, TableDefinition};

use crate::{COUNT, DB, IMPORT, Sandbox, text};

pub const META: TableDefinition<'_, &str, &[u8]> = TableDefinition::new("meta");

#[track_caller]
fn assert_refused(sandbox: &Sandbox, content: &[u8], causes: &[&str]) {
    sandbox.set_bytes(content);
    for args in [&["query", COUNT], IMPORT, &["verify", "--rebuild"]] {
        let output = sandbox.run(args);
        let message = text(&output.stderr);
        let len = content.len();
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
fn a_file_cut_at_any_length_is_refused_or_whole() {
    let sandbox = Sandbox::with_books(1000);
    let [closed, unclosed] = closed_and_unclosed(&sandbox, |_| ());
    let whole = sandbox.ok(&["export"]);
    let within_header = [1, 8, 9, 31, 32, 64, 319, 320, 4095];
    let pages = (4096..closed.len()).step_by(closed.len() / 4096 / 8 * 4096);
    let lengths = within_header.into_iter().chain(pages.flat_map(|len| [len, len + 100]));
    for len in lengths.chain([closed.len() - 4096, closed.len() - 1]) {
        sandbox.set_bytes(&closed[..len]);
        // A cut that takes only free pages loses nothing.
        if text(&sandbox.run(&["export"]).stdout) != whole {
            assert_refused(&sandbox, &closed[..len], &["cut short", "not a dslens workspace"]);
        }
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
    let report = sandbox.report("SELECT * FROM Book LIMIT 1");
    let title = &report["results"][0]["properties"]["title"]["stringValue"];
    let title = title.as_str().unwrap().as_bytes();
    let mut content = sandbox.bytes();
    let at = content.windows(title.len()).position(|window| window == title).unwrap();
    content[at] ^= 1;
    sandbox.set_bytes(&content);
    assert!(text(&sandbox.run(&["verify", "--rebuild"]).stderr).contains("damaged"));
    assert!(sandbox.bytes() == content);
}

#[test]
fn verify_finds_and_rebuilds_an_index_that_has_lost_rows() {
    let sandbox = Sandbox::with_books(1000);
    let by_title = || sandbox.run(&["query", "SELECT __key__ FROM Book ORDER BY title"]);
    let whole = by_title();
    closed_and_unclosed(&sandbox, |txn| {
        let mut entries = txn.open_table(TableDefinition::<&[u8], &[u8]>::new("entries")).unwrap();
        // The entities have the first set, and their first property the second.
        let first = entries
            .range(&b"b\0\0\0\x02"[..]..)
            .unwrap()
            .next()
            .unwrap()
            .unwrap()
            .0
            .value()
            .to_vec();
        entries.remove(&first[..]).unwrap();
    });
    // This runs twice, because checking alone must repair nothing.
    for _ in 0..2 {
        let output = sandbox.run(&["verify"]);
        assert_eq!(output.status.code(), Some(1));
        assert!(text(&output.stdout).contains("differs: index Book(title)"), "{output:?}");
        assert!(text(&by_title().stderr).contains("dslens verify"));
    }
    sandbox.ok(&["verify", "--rebuild"]);
    sandbox.ok(&["verify"]);
    assert!(by_title() == whole);
}

/// `DSLENS_FLIPS` asks for more flips.
#[test]
fn a_flipped_bit_gives_the_right_answer_or_an_error_that_names_verify() {
    let sandbox = Sandbox::with_books(1500);
    let asked: [&[&str]; 2] =
        [&["export"], &["query", "-f", "csv", "SELECT * FROM Book ORDER BY title DESC"]];
    let content = sandbox.bytes();
    let right = asked.map(|args| sandbox.ok(args));
    let used: Vec<_> = (0..content.len()).filter(|at| content[*at] != 0).collect();
    let mut rng = fastrand::Rng::with_seed(4);
    let mut refusals = 0;
    for turn in 0..crate::setting("DSLENS_FLIPS", 40) {
        let mut flipped = content.clone();
        let mut at = used[rng.usize(..used.len())];
        // Most of a page is rows, so every other flip is among redb's own bytes at its start.
        let bit = 1 << rng.u8(..8);
        if turn % 2 == 1 {
            at = at / 4096 * 4096 + rng.usize(..48);
        }
        flipped[at] ^= bit;
        // A large file's pages are not checked when it is opened.
        if turn % 4 < 2 {
            flipped.resize(4096 + (32 << 20), 0);
        }
        sandbox.set_bytes(&flipped);
        for (args, right) in asked.iter().zip(&right) {
            let output = sandbox.run(args);
            let message = text(&output.stderr);
            if output.status.success() {
                assert!(text(&output.stdout) == *right, "{args:?} is wrong after flip {turn}");
            } else {
                let is_named =
                    message.contains("dslens verify") || message.contains("not a dslens workspace");
                assert!(
                    output.status.code() == Some(2) && is_named && !message.contains("panic"),
                    "flip {turn}: {message}"
                );
                refusals += 1;
            }
        }
    }
    assert!(refusals > 10);
}
