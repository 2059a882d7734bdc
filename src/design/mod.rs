//! Designing a workload: its recipes, its indexes and a tactic for each shape, chosen together.
//!
//! The method is that of NoSE and of SQL Server's tuning advisor. As there, a *structure* is
//! anything that a design may build: here, a recipe or a composite index.
//!
//! | Step | Modules | What it gives |
//! |---|---|---|
//! | Sample | `sample`, `cases`, `others` | Entities of each kind, searches that stand for each shape, and the indexes that must stay |
//! | List | `candidates`, `clause`, `picks`, `layouts`, `offers` | Each shape's tactics, and the structures that each needs |
//! | Estimate | `costing`, `what_if`, `structures` | What each offer reads and each structure weighs, with nothing built |
//! | Choose | `problem`, `search`, `selection` | For each goal, the structures that serve every shape at the least cost |
//! | Count | `trial`, `effort` | What the searches really do on the winners, which are built on the sample |
//! | Price | `bill`, `migration`, `totals`, `hot_spots` | A month's bill for each design, the cost of moving to it, and whether it keeps up with the saves |
//!
//! Designing changes nothing in the workspace, and the same data and brief give the same designs.

mod bill;
mod candidates;
mod cases;
mod clause;
mod costing;
mod effort;
mod goal;
mod groups;
mod hot_spots;
mod largest;
mod layouts;
mod limits;
mod migration;
mod offers;
mod others;
mod picks;
mod problem;
mod proposal;
mod ranking;
mod sample;
mod search;
mod selection;
mod structures;
mod totals;
mod trial;
mod what_if;

#[cfg(test)]
mod tests;

pub use cases::ShapeCase;
pub use effort::Effort;
pub use goal::Goal;
pub use hot_spots::{HotSpot, SAVES_AN_INDEX_TAKES};
pub use limits::Headroom;
pub use proposal::{Design, KindFacts, Proposal, ShapeRoute};
pub use selection::FurtherIndex;
pub use totals::{TOTAL_CAP, TotalPrices};

use std::sync::Arc;

use rayon::prelude::*;

use crate::application::Application;
use crate::engine::Settings;
use crate::error::{Cause, Result};
use crate::model::Progress;
use crate::plan::tariff::PriceList;
use crate::query::Workload;
use crate::rules::Profile;
use crate::workspace::Workspace;
use costing::Costing;
use others::OtherQueries;
use sample::Sample;
use trial::Trial;

/// The most shapes that a workload may have in all.
pub const MAX_SHAPES: usize = 512;

/// What to design for.
#[derive(Clone)]
pub struct Brief {
    pub workload: Workload,
    pub settings: Settings,
    /// The most composite indexes that a design may use.
    pub max_indexes: Option<usize>,
    /// The application that the workload is part of. Its other queries keep their indexes.
    pub application: Option<Application>,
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
    others: &'a OtherQueries,
    max_indexes: Option<usize>,
}

impl Brief {
    pub fn new(workload: Workload, settings: Settings) -> Self {
        Self { workload, settings, max_indexes: None, application: None }
    }

    pub fn profile(&self) -> &'static Profile {
        self.settings.profile
    }

    pub fn price_list(&self) -> PriceList {
        self.settings.price_list()
    }

    /// Finds the best design for each goal, on the workspace's data or its stand-ins.
    pub fn design(self, workspace: &Workspace, progress: &Progress) -> Result<Proposal> {
        self.design_showing(workspace, progress, &|_| {})
    }

    /// As [`Self::design`]. Once the designs are chosen, and before the slow work of counting them,
    /// `show` gets a proposal that has only estimates.
    pub fn design_showing(
        self,
        workspace: &Workspace,
        progress: &Progress,
        show: &dyn Fn(Proposal),
    ) -> Result<Proposal> {
        let statements = &self.workload.statements;
        let shapes = statements.iter().map(|statement| statement.template.shapes.len()).sum();
        if !(1..=MAX_SHAPES).contains(&shapes) {
            return Err(Cause::ShapeCount { shapes, limit: MAX_SHAPES }.into());
        }

        let others = OtherQueries::of(&self, workspace, progress)?;
        let mut samples = sample::take(&self.workload, workspace, &others, progress)?;
        let cases: Arc<[ShapeCase]> = cases::draw(&self, &samples)?.into();
        candidates::add_to_samples(&self, &cases, &mut samples)?;
        let inputs = DesignInputs {
            profile: self.profile(),
            prices: self.price_list(),
            cases: &cases,
            samples: &samples,
            others: &others,
            max_indexes: self.max_indexes,
        };

        let selections = {
            let costing = Costing::new(inputs, progress)?;
            let market = offers::list(&costing, progress)?;
            selection::for_each_goal(&costing, &market, progress)?
        };
        let trial = Trial::plan(inputs, &selections)?;
        let designs = selections.par_iter().zip(trial.routes());
        let designs =
            designs.map(|(selection, routes)| Design::estimated(inputs, selection, routes));

        let kinds = samples.iter().zip(trial.entities_tried());
        let mut proposal = Proposal {
            kinds: kinds.map(|(sample, tried)| KindFacts::of(sample, tried, &others)).collect(),
            designs: designs.collect(),
            cases: cases.clone(),
            declared_indexes: others.declared.clone(),
            brief: Arc::new(self),
        };
        show(proposal.clone());

        for (design, counts) in proposal.designs.iter_mut().zip(trial.count(progress)?) {
            design.take_counts(inputs, counts);
        }
        proposal::settle_goals(&mut proposal.designs, inputs.max_indexes);
        Ok(proposal)
    }
}
