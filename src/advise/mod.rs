//! Over a workload: which indexes are redundant, and which to have. All of it works from
//! definitions alone, and says more when it is given data.

pub mod design;
pub mod lint;
mod review;

pub use design::Goal;
pub use lint::{Fault, Finding, IndexUse};
pub use review::{Advice, Effort, Review};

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
