//! One way to answer a query: what Datastore is asked, and what the client does with the rows.

use super::{Estimate, Plan};
use crate::derive::Recipe;
use crate::model::{Column, Index, unique};
use crate::query::{Filter, Query};

#[derive(Clone, Debug)]
pub struct Route {
    /// With a value for every operand.
    pub query: Query,
    pub sent: Vec<Sent>,
    /// `None` if it runs as written.
    pub rewrite: Option<Rewrite>,
    /// Of a rewrite. [`super::Planner::estimate`] has one for every route.
    pub(super) estimate: Estimate,
}

/// A query that the profile accepts. In a rewrite its limit is the first batch; see [`next_batch`].
#[derive(Clone, Debug)]
pub struct Sent {
    pub query: Query,
    pub plan: Plan,
}

/// The size of a query's next batch. Doubling the total wastes at most half of the rows fetched,
/// and takes few requests however many the client discards.
pub fn next_batch(first: u64, fetched: u64) -> u64 {
    first.max(fetched.min(MAX_BATCH))
}

pub const MAX_BATCH: u64 = 1000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Strategy {
    AsWritten,
    /// Through derived properties.
    Equalities,
    /// With the built-in operators only.
    Subqueries,
    SequenceId,
    /// Everything is filtered in the client.
    Scan,
}

impl Strategy {
    pub const ALL: [Self; 5] =
        [Self::AsWritten, Self::Equalities, Self::Subqueries, Self::SequenceId, Self::Scan];
}

/// The client's work, in the order that it is done.
#[derive(Clone, Debug)]
pub struct Rewrite {
    pub strategy: Strategy,
    pub steps: Vec<Step>,
    pub merge: Merge,
    /// Whether an entity can come twice at different places, so that its key must be remembered.
    pub may_repeat: bool,
    /// Whether the queries give only keys and sort values, and the entities are looked up by key.
    pub looks_up: bool,
    pub residual: Option<Filter>,
    pub client_sort: bool,
    /// Whether the client makes one row of several entities, or several rows of one.
    pub regroups: bool,
    pub answer: Answer,
    /// Whether the client tests and sorts values that Datastore would not see.
    pub sees_unindexed: bool,
}

/// How several queries' rows become one stream.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Merge {
    /// They share an order.
    InOrder,
    InTurn,
}

/// How the rows that pass the residual filter become the answer.
#[derive(Clone, Debug, PartialEq)]
pub enum Answer {
    /// By the query's own projection, offset, limit and aggregates.
    Rows,
    /// The same, but the offset is already behind them.
    Page,
    /// The count is this property of the only row.
    HighestId(String),
}

/// What became of one clause.
#[derive(Clone, Debug)]
pub struct Step {
    pub clause: Filter,
    pub means: Means,
    /// `None` if the clause is left to the client.
    pub filter: Option<Filter>,
    pub exact: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Means {
    AsWritten,
    Range,
    RangeOnEachSide,
    ScanForEachValue,
    Equality,
    PrefixRange,
    Recipe(Box<Recipe>),
    ClientFilter,
}

impl Step {
    pub fn recipe(&self) -> Option<&Recipe> {
        match &self.means {
            Means::Recipe(recipe) => Some(recipe),
            _ => None,
        }
    }
}

impl Route {
    pub fn as_written(query: &Query, plan: Plan) -> Self {
        let sent = vec![Sent { query: query.clone(), plan }];
        Self { query: query.clone(), sent, rewrite: None, estimate: Estimate::default() }
    }

    pub fn strategy(&self) -> Strategy {
        self.rewrite.as_ref().map_or(Strategy::AsWritten, |rewrite| rewrite.strategy)
    }

    pub fn indexes(&self) -> Vec<Index> {
        unique(self.sent.iter().flat_map(|sent| sent.plan.indexes()))
    }

    pub fn composites(&self) -> Vec<Index> {
        self.indexes().into_iter().filter(|index| !index.is_built_in()).collect()
    }

    pub fn missing(&self) -> Vec<Index> {
        unique(self.sent.iter().flat_map(|sent| sent.plan.missing()))
    }

    /// The derived properties that it relies on, by name.
    pub fn recipes(&self) -> Vec<&str> {
        let steps = self.rewrite.iter().flat_map(|rewrite| &rewrite.steps);
        let mut names = unique(steps.filter_map(|step| Some(step.recipe()?.name.as_str())));
        names.sort_unstable();
        names
    }

    pub fn sorts_in_client(&self) -> bool {
        self.rewrite.as_ref().is_some_and(|rewrite| rewrite.client_sort)
    }

    pub fn runs_in_turn(&self) -> bool {
        self.rewrite.as_ref().is_some_and(|rewrite| rewrite.merge == Merge::InTurn)
    }

    /// The columns that its rows come in the order of, before the key. In turn, the first query's.
    pub fn order(&self) -> Vec<Column> {
        if !self.sorts_in_client() {
            return self.sent.first().map(|sent| sent.plan.order.clone()).unwrap_or_default();
        }
        let mut order = self.query.effective_order();
        order.pop_if(|last| last.is_ascending_key());
        order
    }

    pub fn has_cursors(&self) -> bool {
        self.rewrite.as_ref().is_none_or(|it| !it.regroups && it.answer == Answer::Rows)
    }
}
