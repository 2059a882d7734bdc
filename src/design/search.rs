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

use std::collections::{BTreeMap, BTreeSet};

use fixedbitset::FixedBitSet;

use super::problem::{Problem, Solution};
use crate::error::Result;
use crate::model::Progress;

/// In each round of [`Problem::descend`], this many of the most promising additions are worked out
/// in full, and then so many of the best are thinned.
const ADDITIONS_SCORED: usize = 200;
const ADDITIONS_THINNED: usize = 24;

impl Problem<'_> {
    /// The best solution that the search can find from `start`.
    ///
    /// Swapping a recipe means swapping all its indexes at once, which no small step does. So each
    /// recipe in use is banned in turn, and the search is started again. A ban that helps is kept.
    pub fn solve(&self, mut start: Solution, progress: &Progress) -> Result<Solution> {
        let mut best = self.descend(start.clone(), &start.allowed, progress)?;
        let mut tried = FixedBitSet::with_capacity(start.allowed.len());
        while let Some(recipe) = self.untried_recipe(&best, &tried) {
            tried.insert(recipe);
            let Some(restart) = self.with_ban(&start, recipe) else { continue };
            let other = self.descend(restart.clone(), &restart.allowed, progress)?;
            if other.score.improves_on(best.score) {
                best = other;
                start = restart;
            }
        }
        Ok(best)
    }

    fn untried_recipe(&self, solution: &Solution, tried: &FixedBitSet) -> Option<usize> {
        let structures = self.market.structures.all();
        solution.used.difference(tried).find(|number| !structures[*number].is_index())
    }

    /// Thins the solution. Then, for as long as it helps, lets in what some better offer needs, and
    /// thins again. Nothing comes in that is not `permitted`.
    pub fn descend(
        &self,
        start: Solution,
        permitted: &FixedBitSet,
        progress: &Progress,
    ) -> Result<Solution> {
        let mut best = self.thin(start);
        loop {
            progress.check()?;
            let mut grown = Vec::new();
            for addition in self.additions(&best, permitted) {
                let mut allowed = best.used.clone();
                allowed.extend(addition);
                grown.extend(self.solution(allowed));
            }
            // Thinning brings a solution back within the limits, so its excess says little yet.
            grown.sort_by(|a, b| a.score.without_excess().compare(b.score.without_excess()));
            grown.truncate(ADDITIONS_THINNED);
            // Thinning with only the used structures allowed can help too.
            grown.extend(self.solution(best.used.clone()));

            let before = best.score;
            for solution in grown {
                let thinned = self.thin(solution);
                if thinned.score.improves_on(best.score) {
                    best = thinned;
                }
            }
            if best.score == before {
                return Ok(best);
            }
        }
    }

    /// The sets of structures that would let cases take better offers than they have. Those that
    /// promise to save most for each structure come first.
    fn additions(&self, solution: &Solution, permitted: &FixedBitSet) -> Vec<Vec<usize>> {
        let mut savings: BTreeMap<Vec<usize>, f64> = BTreeMap::new();
        for (offers, taken) in self.offers.iter().zip(&solution.taken) {
            let mut counted = BTreeSet::new();
            for better in &offers[..*taken] {
                let mut lacking = better.offer.needs.clone();
                lacking.retain(|number| !solution.used.contains(*number));
                let is_permitted = lacking.iter().all(|number| permitted.contains(*number));
                if is_permitted && counted.insert(lacking.clone()) {
                    let is_rescue = offers[*taken].is_last_resort && !better.is_last_resort;
                    let saving =
                        if is_rescue { f64::INFINITY } else { offers[*taken].cost - better.cost };
                    *savings.entry(lacking).or_default() += saving;
                }
            }
        }

        let mut ranked = Vec::new();
        for (lacking, saving) in savings {
            let cost: f64 = lacking.iter().map(|number| self.structure_costs[*number]).sum();
            ranked.push(((saving - cost) / lacking.len().max(1) as f64, lacking));
        }
        ranked.sort_by(|(a, _), (b, _)| b.total_cmp(a));
        ranked.into_iter().take(ADDITIONS_SCORED).map(|(_, lacking)| lacking).collect()
    }

    /// Bans structures for as long as some ban helps. Each pass ranks all the bans once, and then
    /// makes those that still help when their turn comes.
    fn thin(&self, mut solution: Solution) -> Solution {
        loop {
            let mut helpful = Vec::new();
            for number in solution.used.ones() {
                if let Some(other) = self.with_ban(&solution, number)
                    && other.score.improves_on(solution.score)
                {
                    helpful.push((other.score, number));
                }
            }
            if helpful.is_empty() {
                return solution;
            }
            helpful.sort_by(|(a, _), (b, _)| a.compare(*b));
            // Each ban changes what the others would save, so the worse half waits for the next pass.
            helpful.truncate(helpful.len().div_ceil(2));

            for (_, number) in helpful {
                if let Some(other) = self.with_ban(&solution, number)
                    && other.score.improves_on(solution.score)
                {
                    solution = other;
                }
            }
        }
    }
}
