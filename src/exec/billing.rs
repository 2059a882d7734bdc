//! From what one request did to what each era would charge for it.

use crate::query::{Query, Select};
use crate::rules::{Profile, Tariff};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Usage {
    entries: u64,
    pub rows: u64,
    /// Whole entities fetched, those that an offset skips included.
    pub entities: u64,
    tariff: Tariff,
}

impl Usage {
    pub(super) fn of(query: &Query, entries: u64, rows: u64) -> Self {
        let is_whole = query.aggregates.is_empty() && query.select == Select::Entities;
        Self { entries, rows, entities: if is_whole { rows } else { 0 }, tariff: Tariff::of(query) }
    }

    pub fn billable_entries(&self, profile: &Profile) -> u64 {
        if profile.billing.bills_entries && self.tariff.bills_entries { self.entries } else { 0 }
    }

    /// Before the minimum of one for each request.
    pub fn metered_reads(&self, profile: &Profile) -> u64 {
        let rows = if self.tariff.bills_rows { self.rows } else { 0 };
        let entries = self.billable_entries(profile).div_ceil(Tariff::ENTRIES_PER_READ);
        profile.billing.reads_per_query + rows + entries
    }

    pub fn reads(&self, profile: &Profile) -> u64 {
        self.metered_reads(profile).max(1)
    }
}
