//! Every way to answer each shape, with the structures that it needs and its estimated cost.
//!
//! An offer is made for each combination of picks, for each tactic that the planner allows with
//! those picks, and for each layout of indexes that serves the tactic:
//!
//! ```text
//! WHERE category IN @categories AND price >= @low ORDER BY created
//!
//! picks                 tactic                  layout
//! native, price_ranges  whole entities          (category, price_ranges, created)
//! native, price_ranges  whole entities          (category, created)  (price_ranges, created)
//! native, price_ranges  keys first              (category, price_ranges, created)
//! native, the client    whole entities          (category, created)
//! native, native        the client sorts        (category, price)
//! …
//! ```
//!
//! Shapes that differ only in clauses which are left to the client send the same queries. Those are
//! planned once, which is what lets a statement of 256 shapes be designed in seconds.

use std::sync::Arc;

use foldhash::HashMap;
use rayon::prelude::*;

use super::cases::ShapeCase;
use super::costing::Costing;
use super::limits::LimitedTotals;
use super::picks::{self, PickCombination};
use super::sample::Sample;
use super::structures::{Definition, Structures};
use super::what_if::{CombinedFilter, CostModel};
use super::{hot_spots, layouts, totals};
use crate::error::Result;
use crate::model::{Index, Progress};
use crate::plan::{Estimate, Route, Tactic};
use crate::query::{Filter, Query};

/// About this many combinations of picks are tried for a whole workload.
const COMBINATIONS_A_WORKLOAD: usize = 16_000;
const MIN_COMBINATIONS_A_SHAPE: usize = 32;
const MAX_COMBINATIONS_A_SHAPE: usize = 512;

/// This many groups are planned side by side before their worse offers are dropped, to bound memory.
const GROUPS_AT_ONCE: usize = 128;

/// Other things equal, a search should not make a second round trip. This is its cost in reads.
const ROUND_TRIP_READS: f64 = 0.05;

/// One way to answer a shape.
#[derive(Clone)]
pub struct Offer {
    pub tactic: Arc<Tactic>,
    /// The numbers of the structures that must all be built for it.
    pub needs: Vec<usize>,
    /// The mean cost of a search at the real size.
    pub estimate: Estimate,
    /// For an exact count, what it would cost with a cap.
    pub capped: Option<Estimate>,
    /// The positions of the sample's hot properties that it needs to stay indexed.
    pub hot_properties: Vec<usize>,
    /// Whether the client downloads every row of an aggregation to work it out.
    pub adds_up_in_client: bool,
}

/// All that the search has to choose from.
pub struct Market {
    pub structures: Structures,
    /// For each case, its offers.
    pub offers: Vec<Vec<Offer>>,
    /// For each kind, what new structures may add to an entity.
    pub room: Vec<LimitedTotals>,
}

/// A case, by its position, with one combination of picks for its clauses.
struct PickedCase<'a> {
    case: usize,
    combination: PickCombination<'a>,
}

/// The offers that one tactic on one layout makes to the cases of a group. Their `needs` are empty
/// until the structures have been numbered.
struct LayoutOffers {
    definitions: Vec<Definition>,
    offers: Vec<Offer>,
}

/// Lists the offers for every case, and weighs the structures that they need.
pub fn list(costing: &Costing<'_>, progress: &Progress) -> Result<Market> {
    let inputs = costing.inputs;
    let mut structures = Structures::existing(inputs);
    let mut offers = vec![Vec::new(); inputs.cases.len()];

    let groups = group_by_queries_sent(costing);
    progress.begin("costing each way to answer each shape", groups.len() as u64);
    for groups in groups.chunks(GROUPS_AT_ONCE) {
        let planned: Vec<_> =
            groups.par_iter().map(|group| plan_group(costing, group, None)).collect();
        for (group, layouts) in groups.iter().zip(planned) {
            let kind = inputs.cases[group[0].case].kind;
            for layout in layouts {
                let needs = structures.numbers_of(layout.definitions, kind);
                for (picked, offer) in group.iter().zip(layout.offers) {
                    add_unless_beaten(
                        &mut offers[picked.case],
                        Offer { needs: needs.clone(), ..offer },
                    );
                }
            }
        }
        progress.advance(groups.len() as u64)?;
    }

    for (case, own_offers) in inputs.cases.iter().zip(&mut offers) {
        own_offers.extend(count_by_sequence(costing, case, &mut structures));
    }

    structures.weigh(inputs.samples);
    let limits = inputs.profile.write_limits;
    let room = inputs.samples.iter().map(|sample| LimitedTotals::room_in(sample, limits));
    Ok(Market { structures, offers, room: room.collect() })
}

/// The offer of the same tactic on just these indexes, if they serve it.
pub fn on_indexes(
    costing: &Costing<'_>,
    market: &Market,
    case: usize,
    tactic: &Tactic,
    indexes: &[Index],
) -> Option<Offer> {
    let combination = PickCombination::of(costing.clauses(case), &tactic.picks);
    let group = [PickedCase { case, combination }];
    let mut layout = plan_group(costing, &group, Some((tactic, indexes))).pop()?;

    let needs = layout.definitions.iter().map(|definition| market.structures.number_of(definition));
    Some(Offer { needs: needs.collect::<Option<_>>()?, ..layout.offers.pop()? })
}

/// Every combination of picks for every case, in groups that send the same queries.
fn group_by_queries_sent<'a>(costing: &'a Costing<'_>) -> Vec<Vec<PickedCase<'a>>> {
    let cases = costing.inputs.cases;
    let even_share = COMBINATIONS_A_WORKLOAD / cases.len();
    let limit = even_share.clamp(MIN_COMBINATIONS_A_SHAPE, MAX_COMBINATIONS_A_SHAPE);

    let mut numbers = HashMap::default();
    let mut groups: Vec<Vec<PickedCase<'a>>> = Vec::new();
    for (position, case) in cases.iter().enumerate() {
        let sample = &costing.inputs.samples[case.kind];
        let frame = frame_of(case, sample);
        for combination in picks::combinations(costing.clauses(position), &sample.candidates, limit)
        {
            // The cases of a statement share their options, so an address tells which one is meant.
            let sent: Vec<_> = combination.options().map(std::ptr::from_ref).collect();
            let has_residual = sent.len() < costing.clauses(position).len();

            let number =
                *numbers.entry((frame.clone(), sent, has_residual)).or_insert(groups.len());
            if number == groups.len() {
                groups.push(Vec::new());
            }
            groups[number].push(PickedCase { case: position, combination });
        }
    }
    groups
}

/// All that a case's routes and their needs depend on, beside the clauses that are sent.
fn frame_of(case: &ShapeCase, sample: &Sample) -> String {
    let unfiltered = Query { filter: Filter::default(), ..case.shape.clone() };
    // A filter on a list can change its order, and one on a derived property needs its recipe.
    let mut telling = case.shape.filter.tests().map(|test| &test.property).collect::<Vec<_>>();
    telling.retain(|name| {
        sample.stats.is_list(name) || sample.candidates.iter().any(|recipe| recipe.name == **name)
    });
    format!("{} {unfiltered} {:?} {telling:?}", case.statement, case.shape.effective_order())
}

/// Plans the queries that a group sends, and costs them for each of its cases. That is done for every
/// tactic and layout, unless `only` gives one tactic and the indexes that it may use.
fn plan_group(
    costing: &Costing<'_>,
    group: &[PickedCase<'_>],
    only: Option<(&Tactic, &[Index])>,
) -> Vec<LayoutOffers> {
    let inputs = costing.inputs;
    let first = &group[0];
    let case = &inputs.cases[first.case];
    let sample = &inputs.samples[case.kind];
    let searches = first.combination.extreme_searches(case);

    let planner = sample.planner(inputs.profile, &[]);
    let mut tactics = Vec::new();
    if let Some((tactic, _)) = only {
        let route = planner.follow(searches.most_demanding, tactic, false);
        tactics.extend(route.map(|route| (tactic.clone(), route)));
    } else {
        let picks = first.combination.picks();
        tactics.extend(planner.tactics(searches.most_demanding, &picks, None));
        for recipe in planner.shard_recipes_for(&case.shape) {
            tactics.extend(planner.tactics(searches.most_demanding, &picks, Some(recipe)));
        }
    }
    if tactics.is_empty() {
        return Vec::new();
    }

    let let_through = costing.let_through(first.case, &first.combination);
    let counts: Vec<_> = group.iter().map(|it| costing.counts(it.case, &let_through)).collect();
    let filters = CombinedFilter::all(&first.combination, &counts[0], sample);

    let mut planned = Vec::new();
    for routed in &tactics {
        let (tactic, route) = routed;
        let layouts = match only {
            Some((_, indexes)) => layouts::within(route, inputs.profile, indexes),
            None => layouts::of(route, inputs.profile, sample),
        };
        let blanks: Vec<_> = group.iter().map(|it| uncosted(costing, it, tactic, route)).collect();

        for indexes in layouts {
            // Without merges, each number of values on a list needs an index of its own. So the
            // layout for the most demanding search may not serve the simplest.
            let planner = sample.planner(inputs.profile, &indexes);
            let declared_only = true;
            if !inputs.profile.merges_composites
                && planner.follow(searches.simplest, tactic, declared_only).is_none()
            {
                continue;
            }

            let model = CostModel::new(inputs.profile, sample, routed, &indexes, &filters);
            let mut offers = blanks.clone();
            for ((offer, picked), counts) in offers.iter_mut().zip(group).zip(&counts) {
                let case = &inputs.cases[picked.case];
                offer.estimate = model.mean_cost(case, counts);
                if totals::is_exact_count(&case.shape) {
                    offer.capped = Some(model.mean_capped_cost(case, counts));
                }
            }
            planned
                .push(LayoutOffers { definitions: needed(case, sample, route, indexes), offers });
        }
    }
    planned
}

/// The offer of a group's tactic to one of its cases, with no needs and no estimate yet.
fn uncosted(
    costing: &Costing<'_>,
    picked: &PickedCase<'_>,
    tactic: &Tactic,
    route: &Route,
) -> Offer {
    let case = &costing.inputs.cases[picked.case];
    let sample = &costing.inputs.samples[case.kind];
    let tactic = Tactic { picks: picked.combination.picks(), ..tactic.clone() };
    Offer {
        hot_properties: hot_spots::still_indexed(sample, &case.shape, &tactic),
        adds_up_in_client: !case.shape.aggregates.is_empty() && route.client_work().is_some(),
        tactic: Arc::new(tactic),
        needs: Vec::new(),
        estimate: Estimate::default(),
        capped: None,
    }
}

/// The recipes that the route or the shape itself names, and the composite indexes among `indexes`.
fn needed(
    case: &ShapeCase,
    sample: &Sample,
    route: &Route,
    indexes: Vec<Index>,
) -> Vec<Definition> {
    let mut definitions = Vec::new();
    for recipe in &sample.candidates {
        let queries = route.sent.iter().map(|sent| &sent.query).chain([&case.shape]);
        if queries.flat_map(Query::mentions).any(|(name, _)| name == recipe.name) {
            definitions.push(Definition::Recipe(recipe.clone()));
        }
    }
    let composites = indexes.into_iter().filter(|index| !index.is_built_in());
    definitions.extend(composites.map(Definition::Index));
    definitions
}

/// The offer to read the highest sequence id, for a count with no filter in a kind that has one.
fn count_by_sequence(
    costing: &Costing<'_>,
    case: &ShapeCase,
    structures: &mut Structures,
) -> Option<Offer> {
    if !totals::is_exact_count(&case.shape) {
        return None;
    }
    let planner = costing.inputs.samples[case.kind].planner(costing.inputs.profile, &[]);
    let recipe = planner.sequence()?;
    planner.by_sequence(&case.shape)?.ok()?;

    Some(Offer {
        tactic: Arc::new(Tactic { through: Some(recipe.name.clone()), ..Tactic::default() }),
        needs: structures.numbers_of(vec![Definition::Recipe(recipe.clone())], case.kind),
        estimate: Estimate { reads: totals::reads_by_sequence(costing.inputs), entries: 1.0 },
        capped: None,
        hot_properties: Vec::new(),
        adds_up_in_client: false,
    })
}

/// Keeps only the offers that some goal might take.
fn add_unless_beaten(offers: &mut Vec<Offer>, new: Offer) {
    if !offers.iter().any(|known| known.is_as_good_as(&new)) {
        offers.retain(|known| !new.is_as_good_as(known));
        offers.push(new);
    }
}

impl Offer {
    /// The reads of a search, with a little added for a second round trip.
    pub fn weighted_reads(&self) -> f64 {
        self.estimate.reads + if self.tactic.keys_first { ROUND_TRIP_READS } else { 0.0 }
    }

    pub fn needs_all_of(&self, other: &Self) -> bool {
        other.needs.iter().all(|number| self.needs.contains(number))
    }

    /// Whether it is no worse in any respect.
    fn is_as_good_as(&self, other: &Self) -> bool {
        self.estimate.entries <= other.estimate.entries
            && self.weighted_reads() <= other.weighted_reads()
            && self.adds_up_in_client <= other.adds_up_in_client
            && other.needs_all_of(self)
            && self.hot_properties.iter().all(|property| other.hot_properties.contains(property))
    }
}
