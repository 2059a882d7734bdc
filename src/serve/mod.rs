//! Datastore's API over a workspace.
//!
//! Each method of the API is a plain function of [`Service`]. Only `http` knows of sockets and
//! threads, and nothing async goes past it.
//!
//! | To follow | Read |
//! |---|---|
//! | A call | `http`, `framing`, `service`, then `partitions` |
//! | A read | `lookup` or `query`, with `reading` for the data that it sees |
//! | A query's reply | `indexes`, `batch`, `continuation` and `reply_size` |
//! | A write | `commit`, `mutation`, `transform` and `ids` |
//! | Isolation | `transactions`, `reading` and `history` |
//! | `POST /reset` | `journal` |
//! | `:import` and `:export` | `transfer` |
//! | Standing in for one of Google's emulators | `emulator` |
//!
//! An answer depends on the data, the declared indexes and the request alone. Other processes may
//! write to the same workspace at any time, so whatever a write relies on is checked under the
//! store's write lock.

mod batch;
mod commit;
mod continuation;
mod emulator;
mod framing;
mod history;
mod http;
mod ids;
mod index_updates;
mod indexes;
mod journal;
mod lookup;
mod mutation;
mod partitions;
mod paths;
mod query;
mod reading;
mod reply_size;
mod service;
mod status;
#[cfg(test)]
mod tests;
mod transactions;
mod transfer;
mod transform;
mod version;

pub use emulator::ImitatedEmulator;
pub use http::{HttpServer, Listening};
pub use service::{Options, Service};
pub use transactions::Concurrency;
