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

use std::rc::Rc;

use foldhash::HashMap;

use super::DesignInputs;
use super::cases::ShapeCase;
use super::clause::{ClauseAnalysis, ClauseAnalyzer};
use super::layouts;
use super::limits::LimitedTotals;
use super::picks::{self, PickCombination};
use super::ranking::Ranking;
use super::sample::Sample;
use super::structures::{Definition, Structures};
use super::what_if::{CostModel, SampleCounts};
use crate::error::Result;
use crate::model::{Column, Index, Progress};
use crate::plan::{Estimate, Planner, Route, Tactic, rows_needed};
use crate::query::{Filter, Query};
use crate::rules::Profile;

/// About this many combinations of picks are tried for a whole workload.
const COMBINATIONS_A_WORKLOAD: usize = 12_000;
const MIN_COMBINATIONS_A_SHAPE: usize = 32;
const MAX_COMBINATIONS_A_SHAPE: usize = 512;

/// One way to answer a shape.
pub struct Offer {
    pub tactic: Tactic,
    /// The numbers of the structures that must all be built for it.
    pub needs: Vec<usize>,
    /// The mean cost of a search at the real size.
    pub estimate: Estimate,
}

/// All that the search has to choose from.
pub struct Market {
    pub structures: Structures,
    /// For each case, its offers.
    pub offers: Vec<Vec<Offer>>,
    /// For each kind, what new structures may add to an entity.
    pub room: Vec<LimitedTotals>,
}

/// Lists the offers for every case, and weighs the structures that they need.
pub fn list(inputs: DesignInputs<'_>, progress: &Progress) -> Result<Market> {
    let DesignInputs { profile, cases, samples, .. } = inputs;
    let even_share = COMBINATIONS_A_WORKLOAD / cases.len();
    let max_combinations = even_share.clamp(MIN_COMBINATIONS_A_SHAPE, MAX_COMBINATIONS_A_SHAPE);

    let mut structures = Structures::default();
    let mut offers: Vec<_> = cases.iter().map(|_| Vec::new()).collect();
    progress.begin("costing each way to answer each shape", cases.len() as u64);
    for (kind, sample) in samples.iter().enumerate() {
        // What exists is part of the current design, even if no offer needs it.
        for recipe in &sample.recipes {
            structures.number_of(Definition::Recipe(recipe.clone()), kind, sample);
        }
        for index in &sample.indexes {
            structures.number_of(Definition::Index(index.clone()), kind, sample);
        }

        let mut lister = OfferLister::new(profile, sample, max_combinations);
        for (position, case) in cases.iter().enumerate() {
            if case.kind == kind {
                offers[position] = lister.offers_for(case, &mut structures);
                progress.advance(1)?;
            }
        }
    }

    structures.weigh(samples, progress)?;
    let room = samples.iter().map(|sample| LimitedTotals::room_in(sample, profile.write_limits));
    Ok(Market { structures, offers, room: room.collect() })
}

/// Lists the offers for the cases of one kind, and keeps the work that those cases can share.
struct OfferLister<'a> {
    profile: &'a Profile,
    sample: &'a Sample,
    max_combinations: usize,
    analyzer: ClauseAnalyzer<'a>,
    /// The clauses analysed so far, by their statement's position and their text. The shapes of a
    /// statement have the same values, so they can share a clause's analysis.
    analyses: HashMap<(usize, String), Rc<ClauseAnalysis>>,
    /// The sample in each sort order that has come up so far.
    rankings: HashMap<Vec<Column>, Ranking>,
}

/// The right answer to one search on the sample, whatever the tactic.
struct SampleAnswer {
    /// How many entities meet every clause.
    matching: usize,
    /// The rank of the entity that fills the page, or `None` if it is never full.
    last_needed_rank: Option<usize>,
}

impl<'a> OfferLister<'a> {
    fn new(profile: &'a Profile, sample: &'a Sample, max_combinations: usize) -> Self {
        Self {
            profile,
            sample,
            max_combinations,
            analyzer: ClauseAnalyzer::new(sample, profile),
            analyses: HashMap::default(),
            rankings: HashMap::default(),
        }
    }

    fn offers_for(&mut self, case: &ShapeCase, structures: &mut Structures) -> Vec<Offer> {
        let Self { profile, sample, max_combinations, .. } = *self;
        let clauses = self.analyze_clauses(case);
        let ranking = self
            .rankings
            .entry(case.shape.effective_order())
            .or_insert_with_key(|order| Ranking::new(&sample.entities, order));
        let answers = sample_answers(case, &clauses, ranking);

        let mut offers = Vec::new();
        for combination in picks::combinations(&clauses, &sample.candidates, max_combinations) {
            let searches = combination.extreme_searches(case);
            let planner = sample.planner(profile, &[]);
            let tactics = planner.tactics(searches.most_demanding, &combination.picks());
            if tactics.is_empty() {
                continue;
            }

            let counts = sample_counts(&combination, &answers, ranking);
            for (tactic, route) in tactics {
                for indexes in layouts::of(&route, profile, sample) {
                    // Without merges, each number of values on a list needs an index of its own.
                    // So the layout for the most demanding search may not serve the simplest.
                    let planner = sample.planner(profile, &indexes);
                    if !profile.merges_composites && !serves(&planner, searches.simplest, &tactic) {
                        continue;
                    }

                    let model = CostModel::new(profile, sample, &tactic, &route, &indexes);
                    offers.push(Offer {
                        tactic: tactic.clone(),
                        needs: needed_structures(case, sample, &route, &indexes, structures),
                        estimate: model.mean_cost(&case.searches, &combination, &counts),
                    });
                }
            }
        }
        offers
    }

    /// The analysis of each clause of the case, in their order.
    fn analyze_clauses(&mut self, case: &ShapeCase) -> Vec<Rc<ClauseAnalysis>> {
        let mut analyses = Vec::new();
        for (position, clause) in case.shape.filter.clauses().iter().enumerate() {
            let entry = self.analyses.entry((case.statement, clause.to_string()));
            let analysis = entry.or_insert_with(|| {
                Rc::new(self.analyzer.analyze(clause, &instances_of_clause(case, position)))
            });
            analyses.push(analysis.clone());
        }
        analyses
    }
}

/// Whether the planner's indexes are enough to answer the search by the tactic.
fn serves(planner: &Planner<'_>, search: &Query, tactic: &Tactic) -> bool {
    let declared_only = true;
    planner.follow(search, tactic, declared_only).is_some()
}

/// The clause at a position of the case's shape, with each search's values.
fn instances_of_clause(case: &ShapeCase, position: usize) -> Vec<Filter> {
    case.searches.iter().map(|search| search.filter.clauses().swap_remove(position)).collect()
}

fn sample_answers(
    case: &ShapeCase,
    clauses: &[Rc<ClauseAnalysis>],
    ranking: &mut Ranking,
) -> Vec<SampleAnswer> {
    let mut answers = Vec::new();
    for (position, search) in case.searches.iter().enumerate() {
        let matching = ranking.common_to(clauses.iter().map(|clause| &clause.matching[position]));
        let last_needed_rank = match rows_needed(search) {
            Some(rows) => matching.ones().nth(rows.saturating_sub(1) as usize),
            None => None,
        };
        answers.push(SampleAnswer { matching: matching.count_ones(..), last_needed_rank });
    }
    answers
}

/// For each search, how many of the sample's entities the combination would hand to the client.
fn sample_counts(
    combination: &PickCombination<'_>,
    answers: &[SampleAnswer],
    ranking: &mut Ranking,
) -> Vec<SampleCounts> {
    let mut counts = Vec::new();
    for (position, answer) in answers.iter().enumerate() {
        let narrowings = combination.narrowings(position);
        let let_through =
            ranking.common_to(narrowings.iter().map(|narrowing| &narrowing.lets_through));
        counts.push(SampleCounts {
            matching: answer.matching,
            let_through: let_through.count_ones(..),
            until_full: answer.last_needed_rank.map(|rank| let_through.count_ones(..rank + 1)),
        });
    }
    counts
}

/// The numbers of the recipes that the route or the shape itself names, and of the composite
/// indexes among `indexes`.
fn needed_structures(
    case: &ShapeCase,
    sample: &Sample,
    route: &Route,
    indexes: &[Index],
    structures: &mut Structures,
) -> Vec<usize> {
    let mut needs = Vec::new();
    for recipe in &sample.candidates {
        let queries = route.sent.iter().map(|sent| &sent.query).chain([&case.shape]);
        if queries.flat_map(Query::mentions).any(|(name, _)| name == recipe.name) {
            needs.push(structures.number_of(Definition::Recipe(recipe.clone()), case.kind, sample));
        }
    }
    for index in indexes.iter().filter(|index| !index.is_built_in()) {
        needs.push(structures.number_of(Definition::Index(index.clone()), case.kind, sample));
    }
    needs
}
