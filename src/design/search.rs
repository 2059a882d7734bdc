//! Choosing the parts. Each shape takes its cheapest offer among the parts allowed, and a part is
//! paid for once however many use it. That is facility location, which is NP-hard, so this is a
//! local search: it starts with every part allowed, and keeps any change that lowers the total.

use std::collections::BTreeSet;

use super::Brief;
use super::cases::Case;
use super::offers::Offer;
use super::parts::{Part, Parts, Thing, limited};
use super::sample::Sample;
use crate::derive::{self, Recipe};
use crate::error::{Cause, Result};
use crate::model::{Footprint, Index, Progress};
use crate::plan::Tactic;
use crate::plan::tariff::{Consumption, DAYS_A_MONTH, update_writes};

/// In reads. Other things equal, a search should not make a second round trip.
const ROUND_TRIP: f64 = 0.05;
/// In searches of one read a month. Other things equal, less should be built.
const NEW_PART: f64 = 100.0;
/// For each index over the quota, and each limit passed.
const PENALTY: f64 = 1e15;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Goal {
    /// The best that the workspace's recipes and indexes allow.
    Current,
    /// The cheapest with no derived properties.
    Plain,
    Cheapest,
    Balanced,
    Fastest,
}

impl Goal {
    pub const ALL: [Self; 5] =
        [Self::Current, Self::Plain, Self::Cheapest, Self::Balanced, Self::Fastest];

    /// What scanning an entry is taken to cost, in reads. Datastore bills few queries for entries,
    /// but they are its time; `Balanced` gives a read for 10,000, which breaks near ties for speed.
    fn price_of_entry(self) -> f64 {
        match self {
            Self::Balanced => 1e-4,
            Self::Fastest => 1.0,
            Self::Current | Self::Cheapest | Self::Plain => 1e-6,
        }
    }

    fn allows(self, part: &Part) -> bool {
        match self {
            Self::Current => part.exists,
            Self::Plain => matches!(part.thing, Thing::Index(_)),
            _ => true,
        }
    }
}

pub struct Choice {
    pub goals: Vec<Goal>,
    pub recipes: Vec<Recipe>,
    pub indexes: Vec<Index>,
    /// One for each case.
    pub tactics: Vec<Tactic>,
    /// For each case: the mean reads and entries that were foreseen at the real size.
    pub foreseen: Vec<(f64, f64)>,
}

pub fn for_each_goal(
    brief: &Brief,
    cases: &[Case],
    samples: &[Sample],
    parts: &Parts,
    offers: &[Vec<Offer>],
    progress: &Progress,
) -> Result<Vec<Choice>> {
    let mut choices: Vec<Choice> = Vec::new();
    progress.begin("choosing recipes and indexes", Goal::ALL.len() as u64);
    for goal in Goal::ALL {
        let problem = Problem::new(goal, brief, cases, samples, parts, offers);
        let allowed = parts.0.iter().map(|part| goal.allows(part)).collect();
        let Some(mut best) = problem.solution(allowed) else {
            // A query that names a derived property has no plain design.
            if goal == Goal::Plain {
                continue;
            }
            let unserved = cases.iter().zip(offers).find(|(_, offers)| offers.is_empty());
            return Err(Cause::Unserved(
                unserved.map_or("this workload".to_owned(), |(it, _)| it.label.clone()),
            )
            .into());
        };
        if goal == Goal::Current {
            best.used = (0..parts.0.len()).filter(|at| parts.0[*at].exists).collect();
        } else {
            best = problem.improve(best, progress)?;
        }
        let (recipes, mut indexes) = (parts.recipes(&best.used), parts.indexes(&best.used));
        indexes.sort();
        let tactics = best.taken.iter().map(|offer| offer.tactic.clone()).collect();
        let foreseen = best.taken.iter().map(|offer| (offer.reads, offer.entries)).collect();
        match choices
            .iter_mut()
            .find(|it| (&it.recipes, &it.indexes, &it.tactics) == (&recipes, &indexes, &tactics))
        {
            Some(same) => same.goals.push(goal),
            None => choices.push(Choice { goals: vec![goal], recipes, indexes, tactics, foreseen }),
        }
        progress.advance(1)?;
    }
    Ok(choices)
}

struct Problem<'a> {
    goal: Goal,
    parts: &'a Parts,
    /// Dollars a month for each part.
    prices: Vec<f64>,
    /// For each case: its offers with their dollars a month, cheapest first.
    offers: Vec<Vec<(f64, &'a Offer)>>,
    /// For each kind: what its worst entity has left under each limit.
    room: Vec<[u64; 3]>,
    quota: usize,
}

#[derive(Clone)]
struct Solution<'a> {
    allowed: Vec<bool>,
    taken: Vec<&'a Offer>,
    used: BTreeSet<usize>,
    cost: f64,
}

impl<'a> Problem<'a> {
    fn new(
        goal: Goal,
        brief: &Brief,
        cases: &[Case],
        samples: &[Sample],
        parts: &'a Parts,
        offers: &'a [Vec<Offer>],
    ) -> Self {
        // With reads free, fewer are still better.
        let prices = brief.price_list();
        let read = prices.usd(Consumption::of_reads(1.0)).max(1e-12);
        let price = |part: &Part| {
            let sample = &samples[part.kind];
            let profile = brief.profile();
            let added_writes = update_writes(profile, part.rows) - update_writes(profile, 0.0);
            let added = Consumption {
                writes: added_writes * sample.saves_a_day * DAYS_A_MONTH,
                stored_bytes: part.bytes * sample.real as f64,
                ..Consumption::default()
            };
            let novelty = if part.exists { 0.0 } else { NEW_PART * read };
            prices.usd(added) + novelty
        };
        let ranked = |(case, offers): (&Case, &'a Vec<Offer>)| {
            let each = |offer: &Offer| {
                offer.reads
                    + offer.entries * goal.price_of_entry()
                    + ROUND_TRIP * f64::from(u8::from(offer.tactic.keys_first))
            };
            let mut all: Vec<_> = offers
                .iter()
                .map(|it| (each(it) * read * case.runs_a_day.max(1e-3) * DAYS_A_MONTH, it))
                .collect();
            all.sort_by(|a, b| a.0.total_cmp(&b.0));
            undominated(all)
        };
        Self {
            goal,
            parts,
            prices: parts.0.iter().map(price).collect(),
            offers: cases.iter().zip(offers).map(ranked).collect(),
            room: samples.iter().map(|sample| room(sample, brief)).collect(),
            quota: brief.profile().composite_indexes,
        }
    }

    /// `None` if some shape has no offer.
    fn solution(&self, allowed: Vec<bool>) -> Option<Solution<'a>> {
        let mut solution =
            Solution { allowed, taken: Vec::new(), used: BTreeSet::new(), cost: 0.0 };
        for offers in &self.offers {
            let (cost, offer) = offers
                .iter()
                .find(|(_, it)| it.needs.iter().all(|part| solution.allowed[*part]))?;
            solution.cost += cost;
            solution.taken.push(offer);
            solution.used.extend(&offer.needs);
        }
        solution.cost += solution.used.iter().map(|part| self.prices[*part]).sum::<f64>()
            + PENALTY * self.excess(&solution.used);
        Some(solution)
    }

    /// How far the parts are over the limits. Their worst cases are added, which is safe.
    fn excess(&self, used: &BTreeSet<usize>) -> f64 {
        let (mut indexes, mut added) = (0usize, vec![[0u64; 3]; self.room.len()]);
        for part in used.iter().map(|at| &self.parts.0[*at]) {
            indexes += usize::from(matches!(part.thing, Thing::Index(_)));
            if !part.exists {
                added[part.kind]
                    .iter_mut()
                    .zip(part.worst)
                    .for_each(|(sum, own)| *sum = sum.saturating_add(own));
            }
        }
        let over = added
            .iter()
            .flatten()
            .zip(self.room.iter().flatten())
            .map(|(added, room)| added.saturating_sub(*room));
        indexes.saturating_sub(self.quota) as f64
            + over.map(|over| (over as f64).ln_1p()).sum::<f64>()
    }

    fn without(&self, solution: &Solution<'a>, part: usize) -> Option<Solution<'a>> {
        let mut allowed = solution.allowed.clone();
        allowed[part] = false;
        self.solution(allowed)
    }

    fn best_of(
        current: &Solution<'a>,
        others: impl Iterator<Item = Solution<'a>>,
    ) -> Option<Solution<'a>> {
        others
            .filter(|it| it.cost < current.cost * (1.0 - 1e-9))
            .min_by(|a, b| a.cost.total_cmp(&b.cost))
    }

    /// Bans one part at a time for as long as that helps.
    fn thin(&self, mut solution: Solution<'a>) -> Solution<'a> {
        while let Some(better) = Self::best_of(
            &solution,
            solution.used.iter().filter_map(|it| self.without(&solution, *it)),
        ) {
            solution = better;
        }
        solution
    }

    /// Allows only what is used, and the parts of `also`.
    fn settled(&self, solution: &Solution<'a>, also: &[usize]) -> Option<Solution<'a>> {
        self.solution(
            (0..self.prices.len())
                .map(|it| solution.used.contains(&it) || also.contains(&it))
                .collect(),
        )
    }

    /// Thins it, and then tries the few most promising offers in turn, thinning again after each.
    fn descend(&self, start: Solution<'a>, progress: &Progress) -> Result<Solution<'a>> {
        const TRIED: usize = 24;
        let open = start.allowed.clone();
        let mut best = self.thin(start);
        loop {
            progress.check()?;
            let mut wanted = BTreeSet::new();
            for (offers, taken) in self.offers.iter().zip(&best.taken) {
                let cheaper = offers.iter().take_while(|(_, offer)| !std::ptr::eq(*offer, *taken));
                let new = |(_, it): &(f64, &Offer)| {
                    it.needs
                        .iter()
                        .copied()
                        .filter(|part| !best.used.contains(part))
                        .collect::<Vec<_>>()
                };
                wanted.extend(cheaper.map(new).filter(|parts| parts.iter().all(|it| open[*it])));
            }
            wanted.insert(Vec::new());
            let mut grown: Vec<_> =
                wanted.iter().filter_map(|parts| self.settled(&best, parts)).collect();
            grown.sort_by(|a, b| a.cost.total_cmp(&b.cost));
            match Self::best_of(&best, grown.into_iter().take(TRIED).map(|it| self.thin(it))) {
                Some(better) => best = better,
                None => return Ok(best),
            }
        }
    }

    /// Swapping a recipe means swapping all its indexes at once, which no small step does. So each
    /// recipe in use is banned in turn, and the search is started again.
    fn improve(&self, mut start: Solution<'a>, progress: &Progress) -> Result<Solution<'a>> {
        let mut best = self.descend(start.clone(), progress)?;
        let mut tried = BTreeSet::new();
        let is_recipe = |part: &usize| {
            matches!(self.parts.0[*part].thing, Thing::Recipe(_)) && self.goal != Goal::Plain
        };
        while let Some(recipe) =
            best.used.iter().copied().find(|it| is_recipe(it) && !tried.contains(it))
        {
            tried.insert(recipe);
            let Some(restart) = self.without(&start, recipe) else { continue };
            let other = self.descend(restart.clone(), progress)?;
            if other.cost < best.cost {
                (best, start) = (other, restart);
            }
        }
        Ok(best)
    }
}

/// Drops each offer that needs all the parts of a cheaper one.
fn undominated(ranked: Vec<(f64, &Offer)>) -> Vec<(f64, &Offer)> {
    let mut kept: Vec<(f64, &Offer)> = Vec::new();
    for (cost, offer) in ranked {
        if !kept
            .iter()
            .any(|(_, cheaper)| cheaper.needs.iter().all(|part| offer.needs.contains(part)))
        {
            kept.push((cost, offer));
        }
    }
    kept
}

/// What exists stays until the migration is over, so it counts against the limits.
fn room(sample: &Sample, brief: &Brief) -> [u64; 3] {
    let limits = brief.profile().write_limits;
    let mut room = [limits.entries, limits.composite_bytes, limits.entity_bytes];
    let whole = room;
    for entity in &sample.largest {
        let mut saved = entity.clone();
        derive::attach(&mut saved, &sample.recipes);
        let taken = limited(&Footprint::of(&saved, &sample.indexes));
        (0..room.len()).for_each(|at| room[at] = room[at].min(whole[at].saturating_sub(taken[at])));
    }
    room
}
