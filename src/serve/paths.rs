//! The dotted paths of masks and transforms. They lead through embedded entities, and never lists.

use super::status::{Result, invalid};
use crate::model::{Field, KEY, Properties, Value};
use crate::wire::pb;

pub struct Path(Vec<String>);

impl Path {
    /// A backslash or backquotes make a dot part of a name.
    pub fn parse(text: &str) -> Result<Self> {
        let (mut names, mut name, mut is_quoted, mut chars) =
            (Vec::new(), String::new(), false, text.chars());
        while let Some(c) = chars.next() {
            match c {
                '\\' => name.extend(chars.next()),
                '`' => is_quoted = !is_quoted,
                '.' if !is_quoted => names.push(std::mem::take(&mut name)),
                _ => name.push(c),
            }
        }
        names.push(name);
        if is_quoted
            || names.len() > crate::model::MAX_NESTING + 1
            || names.iter().any(String::is_empty)
        {
            return Err(invalid(format!("{text:?} is not a property path")));
        }
        Ok(Self(names))
    }

    pub fn get<'p>(&self, mut properties: &'p Properties) -> Option<&'p Field> {
        let (last, outer) = self.0.split_last()?;
        for name in outer {
            let Value::Entity(inner) = &properties.get(name)?.value else { return None };
            properties = &inner.properties;
        }
        properties.get(last)
    }

    /// `None` removes it. Whatever is in the way of a value gives way to an embedded entity.
    pub fn set(&self, properties: &mut Properties, field: Option<Field>) {
        if field.is_some() || self.get(properties).is_some() {
            set(&self.0, properties, field);
        }
    }
}

fn set(names: &[String], properties: &mut Properties, field: Option<Field>) {
    match (names, field) {
        ([], _) => {}
        ([last], Some(field)) => properties.set(last, field),
        ([last], None) => properties.0.retain(|(name, _)| **name != **last),
        ([outer, rest @ ..], field) => {
            let old =
                properties.get(outer).filter(|it| matches!(it.value, Value::Entity(_))).cloned();
            let mut holder = old.unwrap_or_else(|| Value::Entity(Box::default()).into());
            if let Value::Entity(inner) = &mut holder.value {
                set(rest, &mut inner.properties, field);
            }
            properties.set(outer, holder);
        }
    }
}

pub struct Mask(Vec<Path>);

impl Mask {
    pub fn read(mask: Option<pb::PropertyMask>) -> Result<Option<Self>> {
        let paths = |mask: pb::PropertyMask| {
            mask.paths
                .iter()
                .filter(|it| *it != KEY)
                .map(|it| Path::parse(it))
                .collect::<Result<_>>()
        };
        Ok(mask.map(paths).transpose()?.map(Self))
    }

    /// `base`, with each masked path as `given` has it or lacks it.
    pub fn copy(&self, given: &Properties, mut base: Properties) -> Properties {
        self.0.iter().for_each(|path| path.set(&mut base, path.get(given).cloned()));
        base
    }
}
