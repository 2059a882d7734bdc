//! Recipes over time, through the store and the planner: their file, stale flags, entities that
//! would pass a limit, proposals, and sequences with a gap.

use crate::engine::{Report, Request};
use crate::formats::recipe_file;
use crate::model::Entity;
use crate::model::text::joined;
use crate::plan::Strategy;
use crate::rules::Profile;
use crate::testing::fixture::{Fixture, entity, index, recipe, request};
use crate::testing::random::{self, DAY, Dice, KIND, NOW, TECHNIQUES};
use crate::testing::{oracle, seeds};

#[test]
fn recipes_round_trip_through_toml_with_their_comments() {
    for mut rng in seeds(10) {
        let conditions =
            rng.several(3, 3, |rng| random::condition(rng, 2, true, &random::any_test));
        let made = |name| recipe(KIND, name, &random::technique(&mut rng, name, &conditions));
        let mut recipes = TECHNIQUES.map(made).to_vec();
        let text = recipe_file::write(&recipes, "");
        assert_eq!(recipe_file::parse(&text).unwrap(), recipes);

        let commented = format!("# Ours.\n{text}")
            .replace("[[recipe]]", "# Above.\n[[recipe]]")
            .replace("kind = \"K\"", "kind = \"K\" # Beside.")
            + "# The end.\n";
        let again = recipe_file::write(&recipes, &commented);
        assert_eq!(again, commented);

        recipes.remove(rng.usize(..recipes.len()));
        recipes.push(recipe("Other", "added", "type = 'words', source = 's'"));
        let edited = recipe_file::write(&recipes, &commented);
        assert_eq!(recipe_file::parse(&edited).unwrap(), recipes);
        let comments = ["# Ours.", "# Above.", "# Beside.", "# The end."];
        assert_eq!(comments.map(|comment| edited.matches(comment).count()), [1, 14, 14, 1]);
    }
}

/// How the query ran, and the keys of its rows.
fn answer(report: &Report) -> (Option<Strategy>, String) {
    (Some(report.route().strategy()), oracle::rows_of(report).join(" "))
}

fn says(report: &Report, words: &str) -> bool {
    report.judged().diagnostics.iter().any(|diagnostic| diagnostic.message.contains(words))
}

#[test]
fn a_stale_flag_serves_nothing_until_it_is_refreshed() {
    let day = |n: u8| entity(&format!("K, {n}"), &format!("t = DATE(2020, 12, {n})"));
    let mut fixture = Fixture::new(&[27, 30, 31].map(day), Vec::new());
    let recent = recipe(KIND, "recent", "type = 'flag', when = 't > NOW() - INTERVAL 3 DAY'");
    fixture.declare(&[], &[recent.as_of(Some(NOW))]).unwrap();
    let at = |now| {
        Request::new("SELECT * FROM K WHERE t > NOW() - INTERVAL 3 DAY")
            .with(|settings| settings.now = Some(now))
    };
    let by_flag = |rows: &str| (Some(Strategy::Equalities), rows.to_owned());
    assert_eq!(answer(&fixture.run(&at(NOW + 1))), by_flag("KEY(K, 30) KEY(K, 31)"));

    // A day later the old flag lets too many through, and a residual filter mends that.
    let later = fixture.run(&at(NOW + DAY));
    assert_eq!(answer(&later).1, "KEY(K, 31)");
    assert!(says(&later, "recent is stale in 1 entity"));

    // Earlier it lets too few through, so it cannot be used.
    let earlier = fixture.run(&at(NOW - 3 * DAY));
    assert_eq!(
        answer(&earlier),
        (Some(Strategy::Subqueries), "KEY(K, 27) KEY(K, 30) KEY(K, 31)".to_owned())
    );

    let refreshed = fixture.write(|writer| writer.refresh(NOW + DAY)).unwrap();
    let (_, counts) = &refreshed[0];
    assert_eq!((counts.visited, counts.stale), (1, 1));

    let fresh = fixture.run(&at(NOW + DAY));
    assert_eq!(answer(&fresh), by_flag("KEY(K, 31)"));
    assert_eq!(fresh.run().discarded, 0);
}

#[test]
fn a_changed_recipe_leaves_no_old_rows_behind() {
    let entities = [entity("K, 1", "s = 'ab'; n = 1"), entity("K, 2", "s = 'ba'; n = 2")];
    let mut fixture = Fixture::new(&entities, vec![index(KIND, "ends n")]);
    for (technique, pattern, row) in
        [("prefixes", "a%", "KEY(K, 1)"), ("suffixes", "%a", "KEY(K, 2)")]
    {
        let ends = recipe(KIND, "ends", &format!("type = '{technique}', source = 's'"));
        fixture.write(|writer| writer.define(writer.indexes().to_vec(), vec![ends])).unwrap();
        for order in ["", "ORDER BY n"] {
            let gql = format!("SELECT * FROM K WHERE s LIKE '{pattern}' {order}");
            let report = fixture.run(&request(&gql, &Profile::LEGACY));
            assert_eq!(answer(&report), (Some(Strategy::Equalities), row.to_owned()));
        }
    }
}

#[test]
fn an_entity_over_a_limit_is_named_and_nothing_changes() {
    let many = format!("[{}]", joined(0..150, ", "));
    let wide = |path| entity(path, &format!("a = {many}; b = {many}"));
    let small = entity("K, 1", "a = 1; b = 1");
    let mut fixture = Fixture::new(&[small.clone(), wide("K, 'wide'")], vec![index("L", "a b")]);
    let before = fixture.entities();

    let pairs = "type = 'tokens', pairs = [['a', 'b']], parts = [\
        { label = 'a', type = 'value', source = 'a' }, { label = 'b', type = 'value', source = 'b' }]";
    let long = entity("K, 3", &format!("s = '{}'", "x".repeat(1501)));

    // The delete is there to be taken back with the put.
    let mut put = |entity| {
        fixture.write(|writer| {
            writer.delete(&small.key, &[])?;
            writer.put(&entity).map(drop)
        })
    };
    let refusals = [
        (put(wide("L, 2")), "KEY(L, 2)", "22,800 index entries"),
        (put(long), "KEY(K, 3)", "1,501 bytes"),
        (fixture.declare(&[index(KIND, "a b")], &[]), "KEY(K, 'wide')", "22,800 index entries"),
        (
            fixture.declare(&[], &[recipe(KIND, "all", pairs)]),
            "KEY(K, 'wide')",
            "23,100 index entries",
        ),
    ];
    for (outcome, key, count) in refusals {
        let message = outcome.unwrap_err().to_string();
        assert!(message.contains(key) && message.contains(count), "{message}");
    }

    assert!(fixture.entities() == before);
    assert_eq!((fixture.snapshot.indexes().len(), fixture.snapshot.recipes().len()), (1, 0));
    assert_eq!(fixture.write(|writer| writer.rebuild()).unwrap(), [""; 0]);
}

fn book(number: usize) -> Entity {
    let title = ["apple pie", "happy days", "pap"][number % 3];
    let status = ["draft", "unpublished"][number % 2];
    let category = ["sports", "cooking", "art", "law", "war"][number % 5];
    let price = number * 250;
    let fields =
        format!("title = '{title}'; status = '{status}'; category = '{category}'; price = {price}");
    entity(&format!("Book, {}", number + 1), &fields)
}

#[test]
fn the_proposed_recipes_turn_a_search_into_one_query_of_equalities() {
    let mut fixture = Fixture::new(&(0..60).map(book).collect::<Vec<_>>(), Vec::new());
    let gql = "SELECT * FROM Book WHERE title LIKE '%app%' AND status != 'unpublished' \
        AND category IN ARRAY('sports', 'cooking') AND price >= 5000 AND price < 10000";
    let request = request(gql, &Profile::LEGACY);
    fixture.derive_for(&request);
    let report = fixture.run(&request);
    assert_eq!(
        answer(&report),
        (Some(Strategy::Equalities), "KEY(Book, 31) KEY(Book, 37)".to_owned())
    );

    let route = report.route();
    assert_eq!(route.sent.len(), 1);
    let sent = &route.sent[0].query;
    assert!(sent.filter.tests().all(|test| test.op.keyword() == "="), "{sent}");
    assert!(route.indexes().iter().all(|index| index.is_built_in()));
    assert_eq!(route.recipes().len(), 4);
}

#[test]
fn a_sequence_counts_and_pages_past_the_cap_until_it_has_a_gap() {
    let entities: Vec<_> = (1..=2100).map(|n| entity(&format!("K, {n}"), "")).collect();
    let mut fixture = Fixture::new(&entities, Vec::new());
    let count = request("SELECT COUNT(*) FROM K", &Profile::GAE2009);
    let page = request("SELECT * FROM K LIMIT 2 OFFSET 2000", &Profile::GAE2009);
    let counted = |report: Report| report.run().aggregates[0].1.as_int().unwrap();

    let capped = fixture.run(&count);
    assert!(says(&capped, "stopped at the cap of 1,000"));
    assert_eq!(counted(capped), 1000);

    fixture.derive_for(&count);
    assert_eq!(counted(fixture.run(&count)), 2100);
    let by_id = (Some(Strategy::SequenceId), "KEY(K, 2001) KEY(K, 2002)".to_owned());
    assert_eq!(answer(&fixture.run(&page)), by_id);

    fixture.write(|writer| writer.delete(&entities[6].key, &[])).unwrap();
    let report = fixture.run(&page);
    assert!(says(&report, "id 7 is missing"));
    assert_eq!(answer(&report), (Some(Strategy::Scan), "KEY(K, 2002) KEY(K, 2003)".to_owned()));
}
