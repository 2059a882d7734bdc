//! Designing a workload: its recipes, its indexes and a tactic for each shape, chosen together.
//!
//! The method is that of NoSE and of SQL Server's tuning advisor. As there, a *structure* is
//! anything that a design may build: here, a recipe or a composite index.
//!
//! | Step | Modules | What it gives |
//! |---|---|---|
//! | Sample | `sample`, `cases` | Entities of each kind, and searches that stand for each shape |
//! | List | `candidates`, `clause`, `picks`, `layouts`, `offers` | Each shape's tactics, and the structures that each needs |
//! | Estimate | `what_if`, `structures` | What each offer reads and each structure weighs, with nothing built |
//! | Choose | `selection`, `search` | For each goal, the structures that serve every shape at the least cost |
//! | Count | `trial`, `effort` | What the searches really do on the winners, which are built on the sample |
//! | Price | `bill`, `migration` | A month's bill for each design, and the cost of moving to it |
//!
//! Designing changes nothing in the workspace, and the same data and brief give the same designs.

mod bill;
mod candidates;
mod cases;
mod clause;
mod effort;
mod goal;
mod largest;
mod layouts;
mod limits;
mod migration;
mod offers;
mod picks;
mod proposal;
mod ranking;
mod sample;
mod search;
mod selection;
mod structures;
mod trial;
mod what_if;

#[cfg(test)]
mod tests;

pub use cases::ShapeCase;
pub use goal::Goal;
pub use limits::Headroom;
pub use proposal::{Design, KindFacts, Proposal, ShapeRoute};

use crate::engine::Settings;
use crate::error::{Cause, Result};
use crate::model::Progress;
use crate::plan::tariff::PriceList;
use crate::query::Workload;
use crate::rules::Profile;
use crate::workspace::Workspace;
use sample::Sample;

/// The most shapes that a workload may have in all.
pub const MAX_SHAPES: usize = 512;

/// What to design for.
#[derive(Clone)]
pub struct Brief {
    pub workload: Workload,
    pub settings: Settings,
}

/// What every step after sampling works from.
#[derive(Clone, Copy)]
struct DesignInputs<'a> {
    profile: &'a Profile,
    prices: PriceList,
    /// There is one case for each shape of the workload.
    cases: &'a [ShapeCase],
    /// There is one sample for each kind that the workload queries.
    samples: &'a [Sample],
}

impl Brief {
    pub fn new(workload: Workload, settings: Settings) -> Self {
        Self { workload, settings }
    }

    pub fn profile(&self) -> &'static Profile {
        self.settings.profile
    }

    pub fn price_list(&self) -> PriceList {
        self.settings.price_list()
    }

    /// Finds the best design for each goal, on the workspace's data or its stand-ins.
    pub fn design(self, workspace: &Workspace, progress: &Progress) -> Result<Proposal> {
        let statements = &self.workload.statements;
        let shapes = statements.iter().map(|statement| statement.template.shapes.len()).sum();
        if !(1..=MAX_SHAPES).contains(&shapes) {
            return Err(Cause::ShapeCount { shapes, limit: MAX_SHAPES }.into());
        }

        let mut samples = sample::take(&self.workload, workspace, progress)?;
        let cases = cases::draw(&self, &samples)?;
        candidates::add_to_samples(&self, &cases, &mut samples)?;
        let inputs = DesignInputs {
            profile: self.profile(),
            prices: self.price_list(),
            cases: &cases,
            samples: &samples,
        };

        let market = offers::list(inputs, progress)?;
        let selections = selection::for_each_goal(inputs, &market, progress)?;
        let counts = trial::count(inputs, &selections, progress)?;

        let mut designs = Vec::new();
        for (selection, counts) in selections.into_iter().zip(counts) {
            designs.push(Design::priced(inputs, selection, counts));
        }
        proposal::settle_goals(&mut designs);

        let kinds = samples.into_iter().map(KindFacts::of).collect();
        Ok(Proposal { brief: self, kinds, cases, designs })
    }
}
