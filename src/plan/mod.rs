//! Index selection for queries that Datastore accepts, and rewriting for those that it does not.
//!
//! | To | Call | Which is in |
//! |---|---|---|
//! | Find the index scans of an accepted query | [`Planner::plan`] | `select`, `need` |
//! | Find the cheapest route for any query | [`Planner::rewrite`] | `rewrite`, `clause`, `cover`, `shards` |
//! | List a shape's tactics, or follow one | [`Planner::tactics`], [`Planner::follow`] | `tactic` |
//! | Count or page by a sequence id | [`Planner::by_sequence`] | `sequence` |
//! | Say what a route would cost | [`Planner::estimate`] | `estimate`, `batches`, `tariff` |
//!
//! Rewriting and tactics draw on one enumeration: `attempt` combines the picks for the clauses and
//! says who may sort, and `rewriter` makes the routes of each attempt.
//!
//! Nothing here knows redb or does any I/O. Facts about the data come through [`Statistics`].

mod attempt;
mod batches;
mod clause;
mod cover;
mod estimate;
mod need;
mod rewrite;
mod rewriter;
mod route;
mod select;
mod sequence;
mod shards;
mod tactic;
pub mod tariff;

#[cfg(test)]
mod tests;

pub use attempt::pick_combinations;
pub use batches::{MAX_BATCH, RowFlow, next_batch, rows_needed};
pub use cover::Cover;
pub use estimate::Estimate;
pub use need::{Need, Scan};
pub use rewrite::RewriteConstraints;
pub use route::{Answer, Means, Merge, Rewrite, Route, Sent, Step, Strategy};
pub use select::{Branch, Plan, Slot};
pub use tactic::{Pick, Pin, Tactic};

use crate::derive::{Recipe, SequenceState};
use crate::model::{Index, KindStats, PropertyStats};
use crate::query::ValueSet;
use crate::rules::Profile;

/// What the planner may know of the queried kind.
pub trait Statistics {
    fn stats(&self) -> &KindStats;

    /// How many rows of the property's built-in index hold one of `values`.
    fn entries(&self, property: &str, values: &ValueSet) -> u64;

    /// The state of the sequence id that is saved in this property, if there is one.
    fn sequence(&self, property: &str) -> Option<&SequenceState>;
}

/// Everything that a plan depends on, beside the query.
#[derive(Clone, Copy)]
pub struct Planner<'a> {
    pub profile: &'a Profile,
    /// The composite indexes that are declared.
    pub indexes: &'a [Index],
    /// The recipes of the queried kind that are fit to serve.
    pub recipes: &'a [Recipe],
    /// This is `None` when there is no data. Every property is then taken to be indexed, and not to
    /// be a list.
    pub statistics: Option<&'a dyn Statistics>,
}

impl<'a> Planner<'a> {
    /// A planner with no recipes and no data.
    pub fn new(profile: &'a Profile, indexes: &'a [Index]) -> Self {
        Self { profile, indexes, recipes: &[], statistics: None }
    }

    pub fn is_list(&self, property: &str) -> bool {
        self.statistics.is_some_and(|statistics| statistics.stats().is_list(property))
    }

    /// `None` if there is no data, or no entity has the property.
    fn stats_of(&self, property: &str) -> Option<&'a PropertyStats> {
        self.statistics?.stats().properties.get(property)
    }

    fn recipe_named(&self, name: &str) -> Option<&'a Recipe> {
        self.recipes.iter().find(|recipe| recipe.name == name)
    }
}
