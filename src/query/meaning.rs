//! What Datastore leaves implicit in a query that it accepts, spelt out for the plain evaluator.
//!
//! Datastore reads an index with a column for each sort and each inequality. Two things follow that
//! the query's text does not say. With `tags` a list:
//!
//! ```text
//! as written                          as Datastore reads it
//! WHERE a = 1 OR b > 2                WHERE (a = 1 OR b > 2) AND b >= NULL
//! COUNT(*) … WHERE tags > 'a'         COUNT(*) OVER (SELECT tags … WHERE tags > 'a')
//! ```
//!
//! An entity without `b` has no row in such an index, so it is dropped from every branch. And an
//! aggregation counts index rows, so it sees an entity once for each element in the range.
//!
//! An equality makes no column. So `tags IN ('a', 'b')` counts an entity once however many of the
//! values it has, just as `tags = 'a' OR tags = 'b'` does.

use super::{Cmp, Filter, Ident, Query, Select, Test};
use crate::model::{KEY, Value, unique};

impl Query {
    /// A query whose plain meaning is the answer that Datastore gives to this one.
    ///
    /// The implied columns also break ties. No one asked for that order, so it is left out.
    pub fn as_datastore_reads_it(&self, is_list: impl Fn(&str) -> bool) -> Self {
        let mut spelt_out = self.clone();

        let counted_lists = self.lists_counted_by_element(is_list);
        if !counted_lists.is_empty() {
            let mut selected: Vec<Ident> = self.projection().cloned().collect();
            selected.extend(counted_lists.iter().map(|name| Ident::from(name.as_str())));
            spelt_out.select = Select::Properties(selected);
        }

        let mut required = vec![self.filter.clone()];
        for name in spelt_out.properties_required_by_implication() {
            // Null is the least of all values, so this asks only that there is one.
            required.push(Filter::compare(name, Cmp::Ge, Value::Null));
        }
        spelt_out.filter = Filter::all(required);
        spelt_out
    }

    /// The lists that an aggregation sees once for each element, though it does not select them.
    fn lists_counted_by_element(&self, is_list: impl Fn(&str) -> bool) -> Vec<String> {
        if self.aggregates.is_empty() || !self.distinct_on.is_empty() {
            return Vec::new();
        }
        let sorted = self.effective_order().into_iter().map(|sort| sort.name);
        let ranged = self.filter.ranged_properties().into_iter().map(str::to_owned);
        let outputs = self.output_properties();

        let mut columns = unique(sorted.chain(ranged));
        columns.retain(|name| is_list(name) && !outputs.contains(&name.as_str()));
        columns
    }

    /// The properties with an inequality that an entity could lack and still meet the query as it
    /// is written. Datastore drops such an entity all the same.
    pub fn properties_required_by_implication(&self) -> Vec<&str> {
        let sorts = self.effective_order();
        let outputs = self.output_properties();

        let mut implied = Vec::new();
        for name in self.filter.ranged_properties() {
            // A sort or an output drops those entities by itself. On a list, a range added beside
            // it would also let in the elements that an equality rules out.
            let is_column = sorts.iter().any(|sort| sort.name == name) || outputs.contains(&name);
            let compares_it = |test: &Test| {
                test.property == name && (test.op.is_inequality() || test.op.is_equality())
            };
            if name != KEY && !is_column && !self.filter.always_has(&compares_it) {
                implied.push(name);
            }
        }
        implied
    }
}
