//! Summarises an entry function: every query that it may use, and how sure each of them is.
//!
//! Each use of a symbolic query is decoded on every path that it depends on, and each distinct
//! result is an [`Observation`]. So
//!
//! ```text
//! q = Book.query()
//! if tag:  q = q.filter(Book.tags == tag)
//! if year: q = q.filter(Book.year == year)
//! q.fetch()
//! ```
//!
//! has one use and four observations: with no filter, with `tags`, with `year` and with both. The
//! last is only a *combination*, since the two conditions may never hold together.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashSet;

use super::Doubt;
use super::decode::{DecodedQuery, decode};
use super::interpreter::{EntryTrace, QueryUse, UseKind};
use super::paths::{AfterPath, Exploration, explore};
use super::project::{FunctionId, Project};
use super::shapes::certainties;
use super::symbolic::{CallLocation, Symbolic};
use crate::query::{Certainty, MAX_SHAPES, Query};

const MAX_PATHS_PER_USE: usize = 2048;
const MAX_PATHS_PER_FUNCTION: usize = 8 * MAX_PATHS_PER_USE;

/// One query that an entry function may use.
pub struct Observation {
    pub decoded: DecodedQuery,
    pub use_kind: UseKind,
    pub certainty: Certainty,
    /// The entry function's call that last added to it, if its site is in some other function.
    pub caller: Option<CallLocation>,
}

pub struct FunctionSummary {
    /// These are in the order of their sites.
    pub observations: Vec<Observation>,
    /// Each site that it reaches, with the function that the site is written in.
    pub sites: BTreeMap<CallLocation, FunctionId>,
    /// The functions that its calls were followed into.
    pub entered: HashSet<FunctionId>,
    /// For a module's top level, the variables that it leaves a query in.
    pub query_globals: Vec<String>,
    pub is_test: bool,
    /// Whether some other function was seen to call it. This is set once all have been summarised.
    pub is_called: bool,
}

impl FunctionSummary {
    pub fn new(project: &Project<'_>, entry: FunctionId, trace: EntryTrace<'_>) -> Self {
        let mut observations = observe_all(&trace);

        // A site is withdrawn if it turns out to be a lookup by key.
        observations.retain(|observation| trace.sites.contains_key(&observation.decoded.site));
        observations.sort_by_key(|observation| observation.decoded.site);
        for of_one_site in observations.chunk_by_mut(|a, b| a.decoded.site == b.decoded.site) {
            raise_certainties(of_one_site);
        }

        for Observation { decoded, caller, .. } in &mut observations {
            if trace.ran_out_of_steps {
                decoded.doubts.push(Doubt::TooLong);
            }
            // In a base class, `cls.query()` is a query of whichever subclass a caller names.
            if let Some(model) = &decoded.model
                && trace.base_class == Some(model.class)
            {
                decoded.needs.arguments = true;
            }
            if trace.sites.get(&decoded.site) == Some(&entry) {
                *caller = None;
            }
        }

        Self {
            observations,
            sites: trace.sites,
            entered: trace.entered,
            query_globals: trace.query_globals,
            is_test: project.source(entry.file).is_test,
            is_called: false,
        }
    }

    /// Whether any caller could add to one of its queries, or could fill in what is unknown.
    pub fn needs_any_caller(&self) -> bool {
        let mut observations = self.observations.iter();
        !self.query_globals.is_empty()
            || observations.any(|it| it.use_kind == UseKind::Returned || it.decoded.needs.arguments)
    }

    /// Whether a caller that has made its receiver could fill in what is unknown.
    pub fn needs_receiver(&self) -> bool {
        self.observations.iter().any(|it| it.decoded.needs.receiver)
    }

    pub fn add_doubt(&mut self, doubt: &Doubt) {
        for observation in &mut self.observations {
            observation.decoded.doubts.push(doubt.clone());
        }
    }
}

impl Observation {
    /// How many times its query names a property, which is a measure of how complex it is.
    pub fn size(&self) -> usize {
        self.decoded.query.mentions().count()
    }
}

fn observe_all(trace: &EntryTrace<'_>) -> Vec<Observation> {
    let mut observations = Vec::new();
    let mut paths_left = MAX_PATHS_PER_FUNCTION;
    for query_use in &trace.uses {
        observations.extend(observe_use(query_use, &mut paths_left));
    }

    // A query that is never seen to be used still counts, in the last state that it had.
    let mut unused_sites: BTreeSet<&CallLocation> = trace.sites.keys().collect();
    for observation in &observations {
        unused_sites.remove(&observation.decoded.site);
    }
    for state in trace.query_states.iter().rev() {
        let Symbolic::Query(query) = &**state else { continue };
        if unused_sites.remove(&query.site) {
            let last_state = QueryUse {
                query: state.clone(),
                path_condition: Vec::new(),
                kind: UseKind::Unused,
                calls: Vec::new(),
            };
            observations.extend(observe_use(&last_state, &mut paths_left));
        }
    }
    observations
}

fn observe_use(query_use: &QueryUse<'_>, paths_left: &mut usize) -> Vec<Observation> {
    let (queries, exploration) = decode_on_each_path(query_use, paths_left);
    let shapes: Vec<Vec<String>> = queries.iter().map(|it| it.query.shape_parts()).collect();

    let mut observations = Vec::new();
    for (mut decoded, shape) in queries.into_iter().zip(&shapes) {
        if let UseKind::Lost(doubt) = &query_use.kind {
            decoded.needs.arguments |= doubt.parameter().is_some();
            decoded.doubts.push(doubt.clone());
        }
        if exploration == Exploration::CutShort {
            decoded.doubts.push(Doubt::TooManyShapes);
        }

        // A shape whose parts every other shape has too needs no optional branch to be taken.
        let is_minimal = shapes.iter().all(|other| shape.iter().all(|part| other.contains(part)));
        decoded.calls.extend_from_slice(&query_use.calls);
        let caller = decoded.last_entry_call;
        observations.push(Observation {
            decoded,
            use_kind: query_use.kind.clone(),
            certainty: if is_minimal { Certainty::Certain } else { Certainty::Combination },
            caller,
        });
    }
    observations
}

/// The distinct queries that a use may have, and whether those are all of them.
fn decode_on_each_path(
    query_use: &QueryUse<'_>,
    paths_left: &mut usize,
) -> (Vec<DecodedQuery>, Exploration) {
    // Even when the function's budget is spent, a use is decoded on its simplest path.
    let max_paths = (*paths_left).clamp(1, MAX_PATHS_PER_USE);

    let mut queries: Vec<DecodedQuery> = Vec::new();
    let exploration = explore(max_paths, |path| {
        *paths_left = paths_left.saturating_sub(1);
        if let Some(mut decoded) = decode(path, &query_use.query)
            && path.allows(&query_use.path_condition)
        {
            // The conditions on the way to the use may have made it a guess too.
            decoded.is_guess = path.has_guessed();
            match queries.iter_mut().find(|earlier| is_same_result(earlier, &decoded)) {
                Some(earlier) => earlier.is_guess &= decoded.is_guess,
                None => queries.push(decoded),
            }
        }
        if queries.len() > MAX_SHAPES { AfterPath::Stop } else { AfterPath::Continue }
    });
    (queries, exploration)
}

fn is_same_result(a: &DecodedQuery, b: &DecodedQuery) -> bool {
    a.site == b.site && a.query == b.query && a.doubts == b.doubts && a.refusal == b.refusal
}

/// Makes certain each shape that one branch is enough to reach. This looks at all of a site's uses
/// together, since a use may itself be in a branch.
fn raise_certainties(observations: &mut [Observation]) {
    let queries: Vec<&Query> = observations.iter().map(|it| &it.decoded.query).collect();
    let certainties = certainties(&queries);

    // If the search was cut short, it may have missed the simpler shapes which would show that a
    // complex one is a combination. Then only those next to the simplest are trusted.
    let is_cut_short =
        observations.iter().any(|it| it.decoded.doubts.contains(&Doubt::TooManyShapes));
    let smallest = observations.iter().map(Observation::size).min().unwrap_or(0);

    for (observation, certainty) in observations.iter_mut().zip(certainties) {
        if !is_cut_short || observation.size() <= smallest + 1 {
            // `Certainty` is ordered with the surest first, so this can only make it surer.
            observation.certainty = observation.certainty.min(certainty);
        }
    }
}
