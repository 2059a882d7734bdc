//! Designing a workload: its recipes, its indexes and a tactic for each shape, chosen together.
//!
//! The method is that of NoSE and of SQL Server's tuning advisor:
//!
//! 1. `sample` takes entities, and `cases` draws searches for each shape.
//! 2. `clause` lists who could answer each clause, and `offers` each shape's tactics with the
//!    parts (recipes and indexes) that they need. `what_if` estimates them with no index built.
//! 3. `search` picks the parts that serve all the shapes at the least cost, once for each goal.
//! 4. `trial` builds the winners and counts the searches on them, and `bill` prices the counts.

mod bill;
mod bits;
mod candidates;
mod cases;
mod clause;
mod flag_prices;
mod layouts;
mod offers;
mod parts;
mod ranking;
mod sample;
mod search;
mod trial;
mod what_if;

pub use bill::{Bill, Headroom, Migration};
pub use cases::Case;
pub use flag_prices::Prices;
pub use search::Goal;
pub use trial::Effort;

use crate::advise::{Unqueried, parameters_of};
use crate::codegen::{self, Language, Page};
use crate::derive::Recipe;
use crate::engine::Settings;
use crate::error::{Cause, Result};
use crate::model::{Index, KindStats, Progress};
use crate::plan::tariff::PriceList;
use crate::plan::{Pin, Route};
use crate::query::{Statement, Workload};
use crate::rules::Profile;
use crate::store::Snapshot;
use crate::workspace::Workspace;

pub const MAX_SHAPES: usize = 512;

#[derive(Clone)]
pub struct Brief {
    pub workload: Workload,
    pub settings: Settings,
    pub prices: Prices,
}

pub struct Proposal {
    pub brief: Brief,
    pub kinds: Vec<KindFacts>,
    pub cases: Vec<Case>,
    /// The current one first. Goals that come to the same design share it.
    pub designs: Vec<Design>,
}

pub struct KindFacts {
    pub name: String,
    pub stats: KindStats,
    /// Entities that the searches ran on, and that the application has.
    pub sampled: u64,
    pub real: u64,
    pub saves_a_day: f64,
    /// Its bytes are for the real size.
    pub unqueried: Unqueried,
}

pub struct Design {
    pub goals: Vec<Goal>,
    pub recipes: Vec<Recipe>,
    pub indexes: Vec<Index>,
    /// One for each case.
    pub ways: Vec<Way>,
    /// Over the whole workload, by its traffic.
    pub effort: Effort,
    pub bill: Bill,
    pub migration: Migration,
}

pub struct Way {
    pub pin: Pin,
    /// The route of one of the searches.
    pub example: Route,
    pub effort: Effort,
    pub usd_a_month: f64,
}

impl Brief {
    pub fn new(workload: Workload, settings: Settings) -> Self {
        Self { workload, prices: Prices::of(settings.profile), settings }
    }

    pub fn price_list(&self) -> PriceList {
        self.prices.as_own_list(self.profile()).unwrap_or_else(|| self.settings.price_list())
    }

    pub fn profile(&self) -> &'static Profile {
        self.settings.profile
    }

    pub fn design(self, snapshot: &Snapshot, progress: &Progress) -> Result<Proposal> {
        let shapes = self.workload.statements.iter().map(|it| it.template.shapes.len()).sum();
        if !(1..=MAX_SHAPES).contains(&shapes) {
            return Err(Cause::ShapeCount { shapes, limit: MAX_SHAPES }.into());
        }
        let mut samples = sample::take(&self.workload, snapshot, progress)?;
        let cases = cases::draw(&self, &samples)?;
        let (mut parts, offers) = offers::list(&self, &cases, &mut samples, snapshot, progress)?;
        parts.weigh(&samples, progress)?;
        let choices = search::for_each_goal(&self, &cases, &samples, &parts, &offers, progress)?;
        let counted = trial::count(self.profile(), &cases, &samples, &choices, progress)?;
        let priced = choices.into_iter().zip(counted);
        let mut designs = priced
            .map(|(choice, counts)| bill::price(&self, &cases, &samples, choice, counts))
            .collect();
        settle_goals(&mut designs);
        let kinds = samples.into_iter().map(sample::Sample::into_facts).collect();
        Ok(Proposal { brief: self, kinds, cases, designs })
    }
}

/// The search went by estimates. A design that proves both dearer and slower than another gives up
/// its goals to that one, and goes if it has none left.
fn settle_goals(designs: &mut Vec<Design>) {
    for goal in [Goal::Cheapest, Goal::Balanced, Goal::Fastest] {
        let Some(holder) = designs.iter().position(|it| it.goals.contains(&goal)) else { continue };
        let mut best = holder;
        for (at, design) in designs.iter().enumerate() {
            if design.beats(&designs[best]) {
                best = at;
            }
        }
        designs[holder].goals.retain(|it| *it != goal);
        designs[best].goals.push(goal);
        designs[best].goals.sort();
    }
    designs.retain(|design| !design.goals.is_empty());
}

impl Proposal {
    pub fn best_at(&self, goal: Goal) -> &Design {
        self.designs.iter().find(|design| design.goals.contains(&goal)).unwrap_or(&self.designs[0])
    }

    /// How many were drawn. A design that scans is counted on fewer.
    pub fn searches(&self) -> usize {
        self.cases.iter().map(|case| case.searches.len()).sum()
    }

    /// The code for a design: each file's name and text, and the statements that get no function.
    pub fn code(&self, design: &Design, language: Language) -> codegen::GeneratedCode {
        let page = |(at, statement): (usize, &'_ Statement)| {
            let own: Vec<_> = self
                .cases
                .iter()
                .zip(&design.ways)
                .filter(|(case, _)| case.statement == at)
                .collect();
            Page {
                statement: statement.clone(),
                parameters: parameters_of(statement),
                stats: own
                    .first()
                    .map(|(case, _)| self.kinds[case.kind].stats.clone())
                    .unwrap_or_default(),
                shapes: own.iter().map(|(_, way)| (way.pin.clone(), way.example.clone())).collect(),
            }
        };
        let pages: Vec<_> = self.brief.workload.statements.iter().enumerate().map(page).collect();
        codegen::application(language, &design.recipes, &pages)
    }

    /// In one transaction.
    pub fn apply(&self, design: &Design, workspace: &Workspace, progress: &Progress) -> Result<()> {
        let pins: Vec<_> = design.ways.iter().map(|way| way.pin.clone()).collect();
        workspace.adopt(
            &design.indexes,
            &design.recipes,
            &pins,
            self.brief.settings.saving(),
            progress,
        )
    }
}

impl Design {
    fn beats(&self, other: &Self) -> bool {
        self.bill.usd() < other.bill.usd()
            && self.effort.scaled_entries.mean <= other.effort.scaled_entries.mean
    }

    /// The case that costs most each month.
    pub fn dearest(&self) -> usize {
        (0..self.ways.len())
            .max_by(|a, b| self.ways[*a].usd_a_month.total_cmp(&self.ways[*b].usd_a_month))
            .unwrap_or(0)
    }
}
