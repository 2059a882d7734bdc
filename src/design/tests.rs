//! Designs, held to the plain evaluator and to their own figures.

use serde_json::json;

use crate::application::{OpenedFiles, Setup};
use crate::derive::{Recipe, Technique};
use crate::design::{Brief, Goal, Proposal};
use crate::engine::{Report, Settings};
use crate::formats::{Found, ImportOptions, Input, workload};
use crate::model::{Entity, Progress, Value};
use crate::plan::tariff::{OwnPrices, PriceTier, Prices};
use crate::plan::{Pick, Pin, Tactic};
use crate::query::{Defaults, Matcher, Query};
use crate::rules::Profile;
use crate::store::Store;
use crate::testing::fixture::{parsed, recipe, stored};
use crate::workspace::Workspace;

/// A page of eight shapes, each with a clause that a recipe could serve.
const PAGE: &str = "-- runs: 100000/day\n-- @low, @high: 0, 3000, 5000, 20000\n\
    SELECT * FROM Book WHERE status != 'discontinued' [[AND category IN @categories]] \
    [[AND price >= @low AND price < @high]] [[AND title LIKE CONCAT('%', @text, '%')]] ORDER BY title LIMIT 5";

/// A page that is fastest with one index on two lists, which multiplies their rows.
const TAG_AND_TEXT: &str = "-- runs: 9000000/day\n\
    SELECT * FROM Book WHERE tags = @tag AND title LIKE CONCAT('%', @text, '%') ORDER BY price LIMIT 5";

/// A workspace in memory, whose `Book` entities are these lines of JSON.
fn workspace_of(lines: impl IntoIterator<Item = String>) -> Workspace {
    let text: String = lines.into_iter().map(|line| line + "\n").collect();
    let mut found = Found::default();
    found.add(Input::embedded("Book.jsonl", text.leak().as_bytes()));

    let workspace = Workspace::over(Store::in_memory()).unwrap();
    workspace.import(&found.into(), &ImportOptions::default(), &Progress::default()).unwrap();
    workspace
}

fn books() -> impl Iterator<Item = String> {
    include_str!("../../sample-data/Book.jsonl").lines().take(250).map(str::to_owned)
}

/// A book with a random title of this length, and this many tags.
fn large_book(random: &mut fastrand::Rng, title_length: usize, tag_count: usize) -> String {
    let title: String = (0..title_length).map(|_| random.alphanumeric()).collect();
    let tags: Vec<_> = (0..tag_count).map(|number| format!("t{number}")).collect();
    json!({"title": title, "tags": tags, "price": 1}).to_string()
}

fn design(workspace: &Workspace, profile: &'static Profile, page: &str) -> Proposal {
    brief(profile, page).design(workspace, &Progress::default()).unwrap()
}

fn brief(profile: &'static Profile, page: &str) -> Brief {
    let workload = workload::parse("page", page, &Defaults::default()).unwrap();
    Brief::new(workload, Settings::under(profile))
}

fn run(workspace: &Workspace, profile: &'static Profile, query: Query) -> Report {
    workspace.run(&Settings::under(profile).request(query)).unwrap()
}

fn titles<'a>(entities: impl IntoIterator<Item = &'a Entity>) -> Vec<String> {
    let mut titles = Vec::new();
    for entity in entities {
        titles.push(entity.indexed_values("title").iter().filter_map(Value::as_text).collect());
    }
    titles
}

/// The titles that a search of [`PAGE`] should give, by the plain evaluator.
fn expected_titles(search: &Query, entities: &[Entity]) -> Vec<String> {
    let matcher = Matcher::new(&search.filter);
    let mut expected = titles(entities.iter().filter(|entity| matcher.matches(entity)));
    expected.sort();
    expected.truncate(5);
    expected
}

/// Checks that each design for [`PAGE`] is what its goal says.
fn assert_goals_are_met(proposal: &Proposal) {
    let chosen = proposal.best_at(Goal::Balanced);
    assert!(chosen.bill.usd() * 2.0 < proposal.best_at(Goal::Current).bill.usd());
    assert!(proposal.best_at(Goal::Plain).recipes.is_empty());

    for other in &proposal.designs {
        let is_slower = other.effort.scaled_entries.mean > chosen.effort.scaled_entries.mean;
        assert!(is_slower || other.bill.usd() >= chosen.bill.usd(), "{:?}", other.goals);
    }

    // A binding means any value, so the one flag is the literal's.
    for flag in chosen.recipes.iter().filter_map(Recipe::flag) {
        assert_eq!(flag.when().to_string(), "status != 'discontinued'");
    }
}

#[test]
fn an_applied_design_gives_the_right_rows_at_the_counts_that_were_priced() {
    for profile in Profile::ALL {
        let workspace = workspace_of(books());
        let entities = stored(&workspace.snapshot());
        let proposal = design(&workspace, profile, PAGE);
        assert!(workspace.snapshot().indexes().is_empty());
        assert_goals_are_met(&proposal);

        let chosen = proposal.best_at(Goal::Balanced);
        proposal.apply(chosen, &workspace, &Progress::default()).unwrap();
        for (case, way) in proposal.cases.iter().zip(&chosen.ways) {
            let mut reads = 0;
            let mut entries = 0;
            for search in &case.searches {
                let report = run(&workspace, profile, search.clone());
                assert_eq!(titles(&report.results), expected_titles(search, &entities), "{search}");
                reads += report.run().reads(profile);
                entries += report.run().tree.entries;
            }

            let searches = case.searches.len() as f64;
            let priced_reads = (way.effort.reads.mean * searches).round() as u64;
            let priced_entries = (way.effort.entries.mean * searches).round() as u64;
            assert_eq!(reads, priced_reads, "{}: {}", profile.name, case.written);
            assert_eq!(entries, priced_entries, "{}: {}", profile.name, case.written);
        }
    }
}

#[test]
fn without_merges_a_sorted_text_search_gets_an_index_on_one_gram() {
    let page = "-- runs: 100000/day\n-- entities: Book 5000000\n\
        SELECT * FROM Book WHERE title LIKE CONCAT('%', @text, '%') ORDER BY price LIMIT 5";
    let proposal = design(&workspace_of(books()), &Profile::GAE2009, page);
    let chosen = proposal.best_at(Goal::Balanced);
    let [Recipe { name, technique: Technique::Ngrams(grams), .. }] = &chosen.recipes[..] else {
        panic!("{:?}", chosen.recipes)
    };
    assert!(grams.first_only);
    let indexes: Vec<_> = chosen.indexes.iter().map(ToString::to_string).collect();
    assert_eq!(indexes, [format!("Book({name}, price)")]);
}

#[test]
fn no_design_takes_the_largest_entity_past_a_limit() {
    let giant = large_book(&mut fastrand::Rng::with_seed(1), 1400, 40);
    let workspace = workspace_of(books().chain([giant]));

    let proposal = design(&workspace, &Profile::FIRESTORE, TAG_AND_TEXT);
    for design in &proposal.designs {
        let nearest = design.bill.headroom.as_ref().unwrap();
        assert!(nearest.count <= nearest.limit, "{nearest:?}");
        assert_eq!(nearest.key.to_string(), "KEY(Book, 251)");
    }

    let fastest = proposal.best_at(Goal::Fastest);
    assert!(!fastest.recipes.is_empty());
    proposal.apply(fastest, &workspace, &Progress::default()).unwrap();
}

#[test]
fn no_design_passes_a_limit_on_an_entity_that_is_the_largest_only_in_combination() {
    let words = ["apple", "birch", "cedar", "maple", "olive", "poppy", "tulip"];
    let mut random = fastrand::Rng::with_seed(1);
    let mut lines = Vec::new();
    for number in 0..2001 {
        let tags = [format!("t{}", number % 10)];
        let book = json!({"title": words[number % 7], "tags": tags, "price": random.u16(..1000)});
        lines.push(book.to_string());
    }

    // Many books have longer titles than the last one, and many have more tags. But only it has
    // enough of both to pass a limit in an index on its tags and its title's grams. The kind is
    // large enough that only every other book is weighed as typical, and the last is not.
    for _ in 0..21 {
        lines.push(large_book(&mut random, 1400, 1));
        lines.push(large_book(&mut random, 5, 45));
    }
    lines.push(large_book(&mut random, 1000, 40));
    let workspace = workspace_of(lines);

    let proposal = design(&workspace, &Profile::FIRESTORE, TAG_AND_TEXT);
    let fastest = proposal.best_at(Goal::Fastest);
    assert!(!fastest.recipes.is_empty());
    proposal.apply(fastest, &workspace, &Progress::default()).unwrap();
}

#[test]
fn a_pin_loses_no_row_when_its_recipe_has_become_a_range_on_a_list() {
    let workspace = workspace_of([r#"{"title": "both", "tags": ["ab", "cd"]}"#.to_owned()]);
    let query = parsed("SELECT * FROM Book WHERE tags LIKE '%b' AND tags LIKE '%d'");
    let tactic = Tactic { picks: vec![Pick::Recipe("endings".to_owned()); 2], ..Tactic::default() };
    let pins = [Pin { shape: query.clone(), tactic }];
    let recipes = [recipe("Book", "endings", "type = 'reversed', source = 'tags'")];
    let saving = Settings::under(&Profile::FIRESTORE).saving();
    workspace.adopt(&[], &recipes, &pins, saving, &Progress::default()).unwrap();

    assert_eq!(titles(&run(&workspace, &Profile::FIRESTORE, query).results), ["both"]);
}

#[test]
fn a_list_of_one_value_is_an_equality_where_there_is_no_in() {
    let query = parsed("SELECT * FROM Book WHERE category IN ARRAY('poetry') LIMIT 3");
    let report = run(&workspace_of(books()), &Profile::LEGACY, query);
    assert_eq!(report.run().reads(&Profile::LEGACY), 4);
}

#[test]
fn the_prices_of_the_settings_reach_designs_and_reports_with_their_tier() {
    let gql = "SELECT * FROM Book WHERE category = 'poetry' LIMIT 5";
    let workspace = workspace_of(books());
    let prices = Prices::new(PriceTier::UsCentral1, OwnPrices::default());
    let settings = Settings { prices, ..Settings::under(&Profile::FIRESTORE) };

    let request = settings.request(parsed(gql));
    let cost = &workspace.run(&request).unwrap().to_json()["cost"]["firestore"];
    assert_eq!(cost["tier"], "us-central1");
    assert_eq!(cost["usd_per_million_runs"], 1.5);

    let workload = workload::parse("page", gql, &Defaults::default()).unwrap();
    let brief = Brief::new(workload, settings);
    let regional = brief.design(&workspace, &Progress::default()).unwrap();
    let usual = design(&workspace, &Profile::FIRESTORE, gql);
    assert_eq!(regional.brief.price_list().tier, "us-central1");
    assert_eq!(regional.designs[0].bill.reads_usd * 2.0, usual.designs[0].bill.reads_usd);
}

#[test]
fn a_backfill_pays_only_for_the_index_rows_that_it_adds() {
    let page = "-- runs: 100000/day\n-- entities: Book 100000\n\
        SELECT * FROM Book WHERE status != 'discontinued' ORDER BY price LIMIT 5";
    let proposal = design(&workspace_of(books()), &Profile::GAE2009, page);
    let chosen = proposal.best_at(Goal::Balanced);
    assert_eq!((chosen.recipes.len(), chosen.indexes.len()), (1, 1));

    // Each entity is read, and written with the flag's two built-in rows and one composite row.
    let operations = 1.0 + 1.0 + 3.0;
    assert!((chosen.migration.usd - operations * 0.06).abs() < 1e-9, "{}", chosen.migration.usd);
}

/// Books that were saved a minute apart.
fn dated_books() -> impl Iterator<Item = String> {
    (0..300).map(|at| {
        let saved = format!("2024-01-01T{:02}:{:02}:00Z", at / 60, at % 60);
        json!({"title": format!("{at:03}"), "saved": saved, "shelf": at % 3}).to_string()
    })
}

#[test]
fn a_rising_sort_is_sharded_only_when_the_saves_need_it() {
    let page = "SELECT * FROM Book WHERE shelf = 1 ORDER BY saved DESC LIMIT 5";
    let workspace = workspace_of(dated_books());
    for calm in ["-- saves: Book 400/second", "-- saves: Book 2000/second\n-- rising: Book none"] {
        let proposal = design(&workspace, &Profile::FIRESTORE, &format!("{calm}\n{page}"));
        assert!(proposal.designs.iter().all(|it| it.recipes.is_empty() && it.hot_spots.is_empty()));
    }

    let proposal =
        design(&workspace, &Profile::FIRESTORE, &format!("-- saves: Book 2000/second\n{page}"));
    assert_eq!(proposal.best_at(Goal::Plain).hot_spots_kept(), 1);
    let chosen = proposal.best_at(Goal::Cheapest);
    assert_eq!(chosen.hot_spots_kept(), 0);
    assert_eq!(chosen.recipes[0].shard().unwrap().shards, 4);
    // Each of the four queries of keys is a read, and so is each of the five entities.
    assert_eq!(chosen.effort.reads.mean, 9.0);

    proposal.apply(chosen, &workspace, &Progress::default()).unwrap();
    let report = run(&workspace, &Profile::FIRESTORE, parsed(page));
    assert_eq!(report.route().shards(), [0, 1, 2, 3]);
    assert_eq!(titles(&report.results), ["298", "295", "292", "289", "286"]);
}

#[test]
fn nothing_is_sharded_if_another_shape_keeps_the_property_indexed() {
    let pages = "-- saves: Book 2000/second\n\
        SELECT * FROM Book ORDER BY saved DESC LIMIT 5; SELECT * FROM Book ORDER BY shelf, saved LIMIT 5";
    let proposal = design(&workspace_of(dated_books()), &Profile::FIRESTORE, pages);
    let chosen = proposal.best_at(Goal::Balanced);
    assert!(chosen.recipes.is_empty());
    assert_eq!(chosen.hot_spots[0].needed_by, [0, 1]);
}

#[test]
fn a_total_costs_a_read_for_each_thousand_entries_and_a_capped_one_a_single_read() {
    let page = "-- entities: Book 30000000\n-- runs: 100000/day\n\
        SELECT COUNT(*) FROM Book WHERE shelf = 1 AND title != '000'";
    let proposal = design(&workspace_of(dated_books()), &Profile::FIRESTORE, page);
    let chosen = proposal.best_at(Goal::Cheapest);
    assert!(chosen.ways[0].example.client_work().is_none());

    // Three million counts a month, each of ten million entries, at $0.06 for 100,000 reads.
    let total = &chosen.totals[0];
    assert_eq!((total.exact_usd.round(), chosen.bill.reads_usd.round()), (18_000.0, 18_000.0));
    assert!((total.capped_usd - 1.8).abs() < 1e-6, "{total:?}");
    assert_eq!(total.by_sequence_usd, None);
}

#[test]
fn a_budget_is_kept_and_each_further_index_has_its_saving() {
    let workspace = workspace_of(books());
    let page = format!("-- entities: Book 5000000\n{PAGE}");
    let unlimited = design(&workspace, &Profile::FIRESTORE, &page);
    assert!(unlimited.best_at(Goal::Cheapest).indexes.len() > 1);

    for budget in [0, 1] {
        let brief = Brief { max_indexes: Some(budget), ..brief(&Profile::FIRESTORE, &page) };
        let proposal = brief.design(&workspace, &Progress::default()).unwrap();
        assert!(proposal.designs.iter().all(|design| design.indexes.len() <= budget));

        let further = &proposal.best_at(Goal::Cheapest).further_indexes;
        assert_eq!(further[0].max_indexes, budget + 1);
        assert!(further.iter().any(|it| it.usd_saved_a_month > 0.0), "{further:?}");
        assert!(further.iter().all(|it| it.added.is_empty() == (it.usd_saved_a_month == 0.0)));
    }
}

#[test]
fn no_index_of_the_cheapest_design_can_be_dropped_for_a_lower_bill() {
    let page = "-- entities: Book 5000000\n-- runs: 20000/day\nSELECT * FROM Book WHERE \
        [[status = @status]] [[AND category = @category]] [[AND tags = @tag]] ORDER BY [[price | title]] LIMIT 5";
    let proposal = design(&workspace_of(books()), &Profile::FIRESTORE, page);
    let cheapest = proposal.best_at(Goal::Cheapest);
    assert!(cheapest.indexes.len() > 1);

    let saving = Settings::under(&Profile::FIRESTORE).saving();
    for left_out in 0..cheapest.indexes.len() {
        let mut rest = cheapest.indexes.clone();
        rest.remove(left_out);
        let workspace = workspace_of(books());
        workspace.adopt(&rest, &cheapest.recipes, &[], saving, &Progress::default()).unwrap();
        let without = design(&workspace, &Profile::FIRESTORE, page);
        assert!(without.best_at(Goal::Current).bill.usd() > cheapest.bill.usd(), "{rest:?}");
    }
}

#[test]
fn other_queries_keep_their_indexes_and_count_against_the_quota() {
    let workspace = workspace_of(books());
    let mut found = Found::default();
    let indexes = "indexes:\n\
        - {kind: Book, properties: [{name: status}, {name: price}]}\n\
        - {kind: Book, properties: [{name: tags}, {name: price}]}\n";
    let others = "SELECT * FROM Book WHERE status = 'draft' ORDER BY price;\n\
        SELECT * FROM Shop WHERE city = 'Oslo' ORDER BY name;";
    found.add(Input::embedded("index.yaml", indexes.as_bytes()));
    found.add(Input::embedded("others.gql", others.as_bytes()));
    workspace.import(&found.into(), &ImportOptions::default(), &Progress::default()).unwrap();

    let setup = Setup::under(&Profile::FIRESTORE);
    let application = OpenedFiles::default().application(&workspace, setup).ok();
    let page = "SELECT * FROM Book WHERE category = @category ORDER BY title LIMIT 5";
    let brief = Brief { application, ..brief(&Profile::FIRESTORE, page) };
    let proposal = brief.design(&workspace, &Progress::default()).unwrap();

    let migration = &proposal.best_at(Goal::Balanced).migration;
    let spare: Vec<_> = migration.spare_indexes.iter().map(ToString::to_string).collect();
    assert_eq!(spare, ["Book(tags, price)"]);
    // Two are declared, the shops lack one, and the page needs one.
    assert_eq!(migration.indexes_in_quota, 4);
    // Only another query uses the status, and it is not offered for exclusion either.
    let unqueried = &proposal.kinds[0].unqueried.properties;
    assert!(unqueried.contains(&"tags".to_owned()) && !unqueried.contains(&"status".to_owned()));
}

#[test]
fn the_designs_are_shown_with_estimates_before_they_are_counted() {
    let shown = std::cell::OnceCell::new();
    let show = |proposal| assert!(shown.set(proposal).is_ok());
    let brief = brief(&Profile::FIRESTORE, PAGE);
    let counted =
        brief.design_showing(&workspace_of(books()), &Progress::default(), &show).unwrap();

    let estimated = shown.get().unwrap();
    assert!(counted.is_counted() && !estimated.is_counted());
    let [early, late] = [estimated, &counted].map(|it| it.best_at(Goal::Balanced).bill.usd());
    assert!((early / late - 1.0).abs() < 0.1, "{early} and {late}");
}
