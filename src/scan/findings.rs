//! Which functions to run, and what each finds.
//!
//! A function that starts a query is run on its own. If it returns that query, or the query depends
//! on its parameters, its callers are run too, and theirs in turn.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashSet;

use super::decode::{Decoded, decode};
use super::follow::{Follower, How, Outcome, Use};
use super::libraries::{LIBRARIES, On, lists};
use super::project::{FunctionId, Project};
use super::shapes::standings;
use super::term::{Spot, Term};
use super::world::explore;
use super::{Doubt, Memory};
use crate::query::{Certainty, MAX_SHAPES};

/// How far up from a query's start its callers are looked for.
pub const MAX_CALLERS_DEEP: usize = 5;
const MAX_CALLERS: usize = 300;
/// Ways for the conditions to turn out: for one use of a query, and for all those of a function.
const WORLDS: usize = 2048;
const WORLDS_IN_ALL: usize = 8 * WORLDS;

pub struct Finding {
    pub decoded: Decoded,
    pub how: How,
    pub standing: Certainty,
    pub spot: Option<Spot>,
}

#[derive(Default)]
pub struct Findings {
    pub all: Vec<Finding>,
    pub sites: BTreeMap<Spot, FunctionId>,
    /// Whether some other function was seen to call this one.
    pub is_called: bool,
    pub is_test: bool,
    entered: HashSet<FunctionId>,
    globals: Vec<String>,
}

pub fn find(project: &Project<'_>, memory: &mut Memory) -> BTreeMap<FunctionId, Findings> {
    let mut pending = seeds(project);
    memory.seeds = pending.iter().copied().collect();
    let mut results = BTreeMap::new();
    for round in 0..=MAX_CALLERS_DEEP {
        for id in &pending {
            results.insert(*id, read_off(Follower::new(project, memory, *id).follow(), *id));
        }
        let mut callers = BTreeSet::new();
        for id in pending {
            let Some(findings) = results.get_mut(&id) else { continue };
            if !findings.needs_callers() || !memory.wanted.insert(id) {
                continue;
            }
            let own = users_of(project, id, &findings.globals);
            if own.len() > MAX_CALLERS || (round == MAX_CALLERS_DEEP && !own.is_empty()) {
                findings.all.iter_mut().for_each(|it| it.decoded.doubts.push(Doubt::TooDeep));
            }
            callers.extend(own.into_iter().take(MAX_CALLERS));
        }
        pending = callers;
    }
    // A test's call says nothing of how production calls a function.
    let is_test = |id: &FunctionId| project.units[id.0].file.is_test;
    let mut called = HashSet::<FunctionId>::default();
    for (id, findings) in &results {
        called.extend(
            findings.entered.iter().filter(|it| *it != id && (is_test(it) || !is_test(id))),
        );
    }
    for (id, findings) in &mut results {
        (findings.is_called, findings.is_test) = (called.contains(id), is_test(id));
    }
    results
}

/// The functions that make a call by a name that can start a query.
fn seeds(project: &Project<'_>) -> BTreeSet<FunctionId> {
    let mut seeds = BTreeSet::new();
    for library in LIBRARIES {
        for start in library.starts {
            let callers = start.names.split(' ').flat_map(|name| project.callers_of(name));
            let is_possible = |id: &&FunctionId| {
                let calls = &project.function(**id).calls;
                project.language(id.0) == library.language
                    && match start.on {
                        On::ResultOf(names) => calls.iter().any(|call| lists(names, call)),
                        _ => true,
                    }
            };
            seeds.extend(callers.filter(is_possible));
        }
    }
    seeds
}

fn users_of(project: &Project<'_>, id: FunctionId, globals: &[String]) -> Vec<FunctionId> {
    let function = project.function(id);
    let mut users = project.callers_of(function.name).to_vec();
    if super::follow::is_constructor(function) {
        users.extend(function.owner.iter().flat_map(|class| project.callers_of(class)));
    }
    let mentions = |source: &str| globals.iter().any(|name| source.contains(name.as_str()));
    for (file, unit) in project.units.iter().enumerate() {
        if mentions(&unit.file.text) && project.sees(file, id.0) {
            let functions = unit.module.functions.iter().enumerate();
            let own = functions.filter(|(_, it)| !it.is_closure && mentions(it.source));
            users.extend(own.map(|(at, _)| FunctionId(file, at)));
        }
    }
    users.retain(|user| *user != id && project.language(user.0) == project.language(id.0));
    users
}

impl Findings {
    fn needs_callers(&self) -> bool {
        !self.globals.is_empty()
            || self.all.iter().any(|it| it.how == How::Returned || it.decoded.needs_callers)
    }
}

fn read_off(outcome: Outcome<'_>, id: FunctionId) -> Findings {
    let Outcome { uses, made, entered, sites, globals, open_class, is_cut_short } = outcome;
    let (mut all, mut worlds_left) = (Vec::new(), WORLDS_IN_ALL);
    for one in &uses {
        all.extend(read_use(one, &mut worlds_left));
    }
    // A query that is never used still counts, as it last stood.
    let mut unseen: BTreeSet<_> = sites
        .keys()
        .filter(|site| all.iter().all(|it: &Finding| it.decoded.site != **site))
        .collect();
    for query in made.into_iter().rev() {
        if matches!(&*query, Term::Query(built) if unseen.remove(&built.site)) {
            let last = Use { query, guard: Vec::new(), how: How::Unused, spot: None };
            all.extend(read_use(&last, &mut worlds_left));
        }
    }
    all.retain(|it| sites.contains_key(&it.decoded.site));
    all.sort_by_key(|it| it.decoded.site);
    all.chunk_by_mut(|a, b| a.decoded.site == b.decoded.site).for_each(weigh);
    for Finding { decoded, spot, .. } in &mut all {
        decoded.doubts.extend(is_cut_short.then_some(Doubt::TooLong));
        decoded.needs_callers |= open_class
            .is_some_and(|class| decoded.model.as_ref().is_some_and(|it| it.class == class));
        spot.take_if(|_| sites.get(&decoded.site) == Some(&id));
    }
    Findings { all, sites, is_called: false, is_test: false, entered, globals }
}

/// Over all of a site's uses, since a use may itself be a branch.
fn weigh(findings: &mut [Finding]) {
    let standings = standings(&findings.iter().map(|it| &it.decoded.query).collect::<Vec<_>>());
    let size = |it: &Finding| it.decoded.query.mentions().count();
    let least = findings.iter().map(size).min().unwrap_or(0);
    // The simpler shapes that would show one to be a combination may not have been reached.
    let is_cut = findings.iter().any(|it| it.decoded.doubts.contains(&Doubt::TooManyShapes));
    for (finding, standing) in findings.iter_mut().zip(standings) {
        if !is_cut || size(finding) <= least + 1 {
            finding.standing = finding.standing.min(standing);
        }
    }
}

fn read_use(one: &Use<'_>, worlds_left: &mut usize) -> Vec<Finding> {
    let mut found: Vec<Decoded> = Vec::new();
    let is_whole = explore(WORLDS.min(*worlds_left).max(1), |world| {
        *worlds_left = worlds_left.saturating_sub(1);
        let decoded = decode(world, &one.query).filter(|_| world.allows(&one.guard));
        let is_new = |new: &Decoded| {
            found
                .iter()
                .all(|it| (it.site, &it.query, &it.doubts) != (new.site, &new.query, &new.doubts))
        };
        found.extend(decoded.filter(is_new));
        found.len() <= MAX_SHAPES
    });
    // What has only the parts that all have is run whenever this use is.
    let shapes: Vec<_> = found.iter().map(|it| it.query.shape_parts()).collect();
    let is_least =
        |own: &Vec<String>| shapes.iter().all(|other| own.iter().all(|it| other.contains(it)));
    let standings = shapes
        .iter()
        .map(|it| if is_least(it) { Certainty::Certain } else { Certainty::Combination });
    let finding = |(mut decoded, standing): (Decoded, Certainty)| {
        if let How::Lost(doubt) = &one.how {
            decoded.needs_callers |= matches!(doubt, Doubt::Parameter(_));
            decoded.doubts.push(doubt.clone());
        }
        decoded.doubts.extend((!is_whole).then_some(Doubt::TooManyShapes));
        Finding { decoded, how: one.how.clone(), standing, spot: one.spot }
    };
    found.into_iter().zip(standings).map(finding).collect()
}
