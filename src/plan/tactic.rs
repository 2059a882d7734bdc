//! A way to answer a shape whatever its values. Generated code cannot consult statistics, so a
//! design fixes one for each shape, and both the code and dslens follow it.

use serde::{Deserialize, Serialize};

use super::clause::Clause;
use super::cover::{Cover, Coverer};
use super::estimate::Estimator;
use super::rewrite::{Attempt, Rewriter};
use super::{Means, Planner, Route};
use crate::query::{Filter, Query, Select};
use crate::rules::Subject;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Tactic {
    /// One for each clause.
    pub picks: Vec<Pick>,
    pub client_sort: bool,
    /// Whether each value of an IN and each side of an OR or `!=` is a query of its own.
    pub fans_out: bool,
    /// Whether the queries fetch keys or sort values, and the client looks entities up.
    pub keys_first: bool,
}

/// Who answers a clause.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Pick {
    Client,
    Native,
    Recipe(String),
}

#[derive(Clone, Debug)]
pub struct Pin {
    pub shape: Query,
    pub tactic: Tactic,
}

impl Tactic {
    fn changes_nothing(&self, filter: &Filter) -> bool {
        let has_branches =
            filter.normal_size().0 != 1 || filter.tests().any(|test| test.op.is_negation());
        let splits = self.fans_out && has_branches;
        self.picks.iter().all(|pick| *pick == Pick::Native)
            && !(self.client_sort || self.keys_first || splits)
    }
}

impl Pin {
    /// The tactic in the order of `query`'s clauses, if that is of this shape.
    pub fn tactic_for(&self, query: &Query) -> Option<Tactic> {
        let picks = self.shape.fit(query)?.into_iter().map(|at| self.tactic.picks.get(at).cloned());
        Some(Tactic { picks: picks.collect::<Option<_>>()?, ..self.tactic.clone() })
    }
}

impl Planner<'_> {
    /// What `pick` sends for a clause of `whole`, and whether that is exact.
    pub fn filter_for(
        &self,
        clause: &Filter,
        whole: &Filter,
        pick: &Pick,
    ) -> Option<(Filter, bool)> {
        self.cover_by(pick, clause, whole).map(|cover| (cover.filter, cover.exact))
    }

    fn cover_by(&self, pick: &Pick, clause: &Filter, whole: &Filter) -> Option<Cover> {
        match pick {
            Pick::Client => None,
            Pick::Native => Coverer { planner: self, recipes: &[], whole }.cover(clause),
            Pick::Recipe(name) => {
                let recipe = self.recipes.iter().find(|recipe| recipe.name == *name)?;
                let lookup = recipe.technique.lookup(clause)?;
                Some(Cover::by_recipe(recipe, clause, lookup.to_filter(name), lookup.exact))
            }
        }
    }

    /// `None` if the profile or, with `declared_only`, the indexes do not allow it. A clause that
    /// its pick cannot narrow for these values goes to the client.
    pub fn follow(&self, query: &Query, tactic: &Tactic, declared_only: bool) -> Option<Route> {
        if tactic.changes_nothing(&query.filter) && Subject::new(query, self.profile).accepts() {
            return Some(self.as_written(query))
                .filter(|route| !declared_only || route.missing().is_empty());
        }
        let (estimator, mut clauses) = (Estimator::new(self), Vec::new());
        for (clause, pick) in query.filter.clauses().into_iter().zip(&tactic.picks) {
            let is_verbatim = *pick == Pick::Native
                && !tactic.fans_out
                && clause.tests().any(|it| it.op.is_negation());
            let cover = match pick {
                Pick::Recipe(name) if self.recipes.iter().all(|it| it.name != *name) => {
                    return None;
                }
                _ if is_verbatim => {
                    Some(Cover::by(Means::AsWritten, &clause, clause.clone(), true))
                }
                _ => self.cover_by(pick, &clause, &query.filter),
            };
            clauses.push(Clause::new(clause, Vec::from_iter(cover), &estimator));
        }
        let picks = clauses.iter().map(|clause| (clause, clause.covers.first())).collect();
        let rewriter = Rewriter {
            planner: self,
            query,
            estimator: &estimator,
            declared_only,
            fans_out: tactic.fans_out,
        };
        let routes = rewriter.routes(&Attempt { picks, client_sort: tactic.client_sort });
        let is_wanted = |route: &Route| {
            (tactic.fans_out || route.sent.len() == 1)
                && route
                    .sent
                    .iter()
                    .all(|it| (it.query.select != Select::Entities) == tactic.keys_first)
        };
        routes.into_iter().find(is_wanted)
    }
}
