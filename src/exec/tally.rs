//! COUNT, SUM and AVG, as Datastore works them out.
//!
//! Values that are not numbers are skipped, and timestamps arrive as integers. A sum is an integer
//! until it meets a double or overflows. An average is always a double, or null over no numbers.

use crate::model::Value;
use crate::query::{Function, Query};

/// The numbers seen for one property.
#[derive(Clone, Copy, Default)]
struct Sum {
    integers: i128,
    /// `None` until a double has been seen.
    doubles: Option<f64>,
    count: u64,
}

impl Sum {
    fn add(&mut self, value: &Value, times: u64) {
        match value {
            Value::Int(integer) => {
                let product = i128::from(*integer) * i128::from(times);
                self.integers = self.integers.saturating_add(product);
            }
            Value::Double(double) => *self.doubles.get_or_insert(0.0) += double * times as f64,
            _ => return,
        }
        self.count += times;
    }

    fn as_double(self) -> f64 {
        self.integers as f64 + self.doubles.unwrap_or(0.0)
    }

    fn total(self) -> Value {
        match i64::try_from(self.integers) {
            Ok(exact) if self.doubles.is_none() => Value::Int(exact),
            _ => Value::Double(self.as_double()),
        }
    }

    fn average(self) -> Value {
        match self.count {
            0 => Value::Null,
            count => Value::Double(self.as_double() / count as f64),
        }
    }
}

pub struct Tally<'a> {
    query: &'a Query,
    /// One for each of the query's output properties.
    sums: Vec<Sum>,
}

impl<'a> Tally<'a> {
    pub fn new(query: &'a Query) -> Self {
        Self { query, sums: vec![Sum::default(); query.output_properties().len()] }
    }

    /// Adds a row that comes `times` over.
    pub fn add(&mut self, outputs: &[Value], times: u64) {
        for (sum, value) in self.sums.iter_mut().zip(outputs) {
            sum.add(value, times);
        }
    }

    /// The value of each aggregate, with its alias. `rows` is how many rows there were in all.
    pub fn finish(&self, rows: u64) -> Vec<(String, Value)> {
        let mut results = Vec::new();
        for (alias, aggregate) in self.query.aliases().into_iter().zip(&self.query.aggregates) {
            let value = match &aggregate.function {
                Function::Count => count_value(rows),
                Function::CountUpTo(most) => count_value(rows.min(*most)),
                Function::Sum(property) => self.sum_of(property).total(),
                Function::Avg(property) => self.sum_of(property).average(),
            };
            results.push((alias, value));
        }
        results
    }

    fn sum_of(&self, property: &str) -> Sum {
        let index = self.query.output_properties().iter().position(|name| *name == property);
        index.map(|index| self.sums[index]).unwrap_or_default()
    }
}

fn count_value(count: u64) -> Value {
    Value::Int(i64::try_from(count).unwrap_or(i64::MAX))
}
