//! Over a workload: what will fail, which indexes are redundant, and which to have. All of it works from
//! definitions alone, and says more when it is given data.

mod check;
mod diagnosis;
mod draw;
pub mod index_set;
pub mod lint;
mod review;

pub use check::{Checked, Checker};
pub use diagnosis::{Declaration, Diagnosis};
pub use draw::{BindingSampler, parameters_of};
pub use index_set::Goal;
pub use lint::{Fault, Finding, IndexUse, deploy_errors};
pub use review::{Advice, Effort, Review, Unqueried};

use crate::query::Query;

/// A query of a workload, which the profile accepts and which has a value for every operand.
#[derive(Clone, Debug)]
pub struct Demand {
    /// Where it was written.
    pub label: String,
    pub query: Query,
    pub weight: f64,
    /// False if its values are placeholders, so that running it would measure nothing.
    pub has_values: bool,
}
