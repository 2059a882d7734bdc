pub mod derive;
pub mod exec;
pub mod formats;
pub mod model;
pub mod plan;
pub mod query;
pub mod rules;
pub mod store;
