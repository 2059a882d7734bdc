//! Counting the selected designs, by running the searches on trial indexes over the samples.
//!
//! One temporary store holds the indexes of all the designs, and each design runs on a thread of its
//! own. A scan never leaves the rows of the value that it holds equal, so the store gets only the
//! derived values that some search asks for. The counts are the same, and it is built much faster.

use std::ops::ControlFlow::Continue;

use foldhash::{HashMap, HashSet};

use super::DesignInputs;
use super::effort::SearchCount;
use super::sample::Sample;
use super::selection::Selection;
use crate::derive::Recipe;
use crate::error::{Cause, Error, Result};
use crate::exec::{self, Bounds, Run, Window};
use crate::model::{Direction, Entity, Progress, Value, WriteLimits, encoding, unique};
use crate::plan::{Planner, RewriteConstraints, Route, Tactic};
use crate::query::{Operand, Query};
use crate::store::{Snapshot, Store};

/// Once a design has done the work of fetching this many entities, no further round of searches is
/// begun. Only designs that scan get there, and they need few searches to show it.
const WORK_BUDGET: u64 = 800_000;

/// Scanning this many index entries is about as much work as fetching one entity.
const ENTRIES_AN_ENTITY: u64 = 4;

/// What the trial of one design found for one case.
pub struct CountedCase {
    pub example: Route,
    /// The count of each search that was run. That is all of them, unless the budget ran out.
    pub searches: Vec<SearchCount>,
}

/// The routes of one design: for each case, the route of each of its searches.
type DesignRoutes = Vec<Vec<Route>>;

/// Values as an index row has them.
type EncodedValues = HashSet<Vec<u8>>;

/// Tries each selection, and gives its counts for each case.
pub fn count(
    inputs: DesignInputs<'_>,
    selections: &[Selection],
    progress: &Progress,
) -> Result<Vec<Vec<CountedCase>>> {
    let mut routes_by_design = Vec::new();
    for selection in selections {
        routes_by_design.push(routes_of(selection, inputs)?);
    }

    let all_routes: Vec<_> = routes_by_design.iter().flatten().flatten().collect();
    let snapshot = build_store(inputs.samples, selections, &all_routes, progress)?;

    progress.begin("running sample searches", all_routes.len() as u64);
    let trial = Trial { inputs, snapshot: &snapshot, progress };
    std::thread::scope(|scope| {
        let mut threads = Vec::new();
        for routes in &routes_by_design {
            threads.push(scope.spawn(|| trial.run_design(routes)));
        }

        let mut counts = Vec::new();
        for thread in threads {
            counts.push(thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?);
        }
        Ok(counts)
    })
}

struct Trial<'a> {
    inputs: DesignInputs<'a>,
    snapshot: &'a Snapshot,
    progress: &'a Progress,
}

impl Trial<'_> {
    /// Runs one design's searches in rounds of one search for each case. So every case has been
    /// counted at least once, even if the budget runs out.
    fn run_design(&self, routes: &DesignRoutes) -> Result<Vec<CountedCase>> {
        let DesignInputs { profile, cases, samples, .. } = self.inputs;
        let mut counted = Vec::new();
        for own_routes in routes {
            counted.push(CountedCase { example: example_of(own_routes), searches: Vec::new() });
        }

        let rounds = routes.iter().map(Vec::len).max().unwrap_or(0);
        let mut work = 0;
        for round in 0..rounds {
            let is_within_budget = work < WORK_BUDGET;
            for (position, case) in cases.iter().enumerate() {
                let Some(route) = routes[position].get(round) else { continue };
                if is_within_budget {
                    let run = self.run_search(route)?;
                    work += run.entities_fetched() + run.tree.entries / ENTRIES_AN_ENTITY;

                    let scale = samples[case.kind].scale();
                    counted[position].searches.push(SearchCount::of(&run, route, profile, scale));
                }
                self.progress.advance(1)?;
            }
        }
        Ok(counted)
    }

    fn run_search(&self, route: &Route) -> Result<Run> {
        // A run begins a stage of its own, which would hide the progress of the whole trial.
        let unseen_progress = Progress::default();
        let context = exec::Context {
            snapshot: self.snapshot,
            profile: self.inputs.profile,
            progress: &unseen_progress,
        };
        let bounds = Bounds::default();
        Ok(exec::execute(context, route, &bounds, &Window::COUNT_ONLY, &mut |_| Continue(()))?)
    }
}

/// The route to show for a case. One that fans out says more of the tactic than one that does not.
fn example_of(routes: &[Route]) -> Route {
    routes.iter().find(|route| route.sent.len() > 1).unwrap_or(&routes[0]).clone()
}

fn routes_of(selection: &Selection, inputs: DesignInputs<'_>) -> Result<DesignRoutes> {
    let mut routes = Vec::new();
    for (case, tactic) in inputs.cases.iter().zip(&selection.tactics) {
        let sample = &inputs.samples[case.kind];
        let recipes = selection.recipes_of(&sample.name);
        let planner =
            Planner { recipes: &recipes, ..sample.planner(inputs.profile, &selection.indexes) };

        let mut own_routes = Vec::new();
        for search in &case.searches {
            let Some(route) = route_of(search, tactic, &planner) else {
                return Err(Cause::Unserved(case.label.clone()).into());
            };
            own_routes.push(route);
        }
        routes.push(own_routes);
    }
    Ok(routes)
}

/// The tactic's route. Where the values do not allow that, it is the cheapest rewrite, as in `query`.
fn route_of(search: &Query, tactic: &Tactic, planner: &Planner<'_>) -> Option<Route> {
    let declared_only = true;
    if let Some(route) = planner.follow(search, tactic, declared_only) {
        return Some(route);
    }
    let any_served = RewriteConstraints { strategy: None, declared_only, admits: &|_| true };
    planner.rewrite(search, any_served)
}

/// Saves the samples in a temporary store, with the indexes and derived values that the routes read.
fn build_store(
    samples: &[Sample],
    selections: &[Selection],
    routes: &[&Route],
    progress: &Progress,
) -> Result<Snapshot> {
    let indexes = unique(routes.iter().flat_map(|route| route.composites()));
    let mut asked_values = asked_values(routes);

    // The designs' indexes together may pass limits that each design keeps.
    let limits = WriteLimits { entries: u64::MAX, composite_bytes: u64::MAX, ..WriteLimits::TODAY };
    let store = Store::temporary()?;
    store.write::<_, Error>(limits, progress, |writer| {
        writer.define(indexes, Vec::new())?;
        for sample in samples {
            let recipes = recipes_to_derive(sample, selections, &mut asked_values);
            let stage = format!("building trial indexes of {}", sample.name);
            progress.begin(stage, sample.entities.len() as u64);
            for entity in &sample.entities {
                writer.put(&with_asked_values(entity, &recipes))?;
                progress.advance(1)?;
            }
        }
        Ok(writer.flush()?)
    })?;
    Ok(store.snapshot()?)
}

/// Every value in the filters that the routes send, by kind and property.
fn asked_values<'a>(routes: &[&'a Route]) -> HashMap<(&'a str, &'a str), EncodedValues> {
    let mut asked: HashMap<_, EncodedValues> = HashMap::default();
    for sent in routes.iter().flat_map(|route| &route.sent) {
        let kind = sent.query.kind_name().unwrap_or_default();
        for test in sent.query.filter.tests() {
            let values = test.op.operands().flat_map(Operand::values);
            let encoded = values.map(|value| encoding::encode(value, Direction::Asc));
            asked.entry((kind, test.property.as_str())).or_default().extend(encoded);
        }
    }
    asked
}

/// A recipe, with the only values of it that the trial needs.
struct AskedRecipe<'a> {
    recipe: &'a Recipe,
    values: EncodedValues,
}

/// The selections' recipes for one kind that some route looks up. Their values are taken out of
/// `asked_values`, so a recipe that several selections share is listed once.
fn recipes_to_derive<'a>(
    sample: &Sample,
    selections: &'a [Selection],
    asked_values: &mut HashMap<(&'a str, &'a str), EncodedValues>,
) -> Vec<AskedRecipe<'a>> {
    let mut recipes = Vec::new();
    for recipe in selections.iter().flat_map(|selection| &selection.recipes) {
        // The sample's entities already have any derived property that a query names.
        if recipe.kind != sample.name || sample.queried_properties.contains(&recipe.name) {
            continue;
        }
        if let Some(values) = asked_values.remove(&(recipe.kind.as_str(), recipe.name.as_str())) {
            recipes.push(AskedRecipe { recipe, values });
        }
    }
    recipes
}

fn with_asked_values(entity: &Entity, recipes: &[AskedRecipe<'_>]) -> Entity {
    let mut saved = entity.clone();
    let mut encoded = Vec::new();
    for AskedRecipe { recipe, values } in recipes {
        let mut kept = Vec::new();
        recipe.technique.derive(entity, &mut |term| {
            encoded.clear();
            term.encode(&mut encoded);
            if values.contains(&encoded) {
                kept.push(term.to_value());
            }
        });
        saved.properties.set(&recipe.name, Value::list(kept));
    }
    saved
}
