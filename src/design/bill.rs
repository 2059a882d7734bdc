//! A design's bill for a month: its searches' reads, its kinds' saves, and their storage.
//!
//! Saves and storage are worked out on each sample's typical entities, and scaled to the real size.
//! Only the design's own recipes and indexes count, and not others that the kind may have.

use rayon::prelude::*;

use super::DesignInputs;
use super::limits::Headroom;
use super::sample::Sample;
use super::selection::Selection;
use crate::plan::tariff::{Consumption, DAYS_A_MONTH, PriceList, insert_writes};
use crate::rules::Profile;

/// Dollars are for a month at the real size, before the free quota.
#[derive(Clone, Debug, serde::Serialize)]
pub struct Bill {
    pub reads_usd: f64,
    pub writes_usd: f64,
    pub storage_usd: f64,
    /// What the free quota would take off, if nothing else in the project used it.
    pub free_usd: f64,
    pub stored_bytes: u64,
    /// The index entries of the average entity, with each kind weighted by its size.
    pub entries_a_save: f64,
    #[serde(skip)]
    pub headroom: Option<Headroom>,
    #[serde(skip)]
    month: Consumption,
}

/// What one entity of a kind takes under a design, on average.
#[derive(Default)]
struct AverageEntity {
    /// The writes billed for saving it. Each save is priced as an insert.
    writes: f64,
    /// Its own bytes, and those of its index entries.
    bytes: f64,
    entries: f64,
}

impl Bill {
    /// The bill for saves and storage, with no reads yet.
    pub(super) fn of(inputs: DesignInputs<'_>, selection: &Selection) -> Self {
        let DesignInputs { profile, prices, samples, .. } = inputs;
        let all_entities: f64 = samples.iter().map(|sample| sample.real as f64).sum();

        let mut month = Consumption::default();
        let mut entries_a_save = 0.0;
        for sample in samples {
            let average = AverageEntity::of(sample, selection, profile);
            month.writes += average.writes * sample.saves_a_day * DAYS_A_MONTH;
            month.stored_bytes += average.bytes * sample.real as f64;
            entries_a_save += average.entries * sample.real as f64 / all_entities;
        }

        Self {
            reads_usd: 0.0,
            writes_usd: prices.usd(Consumption::of_writes(month.writes)),
            storage_usd: prices.usd(Consumption::of_storage(month.stored_bytes)),
            free_usd: 0.0,
            month,
            stored_bytes: month.stored_bytes as u64,
            entries_a_save,
            headroom: Headroom::least(inputs, selection),
        }
    }

    pub(super) fn set_reads(&mut self, reads_a_month: f64, prices: PriceList) {
        self.month.reads = reads_a_month;
        self.reads_usd = prices.usd(Consumption::of_reads(reads_a_month));
        self.free_usd = prices.usd(self.month.within_free_quota());
    }

    pub fn usd(&self) -> f64 {
        self.reads_usd + self.writes_usd + self.storage_usd
    }
}

impl AverageEntity {
    fn of(sample: &Sample, selection: &Selection, profile: &Profile) -> Self {
        let mut total = Self::default();
        let footprints = sample.typical.par_iter().map(|entity| selection.footprint(entity));
        for footprint in footprints.collect::<Vec<_>>() {
            let index_bytes = footprint.built_in.bytes.saturating_add(footprint.composite.bytes);
            total.writes += insert_writes(profile, &footprint) as f64;
            total.bytes += footprint.entity_bytes as f64 + index_bytes as f64;
            total.entries += footprint.entries() as f64;
        }

        let count = sample.typical.len() as f64;
        Self {
            writes: total.writes / count,
            bytes: total.bytes / count,
            entries: total.entries / count,
        }
    }
}
