//! What a model class says of the entities that it stores.

use super::libraries::Library;
use super::project::ClassId;

pub struct Model {
    pub class: ClassId,
    pub library: &'static Library,
    pub kind: String,
    /// For one class of several in a kind: the property and the value that pick it out.
    pub subclass: Option<(&'static str, String)>,
    pub properties: Vec<Property>,
}

#[derive(Clone)]
pub struct Property {
    /// Dotted paths: in the code, and in Datastore.
    pub attribute: String,
    pub stored: String,
    pub is_indexed: bool,
    pub file: usize,
    pub line: u32,
}

impl Model {
    pub fn has_attribute(&self, name: &str) -> bool {
        self.properties.iter().any(|property| property.attribute == name)
    }

    /// An attribute that the class does not declare is stored under its own name.
    pub fn stored_name<'a>(&'a self, attribute: &'a str) -> &'a str {
        let own = self.properties.iter().find(|property| property.attribute == attribute);
        match own {
            Some(property) => &property.stored,
            None if matches!(attribute, "key" | "_key") => crate::model::KEY,
            None => attribute,
        }
    }

    pub fn property(&self, stored: &str) -> Option<&Property> {
        self.properties.iter().find(|property| property.stored == stored)
    }
}
