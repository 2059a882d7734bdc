//! Figures from Datastore in production and from Google's documentation. The P cases are asserted
//! by Google's client library tests; the N cases were recorded from Firestore in Native mode.

use serde_json::Value as Json;

use super::assert_no_faults;
use super::fixture::{Fixture, entity, index, key, request, value};
use crate::engine::{Judged, Report, Request, Verdict};
use crate::model::text::joined;
use crate::model::{Entity, Footprint, IndexLoad, Key, Partition, Properties, Value};
use crate::present::query_explain;
use crate::rules::Profile;

/// Judges a query with one composite index of the kind `K` declared.
fn judge(gql: &str, profile: &'static Profile, columns: &str) -> Judged {
    let indexes = Some([index("K", columns)].into());
    request(gql, profile).with(|settings| settings.indexes = indexes).judge(None)
}

#[test]
fn one_composite_index_serves_what_it_did_in_production() {
    let served = [
        "* FROM K WHERE A = 1 AND B = 1 AND C > 1",
        "* FROM K WHERE A = 1 AND B = 1 ORDER BY C",
        "* FROM K ORDER BY A, B DESC, C",
        "* FROM K WHERE A = 1 AND B > 1 ORDER BY B DESC, C",
        "* FROM K WHERE A > 1 ORDER BY A, B DESC, C",
        "* FROM K WHERE A = 1 ORDER BY A, B DESC, C",
        "B, C FROM K WHERE A = 1",
        "B, C FROM K WHERE A = 1 AND B > 1",
        "A, B, C FROM K",
    ];
    let refused = [
        "* FROM K WHERE A = 1 AND B > 1",
        "* FROM K WHERE A = 1 AND C > 1",
        "* FROM K WHERE B = 1 AND C > 1",
        "* FROM K WHERE A = 1 AND C = 1 AND B > 1",
        "* FROM K WHERE A = 1 ORDER BY B, C",
        "* FROM K WHERE B = 1 ORDER BY A, B DESC, C",
        "D FROM K WHERE A = 1 AND B = 1 AND C > 1",
    ];
    for profile in [&Profile::LEGACY, &Profile::FIRESTORE] {
        for (queries, verdict) in [(&served[..], Verdict::Ok), (&refused, Verdict::NeedsIndex)] {
            for query in queries {
                let report = judge(&format!("SELECT {query}"), profile, "A -B C");
                assert_eq!(report.verdict(), verdict, "{}: {query}", profile.name);
            }
        }
    }
}

#[test]
fn two_ranges_after_a_sort_are_served_today_and_were_refused_twice_over() {
    let gql = "SELECT * FROM K WHERE a = 1 AND lo <= 5 AND hi >= 5 ORDER BY ref";
    assert_eq!(judge(gql, &Profile::FIRESTORE, "a ref lo hi").verdict(), Verdict::Ok);
    assert_eq!(
        judge(gql, &Profile::FIRESTORE, "a b").missing()[0].index,
        index("K", "a ref lo hi")
    );
    let legacy = judge(gql, &Profile::LEGACY, "a ref lo hi");
    let errors = legacy.diagnostics.iter().filter(|diagnostic| diagnostic.is_error());
    let rules: Vec<&str> = errors.map(|error| error.rule.id).collect();
    assert_eq!(rules, ["one-inequality-property", "inequality-sorted-first"]);
}

#[test]
fn sizes_are_those_of_googles_worked_examples() {
    let texts = ["Task", "description", "my_name_space"].map(|text| Value::text(text).size());
    assert_eq!(texts, [5, 12, 14]);
    let values = [
        "NULL",
        "TRUE",
        "1",
        "1.5",
        "DATE('2018-02-01')",
        "GEOPT(1, 2)",
        "BLOB('YWI')",
        "[1, 'a']",
    ];
    assert_eq!(values.map(|literal| value(literal).size()), [1, 1, 8, 8, 8, 16, 2, 10]);

    let child = key("TaskList, 1, Task, 2");
    let elsewhere = Key { partition: Partition::of_namespace("my_name_space"), ..child.clone() };
    let keys = [key("Task, 1"), key("Task, 'my_task_id'"), child, elsewhere];
    assert_eq!(keys.map(|key| key.size()), [29, 32, 46, 60]);

    let task = entity(
        "Task, 1",
        "type = 'Personal'; done = FALSE; priority = 1; description = 'Learn Google Cloud Datastore'",
    );
    let each = task.properties.0.iter().map(|one| Properties(vec![one.clone()]).size());
    assert_eq!(each.collect::<Vec<_>>(), [14, 6, 17, 41]);
    assert_eq!(task.size(), 139);
    assert_eq!(IndexLoad::built_in(&task, "done", 1).bytes, 2 * 72);
    let footprint = Footprint::of(&task, [&index("Task", "done priority")]);
    assert_eq!(footprint.composite, IndexLoad { entries: 1, bytes: 70 });
}

#[test]
fn writes_are_those_of_googles_worked_example() {
    let foo =
        entity("G, 1, P, 1, C, 1, Foo, 1", "A = [1, 2]; B = NULL; C = ['this', 'that', 'other']");
    assert_eq!(Footprint::of(&foo, []).insert_operations(), 14);
    let writes = |columns| Footprint::of(&foo, [&index("Foo", columns)]).insert_operations();
    assert_eq!(["A -B", "A -B -C", "ancestor A -B -C"].map(writes), [16, 20, 38]);
}

/// What Query Explain says of a run, in the notation of the tables below.
struct Explained {
    /// The indexes scanned, each without its final key.
    indexes: String,
    /// Results, entries, documents, billable entries, reads, and the minimum charge.
    counts: String,
}

impl Explained {
    fn of(report: &Report) -> Self {
        let metrics = &query_explain::metrics(report.answered().unwrap())["explainMetrics"];
        let used = metrics["planSummary"]["indexesUsed"].as_array().unwrap();

        let stats = &metrics["executionStats"];
        let debug = &stats["debugStats"];
        let billing = &debug["billing_details"];
        let counts = [
            // The API leaves this one out when it is zero.
            stats.get("resultsReturned").map_or("0", text),
            text(&debug["index_entries_scanned"]),
            text(&debug["documents_scanned"]),
            text(&billing["index_entries_billable"]),
            text(&stats["readOperations"]),
            text(&billing["min_query_cost"]),
        ];
        Self { indexes: joined(used.iter().map(index_notation), " "), counts: counts.join(" ") }
    }

    /// A `?` stands for a figure that was not recorded.
    fn agrees_with(&self, indexes: &str, counts: &str) -> bool {
        let got: Vec<&str> = self.counts.split(' ').collect();
        let wanted: Vec<&str> = counts.split(' ').collect();
        assert_eq!(got.len(), wanted.len(), "{counts}");
        let mut pairs = got.into_iter().zip(wanted).chain([(self.indexes.as_str(), indexes)]);
        pairs.all(|(got, wanted)| wanted == "?" || wanted == got)
    }
}

fn text(json: &Json) -> &str {
    json.as_str().unwrap()
}

/// Such as `ancestor(a, b DESC)`.
fn index_notation(used: &Json) -> String {
    let scope = match text(&used["query_scope"]) {
        "Collection group" => "",
        "Includes ancestors" => "ancestor",
        other => panic!("the scope is {other}"),
    };
    let columns = text(&used["properties"]).replace(", __name__ ASC", "").replace(" ASC", "");
    format!("{scope}{columns}")
}

/// Runs each line of a table as written. A line is `name | GQL | indexes | counts`.
fn assert_metrics(fixture: &Fixture, table: &str) {
    let mut faults = Vec::new();
    for line in table.trim().lines() {
        let cells: Vec<&str> = line.split('|').map(str::trim).collect();
        let [_name, gql, indexes, counts] = cells[..] else { panic!("{line}") };
        let request = Request::new(gql).with(|settings| settings.rewrite = false);
        let got = Explained::of(&fixture.run(&request));
        if !got.agrees_with(indexes, counts) {
            faults.push(format!("{}\ngot {} | {}", line.trim(), got.indexes, got.counts));
        }
    }
    assert_no_faults(faults);
}

#[test]
fn explain_matches_datastore_in_production() {
    let character = |path: &str, appearances: u8| {
        entity(&format!("Book, 'GoT', Character, {path}"), &format!("appearances = {appearances}"))
    };
    let eddard = "'Rickard', Character, 'Eddard'";
    let mut entities =
        vec![character("'Rickard'", 9), character("'Catelyn'", 26), character(eddard, 9)];
    for (name, count) in [("Arya", 33), ("Sansa", 31), ("Robb", 22), ("Bran", 25), ("Jon Snow", 32)]
    {
        entities.push(character(&format!("{eddard}, Character, '{name}'"), count));
    }
    entities.extend((1..4).map(|i| entity(&format!("P, 1, C, {i}"), &format!("T = 7; I = {i}"))));
    entities.extend([entity("A, 1", "age = 19"), entity("P, 1, A, 2", "age = 20")]);
    let indexes = vec![index("Character", "ancestor appearances"), index("C", "ancestor T I")];
    let fixture = Fixture::new(&entities, indexes);

    let in_book = "FROM Character WHERE __key__ HAS ANCESTOR KEY(Book, 'GoT')";
    let under = "WHERE __key__ HAS ANCESTOR KEY(P, 1)";
    let table = format!(
        "
        P1 | SELECT * FROM Character | (__name__) | 8 8 8 0 8 0
        P1 | SELECT * {in_book} | (__name__) | 8 8 8 0 8 0
        P2 | SELECT SUM(appearances) {in_book} | ancestor(appearances) | 1 8 0 8 1 0
        P3 | SELECT COUNT(*), SUM(appearances), AVG(appearances) {in_book} | ancestor(appearances) | 1 ? ? ? 1 0
        P4 | SELECT * FROM C {under} AND T = 7 ORDER BY I | ancestor(T, I) | 3 3 3 ? 3 0
        P5 | SELECT * FROM A WHERE age = 19 OR age = 20 | ? | 2 2 ? ? 2 0
        P6 | SELECT COUNT(*) FROM A WHERE age = 19 OR age = 20 | ? | 1 2 ? ? 1 0
        P6 | SELECT COUNT(*) FROM A | ? | 1 2 ? ? 1 0
        P7 | SELECT * FROM A {under} | ? | 1 1 ? ? 1 0
        P7 | SELECT COUNT(*) FROM A {under} | ? | 1 1 ? ? 1 0
        != | SELECT * {in_book} AND appearances != 9 | ? | 6 ? ? ? ? ?
        IN | SELECT * {in_book} AND appearances IN ARRAY(9, 25) | ? | 3 ? ? ? ? ?
        NOT IN | SELECT * {in_book} AND appearances NOT IN ARRAY(9, 25) | ? | 5 ? ? ? ? ?"
    );
    assert_metrics(&fixture, &table);
    let sum = fixture.run(&Request::new(format!("SELECT SUM(appearances) {in_book}")));
    assert_eq!(sum.run().aggregates, [("property_1".to_owned(), Value::Int(187))]);
}

#[test]
fn explain_matches_the_recorded_scans() {
    let qn = |i: u8| {
        let g = if i.is_multiple_of(2) { "even" } else { "odd" };
        let h = i % 3;
        let tags = format!("[{h}, {}]", (i + 1) % 3);
        entity(&format!("qn, 'd{i}'"), &format!("n = {i}; g = '{g}'; h = {h}; tags = {tags}"))
    };
    let indexes = ["g n", "g -n", "h n", "n -__key__"].map(|columns| index("qn", columns));
    let fixture = Fixture::new(&(0..10).map(qn).collect::<Vec<_>>(), indexes.into());
    // N4 was recorded on (n DESC, __name__ DESC): Native mode turns the key round with the last
    // sort, and Datastore does not. Its counts are as recorded.
    assert_metrics(
        &fixture,
        "
        N1 | SELECT * FROM qn | (__name__) | 10 10 10 0 10 0
        N2 | SELECT * FROM qn WHERE g = 'odd' | (g) | 5 5 5 0 5 0
        N3 | SELECT * FROM qn WHERE n = 2 | (n) | 1 1 1 0 1 0
        N4 | SELECT * FROM qn WHERE n > 3 ORDER BY n DESC | (n DESC) | 6 6 6 0 6 0
        N5 | SELECT * FROM qn WHERE g = 'odd' AND n > 3 | (g, n) | 3 3 3 0 3 0
        N6 | SELECT * FROM qn WHERE g = 'odd' OR h = 0 | (g) (h) | 7 9 7 0 7 0
        N7 | SELECT * FROM qn WHERE n IN ARRAY(1, 4, 7) | (n) (n) (n) | 3 3 3 0 3 0
        N8 | SELECT * FROM qn WHERE n != 4 | (n) (n) | 9 9 9 0 9 0
        N9 | SELECT * FROM qn WHERE tags CONTAINS 1 | (tags) | 7 7 7 0 7 0
        N10 | SELECT * FROM qn WHERE g = 'none' | (g) | 0 0 0 0 1 1
        N11 | SELECT * FROM qn ORDER BY n LIMIT 3 | (n) | 3 4 3 0 3 0
        N12 | SELECT * FROM qn ORDER BY n LIMIT 2 OFFSET 4 | (n) | 2 7 6 0 6 0
        N13 | SELECT * FROM qn LIMIT 0 | | 0 0 0 0 1 1
        N22 | SELECT COUNT(*) FROM qn | (__name__) | 1 10 0 10 1 0
        N23 | SELECT COUNT(*) FROM qn WHERE g = 'odd' | (g) | 1 5 0 5 1 0
        N24 | SELECT COUNT_UP_TO(3) FROM qn | (__name__) | 1 3 0 3 1 0
        N26 | SELECT COUNT(*) FROM qn WHERE g = 'none' | (g) | 1 0 0 0 1 1",
    );
    // N14 starts at the value 6. Only Native mode has cursors by value; this one is just before it.
    let first = fixture.run(&Request::new("SELECT * FROM qn ORDER BY n LIMIT 6"));
    let cursor = first.run().end_cursor.as_ref().unwrap();
    let rest = fixture
        .run(&Request::new(format!("SELECT * FROM qn ORDER BY n OFFSET CURSOR('{cursor}')")));
    assert!(Explained::of(&rest).agrees_with("(n)", "4 4 4 0 4 0"));
}

/// Production's order of scans follows no known rule and dslens scans in the order written, so the
/// filters of N16 to N20 are written in the order recorded.
#[test]
fn explain_matches_the_recorded_merges() {
    let qx = |i: u8| {
        let fields = format!("a = {}; b = {}; c = {i}; d = {}; s = 's{i}'", i % 2, i % 3, 5 - i);
        entity(&format!("qx, 'x{i}'"), &fields)
    };
    let more = |i: u8| entity(&format!("qx, 'm{i}'"), &format!("a = 0; b = 1; c = {}", 10 + i));
    let indexes = || ["a b", "a c", "b c", "tags b"].map(|columns| index("qx", columns)).into();
    let mut entities: Vec<Entity> = (0..6).map(qx).collect();
    let fixture = Fixture::new(&entities, indexes());
    assert_metrics(
        &fixture,
        "
        N15 | SELECT * FROM qx WHERE a = 1 AND b = 1 | (a, b) | 1 1 1 0 1 0
        N16 | SELECT * FROM qx WHERE b = 1 AND a = 1 ORDER BY c | (b, c) (a, c) | 1 5 1 0 1 0
        N25 | SELECT SUM(b) FROM qx WHERE a = 1 | (a, b) | 1 3 0 3 1 0",
    );
    let sum = fixture.run(&Request::new("SELECT SUM(b) FROM qx WHERE a = 1"));
    assert_eq!(sum.run().aggregates[0].1, Value::Int(3));

    entities.extend((0..4).map(more));
    assert_metrics(
        &Fixture::new(&entities, indexes()),
        "
        N17 | SELECT * FROM qx WHERE b = 1 AND a = 1 ORDER BY c | (b, c) (a, c) | 1 6 1 0 1 0
        N18 | SELECT * FROM qx WHERE b = 2 AND a = 0 ORDER BY c | (b, c) (a, c) | 1 5 1 0 1 0
        N19 | SELECT * FROM qx WHERE d = 4 AND c = 1 | (d) (c) | 1 2 1 0 1 0
        N20 | SELECT * FROM qx WHERE d = 4 AND c = 1 AND s = 's1' | (d) (c) (s) | 1 3 1 0 1 0",
    );
}
