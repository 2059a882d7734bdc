//! Counting the selected designs, by running the searches on trial indexes over the samples.
//!
//! One temporary store holds the indexes of all the designs, and their searches run side
//! by side. A scan never leaves the rows of the value that it holds equal, so the store gets only the
//! derived values that some search asks for. The counts are the same, and it is built much faster.
//!
//! A large workload is tried on fewer searches and on fewer entities, so that its trial takes about as
//! long as a small one's.

use std::ops::ControlFlow::Continue;

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

use super::DesignInputs;
use super::effort::SearchCount;
use super::sample::Sample;
use super::selection::Selection;
use crate::derive::Recipe;
use crate::error::{Cause, Error, Result};
use crate::exec::{self, Bounds, Run, Window};
use crate::model::{Direction, Entity, Index, Progress, Value, WriteLimits, encoding, unique};
use crate::plan::{Planner, RewriteConstraints, Route, Tactic};
use crate::query::{Operand, Query};
use crate::store::{Snapshot, Store};

/// Each design runs at most about this many searches, shared evenly among the cases.
const SEARCH_BUDGET: usize = 2048;

/// A kind's entities times its trial indexes come to at most this many.
const INDEX_ROW_BUDGET: usize = 1_000_000;

/// Once a design has done the work of fetching this many entities, no further round of searches is
/// begun. Only designs that scan get there, and they need few searches to show it.
const WORK_BUDGET: u64 = 250_000;

/// Scanning this many index entries is about as much work as fetching one entity.
const ENTRIES_AN_ENTITY: u64 = 4;

/// This many entities get their derived values side by side, before they are saved.
const ENTITIES_AT_ONCE: usize = 4096;

/// The routes of one design: for each case, the route of each search that is to be run.
pub type DesignRoutes = Vec<Vec<Route>>;

/// The counts of one design: for each case, that of each search that was run.
pub type DesignCounts = Vec<Vec<SearchCount>>;

/// Values as an index row has them.
type EncodedValues = HashSet<Vec<u8>>;

pub struct Trial<'a> {
    inputs: DesignInputs<'a>,
    selections: &'a [Selection],
    /// There is one for each selection.
    routes: Vec<DesignRoutes>,
    /// The composite indexes that any of the routes scans.
    indexes: Vec<Index>,
}

impl<'a> Trial<'a> {
    /// Works out the routes, and builds nothing yet.
    pub fn plan(inputs: DesignInputs<'a>, selections: &'a [Selection]) -> Result<Self> {
        let routes = selections.iter().map(|selection| routes_of(selection, inputs));
        let routes: Vec<_> = routes.collect::<Result<_>>()?;
        let indexes = unique(routes.iter().flatten().flatten().flat_map(Route::composites));
        Ok(Self { inputs, selections, routes, indexes })
    }

    pub fn routes(&self) -> &[DesignRoutes] {
        &self.routes
    }

    /// For each kind, how many entities the searches will run on.
    pub fn entities_tried(&self) -> Vec<usize> {
        self.inputs.samples.iter().map(|sample| self.entities_of(sample).len()).collect()
    }

    fn entities_of<'s>(&self, sample: &'s Sample) -> Vec<&'s Entity> {
        let indexes = self.indexes.iter().filter(|index| index.kind == sample.name).count();
        let step = (indexes * sample.entities.len()).div_ceil(INDEX_ROW_BUDGET).max(1);
        sample.entities.iter().step_by(step).collect()
    }

    /// Builds the indexes, runs the searches, and gives each selection's counts.
    pub fn count(&self, progress: &Progress) -> Result<Vec<DesignCounts>> {
        let all_routes: Vec<_> = self.routes.iter().flatten().flatten().collect();
        let snapshot = self.build_store(&all_routes, progress)?;

        progress.begin("running sample searches", all_routes.len() as u64);
        self.routes.par_iter().map(|routes| self.run_design(routes, &snapshot, progress)).collect()
    }

    /// Runs one design's searches in rounds of one search for each case. So every case has been
    /// counted at least once, even if the budget runs out.
    fn run_design(
        &self,
        routes: &DesignRoutes,
        snapshot: &Snapshot,
        progress: &Progress,
    ) -> Result<DesignCounts> {
        let DesignInputs { profile, cases, samples, .. } = self.inputs;
        let tried = self.entities_tried();
        let mut counts = vec![Vec::new(); cases.len()];
        let mut work = 0;

        for round in 0..routes.iter().map(Vec::len).max().unwrap_or(0) {
            let due = (0..cases.len()).filter(|position| round < routes[*position].len());
            let due: Vec<_> = due.collect();
            if work < WORK_BUDGET {
                let runs = due.par_iter().map(|it| self.run_search(&routes[*it][round], snapshot));
                for (&position, run) in due.iter().zip(runs.collect::<Result<Vec<_>>>()?) {
                    work += run.entities_fetched() + run.tree.entries / ENTRIES_AN_ENTITY;

                    let kind = cases[position].kind;
                    let scale = samples[kind].real as f64 / tried[kind] as f64;
                    let route = &routes[position][round];
                    counts[position].push(SearchCount::of(&run, route, profile, scale));
                }
            }
            progress.advance(due.len() as u64)?;
        }
        Ok(counts)
    }

    fn run_search(&self, route: &Route, snapshot: &Snapshot) -> Result<Run> {
        // A run begins a stage of its own, which would hide the progress of the whole trial.
        let unseen_progress = Progress::default();
        let context =
            exec::Context { snapshot, profile: self.inputs.profile, progress: &unseen_progress };
        let bounds = Bounds::default();
        let run =
            exec::execute(context, route, &bounds, &Window::COUNT_ONLY, &mut |_| Continue(()))?;
        Ok(Run { discards: Vec::new(), ..run })
    }

    /// Saves the samples in a temporary store, with the indexes and derived values that the routes read.
    fn build_store(&self, routes: &[&Route], progress: &Progress) -> Result<Snapshot> {
        let mut asked_values = asked_values(routes);

        // The designs' indexes together may pass limits that each design keeps.
        let limits =
            WriteLimits { entries: u64::MAX, composite_bytes: u64::MAX, ..WriteLimits::TODAY };
        let store = Store::temporary()?;
        store.write::<_, Error>(limits, progress, |writer| {
            writer.define(self.indexes.clone(), Vec::new())?;
            for sample in self.inputs.samples {
                let recipes = recipes_to_derive(sample, self.selections, &mut asked_values);
                let entities = self.entities_of(sample);
                let stage = format!("building trial indexes of {}", sample.name);
                progress.begin(stage, entities.len() as u64);

                for entities in entities.chunks(ENTITIES_AT_ONCE) {
                    let saved =
                        entities.par_iter().map(|entity| with_asked_values(entity, &recipes));
                    for entity in saved.collect::<Vec<_>>() {
                        writer.put(&entity)?;
                    }
                    progress.advance(entities.len() as u64)?;
                }
            }
            Ok(writer.flush()?)
        })?;
        Ok(store.snapshot()?)
    }
}

fn routes_of(selection: &Selection, inputs: DesignInputs<'_>) -> Result<DesignRoutes> {
    let searches_a_case = (SEARCH_BUDGET / inputs.cases.len()).max(1);
    let cases = inputs.cases.par_iter().zip(&selection.offers).enumerate();
    let routes = cases.map(|(position, (case, offer))| {
        let sample = &inputs.samples[case.kind];
        let recipes = selection.recipes_of(&sample.name);
        let indexes = selection.indexes_of(&sample.name);
        let planner = Planner { recipes: &recipes, ..sample.planner(inputs.profile, &indexes) };

        // The shapes of a statement have the same values, so each takes a different few of them.
        let count = searches_a_case.min(case.searches.len());
        let first = position * count % case.searches.len();
        let mut own_routes = Vec::new();
        for search in case.searches.iter().cycle().skip(first).take(count) {
            let route = route_of(search, &offer.tactic, &planner);
            own_routes.push(route.ok_or_else(|| Cause::Unserved(case.label.clone()))?);
        }
        Ok(own_routes)
    });
    routes.collect()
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
            // A copy in shards is read by ranges, and so needs all its values.
            if recipe.shard().is_some() || values.contains(&encoded) {
                kept.push(term.to_value());
            }
        });
        // One value is not saved as a list, or the executor would have to look out for repeats.
        let value = if kept.len() == 1 { kept.remove(0) } else { Value::list(kept) };
        saved.properties.set(&recipe.name, value);
    }
    saved
}
