//! What the samples say of each case, whatever its tactic: who meets its clauses, and in what order.
//!
//! The shapes of a statement have the same values, so they share the analysis of a clause. All the
//! shapes of a kind that have one order share a ranking.

use std::sync::Arc;

use fixedbitset::FixedBitSet;
use foldhash::HashMap;
use rayon::prelude::*;

use super::DesignInputs;
use super::cases::ShapeCase;
use super::clause::ClauseAnalysis;
use super::picks::PickCombination;
use super::ranking::Ranking;
use super::what_if::SampleCounts;
use crate::error::Result;
use crate::model::{Progress, unique};
use crate::plan::rows_needed;
use crate::query::Filter;

pub struct Costing<'a> {
    pub inputs: DesignInputs<'a>,
    /// There is one for each case.
    cases: Vec<AnalysedCase>,
}

struct AnalysedCase {
    clauses: Vec<Arc<ClauseAnalysis>>,
    ranking: Arc<Ranking>,
    /// There is one for each search.
    answers: Vec<SampleAnswer>,
}

/// The right answer to one search on the sample.
struct SampleAnswer {
    /// How many entities meet every clause.
    matching: usize,
    /// The rank of the entity that fills the page, or `None` if it is never full.
    last_needed_rank: Option<usize>,
}

/// The entities that a combination of picks would hand to the client for one search, by rank.
pub struct LetThrough {
    ranks: FixedBitSet,
    count: usize,
}

/// A clause is known by the position of its statement and of its kind, and by its text.
type ClauseId = (usize, usize, String);

impl<'a> Costing<'a> {
    pub fn new(inputs: DesignInputs<'a>, progress: &Progress) -> Result<Self> {
        let analyses = analyse_clauses(inputs, progress)?;

        let orders =
            unique(inputs.cases.iter().map(|case| (case.kind, case.shape.effective_order())));
        let rankings = orders.into_par_iter().map(|(kind, order)| {
            let ranking = Ranking::new(&inputs.samples[kind].entities, &order);
            ((kind, order), Arc::new(ranking))
        });
        let rankings: HashMap<_, _> = rankings.collect();

        let cases = inputs.cases.par_iter().map(|case| {
            let clauses: Vec<_> = clause_ids(case).iter().map(|id| analyses[id].clone()).collect();
            let ranking = rankings[&(case.kind, case.shape.effective_order())].clone();
            let answers = sample_answers(case, &clauses, &ranking);
            AnalysedCase { clauses, ranking, answers }
        });
        Ok(Self { inputs, cases: cases.collect() })
    }

    /// The analysis of each clause of the case at a position, in their order.
    pub fn clauses(&self, case: usize) -> &[Arc<ClauseAnalysis>] {
        &self.cases[case].clauses
    }

    /// What the combination lets through for each search of a case.
    pub fn let_through(&self, case: usize, combination: &PickCombination<'_>) -> Vec<LetThrough> {
        let AnalysedCase { ranking, answers, .. } = &self.cases[case];
        let mut sets = Vec::new();
        for search in 0..answers.len() {
            let narrowings = combination.narrowings(search);
            let ranks = ranking.common_to(narrowings.iter().map(|it| &it.lets_through));
            sets.push(LetThrough { count: ranks.count_ones(..), ranks });
        }
        sets
    }

    /// The counts of each search of a case, given what is let through for it.
    pub fn counts(&self, case: usize, let_through: &[LetThrough]) -> Vec<SampleCounts> {
        let mut counts = Vec::new();
        for (answer, set) in self.cases[case].answers.iter().zip(let_through) {
            counts.push(SampleCounts {
                matching: answer.matching,
                let_through: set.count,
                until_full: answer.last_needed_rank.map(|rank| set.ranks.count_ones(..rank + 1)),
            });
        }
        counts
    }
}

fn clause_ids(case: &ShapeCase) -> Vec<ClauseId> {
    let clauses = case.shape.filter.clauses();
    clauses.iter().map(|clause| (case.statement, case.kind, clause.to_string())).collect()
}

fn analyse_clauses(
    inputs: DesignInputs<'_>,
    progress: &Progress,
) -> Result<HashMap<ClauseId, Arc<ClauseAnalysis>>> {
    // Each clause is analysed where it first comes.
    let mut first_uses = HashMap::default();
    for case in inputs.cases {
        for (position, id) in clause_ids(case).into_iter().enumerate() {
            first_uses.entry(id).or_insert((case, position));
        }
    }

    progress.begin("testing each clause on the sample", first_uses.len() as u64);
    let first_uses: Vec<_> = first_uses.into_iter().collect();
    let analyses = first_uses.into_par_iter().map(|(id, (case, position))| {
        let clause = case.shape.filter.clauses().swap_remove(position);
        let instances = instances_of_clause(case, position);
        let analysis =
            ClauseAnalysis::of(&clause, &instances, &inputs.samples[case.kind], inputs.profile);
        progress.advance(1)?;
        Ok((id, Arc::new(analysis)))
    });
    analyses.collect()
}

/// The clause at a position of the case's shape, with each search's values.
fn instances_of_clause(case: &ShapeCase, position: usize) -> Vec<Filter> {
    case.searches.iter().map(|search| search.filter.clauses().swap_remove(position)).collect()
}

fn sample_answers(
    case: &ShapeCase,
    clauses: &[Arc<ClauseAnalysis>],
    ranking: &Ranking,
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
