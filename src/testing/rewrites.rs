//! Every rewrite returns the plain evaluator's rows, by queries that the profile accepts.

use std::collections::BTreeSet;

use fastrand::Rng;

use super::fixture::{Fixture, recipe, request};
use super::random::{self, DAY, Dice, KIND, NOW, PROPERTIES, TECHNIQUES};
use super::{assert_no_faults, oracle, seeds, world};
use crate::derive::Recipe;
use crate::exec::Window;
use crate::explore::{Report, Request, Verdict};
use crate::model::text::joined;
use crate::model::{Entity, Progress};
use crate::plan::Strategy;
use crate::query::parse_filter;
use crate::rules::{self, Profile};

const STRATEGIES: [Strategy; 5] = [
    Strategy::AsWritten,
    Strategy::Equalities,
    Strategy::Subqueries,
    Strategy::SequenceId,
    Strategy::Scan,
];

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
        fixture.write(|writer| writer.delete(&gone.key)).unwrap();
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
    Request {
        gql: random::query(rng, clauses, PROPERTIES),
        switched_off_recipes: others.map(|it| (it.kind.clone(), it.name.clone())).collect(),
        ..random_request(rng, conditions, theme)
    }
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
    Request { now: Some(NOW), auto_index: rng.bool(), ..request(&gql, rng.pick(&Profile::ALL)) }
}

/// Each query that is sent must stand on its own, as text, with only the indexes that it names.
fn check_sent(fixture: &Fixture, report: &Report) -> Result<(), String> {
    let route = report.route.as_ref().unwrap();
    if !report.request.auto_index && !route.missing().is_empty() {
        return Err("it scans an index that is not declared".to_owned());
    }
    let mut fetched = BTreeSet::new();
    // The executor stops by itself, so only this shows that the limits it sends are enough.
    let is_limited = route.sent.iter().any(|(query, _)| query.limit.count().is_some());
    let pins_rows = is_limited && !route.query.effective_order().is_empty();
    for (query, plan) in &route.sent {
        let alone = Request {
            indexes: Some(plan.indexes().into()),
            rewrite: false,
            ..request(&query.to_string(), report.profile())
        };
        let again = if pins_rows { fixture.run(&alone) } else { fixture.judge(&alone) };
        if again.query.as_ref() != Some(query) {
            return Err(format!("{query} parses as another query"));
        } else if again.verdict != Verdict::Ok {
            return Err(format!("{query} is {}", again.verdict.name()));
        }
        fetched.extend(again.results.into_iter().map(|entity| entity.key));
    }
    let unfetched = report.results.iter().find(|it| pins_rows && !fetched.contains(&it.key));
    unfetched.map_or(Ok(()), |entity| Err(format!("no query fetches {}", entity.key)))
}

/// What an answer with rows in it went through.
fn features(report: &Report) -> Vec<String> {
    let mut found = vec![format!("{:?}", report.strategy().unwrap())];
    let route = report.route.as_ref().unwrap();
    let Some(rewrite) = &route.rewrite else { return found };
    let recipes = report.snapshot.0.as_ref().unwrap().recipes();
    for used in recipes.iter().filter(|it| rewrite.recipes().contains(&&*it.name)) {
        found.push(serde_json::to_value(used).unwrap()["type"].as_str().unwrap().to_owned());
        found.extend(used.moves_with_clock().then(|| "clock flag".to_owned()));
    }
    let flags = [
        (
            "stale flag",
            report
                .diagnostics
                .iter()
                .any(|it| it.rule.id == rules::STALE_RECIPE.id && it.message.contains("stale")),
        ),
        ("pair", rewrite.queries.iter().any(|query| query.to_string().contains("|l#"))),
        ("discards", report.run.as_ref().unwrap().discarded > 0),
        ("client sort", rewrite.client_sort),
        (
            "merge",
            rewrite.queries.len() > 1 && !rewrite.client_sort && !route.query.order.is_empty(),
        ),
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
        for strategy in STRATEGIES {
            let mut report =
                fixture.prepare(&Request { strategy: Some(strategy), ..request.clone() });
            let heading =
                format!("{} {:?}: {}", request.profile.name, report.strategy(), request.gql);
            assert!(report.query.is_some(), "{heading}: {}", report.diagnostics[0].message);
            let Some(route) = report.route.clone() else {
                return self.faults.push(format!("{heading}\nno route"));
            };
            // One that is not open falls back on another.
            if taken.contains(&report.strategy()) {
                continue;
            }
            taken.push(report.strategy());
            let executed = report.execute(&Window::ALL, &Progress::default());
            // In 2009 a list was a column once for each filter on it, and such an index explodes.
            let may_explode = !request.profile.merges_composites && !route.missing().is_empty();
            if may_explode
                && executed.as_ref().is_err_and(|it| it.to_string().contains("over the limit"))
            {
                continue;
            }
            let outcome = executed
                .map_err(|error| error.to_string())
                .and_then(|()| oracle::check(&report, entities))
                .and_then(|()| {
                    route.rewrite.as_ref().map_or(Ok(()), |_| check_sent(fixture, &report))
                });
            if let Err(fault) = outcome {
                let sent = joined(route.sent.iter().map(|(query, _)| query), "; ");
                let used = route.rewrite.iter().flat_map(|it| &it.steps).map(|it| &it.technique);
                self.faults
                    .push(format!("{heading}\nsent {sent}\nby {}\n{fault}", joined(used, "; ")));
            } else if report.run.as_ref().is_some_and(|run| run.rows > 0) {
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
            let proposed = fixture.judge(request).wanted_recipes().unwrap();
            let proposed: Vec<_> = proposed.iter().map(|it| it.as_of(Some(NOW))).collect();
            let ideal = fixture.prepare(&Request { auto_index: true, ..request.clone() });
            let missing = ideal.route.map(|route| route.missing()).unwrap_or_default();
            fixture.declare(&missing, &proposed).unwrap();
        }
        let entities = world::visible(&fixture);
        requests.iter().for_each(|request| tally.try_every_strategy(&fixture, &entities, request));
    }
    assert_no_faults(tally.faults);

    let others = ["clock flag", "stale flag", "pair", "discards", "client sort", "merge"];
    let strategies = STRATEGIES.map(|strategy| format!("{strategy:?}"));
    let wanted = TECHNIQUES.into_iter().chain(others).chain(strategies.iter().map(String::as_str));
    let missed: Vec<_> = wanted.filter(|feature| !tally.reached.contains(*feature)).collect();
    assert!(missed.is_empty(), "no case with rows reached {missed:?}");
}
