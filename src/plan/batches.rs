//! How a client fetches a query's rows in batches. The executor does it, and estimates predict it.
//!
//! The first batch is as large as the page, and each later one doubles the total. That wastes at
//! most half of the rows fetched, and takes few requests however many rows the client discards. For
//! a page of 20 that is full after 70 rows, the batches are of 20, 20 and 40: three requests, which
//! fetch 80 rows.

use super::tariff::QueryWork;
use crate::query::Query;

/// Batches stop growing at this size.
pub const MAX_BATCH: u64 = 1000;

/// An estimate that passes the end of a batch by less than this many rows is only a slight chance
/// of needing another batch.
const NEGLIGIBLE_ROWS: f64 = 0.05;

/// The size of a query's next batch, given that of its first and the rows fetched so far.
pub fn next_batch(first: u64, fetched: u64) -> u64 {
    first.max(fetched.min(MAX_BATCH))
}

/// How many rows settle the query's answer, or `None` if it takes them all.
pub fn rows_needed(query: &Query) -> Option<u64> {
    let bounds = [query.paging.limit, query.rows_that_settle_aggregates()];
    let wanted = bounds.into_iter().flatten().min()?;
    Some(wanted.saturating_add(query.paging.offset.unwrap_or(0)))
}

/// An estimate of the rows that pass from Datastore to the client.
#[derive(Clone, Copy)]
pub struct RowFlow {
    /// The rows that the queries would return if they were read to the end.
    pub available: f64,
    /// The rows that the client takes before it has enough.
    pub taken: f64,
}

impl RowFlow {
    /// The flow of one query that has this share of the rows.
    pub fn part(self, share: f64) -> Self {
        Self { available: self.available * share, taken: self.taken * share }
    }

    /// What Datastore does for one query with this flow. Without a `first_batch`, the query has no
    /// limit. `entries_to_end` is how many index entries it would scan if it were read to the end.
    pub fn work(self, first_batch: Option<u64>, entries_to_end: f64) -> QueryWork {
        let Some(first_batch) = first_batch else {
            return QueryWork { requests: 1.0, rows: self.available, entries: entries_to_end };
        };
        let needed = (self.taken - NEGLIGIBLE_ROWS).min(self.available);

        // Each batch doubles the total, so a total of 0 would never grow.
        let mut asked_for = first_batch.max(1);
        let mut requests = 1.0;
        while (asked_for as f64) < needed && asked_for < MAX_BATCH {
            asked_for += next_batch(first_batch, asked_for);
            requests += 1.0;
        }

        // From here on the batches are all of one size, and there may be millions of them.
        let full_size = next_batch(first_batch, asked_for).max(1) as f64;
        let full_batches = ((needed - asked_for as f64) / full_size).ceil().max(0.0);
        let rows = self.available.min(asked_for as f64 + full_batches * full_size);

        let share_read = if rows < self.available { rows / self.available } else { 1.0 };
        QueryWork { requests: requests + full_batches, rows, entries: share_read * entries_to_end }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The requests, rows and entries of a query that has 10,000 rows among 20,000 entries.
    fn work(first_batch: Option<u64>, taken: f64) -> [f64; 3] {
        let work = RowFlow { available: 10_000.0, taken }.work(first_batch, 20_000.0);
        [work.requests, work.rows, work.entries.round()]
    }

    #[test]
    fn batches_double_the_total_and_then_keep_their_size() {
        assert_eq!(work(Some(20), 20.02), [1.0, 20.0, 40.0]);
        assert_eq!(work(Some(20), 70.0), [3.0, 80.0, 160.0]);
        assert_eq!(work(Some(500), 3500.0), [5.0, 4000.0, 8000.0]);
    }

    #[test]
    fn a_query_without_a_limit_is_one_request_for_every_row() {
        assert_eq!(work(None, 5.0), [1.0, 10_000.0, 20_000.0]);
    }
}
