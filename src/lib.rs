pub mod derive;
pub mod model;
pub mod plan;
pub mod query;
pub mod rules;
