//! Judges COUNT, SUM and AVG.
//!
//! A count has one right value. So has a sum, unless a limit or an offset cuts through rows that
//! tie, or DISTINCT leaves a choice of rows. Then it must be the exact sum of one such choice.

use std::collections::BTreeSet;

use super::Seat;
use crate::model::Value;
use crate::query::{Function, Query};

/// `seats` are those of the whole answer, and `page` those within the offset and the limit.
pub(super) fn check(
    results: &[(String, Value)],
    query: &Query,
    seats: &[Seat],
    page: &[Seat],
) -> Result<(), String> {
    assert_eq!(results.len(), query.aggregates.len());
    let count = page.len() as i64;
    for (aggregate, (_, got)) in query.aggregates.iter().zip(results) {
        let allowed = match &aggregate.function {
            Function::Count => vec![Value::Int(count)],
            Function::CountUpTo(most) => vec![Value::Int(count.min(*most as i64))],
            Function::Sum(name) => totals(query, name, seats, page).map(Total::sum).collect(),
            Function::Avg(name) => totals(query, name, seats, page).map(Total::average).collect(),
        };
        if !allowed.contains(got) {
            return Err(format!("{aggregate} is {got:?}, wanted one of {allowed:?}"));
        }
    }
    Ok(())
}

/// The numbers among some values.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Total {
    integers: i64,
    /// The bits of the doubles' sum, if there are any. As bits, totals can be kept in a set.
    doubles: Option<u64>,
    count: u32,
}

impl Total {
    fn plus(mut self, value: &Value) -> Self {
        match value {
            Value::Int(integer) => self.integers += integer,
            Value::Double(double) => self.doubles = Some((self.of_doubles() + double).to_bits()),
            _ => return self,
        }
        self.count += 1;
        self
    }

    fn of_doubles(self) -> f64 {
        self.doubles.map_or(0.0, f64::from_bits)
    }

    fn as_double(self) -> f64 {
        self.integers as f64 + self.of_doubles()
    }

    fn sum(self) -> Value {
        match self.doubles {
            None => Value::Int(self.integers),
            Some(_) => Value::Double(self.as_double()),
        }
    }

    fn average(self) -> Value {
        match self.count {
            0 => Value::Null,
            count => Value::Double(self.as_double() / f64::from(count)),
        }
    }
}

/// Every total that a property can have over the page, whichever of the tied rows are on it.
fn totals(
    query: &Query,
    property: &str,
    seats: &[Seat],
    page: &[Seat],
) -> impl Iterator<Item = Total> + use<> {
    let output = query.output_properties().iter().position(|name| *name == property).unwrap();
    let mut totals = BTreeSet::from([Total::default()]);
    for tied in seats.chunk_by(|a, b| a.rank == b.rank) {
        let on_page = page.iter().filter(|seat| seat.rank == tied[0].rank).count();
        totals = add_any(&totals, on_page, tied, output);
    }
    totals.into_iter()
}

/// The totals that come of adding any `wanted` of the `tied` seats to any of `totals`.
fn add_any(
    totals: &BTreeSet<Total>,
    wanted: usize,
    tied: &[Seat],
    output: usize,
) -> BTreeSet<Total> {
    // Each is the number of seats taken so far, and the total with them.
    let mut partial: BTreeSet<(usize, Total)> = totals.iter().map(|total| (0, *total)).collect();
    for (index, seat) in tied.iter().enumerate() {
        for (taken, total) in partial.clone() {
            if taken == wanted {
                continue;
            }
            for row in &seat.candidates {
                partial.insert((taken + 1, total.plus(&row.outputs[output])));
            }
        }
        let seats_left = tied.len() - index - 1;
        partial.retain(|(taken, _)| taken + seats_left >= wanted);
    }
    partial.into_iter().map(|(_, total)| total).collect()
}
