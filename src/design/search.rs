//! Choosing the structures for one goal.
//!
//! Each shape takes its cheapest offer among the structures that are allowed, and a structure is
//! paid for once, however many shapes use it. That is facility location, which is NP-hard, so this
//! is a local search. It starts with every structure allowed, and keeps any change that lowers the
//! total. Suppose that every index costs $3 a month, and the shapes' reads cost this much:
//!
//! ```text
//! shape              with its own index     with (a, t) and (b, t)
//! a = … AND b = …    (a, b, t)   $4         $5, by a merge
//! a = …              (a, t)      $4         $4
//! b = …              (b, t)      $4         $4
//! ```
//!
//! At the start each shape takes its own index, for $12 of reads and $9 of indexes. Banning
//! `(a, b, t)` adds $1 of reads and saves $3, so it stays banned. No other ban helps.
//!
//! There are three kinds of move, each built on the one before: [`Problem::thin`] bans a structure,
//! [`Problem::descend`] lets some back in, and [`Problem::solve`] starts again without a recipe.

use std::collections::BTreeSet;

use fixedbitset::FixedBitSet;

use super::cases::ShapeCase;
use super::limits::LimitedTotals;
use super::offers::{Market, Offer};
use super::structures::{Definition, Structure};
use super::{DesignInputs, Goal};
use crate::error::Result;
use crate::model::Progress;
use crate::plan::tariff::{Consumption, DAYS_A_MONTH, update_writes};

/// Other things equal, a search should not make a second round trip. This is its cost in reads.
const ROUND_TRIP_READS: f64 = 0.05;

/// Other things equal, less should be built. This is what a new structure costs, in reads a month.
const NEW_STRUCTURE_READS: f64 = 100.0;

/// The dollars added for each index over the quota, and for each limit that is passed.
const PENALTY: f64 = 1e15;

/// A change must save more than this share of the cost, so that rounding cannot pass for a gain.
const LEAST_GAIN: f64 = 1e-9;

/// How many of the most promising additions are thinned in each round of [`Problem::descend`].
const ADDITIONS_TRIED: usize = 24;

/// The market as one goal sees it. Every cost is in dollars a month, by that goal's measure.
pub struct Problem<'a> {
    structures: &'a [Structure],
    /// The cost of each structure.
    structure_costs: Vec<f64>,
    /// For each case, the offers that are worth taking, the cheapest first.
    offers: Vec<Vec<CostedOffer<'a>>>,
    /// For each kind, what new structures may add to an entity.
    room: &'a [LimitedTotals],
    /// How many composite indexes the profile allows.
    index_quota: usize,
}

struct CostedOffer<'a> {
    cost: f64,
    offer: &'a Offer,
}

/// A set of allowed structures, and what follows from it. Sets hold the structures' numbers.
#[derive(Clone)]
pub struct Solution<'a> {
    pub allowed: FixedBitSet,
    /// The offer that each case takes.
    pub taken: Vec<&'a Offer>,
    /// The structures that those offers need. Only these are paid for.
    pub used: FixedBitSet,
    pub cost: f64,
}

impl<'a> Problem<'a> {
    pub fn new(goal: Goal, inputs: DesignInputs<'_>, market: &'a Market) -> Self {
        let structures = market.structures.all();

        let mut offers = Vec::new();
        for (case, own_offers) in inputs.cases.iter().zip(&market.offers) {
            offers.push(worthwhile_offers(own_offers, case, goal, inputs));
        }

        Self {
            structures,
            structure_costs: structures.iter().map(|each| structure_cost(each, inputs)).collect(),
            offers,
            room: &market.room,
            index_quota: inputs.profile.composite_indexes,
        }
    }

    /// Lets each case take its cheapest offer among the structures allowed. It is `None` if some
    /// case has no such offer.
    pub fn solution(&self, allowed: FixedBitSet) -> Option<Solution<'a>> {
        let mut taken = Vec::with_capacity(self.offers.len());
        let mut used = FixedBitSet::with_capacity(self.structures.len());
        let mut cost_of_searches = 0.0;
        for offers in &self.offers {
            let cheapest = offers.iter().find(|costed| costed.needs_only(&allowed))?;
            cost_of_searches += cheapest.cost;
            taken.push(cheapest.offer);
            used.extend(cheapest.offer.needs.iter().copied());
        }

        let cost_of_structures: f64 = used.ones().map(|number| self.structure_costs[number]).sum();
        let cost = cost_of_searches + (cost_of_structures + PENALTY * self.excess(&used));
        Some(Solution { allowed, taken, used, cost })
    }

    /// How far the structures are over the quota and the limits, or zero if they are within them.
    /// It falls as they come nearer, which leads the search back.
    fn excess(&self, used: &FixedBitSet) -> f64 {
        // Adding up the structures' worst cases is safe, even if those are of different entities.
        let mut added_to_kind = vec![LimitedTotals::default(); self.room.len()];
        let mut indexes = 0usize;
        for number in used.ones() {
            let structure = &self.structures[number];
            if matches!(structure.definition, Definition::Index(_)) {
                indexes += 1;
            }
            if !structure.exists {
                let added = &mut added_to_kind[structure.kind];
                *added = added.saturating_add(structure.worst);
            }
        }

        // The logarithm keeps a limit in bytes from outweighing the others.
        let mut over_limits = 0.0;
        for (added, room) in added_to_kind.iter().zip(self.room) {
            for over in added.saturating_sub(*room).0 {
                over_limits += (over as f64).ln_1p();
            }
        }
        indexes.saturating_sub(self.index_quota) as f64 + over_limits
    }

    /// The best solution that the search can find from `start`.
    ///
    /// Swapping a recipe means swapping all its indexes at once, which no small step does. So each
    /// recipe in use is banned in turn, and the search is started again. A ban that helps is kept.
    pub fn solve(&self, mut start: Solution<'a>, progress: &Progress) -> Result<Solution<'a>> {
        let mut best = self.descend(start.clone(), progress)?;
        let mut tried = FixedBitSet::with_capacity(self.structures.len());
        while let Some(recipe) = self.untried_recipe(&best, &tried) {
            tried.insert(recipe);
            let Some(restart) = self.with_ban(&start, recipe) else { continue };
            let other = self.descend(restart.clone(), progress)?;
            if other.cost < best.cost {
                best = other;
                start = restart;
            }
        }
        Ok(best)
    }

    fn untried_recipe(&self, solution: &Solution<'a>, tried: &FixedBitSet) -> Option<usize> {
        let mut untried = solution.used.difference(tried);
        untried.find(|number| matches!(self.structures[*number].definition, Definition::Recipe(_)))
    }

    /// Thins the solution. Then, for as long as it helps, lets back in what some cheaper offer
    /// needs, and thins again. Nothing comes in that `start` does not allow.
    fn descend(&self, start: Solution<'a>, progress: &Progress) -> Result<Solution<'a>> {
        let permitted = start.allowed.clone();
        let mut best = self.thin(start);
        loop {
            progress.check()?;
            let mut grown = Vec::new();
            for addition in self.additions(&best, &permitted) {
                let mut allowed = best.used.clone();
                allowed.extend(addition);
                grown.extend(self.solution(allowed));
            }
            grown.sort_by(|a, b| a.cost.total_cmp(&b.cost));
            grown.truncate(ADDITIONS_TRIED);

            let thinned = grown.into_iter().map(|solution| self.thin(solution));
            match best.cheapest_improvement(thinned) {
                Some(better) => best = better,
                None => return Ok(best),
            }
        }
    }

    /// Each set of structures that would let some case take a cheaper offer than it has. The empty
    /// set is among them, because thinning with only the used structures allowed can also help.
    fn additions(&self, solution: &Solution<'a>, permitted: &FixedBitSet) -> BTreeSet<Vec<usize>> {
        let mut additions = BTreeSet::from([Vec::new()]);
        for (offers, taken) in self.offers.iter().zip(&solution.taken) {
            for CostedOffer { offer, .. } in offers {
                // The offers come cheapest first, so the rest are no gain.
                if std::ptr::eq(*offer, *taken) {
                    break;
                }
                let mut lacking = offer.needs.clone();
                lacking.retain(|number| !solution.used.contains(*number));
                if lacking.iter().all(|number| permitted.contains(*number)) {
                    additions.insert(lacking);
                }
            }
        }
        additions
    }

    /// Bans the structure whose ban saves most, for as long as some ban saves anything.
    fn thin(&self, mut solution: Solution<'a>) -> Solution<'a> {
        loop {
            let with_one_ban =
                solution.used.ones().filter_map(|each| self.with_ban(&solution, each));
            match solution.cheapest_improvement(with_one_ban) {
                Some(better) => solution = better,
                None => return solution,
            }
        }
    }

    fn with_ban(&self, solution: &Solution<'a>, banned: usize) -> Option<Solution<'a>> {
        let mut allowed = solution.allowed.clone();
        allowed.remove(banned);
        self.solution(allowed)
    }
}

impl Solution<'_> {
    /// The cheapest of `others`, if it costs less than this solution.
    fn cheapest_improvement(&self, others: impl Iterator<Item = Self>) -> Option<Self> {
        let improvements = others.filter(|other| other.cost < self.cost * (1.0 - LEAST_GAIN));
        improvements.min_by(|a, b| a.cost.total_cmp(&b.cost))
    }
}

impl CostedOffer<'_> {
    fn needs_only(&self, allowed: &FixedBitSet) -> bool {
        self.offer.needs.iter().all(|number| allowed.contains(*number))
    }

    fn needs_all_of(&self, other: &Self) -> bool {
        other.offer.needs.iter().all(|number| self.offer.needs.contains(number))
    }
}

/// The price of one read. It is never quite zero: where reads are free, fewer are still better.
fn usd_a_read(inputs: DesignInputs<'_>) -> f64 {
    inputs.prices.usd(Consumption::of_reads(1.0)).max(1e-12)
}

/// What it costs each month to store a structure and to keep it up to date.
fn structure_cost(structure: &Structure, inputs: DesignInputs<'_>) -> f64 {
    let sample = &inputs.samples[structure.kind];
    let writes_with = update_writes(inputs.profile, structure.rows);
    let writes_without = update_writes(inputs.profile, 0.0);
    let upkeep = inputs.prices.usd(Consumption {
        writes: (writes_with - writes_without) * sample.saves_a_day * DAYS_A_MONTH,
        stored_bytes: structure.bytes * sample.real as f64,
        ..Consumption::default()
    });

    if structure.exists { upkeep } else { upkeep + NEW_STRUCTURE_READS * usd_a_read(inputs) }
}

/// A case's offers, the cheapest first. One that needs all that a cheaper one needs could never be
/// taken, and is left out.
fn worthwhile_offers<'a>(
    offers: &'a [Offer],
    case: &ShapeCase,
    goal: Goal,
    inputs: DesignInputs<'_>,
) -> Vec<CostedOffer<'a>> {
    // A shape that is said never to run should still get its best offer.
    let runs_a_day = case.runs_a_day.max(1e-3);
    let usd_a_read = usd_a_read(inputs);

    let mut ranked = Vec::new();
    for offer in offers {
        let mut reads = offer.estimate.reads + offer.estimate.entries * goal.reads_per_entry();
        if offer.tactic.keys_first {
            reads += ROUND_TRIP_READS;
        }
        ranked.push(CostedOffer { cost: reads * usd_a_read * runs_a_day * DAYS_A_MONTH, offer });
    }
    ranked.sort_by(|a, b| a.cost.total_cmp(&b.cost));

    let mut kept: Vec<CostedOffer<'a>> = Vec::new();
    for offer in ranked {
        if !kept.iter().any(|cheaper| offer.needs_all_of(cheaper)) {
            kept.push(offer);
        }
    }
    kept
}
