//! Designs, held to the plain evaluator and to their own figures.

use crate::derive::{Recipe, Technique};
use crate::design::{Brief, Goal, Proposal};
use crate::engine::Settings;
use crate::formats::{Found, ImportOptions, Input, workload};
use crate::model::{Entity, Progress, Value};
use crate::plan::tariff::{OwnPrices, PriceTier, Prices};
use crate::query::{Defaults, Matcher, Written};
use crate::rules::Profile;
use crate::store::Store;
use crate::workspace::Workspace;

use super::fixture::stored;

const PAGE: &str = "-- runs: 100000/day\n-- @low, @high: 0, 3000, 5000, 20000\n\
    SELECT * FROM Book WHERE status != 'discontinued' [[AND category IN @categories]] \
    [[AND price >= @low AND price < @high]] [[AND title LIKE CONCAT('%', @text, '%')]] ORDER BY title LIMIT 5";

fn workspace_of(lines: impl Iterator<Item = String>) -> Workspace {
    let text: String = lines.map(|line| line + "\n").collect();
    let (workspace, mut found) = (Workspace::over(Store::in_memory()).unwrap(), Found::default());
    found.add(Input::embedded("Book.jsonl", text.leak().as_bytes()));
    workspace.import(&found.into(), &ImportOptions::default(), &Progress::default()).unwrap();
    workspace
}

fn books() -> impl Iterator<Item = String> {
    include_str!("../../sample-data/Book.jsonl").lines().take(250).map(str::to_owned)
}

fn design(workspace: &Workspace, profile: &'static Profile, page: &str) -> Proposal {
    let workload = workload::parse("page", page, &Defaults::default()).unwrap();
    let brief = Brief::new(workload, Settings::under(profile));
    brief.design(&workspace.snapshot(), &Progress::default()).unwrap()
}

fn titles<'a>(entities: impl IntoIterator<Item = &'a Entity>) -> Vec<String> {
    let title = |entity: &Entity| {
        entity.indexed_values("title").iter().filter_map(Value::as_text).collect()
    };
    entities.into_iter().map(title).collect()
}

#[test]
fn an_applied_design_gives_the_right_rows_at_the_counts_that_were_priced() {
    for profile in Profile::ALL {
        let workspace = workspace_of(books());
        let proposal = design(&workspace, profile, PAGE);
        let (chosen, everyone) = (proposal.best_at(Goal::Balanced), stored(&workspace.snapshot()));
        assert!(workspace.snapshot().indexes().is_empty());
        assert!(chosen.bill.usd() * 2.0 < proposal.best_at(Goal::Current).bill.usd());
        assert!(proposal.best_at(Goal::Plain).recipes.is_empty());
        for other in &proposal.designs {
            let is_slower = other.effort.scaled_entries.mean > chosen.effort.scaled_entries.mean;
            assert!(is_slower || other.bill.usd() >= chosen.bill.usd(), "{:?}", other.goals);
        }
        // A binding means any value, so the one flag is the literal's.
        assert!(
            chosen
                .recipes
                .iter()
                .filter_map(|it| it.flag())
                .all(|it| it.when().to_string() == "status != 'discontinued'")
        );

        proposal.apply(chosen, &workspace, &Progress::default()).unwrap();
        for (case, way) in proposal.cases.iter().zip(&chosen.ways) {
            let (mut reads, mut entries) = (0, 0);
            for search in &case.searches {
                let report = workspace
                    .run(&Settings::under(profile).request(Written::from(search.clone())))
                    .unwrap();
                let matcher = Matcher::new(&search.filter);
                let mut expected = titles(everyone.iter().filter(|entity| matcher.matches(entity)));
                expected.sort();
                expected.truncate(5);
                assert_eq!(titles(&report.results), expected, "{search}");
                let run = &report.answered().unwrap().run;
                (reads, entries) = (reads + run.reads(profile), entries + run.tree.entries);
            }
            let total = |mean: f64| (mean * case.searches.len() as f64).round() as u64;
            assert_eq!(
                (reads, entries),
                (total(way.effort.reads.mean), total(way.effort.entries.mean)),
                "{}: {}",
                profile.name,
                case.written
            );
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
    let mut random = fastrand::Rng::with_seed(1);
    let title: String = (0..1400).map(|_| random.alphanumeric()).collect();
    let tags: Vec<_> = (0..40).map(|at| format!("t{at}")).collect();
    let giant = serde_json::json!({"title": title, "tags": tags, "price": 1}).to_string();
    let workspace = workspace_of(books().chain([giant]));
    let page = "-- runs: 9000000/day\nSELECT * FROM Book WHERE tags = @tag AND title LIKE CONCAT('%', @text, '%') ORDER BY price LIMIT 5";
    let proposal = design(&workspace, &Profile::FIRESTORE, page);
    for design in &proposal.designs {
        let nearest = design.bill.headroom.as_ref().unwrap();
        assert!(
            nearest.count <= nearest.limit && nearest.key.to_string() == "KEY(Book, 251)",
            "{nearest:?}"
        );
    }
    let fastest = proposal.best_at(Goal::Fastest);
    assert!(!fastest.recipes.is_empty());
    proposal.apply(fastest, &workspace, &Progress::default()).unwrap();
}

#[test]
fn a_list_of_one_value_is_an_equality_where_there_is_no_in() {
    let gql = "SELECT * FROM Book WHERE category IN ARRAY('poetry') LIMIT 3";
    let report = workspace_of(books())
        .run(&Settings::under(&Profile::LEGACY).request(Written::parse(gql, &Defaults::default())))
        .unwrap();
    assert_eq!(report.answered().unwrap().run.reads(&Profile::LEGACY), 4);
}

#[test]
fn the_prices_of_the_settings_reach_designs_and_reports_with_their_tier() {
    let gql = "SELECT * FROM Book WHERE category = 'poetry' LIMIT 5";
    let workspace = workspace_of(books());
    let prices = Prices::new(PriceTier::UsCentral1, OwnPrices::default());
    let settings = Settings { prices, ..Settings::under(&Profile::FIRESTORE) };

    let request = settings.request(Written::parse(gql, &Defaults::default()));
    let cost = &workspace.run(&request).unwrap().to_json()["cost"]["firestore"];
    assert_eq!(cost["tier"], "us-central1");
    assert_eq!(cost["usd_per_million_runs"], 1.5);

    let workload = workload::parse("page", gql, &Defaults::default()).unwrap();
    let brief = Brief::new(workload, settings);
    let regional = brief.design(&workspace.snapshot(), &Progress::default()).unwrap();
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
