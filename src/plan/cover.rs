//! Covering a clause: finding a filter in Datastore's own operators that every entity meeting the
//! clause also meets. An exact cover lets through no others.

use super::{Means, Planner, Step};
use crate::derive::{Recipe, Technique, Terms};
use crate::model::{KEY, Value};
use crate::query::pattern::{Pattern, Piece};
use crate::query::{Cmp, Filter, Interval, Op, Test, ValueSet};

#[derive(Clone, Debug)]
pub(super) struct Cover {
    pub filter: Filter,
    pub exact: bool,
    pub steps: Vec<Step>,
}

impl Cover {
    pub fn by(means: Means, clause: &Filter, filter: Filter, exact: bool) -> Self {
        let step = Step { clause: clause.clone(), means, filter: Some(filter.clone()), exact };
        Self { filter, exact, steps: vec![step] }
    }

    pub fn by_recipe(recipe: &Recipe, clause: &Filter, filter: Filter, exact: bool) -> Self {
        Self::by(Means::Recipe(Box::new(recipe.clone())), clause, filter, exact)
    }

    /// One branch with no range in it, which any era can merge with others.
    pub fn is_plain(&self) -> bool {
        self.filter.normal_size().0 == 1 && self.filter.ranged_properties().is_empty()
    }

    /// `whole` is false if some part had no cover.
    fn joined(join: fn(Vec<Filter>) -> Filter, parts: Vec<Self>, whole: bool) -> Self {
        Self {
            exact: whole && parts.iter().all(|part| part.exact),
            steps: parts.iter().flat_map(|part| part.steps.clone()).collect(),
            filter: join(parts.into_iter().map(|part| part.filter).collect()),
        }
    }
}

pub(super) struct Coverer<'a> {
    pub planner: &'a Planner<'a>,
    pub recipes: &'a [Recipe],
    /// The query's entire filter.
    pub whole: &'a Filter,
}

impl Coverer<'_> {
    /// `None` if no index can narrow the clause down.
    pub fn cover(&self, clause: &Filter) -> Option<Cover> {
        if let Some(cover) = self.by_recipe(clause) {
            return Some(cover);
        }
        match clause {
            Filter::Test(test) => self.natively(clause, test),
            Filter::Not(..) => None,
            Filter::Or(parts) => {
                let covers = parts.iter().map(|part| self.cover(part)).collect::<Option<_>>()?;
                Some(Cover::joined(Filter::any, covers, true))
            }
            Filter::And(parts) => {
                let clauses = clause.clauses();
                let parts = if clauses.len() > 1 { &clauses } else { parts };
                let covers: Vec<_> = parts.iter().filter_map(|part| self.cover(part)).collect();
                let whole = covers.len() == parts.len();
                if covers.is_empty() {
                    None
                } else {
                    Some(Cover::joined(Filter::all, covers, whole))
                }
            }
        }
    }

    fn by_recipe(&self, clause: &Filter) -> Option<Cover> {
        let op = clause.as_test().map(|test| &test.op);
        // Datastore runs these exactly, so only an exact recipe can be better.
        let is_native =
            matches!(op, Some(Op::Compare(Cmp::Eq, _) | Op::HasAncestor(_) | Op::In(_)));
        let is_one_scan =
            is_native && !matches!(op, Some(Op::In(list)) if list.members().len() > 1);
        let mut offers = Vec::new();
        for recipe in self.recipes {
            let pooled = matches!(recipe.technique, Technique::Tokens(_));
            if is_one_scan && !pooled {
                continue;
            }
            let Some(lookup) = recipe.technique.lookup(clause) else { continue };
            // Two ranges on one list would have to be met by the same element.
            let is_range = matches!(lookup.terms, Terms::Range(_));
            if (is_range && self.planner.is_list(&recipe.name)) || (is_native && !lookup.exact) {
                continue;
            }
            let filter = lookup.to_filter(&recipe.name);
            let rank = (filter.normal_size().0, is_range, !lookup.exact, !pooled);
            let exact = lookup.exact && self.stands_alone(clause);
            offers.push((rank, Cover::by_recipe(recipe, clause, filter, exact)));
        }
        offers.into_iter().min_by_key(|(rank, _)| *rank).map(|(_, cover)| cover)
    }

    /// Whether no range outside `clause` has to be met by the same list element as one inside it.
    fn stands_alone(&self, clause: &Filter) -> bool {
        let ranges = |filter: &Filter, name: &str| {
            filter.tests().filter(|t| t.property == name && t.op.is_inequality()).count()
        };
        let lists =
            clause.ranged_properties().into_iter().filter(|name| self.planner.is_list(name));
        lists.into_iter().all(|name| ranges(clause, name) == ranges(self.whole, name))
    }

    fn natively(&self, clause: &Filter, test: &Test) -> Option<Cover> {
        let as_ranges = |means| {
            let set = ValueSet::of_op(&test.op).filter(|set| !set.is_empty())?;
            let ranges = set.intervals().iter().map(|interval| interval.to_filter(&test.property));
            Some(Cover::by(means, clause, Filter::any(ranges), true))
        };
        match &test.op {
            Op::Between(..) | Op::Within(..) => as_ranges(Means::Range),
            op if op.is_negation() => as_ranges(Means::RangeOnEachSide),
            Op::In(list) if list.members().is_empty() => None,
            Op::In(_) => Some(Cover::by(Means::ScanForEachValue, clause, clause.clone(), true)),
            Op::Compare(..) | Op::HasAncestor(_) => {
                Some(Cover::by(Means::AsWritten, clause, clause.clone(), true))
            }
            Op::Like { .. } => self.prefix_range(clause, test),
            _ => None,
        }
    }

    fn prefix_range(&self, clause: &Filter, test: &Test) -> Option<Cover> {
        let pattern =
            Pattern::of(&test.op).filter(|pattern| !pattern.fold && test.property != KEY)?;
        let stored = self.planner.statistics.and_then(|s| s.stats().properties.get(&test.property));
        // LIKE sees unindexed values and any list element; a range does not.
        if stored.is_some_and(|stats| stats.unindexed > 0 || stats.lists > 0) {
            return None;
        }
        if let [Piece::Text(text)] = &pattern.pieces[..] {
            return Some(Cover::by(
                Means::Equality,
                clause,
                Filter::one_of(&test.property, vec![Value::text(text)]),
                true,
            ));
        }
        let range = Interval::text_prefix(pattern.prefix()?).to_filter(&test.property);
        Some(Cover::by(Means::PrefixRange, clause, range, pattern.is_one_ended()))
    }
}
