//! From what one query did to what each era would charge for it.

use crate::model::KEY;
use crate::query::{Op, Query, Select};
use crate::rules::Profile;

const ENTRIES_PER_READ: u64 = 1000;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    entries: u64,
    pub rows: u64,
    /// Whole entities fetched, those that an offset skips included.
    pub entities: u64,
    /// Results that cost a read each: entities and DISTINCT projections.
    billed_rows: u64,
    /// Whether today's prices charge for its index entries.
    entries_count: bool,
}

impl Usage {
    pub(super) fn of(query: &Query, entries: u64, rows: u64) -> Self {
        let returns_rows = query.aggregates.is_empty();
        let entities = if returns_rows && query.select == Select::Entities { rows } else { 0 };
        let billed_rows =
            if returns_rows && !query.distinct_on.is_empty() { rows } else { entities };
        Self {
            entries,
            rows,
            entities,
            billed_rows,
            entries_count: !returns_rows || range_properties(query) > 1,
        }
    }

    pub fn billable_entries(&self, profile: &Profile) -> u64 {
        if profile.billing.bills_entries && self.entries_count { self.entries } else { 0 }
    }

    /// Before the minimum of one for each query.
    pub fn metered_reads(&self, profile: &Profile) -> u64 {
        profile.billing.reads_per_query
            + self.billed_rows
            + self.billable_entries(profile).div_ceil(ENTRIES_PER_READ)
    }

    pub fn reads(&self, profile: &Profile) -> u64 {
        self.metered_reads(profile).max(1)
    }
}

/// As billing counts them: a sort counts once there is a range, and the key under any filter.
fn range_properties(query: &Query) -> usize {
    let mut names = query.filter.ranged_properties();
    if query
        .filter
        .tests()
        .any(|test| test.property == KEY && !matches!(test.op, Op::HasAncestor(_)))
    {
        names.push(KEY);
    }
    if !names.is_empty() {
        names.extend(
            query.order.iter().map(|sort| sort.property.as_str()).filter(|name| *name != KEY),
        );
    }
    names.sort_unstable();
    names.dedup();
    names.len()
}
