//! Would Google Cloud Datastore run this query, what would it run instead, and at what cost?
//!
//! ```
//! use dslens::{Request, Workspace};
//!
//! let request = Request::new("SELECT * FROM Office WHERE label LIKE '%京都大学%'");
//! let report = Workspace::samples()?.run(&request)?.to_json();
//! assert_eq!(report["verdict"], "rejected");
//! assert_eq!(report["stats"]["discarded"], 6);
//! # Ok::<(), dslens::Error>(())
//! ```
//!
//! `docs/architecture.md` maps the modules. Each uses only those declared before it.

// The stand-in for gcloud and the passing on of signals exist only on Unix, and some of the server's
// code serves only them.
#![cfg_attr(not(unix), allow(dead_code))]

mod model;

mod query;

mod rules;

mod derive;

mod plan;

mod store;

mod exec;

mod wire;

mod formats;

mod scan;

mod codegen;

mod remote;

mod error;

mod stand_in;

mod workspace;

mod engine;

mod traffic;

mod application;

mod audit;

mod advise;

mod overview;

mod design;

mod present;

mod serve;

mod learn;

mod tui;

mod cli;

#[cfg(feature = "bench")]
#[doc(hidden)]
pub mod bench;

#[cfg(any(test, feature = "fuzz"))]
#[doc(hidden)]
pub mod fuzz;

#[cfg(test)]
mod testing;

pub use cli::run;
pub use engine::{Report, Request};
pub use error::{Error, ErrorKind};
pub use workspace::Workspace;
