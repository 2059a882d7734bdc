//! A filter as the rewriter sees it: clauses, each with every cover that it could have.

use super::Planner;
use super::cover::{Cover, Coverer};
use super::estimate::Estimator;
use crate::derive::Recipe;
use crate::model::Value;
use crate::query::{Filter, Op, Query, Test, ValueSet};
use crate::rules::Profile;

/// The share of a cover's rows that are taken to meet a clause which cannot be counted.
const GUESSED_PRECISION: f64 = 0.8;

pub(super) struct Clause {
    pub filter: Filter,
    /// The share of the kind that meets it.
    pub share: f64,
    /// The likeliest first, each with the share of the kind that it lets through.
    pub covers: Vec<(Cover, f64)>,
}

impl Clause {
    pub fn new(filter: Filter, covers: Vec<Cover>, estimator: &Estimator<'_>) -> Self {
        let counted = |cover: &Cover| {
            if estimator.can_count(&cover.filter) {
                Some(estimator.share_of_related(&cover.filter))
            } else {
                None
            }
        };
        let share = if is_vast(&filter) {
            0.5
        } else if estimator.can_count(&filter) {
            estimator.share(&filter)
        } else {
            let precision = |cover: &Cover| if cover.exact { 1.0 } else { GUESSED_PRECISION };
            let shares = covers.iter().filter_map(|cover| Some(counted(cover)? * precision(cover)));
            shares.reduce(f64::min).unwrap_or_else(|| estimator.share(&filter))
        };
        let with_share = |cover: Cover| {
            if cover.exact {
                return (cover, share);
            }
            let lets_through = counted(&cover).unwrap_or(share / GUESSED_PRECISION);
            (cover, lets_through.max(share).min(1.0))
        };
        Self { filter, share, covers: covers.into_iter().map(with_share).collect() }
    }

    pub fn is_ancestor(&self) -> bool {
        matches!(self.filter.as_test(), Some(Test { op: Op::HasAncestor(_), .. }))
    }
}

impl Planner<'_> {
    /// The ways to cut `whole` into clauses: with the flags that answer several at once, and without.
    pub(super) fn groupings(&self, whole: &Filter, estimator: &Estimator<'_>) -> Vec<Vec<Clause>> {
        let grouped = |flagged: Vec<(Filter, Cover)>| {
            let answered: Vec<_> =
                flagged.iter().flat_map(|(filter, _)| filter.clauses()).collect();
            let mut clauses = Vec::new();
            for (filter, cover) in flagged {
                clauses.push(Clause::new(filter, vec![cover], estimator));
            }
            for filter in whole.clauses().into_iter().filter(|it| !answered.contains(it)) {
                if clauses.len() < Profile::MAX_PARTS && !is_vast(&filter) {
                    let covers = self.covers(&filter, whole);
                    clauses.push(Clause::new(filter, covers, estimator));
                } else {
                    clauses.push(Clause { filter, share: 1.0, covers: Vec::new() });
                }
            }
            clauses
        };
        match self.joint_flags(whole) {
            flagged if flagged.is_empty() => vec![grouped(flagged)],
            flagged => vec![grouped(flagged), grouped(Vec::new())],
        }
    }

    /// The best by all the recipes together, by each alone, and by none.
    fn covers(&self, clause: &Filter, whole: &Filter) -> Vec<Cover> {
        let mut covers: Vec<Cover> = Vec::new();
        let none: &[Recipe] = &[];
        for recipes in [self.recipes].into_iter().chain(self.recipes.chunks(1)).chain([none]) {
            if let Some(cover) = (Coverer { planner: self, recipes, whole }).cover(clause)
                && covers.iter().all(|known| known.filter != cover.filter)
            {
                covers.push(cover);
            }
        }
        covers
    }

    /// Flags that answer several clauses at once, each with those clauses.
    fn joint_flags(&self, whole: &Filter) -> Vec<(Filter, Cover)> {
        let mut flagged = Vec::new();
        for recipe in self.recipes.iter().filter(|_| !is_vast(whole)) {
            let Some(saved) = recipe.flag().map(|flag| flag.saved()) else { continue };
            if saved.clauses().len() < 2 || !whole.implies(saved) {
                continue;
            }
            let answered = Filter::all(whole.clauses().into_iter().filter(|it| saved.implies(it)));
            if !answered.is_empty() {
                let is_set = Filter::one_of(&recipe.name, vec![Value::Bool(true)]);
                let cover = Cover::by_recipe(recipe, &answered, is_set, true);
                flagged.push((answered, cover));
            }
        }
        flagged
    }

    /// The clauses that no recipe yet turns into one set of equalities, by their places.
    /// A range on the first sort costs nothing, so it is left alone.
    pub fn clauses_wanting_recipes(&self, query: &Query, now: i64) -> Vec<usize> {
        let whole = query.filter.at(now);
        let coverer = Coverer { planner: self, recipes: self.recipes, whole: &whole };
        let flagged = self.joint_flags(&whole);
        let is_settled = |clause: &Filter| {
            if flagged.iter().any(|(answered, _)| answered.implies(clause)) {
                return true;
            }
            let Some(cover) = coverer.cover(clause) else { return false };
            let searches =
                matches!(clause.as_test(), Some(Test { op: Op::Like { .. } | Op::Match(_), .. }));
            is_free_range(query, clause) || (cover.is_plain() && (cover.exact || searches))
        };
        let clauses = query.filter.clauses().into_iter().take(Profile::MAX_PARTS);
        clauses.enumerate().filter(|(_, it)| !is_settled(&it.at(now))).map(|(at, _)| at).collect()
    }
}

/// Too long to be worth comparing its parts with each other.
fn is_vast(filter: &Filter) -> bool {
    let values =
        |test: &Test| test.op.operands().map(|it| it.members().len()).sum::<usize>().max(1);
    filter.tests().map(values).sum::<usize>() > Profile::MAX_PARTS * 10
}

/// One range on the property that is sorted first, which the sort's own column serves.
pub fn is_free_range(query: &Query, clause: &Filter) -> bool {
    let (Some(first), Some((property, values))) = (query.order.first(), ValueSet::of(clause))
    else {
        return false;
    };
    first.property == property
        && values.intervals().len() == 1
        && !clause.ranged_properties().is_empty()
}
