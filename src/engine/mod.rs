//! One query through its stages. Each stage is a type that only the one before it can give.
//!
//! ```text
//! Request ─judge─► Judged ─route─► Routing::Routed ─answer─► Answered ─┐
//!                                  Routing::Refused ───────────────────┴─► Report
//! ```
//!
//! Judging reads no index, so it suits every keystroke. Routing counts index entries for its
//! estimates. Fixes and the comparison of routes cost more, and are worked out only when asked for.

mod answered;
mod facets;
mod fix;
mod judged;
mod live;
mod mismatch;
mod missing;
mod proposals;
mod report;
mod request;
mod routed;
mod router;
mod scale;
mod study;
mod usable;
mod values;
mod why_not;

pub use answered::Answered;
pub use facets::{FacetColumn, Facets, FacetsOf, Group, Label, Measured};
pub use fix::{Fix, Purpose, Remedy};
pub use judged::{Judged, Verdict};
pub use live::{Live, READ_CAP};
pub use mismatch::{Mismatch, nearest_index};
pub use missing::{ColumnOrigin, Missing};
pub use report::Report;
pub use request::{Request, Settings};
pub use routed::{Routed, Routing};
pub use study::{Alternative, Obstacle, Price};
pub use values::OfferedValues;
pub use why_not::{Absence, Failure, Gap, Held, Presence};
