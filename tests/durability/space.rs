//! How large a workspace gets, and giving its free space back.

use serde_json::json;

use crate::{DB, DERIVE, Sandbox};

impl Sandbox {
    fn len(&self) -> u64 {
        self.path(DB).metadata().unwrap().len()
    }

    /// Imports small entities, each in the namespace and kind that `place` gives for its number.
    fn import_spread(&self, count: u64, place: impl Fn(u64) -> (String, String)) {
        let mut lines = String::new();
        for n in 1..=count {
            let (namespace, kind) = place(n);
            let path = json!([{"kind": kind, "id": n}]);
            let key = json!({"partitionId": {"namespaceId": namespace}, "path": path});
            let properties = json!({
                "n": {"integerValue": n * 7919 % 1000},
                "s": {"stringValue": format!("text {n}")},
            });
            lines += &format!("{}\n", json!({"key": key, "properties": properties}));
        }
        std::fs::write(self.path("spread.jsonl"), lines).unwrap();
        self.ok(&["import", "spread.jsonl"]);
    }
}

#[test]
fn two_thousand_namespaces_take_under_five_megabytes() {
    let sandbox = Sandbox::with_books(10);
    let before = sandbox.len();
    sandbox.import_spread(2000, |n| (format!("test-{n}"), "Task".to_owned()));
    assert!(sandbox.len() - before < 5_000_000, "{}", sandbox.len());
}

#[test]
fn many_kinds_take_at_most_three_times_the_space_of_one() {
    let [one, many] = [1, 2000].map(|kinds| {
        let sandbox = Sandbox::empty();
        sandbox.import_spread(20_000, |n| (String::new(), format!("Kind{}", n % kinds)));
        sandbox.len()
    });
    assert!(many <= 3 * one, "{many} against {one}");
}

#[test]
fn a_workspace_ends_where_its_data_does() {
    let sandbox = Sandbox::with_books(20_000);
    sandbox.ok(DERIVE);
    let content = sandbox.bytes();
    let blank = content.chunks(4096).filter(|page| page.iter().all(|byte| *byte == 0)).count();
    assert!(blank * 4096 < content.len() / 10, "{blank} blank pages in {} bytes", content.len());
}

#[test]
fn compacting_returns_the_space_of_a_dropped_recipe() {
    let sandbox = Sandbox::with_books(20_000);
    let before = sandbox.len();
    sandbox.ok(DERIVE);
    std::fs::write(sandbox.path("none.toml"), "version = 1\n").unwrap();
    sandbox.ok(&["recipes", "--apply", "none.toml"]);
    sandbox.ok(&["compact"]);
    assert!(sandbox.len() < before * 11 / 10, "{} from {before}", sandbox.len());
    sandbox.ok(&["verify"]);
}
