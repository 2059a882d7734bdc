//! Which composite indexes an application should have.
//!
//! It works from the audit's demands alone, and says more when the application has data to measure on.

mod advice;
mod candidates;
mod fewest;
pub mod index_set;
mod unqueried;

#[cfg(test)]
mod tests;

pub use advice::{Advice, Comparison, IndexLoads, QueryEffort};
pub use index_set::IndexGoal;
pub use unqueried::Unqueried;
