//! Every rewrite returns the plain evaluator's rows, by queries that the profile accepts.

use std::collections::BTreeSet;

use fastrand::Rng;

use crate::derive::Recipe;
use crate::engine::{Report, Request, Routing, Verdict};
use crate::exec::Window;
use crate::model::text::joined;
use crate::model::{Entity, Progress};
use crate::plan::Strategy;
use crate::query::parse_filter;
use crate::rules::Profile;
use crate::testing::fixture::{Fixture, recipe, request};
use crate::testing::random::{self, DAY, Dice, KIND, NOW, PROPERTIES, TECHNIQUES};
use crate::testing::{assert_no_faults, oracle, seeds, world};

/// Where a world's flags and queries get their tests from.
type TestSource = fn(&mut Rng) -> String;

/// What is random about one world's queries.
struct Vocabulary {
    tests: TestSource,
    /// The conditions of the world's flags.
    flag_conditions: Vec<String>,
}

/// Tests that name a derived property outright.
const ON_DERIVED: [&str; 8] = [
    "flag0 = TRUE",
    "ngrams = 'a'",
    "ngrams > 'a'",
    "reversed < 'b'",
    "tokens = 'n#1'",
    "seq > 4",
    "bitmask >= 9",
    "flag3 = FALSE",
];

/// Declares one recipe of each technique, more or less, and gives the conditions of the flags.
fn derive_at_random(rng: &mut Rng, fixture: &mut Fixture, tests: TestSource) -> Vec<String> {
    let mut conditions = rng.several(3, 3, |rng| random::condition(rng, 2, true, &tests));
    conditions.push(random::clock_test(rng));

    let mut recipes = Vec::new();
    for (number, condition) in conditions.iter().enumerate() {
        let flag = random::technique(rng, "flag", std::slice::from_ref(condition));
        recipes.push(recipe(KIND, &format!("flag{number}"), &flag));
    }
    // These are all the techniques but flags, the sequence id, and shards, which need tidier data.
    for name in &TECHNIQUES[1..13] {
        if !rng.one_in(4) {
            recipes.push(recipe(KIND, name, &random::technique(rng, name, &conditions)));
        }
    }

    // A flag that was saved some time ago may have gone stale.
    let saved_at = NOW - rng.pick(&[0, 1, DAY, 2 * DAY]);
    let recipes: Vec<_> = recipes.iter().map(|recipe| recipe.as_of(Some(saved_at))).collect();
    fixture.declare(&[], &recipes).unwrap();

    let sequence = recipe(KIND, "seq", &random::technique(rng, "sequence", &[]));
    if fixture.declare(&[], &[sequence]).is_err() {
        // A list gives no order to number by.
        fixture.declare(&[], &[recipe(KIND, "seq", "type = 'sequence'")]).unwrap();
    }
    // A deletion may leave a gap in the sequence.
    if rng.one_in(4) {
        let gone = rng.pick(&fixture.entities());
        fixture.write(|writer| writer.delete(&gone.key, &[])).unwrap();
    }
    conditions
}

impl Vocabulary {
    fn test(&self, rng: &mut Rng) -> String {
        match rng.u8(..20) {
            0..4 => rng.pick(&self.flag_conditions),
            // A token list may save this pair as one token.
            4 => format!("n = {} AND l = {}", rng.u8(..4), rng.u8(..4)),
            5 => rng.pick(&ON_DERIVED).into(),
            _ => (self.tests)(rng),
        }
    }

    fn request(&self, rng: &mut Rng) -> Request {
        let gql = if rng.one_in(16) { count_or_offset(rng) } else { self.filtered_query(rng) };
        let auto_index = rng.bool();
        let mut request = request(&gql, rng.pick(&Profile::ALL));
        request.settings.now = Some(NOW);
        request.settings.auto_index = auto_index;
        request
    }

    fn filtered_query(&self, rng: &mut Rng) -> String {
        let most_clauses = rng.pick(&[1, 1, 2, 3]);
        let test = |rng: &mut Rng| self.test(rng);
        let clauses = rng.several(1, most_clauses, |rng| random::condition(rng, 1, true, &test));
        let derived = rng.pick(&["n", "flag0", "ngrams", "reversed", "buckets", "seq", "tokens"]);
        random::query(rng, clauses, &[PROPERTIES, &[derived]].concat())
    }

    /// Leaves one recipe on and asks for something that it can look up, so that the techniques which
    /// rarely fit a clause, or lose to another, get their turn.
    fn request_for_one_recipe(&self, rng: &mut Rng, recipes: &[Recipe]) -> Request {
        let aim = rng.pick(recipes);
        let mut clauses = Vec::from_iter(test_served_by(&aim, rng));
        clauses.extend(rng.several(0, 1, |rng| {
            if rng.bool() { rng.pick(&self.flag_conditions) } else { (self.tests)(rng) }
        }));
        let gql = random::query(rng, clauses, PROPERTIES);

        let mut request = self.request(rng).asking(&gql);
        for other in recipes.iter().filter(|recipe| recipe.name != aim.name) {
            request.settings.switched_off_recipes.push((other.kind.clone(), other.name.clone()));
        }
        request
    }
}

/// An aggregation that today's Datastore could work out, once a recipe has rewritten its filter.
fn aggregation_for(recipe: &Recipe, rng: &mut Rng) -> Option<Request> {
    let function =
        rng.pick(&["COUNT(*)", "COUNT_UP_TO(3)", "SUM(n)", "AVG(l)", "COUNT(*), SUM(n)"]);
    let gql = format!("SELECT {function} FROM K WHERE {}", test_served_by(recipe, rng)?);
    Some(request(&gql, &Profile::FIRESTORE).with(|settings| {
        settings.now = Some(NOW);
        settings.auto_index = true;
    }))
}

/// A query with no filter, which a sequence id might answer.
fn count_or_offset(rng: &mut Rng) -> String {
    let order = rng.pick(&["", "ORDER BY n", "ORDER BY t", "ORDER BY seq", "ORDER BY __key__"]);
    let page =
        rng.pick(&["* FROM K {} LIMIT 3 OFFSET 4", "* FROM K {} OFFSET 9", "COUNT(*) FROM K {}"]);
    format!("SELECT {}", page.replace("{}", order))
}

/// A random test that the recipe can look up, if one turns up soon.
fn test_served_by(recipe: &Recipe, rng: &mut Rng) -> Option<String> {
    for _ in 0..200 {
        let test = random::any_test(rng);
        if recipe.technique.lookup(&parse_filter(&test).unwrap().at(NOW)).is_some() {
            return Some(test);
        }
    }
    None
}

/// Declares the indexes and recipes that dslens would propose for the request.
fn declare_what_is_proposed(fixture: &mut Fixture, request: &Request) {
    let routing = fixture.route(&request.with(|settings| settings.auto_index = true));
    let Routing::Routed(ideal) = routing else { return };
    let wanted = ideal.judged.wanted_recipes(&Progress::default()).unwrap();
    let recipes: Vec<_> = wanted.iter().map(|recipe| recipe.as_of(Some(NOW))).collect();
    fixture.declare(&ideal.route.missing(), &recipes).unwrap();
}

/// Each query that is sent must stand on its own, as text, with only the indexes that it names.
fn check_sent(fixture: &Fixture, report: &Report) -> Result<(), String> {
    let route = report.route();
    let settings = report.judged().settings();
    if !settings.auto_index && !route.missing().is_empty() {
        return Err("it scans an index that is not declared".to_owned());
    }

    let mut fetched = BTreeSet::new();
    let mut rows = 0;
    for (sent, requests) in route.sent.iter().zip(&report.run().usage) {
        let query = &sent.query;
        let mut alone = request(&query.to_string(), settings.profile);
        alone.settings.indexes = Some(sent.plan.indexes().into());
        alone.settings.rewrite = false;

        let judged = fixture.judge(&alone);
        if judged.query() != Some(query) {
            return Err(format!("{query} parses as another query"));
        }
        if judged.verdict() != Verdict::Ok {
            return Err(format!("{query} is {}", judged.verdict().name()));
        }

        // An aggregation's reply has no rows to compare.
        if route.client_work().is_none() {
            return Ok(());
        }

        // The rows that are billed must be enough to make the answer from.
        let mut billed = query.clone();
        billed.paging.limit = Some(requests.iter().map(|usage| usage.rows).sum());
        let results = fixture.run(&alone.settings.request(billed)).results;
        rows += results.len() as u64;
        fetched.extend(results.into_iter().map(|entity| entity.key));
    }

    if rows != report.run().requests().map(|usage| usage.rows).sum::<u64>() {
        return Err("it bills rows that its queries do not have".to_owned());
    }
    match report.results.iter().find(|entity| !fetched.contains(&entity.key)) {
        Some(entity) => Err(format!("no query fetches {}", entity.key)),
        None => Ok(()),
    }
}

/// The strategy, the techniques and the steps that an answer went through.
fn features(report: &Report) -> Vec<String> {
    let route = report.route();
    let run = report.run();
    let mut found = vec![format!("{:?}", route.strategy())];
    let Some(rewrite) = &route.rewrite else { return found };

    let recipes: Vec<_> = rewrite.steps.iter().filter_map(|step| step.recipe()).collect();
    for recipe in &recipes {
        let fields = serde_json::to_value(recipe).unwrap();
        found.push(fields["type"].as_str().unwrap().to_owned());
    }

    let diagnostics = &report.judged().diagnostics;
    let possible = [
        ("clock flag", recipes.iter().any(|recipe| recipe.moves_with_clock())),
        ("stale flag", diagnostics.iter().any(|diagnostic| diagnostic.rule.id == "stale-recipe")),
        ("pair", route.sent.iter().any(|sent| sent.query.to_string().contains("|l#"))),
        ("discards", run.discarded > 0),
        ("client sort", rewrite.client_sort),
        ("merge", route.sent.len() > 1 && !rewrite.client_sort && !route.query.order.is_empty()),
        ("look-ups", run.looked_up > 0),
        ("aggregated by Datastore", route.client_work().is_none()),
        ("a second batch", run.usage.iter().any(|requests| requests.len() > 1)),
    ];
    for (name, holds) in possible {
        if holds {
            found.push(name.to_owned());
        }
    }
    found
}

/// What has come of the requests that have been tried.
#[derive(Default)]
struct StrategyResults {
    faults: Vec<String>,
    /// The features of the right answers that had rows in them.
    reached: BTreeSet<String>,
}

impl StrategyResults {
    fn try_every_strategy(&mut self, fixture: &Fixture, entities: &[Entity], request: &Request) {
        let heading = request.heading();
        let mut taken = Vec::new();
        for asked in Strategy::ALL {
            let routing = fixture.route(&request.with(|settings| settings.strategy = Some(asked)));
            let Some(route) = routing.route().cloned() else {
                let diagnostics = &routing.judged().diagnostics;
                self.faults.push(format!("{heading}\nno route: {diagnostics:?}"));
                return;
            };

            // A strategy that is not open falls back on another.
            let strategy = route.strategy();
            if taken.contains(&strategy) {
                continue;
            }
            taken.push(strategy);

            let report = routing.collect(&Window::ALL, &Progress::default()).unwrap();
            let mut outcome = oracle::check(&report, entities);
            if outcome.is_ok() && route.rewrite.is_some() {
                outcome = check_sent(fixture, &report);
            }

            if let Err(fault) = outcome {
                let sent = joined(route.sent.iter().map(|sent| &sent.query), "; ");
                self.faults.push(format!("{strategy:?} {heading}\nsent {sent}\n{fault}"));
            } else if report.run().rows > 0 {
                self.reached.extend(features(&report));
            }
        }
    }
}

#[test]
fn every_strategy_returns_the_evaluators_rows() {
    let mut results = StrategyResults::default();
    for mut rng in seeds(18) {
        let mut fixture = world::fixture(&mut rng);
        let tests =
            rng.pick::<TestSource>(&[random::any_test, random::any_test, random::list_test]);
        let flag_conditions = derive_at_random(&mut rng, &mut fixture, tests);
        let vocabulary = Vocabulary { tests, flag_conditions };

        let recipes = fixture.snapshot.recipes();
        let mut requests = rng.several(20, 20, |rng| vocabulary.request(rng));
        requests.extend(rng.several(20, 20, |rng| vocabulary.request_for_one_recipe(rng, recipes)));
        requests.extend(recipes.iter().filter_map(|recipe| aggregation_for(recipe, &mut rng)));
        for request in &requests[..3] {
            declare_what_is_proposed(&mut fixture, request);
        }

        let entities = world::visible(&fixture);
        for request in &requests {
            results.try_every_strategy(&fixture, &entities, request);
        }
    }
    assert_no_faults(results.faults);

    let others = [
        "clock flag",
        "stale flag",
        "pair",
        "discards",
        "client sort",
        "merge",
        "look-ups",
        "aggregated by Datastore",
        "a second batch",
    ];
    let strategies = Strategy::ALL.map(|strategy| format!("{strategy:?}"));
    let techniques = TECHNIQUES.into_iter().filter(|name| *name != "shard");
    let wanted = techniques.chain(others).chain(strategies.iter().map(String::as_str));
    let missed: Vec<_> = wanted.filter(|feature| !results.reached.contains(*feature)).collect();
    assert!(missed.is_empty(), "no case with rows reached {missed:?}");
}
