//! Datastore's API over a workspace. The methods are plain functions of [`Service`]; only `http`
//! knows of sockets, and nothing async goes past it.

mod batch;
mod commit;
mod history;
mod http;
mod indexes;
mod lookup;
mod mutation;
mod paths;
mod places;
mod query;
mod service;
mod status;
#[cfg(test)]
mod tests;
mod transactions;
mod transform;

pub use http::{Listening, Server};
pub use service::{Options, Service};
