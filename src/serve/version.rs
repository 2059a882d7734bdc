//! The versions that the API gives out, which are also what a mutation's `base_version` names.
//!
//! The API gives a missing entity a version too: above that of any earlier entity with its key, and
//! below that of any later one. So an entity has twice the number of the commit that saved it, and
//! an absence has the odd number after that.
//!
//! ```text
//! commit 4 saves A        A has version 8
//! a lookup of B           B is missing, with version 9
//! commit 5 deletes A      A is missing, with version 11
//! ```
//!
//! A write to A based on 8 now conflicts, and one based on 11 does not. Nothing needs to be
//! remembered of deleted entities to tell the two apart.

use prost_types::Timestamp;

use crate::model::Stamp;
use crate::store::Precondition;
use crate::wire;

/// The version and the times of an entity, as a reply gives them.
pub struct PublicStamp {
    pub version: i64,
    pub create_time: Option<Timestamp>,
    pub update_time: Option<Timestamp>,
}

impl PublicStamp {
    pub fn of(stamp: Stamp) -> Self {
        Self {
            version: (2 * stamp.version).cast_signed(),
            create_time: recorded_time(stamp.created),
            update_time: recorded_time(stamp.updated),
        }
    }

    /// For a key that has no entity as of this commit.
    pub fn missing_after(commit: u64) -> Self {
        Self { version: version_after(commit), create_time: None, update_time: None }
    }
}

/// The version of the data as a whole, once this commit has been made.
pub fn version_after(commit: u64) -> i64 {
    (2 * commit + 1).cast_signed()
}

/// What must hold for a mutation that is based on this version to go ahead.
pub fn precondition_of(base_version: i64) -> Precondition {
    let was_missing = base_version % 2 == 1;
    // The store takes a missing entity to have the version 0.
    let commit = if was_missing { 0 } else { base_version.cast_unsigned() / 2 };
    Precondition::Version(commit)
}

/// The oldest workspaces have 0 for the times, which they never recorded.
fn recorded_time(micros: i64) -> Option<Timestamp> {
    if micros == 0 { None } else { Some(wire::timestamp(micros)) }
}
