//! Running the search for each goal, and keeping each different result once.

use fixedbitset::FixedBitSet;

use super::limits::footprint_with;
use super::offers::Market;
use super::search::{Problem, Solution};
use super::structures::Structures;
use super::{DesignInputs, Goal};
use crate::derive::Recipe;
use crate::error::{Cause, Error, Result};
use crate::model::{Entity, Footprint, Index, Progress};
use crate::plan::{Estimate, Tactic};

/// A design as the search chose it, before it has been tried.
pub struct Selection {
    pub goals: Vec<Goal>,
    pub recipes: Vec<Recipe>,
    pub indexes: Vec<Index>,
    /// The tactic for each case.
    pub tactics: Vec<Tactic>,
    /// For each case, the estimated mean cost of a search at the real size.
    pub estimates: Vec<Estimate>,
}

/// The selections in the order of [`Goal::ALL`]. Goals that come to the same one share it.
pub fn for_each_goal(
    inputs: DesignInputs<'_>,
    market: &Market,
    progress: &Progress,
) -> Result<Vec<Selection>> {
    let mut selections: Vec<Selection> = Vec::new();
    progress.begin("choosing recipes and indexes", Goal::ALL.len() as u64);
    for goal in Goal::ALL {
        let problem = Problem::new(goal, inputs, market);
        let allowed = allowed_by(goal, &market.structures);
        let Some(start) = problem.solution(allowed.clone()) else {
            // A query that names a derived property has no plain design.
            if goal == Goal::Plain {
                continue;
            }
            return Err(unserved(inputs, market));
        };

        let solution = if goal == Goal::Current {
            // What exists is paid for, whether or not this workload uses it.
            Solution { used: allowed, ..start }
        } else {
            problem.solve(start, progress)?
        };

        let selection = Selection::of(goal, &solution, &market.structures);
        match selections.iter_mut().find(|known| known.is_same_design_as(&selection)) {
            Some(known) => known.goals.push(goal),
            None => selections.push(selection),
        }
        progress.advance(1)?;
    }
    Ok(selections)
}

/// The numbers of the structures that a design for the goal may use.
fn allowed_by(goal: Goal, structures: &Structures) -> FixedBitSet {
    let mut allowed = FixedBitSet::with_capacity(structures.all().len());
    for (number, structure) in structures.all().iter().enumerate() {
        allowed.set(number, goal.allows(structure));
    }
    allowed
}

/// The error for a workload that no design serves. It names a shape that has no offer, if one has.
fn unserved(inputs: DesignInputs<'_>, market: &Market) -> Error {
    let label = match market.offers.iter().position(Vec::is_empty) {
        Some(position) => inputs.cases[position].label.clone(),
        None => "this workload".to_owned(),
    };
    Cause::Unserved(label).into()
}

impl Selection {
    fn of(goal: Goal, solution: &Solution<'_>, structures: &Structures) -> Self {
        let mut indexes = structures.indexes(solution.used.ones());
        indexes.sort();
        Self {
            goals: vec![goal],
            recipes: structures.recipes(solution.used.ones()),
            indexes,
            tactics: solution.taken.iter().map(|offer| offer.tactic.clone()).collect(),
            estimates: solution.taken.iter().map(|offer| offer.estimate).collect(),
        }
    }

    fn is_same_design_as(&self, other: &Self) -> bool {
        self.recipes == other.recipes
            && self.indexes == other.indexes
            && self.tactics == other.tactics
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
