//! COUNT, SUM and AVG.

use crate::model::Value;
use crate::query::{Function, Query};

/// The numbers seen for one property. Anything else is skipped, and timestamps come as integers.
#[derive(Clone, Copy, Default)]
struct Sum {
    integers: i128,
    doubles: Option<f64>,
    count: u64,
}

impl Sum {
    fn as_double(self) -> f64 {
        self.integers as f64 + self.doubles.unwrap_or(0.0)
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

    pub fn add(&mut self, outputs: &[Value], times: u64) {
        for (sum, value) in self.sums.iter_mut().zip(outputs) {
            match value {
                Value::Int(n) => {
                    sum.integers = sum.integers.saturating_add(i128::from(*n) * i128::from(times))
                }
                Value::Double(x) => *sum.doubles.get_or_insert(0.0) += x * times as f64,
                _ => continue,
            }
            sum.count += times;
        }
    }

    /// By alias.
    pub fn finish(&self, rows: u64) -> Vec<(String, Value)> {
        let properties = self.query.output_properties();
        let sum_of = |name: &str| {
            properties
                .iter()
                .position(|property| *property == name)
                .map(|at| self.sums[at])
                .unwrap_or_default()
        };
        let count = |n: u64| Value::Int(i64::try_from(n).unwrap_or(i64::MAX));
        let results = self.query.aggregates.iter().map(|aggregate| match &aggregate.function {
            Function::Count => count(rows),
            Function::CountUpTo(most) => count(rows.min(*most)),
            Function::Sum(name) => {
                let sum = sum_of(name);
                let exact = i64::try_from(sum.integers).ok().filter(|_| sum.doubles.is_none());
                exact.map_or(Value::Double(sum.as_double()), Value::Int)
            }
            Function::Avg(name) => match sum_of(name) {
                Sum { count: 0, .. } => Value::Null,
                sum => Value::Double(sum.as_double() / sum.count as f64),
            },
        });
        self.query.aliases().into_iter().zip(results).collect()
    }
}
