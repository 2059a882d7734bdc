//! Index design: why an index is missing, which are redundant, which to have, and why an entity is
//! absent. All of it works from definitions alone, and says more when it is given data.

mod design;
mod explosion;
mod lint;
mod missing;
mod why_not;

pub use design::{Goal, design};
pub use explosion::Explosion;
pub use lint::{Finding, IndexUse, lint, usage};
pub use missing::Missing;
pub use why_not::why_not;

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
