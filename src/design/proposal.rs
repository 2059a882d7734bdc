//! The result of designing, and what can be done with it: write its code, or apply it.

use super::bill::Bill;
use super::effort::{Effort, WeightedCount};
use super::migration::Migration;
use super::sample::Sample;
use super::selection::Selection;
use super::trial::CountedCase;
use super::{Brief, DesignInputs, Goal, ShapeCase};
use crate::advise::Unqueried;
use crate::application::parameters_of;
use crate::codegen::{self, GeneratedCode, Language, Page};
use crate::derive::Recipe;
use crate::error::Result;
use crate::model::{Index, KindStats, Progress, StandIn};
use crate::plan::tariff::{Consumption, DAYS_A_MONTH};
use crate::plan::{Pin, Route};
use crate::workspace::Workspace;

/// The designs for one brief.
pub struct Proposal {
    pub brief: Brief,
    pub kinds: Vec<KindFacts>,
    pub cases: Vec<ShapeCase>,
    /// The current design comes first. Goals that come to the same design share it.
    pub designs: Vec<Design>,
}

/// What the designs assume about one kind.
pub struct KindFacts {
    pub name: String,
    pub stats: KindStats,
    /// How many entities the searches ran on.
    pub sampled: u64,
    /// How many entities the application has.
    pub real: u64,
    pub saves_a_day: f64,
    /// This is set if the searches ran on made-up entities.
    pub stand_in: Option<StandIn>,
    /// The indexed properties that no query uses, with their bytes at the real size.
    pub unqueried: Unqueried,
}

/// Recipes, composite indexes and a route for each shape, with their price.
pub struct Design {
    /// The goals that this design is the best for.
    pub goals: Vec<Goal>,
    pub recipes: Vec<Recipe>,
    pub indexes: Vec<Index>,
    /// How it answers each of the proposal's cases, in their order.
    pub ways: Vec<ShapeRoute>,
    /// The effort of a search over the whole workload, weighted by each shape's traffic.
    pub effort: Effort,
    pub bill: Bill,
    pub migration: Migration,
}

/// How a design answers one shape.
pub struct ShapeRoute {
    pub pin: Pin,
    /// The route of one of the searches.
    pub example: Route,
    pub effort: Effort,
    pub usd_a_month: f64,
}

impl Proposal {
    /// The design for a goal, or the current one if the goal cannot be met.
    pub fn best_at(&self, goal: Goal) -> &Design {
        let holder = self.designs.iter().find(|design| design.goals.contains(&goal));
        holder.unwrap_or(&self.designs[0])
    }

    /// Whether any of its figures come from made-up entities.
    pub fn rests_on_stand_ins(&self) -> bool {
        self.kinds.iter().any(|kind| kind.stand_in.is_some())
    }

    /// How many searches were drawn. A design that scans is counted on fewer.
    pub fn searches(&self) -> usize {
        self.cases.iter().map(|case| case.searches.len()).sum()
    }

    /// The code for a design: each file's name and text, and the statements that get no function.
    pub fn code(&self, design: &Design, language: Language) -> GeneratedCode {
        let statements = 0..self.brief.workload.statements.len();
        let pages: Vec<_> = statements.map(|number| self.page(design, number)).collect();
        codegen::application(language, &design.recipes, &pages)
    }

    /// What the code generator needs to know of the statement at position `number`.
    fn page(&self, design: &Design, number: usize) -> Page {
        let mut stats = None;
        let mut shapes = Vec::new();
        for (case, way) in self.cases.iter().zip(&design.ways) {
            if case.statement == number {
                stats.get_or_insert(&self.kinds[case.kind].stats);
                shapes.push((way.pin.clone(), way.example.clone()));
            }
        }

        let statement = &self.brief.workload.statements[number];
        Page {
            statement: statement.clone(),
            parameters: parameters_of(statement),
            stats: stats.cloned().unwrap_or_default(),
            shapes,
        }
    }

    /// Builds the design in the workspace and pins its routes, in one transaction.
    pub fn apply(&self, design: &Design, workspace: &Workspace, progress: &Progress) -> Result<()> {
        let pins: Vec<_> = design.ways.iter().map(|way| way.pin.clone()).collect();
        let saving = self.brief.settings.saving();
        workspace.adopt(&design.indexes, &design.recipes, &pins, saving, progress)
    }
}

impl KindFacts {
    pub(super) fn of(sample: Sample) -> Self {
        let is_queried = |name: &str| sample.queried_properties.contains(name);
        let mut unqueried = Unqueried::among(&sample.name, &sample.stats, is_queried);
        let real_bytes = unqueried.bytes as f64 * sample.real as f64 / sample.stats.entities as f64;
        unqueried.bytes = real_bytes as u64;

        Self {
            stand_in: sample.source.stand_in().cloned(),
            name: sample.name,
            stats: sample.stats,
            sampled: sample.entities.len() as u64,
            real: sample.real,
            saves_a_day: sample.saves_a_day,
            unqueried,
        }
    }
}

impl Design {
    /// Makes a design of what the search selected and what the trial counted for each case.
    pub(super) fn priced(
        inputs: DesignInputs<'_>,
        selection: Selection,
        counts: Vec<CountedCase>,
    ) -> Self {
        let mut ways = Vec::new();
        let mut all_searches = Vec::new();
        let mut reads_a_month = 0.0;
        for (position, (case, mut counted)) in inputs.cases.iter().zip(counts).enumerate() {
            // A scan's cost lies in its rare searches, which a trial that was cut short may not
            // have reached. The estimate saw them all.
            if counted.searches.len() < case.searches.len() {
                for count in &mut counted.searches {
                    count.at_real_size = selection.estimates[position];
                }
            }

            let searches = WeightedCount::sharing(case.runs_a_day, counted.searches);
            let effort = Effort::of(&searches);
            all_searches.extend(searches);

            let reads = effort.scaled_reads.mean * case.runs_a_day * DAYS_A_MONTH;
            reads_a_month += reads;
            ways.push(ShapeRoute {
                pin: Pin { shape: case.shape.clone(), tactic: selection.tactics[position].clone() },
                example: counted.example,
                effort,
                usd_a_month: inputs.prices.usd(Consumption::of_reads(reads)),
            });
        }

        Self {
            bill: Bill::of(inputs, &selection, reads_a_month),
            migration: Migration::to(&selection, inputs),
            effort: Effort::of(&all_searches),
            ways,
            goals: selection.goals,
            recipes: selection.recipes,
            indexes: selection.indexes,
        }
    }

    /// The position of the case that costs most each month.
    pub fn dearest(&self) -> usize {
        let ways = self.ways.iter().enumerate();
        let dearest = ways.max_by(|(_, a), (_, b)| a.usd_a_month.total_cmp(&b.usd_a_month));
        dearest.map_or(0, |(position, _)| position)
    }

    /// Whether it is cheaper than `other`, and no slower.
    fn beats(&self, other: &Self) -> bool {
        self.bill.usd() < other.bill.usd()
            && self.effort.scaled_entries.mean <= other.effort.scaled_entries.mean
    }
}

/// Corrects the search, which went by estimates. A design that proves both dearer and slower than
/// another gives up its goals to that one, and is dropped if it has none left.
pub(super) fn settle_goals(designs: &mut Vec<Design>) {
    for goal in [Goal::Cheapest, Goal::Balanced, Goal::Fastest] {
        let Some(holder) = designs.iter().position(|design| design.goals.contains(&goal)) else {
            continue;
        };

        let mut best = holder;
        for (position, design) in designs.iter().enumerate() {
            if design.beats(&designs[best]) {
                best = position;
            }
        }

        designs[holder].goals.retain(|held| *held != goal);
        designs[best].goals.push(goal);
        designs[best].goals.sort();
    }
    designs.retain(|design| !design.goals.is_empty());
}
