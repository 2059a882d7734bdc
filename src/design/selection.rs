//! Running the search for each goal, within the budget, and keeping each different result once.

use fixedbitset::FixedBitSet;
use rayon::prelude::*;

use super::Goal;
use super::costing::Costing;
use super::limits::footprint_with;
use super::offers::{self, Market, Offer};
use super::problem::{Problem, Solution};
use crate::derive::Recipe;
use crate::error::{Cause, Error, Result};
use crate::model::{Entity, Footprint, Index, Progress};

/// Under a budget, this many larger ones are tried too.
const FURTHER_INDEXES: usize = 5;

/// A design as the search chose it, before it has been tried.
pub struct Selection {
    pub goals: Vec<Goal>,
    pub recipes: Vec<Recipe>,
    pub indexes: Vec<Index>,
    /// The offer that each case takes.
    pub offers: Vec<Offer>,
    pub further_indexes: Vec<FurtherIndex>,
}

/// What a budget of one more index would change. The figures are estimates.
#[derive(Clone, Debug, serde::Serialize)]
pub struct FurtherIndex {
    pub max_indexes: usize,
    pub usd_saved_a_month: f64,
    /// The indexes that come in. There are several if they take the place of others.
    pub added: Vec<Index>,
}

/// The selections in the order of [`Goal::ALL`]. Goals that come to the same one share it.
pub fn for_each_goal(
    costing: &Costing<'_>,
    market: &Market,
    progress: &Progress,
) -> Result<Vec<Selection>> {
    progress.begin("choosing recipes and indexes", Goal::ALL.len() as u64);
    let each = Goal::ALL.into_par_iter().map(|goal| {
        let selection = for_goal(goal, costing, market, progress);
        progress.advance(1)?;
        selection
    });

    let mut selections: Vec<Selection> = Vec::new();
    for selection in each.collect::<Result<Vec<_>>>()?.into_iter().flatten() {
        match selections.iter_mut().find(|known| known.is_same_design_as(&selection)) {
            Some(known) => known.join(selection),
            None => selections.push(selection),
        }
    }
    Ok(selections)
}

fn for_goal(
    goal: Goal,
    costing: &Costing<'_>,
    market: &Market,
    progress: &Progress,
) -> Result<Option<Selection>> {
    let mut permitted = FixedBitSet::with_capacity(market.structures.all().len());
    for (number, structure) in market.structures.all().iter().enumerate() {
        permitted.set(number, goal.allows(structure));
    }

    let problem = Problem::new(goal, costing.inputs, market);
    let Some(start) = problem.solution(permitted.clone()) else {
        // A query that names a derived property has no plain design.
        return if goal == Goal::Plain { Ok(None) } else { Err(unserved(costing, market)) };
    };
    if goal == Goal::Current {
        // What exists is paid for, whether or not this workload uses it.
        return Ok(Some(Selection::of(goal, &problem, &Solution { used: permitted, ..start })));
    }

    let mut chooser = Chooser { costing, problem, permitted, progress };
    let unlimited = chooser.problem.solve(start, progress)?;
    let unlimited = chooser.settle(&unlimited)?;
    match costing.inputs.max_indexes {
        Some(budget) if chooser.problem.index_count(&unlimited.used) > budget => {
            chooser.within_budget(goal, &unlimited, budget).map(Some)
        }
        _ => Ok(Some(Selection::of(goal, &chooser.problem, &unlimited))),
    }
}

/// The search for one goal, with the means to make further offers.
struct Chooser<'a> {
    costing: &'a Costing<'a>,
    problem: Problem<'a>,
    permitted: FixedBitSet,
    progress: &'a Progress,
}

impl Chooser<'_> {
    /// Improves a solution until each of its indexes pays for itself.
    ///
    /// The market has only a few layouts for each tactic. But a merge can use any indexes, so those
    /// that were chosen for other shapes may serve a shape too. Here each index is left out in turn,
    /// and the shapes that used it are offered whatever the rest would do for them.
    fn settle(&mut self, solution: &Solution) -> Result<Solution> {
        let mut best = self.again(solution);
        loop {
            let used_before = best.used.clone();
            for (case, offers) in self.offers_without_each_index(&best).into_iter().enumerate() {
                self.problem.add_offers(case, offers);
            }
            best = self.problem.descend(self.again(&best), &self.permitted, self.progress)?;
            if best.used == used_before {
                return Ok(best);
            }
        }
    }

    /// The solution of the same structures, under today's offers and budget.
    fn again(&self, solution: &Solution) -> Solution {
        // An offer is dropped only for a better one that needs no more, so every case still has one.
        self.problem.solution(solution.used.clone()).unwrap_or_else(|| solution.clone())
    }

    /// For each case, its tactic on the solution's indexes without each one that it uses.
    fn offers_without_each_index(&self, solution: &Solution) -> Vec<Vec<Offer>> {
        let market = self.problem.market;
        let taken: Vec<_> = self.problem.offers_taken(solution).collect();
        let for_each_case = taken.into_par_iter().enumerate().map(|(case, offer)| {
            let mut found = Vec::new();
            for left_out in offer.needs.iter().filter(|it| market.structures.all()[**it].is_index())
            {
                let rest =
                    market.structures.indexes(solution.used.ones().filter(|it| it != left_out));
                found.extend(offers::on_indexes(self.costing, market, case, &offer.tactic, &rest));
            }
            found
        });
        for_each_case.collect()
    }

    /// The best selection that has at most `budget` indexes, with what larger budgets would save.
    fn within_budget(
        &mut self,
        goal: Goal,
        unlimited: &Solution,
        budget: usize,
    ) -> Result<Selection> {
        let wanted = self.problem.index_count(&unlimited.used);

        // Giving up one index at a time keeps what is good. A fresh start can find another design.
        let mut best = unlimited.clone();
        for max_indexes in (budget..wanted).rev() {
            self.problem.max_indexes = max_indexes;
            best = self.problem.descend(self.again(&best), &self.permitted, self.progress)?;
        }
        if let Some(start) = self.problem.solution(self.permitted.clone()) {
            let afresh = self.problem.solve(start, self.progress)?;
            if afresh.score.improves_on(best.score) {
                best = afresh;
            }
        }
        best = self.settle(&best)?;

        let mut selection = Selection::of(goal, &self.problem, &best);
        for max_indexes in (budget + 1..=wanted).take(FURTHER_INDEXES) {
            let usd_before = self.problem.estimated_usd(&best);
            self.problem.max_indexes = max_indexes;
            let larger = self.settle(if max_indexes == wanted { unlimited } else { &best })?;
            selection.further_indexes.push(FurtherIndex {
                max_indexes,
                usd_saved_a_month: usd_before - self.problem.estimated_usd(&larger),
                added: self.problem.market.structures.indexes(larger.used.difference(&best.used)),
            });
            best = larger;
        }
        Ok(selection)
    }
}

/// The error for a workload that no design serves. It names a shape that has no offer, if one has.
fn unserved(costing: &Costing<'_>, market: &Market) -> Error {
    let label = match market.offers.iter().position(Vec::is_empty) {
        Some(position) => costing.inputs.cases[position].label.clone(),
        None => "this workload".to_owned(),
    };
    Cause::Unserved(label).into()
}

impl Selection {
    fn of(goal: Goal, problem: &Problem<'_>, solution: &Solution) -> Self {
        let structures = &problem.market.structures;
        let mut indexes = structures.indexes(solution.used.ones());
        indexes.sort();
        Self {
            goals: vec![goal],
            recipes: structures.recipes(solution.used.ones()),
            indexes,
            offers: problem.offers_taken(solution).cloned().collect(),
            further_indexes: Vec::new(),
        }
    }

    fn is_same_design_as(&self, other: &Self) -> bool {
        self.recipes == other.recipes
            && self.indexes == other.indexes
            && self.offers.iter().zip(&other.offers).all(|(own, other)| own.tactic == other.tactic)
    }

    /// Takes on the goals of another selection of the same design.
    fn join(&mut self, other: Self) {
        // A design that is named after several goals goes by the balanced one.
        if self.further_indexes.is_empty() || other.goals.contains(&Goal::Balanced) {
            self.further_indexes = other.further_indexes;
        }
        self.goals.extend(other.goals);
    }

    pub fn recipes_of(&self, kind: &str) -> Vec<Recipe> {
        self.recipes.iter().filter(|recipe| recipe.kind == kind).cloned().collect()
    }

    pub fn indexes_of(&self, kind: &str) -> Vec<Index> {
        self.indexes.iter().filter(|index| index.kind == kind).cloned().collect()
    }

    /// What saving the entity would take under this design.
    pub fn footprint(&self, entity: &Entity) -> Footprint {
        footprint_with(entity, &self.recipes, &self.indexes)
    }
}
