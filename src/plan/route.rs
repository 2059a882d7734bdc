//! One way to answer a query: what Datastore is asked, and what the client does with the rows.
//!
//! A route is only a description. The executor runs it, `present` explains it, and the code
//! generator writes it out. Every route of a query gives the same rows.

use super::{Estimate, Plan};
use crate::derive::Recipe;
use crate::model::{Column, Index, unique};
use crate::query::{Filter, Query, Select};

#[derive(Clone, Debug)]
pub struct Route {
    /// The query that it answers, with a value for every operand.
    pub query: Query,
    /// The queries that Datastore is asked.
    pub sent: Vec<Sent>,
    /// The client's work. It is `None` if the query runs as written.
    pub rewrite: Option<Rewrite>,
    /// Only a rewrite has this filled in. [`super::Planner::estimate`] has one for every route.
    pub(super) estimate: Estimate,
}

/// A query that the profile accepts, and its plan. In a rewrite the query's limit is the size of its
/// first batch; see [`super::next_batch`].
#[derive(Clone, Debug)]
pub struct Sent {
    pub query: Query,
    pub plan: Plan,
}

/// The kinds of route, as users choose among them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Strategy {
    /// Datastore runs the query itself.
    AsWritten,
    /// Some clause becomes equalities on a derived property.
    Equalities,
    /// The queries use only the built-in operators.
    Subqueries,
    /// A count or an offset is answered from the entities' numbers.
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
    /// What became of each clause.
    pub steps: Vec<Step>,
    pub merge: Merge,
    /// Whether an entity can come twice at different places, so that its key must be remembered.
    pub may_repeat: bool,
    /// Whether the queries give only keys and sort values, and the entities are looked up by key.
    pub looks_up: bool,
    /// The clauses that the client tests on each entity.
    pub residual: Option<Filter>,
    pub client_sort: bool,
    /// Whether the client makes one row of several entities, or several rows of one.
    pub regroups: bool,
    pub answer: Answer,
    /// Whether the client tests and sorts values that Datastore would not see.
    pub sees_unindexed: bool,
    /// The shard that each query reads. It is empty unless they read a `shard` recipe's copy, which
    /// is then the first column of their order.
    pub shards: Vec<u8>,
}

impl Rewrite {
    pub(super) fn with_no_client_work(
        strategy: Strategy,
        steps: Vec<Step>,
        answer: Answer,
    ) -> Self {
        Self {
            strategy,
            steps,
            merge: Merge::InOrder,
            may_repeat: false,
            looks_up: false,
            residual: None,
            client_sort: false,
            regroups: false,
            answer,
            sees_unindexed: false,
            shards: Vec::new(),
        }
    }
}

/// How several queries' rows become one stream.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Merge {
    /// The queries share an order, and their rows are interleaved in it.
    InOrder,
    /// Each query is read to its end before the next is begun.
    InTurn,
}

/// How the rows that pass the residual filter become the answer.
#[derive(Clone, Debug, PartialEq)]
pub enum Answer {
    /// The query's own projection, offset, limit and aggregates are applied to them.
    Rows,
    /// The same is done, except that the rows start after the offset already.
    Page,
    /// There is one row, and this property of it is the count.
    HighestId(String),
    /// The one query is the aggregation itself, over another filter, so its reply is the answer.
    Aggregates,
}

/// What became of one clause.
#[derive(Clone, Debug)]
pub struct Step {
    pub clause: Filter,
    pub means: Means,
    /// What is sent for the clause. It is `None` if the clause is left to the client.
    pub filter: Option<Filter>,
    /// Whether that lets through only the entities that meet the clause.
    pub exact: bool,
}

/// How a clause is turned into what is sent.
#[derive(Clone, Debug, PartialEq)]
pub enum Means {
    AsWritten,
    /// A BETWEEN or a period of time becomes a range.
    Range,
    /// A `!=` or a NOT IN becomes the ranges around its values.
    RangeOnEachSide,
    /// An IN becomes an equality for each of its values.
    ScanForEachValue,
    /// A LIKE with no wildcard becomes an equality.
    Equality,
    /// A LIKE becomes the range of the texts that start as it does.
    PrefixRange,
    /// The clause is looked up in this recipe's derived property.
    Recipe(Box<Recipe>),
    /// Nothing is sent, and the client tests the clause.
    ClientFilter,
}

impl Means {
    pub(super) fn by_recipe(recipe: &Recipe) -> Self {
        Self::Recipe(Box::new(recipe.clone()))
    }
}

impl Step {
    pub(super) fn in_client(clause: Filter) -> Self {
        Self { clause, means: Means::ClientFilter, filter: None, exact: false }
    }

    /// The step of a recipe that serves no clause in particular.
    pub(super) fn for_whole_query(recipe: &Recipe) -> Self {
        Self {
            clause: Filter::default(),
            means: Means::by_recipe(recipe),
            filter: None,
            exact: true,
        }
    }

    pub fn recipe(&self) -> Option<&Recipe> {
        match &self.means {
            Means::Recipe(recipe) => Some(recipe),
            _ => None,
        }
    }
}

/// How good a route is by its estimate. Lower is better, and the earlier fields matter more.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct RouteRank {
    thousandths_of_reads: u64,
    indexes_to_build: usize,
    entries: u64,
}

impl Route {
    pub fn as_written(query: &Query, plan: Plan) -> Self {
        let sent = vec![Sent { query: query.clone(), plan }];
        Self { query: query.clone(), sent, rewrite: None, estimate: Estimate::default() }
    }

    pub fn strategy(&self) -> Strategy {
        self.rewrite.as_ref().map_or(Strategy::AsWritten, |rewrite| rewrite.strategy)
    }

    /// Where a rewrite stands among others of the same query.
    pub fn rank(&self) -> RouteRank {
        RouteRank {
            thousandths_of_reads: (self.estimate.reads * 1000.0).round() as u64,
            indexes_to_build: self.missing().len(),
            entries: self.estimate.entries.round() as u64,
        }
    }

    /// Every index that it scans, the built-in ones too.
    pub fn indexes(&self) -> Vec<Index> {
        unique(self.sent.iter().flat_map(|sent| sent.plan.indexes()))
    }

    /// The composite indexes that it scans.
    pub fn composites(&self) -> Vec<Index> {
        self.indexes().into_iter().filter(|index| !index.is_built_in()).collect()
    }

    /// The indexes that it scans and that are not declared.
    pub fn missing(&self) -> Vec<Index> {
        unique(self.sent.iter().flat_map(|sent| sent.plan.missing()))
    }

    /// The names of the derived properties that it relies on, in alphabetical order.
    pub fn recipes(&self) -> Vec<&str> {
        let steps = self.rewrite.iter().flat_map(|rewrite| &rewrite.steps);
        let recipes = steps.filter_map(Step::recipe);
        let mut names = unique(recipes.map(|recipe| recipe.name.as_str()));
        names.sort_unstable();
        names
    }

    /// The rewrite, if it leaves the client anything to do. Otherwise the reply to the route's one
    /// query is the answer.
    pub fn client_work(&self) -> Option<&Rewrite> {
        self.rewrite.as_ref().filter(|rewrite| rewrite.answer != Answer::Aggregates)
    }

    /// The shard that each query reads, or nothing if the route reads no shards.
    pub fn shards(&self) -> &[u8] {
        self.rewrite.as_ref().map_or(&[], |rewrite| &rewrite.shards)
    }

    pub fn sorts_in_client(&self) -> bool {
        self.rewrite.as_ref().is_some_and(|rewrite| rewrite.client_sort)
    }

    pub fn runs_in_turn(&self) -> bool {
        self.rewrite.as_ref().is_some_and(|rewrite| rewrite.merge == Merge::InTurn)
    }

    /// Whether it is a rewrite whose queries fetch keys or sort values, and not whole entities.
    pub(super) fn fetches_keys_first(&self) -> bool {
        self.rewrite.is_some() && self.sent.iter().all(|sent| sent.query.select != Select::Entities)
    }

    /// The columns that its rows come in the order of, before the key. If its queries run in turn,
    /// these are the first query's.
    pub fn order(&self) -> Vec<Column> {
        if !self.sorts_in_client() {
            return self.sent.first().map(|sent| sent.plan.order.clone()).unwrap_or_default();
        }
        let mut order = self.query.effective_order();
        // The key breaks every tie anyway, so an ascending sort on it adds no column.
        order.pop_if(|last| last.is_ascending_key());
        order
    }

    /// Whether a cursor can mark a place among its rows.
    pub fn has_cursors(&self) -> bool {
        match &self.rewrite {
            None => true,
            // A cursor is a place among entities. Regrouped rows have no such place, and a route by
            // sequence id reads only one page or one entity.
            Some(rewrite) => !rewrite.regroups && rewrite.answer == Answer::Rows,
        }
    }
}
