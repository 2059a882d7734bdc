//! Covering a clause: finding a filter in Datastore's own operators that every entity meeting the
//! clause also meets. An exact cover lets through no others.

use super::{Planner, Step};
use crate::derive::{Lookup, Recipe, Technique, Terms};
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
    fn by(technique: &str, clause: &Filter, filter: Filter, exact: bool) -> Self {
        let step = Step {
            clause: clause.clone(),
            technique: technique.to_owned(),
            recipe: None,
            filter: Some(filter.clone()),
            exact,
        };
        Self { filter, exact, steps: vec![step] }
    }

    pub fn by_recipe(recipe: &Recipe, clause: &Filter, filter: Filter, exact: bool) -> Self {
        let mut cover = Self::by(&recipe.technique.describe(), clause, filter, exact);
        cover.steps[0].recipe = Some(recipe.name.clone());
        cover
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
                (!covers.is_empty()).then(|| Cover::joined(Filter::all, covers, whole))
            }
        }
    }

    fn by_recipe(&self, clause: &Filter) -> Option<Cover> {
        let plain_equality = matches!(
            clause.as_test(),
            Some(Test { op: Op::Compare(Cmp::Eq, _) | Op::HasAncestor(_), .. })
        );
        let offers = self.recipes.iter().filter_map(|recipe| {
            let pooled = matches!(recipe.technique, Technique::Tokens(_));
            let lookup = (pooled || !plain_equality).then(|| recipe.technique.lookup(clause))??;
            let Lookup { terms, exact } = &lookup;
            // Two ranges on one list would have to be met by the same element.
            let is_range = matches!(terms, Terms::Range(_));
            if is_range && self.planner.is_list(&recipe.name) || plain_equality && !exact {
                return None;
            }
            let filter = lookup.to_filter(&recipe.name);
            let rank = (filter.normal_size().0, is_range, !exact, !pooled);
            Some((
                rank,
                Cover::by_recipe(recipe, clause, filter, *exact && self.stands_alone(clause)),
            ))
        });
        let (_, best) = offers.min_by_key(|(rank, _)| *rank)?;
        // An IN is exact as it stands, which beats a recipe that only narrows it.
        let native_in = matches!(clause.as_test(), Some(Test { op: Op::In(_), .. }));
        (best.exact || !native_in).then_some(best)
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
        let as_ranges = |technique| {
            let set = ValueSet::of_op(&test.op).filter(|set| !set.is_empty())?;
            let ranges = set.intervals().iter().map(|interval| interval.to_filter(&test.property));
            Some(Cover::by(technique, clause, Filter::any(ranges), true))
        };
        match &test.op {
            Op::Between(..) | Op::Within(..) => as_ranges("range"),
            op if op.is_negation() => as_ranges("a range on each side"),
            Op::In(list) if list.members().is_empty() => None,
            Op::In(_) => Some(Cover::by("a scan for each value", clause, clause.clone(), true)),
            Op::Compare(..) | Op::HasAncestor(_) => {
                Some(Cover::by("as written", clause, clause.clone(), true))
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
                "equality",
                clause,
                Filter::one_of(&test.property, vec![Value::text(text)]),
                true,
            ));
        }
        let range = Interval::text_prefix(pattern.prefix()?).to_filter(&test.property);
        Some(Cover::by("prefix range", clause, range, pattern.is_one_ended()))
    }
}
