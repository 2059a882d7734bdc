//! Decodes the name under which a property is stored. The code may give a model's attribute
//! (`Book.price`), a string (`"price"`) or a library's wrapper (`GenericProperty("price")`).

use super::QueryDecoder;
use crate::model::KEY;
use crate::scan::Doubt;
use crate::scan::libraries::ClauseBuilder;
use crate::scan::paths::fingerprint;
use crate::scan::symbolic::{Symbolic, SymbolicValue};

impl<'s> QueryDecoder<'_, 's> {
    /// Returns `None`, and adds a doubt, if the name is not known.
    pub(super) fn property_name(&mut self, value: &SymbolicValue<'s>) -> Option<String> {
        let value = self.path.resolve(value);
        let name = match &*value {
            Symbolic::Model(model, path) if !path.is_empty() => {
                return Some(model.stored_name(path).to_owned());
            }
            Symbolic::Opaque(call)
                if let Some(ClauseBuilder::Property) = self.library.builder(call.name)
                    && let Some(name) = call.arguments.at(0) =>
            {
                return self.property_name(name);
            }
            Symbolic::Symbol(..) if value.name() == "KEY_RESERVED_PROPERTY" => Some(KEY.to_owned()),
            Symbolic::Symbol(..) | Symbolic::Member(..) => self.attribute_of_unknown_model(&value),
            _ => self.path.text(&value),
        };

        let Some(name) = name else {
            self.add_doubt(Doubt::Property, &value);
            return None;
        };
        Some(self.stored_name(name.trim()))
    }

    /// The names of several properties, without those that are not known.
    pub(super) fn property_names(&mut self, values: &[SymbolicValue<'s>]) -> Vec<String> {
        // No library takes a null among the names. So one that is there stands for a name that was
        // set where the analysis did not see it, and it gives a doubt.
        let values = self.flatten_with_nulls(values);
        values.iter().filter_map(|value| self.property_name(value)).collect()
    }

    /// A string may be a property's stored name or its attribute's name. The stored name wins.
    pub(super) fn stored_name(&self, name: &str) -> String {
        if let Some(model) = &self.model
            && model.property(name).is_none()
            && model.has_attribute(name)
        {
            return model.stored_name(name).to_owned();
        }
        name.to_owned()
    }

    /// Reads `Book.price` as `price` although the class `Book` is not known.
    fn attribute_of_unknown_model(&self, value: &SymbolicValue<'s>) -> Option<String> {
        // Only a library with property objects names its properties by attributes.
        if !self.has_property_objects() {
            return None;
        }
        let path = self.attribute_path(value)?;
        Some(if path == "key" { KEY.to_owned() } else { path })
    }

    /// Returns `a.b` for `Model.a.b`, where the model gave the query's kind or looks like a class.
    fn attribute_path(&self, value: &SymbolicValue<'s>) -> Option<String> {
        match &**value {
            Symbolic::Symbol(path, _) => {
                let parts: Vec<&str> = path.split('/').collect();
                let class = parts.iter().position(|part| part.starts_with(char::is_uppercase))?;
                let attributes = parts[class + 1..].join(".");
                // A name that is all in capitals is a constant.
                if attributes.contains(char::is_lowercase) { Some(attributes) } else { None }
            }
            // A member with no name is an element of an unknown list, and not an attribute.
            Symbolic::Member(_, "") => None,
            Symbolic::Member(object, name) if self.could_be_the_model(object) => {
                Some((*name).to_owned())
            }
            Symbolic::Member(object, name) => {
                Some(format!("{}.{name}", self.attribute_path(object)?))
            }
            _ => None,
        }
    }

    fn could_be_the_model(&self, value: &SymbolicValue<'s>) -> bool {
        matches!(**value, Symbolic::Class(_))
            || value.looks_like_a_class()
            || self.kind_value.as_ref().is_some_and(|kind| fingerprint(kind) == fingerprint(value))
    }
}
