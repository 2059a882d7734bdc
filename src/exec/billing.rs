//! What one request did, kept apart from any profile so that each era can bill the same run.

use super::scaling::times;
use crate::plan::tariff::{QueryWork, ReadCharge, billed_reads};
use crate::query::{Query, Select};
use crate::rules::{Profile, Tariff};

/// The counts of one request to Datastore.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Usage {
    /// The index entries that it scanned.
    entries: u64,
    /// The rows that it returned, and those that an offset skipped.
    pub rows: u64,
    /// How many of those rows were whole entities.
    pub entities: u64,
    tariff: Tariff,
}

impl Usage {
    pub(super) fn of(query: &Query, entries: u64, rows: u64) -> Self {
        let returns_entities = query.aggregates.is_empty() && query.select == Select::Entities;
        let entities = if returns_entities { rows } else { 0 };
        Self { entries, rows, entities, tariff: Tariff::of(query) }
    }

    pub(super) fn grow(&mut self, growth: f64) {
        self.entries = times(self.entries, growth);
        self.rows = times(self.rows, growth);
        self.entities = times(self.entities, growth);
    }

    /// What the era of `profile` would charge for the request.
    pub fn charge(&self, profile: &Profile) -> ReadCharge {
        let work =
            QueryWork { requests: 1.0, rows: self.rows as f64, entries: self.entries as f64 };
        billed_reads(profile, self.tariff, work)
    }

    pub fn reads(&self, profile: &Profile) -> u64 {
        self.charge(profile).reads as u64
    }
}
