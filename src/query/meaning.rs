//! What Datastore leaves implicit in a query that it accepts, spelt out for the plain evaluator.

use super::{Cmp, Filter, Ident, Op, Query, Select, Test};
use crate::model::{KEY, Value, unique};

impl Query {
    /// A query whose plain meaning is the answer that Datastore gives to this one.
    ///
    /// Datastore reads an index with a column for each inequality. So it drops the entities that
    /// lack such a property, even from other branches of an OR; and an aggregation sees an entity
    /// once for each list element in those columns. They also break ties, which no one asked for,
    /// so that is left out.
    pub fn as_datastore_reads_it(&self, is_list: impl Fn(&str) -> bool) -> Self {
        let mut query = self.clone();
        let (sorts, outputs) = (self.effective_order(), self.output_properties());
        let sorted = sorts.iter().map(|sort| sort.name.as_str());
        let ranged = self.filter.ranged_properties();

        let mut counted = Vec::new();
        if !self.aggregates.is_empty() && self.distinct_on.is_empty() {
            let columns = sorted.clone().chain(ranged.clone()).chain(self.counted_members());
            counted = unique(columns.filter(|name| is_list(name) && !outputs.contains(name)));
        }
        if !counted.is_empty() {
            let counted = counted.iter().map(|name| Ident::from(*name));
            query.select = Select::Properties(self.projection().cloned().chain(counted).collect());
        }

        let mut required = vec![query.filter];
        for name in ranged {
            // A sort or an output drops them by itself. On a list, a range beside it would also
            // let in the elements that an equality rules out.
            let is_column = sorted.clone().any(|sort| sort == name)
                || outputs.contains(&name)
                || counted.contains(&name);
            let compares = |test: &Test| {
                test.property == name && (test.op.is_inequality() || test.op.is_equality())
            };
            if name != KEY && !is_column && !self.filter.always_has(&compares) {
                required.push(Filter::compare(name, Cmp::Ge, Value::Null));
            }
        }
        Self { filter: Filter::all(required), ..query }
    }

    /// The properties whose IN makes an aggregation count an entity once for each value it has.
    pub fn counted_members(&self) -> Vec<&str> {
        if self.aggregates.is_empty() {
            return Vec::new();
        }
        let tests = self.filter.conjuncts().iter().filter_map(Filter::as_test);
        let lists = tests.filter(|test| matches!(test.op, Op::In(_)) && test.property != KEY);
        lists.map(|test| test.property.as_str()).collect()
    }
}
