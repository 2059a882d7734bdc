//! From what a run counted on some of a kind's entities, to an estimate for all of them.

use super::{Node, Run};
use crate::model::Value;
use crate::plan::{Route, rows_needed};
use crate::query::Function;

/// What a count of none in a sample is taken to stand for. A search that finds nothing there may
/// well find something in the real kind.
pub const UNSEEN_ROWS: f64 = 0.3;

impl Run {
    /// How many times as much work the route would do on a kind that is `scale` times as large.
    ///
    /// A query that filled its page would stop as soon in a larger kind. One that ran out of rows
    /// would go on, until it had filled the page or read the whole of that kind.
    pub fn growth(&self, route: &Route, scale: f64) -> f64 {
        match rows_needed(&route.query) {
            Some(needed) if !route.sorts_in_client() => {
                let found = (self.rows + self.skipped) as f64;
                (needed as f64 / found.max(UNSEEN_ROWS)).max(1.0).min(scale)
            }
            _ => scale,
        }
    }

    /// Replaces the counts by estimates for a kind that is `scale` times as large.
    pub fn scale_up(&mut self, route: &Route, scale: f64) {
        let growth = self.growth(route, scale);
        let query = &route.query;

        let offset = query.paging.offset.unwrap_or(0);
        let available = times(self.rows + self.skipped, scale);
        let taken = available.min(rows_needed(query).unwrap_or(u64::MAX));
        let rows = taken.saturating_sub(offset);
        let rows_growth = rows as f64 / self.rows.max(1) as f64;
        self.rows = rows;
        self.skipped = taken - rows;

        for (aggregate, (_, value)) in query.aggregates.iter().zip(&mut self.aggregates) {
            *value = match (&aggregate.function, &*value) {
                (Function::Count, _) => Value::Int(rows as i64),
                (Function::CountUpTo(most), _) => Value::Int(rows.min(*most) as i64),
                (Function::Sum(_), Value::Int(sum)) => {
                    Value::Int((*sum as f64 * rows_growth) as i64)
                }
                (Function::Sum(_), Value::Double(sum)) => Value::Double(sum * rows_growth),
                _ => continue,
            };
        }

        self.tree.grow(growth);
        self.looked_up = times(self.looked_up, growth);
        self.discarded = times(self.discarded, growth);
        for usage in self.usage.iter_mut().flatten() {
            usage.grow(growth);
        }
    }
}

impl Node {
    fn grow(&mut self, growth: f64) {
        self.entries = times(self.entries, growth);
        self.seeks = times(self.seeks, growth);
        self.rows = times(self.rows, growth);
        for child in &mut self.children {
            child.grow(growth);
        }
    }
}

pub(super) fn times(count: u64, factor: f64) -> u64 {
    (count as f64 * factor).round() as u64
}
