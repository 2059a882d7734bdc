//! A read-only client of Datastore's REST API. It has no call that writes.
//!
//! Requests and replies are the generated messages of `wire`. A field of a reply that those do not
//! have is ignored, since it is an addition to the API. Whatever a server says is escaped, and has
//! the access token taken out, before it goes into an error.

mod admin;
mod client;
mod explain;
mod pages;
mod target;
mod token;
mod transport;

pub use client::Client;
pub use explain::{Execution, Explain};
pub use pages::{Allowance, Pages};
pub use target::Target;

use crate::model::text::printable;
use crate::model::{Cancelled, Index};
use crate::wire::Malformed;

#[derive(Debug, thiserror::Error)]
pub enum RemoteError {
    #[error("no project is named; give --project, or set DATASTORE_PROJECT_ID")]
    NoProject,
    #[error("{0}")]
    Target(String),
    #[error("a cursor is a place in a workspace's index, and means nothing to Datastore")]
    Cursor,
    #[error(
        "no access token: {0}; set DSLENS_ACCESS_TOKEN, or name a command with --token-command"
    )]
    Token(String),
    #[error("Datastore did not accept the access token: {0}")]
    Unauthenticated(String),
    #[error("Datastore has no index for this query{}", advice(.recommended))]
    MissingIndex { recommended: Option<Index> },
    #[error("Datastore answered {status}{}: {message}", tried(*.attempts))]
    Refused { status: String, message: String, attempts: u32 },
    #[error("the connection to {host} failed{}: {cause}", tried(*.attempts))]
    Connection { host: String, cause: String, attempts: u32 },
    #[error("Datastore's reply cannot be used: {0}")]
    Reply(String),
    #[error(transparent)]
    Cancelled(#[from] Cancelled),
}

impl RemoteError {
    /// Whether the server understood the request, and will never run one like it.
    pub fn is_rejection(&self) -> bool {
        match self {
            Self::Refused { status, .. } => matches!(
                status.as_str(),
                "INVALID_ARGUMENT" | "FAILED_PRECONDITION" | "UNIMPLEMENTED"
            ),
            Self::MissingIndex { .. } => true,
            _ => false,
        }
    }

    fn reply(fault: &str) -> Self {
        Self::Reply(printable(fault).into_owned())
    }
}

type Result<T, E = RemoteError> = std::result::Result<T, E>;

fn advice(recommended: &Option<Index>) -> String {
    match recommended {
        Some(index) => format!("; it recommends {index}"),
        None => String::new(),
    }
}

fn tried(attempts: u32) -> String {
    if attempts > 1 { format!(" after {attempts} attempts") } else { String::new() }
}

impl From<Malformed> for RemoteError {
    fn from(cause: Malformed) -> Self {
        Self::reply(&cause.0)
    }
}
