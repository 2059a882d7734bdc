//! Every rewrite returns the plain evaluator's rows, by queries that the profile accepts.

use std::collections::BTreeSet;

use fastrand::Rng;

use super::fixture::{Fixture, recipe, request};
use super::random::{self, DAY, Dice, KIND, NOW, PROPERTIES, TECHNIQUES};
use super::{assert_no_faults, oracle, seeds, world};
use crate::derive::Recipe;
use crate::engine::{Report, Request, Routing, Verdict};
use crate::exec::Window;
use crate::model::text::joined;
use crate::model::{Entity, Progress};
use crate::plan::Strategy;
use crate::query::parse_filter;
use crate::rules::Profile;

/// Where a world's flags and queries get their tests from.
type Theme = fn(&mut Rng) -> String;

/// Declares one recipe of each technique, more or less, and gives the conditions of its flags.
fn derive_at_random(rng: &mut Rng, fixture: &mut Fixture, theme: Theme) -> Vec<String> {
    let condition = |rng: &mut Rng| random::condition(rng, 2, true, &theme);
    let mut conditions = rng.several(3, 3, condition);
    conditions.push(random::clock_test(rng));
    let mut recipes = Vec::new();
    for (at, condition) in conditions.iter().enumerate() {
        let flag = random::technique(rng, "flag", std::slice::from_ref(condition));
        recipes.push(recipe(KIND, &format!("flag{at}"), &flag));
    }
    for name in &TECHNIQUES[1..12] {
        if !rng.one_in(4) {
            recipes.push(recipe(KIND, name, &random::technique(rng, name, &conditions)));
        }
    }
    let saved_at = NOW - rng.pick(&[0, 1, DAY, 2 * DAY]);
    let recipes: Vec<_> = recipes.iter().map(|it| it.as_of(Some(saved_at))).collect();
    fixture.declare(&[], &recipes).unwrap();
    let sequence = recipe(KIND, "seq", &random::technique(rng, "sequence", &[]));
    if fixture.declare(&[], &[sequence]).is_err() {
        // A list gives no order to number by.
        fixture.declare(&[], &[recipe(KIND, "seq", "type = 'sequence'")]).unwrap();
    }
    if rng.one_in(4) {
        let gone = rng.pick(&fixture.entities());
        fixture.write(|writer| writer.delete(&gone.key, &[])).unwrap();
    }
    conditions
}

/// Leaves one recipe on and asks for something that it can look up, so that the techniques which
/// rarely fit a clause, or lose to another, get their turn.
fn aimed_request(
    rng: &mut Rng,
    recipes: &[Recipe],
    conditions: &[String],
    theme: Theme,
) -> Request {
    let aim = rng.pick(recipes);
    let fits = |test: &String| aim.technique.lookup(&parse_filter(test).unwrap().at(NOW)).is_some();
    let mut clauses: Vec<_> =
        (0..200).map(|_| random::any_test(rng)).filter(fits).take(1).collect();
    clauses.extend(rng.several(
        0,
        1,
        |rng| if rng.bool() { rng.pick(conditions) } else { theme(rng) },
    ));
    let others = recipes.iter().filter(|it| it.name != aim.name);
    let off = others.map(|it| (it.kind.clone(), it.name.clone())).collect();
    let gql = random::query(rng, clauses, PROPERTIES);
    random_request(rng, conditions, theme).asking(&gql).with(|it| it.switched_off_recipes = off)
}

fn random_request(rng: &mut Rng, conditions: &[String], theme: Theme) -> Request {
    let test = |rng: &mut Rng| match rng.u8(..20) {
        0..4 => rng.pick(conditions),
        4 => format!("n = {} AND l = {}", rng.u8(..4), rng.u8(..4)),
        5 => rng
            .pick(&[
                "flag0 = TRUE",
                "ngrams = 'a'",
                "ngrams > 'a'",
                "reversed < 'b'",
                "tokens = 'n#1'",
                "seq > 4",
                "bitmask >= 9",
                "flag3 = FALSE",
            ])
            .into(),
        _ => theme(rng),
    };
    let gql = if rng.one_in(16) {
        let order = rng.pick(&["", "ORDER BY n", "ORDER BY t", "ORDER BY seq", "ORDER BY __key__"]);
        let page = rng.pick(&[
            "* FROM K {} LIMIT 3 OFFSET 4",
            "* FROM K {} OFFSET 9",
            "COUNT(*) FROM K {}",
        ]);
        format!("SELECT {}", page.replace("{}", order))
    } else {
        let most = rng.pick(&[1, 1, 2, 3]);
        let clauses = rng.several(1, most, |rng| random::condition(rng, 1, true, &test));
        let derived = rng.pick(&["n", "flag0", "ngrams", "reversed", "buckets", "seq", "tokens"]);
        random::query(rng, clauses, &[PROPERTIES, &[derived]].concat())
    };
    let auto_index = rng.bool();
    request(&gql, rng.pick(&Profile::ALL))
        .with(|it| (it.now, it.auto_index) = (Some(NOW), auto_index))
}

/// Each query that is sent must stand on its own, as text, with only the indexes that it names.
fn check_sent(fixture: &Fixture, report: &Report) -> Result<(), String> {
    let (route, settings) = (report.route(), report.judged().settings());
    if !settings.auto_index && !route.missing().is_empty() {
        return Err("it scans an index that is not declared".to_owned());
    }
    let (mut fetched, mut rows) = (BTreeSet::new(), 0);
    for (sent, requests) in route.sent.iter().zip(&report.run().usage) {
        let query = &sent.query;
        let alone = request(&query.to_string(), settings.profile)
            .with(|it| (it.indexes, it.rewrite) = (Some(sent.plan.indexes().into()), false));
        let judged = fixture.judge(&alone);
        if judged.query() != Some(query) {
            return Err(format!("{query} parses as another query"));
        } else if judged.verdict() != Verdict::Ok {
            return Err(format!("{query} is {}", judged.verdict().name()));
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
    let unfetched = report.results.iter().find(|it| !fetched.contains(&it.key));
    unfetched.map_or(Ok(()), |entity| Err(format!("no query fetches {}", entity.key)))
}

/// What an answer with rows in it went through.
fn features(report: &Report) -> Vec<String> {
    let (route, run) = (report.route(), report.run());
    let mut found = vec![format!("{:?}", route.strategy())];
    let Some(rewrite) = &route.rewrite else { return found };
    let used: Vec<_> = rewrite.steps.iter().filter_map(|step| step.recipe()).collect();
    found.extend(
        used.iter()
            .map(|it| serde_json::to_value(it).unwrap()["type"].as_str().unwrap().to_owned()),
    );
    let flags = [
        ("clock flag", used.iter().any(|recipe| recipe.moves_with_clock())),
        ("stale flag", report.judged().diagnostics.iter().any(|it| it.rule.id == "stale-recipe")),
        ("pair", route.sent.iter().any(|sent| sent.query.to_string().contains("|l#"))),
        ("discards", run.discarded > 0),
        ("client sort", rewrite.client_sort),
        ("merge", route.sent.len() > 1 && !rewrite.client_sort && !route.query.order.is_empty()),
        ("look-ups", run.looked_up > 0),
        ("a second batch", run.usage.iter().any(|requests| requests.len() > 1)),
    ];
    found.extend(flags.into_iter().filter(|(_, holds)| *holds).map(|(name, _)| name.to_owned()));
    found
}

#[derive(Default)]
struct Tally {
    faults: Vec<String>,
    reached: BTreeSet<String>,
}

impl Tally {
    fn try_every_strategy(&mut self, fixture: &Fixture, entities: &[Entity], request: &Request) {
        let mut taken = Vec::new();
        for strategy in Strategy::ALL {
            let routing = fixture.route(&request.with(|it| it.strategy = Some(strategy)));
            let Some(route) = routing.route().cloned() else {
                return self.faults.push(format!(
                    "{}\nno route: {:?}",
                    request.heading(),
                    routing.judged().diagnostics
                ));
            };
            // One that is not open falls back on another.
            if taken.contains(&route.strategy()) {
                continue;
            }
            taken.push(route.strategy());
            let report = routing.collect(&Window::ALL, &Progress::default()).unwrap();
            let mut outcome = oracle::check(&report, entities);
            if outcome.is_ok() && route.rewrite.is_some() {
                outcome = check_sent(fixture, &report);
            }
            if let Err(fault) = outcome {
                let sent = joined(route.sent.iter().map(|sent| &sent.query), "; ");
                self.faults.push(format!(
                    "{:?} {}\nsent {sent}\n{fault}",
                    route.strategy(),
                    request.heading()
                ));
            } else if report.run().rows > 0 {
                self.reached.extend(features(&report));
            }
        }
    }
}

#[test]
fn every_strategy_returns_the_evaluators_rows() {
    let mut tally = Tally::default();
    for mut rng in seeds(18) {
        let mut fixture = world::fixture(&mut rng);
        let theme = rng.pick::<Theme>(&[random::any_test, random::any_test, random::list_test]);
        let conditions = derive_at_random(&mut rng, &mut fixture, theme);
        let recipes = fixture.snapshot.recipes();
        let mut requests = rng.several(20, 20, |rng| random_request(rng, &conditions, theme));
        requests.extend(rng.several(20, 20, |rng| aimed_request(rng, recipes, &conditions, theme)));
        for request in &requests[..3] {
            let Routing::Routed(ideal) = fixture.route(&request.with(|it| it.auto_index = true))
            else {
                continue;
            };
            let proposed: Vec<_> = ideal
                .judged
                .wanted_recipes(&Progress::default())
                .unwrap()
                .iter()
                .map(|it| it.as_of(Some(NOW)))
                .collect();
            let missing = ideal.route.missing();
            fixture.declare(&missing, &proposed).unwrap();
        }
        let entities = world::visible(&fixture);
        requests.iter().for_each(|request| tally.try_every_strategy(&fixture, &entities, request));
    }
    assert_no_faults(tally.faults);

    let others = [
        "clock flag",
        "stale flag",
        "pair",
        "discards",
        "client sort",
        "merge",
        "look-ups",
        "a second batch",
    ];
    let strategies = Strategy::ALL.map(|strategy| format!("{strategy:?}"));
    let wanted = TECHNIQUES.into_iter().chain(others).chain(strategies.iter().map(String::as_str));
    let missed: Vec<_> = wanted.filter(|feature| !tally.reached.contains(*feature)).collect();
    assert!(missed.is_empty(), "no case with rows reached {missed:?}");
}
