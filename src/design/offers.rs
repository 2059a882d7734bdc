//! Every way to answer each shape, with the parts that it needs and its estimated cost.

use std::rc::Rc;

use foldhash::HashMap;

use super::cases::Case;
use super::clause::{Finder, Narrowing, Study};
use super::parts::{Parts, Thing};
use super::ranking::Ranking;
use super::sample::Sample;
use super::what_if::{Counts, Model};
use super::{Brief, candidates, layouts};
use crate::derive::{Recipe, Technique};
use crate::error::{Cause, Result};
use crate::model::{Column, Index, Progress};
use crate::plan::{Pick, Route, Tactic, rows_needed};
use crate::query::{Filter, Query};
use crate::rules::Profile;
use crate::store::Snapshot;
use crate::workspace::KindView;

/// Combinations of picks tried for a whole workload, and at least and at most for one shape.
const COMBINATIONS: usize = 12_000;
const FOR_ONE_SHAPE: std::ops::RangeInclusive<usize> = 32..=512;

pub struct Offer {
    pub tactic: Tactic,
    /// Numbers of parts.
    pub needs: Vec<usize>,
    /// The means for a search.
    pub reads: f64,
    pub entries: f64,
}

/// The offers for each case.
pub fn list(
    brief: &Brief,
    cases: &[Case],
    samples: &mut [Sample],
    snapshot: &Snapshot,
    progress: &Progress,
) -> Result<(Parts, Vec<Vec<Offer>>)> {
    let mut parts = Parts::default();
    let mut offers: Vec<_> = cases.iter().map(|_| Vec::new()).collect();
    progress.begin("costing each way to answer each shape", cases.len() as u64);
    for (kind, sample) in samples.iter_mut().enumerate() {
        let view = KindView::of(snapshot, &sample.partition, &sample.name).ok_or(Cause::NoData)?;
        let own: Vec<_> = cases.iter().filter(|case| case.kind == kind).collect();
        let recipes = candidates::recipes(brief, &own, sample, &view);
        recipes.iter().for_each(|recipe| sample.note(recipe));
        let existing = sample
            .recipes
            .iter()
            .cloned()
            .map(Thing::Recipe)
            .chain(sample.indexes.iter().cloned().map(Thing::Index));
        existing.for_each(|thing| _ = parts.number(thing, kind, sample));

        let most = (COMBINATIONS / cases.len()).clamp(*FOR_ONE_SHAPE.start(), *FOR_ONE_SHAPE.end());
        let lister = Lister { profile: brief.profile(), sample, recipes: &recipes, most };
        let mut finder = Finder::new(sample, brief.profile());
        let mut studies: HashMap<(usize, String), Rc<Study>> = HashMap::default();
        let mut rankings: HashMap<Vec<Column>, Ranking> = HashMap::default();
        for (case, offers) in cases.iter().zip(&mut offers).filter(|(case, _)| case.kind == kind) {
            let study = |(at, clause): (usize, Filter)| {
                let instances = || {
                    case.searches
                        .iter()
                        .map(|it| it.filter.clauses().swap_remove(at))
                        .collect::<Vec<_>>()
                };
                let known = studies.entry((case.statement, clause.to_string()));
                known
                    .or_insert_with(|| Rc::new(finder.study(&clause, &instances(), &recipes)))
                    .clone()
            };
            let studied: Vec<_> =
                case.shape.filter.clauses().into_iter().enumerate().map(study).collect();
            let ranking = rankings
                .entry(case.shape.effective_order())
                .or_insert_with_key(|order| Ranking::new(&sample.entities, order));
            *offers = lister.offers(case, &studied, ranking, &mut parts);
            progress.advance(1)?;
        }
    }
    Ok((parts, offers))
}

struct Lister<'a> {
    profile: &'a Profile,
    sample: &'a Sample,
    recipes: &'a [Recipe],
    /// Combinations for one shape.
    most: usize,
}

/// For each clause: its pick with what that sends for each search, or `None` for the client.
type Combination<'a> = Vec<Option<&'a (Pick, Vec<Narrowing>)>>;

fn narrowings<'a>(combination: &Combination<'a>, search: usize) -> Vec<&'a Narrowing> {
    combination.iter().flatten().map(|(_, each)| &each[search]).collect()
}

impl Lister<'_> {
    fn offers(
        &self,
        case: &Case,
        studies: &[Rc<Study>],
        ranking: &mut Ranking,
        parts: &mut Parts,
    ) -> Vec<Offer> {
        let mut answers = Vec::new();
        for (at, search) in case.searches.iter().enumerate() {
            let matching = ranking.common_to(studies.iter().map(|study| &study.truth[at]));
            let last_needed = rows_needed(search)
                .and_then(|rows| matching.places().nth(rows.saturating_sub(1) as usize));
            answers.push((matching.count(), last_needed));
        }
        let mut offers = Vec::new();
        for combination in self.combinations(studies) {
            let count = |(at, (matching, last_needed)): (usize, &(usize, Option<usize>))| {
                let sent = ranking
                    .common_to(narrowings(&combination, at).into_iter().map(|it| &it.lets_through));
                Counts {
                    matching: *matching,
                    let_through: sent.count(),
                    until_full: last_needed.map(|it| sent.count_through(it)),
                }
            };
            let counts: Vec<_> = answers.iter().enumerate().map(count).collect();
            let [poorest, richest] = extremes(case, &combination);
            for (tactic, route) in self.tactics(&combination, richest) {
                for indexes in layouts::of(&route, self.profile, self.sample) {
                    // Without merges, each number of values on a list needs an index of its own.
                    let planner = self.sample.planner(self.profile, self.recipes, &indexes);
                    if !self.profile.merges_composites
                        && planner.follow(poorest, &tactic, true).is_none()
                    {
                        continue;
                    }
                    let entities = self.sample.real as f64;
                    let model = Model {
                        profile: self.profile,
                        route: &route,
                        fans_out: tactic.fans_out,
                        indexes: &indexes,
                        entities,
                    };
                    let (reads, entries) = self.mean_cost(&model, case, &combination, &counts);
                    let needs = self.needs(case, &route, &indexes, parts);
                    offers.push(Offer { tactic: tactic.clone(), needs, reads, entries });
                }
            }
        }
        offers
    }

    fn is_pooled(&self, pick: &Pick) -> bool {
        let is_it = |recipe: &&Recipe| matches!(pick, Pick::Recipe(name) if *name == recipe.name);
        self.recipes
            .iter()
            .find(is_it)
            .is_some_and(|recipe| matches!(recipe.technique, Technique::Tokens(_)))
    }

    /// With properties of their own, or with a token list: mixing the two gains nothing.
    fn combinations<'s>(&self, studies: &'s [Rc<Study>]) -> Vec<Combination<'s>> {
        let every = |wanted: &dyn Fn(&Pick) -> bool| {
            let options = |study: &'s Rc<Study>| {
                let mut options: Vec<_> = study
                    .options
                    .iter()
                    .filter(|(pick, _)| *pick == Pick::Native || wanted(pick))
                    .collect();
                options.sort_by(|(_, a), (_, b)| looseness(a).total_cmp(&looseness(b)));
                options.into_iter().map(Some).chain([None]).collect()
            };
            self.product(studies.iter().map(options).collect())
        };
        let mut all = every(&|pick| !self.is_pooled(pick));
        all.extend(
            every(&|pick| self.is_pooled(pick))
                .into_iter()
                .filter(|it| it.iter().flatten().any(|(pick, _)| self.is_pooled(pick))),
        );
        all
    }

    /// If there are too many, those nearest to each clause's best, and then the plain ones.
    fn product<'s>(&self, options: Vec<Combination<'s>>) -> Vec<Combination<'s>> {
        let mut all = vec![(0, Vec::new())];
        for choices in &options {
            let extended = |(distance, earlier): &(usize, Combination<'s>)| -> Vec<_> {
                choices
                    .iter()
                    .enumerate()
                    .map(|(rank, it)| (distance + rank, [&earlier[..], &[*it]].concat()))
                    .collect()
            };
            all = all.iter().flat_map(extended).collect();
            all.sort_by_key(|(distance, _)| *distance);
            all.truncate(self.most);
        }
        let mut all: Vec<_> = all.into_iter().map(|(_, combination)| combination).collect();
        if all.len() == self.most {
            let native = |choices: &Combination<'s>| {
                choices.iter().flatten().find(|(pick, _)| *pick == Pick::Native).copied()
            };
            let equalities = |choices: &Combination<'s>| {
                native(choices).filter(|(_, each)| each[0].ranged.is_empty())
            };
            all.extend([
                options.iter().map(native).collect(),
                options.iter().map(equalities).collect(),
                vec![None; options.len()],
            ]);
        }
        all
    }

    /// Those that the profile allows, each with its route for `search`.
    fn tactics(&self, combination: &Combination<'_>, search: &Query) -> Vec<(Tactic, Route)> {
        let picks: Vec<_> = combination
            .iter()
            .map(|it| it.map_or(Pick::Client, |(pick, _)| pick.clone()))
            .collect();
        let sends_or = |(clause, pick): (&Filter, &Pick)| {
            *pick == Pick::Native && clause.nodes().any(|it| matches!(it, Filter::Or(_)))
        };
        let must_fan_out =
            !self.profile.disjunctions || search.filter.clauses().iter().zip(&picks).any(sends_or);
        let planner = self.sample.planner(self.profile, self.recipes, &[]);
        let mut found = Vec::new();
        for (client_sort, keys_first) in [(false, false), (false, true), (true, false)] {
            if client_sort && search.effective_order().is_empty() {
                continue;
            }
            let follow = |fans_out| {
                let tactic = Tactic { picks: picks.clone(), client_sort, fans_out, keys_first };
                // Queries with no order in common cannot be paged as one by a client library.
                Some((
                    planner.follow(search, &tactic, false).filter(|it| !it.runs_in_turn())?,
                    tactic,
                ))
            };
            found.extend(
                [false, true][usize::from(must_fan_out)..]
                    .iter()
                    .copied()
                    .find_map(follow)
                    .map(|(route, it)| (it, route)),
            );
        }
        found
    }

    fn mean_cost(
        &self,
        model: &Model<'_>,
        case: &Case,
        combination: &Combination<'_>,
        counts: &[Counts],
    ) -> (f64, f64) {
        let (mut reads, mut entries) = (0.0, 0.0);
        for (at, (search, counts)) in case.searches.iter().zip(counts).enumerate() {
            let needed = rows_needed(search).filter(|_| !model.route.sorts_in_client());
            let cost = model.cost(
                search,
                &narrowings(combination, at),
                counts.flow(needed, self.sample.scale()),
            );
            (reads, entries) = (reads + cost.0, entries + cost.1);
        }
        (reads / counts.len() as f64, entries / counts.len() as f64)
    }

    fn needs(
        &self,
        case: &Case,
        route: &Route,
        indexes: &[Index],
        parts: &mut Parts,
    ) -> Vec<usize> {
        let queries = || route.sent.iter().map(|sent| &sent.query).chain([&case.shape]);
        let is_named = |recipe: &&Recipe| {
            queries().flat_map(Query::mentions).any(|(name, _)| name == recipe.name)
        };
        let recipes = self.recipes.iter().filter(is_named).cloned().map(Thing::Recipe);
        let composites =
            indexes.iter().filter(|index| !index.is_built_in()).cloned().map(Thing::Index);
        recipes.chain(composites).map(|thing| parts.number(thing, case.kind, self.sample)).collect()
    }
}

/// How much a pick lets through, and in how many queries.
fn looseness(each: &[Narrowing]) -> f64 {
    each.iter().map(|it| it.share * (it.branches.len() + it.ranged.len()) as f64).sum()
}

/// The searches that send the fewest and the most equalities.
fn extremes<'a>(case: &'a Case, combination: &Combination<'_>) -> [&'a Query; 2] {
    let size = |at: &usize| {
        let each = narrowings(combination, *at);
        let branches: usize = each.iter().map(|it| it.branches.len()).product();
        (each.iter().filter_map(|it| it.branches.first()).map(Vec::len).sum::<usize>(), branches)
    };
    let fits = |at: &usize| size(at).1 <= Profile::MAX_DISJUNCTS;
    let places = || (0..case.searches.len()).filter(fits);
    let most = places().max_by_key(|at| (size(at).1 > 1, size(at)));
    [places().min_by_key(size), most].map(|at| &case.searches[at.unwrap_or(0)])
}
