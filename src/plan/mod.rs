//! Index selection for queries that Datastore accepts, and rewriting for those that it does not.
//! Nothing here knows redb: facts about the data come through [`Statistics`].

mod clause;
mod cover;
mod estimate;
mod need;
mod rewrite;
mod route;
mod select;
mod sequence;
mod tactic;
pub mod tariff;

pub use estimate::{Estimate, batches};
pub use need::{Need, Scan};
pub use rewrite::{RewriteConstraints, rows_needed};
pub use route::{
    Answer, MAX_BATCH, Means, Merge, Rewrite, Route, Sent, Step, Strategy, next_batch,
};
pub use select::{Branch, Plan, Slot};
pub use tactic::{Pick, Pin, Tactic};

use crate::derive::{Recipe, SequenceState};
use crate::model::{Index, KindStats};
use crate::query::ValueSet;
use crate::rules::Profile;

/// What the planner may know of the queried kind.
pub trait Statistics {
    fn stats(&self) -> &KindStats;

    /// Rows of the property's built-in index that hold one of `values`.
    fn entries(&self, property: &str, values: &ValueSet) -> u64;

    fn sequence(&self, property: &str) -> Option<&SequenceState>;
}

#[derive(Clone, Copy)]
pub struct Planner<'a> {
    pub profile: &'a Profile,
    /// The composite indexes that are declared.
    pub indexes: &'a [Index],
    /// Those of the queried kind that are fit to serve.
    pub recipes: &'a [Recipe],
    /// `None` when there is no data; every property is then taken to be indexed and not a list.
    pub statistics: Option<&'a dyn Statistics>,
}

impl<'a> Planner<'a> {
    pub fn new(profile: &'a Profile, indexes: &'a [Index]) -> Self {
        Self { profile, indexes, recipes: &[], statistics: None }
    }

    pub fn is_list(&self, property: &str) -> bool {
        self.statistics.is_some_and(|statistics| statistics.stats().is_list(property))
    }
}
