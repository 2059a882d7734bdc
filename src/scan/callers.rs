//! Chooses the entry functions, by walking up the call graph from where queries start.
//!
//! Each function that may start a query is interpreted on its own. If it returns its query, or the
//! query depends on its parameters, then its callers are interpreted too, and theirs in turn:
//!
//! ```text
//! def by_shelf(shelf): return Book.query(Book.shelf == shelf)     round 0 returns its query
//! def newest(shelf):   return by_shelf(shelf).order(-Book.date)   round 1 returns it too
//! def page(request):   newest(request.shelf).fetch(20)            round 2 runs it
//! ```
//!
//! Interpreting `page` follows its call down into `newest` and `by_shelf`, since those are by then
//! known to need their callers. All three summaries speak of the one site in `by_shelf`, and
//! `gather` prefers the last, which saw the query whole.
//!
//! A method whose query depends on the fields of `self` is walked up from in the same way, until a
//! caller is reached that makes the object and fills it in. That is how a wrapper class is read.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashSet;

use super::Doubt;
use super::interpreter::{AnalysisCache, Interpreter};
use super::libraries::{CalledOn, LIBRARIES, QueryStart, is_one_of};
use super::project::{FunctionId, Project};
use super::summaries::FunctionSummary;
use super::syntax::FunctionDef;

/// Callers are looked for this many levels up from a query's start.
const MAX_CALLER_DEPTH: usize = 8;
/// Only this many of a function's callers are interpreted.
const MAX_CALLERS: usize = 300;

pub type FunctionSummaries = BTreeMap<FunctionId, FunctionSummary>;

/// Interprets every function that has something to say about a query.
pub fn summarise_project(project: &Project<'_>, cache: &mut AnalysisCache) -> FunctionSummaries {
    let mut entries = query_starters(project);
    cache.query_starters = entries.iter().copied().collect();

    let mut summaries = FunctionSummaries::new();
    for depth in 0..=MAX_CALLER_DEPTH {
        // A function may come up again in a later round. Its new summary then replaces the old,
        // since by then it follows more of its calls.
        for &entry in &entries {
            let trace = Interpreter::new(project, cache, entry).run();
            summaries.insert(entry, FunctionSummary::new(project, entry, trace));
        }

        let mut next_entries = BTreeSet::new();
        for entry in entries {
            let Some(summary) = summaries.get_mut(&entry) else { continue };
            let is_new = if summary.needs_any_caller() {
                cache.needing_callers.insert(entry)
            } else {
                summary.needs_receiver() && cache.needing_receivers.insert(entry)
            };
            if !is_new {
                continue;
            }

            let mut callers = if summary.needs_any_caller() {
                possible_callers(project, entry, &summary.query_globals)
            } else {
                project.callers_that_may_make_receiver(entry)
            };
            let language = project.language(entry.file);
            callers.retain(|caller| *caller != entry && project.language(caller.file) == language);
            let is_too_deep = depth == MAX_CALLER_DEPTH && !callers.is_empty();
            if is_too_deep || callers.len() > MAX_CALLERS {
                summary.add_doubt(&Doubt::TooDeep);
            }
            next_entries.extend(callers.into_iter().take(MAX_CALLERS));
        }
        entries = next_entries;
    }

    mark_called(project, &mut summaries);
    summaries
}

/// The functions that make a call by a name that can start a query.
fn query_starters(project: &Project<'_>) -> BTreeSet<FunctionId> {
    let mut starters = BTreeSet::new();
    for library in LIBRARIES {
        for start in library.starts {
            for &caller in start.names.split(' ').flat_map(|name| project.callers_of(name)) {
                let is_in_language = project.language(caller.file) == library.language;
                if is_in_language && could_have_receiver(project.function(caller), start) {
                    starters.insert(caller);
                }
            }
        }
    }
    starters
}

/// A start that is called on the result of another call needs the function to make that call too.
fn could_have_receiver(function: &FunctionDef<'_>, start: &QueryStart) -> bool {
    match start.called_on {
        CalledOn::ResultOf(names) => {
            function.called_names.iter().any(|name| is_one_of(name, names))
        }
        CalledOn::Model | CalledOn::Package | CalledOn::Client => true,
    }
}

/// The functions that call anything of this one's name. For a module's top level, which has no
/// callers, they are the functions that may read one of the globals that it leaves a query in.
fn possible_callers(
    project: &Project<'_>,
    id: FunctionId,
    query_globals: &[String],
) -> Vec<FunctionId> {
    let function = project.function(id);
    let mut callers = project.callers_of(function.name).to_vec();
    if function.is_constructor()
        && let Some(class_name) = function.owner
    {
        callers.extend(project.callers_of(class_name));
    }

    let files_to_search = if query_globals.is_empty() { &[] } else { &project.files[..] };
    for (file, project_file) in files_to_search.iter().enumerate() {
        if !mentions_any(&project_file.source.text, query_globals)
            || !project.can_see(file, id.file)
        {
            continue;
        }
        for (index, reader) in project_file.module.functions.iter().enumerate() {
            if !reader.is_closure && mentions_any(reader.source, query_globals) {
                callers.push(FunctionId { file, index });
            }
        }
    }
    callers
}

fn mentions_any(source: &str, names: &[String]) -> bool {
    names.iter().any(|name| source.contains(name.as_str()))
}

/// Marks each function that the interpretation of some other function really entered.
fn mark_called(project: &Project<'_>, summaries: &mut FunctionSummaries) {
    let mut called = HashSet::default();
    for (caller, summary) in summaries.iter() {
        for callee in &summary.entered {
            // A test's call says nothing of how production calls a function.
            let is_test_of_production = summary.is_test && !project.source(callee.file).is_test;
            if callee != caller && !is_test_of_production {
                called.insert(*callee);
            }
        }
    }
    for (id, summary) in summaries {
        summary.is_called = called.contains(id);
    }
}
