//! Keeping a design within the limits that Datastore sets on one entity.
//!
//! Recipes and composite indexes add to every entity of their kind, and an entity that passes a
//! limit cannot be saved at all. The checks here look at each sample's largest entities.

use super::DesignInputs;
use super::sample::Sample;
use super::selection::Selection;
use crate::derive::{self, Recipe};
use crate::model::{Entity, Footprint, Index, Key, WriteLimits};

/// The three totals of an entity that have a limit: its index entries, the bytes of its composite
/// index entries, and its own bytes.
#[derive(Clone, Copy, Default)]
pub struct LimitedTotals(pub [u64; 3]);

/// The entity that comes nearest to a limit.
#[derive(Clone, Debug)]
pub struct Headroom {
    pub key: Key,
    /// Which limit it is: 0 for index entries, 1 for composite bytes, and 2 for entity bytes.
    pub measure: usize,
    pub count: u64,
    pub limit: u64,
}

/// What saving the entity takes once it has the derived properties and the indexes.
pub fn footprint_with(entity: &Entity, recipes: &[Recipe], indexes: &[Index]) -> Footprint {
    let mut saved = entity.clone();
    derive::attach(&mut saved, recipes);
    Footprint::of(&saved, indexes)
}

impl LimitedTotals {
    pub fn of(footprint: &Footprint) -> Self {
        Self([footprint.entries(), footprint.composite.bytes, footprint.entity_bytes])
    }

    fn allowed_by(limits: WriteLimits) -> Self {
        Self([limits.entries, limits.composite_bytes, limits.entity_bytes])
    }

    /// What new structures may still add to every entity of a kind. The structures that exist stay
    /// until the migration is over, so they count against the limits.
    pub fn room_in(sample: &Sample, limits: WriteLimits) -> Self {
        let mut most_taken = Self::default();
        for entity in &sample.largest {
            let footprint = footprint_with(entity, &sample.recipes, &sample.indexes);
            most_taken = most_taken.max(Self::of(&footprint));
        }
        Self::allowed_by(limits).saturating_sub(most_taken)
    }

    pub fn max(self, other: Self) -> Self {
        self.pairwise(other, u64::max)
    }

    pub fn saturating_add(self, other: Self) -> Self {
        self.pairwise(other, u64::saturating_add)
    }

    pub fn saturating_sub(self, other: Self) -> Self {
        self.pairwise(other, u64::saturating_sub)
    }

    fn pairwise(self, other: Self, combine: impl Fn(u64, u64) -> u64) -> Self {
        Self(std::array::from_fn(|measure| combine(self.0[measure], other.0[measure])))
    }
}

impl Headroom {
    /// The entity and the limit that leave the least room under a design.
    pub(super) fn least(inputs: DesignInputs<'_>, selection: &Selection) -> Option<Self> {
        let limits = LimitedTotals::allowed_by(inputs.profile.write_limits);

        let mut all = Vec::new();
        for entity in inputs.samples.iter().flat_map(|sample| &sample.largest) {
            let counts = LimitedTotals::of(&selection.footprint(entity));
            for (measure, (count, limit)) in counts.0.into_iter().zip(limits.0).enumerate() {
                all.push(Self { key: entity.key.clone(), measure, count, limit });
            }
        }
        all.into_iter().max_by_key(Self::millionths_used)
    }

    fn millionths_used(&self) -> u128 {
        u128::from(self.count) * 1_000_000 / u128::from(self.limit)
    }
}
