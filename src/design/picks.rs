//! The combinations of picks that are worth trying for one shape: one pick for each of its clauses.

use std::sync::Arc;

use super::cases::ShapeCase;
use super::clause::{ClauseAnalysis, ClauseOption, Narrowing};
use crate::derive::{Recipe, Technique};
use crate::plan::{self, Pick};
use crate::query::Query;
use crate::rules::Profile;

/// For each clause, the option that answers it, or `None` for the client.
pub struct PickCombination<'a>(Vec<Option<&'a ClauseOption>>);

/// Lists about `limit` combinations in which each recipe has a property of its own, and about as
/// many that use a token list. Mixing the two gains nothing.
pub fn combinations<'a>(
    clauses: &'a [Arc<ClauseAnalysis>],
    recipes: &[Recipe],
    limit: usize,
) -> Vec<PickCombination<'a>> {
    let mut all = combine(clauses, limit, |pick| !is_token_list(pick, recipes));

    for combination in combine(clauses, limit, |pick| is_token_list(pick, recipes)) {
        // One that has only native picks is listed already.
        if combination.options().any(|option| is_token_list(&option.pick, recipes)) {
            all.push(combination);
        }
    }
    all
}

/// Combines the client, the native picks, and the picks of recipes for which `is_wanted` holds.
fn combine<'a>(
    clauses: &'a [Arc<ClauseAnalysis>],
    limit: usize,
    is_wanted: impl Fn(&Pick) -> bool,
) -> Vec<PickCombination<'a>> {
    let mut ranked_options = Vec::new();
    for clause in clauses {
        let mut options: Vec<_> = clause.options.iter().collect();
        options.retain(|option| option.pick == Pick::Native || is_wanted(&option.pick));
        options.sort_by(|a, b| looseness(a).total_cmp(&looseness(b)));
        ranked_options.push(options);
    }

    let option_counts: Vec<_> = ranked_options.iter().map(Vec::len).collect();
    let mut all = Vec::new();
    for ranks in plan::pick_combinations(&option_counts, limit) {
        let picked = ranked_options.iter().zip(ranks);
        // A rank past a clause's last option gives `None`, which stands for the client.
        let picked = picked.map(|(options, rank)| options.get(rank).copied());
        all.push(PickCombination(picked.collect()));
    }

    // The limit may have cut off those that need no recipe, which the plain design depends on.
    if all.len() == limit {
        let natives = clauses.iter().map(|clause| clause.option(&Pick::Native));
        let equalities = natives.clone().map(|native| native.filter(|option| !has_range(option)));
        all.push(PickCombination(natives.collect()));
        all.push(PickCombination(equalities.collect()));
        all.push(PickCombination(vec![None; clauses.len()]));
    }
    all
}

/// Whether the option sends a range, going by what it sends for the first search.
fn has_range(option: &ClauseOption) -> bool {
    !option.narrowings[0].ranged_properties.is_empty()
}

fn is_token_list(pick: &Pick, recipes: &[Recipe]) -> bool {
    let Pick::Recipe(name) = pick else { return false };
    let recipe = recipes.iter().find(|recipe| recipe.name == *name);
    recipe.is_some_and(|recipe| matches!(recipe.technique, Technique::Tokens(_)))
}

/// A rough cost that ranks a clause's options: how much each lets through, times how many branches
/// and ranges it takes.
fn looseness(option: &ClauseOption) -> f64 {
    let mut total = 0.0;
    for narrowing in &option.narrowings {
        let complexity = narrowing.branches.len() + narrowing.ranged_properties.len();
        total += narrowing.share * complexity as f64;
    }
    total
}

/// The two searches of a case that ask the least and the most of the indexes.
pub struct ExtremeSearches<'a> {
    pub simplest: &'a Query,
    pub most_demanding: &'a Query,
}

/// How large the filter is that a combination sends for one search.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct FilterSize {
    equalities_in_a_branch: usize,
    branches: usize,
}

impl<'a> PickCombination<'a> {
    /// The combination that a tactic's picks stand for.
    pub fn of(clauses: &'a [Arc<ClauseAnalysis>], picks: &[Pick]) -> Self {
        Self(clauses.iter().zip(picks).map(|(clause, pick)| clause.option(pick)).collect())
    }

    pub fn picks(&self) -> Vec<Pick> {
        let pick_of = |option: &Option<&ClauseOption>| match option {
            Some(option) => option.pick.clone(),
            None => Pick::Client,
        };
        self.0.iter().map(pick_of).collect()
    }

    /// What is sent for the search at a position, for each clause that is not left to the client.
    pub fn narrowings(&self, search: usize) -> Vec<&'a Narrowing> {
        self.options().map(|option| &option.narrowings[search]).collect()
    }

    pub fn options(&self) -> impl Iterator<Item = &'a ClauseOption> {
        self.0.iter().flatten().copied()
    }

    /// A search with more branches than Datastore takes is passed over, unless they all have.
    pub fn extreme_searches<'c>(&self, case: &'c ShapeCase) -> ExtremeSearches<'c> {
        let mut sizes = Vec::new();
        for (position, search) in case.searches.iter().enumerate() {
            let size = self.filter_size(position);
            if size.branches <= Profile::MAX_DISJUNCTS {
                sizes.push((search, size));
            }
        }

        let simplest = sizes.iter().min_by_key(|(_, size)| *size);
        // Only a search with several branches shows whether the tactic must fan out.
        let most_demanding = sizes.iter().max_by_key(|(_, size)| (size.branches > 1, *size));
        let first = &case.searches[0];
        ExtremeSearches {
            simplest: simplest.map_or(first, |(search, _)| search),
            most_demanding: most_demanding.map_or(first, |(search, _)| search),
        }
    }

    fn filter_size(&self, search: usize) -> FilterSize {
        let mut size = FilterSize { equalities_in_a_branch: 0, branches: 1 };
        for option in self.options() {
            let branches = &option.narrowings[search].branches;
            size.equalities_in_a_branch += branches.first().map_or(0, Vec::len);
            size.branches = size.branches.saturating_mul(branches.len());
        }
        size
    }
}
