//! The market as one goal sees it: what each offer and each structure costs, and what a set of
//! structures comes to. Every cost is in dollars a month, by that goal's measure.

use fixedbitset::FixedBitSet;

use super::limits::LimitedTotals;
use super::offers::{Market, Offer};
use super::structures::Structure;
use super::{DesignInputs, Goal};
use crate::plan::tariff::{Consumption, DAYS_A_MONTH, update_writes};

/// Other things equal, less should be built. This is what a new structure costs, in reads a month.
const NEW_STRUCTURE_READS: f64 = 100.0;

/// A change must save more than this share of the cost, so that rounding cannot pass for a gain.
const LEAST_GAIN: f64 = 1e-9;

pub struct Problem<'a> {
    goal: Goal,
    inputs: DesignInputs<'a>,
    pub market: &'a Market,
    /// The cost of each structure.
    pub structure_costs: Vec<f64>,
    /// For each case, the offers that are worth taking, the best first.
    pub offers: Vec<Vec<CostedOffer>>,
    /// For each kind, the positions of the hot properties that every shape could do without.
    avoidable: Vec<Vec<usize>>,
    /// The most composite indexes that a solution may use.
    pub max_indexes: usize,
}

pub struct CostedOffer {
    pub cost: f64,
    /// Whether it is to be taken only if no other can be, however cheap it is.
    pub is_last_resort: bool,
    pub offer: Offer,
}

/// A set of allowed structures, and what follows from it. Sets hold the structures' numbers.
#[derive(Clone)]
pub struct Solution {
    pub allowed: FixedBitSet,
    /// The position of the offer that each case takes.
    pub taken: Vec<usize>,
    /// The structures that those offers need. Only these are paid for.
    pub used: FixedBitSet,
    pub score: SolutionScore,
}

/// Lower is better, and the earlier fields matter more.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub struct SolutionScore {
    /// How far the structures are over the quota, the budget and the limits. It falls as they come
    /// nearer, which leads the search back.
    excess: f64,
    last_resorts: usize,
    cost: f64,
}

impl SolutionScore {
    pub fn improves_on(self, other: Self) -> bool {
        self < Self { cost: other.cost * (1.0 - LEAST_GAIN), ..other }
    }

    pub fn without_excess(self) -> Self {
        Self { excess: 0.0, ..self }
    }

    pub fn compare(self, other: Self) -> std::cmp::Ordering {
        self.partial_cmp(&other).unwrap_or(std::cmp::Ordering::Equal)
    }
}

impl<'a> Problem<'a> {
    pub fn new(goal: Goal, inputs: DesignInputs<'a>, market: &'a Market) -> Self {
        let structures = market.structures.all();
        let mut problem = Self {
            goal,
            inputs,
            market,
            structure_costs: structures.iter().map(|each| structure_cost(each, inputs)).collect(),
            offers: inputs.cases.iter().map(|_| Vec::new()).collect(),
            avoidable: avoidable_hot_properties(inputs, market),
            max_indexes: usize::MAX,
        };
        for (case, offers) in market.offers.iter().enumerate() {
            let allowed = offers
                .iter()
                .filter(|offer| offer.needs.iter().all(|number| goal.allows(&structures[*number])));
            problem.add_offers(case, allowed.cloned());
        }
        problem
    }

    /// Adds to a case's offers. That moves the others, so any solution must be worked out again.
    pub fn add_offers(&mut self, case: usize, new: impl IntoIterator<Item = Offer>) {
        let mut ranked = std::mem::take(&mut self.offers[case]);
        ranked.extend(new.into_iter().map(|offer| self.costed(case, offer)));
        ranked.sort_by(|a, b| {
            a.is_last_resort.cmp(&b.is_last_resort).then(a.cost.total_cmp(&b.cost))
        });

        // An offer that needs all that a better one needs could never be taken.
        let kept = &mut self.offers[case];
        for costed in ranked {
            if !kept.iter().any(|better| costed.offer.needs_all_of(&better.offer)) {
                kept.push(costed);
            }
        }
    }

    fn costed(&self, case: usize, offer: Offer) -> CostedOffer {
        let case = &self.inputs.cases[case];
        // A shape that is said never to run should still get its best offer.
        let runs_a_month = case.runs_a_day.max(1e-3) * DAYS_A_MONTH;
        let reads = offer.weighted_reads() + offer.estimate.entries * self.goal.reads_per_entry();

        let avoidable = &self.avoidable[case.kind];
        let keeps_a_hot_spot = offer.hot_properties.iter().any(|it| avoidable.contains(it));
        CostedOffer {
            cost: reads * usd_a_read(self.inputs) * runs_a_month,
            is_last_resort: keeps_a_hot_spot || offer.adds_up_in_client,
            offer,
        }
    }

    /// The offer that each case takes.
    pub fn offers_taken(&self, solution: &Solution) -> impl Iterator<Item = &Offer> {
        self.offers.iter().zip(solution.taken.clone()).map(|(offers, taken)| &offers[taken].offer)
    }

    /// Lets each case take its best offer among the structures allowed. It is `None` if some case has
    /// no such offer.
    pub fn solution(&self, allowed: FixedBitSet) -> Option<Solution> {
        let taken = self.offers.iter().map(|offers| first_allowed(offers, &allowed));
        Some(self.scored(taken.collect::<Option<_>>()?, allowed))
    }

    /// The solution with one more structure banned. Only the cases that needed it choose again.
    pub fn with_ban(&self, solution: &Solution, banned: usize) -> Option<Solution> {
        let mut allowed = solution.allowed.clone();
        allowed.remove(banned);
        let mut taken = solution.taken.clone();
        for (offers, position) in self.offers.iter().zip(&mut taken) {
            if offers[*position].offer.needs.contains(&banned) {
                *position += first_allowed(&offers[*position..], &allowed)?;
            }
        }
        Some(self.scored(taken, allowed))
    }

    fn scored(&self, taken: Vec<usize>, allowed: FixedBitSet) -> Solution {
        let mut used = FixedBitSet::with_capacity(self.structure_costs.len());
        let mut score = SolutionScore { excess: 0.0, last_resorts: 0, cost: 0.0 };
        for (offers, position) in self.offers.iter().zip(&taken) {
            let costed = &offers[*position];
            score.cost += costed.cost;
            score.last_resorts += usize::from(costed.is_last_resort);
            used.extend(costed.offer.needs.iter().copied());
        }

        score.cost += used.ones().map(|number| self.structure_costs[number]).sum::<f64>();
        score.excess = self.excess(&used);
        Solution { allowed, taken, used, score }
    }

    fn excess(&self, used: &FixedBitSet) -> f64 {
        // Adding up the structures' worst cases is safe, even if those are of different entities.
        let mut added_to_kind = vec![LimitedTotals::default(); self.market.room.len()];
        let mut new_indexes = 0usize;
        for structure in used.ones().map(|number| &self.market.structures.all()[number]) {
            if !structure.exists {
                new_indexes += usize::from(structure.is_index());
                let added = &mut added_to_kind[structure.kind];
                *added = added.saturating_add(structure.worst);
            }
        }

        // The logarithm keeps a limit in bytes from outweighing the others.
        let mut over_limits = 0.0;
        for (added, room) in added_to_kind.iter().zip(&self.market.room) {
            for over in added.saturating_sub(*room).0 {
                over_limits += (over as f64).ln_1p();
            }
        }

        let room_in_quota = self.inputs.others.room_in(self.inputs.profile.composite_indexes);
        let over_quota = new_indexes.saturating_sub(room_in_quota);
        let over_budget = self.index_count(used).saturating_sub(self.max_indexes);
        (over_quota + over_budget) as f64 + over_limits
    }

    pub fn index_count(&self, structures: &FixedBitSet) -> usize {
        structures.ones().filter(|number| self.market.structures.all()[*number].is_index()).count()
    }

    /// The dollars a month that a solution's reads and structures are estimated to cost, with nothing
    /// added for the goal's sake.
    pub fn estimated_usd(&self, solution: &Solution) -> f64 {
        let mut reads = 0.0;
        for (case, offer) in self.inputs.cases.iter().zip(self.offers_taken(solution)) {
            reads += offer.estimate.reads * case.runs_a_day * DAYS_A_MONTH;
        }
        let structures = solution.used.ones().map(|number| &self.market.structures.all()[number]);
        let upkeep: f64 = structures.map(|structure| upkeep(structure, self.inputs)).sum();
        self.inputs.prices.usd(Consumption::of_reads(reads)) + upkeep
    }
}

fn first_allowed(offers: &[CostedOffer], allowed: &FixedBitSet) -> Option<usize> {
    offers.iter().position(|costed| costed.offer.needs.iter().all(|it| allowed.contains(*it)))
}

/// A hot property that even one shape needs must stay indexed, and then shards would gain nothing.
fn avoidable_hot_properties(inputs: DesignInputs<'_>, market: &Market) -> Vec<Vec<usize>> {
    let mut avoidable: Vec<Vec<usize>> =
        inputs.samples.iter().map(|sample| (0..sample.hot_properties.len()).collect()).collect();
    for (case, offers) in inputs.cases.iter().zip(&market.offers) {
        avoidable[case.kind]
            .retain(|property| offers.iter().any(|offer| !offer.hot_properties.contains(property)));
    }
    avoidable
}

/// The price of one read. It is never quite zero: where reads are free, fewer are still better.
fn usd_a_read(inputs: DesignInputs<'_>) -> f64 {
    inputs.prices.usd(Consumption::of_reads(1.0)).max(1e-12)
}

fn structure_cost(structure: &Structure, inputs: DesignInputs<'_>) -> f64 {
    if structure.is_kept {
        0.0
    } else if structure.exists {
        upkeep(structure, inputs)
    } else {
        upkeep(structure, inputs) + NEW_STRUCTURE_READS * usd_a_read(inputs)
    }
}

/// What it costs each month to store a structure and to keep it up to date.
fn upkeep(structure: &Structure, inputs: DesignInputs<'_>) -> f64 {
    let sample = &inputs.samples[structure.kind];
    let writes_with = update_writes(inputs.profile, structure.rows);
    let writes_without = update_writes(inputs.profile, 0.0);
    inputs.prices.usd(Consumption {
        writes: (writes_with - writes_without) * sample.saves_a_day * DAYS_A_MONTH,
        stored_bytes: structure.bytes * sample.real as f64,
        ..Consumption::default()
    })
}
