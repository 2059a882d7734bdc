//! Covering a clause: finding a filter in Datastore's own operators that every entity meeting the
//! clause also meets. An exact cover lets through no others.
//!
//! ```text
//! clause                     a cover                               exact?
//! n != 3                     n < 3 OR n > 3                        yes
//! title LIKE 'pie%'          title >= 'pie' AND title < 'pif'      yes
//! title LIKE 'pie%crust'     the same                              no
//! title LIKE '%pie%'         grams = 'pi' AND grams = 'ie'         no, and it takes a recipe
//! ```
//!
//! A cover may never lose a row. Where it is not exact, the client tests the clause as well.

use super::{Means, Planner, Step};
use crate::derive::{Recipe, Technique, Terms};
use crate::model::{KEY, Type, Value};
use crate::query::pattern::{Pattern, Piece};
use crate::query::{Cmp, Filter, Interval, Op, Test, ValueSet};

#[derive(Clone, Debug)]
pub struct Cover {
    /// What is sent in place of the clause.
    pub filter: Filter,
    pub exact: bool,
    /// How each part of the clause was covered.
    pub(super) steps: Vec<Step>,
}

impl Cover {
    /// A cover that takes one step.
    fn of_step(means: Means, clause: &Filter, filter: Filter, exact: bool) -> Self {
        let step = Step { clause: clause.clone(), means, filter: Some(filter.clone()), exact };
        Self { filter, exact, steps: vec![step] }
    }

    /// A cover whose `filter` lets through just the entities that meet the clause.
    pub(super) fn exact(means: Means, clause: &Filter, filter: Filter) -> Self {
        Self::of_step(means, clause, filter, true)
    }

    /// The covers of a clause's parts as one, joined by [`Filter::all`] or [`Filter::any`].
    fn joined(join: fn(Vec<Filter>) -> Filter, parts: Vec<Self>) -> Self {
        Self {
            exact: parts.iter().all(|part| part.exact),
            steps: parts.iter().flat_map(|part| part.steps.clone()).collect(),
            filter: join(parts.into_iter().map(|part| part.filter).collect()),
        }
    }

    /// Whether its normal form is one branch with no range in it, which any era can merge with
    /// others.
    pub(super) fn is_plain(&self) -> bool {
        self.filter.normal_size().0 == 1 && self.filter.ranged_properties().is_empty()
    }
}

/// Finds covers for the clauses of one filter.
pub(super) struct Coverer<'a> {
    pub planner: &'a Planner<'a>,
    /// The recipes that [`Self::cover`] may choose among.
    pub recipes: &'a [Recipe],
    /// The query's entire filter.
    pub whole: &'a Filter,
}

/// How good a recipe's cover is. Lower is better, and the earlier fields matter more.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct RecipeRank {
    branches: u128,
    is_range: bool,
    is_inexact: bool,
    /// A token list's index can serve other clauses too, and a property of its own cannot.
    has_own_property: bool,
}

impl Coverer<'_> {
    /// The best cover, by a recipe if one serves. It is `None` if no index can narrow the clause down.
    pub fn cover(&self, clause: &Filter) -> Option<Cover> {
        if let Some(cover) = self.by_best_recipe(clause) {
            return Some(cover);
        }
        match clause {
            Filter::Test(test) => self.natively(clause, test),
            Filter::Not(..) => None,
            Filter::Or(parts) => self.of_alternatives(parts),
            Filter::And(parts) => {
                // Ranges on one property stay together if they can, since a recipe may serve both.
                let clauses = clause.clauses();
                self.of_conjuncts(if clauses.len() > 1 { &clauses } else { parts })
            }
        }
    }

    /// An OR is covered only if every side is. Leaving a side out would lose its rows.
    fn of_alternatives(&self, parts: &[Filter]) -> Option<Cover> {
        let covers = parts.iter().map(|part| self.cover(part)).collect::<Option<_>>()?;
        Some(Cover::joined(Filter::any, covers))
    }

    /// An AND is covered by any of its parts. Leaving a part out only lets more through.
    fn of_conjuncts(&self, parts: &[Filter]) -> Option<Cover> {
        let covers: Vec<_> = parts.iter().filter_map(|part| self.cover(part)).collect();
        if covers.is_empty() {
            return None;
        }
        let covers_every_part = covers.len() == parts.len();
        let mut cover = Cover::joined(Filter::all, covers);
        cover.exact &= covers_every_part;
        Some(cover)
    }

    /// The cover by one recipe, whether or not Datastore's own operators would do better.
    pub fn by_recipe(&self, recipe: &Recipe, clause: &Filter) -> Option<Cover> {
        self.ranked_by_recipe(recipe, clause).map(|(_, cover)| cover)
    }

    fn by_best_recipe(&self, clause: &Filter) -> Option<Cover> {
        // Datastore runs these exactly, so only an exact recipe can be better. If it takes just one
        // scan, only a token list can.
        let op = clause.as_test().map(|test| &test.op);
        let is_native =
            matches!(op, Some(Op::Compare(Cmp::Eq, _) | Op::HasAncestor(_) | Op::In(_)));
        let has_several_values = matches!(op, Some(Op::In(list)) if list.members().len() > 1);
        let is_one_scan = is_native && !has_several_values;

        let mut ranked = Vec::new();
        for recipe in self.recipes {
            if is_one_scan && !is_token_list(recipe) {
                continue;
            }
            let Some((rank, cover)) = self.ranked_by_recipe(recipe, clause) else { continue };
            if is_native && rank.is_inexact {
                continue;
            }
            ranked.push((rank, cover));
        }
        ranked.into_iter().min_by_key(|(rank, _)| *rank).map(|(_, cover)| cover)
    }

    /// The recipe's cover of the clause, and its rank. It is `None` if the recipe cannot serve it.
    fn ranked_by_recipe(&self, recipe: &Recipe, clause: &Filter) -> Option<(RecipeRank, Cover)> {
        let lookup = recipe.technique.lookup(clause)?;

        // Two ranges on one list would have to be met by the same element, which could lose rows.
        let is_range = matches!(lookup.terms, Terms::Range(_));
        if is_range && self.planner.is_list(&recipe.name) {
            return None;
        }

        let filter = lookup.to_filter(&recipe.name);
        let rank = RecipeRank {
            branches: filter.normal_size().0,
            is_range,
            is_inexact: !lookup.exact,
            has_own_property: !is_token_list(recipe),
        };
        let exact = lookup.exact && self.stands_alone(clause);
        Some((rank, Cover::of_step(Means::by_recipe(recipe), clause, filter, exact)))
    }

    /// Whether no range outside `clause` has to be met by the same list element as one inside it.
    fn stands_alone(&self, clause: &Filter) -> bool {
        let ranged = clause.ranged_properties().into_iter();
        let mut ranged_lists = ranged.filter(|name| self.planner.is_list(name));
        ranged_lists.all(|name| count_ranges(clause, name) == count_ranges(self.whole, name))
    }

    /// The cover in Datastore's own operators of a clause that is just this test.
    fn natively(&self, clause: &Filter, test: &Test) -> Option<Cover> {
        match &test.op {
            Op::Between(..) | Op::InPeriod(..) => {
                Some(Cover::exact(Means::Range, clause, as_ranges(test)?))
            }
            op if op.is_negation() => {
                Some(Cover::exact(Means::RangeOnEachSide, clause, as_ranges(test)?))
            }
            // Datastore refuses an empty IN, so the client tests it.
            Op::In(list) if list.members().is_empty() => None,
            Op::In(_) => Some(Cover::exact(Means::ScanForEachValue, clause, clause.clone())),
            Op::Compare(..) | Op::HasAncestor(_) => {
                Some(Cover::exact(Means::AsWritten, clause, clause.clone()))
            }
            Op::Like { .. } => self.of_pattern(clause, test),
            _ => None,
        }
    }

    /// A pattern with no wildcard is an equality, and one that starts with text lies in a range.
    fn of_pattern(&self, clause: &Filter, test: &Test) -> Option<Cover> {
        let pattern = Pattern::of(&test.op)?;
        // An index keeps the case of its texts, and a key is not a text.
        if pattern.fold || test.property == KEY {
            return None;
        }

        // LIKE sees unindexed values and any list element; a range does not.
        let stats = self.planner.stats_of(&test.property);
        if stats.is_some_and(|stats| stats.unindexed > 0 || stats.lists > 0) {
            return None;
        }

        if let [Piece::Text(text)] = &pattern.pieces[..] {
            let equality = Filter::one_of(&test.property, vec![Value::text(text)]);
            return Some(Cover::exact(Means::Equality, clause, equality));
        }
        let range = Interval::text_prefix(pattern.prefix()?).to_filter(&test.property);
        // A blob that is not UTF-8 can lie in the range, but it matches no pattern.
        let has_blobs = stats.is_some_and(|stats| stats.types.contains_key(&Type::Blob));
        let is_exact = pattern.is_one_ended() && !has_blobs;
        Some(Cover::of_step(Means::PrefixRange, clause, range, is_exact))
    }
}

fn is_token_list(recipe: &Recipe) -> bool {
    matches!(recipe.technique, Technique::Tokens(_))
}

fn count_ranges(filter: &Filter, property: &str) -> usize {
    filter.tests().filter(|test| test.property == property && test.op.is_inequality()).count()
}

/// The values that pass a test, as an OR of ranges. It is `None` if no value does.
fn as_ranges(test: &Test) -> Option<Filter> {
    let values = ValueSet::of_op(&test.op)?;
    if values.is_empty() {
        return None;
    }
    let ranges = values.intervals().iter().map(|interval| interval.to_filter(&test.property));
    Some(Filter::any(ranges))
}
