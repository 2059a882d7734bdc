//! From what a query or a save did to the operations that an era bills for it.
//!
//! Each request is billed by itself. Take a request that returns 8 entities after scanning 1,500
//! index entries:
//!
//! ```text
//!                              for the query   rows   entries   reads
//! legacy                       1               8      0         9
//! firestore, one range         0               8      0         8
//! firestore, two ranges        0               8      2         10
//! firestore, keys only         0               0      0         1, the minimum
//! ```

use crate::model::Footprint;
use crate::rules::{Billing, Profile, Tariff};

/// Where index entries are billed, each started batch of this many costs one read.
const ENTRIES_PER_READ: f64 = 1000.0;

/// The least that a request costs, however little it finds.
const MINIMUM_READS: f64 = 1.0;

/// What Datastore did for one query. The figures are fractions when they are estimates.
#[derive(Clone, Copy, Debug)]
pub struct QueryWork {
    /// How many requests fetched the query's batches. The work is taken to be spread evenly over
    /// them, so give each request by itself if its own counts are known.
    pub requests: f64,
    /// The rows that it returned, and those that an offset skipped.
    pub rows: f64,
    /// The index entries that it scanned.
    pub entries: f64,
}

/// The bill for one query, with the details that Query Explain reports.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ReadCharge {
    pub reads: f64,
    /// The scanned entries that were not free.
    pub billable_entries: f64,
    /// Whether the work came to less than the minimum, which was charged instead.
    pub is_minimum: bool,
}

/// The reads billed for a query. An entity that is then looked up by its key is one more read.
pub fn billed_reads(profile: &Profile, tariff: Tariff, work: QueryWork) -> ReadCharge {
    let Billing { reads_per_query, bills_entries: era_bills_entries, .. } = profile.billing;
    // Every query takes at least one request.
    let requests = work.requests.max(1.0);

    let for_requests = requests * reads_per_query as f64;
    let for_rows = if tariff.bills_rows { work.rows } else { 0.0 };

    let bills_entries = era_bills_entries && tariff.bills_entries;
    let billable_entries = if bills_entries { work.entries } else { 0.0 };
    // Each request's share of the entries is rounded up to whole reads by itself.
    let for_entries = requests * (billable_entries / requests / ENTRIES_PER_READ).ceil();

    let metered = for_requests + for_rows + for_entries;
    let minimum = requests * MINIMUM_READS;
    ReadCharge { reads: metered.max(minimum), billable_entries, is_minimum: metered < minimum }
}

/// The writes billed for saving a new entity. Deleting it is billed as just as many deletes.
pub fn insert_writes(profile: &Profile, footprint: &Footprint) -> u64 {
    if profile.billing.bills_index_writes { footprint.insert_operations() } else { 1 }
}

/// The writes billed for saving an entity again. `changed_rows` counts the index rows that are
/// removed or added, and a value has two built-in rows, one for each direction.
pub fn update_writes(profile: &Profile, changed_rows: f64) -> f64 {
    if profile.billing.bills_index_writes { 1.0 + changed_rows } else { 1.0 }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::query::{Defaults, Written};

    const TWO_RANGES: &str = "SELECT * FROM K WHERE a > 1 AND b > 1";

    fn charge(profile: &Profile, gql: &str, work: QueryWork) -> ReadCharge {
        let query = Written::parse(gql, &Defaults::default()).query.unwrap();
        billed_reads(profile, Tariff::of(&query), work)
    }

    #[test]
    fn a_request_pays_for_itself_its_entities_and_its_entries_as_the_era_says() {
        let work = QueryWork { requests: 1.0, rows: 8.0, entries: 1500.0 };
        let cases = [
            (&Profile::LEGACY, "SELECT * FROM K WHERE a > 1", 9.0),
            (&Profile::LEGACY, "SELECT __key__ FROM K", 1.0),
            (&Profile::FIRESTORE, "SELECT * FROM K WHERE a > 1", 8.0),
            (&Profile::FIRESTORE, TWO_RANGES, 10.0),
            (&Profile::FIRESTORE, "SELECT a FROM K", 1.0),
            (&Profile::FIRESTORE, "SELECT DISTINCT a FROM K", 8.0),
            (&Profile::FIRESTORE, "SELECT COUNT(*) FROM K", 2.0),
        ];
        for (profile, gql, reads) in cases {
            assert_eq!(charge(profile, gql, work).reads, reads, "{}: {gql}", profile.name);
        }
    }

    #[test]
    fn entries_are_rounded_up_in_each_request() {
        let work = QueryWork { requests: 3.0, rows: 60.0, entries: 90.0 };
        assert_eq!(charge(&Profile::FIRESTORE, TWO_RANGES, work).reads, 63.0);
    }

    #[test]
    fn the_minimum_is_a_floor_and_not_a_surcharge() {
        let charge_for = |rows| {
            let work = QueryWork { requests: 1.0, rows, entries: rows };
            let charge = charge(&Profile::FIRESTORE, "SELECT * FROM K", work);
            (charge.reads, charge.is_minimum)
        };
        assert_eq!(charge_for(0.0), (1.0, true));
        assert_eq!(charge_for(0.5), (1.0, true));
        assert_eq!(charge_for(1.0), (1.0, false));
        assert_eq!(charge_for(2.0), (2.0, false));
    }

    #[test]
    fn only_the_oldest_era_bills_index_rows_as_writes() {
        // This is Google's example: six indexed values cost 14 writes, or 16 with two composite rows.
        let mut footprint = Footprint::default();
        footprint.built_in.entries = 6;
        footprint.composite.entries = 2;
        assert_eq!(insert_writes(&Profile::GAE2009, &footprint), 16);
        assert_eq!(insert_writes(&Profile::LEGACY, &footprint), 1);

        // Changing one value removes two rows and adds two.
        assert_eq!(update_writes(&Profile::GAE2009, 4.0), 5.0);
        assert_eq!(update_writes(&Profile::FIRESTORE, 4.0), 1.0);
    }
}
