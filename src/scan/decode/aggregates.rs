//! Decodes aggregates. One is added by a method of its own, as in `query.sum("hours")`, or is made
//! by a builder and then added, as in `query.addAggregation(sum("hours").as("total"))`.

use super::QueryDecoder;
use crate::query::{Aggregate, Function};
use crate::scan::Doubt;
use crate::scan::libraries::{ArgumentRole, ClauseBuilder};
use crate::scan::symbolic::{Symbolic, SymbolicValue};

impl<'s> QueryDecoder<'_, 's> {
    pub(super) fn add_aggregates(&mut self, role: ArgumentRole, values: &[SymbolicValue<'s>]) {
        let functions = match (role, values.first()) {
            (ArgumentRole::Count, _) => vec![Function::Count],
            (ArgumentRole::Sum, Some(property)) => {
                Vec::from_iter(self.property_name(property).map(Function::Sum))
            }
            (ArgumentRole::Average, Some(property)) => {
                Vec::from_iter(self.property_name(property).map(Function::Avg))
            }
            (ArgumentRole::Aggregates, _) => self
                .flatten(values)
                .iter()
                .filter_map(|value| self.built_aggregate(value))
                .collect(),
            _ => Vec::new(),
        };
        for function in functions {
            self.query.aggregates.push(Aggregate {
                function,
                alias: None,
                span: Default::default(),
            });
        }
    }

    fn built_aggregate(&mut self, value: &SymbolicValue<'s>) -> Option<Function> {
        let Symbolic::Opaque(call) = &**value else {
            self.add_doubt(Doubt::Property, value);
            return None;
        };
        match (self.library.builder(call.name), call.arguments.values().next()) {
            (Some(ClauseBuilder::Count), _) => Some(Function::Count),
            (Some(ClauseBuilder::Sum), Some(property)) => {
                self.property_name(property).map(Function::Sum)
            }
            (Some(ClauseBuilder::Average), Some(property)) => {
                self.property_name(property).map(Function::Avg)
            }
            (Some(ClauseBuilder::SameAsReceiver), _) => {
                self.built_aggregate(call.receiver.as_ref()?)
            }
            _ => {
                self.add_doubt(Doubt::Property, value);
                None
            }
        }
    }
}
