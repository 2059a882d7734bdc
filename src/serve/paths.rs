//! The dotted paths of masks and transforms. They lead through embedded entities, and never lists.

use super::status::{Result, invalid};
use crate::model::{Field, KEY, MAX_NESTING, Properties, Value, is_reserved};
use crate::wire::pb;

/// The path `a.b.c` has the embedded entities `a` and `b`, and the name `c`.
pub struct PropertyPath {
    entities: Vec<String>,
    name: String,
}

impl PropertyPath {
    /// A backslash or backquotes make a dot part of a name.
    pub fn parse(text: &str) -> Result<Self> {
        let mut entities = Vec::new();
        let mut name = String::new();
        let mut is_quoted = false;

        let mut characters = text.chars();
        while let Some(character) = characters.next() {
            match character {
                '\\' => name.extend(characters.next()),
                '`' => is_quoted = !is_quoted,
                '.' if !is_quoted => entities.push(std::mem::take(&mut name)),
                _ => name.push(character),
            }
        }

        let has_empty_name = name.is_empty() || entities.iter().any(String::is_empty);
        if is_quoted || has_empty_name || entities.len() > MAX_NESTING {
            return Err(invalid(format!("{text:?} is not a property path")));
        }
        // Only the names of an entity's own properties can be reserved.
        let outermost = entities.first().unwrap_or(&name);
        if is_reserved(outermost) {
            return Err(invalid(format!("the name {outermost} is reserved")));
        }
        Ok(Self { entities, name })
    }

    pub fn get<'p>(&self, mut properties: &'p Properties) -> Option<&'p Field> {
        for entity in &self.entities {
            let Value::Entity(inner) = &properties.get(entity)?.value else { return None };
            properties = &inner.properties;
        }
        properties.get(&self.name)
    }

    /// Makes the embedded entities on the way, in the place of any other value that is there.
    pub fn set(&self, mut properties: &mut Properties, field: Field) {
        for entity in &self.entities {
            if embedded_mut(properties, entity).is_none() {
                properties.set(entity, Value::Entity(Box::default()));
            }
            let Some(inner) = embedded_mut(properties, entity) else { return };
            properties = inner;
        }
        properties.set(&self.name, field);
    }

    fn remove(&self, mut properties: &mut Properties) {
        for entity in &self.entities {
            let Some(inner) = embedded_mut(properties, entity) else { return };
            properties = inner;
        }
        properties.0.retain(|(name, _)| **name != *self.name);
    }
}

/// The properties of the embedded entity under this name, if there is one.
fn embedded_mut<'p>(properties: &'p mut Properties, name: &str) -> Option<&'p mut Properties> {
    let (_, field) = properties.0.iter_mut().find(|(own, _)| **own == *name)?;
    match &mut field.value {
        Value::Entity(inner) => Some(&mut inner.properties),
        _ => None,
    }
}

/// The properties that a read returns, or that a write changes.
pub struct Mask(Vec<PropertyPath>);

impl Mask {
    pub fn read(mask: Option<pb::PropertyMask>) -> Result<Option<Self>> {
        let Some(mask) = mask else { return Ok(None) };
        let mut paths = Vec::new();
        for path in &mask.paths {
            // An entity always has its key.
            if path != KEY {
                paths.push(PropertyPath::parse(path)?);
            }
        }
        Ok(Some(Self(paths)))
    }

    /// Gives `base`, with each masked path set as `source` has it, or removed if `source` lacks it.
    pub fn copy(&self, source: &Properties, mut base: Properties) -> Properties {
        for path in &self.0 {
            match path.get(source) {
                Some(field) => path.set(&mut base, field.clone()),
                None => path.remove(&mut base),
            }
        }
        base
    }
}
