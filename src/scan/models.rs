//! What a model class says of the entities that it stores. The interpreter reads these from the
//! source, and the decoder takes stored names from them.

use super::libraries::Library;
use super::project::{ClassId, FileId};
use crate::model::KEY;
use crate::query::{DeclaredProperty, DeclaredType};

pub struct Model {
    pub class: ClassId,
    pub library: &'static Library,
    pub kind: String,
    /// A subclass that shares its kind with other classes has one of these.
    pub discriminator: Option<Discriminator>,
    pub properties: Vec<ModelProperty>,
    /// The base that it must be a model through, if that base is outside the source.
    pub unread_base: Option<String>,
}

/// The equality filter that a library adds to pick out one subclass, such as `class = 'Cat'`.
pub struct Discriminator {
    pub property: &'static str,
    pub value: String,
}

#[derive(Clone)]
pub struct ModelProperty {
    /// Its name in the code. Inside a structured property this is a dotted path, as `stored` is.
    pub attribute: String,
    /// Its name in Datastore.
    pub stored: String,
    pub is_indexed: bool,
    pub holds: DeclaredType,
    /// The file and the line that declare it.
    pub file: FileId,
    pub line: u32,
}

impl Model {
    pub fn has_attribute(&self, name: &str) -> bool {
        self.properties.iter().any(|property| property.attribute == name)
    }

    /// An attribute that the class does not declare is stored under its own name.
    pub fn stored_name<'a>(&'a self, attribute: &'a str) -> &'a str {
        match self.properties.iter().find(|property| property.attribute == attribute) {
            Some(property) => &property.stored,
            None if matches!(attribute, "key" | "_key") => KEY,
            None => attribute,
        }
    }

    pub fn declared_properties(&self) -> Vec<DeclaredProperty> {
        let declared = self.properties.iter().map(|property| DeclaredProperty {
            name: property.stored.clone(),
            holds: property.holds,
            is_indexed: property.is_indexed,
        });
        declared.collect()
    }

    /// Finds a property by its stored name.
    pub fn property(&self, stored: &str) -> Option<&ModelProperty> {
        self.properties.iter().find(|property| property.stored == stored)
    }
}
