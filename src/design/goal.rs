//! What a design may be best at. The search is run once for each goal.

use super::structures::Structure;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Goal {
    /// The lowest bill with only the recipes and indexes that the workspace has.
    Current,
    /// The lowest bill with no derived properties.
    Plain,
    /// The lowest bill.
    Cheapest,
    /// The lowest bill, except that a near tie goes to the faster design.
    Balanced,
    /// The fewest index entries scanned.
    Fastest,
}

impl Goal {
    pub const ALL: [Self; 5] =
        [Self::Current, Self::Plain, Self::Cheapest, Self::Balanced, Self::Fastest];

    /// What scanning one index entry is taken to cost, in reads. Datastore bills few queries for
    /// their entries, but entries are what a query's time goes on.
    pub(super) fn reads_per_entry(self) -> f64 {
        match self {
            Self::Current | Self::Plain | Self::Cheapest => 1e-8,
            Self::Balanced => 1e-4,
            Self::Fastest => 1.0,
        }
    }

    /// Whether a design for this goal may use the structure.
    pub(super) fn allows(self, structure: &Structure) -> bool {
        match self {
            Self::Current => structure.exists,
            Self::Plain => structure.is_index(),
            Self::Cheapest | Self::Balanced | Self::Fastest => true,
        }
    }
}
