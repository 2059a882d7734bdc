//! Counting the chosen designs, by running the searches on trial indexes over the samples.
//!
//! A scan never leaves the rows of the value that it holds equal. So the trial saves only the
//! derived values that some search asks for: the counts are the same, and it builds much faster.

use std::ops::ControlFlow::Continue;

use foldhash::{HashMap, HashSet};

use super::cases::Case;
use super::sample::Sample;
use super::search::Choice;
use crate::derive::Recipe;
use crate::error::{Cause, Error, Result};
use crate::exec::{self, Bounds, Run, Window};
use crate::model::{Direction, Entity, Progress, Value, WriteLimits, encoding, unique};
use crate::plan::{RewriteConstraints, Route, rows_needed};
use crate::query::Operand;
use crate::rules::Profile;
use crate::store::{Snapshot, Store};

/// Once a design has fetched this many entities, or four times as many entries, no further round of
/// searches is begun. Only designs that scan get there, and they need few searches to show it.
const BUDGET: u64 = 800_000;
/// What a search that finds nothing in a sample is taken to have found.
const UNSEEN: f64 = 0.3;

#[derive(Clone, Copy, Debug, Default, serde::Serialize)]
pub struct Spread {
    pub mean: f64,
    pub p95: f64,
}

#[derive(Clone, Copy, Debug, Default, serde::Serialize)]
pub struct Effort {
    pub searches: usize,
    /// Counted on the sample.
    pub rows: f64,
    pub reads: Spread,
    pub entries: Spread,
    /// Estimated for the real size.
    pub scaled_reads: Spread,
    pub scaled_entries: Spread,
}

pub struct Counted {
    pub example: Route,
    pub searches: Vec<Count>,
}

#[derive(Clone, Copy)]
pub struct Count {
    rows: f64,
    reads: f64,
    entries: f64,
    pub scaled_reads: f64,
    pub scaled_entries: f64,
}

impl Count {
    /// A search that filled its page would stop as soon in a larger kind. One that ran out of rows
    /// would go on, until it had filled the page or read the whole of that kind.
    fn of(run: &Run, route: &Route, profile: &Profile, scale: f64) -> Self {
        let (rows, reads, entries) =
            (run.rows as f64, run.reads(profile) as f64, run.tree.entries as f64);
        let growth = match route.query.paging.limit.or(rows_needed(&route.query)) {
            Some(page) if !route.sorts_in_client() => {
                (page as f64 / rows.max(UNSEEN)).max(1.0).min(scale)
            }
            _ => scale,
        };
        let fixed = (reads - run.entities_fetched() as f64).min(run.requests().count() as f64);
        Self {
            rows,
            reads,
            entries,
            scaled_reads: fixed + (reads - fixed) * growth,
            scaled_entries: entries * growth,
        }
    }
}

impl Effort {
    /// Each search with its weight.
    pub fn of(searches: &[(Count, f64)]) -> Self {
        let total = searches.iter().map(|(_, weight)| weight).sum::<f64>().max(f64::MIN_POSITIVE);
        let spread = |figure: fn(&Count) -> f64| {
            let mut all: Vec<_> =
                searches.iter().map(|(count, weight)| (figure(count), weight / total)).collect();
            all.sort_by(|a, b| a.0.total_cmp(&b.0));
            let mut below = 0.0;
            let p95 = all.iter().find(|(_, share)| {
                below += share;
                below >= 0.95
            });
            Spread {
                mean: all.iter().map(|(it, share)| it * share).sum(),
                p95: p95.map_or(0.0, |(it, _)| *it),
            }
        };
        Self {
            searches: searches.len(),
            rows: spread(|it| it.rows).mean,
            reads: spread(|it| it.reads),
            entries: spread(|it| it.entries),
            scaled_reads: spread(|it| it.scaled_reads),
            scaled_entries: spread(|it| it.scaled_entries),
        }
    }
}

/// For each choice, for each case.
pub fn count(
    profile: &Profile,
    cases: &[Case],
    samples: &[Sample],
    choices: &[Choice],
    progress: &Progress,
) -> Result<Vec<Vec<Counted>>> {
    let routes = choices
        .iter()
        .map(|choice| routes_of(choice, profile, cases, samples))
        .collect::<Result<Vec<_>>>()?;
    let recipes: Vec<_> = choices.iter().flat_map(|choice| &choice.recipes).collect();
    let snapshot =
        build(samples, &recipes, &routes.iter().flatten().flatten().collect::<Vec<_>>(), progress)?;
    progress
        .begin("running sample searches", routes.iter().flatten().map(|it| it.len() as u64).sum());
    let trial = Trial { profile, cases, samples, snapshot: &snapshot, progress };
    std::thread::scope(|scope| {
        let running: Vec<_> =
            routes.iter().map(|routes| scope.spawn(|| trial.run(routes))).collect();
        running
            .into_iter()
            .map(|it| it.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            .collect()
    })
}

struct Trial<'a> {
    profile: &'a Profile,
    cases: &'a [Case],
    samples: &'a [Sample],
    snapshot: &'a Snapshot,
    progress: &'a Progress,
}

impl Trial<'_> {
    /// One design's searches, a round at a time: one search of each case.
    fn run(&self, routes: &[Vec<Route>]) -> Result<Vec<Counted>> {
        let Self { profile, snapshot, .. } = *self;
        // Each run begins a stage of its own, which would hide the progress of them all.
        let cx = exec::Context { snapshot, profile, progress: &Progress::default() };
        let start = |routes: &Vec<Route>| {
            let example = routes.iter().find(|it| it.sent.len() > 1).unwrap_or(&routes[0]);
            Counted { example: example.clone(), searches: Vec::new() }
        };
        let (mut counted, mut work): (Vec<_>, _) = (routes.iter().map(start).collect(), 0);
        for round in 0..routes.iter().map(Vec::len).max().unwrap_or(0) {
            let is_within_budget = work < BUDGET;
            for ((case, routes), counted) in self.cases.iter().zip(routes).zip(&mut counted) {
                if let Some(route) = routes.get(round)
                    && is_within_budget
                {
                    let run = exec::execute(
                        cx,
                        route,
                        &Bounds::default(),
                        &Window::COUNT_ONLY,
                        &mut |_| Continue(()),
                    )?;
                    work += run.entities_fetched() + run.tree.entries / 4;
                    counted.searches.push(Count::of(
                        &run,
                        route,
                        profile,
                        self.samples[case.kind].scale(),
                    ));
                }
                self.progress.advance(1)?;
            }
        }
        Ok(counted)
    }
}

/// For each case, for each search. Like `query`, it falls back on the cheapest route.
fn routes_of(
    choice: &Choice,
    profile: &Profile,
    cases: &[Case],
    samples: &[Sample],
) -> Result<Vec<Vec<Route>>> {
    let mut all = Vec::new();
    for (case, tactic) in cases.iter().zip(&choice.tactics) {
        let sample = &samples[case.kind];
        let recipes: Vec<_> =
            choice.recipes.iter().filter(|it| it.kind == sample.name).cloned().collect();
        let planner = sample.planner(profile, &recipes, &choice.indexes);
        let any = RewriteConstraints { strategy: None, declared_only: true, admits: &|_| true };
        let route =
            |search| planner.follow(search, tactic, true).or_else(|| planner.rewrite(search, any));
        all.push(
            case.searches
                .iter()
                .map(route)
                .collect::<Option<_>>()
                .ok_or_else(|| Cause::Unserved(case.label.clone()))?,
        );
    }
    Ok(all)
}

fn build(
    samples: &[Sample],
    recipes: &[&Recipe],
    routes: &[&Route],
    progress: &Progress,
) -> Result<Snapshot> {
    let mut asked: HashMap<(&str, &str), HashSet<Vec<u8>>> = HashMap::default();
    for query in routes.iter().flat_map(|route| &route.sent).map(|sent| &sent.query) {
        for test in query.filter.tests() {
            let values = test
                .op
                .operands()
                .flat_map(Operand::values)
                .map(|it| encoding::encode(it, Direction::Asc));
            asked
                .entry((query.kind_name().unwrap_or_default(), &test.property))
                .or_default()
                .extend(values);
        }
    }
    let store = Store::temporary()?;
    // The designs' indexes together may pass limits that each design keeps.
    let unlimited =
        WriteLimits { entries: u64::MAX, composite_bytes: u64::MAX, ..WriteLimits::TODAY };
    store.write::<_, Error>(unlimited, progress, |writer| {
        writer.define(unique(routes.iter().flat_map(|route| route.composites())), Vec::new())?;
        for sample in samples {
            let own = recipes
                .iter()
                .filter(|it| it.kind == sample.name && !sample.named.contains(&it.name));
            let own: Vec<_> =
                own.filter_map(|it| Some((*it, asked.remove(&(&*it.kind, &*it.name))?))).collect();
            progress.begin(
                format!("building trial indexes of {}", sample.name),
                sample.entities.len() as u64,
            );
            for entity in &sample.entities {
                writer.put(&with_terms(entity, &own))?;
                progress.advance(1)?;
            }
        }
        Ok(writer.flush()?)
    })?;
    Ok(store.snapshot()?)
}

fn with_terms(entity: &Entity, recipes: &[(&Recipe, HashSet<Vec<u8>>)]) -> Entity {
    let (mut saved, mut encoded) = (entity.clone(), Vec::new());
    for (recipe, asked) in recipes {
        let mut values = Vec::new();
        recipe.technique.derive(entity, &mut |term| {
            encoded.clear();
            term.encode(&mut encoded);
            if asked.contains(&encoded) {
                values.push(term.to_value());
            }
        });
        saved.properties.set(&recipe.name, Value::list(values));
    }
    saved
}
