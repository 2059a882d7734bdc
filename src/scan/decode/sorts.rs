//! Decodes sorts. A descending one may be written in any of these ways:
//!
//! ```text
//! -Book.price        "-price"        OrderBy.desc("price")
//! addSort("price", SortDirection.DESCENDING)        order("price", {descending: true})
//! ```

use super::QueryDecoder;
use crate::model::{Direction, KEY};
use crate::query::Sort;
use crate::scan::libraries::ClauseBuilder;
use crate::scan::readers::SourceLanguage;
use crate::scan::symbolic::{OpaqueCall, Symbolic, SymbolicValue};

impl<'s> QueryDecoder<'_, 's> {
    /// Adds a sort whose property and direction are separate arguments.
    pub(super) fn add_sort(
        &mut self,
        property: &SymbolicValue<'s>,
        direction: Option<&SymbolicValue<'s>>,
    ) {
        let sort = self.two_part_sort(property, direction);
        self.query.order.extend(sort);
    }

    /// Adds sorts that are each one value.
    pub(super) fn add_sorts(&mut self, values: &[SymbolicValue<'s>]) {
        for value in self.flatten(values) {
            let sort = self.whole_sort(&value);
            self.query.order.extend(sort);
        }
    }

    /// Adds Objectify's `orderKey(descending)`.
    pub(super) fn add_key_sort(&mut self, values: &[SymbolicValue<'s>]) {
        let direction = if self.is_flag_on(values) { Direction::Desc } else { Direction::Asc };
        self.query.order.push(Sort::new(KEY, direction));
    }

    fn whole_sort(&mut self, value: &SymbolicValue<'s>) -> Option<Sort> {
        match &**value {
            Symbolic::Negative(property) => self.sort_by(property, Direction::Desc),
            Symbolic::Opaque(call) => self.built_sort(value, call),
            _ => match self.path.text(value).as_deref() {
                Some("") => None,
                Some(text) if let Some(name) = text.trim().strip_prefix('-') => {
                    Some(Sort::new(&self.stored_name(name.trim()), Direction::Desc))
                }
                _ => self.sort_by(value, Direction::Asc),
            },
        }
    }

    /// `call` is what `value` holds. If it builds no sort, it may still name a property.
    fn built_sort(&mut self, value: &SymbolicValue<'s>, call: &OpaqueCall<'s>) -> Option<Sort> {
        let mut arguments = call.arguments.values();
        let property = arguments.next();
        match self.library.builder(call.name) {
            Some(ClauseBuilder::Ascending) => self.sort_by(property?, Direction::Asc),
            Some(ClauseBuilder::Descending) => self.sort_by(property?, Direction::Desc),
            Some(ClauseBuilder::Sort) => self.two_part_sort(property?, arguments.next()),
            _ => self.sort_by(value, Direction::Asc),
        }
    }

    fn sort_by(&mut self, property: &SymbolicValue<'s>, direction: Direction) -> Option<Sort> {
        Some(Sort::new(&self.property_name(property)?, direction))
    }

    fn two_part_sort(
        &mut self,
        property: &SymbolicValue<'s>,
        direction: Option<&SymbolicValue<'s>>,
    ) -> Option<Sort> {
        let property = self.property_name(property)?;
        let is_descending = direction.is_some_and(|direction| self.is_descending(direction));
        Some(Sort::new(&property, if is_descending { Direction::Desc } else { Direction::Asc }))
    }

    /// A direction is a constant, a flag that means descending, or a record that holds that flag.
    fn is_descending(&mut self, direction: &SymbolicValue<'s>) -> bool {
        let direction = self.path.resolve(direction);
        match (direction.name(), &*direction) {
            ("ASCENDING", _) => false,
            ("DESCENDING", _) => true,
            (_, Symbolic::Opaque(options)) if options.is_record_snapshot() => {
                options.arguments.get("descending").is_some_and(|flag| self.path.holds(flag))
            }
            // Java's direction is a constant and no flag, and the code may only ever give one.
            _ if self.library.language == SourceLanguage::Java => {
                self.ask_callers_about(&direction);
                self.path.note_guess();
                self.path.holds(&direction)
            }
            _ => self.path.holds(&direction),
        }
    }
}
