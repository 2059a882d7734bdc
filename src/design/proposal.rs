//! The result of designing, and what can be done with it: write its code, or apply it.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::bill::Bill;
use super::effort::{Effort, SearchCount, WeightedCount};
use super::migration::Migration;
use super::others::OtherQueries;
use super::sample::Sample;
use super::selection::Selection;
use super::trial::{DesignCounts, DesignRoutes};
use super::{Brief, DesignInputs, FurtherIndex, Goal, HotSpot, ShapeCase, TotalPrices};
use crate::advise::Unqueried;
use crate::application::parameters_of;
use crate::codegen::{self, DesignedShape, GeneratedCode, Language, Page};
use crate::derive::Recipe;
use crate::error::Result;
use crate::model::{Index, KindStats, Progress, StandIn};
use crate::plan::tariff::{Consumption, DAYS_A_MONTH};
use crate::plan::{Estimate, Pin, Route, Tactic};
use crate::query::Query;
use crate::workspace::Workspace;

/// The designs for one brief.
#[derive(Clone)]
pub struct Proposal {
    pub brief: Arc<Brief>,
    pub kinds: Vec<KindFacts>,
    pub cases: Arc<[ShapeCase]>,
    /// The current design comes first. Goals that come to the same design share it.
    pub designs: Vec<Design>,
    /// The composite indexes that the application has now, of every kind.
    pub declared_indexes: Vec<Index>,
}

/// What the designs assume about one kind.
#[derive(Clone)]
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
#[derive(Clone)]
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
    pub hot_spots: Vec<HotSpot>,
    pub totals: Vec<TotalPrices>,
    /// This is empty unless a budget has kept the design from having all the indexes that would pay.
    pub further_indexes: Vec<FurtherIndex>,
}

/// How a design answers one shape.
#[derive(Clone)]
pub struct ShapeRoute {
    pub pin: Pin,
    /// The route of one of the searches.
    pub example: Route,
    /// A query for each different set of indexes that its searches scan, with its values left open.
    sent: Vec<Query>,
    /// The mean cost of a search at the real size, as it was estimated with nothing built.
    estimate: Estimate,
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

    /// Whether the searches have been run. Until they are, the only figures are estimates.
    pub fn is_counted(&self) -> bool {
        self.designs.iter().all(|design| design.effort.searches > 0)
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
                let ShapeRoute { pin, example, sent, .. } = way.clone();
                shapes.push(DesignedShape { pin, example, sent });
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
    pub(super) fn of(sample: &Sample, tried: usize, others: &OtherQueries) -> Self {
        let is_queried = |name: &str| {
            sample.queried_properties.contains(name) || others.may_use(&sample.name, name)
        };
        let mut unqueried = Unqueried::among(&sample.name, &sample.stats, is_queried);
        let real_bytes = unqueried.bytes as f64 * sample.real as f64 / sample.stats.entities as f64;
        unqueried.bytes = real_bytes as u64;

        Self {
            stand_in: sample.source.stand_in().cloned(),
            name: sample.name.clone(),
            stats: sample.stats.clone(),
            sampled: tried as u64,
            real: sample.real,
            saves_a_day: sample.saves_a_day,
            unqueried,
        }
    }
}

impl Design {
    /// Makes a design of what the search selected, priced by its estimates.
    pub(super) fn estimated(
        inputs: DesignInputs<'_>,
        selection: &Selection,
        routes: &DesignRoutes,
    ) -> Self {
        let mut ways = Vec::new();
        for ((case, offer), routes) in inputs.cases.iter().zip(&selection.offers).zip(routes) {
            // A route that fans out says more of the tactic than one that does not.
            let example = routes.iter().find(|route| route.sent.len() > 1).unwrap_or(&routes[0]);
            ways.push(ShapeRoute {
                pin: Pin { shape: case.shape.clone(), tactic: Tactic::clone(&offer.tactic) },
                example: example.clone(),
                sent: shapes_sent(routes),
                estimate: offer.estimate,
                effort: Effort::default(),
                usd_a_month: 0.0,
            });
        }

        let mut design = Self {
            goals: selection.goals.clone(),
            recipes: selection.recipes.clone(),
            indexes: selection.indexes.clone(),
            effort: Effort::default(),
            bill: Bill::of(inputs, selection),
            migration: Migration::to(selection, inputs),
            hot_spots: HotSpot::all(inputs, selection),
            totals: TotalPrices::all(inputs, selection),
            further_indexes: selection.further_indexes.clone(),
            ways,
        };
        let estimates = design.ways.iter().map(|way| vec![SearchCount::estimated(way.estimate)]);
        design.price(inputs, estimates.collect());
        design.effort.searches = 0;
        design
    }

    /// Prices the design again, by what the trial counted.
    pub(super) fn take_counts(&mut self, inputs: DesignInputs<'_>, mut counts: DesignCounts) {
        for ((case, way), counts) in inputs.cases.iter().zip(&self.ways).zip(&mut counts) {
            let sample = &inputs.samples[case.kind];
            // A scan's cost lies in its rare searches, which a trial that was cut short may not
            // have reached. The estimate saw them all.
            let was_cut_short = counts.len() < case.searches.len();
            // An aggregation's reads are rounded up to whole thousands of entries, so they cannot be
            // scaled from a sample.
            let is_scaled_total = !case.shape.aggregates.is_empty() && sample.scale() != 1.0;
            if was_cut_short || is_scaled_total {
                for count in counts {
                    count.at_real_size = way.estimate;
                }
            }
        }
        self.price(inputs, counts);
    }

    fn price(&mut self, inputs: DesignInputs<'_>, counts: DesignCounts) {
        let mut all_searches = Vec::new();
        let mut reads_a_month = 0.0;
        for ((case, way), counts) in inputs.cases.iter().zip(&mut self.ways).zip(counts) {
            let searches = WeightedCount::sharing(case.runs_a_day, counts);
            way.effort = Effort::of(&searches);
            all_searches.extend(searches);

            let reads = way.effort.scaled_reads.mean * case.runs_a_day * DAYS_A_MONTH;
            way.usd_a_month = inputs.prices.usd(Consumption::of_reads(reads));
            reads_a_month += reads;
        }
        self.effort = Effort::of(&all_searches);
        self.bill.set_reads(reads_a_month, inputs.prices);
    }

    /// How many hot properties it needs to stay indexed.
    pub fn hot_spots_kept(&self) -> usize {
        self.hot_spots.iter().filter(|spot| !spot.is_avoided()).count()
    }

    /// The position of the case that costs most each month.
    pub fn dearest(&self) -> usize {
        let ways = self.ways.iter().enumerate();
        let dearest = ways.max_by(|(_, a), (_, b)| a.usd_a_month.total_cmp(&b.usd_a_month));
        dearest.map_or(0, |(position, _)| position)
    }

    /// Whether it is cheaper than `other`, no slower, and as able to keep up with the saves.
    fn beats(&self, other: &Self) -> bool {
        self.bill.usd() < other.bill.usd()
            && self.hot_spots_kept() <= other.hot_spots_kept()
            && self.effort.scaled_entries.mean <= other.effort.scaled_entries.mean
    }
}

fn shapes_sent(routes: &[Route]) -> Vec<Query> {
    let mut seen = BTreeSet::new();
    let sent = routes.iter().flat_map(|route| &route.sent);
    let different = sent.filter(|sent| seen.insert(sent.plan.indexes()));
    different.map(|sent| sent.query.without_values()).collect()
}

/// Corrects the search, which went by estimates. A design that proves both dearer and slower than
/// another gives up its goals to that one, and is dropped if it has none left.
pub(super) fn settle_goals(designs: &mut Vec<Design>, max_indexes: Option<usize>) {
    for goal in [Goal::Cheapest, Goal::Balanced, Goal::Fastest] {
        let Some(holder) = designs.iter().position(|design| design.goals.contains(&goal)) else {
            continue;
        };

        let mut best = holder;
        for (position, design) in designs.iter().enumerate() {
            let is_within_budget = max_indexes.is_none_or(|most| design.indexes.len() <= most);
            if is_within_budget && design.beats(&designs[best]) {
                best = position;
            }
        }

        designs[holder].goals.retain(|held| *held != goal);
        designs[best].goals.push(goal);
        designs[best].goals.sort();
    }
    designs.retain(|design| !design.goals.is_empty());
}
