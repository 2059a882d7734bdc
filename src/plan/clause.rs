//! A filter as the rewriter sees it: clauses, each with every cover that it could have.
//!
//! The clauses are the filter's conjuncts, as [`Filter::clauses`] groups them. A flag for
//! `a = 1 AND b > 2` answers two conjuncts at once. A filter that it applies to is therefore cut
//! up twice, once with those two as one clause and once without, and the rewriter tries both.

use super::cover::{Cover, Coverer};
use super::estimate::Estimator;
use super::{Means, Planner};
use crate::derive::Recipe;
use crate::model::Value;
use crate::query::{Filter, Op, Query, ValueSet};
use crate::rules::Profile;

/// The share of an inexact cover's rows that are taken to meet a clause which cannot be counted.
const GUESSED_PRECISION: f64 = 0.8;

/// A filter with more values than this is too long to compare its parts with each other.
const MAX_VALUES_COMPARED: usize = Profile::MAX_PARTS * 10;

/// The share of the kind that is taken to meet such a filter.
const GUESSED_SHARE_OF_VAST: f64 = 0.5;

pub(super) struct Clause {
    pub filter: Filter,
    /// The share of the kind that meets it.
    pub share: f64,
    /// The covers that it could have, the likeliest first.
    pub covers: Vec<RatedCover>,
}

pub(super) struct RatedCover {
    pub cover: Cover,
    /// The share of the kind that it lets through.
    pub share: f64,
}

/// A flag that answers several clauses at once.
struct JointFlag {
    /// The clauses that it answers, as one filter.
    answered: Filter,
    cover: Cover,
}

impl Clause {
    pub fn new(filter: Filter, covers: Vec<Cover>, estimator: &Estimator<'_>) -> Self {
        let clause_share = share_meeting(&filter, &covers, estimator);

        let mut rated = Vec::new();
        for cover in covers {
            let share = if cover.exact {
                clause_share
            } else {
                let guess = clause_share / GUESSED_PRECISION;
                let lets_through = counted_share(&cover, estimator).unwrap_or(guess);
                // A cover never loses a row, so its share is at least the clause's.
                lets_through.max(clause_share).min(1.0)
            };
            rated.push(RatedCover { cover, share });
        }
        Self { filter, share: clause_share, covers: rated }
    }

    pub fn is_ancestor(&self) -> bool {
        self.filter.as_test().is_some_and(|test| matches!(test.op, Op::HasAncestor(_)))
    }
}

/// The share of the kind that meets a clause. One that no index can count, such as a LIKE, is
/// judged by the narrowest of its covers that can be counted.
fn share_meeting(clause: &Filter, covers: &[Cover], estimator: &Estimator<'_>) -> f64 {
    if is_vast(clause) {
        return GUESSED_SHARE_OF_VAST;
    }
    if estimator.can_count(clause) {
        return estimator.share(clause);
    }

    let by_covers = covers.iter().filter_map(|cover| {
        let precision = if cover.exact { 1.0 } else { GUESSED_PRECISION };
        Some(counted_share(cover, estimator)? * precision)
    });
    by_covers.reduce(f64::min).unwrap_or_else(|| estimator.share(clause))
}

/// The share of the kind that a cover lets through, if indexes can count it.
fn counted_share(cover: &Cover, estimator: &Estimator<'_>) -> Option<f64> {
    if estimator.can_count(&cover.filter) {
        Some(estimator.share_of_related(&cover.filter))
    } else {
        None
    }
}

impl Planner<'_> {
    /// The ways to cut `whole` into clauses: with the flags that answer several at once, if there
    /// are any, and without them.
    pub(super) fn groupings(&self, whole: &Filter, estimator: &Estimator<'_>) -> Vec<Vec<Clause>> {
        let mut groupings = Vec::new();
        let flags = self.joint_flags(whole);
        if !flags.is_empty() {
            groupings.push(self.grouping(whole, flags, estimator));
        }
        groupings.push(self.grouping(whole, Vec::new(), estimator));
        groupings
    }

    /// A clause for each flag, and then each clause of `whole` that no flag answers.
    fn grouping(
        &self,
        whole: &Filter,
        flags: Vec<JointFlag>,
        estimator: &Estimator<'_>,
    ) -> Vec<Clause> {
        let mut clauses = Vec::new();
        let mut answered = Vec::new();
        for flag in flags {
            answered.extend(flag.answered.clauses());
            clauses.push(Clause::new(flag.answered, vec![flag.cover], estimator));
        }

        for filter in whole.clauses() {
            if answered.contains(&filter) {
                continue;
            }
            if clauses.len() < Profile::MAX_PARTS && !is_vast(&filter) {
                let covers = self.covers(&filter, whole);
                clauses.push(Clause::new(filter, covers, estimator));
            } else {
                // No query could hold this as well, so the client tests it.
                clauses.push(Clause { filter, share: 1.0, covers: Vec::new() });
            }
        }
        clauses
    }

    /// The best cover by all the recipes together, by each alone, and by none, without repeats.
    fn covers(&self, clause: &Filter, whole: &Filter) -> Vec<Cover> {
        let mut recipe_sets: Vec<&[Recipe]> = vec![self.recipes];
        recipe_sets.extend(self.recipes.chunks(1));
        recipe_sets.push(&[]);

        let mut covers: Vec<Cover> = Vec::new();
        for recipes in recipe_sets {
            let coverer = Coverer { planner: self, recipes, whole };
            let Some(cover) = coverer.cover(clause) else { continue };
            if covers.iter().all(|known| known.filter != cover.filter) {
                covers.push(cover);
            }
        }
        covers
    }

    /// The flags of several clauses that every entity meeting `whole` has set.
    fn joint_flags(&self, whole: &Filter) -> Vec<JointFlag> {
        if self.recipes.is_empty() || is_vast(whole) {
            return Vec::new();
        }

        let mut flags = Vec::new();
        for recipe in self.recipes {
            let Some(flag) = recipe.flag() else { continue };
            let condition = flag.saved();
            // A flag of one clause is an ordinary cover, which `covers` finds.
            if condition.clauses().len() < 2 || !whole.implies(condition) {
                continue;
            }

            let implied = whole.clauses().into_iter().filter(|clause| condition.implies(clause));
            let answered = Filter::all(implied);
            if !answered.is_empty() {
                let is_set = Filter::one_of(&recipe.name, vec![Value::Bool(true)]);
                let cover = Cover::exact(Means::by_recipe(recipe), &answered, is_set);
                flags.push(JointFlag { answered, cover });
            }
        }
        flags
    }

    /// The positions of the clauses that no recipe yet turns into one set of equalities.
    pub fn clauses_wanting_recipes(&self, query: &Query, now: i64) -> Vec<usize> {
        let whole = query.filter.at(now);
        let coverer = Coverer { planner: self, recipes: self.recipes, whole: &whole };
        let flags = self.joint_flags(&whole);

        let mut wanting = Vec::new();
        for (position, written) in
            query.filter.clauses().iter().take(Profile::MAX_PARTS).enumerate()
        {
            let clause = written.at(now);
            if flags.iter().any(|flag| flag.answered.implies(&clause)) {
                continue;
            }
            let cover = coverer.cover(&clause);
            if !cover.is_some_and(|cover| is_good_enough(&cover, &clause, query)) {
                wanting.push(position);
            }
        }
        wanting
    }
}

/// Whether a new recipe could do no better for the clause than this cover does.
fn is_good_enough(cover: &Cover, clause: &Filter, query: &Query) -> bool {
    let op = clause.as_test().map(|test| &test.op);
    // Only cells cover an area, and they are always several and never exact.
    if op.is_some_and(Op::is_within) {
        return true;
    }
    // No recipe answers every search of text exactly.
    let searches_text = matches!(op, Some(Op::Like { .. } | Op::Match(_)));
    is_free_range(query, clause) || (cover.is_plain() && (cover.exact || searches_text))
}

/// Whether the clause is one range on the property that is sorted first. The sort's own column
/// serves that at no cost.
fn is_free_range(query: &Query, clause: &Filter) -> bool {
    let Some(first_sort) = query.order.first() else { return false };
    let Some((property, values)) = ValueSet::of(clause) else { return false };
    let is_one_range = values.intervals().len() == 1 && !clause.ranged_properties().is_empty();
    is_one_range && first_sort.property == property
}

/// Whether the filter has too many values to compare its parts with each other.
fn is_vast(filter: &Filter) -> bool {
    let mut values = 0;
    for test in filter.tests() {
        let own_values: usize = test.op.operands().map(|operand| operand.members().len()).sum();
        // A test with no values, such as IS MISSING, still counts as one.
        values += own_values.max(1);
    }
    values > MAX_VALUES_COMPARED
}
