//! Running routes, and counting what Datastore would count.
//!
//! A *position* is an index row without its equality prefix: the plan's order columns, then the
//! key's path. Every operator below a source is a [`stream::Stream`] of rising positions.
//!
//! ```text
//! tail         DISTINCT, offset, limit, aggregates
//! └ client     a rewrite's merge, look-ups, residual filter and sort
//!   └ server   this workspace, or a live database; batches and their bill
//!     └ source one query as Datastore runs it: duplicates dropped, cursors
//!       └ union  of its disjuncts
//!         └ fill      the order's columns that a disjunct holds equal
//!           └ sieve     later ranges, tested on index entries
//!             └ zig-zag of scans that share a suffix
//!               └ scan  one range of one index
//! ```
//!
//! `run.rs` puts the top half together, and `assemble.rs` the bottom half.

mod assemble;
mod billing;
mod bookmark;
mod client;
mod fill;
mod integer_merge;
mod local;
mod merge;
mod node;
mod repeats;
mod run;
mod scaling;
mod scan;
mod server;
mod sieve;
mod source;
mod stream;
mod tail;
mod tally;
mod trace;
mod union;
mod zig_zag;

pub use billing::Usage;
pub use bookmark::Bounds;
pub use client::ClientSide;
pub use node::{Node, Operator, ScanReach};
pub use run::{Run, execute};
pub use scaling::UNSEEN_ROWS;
pub use server::{FetchedRow, Server};
pub use tail::{Sink, Tail, Window};
pub use trace::{Event, Move, Trace};

use crate::model::Progress;
use crate::rules::Profile;
use crate::store::Snapshot;

/// What every part of a run needs.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub snapshot: &'a Snapshot,
    pub profile: &'a Profile,
    pub progress: &'a Progress,
}
